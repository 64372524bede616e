#include "expr/cast.h"

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/time_zone.h"
#include "column/value_text.h"
#include "expr/coercion.h"
#include "expr/variant_cast.h"

#include <float.h>
#include <math.h>

static Status refuse_value(Call *call, uint32_t row, ErrorClass error_class, const char *reason)
{
    /* Messages are costly, and TRY_CAST may discard millions. */
    if (call->flags & LENIENT) return return_null(call, row);
    const bool assigns = call->variant == CAST_ASSIGNMENT;
    error_set(call->error, assigns ? ERROR_CAST_OVERFLOW_IN_TABLE_INSERT : error_class,
              "the %s %s %s %s", type_name(call_type(call, 0)).text, call_show(call, 0, row).text,
              reason, type_name(call->result->type).text);
    error_hint(call->error, "try_cast gives NULL for such a value");
    return STATUS_FAILED;
}

static Status refuse_malformed(Call *call, uint32_t row)
{
    const bool interval = type_is_interval(call->result->type);
    return refuse_value(call, row,
                        interval ? ERROR_INVALID_INTERVAL_FORMAT : ERROR_CAST_INVALID_INPUT,
                        "is not a valid");
}

static Status refuse_overflow(Call *call, uint32_t row)
{
    const bool decimal = call->result->type->id == TYPE_DECIMAL;
    return refuse_value(call, row, decimal ? ERROR_NUMERIC_VALUE_OUT_OF_RANGE : ERROR_CAST_OVERFLOW,
                        "does not fit in");
}

ROW_KERNEL(from_string)
{
    const Type *type = call->result->type;
    const Text text = call_text(call, 0, row);
    void *value = (char *)call->result->values + row * type_width(type);
    if (parse_value(text, type, call->runtime->time_zone, value)) return STATUS_OK;
    if (type->id == TYPE_INTERVAL_CALENDAR) return return_null(call, row);
    if (type->id != TYPE_DECIMAL || !is_decimal_text(text)) return refuse_malformed(call, row);
    Int128 whole;
    if (parse_decimal(text, DECIMAL_MAX_PRECISION, 0, &whole)) return refuse_overflow(call, row);
    return refuse_value(call, row, ERROR_NUMERIC_OUT_OF_SUPPORTED_RANGE, "has too many digits for");
}

ROW_KERNEL(to_string)
{
    format_value(call->arguments[0], row, call->runtime->time_zone, call->text);
    return return_written(call, row);
}

ROW_KERNEL(to_boolean)
{
    const bool floating = type_is_floating(call_type(call, 0));
    return return_integer(call, row,
                          floating ? call_double(call, 0, row) != 0 : call_wide(call, 0, row) != 0);
}

/* As a number, a timestamp counts seconds, and an interval the last of its units. */
static int numeric_scale(const Type *type)
{
    const bool seconds =
        type->id == TYPE_TIMESTAMP || (type_is_interval(type) && type->last_unit == UNIT_SECOND);
    return seconds ? 6 : type->scale;
}

static int64_t numeric_unit(const Type *type)
{
    const bool coarse = type_is_interval(type) && type->last_unit != UNIT_SECOND;
    return coarse ? interval_units[type->last_unit].size : 1;
}

/* Stores value * 10^exponent in a type that is kept as an integer. */
static inline Status return_scaled(Call *call, uint32_t row, Int128 value, int exponent,
                                   Rounding rounding)
{
    const Type *type = call->result->type;
    const int shift = exponent + numeric_scale(type);
    if (shift != 0 && !decimal_rescale(value, shift, rounding, &value)) {
        return refuse_overflow(call, row);
    }
    const bool fits = type->id == TYPE_DECIMAL ? decimal_fits(value, type->precision)
                                               : storage_holds(type, value);
    return fits ? return_integer(call, row, value) : refuse_overflow(call, row);
}

ROW_KERNEL(exact_to_exact)
{
    const Type *from = call_type(call, 0), *to = call->result->type;
    Int128 value = call_wide(call, 0, row);
    if (type_is_interval(from)) value /= numeric_unit(from);
    Rounding rounding = from->id == TYPE_TIMESTAMP ? ROUND_FLOOR : ROUND_TOWARD_ZERO;
    if (to->id == TYPE_DECIMAL || type_is_interval(to)) rounding = ROUND_HALF_UP;

    /* An interval keeps a fraction of its last unit, though it does not show it. */
    int exponent = -numeric_scale(from);
    Int128 product;
    for (; __builtin_mul_overflow(value, numeric_unit(to), &product); exponent++)
        value /= 10;
    return return_scaled(call, row, product, exponent, rounding);
}

ROW_KERNEL(exact_to_floating)
{
    const Int128 value = call_wide(call, 0, row);
    /* Spark rounds a timestamp's microseconds to a double before it divides them. */
    if (call_type(call, 0)->id == TYPE_TIMESTAMP)
        return return_double(call, row, (double)value / MICROS_PER_SECOND);
    const int exponent = -numeric_scale(call_type(call, 0));
    return return_double(call, row,
                         call->result->type->id == TYPE_FLOAT ? decimal_to_float(value, exponent)
                                                              : decimal_to_double(value, exponent));
}

ROW_KERNEL(floating_to_decimal)
{
    const double value = call_double(call, 0, row);
    if (!isfinite(value)) return return_null(call, row);
    const ShortestDecimal shortest = decimal_from_double(value, false);
    return return_scaled(call, row, shortest.digits, shortest.exponent, ROUND_HALF_UP);
}

/* Also to TIMESTAMP. */
ROW_KERNEL(floating_to_integer)
{
    const Type *type = call->result->type;
    double value = call_double(call, 0, row);
    if (type->id == TYPE_TIMESTAMP) {
        if (!isfinite(value)) return refuse_malformed(call, row);
        value *= MICROS_PER_SECOND;
    }
    /* Spark compares as doubles, in which the greatest BIGINT is 2^63. */
    if (!(fabs(value) <= 0x1p63)) return refuse_overflow(call, row);
    const int64_t whole = value == 0x1p63 ? INT64_MAX : (int64_t)value;
    return storage_holds(type, whole) ? return_integer(call, row, whole)
                                      : refuse_overflow(call, row);
}

ROW_KERNEL(double_to_float)
{
    return return_double(call, row, call_double(call, 0, row));
}

ROW_KERNEL(datetime_to_datetime)
{
    const TypeId from = call_type(call, 0)->id, to = call->result->type->id;
    const TimeZone *zone = call->runtime->time_zone;
    int64_t local = call_integer(call, 0, row);
    if (from == TYPE_TIMESTAMP) local = time_zone_to_local(zone, local);
    if (from == TYPE_DATE && !micros_from_days(local, 0, &local)) return refuse_overflow(call, row);
    if (to == TYPE_DATE) return return_integer(call, row, floor_divide(local, MICROS_PER_DAY));
    return return_integer(call, row, to == TYPE_TIMESTAMP ? time_zone_to_utc(zone, local) : local);
}

ROW_KERNEL(interval_to_interval)
{
    const int64_t value = call_integer(call, 0, row);
    return return_integer(call, row, value - value % numeric_unit(call->result->type));
}

/* For a cast between exact types that cannot fail, with at most 18 digits in the input and in the
 * factor. */
static Status widen_exact(Call *call, const Vector *input, int shift)
{
    const ExprKernels *kernels = KERNELS(call->runtime, expr_kernels);
    const Storage from = input->type->storage, to = call->result->type->storage;
    int64_t *values = input->values;
    if (from != STORAGE_INT64) {
        NEED(values = ARENA_ARRAY(call->scratch, int64_t, call->count, call->error));
        kernels->of[from]->to_int64(input->values, call->count, values);
    }
    if (to == STORAGE_INT64 && shift == 0) {
        call->result->values = values;
        return STATUS_OK;
    }
    const int64_t factor = (int64_t)powers_of_ten[shift];
    const ArithmeticLoop multiply = to == STORAGE_INT64
                                        ? kernels->of[to]->arithmetic[OPERATOR_MULTIPLY]
                                        : kernels->multiply_int64_by_int64;
    multiply((Operands){values, &factor, false, true, call->count}, call->result->values);
    return STATUS_OK;
}

/* Integers below 2^53 and the powers of ten in 64 bits are exact as doubles, so one division rounds
 * correctly. */
static Status narrow_decimal_to_double(Call *call, const Vector *input)
{
    const ExprKernels *kernels = KERNELS(call->runtime, expr_kernels);
    const int64_t *values = input->values;
    uint64_t bits = 0;
    for (uint32_t row = 0; row < call->count; row++)
        bits |= (uint64_t)(values[row] ^ values[row] >> 63);
    if (bits >> DBL_MANT_DIG) return exact_to_floating(call);

    double *unscaled = ARENA_ARRAY(call->scratch, double, call->count, call->error);
    NEED(unscaled);
    kernels->of[STORAGE_INT64]->to_double(values, call->count, unscaled);
    const double divisor = (double)powers_of_ten[input->type->scale];
    const ArithmeticLoop divide = kernels->of[STORAGE_DOUBLE]->arithmetic[OPERATOR_DIVIDE];
    divide((Operands){unscaled, &divisor, false, true, call->count}, call->result->values);
    return STATUS_OK;
}

static Status cast_number(Call *call, const Vector *input)
{
    const Type *from = input->type, *to = call->result->type;
    if (to->id == TYPE_BOOLEAN) return to_boolean(call);
    if (to->id == TYPE_DOUBLE && from->id <= TYPE_FLOAT) {
        const StorageLoops *loops = KERNELS(call->runtime, expr_kernels)->of[from->storage];
        loops->to_double(input->values, call->count, call->result->values);
        return STATUS_OK;
    }
    if (type_is_floating(from)) {
        if (to->id == TYPE_FLOAT) return double_to_float(call);
        return to->id == TYPE_DECIMAL ? floating_to_decimal(call) : floating_to_integer(call);
    }
    if (to->id == TYPE_DOUBLE && from->id == TYPE_DECIMAL && from->storage == STORAGE_INT64)
        return narrow_decimal_to_double(call, input);
    if (type_is_floating(to)) return exact_to_floating(call);
    if (!cast_is_lossless(from, to)) return exact_to_exact(call);

    const int shift = to->scale - from->scale;
    if (shift == 0 && from->storage == to->storage) return return_vector(call, input);
    const bool dense = from->storage <= STORAGE_INT64 && to->storage >= STORAGE_INT64 &&
                       shift <= DECIMAL_INT64_PRECISION;
    return dense ? widen_exact(call, input, shift) : exact_to_exact(call);
}

/* Only the elements of live rows are converted, so that no other can raise an error. */
static Status cast_nested(Call *call, const Vector *input)
{
    const Type *type = call->result->type;
    const uint32_t *elements = NULL;
    uint32_t count = call->count;
    if (type->storage == STORAGE_LIST) NEED(elements = call_live_elements(call, 0, &count));
    for (uint32_t i = 0; i < type->field_count; i++) {
        const Vector *child = input->children[i];
        if (elements)
            NEED(child = vector_gather(child, elements, count, call->scratch, call->error));
        Call inner = *call;
        inner.arguments = &child;
        inner.count = count;
        TRY(call_run(&inner, type->fields[i].type, cast_kernel));
        call->result->children[i] = inner.result;
    }
    return STATUS_OK;
}

Status cast_kernel(Call *call)
{
    const Vector *input = vector_flatten(call->arguments[0], call->scratch, call->error);
    NEED(input);
    const Type *from = input->type, *to = call->result->type;
    if (from->id == TYPE_VOID) {
        return return_vector(call, vector_of_nulls(to, call->count, call->scratch, call->error));
    }
    if (type_equal(from, to) ||
        (from->storage == STORAGE_STRING && to->storage == STORAGE_STRING)) {
        return return_vector(call, input);
    }
    if (to->id == TYPE_VARIANT) return cast_to_variant(call);
    if (from->id == TYPE_VARIANT) return cast_from_variant(call);
    if (to->id == TYPE_STRING) return to_string(call);
    if (from->id == TYPE_STRING) return from_string(call);
    if (type_is_nested(to)) return cast_nested(call, input);
    if (type_is_datetime(from) && type_is_datetime(to)) return datetime_to_datetime(call);
    if (type_is_interval(from) && type_is_interval(to)) return interval_to_interval(call);
    return cast_number(call, input);
}
