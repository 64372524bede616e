#include "expr/aggregate_function.h"

#include "expr/evaluator.h"
#include "expr/function.h"

static const AggregateFunction *const families[] = {
    summing_aggregates,    keeping_aggregates, collecting_aggregates, moment_aggregates,
    percentile_aggregates, bit_aggregates,     variant_aggregates};

static const AggregateFunction *aggregate_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const AggregateFunction *function = families[i]; function->usage.names; function++) {
            if (index-- == 0) return function;
        }
    }
    return NULL;
}

const Usage *aggregate_usage_at(size_t index)
{
    const AggregateFunction *function = aggregate_at(index);
    return function ? &function->usage : NULL;
}

static const AggregateFunction *find_overload(const char *name, const Expr *const *arguments,
                                              uint32_t count)
{
    const AggregateFunction *best = NULL, *function;
    for (size_t i = 0; (function = aggregate_at(i)); i++) {
        if (!usage_find_name(&function->usage, name).length) continue;
        if (!best || usage_fit(&function->usage, arguments, count) >
                         usage_fit(&best->usage, arguments, count)) {
            best = function;
        }
    }
    return best;
}

bool aggregate_exists(const char *name)
{
    return find_overload(name, NULL, 0) != NULL;
}

static Status refuse_stray_key(Call *call)
{
    return FAIL(call->error, ERROR_INVALID_SQL_SYNTAX, "only an aggregate takes WITHIN GROUP");
}

const ScalarFunction order_key_functions[] = {
    {{ORDER_KEY_FUNCTION, "key ordered, descends boolean, nulls_first boolean, distinct boolean",
      "same"},
     refuse_stray_key,
     TAKES_NULLS},
    {{0}},
};

static bool is_order_key(const Expr *argument)
{
    bool is_key = argument->kind == EXPR_CALL && argument->function == order_key_functions;
    for (uint32_t i = ORDER_KEY + 1; is_key && i < argument->argument_count; i++)
        is_key = argument->arguments[i]->kind == EXPR_LITERAL;
    return is_key;
}

void aggregate_format_arguments(const Expr *const *arguments, uint32_t count, const TimeZone *zone,
                                Buffer *out)
{
    for (uint32_t i = 0; i < count; i++) {
        const bool is_key = is_order_key(arguments[i]);
        const bool is_first_key = is_key && (i == 0 || !is_order_key(arguments[i - 1]));
        buffer_print(out, is_first_key ? ") WITHIN GROUP (ORDER BY " : i ? ", " : "");
        expr_format(is_key ? arguments[i]->arguments[ORDER_KEY] : arguments[i], zone, out);
        if (is_key && vector_integer(arguments[i]->arguments[ORDER_DESCENDS]->literal, 0)) {
            buffer_print(out, " DESC");
        }
    }
    buffer_append_byte(out, ')');
}

static Status check_order(ExprContext *context, const AggregateFunction *function, const char *name,
                          const Expr *const *arguments, uint32_t count, uint32_t key_count)
{
    if (function->order == TAKES_NO_KEY && key_count) {
        /* Another overload of mode has a key in the place of its argument. */
        return FAIL(context->error,
                    name_equal(name, "mode") ? ERROR_INVALID_WITHIN_GROUP_EXPRESSION
                                             : ERROR_INVALID_SQL_SYNTAX,
                    "this call of %s does not take WITHIN GROUP", name);
    }
    if (function->order == NEEDS_ONE_KEY && key_count != 1) {
        return FAIL(context->error, ERROR_INVALID_WITHIN_GROUP_EXPRESSION,
                    "%s needs WITHIN GROUP (ORDER BY ...) with one key", name);
    }
    for (uint32_t i = count; i < count + key_count; i++) {
        const Expr *const *parts = arguments[i]->arguments;
        const bool is_distinct = vector_integer(parts[ORDER_PARTS]->literal, 0);
        if (!is_distinct || (count && expr_equal(parts[ORDER_KEY], arguments[0]))) continue;
        return FAIL(context->error, ERROR_INVALID_WITHIN_GROUP_EXPRESSION,
                    "with DISTINCT, %s can be ordered only by its own argument", name);
    }
    return STATUS_OK;
}

static const Expr **append_order(ExprContext *context, const Expr *const *arguments,
                                 uint32_t *count, const Expr *const *keys, uint32_t key_count)
{
    const Expr **all =
        ARENA_ARRAY(context->arena, const Expr *, *count + ORDER_PARTS * key_count, context->error);
    if (!all) return NULL;
    memcpy(all, arguments, *count * sizeof *all);
    for (uint32_t i = 0; i < key_count; i++, *count += ORDER_PARTS) {
        memcpy(all + *count, keys[i]->arguments, ORDER_PARTS * sizeof *all);
    }
    return all;
}

const Aggregate *aggregate_resolve(ExprContext *context, const char *name,
                                   const Expr *const *arguments, uint32_t count, bool ignore_nulls)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!arguments[i]) return NULL;
    }
    uint32_t key_count = 0;
    for (; count && is_order_key(arguments[count - 1]); count--)
        key_count++;
    const AggregateFunction *function = find_overload(name, arguments, count);
    if (!function) return refuse_unknown_function(context, name);
    TRY_OR_NULL(check_order(context, function, name, arguments, count, key_count));
    const Usage *usage = &function->usage;
    const Expr **cast = usage_apply(context, usage, name, arguments, count);
    if (cast && ignore_nulls) {
        if (!function->takes_ignore_nulls) {
            return REFUSE(context, ERROR_INVALID_SQL_SYNTAX, "%s does not take IGNORE NULLS", name);
        }
        const Expr *const pair[] = {cast[0], expr_boolean(context, true)};
        count = COUNT_OF(pair);
        cast = pair[1] ? usage_apply(context, usage, name, pair, count) : NULL;
    }
    if (cast && key_count) cast = append_order(context, cast, &count, arguments + count, key_count);
    if (!cast) return NULL;

    Aggregate aggregate = {
        .name = arena_text(context->arena, usage_name(usage), context->error),
        .type = usage_result(usage, cast),
        .argument_count = count,
        .arguments = cast,
        .key_count = key_count,
        .methods = function->methods,
        .details = function,
        .runtime = context->runtime,
    };
    if (!aggregate.name) return NULL;
    if (function->resolve(context, &aggregate, cast) != STATUS_OK) {
        error_locate(context->error, context->sql_position);
        return NULL;
    }
    return arena_copy(context->arena, &aggregate, sizeof aggregate, context->error);
}

Vector *aggregate_create_result(const Aggregate *aggregate, States states, Arena *scratch,
                                Error *error)
{
    Vector *result = vector_create(aggregate->type, states.count, scratch, error);
    if (!result) return NULL;
    memset(result->values, 0, states.count * type_width(aggregate->type));
    TRY_OR_NULL(vector_add_nulls(result, scratch, error));
    return result;
}

Status aggregate_fold_argument(ExprContext *context, const Aggregate *aggregate,
                               const Expr **argument)
{
    if (!expr_is_constant(*argument)) {
        return FAIL(context->error, ERROR_DATATYPE_MISMATCH,
                    "an argument of %s that must be a constant is not", aggregate->name);
    }
    NEED(*argument = expr_literal(context, evaluate_constant(context, *argument)));
    return STATUS_OK;
}

Status feed_of(const Vector *vector, Arena *scratch, Feed *out, Error *error)
{
    const Vector *flat = vector->form == VECTOR_FLAT ? vector : vector->base;
    *out = (Feed){flat->values, flat->nulls};
    if (vector->form == VECTOR_DICTIONARY) out->indices = vector->indices;
    if (vector->form == VECTOR_CONSTANT) {
        NEED(out->indices = ARENA_NEW(scratch, uint32_t, vector->count, error));
    }
    return STATUS_OK;
}
