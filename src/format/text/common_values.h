/* common_values.h: reads the usual spellings of numbers, dates and times a word at a time.
 *
 * A cell lies in a block, so bytes past its end may be read. What these functions turn down takes
 * the general way, which also has the errors. */
#ifndef SILT_FORMAT_TEXT_COMMON_VALUES_H
#define SILT_FORMAT_TEXT_COMMON_VALUES_H

#include "base/calendar.h"
#include "base/kernels.h"
#include "base/words.h"
#include "format/text/values.h"

enum { DATE_LENGTH = 10, TIME_LENGTH = 19 };

#define COMMON_TYPES(X)                                                                            \
    X(TYPE_STRING)                                                                                 \
    X(TYPE_INT)                                                                                    \
    X(TYPE_BIGINT)                                                                                 \
    X(TYPE_DOUBLE) X(TYPE_DECIMAL) X(TYPE_DATE) X(TYPE_TIMESTAMP) X(TYPE_TIMESTAMP_NTZ)

/* The type as which read_common takes a column. If that is none of the above, it takes no cell. */
static inline TypeId common_type(const ValueSyntax *syntax, const Type *type)
{
    if (type->id == TYPE_DECIMAL && type->storage != STORAGE_INT64) return TYPE_VOID;
    if (type->id == TYPE_DATE && syntax->date_pattern) return TYPE_VOID;
    if (type_is_timestamp(type) && (syntax->timestamp_pattern || syntax->local_pattern))
        return TYPE_VOID;
    /* In UTC, a time needs no zone. */
    return type->id == TYPE_TIMESTAMP && !syntax->zone ? TYPE_TIMESTAMP_NTZ : type->id;
}

/* A cell of 1 to 8 characters, as a word of digit values that is padded with leading zeros. */
static ALWAYS_INLINE uint64_t load_digits(Text cell)
{
    return (load_uint64(cell.data) ^ EACH_BYTE('0')) << (64 - 8 * cell.length);
}

/* Joins neighbours into pairs, the pairs into fours, and those into one number. */
static ALWAYS_INLINE uint64_t digits_value(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (uint32_t)(digits * 10000 + (digits >> 32));
}

typedef struct {
    uint64_t digits; /* Without the point. */
    uint32_t scale;  /* How many of them follow it. */
} ShortNumber;

/* Digits, with at most one point between two of them. */
static ALWAYS_INLINE bool read_short_number(Text cell, ShortNumber *out)
{
    if (cell.length - 1 >= 8) return false;
    const uint64_t digits = load_digits(cell);
    const uint64_t others = non_digit_bytes(digits);
    *out = (ShortNumber){digits, 0};
    if (others == 0) return true;

    const uint32_t shift = (uint32_t)__builtin_ctzll(others) - 7;
    out->scale = 7 - shift / 8;
    const uint64_t whole = (UINT64_C(1) << shift) - 1;
    out->digits = (digits & whole) << 8 | (digits & ~whole << 8);
    return (others & (others - 1)) == 0 && (uint8_t)(digits >> shift) == ('.' ^ '0') &&
           out->scale > 0 && out->scale + 1 < cell.length;
}

/* Like civil_is_valid, but only a 29th of February takes a branch. */
static ALWAYS_INLINE bool is_valid_date(CivilDate date)
{
    static const uint8_t lengths[256] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return (uint32_t)date.day - 1 < lengths[date.month] || civil_is_valid(date);
}

/* Like days_from_civil for a year from 0 to 9999, with no branch. */
static ALWAYS_INLINE int32_t days_of_date(CivilDate date)
{
    static const uint16_t days_since_march[] = {0,   306, 337, 0,   31,  61, 92,
                                                122, 153, 184, 214, 245, 275};
    const uint32_t year = (uint32_t)date.year + 400 - (date.month <= 2);
    const uint32_t centuries = year / 100;
    const uint32_t days = year * 365 + year / 4 - centuries + centuries / 4;
    return (int32_t)days + days_since_march[date.month] + date.day - 1 - DAYS_PER_400_YEARS -
           DAYS_FROM_YEAR_0_MARCH_TO_1970;
}

static ALWAYS_INLINE bool read_iso_date(Text cell, CivilDate *out)
{
    if (cell.length != DATE_LENGTH || cell.data[4] != '-' || cell.data[7] != '-') return false;
    const uint64_t head = load_uint64(cell.data);
    const uint64_t digits =
        ((uint32_t)head | (head >> 40 & 0xFFFF) << 32 | load_uint64(cell.data + 2) >> 48 << 48) ^
        EACH_BYTE('0');
    const uint64_t pairs = digits * 10 + (digits >> 8);
    *out = (CivilDate){(uint8_t)pairs * 100 + (uint8_t)(pairs >> 16), (uint8_t)(pairs >> 32),
                       (uint8_t)(pairs >> 48)};
    return non_digit_bytes(digits) == 0 && is_valid_date(*out);
}

/* Like 2024-01-31T10:00:00.123456Z, with a space or a T and with any fraction up to that. */
static ALWAYS_INLINE bool read_iso_time(Text cell, bool needs_zone, int64_t *micros)
{
    static const int32_t powers[] = {1000000, 100000, 10000, 1000, 100, 10, 1};
    if (cell.length < TIME_LENGTH) return false;
    const bool has_zone = cell.data[cell.length - 1] == 'Z';
    const size_t rest = cell.length - has_zone - TIME_LENGTH;
    CivilDate date;
    if ((needs_zone && !has_zone) || rest == 1 || rest > COUNT_OF(powers) ||
        (cell.data[DATE_LENGTH] != 'T' && cell.data[DATE_LENGTH] != ' ') ||
        !read_iso_date((Text){cell.data, DATE_LENGTH}, &date))
        return false;
    const uint64_t clock = load_uint64(cell.data + DATE_LENGTH + 1) ^ load_uint64("00:00:00");
    const uint64_t pairs = clock * 10 + (clock >> 8);
    const int64_t hour = (uint8_t)pairs, minute = (uint8_t)(pairs >> 24),
                  second = (uint8_t)(pairs >> 48);
    const uint64_t fraction = rest ? load_digits((Text){cell.data + TIME_LENGTH + 1, rest - 1}) : 0;
    if (non_digit_bytes(clock) || (clock & UINT64_C(0xFF0000FF0000)) || hour > 23 || minute > 59 ||
        second > 59 || non_digit_bytes(fraction) || (rest && cell.data[TIME_LENGTH] != '.'))
        return false;
    *micros = days_of_date(date) * MICROS_PER_DAY +
              ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND +
              (int64_t)digits_value(fraction) * powers[rest ? rest - 1 : 0];
    return true;
}

/* Of 9 to 16 digits. */
static ALWAYS_INLINE bool read_long_integer(Text cell, int64_t *out)
{
    if (cell.length - 9 >= 8) return false;
    const uint64_t high = load_digits((Text){cell.data, cell.length - 8});
    const uint64_t low = load_digits((Text){cell.data + cell.length - 8, 8});
    *out = (int64_t)(digits_value(high) * 100000000 + digits_value(low));
    return !non_digit_bytes(high) && !non_digit_bytes(low);
}

/* Like string_view, but with no branch on the length, since bytes past the cell may be read. */
static ALWAYS_INLINE String view_of_cell(Text cell)
{
    static const uint8_t ones_then_zeros[2 * STRING_INLINE_LENGTH] = {255, 255, 255, 255, 255, 255,
                                                                      255, 255, 255, 255, 255, 255};
    const uint8_t *mask =
        ones_then_zeros + STRING_INLINE_LENGTH - MIN(cell.length, STRING_INLINE_LENGTH);
    const uint64_t prefix = load_uint32(cell.data) & load_uint32(mask);
    const uint64_t rest = load_uint64(cell.data + 4) & load_uint64(mask + 4);
    const uint64_t is_long = -(uint64_t)(cell.length > STRING_INLINE_LENGTH);
    return (String){.words = {cell.length | prefix << 32,
                              (rest & ~is_long) | ((uintptr_t)cell.data & is_long)}};
}

/* The common cells of the common types. `id` is common_type of `type`. */
static ALWAYS_INLINE bool read_common(Text cell, TypeId id, const Type *type, void *values,
                                      uint32_t position)
{
    static const int32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    if (id == TYPE_STRING) {
        ((String *)values)[position] = view_of_cell(cell);
        return cell.length > 0;
    }
    if (id == TYPE_DATE) {
        CivilDate date;
        if (!read_iso_date(cell, &date)) return false;
        ((int32_t *)values)[position] = days_of_date(date);
        return true;
    }
    if (id == TYPE_TIMESTAMP || id == TYPE_TIMESTAMP_NTZ)
        return read_iso_time(cell, id == TYPE_TIMESTAMP, (int64_t *)values + position);
    if (id == TYPE_BIGINT && cell.length > 8)
        return read_long_integer(cell, (int64_t *)values + position);
    ShortNumber number;
    if (id == TYPE_VOID || !read_short_number(cell, &number)) return false;
    const int64_t value = (int64_t)digits_value(number.digits);
    if (id == TYPE_DOUBLE) {
        /* Both are exact, so the quotient is the nearest double. */
        ((double *)values)[position] = (double)value / powers[number.scale];
        return true;
    }
    if (id == TYPE_DECIMAL) {
        const uint32_t missing = type->scale - number.scale;
        const size_t digit_count = cell.length - (number.scale > 0) + missing;
        if (missing >= COUNT_OF(powers) || digit_count > type->precision) return false;
        ((int64_t *)values)[position] = value * powers[missing];
        return true;
    }
    if (id == TYPE_INT) ((int32_t *)values)[position] = (int32_t)value;
    if (id == TYPE_BIGINT) ((int64_t *)values)[position] = value;
    return number.scale == 0;
}

#endif
