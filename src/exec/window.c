/* window.c: collects rows, sorts them by partition and order, and then computes the window
 * functions over morsels of whole partitions. */
#include "exec/sort_key.h"
#include "exec/sorter.h"
#include "exec/window_call.h"

enum { FULL_KEY, PARTITION_KEY, KEY_COUNT };

typedef struct {
    Operator step;
    Execution *execution;
    const Plan *plan;

    /* The input columns that are passed on, the values of each call, and the keys. The sorter
     * has the keys as KEY_COUNT encoded columns. */
    Program *program;
    uint32_t kept_count, value_count;
    SortKeyList keys;
    Sorter *sorter;

    SortedRows chunk;
    LIST(uint32_t) morsel_starts; /* And where the last ends. */
    ColumnMap outputs;            /* Among the kept columns and the results. */
} Windower;

static Status push_row_to_window(Operator *self, Worker *worker, const Batch *batch)
{
    Windower *windower = (Windower *)self;
    const uint32_t width = windower->value_count;
    Batch values, rows;
    TRY(program_project(windower->program, worker, batch, &values));
    TRY(new_batch(worker, batch->row_count, width + KEY_COUNT, &rows));
    memcpy(rows.columns, values.columns, width * sizeof(const Vector *));
    const uint32_t key_counts[KEY_COUNT] = {windower->keys.count,
                                            windower->plan->window.partition.count};
    for (int i = 0; i < KEY_COUNT; i++) {
        const Batch keys = {batch->row_count, key_counts[i], values.columns + width};
        NEED(rows.columns[width + i] =
                 sort_keys_encode(&keys, windower->keys.items, worker->scratch, worker->error));
    }
    return sorter_add(windower->sorter, worker, &rows);
}

/* Whether the row at that place in the order has the same key as the one before it. */
static bool continues(const Windower *windower, int key, uint32_t place)
{
    enum { LOOKAHEAD = 16 };
    const String *keys = windower->chunk.rows.columns[windower->value_count + key]->values;
    if (place + LOOKAHEAD < windower->chunk.rows.row_count)
        __builtin_prefetch(&keys[windower->chunk.order[place + LOOKAHEAD]]);
    return string_equal(&keys[windower->chunk.order[place - 1]],
                        &keys[windower->chunk.order[place]]);
}

/* For each of `count` rows from `first` on, the run of rows with its key. */
static const Extent *find_runs(const Windower *windower, Worker *worker, int key, uint32_t first,
                               uint32_t count)
{
    Extent *runs = ARENA_ARRAY(worker->scratch, Extent, count, worker->error);
    for (Extent run = {0, 0}; runs && run.end < count;) {
        run.start = run.end++;
        while (run.end < count && continues(windower, key, first + run.end)) {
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

static Status produce_windows(void *source, Worker *worker, Operator *consumer)
{
    const Windower *windower = source;
    const Window *window = &windower->plan->window;
    const uint32_t first = windower->morsel_starts.items[worker->morsel];
    const uint32_t count = windower->morsel_starts.items[worker->morsel + 1] - first;
    WindowRows rows = {count, find_runs(windower, worker, PARTITION_KEY, first, count),
                       .first_key = window->order.items};
    NEED(rows.partitions);
    for (uint32_t i = 0; i < window->calls.count && !rows.peers; i++) {
        if (window_call_needs_peers(&window->calls.items[i]))
            NEED(rows.peers = find_runs(windower, worker, FULL_KEY, first, count));
    }
    Batch values, results;
    TRY(new_batch(worker, count, windower->value_count, &values));
    TRY(new_batch(worker, count, windower->kept_count + window->calls.count, &results));
    for (uint32_t i = 0; i < values.column_count; i++) {
        const bool is_kept = i < windower->kept_count;
        values.columns[i] = (is_kept ? vector_select : vector_gather)(
            windower->chunk.rows.columns[i], windower->chunk.order + first, count, worker->scratch,
            worker->error);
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

static Status cut_into_morsels(Windower *windower)
{
    Execution *execution = windower->execution;
    const uint32_t count = windower->chunk.rows.row_count;
    windower->morsel_starts.count = 0;
    for (uint32_t place = 0;;) {
        TRY(LIST_APPEND(execution->arena, execution->error, &windower->morsel_starts, place));
        if (place == count) return STATUS_OK;
        place = MIN(place + execution->runtime->batch_rows * (BATCHES_PER_MORSEL / 4), count);
        while (place < count && continues(windower, PARTITION_KEY, place)) {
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
    for (uint32_t i = 0; i < window->partition.count + window->order.count; i++) {
        const SortKey key = i < window->partition.count
                                ? (SortKey){window->partition.items[i], .nulls_first = true}
                                : window->order.items[i - window->partition.count];
        TRY(LIST_APPEND(execution->arena, execution->error, &windower->keys, key));
        TRY(append_expr(planner, &values, key.value));
    }
    NEED(windower->program = program_create(execution, &plan->inputs.items[0]->outputs,
                                            values.items, values.count));
    NEED(windower->sorter = sorter_create(execution, windower->value_count + FULL_KEY,
                                          (int32_t)windower->value_count + PARTITION_KEY));
    return STATUS_OK;
}

Status execute_window(Execution *execution, Plan *plan, Operator *consumer)
{
    Windower windower = {{push_row_to_window}, execution, plan};
    TRY(prepare(&windower));
    TRY(execute(execution, plan->inputs.items[0], &windower.step));
    while (wants_more(execution, consumer)) {
        TRY(sorter_next(windower.sorter, &windower.chunk));
        if (windower.chunk.rows.row_count == 0) break;
        TRY(cut_into_morsels(&windower));
        TRY(run_source(execution, windower.morsel_starts.count - 1, produce_windows, &windower,
                       consumer));
    }
    return STATUS_OK;
}
