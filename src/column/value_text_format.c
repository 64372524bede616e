#include "column/value_text.h"

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/time_zone.h"
#include "column/calendar_interval.h"
#include "column/variant.h"

#include <math.h>
#include <stdlib.h>

/* Text is spelled backward, from the end of an array of this size. */
enum { DIGITS_SIZE = 48 };

/* Writes at least `width` digits before `end`, and gives where they start. */
static char *spell_digits(uint64_t value, int width, char *end)
{
    do {
        *--end = (char)('0' + value % 10);
        value /= 10;
    } while (--width > 0 || value);
    return end;
}

void format_padded(uint64_t value, int width, Buffer *out)
{
    char digits[DIGITS_SIZE], *end = digits + sizeof digits;
    const char *start = spell_digits(value, MIN(width, DIGITS_SIZE), end);
    buffer_append(out, start, (size_t)(end - start));
}

void format_integer(int64_t value, Buffer *out)
{
    if (value < 0) buffer_append_byte(out, '-');
    format_padded((uint64_t)decimal_magnitude(value), 1, out);
}

void format_decimal(Int128 unscaled, int scale, Buffer *out)
{
    char digits[DIGITS_SIZE], *end = digits + sizeof digits, *start = end;
    UInt128 magnitude = decimal_magnitude(unscaled);
    if (magnitude >> 64) {
        start = spell_digits((uint64_t)(magnitude % (UInt128)powers_of_ten[19]), 19, start);
        magnitude /= (UInt128)powers_of_ten[19];
    }
    start = spell_digits((uint64_t)magnitude, scale + 1 - (int)(end - start), start);
    if (unscaled < 0) *--start = '-';
    buffer_append(out, start, (size_t)(end - start - scale));
    if (scale == 0) return;
    buffer_append_byte(out, '.');
    buffer_append(out, end - scale, (size_t)scale);
}

/* As Java does: plainly from 0.001 up to ten million, and always with a digit after the point. */
static void format_floating(double value, bool is_float, Buffer *out)
{
    if (isnan(value)) {
        buffer_print(out, "NaN");
        return;
    }
    if (signbit(value)) buffer_append_byte(out, '-');
    if (isinf(value)) {
        buffer_print(out, "Infinity");
        return;
    }
    const ShortestDecimal shortest = decimal_from_double(fabs(value), is_float);
    const int leading = decimal_digit_count(shortest.digits) - 1 + shortest.exponent;
    const bool plain = leading >= -3 && leading < 7;
    const int exponent = plain ? shortest.exponent : shortest.exponent - leading;
    if (exponent < 0) {
        format_decimal(shortest.digits, -exponent, out);
    } else {
        format_decimal(shortest.digits * powers_of_ten[exponent + 1], 1, out);
    }
    if (plain) return;
    buffer_append_byte(out, 'E');
    format_integer(leading, out);
}

void format_float(float value, Buffer *out)
{
    format_floating(value, true, out);
}

void format_double(double value, Buffer *out)
{
    format_floating(value, false, out);
}

static void format_field(char separator, int64_t value, Buffer *out)
{
    const char text[] = {separator, (char)('0' + value / 10), (char)('0' + value % 10)};
    buffer_append(out, text, sizeof text);
}

void format_date(int32_t days, Buffer *out)
{
    const CivilDate date = civil_from_days(days);
    if (date.year < 0 || date.year > 9999) buffer_append_byte(out, date.year < 0 ? '-' : '+');
    format_padded((uint64_t)abs(date.year), 4, out);
    format_field('-', date.month, out);
    format_field('-', date.day, out);
}

static void format_clock(int64_t local_micros, char separator, Buffer *out)
{
    const int64_t seconds = floor_modulo(local_micros, MICROS_PER_DAY) / MICROS_PER_SECOND;
    format_date((int32_t)floor_divide(local_micros, MICROS_PER_DAY), out);
    format_field(separator, seconds / 3600, out);
    format_field(':', seconds / 60 % 60, out);
    format_field(':', seconds % 60, out);
}

/* Leaves out the zeros at the end. */
static void format_fraction(int64_t micros, Buffer *out)
{
    if (micros == 0) return;
    int width = 6;
    for (; micros % 10 == 0; micros /= 10)
        width--;
    buffer_append_byte(out, '.');
    format_padded((uint64_t)micros, width, out);
}

void format_timestamp(int64_t micros, const TimeZone *zone, Buffer *out)
{
    format_clock(time_zone_to_local(zone, micros), ' ', out);
    format_fraction(floor_modulo(micros, MICROS_PER_SECOND), out);
}

void format_timestamp_iso(int64_t micros, const TimeZone *zone, int digits, bool with_offset,
                          Buffer *out)
{
    format_clock(time_zone_to_local(zone, micros), 'T', out);
    const int64_t fraction = floor_modulo(micros, MICROS_PER_SECOND);
    if (digits == 0) digits = fraction % 1000 ? 6 : 3;
    buffer_append_byte(out, '.');
    format_padded((uint64_t)(digits == 3 ? fraction / 1000 : fraction), digits, out);
    if (!with_offset) return;

    const int32_t offset = time_zone_offset(zone, micros);
    if (offset == 0) {
        buffer_append_byte(out, 'Z');
        return;
    }
    format_field(offset < 0 ? '-' : '+', abs(offset) / 3600, out);
    format_field(':', abs(offset) / 60 % 60, out);
    if (offset % 60) format_field(':', abs(offset) % 60, out);
}

static void format_interval(Int128 value, const Type *type, Buffer *out)
{
    buffer_print(out, value < 0 ? "INTERVAL '-" : "INTERVAL '");
    uint64_t rest = (uint64_t)decimal_magnitude(value);
    for (IntervalUnit unit = type->first_unit; unit <= type->last_unit; unit++) {
        const uint64_t size = (uint64_t)interval_units[unit].size;
        if (unit != type->first_unit) buffer_append_byte(out, interval_units[unit].separator);
        format_padded(rest / size, unit >= UNIT_HOUR ? 2 : 1, out);
        rest %= size;
    }
    if (type->last_unit == UNIT_SECOND) format_fraction((int64_t)rest, out);
    buffer_printf(out, "' %s", interval_units[type->first_unit].name);
    if (type->last_unit != type->first_unit) {
        buffer_printf(out, " TO %s", interval_units[type->last_unit].name);
    }
}

static void format_nested(const Vector *flat, uint32_t row, const TimeZone *zone, Buffer *out)
{
    const TypeId id = flat->type->id;
    const Span span = id == TYPE_STRUCT ? (Span){row, 1} : ((const Span *)flat->values)[row];
    buffer_append_byte(out, id == TYPE_ARRAY ? '[' : '{');
    for (uint32_t i = 0; i < span.length; i++) {
        if (i) buffer_print(out, ", ");
        for (uint32_t child = 0; child < flat->type->field_count; child++) {
            if (child) buffer_print(out, id == TYPE_MAP ? " -> " : ", ");
            format_value(flat->children[child], span.offset + i, zone, out);
        }
    }
    buffer_append_byte(out, id == TYPE_ARRAY ? ']' : '}');
}

void format_value(const Vector *vector, uint32_t row, const TimeZone *zone, Buffer *out)
{
    vector = vector_resolve(vector, &row);
    const Type *type = vector->type;
    switch (vector_is_null(vector, row) ? TYPE_VOID : type->id) {
    case TYPE_VOID:
        buffer_print(out, "null");
        break;
    case TYPE_BOOLEAN:
        buffer_print(out, vector_integer(vector, row) ? "true" : "false");
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        format_floating(vector_double(vector, row), type->id == TYPE_FLOAT, out);
        break;
    case TYPE_DATE:
        format_date((int32_t)vector_integer(vector, row), out);
        break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        format_timestamp((int64_t)vector_integer(vector, row),
                         type->id == TYPE_TIMESTAMP ? zone : NULL, out);
        break;
    case TYPE_INTERVAL_YEAR_MONTH:
    case TYPE_INTERVAL_DAY_TIME:
        format_interval(vector_integer(vector, row), type, out);
        break;
    case TYPE_INTERVAL_CALENDAR:
        format_calendar_interval(((const CalendarInterval *)vector->values)[row], out);
        break;
    case TYPE_STRING:
    case TYPE_BINARY:
        buffer_append_text(out, vector_text(vector, row));
        break;
    case TYPE_ARRAY:
    case TYPE_MAP:
    case TYPE_STRUCT:
        format_nested(vector, row, zone, out);
        break;
    case TYPE_VARIANT:
        variant_format_json(variant_at(vector, row), zone, out);
        break;
    default:
        format_decimal(vector_integer(vector, row), type->scale, out);
    }
}
