/* joined_rows.h: a list of batches, seen as one run of rows. */
#ifndef SILT_EXEC_JOINED_ROWS_H
#define SILT_EXEC_JOINED_ROWS_H

#include "base/thread_pool.h"
#include "column/vector.h"

/* One batch of flat columns, which share the bytes of strings with `batches`. `pool` may be NULL.
 */
MUST_CHECK Status concatenate(const BatchList *batches, ThreadPool *pool, Arena *arena, Batch *out,
                              Error *error);

/* Picks rows from batches where they lie, which spares a copy of them all. */
typedef struct JoinedRows JoinedRows;

/* It borrows `batches`, of which there must be some. */
MUST_CHECK JoinedRows *joined_rows_create(const BatchList *batches, Arena *arena, Error *error);

/* One column, as concatenate gives it. */
MUST_CHECK const Vector *joined_rows_column(const JoinedRows *joined, uint32_t column,
                                            ThreadPool *pool, Arena *arena, Error *error);

/* The first `width` columns of the given rows. Any thread may call it. */
MUST_CHECK Status joined_rows_pick(const JoinedRows *joined, const uint32_t *rows, uint32_t count,
                                   uint32_t width, Arena *scratch, Batch *out, Error *error);

#endif
