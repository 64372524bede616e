/* moments.c: the shape of one variable's distribution, and how two variables go together.
 *
 * States hold sums of powers of the deviations from a running mean, updated and merged by the
 * formulas of Welford and Pebay, so large values do not cancel out. */
#include "expr/aggregate_function.h"

#include <math.h>

typedef struct {
    double count, mean, second, third, fourth;
} Moments;

static Status moments_update(const Aggregate *aggregate, const Vector *const *arguments,
                             States states, Arena *arena, Arena *scratch, Error *error)
{
    const Vector *input = vector_flatten(arguments[0], scratch, error);
    NEED(input);
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(input, row)) continue;
        Moments *sums = state_at(states, row);
        const double gap = ((const double *)input->values)[row] - sums->mean;
        const double step = gap / ++sums->count, gap2 = gap * gap, step2 = step * step;
        sums->mean += step;
        sums->second += gap * (gap - step);
        sums->third = sums->third - 3 * step * sums->second + gap * (gap2 - step2);
        sums->fourth = sums->fourth - 4 * step * sums->third - 6 * step2 * sums->second +
                       gap * (gap * gap2 - step * step2);
    }
    return STATUS_OK;
}

static Moments combine_moments(Moments left, Moments right)
{
    if (left.count == 0 || right.count == 0) return left.count == 0 ? right : left;
    const double n = left.count, m = right.count;
    const double gap = right.mean - left.mean, step = gap / (n + m), spread = gap * step * n * m;
    return (Moments){
        .count = n + m,
        .mean = left.mean + step * m,
        .second = left.second + right.second + spread,
        .third = left.third + right.third + spread * step * (n - m) +
                 3 * step * (n * right.second - m * left.second),
        .fourth = left.fourth + right.fourth + spread * step * step * (n * n - n * m + m * m) +
                  6 * step * step * (n * n * right.second + m * m * left.second) +
                  4 * step * (n * right.third - m * left.third),
    };
}

static Status moments_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                            Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        Moments *sums = state_at(states, row);
        *sums = combine_moments(*sums, *(const Moments *)(sources[row] + states.offset));
    }
    return STATUS_OK;
}

enum { SKEWNESS, KURTOSIS };

static Status moments_finish(const Aggregate *aggregate, States states, Arena *scratch,
                             const Vector **out, Error *error)
{
    Vector *result = aggregate_create_result(aggregate, states, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        const Moments *sums = state_at(states, row);
        const double square = sums->second * sums->second;
        result->nulls[row] = sums->second == 0;
        if (result->nulls[row]) continue;
        ((double *)result->values)[row] =
            aggregate_variant(aggregate) == SKEWNESS
                ? sqrt(sums->count) * sums->third / sqrt(square * sums->second)
                : sums->count * sums->fourth / square - 3;
    }
    return STATUS_OK;
}

static const AggregateMethods moments_methods = {moments_update, moments_merge, moments_finish};

static Status resolve_moments(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = sizeof(Moments);
    return STATUS_OK;
}

/* Pairs. As in SQL's regression functions, y is the first argument and x the second. */

typedef struct {
    double count, mean_y, mean_x, yy, xx, xy;
} Pairs;

static Status pairs_update(const Aggregate *aggregate, const Vector *const *arguments,
                           States states, Arena *arena, Arena *scratch, Error *error)
{
    const Vector *ys = vector_flatten(arguments[0], scratch, error);
    const Vector *xs = vector_flatten(arguments[1], scratch, error);
    NEED(ys && xs);
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(ys, row) || vector_is_null(xs, row)) continue;
        Pairs *sums = state_at(states, row);
        const double y = ((const double *)ys->values)[row], x = ((const double *)xs->values)[row];
        const double gap_y = y - sums->mean_y, gap_x = x - sums->mean_x;
        sums->mean_y += gap_y / ++sums->count;
        sums->mean_x += gap_x / sums->count;
        sums->yy += gap_y * (y - sums->mean_y);
        sums->xx += gap_x * (x - sums->mean_x);
        sums->xy += gap_y * (x - sums->mean_x);
    }
    return STATUS_OK;
}

static Pairs combine_pairs(Pairs left, Pairs right)
{
    if (left.count == 0 || right.count == 0) return left.count == 0 ? right : left;
    const double count = left.count + right.count, share = right.count / count;
    const double gap_y = right.mean_y - left.mean_y, gap_x = right.mean_x - left.mean_x;
    return (Pairs){
        .count = count,
        .mean_y = left.mean_y + gap_y * share,
        .mean_x = left.mean_x + gap_x * share,
        .yy = left.yy + right.yy + gap_y * gap_y * left.count * share,
        .xx = left.xx + right.xx + gap_x * gap_x * left.count * share,
        .xy = left.xy + right.xy + gap_y * gap_x * left.count * share,
    };
}

static Status pairs_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                          Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        Pairs *sums = state_at(states, row);
        *sums = combine_pairs(*sums, *(const Pairs *)(sources[row] + states.offset));
    }
    return STATUS_OK;
}

enum { COVAR_POP, COVAR_SAMP, CORR, SLOPE, INTERCEPT, R2, SXX, SYY, SXY };

/* False where the statistic is undefined. */
static bool pair_statistic(const Pairs *sums, int statistic, double *out)
{
    const double correlation = sums->xy / sqrt(sums->xx * sums->yy);
    switch (statistic) {
    case COVAR_POP:
        *out = sums->xy / sums->count;
        return sums->count > 0;
    case COVAR_SAMP:
        *out = sums->xy / (sums->count - 1);
        return sums->count > 1;
    case CORR:
        *out = correlation;
        return sums->count > 1;
    case SLOPE:
        *out = sums->xy / sums->xx;
        return sums->xx != 0;
    case INTERCEPT:
        *out = sums->mean_y - sums->xy / sums->xx * sums->mean_x;
        return sums->xx != 0;
    case R2:
        *out = sums->yy == 0 ? 1 : correlation * correlation;
        return sums->xx != 0;
    default:
        *out = statistic == SXX ? sums->xx : statistic == SYY ? sums->yy : sums->xy;
        return sums->count > 0;
    }
}

static Status pairs_finish(const Aggregate *aggregate, States states, Arena *scratch,
                           const Vector **out, Error *error)
{
    const int statistic = aggregate_variant(aggregate);
    Vector *result = aggregate_create_result(aggregate, states, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        const Pairs *sums = state_at(states, row);
        if (statistic == CORR && sums->count > 1 && sums->xx * sums->yy == 0) {
            return FAIL(error, ERROR_DIVIDE_BY_ZERO, "corr divides by zero: a side never varies");
        }
        result->nulls[row] = !pair_statistic(sums, statistic, (double *)result->values + row);
    }
    return STATUS_OK;
}

static const AggregateMethods pairs_methods = {pairs_update, pairs_merge, pairs_finish};

static Status resolve_pairs(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = sizeof(Pairs);
    return STATUS_OK;
}

/* clang-format off */
const AggregateFunction moment_aggregates[] = {
    {{"skewness", "x double", "double", "The skewness of a population."},
     &moments_methods, resolve_moments, SKEWNESS},
    {{"kurtosis", "x double", "double", "The excess kurtosis of a population."},
     &moments_methods, resolve_moments, KURTOSIS},
    {{"covar_pop", "y double, x double", "double", "The covariance of a population."},
     &pairs_methods, resolve_pairs, COVAR_POP},
    {{"covar_samp", "y double, x double", "double", "The covariance of a sample."},
     &pairs_methods, resolve_pairs, COVAR_SAMP},
    {{"corr", "y double, x double", "double", "Pearson's correlation."},
     &pairs_methods, resolve_pairs, CORR},
    {{"regr_slope", "y double, x double", "double", "The slope of the line of least squares."},
     &pairs_methods, resolve_pairs, SLOPE},
    {{"regr_intercept", "y double, x double", "double", "That line's y where x is 0."},
     &pairs_methods, resolve_pairs, INTERCEPT},
    {{"regr_r2", "y double, x double", "double", "That line's coefficient of determination."},
     &pairs_methods, resolve_pairs, R2},
    {{"regr_sxx", "y double, x double", "double", "The sum of the squared deviations of x."},
     &pairs_methods, resolve_pairs, SXX},
    {{"regr_syy", "y double, x double", "double", "The sum of the squared deviations of y."},
     &pairs_methods, resolve_pairs, SYY},
    {{"regr_sxy", "y double, x double", "double", "The sum of the products of the deviations."},
     &pairs_methods, resolve_pairs, SXY},
    {{0}},
};
/* clang-format on */
