/* variant.h: values of the type VARIANT, in the binary encoding of Parquet's VariantEncoding.md.
 *
 * The metadata is a dictionary of keys, and the value a tree whose objects name their keys by
 * number. Whoever puts a variant from outside into a vector calls variant_check first, so all
 * others may rely on it. */
#ifndef SILT_COLUMN_VARIANT_H
#define SILT_COLUMN_VARIANT_H

#include "base/runtime.h"
#include "column/builder.h"

enum { VARIANT_MAX_DEPTH = 1000, VARIANT_MAX_SIZE = 128 << 20 };

typedef struct {
    Text value, metadata;
} Variant;

/* The low two bits of an item's first byte. */
enum { BASIC_PRIMITIVE, BASIC_SHORT_STRING, BASIC_OBJECT, BASIC_ARRAY };

/* Up to ITEM_UUID, the encoding's numbers for its primitives. */
typedef enum {
    ITEM_NULL,
    ITEM_TRUE,
    ITEM_FALSE,
    ITEM_INT8,
    ITEM_INT16,
    ITEM_INT32,
    ITEM_INT64,
    ITEM_DOUBLE,
    ITEM_DECIMAL4,
    ITEM_DECIMAL8,
    ITEM_DECIMAL16,
    ITEM_DATE,
    ITEM_TIMESTAMP,
    ITEM_TIMESTAMP_NTZ,
    ITEM_FLOAT,
    ITEM_BINARY,
    ITEM_STRING,
    ITEM_UUID = 20,
    ITEM_OBJECT,
    ITEM_ARRAY,
} ItemKind;

/* Little-endian numbers of one to four bytes each. */
typedef struct {
    const char *bytes;
    uint32_t width;
} PackedNumbers;

/* One node of a value. */
typedef struct {
    ItemKind kind;
    Text whole;
    Text content;   /* What follows its header. */
    uint32_t count; /* Of the members of an object or an array. */
    PackedNumbers ids, offsets;
} VariantItem;

typedef struct {
    uint32_t count;
    PackedNumbers offsets;
    Text content;
} VariantKeys;

/* Reading (variant.c). The functions that give bool accept any bytes, and tell if they fit. */

Variant variant_at(const Vector *vector, uint32_t row);

bool variant_keys_parse(Text metadata, VariantKeys *out);
Text variant_key(const VariantKeys *keys, uint32_t id);

/* The item with which `bytes` start. */
bool variant_item_parse(Text bytes, VariantItem *out);
bool variant_member(const VariantItem *parent, uint32_t index, VariantItem *out);
uint32_t variant_member_id(const VariantItem *object, uint32_t index);

/* The member of an object that has this key. */
bool variant_find(const VariantItem *item, const VariantKeys *keys, Text key, VariantItem *out);

MUST_CHECK Status variant_open_root(Variant variant, VariantKeys *keys, VariantItem *root,
                                    Error *error);

typedef struct {
    Type decimal;
    Vector vector;
    union {
        Int128 integer;
        String string;
    };
} VariantScalar;

/* An item below ITEM_UUID as a vector of one row, which lies in `room`. An integer is a BIGINT, a
 * decimal has just its digits, and a null is of type VOID. */
const Vector *variant_scalar(const VariantItem *item, VariantScalar *room);

MUST_CHECK Status variant_check(Variant variant, Error *error);
MUST_CHECK Status variant_fail_malformed(const char *problem, Error *error);

/* As Spark's to_json spells it. */
void variant_format_json(Variant variant, const TimeZone *zone, Buffer *out);

/* As CAST to STRING does: like JSON, but a scalar has no quotes. Gives false for a variant null. */
bool variant_format_plain(Variant variant, const TimeZone *zone, Buffer *out);

/* Writing (variant_write.c) */

/* The dictionary of a value that has no object in it. */
#define VARIANT_NO_KEYS ((Text){"\1\0\0", 3})

typedef struct {
    Buffer *value;
    Buffer *metadata;
    Buffer *members; /* A stack: those of each open object and array. */
} VariantWriter;

/* An open object or array. */
typedef struct {
    size_t value_start, members_start;
} VariantFrame;

MUST_CHECK Status variant_writer_create(Arena *arena, VariantWriter *out, Error *error);

/* `content` is little-endian, and has the size that the kind demands. */
void variant_write_primitive(VariantWriter *writer, ItemKind kind, Text content);
void variant_write_integer(VariantWriter *writer, int64_t value);
void variant_write_decimal(VariantWriter *writer, Int128 unscaled, int scale);

static inline bool variant_can_hold(const Type *type)
{
    return type->id != TYPE_VOID && !type_is_nested(type) && !type_is_any_interval(type);
}

/* A row that is not NULL, of such a type. */
void variant_write_scalar(VariantWriter *writer, const Vector *vector, uint32_t row);

/* Between these, call variant_begin_member before each value. An array's have no key or id. */
VariantFrame variant_open(const VariantWriter *writer);
void variant_begin_member(VariantWriter *writer, Text key, uint32_t id);
MUST_CHECK Status variant_close(VariantWriter *writer, VariantFrame frame, ItemKind kind,
                                Error *error);

typedef LIST(Text) VariantKeyList;

/* Makes the writer's `metadata` a dictionary of `keys`, which it sorts and makes distinct. */
void variant_write_key_list(VariantWriter *writer, VariantKeyList *keys);
uint32_t variant_key_id(const VariantKeyList *keys, Text key);

/* Appends a row that borrows the bytes. */
MUST_CHECK Status variant_append_view(Builder *builder, Variant variant, Error *error);

/* Moves the value that was written into a row of `builder`. */
MUST_CHECK Status variant_finish(VariantWriter *writer, Text metadata, Builder *builder,
                                 Error *error);

#endif
