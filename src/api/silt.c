/* silt.c: sessions, settings and errors of the public interface. */
#include "api/api.h"
#include "delta/transaction.h"
#include "sql/lexer.h"
#include "sql/redact.h"

#include <stdio.h>
#include <stdlib.h>

const char *silt_version(void)
{
    return SILT_VERSION;
}

SiltSession *silt_open(void)
{
    SiltSession *session = calloc(1, sizeof *session);
    if (!session || session_open(&session->state, &session->error) == STATUS_OK) return session;
    silt_close(session);
    return NULL;
}

void silt_close(SiltSession *session)
{
    if (session) session_close(&session->state);
    free(session);
}

SiltStatus api_status(SiltSession *session, Status status)
{
    if (status == STATUS_OK) return SILT_OK;
    redact_urls(session->error.message, strlen(session->error.message));
    redact_urls(session->error.hint, strlen(session->error.hint));
    return error_is_conflict(session->error.error_class) ? SILT_CONFLICT : SILT_ERROR;
}

SiltStatus silt_set(SiltSession *session, const char *name, const char *value)
{
    return api_status(session, session_set(&session->state, name, value, &session->error));
}

SiltStatus silt_bind(SiltSession *session, const char *name, const char *value)
{
    return api_status(session, session_bind(&session->state, name, value, &session->error));
}

static void pass_warning(void *context, const char *message)
{
    const SiltSession *session = context;
    char shown[2 * sizeof session->error.message];
    snprintf(shown, sizeof shown, "%s", message);
    redact_urls(shown, strlen(shown));
    session->warn(session->warn_context, shown);
}

void silt_on_warning(SiltSession *session, void (*warn)(void *context, const char *message),
                     void *context)
{
    session->warn = warn;
    session->warn_context = context;
    session->state.runtime.warn = warn ? pass_warning : NULL;
    session->state.runtime.warn_context = session;
}

void silt_cancel(SiltSession *session)
{
    session->state.runtime.canceled = true;
}

double silt_progress(const SiltSession *session)
{
    const double total = (double)session->state.runtime.progress_total;
    const double done = (double)session->state.runtime.progress_done;
    return total > 0 ? MIN(done / total, 1) : -1;
}

const char *silt_error_class(const SiltSession *session)
{
    return error_class_name(session->error.error_class);
}

const char *silt_error_message(const SiltSession *session)
{
    return session->error.message;
}

const char *silt_error_hint(const SiltSession *session)
{
    return session->error.hint;
}

ptrdiff_t silt_error_position(const SiltSession *session)
{
    return session->error.sql_position;
}

bool silt_next_statement(const char *script, size_t length, size_t *start, size_t *end)
{
    return lexer_find_statement((Text){script ? script : "", length}, start, end);
}

void silt_redact(char *sql, size_t length)
{
    redact_sql(sql, length);
}

uint64_t silt_result_rows(const SiltSession *session)
{
    return session->result_rows;
}
