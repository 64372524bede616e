/* datetime_pattern_parse.c: reads a time by a pattern. */
#include "base/calendar.h"
#include "base/decimal.h"
#include "column/datetime_tokens.h"
#include "column/value_text.h"

typedef enum {
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_DAY_OF_YEAR,
    FIELD_HOUR,
    FIELD_HOUR_OF_HALF,
    FIELD_HALF, /* 1 after noon. */
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_NANOS,
    FIELD_ERA, /* 0 before Christ. */
    FIELD_COUNT
} ParsedField;

/* Small, so that an optional part can be tried on a copy. */
typedef struct {
    Text rest, zone_name;
    int32_t values[FIELD_COUNT];
    uint32_t seen; /* A bit per field. */
} Parsed;

static bool has(const Parsed *parsed, ParsedField field)
{
    return parsed->seen >> field & 1;
}

/* A field that comes twice must agree with itself. */
static bool set(Parsed *parsed, ParsedField field, int64_t value)
{
    if (has(parsed, field)) return parsed->values[field] == value;
    parsed->seen |= 1U << field;
    parsed->values[field] = (int32_t)value;
    return true;
}

static bool accept(Parsed *parsed, Text wanted)
{
    const Text rest = parsed->rest;
    if (rest.length < wanted.length) return false;
    const Text start = text_slice(rest, 0, wanted.length);
    if (!text_equal(start, wanted) &&
        !(is_letter(*wanted.data) && text_equal_folded(start, wanted))) {
        return false;
    }
    parsed->rest = text_slice(rest, wanted.length, rest.length);
    return true;
}

static size_t count_digits(Text text)
{
    size_t count = 0;
    while (count < text.length && (unsigned)(text.data[count] - '0') < 10)
        count++;
    return count;
}

/* The digits that a token needs at least; 0 if it is not a number. */
static uint32_t least_digits(Token token)
{
    if (token.count == 0 || !strchr("yMLdDHhKkmsS", token.letter)) return 0;
    if (token.letter == 'M' || token.letter == 'L') return token.count > 2 ? 0 : token.count;
    return token.letter == 'S' ? 1 : token.count;
}

/* A number whose width may vary leaves the numbers right after it their `reserved` digits. */
static bool parse_number(Parsed *parsed, Token token, size_t reserved)
{
    const size_t least = least_digits(token);
    size_t most = token.count == 1 ? 9 : token.count;
    if (token.letter == 'S') most = token.count;
    if (token.letter == 'D') most = 3;
    const bool long_year = token.letter == 'y' && token.count != 2;
    const bool negative = long_year && accept(parsed, text_of("-"));
    if (long_year && (negative || token.count == 3 || accept(parsed, text_of("+")))) most = 9;

    size_t count = count_digits(parsed->rest);
    if (count < least + reserved) return false;
    count = MIN(count - reserved, most);
    int64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value * 10 + (parsed->rest.data[i] - '0');
    parsed->rest = text_slice(parsed->rest, count, parsed->rest.length);

    switch (token.letter) {
    case 'y':
        return set(parsed, FIELD_YEAR, !long_year ? 2000 + value : negative ? -value : value);
    case 'd':
        return set(parsed, FIELD_DAY, value);
    case 'D':
        return set(parsed, FIELD_DAY_OF_YEAR, value);
    case 'H':
        return value < 24 && set(parsed, FIELD_HOUR, value);
    case 'k':
        return value >= 1 && value <= 24 && set(parsed, FIELD_HOUR, value % 24);
    case 'K':
        return value < 12 && set(parsed, FIELD_HOUR_OF_HALF, value);
    case 'h':
        return value >= 1 && value <= 12 && set(parsed, FIELD_HOUR_OF_HALF, value % 12);
    case 'm':
        return value < 60 && set(parsed, FIELD_MINUTE, value);
    case 's':
        return value < 60 && set(parsed, FIELD_SECOND, value);
    case 'S':
        return set(parsed, FIELD_NANOS, value * (int64_t)powers_of_ten[9 - count]);
    default:
        return set(parsed, FIELD_MONTH, value);
    }
}

/* An abbreviation stands for a region, whichever of its times is then in force. */
static Text zone_of_abbreviation(Text name)
{
    static const char *const regions[][2] = {
        {"PDT", "America/Los_Angeles"}, {"MST", "America/Denver"},    {"MDT", "America/Denver"},
        {"CDT", "America/Chicago"},     {"EST", "America/New_York"},  {"EDT", "America/New_York"},
        {"CEST", "Europe/Paris"},       {"EEST", "Europe/Bucharest"}, {"AEST", "Australia/Sydney"},
        {"AEDT", "Australia/Sydney"},
    };
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        if (text_is(name, regions[i][0])) return text_of(regions[i][1]);
    }
    return name;
}

/* An offset has the shape that the same token would write. */
static bool parse_zone(Parsed *parsed, Token token)
{
    const Text rest = parsed->rest;
    size_t length = 0;
    const bool named = !is_offset_letter(token.letter);
    const bool prefixed = token.letter == 'O' || (token.letter == 'Z' && token.count == 4);
    const bool colons =
        named || prefixed || token.count == 5 || (token.count == 3 && token.letter != 'Z');
    for (; length < rest.length; length++) {
        const char byte = rest.data[length];
        const bool of_name = is_letter(byte) || byte == '/' || byte == '_';
        if (of_name
                ? !named && !(prefixed ? length < 3 : length == 0)
                : !(unsigned)(byte && strchr(colons ? "0123456789+-:" : "0123456789+-", byte))) {
            break;
        }
    }
    parsed->zone_name = text_slice(rest, 0, length);
    parsed->rest = text_slice(rest, length, rest.length);
    if (token.letter == 'z') parsed->zone_name = zone_of_abbreviation(parsed->zone_name);
    if (named) return length > 0;
    int32_t offset;
    return time_zone_parse_offset(parsed->zone_name, &offset) &&
           (!colons || prefixed || length == 1 || (length >= 6 && rest.data[3] == ':'));
}

static bool parse_word(Parsed *parsed, Token token)
{
    if (token.letter == 'a') {
        const bool afternoon = !accept(parsed, text_of("AM"));
        return (!afternoon || accept(parsed, text_of("PM"))) && set(parsed, FIELD_HALF, afternoon);
    }
    if (token.letter == 'G') {
        const bool common = !accept(parsed, text_of(era_names[0][token.count == 4]));
        return (!common || accept(parsed, text_of(era_names[1][token.count == 4]))) &&
               set(parsed, FIELD_ERA, common);
    }
    if (token.letter != 'M' && token.letter != 'L') return parse_zone(parsed, token);
    for (int month = 1; month <= 12; month++) {
        if (accept(parsed, name_for(token, month_names[month - 1]))) {
            return set(parsed, FIELD_MONTH, month);
        }
    }
    return false;
}

/* Reads the tokens from `*next` to the bracket that closes them, and moves past that either way. */
static bool parse_section(const DatetimePattern *pattern, uint32_t *next, Parsed *parsed)
{
    const Token *tokens = pattern->tokens.items;
    bool matches = true;
    while (*next < pattern->tokens.count) {
        const Token token = tokens[(*next)++];
        if (token.count && token.letter == ']') break;
        if (token.count && token.letter == '[') {
            Parsed attempt = *parsed;
            if (parse_section(pattern, next, &attempt)) *parsed = attempt;
        } else if (token.count == 0) {
            matches = matches && accept(parsed, (Text){&token.letter, 1});
        } else if (least_digits(token)) {
            size_t reserved = 0;
            for (uint32_t i = *next; i < pattern->tokens.count && least_digits(tokens[i]); i++) {
                reserved += least_digits(tokens[i]);
            }
            matches = matches && parse_number(parsed, token, reserved);
        } else {
            matches = matches && parse_word(parsed, token);
        }
    }
    return matches;
}

static bool resolve_date(Parsed *parsed, int64_t *days)
{
    int32_t year = has(parsed, FIELD_YEAR) ? parsed->values[FIELD_YEAR] : 1970;
    if (has(parsed, FIELD_ERA) && parsed->values[FIELD_ERA] == 0) year = 1 - year;
    if (has(parsed, FIELD_DAY_OF_YEAR)) {
        const CivilDate date = civil_from_days(days_from_civil((CivilDate){year, 1, 1}) +
                                               parsed->values[FIELD_DAY_OF_YEAR] - 1);
        if (date.year != year || !set(parsed, FIELD_MONTH, date.month) ||
            !set(parsed, FIELD_DAY, date.day)) {
            return false;
        }
    }
    const CivilDate date = {year, has(parsed, FIELD_MONTH) ? parsed->values[FIELD_MONTH] : 1,
                            has(parsed, FIELD_DAY) ? parsed->values[FIELD_DAY] : 1};
    if (!civil_is_valid(date)) return false;
    *days = days_from_civil(date);
    return true;
}

bool datetime_pattern_parse(const DatetimePattern *pattern, Text text, int64_t *local_micros,
                            Text *zone_name)
{
    Parsed parsed = {text};
    uint32_t next = 0;
    int64_t days;
    if (!parse_section(pattern, &next, &parsed) || parsed.rest.length ||
        !resolve_date(&parsed, &days)) {
        return false;
    }
    const int32_t *values = parsed.values;
    if (has(&parsed, FIELD_HOUR) && !(set(&parsed, FIELD_HALF, values[FIELD_HOUR] / 12) &&
                                      set(&parsed, FIELD_HOUR_OF_HALF, values[FIELD_HOUR] % 12))) {
        return false;
    }
    const int64_t time = (values[FIELD_HALF] * 12 + values[FIELD_HOUR_OF_HALF]) * MICROS_PER_HOUR +
                         values[FIELD_MINUTE] * MICROS_PER_MINUTE +
                         values[FIELD_SECOND] * MICROS_PER_SECOND + values[FIELD_NANOS] / 1000;
    *zone_name = parsed.zone_name;
    return micros_from_days(days, time, local_micros);
}
