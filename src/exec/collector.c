#include "exec/collector.h"

#include "column/builder.h"

static Status collect(Operator *self, Worker *worker, const Batch *batch)
{
    Pile *pile = ((Collector *)self)->piles[worker->index];
    const uint64_t rank = (uint64_t)worker->source << 32 | worker->morsel;
    pile->row_count += batch->row_count;
    TRY(LIST_APPEND(pile->arena, worker->error, &pile->ranks, rank));
    return batch_list_append_copy(&pile->batches, batch, pile->arena, worker->error);
}

Collector *collector_create(Execution *execution, Arena *arena)
{
    Collector *collector = ARENA_NEW(arena, Collector, 1, execution->error);
    Pile **piles = ARENA_NEW(arena, Pile *, execution->worker_count, execution->error);
    if (!collector || !piles) return NULL;
    *collector = (Collector){{collect}, execution->worker_count, piles};
    for (uint32_t i = 0; i < collector->pile_count; i++) {
        piles[i] = ARENA_NEW(arena, Pile, 1, execution->error);
        if (!piles[i] || !(piles[i]->arena = arena_child(arena, execution->error))) return NULL;
    }
    return collector;
}

Status collector_batches(const Collector *collector, Arena *arena, BatchList *out, Error *error)
{
    *out = (BatchList){0};
    uint32_t *taken = ARENA_NEW(arena, uint32_t, collector->pile_count, error);
    NEED(taken);
    for (;;) {
        /* Each pile is in order already, so this is a merge. */
        uint64_t least = UINT64_MAX;
        uint32_t best = 0;
        for (uint32_t i = 0; i < collector->pile_count; i++) {
            const Pile *pile = collector->piles[i];
            if (taken[i] == pile->batches.count || pile->ranks.items[taken[i]] >= least) continue;
            least = pile->ranks.items[taken[i]];
            best = i;
        }
        if (least == UINT64_MAX) return STATUS_OK;
        TRY(LIST_APPEND(arena, error, out, collector->piles[best]->batches.items[taken[best]++]));
    }
}

void pile_clear(Pile *pile)
{
    arena_reset(pile->arena);
    *pile = (Pile){pile->arena};
}
