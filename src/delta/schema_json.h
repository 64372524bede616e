/* schema_json.h: a table's schema from and to the JSON that `schemaString` holds. */
#ifndef SILT_DELTA_SCHEMA_JSON_H
#define SILT_DELTA_SCHEMA_JSON_H

#include "format/json/json.h"

/* A STRUCT. A type that silt lacks is refused by its name. */
MUST_CHECK Status schema_parse(Text json, Arena *arena, const Type **out, Error *error);

/* Any type, as a field's `type` spells it. */
MUST_CHECK Status schema_parse_type(const Json *json, Arena *arena, const Type **out, Error *error);

/* Whether the JSON has a spelling for the type: it has none for intervals. */
static inline bool schema_can_spell(const Type *type)
{
    return !type_contains(type, TYPE_INTERVAL_YEAR_MONTH) &&
           !type_contains(type, TYPE_INTERVAL_DAY_TIME) &&
           !type_contains(type, TYPE_INTERVAL_CALENDAR);
}

/* For a schema that it can spell. */
void schema_write(const Type *schema, Buffer *out);

/* The member `metadata` of a field. */
void schema_write_metadata(const Field *field, Buffer *out);

#endif
