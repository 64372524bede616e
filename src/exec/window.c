/* window.c: collects rows, sorts them by partition and order, and then computes the window
 * functions over morsels of whole partitions.
 *
 * Many rows are first parted by the hash of their partition, for as long as they fit in memory.
 * Each part is then a morsel that one worker sorts inside its cache. */
#include "exec/deferred_rows.h"
#include "exec/radix_sort.h"
#include "exec/sort_key.h"
#include "exec/sorter.h"
#include "exec/window_call.h"

#include <stdlib.h>

enum { FULL_KEY, PARTITION_KEY, KEY_COUNT };
enum { BATCHES_WORTH_PARTING = 64 };

typedef struct {
    Operator step;
    Execution *execution;
    const Plan *plan;

    /* The keys, the input columns that are passed on, and the values of each call. Rows are sorted
     * without the keys, and with KEY_COUNT encoded ones at their end. */
    Program *program;
    uint32_t kept_count, value_count;
    SortKeyList keys;
    Sorter *sorter;

    DeferredRows *parted; /* Per worker; NULL if all rows go to the sorter. */
    atomic_size_t parted_bytes;
    atomic_bool is_too_large;
    LIST(const SortedRun *) runs; /* In the order of the input. */

    SortedRows chunk;
    LIST(uint32_t) morsel_starts; /* And where the last ends. */
    ColumnMap outputs;            /* Among the kept columns and the results. */
} Windower;

/* `rows` are as the program gives them. */
static Status encode_keys(const Windower *windower, Worker *worker, const Batch *rows, Batch *out)
{
    const uint32_t width = windower->value_count;
    TRY(new_batch(worker, rows->row_count, width + KEY_COUNT, out));
    memcpy(out->columns, rows->columns + windower->keys.count, width * sizeof(const Vector *));
    const uint32_t key_counts[KEY_COUNT] = {windower->keys.count,
                                            windower->plan->window.partition.count};
    for (int i = 0; i < KEY_COUNT; i++) {
        const Batch keys = {rows->row_count, key_counts[i], rows->columns};
        NEED(out->columns[width + i] =
                 sort_keys_encode(&keys, windower->keys.items, worker->scratch, worker->error));
    }
    return STATUS_OK;
}

static Status add_to_sorter(Windower *windower, Worker *worker, const Batch *rows)
{
    Batch encoded;
    TRY(encode_keys(windower, worker, rows, &encoded));
    return sorter_add(windower->sorter, worker, &encoded);
}

/* With the ranks that they came with, by which the sorter orders ties. */
static Status hand_to_sorter(Windower *windower, const Worker *worker)
{
    DeferredRows *parted = &windower->parted[worker->index];
    TRY(deferred_rows_finish(parted, worker->error));
    const ArenaMark mark = arena_mark(worker->scratch);
    for (uint32_t index = 0; index < parted->runs.count; index++) {
        const SortedRun *run = &parted->runs.items[index];
        Worker earlier = {worker->index, (uint32_t)run->rank, (uint32_t)(run->rank >> 32),
                          worker->scratch, worker->error};
        for (uint32_t start = 0; start < run->rows.row_count; start += BATCH_ROWS) {
            Batch rows;
            TRY(batch_slice(&run->rows, start, MIN(run->rows.row_count - start, BATCH_ROWS),
                            worker->scratch, &rows, worker->error));
            TRY(add_to_sorter(windower, &earlier, &rows));
            arena_rewind(worker->scratch, mark);
        }
    }
    deferred_rows_clear(parted);
    return STATUS_OK;
}

static Status push_row_to_window(Operator *self, Worker *worker, const Batch *batch)
{
    Windower *windower = (Windower *)self;
    const Runtime *runtime = windower->execution->runtime;
    Batch rows;
    TRY(program_project(windower->program, worker, batch, &rows));
    if (!windower->parted) return add_to_sorter(windower, worker, &rows);
    if (windower->is_too_large) {
        TRY(hand_to_sorter(windower, worker));
        return add_to_sorter(windower, worker, &rows);
    }
    DeferredRows *parted = &windower->parted[worker->index];
    const size_t before = parted->arena->size + parted->staging->size;
    const uint64_t rank = (uint64_t)worker->source << 32 | worker->morsel;
    TRY(deferred_rows_add(parted, &rows, rank, runtime->batch_rows, worker->error));
    windower->parted_bytes += parted->arena->size + parted->staging->size - before;
    /* One part may have all rows, and sorting it takes several times their size. */
    if (memory_is_short(windower->execution, 4 * windower->parted_bytes))
        windower->is_too_large = true;
    return STATUS_OK;
}

/* Whether the row at that place in the order has the same key as the one before it. */
static bool continues(const SortedRows *sorted, int key, uint32_t place)
{
    enum { LOOKAHEAD = 16 };
    const String *keys =
        sorted->rows.columns[sorted->rows.column_count - KEY_COUNT + (uint32_t)key]->values;
    if (place + LOOKAHEAD < sorted->rows.row_count)
        __builtin_prefetch(&keys[sorted->order[place + LOOKAHEAD]]);
    return string_equal(&keys[sorted->order[place - 1]], &keys[sorted->order[place]]);
}

/* For each of `count` rows from `first` on, the run of rows with its key. */
static const Extent *find_runs(const SortedRows *sorted, Worker *worker, int key, uint32_t first,
                               uint32_t count)
{
    Extent *runs = ARENA_ARRAY(worker->scratch, Extent, count, worker->error);
    for (Extent run = {0, 0}; runs && run.end < count;) {
        run.start = run.end++;
        while (run.end < count && continues(sorted, key, first + run.end)) {
            run.end++;
        }
        for (uint32_t row = run.start; row < run.end; row++) {
            runs[row] = run;
        }
    }
    return runs;
}

static uint32_t value_count_of(const WindowCall *call)
{
    return call->arguments.count +
           2 * ((call->edges[0].key != NULL) + (call->edges[1].key != NULL));
}

static Status slice_morsel(void *source, Worker *worker, uint64_t start, uint32_t count, Batch *out)
{
    return batch_slice(source, (uint32_t)start, count, worker->scratch, out, worker->error);
}

/* `count` rows from `first` on make whole partitions. */
static Status push_windows(const Windower *windower, Worker *worker, const SortedRows *sorted,
                           uint32_t first, uint32_t count, Operator *consumer)
{
    const Window *window = &windower->plan->window;
    WindowRows rows = {count, find_runs(sorted, worker, PARTITION_KEY, first, count),
                       .first_key = window->order.items};
    NEED(rows.partitions);
    for (uint32_t i = 0; i < window->calls.count && !rows.peers; i++) {
        if (window_call_needs_peers(&window->calls.items[i]))
            NEED(rows.peers = find_runs(sorted, worker, FULL_KEY, first, count));
    }
    Batch values, results;
    TRY(new_batch(worker, count, windower->value_count, &values));
    TRY(new_batch(worker, count, windower->kept_count + window->calls.count, &results));
    for (uint32_t i = 0; i < values.column_count; i++) {
        const bool is_kept = i < windower->kept_count;
        values.columns[i] = (is_kept ? vector_select : vector_gather)(
            sorted->rows.columns[i], sorted->order + first, count, worker->scratch, worker->error);
        NEED(values.columns[i]);
        if (is_kept) results.columns[i] = values.columns[i];
    }
    const Vector *const *next = values.columns + windower->kept_count;
    for (uint32_t i = 0; i < window->calls.count; i++) {
        const WindowCall *call = &window->calls.items[i];
        NEED(results.columns[windower->kept_count + i] =
                 window_call_compute(windower->execution->runtime, worker, call, &rows, next));
        next += value_count_of(call);
    }
    TRY(column_map_apply(windower->outputs, worker, &results, NULL, count, &results));
    return push_rows(windower->execution, worker, 0, count, slice_morsel, &results, consumer);
}

static Status produce_from_chunk(void *source, Worker *worker, Operator *consumer)
{
    const Windower *windower = source;
    const uint32_t *starts = windower->morsel_starts.items + worker->morsel;
    return push_windows(windower, worker, &windower->chunk, starts[0], starts[1] - starts[0],
                        consumer);
}

static Status produce_part(void *source, Worker *worker, Operator *consumer)
{
    const Windower *windower = source;
    BatchList slices = {0};
    for (uint32_t i = 0; i < windower->runs.count; i++) {
        const uint32_t *starts = windower->runs.items[i]->starts + worker->morsel;
        if (starts[0] == starts[1]) continue;
        Batch slice;
        TRY(batch_slice(&windower->runs.items[i]->rows, starts[0], starts[1] - starts[0],
                        worker->scratch, &slice, worker->error));
        TRY(LIST_APPEND(worker->scratch, worker->error, &slices, slice));
    }
    if (slices.count == 0) return STATUS_OK;
    Batch rows;
    SortedRows sorted;
    TRY(concatenate(&slices, NULL, worker->scratch, &rows, worker->error));
    TRY(encode_keys(windower, worker, &rows, &sorted.rows));
    NEED(sorted.order = radix_sort(windower->execution->runtime,
                                   sorted.rows.columns[windower->value_count + FULL_KEY],
                                   worker->scratch, worker->error));
    return push_windows(windower, worker, &sorted, 0, rows.row_count, consumer);
}

static int compare_runs(const void *left_pointer, const void *right_pointer)
{
    const SortedRun *left = *(const SortedRun *const *)left_pointer,
                    *right = *(const SortedRun *const *)right_pointer;
    if (left->rank != right->rank) return left->rank < right->rank ? -1 : 1;
    return (left > right) - (left < right);
}

static Status finish_worker(void *context, size_t index, Error *error)
{
    Windower *windower = context;
    const Worker worker = {(uint32_t)index, .scratch = windower->execution->scratch[index],
                           .error = error};
    return windower->is_too_large ? hand_to_sorter(windower, &worker)
                                  : deferred_rows_finish(&windower->parted[index], error);
}

static Status run_parts(Windower *windower, Operator *consumer)
{
    Execution *execution = windower->execution;
    TRY(parallel_for(execution->runtime->pool, execution->worker_count, finish_worker, windower,
                     execution->error));
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        for (uint32_t run = 0; run < windower->parted[i].runs.count; run++) {
            TRY(LIST_APPEND(execution->arena, execution->error, &windower->runs,
                            &windower->parted[i].runs.items[run]));
        }
    }
    if (windower->runs.count == 0) return STATUS_OK;
    qsort(windower->runs.items, windower->runs.count, sizeof(const SortedRun *), compare_runs);
    TRY(run_source(execution, SCATTER_PARTITIONS, produce_part, windower, consumer));
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        arena_release(execution->scratch[i]);
    }
    return STATUS_OK;
}

static Status prepare_parting(Windower *windower)
{
    Execution *execution = windower->execution;
    Arena *arena = execution->arena;
    Error *error = execution->error;
    const ExprList *keys = &windower->plan->window.partition;
    const double least_rows = (double)BATCHES_WORTH_PARTING * execution->runtime->batch_rows;
    if (keys->count == 0 || windower->plan->inputs.items[0]->estimated_rows < least_rows)
        return STATUS_OK;
    const Type **types = ARENA_NEW(arena, const Type *, keys->count, error);
    KeyLayout *layout = ARENA_NEW(arena, KeyLayout, 1, error);
    NEED(types && layout &&
         (windower->parted = ARENA_NEW(arena, DeferredRows, execution->worker_count, error)));
    for (uint32_t i = 0; i < keys->count; i++) {
        types[i] = keys->items[i]->type;
    }
    TRY(key_layout_create(types, keys->count, arena, layout, error));
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        TRY(deferred_rows_begin(layout, arena, &windower->parted[i], error));
    }
    return STATUS_OK;
}

static Status cut_into_morsels(Windower *windower)
{
    Execution *execution = windower->execution;
    const uint32_t count = windower->chunk.rows.row_count;
    windower->morsel_starts.count = 0;
    for (uint32_t place = 0;;) {
        TRY(LIST_APPEND(execution->arena, execution->error, &windower->morsel_starts, place));
        if (place == count) return STATUS_OK;
        place = MIN(place + execution->runtime->batch_rows * (BATCHES_PER_MORSEL / 4), count);
        while (place < count && continues(&windower->chunk, PARTITION_KEY, place)) {
            place++;
        }
    }
}

static Status prepare(Windower *windower)
{
    Execution *execution = windower->execution;
    Planner *planner = execution->planner;
    const Plan *plan = windower->plan;
    const Window *window = &plan->window;
    ExprList values = {0}, columns = {0};
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        const Expr *column = plan->outputs.items[i];
        if (find_column(&plan->added, column->column) < 0)
            TRY(append_expr(planner, &values, column));
    }
    windower->kept_count = values.count;
    TRY(append_exprs(planner, &columns, &values));
    TRY(append_exprs(planner, &columns, &plan->added));
    TRY(column_map_create(execution, &columns, &plan->outputs, &windower->outputs));
    for (uint32_t i = 0; i < window->calls.count; i++) {
        const WindowCall *call = &window->calls.items[i];
        TRY(append_exprs(planner, &values, &call->arguments));
        for (const FrameEdge *edge = call->edges; edge < call->edges + 2; edge++) {
            if (edge->key)
                TRY(append_exprs(planner, &values,
                                 &(ExprList){(const Expr *[]){edge->key, edge->limit}, 2}));
        }
    }
    windower->value_count = values.count;
    ExprList all = {0};
    for (uint32_t i = 0; i < window->partition.count + window->order.count; i++) {
        const SortKey key = i < window->partition.count
                                ? (SortKey){window->partition.items[i], .nulls_first = true}
                                : window->order.items[i - window->partition.count];
        TRY(LIST_APPEND(execution->arena, execution->error, &windower->keys, key));
        TRY(append_expr(planner, &all, key.value));
    }
    TRY(append_exprs(planner, &all, &values));
    NEED(windower->program =
             program_create(execution, &plan->inputs.items[0]->outputs, all.items, all.count));
    NEED(windower->sorter = sorter_create(execution, windower->value_count + FULL_KEY,
                                          (int32_t)windower->value_count + PARTITION_KEY));
    return prepare_parting(windower);
}

Status execute_window(Execution *execution, Plan *plan, Operator *consumer)
{
    Windower windower = {{push_row_to_window}, execution, plan};
    TRY(prepare(&windower));
    TRY(execute(execution, plan->inputs.items[0], &windower.step));
    if (windower.parted) TRY(run_parts(&windower, consumer));
    while (wants_more(execution, consumer)) {
        TRY(sorter_next(windower.sorter, &windower.chunk));
        if (windower.chunk.rows.row_count == 0) break;
        TRY(cut_into_morsels(&windower));
        TRY(run_source(execution, windower.morsel_starts.count - 1, produce_from_chunk, &windower,
                       consumer));
    }
    return STATUS_OK;
}
