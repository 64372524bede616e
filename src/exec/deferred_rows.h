/* deferred_rows.h: one worker's rows, kept in memory by the partition of their keys' hash.
 *
 * Partitions are those of scatter.h. Within one, the rows keep their order. */
#ifndef SILT_EXEC_DEFERRED_ROWS_H
#define SILT_EXEC_DEFERRED_ROWS_H

#include "exec/scatter.h"

/* Some rows, sorted by partition. */
typedef struct {
    Batch rows;
    const uint32_t *starts;
    uint64_t rank;
} SortedRun;

typedef struct {
    const KeyLayout *layout; /* Of the first columns. */
    Arena *arena, *staging;
    BatchList staged;
    uint32_t staged_count;
    uint64_t staged_rank;
    LIST(SortedRun) runs;
} DeferredRows;

/* It borrows `layout`, and ends with `arena`. */
MUST_CHECK Status deferred_rows_begin(const KeyLayout *layout, Arena *arena, DeferredRows *out,
                                      Error *error);

/* Rows with different ranks go into different runs. */
MUST_CHECK Status deferred_rows_add(DeferredRows *deferred, const Batch *rows, uint64_t rank,
                                    uint32_t batch_rows, Error *error);

/* Puts the last rows into a run. */
MUST_CHECK Status deferred_rows_finish(DeferredRows *deferred, Error *error);

void deferred_rows_clear(DeferredRows *deferred);

#endif
