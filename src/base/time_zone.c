#include "base/time_zone.h"

#include "base/calendar.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILE_SIZE = 1 << 16, MAX_NAME_LENGTH = 64, HEADER_SIZE = 44, MAX_OFFSET = 18 * 3600 };

/* The moment of each year at which daylight time starts or ends. */
typedef struct {
    char form; /* 'M': a weekday of a month; 'J': a day from 1, never the leap day; else from 0. */
    int32_t month, week, day;
    int32_t local_seconds;
} YearlyChange;

struct TimeZone {
    const char *name;
    uint32_t transition_count;
    int64_t *transitions;       /* Ascending seconds since 1970. */
    int32_t *offsets;           /* offsets[i] holds up to transitions[i]. */
    const char **abbreviations; /* Likewise. Absent for a fixed offset. */

    /* From the last transition on. */
    int32_t standard_offset, daylight_offset;
    bool has_daylight;
    YearlyChange start, end;
};

static bool skip(Text *text, char wanted)
{
    if (text->length == 0 || text->data[0] != wanted) return false;
    *text = text_slice(*text, 1, text->length);
    return true;
}

static bool read_number(Text *text, size_t max_digits, int32_t *out)
{
    size_t count = 0;
    *out = 0;
    while (count < MIN(max_digits, text->length) && (unsigned)(text->data[count] - '0') < 10) {
        *out = *out * 10 + (text->data[count++] - '0');
    }
    *text = text_slice(*text, count, text->length);
    return count > 0;
}

/* [+-]h[:m[:s]]; with two-digit hours the colons may be missing. */
static bool read_clock(Text *text, size_t hour_digits, int32_t *seconds)
{
    const bool negative = !skip(text, '+') && skip(text, '-');
    if (!read_number(text, hour_digits, seconds)) return false;
    for (int i = 0; i < 2; i++) {
        const bool promised = skip(text, ':');
        int32_t part;
        if ((!read_number(text, 2, &part) && promised) || part > 59) return false;
        *seconds = *seconds * 60 + part;
    }
    if (negative) *seconds = -*seconds;
    return true;
}

bool time_zone_parse_offset(Text name, int32_t *seconds)
{
    static const char *const prefixes[] = {"UTC", "GMT", "UT"};
    *seconds = 0;
    if (name.length == 0) return false;
    if (text_is(name, "Z")) return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!text_starts_with(name, prefixes[i])) continue;
        name = text_slice(name, strlen(prefixes[i]), name.length);
        if (name.length == 0) return true;
        break;
    }
    return (name.data[0] == '+' || name.data[0] == '-') && read_clock(&name, 2, seconds) &&
           name.length == 0 && abs(*seconds) <= MAX_OFFSET;
}

/* The rule in a file's footer is a POSIX TZ string: EST5EDT,M3.2.0,M11.1.0 */

static void skip_abbreviation(Text *text)
{
    const bool quoted = skip(text, '<');
    while (text->length && (quoted ? text->data[0] != '>' : text->data[0] >= 'A')) {
        *text = text_slice(*text, 1, text->length);
    }
    skip(text, '>');
}

static bool read_change(Text *text, YearlyChange *change)
{
    *change = (YearlyChange){.local_seconds = 2 * 3600};
    if (!skip(text, ',')) return false;
    if (skip(text, 'M')) {
        change->form = 'M';
        if (!read_number(text, 2, &change->month) || change->month < 1 || change->month > 12 ||
            !skip(text, '.') || !read_number(text, 1, &change->week) || !skip(text, '.')) {
            return false;
        }
    } else if (skip(text, 'J')) {
        change->form = 'J';
    }
    return read_number(text, 3, &change->day) &&
           (!skip(text, '/') || read_clock(text, 3, &change->local_seconds));
}

/* POSIX counts offsets westward. */
static bool read_rule(Text text, TimeZone *zone)
{
    int32_t west;
    skip_abbreviation(&text);
    if (!read_clock(&text, 2, &west)) return false;
    zone->standard_offset = -west;
    if (text.length == 0) return true;

    skip_abbreviation(&text);
    west -= 3600;
    if (!text_starts_with(text, ",") && !read_clock(&text, 2, &west)) return false;
    zone->daylight_offset = -west;
    zone->has_daylight = true;
    return read_change(&text, &zone->start) && read_change(&text, &zone->end);
}

static uint32_t load_big_endian(const char *bytes)
{
    return __builtin_bswap32(load_uint32(bytes));
}

typedef struct {
    size_t transition_count, type_count, names_size;
    size_t size; /* Of the header and its data. */
} Block;

static bool read_header(Text file, size_t time_size, Block *block)
{
    if (file.length < HEADER_SIZE || !text_starts_with(file, "TZif") || file.data[4] < '2') {
        return false;
    }
    size_t counts[6];
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        counts[i] = load_big_endian(file.data + 20 + 4 * i);
    }
    *block =
        (Block){.transition_count = counts[3], .type_count = counts[4], .names_size = counts[5]};
    block->size = HEADER_SIZE + counts[0] + counts[1] + counts[2] * (time_size + 4) +
                  counts[3] * (time_size + 1) + counts[4] * 6 + counts[5];
    return block->type_count > 0 && block->size <= file.length;
}

static Status unknown_zone(const char *name, Error *error)
{
    error_set(error, ERROR_INVALID_TIMEZONE, "the time zone '%s' is not known", name);
    error_hint(error, "name a region such as 'Europe/Paris', or an offset such as '+01:00'");
    return STATUS_FAILED;
}

static Status read_zone(Text file, TimeZone *zone, Arena *arena, Error *error)
{
    /* The first block repeats the second with 32-bit times. */
    Block block;
    if (!read_header(file, 4, &block)) return unknown_zone(zone->name, error);
    file = text_slice(file, block.size, file.length);
    if (!read_header(file, 8, &block)) return unknown_zone(zone->name, error);

    const size_t count = block.transition_count;
    const char *times = file.data + HEADER_SIZE, *indices = times + 8 * count;
    const char *types = indices + count;
    zone->transition_count = (uint32_t)count;
    NEED(zone->transitions = ARENA_ARRAY(arena, int64_t, count, error));
    NEED(zone->offsets = ARENA_ARRAY(arena, int32_t, count + 1, error));
    NEED(zone->abbreviations = ARENA_ARRAY(arena, const char *, count + 1, error));
    const char *names =
        arena_text(arena, (Text){types + 6 * block.type_count, block.names_size}, error);
    NEED(names);
    for (size_t i = 0; i <= count; i++) {
        const size_t type = i ? (uint8_t)indices[i - 1] : 0;
        if (type >= block.type_count) return unknown_zone(zone->name, error);
        if (i < count)
            zone->transitions[i] = (int64_t)__builtin_bswap64(load_uint64(times + 8 * i));
        zone->offsets[i] = (int32_t)load_big_endian(types + 6 * type);
        zone->abbreviations[i] = names + MIN((uint8_t)types[6 * type + 5], block.names_size);
    }
    zone->standard_offset = zone->offsets[count];
    const Text rule = text_trim(text_slice(file, block.size, file.length));
    return rule.length == 0 || read_rule(rule, zone) ? STATUS_OK : unknown_zone(zone->name, error);
}

static const char *expand_abbreviation(const char *name)
{
    static const char *const abbreviations[][2] = {
        {"ACT", "Australia/Darwin"},
        {"AET", "Australia/Sydney"},
        {"AGT", "America/Argentina/Buenos_Aires"},
        {"ART", "Africa/Cairo"},
        {"AST", "America/Anchorage"},
        {"BET", "America/Sao_Paulo"},
        {"BST", "Asia/Dhaka"},
        {"CAT", "Africa/Harare"},
        {"CNT", "America/St_Johns"},
        {"CST", "America/Chicago"},
        {"CTT", "Asia/Shanghai"},
        {"EAT", "Africa/Addis_Ababa"},
        {"ECT", "Europe/Paris"},
        {"EST", "-05:00"},
        {"HST", "-10:00"},
        {"IET", "America/Indiana/Indianapolis"},
        {"IST", "Asia/Kolkata"},
        {"JST", "Asia/Tokyo"},
        {"MIT", "Pacific/Apia"},
        {"MST", "-07:00"},
        {"NET", "Asia/Yerevan"},
        {"NST", "Pacific/Auckland"},
        {"PLT", "Asia/Karachi"},
        {"PNT", "America/Phoenix"},
        {"PRT", "America/Puerto_Rico"},
        {"PST", "America/Los_Angeles"},
        {"SST", "Pacific/Guadalcanal"},
        {"VST", "Asia/Ho_Chi_Minh"},
    };
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        if (strcmp(name, abbreviations[i][0]) == 0) return abbreviations[i][1];
    }
    return name;
}

/* Names come from queries and data. With no dot in it, one stays inside the database's folder. */
static bool is_region_name(const char *name)
{
    const size_t length =
        strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-");
    return name[0] >= 'A' && name[0] <= 'Z' && length <= MAX_NAME_LENGTH && name[length] == '\0';
}

static Status load_region(const char *region, TimeZone *zone, Arena *arena, Error *error)
{
    if (!is_region_name(region)) return unknown_zone(zone->name, error);
    const char *folder = getenv("TZDIR");
    const char *path =
        arena_printf(arena, error, "%s/%s", folder ? folder : "/usr/share/zoneinfo", region);
    NEED(path);
    char *bytes = memory_allocate(arena->memory, MAX_FILE_SIZE, error);
    NEED(bytes);
    FILE *file = fopen(path, "rbe");
    const size_t size = file ? fread(bytes, 1, MAX_FILE_SIZE, file) : 0;
    if (file) fclose(file);
    const Status status = read_zone((Text){bytes, size}, zone, arena, error);
    memory_free(bytes);
    return status;
}

Status time_zone_load(const char *name, Arena *arena, const TimeZone **out, Error *error)
{
    if (strcmp(name, "UTC") == 0) {
        *out = NULL;
        return STATUS_OK;
    }
    TimeZone *zone = ARENA_NEW(arena, TimeZone, 1, error);
    NEED(zone);
    NEED(zone->name = arena_text(arena, text_of(name), error));
    name = expand_abbreviation(name);
    if (!time_zone_parse_offset(text_of(name), &zone->standard_offset)) {
        TRY(load_region(name, zone, arena, error));
    }
    *out = zone;
    return STATUS_OK;
}

const char *time_zone_name(const TimeZone *zone)
{
    return zone ? zone->name : "UTC";
}

static int64_t change_local_seconds(const YearlyChange *change, int32_t year)
{
    int64_t days;
    if (change->form == 'M') {
        /* Weekdays count from Sunday here, and week 5 is the last. */
        days = days_from_civil((CivilDate){year, change->month, 1});
        int64_t day = floor_modulo(change->day - weekday_of(days) - 1, 7) + 7 * (change->week - 1);
        if (day >= days_in_month(year, change->month)) day -= 7;
        days += day;
    } else {
        days = days_from_civil((CivilDate){year, 1, 1}) + change->day;
        if (change->form == 'J' && !(change->day >= 60 && is_leap_year(year))) days--;
    }
    return days * SECONDS_PER_DAY + change->local_seconds;
}

static int32_t offset_by_rule(const TimeZone *zone, int64_t seconds)
{
    if (!zone->has_daylight) return zone->standard_offset;
    const int32_t year =
        civil_from_days(floor_divide(seconds + zone->standard_offset, SECONDS_PER_DAY)).year;
    const int64_t start = change_local_seconds(&zone->start, year) - zone->standard_offset;
    const int64_t end = change_local_seconds(&zone->end, year) - zone->daylight_offset;
    const bool daylight =
        start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return daylight ? zone->daylight_offset : zone->standard_offset;
}

static int32_t offset_at(const TimeZone *zone, int64_t seconds)
{
    uint32_t low = 0, high = zone->transition_count;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (zone->transitions[middle] <= seconds) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < zone->transition_count ? zone->offsets[low] : offset_by_rule(zone, seconds);
}

int32_t time_zone_offset(const TimeZone *zone, int64_t utc_micros)
{
    return zone ? offset_at(zone, floor_divide(utc_micros, MICROS_PER_SECOND)) : 0;
}

/* Stops at the ends of time. */
static int64_t add_seconds(int64_t micros, int64_t seconds)
{
    int64_t sum;
    if (!__builtin_add_overflow(micros, seconds * MICROS_PER_SECOND, &sum)) return sum;
    return seconds < 0 ? INT64_MIN : INT64_MAX;
}

const char *time_zone_abbreviation(const TimeZone *zone, int64_t utc_micros)
{
    if (!zone || !zone->abbreviations) return time_zone_name(zone);
    /* Past the last transition too, it is that of the latest period with the same offset. */
    const int32_t offset = time_zone_offset(zone, utc_micros);
    const int64_t seconds = floor_divide(utc_micros, MICROS_PER_SECOND);
    uint32_t period = zone->transition_count;
    while (period > 0 &&
           (zone->transitions[period - 1] > seconds || zone->offsets[period] != offset))
        period--;
    return zone->offsets[period] == offset ? zone->abbreviations[period] : zone->name;
}

int64_t time_zone_to_local(const TimeZone *zone, int64_t utc_micros)
{
    return add_seconds(utc_micros, time_zone_offset(zone, utc_micros));
}

int64_t time_zone_to_utc(const TimeZone *zone, int64_t local_micros)
{
    if (!zone) return local_micros;
    const int64_t local = floor_divide(local_micros, MICROS_PER_SECOND);
    const int64_t before = offset_at(zone, local - SECONDS_PER_DAY);
    const int64_t after = offset_at(zone, local + SECONDS_PER_DAY);
    const bool changed = before != after && offset_at(zone, local - before) != before &&
                         offset_at(zone, local - after) == after;
    return add_seconds(local_micros, changed ? -after : -before);
}

int64_t time_zone_to_utc_near(const TimeZone *zone, int64_t local_micros, int64_t near_utc_micros)
{
    const int64_t offset = time_zone_offset(zone, near_utc_micros);
    const int64_t same_offset = add_seconds(local_micros, -offset);
    if (time_zone_offset(zone, same_offset) == offset) return same_offset;
    return time_zone_to_utc(zone, local_micros);
}
