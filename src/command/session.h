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
    QueryMetrics last_metrics;
    Block *block; /* The open transaction, or NULL. */
    Arena block_arena;
    KafkaConnections *kafka; /* NULL until the first use. */
} Session;

/* `session` is zeroed. Call session_close even if this fails. */
MUST_CHECK Status session_open(Session *session, Error *error);
void session_close(Session *session);

/* Gives the parameter `:name` a string, or NULL. */
MUST_CHECK Status session_bind(Session *session, const char *name, const char *value, Error *error);

/* Changes a setting, or with a NULL `value`, gives it its default again. */
MUST_CHECK Status session_set(Session *session, const char *name, const char *value, Error *error);

#endif
