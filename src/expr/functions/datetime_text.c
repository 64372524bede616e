/* datetime_text.c: dates and timestamps from and to text, by a pattern. */
#include "column/datetime_pattern.h"
#include "expr/coercion.h"
#include "expr/functions/timespan.h"

#define DEFAULT_PATTERN "yyyy-MM-dd HH:mm:ss"

static Status prepare_pattern(const Call *call, Text text, Arena *arena, void **out)
{
    const bool for_parsing = call_type(call, 0)->id == TYPE_STRING;
    return datetime_pattern_compile(text, for_parsing, arena, (DatetimePattern **)out, call->error);
}

ROW_KERNEL(format_by_pattern)
{
    const DatetimePattern *pattern;
    TRY(call_prepared(call, call_text(call, 1, row), prepare_pattern, &pattern));
    datetime_pattern_format(pattern, call_integer(call, 0, row), call->runtime->time_zone,
                            call->text);
    return return_written(call, row);
}

static const Expr *resolve_as_timestamp(Resolution *call)
{
    call->arguments[0] = expr_coerce(call->context, call->arguments[0], type_of(TYPE_TIMESTAMP));
    return resolved(call, type_of(TYPE_STRING));
}

/* Gives whether `name` is a zone. */
static bool move_from_zone(Call *call, Text name, int64_t *micros)
{
    int32_t offset;
    if (time_zone_parse_offset(name, &offset)) {
        return micros_from_days(floor_divide(*micros, MICROS_PER_DAY),
                                floor_modulo(*micros, MICROS_PER_DAY) - offset * MICROS_PER_SECOND,
                                micros);
    }
    const ArenaMark mark = arena_mark(call->scratch);
    const char *terminated = arena_text(call->scratch, name, call->error);
    const TimeZone *zone;
    const bool found =
        terminated && time_zone_load(terminated, call->scratch, &zone, call->error) == STATUS_OK;
    if (found) *micros = time_zone_to_utc(zone, *micros);
    arena_rewind(call->scratch, mark);
    return found;
}

ROW_KERNEL(parse_by_pattern)
{
    const Text written = call_text(call, 1, row);
    const DatetimePattern *pattern;
    TRY(call_prepared(call, written, prepare_pattern, &pattern));
    int64_t micros;
    Text zone_name;
    if (datetime_pattern_parse(pattern, call_text(call, 0, row), &micros, &zone_name)) {
        if (call->result->type->id == TYPE_TIMESTAMP_NTZ) return return_integer(call, row, micros);
        if (zone_name.length == 0) {
            return return_integer(call, row, time_zone_to_utc(call->runtime->time_zone, micros));
        }
        if (move_from_zone(call, zone_name, &micros)) return return_integer(call, row, micros);
    }
    if (call->flags & LENIENT) return return_null(call, row);
    error_set(call->error, ERROR_CANNOT_PARSE_TIMESTAMP, "%s is not a time of the pattern '%.*s'",
              call_show(call, 0, row).text, TEXT_ARGUMENT(written));
    error_hint(call->error, "try_to_timestamp and try_to_date give NULL for such a value");
    return STATUS_FAILED;
}

/* A value that is a date or a timestamp already needs no pattern. */
static const Expr *read_as(Resolution *call, TypeId id, bool by_pattern)
{
    ExprContext *context = call->context;
    const Expr *input = call->arguments[0];
    const CastMode mode = call->flags & LENIENT ? CAST_TRY : CAST_IMPLICIT;
    if (type_is_nested(input->type)) return refuse_types(call);
    const bool counts_seconds = type_is_numeric(input->type) && id == TYPE_TIMESTAMP && !by_pattern;
    if (type_is_datetime(input->type) || counts_seconds) {
        return expr_cast(context, input, type_of(id), mode);
    }
    call->arguments[0] = expr_coerce(context, input, type_of(TYPE_STRING));
    if (!by_pattern) return expr_cast(context, call->arguments[0], type_of(id), mode);
    const Expr *time = resolved(call, type_of(id == TYPE_DATE ? TYPE_TIMESTAMP : id));
    return expr_coerce(context, time, type_of(id));
}

static const Expr *resolve_conversion(Resolution *call)
{
    return read_as(call, usage_result(&call->function->usage, call->arguments)->id,
                   call->count > 1);
}

static const Expr *resolve_unix_timestamp(Resolution *call)
{
    ExprContext *context = call->context;
    const Type *type = call->count ? call->arguments[0]->type : type_of(TYPE_VOID);
    if (type->id != TYPE_VOID && type->id != TYPE_STRING && !type_is_datetime(type))
        return refuse_types(call);
    const Expr *time = call->count ? read_as(call, TYPE_TIMESTAMP, true)
                                   : expr_call(context, "current_timestamp", NULL, 0);
    /* Unlike unix_seconds, it rounds toward 1970. */
    return expr_call(context, "div",
                     EXPRS(expr_call(context, "unix_micros", &time, 1),
                           expr_integer(context, type_of(TYPE_BIGINT), MICROS_PER_SECOND)));
}

/* clang-format off */
const ScalarFunction datetime_text_functions[] = {
    {{"date_format", "time timestamp, pattern string", "string", "The time in that pattern."},
     format_by_pattern},
    {{"to_char to_varchar", "time datetime, pattern string", "string", "As date_format."},
     format_by_pattern, 0, resolve_as_timestamp},
    {{"from_unixtime", "seconds bigint, pattern string = '" DEFAULT_PATTERN "'", "string",
      "The time so many seconds after 1970, as text."}, format_by_pattern, 0, resolve_as_timestamp},
    {{"to_date", "value any, pattern string?", "date", "Reads a date."},
     parse_by_pattern, 0, resolve_conversion},
    {{"try_to_date", "value any, pattern string?", "date", "Reads a date, or gives NULL."},
     parse_by_pattern, LENIENT, resolve_conversion},
    {{"to_timestamp to_timestamp_ltz", "value any, pattern string?", "timestamp",
      "Reads a timestamp."}, parse_by_pattern, 0, resolve_conversion},
    {{"try_to_timestamp", "value any, pattern string?", "timestamp",
      "Reads a timestamp, or gives NULL."}, parse_by_pattern, LENIENT, resolve_conversion},
    {{"to_timestamp_ntz", "value any, pattern string?", "timestamp_ntz", "Reads a wall-clock time."},
     parse_by_pattern, 0, resolve_conversion},
    {{"unix_timestamp to_unix_timestamp", "value any, pattern string = '" DEFAULT_PATTERN "'",
      "bigint", "The seconds from 1970 to a time."}, parse_by_pattern, 0, resolve_unix_timestamp},
    {{"unix_timestamp", "", "bigint", "The seconds from 1970 to now."},
     .resolve = resolve_unix_timestamp},
    {{0}},
};
/* clang-format on */
