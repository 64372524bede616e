/* main.c: the silt command. */
#include "pipeline.h"
#include "prompt.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char standard_input[] = "standard input";

/* The engine frees and allocates blocks of megabytes all the time. By default glibc would hand each
 * back to the kernel, which then has to zero its pages again. */
static void tune_allocator(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

/* Appends what one read gives, and returns its size: 0 at the end, -1 after a reported failure. */
static ssize_t read_more(int descriptor, Script *script)
{
    char block[1 << 16];
    errno = EINTR;
    const ssize_t size = signals_received() ? -1 : read(descriptor, block, sizeof block);
    if (size < 0) report_system_error("read", script->name, errno);
    if (size >= 0) bytes_append(&script->text, block, (size_t)size);
    return size;
}

static bool load_script(Source source, Script *script)
{
    if (!source.is_file) {
        bytes_print(&script->text, source.argument);
        return true;
    }
    const bool is_standard_input = strcmp(source.argument, "-") == 0;
    script->name = is_standard_input ? standard_input : source.argument;
    const int descriptor = is_standard_input ? STDIN_FILENO : open(source.argument, O_RDONLY);
    if (descriptor < 0) {
        report_system_error("open", script->name, errno);
        return false;
    }
    ssize_t size;
    do {
        size = read_more(descriptor, script);
    } while (size > 0);
    if (!is_standard_input) close(descriptor);
    return size == 0;
}

static bool copy_input(FILE *copy)
{
    Script block = {.name = standard_input};
    ssize_t size;
    bool is_written = true;
    while (is_written && (size = read_more(STDIN_FILENO, &block)) > 0) {
        is_written = fwrite(block.text.data, (size_t)size, 1, copy) == 1;
        block.text.length = 0;
    }
    free(block.text.data);
    if (size < 0) return false;
    if (is_written && fflush(copy) == 0 && dup2(fileno(copy), STDIN_FILENO) >= 0) return true;
    report_system_error("keep a copy of", standard_input, errno);
    return false;
}

/* Readers pass over a file twice and in parallel, which a pipe does not allow. So a temporary file
 * with the same bytes becomes the standard input. */
static bool make_input_a_file(void)
{
    struct stat status;
    if (isatty(STDIN_FILENO) || fstat(STDIN_FILENO, &status) != 0 || S_ISREG(status.st_mode)) {
        return true;
    }
    FILE *copy = tmpfile();
    if (!copy) {
        report_system_error("keep a copy of", standard_input, errno);
        return false;
    }
    const bool is_copied = copy_input(copy);
    fclose(copy);
    return is_copied;
}

/* All are read first, so that a misspelled name stops the run before it changes anything. */
static ExitStatus run_sources(Shell *shell, const Source *sources, size_t count)
{
    Script *scripts =
        memset(resize_array(NULL, count, sizeof *scripts), 0, count * sizeof *scripts);
    ExitStatus status = EXIT_OK;
    size_t last = count;
    bool reads_input = shell->options.has_input_parameter;
    for (size_t i = 0; i < count && status == EXIT_OK; i++) {
        if (!load_script(sources[i], &scripts[i])) {
            status = signals_received() ? EXIT_ERROR : EXIT_WRONG_CALL;
        }
        if (script_has_statement(&scripts[i])) last = i;
        reads_input |= scripts[i].text.data && strstr(scripts[i].text.data, STANDARD_INPUT_PATH);
    }
    if (status == EXIT_OK && reads_input && !make_input_a_file()) status = EXIT_ERROR;
    if (status == EXIT_OK && last == count && shell->options.output_path) {
        report_line("silt: no statement gives a result for ", shell->options.output_path);
        status = EXIT_WRONG_CALL;
    }
    for (size_t i = 0; i < count && status == EXIT_OK; i++) {
        status = run_script(shell, &scripts[i], i == last ? SCRIPT_LAST : SCRIPT_COMPLETE);
    }
    for (size_t i = 0; i < count; i++) {
        free(scripts[i].text.data);
    }
    free(scripts);
    return status;
}

/* Runs each statement as soon as it has arrived, so that another program can hold a dialogue. */
static ExitStatus run_stream(Shell *shell)
{
    Script script = {.name = standard_input};
    ExitStatus status = EXIT_OK;
    for (ssize_t size = 1; size > 0 && status == EXIT_OK;) {
        size = read_more(STDIN_FILENO, &script);
        if (size < 0) {
            status = EXIT_ERROR;
        } else if (size == 0) {
            status = run_script(shell, &script, SCRIPT_LAST);
        } else if (strchr(script.text.data + script.text.length - size, ';')) {
            status = run_script(shell, &script, SCRIPT_GROWING);
        }
    }
    free(script.text.data);
    return status;
}

static ExitStatus run_pipeline_file(Shell *shell)
{
    Script script = {0};
    const ExitStatus status =
        load_script((Source){shell->options.pipeline_path, .is_file = true}, &script)
            ? run_pipeline(shell, &script)
            : EXIT_WRONG_CALL;
    free(script.text.data);
    return status;
}

static ExitStatus run(Shell *shell)
{
    const Options *options = &shell->options;
    const bool is_interactive = options->source_count == 0 && !options->output_path &&
                                !options->pipeline_path && isatty(STDIN_FILENO);
    signals_attach(shell->session, is_interactive);
    if (options->is_answered) return flush_output(shell);
    if (options->pipeline_path) return run_pipeline_file(shell);

    ExitStatus status;
    if (is_interactive) {
        status = run_prompt(shell);
    } else if (options->source_count) {
        status = run_sources(shell, options->sources, options->source_count);
    } else if (options->output_path) {
        status = run_sources(shell, &(Source){"-", .is_file = true}, 1);
    } else {
        status = run_stream(shell);
    }
    const uint64_t rows = silt_result_rows(shell->session);
    if (status != EXIT_OK || !options->fails_on_rows || rows == 0) return status;
    fprintf(stderr, "silt: the last result has %" PRIu64 " row%s\n", rows, rows == 1 ? "" : "s");
    return EXIT_ERROR;
}

int main(int argument_count, char **arguments)
{
    tune_allocator();
    Shell shell = {.session = silt_open()};
    if (!shell.session) {
        report_line("Error [OUT_OF_MEMORY] ", "not enough memory to open a session");
        return EXIT_ERROR;
    }
    silt_on_warning(shell.session, show_warning, &shell);
    ExitStatus status = options_parse(argument_count, arguments, shell.session, &shell.options);
    if (status == EXIT_OK) status = run(&shell);
    signals_detach();
    silt_close(shell.session);
    free(shell.options.sources);
    return (int)status;
}
