/* silt.h: SQL on Delta Lake tables.
 *
 * A session runs one statement at a time, from any one thread; sessions are independent of each
 * other. Text is UTF-8. The library never prints, exits or handles a signal. */
#ifndef SILT_H
#define SILT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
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

/* Accepts NULL. */
void silt_close(SiltSession *session);

/* Like the statement SET: `silt.warehouse`, `silt.threads`, `silt.memoryLimit` and the others. */
SiltStatus silt_set(SiltSession *session, const char *name, const char *value);

/* Gives the marker `:name` a STRING value, or NULL, in the statements that follow. */
SiltStatus silt_bind(SiltSession *session, const char *name, const char *value);

/* `warn` receives what a user should know although nothing failed. */
void silt_on_warning(SiltSession *session, void (*warn)(void *context, const char *message),
                     void *context);

/* Stops the running statement, if there is one, with OPERATION_CANCELED; a write that has not
 * committed leaves its table as it was. Safe in a signal handler and from any thread. */
void silt_cancel(SiltSession *session);

/* How far the running statement has come, from 0 to 1, or -1 if unknown. Safe from any thread. */
double silt_progress(const SiltSession *session);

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

/* Pipelines */

/* Keeps the tables that a script defines current, round after round, until `handler` returns false,
 * which is no error. After each round it is called once, from the caller's thread, with a row for
 * each table; it may wait before it returns. With `once`, there is one round, in which each table
 * catches up. The position of an error is an offset in `script`. */
SiltStatus silt_run_pipeline(SiltSession *session, const char *script, size_t length, bool once,
                             SiltRowsHandler handler, void *context);

#ifdef __cplusplus
}
#endif

#endif
