#include "column/datetime_pattern.h"

#include "base/calendar.h"
#include "base/decimal.h"
#include "column/value_text.h"

#include <stdlib.h>

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};

static const char *const eras[2][2] = {{"BC", "Before Christ"}, {"AD", "Anno Domini"}};

enum { MAX_OPTIONAL_DEPTH = 32 };

/* A run of one letter, a bracket around an optional part, or with `count` 0, a literal byte. */
typedef struct {
    char letter;
    uint32_t count;
} Token;

struct DatetimePattern {
    LIST(Token) tokens;
    bool has_era;
};

static bool is_letter(char byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

static Status check_token(Token token, Text pattern, bool for_parsing, Error *error)
{
    static const struct {
        const char *letters;
        uint32_t most;
    } limits[] = {{"aF", 1},  {"dHhKkmsV", 2}, {"D", 3}, {"GMLQqEzO", 4},
                  {"XxZ", 5}, {"y", 6},        {"S", 9}};
    uint32_t most = 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (strchr(limits[i].letters, token.letter)) most = limits[i].most;
    }
    if (strchr("YWwuec", token.letter)) {
        error_set(error, ERROR_INCONSISTENT_BEHAVIOR_CROSS_VERSION,
                  "the week-based letter %c in the pattern '%.*s' is not supported", token.letter,
                  TEXT_ARGUMENT(pattern));
        error_hint(error, "y is the year; extract gives WEEK, YEAROFWEEK and DOW");
        return STATUS_FAILED;
    }
    const bool has_form =
        token.letter == 'V' ? token.count == 2 : token.letter != 'O' || token.count % 3 == 1;
    if (token.count <= most && has_form && !(for_parsing && strchr("EFqQ", token.letter)))
        return STATUS_OK;
    /* Spark tells apart what its older formatter would have taken. */
    const bool once_valid = strchr("GyMLdDEFaHhKkmsSzZ", token.letter) != NULL;
    return FAIL(error,
                once_valid ? ERROR_INCONSISTENT_BEHAVIOR_CROSS_VERSION
                           : ERROR_INVALID_DATETIME_PATTERN,
                "the pattern '%.*s' cannot %s %u of %c", TEXT_ARGUMENT(pattern),
                for_parsing ? "read" : "write", token.count, token.letter);
}

Status datetime_pattern_compile(Text text, bool for_parsing, Arena *arena, DatetimePattern **out,
                                Error *error)
{
    DatetimePattern *pattern = ARENA_NEW(arena, DatetimePattern, 1, error);
    NEED(pattern);
    bool quoted = false;
    int depth = 0;
    for (size_t at = 0; at < text.length && depth >= 0 && depth <= MAX_OPTIONAL_DEPTH;) {
        Token token = {text.data[at++]};
        if (token.letter == '\'') {
            if (at == text.length || text.data[at] != '\'') {
                quoted = !quoted;
                continue;
            }
            at++;
        } else if (!quoted && (token.letter == '[' || token.letter == ']')) {
            token.count = 1;
            depth += token.letter == '[' ? 1 : -1;
        } else if (!quoted && (token.letter == '#' || token.letter == '{' || token.letter == '}')) {
            return FAIL(error, ERROR_INCONSISTENT_BEHAVIOR_CROSS_VERSION,
                        "in the pattern '%.*s', %c needs quotes", TEXT_ARGUMENT(text),
                        token.letter);
        } else if (!quoted && is_letter(token.letter)) {
            for (token.count = 1; at < text.length && text.data[at] == token.letter; at++) {
                token.count++;
            }
            TRY(check_token(token, text, for_parsing, error));
            pattern->has_era |= token.letter == 'G';
        }
        TRY(LIST_APPEND(arena, error, &pattern->tokens, token));
    }
    if (quoted || depth < 0 || depth > MAX_OPTIONAL_DEPTH) {
        return FAIL(error, ERROR_INVALID_DATETIME_PATTERN,
                    "the quotes or brackets of the pattern '%.*s' do not pair",
                    TEXT_ARGUMENT(text));
    }
    *out = pattern;
    return STATUS_OK;
}

/* Three letters give the short form of a name, and four the full one. */
static Text name_for(Token token, const char *name)
{
    return (Text){name, token.count < 4 ? 3 : strlen(name)};
}

static void format_offset(Token token, int32_t offset, Buffer *out)
{
    const bool localized = token.letter == 'O' || (token.letter == 'Z' && token.count == 4);
    if (localized) buffer_print(out, "GMT");
    if (offset == 0 && localized) return;
    if (offset == 0 && (token.letter == 'X' || (token.letter == 'Z' && token.count == 5))) {
        buffer_append_byte(out, 'Z');
        return;
    }
    const uint32_t style = token.letter == 'Z' && token.count < 4 ? 2 : token.count;
    const bool colons = localized || style == 3 || style == 5;
    const uint32_t seconds = (uint32_t)abs(offset);
    buffer_append_byte(out, offset < 0 ? '-' : '+');
    format_padded(seconds / 3600, localized && style == 1 ? 1 : 2, out);
    if (style == 1 && seconds % 3600 == 0) return;
    if (colons) buffer_append_byte(out, ':');
    format_padded(seconds / 60 % 60, 2, out);
    if (style < 4 || seconds % 60 == 0) return;
    if (colons) buffer_append_byte(out, ':');
    format_padded(seconds % 60, 2, out);
}

typedef struct {
    int64_t days, micros_of_day;
    CivilDate date;
} Moment;

static int64_t number_for(char letter, const Moment *moment)
{
    const int64_t hour = moment->micros_of_day / MICROS_PER_HOUR;
    switch (letter) {
    case 'M':
    case 'L':
        return moment->date.month;
    case 'Q':
    case 'q':
        return (moment->date.month + 2) / 3;
    case 'd':
        return moment->date.day;
    case 'D':
        return day_of_year(moment->days);
    case 'F':
        return (moment->date.day - 1) % 7 + 1;
    case 'H':
        return hour;
    case 'k':
        return (hour + 23) % 24 + 1;
    case 'K':
        return hour % 12;
    case 'h':
        return (hour + 11) % 12 + 1;
    case 'm':
        return moment->micros_of_day / MICROS_PER_MINUTE % 60;
    default:
        return moment->micros_of_day / MICROS_PER_SECOND % 60;
    }
}

static void format_year(Token token, int64_t year, Buffer *out)
{
    if (token.count == 2) {
        year = llabs(year) % 100;
    } else if (year < 0 || (token.count >= 4 && !decimal_fits(year, (int)token.count))) {
        buffer_append_byte(out, year < 0 ? '-' : '+');
    }
    format_padded((uint64_t)llabs(year), (int)token.count, out);
}

static void format_field(const DatetimePattern *pattern, Token token, const Moment *moment,
                         Buffer *out)
{
    static const char *const quarters[4][2] = {
        {"Q1", "1st quarter"}, {"Q2", "2nd quarter"}, {"Q3", "3rd quarter"}, {"Q4", "4th quarter"}};
    const CivilDate date = moment->date;
    if (token.letter == 'y') {
        format_year(token, pattern->has_era && date.year < 1 ? 1 - date.year : date.year, out);
    } else if (token.letter == 'G') {
        buffer_print(out, eras[date.year > 0][token.count == 4]);
    } else if (token.letter == 'E') {
        buffer_append_text(out, name_for(token, weekday_names[weekday_of(moment->days)]));
    } else if (token.letter == 'a') {
        buffer_print(out, moment->micros_of_day < MICROS_PER_DAY / 2 ? "AM" : "PM");
    } else if (token.letter == 'S') {
        const int64_t nanos = moment->micros_of_day % MICROS_PER_SECOND * 1000;
        format_padded((uint64_t)(nanos / (int64_t)powers_of_ten[9 - token.count]), (int)token.count,
                      out);
    } else if (token.count > 2 && (token.letter == 'M' || token.letter == 'L')) {
        buffer_append_text(out, name_for(token, month_names[date.month - 1]));
    } else if (token.count > 2 && (token.letter == 'Q' || token.letter == 'q')) {
        buffer_print(out, quarters[(date.month - 1) / 3][token.count == 4]);
    } else {
        format_padded((uint64_t)number_for(token.letter, moment), (int)token.count, out);
    }
}

static bool is_offset_letter(char letter)
{
    return letter == 'X' || letter == 'x' || letter == 'Z' || letter == 'O';
}

void datetime_pattern_format(const DatetimePattern *pattern, int64_t micros, const TimeZone *zone,
                             Buffer *out)
{
    const int64_t local = time_zone_to_local(zone, micros);
    Moment moment = {floor_divide(local, MICROS_PER_DAY), floor_modulo(local, MICROS_PER_DAY)};
    moment.date = civil_from_days(moment.days);
    for (uint32_t i = 0; i < pattern->tokens.count; i++) {
        const Token token = pattern->tokens.items[i];
        if (token.count == 0) {
            buffer_append_byte(out, token.letter);
        } else if (token.letter == 'z' && token.count < 4) {
            buffer_print(out, time_zone_abbreviation(zone, micros));
        } else if (token.letter == 'z' && strcmp(time_zone_name(zone), "UTC") == 0) {
            buffer_print(out, "Coordinated Universal Time");
        } else if (token.letter == 'V' || token.letter == 'z') {
            buffer_print(out, time_zone_name(zone));
        } else if (is_offset_letter(token.letter)) {
            format_offset(token, time_zone_offset(zone, micros), out);
        } else if (is_letter(token.letter)) {
            format_field(pattern, token, &moment, out);
        }
    }
}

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
        const bool common = !accept(parsed, text_of(eras[0][token.count == 4]));
        return (!common || accept(parsed, text_of(eras[1][token.count == 4]))) &&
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
