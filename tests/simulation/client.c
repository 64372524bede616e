#include "client.h"

#include "base/hash.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

SiltSession *client_open(void)
{
    SiltSession *session = silt_open();
    if (!session || silt_set(session, "silt.warehouse", DISK_ROOT "/warehouse") != SILT_OK ||
        silt_set(session, "silt.threads", "1") != SILT_OK)
        abort();
    return session;
}

uint64_t digest_of_row(const char *text)
{
    return hash_text(text_of(text));
}

static bool take_rows(void *context, const SiltRows *rows)
{
    Answer *answer = context;
    for (size_t row = 0; row < silt_row_count(rows); row++, answer->row_count++) {
        char text[sizeof answer->first_row] = "";
        for (size_t column = 0; column < silt_column_count(rows); column++) {
            const char *cell = silt_text(rows, row, column, NULL);
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s|", cell ? cell : "NULL");
            if (answer->row_count < MOST_KEPT_ROWS && column < MOST_KEPT_COLUMNS)
                answer->cells[answer->row_count][column] =
                    cell ? strtoll(cell, NULL, 10) : NULL_CELL;
        }
        if (answer->row_count == 0) memcpy(answer->first_row, text, sizeof text);
        answer->digest += digest_of_row(text);
    }
    return true;
}

void client_run(SiltSession *session, const char *script, Answer *out)
{
    out->status = SILT_OK;
    for (size_t start, end; out->status == SILT_OK; script += end) {
        silt_next_statement(script, strlen(script), &start, &end);
        if (!script[start]) return;
        out->row_count = out->digest = 0;
        out->first_row[0] = '\0';
        out->status = silt_execute(session, script + start, end - start, take_rows, out);
    }
}

void client_must(SiltSession *session, Answer *out, const char *format, ...)
{
    char script[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(script, sizeof script, format, arguments);
    va_end(arguments);
    client_run(session, script, out);
    if (out->status != SILT_OK)
        violation("%s\nfails: [%s] %s", script, silt_error_class(session),
                  silt_error_message(session));
}

bool failed_with(const SiltSession *session, const char *error_class)
{
    return strcmp(silt_error_class(session), error_class) == 0;
}

bool may_have_committed(const SiltSession *session)
{
    return failed_with(session, "COMMIT_STATE_UNKNOWN") ||
           failed_with(session, "FAILED_AFTER_COMMIT");
}
