/* values.h: turns the text of a cell or a JSON scalar into a value, as the options say. */
#ifndef SILT_FORMAT_TEXT_VALUES_H
#define SILT_FORMAT_TEXT_VALUES_H

#include "column/datetime_pattern.h"
#include "column/value_text.h"

typedef struct {
    /* Options, or NULL. */
    const char *date_format;
    const char *timestamp_format;
    const char *local_format; /* For TIMESTAMP_NTZ. */
    const char *zone_name;

    /* What value_syntax_prepare makes of them. */
    DatetimePattern *date_pattern;
    DatetimePattern *timestamp_pattern;
    DatetimePattern *local_pattern;
    const TimeZone *zone;
} ValueSyntax;

MUST_CHECK Status value_syntax_prepare(ValueSyntax *syntax, const Runtime *runtime, Arena *arena,
                                       Error *error);

/* Like parse_value, but by the patterns where there are any. */
bool value_syntax_parse(const ValueSyntax *syntax, Text text, const Type *type, void *out);

/* The start of a value, for a message. */
Text shorten_value(Text text);

/* Describes text that is no value of its column's type. */
void describe_bad_value(Text text, const char *column, const Type *type, Error *error);

#endif
