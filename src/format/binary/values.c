#include "format/binary/values.h"

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/kernels.h"

enum { FIRST_GREGORIAN_DAY = -141427 }; /* 1582-10-15 */

Status value_out_of_range(const Type *type, Error *error)
{
    return FAIL(error, ERROR_FAILED_READ_FILE, "a value does not fit the type %s",
                type_name(type).text);
}

bool type_can_widen(const Type *own, const Type *wanted)
{
    const bool is_whole = type_is_integer(own);
    const bool is_narrow = is_whole && own->id != TYPE_BIGINT;
    switch (wanted->id) {
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
    case TYPE_INTERVAL_YEAR_MONTH:
        return is_narrow || own->id == wanted->id;
    case TYPE_BIGINT:
    case TYPE_INTERVAL_DAY_TIME:
        return is_whole || own->id == wanted->id;
    case TYPE_DOUBLE:
        return is_narrow || type_is_floating(own);
    case TYPE_DECIMAL:
        return is_whole || (own->id == TYPE_DECIMAL && wanted->scale >= own->scale &&
                            wanted->precision - wanted->scale >= own->precision - own->scale);
    case TYPE_TIMESTAMP:
        return type_is_timestamp(own);
    case TYPE_TIMESTAMP_NTZ:
        return type_is_timestamp(own) || own->id == TYPE_DATE;
    case TYPE_STRING:
    case TYPE_BINARY:
        return own->storage == STORAGE_STRING;
    default:
        return own->id == wanted->id;
    }
}

Status refuse_stored_type(const Type *own, const Type *wanted, Error *error)
{
    return FAIL(error, ERROR_FAILED_READ_FILE, "it is stored as %s, which cannot be read as %s",
                type_name(own).text, type_name(wanted).text);
}

bool values_need_widening(const Type *own, const Type *wanted)
{
    if (own->storage != wanted->storage) return true;
    return wanted->id == TYPE_DECIMAL && (own->id != TYPE_DECIMAL || own->scale != wanted->scale ||
                                          own->precision > wanted->precision);
}

Status values_widen(const Vector *own, Vector *out, Error *error)
{
    const Type *wanted = out->type;
    if (wanted->id == TYPE_DOUBLE) {
        const bool is_float = own->type->id == TYPE_FLOAT;
        for (uint32_t i = 0; i < own->count; i++) {
            ((double *)out->values)[i] =
                is_float ? vector_double(own, i) : (double)(int64_t)vector_integer(own, i);
        }
        return STATUS_OK;
    }
    Int128 factor = own->type->id == TYPE_DATE ? MICROS_PER_DAY : 1;
    Int128 greatest;
    Int128 least;
    if (wanted->id == TYPE_DECIMAL) {
        factor = powers_of_ten[wanted->scale - own->type->scale];
        greatest = (powers_of_ten[wanted->precision] - 1) / factor;
        least = -greatest;
    } else {
        const Int128 limit = (Int128)1 << (8 * type_width(wanted) - 1);
        greatest = (limit - 1) / factor;
        least = -limit / factor;
    }
    for (uint32_t i = 0; i < own->count; i++) {
        const Int128 value = vector_integer(own, i);
        if (value < least || value > greatest) return value_out_of_range(wanted, error);
        vector_set_integer(out, i, value * factor);
    }
    return STATUS_OK;
}

Status vector_widen(Vector *flat, const Type *wanted, Arena *arena, Error *error)
{
    const Vector own = *flat;
    flat->type = wanted;
    if (!values_need_widening(own.type, wanted)) return STATUS_OK;
    NEED(flat->values = arena_allocate(arena, own.count * type_width(wanted), error));
    return values_widen(&own, flat, error);
}

bool zone_is_utc(Text zone)
{
    static const char *const names[] = {"", "UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is(zone, names[i])) return true;
    }
    return false;
}

/* The day that has, in the Gregorian calendar, the year, month and day that `days` has in the
 * Julian one. A February 29 that it lacks becomes March 1. */
static int64_t rebase_day(int64_t days)
{
    enum { JULIAN_MARCH_OF_YEAR_0 = -719470 };
    if (days >= FIRST_GREGORIAN_DAY) return days;
    /* In years that begin in March, the calendars differ only by leap days at their ends. */
    const int64_t elapsed = days - JULIAN_MARCH_OF_YEAR_0;
    const int64_t year = floor_divide(4 * elapsed + 3, 1461);
    return elapsed - DAYS_FROM_YEAR_0_MARCH_TO_1970 - floor_divide(year, 100) +
           floor_divide(year, 400);
}

bool spark_wrote_julian(Text version, bool is_marked)
{
    return is_marked || (version.data && text_compare(version, text_of("3.0.0")) < 0);
}

Status values_rebase(Vector *flat, Text zone, Error *error)
{
    if (flat->type->id == TYPE_DATE) {
        for (int32_t *day = flat->values, *end = day + flat->count; day < end; day++) {
            if (*day < FIRST_GREGORIAN_DAY) *day = (int32_t)rebase_day(*day);
        }
        return STATUS_OK;
    }
    for (int64_t *micros = flat->values, *end = micros + flat->count; micros < end; micros++) {
        if (*micros >= CALENDARS_AGREE_FROM_MICROS) continue;
        if (!zone_is_utc(zone)) {
            return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                        "timestamps before 1900 in Spark's legacy calendar are supported only if "
                        "they were written in UTC, not in %.*s",
                        TEXT_ARGUMENT(zone));
        }
        const int64_t day = floor_divide(*micros, MICROS_PER_DAY);
        if (__builtin_add_overflow(*micros, (rebase_day(day) - day) * MICROS_PER_DAY, micros)) {
            return value_out_of_range(flat->type, error);
        }
    }
    return STATUS_OK;
}

bool integer_from_big_endian(Text text, Int128 *out)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    Int128 value = text.length && bytes[0] >= 0x80 ? -1 : 0;
    const uint8_t sign = (uint8_t)value;
    size_t i = 0;
    for (; text.length - i > sizeof value; i++) {
        if (bytes[i] != sign) return false;
    }
    for (; i < text.length; i++) {
        value = (Int128)((UInt128)value << 8 | bytes[i]);
    }
    *out = value;
    return (value < 0) == (sign != 0);
}

/* Works from the end, so that no value is overwritten before it has moved. A NULL row loads a value
 * too, and masks it away: a branch would be mispredicted. */
static ALWAYS_INLINE void spread_of_width(uint8_t *values, size_t width, size_t dense_count,
                                          const uint8_t *nulls, size_t count, uint64_t filler)
{
    while (count > dense_count) {
        count--;
        const uint64_t keep = (uint64_t)nulls[count] - 1;
        dense_count += keep;
        uint64_t words[2] = {0, 0};
        memcpy(words, values + dense_count * width, width);
        words[0] = (words[0] & keep) | (filler & ~keep);
        words[1] &= keep;
        memcpy(values + count * width, words, width);
    }
}

void values_spread(void *values, size_t width, uint32_t dense_count, const uint8_t *nulls,
                   uint32_t count, uint32_t filler)
{
    switch (width) {
    case 1:
        spread_of_width(values, 1, dense_count, nulls, count, filler);
        break;
    case 2:
        spread_of_width(values, 2, dense_count, nulls, count, filler);
        break;
    case 4:
        spread_of_width(values, 4, dense_count, nulls, count, filler);
        break;
    case 8:
        spread_of_width(values, 8, dense_count, nulls, count, filler);
        break;
    default:
        spread_of_width(values, 16, dense_count, nulls, count, filler);
    }
}
