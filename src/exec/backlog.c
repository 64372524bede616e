#include "exec/backlog.h"

enum { MOST_BYTES_PER_WORKER = 4 << 20, MORSELS_PER_BATCH = 64 };

Backlog *backlog_create(Execution *execution)
{
    Backlog *backlog = NEW_OPERATOR(execution, Backlog);
    if (!backlog) return NULL;
    backlog->rows = collector_create(execution, execution->arena);
    return backlog->rows ? backlog : NULL;
}

Status backlog_take(Backlog *backlog, Worker *worker, uint32_t start, const Batch **batch)
{
    if (backlog->is_running || start >= (*batch)->row_count ||
        backlog->rows->piles[worker->index]->arena->size > MOST_BYTES_PER_WORKER) {
        return STATUS_OK;
    }
    Batch taken;
    Batch *rest = ARENA_NEW(worker->scratch, Batch, 1, worker->error);
    NEED(rest);
    TRY(batch_slice(*batch, start, (*batch)->row_count - start, worker->scratch, &taken,
                    worker->error));
    TRY(batch_slice(*batch, 0, start, worker->scratch, rest, worker->error));
    *batch = rest;
    return push(&backlog->rows->step, worker, &taken);
}

static Status push_piece(void *source, Worker *worker, Operator *consumer)
{
    const Batch *batch = &((const BatchList *)source)->items[worker->morsel / MORSELS_PER_BATCH];
    const uint32_t piece = worker->morsel % MORSELS_PER_BATCH;
    const uint32_t start = batch->row_count * piece / MORSELS_PER_BATCH;
    const uint32_t end = batch->row_count * (piece + 1) / MORSELS_PER_BATCH;
    Batch rows;
    TRY(batch_slice(batch, start, end - start, worker->scratch, &rows, worker->error));
    return push(consumer, worker, &rows);
}

Status backlog_run(Backlog *backlog, Execution *execution, Operator *consumer)
{
    BatchList batches;
    TRY(collector_batches(backlog->rows, execution->arena, &batches, execution->error));
    if (batches.count == 0) return STATUS_OK;
    backlog->is_running = true;
    TRY(run_source(execution, batches.count * MORSELS_PER_BATCH, push_piece, &batches, consumer));
    backlog->is_running = false;
    for (uint32_t i = 0; i < backlog->rows->pile_count; i++) {
        pile_clear(backlog->rows->piles[i]);
    }
    return STATUS_OK;
}
