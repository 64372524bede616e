#include "column/value_text.h"

#include "base/calendar.h"
#include "base/decimal.h"
#include "base/system.h"
#include "base/time_zone.h"
#include "column/calendar_interval.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *at, *end;
} Scanner;

static inline bool is_blank(char byte)
{
    return (uint8_t)byte <= ' ' || byte == 0x7f;
}

static inline Scanner scan(Text text)
{
    if (text.length == 0) return (Scanner){0};
    Scanner scanner = {text.data, text.data + text.length};
    while (scanner.at < scanner.end && is_blank(*scanner.at))
        scanner.at++;
    while (scanner.at < scanner.end && is_blank(scanner.end[-1]))
        scanner.end--;
    return scanner;
}

static inline bool at_end(const Scanner *scanner)
{
    return scanner->at == scanner->end;
}

static inline bool at_digit(const Scanner *scanner)
{
    return !at_end(scanner) && (uint8_t)(*scanner->at - '0') < 10;
}

static inline bool accept(Scanner *scanner, char wanted)
{
    if (at_end(scanner) || *scanner->at != wanted) return false;
    scanner->at++;
    return true;
}

/* Gives whether the sign, if there is one, is a minus. */
static inline bool accept_sign(Scanner *scanner)
{
    return !accept(scanner, '+') && accept(scanner, '-');
}

/* `word` is in lower case. */
static bool accept_word(Scanner *scanner, const char *word)
{
    Scanner rest = *scanner;
    for (; *word; word++) {
        if (!accept(&rest, *word) && !accept(&rest, (char)(*word - 'a' + 'A'))) return false;
    }
    *scanner = rest;
    return true;
}

static bool rest_is(Scanner scanner, const char *word)
{
    return accept_word(&scanner, word) && at_end(&scanner);
}

/* `most` is at most 18. */
static inline bool accept_digits(Scanner *scanner, int least, int most, int64_t *out)
{
    int count = 0;
    int64_t value = 0;
    for (; count < most && at_digit(scanner); count++)
        value = value * 10 + (*scanner->at++ - '0');
    *out = value;
    return count >= least && !at_digit(scanner);
}

bool parse_boolean(Text text, bool *out)
{
    const Scanner word = scan(text);
    const bool digit = word.end - word.at == 1;
    *out = rest_is(word, "true") || rest_is(word, "t") || rest_is(word, "yes") ||
           rest_is(word, "y") || (digit && *word.at == '1');
    return *out || rest_is(word, "false") || rest_is(word, "f") || rest_is(word, "no") ||
           rest_is(word, "n") || (digit && *word.at == '0');
}

bool parse_integer(Text text, int64_t *out)
{
    Scanner scanner = scan(text);
    const bool negative = accept_sign(&scanner);
    while (scanner.end - scanner.at > 19 && *scanner.at == '0')
        scanner.at++;
    if (at_end(&scanner) || scanner.end - scanner.at > 19) return false;
    uint64_t magnitude = 0;
    while (at_digit(&scanner))
        magnitude = magnitude * 10 + (uint64_t)(*scanner.at++ - '0');
    *out = (int64_t)(negative ? -magnitude : magnitude);
    return at_end(&scanner) && magnitude <= (uint64_t)INT64_MAX + negative;
}

/* A number as it is written: the digits of `mantissa`, less its point, times 10^exponent. */
typedef struct {
    bool negative;
    Scanner mantissa;
    int64_t digit_count;
    uint64_t digits; /* Their value, if there are at most 19. */
    int64_t exponent;
} Numeral;

enum { EXPONENT_LIMIT = 1000000000 };

static inline bool accept_numeral(Scanner *scanner, Numeral *out)
{
    Numeral numeral = {.negative = accept_sign(scanner)};
    const char *start = scanner->at;
    while (at_digit(scanner))
        numeral.digits = numeral.digits * 10 + (*scanner->at++ - '0');
    numeral.digit_count = scanner->at - start;
    if (accept(scanner, '.')) {
        const char *fraction = scanner->at;
        while (at_digit(scanner))
            numeral.digits = numeral.digits * 10 + (*scanner->at++ - '0');
        numeral.exponent = fraction - scanner->at;
        numeral.digit_count -= numeral.exponent;
    }
    numeral.mantissa = (Scanner){start, scanner->at};
    if (accept(scanner, 'e') || accept(scanner, 'E')) {
        const bool negative = accept_sign(scanner);
        if (!at_digit(scanner)) return false;
        int64_t written = 0;
        for (; at_digit(scanner); scanner->at++) {
            if (written < EXPONENT_LIMIT) written = written * 10 + (*scanner->at - '0');
        }
        numeral.exponent += negative ? -written : written;
    }
    *out = numeral;
    return numeral.digit_count > 0;
}

/* Hands strtod the digits with no point, which it reads alike in every locale. No double needs more
 * than 768 digits to be rounded, beyond knowing whether any later one is not 0. */
static double read_long_numeral(const Numeral *numeral, bool is_float)
{
    enum { KEPT_DIGITS = 770 };
    char text[KEPT_DIGITS + 32] = "0";
    size_t length = 1;
    int64_t exponent = numeral->exponent;
    bool more = false;
    for (const char *at = numeral->mantissa.at; at < numeral->mantissa.end; at++) {
        if (*at == '.' || (*at == '0' && length == 1)) continue;
        if (length < KEPT_DIGITS) {
            text[length++] = *at;
        } else {
            more |= *at != '0';
            exponent++;
        }
    }
    snprintf(text + length, sizeof text - length, "%de%lld", more, (long long)exponent - 1);
    return is_float ? strtof(text, NULL) : strtod(text, NULL);
}

static bool parse_not_finite(Scanner scanner, double *out)
{
    const bool has_sign = !rest_is(scanner, "nan"), negative = accept_sign(&scanner);
    /* After a sign, only Java's own spelling. */
    if (!has_sign || text_is((Text){scanner.at, (size_t)(scanner.end - scanner.at)}, "NaN")) {
        *out = NAN;
        return true;
    }
    *out = negative ? -INFINITY : INFINITY;
    return rest_is(scanner, "inf") || rest_is(scanner, "infinity");
}

static inline bool parse_floating(Text text, bool is_float, double *out)
{
    Scanner scanner = scan(text);
    Numeral numeral;
    if (!accept_numeral(&scanner, &numeral)) return parse_not_finite(scan(text), out);
    if (!at_end(&scanner) && !rest_is(scanner, "d") && !rest_is(scanner, "f")) return false;
    double value;
    if (numeral.digit_count > 19 || llabs(numeral.exponent) > 400) {
        value = read_long_numeral(&numeral, is_float);
    } else if (is_float) {
        value = decimal_to_float(numeral.digits, (int)numeral.exponent);
    } else {
        value = decimal_to_double(numeral.digits, (int)numeral.exponent);
    }
    *out = numeral.negative ? -value : value;
    return true;
}

bool parse_float(Text text, float *out)
{
    double value;
    if (!parse_floating(text, true, &value)) return false;
    *out = (float)value;
    return true;
}

bool parse_double(Text text, double *out)
{
    return parse_floating(text, false, out);
}

/* The magnitude of numeral * 10^shift, rounded to an integer. */
static bool round_numeral(const Numeral *numeral, int64_t shift, Int128 *out)
{
    int64_t whole_digits = numeral->digit_count + MIN(shift, 0);
    Int128 value = 0;
    for (const char *at = numeral->mantissa.at; at < numeral->mantissa.end; at++) {
        if (*at == '.') continue;
        if (whole_digits <= 0) {
            value += whole_digits == 0 && *at >= '5';
            break;
        }
        if (!decimal_fits(value, DECIMAL_MAX_DIGITS - 1)) return false;
        value = value * 10 + (*at - '0');
        whole_digits--;
    }
    const int zeros = (int)MIN(MAX(shift, 0), DECIMAL_MAX_DIGITS + 1);
    return decimal_rescale(value, zeros, ROUND_HALF_UP, out);
}

bool parse_decimal(Text text, int precision, int scale, Int128 *out)
{
    Scanner scanner = scan(text);
    Numeral numeral;
    if (!accept_numeral(&scanner, &numeral) || !at_end(&scanner)) return false;
    const int64_t shift = numeral.exponent + scale;
    Int128 value;
    if (shift >= 0 && numeral.digit_count + shift <= 19) {
        value = numeral.digits * (uint64_t)powers_of_ten[shift];
    } else if (!round_numeral(&numeral, shift, &value)) {
        return false;
    }
    *out = numeral.negative ? -value : value;
    return value < powers_of_ten[precision];
}

bool is_decimal_text(Text text)
{
    Scanner scanner = scan(text);
    Numeral numeral;
    return accept_numeral(&scanner, &numeral) && at_end(&scanner);
}

/* Exactly yyyy-mm-dd, with all eight digits checked at once. */
static inline bool accept_common_date(Scanner *scanner, CivilDate *date)
{
    const char *at = scanner->at;
    if (scanner->end - at < 10 || at[4] != '-' || at[7] != '-') return false;
    const uint64_t month = load_uint32(at + 5) & 0xffff, day = load_uint32(at + 6) >> 16;
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const uint64_t digits = (load_uint32(at) | month << 32 | day << 48) ^ (ones * '0');
    if ((digits | (digits + ones * 6)) & (ones * 0xf0)) return false;
    const uint64_t pairs = digits * 10 + (digits >> 8);
    *date = (CivilDate){(uint8_t)pairs * 100 + (uint8_t)(pairs >> 16), (uint8_t)(pairs >> 32),
                        (uint8_t)(pairs >> 48)};
    scanner->at += 10;
    return true;
}

/* [+-]yyyy[-m[-d]]. Only a whole date may have anything after it. */
static inline bool accept_date(Scanner *scanner, int64_t *days)
{
    CivilDate date;
    if (!accept_common_date(scanner, &date)) {
        const bool negative = accept_sign(scanner);
        int64_t year, parts[2] = {1, 1};
        if (!accept_digits(scanner, 4, 7, &year)) return false;
        for (int i = 0; i < 2 && !at_end(scanner); i++) {
            if (!accept(scanner, '-') || !accept_digits(scanner, 1, 2, &parts[i])) return false;
        }
        date = (CivilDate){(int32_t)(negative ? -year : year), (int)parts[0], (int)parts[1]};
    }
    if (!civil_is_valid(date)) return false;
    *days = days_from_civil(date);
    return true;
}

bool parse_date(Text text, int32_t *days)
{
    Scanner scanner = scan(text);
    int64_t wide;
    if (!accept_date(&scanner, &wide)) return false;
    *days = (int32_t)wide;
    return *days == wide && (at_end(&scanner) || *scanner.at == ' ' || *scanner.at == 'T');
}

/* The digits after a second's point; those past the sixth are dropped. */
static int64_t accept_fraction(Scanner *scanner)
{
    int64_t micros = 0;
    int missing = 6;
    for (; at_digit(scanner); scanner->at++) {
        if (missing == 0) continue;
        micros = micros * 10 + (*scanner->at - '0');
        missing--;
    }
    return micros * (int64_t)powers_of_ten[missing];
}

/* h[:m[:s[.fraction]]]. Only a time with seconds may have anything after it. */
static bool accept_time(Scanner *scanner, int64_t *micros)
{
    int64_t hour, parts[2] = {0, 0};
    if (!accept_digits(scanner, 1, 2, &hour) || hour > 23) return false;
    for (int i = 0; i < 2 && !at_end(scanner); i++) {
        if (!accept(scanner, ':') || !accept_digits(scanner, 1, 2, &parts[i])) return false;
        if (parts[i] > 59) return false;
    }
    *micros = hour * MICROS_PER_HOUR + parts[0] * MICROS_PER_MINUTE + parts[1] * MICROS_PER_SECOND;
    if (accept(scanner, '.')) *micros += accept_fraction(scanner);
    return true;
}

/* A timestamp as it is written. */
typedef struct {
    bool has_date; /* Without one, it is a time of today. */
    int64_t days, micros_of_day;
    Text zone_name;
} WrittenTime;

static bool read_written_time(Text text, WrittenTime *out)
{
    Scanner scanner = scan(text);
    *out = (WrittenTime){0};
    if (scanner.end - scanner.at < 3) return false;
    out->has_date = !accept(&scanner, 'T') && scanner.at[1] != ':' && scanner.at[2] != ':';
    if (out->has_date) {
        if (!accept_date(&scanner, &out->days)) return false;
        if (at_end(&scanner)) return true;
        if (!accept(&scanner, ' ') && !accept(&scanner, 'T')) return false;
    }
    if (!accept_time(&scanner, &out->micros_of_day)) return false;
    while (accept(&scanner, ' '))
        continue;
    out->zone_name = (Text){scanner.at, (size_t)(scanner.end - scanner.at)};
    return true;
}

static bool instant_in_zone(WrittenTime time, const TimeZone *zone, int64_t *micros)
{
    if (!time.has_date) {
        time.days = floor_divide(time_zone_to_local(zone, clock_wall_micros()), MICROS_PER_DAY);
    }
    if (!micros_from_days(time.days, time.micros_of_day, micros)) return false;
    *micros = time_zone_to_utc(zone, *micros);
    return true;
}

static bool instant_in_named_zone(WrittenTime time, int64_t *micros)
{
    int32_t offset;
    if (time.has_date && time_zone_parse_offset(time.zone_name, &offset)) {
        return micros_from_days(time.days, time.micros_of_day - offset * MICROS_PER_SECOND, micros);
    }
    Memory memory = {0};
    Arena arena = {.memory = &memory};
    Error error;
    const TimeZone *zone;
    const char *name = arena_text(&arena, time.zone_name, &error);
    const bool found = name && strlen(name) == time.zone_name.length &&
                       time_zone_load(name, &arena, &zone, &error) == STATUS_OK &&
                       instant_in_zone(time, zone, micros);
    arena_release(&arena);
    return found;
}

bool timestamp_in_named_zone(int64_t local_micros, Text zone_name, int64_t *micros)
{
    const WrittenTime time = {true, floor_divide(local_micros, MICROS_PER_DAY),
                              floor_modulo(local_micros, MICROS_PER_DAY), zone_name};
    return instant_in_named_zone(time, micros);
}

bool parse_timestamp(Text text, const TimeZone *zone, int64_t *micros)
{
    WrittenTime time;
    if (!read_written_time(text, &time)) return false;
    if (time.zone_name.length) return instant_in_named_zone(time, micros);
    return instant_in_zone(time, zone, micros);
}

bool parse_timestamp_ntz(Text text, int64_t *micros)
{
    WrittenTime time;
    if (!read_written_time(text, &time) || !time.has_date) return false;
    /* A zone is ignored, but must be one. */
    if (time.zone_name.length && !instant_in_named_zone(time, micros)) return false;
    return micros_from_days(time.days, time.micros_of_day, micros);
}

const IntervalUnitInfo interval_units[UNIT_SECOND + 1] = {
    [UNIT_YEAR] = {"YEAR", 12},
    [UNIT_MONTH] = {"MONTH", 1, '-'},
    [UNIT_DAY] = {"DAY", MICROS_PER_DAY},
    [UNIT_HOUR] = {"HOUR", MICROS_PER_HOUR, ' '},
    [UNIT_MINUTE] = {"MINUTE", MICROS_PER_MINUTE, ':'},
    [UNIT_SECOND] = {"SECOND", MICROS_PER_SECOND, ':'},
};

static void skip_blanks(Scanner *scanner)
{
    while (!at_end(scanner) && is_blank(*scanner->at))
        scanner->at++;
}

static bool accept_unit(Scanner *scanner, IntervalUnit *out)
{
    skip_blanks(scanner);
    for (IntervalUnit unit = UNIT_YEAR; unit <= UNIT_SECOND; unit++) {
        const Text name = text_of(interval_units[unit].name);
        if ((size_t)(scanner->end - scanner->at) < name.length) continue;
        if (!text_equal_folded(name, (Text){scanner->at, name.length})) continue;
        scanner->at += name.length;
        skip_blanks(scanner);
        *out = unit;
        return true;
    }
    return false;
}

/* The fields from `first` to `last`, as in 1-2 or -3 04:05:06.7 */
static bool read_interval_fields(Scanner scanner, IntervalUnit first, IntervalUnit last,
                                 Int128 *out)
{
    const bool negative = accept_sign(&scanner);
    Int128 total = 0;
    for (IntervalUnit unit = first; unit <= last; unit++) {
        int64_t field;
        if (unit != first && !accept(&scanner, interval_units[unit].separator)) return false;
        if (!accept_digits(&scanner, 1, 18, &field)) return false;
        const Int128 amount = (Int128)field * interval_units[unit].size;
        if (unit != first && amount >= interval_units[unit - 1].size) return false;
        total += amount;
    }
    if (last == UNIT_SECOND && accept(&scanner, '.')) total += accept_fraction(&scanner);
    *out = negative ? -total : total;
    return at_end(&scanner);
}

/* The fields alone, or a whole literal: INTERVAL -'1-2' YEAR TO MONTH */
static bool parse_interval(Text text, const Type *type, Int128 *out)
{
    Scanner scanner = scan(text);
    if (!accept_word(&scanner, "interval")) {
        return read_interval_fields(scanner, type->first_unit, type->last_unit, out);
    }
    skip_blanks(&scanner);
    const bool negative = accept_sign(&scanner);
    if (!accept(&scanner, '\'')) return false;
    Scanner fields = scanner;
    while (!at_end(&scanner) && *scanner.at != '\'')
        scanner.at++;
    fields.end = scanner.at;
    IntervalUnit first, last;
    if (!accept(&scanner, '\'') || !accept_unit(&scanner, &first)) return false;
    last = first;
    if (accept_word(&scanner, "to") && !accept_unit(&scanner, &last)) return false;
    if (!at_end(&scanner) || first != type->first_unit || last != type->last_unit) return false;
    if (!read_interval_fields(fields, first, last, out)) return false;
    if (negative) *out = -*out;
    return true;
}

static bool store_if_fits(Int128 value, const Type *type, void *out)
{
    const size_t width = type_width(type);
    memcpy(out, &value, width);
    return width == sizeof value || value >> (8 * width - 1) == value >> 127;
}

bool parse_value(Text text, const Type *type, const TimeZone *zone, void *out)
{
    int64_t integer;
    Int128 wide;
    IntervalAmounts amounts;
    switch (type->id) {
    case TYPE_BOOLEAN:
        return parse_boolean(text, out);
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
        return parse_integer(text, &integer) && store_if_fits(integer, type, out);
    case TYPE_BIGINT:
        return parse_integer(text, out);
    case TYPE_FLOAT:
        return parse_float(text, out);
    case TYPE_DOUBLE:
        return parse_double(text, out);
    case TYPE_DECIMAL:
        return parse_decimal(text, type->precision, type->scale, &wide) &&
               store_if_fits(wide, type, out);
    case TYPE_DATE:
        return parse_date(text, out);
    case TYPE_TIMESTAMP:
        return parse_timestamp(text, zone, out);
    case TYPE_TIMESTAMP_NTZ:
        return parse_timestamp_ntz(text, out);
    case TYPE_INTERVAL_YEAR_MONTH:
    case TYPE_INTERVAL_DAY_TIME:
        return parse_interval(text, type, &wide) && store_if_fits(wide, type, out);
    case TYPE_INTERVAL_CALENDAR:
        if (!parse_interval_amounts(text, &amounts)) return false;
        *(CalendarInterval *)out = amounts.sum;
        return true;
    case TYPE_STRING:
    case TYPE_BINARY:
        if (text.length > STRING_MAX_LENGTH) return false;
        *(String *)out = string_view(text.data, text.length);
        return true;
    default:
        return false;
    }
}
