/* window_call.h: computes one window function over whole partitions that are in order. */
#ifndef SILT_EXEC_WINDOW_CALL_H
#define SILT_EXEC_WINDOW_CALL_H

#include "exec/pipeline.h"

/* The rows from `start` up to `end`. */
typedef struct {
    uint32_t start, end;
} Extent;

typedef struct {
    uint32_t count;
    const Extent *partitions; /* For each row, like `peers`. */
    const Extent *peers; /* The rows that the order leaves tied with it; if a call needs them. */
    const SortKey *first_key; /* NULL without an order. */
} WindowRows;

bool window_call_needs_peers(const WindowCall *call);

/* `values` are flat: the call's arguments, then the key and limit of each edge that has them. The
 * result lies in the worker's scratch arena. */
MUST_CHECK const Vector *window_call_compute(Runtime *runtime, Worker *worker,
                                             const WindowCall *call, const WindowRows *rows,
                                             const Vector *const *values);

/* An aggregate over a frame for each row, whose starts and ends never go back (window_aggregate.c).
 */
MUST_CHECK const Vector *aggregate_frames(Runtime *runtime, Worker *worker,
                                          const Aggregate *aggregate, const Batch *arguments,
                                          const Extent *frames);

#endif
