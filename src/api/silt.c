/* silt.c: sessions, settings and errors of the public interface. */
#include "api/result.h"
#include "delta/transaction.h"
#include "format/arrow/frame.h"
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
    if (!session) return;
    result_set_aside(session, READ_AHEAD_BYTES);
    session_close(&session->state);
    free(session);
}

Status api_enter(SiltSession *session)
{
    enum { MOST_SET_ASIDE_BYTES = 1 << 30 };
    if (result_is_calling(session)) {
        return FAIL(&session->error, ERROR_SESSION_BUSY,
                    "a stream or a handler cannot use the session whose statement calls it");
    }
    if (result_set_aside(session, MIN(session->state.memory.limit / 4, MOST_SET_ASIDE_BYTES)))
        return STATUS_OK;
    return FAIL(&session->error, ERROR_OPERATION_CANCELED, "the statement was canceled");
}

Status api_begin_statement(SiltSession *session)
{
    TRY(api_enter(session));
    session->result_rows = 0;
    session->changed_rows = -1;
    session->is_canceled = false;
    return STATUS_OK;
}

Status api_execute(SiltSession *session, Text sql, Receiver *receiver, Error *error)
{
    TRY(command_execute(&session->state, sql, receiver, error));
    const int64_t changed = session->state.changed_rows;
    if (changed >= 0) session->changed_rows = MAX(session->changed_rows, 0) + changed;
    return STATUS_OK;
}

void api_redact(Error *error)
{
    redact_urls(error->message, strlen(error->message));
    redact_urls(error->hint, strlen(error->hint));
}

SiltStatus api_status(SiltSession *session, Status status)
{
    if (status == STATUS_OK) return SILT_OK;
    api_redact(&session->error);
    return error_is_conflict(session->error.error_class) ? SILT_CONFLICT : SILT_ERROR;
}

SiltStatus silt_set(SiltSession *session, const char *name, const char *value)
{
    if (api_enter(session) != STATUS_OK) return SILT_ERROR;
    return api_status(session, session_set(&session->state, name, value, &session->error));
}

SiltStatus silt_bind(SiltSession *session, const char *name, const char *value)
{
    if (api_enter(session) != STATUS_OK) return SILT_ERROR;
    return api_status(session, session_bind(&session->state, name, value, &session->error));
}

/* The stream is read last, since it may be this session's own open result. */
static Status register_stream(SiltSession *session, const char *name,
                              struct ArrowArrayStream *stream, bool keep)
{
    Session *state = &session->state;
    TRY(api_enter(session));
    if (stream) {
        Frame *frame = frame_create(&state->memory, stream, keep, &session->error);
        return session_register(state, name, frame, &session->error);
    }
    session_unregister(state, name);
    return STATUS_OK;
}

SiltStatus silt_register(SiltSession *session, const char *name, struct ArrowArrayStream *stream,
                         bool keep)
{
    const Status status = register_stream(session, name, stream, keep);
    if (stream && stream->release) stream->release(stream);
    return api_status(session, status);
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
    if (api_enter(session) != STATUS_OK) return;
    session->warn = warn;
    session->warn_context = context;
    session->state.runtime.warn = warn ? pass_warning : NULL;
    session->state.runtime.warn_context = session;
}

void silt_on_wait(SiltSession *session, SiltWaitHandler handler, void *context)
{
    session->on_wait = handler;
    session->wait_context = context;
}

void silt_cancel(SiltSession *session)
{
    session->is_canceled = true;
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

int64_t silt_changed_rows(const SiltSession *session)
{
    return session->changed_rows;
}
