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
} SortedRun;

/* The caller sets the first three members. */
typedef struct {
    const KeyLayout *layout; /* Of the first columns. */
    Arena *arena, *staging;
    BatchList staged;
    uint32_t staged_count;
    LIST(SortedRun) runs;
} DeferredRows;

MUST_CHECK Status deferred_rows_add(DeferredRows *deferred, const Batch *rows, uint32_t batch_rows,
                                    Error *error);

/* Puts the last rows into a run. */
MUST_CHECK Status deferred_rows_finish(DeferredRows *deferred, Error *error);

void deferred_rows_clear(DeferredRows *deferred);

#endif
