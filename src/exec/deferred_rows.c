#include "exec/deferred_rows.h"

#include "column/builder.h"
#include "exec/collector.h"
#include "exec/radix_sort.h"

/* A run is sorted inside the cache, and still has some hundred rows for each partition. */
enum { BATCHES_PER_RUN = 32 };

static Status find_partitions(const KeyLayout *layout, const Batch *rows, uint32_t *partitions,
                              Arena *scratch, Error *error)
{
    uint64_t *packed = ARENA_ARRAY(scratch, uint64_t, (size_t)BATCH_ROWS * layout->words, error);
    uint64_t *hashes = ARENA_ARRAY(scratch, uint64_t, BATCH_ROWS, error);
    NEED(packed && hashes);
    for (uint32_t start = 0; start < rows->row_count; start += BATCH_ROWS) {
        Batch keys = {rows->row_count, layout->column_count, rows->columns};
        TRY(batch_slice(&keys, start, MIN(rows->row_count - start, BATCH_ROWS), scratch, &keys,
                        error));
        TRY(keys_pack(layout, &keys, packed, hashes, scratch, error));
        for (uint32_t row = 0; row < keys.row_count; row++) {
            partitions[start + row] = (hashes[row] >> PARTITION_SHIFT) % SCATTER_PARTITIONS;
        }
    }
    return STATUS_OK;
}

static Status make_run(DeferredRows *deferred, Error *error)
{
    if (deferred->staged_count == 0) return STATUS_OK;
    Arena *scratch = deferred->staging;
    Batch all;
    TRY(concatenate(&deferred->staged, NULL, scratch, &all, error));
    uint32_t *partitions = ARENA_ARRAY(scratch, uint32_t, all.row_count, error);
    uint32_t *order = ARENA_ARRAY(scratch, uint32_t, all.row_count, error);
    NEED(partitions && order);
    TRY(find_partitions(deferred->layout, &all, partitions, scratch, error));
    SortedRun run = {.starts = sort_by_bucket(partitions, all.row_count, SCATTER_PARTITIONS, order,
                                              deferred->arena, error)};
    NEED(run.starts);
    BatchList copy = {0};
    TRY(batch_select(&all, order, all.row_count, scratch, &all, error));
    TRY(batch_list_append_copy(&copy, &all, deferred->arena, error));
    run.rows = copy.items[0];
    run.rank = deferred->staged_rank;
    arena_reset(scratch);
    deferred->staged = (BatchList){0};
    deferred->staged_count = 0;
    return LIST_APPEND(deferred->arena, error, &deferred->runs, run);
}

Status deferred_rows_begin(const KeyLayout *layout, Arena *arena, DeferredRows *out, Error *error)
{
    *out = (DeferredRows){layout, arena_child(arena, error), arena_child(arena, error)};
    NEED(out->arena && out->staging);
    return STATUS_OK;
}

Status deferred_rows_add(DeferredRows *deferred, const Batch *rows, uint64_t rank,
                         uint32_t batch_rows, Error *error)
{
    if (rank != deferred->staged_rank) TRY(make_run(deferred, error));
    deferred->staged_rank = rank;
    TRY(batch_list_append_copy(&deferred->staged, rows, deferred->staging, error));
    deferred->staged_count += rows->row_count;
    return deferred->staged_count >= BATCHES_PER_RUN * batch_rows ? make_run(deferred, error)
                                                                  : STATUS_OK;
}

Status deferred_rows_finish(DeferredRows *deferred, Error *error)
{
    TRY(make_run(deferred, error));
    arena_release(deferred->staging);
    return STATUS_OK;
}

void deferred_rows_clear(DeferredRows *deferred)
{
    arena_release(deferred->arena);
    *deferred = (DeferredRows){deferred->layout, deferred->arena, deferred->staging};
}
