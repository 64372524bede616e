/* silt.h: SQL on Delta Lake tables.
 *
 * A session and its statements are for one thread at a time; sessions are independent of each
 * other. Text is UTF-8. The library never prints, exits or handles a signal. After fork(), the
 * child opens sessions of its own, and neither uses nor closes its parent's. */
#ifndef SILT_H
#define SILT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's C data and stream interfaces. Their specification fixes these structs and guards. */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef enum {
    SILT_OK,
    SILT_ERROR,
    SILT_CONFLICT /* A write lost to a concurrent one. It changed nothing, and can be run again. */
} SiltStatus;

typedef struct SiltSession SiltSession;

const char *silt_version(void);

/* Sessions */

/* NULL if there is no memory. It touches no file. */
SiltSession *silt_open(void);

/* Rolls back an open transaction. Accepts NULL. */
void silt_close(SiltSession *session);

/* Like the statement SET: `silt.warehouse`, `silt.threads`, `silt.memoryLimit` and the others. */
SiltStatus silt_set(SiltSession *session, const char *name, const char *value);

/* Gives the marker `:name` a STRING value, or NULL, in the statements that follow. */
SiltStatus silt_bind(SiltSession *session, const char *name, const char *value);

/* Makes the rows of `stream` a temporary view, in the place of any of that name; a NULL `stream`
 * drops the view. The stream is taken over, even after an error.
 *
 * With `keep` it is read now, and its arrays are held, not copied, until the view is dropped.
 * Without, the first statement to read the view pulls it, a few arrays at a time, and a second
 * reading is an error. */
SiltStatus silt_register(SiltSession *session, const char *name, struct ArrowArrayStream *stream,
                         bool keep);

/* `warn` receives what a user should know although nothing failed, from the statement's thread. */
void silt_on_warning(SiltSession *session, void (*warn)(void *context, const char *message),
                     void *context);

/* Stops the running statement, if there is one, with OPERATION_CANCELED; a write that has not
 * committed leaves its table as it was. Safe in a signal handler and from any thread. */
void silt_cancel(SiltSession *session);

/* How far the running statement has come, from 0 to 1, or -1 if unknown. Safe from any thread. */
double silt_progress(const SiltSession *session);

/* `progress` is as silt_progress gives it. Returns false to cancel the statement. It must not use
 * or close the session. */
typedef bool (*SiltWaitHandler)(void *context, double progress);

/* While a thread waits for a statement that silt_query started, it calls `handler` ten times a
 * second. That holds for the statements that follow; `context` must outlive their streams. */
void silt_on_wait(SiltSession *session, SiltWaitHandler handler, void *context);

/* Errors: these describe the session's last call that failed, until its next call. */

/* Spark's or Delta's name for the condition, such as DIVIDE_BY_ZERO. */
const char *silt_error_class(const SiltSession *session);
const char *silt_error_message(const SiltSession *session);

/* What to do about it, or "". */
const char *silt_error_hint(const SiltSession *session);

/* The byte offset in the statement that it concerns, or -1. */
ptrdiff_t silt_error_position(const SiltSession *session);

/* Statements */

/* Finds the first statement of a script. `*start` is past the white space, comments and semicolons
 * before it, and is `length` if nothing else follows; `*end` is past its own semicolon. Returns
 * false, with `*end` at `length`, if the script ends before that semicolon or inside a comment. */
bool silt_next_statement(const char *script, size_t length, size_t *start, size_t *end);

/* Overwrites the secrets in SQL with `*`, for a caller that shows or keeps it: the values of secret
 * settings and options, and the user and query of URLs. Errors and warnings hold none already. */
void silt_redact(char *sql, size_t length);

/* Some rows of a result, valid during the call that receives them. */
typedef struct SiltRows SiltRows;

/* Returns false to stop the statement, as silt_cancel would. */
typedef bool (*SiltRowsHandler)(void *context, const SiltRows *rows);

/* Runs one statement. If it has a result, `handler` is called with the rows, in order, one call at
 * a time but from any thread; at least once, so that an empty result has columns too. With a NULL
 * `handler` the statement still runs to its end. */
SiltStatus silt_execute(SiltSession *session, const char *sql, size_t length,
                        SiltRowsHandler handler, void *context);

size_t silt_row_count(const SiltRows *rows);
size_t silt_column_count(const SiltRows *rows);
const char *silt_column_name(const SiltRows *rows, size_t column);

/* As Spark spells it: `bigint`, `decimal(9,2)`, `array<string>`. */
const char *silt_column_type(const SiltRows *rows, size_t column);

/* A value as CAST(... AS STRING) spells it, terminated, and valid until the next call; NULL for
 * NULL. `length` may be NULL. */
const char *silt_text(const SiltRows *rows, size_t row, size_t column, size_t *length);

/* Returns false to stop the statement, as silt_cancel would. */
typedef bool (*SiltBytesHandler)(void *context, const void *bytes, size_t size);

/* Runs one statement, and hands its result to `handler` in a format: `parquet`, `csv`, `tsv`,
 * `jsonl`, or `json` for one array. A statement with no result gives no bytes. */
SiltStatus silt_export(SiltSession *session, const char *sql, size_t length, const char *format,
                       SiltBytesHandler handler, void *context);

/* The same into a file, in the format of its extension. The file appears whole or not at all. A
 * statement with no result gives a file with no rows. */
SiltStatus silt_export_file(SiltSession *session, const char *sql, size_t length, const char *path);

/* The rows in the result of the session's last statement, however it was run; 0 if it had none. */
uint64_t silt_result_rows(const SiltSession *session);

/* The rows that it inserted, updated or deleted; -1 if it is of another kind. */
int64_t silt_changed_rows(const SiltSession *session);

/* Prepared statements */

typedef struct SiltStatement SiltStatement;

/* Keeps a copy of one statement; NULL if there is no memory. Values and statistics shape its plan,
 * so it is checked and planned at each run. */
SiltStatement *silt_prepare(SiltSession *session, const char *sql, size_t length);

/* Accepts NULL, and may come after silt_close. The statement's streams stay valid. */
void silt_finalize(SiltStatement *statement);

/* How many `?` markers it has. */
size_t silt_parameter_count(const SiltStatement *statement);

/* Adds a value for the next run: for the marker `:name`, or if `name` is NULL, for the next `?`.
 * `type` is SQL's, such as `date`, and `value` is text that CAST would take, or NULL. A run uses
 * its values up, and so does an error. A run without any has those of silt_bind. */
SiltStatus silt_bind_text(SiltStatement *statement, const char *name, const char *type,
                          const char *value);

/* Instead, makes the next run one for each row of `stream`, which is taken over and read now. Its
 * columns serve for `?` in their order, and for `:name` by their names. Results follow each other.
 * A change of rows for several of them is one transaction, and has no result. */
SiltStatus silt_bind_stream(SiltStatement *statement, struct ArrowArrayStream *stream);

/* Runs the statement on a thread of its own, and returns once it has ended or has made 16 MB of
 * rows. So a write has committed by then. With a NULL `out`, it runs to its end. A statement with
 * no result gives a stream with no column.
 *
 * Any one thread may read `out`, and releasing it early stops the statement. It and its arrays may
 * outlive the session. Its errors read "[CLASS] message", with any hint on a second line.
 *
 * Before the session does anything else, it puts the unread rows aside in memory. If they pass 1 GB
 * or a quarter of the memory limit, or 16 MB at silt_close, the stream fails instead. */
SiltStatus silt_query(SiltStatement *statement, struct ArrowArrayStream *out);

/* Pipelines */

/* Keeps the tables that a script defines current, round after round, until `handler` returns false,
 * which is no error. After each round it is called once, from the caller's thread, with a row for
 * each table; it may wait before it returns. With `once`, there is one round, in which each table
 * catches up. The position of an error is an offset in `script`. */
SiltStatus silt_run_pipeline(SiltSession *session, const char *script, size_t length, bool once,
                             SiltRowsHandler handler, void *context);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
