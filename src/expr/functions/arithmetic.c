/* arithmetic.c: the operators on numbers and bits. */
#include "base/decimal.h"
#include "expr/coercion.h"
#include "expr/function.h"
#include "expr/functions/timespan.h"

#include <math.h>

static Status refuse_operands(Call *call, uint32_t row, ErrorClass error_class, const char *problem)
{
    static const char *const symbols[] = {"+", "-", "*", "/", "%"};
    static const char *const lenient[] = {"add", "subtract", "multiply", "divide", "mod"};
    if (call->flags & LENIENT) return return_null(call, row);
    error_set(call->error, error_class, "%s %s %s %s", call_show(call, 0, row).text,
              symbols[call->variant], call_show(call, 1, row).text, problem);
    error_hint(call->error, "try_%s gives NULL instead", lenient[call->variant]);
    return STATUS_FAILED;
}

static Status refuse_zero(Call *call, uint32_t row)
{
    const bool divides = call->variant == OPERATOR_DIVIDE;
    return refuse_operands(call, row, divides ? ERROR_DIVIDE_BY_ZERO : ERROR_REMAINDER_BY_ZERO,
                           "divides by zero");
}

static Status refuse_overflow(Call *call, uint32_t row)
{
    const Type *type = call->result->type;
    ErrorClass error_class = ERROR_ARITHMETIC_OVERFLOW;
    if (type->storage <= STORAGE_INT16) error_class = ERROR_BINARY_ARITHMETIC_OVERFLOW;
    if (type->id == TYPE_DECIMAL) error_class = ERROR_NUMERIC_VALUE_OUT_OF_RANGE;
    if (type_is_interval(type)) error_class = ERROR_INTERVAL_ARITHMETIC_OVERFLOW;
    return refuse_operands(call, row, error_class, "is out of the range of its type");
}

/* These three give the answer for any operands, and the errors. The dense loops go first. */

ROW_KERNEL(integer_arithmetic)
{
    const Int128 left = call_integer(call, 0, row), right = call_integer(call, 1, row);
    Int128 value;
    if (call->variant == OPERATOR_ADD) {
        value = left + right;
    } else if (call->variant == OPERATOR_SUBTRACT) {
        value = left - right;
    } else if (call->variant == OPERATOR_MULTIPLY) {
        value = left * right;
    } else if (right == 0) {
        return refuse_zero(call, row);
    } else {
        value = call->variant == OPERATOR_DIVIDE ? left / right : left % right;
    }
    if (!storage_holds(call->result->type, value)) return refuse_overflow(call, row);
    return return_integer(call, row, value);
}

ROW_KERNEL(floating_division)
{
    const double left = call_double(call, 0, row), right = call_double(call, 1, row);
    if (right == 0) return refuse_zero(call, row);
    return return_double(call, row,
                         call->variant == OPERATOR_DIVIDE ? left / right : fmod(left, right));
}

ROW_KERNEL(decimal_arithmetic)
{
    const Type *type = call->result->type;
    const Int128 left = call_wide(call, 0, row), right = call_wide(call, 1, row);
    const int left_scale = call_type(call, 0)->scale, right_scale = call_type(call, 1)->scale;
    const int finer = MAX(left_scale, right_scale);
    const bool whole = type->id == TYPE_BIGINT;
    Int128 value;
    bool fits = true;
    if (call->variant <= OPERATOR_SUBTRACT) {
        fits = decimal_add(left, finer - left_scale, call->variant == OPERATOR_ADD ? right : -right,
                           finer - right_scale, finer - type->scale, &value);
    } else if (call->variant == OPERATOR_MULTIPLY) {
        fits = decimal_multiply(left, right, left_scale + right_scale - type->scale, &value);
    } else if (right == 0) {
        return refuse_zero(call, row);
    } else if (call->variant == OPERATOR_DIVIDE) {
        fits = decimal_divide(left, type->scale + right_scale - left_scale, right,
                              whole ? ROUND_TOWARD_ZERO : ROUND_HALF_UP, &value);
    } else {
        value = decimal_remainder(left, right_scale - left_scale, right);
    }
    fits = fits && (whole ? storage_holds(type, value) : decimal_fits(value, type->precision));
    return fits ? return_integer(call, row, value) : refuse_overflow(call, row);
}

/* Gives whether a dense loop applies and has done the work. */
static bool try_dense_decimals(const Call *call)
{
    const ExprKernels *kernels = KERNELS(call->runtime, expr_kernels);
    const Type *left = call_type(call, 0), *right = call_type(call, 1), *type = call->result->type;
    Operands operands = call_operands(call);
    ArithmeticLoop loop = kernels->of[type->storage]->arithmetic[call->variant];
    if (call->variant <= OPERATOR_SUBTRACT) {
        if (!type_equal(left, type) || !type_equal(right, type)) return false;
    } else if (call->variant != OPERATOR_MULTIPLY || left->scale + right->scale != type->scale) {
        return false;
    } else if (left->storage != right->storage) {
        if (left->storage == STORAGE_INT64) operands = operands_swapped(operands);
        loop = kernels->multiply_int128_by_int64;
    } else if (left->storage != type->storage) {
        loop = kernels->multiply_int64_by_int64;
    }
    return loop(operands, call->result->values);
}

static Status arithmetic(Call *call)
{
    const Type *type = call_type(call, 0);
    if (type->id == TYPE_DECIMAL) {
        return try_dense_decimals(call) ? STATUS_OK : decimal_arithmetic(call);
    }
    const StorageLoops *loops = KERNELS(call->runtime, expr_kernels)->of[type->storage];
    if (loops->arithmetic[call->variant](call_operands(call), call->result->values)) {
        return STATUS_OK;
    }
    return type_is_floating(type) ? floating_division(call) : integer_arithmetic(call);
}

/* A negative remainder moves up by a positive divisor; a negative divisor leaves it. */
ROW_KERNEL(positive_remainder)
{
    const Type *type = call->result->type;
    if (type_is_floating(type)) {
        const double right = call_double(call, 1, row);
        if (right == 0) return refuse_zero(call, row);
        const double value = fmod(call_double(call, 0, row), right);
        return return_double(call, row, value < 0 ? fmod(value + right, right) : value);
    }
    Int128 right = call_wide(call, 1, row);
    if (right == 0) return refuse_zero(call, row);
    const int shift = call_type(call, 1)->scale - call_type(call, 0)->scale;
    Int128 value = decimal_remainder(call_wide(call, 0, row), shift, right);
    if (value < 0 && right > 0) {
        if (!decimal_rescale(right, MAX(-shift, 0), ROUND_HALF_UP, &right)) {
            return refuse_overflow(call, row);
        }
        value += right;
    } else if (value < 0 && (type->id == TYPE_INT || type->id == TYPE_BIGINT) &&
               !storage_holds(type, value + right)) {
        /* Spark adds a negative divisor too, which shows only where the sum wraps around. */
        value = (value + right + ((Int128)1 << 8 * type_width(type))) % right;
    }
    if (type->id == TYPE_DECIMAL && !decimal_fits(value, type->precision)) {
        return refuse_overflow(call, row);
    }
    return return_integer(call, row, value);
}

static Status coerce_operands(Resolution *call, const Type *left, const Type *right)
{
    const Type *const types[] = {left, right};
    for (int i = 0; i < 2; i++) {
        /* In try_add, a string that is no number gives NULL too. */
        const bool tries = call->flags & LENIENT && call->arguments[i]->type->id == TYPE_STRING;
        NEED(call->arguments[i] = expr_cast(call->context, call->arguments[i], types[i],
                                            tries ? CAST_TRY : CAST_IMPLICIT));
    }
    return STATUS_OK;
}

/* Past 38 digits, the scale gives way, but not below 6. */
static const Expr *resolve_decimals(Resolution *call, Operator operation)
{
    const Type *left = call->arguments[0]->type, *right = call->arguments[1]->type;
    const int left_whole = type_whole_digits(left), right_whole = type_whole_digits(right);
    int scale = MAX(left->scale, right->scale), whole = MIN(left_whole, right_whole);
    if (operation <= OPERATOR_SUBTRACT) {
        whole = MAX(left_whole, right_whole) + 1;
    } else if (operation == OPERATOR_MULTIPLY) {
        whole = left_whole + right_whole + 1;
        scale = left->scale + right->scale;
    } else if (operation == OPERATOR_DIVIDE) {
        whole = left_whole + right->scale;
        scale = MAX(6, left->scale + right->precision + 1);
    }
    if (whole + scale > DECIMAL_MAX_PRECISION) {
        scale = MAX(DECIMAL_MAX_PRECISION - whole, MIN(scale, 6));
    } else if (operation <= OPERATOR_MULTIPLY) {
        call->flags |= SAFE;
    }
    const Type *type = type_decimal(MIN(whole + scale, DECIMAL_MAX_PRECISION), scale,
                                    call->context->arena, call->context->error);
    if (type && operation <= OPERATOR_SUBTRACT && cast_is_lossless(left, type) &&
        cast_is_lossless(right, type)) {
        TRY_OR_NULL(coerce_operands(call, type, type));
    }
    return resolved(call, type);
}

/* Casts the operands to one type of number, or each to a DECIMAL. */
static Status unify_numbers(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr *left = call->arguments[0], *right = call->arguments[1];
    const Type *common;
    TRY(type_common(left->type, right->type, context->arena, &common, context->error));
    const bool has_void = left->type->id == TYPE_VOID || right->type->id == TYPE_VOID;
    if (common && common->id == TYPE_VOID) common = type_of(TYPE_DOUBLE);
    if (!common || !type_is_numeric(common)) NEED(refuse_types(call));
    if (!common || common->id != TYPE_DECIMAL || has_void) {
        return coerce_operands(call, common, common);
    }
    return coerce_operands(call, expr_decimal_type(context, left),
                           expr_decimal_type(context, right));
}

static bool involves_time(const Type *type)
{
    return type_is_datetime(type) || type_is_any_interval(type);
}

static const Expr *resolve_arithmetic(Resolution *call)
{
    const Operator operation = (Operator)call->function->variant;
    if (involves_time(call->arguments[0]->type) || involves_time(call->arguments[1]->type)) {
        return resolve_time_arithmetic(call, operation);
    }
    TRY_OR_NULL(unify_numbers(call));
    const Type *type = call->arguments[0]->type;
    if (type->id == TYPE_DECIMAL) return resolve_decimals(call, operation);
    if (operation == OPERATOR_DIVIDE) {
        type = type_of(TYPE_DOUBLE);
        TRY_OR_NULL(coerce_operands(call, type, type));
    } else if (operation <= OPERATOR_MULTIPLY && type_is_floating(type)) {
        call->flags |= SAFE;
    }
    return resolved(call, type);
}

static const Expr *resolve_whole_division(Resolution *call)
{
    const Type *bigint = type_of(TYPE_BIGINT), *type = call->arguments[0]->type;
    if (type_is_interval(type) && type->id == call->arguments[1]->type->id) {
        /* As counts of their finest unit. */
        TRY_OR_NULL(coerce_operands(call, type_of(type->id), type_of(type->id)));
        if (type->id == TYPE_INTERVAL_YEAR_MONTH)
            TRY_OR_NULL(coerce_operands(call, bigint, bigint));
        return resolved(call, bigint);
    }
    for (uint32_t i = 0; i < 2; i++) {
        type = call->arguments[i]->type;
        if (!type_is_integer(type) && type->id != TYPE_VOID) continue;
        call->arguments[i] = expr_coerce(call->context, call->arguments[i], bigint);
        if (!call->arguments[i]) return NULL;
    }
    TRY_OR_NULL(unify_numbers(call));
    return type_is_floating(call->arguments[0]->type) ? refuse_types(call) : resolved(call, bigint);
}

enum { NEGATE, ABSOLUTE };

ROW_KERNEL(change_sign)
{
    const Type *type = call->result->type;
    if (type_is_floating(type)) {
        const double value = call_double(call, 0, row);
        return return_double(call, row, call->variant == NEGATE ? -value : fabs(value));
    }
    Int128 value = call_wide(call, 0, row);
    if (call->variant == NEGATE || value < 0) value = -value;
    if (storage_holds(type, value)) return return_integer(call, row, value);
    return FAIL(call->error, ERROR_ARITHMETIC_OVERFLOW, "%s has no opposite of type %s",
                call_show(call, 0, row).text, type_name(type).text);
}

static const Expr *resolve_as_argument(Resolution *call)
{
    return call->arguments[0];
}

enum { BIT_AND, BIT_OR, BIT_XOR, BIT_NOT, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_RIGHT_UNSIGNED };

ROW_KERNEL(bitwise)
{
    const int64_t left = call_integer(call, 0, row), right = call_integer_or(call, 1, row, 0);
    const int bits = call->result->type->id == TYPE_BIGINT ? 64 : 32;
    const int distance = (int)(right & (bits - 1));
    switch (call->variant) {
    case BIT_AND:
        return return_integer(call, row, left & right);
    case BIT_OR:
        return return_integer(call, row, left | right);
    case BIT_XOR:
        return return_integer(call, row, left ^ right);
    case BIT_NOT:
        return return_integer(call, row, ~left);
    case SHIFT_LEFT:
        return return_integer(call, row, (uint64_t)left << distance);
    case SHIFT_RIGHT:
        return return_integer(call, row, left >> distance);
    default:
        return return_integer(call, row, ((uint64_t)left & UINT64_MAX >> (64 - bits)) >> distance);
    }
}

static const Expr *resolve_bitwise(Resolution *call)
{
    if (call->arguments[0]->type->id == TYPE_VOID && call->arguments[1]->type->id == TYPE_VOID) {
        return expr_null(call->context, type_of(TYPE_INT));
    }
    TRY_OR_NULL(unify_numbers(call));
    const Type *type = call->arguments[0]->type;
    return type_is_integer(type) ? resolved(call, type) : refuse_types(call);
}

#define OPERANDS "left any, right any"

/* clang-format off */
const ScalarFunction arithmetic_functions[] = {
    {{"+", OPERANDS, "number or time", "The sum."},
     arithmetic, 0, resolve_arithmetic, OPERATOR_ADD},
    {{"-", OPERANDS, "number or time", "The difference."},
     arithmetic, 0, resolve_arithmetic, OPERATOR_SUBTRACT},
    {{"*", OPERANDS, "number or interval", "The product."},
     arithmetic, 0, resolve_arithmetic, OPERATOR_MULTIPLY},
    {{"/", OPERANDS, "number or interval", "The quotient; of integers, a double."},
     arithmetic, 0, resolve_arithmetic, OPERATOR_DIVIDE},
    {{"% mod", OPERANDS, "number", "The remainder, with the sign of the dividend."},
     arithmetic, 0, resolve_arithmetic, OPERATOR_REMAINDER},
    {{"div", OPERANDS, "bigint", "The whole part of the quotient."},
     arithmetic, 0, resolve_whole_division, OPERATOR_DIVIDE},
    {{"pmod", OPERANDS, "number", "The remainder, not negative for a positive divisor."},
     positive_remainder, 0, resolve_arithmetic, OPERATOR_REMAINDER},
    {{"try_add", OPERANDS, "number or time", "The sum, or NULL on overflow."},
     arithmetic, LENIENT, resolve_arithmetic, OPERATOR_ADD},
    {{"try_subtract", OPERANDS, "number or time", "The difference, or NULL on overflow."},
     arithmetic, LENIENT, resolve_arithmetic, OPERATOR_SUBTRACT},
    {{"try_multiply", OPERANDS, "number or interval", "The product, or NULL on overflow."},
     arithmetic, LENIENT, resolve_arithmetic, OPERATOR_MULTIPLY},
    {{"try_divide", OPERANDS, "number or interval", "The quotient, or NULL for a divisor of 0."},
     arithmetic, LENIENT, resolve_arithmetic, OPERATOR_DIVIDE},
    {{"try_mod", OPERANDS, "number", "The remainder, or NULL for a divisor of 0."},
     arithmetic, LENIENT, resolve_arithmetic, OPERATOR_REMAINDER},

    {{"negative", "x numeric", "same", "The opposite."}, change_sign, .variant = NEGATE},
    {{"negative", "x interval", "same", "The opposite."}, change_sign, .variant = NEGATE},
    {{"positive", "x numeric", "same", "The value itself."}, .resolve = resolve_as_argument},
    {{"positive", "x interval", "same", "The value itself."}, .resolve = resolve_as_argument},
    {{"positive", "x calendar_interval", "same", "The value itself."},
     .resolve = resolve_as_argument},
    {{"abs", "x numeric", "same", "The magnitude."}, change_sign, .variant = ABSOLUTE},
    {{"abs", "x interval", "same", "The magnitude."}, change_sign, .variant = ABSOLUTE},

    {{"&", OPERANDS, "integer", "The bits set in both."}, bitwise, SAFE, resolve_bitwise, BIT_AND},
    {{"|", OPERANDS, "integer", "The bits set in either."}, bitwise, SAFE, resolve_bitwise, BIT_OR},
    {{"^", OPERANDS, "integer", "The bits that differ."}, bitwise, SAFE, resolve_bitwise, BIT_XOR},
    {{"~", "x integral", "same", "The other bits."}, bitwise, SAFE, .variant = BIT_NOT},
    {{"shiftleft <<", "x int, bits int", "same", "Shifts left."},
     bitwise, SAFE, .variant = SHIFT_LEFT},
    {{"shiftleft <<", "x bigint, bits int", "same", "Shifts left."},
     bitwise, SAFE, .variant = SHIFT_LEFT},
    {{"shiftright >>", "x int, bits int", "same", "Shifts right, keeping the sign."},
     bitwise, SAFE, .variant = SHIFT_RIGHT},
    {{"shiftright >>", "x bigint, bits int", "same", "Shifts right, keeping the sign."},
     bitwise, SAFE, .variant = SHIFT_RIGHT},
    {{"shiftrightunsigned >>>", "x int, bits int", "same", "Shifts right, filling with zeros."},
     bitwise, SAFE, .variant = SHIFT_RIGHT_UNSIGNED},
    {{"shiftrightunsigned >>>", "x bigint, bits int", "same", "Shifts right, filling with zeros."},
     bitwise, SAFE, .variant = SHIFT_RIGHT_UNSIGNED},
    {{0}},
};
/* clang-format on */
