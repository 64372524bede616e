/* schema.h: an Avro schema, with the type that Spark gives to each of its parts. */
#ifndef SILT_FORMAT_AVRO_SCHEMA_H
#define SILT_FORMAT_AVRO_SCHEMA_H

#include "column/vector.h"

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_RECORD,
    AVRO_UNION,
} AvroKind;

typedef struct AvroType AvroType;

struct AvroType {
    AvroKind kind;
    const Type *type;
    uint32_t count; /* Of the bytes of a fixed, the symbols of an enum, or else the children. */
    const AvroType **children; /* Fields, branches, the element, or the key and the value. */
    const String *symbols;
    bool counts_millis; /* A timestamp's. */
    bool has_members;   /* A union that is a struct, with a field for each branch but null. */
    bool takes_no_bytes;

    /* With every use of a named type spelled out. */
    uint32_t depth;
    uint32_t part_count;
};

/* The result borrows nothing from `json`. A schema that contains itself is refused. */
MUST_CHECK Status avro_schema_parse(Text json, Arena *arena, const AvroType **out, Error *error);

#endif
