/* summing.c: counts, sums, means and variances. */
#include "base/decimal.h"
#include "expr/aggregate_function.h"
#include "expr/call.h"
#include "expr/coercion.h"

#include <math.h>

static Status count_update(const Aggregate *aggregate, const Vector *const *arguments,
                           States states, Arena *arena, Arena *scratch, Error *error)
{
    uint8_t *skipped = NULL;
    for (uint32_t i = 0; i < aggregate->argument_count; i++) {
        Feed feed;
        TRY(feed_of(arguments[i], scratch, &feed, error));
        if (!feed.nulls) continue;
        if (!skipped) NEED(skipped = arena_allocate_zeroed(scratch, states.count, error));
        for (uint32_t row = 0; row < states.count; row++) {
            skipped[row] |= feed.nulls[feed.indices ? feed.indices[row] : row];
        }
    }
    if (states.all_same) {
        uint32_t count = states.count;
        for (uint32_t row = 0; skipped && row < states.count; row++)
            count -= skipped[row];
        *(int64_t *)state_at(states, 0) += count;
        return STATUS_OK;
    }
    for (uint32_t row = 0; row < states.count; row++) {
        *(int64_t *)(states.groups[row] + states.offset) += !(skipped && skipped[row]);
    }
    return STATUS_OK;
}

static Status count_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                          Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        *(int64_t *)state_at(states, row) += *(const int64_t *)(sources[row] + states.offset);
    }
    return STATUS_OK;
}

static Status count_finish(const Aggregate *aggregate, States states, Arena *scratch,
                           const Vector **out, Error *error)
{
    Vector *result = vector_create(aggregate->type, states.count, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        ((int64_t *)result->values)[row] = *(const int64_t *)state_at(states, row);
    }
    return STATUS_OK;
}

static const AggregateMethods count_methods = {count_update, count_merge, count_finish};

static Status resolve_count(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = sizeof(int64_t);
    aggregate->is_portable = true;
    return STATUS_OK;
}

static Status resolve_count_if(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    const Expr *unknown = expr_null(context, type_of(TYPE_BOOLEAN));
    NEED(arguments[0] = expr_form(context, EXPR_OR, EXPRS(arguments[0], unknown)));
    return resolve_count(context, aggregate, arguments);
}

/* The variant of sum and avg. */
enum { MEAN = 1, NULL_ON_OVERFLOW = 2, OF_SECOND = 4 };

/* The count of a sum that has overflowed: whatever is added, it stays negative. */
#define OVERFLOWED INT64_MIN

static bool sums_doubles(const Aggregate *aggregate)
{
    return aggregate->arguments[0]->type->id == TYPE_DOUBLE;
}

static void add_sum(Sum *sum, Sum other, bool doubles)
{
    bool overflow = sum->count < 0 || other.count < 0;
    if (doubles) {
        sum->floating += other.floating;
    } else {
        overflow |= __builtin_add_overflow(sum->exact, other.exact, &sum->exact);
    }
    sum->count = overflow ? OVERFLOWED : sum->count + other.count;
}

static Status refuse_overflow(const Aggregate *aggregate, Error *error)
{
    ErrorClass error_class = ERROR_ARITHMETIC_OVERFLOW;
    if (aggregate_variant(aggregate) & MEAN) error_class = ERROR_NUMERIC_VALUE_OUT_OF_RANGE;
    if (type_is_interval(aggregate->type)) error_class = ERROR_INTERVAL_ARITHMETIC_OVERFLOW;
    error_set(error, error_class, "%s is out of the range of %s", aggregate->name,
              type_name(aggregate->type).text);
    error_hint(error, "try_%s gives NULL instead", aggregate->name);
    error_locate(error, aggregate->arguments[0]->sql_position);
    return STATUS_FAILED;
}

static Status sum_update(const Aggregate *aggregate, const Vector *const *arguments, States states,
                         Arena *arena, Arena *scratch, Error *error)
{
    const Vector *input = arguments[0];
    if (input->type->storage == STORAGE_INT128 &&
        (aggregate_variant(aggregate) & NULL_ON_OVERFLOW)) {
        /* The dense loop would not tell which group overflowed. */
        for (uint32_t row = 0; row < states.count; row++) {
            if (vector_is_null(input, row)) continue;
            add_sum(state_at(states, row), (Sum){{vector_integer(input, row)}, 1}, false);
        }
        return STATUS_OK;
    }
    Feed feed;
    TRY(feed_of(input, scratch, &feed, error));
    if (KERNELS(aggregate->runtime, expr_kernels)->sum(input->type->storage, feed, states)) {
        return STATUS_OK;
    }
    return refuse_overflow(aggregate, error);
}

static Status sum_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                        Arena *arena, Error *error)
{
    const bool doubles = sums_doubles(aggregate);
    for (uint32_t row = 0; row < states.count; row++) {
        add_sum(state_at(states, row), *(const Sum *)(sources[row] + states.offset), doubles);
    }
    return STATUS_OK;
}

static bool finish_exact(const Aggregate *aggregate, const Sum *sum, Int128 *out)
{
    const Type *type = aggregate->type;
    *out = sum->exact;
    if (sum->count < 0 || !decimal_fits(*out, DECIMAL_MAX_PRECISION)) return false;
    if (aggregate_variant(aggregate) & MEAN) {
        const int shift = type->scale - aggregate->arguments[0]->type->scale;
        if (!decimal_divide(*out, shift, sum->count, ROUND_HALF_UP, out)) return false;
    }
    return type->id == TYPE_DECIMAL ? decimal_fits(*out, type->precision)
                                    : storage_holds(type, *out);
}

static Status sum_finish(const Aggregate *aggregate, States states, Arena *scratch,
                         const Vector **out, Error *error)
{
    const int variant = aggregate_variant(aggregate);
    Vector *result = aggregate_create_result(aggregate, states, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        const Sum *sum = state_at(states, row);
        Int128 exact;
        if (sum->count == 0) {
            result->nulls[row] = 1;
        } else if (aggregate->type->id == TYPE_DOUBLE) {
            const double total = sums_doubles(aggregate) ? sum->floating : (double)sum->exact;
            ((double *)result->values)[row] = variant & MEAN ? total / (double)sum->count : total;
        } else if (aggregate->type->id == TYPE_BIGINT && sum->count > 0 &&
                   sum->exact == (int64_t)sum->exact) {
            ((int64_t *)result->values)[row] = (int64_t)sum->exact;
        } else if (finish_exact(aggregate, sum, &exact)) {
            vector_set_integer(result, row, exact);
        } else {
            if (!(variant & NULL_ON_OVERFLOW)) return refuse_overflow(aggregate, error);
            result->nulls[row] = 1;
        }
    }
    return STATUS_OK;
}

static const AggregateMethods sum_methods = {sum_update, sum_merge, sum_finish};

static Status resolve_sum(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    const bool mean = aggregate_variant(aggregate) & MEAN;
    const Type *given = arguments[0]->type, *summed = given, *type = type_of(TYPE_DOUBLE);
    if (given->id == TYPE_DECIMAL) {
        const int precision = MIN(given->precision + (mean ? 4 : 10), DECIMAL_MAX_PRECISION);
        const int scale = MIN(given->scale + (mean ? 4 : 0), DECIMAL_MAX_PRECISION);
        NEED(type = type_decimal(precision, scale, context->arena, context->error));
    } else if (type_is_interval(given)) {
        type = mean ? type_of(given->id) : given;
        if (given->id == TYPE_INTERVAL_YEAR_MONTH) {
            NEED(arguments[0] = expr_coerce(context, arguments[0], type_of(given->id)));
            summed = type_of(TYPE_BIGINT);
        }
    } else if (type_is_integer(given)) {
        summed = type_of(TYPE_BIGINT);
        if (!mean) type = summed;
    } else {
        summed = type;
    }
    NEED(arguments[0] = expr_coerce(context, arguments[0], summed));
    aggregate->type = type;
    aggregate->state_size = sizeof(Sum);
    aggregate->is_portable = true;
    return STATUS_OK;
}

/* The mean of one of two arguments, in the rows that have both. */
static Status resolve_paired_mean(ExprContext *context, Aggregate *aggregate,
                                  const Expr **arguments)
{
    const bool of_second = aggregate_variant(aggregate) & OF_SECOND;
    const Expr *value = arguments[of_second];
    NEED(arguments[0] = expr_form(context, EXPR_CASE,
                                  EXPRS(expr_is_null(context, arguments[!of_second]),
                                        expr_null(context, value->type), value)));
    aggregate->argument_count = 1;
    return resolve_sum(context, aggregate, arguments);
}

/* Welford's running mean and sum of squared deviations, which large values do not cancel out. */
typedef struct {
    double count, mean, squares;
} Spread;

static Status spread_update(const Aggregate *aggregate, const Vector *const *arguments,
                            States states, Arena *arena, Arena *scratch, Error *error)
{
    const Vector *input = vector_flatten(arguments[0], scratch, error);
    NEED(input);
    const double *values = input->values;
    for (uint32_t row = 0; row < states.count; row++) {
        if (input->nulls && input->nulls[row]) continue;
        Spread *spread = state_at(states, row);
        const double deviation = values[row] - spread->mean, step = deviation / ++spread->count;
        spread->mean += step;
        spread->squares += deviation * (deviation - step);
    }
    return STATUS_OK;
}

static Status spread_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                           Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        const Spread *other = (const Spread *)(sources[row] + states.offset);
        Spread *spread = state_at(states, row);
        if (spread->count == 0 || other->count == 0) {
            if (spread->count == 0) *spread = *other;
            continue;
        }
        const double distance = other->mean - spread->mean;
        const double step = distance / (spread->count + other->count);
        spread->mean += step * other->count;
        spread->squares += other->squares + distance * step * spread->count * other->count;
        spread->count += other->count;
    }
    return STATUS_OK;
}

/* The variant of the variances. */
enum { OF_SAMPLE = 1, ROOT = 2 };

static Status spread_finish(const Aggregate *aggregate, States states, Arena *scratch,
                            const Vector **out, Error *error)
{
    const int variant = aggregate_variant(aggregate);
    Vector *result = aggregate_create_result(aggregate, states, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        const Spread *spread = state_at(states, row);
        const double freedom = spread->count - (variant & OF_SAMPLE);
        result->nulls[row] = freedom <= 0;
        const double variance = spread->squares / MAX(freedom, 1);
        ((double *)result->values)[row] = variant & ROOT ? sqrt(variance) : variance;
    }
    return STATUS_OK;
}

static const AggregateMethods spread_methods = {spread_update, spread_merge, spread_finish};

static Status resolve_spread(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = sizeof(Spread);
    aggregate->is_portable = true;
    return STATUS_OK;
}

/* clang-format off */
const AggregateFunction summing_aggregates[] = {
    {{"count", "value any...?", "bigint", "The rows in which no argument is NULL."},
     &count_methods, resolve_count},
    {{"count_if", "condition boolean", "bigint", "The rows for which it is true."},
     &count_methods, resolve_count_if},
    {{"sum", "x numeric", "number", "The sum."}, &sum_methods, resolve_sum},
    {{"sum", "x interval", "same", "The sum."}, &sum_methods, resolve_sum},
    {{"avg mean", "x numeric", "number", "The mean."}, &sum_methods, resolve_sum, MEAN},
    {{"avg mean", "x interval", "interval", "The mean."}, &sum_methods, resolve_sum, MEAN},
    {{"try_sum", "x numeric", "number", "The sum, or NULL on overflow."},
     &sum_methods, resolve_sum, NULL_ON_OVERFLOW},
    {{"try_avg", "x numeric", "number", "The mean, or NULL on overflow."},
     &sum_methods, resolve_sum, MEAN | NULL_ON_OVERFLOW},
    {{"try_sum", "x interval", "same", "The sum, or NULL on overflow."},
     &sum_methods, resolve_sum, NULL_ON_OVERFLOW},
    {{"try_avg", "x interval", "interval", "The mean, or NULL on overflow."},
     &sum_methods, resolve_sum, MEAN | NULL_ON_OVERFLOW},
    {{"regr_count", "y numeric, x numeric", "bigint", "The rows in which neither is NULL."},
     &count_methods, resolve_count},
    {{"regr_avgx", "y numeric, x numeric", "number", "The mean of x in those rows."},
     &sum_methods, resolve_paired_mean, MEAN | OF_SECOND},
    {{"regr_avgy", "y numeric, x numeric", "number", "The mean of y in those rows."},
     &sum_methods, resolve_paired_mean, MEAN},
    {{"var_samp variance", "x double", "double", "The variance of a sample."},
     &spread_methods, resolve_spread, OF_SAMPLE},
    {{"var_pop", "x double", "double", "The variance of a population."},
     &spread_methods, resolve_spread},
    {{"stddev_samp stddev std", "x double", "double", "The standard deviation of a sample."},
     &spread_methods, resolve_spread, OF_SAMPLE | ROOT},
    {{"stddev_pop", "x double", "double", "The standard deviation of a population."},
     &spread_methods, resolve_spread, ROOT},
    {{0}},
};
/* clang-format on */
