/* collector.h: a sink that keeps copies of its rows, and can give them back in order. */
#ifndef SILT_EXEC_COLLECTOR_H
#define SILT_EXEC_COLLECTOR_H

#include "exec/joined_rows.h"
#include "exec/pipeline.h"

/* What one worker has collected. */
typedef struct {
    Arena *arena;
    BatchList batches;
    LIST(uint64_t) ranks; /* For each batch, the place of its morsel among all. */
    uint64_t row_count;
} Pile;

typedef struct {
    Operator step;
    uint32_t pile_count;
    Pile **piles; /* One per worker. */
} Collector;

/* The rows last as long as `arena`. */
MUST_CHECK Collector *collector_create(Execution *execution, Arena *arena);

/* All batches, in the order of their morsels. Only the list is put in `arena`. */
MUST_CHECK Status collector_batches(const Collector *collector, Arena *arena, BatchList *out,
                                    Error *error);

/* Forgets the pile's rows, and keeps their memory for more. */
void pile_clear(Pile *pile);

#endif
