/* spill.h: when an operator must let go of rows, and how they are put in a file and taken back.
 *
 * No operator is given a budget. Each looks at what is free: finishing its work takes up to three
 * times what it holds, so it spills once that would not fit. */
#ifndef SILT_EXEC_SPILL_H
#define SILT_EXEC_SPILL_H

#include "exec/pipeline.h"
#include "store/scratch_file.h"

/* Whether an operator that holds that many bytes should hold no more. */
bool memory_is_short(const Execution *execution, size_t held);

/* How many bytes of rows an operator that holds none may load now. */
size_t memory_allowance(const Execution *execution);

/* One batch in a file. */
typedef struct {
    uint64_t offset;
    uint64_t size;
    uint32_t row_count;
    uint32_t column_count;
} SpillBlock;

typedef LIST(SpillBlock) SpillBlocks;

/* `scratch` is left as it was. The columns' types must last as long as the file. */
MUST_CHECK Status spill_write(ScratchFile *file, const Batch *batch, Arena *scratch,
                              SpillBlock *out, Error *error);

/* The vectors are flat. */
MUST_CHECK Status spill_read(const ScratchFile *file, SpillBlock block, Arena *arena, Batch *out,
                             Error *error);

#endif
