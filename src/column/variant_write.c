/* variant_write.c: the members of an object or an array are written first, and then moved back to
 * make room for a header, whose size depends on them. */
#include "column/variant.h"

#include "base/decimal.h"

#include <stdlib.h>

enum { LONGEST_SHORT_STRING = 63, MOST_SMALL_MEMBERS = 255 };

typedef struct {
    Text key;
    uint32_t id;
    size_t start; /* In the writer's value. */
} Member;

Status variant_writer_create(Arena *arena, VariantWriter *out, Error *error)
{
    NEED(out->value = buffer_create(arena, error));
    NEED(out->metadata = buffer_create(arena, error));
    NEED(out->members = buffer_create(arena, error));
    return STATUS_OK;
}

static void put_number(Buffer *out, uint64_t number, size_t width)
{
    buffer_append(out, &number, width);
}

static uint32_t width_of(size_t greatest)
{
    return 1U + (greatest > 0xff) + (greatest > 0xffff) + (greatest > 0xffffff);
}

void variant_write_primitive(VariantWriter *writer, ItemKind kind, Text content)
{
    Buffer *out = writer->value;
    if (kind == ITEM_STRING && content.length <= LONGEST_SHORT_STRING) {
        put_number(out, content.length << 2 | BASIC_SHORT_STRING, 1);
    } else {
        put_number(out, (uint64_t)kind << 2 | BASIC_PRIMITIVE, 1);
        if (kind == ITEM_STRING || kind == ITEM_BINARY) put_number(out, content.length, 4);
    }
    buffer_append_text(out, content);
}

void variant_write_integer(VariantWriter *writer, int64_t value)
{
    const int doublings =
        (value != (int8_t)value) + (value != (int16_t)value) + (value != (int32_t)value);
    variant_write_primitive(writer, (ItemKind)(ITEM_INT8 + doublings),
                            (Text){(const char *)&value, (size_t)1 << doublings});
}

void variant_write_decimal(VariantWriter *writer, Int128 unscaled, int scale)
{
    const int digits = MAX(decimal_digit_count(unscaled), scale);
    const int doublings = (digits > 9) + (digits > DECIMAL_INT64_PRECISION);
    char content[1 + sizeof unscaled] = {(char)scale};
    memcpy(content + 1, &unscaled, sizeof unscaled);
    variant_write_primitive(writer, (ItemKind)(ITEM_DECIMAL4 + doublings),
                            (Text){content, 1 + ((size_t)4 << doublings)});
}

void variant_write_scalar(VariantWriter *writer, const Vector *vector, uint32_t row)
{
    static const ItemKind kinds[] = {
        [TYPE_FLOAT] = ITEM_FLOAT,   [TYPE_DOUBLE] = ITEM_DOUBLE,
        [TYPE_DATE] = ITEM_DATE,     [TYPE_TIMESTAMP] = ITEM_TIMESTAMP,
        [TYPE_STRING] = ITEM_STRING, [TYPE_TIMESTAMP_NTZ] = ITEM_TIMESTAMP_NTZ,
        [TYPE_BINARY] = ITEM_BINARY};
    const Type *type = vector->type;
    if (type->id == TYPE_BOOLEAN) {
        variant_write_primitive(writer, vector_integer(vector, row) ? ITEM_TRUE : ITEM_FALSE,
                                (Text){0});
    } else if (type_is_integer(type)) {
        variant_write_integer(writer, (int64_t)vector_integer(vector, row));
    } else if (type->id == TYPE_DECIMAL) {
        variant_write_decimal(writer, vector_integer(vector, row), type->scale);
    } else if (type->storage == STORAGE_STRING) {
        variant_write_primitive(writer, kinds[type->id], vector_text(vector, row));
    } else {
        variant_write_primitive(writer, kinds[type->id],
                                (Text){vector_value(vector, row), type_width(type)});
    }
}

VariantFrame variant_open(const VariantWriter *writer)
{
    return (VariantFrame){writer->value->length, writer->members->length};
}

void variant_begin_member(VariantWriter *writer, Text key, uint32_t id)
{
    const Member member = {key, id, writer->value->length};
    buffer_append(writer->members, &member, sizeof member);
}

static int compare_members(const void *left, const void *right)
{
    return text_compare(((const Member *)left)->key, ((const Member *)right)->key);
}

static Status sort_members(Member *members, size_t count, Error *error)
{
    if (count > 1) qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 1; i < count; i++) {
        if (!text_equal(members[i - 1].key, members[i].key)) continue;
        return FAIL(error, ERROR_VARIANT_DUPLICATE_KEY, "an object has the key `%.*s` twice",
                    TEXT_ARGUMENT(members[i].key));
    }
    return STATUS_OK;
}

static Status check_size(size_t size, Error *error)
{
    if (size <= VARIANT_MAX_SIZE) return STATUS_OK;
    return FAIL(error, ERROR_VARIANT_SIZE_LIMIT, "a variant cannot be larger than %d MiB",
                VARIANT_MAX_SIZE >> 20);
}

Status variant_close(VariantWriter *writer, VariantFrame frame, ItemKind kind, Error *error)
{
    Buffer *out = writer->value;
    const size_t size = out->length - frame.value_start;
    TRY(check_size(size, error));
    TRY(buffer_check(writer->members, error));
    const size_t count = (writer->members->length - frame.members_start) / sizeof(Member);
    Member *members = count ? (Member *)(writer->members->data + frame.members_start) : NULL;
    writer->members->length = frame.members_start;
    const bool is_object = kind == ITEM_OBJECT, is_large = count > MOST_SMALL_MEMBERS;
    if (is_object) TRY(sort_members(members, count, error));

    uint32_t id_width = is_object;
    for (size_t i = 0; is_object && i < count; i++) {
        id_width = MAX(id_width, width_of(members[i].id));
    }
    const uint32_t count_width = is_large ? 4 : 1, offset_width = width_of(size);
    const size_t header_size = 1 + count_width + count * id_width + (count + 1) * offset_width;
    if (!buffer_reserve(out, header_size)) return buffer_check(out, error);
    memmove(out->data + frame.value_start + header_size, out->data + frame.value_start, size);

    out->length = frame.value_start;
    const uint32_t header =
        is_object ? (uint32_t)is_large << 4 | (id_width - 1) << 2 : (uint32_t)is_large << 2;
    put_number(out, (header | (offset_width - 1)) << 2 | (is_object ? BASIC_OBJECT : BASIC_ARRAY),
               1);
    put_number(out, count, count_width);
    for (size_t i = 0; i < count; i++) {
        put_number(out, members[i].id, id_width);
    }
    for (size_t i = 0; i < count; i++) {
        put_number(out, members[i].start - frame.value_start, offset_width);
    }
    put_number(out, size, offset_width);
    out->length += size;
    return STATUS_OK;
}

static void write_keys(VariantWriter *writer, const Text *keys, uint32_t count)
{
    enum { VERSION = 1, IS_SORTED = 1 << 4 };
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        size += keys[i].length;
    }
    const uint32_t width = width_of(MAX(size, count));
    Buffer *out = writer->metadata;
    out->length = 0;
    put_number(out, VERSION | (count ? IS_SORTED : 0) | (width - 1) << 6, 1);
    put_number(out, count, width);
    for (size_t i = 0, offset = 0; i < count; offset += keys[i++].length) {
        put_number(out, offset, width);
    }
    put_number(out, size, width);
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_text(out, keys[i]);
    }
}

static int compare_keys(const void *left, const void *right)
{
    return text_compare(*(const Text *)left, *(const Text *)right);
}

static void sort_distinct(VariantKeyList *keys)
{
    if (keys->count == 0) return;
    qsort(keys->items, keys->count, sizeof(Text), compare_keys);
    uint32_t count = 1;
    for (uint32_t i = 1; i < keys->count; i++) {
        if (!text_equal(keys->items[i], keys->items[count - 1]))
            keys->items[count++] = keys->items[i];
    }
    keys->count = count;
}

uint32_t variant_key_id(const VariantKeyList *keys, Text key)
{
    if (keys->count == 0) return 0;
    const Text *found = bsearch(&key, keys->items, keys->count, sizeof key, compare_keys);
    return (uint32_t)(found - keys->items);
}

void variant_write_key_list(VariantWriter *writer, VariantKeyList *keys)
{
    sort_distinct(keys);
    write_keys(writer, keys->items, keys->count);
}

Status variant_append_view(Builder *builder, Variant variant, Error *error)
{
    const String value = string_view(variant.value.data, variant.value.length);
    const String metadata = string_view(variant.metadata.data, variant.metadata.length);
    TRY(builder_append_value(builder->children[VARIANT_VALUE], &value, error));
    TRY(builder_append_value(builder->children[VARIANT_METADATA], &metadata, error));
    return builder_close_row(builder, error);
}

Status variant_finish(VariantWriter *writer, Text metadata, Builder *builder, Error *error)
{
    const Text value = buffer_text(writer->value);
    writer->value->length = 0;
    TRY(buffer_check(writer->value, error));
    TRY(buffer_check(writer->metadata, error));
    TRY(check_size(MAX(value.length, metadata.length), error));
    TRY(builder_append_text(builder->children[VARIANT_VALUE], value, error));
    TRY(builder_append_text(builder->children[VARIANT_METADATA], metadata, error));
    return builder_close_row(builder, error);
}
