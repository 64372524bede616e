/* shared_rows.c: rows that are computed once and read later: in memory, and past what fits, in a
 * file. */
#include "column/builder.h"
#include "exec/spill.h"

struct SpilledRows {
    ScratchFile *file;
    SpillBlocks blocks;
};

typedef struct {
    Operator step;
    Execution *execution;
    SharedRows *rows;
    Arena *arena;
} Keeper;

static Status keep(Operator *self, Worker *worker, const Batch *batch)
{
    const Keeper *keeper = (Keeper *)self;
    SharedRows *rows = keeper->rows;
    SpilledRows *spilled = rows->spilled;
    rows->row_count += batch->row_count;
    /* They stay for the whole statement, so they take half of what an operator would. */
    if (spilled->blocks.count == 0 && !memory_is_short(keeper->execution, 2 * keeper->arena->size))
        return batch_list_append_copy(&rows->batches, batch, keeper->arena, worker->error);
    SpillBlock block;
    TRY(spill_write(spilled->file, batch, worker->scratch, &block, worker->error));
    return LIST_APPEND(keeper->arena, worker->error, &spilled->blocks, block);
}

Status execute_to_shared(Execution *execution, Plan *plan, SharedRows *rows)
{
    Error *error = execution->error;
    Keeper keeper = {{keep}, execution, rows, arena_child(execution->planner->arena, error)};
    NEED(keeper.arena && (rows->spilled = ARENA_NEW(keeper.arena, SpilledRows, 1, error)));
    NEED(rows->spilled->file = scratch_file_create(execution->runtime, keeper.arena, error));
    rows->batches = (BatchList){0};
    rows->row_count = 0;
    rows->is_computed = true;
    return execute(execution, plan, in_order(execution, &keeper.step));
}

typedef struct {
    const Execution *execution;
    const Plan *plan;
    uint32_t batch_count;
    Batch batch; /* The stored one that is being cut up. */
} Rows;

static Status slice_rows(void *source, Worker *worker, uint64_t start, uint32_t count, Batch *out)
{
    const Rows *rows = source;
    const Plan *plan = rows->plan;
    TRY(new_batch(worker, count, plan->outputs.count, out));
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        const Vector *column =
            rows->batch.columns[plan->outputs.items[i]->column - plan->first_column];
        NEED(out->columns[i] =
                 vector_slice(column, (uint32_t)start, count, worker->scratch, worker->error));
    }
    return STATUS_OK;
}

static Status produce_rows(void *source, Worker *worker, Operator *consumer)
{
    Rows rows = *(const Rows *)source;
    const SharedRows *shared = rows.plan->rows;
    const uint32_t first = worker->morsel * BATCHES_PER_MORSEL;
    for (uint32_t i = first; i < MIN(first + BATCHES_PER_MORSEL, rows.batch_count); i++) {
        arena_reset(worker->scratch);
        if (i < shared->batches.count) {
            rows.batch = shared->batches.items[i];
        } else {
            const SpillBlock block = shared->spilled->blocks.items[i - shared->batches.count];
            TRY(spill_read(shared->spilled->file, block, worker->scratch, &rows.batch,
                           worker->error));
        }
        TRY(push_rows(rows.execution, worker, 0, rows.batch.row_count, slice_rows, &rows,
                      consumer));
    }
    return STATUS_OK;
}

Status execute_rows(Execution *execution, Plan *plan, Operator *consumer)
{
    SharedRows *shared = plan->rows;
    if (shared->frame) return execute_frame(execution, plan, consumer);
    if (shared->plan && !shared->is_computed)
        TRY(execute_to_shared(execution, shared->plan, shared));
    Rows rows = {execution, plan,
                 shared->batches.count + (shared->spilled ? shared->spilled->blocks.count : 0)};
    const uint32_t morsel_count = (rows.batch_count + BATCHES_PER_MORSEL - 1) / BATCHES_PER_MORSEL;
    return run_source(execution, morsel_count, produce_rows, &rows, consumer);
}
