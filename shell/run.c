#include "run.h"

#include "signals.h"
#include "table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void show_warning(void *shell, const char *message)
{
    progress_stop(&((Shell *)shell)->progress);
    report_line("Warning: ", message);
}

static bool write_output(void *context, const void *bytes, size_t size)
{
    Shell *shell = context;
    if (shell->screen_width) progress_stop(&shell->progress);
    if (fwrite(bytes, 1, size, stdout) < size) shell->output_errno = errno;
    return !shell->output_errno && !signals_received();
}

ExitStatus flush_output(Shell *shell)
{
    if (fflush(stdout) != 0 && !shell->output_errno) shell->output_errno = errno;
    const int number = shell->output_errno;
    if (!number) return EXIT_OK;
    if (number != EPIPE) report_system_error("write to", "standard output", number);
    shell->output_errno = 0;
    clearerr(stdout);
    return EXIT_ERROR;
}

/* Tabs and line ends belong to the format. */
static bool write_visible(void *shell, const void *bytes, size_t size)
{
    Bytes visible = {0};
    const char *rest = bytes, *end = rest + size;
    for (const char *tab; (tab = memchr(rest, '\t', (size_t)(end - rest))); rest = tab + 1) {
        bytes_append_visible(&visible, rest, (size_t)(tab - rest));
        bytes_print(&visible, "\t");
    }
    bytes_append_visible(&visible, rest, (size_t)(end - rest));
    const bool goes_on = write_output(shell, visible.data, visible.length);
    free(visible.data);
    return goes_on;
}

static SiltStatus execute(Shell *shell, const char *sql, size_t length, bool is_last)
{
    const Options *options = &shell->options;
    if (options->output_path) {
        return is_last ? silt_export_file(shell->session, sql, length, options->output_path)
                       : silt_execute(shell->session, sql, length, NULL, NULL);
    }
    const bool is_markdown = strcmp(options->format, "markdown") == 0;
    if (!is_markdown && strcmp(options->format, "table") != 0) {
        return silt_export(shell->session, sql, length, options->format,
                           shell->screen_width ? write_visible : write_output, shell);
    }
    Table *table = table_create(is_markdown, shell->screen_width, write_output, shell);
    const SiltStatus status = silt_execute(shell->session, sql, length, table_add_rows, table);
    if (status == SILT_OK && !table_finish(table) && !shell->output_errno) {
        shell->output_errno = EINTR;
    }
    table_destroy(table);
    return status;
}

static ExitStatus run_statement(Shell *shell, const Script *script, size_t start, size_t end,
                                bool is_last)
{
    if (signals_received()) {
        report_line("Error [OPERATION_CANCELED] ", "the script was stopped between two statements");
        return EXIT_ERROR;
    }
    shell->screen_width = terminal_width(STDOUT_FILENO);
    const double started_at = steady_seconds();
    progress_start(&shell->progress, shell->session);
    const SiltStatus status = execute(shell, script->text.data + start, end - start, is_last);
    progress_stop(&shell->progress);

    if (flush_output(shell) != EXIT_OK) return EXIT_ERROR;
    if (status != SILT_OK) {
        report_error(shell->session, script, start);
        return status == SILT_CONFLICT ? EXIT_CONFLICT : EXIT_ERROR;
    }
    if (shell->options.shows_time) fprintf(stderr, "Time: %.3f s\n", steady_seconds() - started_at);
    return EXIT_OK;
}

/* Finds the statement after `from`, as offsets in the whole script. */
static bool find_statement(const Script *script, size_t from, size_t *start, size_t *end)
{
    const bool is_closed =
        silt_next_statement(script->text.data + from, script->text.length - from, start, end);
    *start += from;
    *end += from;
    return is_closed;
}

bool script_has_statement(const Script *script)
{
    size_t start, end;
    if (script->position == script->text.length) return false;
    find_statement(script, script->position, &start, &end);
    return start < script->text.length;
}

void script_skip_mark(Script *script)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (script->position == 0 && script->text.length >= 3 &&
        memcmp(script->text.data, byte_order_mark, 3) == 0) {
        script->position = 3;
    }
}

ExitStatus run_script(Shell *shell, Script *script, ScriptState state)
{
    script_skip_mark(script);
    while (script->position < script->text.length) {
        size_t start, end;
        const bool is_closed = find_statement(script, script->position, &start, &end);
        if (start == script->text.length || (!is_closed && state == SCRIPT_GROWING)) break;
        script->position = end;
        const bool is_last = state == SCRIPT_LAST && !script_has_statement(script);
        const ExitStatus status = run_statement(shell, script, start, end, is_last);
        if (status != EXIT_OK) return status;
    }
    return EXIT_OK;
}
