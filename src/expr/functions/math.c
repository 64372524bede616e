/* math.c: rounding, and the functions of real numbers. */
#include "base/decimal.h"
#include "expr/coercion.h"
#include "expr/function.h"
#include "expr/functions/java_numbers.h"

#include <float.h>
#include <math.h>

static Status apply_math(Call *call)
{
    double (*math)(double) = call->expr->function->math;
    const double *values = call_values(call->arguments[0]);
    double *results = call->result->values;
    for (uint32_t row = 0; row < call->count; row++)
        results[row] = math(values[row]);
    return STATUS_OK;
}

/* NULL from the asymptote down, which the variant gives. */
ROW_KERNEL(logarithm)
{
    const double value = call_double(call, 0, row);
    if (value <= call->variant) return return_null(call, row);
    return return_double(call, row, call->expr->function->math(value));
}

ROW_KERNEL(logarithm_in_base)
{
    const double base = call_double(call, 0, row), value = call_double(call, 1, row);
    if (base <= 0 || value <= 0) return return_null(call, row);
    return return_double(call, row, log(value) / log(base));
}

ROW_KERNEL(power)
{
    /* Unlike C, Java gives NaN for 1 to a power that is not finite. */
    const double base = call_double(call, 0, row), exponent = call_double(call, 1, row);
    return return_double(call, row,
                         fabs(base) == 1 && !isfinite(exponent) ? NAN : pow(base, exponent));
}

ROW_KERNEL(angle)
{
    /* Adding 0 turns -0 into it. */
    return return_double(call, row,
                         atan2(call_double(call, 0, row) + 0, call_double(call, 1, row) + 0));
}

ROW_KERNEL(hypotenuse)
{
    return return_double(call, row, hypot(call_double(call, 0, row), call_double(call, 1, row)));
}

static double sign(double value)
{
    return value > 0 ? 1 : value < 0 ? -1 : value;
}

ROW_KERNEL(sign_of_interval)
{
    return return_double(call, row, sign((double)call_integer(call, 0, row)));
}

/* The C library's own may miss an exact root: that of 27. */
static double cube_root(double value)
{
    return (double)cbrtl(value);
}

/* As Spark computes it, which differs from log2 in the last digit. */
static double binary_logarithm(double value)
{
    return log(value) / M_LN2;
}

static double cotangent(double value)
{
    return 1 / tan(value);
}

static double secant(double value)
{
    return 1 / cos(value);
}

static double cosecant(double value)
{
    return 1 / sin(value);
}

static double degrees(double value)
{
    return value * (180 / M_PI);
}

static double radians(double value)
{
    return value * (M_PI / 180);
}

enum { CONSTANT_PI, CONSTANT_E };

static const Expr *resolve_constant(Resolution *call)
{
    ExprContext *context = call->context;
    const double value = call->function->variant == CONSTANT_PI ? M_PI : M_E;
    return expr_literal(
        context, vector_of_value(type_of(TYPE_DOUBLE), &value, context->arena, context->error));
}

ROW_KERNEL(factorial)
{
    int64_t factor = call_integer(call, 0, row), product = 1;
    if (factor < 0 || factor > 20) return return_null(call, row);
    for (; factor > 1; factor--)
        product *= factor;
    return return_integer(call, row, product);
}

ROW_KERNEL(width_bucket)
{
    double numbers[3];
    for (uint32_t i = 0; i < COUNT_OF(numbers); i++) {
        numbers[i] = type_is_interval(call_type(call, i)) ? (double)call_integer(call, i, row)
                                                          : call_double(call, i, row);
    }
    const double value = numbers[0], start = numbers[1], end = numbers[2];
    const int64_t count = call_integer(call, 3, row);
    if (count <= 0 || count == INT64_MAX || isnan(value) || start == end || !isfinite(start) ||
        !isfinite(end)) {
        return return_null(call, row);
    }
    if (start < end ? value < start : value > start) return return_integer(call, row, 0);
    if (start < end ? value >= end : value <= end) return return_integer(call, row, count + 1);
    return return_integer(call, row,
                          (Int128)java_long((double)count * (value - start) / (end - start)) + 1);
}

static const Expr *resolve_interval_bucket(Resolution *call)
{
    const TypeId id = call->arguments[0]->type->id;
    if (call->arguments[1]->type->id != id || call->arguments[2]->type->id != id)
        return refuse_types(call);
    return resolved(call, type_of(TYPE_BIGINT));
}

ROW_KERNEL(bit_count)
{
    return return_integer(call, row, __builtin_popcountll((uint64_t)call_integer(call, 0, row)));
}

ROW_KERNEL(bit_get)
{
    const int64_t position = call_integer(call, 1, row);
    if (position < 0 || position >= 8 * (int64_t)type_width(call_type(call, 0))) {
        return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE, "a %s has no bit %s",
                    type_name(call_type(call, 0)).text, call_show(call, 1, row).text);
    }
    return return_integer(call, row, call_integer(call, 0, row) >> position & 1);
}

/* In what follows, the variant is a Rounding. */

/* No number has digits that far from its point. */
enum { PLACES_LIMIT = 400 };

static int call_places(const Call *call, uint32_t row)
{
    const int64_t places = call_integer_or(call, 1, row, 0);
    return (int)MIN(MAX(places, -PLACES_LIMIT), PLACES_LIMIT);
}

/* What is rounded is the decimal that the double prints as, so 2.675 goes up. */
ROW_KERNEL(round_floating)
{
    const double value = call_double(call, 0, row);
    if (!isfinite(value)) return return_double(call, row, value);
    const int places = call_places(call, row);
    if (places >= 0 && places <= DBL_DIG && call->result->type->id == TYPE_DOUBLE) {
        /* Well away from a half, the error of this product cannot change the outcome. */
        const double unit = (double)(int64_t)powers_of_ten[places], scaled = value * unit;
        const double nearest = rint(scaled) + 0;
        if (fabs(scaled) < 0x1p40 && fabs(scaled - nearest) < 0.499)
            return return_double(call, row, nearest / unit);
    }
    const ShortestDecimal shortest = decimal_from_double(value, false);
    const int exponent = MAX(shortest.exponent, -places);
    Int128 digits;
    decimal_rescale(shortest.digits, shortest.exponent - exponent, (Rounding)call->variant,
                    &digits);
    return return_double(call, row,
                         call->result->type->id == TYPE_FLOAT
                             ? decimal_to_float(digits, exponent)
                             : decimal_to_double(digits, exponent));
}

ROW_KERNEL(round_exact)
{
    const Type *type = call->result->type;
    const Rounding rounding = (Rounding)call->variant;
    const int scale = call_type(call, 0)->scale, places = MIN(call_places(call, row), scale);
    Int128 value = call_wide(call, 0, row);
    const bool decimal = type->id == TYPE_DECIMAL;
    if (decimal_rescale(value, places - scale, rounding, &value) &&
        decimal_rescale(value, type->scale - places, rounding, &value) &&
        (decimal ? decimal_fits(value, type->precision) : storage_holds(type, value))) {
        return return_integer(call, row, value);
    }
    return FAIL(call->error, decimal ? ERROR_NUMERIC_VALUE_OUT_OF_RANGE : ERROR_ARITHMETIC_OVERFLOW,
                "%s, rounded, does not fit in %s", call_show(call, 0, row).text,
                type_name(type).text);
}

static Status round_number(Call *call)
{
    return type_is_floating(call_type(call, 0)) ? round_floating(call) : round_exact(call);
}

static const Expr *resolve_round(Resolution *call)
{
    int64_t places = 0;
    if (call->count > 1) {
        const Vector *given = constant_argument(call, 1);
        if (!given) return NULL;
        if (!vector_is_null(given, 0)) places = (int64_t)vector_integer(given, 0);
    }
    const Type *type = call->arguments[0]->type;
    if (type->id == TYPE_DECIMAL) {
        /* Rounding up may add a digit. */
        const int scale = (int)MAX(MIN(places, type->scale), 0);
        const int64_t precision = MAX(type_whole_digits(type), -places) + 1 + scale;
        type = type_decimal((int)MIN(precision, DECIMAL_MAX_PRECISION), scale, call->context->arena,
                            call->context->error);
    }
    return resolved(call, type);
}

ROW_KERNEL(round_to_bigint)
{
    const double given = call_double(call, 0, row);
    const double value = call->variant == ROUND_FLOOR ? floor(given) : ceil(given);
    return return_integer(call, row, java_long(value));
}

static Status round_directed(Call *call)
{
    return type_is_floating(call_type(call, 0)) ? round_to_bigint(call) : round_exact(call);
}

static const Expr *resolve_round_directed(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr *value = call->arguments[0];
    const Type *type = value->type;
    if (call->count > 1 && !expr_is_constant(call->arguments[1])) {
        return REFUSE(context, ERROR_NON_FOLDABLE_ARGUMENT, "the places of %s must be a constant",
                      call->name);
    }
    if (call->count == 1) {
        if (type->id != TYPE_DECIMAL) return resolved(call, type_of(TYPE_BIGINT));
        return type->scale ? resolve_round(call) : value;
    }
    call->arguments[0] = expr_as_decimal(context, value);
    return call->arguments[0] ? resolve_round(call) : NULL;
}

#define OF_DOUBLE(names, function, description)                                                    \
    {                                                                                              \
        {names, "x double", "double", description}, apply_math, SAFE, .math = (function)           \
    }

/* clang-format off */
const ScalarFunction math_functions[] = {
    {{"round", "x numeric, places int = 0", "number", "Rounds halves away from zero."},
     round_number, 0, resolve_round, ROUND_HALF_UP},
    {{"bround", "x numeric, places int = 0", "number", "Rounds halves to the even neighbour."},
     round_number, 0, resolve_round, ROUND_HALF_EVEN},
    {{"floor", "x numeric, places int?", "bigint or decimal", "Rounds down."},
     round_directed, 0, resolve_round_directed, ROUND_FLOOR},
    {{"ceil ceiling", "x numeric, places int?", "bigint or decimal", "Rounds up."},
     round_directed, 0, resolve_round_directed, ROUND_CEILING},
    OF_DOUBLE("rint", rint, "The nearest whole number; of two, the even one."),
    OF_DOUBLE("sign signum", sign, "-1, 0 or 1."),
    {{"sign signum", "x interval", "double", "-1, 0 or 1."}, sign_of_interval, SAFE},

    {{"pow power", "base double, exponent double", "double", "The power."}, power, SAFE},
    OF_DOUBLE("sqrt", sqrt, "The square root."),
    OF_DOUBLE("cbrt", cube_root, "The cube root."),
    OF_DOUBLE("exp", exp, "e to that power."),
    OF_DOUBLE("expm1", expm1, "exp(x) - 1."),
    {{"ln log", "x double", "double", "The natural logarithm."}, logarithm, SAFE, .math = log},
    {{"log", "base double, x double", "double", "The logarithm."}, logarithm_in_base, SAFE},
    {{"log2", "x double", "double", "The logarithm in base 2."},
     logarithm, SAFE, .math = binary_logarithm},
    {{"log10", "x double", "double", "The logarithm in base 10."}, logarithm, SAFE, .math = log10},
    {{"log1p", "x double", "double", "ln(1 + x)."}, logarithm, SAFE, .variant = -1, .math = log1p},

    OF_DOUBLE("sin", sin, "The sine."),
    OF_DOUBLE("cos", cos, "The cosine."),
    OF_DOUBLE("tan", tan, "The tangent."),
    OF_DOUBLE("cot", cotangent, "The cotangent."),
    OF_DOUBLE("sec", secant, "The secant."),
    OF_DOUBLE("csc", cosecant, "The cosecant."),
    OF_DOUBLE("asin", asin, "The inverse sine."),
    OF_DOUBLE("acos", acos, "The inverse cosine."),
    OF_DOUBLE("atan", atan, "The inverse tangent."),
    OF_DOUBLE("sinh", sinh, "The hyperbolic sine."),
    OF_DOUBLE("cosh", cosh, "The hyperbolic cosine."),
    OF_DOUBLE("tanh", tanh, "The hyperbolic tangent."),
    OF_DOUBLE("asinh", asinh, "The inverse hyperbolic sine."),
    OF_DOUBLE("acosh", acosh, "The inverse hyperbolic cosine."),
    OF_DOUBLE("atanh", atanh, "The inverse hyperbolic tangent."),
    OF_DOUBLE("degrees", degrees, "Radians as degrees."),
    OF_DOUBLE("radians", radians, "Degrees as radians."),
    {{"atan2", "y double, x double", "double", "The angle of the point (x, y)."}, angle, SAFE},
    {{"hypot", "x double, y double", "double", "sqrt(x * x + y * y)."}, hypotenuse, SAFE},
    {{"pi", "", "double", "3.14159..."}, .resolve = resolve_constant, .variant = CONSTANT_PI},
    {{"e", "", "double", "2.71828..."}, .resolve = resolve_constant, .variant = CONSTANT_E},

    {{"width_bucket", "x double, start double, end double, count bigint", "bigint",
      "Which of so many equal ranges holds it, from 1; 0 before the start."}, width_bucket, SAFE},
    {{"width_bucket", "x interval, start interval, end interval, count bigint", "bigint",
      "The same for intervals of one kind."}, width_bucket, SAFE, resolve_interval_bucket},
    {{"factorial", "n int", "bigint", "n!, or NULL outside 0 to 20."}, factorial, SAFE},
    {{"bit_count", "x integral", "int", "How many of 64 bits are set."}, bit_count, SAFE},
    {{"bit_count", "x boolean", "int", "1 for true."}, bit_count, SAFE | CASTS_NOTHING},
    {{"bit_get getbit", "x integral, position int", "tinyint", "One bit; 0 is the lowest."}, bit_get},
    {{0}},
};
/* clang-format on */
