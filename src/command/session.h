/* session.h: what lasts from one statement to the next. */
#ifndef SILT_COMMAND_SESSION_H
#define SILT_COMMAND_SESSION_H

#include "plan/bind.h"
#include "sql/parse.h"

/* What last_query_metrics() shows. */
typedef struct {
    int64_t files_total;
    int64_t files_read;
    int64_t row_groups_read;
    int64_t cache_hit_bytes;
    int64_t bytes_read;
    int64_t spilled_bytes;
    int64_t store_requests;
    int64_t peak_memory_bytes;
} QueryMetrics;

typedef struct Block Block;
typedef struct KafkaConnections KafkaConnections;

typedef struct {
    Memory memory;
    Arena arena;      /* For what lasts as long as the session: settings, temporary views. */
    Arena pool_arena; /* Holds the threads, so that a setting can replace them. */
    Runtime runtime;  /* With the current database. */
    Environment environment;
    Recent recent;
    SqlParameters parameters;
    const SqlParameters *bound; /* Unless NULL, these serve instead, and for `?` too. */
    QueryMetrics last_metrics;
    int64_t changed_rows; /* By the last statement, or -1 if it is of no kind that counts them. */
    Block *block;         /* The open transaction, or NULL. */
    Arena block_arena;
    bool begins_blocks;   /* Autocommit is off. */
    bool awaits_rollback; /* Then, after a failure: what came before it must not seem committed. */
    KafkaConnections *kafka; /* NULL until the first use. */
} Session;

/* `session` is zeroed. Call session_close even if this fails. */
MUST_CHECK Status session_open(Session *session, Error *error);
void session_close(Session *session);

/* Gives the parameter `:name` a string, or NULL. */
MUST_CHECK Status session_bind(Session *session, const char *name, const char *value, Error *error);

/* Makes a frame a temporary view, in the place of any of that name. It takes the frame over, even
 * if it fails, and passes a NULL one on (view.c). */
MUST_CHECK Status session_register(Session *session, const char *name, struct Frame *frame,
                                   Error *error);

/* Drops the temporary view of that name, if there is one (view.c). */
void session_unregister(Session *session, const char *name);

/* Changes a setting, or with a NULL `value`, gives it its default again. */
MUST_CHECK Status session_set(Session *session, const char *name, const char *value, Error *error);

#endif
