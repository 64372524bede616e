#include "exec/grouper.h"

#include "exec/deferred_rows.h"
#include "exec/group_table.h"
#include "exec/radix_sort.h"
#include "exec/scatter.h"

enum {
    GROUPS_PER_PARTITION = 1 << 14,
    MOST_PASSES = 64,
    MOST_DEFERRED_WORDS = 4,         /* Copying a wider key costs more than a miss in the cache. */
    CACHED_BATCHES = 32,             /* Of groups. */
    MOST_DEFERRED_BYTES = 512 << 20, /* For each worker. */
    MOST_PARTITION_BITS = 32 - PARTITION_SHIFT
};

/* One worker's groups. */
typedef struct {
    Arena *arena;
    GroupTable *table;
    size_t counted_bytes;
    uint64_t row_count;
    enum { NOT_YET, DEFERRING, NO_MORE } stage;
    DeferredRows *deferred; /* Per feed, once it has begun. */
    uint32_t *by_partition; /* The groups' numbers, ordered by their partition. */
    uint32_t *starts;       /* Where each partition begins there, and where the last ends. */
} Local;

struct Grouper {
    Execution *execution;
    KeyLayout layout;

    /* The caller's, and then for each nested key, which cannot be unpacked, one that remembers it.
     */
    LIST(const Aggregate *) functions;
    uint32_t result_count;
    size_t *offsets; /* Of each function's state in a group. */
    size_t payload_size;

    const GroupFeed *feeds;
    uint32_t feed_count;
    atomic_size_t held_bytes;
    atomic_bool is_spilling;
    Scatter **spilled; /* Per feed. */

    Local *locals;
    Arena **merging; /* Per worker. */
    uint32_t partition_count;
    atomic_uint_least32_t partition_groups; /* As many as the last one had. */
    size_t merging_allowance;
};

static Status lay_out_states(Grouper *grouper)
{
    Execution *execution = grouper->execution;
    NEED(grouper->offsets =
             ARENA_NEW(execution->arena, size_t, grouper->functions.count, execution->error));
    for (uint32_t i = 0; i < grouper->functions.count; i++) {
        grouper->offsets[i] = group_payload_offset(&grouper->layout) + grouper->payload_size;
        grouper->payload_size += grouper->functions.items[i]->state_size;
    }
    return STATUS_OK;
}

Grouper *grouper_create(Execution *execution, const ExprList *keys,
                        const Aggregate *const *functions, uint32_t function_count,
                        const GroupFeed *feeds, uint32_t feed_count)
{
    Arena *arena = execution->arena;
    Error *error = execution->error;
    Grouper *grouper = ARENA_NEW(arena, Grouper, 1, error);
    const Type **types = ARENA_NEW(arena, const Type *, keys->count, error);
    if (!grouper || !types) return NULL;
    *grouper = (Grouper){execution, .result_count = function_count, .feeds = feeds,
                         .feed_count = feed_count};
    for (uint32_t i = 0; i < function_count; i++) {
        TRY_OR_NULL(LIST_APPEND(arena, error, &grouper->functions, functions[i]));
    }
    for (uint32_t i = 0; i < keys->count; i++) {
        types[i] = keys->items[i]->type;
        if (!type_is_nested(types[i])) continue;
        const Aggregate *keeper =
            aggregate_resolve(&execution->planner->exprs, "first", &keys->items[i], 1, false);
        if (!keeper) return NULL;
        TRY_OR_NULL(LIST_APPEND(arena, error, &grouper->functions, keeper));
    }
    TRY_OR_NULL(key_layout_create(types, keys->count, arena, &grouper->layout, error));
    TRY_OR_NULL(lay_out_states(grouper));
    grouper->locals = ARENA_NEW(arena, Local, execution->worker_count, error);
    grouper->merging = worker_arenas(execution, arena);
    grouper->spilled = ARENA_NEW(arena, Scatter *, feed_count, error);
    if (!grouper->locals || !grouper->merging || !grouper->spilled) return NULL;
    for (uint32_t i = 0; keys->count && i < feed_count; i++) {
        if (!(grouper->spilled[i] = scatter_create(execution, &grouper->layout, feed_count)))
            return NULL;
    }
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        if (!(grouper->locals[i].arena = arena_child(arena, error))) return NULL;
    }
    return grouper;
}

static Status update(const Grouper *grouper, Worker *worker, Arena *arena, uint32_t function,
                     States states, const Vector *const *arguments)
{
    const Aggregate *aggregate = grouper->functions.items[function];
    states.offset = grouper->offsets[function];
    return aggregate->methods->update(aggregate, arguments, states, arena, worker->scratch,
                                      worker->error);
}

/* What the states point to goes into `arena`. */
static Status add_to_table(const Grouper *grouper, Worker *worker, GroupTable *table, Arena *arena,
                           uint32_t feed, const Batch *rows)
{
    const uint32_t key_count = grouper->layout.column_count;
    const Batch keys = {key_count ? rows->row_count : 1, key_count, rows->columns};
    uint8_t **groups;
    TRY(group_table_find(table, &keys, worker->scratch, &groups, worker->error));
    const States states = {groups, 0, rows->row_count, key_count == 0};
    for (uint32_t i = 0, keeper = grouper->result_count; i < key_count; i++) {
        if (type_is_nested(grouper->layout.types[i]))
            TRY(update(grouper, worker, arena, keeper++, states, &rows->columns[i]));
    }
    const PositionList *functions = &grouper->feeds[feed].functions;
    for (uint32_t i = 0, first = key_count; rows->row_count && i < functions->count; i++) {
        TRY(update(grouper, worker, arena, functions->items[i], states, rows->columns + first));
        first += grouper->functions.items[functions->items[i]]->argument_count;
    }
    return STATUS_OK;
}

/* Those of the partitions from `first` up to `end`. */
static Status add_deferred_rows(const Grouper *grouper, Worker *worker, const Local *local,
                                GroupTable *table, Arena *arena, uint32_t first, uint32_t end)
{
    const ArenaMark mark = arena_mark(worker->scratch);
    for (uint32_t feed = 0; local->stage == DEFERRING && feed < grouper->feed_count; feed++) {
        const DeferredRows *deferred = &local->deferred[feed];
        for (uint32_t index = 0; index < deferred->runs.count; index++) {
            const SortedRun *run = &deferred->runs.items[index];
            for (uint32_t start = run->starts[first]; start < run->starts[end];
                 start += BATCH_ROWS) {
                Batch rows;
                TRY(batch_slice(&run->rows, start, MIN(run->starts[end] - start, BATCH_ROWS),
                                worker->scratch, &rows, worker->error));
                TRY(add_to_table(grouper, worker, table, arena, feed, &rows));
                arena_rewind(worker->scratch, mark);
            }
        }
    }
    return STATUS_OK;
}

static Status begin_deferring(Grouper *grouper, Local *local, Error *error)
{
    NEED(local->deferred = ARENA_NEW(local->arena, DeferredRows, grouper->feed_count, error));
    for (uint32_t feed = 0; feed < grouper->feed_count; feed++) {
        TRY(deferred_rows_begin(&grouper->layout, local->arena, &local->deferred[feed], error));
    }
    local->stage = DEFERRING;
    return STATUS_OK;
}

static Status finish_deferring(const Grouper *grouper, const Local *local, Error *error)
{
    for (uint32_t feed = 0; local->stage == DEFERRING && feed < grouper->feed_count; feed++) {
        TRY(deferred_rows_finish(&local->deferred[feed], error));
    }
    return STATUS_OK;
}

/* Groups take less room than their rows, unless those are all distinct. */
static Status give_up_deferring(const Grouper *grouper, Worker *worker, Local *local)
{
    if (local->stage != DEFERRING) return STATUS_OK;
    TRY(finish_deferring(grouper, local, worker->error));
    TRY(add_deferred_rows(grouper, worker, local, local->table, local->arena, 0,
                          SCATTER_PARTITIONS));
    for (uint32_t feed = 0; feed < grouper->feed_count; feed++) {
        deferred_rows_clear(&local->deferred[feed]);
    }
    local->stage = NO_MORE;
    return STATUS_OK;
}

static size_t deferred_bytes(const Grouper *grouper, const Local *local)
{
    size_t size = 0;
    for (uint32_t feed = 0; local->stage == DEFERRING && feed < grouper->feed_count; feed++) {
        size += local->deferred[feed].arena->size + local->deferred[feed].staging->size;
    }
    return size;
}

static Status add_to_local(Grouper *grouper, Worker *worker, Local *local, uint32_t feed,
                           const Batch *rows)
{
    const Execution *execution = grouper->execution;
    const uint32_t batch_rows = execution->runtime->batch_rows;
    const size_t limit = execution->runtime->memory->limit;
    /* Staged rows cannot spill, so they may take only a small share of the limit. */
    const size_t room =
        MIN((limit ? limit : SIZE_MAX) / 32 / execution->worker_count, MOST_DEFERRED_BYTES);
    if (deferred_bytes(grouper, local) > room) TRY(give_up_deferring(grouper, worker, local));
    if (local->stage == DEFERRING)
        return deferred_rows_add(&local->deferred[feed], rows, 0, batch_rows, worker->error);
    TRY(add_to_table(grouper, worker, local->table, local->arena, feed, rows));
    local->row_count += feed == 0 ? rows->row_count : 0;
    const uint64_t count = local->table->count;
    const bool is_sparse = count >= CACHED_BATCHES * batch_rows && 5 * count > 2 * local->row_count;
    const bool is_narrow = grouper->layout.words <= MOST_DEFERRED_WORDS;
    return local->stage == NOT_YET && is_sparse && is_narrow
               ? begin_deferring(grouper, local, worker->error)
               : STATUS_OK;
}

Status grouper_add(Grouper *grouper, Worker *worker, uint32_t feed, const Batch *rows)
{
    if (atomic_load_explicit(&grouper->is_spilling, memory_order_relaxed))
        return scatter_add(grouper->spilled[feed], worker, rows);
    Local *local = &grouper->locals[worker->index];
    if (!local->table) {
        NEED(local->table = group_table_create(&grouper->layout, grouper->payload_size,
                                               local->arena, worker->error));
    }
    const GroupTable *table = local->table;
    TRY(add_to_local(grouper, worker, local, feed, rows));
    const size_t size = local->arena->size + table->capacity * table->group_size +
                        (sizeof *table->slots << table->slot_bits) + deferred_bytes(grouper, local);
    if (size == local->counted_bytes || grouper->layout.column_count == 0) return STATUS_OK;
    grouper->held_bytes += size - local->counted_bytes;
    local->counted_bytes = size;
    if (memory_is_short(grouper->execution, grouper->held_bytes)) grouper->is_spilling = true;
    return STATUS_OK;
}

typedef struct {
    const Grouper *grouper;
    const GroupTable *table;
} Finished;

static Status finish_function(const Grouper *grouper, Worker *worker, uint32_t function,
                              States states, const Vector **out)
{
    const Aggregate *aggregate = grouper->functions.items[function];
    states.offset = grouper->offsets[function];
    return aggregate->methods->finish(aggregate, states, worker->scratch, out, worker->error);
}

static Status make_results(void *source, Worker *worker, uint64_t start, uint32_t count, Batch *out)
{
    const Finished *finished = source;
    const Grouper *grouper = finished->grouper;
    const KeyLayout *layout = &grouper->layout;
    uint8_t **groups = ARENA_ARRAY(worker->scratch, uint8_t *, count, worker->error);
    NEED(groups);
    for (uint32_t i = 0; i < count; i++) {
        groups[i] = group_at(finished->table, (uint32_t)start + i);
    }
    const States states = {groups, 0, count};
    TRY(new_batch(worker, count, layout->column_count + grouper->result_count, out));
    uint32_t keeper = grouper->result_count;
    for (uint32_t i = 0; i < layout->column_count; i++) {
        if (type_is_nested(layout->types[i])) {
            TRY(finish_function(grouper, worker, keeper++, states, &out->columns[i]));
        } else {
            NEED(out->columns[i] =
                     keys_unpack(layout, i, groups, count, worker->scratch, worker->error));
        }
    }
    for (uint32_t i = 0; i < grouper->result_count; i++) {
        TRY(finish_function(grouper, worker, i, states, &out->columns[layout->column_count + i]));
    }
    return STATUS_OK;
}

static uint32_t partition_of(const Grouper *grouper, const GroupTable *table, uint32_t group)
{
    const uint64_t hash = group_hash(table, group_at(table, group));
    return (uint32_t)(hash >> PARTITION_SHIFT) & (grouper->partition_count - 1);
}

static Status partition_local(void *context, size_t index, Error *error)
{
    const Grouper *grouper = context;
    Local *local = &grouper->locals[index];
    const GroupTable *table = local->table;
    if (!table) return STATUS_OK;
    Worker worker = {(uint32_t)index, .scratch = grouper->execution->scratch[index],
                     .error = error};
    TRY(grouper->is_spilling ? give_up_deferring(grouper, &worker, local)
                             : finish_deferring(grouper, local, error));
    uint32_t *partitions = ARENA_ARRAY(local->arena, uint32_t, table->count, error);
    NEED(partitions &&
         (local->by_partition = ARENA_ARRAY(local->arena, uint32_t, table->count, error)));
    for (uint32_t group = 0; group < table->count; group++) {
        partitions[group] = partition_of(grouper, table, group);
    }
    NEED(local->starts = sort_by_bucket(partitions, table->count, grouper->partition_count,
                                        local->by_partition, local->arena, error));
    return STATUS_OK;
}

static Status merge_groups(const Grouper *grouper, Worker *worker, GroupTable *merged,
                           const Local *local, Slice slice, const uint32_t *numbers,
                           uint32_t number_count)
{
    uint8_t **sources = ARENA_ARRAY(worker->scratch, uint8_t *, number_count, worker->error);
    NEED(sources);
    uint32_t count = 0;
    for (uint32_t i = 0; i < number_count; i++) {
        sources[count] = group_at(local->table, numbers[i]);
        count +=
            slice.pass_count == 1 || slice_has(slice, group_hash(local->table, sources[count]));
    }
    if (count == 0) return STATUS_OK;
    uint8_t **targets;
    TRY(group_table_find_groups(merged, sources, count, worker->scratch, &targets, worker->error));
    for (uint32_t i = 0; i < grouper->functions.count; i++) {
        const Aggregate *aggregate = grouper->functions.items[i];
        TRY(aggregate->methods->merge(aggregate, sources,
                                      (States){targets, grouper->offsets[i], count},
                                      grouper->merging[worker->index], worker->error));
    }
    return STATUS_OK;
}

static Status add_spilled_rows(const Grouper *grouper, Worker *worker, GroupTable *merged,
                               Slice slice)
{
    Arena *arena = grouper->merging[worker->index];
    merged->strings = arena;
    for (uint32_t feed = 0; feed < grouper->feed_count; feed++) {
        const SpillBlocks *blocks =
            &scatter_partition(grouper->spilled[feed], worker->morsel)->blocks;
        for (uint32_t i = 0; i < blocks->count; i++) {
            Batch rows;
            TRY(scatter_read(grouper->spilled[feed], blocks->items[i], slice, worker->scratch,
                             &rows, worker->error));
            if (rows.row_count) TRY(add_to_table(grouper, worker, merged, arena, feed, &rows));
            arena_reset(worker->scratch);
        }
    }
    return STATUS_OK;
}

static Status produce_slice(Grouper *grouper, Worker *worker, Slice slice, Operator *consumer)
{
    Arena *arena = grouper->merging[worker->index];
    arena_reset(arena);
    GroupTable *merged =
        group_table_create(&grouper->layout, grouper->payload_size, arena, worker->error);
    NEED(merged);
    merged->strings = NULL;
    TRY(group_table_reserve(merged, slice.pass_count == 1 ? grouper->partition_groups : 0,
                            worker->error));
    for (uint32_t i = 0; i < grouper->execution->worker_count; i++) {
        const Local *local = &grouper->locals[i];
        if (!local->table) continue;
        const uint32_t end = local->starts[worker->morsel + 1];
        for (uint32_t start = local->starts[worker->morsel]; start < end; start += BATCH_ROWS) {
            TRY(merge_groups(grouper, worker, merged, local, slice, local->by_partition + start,
                             MIN(end - start, BATCH_ROWS)));
            arena_reset(worker->scratch);
        }
        merged->strings = arena;
        TRY(add_deferred_rows(grouper, worker, local, merged, arena, worker->morsel,
                              worker->morsel + 1));
        merged->strings = NULL;
    }
    if (grouper->is_spilling) TRY(add_spilled_rows(grouper, worker, merged, slice));
    grouper->partition_groups = merged->count;
    return push_rows(grouper->execution, worker, 0, merged->count, make_results,
                     &(Finished){grouper, merged}, consumer);
}

static Status produce_partition(void *source, Worker *worker, Operator *consumer)
{
    Grouper *grouper = source;
    /* At worst, each row is a group. */
    uint64_t size = 0;
    for (uint32_t feed = 0; grouper->is_spilling && feed < grouper->feed_count; feed++) {
        const SpilledPartition *rows = scatter_partition(grouper->spilled[feed], worker->morsel);
        size = MAX(size, rows->bytes + rows->row_count * grouper->payload_size);
    }
    Slice slice = {0, (uint32_t)MIN(size / (grouper->merging_allowance + 1) + 1, MOST_PASSES)};
    for (; slice.pass < slice.pass_count; slice.pass++) {
        TRY(produce_slice(grouper, worker, slice, consumer));
    }
    return STATUS_OK;
}

Status grouper_emit(Grouper *grouper, Operator *consumer)
{
    Execution *execution = grouper->execution;
    uint64_t total = 0;
    const GroupTable *largest = NULL;
    bool has_deferred = false;
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        const GroupTable *table = grouper->locals[i].table;
        if (!table) continue;
        total += table->count;
        has_deferred |= grouper->locals[i].stage == DEFERRING;
        if (!largest || table->count > largest->count) largest = table;
    }
    if (!largest) {
        if (grouper->layout.column_count) return STATUS_OK;
        Worker worker = {.scratch = execution->scratch[0], .error = execution->error};
        TRY(grouper_add(grouper, &worker, 0, &(Batch){0}));
        return grouper_emit(grouper, consumer);
    }
    if (largest->count == total && !grouper->is_spilling && !has_deferred) {
        return run_rows(execution, total, make_results, &(Finished){grouper, largest}, consumer);
    }
    grouper->partition_count =
        (uint32_t)MIN(power_of_two_above(total / GROUPS_PER_PARTITION), 1 << MOST_PARTITION_BITS);
    if (has_deferred || grouper->is_spilling) grouper->partition_count = SCATTER_PARTITIONS;
    for (uint32_t feed = 0; grouper->is_spilling && feed < grouper->feed_count; feed++) {
        TRY(scatter_finish(grouper->spilled[feed]));
    }
    grouper->merging_allowance = memory_allowance(execution) / execution->worker_count;
    TRY(parallel_for(execution->runtime->pool, execution->worker_count, partition_local, grouper,
                     execution->error));
    return run_source(execution, grouper->partition_count, produce_partition, grouper, consumer);
}
