/* percentiles.c: the values at given ranks.
 *
 * A state keeps every value, as a double like Spark, so even percentile_approx is exact. After
 * resolution, the arguments are the value, the literal fractions, and what the variant says. */
#include "base/decimal.h"
#include "column/builder.h"
#include "expr/aggregate_function.h"
#include "expr/coercion.h"

#include <math.h>

enum {
    WEIGHTED,    /* Interpolates. There may be a frequency. */
    CONTINUOUS,  /* Interpolates. There is whether the order descends, */
    DISCRETE,    /* as here, where the result is one of the values. */
    APPROXIMATE, /* Likewise, and of their type. There may be an accuracy. */
};

typedef struct {
    double value;
    int64_t frequency;
} Sample;

typedef struct {
    LIST(Sample) samples;
    int64_t total;
} Samples;

static Status add_sample(Samples *state, Sample sample, Arena *arena, Error *error)
{
    if (sample.frequency < 0) {
        return FAIL(error, ERROR_NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION,
                    "a frequency of percentile is negative: %lld", (long long)sample.frequency);
    }
    if (__builtin_add_overflow(state->total, sample.frequency, &state->total)) {
        return FAIL(error, ERROR_ARITHMETIC_OVERFLOW, "the frequencies add up to too much");
    }
    return LIST_APPEND(arena, error, &state->samples, sample);
}

static double double_of(const Vector *vector, uint32_t row)
{
    if (type_is_floating(vector->type)) return vector_double(vector, row);
    const Int128 value = vector_integer(vector, row);
    return vector->type->id == TYPE_DECIMAL ? decimal_to_double(value, -vector->type->scale)
                                            : (double)(int64_t)value;
}

static Status percentile_update(const Aggregate *aggregate, const Vector *const *arguments,
                                States states, Arena *arena, Arena *scratch, Error *error)
{
    const bool weighted = aggregate_variant(aggregate) == WEIGHTED && aggregate->argument_count > 2;
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(arguments[0], row) || (weighted && vector_is_null(arguments[2], row))) {
            continue;
        }
        const Sample sample = {double_of(arguments[0], row),
                               weighted ? (int64_t)vector_integer(arguments[2], row) : 1};
        TRY(add_sample(state_at(states, row), sample, arena, error));
    }
    return STATUS_OK;
}

static Status percentile_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                               Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        const Samples *other = (const Samples *)(sources[row] + states.offset);
        Samples *state = state_at(states, row);
        if (state->samples.count == 0) {
            *state = *other;
            continue;
        }
        for (uint32_t i = 0; i < other->samples.count; i++) {
            TRY(add_sample(state, other->samples.items[i], arena, error));
        }
    }
    return STATUS_OK;
}

static bool comes_before(double left, double right)
{
    return left < right || (isnan(right) && !isnan(left));
}

/* Moves the samples before `pivot`, or else those not after it, to the front. Gives their number,
 * and adds up their frequencies. No branch depends on the values. */
static uint32_t partition(Sample *samples, uint32_t count, double pivot, bool with_equal,
                          int64_t *weight)
{
    uint32_t front = 0;
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Sample sample = samples[i];
        const bool moves =
            with_equal ? !comes_before(pivot, sample.value) : comes_before(sample.value, pivot);
        samples[i] = samples[front];
        samples[front] = sample;
        front += moves;
        sum += moves * sample.frequency;
    }
    *weight = sum;
    return front;
}

/* Quickselect. `rank` counts from 0 and is below the total. The samples change their places. */
static double value_at_rank(Samples *state, int64_t rank)
{
    Sample *samples = state->samples.items;
    uint32_t count = state->samples.count;
    for (uint64_t draw = 0;;) {
        draw = hash_mix(draw, count);
        const double pivot = samples[(draw >> 32) * count >> 32].value;
        int64_t lower_weight, equal_weight;
        const uint32_t lower = partition(samples, count, pivot, false, &lower_weight);
        if (rank < lower_weight) {
            count = lower;
            continue;
        }
        const uint32_t equal =
            partition(samples + lower, count - lower, pivot, true, &equal_weight);
        rank -= lower_weight + equal_weight;
        if (rank < 0) return pivot;
        samples += lower + equal;
        count -= lower + equal;
    }
}

static double value_at(Samples *state, double position, bool descending)
{
    const int64_t last = state->total - 1;
    const int64_t rank = position >= (double)last ? last : (int64_t)MAX(position, 0);
    return value_at_rank(state, descending ? last - rank : rank);
}

static double find_percentile(const Aggregate *aggregate, Samples *state, double fraction)
{
    const int variant = aggregate_variant(aggregate);
    const bool descending = (variant == CONTINUOUS || variant == DISCRETE) &&
                            vector_integer(aggregate->arguments[2]->literal, 0);
    if (variant == DISCRETE || variant == APPROXIMATE) {
        return value_at(state, ceil(fraction * (double)state->total) - 1, descending);
    }
    const double position = fraction * (double)(state->total - 1);
    const double below = floor(position), above = ceil(position);
    const double first = value_at(state, below, descending);
    const double second = below == above ? first : value_at(state, above, descending);
    return first == second ? first : (above - position) * first + (position - below) * second;
}

static Status append_result(Builder *builder, double value, Error *error)
{
    const Type *type = builder->vector.type;
    if (type->id == TYPE_DOUBLE) return builder_append_value(builder, &value, error);
    if (type->id == TYPE_FLOAT) return builder_append_value(builder, &(float){(float)value}, error);
    if (type->id != TYPE_DECIMAL) {
        return builder_append_integer(builder, value >= 0x1p63 ? INT64_MAX : (int64_t)value, error);
    }
    const ShortestDecimal shortest = decimal_from_double(value, false);
    Int128 unscaled;
    const bool fits = decimal_rescale(shortest.digits, shortest.exponent + type->scale,
                                      ROUND_HALF_UP, &unscaled) &&
                      decimal_fits(unscaled, type->precision);
    return fits ? builder_append_integer(builder, unscaled, error)
                : builder_append_null(builder, error);
}

/* The doubles of a literal that is one, or an array of them. */
static Span fractions_of(const Vector *literal, const Vector **doubles)
{
    const bool is_array = literal->type->id == TYPE_ARRAY;
    *doubles = is_array ? literal->children[0] : literal;
    return is_array ? *(const Span *)literal->values : (Span){0, 1};
}

static Status percentile_finish(const Aggregate *aggregate, States states, Arena *scratch,
                                const Vector **out, Error *error)
{
    const Vector *fractions;
    const Span span = fractions_of(aggregate->arguments[1]->literal, &fractions);
    Builder *result = builder_create(aggregate->type, states.count, scratch, error);
    NEED(result);
    Builder *values = result->children ? result->children[0] : result;
    for (uint32_t row = 0; row < states.count; row++) {
        Samples *state = state_at(states, row);
        if (state->total == 0 || span.length == 0) {
            TRY(builder_append_null(result, error));
            continue;
        }
        for (uint32_t i = span.offset; i < span.offset + span.length; i++) {
            const double value = find_percentile(aggregate, state, vector_double(fractions, i));
            TRY(append_result(values, value, error));
        }
        if (values != result) TRY(builder_close_row(result, error));
    }
    *out = &result->vector;
    return STATUS_OK;
}

static const AggregateMethods methods = {percentile_update, percentile_merge, percentile_finish};

static Status resolve_fractions(ExprContext *context, Aggregate *aggregate, const Expr **fractions)
{
    const Type *type = type_of(TYPE_DOUBLE);
    if ((*fractions)->type->id == TYPE_ARRAY) {
        NEED(type = type_array(type, context->arena, context->error));
        NEED(aggregate->type = type_array(aggregate->type, context->arena, context->error));
    }
    const bool converts = cast_is_implicit((*fractions)->type, type);
    if (converts) {
        NEED(*fractions = expr_coerce(context, *fractions, type));
        TRY(aggregate_fold_argument(context, aggregate, fractions));
    }
    bool is_valid = converts && !vector_is_null((*fractions)->literal, 0);
    const Vector *doubles = NULL;
    const Span span = is_valid ? fractions_of((*fractions)->literal, &doubles) : (Span){0};
    for (uint32_t i = span.offset; i < span.offset + span.length; i++) {
        const double fraction = vector_double(doubles, i);
        is_valid &= !vector_is_null(doubles, i) && fraction >= 0 && fraction <= 1;
    }
    if (is_valid) return STATUS_OK;
    return FAIL(context->error, ERROR_DATATYPE_MISMATCH, "%s takes fractions from 0 to 1",
                aggregate->name);
}

static Status resolve_percentile(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    const bool keeps_type = aggregate_variant(aggregate) == APPROXIMATE;
    const Type *type = arguments[0]->type;
    if (type->id == TYPE_STRING || type->id == TYPE_VOID) {
        NEED(arguments[0] = expr_coerce(context, arguments[0], type = type_of(TYPE_DOUBLE)));
    }
    if (!type_is_numeric(type) && !type_is_interval(type) &&
        !(keeps_type && type_is_datetime(type))) {
        return FAIL(context->error, ERROR_DATATYPE_MISMATCH, "%s does not apply to %s",
                    aggregate->name, type_name(type).text);
    }
    aggregate->type = keeps_type ? type : type_of(type_is_interval(type) ? type->id : TYPE_DOUBLE);
    aggregate->state_size = sizeof(Samples);
    aggregate->grows = true;
    return resolve_fractions(context, aggregate, &arguments[1]);
}

static Status resolve_approximate(ExprContext *context, Aggregate *aggregate,
                                  const Expr **arguments)
{
    if (aggregate->argument_count > 2) {
        TRY(aggregate_fold_argument(context, aggregate, &arguments[2]));
        const Vector *accuracy = arguments[2]->literal;
        if (vector_is_null(accuracy, 0) || vector_integer(accuracy, 0) < 1 ||
            vector_integer(accuracy, 0) > INT32_MAX) {
            return FAIL(context->error, ERROR_DATATYPE_MISMATCH,
                        "the accuracy of %s is from 1 to %d", aggregate->name, INT32_MAX);
        }
    }
    aggregate->argument_count = 2;
    return resolve_percentile(context, aggregate, arguments);
}

static Status resolve_median(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    const Expr **pair = ARENA_ARRAY(context->arena, const Expr *, 2, context->error);
    NEED(aggregate->arguments = pair);
    aggregate->argument_count = 2;
    pair[0] = arguments[0];
    NEED(pair[1] = expr_literal(context, vector_of_value(type_of(TYPE_DOUBLE), &(double){0.5},
                                                         context->arena, context->error)));
    return resolve_percentile(context, aggregate, pair);
}

static Status resolve_ordered(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    const Expr *fraction = arguments[0];
    arguments[0] = arguments[1 + ORDER_KEY];
    arguments[1] = fraction;
    arguments[2] = arguments[1 + ORDER_DESCENDS];
    aggregate->argument_count = 3;
    return resolve_percentile(context, aggregate, arguments);
}

/* clang-format off */
const AggregateFunction percentile_aggregates[] = {
    {{"median", "x any", "double or interval", "The middle value, or the mean of the middle two."},
     &methods, resolve_median, WEIGHTED},
    {{"percentile", "x any, fractions any, frequency integral?", "double, interval or array",
      "The interpolated value at a fraction from 0 to 1, or at each of an array."},
     &methods, resolve_percentile, WEIGHTED},
    {{"percentile_approx approx_percentile", "x any, fractions any, accuracy integral?",
      "value or array", "The least value with at least that fraction at or below it. It is exact."},
     &methods, resolve_approximate, APPROXIMATE},
    {{"percentile_cont", "fractions any", "double or interval",
      "With WITHIN GROUP (ORDER BY x): the interpolated value at that fraction."},
     &methods, resolve_ordered, CONTINUOUS, .order = NEEDS_ONE_KEY},
    {{"percentile_disc", "fractions any", "double or interval",
      "With WITHIN GROUP (ORDER BY x): the first value that reaches that fraction."},
     &methods, resolve_ordered, DISCRETE, .order = NEEDS_ONE_KEY},
    {{0}},
};
/* clang-format on */
