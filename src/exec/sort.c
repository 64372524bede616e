/* sort.c: ORDER BY, and its top-N form.
 *
 * Rows are collected with their sort key as one more column. For a top-N, each worker now and then
 * cuts its rows down to the best N, and from then on takes only rows that beat the last of them. */
#include "column/builder.h"
#include "exec/sieve.h"
#include "exec/sort_key.h"
#include "exec/sorter.h"

/* A top-N does not spill, so a large one is left to the full sort. */
enum { LARGEST_TOP_N = 1 << 20, ROOM_PER_TOP_ROW = 1024 };

/* The last row of a worker's top N. */
typedef struct {
    const String *key;
    const Vector *first_column; /* It is the last row of that. */
} Cutoff;

typedef struct {
    Operator step;
    Execution *execution;
    const Plan *plan;
    Program *keys;
    ColumnMap outputs;
    Sorter *sorter;       /* The outputs, the key, and in a top-N, the first column to sort by. */
    Collector *collector; /* Its own. */
    Cutoff *cutoffs;      /* Per worker; NULL unless it is a top-N. */
    OrderedRows chunk;
} Ordering;

static Status keep_top(Ordering *ordering, Worker *worker)
{
    Pile *pile = ordering->collector->piles[worker->index];
    SortedRows sorted;
    TRY(sort_batches(ordering->execution->runtime, &pile->batches, ordering->outputs.count,
                     worker->scratch, &sorted, worker->error));
    const uint32_t count = (uint32_t)ordering->plan->sort.limit;
    Batch top;
    TRY(batch_select(&sorted.rows, sorted.order, count, worker->scratch, &top, worker->error));
    BatchList copy = {0};
    TRY(batch_list_append_copy(&copy, &top, worker->scratch, worker->error));
    pile_clear(pile);
    TRY(push(&ordering->collector->step, worker, &copy.items[0]));

    const Vector **keys = pile->batches.items[0].columns + ordering->outputs.count;
    ordering->cutoffs[worker->index] = (Cutoff){vector_value(keys[0], count - 1), keys[1]};
    return STATUS_OK;
}

/* A NaN on either side keeps the row. */
#define SELECT_NUMBERS(Value)                                                                      \
    do {                                                                                           \
        const Value *numbers = values->values, limit = *(const Value *)vector_value(bound, last);  \
        for (uint32_t row = 0; row < total; row++) {                                               \
            rows[kept] = row;                                                                      \
            kept +=                                                                                \
                !(descends ? numbers[row] < limit : numbers[row] > limit) | (nulls && nulls[row]); \
        }                                                                                          \
    } while (0)

/* Most rows lose on the first column, so that their keys need not be encoded. */
static Status select_contenders(void *owner, Worker *worker, const Batch *keys, uint32_t *rows,
                                uint32_t *count)
{
    const Ordering *ordering = owner;
    const Vector *bound = ordering->cutoffs[worker->index].first_column;
    const Vector *values = vector_flatten(keys->columns[0], worker->scratch, worker->error);
    NEED(values);
    const uint32_t total = values->count, last = bound ? bound->count - 1 : 0;
    const bool descends = ordering->plan->sort.keys.items[0].descending;
    const bool has_bound = bound && !vector_is_null(bound, last) && !type_is_nested(bound->type);
    const uint8_t *nulls = values->nulls;
    uint32_t kept = 0;
    if (has_bound && values->type->storage == STORAGE_INT32) {
        SELECT_NUMBERS(int32_t);
    } else if (has_bound && values->type->storage == STORAGE_INT64) {
        SELECT_NUMBERS(int64_t);
    } else if (has_bound && values->type->storage == STORAGE_DOUBLE) {
        SELECT_NUMBERS(double);
    } else {
        for (uint32_t row = 0; row < total; row++) {
            rows[kept] = row;
            kept += !has_bound || (nulls && nulls[row]) ||
                    vector_compare_rows(values, row, bound, last) * (descends ? -1 : 1) <= 0;
        }
    }
    *count = kept;
    return STATUS_OK;
}

/* For the rows that tie on the first column. */
static Status select_winners(void *owner, Worker *worker, const Batch *keys, uint32_t *rows,
                             uint32_t *count)
{
    const Ordering *ordering = owner;
    const String *cutoff = ordering->cutoffs[worker->index].key;
    const Vector *encoded = NULL;
    if (cutoff) {
        NEED(encoded = sort_keys_encode(keys, ordering->plan->sort.keys.items, worker->scratch,
                                        worker->error));
    }
    *count = 0;
    for (uint32_t row = 0; row < keys->row_count; row++) {
        rows[*count] = row;
        *count += !encoded || string_compare(vector_value(encoded, row), cutoff) < 0;
    }
    return STATUS_OK;
}

static const String *cutoff_of(void *owner, const Worker *worker)
{
    return ((const Ordering *)owner)->cutoffs[worker->index].key;
}

static Status keep_contenders(Ordering *ordering, Worker *worker, Batch *batch, Batch *keys)
{
    uint32_t *rows = ARENA_ARRAY(worker->scratch, uint32_t, keys->row_count, worker->error), count;
    NEED(rows);
    TRY(select_contenders(ordering, worker, keys, rows, &count));
    TRY(batch_select(batch, rows, count, worker->scratch, batch, worker->error));
    return batch_select(keys, rows, count, worker->scratch, keys, worker->error);
}

static Status keep_below(Worker *worker, uint32_t key_column, const String *bound, Batch *batch)
{
    const String *keys = batch->columns[key_column]->values;
    uint32_t *rows = ARENA_ARRAY(worker->scratch, uint32_t, batch->row_count, worker->error);
    NEED(rows);
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->row_count; row++) {
        rows[count] = row;
        count += string_compare(&keys[row], bound) < 0;
    }
    return batch_select(batch, rows, count, worker->scratch, batch, worker->error);
}

static Status push_row_to_sort(Operator *self, Worker *worker, const Batch *batch)
{
    Ordering *ordering = (Ordering *)self;
    const SortKey *directions = ordering->plan->sort.keys.items;
    const uint32_t width = ordering->outputs.count;
    Batch keys;
    TRY(program_project(ordering->keys, worker, batch, &keys));
    Batch rows;
    TRY(new_batch(worker, batch->row_count, width + 1 + (ordering->cutoffs != NULL), &rows));
    for (uint32_t i = 0; i < width; i++) {
        rows.columns[i] = batch->columns[ordering->outputs.positions[i]];
    }
    const Cutoff cutoff = ordering->cutoffs ? ordering->cutoffs[worker->index] : (Cutoff){0};
    if (ordering->cutoffs) rows.columns[width] = rows.columns[width + 1] = keys.columns[0];
    if (cutoff.key) TRY(keep_contenders(ordering, worker, &rows, &keys));
    NEED(rows.columns[width] = sort_keys_encode(&keys, directions, worker->scratch, worker->error));
    if (cutoff.key) TRY(keep_below(worker, width, cutoff.key, &rows));
    if (!ordering->cutoffs) return sorter_add(ordering->sorter, worker, &rows);

    TRY(push(&ordering->collector->step, worker, &rows));
    const uint64_t held = ordering->collector->piles[worker->index]->row_count;
    /* The slack keeps a small limit from sorting after every few rows. */
    const uint64_t enough =
        2 * (uint64_t)ordering->plan->sort.limit + ordering->execution->runtime->batch_rows / 32;
    return held >= enough ? keep_top(ordering, worker) : STATUS_OK;
}

/* The next morsel may then be passed over. */
static Status end_top_morsel(Operator *self, Worker *worker)
{
    Ordering *ordering = (Ordering *)self;
    const uint64_t limit = (uint64_t)ordering->plan->sort.limit;
    const bool is_due =
        limit <= BATCH_ROWS && ordering->collector->piles[worker->index]->row_count > limit;
    return is_due ? keep_top(ordering, worker) : STATUS_OK;
}

static Status make_sorted_batch(void *source, Worker *worker, uint64_t start, uint32_t count,
                                Batch *out)
{
    const Ordering *ordering = source;
    return joined_rows_pick(ordering->chunk.rows, ordering->chunk.order + start, count,
                            ordering->outputs.count, worker->scratch, out, worker->error);
}

Status execute_sort(Execution *execution, Plan *plan, Operator *consumer)
{
    if (plan->sort.limit == 0) return STATUS_OK;
    Arena *arena = execution->arena;
    Plan *input = plan->inputs.items[0];
    Ordering ordering = {{push_row_to_sort}, execution, plan};
    ExprList values = {0};
    for (uint32_t i = 0; i < plan->sort.keys.count; i++) {
        TRY(append_expr(execution->planner, &values, plan->sort.keys.items[i].value));
    }
    NEED(ordering.keys = program_create(execution, &input->outputs, values.items, values.count));
    TRY(column_map_create(execution, &input->outputs, &plan->outputs, &ordering.outputs));
    NEED(ordering.sorter = sorter_create(execution, ordering.outputs.count, -1));
    ordering.collector = sorter_collector(ordering.sorter);
    if ((uint64_t)plan->sort.limit <=
        MIN(LARGEST_TOP_N,
            memory_allowance(execution) / execution->worker_count / ROOM_PER_TOP_ROW)) {
        NEED(ordering.cutoffs =
                 ARENA_NEW(arena, Cutoff, execution->worker_count, execution->error));
        ordering.step.end_morsel = end_top_morsel;
        /* The later offer runs first. */
        if (values.count > 1) {
            TRY(sieve_offer(execution, input, &values, true,
                            (Sieve){select_winners, &ordering, .most_percent = 100}));
        }
        TRY(sieve_offer(execution, input, &(ExprList){values.items, 1}, true,
                        (Sieve){select_contenders, &ordering, .most_percent = 50,
                                .order = &plan->sort.keys, .cutoff = cutoff_of}));
    }
    TRY(execute(execution, input, &ordering.step));

    for (int64_t wanted = plan->sort.limit; wanted > 0 && wants_more(execution, consumer);) {
        TRY(sorter_next_in_place(ordering.sorter, &ordering.chunk));
        const int64_t count = MIN(ordering.chunk.count, wanted);
        if (count == 0) break;
        TRY(run_rows(execution, (uint64_t)count, make_sorted_batch, &ordering, consumer));
        wanted -= count;
    }
    return STATUS_OK;
}
