/* type.h: SQL types, and how their values are stored.
 *
 * Types never change, so they are shared freely. A schema is a STRUCT type. */
#ifndef SILT_COLUMN_TYPE_H
#define SILT_COLUMN_TYPE_H

#include "base/buffer.h"
#include "base/name_index.h"
#include "base/properties.h"

typedef enum {
    TYPE_VOID, /* The type of a bare NULL. */
    TYPE_BOOLEAN,
    TYPE_TINYINT,
    TYPE_SMALLINT,
    TYPE_INT,
    TYPE_BIGINT,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,             /* The unscaled value. */
    TYPE_DATE,                /* Days since 1970, in the proleptic Gregorian calendar. */
    TYPE_TIMESTAMP,           /* Microseconds since 1970 in UTC. */
    TYPE_TIMESTAMP_NTZ,       /* Microseconds since 1970 on a wall clock. */
    TYPE_INTERVAL_YEAR_MONTH, /* Months. */
    TYPE_INTERVAL_DAY_TIME,   /* Microseconds. */
    TYPE_INTERVAL_CALENDAR,   /* A CalendarInterval; see column/calendar_interval.h. */
    TYPE_STRING,
    TYPE_BINARY,
    TYPE_ARRAY,
    TYPE_MAP,
    TYPE_STRUCT,
    TYPE_VARIANT, /* Stored like a struct of two binaries; see column/variant.h. */
} TypeId;

/* The fields of a VARIANT. */
enum { VARIANT_VALUE, VARIANT_METADATA, VARIANT_FIELD_COUNT };

typedef enum {
    STORAGE_INT8, /* Also BOOLEAN, as 0 or 1, and VOID. */
    STORAGE_INT16,
    STORAGE_INT32,
    STORAGE_INT64, /* Also a DECIMAL of up to 18 digits. */
    STORAGE_INT128,
    STORAGE_FLOAT,
    STORAGE_DOUBLE,
    STORAGE_STRING, /* String */
    STORAGE_LIST,   /* Span, for ARRAY and MAP */
    STORAGE_STRUCT, /* Nothing but the children. */
} Storage;

typedef enum { UNIT_YEAR, UNIT_MONTH, UNIT_DAY, UNIT_HOUR, UNIT_MINUTE, UNIT_SECOND } IntervalUnit;

enum {
    DECIMAL_MAX_PRECISION = 38,
    DECIMAL_INT64_PRECISION = 18,
    TYPE_MAX_DEPTH = 100, /* Whatever reads a type from outside refuses deeper nesting. */

    /* Types share their parts, so a few lines of SQL could make one that no walk ever leaves. */
    TYPE_MAX_PARTS = 1 << 18,
};

typedef struct Type Type;

typedef struct {
    const char *name;
    const Type *type;
    bool not_null;
    const char *physical_name; /* Its name in data files, if that is another. */
    int32_t field_id;          /* Its Parquet field id, or 0. */
    bool is_found_by_id;       /* In a data file only that id counts, and no name. */
    Properties metadata;       /* As in a Delta schema; each value is JSON text. */
} Field;

typedef LIST(Field) FieldList;

struct Type {
    TypeId id;
    Storage storage;
    uint8_t precision, scale;           /* DECIMAL */
    IntervalUnit first_unit, last_unit; /* Intervals: DAY TO SECOND. */
    uint32_t field_count;
    const Field *fields; /* ARRAY: element. MAP: key, value. STRUCT: its fields. */

    /* type_nested works these out. */
    uint32_t part_count;    /* Of the fields at all levels. */
    const NameIndex *names; /* May be NULL. */
};

/* A type that takes no parameter. For an interval, that with all of its units. */
const Type *type_of(TypeId id);

/* These allocate. A NULL argument is taken for an earlier failure, and passed on. */
MUST_CHECK const Type *type_decimal(int precision, int scale, Arena *arena, Error *error);
MUST_CHECK const Type *type_interval(IntervalUnit first, IntervalUnit last, Arena *arena,
                                     Error *error);
MUST_CHECK const Type *type_array(const Type *element, Arena *arena, Error *error);
MUST_CHECK const Type *type_map(const Type *key, const Type *value, Arena *arena, Error *error);

/* An ARRAY, MAP or STRUCT over `fields`, which it borrows. Their names and types are set. */
MUST_CHECK const Type *type_nested(TypeId id, const Field *fields, uint32_t field_count,
                                   Arena *arena, Error *error);

/* One that borrows nothing from `type`. */
MUST_CHECK const Type *type_copy(const Type *type, Arena *arena, Error *error);

static inline bool type_is_integer(const Type *type)
{
    return type->id >= TYPE_TINYINT && type->id <= TYPE_BIGINT;
}

static inline bool type_is_floating(const Type *type)
{
    return type->id == TYPE_FLOAT || type->id == TYPE_DOUBLE;
}

static inline bool type_is_numeric(const Type *type)
{
    return type->id >= TYPE_TINYINT && type->id <= TYPE_DECIMAL;
}

static inline bool type_is_timestamp(const Type *type)
{
    return type->id == TYPE_TIMESTAMP || type->id == TYPE_TIMESTAMP_NTZ;
}

/* One of the two that are a single number. */
static inline bool type_is_interval(const Type *type)
{
    return type->id == TYPE_INTERVAL_YEAR_MONTH || type->id == TYPE_INTERVAL_DAY_TIME;
}

static inline bool type_is_any_interval(const Type *type)
{
    return type_is_interval(type) || type->id == TYPE_INTERVAL_CALENDAR;
}

static inline bool type_is_nested(const Type *type)
{
    return type->storage >= STORAGE_LIST;
}

/* Bytes per row in a vector's `values`. */
static inline size_t type_width(const Type *type)
{
    static const uint8_t widths[] = {1, 2, 4, 8, 16, 4, 8, 16, 8, 0};
    return widths[type->storage];
}

/* Field names count, with their case; nullability and metadata do not. */
bool type_equal(const Type *left, const Type *right);

/* Whether `id` is the type, or occurs anywhere inside it. */
bool type_contains(const Type *type, TypeId id);

static inline bool type_contains_floating(const Type *type)
{
    return type_contains(type, TYPE_FLOAT) || type_contains(type, TYPE_DOUBLE);
}

/* Whether its values can be compared, sorted and grouped. */
static inline bool type_is_ordered(const Type *type)
{
    return !type_contains(type, TYPE_MAP) && !type_contains(type, TYPE_VARIANT) &&
           !type_contains(type, TYPE_INTERVAL_CALENDAR);
}

/* The position of a struct's field, without regard to case, or -1. */
int32_t type_find_field(const Type *type, const char *name);

/* Fails if two of a schema's columns have one name. */
MUST_CHECK Status type_check_names_differ(const Type *schema, Error *error);

/* Appends Spark's spelling: `array<decimal(9,2)>`. */
void type_format(const Type *type, Buffer *out);

/* The same for messages, cut short if it is long: printf("%s", type_name(type).text). */
typedef struct {
    char text[200];
} TypeName;

TypeName type_name(const Type *type);

#endif
