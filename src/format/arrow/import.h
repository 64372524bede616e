/* import.h: Arrow's C structs as types and vectors. docs/library.md lists the types. */
#ifndef SILT_FORMAT_ARROW_IMPORT_H
#define SILT_FORMAT_ARROW_IMPORT_H

#include "column/vector.h"
#include "silt.h"

typedef enum {
    ARROW_NULLS,
    ARROW_BITS,
    ARROW_PLAIN, /* As in a vector. */
    ARROW_SIGNED,
    ARROW_UNSIGNED,
    ARROW_HALF_FLOATS,
    ARROW_CALENDAR_INTERVALS,
    ARROW_STRINGS,
    ARROW_FIXED_STRINGS,
    ARROW_STRING_VIEWS,
    ARROW_LISTS,
    ARROW_FIXED_LISTS,
    ARROW_LIST_VIEWS,
    ARROW_STRUCTS,
    ARROW_DICTIONARY, /* Its children are the indices and the values, */
    ARROW_RUNS,       /* and here the ends and the values. */
} ArrowLayout;

/* How the arrays of one field are laid out, and what they become. */
typedef struct ArrowColumn ArrowColumn;

struct ArrowColumn {
    const char *name;
    const Type *type;
    ArrowLayout layout;
    uint32_t width; /* The bytes of a value or an offset, or the length of a fixed list. */

    /* From the unit of a number to that of `type`. */
    int64_t multiplier, divisor;

    uint32_t child_count;
    ArrowColumn *children; /* For a variant, in the order of its type. */
    uint32_t position;     /* Among the children of its parent's array. */
};

/* The schema of a stream. Keeps nothing of `schema`. A type that silt lacks is refused by name. */
MUST_CHECK const ArrowColumn *arrow_import_schema(const struct ArrowSchema *schema, Arena *arena,
                                                  Error *error);

/* One field of `count` rows of an array of that schema, from `start` on. The vector is flat, and
 * borrows the bytes of strings. */
MUST_CHECK const Vector *arrow_import_field(const ArrowColumn *schema,
                                            const struct ArrowArray *array, uint32_t field,
                                            int64_t start, uint32_t count, Arena *arena,
                                            Error *error);

#endif
