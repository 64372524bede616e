/* datetime_pattern_format.c: spells a time by a pattern. */
#include "base/calendar.h"
#include "base/decimal.h"
#include "column/datetime_tokens.h"
#include "column/value_text.h"

#include <stdlib.h>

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
        buffer_print(out, era_names[date.year > 0][token.count == 4]);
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
