#include "exec/scatter.h"

#include "exec/collector.h"
#include "exec/radix_sort.h"

enum { MOST_WAITING_BYTES = 16 << 20 };

struct Scatter {
    Execution *execution;
    const KeyLayout *layout;
    Collector *waiting; /* Rows have the lower half of their hash as one more column. */
    size_t waiting_limit;
    ScratchFile *file;

    pthread_mutex_t mutex; /* Guards what follows. */
    Arena *arena;
    SpilledPartition partitions[SCATTER_PARTITIONS];
};

Scatter *scatter_create(Execution *execution, const KeyLayout *layout, uint32_t sibling_count)
{
    Scatter *scatter = NEW_OPERATOR(execution, Scatter);
    if (!scatter) return NULL;
    const size_t share =
        execution->runtime->memory->limit / 24 / execution->worker_count / sibling_count;
    *scatter =
        (Scatter){execution,
                  layout,
                  collector_create(execution, execution->arena),
                  MIN(share, MOST_WAITING_BYTES),
                  scratch_file_create(execution->runtime, execution->arena, execution->error),
                  PTHREAD_MUTEX_INITIALIZER,
                  arena_child(execution->arena, execution->error)};
    return scatter->waiting && scatter->file && scatter->arena ? scatter : NULL;
}

static Status write_block(Scatter *scatter, SpilledPartition *partition, const Batch *rows,
                          Arena *arena, Error *error)
{
    SpillBlock block;
    TRY(spill_write(scatter->file, rows, arena, &block, error));
    pthread_mutex_lock(&scatter->mutex);
    partition->row_count += block.row_count;
    partition->bytes += block.size;
    const Status status = LIST_APPEND(scatter->arena, error, &partition->blocks, block);
    pthread_mutex_unlock(&scatter->mutex);
    return status;
}

static Status write_pile(Scatter *scatter, const Pile *pile, Arena *arena, Error *error)
{
    Batch all;
    TRY(concatenate(&pile->batches, NULL, arena, &all, error));
    const uint32_t *hashes = all.columns[all.column_count - 1]->values;
    uint32_t *partitions = ARENA_ARRAY(arena, uint32_t, all.row_count, error);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, all.row_count, error);
    NEED(partitions && order);
    for (uint32_t row = 0; row < all.row_count; row++) {
        partitions[row] = (hashes[row] >> PARTITION_SHIFT) % SCATTER_PARTITIONS;
    }
    const uint32_t *starts =
        sort_by_bucket(partitions, all.row_count, SCATTER_PARTITIONS, order, arena, error);
    NEED(starts);
    const ArenaMark mark = arena_mark(arena);
    const uint32_t step = scatter->execution->runtime->batch_rows;
    for (uint32_t i = 0; i < SCATTER_PARTITIONS; i++) {
        for (uint32_t start = starts[i]; start < starts[i + 1]; start += step) {
            Batch rows;
            TRY(batch_select(&all, order + start, MIN(step, starts[i + 1] - start), arena, &rows,
                             error));
            TRY(write_block(scatter, &scatter->partitions[i], &rows, arena, error));
            arena_rewind(arena, mark);
        }
    }
    return STATUS_OK;
}

static Status flush_pile(void *context, size_t worker, Error *error)
{
    Scatter *scatter = context;
    Pile *pile = scatter->waiting->piles[worker];
    Arena arena = {.memory = pile->arena->memory};
    const Status status = pile->row_count ? write_pile(scatter, pile, &arena, error) : STATUS_OK;
    arena_release(&arena);
    arena_release(pile->arena);
    pile_clear(pile);
    return status;
}

Status scatter_add(Scatter *scatter, Worker *worker, const Batch *rows)
{
    const KeyLayout *layout = scatter->layout;
    const uint32_t count = rows->row_count;
    uint64_t *packed =
        ARENA_ARRAY(worker->scratch, uint64_t, (size_t)count * layout->words, worker->error);
    uint64_t *hashes = ARENA_ARRAY(worker->scratch, uint64_t, count, worker->error);
    Vector *halves = vector_create(type_of(TYPE_INT), count, worker->scratch, worker->error);
    NEED(packed && hashes && halves);
    TRY(keys_pack(layout, &(Batch){count, layout->column_count, rows->columns}, packed, hashes,
                  worker->scratch, worker->error));
    for (uint32_t row = 0; row < count; row++) {
        ((uint32_t *)halves->values)[row] = (uint32_t)hashes[row];
    }
    Batch hashed;
    TRY(new_batch(worker, count, rows->column_count + 1, &hashed));
    memcpy(hashed.columns, rows->columns, rows->column_count * sizeof(const Vector *));
    hashed.columns[rows->column_count] = halves;
    TRY(push(&scatter->waiting->step, worker, &hashed));
    const bool is_due =
        scatter->waiting->piles[worker->index]->arena->size >= scatter->waiting_limit;
    return is_due ? flush_pile(scatter, worker->index, worker->error) : STATUS_OK;
}

Status scatter_finish(Scatter *scatter)
{
    Execution *execution = scatter->execution;
    return parallel_for(execution->runtime->pool, execution->worker_count, flush_pile, scatter,
                        execution->error);
}

const SpilledPartition *scatter_partition(const Scatter *scatter, uint32_t partition)
{
    return &scatter->partitions[partition];
}

Status scatter_read(const Scatter *scatter, SpillBlock block, Slice slice, Arena *arena, Batch *out,
                    Error *error)
{
    TRY(spill_read(scatter->file, block, arena, out, error));
    const uint32_t *hashes = out->columns[--out->column_count]->values;
    if (slice.pass_count == 1) return STATUS_OK;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, block.row_count, error);
    NEED(rows);
    uint32_t count = 0;
    for (uint32_t row = 0; row < block.row_count; row++) {
        rows[count] = row;
        count += slice_has(slice, hashes[row]);
    }
    return batch_select(out, rows, count, arena, out, error);
}
