/* outline.h: the type that Spark infers for JSON texts and variants, as it is being found. */
#ifndef SILT_EXPR_FUNCTIONS_OUTLINE_H
#define SILT_EXPR_FUNCTIONS_OUTLINE_H

#include "column/variant.h"
#include "format/json/json.h"

/* Beside the TypeIds. */
enum { OUTLINE_UUID = TYPE_VARIANT + 1 };

/* Zeroed, it has seen nothing but nulls. It owns its names. */
typedef struct Outline Outline;

struct Outline {
    int id; /* TYPE_VARIANT once it has seen values that no type has in common. */
    int whole_digits, scale;
    Text name;
    LIST(Outline) members; /* Sorted by name. An array has one. */
};

MUST_CHECK Status outline_add_json(Outline *outline, const Json *json, Arena *arena, Error *error);
MUST_CHECK Status outline_add_variant(Outline *outline, Variant variant, Arena *arena,
                                      Error *error);
MUST_CHECK Status outline_merge(Outline *outline, const Outline *other, Arena *arena, Error *error);

/* As schema_of_json spells it, or else as schema_of_variant does. */
void outline_format(const Outline *outline, bool of_json, Buffer *out);

#endif
