/* api.h: what the files behind silt.h share. */
#ifndef SILT_API_API_H
#define SILT_API_API_H

#include "command/command.h"
#include "silt.h"

struct SiltSession {
    Session state;
    Error error;
    struct OpenResult *open_result; /* While there is one, `state` is its thread's. */
    atomic_uint_fast64_t result_rows;
    atomic_int_fast64_t changed_rows;
    atomic_bool is_canceled; /* Since the call began, which may run many statements. */
    SiltWaitHandler on_wait;
    void *wait_context;
    void (*warn)(void *context, const char *message);
    void *warn_context;
};

/* Comes first in each call that uses `state`. */
MUST_CHECK Status api_enter(SiltSession *session);

/* The same for one that runs statements. */
MUST_CHECK Status api_begin_statement(SiltSession *session);

/* Runs one of those, and counts the rows that it changes. */
MUST_CHECK Status api_execute(SiltSession *session, Text sql, Receiver *receiver, Error *error);

/* Takes the secrets out of an error. */
void api_redact(Error *error);

/* Every error leaves the library through this. */
SiltStatus api_status(SiltSession *session, Status status);

/* For a handler that returned false. */
static inline Status fail_stopped(Error *error)
{
    return FAIL(error, ERROR_OPERATION_CANCELED,
                "the receiver of the result stopped the statement");
}

#endif
