#include "pipeline.h"

#include "signals.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The columns of a round's rows. */
enum { TABLE_NAME, STATUS, NUM_BATCHES, NUM_ROWS, TOTAL_ROWS, ROWS_PER_SECOND, LAG, MESSAGE };

static const double default_interval = 1;
static const double least_redraw_interval = 0.1;

/* A signal that comes just before a sleep does not end it. */
static const double longest_sleep = 0.2;

typedef struct {
    Shell *shell;
    double round_started_at;
    double interval;
    double drawn_at;
    size_t drawn_lines; /* On a terminal, those that the next drawing replaces. */
    Bytes troubles;     /* The lines of the round before about tables that could not run. */
} Monitor;

static void print_cell(Bytes *out, const SiltRows *rows, size_t row, size_t column)
{
    size_t length;
    const char *text = silt_text(rows, row, column, &length);
    if (text) bytes_append_visible(out, text, length);
}

static bool cell_is(const SiltRows *rows, size_t row, size_t column, const char *wanted)
{
    const char *text = silt_text(rows, row, column, NULL);
    return text && strcmp(text, wanted) == 0;
}

/* For a terminal */

static void draw_cell(Bytes *line, const SiltRows *rows, size_t row, size_t column, size_t width)
{
    Bytes cell = {0};
    bytes_print(&cell, "");
    print_cell(&cell, rows, row, column);
    const size_t filled = display_width(cell.data, cell.length);
    const bool is_number = column > STATUS && column < MESSAGE;
    if (!is_number) bytes_print(line, cell.data);
    bytes_repeat(line, " ", filled < width ? width - filled : 0);
    if (is_number) bytes_print(line, cell.data);
    bytes_print(line, "  ");
    free(cell.data);
}

/* Each line is cut to fit, as one that wraps would spoil the count of those to replace. */
static void draw_line(Monitor *monitor, Bytes *line, size_t screen_width, Bytes *out)
{
    const size_t length = strcspn(line->data, "\n");
    bytes_append(out, line->data, display_prefix(line->data, length, screen_width - 1));
    bytes_print(out, "\033[K\n");
    bytes_truncate(line, 0);
    monitor->drawn_lines++;
}

static void draw_round(Monitor *monitor, const SiltRows *rows, size_t screen_width, Bytes *out)
{
    size_t name_width = strlen("table");
    for (size_t row = 0; row < silt_row_count(rows); row++) {
        size_t length;
        const char *name = silt_text(rows, row, TABLE_NAME, &length);
        const size_t width = display_width(name, length);
        if (width > name_width) name_width = width;
    }
    bytes_print(out, "\r");
    bytes_repeat(out, "\033[A", monitor->drawn_lines);
    monitor->drawn_lines = 0;

    Bytes line = {0};
    bytes_print(&line, "table");
    bytes_repeat(&line, " ", name_width - strlen("table"));
    bytes_print(&line, "  status            rows      rows/s       lag");
    draw_line(monitor, &line, screen_width, out);
    for (size_t row = 0; row < silt_row_count(rows); row++) {
        draw_cell(&line, rows, row, TABLE_NAME, name_width);
        draw_cell(&line, rows, row, STATUS, 8);
        draw_cell(&line, rows, row, TOTAL_ROWS, 12);
        draw_cell(&line, rows, row, ROWS_PER_SECOND, 10);
        draw_cell(&line, rows, row, LAG, 8);
        print_cell(&line, rows, row, MESSAGE);
        draw_line(monitor, &line, screen_width, out);
    }
    free(line.data);
}

/* For a log */

static void print_figure(Bytes *out, const char *label, const SiltRows *rows, size_t row,
                         size_t column)
{
    bytes_print(out, label);
    print_cell(out, rows, row, column);
}

static void print_time(Bytes *out)
{
    char text[32];
    const time_t now = time(NULL);
    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&now, &(struct tm){0}));
    bytes_print(out, text);
}

/* A table that cannot run is reported once, until the reason changes. */
static void log_round(Monitor *monitor, const SiltRows *rows, Bytes *out)
{
    Bytes troubles = {0};
    for (size_t row = 0; row < silt_row_count(rows); row++) {
        if (!cell_is(rows, row, NUM_BATCHES, "0")) {
            print_time(out);
            print_figure(out, " ", rows, row, TABLE_NAME);
            print_figure(out, " rows=", rows, row, NUM_ROWS);
            print_figure(out, " total=", rows, row, TOTAL_ROWS);
            print_figure(out, " rows/s=", rows, row, ROWS_PER_SECOND);
            print_figure(out, " lag=", rows, row, LAG);
            bytes_print(out, "\n");
        }
        if (!silt_text(rows, row, MESSAGE, NULL)) continue;
        const size_t start = troubles.length;
        print_figure(&troubles, " ", rows, row, TABLE_NAME);
        print_figure(&troubles, " ", rows, row, STATUS);
        print_figure(&troubles, ": ", rows, row, MESSAGE);
        bytes_print(&troubles, "\n");
        if (monitor->troubles.data && strstr(monitor->troubles.data, troubles.data + start))
            continue;
        print_time(out);
        bytes_print(out, troubles.data + start);
    }
    free(monitor->troubles.data);
    monitor->troubles = troubles;
}

static void show_round(Monitor *monitor, const SiltRows *rows)
{
    Bytes text = {0};
    const size_t screen_width = terminal_width(STDOUT_FILENO);
    if (!screen_width) {
        log_round(monitor, rows, &text);
    } else if (!monitor->drawn_lines || monitor->interval >= least_redraw_interval ||
               steady_seconds() - monitor->drawn_at >= least_redraw_interval) {
        draw_round(monitor, rows, screen_width, &text);
        monitor->drawn_at = steady_seconds();
    }
    if (text.length && (fputs(text.data, stdout) < 0 || fflush(stdout) != 0))
        monitor->shell->output_errno = errno;
    free(text.data);
}

static void sleep_until(double moment)
{
    for (double left; !signals_received() && (left = moment - steady_seconds()) > 0;) {
        const double seconds = left < longest_sleep ? left : longest_sleep;
        nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
    }
}

static bool finish_round(void *context, const SiltRows *rows)
{
    Monitor *monitor = context;
    show_round(monitor, rows);
    if (monitor->shell->output_errno) return false;
    bool may_rest = !monitor->shell->options.runs_once;
    for (size_t row = 0; row < silt_row_count(rows); row++) {
        may_rest &= !cell_is(rows, row, STATUS, "behind");
    }
    if (may_rest) sleep_until(monitor->round_started_at + monitor->interval);
    monitor->round_started_at = steady_seconds();
    return !signals_received();
}

/* The next drawing goes below it. */
static void keep_warning(void *context, const char *message)
{
    ((Monitor *)context)->drawn_lines = 0;
    report_line("Warning: ", message);
}

ExitStatus run_pipeline(Shell *shell, Script *script)
{
    if (signals_received()) return EXIT_OK;
    const double interval = shell->options.interval;
    Monitor monitor = {shell, steady_seconds(), interval > 0 ? interval : default_interval};
    script_skip_mark(script);
    silt_on_warning(shell->session, keep_warning, &monitor);
    const SiltStatus status = silt_run_pipeline(
        shell->session, script->text.data + script->position,
        script->text.length - script->position, shell->options.runs_once, finish_round, &monitor);
    silt_on_warning(shell->session, show_warning, shell);
    free(monitor.troubles.data);
    if (status == SILT_OK || strcmp(silt_error_class(shell->session), "OPERATION_CANCELED") == 0)
        return flush_output(shell);
    report_error(shell->session, script, script->position);
    return status == SILT_CONFLICT ? EXIT_CONFLICT : EXIT_ERROR;
}
