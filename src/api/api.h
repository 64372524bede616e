/* api.h: what the files behind silt.h share. */
#ifndef SILT_API_API_H
#define SILT_API_API_H

#include "command/command.h"
#include "silt.h"

struct SiltSession {
    Session state;
    Error error;
    uint64_t result_rows;
    void (*warn)(void *context, const char *message);
    void *warn_context;
};

/* Every error leaves the library through this. */
SiltStatus api_status(SiltSession *session, Status status);

/* For a handler that returned false. */
static inline Status fail_stopped(Error *error)
{
    return FAIL(error, ERROR_OPERATION_CANCELED,
                "the receiver of the result stopped the statement");
}

#endif
