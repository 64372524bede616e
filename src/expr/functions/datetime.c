/* datetime.c: the parts of dates and timestamps, and moments made from parts. */
#include "base/decimal.h"
#include "column/datetime_pattern.h"
#include "column/value_text.h"
#include "expr/coercion.h"
#include "expr/functions/java_numbers.h"
#include "expr/functions/timespan.h"

typedef enum {
    PART_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_WEEK,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
    PART_MICROSECOND,
    PART_WEEK_YEAR,
    PART_DAY_OF_YEAR,
    PART_DAY_FROM_SUNDAY, /* From 1. */
    PART_DAY_FROM_MONDAY, /* From 1. */
    PART_WEEKDAY,         /* From 0 on Monday. */
    PART_NONE,
} Part;

/* The lists that extract and that truncation take differ in Spark. */
static const Usage extracted_parts[PART_NONE] = {
    [PART_YEAR] = {"year y years yr yrs"},
    [PART_QUARTER] = {"quarter qtr"},
    [PART_MONTH] = {"month mon mons months"},
    [PART_WEEK] = {"week w weeks"},
    [PART_DAY] = {"day d days"},
    [PART_HOUR] = {"hour h hours hr hrs"},
    [PART_MINUTE] = {"minute m min mins minutes"},
    [PART_SECOND] = {"second s sec seconds secs"},
    [PART_WEEK_YEAR] = {"yearofweek"},
    [PART_DAY_OF_YEAR] = {"doy"},
    [PART_DAY_FROM_SUNDAY] = {"dayofweek dow"},
    [PART_DAY_FROM_MONDAY] = {"dayofweek_iso dow_iso"},
};

static const Usage truncated_parts[PART_NONE] = {
    [PART_YEAR] = {"year yyyy yy"},
    [PART_QUARTER] = {"quarter"},
    [PART_MONTH] = {"month mm mon"},
    [PART_WEEK] = {"week"},
    [PART_DAY] = {"day dd"},
    [PART_HOUR] = {"hour"},
    [PART_MINUTE] = {"minute"},
    [PART_SECOND] = {"second"},
    [PART_MILLISECOND] = {"millisecond"},
    [PART_MICROSECOND] = {"microsecond"},
};

static Part find_part(const Usage *parts, const char *name)
{
    Part part = PART_YEAR;
    while (part < PART_NONE && !(parts[part].names && usage_find_name(&parts[part], name).length)) {
        part++;
    }
    return part;
}

static const int64_t micros_in[] = {
    [PART_DAY] = MICROS_PER_DAY,       [PART_HOUR] = MICROS_PER_HOUR,
    [PART_MINUTE] = MICROS_PER_MINUTE, [PART_SECOND] = MICROS_PER_SECOND,
    [PART_MILLISECOND] = 1000,         [PART_MICROSECOND] = 1,
};

static inline int32_t part_of_date(int32_t days, Part part)
{
    int32_t week_year;
    switch (part) {
    case PART_YEAR:
        return civil_from_days(days).year;
    case PART_QUARTER:
        return (civil_from_days(days).month + 2) / 3;
    case PART_MONTH:
        return civil_from_days(days).month;
    case PART_DAY:
        return civil_from_days(days).day;
    case PART_WEEK:
        return iso_week(days, &week_year);
    case PART_WEEK_YEAR:
        iso_week(days, &week_year);
        return week_year;
    case PART_DAY_OF_YEAR:
        return day_of_year(days);
    case PART_DAY_FROM_SUNDAY:
        return (weekday_of(days) + 1) % 7 + 1;
    default:
        return weekday_of(days) + (part == PART_DAY_FROM_MONDAY);
    }
}

/* The part of the last argument. Seconds keep their fraction if the result is a DECIMAL. */
static inline Status return_part(Call *call, uint32_t row, Part part)
{
    const uint32_t last = call->argument_count - 1;
    const Type *type = call_type(call, last);
    int64_t value;
    if (type->id == TYPE_INTERVAL_CALENDAR) {
        const CalendarInterval interval = call_calendar(call, last, row);
        if (part == PART_DAY)
            return return_integer(call, row, interval.days + interval.micros / MICROS_PER_DAY);
        value = part < PART_DAY ? interval.months : interval.micros;
    } else {
        value = call_integer(call, last, row);
    }
    if (type_is_any_interval(type) && part < PART_DAY) {
        return return_integer(call, row, part == PART_YEAR ? value / 12 : value % 12);
    }
    if (type->id == TYPE_DATE) {
        const bool of_clock = part >= PART_HOUR && part <= PART_SECOND;
        return return_integer(call, row, of_clock ? 0 : part_of_date((int32_t)value, part));
    }
    if (type_is_timestamp(type))
        value = floor_modulo(call_local_micros(call, last, row), MICROS_PER_DAY);
    if (part != PART_DAY) value %= micros_in[part - 1];
    return return_integer(call, row,
                          call->result->type->id == TYPE_DECIMAL ? value : value / micros_in[part]);
}

ROW_KERNEL(named_part)
{
    return return_part(call, row, (Part)call->variant);
}

/* The resolver has put the Part in place of its name. */
ROW_KERNEL(extract)
{
    return return_part(call, row, (Part)call_integer(call, 0, row));
}

static bool interval_has_part(const Type *type, Part part)
{
    static const Part parts[] = {PART_YEAR, PART_MONTH,  PART_DAY,
                                 PART_HOUR, PART_MINUTE, PART_SECOND};
    const IntervalUnit last = type_is_interval(type) ? type->last_unit : UNIT_SECOND;
    for (IntervalUnit unit = type->first_unit; unit <= last; unit++) {
        if (parts[unit] == part) return true;
    }
    return false;
}

static const Expr *resolve_extract(Resolution *call)
{
    static const ScalarFunction numbered_part = {{"numbered_part"}, extract, SAFE};
    ExprContext *context = call->context;
    const Vector *field = constant_argument(call, 0);
    if (!field) return NULL;
    if (vector_is_null(field, 0)) return expr_null(context, type_of(TYPE_DOUBLE));
    const char *name = arena_text(context->arena, vector_text(field, 0), context->error);
    if (!name) return NULL;
    const Part part = find_part(extracted_parts, name);
    const Type *source = call->arguments[1]->type, *type = type_of(TYPE_INT);
    if (part == PART_NONE || (type_is_any_interval(source) && !interval_has_part(source, part))) {
        return REFUSE(context, ERROR_INVALID_EXTRACT_FIELD, "a value of type %s has no field '%s'",
                      type_name(source).text, name);
    }
    if (type_is_any_interval(source)) {
        if (part != PART_YEAR && part != PART_DAY) type = type_of(TYPE_TINYINT);
    } else if (part < PART_HOUR || part > PART_SECOND) {
        call->arguments[1] = expr_coerce(context, call->arguments[1], type_of(TYPE_DATE));
    }
    if (part == PART_SECOND) type = type_decimal(8, 6, context->arena, context->error);
    call->arguments[0] = expr_integer(context, type_of(TYPE_INT), part);
    return resolved_as(call, &numbered_part, type);
}

ROW_KERNEL(name_of_part)
{
    const int64_t days = call_integer(call, 0, row);
    const char *name = call->variant == PART_MONTH ? month_names[civil_from_days(days).month - 1]
                                                   : weekday_names[weekday_of(days)];
    return return_view(call, row, (Text){name, 3});
}

ROW_KERNEL(last_day)
{
    CivilDate date = civil_from_days(call_integer(call, 0, row));
    date.day = days_in_month(date.year, date.month);
    return return_time(call, row, days_from_civil(date));
}

ROW_KERNEL(next_day)
{
    const int64_t days = call_integer(call, 0, row);
    const Text wanted = call_text(call, 1, row);
    for (int weekday = 0; weekday < 7; weekday++) {
        Text name = text_of(weekday_names[weekday]);
        if (wanted.length == 2 || wanted.length == 3) name.length = wanted.length;
        if (!text_equal_folded(name, wanted)) continue;
        return return_time(call, row, days + 1 + floor_modulo(weekday - weekday_of(days + 1), 7));
    }
    return FAIL(call->error, ERROR_ILLEGAL_DAY_OF_WEEK, "%s is not a day of the week",
                call_show(call, 1, row).text);
}

static Status prepare_truncation(const Call *call, Text name, Arena *arena, void **out)
{
    const Part part = find_part(truncated_parts, name.data);
    NEED(*out = arena_copy(arena, &part, sizeof part, call->error));
    return STATUS_OK;
}

static int64_t truncate_days(int64_t days, Part part)
{
    if (part >= PART_WEEK) return part == PART_WEEK ? days - weekday_of(days) : days;
    const CivilDate date = civil_from_days(days);
    const int months = part == PART_YEAR ? 12 : part == PART_QUARTER ? 3 : 1;
    return days_from_civil((CivilDate){date.year, date.month - (date.month - 1) % months, 1});
}

ROW_KERNEL(truncate_date)
{
    const Part *part;
    TRY(call_prepared(call, call_text(call, 1, row), prepare_truncation, &part));
    if (*part > PART_WEEK) return return_null(call, row);
    return return_time(call, row, truncate_days(call_integer(call, 0, row), *part));
}

ROW_KERNEL(truncate_timestamp)
{
    const Part *part;
    TRY(call_prepared(call, call_text(call, 0, row), prepare_truncation, &part));
    if (*part == PART_NONE) return return_null(call, row);
    const int64_t local = call_local_micros(call, 1, row);
    const int64_t days = truncate_days(floor_divide(local, MICROS_PER_DAY), *part);
    int64_t time = floor_modulo(local, MICROS_PER_DAY), start;
    time = *part > PART_DAY ? time - time % micros_in[*part] : 0;
    if (!micros_from_days(days, time, &start)) return return_time(call, row, (Int128)INT64_MIN - 1);
    const TimeZone *zone = call->runtime->time_zone;
    return return_integer(call, row,
                          *part >= PART_DAY
                              ? time_zone_to_utc_near(zone, start, call_integer(call, 1, row))
                              : time_zone_to_utc(zone, start));
}

static Status read_field(Call *call, uint32_t argument, uint32_t row, const char *name,
                         int64_t least, int64_t most, int32_t *out)
{
    const int64_t value = call_integer(call, argument, row);
    if (value < least || value > most) {
        return FAIL(call->error, ERROR_DATETIME_FIELD_OUT_OF_BOUNDS, "the %s %s is out of range",
                    name, call_show(call, argument, row).text);
    }
    *out = (int32_t)value;
    return STATUS_OK;
}

static Status read_date(Call *call, uint32_t row, int64_t *days)
{
    CivilDate date;
    TRY(read_field(call, 0, row, "year", -999999999, 999999999, &date.year));
    TRY(read_field(call, 1, row, "month", 1, 12, &date.month));
    TRY(read_field(call, 2, row, "day", 1, days_in_month(date.year, date.month), &date.day));
    *days = days_from_civil(date);
    return STATUS_OK;
}

ROW_KERNEL(make_date)
{
    int64_t days;
    TRY(read_date(call, row, &days));
    return return_time(call, row, days);
}

static Status prepare_zone(const Call *call, Text name, Arena *arena, void **out)
{
    return time_zone_load(name.data, arena, (const TimeZone **)out, call->error);
}

ROW_KERNEL(make_timestamp)
{
    int64_t days, local;
    int32_t hour, minute, micros;
    TRY(read_date(call, row, &days));
    TRY(read_field(call, 3, row, "hour", 0, 23, &hour));
    TRY(read_field(call, 4, row, "minute", 0, 59, &minute));
    if (call_integer(call, 5, row) / MICROS_PER_SECOND == 60 &&
        call_integer(call, 5, row) > MICROS_PER_MINUTE) {
        return FAIL(call->error, ERROR_INVALID_FRACTION_OF_SECOND,
                    "a leap second has no fraction, but this is %s", call_show(call, 5, row).text);
    }
    TRY(read_field(call, 5, row, "second", 0, MICROS_PER_MINUTE, &micros));
    const int64_t time = hour * MICROS_PER_HOUR + minute * MICROS_PER_MINUTE + micros;
    if (!micros_from_days(days, time, &local)) return return_time(call, row, (Int128)INT64_MAX + 1);
    const TimeZone *zone =
        call->result->type->id == TYPE_TIMESTAMP ? call->runtime->time_zone : NULL;
    if (call->argument_count > 6)
        TRY(call_prepared(call, call_text(call, 6, row), prepare_zone, &zone));
    return return_integer(call, row, time_zone_to_utc(zone, local));
}

static const Expr *resolve_make_timestamp(Resolution *call)
{
    ExprContext *context = call->context;
    const Type *micros = type_decimal(16, 6, context->arena, context->error);
    call->arguments[5] = expr_coerce(context, call->arguments[5], micros);
    return resolved(call, usage_result(&call->function->usage, call->arguments));
}

enum { FROM_UTC, TO_UTC };

ROW_KERNEL(change_zone)
{
    const TimeZone *zone;
    TRY(call_prepared(call, call_text(call, 1, row), prepare_zone, &zone));
    const int64_t micros = call_integer(call, 0, row);
    return return_integer(call, row,
                          call->variant == FROM_UTC ? time_zone_to_local(zone, micros)
                                                    : time_zone_to_utc(zone, micros));
}

static const Expr *resolve_convert_timezone(Resolution *call)
{
    static const ScalarFunction to_utc = {{"to_utc_timestamp"}, change_zone, .variant = TO_UTC};
    static const ScalarFunction from_utc = {
        {"from_utc_timestamp"}, change_zone, .variant = FROM_UTC};
    const Type *type = type_of(TYPE_TIMESTAMP_NTZ);
    const Expr *target = call->arguments[call->count - 2], *source = call->arguments[0];
    if (call->count == 2) source = expr_call(call->context, "current_timezone", NULL, 0);
    call->arguments[0] = call->arguments[call->count - 1];
    call->arguments[1] = source;
    call->count = 2;
    call->arguments[0] = resolved_as(call, &to_utc, type);
    call->arguments[1] = target;
    return resolved_as(call, &from_utc, type);
}

/* In these, the variant is the size of the unit that is counted. */

ROW_KERNEL(count_since_1970)
{
    return return_integer(call, row, floor_divide(call_integer(call, 0, row), call->variant));
}

ROW_KERNEL(moment_of_count)
{
    return return_time(call, row, (Int128)call_integer(call, 0, row) * call->variant);
}

static const Expr *resolve_as_timestamp(Resolution *call)
{
    return expr_coerce(call->context, call->arguments[0], type_of(TYPE_TIMESTAMP));
}

ROW_KERNEL(moment_of_seconds)
{
    const Type *type = call_type(call, 0);
    if (type_is_floating(type)) {
        const double seconds = call_double(call, 0, row);
        if (!isfinite(seconds)) return return_null(call, row);
        return return_integer(call, row, java_long(seconds * MICROS_PER_SECOND));
    }
    const Int128 seconds = call_wide(call, 0, row);
    if (type->scale > 6 && seconds % powers_of_ten[type->scale - 6]) {
        return FAIL(call->error, ERROR_INVALID_FRACTION_OF_SECOND, "%s is finer than a microsecond",
                    call_show(call, 0, row).text);
    }
    Int128 micros;
    const bool fits = decimal_rescale(seconds, 6 - type->scale, ROUND_FLOOR, &micros);
    return return_time(call, row, fits ? micros : (Int128)INT64_MAX + 1);
}

#define CLOCK_FIELDS "year int, month int, day int, hour int, minute int, second numeric"

/* clang-format off */
const ScalarFunction datetime_functions[] = {
    {{"year", "day date", "int", "The year."}, named_part, SAFE, .variant = PART_YEAR},
    {{"quarter", "day date", "int", "The quarter, 1 to 4."},
     named_part, SAFE, .variant = PART_QUARTER},
    {{"month", "day date", "int", "The month, 1 to 12."}, named_part, SAFE, .variant = PART_MONTH},
    {{"weekofyear", "day date", "int", "The ISO week."}, named_part, SAFE, .variant = PART_WEEK},
    {{"day dayofmonth", "day date", "int", "The day of the month."},
     named_part, SAFE, .variant = PART_DAY},
    {{"dayofyear", "day date", "int", "The day of the year."},
     named_part, SAFE, .variant = PART_DAY_OF_YEAR},
    {{"dayofweek", "day date", "int", "1 for Sunday to 7 for Saturday."},
     named_part, SAFE, .variant = PART_DAY_FROM_SUNDAY},
    {{"weekday", "day date", "int", "0 for Monday to 6 for Sunday."},
     named_part, SAFE, .variant = PART_WEEKDAY},
    {{"hour", "time datetime", "int", "The hour."}, named_part, SAFE, .variant = PART_HOUR},
    {{"minute", "time datetime", "int", "The minute."}, named_part, SAFE, .variant = PART_MINUTE},
    {{"second", "time datetime", "int", "The second."}, named_part, SAFE, .variant = PART_SECOND},
    {{"extract date_part datepart", "field string, source datetime", "number",
      "A field such as YEAR, DOW or SECOND."}, .resolve = resolve_extract},
    {{"extract date_part datepart", "field string, source interval", "number",
      "A field such as MONTH or HOUR."}, .resolve = resolve_extract},
    {{"extract date_part datepart", "field string, source calendar_interval", "number",
      "A field from YEAR to SECOND."}, .resolve = resolve_extract},
    {{"dayname", "day date", "string", "Mon to Sun."}, name_of_part, SAFE, .variant = PART_WEEKDAY},
    {{"monthname", "day date", "string", "Jan to Dec."}, name_of_part, SAFE, .variant = PART_MONTH},

    {{"last_day", "day date", "date", "The last day of the month."}, last_day},
    {{"next_day", "start date, weekday string", "date", "The first such weekday after start."},
     next_day},
    {{"trunc", "day date, unit string", "date", "The start of the week, month, quarter or year."},
     truncate_date},
    {{"date_trunc", "unit string, time timestamp", "timestamp", "The start of the unit."},
     truncate_timestamp},

    {{"make_date", "year int, month int, day int", "date", "A date from its fields."}, make_date},
    {{"make_timestamp make_timestamp_ltz", CLOCK_FIELDS ", zone string?", "timestamp",
      "A timestamp from its fields."}, make_timestamp, 0, resolve_make_timestamp},
    {{"try_make_timestamp try_make_timestamp_ltz", CLOCK_FIELDS ", zone string?", "timestamp",
      "A timestamp from its fields, or NULL."}, make_timestamp, LENIENT, resolve_make_timestamp},
    {{"make_timestamp try_make_timestamp", "day date", "timestamp", "The start of the day."},
     .flags = CASTS_NOTHING, .resolve = resolve_as_timestamp},
    {{"make_timestamp_ntz", CLOCK_FIELDS, "timestamp_ntz", "A wall-clock time from its fields."},
     make_timestamp, 0, resolve_make_timestamp},
    {{"try_make_timestamp_ntz", CLOCK_FIELDS, "timestamp_ntz",
      "A wall-clock time from its fields, or NULL."},
     make_timestamp, LENIENT, resolve_make_timestamp},

    {{"from_utc_timestamp", "time timestamp, zone string", "timestamp",
      "What the zone's clocks show at a UTC time."}, change_zone, .variant = FROM_UTC},
    {{"to_utc_timestamp", "time timestamp, zone string", "timestamp",
      "The UTC time at which the zone's clocks show this."}, change_zone, .variant = TO_UTC},
    {{"convert_timezone", "source string, target string, time timestamp_ntz", "timestamp_ntz",
      "The same moment on another zone's clocks."}, .resolve = resolve_convert_timezone},
    {{"convert_timezone", "target string, time timestamp_ntz", "timestamp_ntz",
      "From the session's clocks to those of a zone."}, .resolve = resolve_convert_timezone},

    {{"unix_date", "day date", "int", "The days since 1970."}, count_since_1970, SAFE, .variant = 1},
    {{"unix_seconds", "time timestamp", "bigint", "The seconds since 1970."},
     count_since_1970, SAFE, .variant = MICROS_PER_SECOND},
    {{"unix_millis", "time timestamp", "bigint", "The milliseconds since 1970."},
     count_since_1970, SAFE, .variant = 1000},
    {{"unix_micros", "time timestamp", "bigint", "The microseconds since 1970."},
     count_since_1970, SAFE, .variant = 1},
    {{"date_from_unix_date", "days int", "date", "So many days after 1970."},
     moment_of_count, SAFE, .variant = 1},
    {{"timestamp_seconds", "seconds numeric", "timestamp", "So many seconds after 1970."},
     moment_of_seconds},
    {{"timestamp_millis", "millis integral", "timestamp", "So many milliseconds after 1970."},
     moment_of_count, .variant = 1000},
    {{"timestamp_micros", "micros integral", "timestamp", "So many microseconds after 1970."},
     moment_of_count, SAFE, .variant = 1},
    {{0}},
};
/* clang-format on */
