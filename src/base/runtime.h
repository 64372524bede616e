/* runtime.h: what a session hands down to every layer, in place of global state.
 *
 * The plain members do not change while a statement runs, so its threads share them freely. */
#ifndef SILT_BASE_RUNTIME_H
#define SILT_BASE_RUNTIME_H

#include "base/background.h"
#include "base/properties.h"
#include "base/thread_pool.h"

/* The most rows in a batch: with a dozen columns, one still fits the second-level cache. */
enum { BATCH_ROWS = 2048 };

typedef struct ColumnCache ColumnCache;
typedef struct Store Store;
typedef struct TimeZone TimeZone;

typedef struct {
    Memory *memory;
    ThreadPool *pool;
    Background *background;
    Store *store;
    ColumnCache *column_cache; /* NULL until a table is cached. */
    const TimeZone *time_zone; /* NULL is UTC. */
    bool use_avx2;
    bool is_read_only;
    uint32_t batch_rows;      /* What sources emit: BATCH_ROWS, or fewer to test the seams. */
    int64_t statement_micros; /* When the statement began; its `current_timestamp`. */
    const char *user_name;
    const char *database;
    Properties settings; /* What SET has changed; read it through runtime_setting. */

    /* Receives what the user should know although nothing failed. May be NULL. */
    void (*warn)(void *context, const char *message);
    void *warn_context;

    atomic_bool canceled;
    atomic_bool has_committed; /* This statement has. */
    atomic_uint_fast64_t last_identity;
    atomic_uint_fast64_t store_requests; /* Calls and reads if local, HTTP requests if remote. */
    atomic_uint_fast64_t cache_hit_bytes;
    atomic_uint_fast64_t bytes_read; /* From data files, by this statement. */
    atomic_uint_fast64_t spilled_bytes;
    atomic_uint_fast64_t progress_total; /* Bytes of input that the statement has planned to pass */
    atomic_uint_fast64_t progress_done;  /* over so far, and those that it has. */
} Runtime;

/* Fails once the user has asked to stop. Long loops call it once a batch, file or block. */
MUST_CHECK Status runtime_check_canceled(Runtime *runtime, Error *error);

/* Fails in a read-only session. */
MUST_CHECK Status runtime_check_writable(const Runtime *runtime, Error *error);

/* A number above 0 that this runtime has not given before. */
uint64_t runtime_new_identity(Runtime *runtime);

/* The value of a setting, or NULL if it was not set. `name` lacks the prefix
 * "spark.databricks.delta." or "spark.sql.", as in "schema.autoMerge.enabled". */
const char *runtime_setting(const Runtime *runtime, const char *name);

/* Call it from the statement's own thread. */
PRINTF_LIKE(2) void runtime_warn(const Runtime *runtime, const char *format, ...);

#endif
