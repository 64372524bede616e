/* sorter.h: a stable sort of any number of rows, which gives them back in chunks that fit in
 * memory. */
#ifndef SILT_EXEC_SORTER_H
#define SILT_EXEC_SORTER_H

#include "exec/collector.h"
#include "exec/spill.h"

typedef struct Sorter Sorter;

typedef struct {
    Batch rows; /* Flat. */
    const uint32_t *order;
} SortedRows;

/* Rows are ordered by the column `key_column`, which sort_keys_encode has made. Those that are
 * equal in `run_column`, which is the beginning of that key, come in one chunk; it may be -1. */
MUST_CHECK Sorter *sorter_create(Execution *execution, uint32_t key_column, int32_t run_column);

/* Called by all workers at once. */
MUST_CHECK Status sorter_add(Sorter *sorter, Worker *worker, const Batch *rows);

/* Where added rows wait. Those pushed there directly stay in memory. */
Collector *sorter_collector(const Sorter *sorter);

/* Makes chunks smaller, for a caller that needs that many more bytes while it works on one. */
void sorter_leave_room(Sorter *sorter, size_t bytes);

/* The next chunk, which is void at the next call and has no rows at the end. If nothing was
 * spilled, there is only one. */
MUST_CHECK Status sorter_next(Sorter *sorter, SortedRows *out);

typedef struct {
    const JoinedRows *rows;
    const uint32_t *order;
    uint32_t count;
} OrderedRows;

/* The same for a caller that takes each row just once, and not its key. */
MUST_CHECK Status sorter_next_in_place(Sorter *sorter, OrderedRows *out);

/* Sorts rows in memory. There must be some. */
MUST_CHECK Status sort_batches(Runtime *runtime, const BatchList *batches, uint32_t key_column,
                               Arena *arena, SortedRows *out, Error *error);

#endif
