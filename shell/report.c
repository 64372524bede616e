#include "report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How much of a long line of SQL is shown on each side of the caret. */
enum { BYTES_BEFORE = 48, BYTES_AFTER = 40 };

static void emit(Bytes *text)
{
    fprintf(stderr, "%s\n", text->data);
    free(text->data);
}

static void print_visible(Bytes *text, const char *terminated)
{
    bytes_append_visible(text, terminated, strlen(terminated));
}

void report_line(const char *prefix, const char *text)
{
    Bytes line = {0};
    bytes_print(&line, prefix);
    print_visible(&line, text);
    emit(&line);
}

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static void append_sql(Bytes *out, const char *start, const char *end)
{
    for (const char *tab; (tab = memchr(start, '\t', (size_t)(end - start))); start = tab + 1) {
        bytes_append_visible(out, start, (size_t)(tab - start));
        bytes_print(out, "    ");
    }
    bytes_append_visible(out, start, (size_t)(end - start));
}

static void report_excerpt(const char *line, const char *place)
{
    const char *line_end = place + strcspn(place, "\r\n");
    const char *start = place - line > BYTES_BEFORE + 16 ? place - BYTES_BEFORE : line;
    const char *end = line_end - place > BYTES_AFTER + 16 ? place + BYTES_AFTER : line_end;
    while (start < place && continues_character(*start)) {
        start++;
    }
    while (end > place && continues_character(*end)) {
        end--;
    }
    Bytes text = {0};
    bytes_print(&text, start > line ? "  …" : "  ");
    append_sql(&text, start, place);
    const size_t indent = display_width(text.data, text.length);
    append_sql(&text, place, end);
    bytes_print(&text, end < line_end ? "…\n" : "\n");
    bytes_repeat(&text, " ", indent);
    bytes_print(&text, "^");
    emit(&text);
}

static void report_place(const Script *script, size_t offset, bool is_exact)
{
    Bytes sql = {0};
    bytes_append(&sql, script->text.data, script->text.length);
    silt_redact(sql.data, sql.length);
    const char *line = sql.data;
    const char *place = line + offset;
    size_t line_number = 1;
    for (const char *end; (end = memchr(line, '\n', (size_t)(place - line))); line = end + 1) {
        line_number++;
    }
    if (script->name || (is_exact && line_number > 1)) {
        Bytes text = {0};
        bytes_print(&text, script->name ? "In " : "In the SQL");
        if (script->name) print_visible(&text, script->name);
        fprintf(stderr, "%s, line %zu%s\n", text.data, line_number, is_exact ? ":" : ".");
        free(text.data);
    }
    if (is_exact) report_excerpt(line, place);
    free(sql.data);
}

void report_error(const SiltSession *session, const Script *script, size_t start)
{
    char prefix[160];
    snprintf(prefix, sizeof prefix, "Error [%s] ", silt_error_class(session));
    report_line(prefix, silt_error_message(session));

    const ptrdiff_t position = silt_error_position(session);
    const bool is_exact = position >= 0 && (size_t)position <= script->text.length - start;
    report_place(script, start + (is_exact ? (size_t)position : 0), is_exact);
    if (*silt_error_hint(session)) report_line("Hint: ", silt_error_hint(session));
}

void report_system_error(const char *action, const char *subject, int number)
{
    const char *error_class = "IO_ERROR";
    if (number == ENOENT) error_class = "PATH_NOT_FOUND";
    if (number == ENOSPC || number == EDQUOT || number == EFBIG) error_class = "DISK_FULL";
    if (number == EINTR) error_class = "OPERATION_CANCELED";
    Bytes name = {0};
    print_visible(&name, subject);
    fprintf(stderr, "Error [%s] cannot %s %s: %s\n", error_class, action, name.data,
            strerror(number));
    free(name.data);
}
