#include "exec/join_filter.h"

#include "exec/key_ranks.h"
#include "exec/sieve.h"
#include "expr/value_set.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_LISTED_KEYS = 1024,
    MOST_EXAMINED_ROWS = 1 << 20, /* A larger side gives only its extremes. */
    BUCKET_COUNT = 1024,
    MOST_RANGES = 32,
    SAMPLE_ROWS = 16 * BUCKET_COUNT, /* Fill every bucket, if the keys are spread evenly. */
};

#define FIND_EXTREMES(Value)                                                                       \
    for (uint32_t row = extremes[0]; row < values->count; row++) {                                 \
        const Value *numbers = values->values;                                                     \
        if (values->nulls && values->nulls[row]) continue;                                         \
        if (numbers[row] < numbers[extremes[0]]) extremes[0] = row;                                \
        if (numbers[row] > numbers[extremes[1]]) extremes[1] = row;                                \
    }

/* Gives false if all values are NULL. */
static bool find_extremes(const Vector *values, uint32_t extremes[2])
{
    uint32_t first = 0;
    while (first < values->count && vector_is_null(values, first)) {
        first++;
    }
    extremes[0] = extremes[1] = first;
    if (values->type->storage == STORAGE_INT32) {
        FIND_EXTREMES(int32_t)
    } else if (values->type->storage == STORAGE_INT64) {
        FIND_EXTREMES(int64_t)
    } else {
        for (uint32_t row = first; row < values->count; row++) {
            if (vector_is_null(values, row)) continue;
            if (vector_compare_rows(values, row, values, extremes[0]) < 0) extremes[0] = row;
            if (vector_compare_rows(values, row, values, extremes[1]) > 0) extremes[1] = row;
        }
    }
    return first < values->count;
}

/* Found on all threads. It has no rows if all values are NULL. */
static const Vector *only_extremes(Planner *planner, const Vector *values)
{
    int64_t ends[2];
    TRY_OR_NULL(key_extremes(planner->runtime, values, ends, planner->arena, planner->error));
    Vector *both =
        vector_create(values->type, ends[0] <= ends[1] ? 2 : 0, planner->arena, planner->error);
    for (uint32_t i = 0; both && i < both->count; i++) {
        vector_set_integer(both, i, ends[i]);
    }
    return both;
}

static const Expr *literal_of(Planner *planner, const Vector *values, uint32_t row)
{
    const Vector *value = vector_slice(values, row, 1, planner->arena, planner->error);
    return expr_literal(&planner->exprs, vector_copy(value, planner->arena, planner->error));
}

static const Expr *lies_between(Planner *planner, const Expr *key, const Vector *values,
                                const uint32_t extremes[2])
{
    ExprContext *context = &planner->exprs;
    const Expr *sides[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = expr_compare(context, i ? COMPARE_LESS_OR_EQUAL : COMPARE_GREATER_OR_EQUAL, key,
                                literal_of(planner, values, extremes[i]));
    }
    return expr_form(context, EXPR_AND, sides, 2);
}

static int compare_literals(const void *left, const void *right)
{
    return vector_compare_rows((*(const Expr *const *)left)->literal, 0,
                               (*(const Expr *const *)right)->literal, 0);
}

/* `key IN (...)`, in order; or NULL if the values are too many. */
static Status list_keys(Planner *planner, const Expr *key, const Vector *values, const Expr **out)
{
    ValueSet *set = value_set_create(values->type, MIN(values->count, MOST_LISTED_KEYS + 1),
                                     planner->arena, planner->error);
    NEED(set);
    const Vector *distinct = &set->values->vector;
    for (uint32_t row = 0; row < values->count; row++) {
        if (!vector_is_null(values, row)) TRY(value_set_add(set, values, row, planner->error));
        if (distinct->count > MOST_LISTED_KEYS) return STATUS_OK;
    }
    ExprList arguments = {0};
    TRY(append_expr(planner, &arguments, key));
    for (uint32_t row = 0; row < distinct->count; row++) {
        TRY(append_expr(planner, &arguments, literal_of(planner, distinct, row)));
    }
    qsort(arguments.items + 1, distinct->count, sizeof *arguments.items, compare_literals);
    NEED(*out = expr_form(&planner->exprs, EXPR_IN, arguments.items, arguments.count));
    return STATUS_OK;
}

/* Cuts the span of some values into equal buckets, which keep their order. */
typedef struct {
    const Vector *values;
    size_t prefix_length; /* Of what all strings start with. */
    double start, scale;
} Buckets;

static double place_of(const Buckets *buckets, uint32_t row)
{
    const Vector *values = buckets->values;
    if (values->type->storage == STORAGE_INT32) return ((const int32_t *)values->values)[row];
    if (values->type->storage == STORAGE_INT64)
        return (double)((const int64_t *)values->values)[row];
    if (type_is_floating(values->type)) return vector_double(values, row);
    if (values->type->storage != STORAGE_STRING) return (double)vector_integer(values, row);
    const Text text = vector_text(values, row);
    uint64_t leading = 0;
    for (size_t i = buckets->prefix_length; i < buckets->prefix_length + sizeof leading; i++) {
        leading = leading << 8 | (i < text.length ? (uint8_t)text.data[i] : 0);
    }
    return (double)leading;
}

static uint32_t bucket_of(const Buckets *buckets, uint32_t row)
{
    const double place = (place_of(buckets, row) - buckets->start) * buckets->scale;
    return MIN((uint32_t)place, BUCKET_COUNT - 1);
}

/* Gives false if the span has no width that can be measured. */
static bool buckets_create(const Vector *values, const uint32_t extremes[2], Buckets *out)
{
    *out = (Buckets){values};
    if (values->type->storage == STORAGE_STRING) {
        const Text least = vector_text(values, extremes[0]);
        const Text greatest = vector_text(values, extremes[1]);
        while (out->prefix_length < MIN(least.length, greatest.length) &&
               least.data[out->prefix_length] == greatest.data[out->prefix_length]) {
            out->prefix_length++;
        }
    }
    out->start = place_of(out, extremes[0]);
    out->scale = BUCKET_COUNT / (place_of(out, extremes[1]) - out->start);
    return isnormal(out->scale);
}

/* Marks the buckets of every `stride`-th row. Gives the number of those that are still empty. */
static uint32_t fill_buckets(const Buckets *buckets, uint32_t stride, uint32_t empty_count,
                             bool *is_filled)
{
    for (uint32_t row = 0; row < buckets->values->count && empty_count; row += stride) {
        if (vector_is_null(buckets->values, row)) continue;
        bool *bucket = &is_filled[bucket_of(buckets, row)];
        empty_count -= !*bucket;
        *bucket = true;
    }
    return empty_count;
}

/* Gives each filled bucket a range: a new one after `least_gap` empty buckets. Counts the ranges.
 */
static uint32_t number_ranges(const bool *is_filled, uint32_t least_gap, uint32_t *range_of)
{
    uint32_t count = 0;
    for (uint32_t bucket = 0, gap = least_gap; bucket < BUCKET_COUNT; bucket++) {
        if (is_filled[bucket]) count += gap >= least_gap;
        range_of[bucket] = count - 1;
        gap = is_filled[bucket] ? 0 : gap + 1;
    }
    return count;
}

/* An OR of a few ranges, which leaves out the widest gaps between the values; or NULL if there are
 * none. It takes two passes and no sorting. */
static Status cover_keys(Planner *planner, const Expr *key, const Vector *values,
                         const uint32_t extremes[2], const Expr **out)
{
    Buckets buckets;
    if (!buckets_create(values, extremes, &buckets)) return STATUS_OK;
    bool is_filled[BUCKET_COUNT] = {0};
    const uint32_t empty_count =
        fill_buckets(&buckets, values->count / SAMPLE_ROWS + 1, BUCKET_COUNT, is_filled);
    fill_buckets(&buckets, 1, empty_count, is_filled);
    uint32_t range_of[BUCKET_COUNT];
    uint32_t count = UINT32_MAX;
    for (uint32_t least_gap = 1; count > MOST_RANGES; least_gap++) {
        count = number_ranges(is_filled, least_gap, range_of);
    }
    if (count == 1) return STATUS_OK;

    uint32_t ends[MOST_RANGES][2];
    for (uint32_t i = 0; i < count; i++) {
        ends[i][0] = extremes[1];
        ends[i][1] = extremes[0];
    }
    for (uint32_t row = 0; row < values->count; row++) {
        if (vector_is_null(values, row)) continue;
        uint32_t *range = ends[range_of[bucket_of(&buckets, row)]];
        if (vector_compare_rows(values, row, values, range[0]) < 0) range[0] = row;
        if (vector_compare_rows(values, row, values, range[1]) > 0) range[1] = row;
    }
    const Expr *ranges[MOST_RANGES];
    for (uint32_t i = 0; i < count; i++) {
        ranges[i] = lies_between(planner, key, values, ends[i]);
    }
    NEED(*out = expr_form(&planner->exprs, EXPR_OR, ranges, count));
    return STATUS_OK;
}

/* Whether looking at each key costs little beside reading the files that are left. */
static bool is_worth_examining(const Scan *scan, uint32_t key_count)
{
    enum { BYTES_PER_KEY = 64 };
    uint64_t size = 0;
    for (uint32_t file = 0; file < scan->source->zones->count; file++) {
        if (!scan->chosen || scan->chosen[file]) size += source_file_size(scan->source, file);
    }
    return key_count <= MOST_LISTED_KEYS ||
           key_count <= MIN(size / BYTES_PER_KEY, MOST_EXAMINED_ROWS);
}

/* `nullable` is the key, if rows in which that is NULL must pass too. */
static Status add_condition(Planner *planner, ExprList *conditions, const Expr *condition,
                            const Expr *nullable)
{
    ExprContext *context = &planner->exprs;
    if (nullable)
        condition = expr_form(context, EXPR_OR, EXPRS(condition, expr_is_null(context, nullable)));
    return append_expr(planner, conditions, expr_simplify(context, condition));
}

bool join_key_matches_null(const JoinKey *key, const Vector *values)
{
    return key->nulls_match && values->nulls && memchr(values->nulls, 1, values->count);
}

Status join_filter_apply(Planner *planner, Plan *left, const JoinKey *join_key,
                         const Vector *values)
{
    const Expr *key = join_key->left;
    const bool keeps_nulls = join_key_matches_null(join_key, values);
    Plan *plan = NULL;
    if (!type_is_nested(key->type)) TRY(find_scan_of_key(planner, left, keeps_nulls, &key, &plan));
    if (!plan || expr_may_fail(key)) return STATUS_OK;
    Scan *scan = &plan->scan;
    const bool examines = is_worth_examining(scan, values->count);
    if (!examines && key_is_integer(values->type)) NEED(values = only_extremes(planner, values));
    uint32_t extremes[2];
    if (!find_extremes(values, extremes)) return STATUS_OK;

    const Expr *nullable = keeps_nulls ? key : NULL;
    TRY(add_condition(planner, &scan->filters, lies_between(planner, key, values, extremes),
                      nullable));
    const Expr *hint = NULL;
    if (examines) {
        TRY(list_keys(planner, key, values, &hint));
        if (!hint) TRY(cover_keys(planner, key, values, extremes, &hint));
    }
    if (hint) TRY(add_condition(planner, &scan->hints, hint, nullable));
    return scan_choose_files(planner, plan);
}
