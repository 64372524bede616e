/* scatter.h: spills rows into partitions by the hash of their keys, to be taken back a part at a
 * time.
 *
 * Rows of two scatters whose keys have one layout, and groups with that layout, fall in the same
 * part if their keys are equal. */
#ifndef SILT_EXEC_SCATTER_H
#define SILT_EXEC_SCATTER_H

#include "exec/keys.h"
#include "exec/spill.h"

/* A partition is chosen by bits just below those that choose a slot, so that it still fills a hash
 * table evenly. */
enum { SCATTER_PARTITIONS = 256, PARTITION_SHIFT = 22 };

/* One of `pass_count` slices of a partition that is too large to be taken at once. */
typedef struct {
    uint32_t pass;
    uint32_t pass_count;
} Slice;

static inline bool slice_has(Slice slice, uint64_t hash)
{
    return slice.pass_count == 1 ||
           (hash & ((1 << PARTITION_SHIFT) - 1)) % slice.pass_count == slice.pass;
}

typedef struct {
    SpillBlocks blocks;
    uint64_t row_count;
    uint64_t bytes;
} SpilledPartition;

typedef struct Scatter Scatter;

/* The first columns of each row are its keys. `sibling_count` scatters share the memory in which
 * rows wait to be written. It borrows `layout`. */
MUST_CHECK Scatter *scatter_create(Execution *execution, const KeyLayout *layout,
                                   uint32_t sibling_count);

/* Called by all workers at once. */
MUST_CHECK Status scatter_add(Scatter *scatter, Worker *worker, const Batch *rows);

/* Writes the rows that still wait. */
MUST_CHECK Status scatter_finish(Scatter *scatter);

const SpilledPartition *scatter_partition(const Scatter *scatter, uint32_t partition);

/* The rows of a block that are in the slice; there may be none. */
MUST_CHECK Status scatter_read(const Scatter *scatter, SpillBlock block, Slice slice, Arena *arena,
                               Batch *out, Error *error);

#endif
