/* prune.c: for each zone, whether a predicate can be true, and whether it can be false.
 *
 * NULL is neither, which makes NOT a swap of the two questions. Every operand is reduced to a
 * Range, so a literal, a partition value and a column with statistics compare in the same way. */
#include "expr/prune.h"

#include "column/builder.h"
#include "expr/evaluator.h"
#include "expr/function.h"

#include <stdlib.h>

/* What an expression can be in each zone. Bounds are as in Bounds, in any form. */
typedef struct {
    const Vector *minimum;
    const Vector *maximum;
    uint8_t *may_be_null;
    uint8_t *may_have_value;
} Range;

typedef struct {
    ColumnPath path;
    Bounds bounds;
} KnownColumn;

typedef struct {
    ExprContext context;
    const Zones *zones;
    Arena *arena;
    Error *error;
    LIST(KnownColumn) columns; /* Each is asked for once. */
    const uint8_t *to_probe;   /* The zones that bounds have left, once that is known. */
} Pruner;

static uint8_t *filled_mask(Pruner *pruner, uint8_t value)
{
    uint8_t *mask = ARENA_ARRAY(pruner->arena, uint8_t, pruner->zones->count, pruner->error);
    return mask ? memset(mask, value, pruner->zones->count) : NULL;
}

static bool is_known(const Vector *vector, uint32_t zone)
{
    return vector && !vector_is_null(vector, zone);
}

/* The number of steps of a column or a field inside one; 0 for anything else. */
static uint32_t path_depth(const Expr *expr)
{
    uint32_t depth = 1;
    for (; expr->kind == EXPR_FIELD; expr = expr->arguments[0]) {
        depth++;
    }
    return expr->kind == EXPR_COLUMN ? depth : 0;
}

Status expr_column_path(const Expr *expr, Arena *arena, ColumnPath *out, Error *error)
{
    const uint32_t depth = path_depth(expr);
    uint32_t *steps = ARENA_ARRAY(arena, uint32_t, depth, error);
    NEED(steps);
    *out = (ColumnPath){steps, depth};
    if (depth == 0) return STATUS_OK;
    for (uint32_t i = depth - 1; i > 0; i--, expr = expr->arguments[0]) {
        steps[i] = expr->field;
    }
    steps[0] = expr->column;
    return STATUS_OK;
}

static Status bounds_of(Pruner *pruner, const Expr *expr, Bounds *out)
{
    KnownColumn column = {0};
    TRY(expr_column_path(expr, pruner->arena, &column.path, pruner->error));
    for (uint32_t i = 0; i < pruner->columns.count; i++) {
        const KnownColumn *known = &pruner->columns.items[i];
        if (column_path_equal(known->path, column.path)) {
            *out = known->bounds;
            return STATUS_OK;
        }
    }
    TRY(pruner->zones->bounds(pruner->zones, column.path, pruner->arena, &column.bounds,
                              pruner->error));
    *out = column.bounds;
    return LIST_APPEND(pruner->arena, pruner->error, &pruner->columns, column);
}

typedef LIST(const Vector *) VectorList;

/* Puts the values of the columns that `expr` names at their positions. `*is_complete` becomes
 * false if one has no single value per zone. */
static Status gather_inputs(Pruner *pruner, const Expr *expr, VectorList *inputs, bool *is_complete)
{
    if (path_depth(expr) == 0) {
        for (uint32_t i = 0; i < expr->argument_count && *is_complete; i++) {
            TRY(gather_inputs(pruner, expr->arguments[i], inputs, is_complete));
        }
        return STATUS_OK;
    }
    Bounds bounds = {0};
    if (expr->kind == EXPR_COLUMN) TRY(bounds_of(pruner, expr, &bounds));
    *is_complete = bounds.value != NULL;
    if (!*is_complete) return STATUS_OK;
    while (inputs->count <= expr->column) {
        TRY(LIST_APPEND(pruner->arena, pruner->error, inputs, NULL));
    }
    inputs->items[expr->column] = bounds.value;
    return STATUS_OK;
}

/* A row per zone, or NULL after any error: then nothing is known, and nothing is ruled out. */
static const Vector *evaluate(Pruner *pruner, const Expr *expr, const Vector **columns,
                              uint32_t column_count)
{
    Error ignored;
    Evaluator *evaluator =
        evaluator_create(pruner->context.runtime, &expr, 1, pruner->arena, &ignored);
    const Batch input = {pruner->zones->count, column_count, columns};
    Batch output;
    if (!evaluator ||
        evaluator_project(evaluator, &input, pruner->arena, &output, &ignored) != STATUS_OK) {
        return NULL;
    }
    return output.columns[0];
}

/* `*out` is NULL unless the expression has one value per zone. */
static Status value_of(Pruner *pruner, const Expr *expr, const Vector **out)
{
    *out = NULL;
    if (expr->kind == EXPR_LITERAL) {
        NEED(*out = vector_repeat(expr->literal, 0, pruner->zones->count, pruner->arena,
                                  pruner->error));
        return STATUS_OK;
    }
    VectorList inputs = {0};
    bool is_complete = !expr_is_volatile(expr);
    if (is_complete) TRY(gather_inputs(pruner, expr, &inputs, &is_complete));
    if (is_complete) *out = evaluate(pruner, expr, inputs.items, inputs.count);
    return STATUS_OK;
}

/* Whether a <= b implies CAST(a) <= CAST(b), and no value becomes NULL. */
static bool cast_keeps_order(const Pruner *pruner, const Expr *cast)
{
    const Type *from = cast->arguments[0]->type, *to = cast->type;
    if (cast->cast_mode == CAST_TRY) return false;
    /* As a decimal, NaN is NULL. */
    if (type_is_numeric(from) && type_is_numeric(to))
        return !type_is_floating(from) || to->id != TYPE_DECIMAL;
    if (from->id == TYPE_DATE) return type_is_timestamp(to);
    if (from->id == TYPE_TIMESTAMP && type_is_numeric(to)) return true;
    if (!type_is_timestamp(from) || !(to->id == TYPE_DATE || type_is_timestamp(to))) return false;
    /* Outside UTC, clocks may be set back. For a date, carry_bound allows for that. */
    const bool needs_zone = from->id == TYPE_TIMESTAMP || to->id == TYPE_TIMESTAMP;
    return !needs_zone || !pruner->context.runtime->time_zone || to->id == TYPE_DATE;
}

static bool keeps_order(const Pruner *pruner, const Expr *expr)
{
    if (expr->kind == EXPR_CAST) return cast_keeps_order(pruner, expr);
    return expr->kind == EXPR_CALL && expr->argument_count == 1 &&
           expr->arguments[0]->type->id == TYPE_DATE &&
           text_is(usage_name(&expr->function->usage), "year");
}

/* Takes a bound of the argument through an expression that keeps the order. `outward` is -1 for a
 * minimum and 1 for a maximum. */
static Status carry_bound(Pruner *pruner, const Expr *expr, int outward, const Vector **bound)
{
    if (!*bound) return STATUS_OK;
    ExprContext *context = &pruner->context;
    const Expr *input = expr_column(context, 0, "bound", (*bound)->type);
    NEED(input);
    const Expr *carried = expr->kind == EXPR_CAST ? expr_cast(context, input, expr->type, CAST_TRY)
                                                  : expr_with_arguments(context, expr, &input);
    /* No clock has been set back by more than a day. */
    if (input->type->id == TYPE_TIMESTAMP && expr->type->id == TYPE_DATE &&
        context->runtime->time_zone) {
        carried = expr_call(context, "date_add",
                            EXPRS(carried, expr_integer(context, type_of(TYPE_INT), outward)));
    }
    NEED(carried);
    const Vector *columns[] = {*bound};
    *bound = evaluate(pruner, carried, columns, 1);
    return STATUS_OK;
}

static Status range_of(Pruner *pruner, const Expr *expr, Range *out)
{
    const Vector *value;
    TRY(value_of(pruner, expr, &value));
    if (!value && keeps_order(pruner, expr)) {
        TRY(range_of(pruner, expr->arguments[0], out));
        TRY(carry_bound(pruner, expr, -1, &out->minimum));
        return carry_bound(pruner, expr, 1, &out->maximum);
    }
    Bounds bounds = {.minimum = value, .maximum = value};
    if (!value && path_depth(expr) > 0) TRY(bounds_of(pruner, expr, &bounds));
    *out = (Range){bounds.minimum, bounds.maximum};
    NEED(out->may_be_null = filled_mask(pruner, 1));
    NEED(out->may_have_value = filled_mask(pruner, 1));
    const Vector *row_count = pruner->zones->row_count;
    for (uint32_t zone = 0; zone < pruner->zones->count; zone++) {
        if (value) {
            out->may_be_null[zone] = vector_is_null(value, zone);
            out->may_have_value[zone] = !out->may_be_null[zone];
        } else if (is_known(bounds.null_count, zone)) {
            const Int128 nulls = vector_integer(bounds.null_count, zone);
            out->may_be_null[zone] = nulls != 0;
            out->may_have_value[zone] =
                !is_known(row_count, zone) || nulls != vector_integer(row_count, zone);
        }
    }
    return STATUS_OK;
}

/* Whether a value of `left` can be below one of `right`, or with `or_equal`, equal to it. */
static bool may_be_below(const Range *left, const Range *right, bool or_equal, uint32_t zone)
{
    if (!is_known(left->minimum, zone) || !is_known(right->maximum, zone)) return true;
    const int order = vector_compare_rows(left->minimum, zone, right->maximum, zone);
    return order < 0 || (or_equal && order == 0);
}

/* Whether two values that are not NULL can compare so. */
static bool may_compare(Comparison comparison, const Range *left, const Range *right, uint32_t zone)
{
    switch (comparison) {
    case COMPARE_EQUAL:
    case COMPARE_NOT_DISTINCT:
        return may_be_below(left, right, true, zone) && may_be_below(right, left, true, zone);
    case COMPARE_NOT_EQUAL:
        return may_be_below(left, right, false, zone) || may_be_below(right, left, false, zone);
    case COMPARE_LESS:
    case COMPARE_LESS_OR_EQUAL:
        return may_be_below(left, right, comparison == COMPARE_LESS_OR_EQUAL, zone);
    case COMPARE_GREATER:
    case COMPARE_GREATER_OR_EQUAL:
        return may_be_below(right, left, comparison == COMPARE_GREATER_OR_EQUAL, zone);
    }
    return true;
}

/* Below, `mask` comes filled with 1, and gets 0 where the expression cannot be `outcome`. */

/* Rules out the zones that say they lack all of the literals, none of which is NULL. */
static Status probe(Pruner *pruner, const Expr *column, const Vector *const *literals,
                    uint32_t count, uint8_t *mask)
{
    if (!pruner->to_probe || path_depth(column) == 0) return STATUS_OK;
    for (uint32_t zone = 0; zone < pruner->zones->count; zone++) {
        mask[zone] &= pruner->to_probe[zone];
    }
    ColumnPath path;
    TRY(expr_column_path(column, pruner->arena, &path, pruner->error));
    Builder *values = builder_create(column->type, count, pruner->arena, pruner->error);
    NEED(values);
    for (uint32_t i = 0; i < count; i++) {
        TRY(builder_append_range(values, literals[i], 0, 1, pruner->error));
    }
    return pruner->zones->probe(pruner->zones, path, &values->vector, pruner->arena, mask,
                                pruner->error);
}

static Status judge_comparison(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask)
{
    static const Comparison opposites[] = {
        [COMPARE_EQUAL] = COMPARE_NOT_EQUAL,        [COMPARE_NOT_EQUAL] = COMPARE_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER_OR_EQUAL,  [COMPARE_LESS_OR_EQUAL] = COMPARE_GREATER,
        [COMPARE_GREATER] = COMPARE_LESS_OR_EQUAL,  [COMPARE_GREATER_OR_EQUAL] = COMPARE_LESS,
        [COMPARE_NOT_DISTINCT] = COMPARE_NOT_EQUAL,
    };
    const Comparison comparison = outcome ? expr->comparison : opposites[expr->comparison];
    Range left, right;
    TRY(range_of(pruner, expr->arguments[0], &left));
    TRY(range_of(pruner, expr->arguments[1], &right));
    for (uint32_t zone = 0; zone < pruner->zones->count; zone++) {
        mask[zone] = left.may_have_value[zone] && right.may_have_value[zone] &&
                     may_compare(comparison, &left, &right, zone);
        if (expr->comparison != COMPARE_NOT_DISTINCT) continue;
        mask[zone] |= outcome ? left.may_be_null[zone] && right.may_be_null[zone]
                              : (left.may_be_null[zone] && right.may_have_value[zone]) ||
                                    (left.may_have_value[zone] && right.may_be_null[zone]);
    }
    if (comparison != COMPARE_EQUAL && comparison != COMPARE_NOT_DISTINCT) return STATUS_OK;
    for (int side = 0; side < 2; side++) {
        const Expr *other = expr->arguments[!side];
        if (other->kind != EXPR_LITERAL || vector_is_null(other->literal, 0)) continue;
        TRY(probe(pruner, expr->arguments[side], &other->literal, 1, mask));
    }
    return STATUS_OK;
}

static int compare_literals(const void *left, const void *right)
{
    return vector_compare_rows(*(const Vector *const *)left, 0, *(const Vector *const *)right, 0);
}

/* The least of the sorted `values` that is not below the zone's minimum, or NULL. */
static const Vector *first_in_reach(const VectorList *values, const Range *range, uint32_t zone)
{
    uint32_t low = 0, high = is_known(range->minimum, zone) ? values->count : 0;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (vector_compare_rows(values->items[middle], 0, range->minimum, zone) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < values->count ? values->items[low] : NULL;
}

static bool has_one_value(const Range *range, uint32_t zone)
{
    return is_known(range->minimum, zone) && is_known(range->maximum, zone) &&
           vector_compare_rows(range->minimum, zone, range->maximum, zone) == 0;
}

static Status judge_in(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask)
{
    VectorList values = {0};
    bool has_null = false;
    for (uint32_t i = 1; i < expr->argument_count; i++) {
        const Expr *candidate = expr->arguments[i];
        if (candidate->kind != EXPR_LITERAL || type_is_nested(candidate->type)) return STATUS_OK;
        if (vector_is_null(candidate->literal, 0)) {
            has_null = true;
        } else {
            TRY(LIST_APPEND(pruner->arena, pruner->error, &values, candidate->literal));
        }
    }
    bool is_sorted = true;
    for (uint32_t i = 1; i < values.count && is_sorted; i++) {
        is_sorted = compare_literals(&values.items[i - 1], &values.items[i]) <= 0;
    }
    if (!is_sorted) qsort(values.items, values.count, sizeof *values.items, compare_literals);
    Range range;
    TRY(range_of(pruner, expr->arguments[0], &range));
    for (uint32_t zone = 0; zone < pruner->zones->count; zone++) {
        const Vector *first = first_in_reach(&values, &range, zone);
        const bool may_be_in = first && (!is_known(range.maximum, zone) ||
                                         vector_compare_rows(first, 0, range.maximum, zone) <= 0);
        const bool may_be_out = !has_null && !(may_be_in && has_one_value(&range, zone));
        mask[zone] = range.may_have_value[zone] && (outcome ? may_be_in : may_be_out);
    }
    return outcome ? probe(pruner, expr->arguments[0], values.items, values.count, mask)
                   : STATUS_OK;
}

/* For `text LIKE pattern` and startswith(text, prefix): what every match starts with, and whether
 * all that starts so is a match. */
static bool find_prefix(const Expr *call, Text *prefix, bool *is_sufficient)
{
    const Text name = usage_name(&call->function->usage);
    const bool is_like = text_is(name, "like");
    if (!(is_like || text_is(name, "startswith")) || call->argument_count != 2) return false;
    const Expr *pattern = call->arguments[1];
    if (pattern->kind != EXPR_LITERAL || vector_is_null(pattern->literal, 0)) return false;
    const Text text = vector_text(pattern->literal, 0);
    size_t length = 0;
    while (length < text.length && !(is_like && strchr("%_\\", text.data[length]))) {
        length++;
    }
    *prefix = text_slice(text, 0, length);
    *is_sufficient = !is_like || text_is(text_slice(text, length, text.length), "%");
    return true;
}

/* How a bound lies to the texts that start with `prefix`; `unknown` if it is. */
static int compare_to_prefix(const Vector *bound, uint32_t zone, Text prefix, int unknown)
{
    if (!is_known(bound, zone)) return unknown;
    const Text text = vector_text(bound, zone);
    return text_compare(text_slice(text, 0, MIN(text.length, prefix.length)), prefix);
}

static Status judge_call(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask)
{
    Text prefix;
    bool is_sufficient;
    if (!find_prefix(expr, &prefix, &is_sufficient)) return STATUS_OK;
    Range range;
    TRY(range_of(pruner, expr->arguments[0], &range));
    for (uint32_t zone = 0; zone < pruner->zones->count; zone++) {
        const int low = compare_to_prefix(range.minimum, zone, prefix, -1);
        const int high = compare_to_prefix(range.maximum, zone, prefix, 1);
        const bool all_match = is_sufficient && low == 0 && high == 0;
        mask[zone] = range.may_have_value[zone] && (outcome ? low <= 0 && high >= 0 : !all_match);
    }
    return STATUS_OK;
}

static Status judge_null_test(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask)
{
    Range range;
    TRY(range_of(pruner, expr->arguments[0], &range));
    memcpy(mask, outcome ? range.may_be_null : range.may_have_value, pruner->zones->count);
    return STATUS_OK;
}

static Status judge_boolean(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask)
{
    Range range;
    TRY(range_of(pruner, expr, &range));
    const Vector *bound = outcome ? range.maximum : range.minimum;
    for (uint32_t zone = 0; zone < pruner->zones->count; zone++) {
        mask[zone] = range.may_have_value[zone] &&
                     (!is_known(bound, zone) || (vector_integer(bound, zone) != 0) == outcome);
    }
    return STATUS_OK;
}

static Status judge(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask);

/* AND is true, and OR is false, only if all arguments are. Else any one of them decides. */
static Status judge_connective(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask)
{
    const uint32_t count = pruner->zones->count;
    const bool needs_all = (expr->kind == EXPR_AND) == outcome;
    memset(mask, needs_all, count);
    uint8_t *part = filled_mask(pruner, 1);
    NEED(part);
    for (uint32_t i = 0; i < expr->argument_count && memchr(mask, needs_all, count); i++) {
        TRY(runtime_check_canceled(pruner->context.runtime, pruner->error));
        memset(part, 1, count);
        TRY(judge(pruner, expr->arguments[i], outcome, part));
        for (uint32_t zone = 0; zone < count; zone++) {
            mask[zone] = needs_all ? mask[zone] & part[zone] : mask[zone] | part[zone];
        }
    }
    return STATUS_OK;
}

static Status judge(Pruner *pruner, const Expr *expr, bool outcome, uint8_t *mask)
{
    if (expr->kind == EXPR_NOT) return judge(pruner, expr->arguments[0], !outcome, mask);
    if (path_depth(expr) > 0) return judge_boolean(pruner, expr, outcome, mask);
    const Vector *value;
    TRY(value_of(pruner, expr, &value));
    for (uint32_t zone = 0; value && zone < pruner->zones->count; zone++) {
        mask[zone] = is_known(value, zone) && (vector_integer(value, zone) != 0) == outcome;
    }
    if (value) return STATUS_OK;
    switch (expr->kind) {
    case EXPR_AND:
    case EXPR_OR:
        return judge_connective(pruner, expr, outcome, mask);
    case EXPR_COMPARE:
        return judge_comparison(pruner, expr, outcome, mask);
    case EXPR_IN:
        return judge_in(pruner, expr, outcome, mask);
    case EXPR_IS_NULL:
        return judge_null_test(pruner, expr, outcome, mask);
    case EXPR_CALL:
        return judge_call(pruner, expr, outcome, mask);
    default:
        return STATUS_OK;
    }
}

/* Probing reads from files, so it is a second round, for the zones that the first has left. */
static Status judge_in_rounds(Pruner *pruner, const Expr *predicate, uint8_t *mask)
{
    const uint32_t count = pruner->zones->count;
    TRY(judge(pruner, predicate, true, mask));
    if (!pruner->zones->probe || !memchr(mask, 1, count)) return STATUS_OK;
    NEED(pruner->to_probe = arena_copy(pruner->arena, mask, count, pruner->error));
    memset(mask, 1, count);
    return judge(pruner, predicate, true, mask);
}

Status prune_zones(Runtime *runtime, const Expr *predicate, const Zones *zones, Arena *arena,
                   uint8_t **may_match, Error *error)
{
    NEED(*may_match = ARENA_ARRAY(arena, uint8_t, zones->count, error));
    if (zones->count == 0) return STATUS_OK;
    memset(*may_match, 1, zones->count);
    Arena scratch = {.memory = arena->memory};
    Pruner pruner = {{runtime, &scratch, error, -1}, zones, &scratch, error};
    const Status status = judge_in_rounds(&pruner, predicate, *may_match);
    arena_release(&scratch);
    return status;
}
