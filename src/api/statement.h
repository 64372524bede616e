/* statement.h: one run of a prepared statement. */
#ifndef SILT_API_STATEMENT_H
#define SILT_API_STATEMENT_H

#include "api/api.h"
#include "format/arrow/frame.h"

/* It has its own memory, since its statement and its session may each end first. */
typedef struct {
    Memory memory;
    Arena arena;
    Text sql;
    SqlParameters values;
    Frame *rows; /* Unless NULL, the statement runs with each of these as its values. */
} Job;

/* The number of `?` markers. */
size_t count_places(Text sql);

/* A ResultWork (job.c). */
MUST_CHECK Status run_job(SiltSession *session, void *job, Receiver *receiver, Error *error);

#endif
