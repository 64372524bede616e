#include "format/text/values.h"

#include "base/calendar.h"

enum { SHOWN_BYTES = 60 };

static Status compile(const char *format, Arena *arena, DatetimePattern **out, Error *error)
{
    return format ? datetime_pattern_compile(text_of(format), true, arena, out, error) : STATUS_OK;
}

Status value_syntax_prepare(ValueSyntax *syntax, const Runtime *runtime, Arena *arena, Error *error)
{
    syntax->zone = runtime->time_zone;
    if (syntax->zone_name) TRY(time_zone_load(syntax->zone_name, arena, &syntax->zone, error));
    TRY(compile(syntax->date_format, arena, &syntax->date_pattern, error));
    TRY(compile(syntax->local_format, arena, &syntax->local_pattern, error));
    return compile(syntax->timestamp_format, arena, &syntax->timestamp_pattern, error);
}

bool value_syntax_parse(const ValueSyntax *syntax, Text text, const Type *type, void *out)
{
    const DatetimePattern *pattern = type_is_timestamp(type) ? syntax->timestamp_pattern : NULL;
    if (type->id == TYPE_DATE) pattern = syntax->date_pattern;
    if (type->id == TYPE_TIMESTAMP_NTZ && syntax->local_pattern) pattern = syntax->local_pattern;
    if (!pattern) return parse_value(text, type, syntax->zone, out);

    int64_t local;
    Text zone_name;
    if (!datetime_pattern_parse(pattern, text, &local, &zone_name)) return false;
    if (type->id == TYPE_DATE) {
        *(int32_t *)out = (int32_t)floor_divide(local, MICROS_PER_DAY);
        return true;
    }
    if (type->id == TYPE_TIMESTAMP && zone_name.length) {
        return timestamp_in_named_zone(local, zone_name, out);
    }
    *(int64_t *)out = type->id == TYPE_TIMESTAMP ? time_zone_to_utc(syntax->zone, local) : local;
    return true;
}

Text shorten_value(Text text)
{
    Text shown = {text.data, MIN(text.length, SHOWN_BYTES)};
    while (shown.length && shown.length < text.length && (text.data[shown.length] & 0xC0) == 0x80) {
        shown.length--;
    }
    return shown;
}

void describe_bad_value(Text text, const char *column, const Type *type, Error *error)
{
    const Text shown = shorten_value(text);
    error_set(error, ERROR_MALFORMED_RECORD_IN_PARSING, "'%.*s%s' in the column `%s` is no %s",
              TEXT_ARGUMENT(shown), shown.length < text.length ? "..." : "", column,
              type_name(type).text);
    if (type->id == TYPE_DATE) {
        error_hint(error, "Say how dates are written: dateFormat => 'dd/MM/yyyy'.");
    } else if (type_is_timestamp(type)) {
        error_hint(error, "Say how times are written: timestampFormat => 'dd/MM/yyyy HH:mm'.");
    } else {
        error_hint(error, "Declare another type, or read it as STRING and use try_cast.");
    }
}
