/* Values of any type become integer codes in the same order. With those inverted where an
 * inequality points the other way, every search has one form: the right rows whose `low` is at most
 * one code, and whose `high` is at least another. */
#include "exec/range_index.h"

#include "column/builder.h"
#include "exec/radix_sort.h"
#include "exec/sort_key.h"

enum { LOW, HIGH, BOUND_COUNT };

/* Shorter chains are checked faster than they are sorted. */
enum { LEAST_CHAIN_LENGTH = 32 };

enum { BYTES_PER_ROW = 64 };

typedef struct {
    const Expr *left;
    const Expr *right;
    bool right_is_less;
    bool is_strict;
} Inequality;

typedef struct {
    Inequality inequality;
    int64_t inversion;         /* All ones or none. */
    const Vector *sorted_keys; /* For a type that is no machine number: the right side's values. */
} Bound;

/* Positions in the order of the index. */
typedef struct {
    uint32_t start, end;
} Stretch;

struct RangeIndex {
    Bound bounds[BOUND_COUNT];
    Program *left_values;
    Stretch *stretches; /* For the first row of each chain: where its rows lie. */

    /* Per position. */
    uint32_t *rows;
    int64_t *lows;
    int64_t *reaches; /* The greatest `high` from the start of the stretch to here. */

    /* Node n has the children 2n and 2n + 1. The `high` of each position is a leaf. */
    int64_t *maxima;
    size_t first_leaf;
};

struct RangeSearch {
    const RangeIndex *index;
    Stretch *stretches; /* Per left row: what is yet to be searched. */
    const int64_t *least_highs;
};

static bool is_side_value(const Expr *value, const ExprList *side)
{
    return uses_only(value, side) && uses_any(value, side);
}

static bool is_inequality(const Expr *condition)
{
    return condition->kind == EXPR_COMPARE && condition->comparison >= COMPARE_LESS &&
           condition->comparison <= COMPARE_GREATER_OR_EQUAL;
}

size_t range_index_bytes_per_row(const ExprList *conditions)
{
    for (uint32_t i = 0; i < conditions->count; i++) {
        if (is_inequality(conditions->items[i])) return BYTES_PER_ROW;
    }
    return 0;
}

static bool as_inequality(const RangeJoin *join, const Expr *condition, Inequality *out)
{
    if (!is_inequality(condition) || expr_is_volatile(condition)) return false;
    const Comparison comparison = condition->comparison;
    const bool is_less = comparison == COMPARE_LESS || comparison == COMPARE_LESS_OR_EQUAL;
    for (int right = 0; right < 2; right++) {
        *out =
            (Inequality){condition->arguments[1 - right], condition->arguments[right],
                         .right_is_less = is_less == (right == 0),
                         .is_strict = comparison == COMPARE_LESS || comparison == COMPARE_GREATER};
        if (is_side_value(out->left, join->left_columns) &&
            is_side_value(out->right, join->right_columns)) {
            return true;
        }
    }
    return false;
}

/* Best are two bounds on one value, then two that point opposite ways, then any two. */
static int promise_of(const Inequality *first, const Inequality *second)
{
    if (first->right_is_less == second->right_is_less) return 1;
    return 2 + (expr_equal(first->left, second->left) || expr_equal(first->right, second->right));
}

/* A lone inequality serves as both bounds. */
static bool choose_bounds(const RangeJoin *join, Bound bounds[BOUND_COUNT])
{
    int best = -1;
    for (uint32_t i = 0; i < join->conditions->count; i++) {
        Inequality first, second;
        if (!as_inequality(join, join->conditions->items[i], &first)) continue;
        for (uint32_t j = i; j < join->conditions->count; j++) {
            if (!as_inequality(join, join->conditions->items[j], &second)) continue;
            const int promise = i == j ? 0 : promise_of(&first, &second);
            if (promise <= best) continue;
            best = promise;
            bounds[LOW] = (Bound){first, first.right_is_less ? 0 : -1};
            bounds[HIGH] = (Bound){second, second.right_is_less ? -1 : 0};
        }
    }
    return best >= 0;
}

static bool is_machine_number(const Type *type)
{
    return type->storage <= STORAGE_INT64 || type_is_floating(type);
}

static const Vector *sort_keys_of(const Vector *values, Arena *arena, Error *error)
{
    return sort_keys_encode(&(Batch){values->count, 1, &values}, NULL, arena, error);
}

/* Odd for a key that is among the sorted ones, and even for one that falls between them. */
static int64_t code_of_key(const Vector *sorted_keys, const String *key)
{
    const String *sorted = sorted_keys->values;
    uint32_t start = 0;
    for (uint32_t end = sorted_keys->count; start < end;) {
        const uint32_t middle = start + (end - start) / 2;
        if (string_compare(&sorted[middle], key) < 0) {
            start = middle + 1;
        } else {
            end = middle;
        }
    }
    return 2 * (int64_t)start + (start < sorted_keys->count && string_equal(&sorted[start], key));
}

static int64_t code_of_number(const Vector *flat, uint32_t row)
{
    if (flat->type->storage == STORAGE_INT64) return ((const int64_t *)flat->values)[row];
    if (!type_is_floating(flat->type)) return (int64_t)vector_integer(flat, row);
    const int64_t bits = (int64_t)canonical_double(vector_double(flat, row));
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static int64_t *encode(const Bound *bound, const Vector *values, Arena *arena, Error *error)
{
    int64_t *codes = ARENA_ARRAY(arena, int64_t, values->count, error);
    const Vector *flat = bound->sorted_keys ? sort_keys_of(values, arena, error)
                                            : vector_flatten(values, arena, error);
    if (!codes || !flat) return NULL;
    for (uint32_t row = 0; row < flat->count; row++) {
        codes[row] = bound->inversion ^
                     (bound->sorted_keys
                          ? code_of_key(bound->sorted_keys, (const String *)flat->values + row)
                          : code_of_number(flat, row));
    }
    return codes;
}

static bool has_null_bound(const Vector *const *values, uint32_t row)
{
    return vector_is_null(values[LOW], row) || vector_is_null(values[HIGH], row);
}

/* An earlier condition may guard a bound against some rows, as in `d <> 0 AND x < 1 / d`. So a
 * failure here only means doing without the index: the conditions raise it if it is real. */
static bool try_project(Program *program, const Worker *worker, const Batch *input, Batch *out)
{
    Error ignored = {0};
    Worker trial = *worker;
    trial.error = &ignored;
    return program_project(program, &trial, input, out) == STATUS_OK;
}

/* `out` stays as it is if they cannot be computed. */
static Status compute_right_values(Execution *execution, const RangeJoin *join, const Bound *bounds,
                                   Arena *arena, const Vector *out[BOUND_COUNT])
{
    Error *error = execution->error;
    const uint32_t count = join->table->row_count;
    const Expr *exprs[] = {bounds[LOW].inequality.right, bounds[HIGH].inequality.right};
    Program *program = program_create(execution, join->right_columns, exprs, BOUND_COUNT);
    Builder *lows = builder_create(exprs[LOW]->type, count, arena, error);
    Builder *highs = builder_create(exprs[HIGH]->type, count, arena, error);
    const Worker worker = {.scratch = arena_child(arena, error)};
    NEED(program && lows && highs && worker.scratch);
    for (uint32_t start = 0; start < count; start += BATCH_ROWS) {
        Batch slice, values;
        TRY(batch_slice(join->right, start, MIN(count - start, BATCH_ROWS), worker.scratch, &slice,
                        error));
        if (!try_project(program, &worker, &slice, &values)) return STATUS_OK;
        TRY(builder_append_range(lows, values.columns[LOW], 0, slice.row_count, error));
        TRY(builder_append_range(highs, values.columns[HIGH], 0, slice.row_count, error));
        arena_reset(worker.scratch);
    }
    out[LOW] = &lows->vector;
    out[HIGH] = &highs->vector;
    return STATUS_OK;
}

static Status sort_values(Execution *execution, const Vector *values, Arena *scratch, Bound *bound)
{
    const Vector *keys = sort_keys_of(values, execution->arena, execution->error);
    const uint32_t *order =
        keys ? radix_sort(execution->runtime, keys, scratch, execution->error) : NULL;
    NEED(order);
    NEED(bound->sorted_keys =
             vector_gather(keys, order, keys->count, execution->arena, execution->error));
    return STATUS_OK;
}

/* Notes for each row the first of its chain, or NO_ROW. Gives the length of the chain that a row is
 * in, on average. */
static uint64_t find_chain_heads(const JoinTable *table, uint32_t *heads)
{
    memset(heads, 0xff, table->row_count * sizeof *heads);
    uint64_t squares = 0;
    for (size_t slot = 0; slot < join_table_place_count(table); slot++) {
        const uint32_t head = join_table_head(table, slot);
        uint64_t length = 0;
        for (uint32_t row = head; row != NO_ROW; row = table->next[row], length++) {
            heads[row] = head;
        }
        squares += length * length;
    }
    return squares / table->row_count;
}

static Status lay_out(Execution *execution, const Vector *heads, const Vector *const *values,
                      Arena *scratch, RangeIndex *index)
{
    Arena *arena = execution->arena;
    Error *error = execution->error;
    const uint32_t count = heads->count;
    int64_t *lows = encode(&index->bounds[LOW], values[LOW], scratch, error);
    const int64_t *highs = encode(&index->bounds[HIGH], values[HIGH], scratch, error);
    NEED(lows && highs);
    const Vector *columns[] = {heads, &(Vector){type_of(TYPE_BIGINT), VECTOR_FLAT, count, lows}};
    const Vector *keys = sort_keys_encode(&(Batch){count, 2, columns}, NULL, scratch, error);
    const uint32_t *order = keys ? radix_sort(execution->runtime, keys, scratch, error) : NULL;
    NEED(order);

    index->first_leaf = power_of_two_above(count);
    NEED(index->stretches = ARENA_NEW(arena, Stretch, count, error));
    NEED(index->rows = ARENA_ARRAY(arena, uint32_t, count, error));
    NEED(index->lows = ARENA_NEW(arena, int64_t, count, error));
    NEED(index->reaches = ARENA_ARRAY(arena, int64_t, count, error));
    NEED(index->maxima = ARENA_NEW(arena, int64_t, 2 * index->first_leaf, error));
    for (uint32_t i = 0, position = 0; i < count; i++) {
        const uint32_t row = order[i];
        const uint32_t head = ((const uint32_t *)heads->values)[row];
        if (head == NO_ROW || has_null_bound(values, row)) continue;
        Stretch *stretch = &index->stretches[head];
        const bool is_first = stretch->end == 0;
        if (is_first) stretch->start = position;
        index->rows[position] = row;
        index->lows[position] = lows[row];
        index->reaches[position] =
            is_first ? highs[row] : MAX(highs[row], index->reaches[position - 1]);
        index->maxima[index->first_leaf + position] = highs[row];
        stretch->end = ++position;
    }
    for (size_t node = index->first_leaf - 1; node > 0; node--) {
        index->maxima[node] = MAX(index->maxima[2 * node], index->maxima[2 * node + 1]);
    }
    return STATUS_OK;
}

static Status build(Execution *execution, const RangeJoin *join, RangeIndex *index, Arena *scratch,
                    const RangeIndex **out)
{
    Vector *heads =
        vector_create(type_of(TYPE_INT), join->table->row_count, scratch, execution->error);
    NEED(heads);
    if (find_chain_heads(join->table, heads->values) < LEAST_CHAIN_LENGTH) return STATUS_OK;
    const Vector *values[BOUND_COUNT] = {0};
    TRY(compute_right_values(execution, join, index->bounds, scratch, values));
    if (!values[LOW]) return STATUS_OK;
    const Expr *left_values[BOUND_COUNT];
    for (int i = 0; i < BOUND_COUNT; i++) {
        left_values[i] = index->bounds[i].inequality.left;
        if (!is_machine_number(values[i]->type))
            TRY(sort_values(execution, values[i], scratch, &index->bounds[i]));
    }
    NEED(index->left_values =
             program_create(execution, join->left_columns, left_values, BOUND_COUNT));
    TRY(lay_out(execution, heads, values, scratch, index));
    *out = index;
    return STATUS_OK;
}

Status range_index_build(Execution *execution, const RangeJoin *join, const RangeIndex **out)
{
    *out = NULL;
    RangeIndex *index = ARENA_NEW(execution->arena, RangeIndex, 1, execution->error);
    NEED(index);
    if (!join->table->has_chains || !choose_bounds(join, index->bounds)) return STATUS_OK;
    Arena scratch = {.memory = execution->runtime->memory};
    const Status status = build(execution, join, index, &scratch, out);
    arena_release(&scratch);
    return status;
}

/* Ends each stretch after its last `low` that is at most the row's limit. All rows take each step
 * of the binary search together, so that their cache misses overlap. */
static void cut_stretches(const RangeIndex *index, const int64_t *limits, uint32_t count,
                          Stretch *stretches, uint32_t *cuts)
{
    uint32_t longest = 1;
    for (uint32_t row = 0; row < count; row++) {
        cuts[row] = stretches[row].start;
        longest = MAX(longest, stretches[row].end - stretches[row].start);
    }
    for (uint32_t step = UINT32_C(1) << (31 - __builtin_clz(longest)); step; step /= 2) {
        for (uint32_t row = 0; row < count; row++) {
            const uint32_t fits = -(uint32_t)(step <= stretches[row].end - cuts[row]);
            const int64_t low = index->lows[(cuts[row] + step - 1) & fits];
            cuts[row] += step & fits & -(uint32_t)(low <= limits[row]);
        }
    }
    for (uint32_t row = 0; row < count; row++) {
        stretches[row].end = cuts[row];
    }
}

Status range_index_search(const RangeIndex *index, Worker *worker, const Batch *left,
                          uint32_t *candidates, RangeSearch **out)
{
    *out = NULL;
    Batch values;
    if (!try_project(index->left_values, worker, left, &values)) return STATUS_OK;
    Arena *scratch = worker->scratch;
    const uint32_t count = left->row_count;
    RangeSearch *search = ARENA_NEW(scratch, RangeSearch, 1, worker->error);
    Stretch *stretches = ARENA_NEW(scratch, Stretch, count, worker->error);
    int64_t *most_lows = encode(&index->bounds[LOW], values.columns[LOW], scratch, worker->error);
    int64_t *least_highs =
        encode(&index->bounds[HIGH], values.columns[HIGH], scratch, worker->error);
    NEED(search && stretches && most_lows && least_highs);
    for (uint32_t row = 0; row < count; row++) {
        if (candidates[row] == NO_ROW || has_null_bound(values.columns, row)) continue;
        stretches[row] = index->stretches[candidates[row]];
        most_lows[row] -= index->bounds[LOW].inequality.is_strict && most_lows[row] > INT64_MIN;
        least_highs[row] +=
            index->bounds[HIGH].inequality.is_strict && least_highs[row] < INT64_MAX;
    }
    cut_stretches(index, most_lows, count, stretches, candidates);
    *search = (RangeSearch){index, stretches, least_highs};
    for (uint32_t row = 0; row < count; row++) {
        candidates[row] = range_search_next(search, row);
    }
    *out = search;
    return STATUS_OK;
}

uint32_t range_search_next(RangeSearch *search, uint32_t row)
{
    const RangeIndex *index = search->index;
    Stretch *stretch = &search->stretches[row];
    const int64_t least = search->least_highs[row];
    if (stretch->end == stretch->start || index->reaches[stretch->end - 1] < least) return NO_ROW;

    /* So there is a match. Go up and to the left until a subtree has one, then down to its last. */
    size_t node = index->first_leaf + stretch->end - 1;
    while (index->maxima[node] < least) {
        node = (node >> __builtin_ctzll(node)) - 1;
    }
    while (node < index->first_leaf) {
        node = 2 * node + (index->maxima[2 * node + 1] >= least);
    }
    stretch->end = (uint32_t)(node - index->first_leaf);
    return index->rows[stretch->end];
}
