#include "column/variant.h"

#include "base/decimal.h"
#include "base/time_zone.h"
#include "column/quoting.h"
#include "column/value_text.h"

#include <math.h>
#include <stdlib.h>

Variant variant_at(const Vector *vector, uint32_t row)
{
    vector = vector_resolve(vector, &row);
    return (Variant){vector_text(vector->children[VARIANT_VALUE], row),
                     vector_text(vector->children[VARIANT_METADATA], row)};
}

static inline uint32_t number_at(PackedNumbers numbers, uint32_t index)
{
    if (numbers.width == 1) return (uint8_t)numbers.bytes[index];
    uint32_t number = 0;
    memcpy(&number, numbers.bytes + (size_t)index * numbers.width, numbers.width);
    return number;
}

static inline bool take_bytes(Text *rest, uint64_t size, Text *out)
{
    if (size > rest->length) return false;
    *out = text_slice(*rest, 0, size);
    *rest = text_slice(*rest, size, rest->length);
    return true;
}

static inline bool take_numbers(Text *rest, uint64_t count, uint32_t width, PackedNumbers *out)
{
    *out = (PackedNumbers){rest->data, width};
    return take_bytes(rest, count * width, &(Text){0});
}

static inline bool take_number(Text *rest, uint32_t width, uint32_t *out)
{
    PackedNumbers number;
    if (!take_numbers(rest, 1, width, &number)) return false;
    *out = number_at(number, 0);
    return true;
}

/* The offsets of `count` things and of their end, and then the things. */
static inline bool take_indexed(Text *rest, uint32_t count, uint32_t width, PackedNumbers *offsets,
                                Text *content)
{
    return take_numbers(rest, (uint64_t)count + 1, width, offsets) &&
           take_bytes(rest, number_at(*offsets, count), content);
}

bool variant_keys_parse(Text metadata, VariantKeys *out)
{
    uint32_t header;
    if (!take_number(&metadata, 1, &header) || (header & 15) != 1) return false;
    const uint32_t width = (header >> 6) + 1;
    if (!take_number(&metadata, width, &out->count)) return false;
    /* The examples of the specification leave the one offset of an empty dictionary out. */
    if (out->count == 0) metadata = (Text){"\0\0\0", width};
    if (!take_indexed(&metadata, out->count, width, &out->offsets, &out->content)) return false;
    for (uint32_t id = 0; id < out->count; id++) {
        if (number_at(out->offsets, id) > number_at(out->offsets, id + 1)) return false;
    }
    return true;
}

Text variant_key(const VariantKeys *keys, uint32_t id)
{
    return text_slice(keys->content, number_at(keys->offsets, id),
                      number_at(keys->offsets, id + 1));
}

static bool take_primitive(Text *rest, uint32_t kind, VariantItem *out)
{
    static const uint8_t sizes[] = {
        [ITEM_INT8] = 1,   [ITEM_INT16] = 2,     [ITEM_INT32] = 4,         [ITEM_INT64] = 8,
        [ITEM_DOUBLE] = 8, [ITEM_DECIMAL4] = 5,  [ITEM_DECIMAL8] = 9,      [ITEM_DECIMAL16] = 17,
        [ITEM_DATE] = 4,   [ITEM_TIMESTAMP] = 8, [ITEM_TIMESTAMP_NTZ] = 8, [ITEM_FLOAT] = 4,
        [ITEM_UUID] = 16};
    if (kind > ITEM_STRING && kind != ITEM_UUID) return false;
    out->kind = (ItemKind)kind;
    uint32_t size = sizes[kind];
    if ((kind == ITEM_BINARY || kind == ITEM_STRING) && !take_number(rest, 4, &size)) return false;
    return take_bytes(rest, size, &out->content);
}

static bool take_container(Text *rest, bool is_object, uint32_t header, VariantItem *out)
{
    out->kind = is_object ? ITEM_OBJECT : ITEM_ARRAY;
    const bool is_large = header >> (is_object ? 4 : 2) & 1;
    return take_number(rest, is_large ? 4 : 1, &out->count) &&
           take_numbers(rest, is_object ? out->count : 0, (header >> 2 & 3) + 1, &out->ids) &&
           take_indexed(rest, out->count, (header & 3) + 1, &out->offsets, &out->content);
}

bool variant_item_parse(Text bytes, VariantItem *out)
{
    *out = (VariantItem){ITEM_NULL};
    Text rest = bytes;
    uint32_t first;
    if (!take_number(&rest, 1, &first)) return false;
    const uint32_t basic = first & 3, header = first >> 2;
    if (basic == BASIC_SHORT_STRING) out->kind = ITEM_STRING;
    const bool fits = basic == BASIC_PRIMITIVE ? take_primitive(&rest, header, out)
                      : basic == BASIC_SHORT_STRING
                          ? take_bytes(&rest, header, &out->content)
                          : take_container(&rest, basic == BASIC_OBJECT, header, out);
    out->whole = text_slice(bytes, 0, bytes.length - rest.length);
    return fits;
}

bool variant_member(const VariantItem *parent, uint32_t index, VariantItem *out)
{
    const Text content = parent->content;
    const size_t start = MIN(number_at(parent->offsets, index), content.length);
    return variant_item_parse(text_slice(content, start, content.length), out);
}

uint32_t variant_member_id(const VariantItem *object, uint32_t index)
{
    return number_at(object->ids, index);
}

/* The specification has the keys sorted, but Spark sorts them as UTF-16, so none is passed over. */
bool variant_find(const VariantItem *item, const VariantKeys *keys, Text key, VariantItem *out)
{
    for (uint32_t i = 0; item->kind == ITEM_OBJECT && i < item->count; i++) {
        if (text_equal(variant_key(keys, variant_member_id(item, i)), key)) {
            return variant_member(item, i, out);
        }
    }
    return false;
}

/* Of 1 to 16 bytes. */
static Int128 signed_number(Text bytes)
{
    Int128 number = (uint8_t)bytes.data[bytes.length - 1] >> 7 ? -1 : 0;
    memcpy(&number, bytes.data, bytes.length);
    return number;
}

static bool is_decimal(const VariantItem *item)
{
    return item->kind >= ITEM_DECIMAL4 && item->kind <= ITEM_DECIMAL16;
}

static Int128 decimal_of(const VariantItem *item, int *scale)
{
    *scale = (uint8_t)item->content.data[0];
    return signed_number(text_slice(item->content, 1, item->content.length));
}

/* Spark drops the zeros at the end of a variant's decimal. */
static Int128 short_decimal_of(const VariantItem *item, int *scale)
{
    Int128 unscaled = decimal_of(item, scale);
    for (; *scale > 0 && unscaled % 10 == 0; --*scale) {
        unscaled /= 10;
    }
    return unscaled;
}

const Vector *variant_scalar(const VariantItem *item, VariantScalar *room)
{
    static const TypeId ids[ITEM_UUID] = {
        [ITEM_TRUE] = TYPE_BOOLEAN,        [ITEM_FALSE] = TYPE_BOOLEAN,
        [ITEM_INT8] = TYPE_BIGINT,         [ITEM_INT16] = TYPE_BIGINT,
        [ITEM_INT32] = TYPE_BIGINT,        [ITEM_INT64] = TYPE_BIGINT,
        [ITEM_DOUBLE] = TYPE_DOUBLE,       [ITEM_DATE] = TYPE_DATE,
        [ITEM_TIMESTAMP] = TYPE_TIMESTAMP, [ITEM_TIMESTAMP_NTZ] = TYPE_TIMESTAMP_NTZ,
        [ITEM_FLOAT] = TYPE_FLOAT,         [ITEM_BINARY] = TYPE_BINARY,
        [ITEM_STRING] = TYPE_STRING};
    const Type *type = type_of(ids[item->kind]);
    if (is_decimal(item)) {
        int scale;
        room->integer = short_decimal_of(item, &scale);
        const int precision = MAX(decimal_digit_count(room->integer), scale);
        room->decimal = (Type){TYPE_DECIMAL,
                               precision > DECIMAL_INT64_PRECISION ? STORAGE_INT128 : STORAGE_INT64,
                               (uint8_t)precision, (uint8_t)scale};
        type = &room->decimal;
    } else if (type->storage == STORAGE_STRING) {
        room->string = string_view(item->content.data, item->content.length);
    } else {
        /* The bytes of a float stay as they are, too. */
        room->integer =
            item->content.length ? signed_number(item->content) : item->kind == ITEM_TRUE;
    }
    room->vector = (Vector){type, VECTOR_FLAT, 1, .values = &room->integer};
    return &room->vector;
}

Status variant_fail_malformed(const char *problem, Error *error)
{
    return FAIL(error, ERROR_MALFORMED_VARIANT, "a variant %s", problem);
}

static Status fail_unreadable(Error *error)
{
    return variant_fail_malformed("is cut short, or holds a kind of value that silt does not know, "
                                  "such as a time of day or nanoseconds",
                                  error);
}

/* Members must not add up to more than their parent. If they could overlap freely, a few bytes
 * would stand for a tree of any size. */
static Status check_item(const VariantItem *item, const VariantKeys *keys, uint32_t depth,
                         Error *error)
{
    if (depth > VARIANT_MAX_DEPTH) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "a variant nests deeper than %d levels",
                    VARIANT_MAX_DEPTH);
    }
    int scale = 0;
    if (is_decimal(item) && (!decimal_fits(decimal_of(item, &scale), DECIMAL_MAX_PRECISION) ||
                             scale > DECIMAL_MAX_PRECISION)) {
        return variant_fail_malformed("holds a decimal of too many digits", error);
    }
    size_t size = 0;
    for (uint32_t i = 0; i < item->count; i++) {
        if (item->kind == ITEM_OBJECT && variant_member_id(item, i) >= keys->count) {
            return variant_fail_malformed("names a key that its metadata lacks", error);
        }
        VariantItem member;
        if (!variant_member(item, i, &member)) return fail_unreadable(error);
        size += member.whole.length;
        if (size > item->content.length) {
            return variant_fail_malformed("has members that overlap", error);
        }
        TRY(check_item(&member, keys, depth + 1, error));
    }
    return STATUS_OK;
}

Status variant_open_root(Variant variant, VariantKeys *keys, VariantItem *root, Error *error)
{
    if (!variant_keys_parse(variant.metadata, keys)) {
        return variant_fail_malformed("has metadata that is damaged or of a later version", error);
    }
    return variant_item_parse(variant.value, root) ? STATUS_OK : fail_unreadable(error);
}

Status variant_check(Variant variant, Error *error)
{
    VariantKeys keys;
    VariantItem root;
    TRY(variant_open_root(variant, &keys, &root, error));
    return check_item(&root, &keys, 0, error);
}

/* Text */

static double floating_of(const VariantItem *item)
{
    float narrow;
    double wide;
    memcpy(item->kind == ITEM_FLOAT ? (void *)&narrow : &wide, item->content.data,
           item->content.length);
    return item->kind == ITEM_FLOAT ? narrow : wide;
}

static void format_uuid(Text bytes, Buffer *out)
{
    for (size_t i = 0; i < bytes.length; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) buffer_append_byte(out, '-');
        buffer_printf(out, "%02x", (uint8_t)bytes.data[i]);
    }
}

static void format_scalar(const VariantItem *item, const TimeZone *zone, Buffer *out)
{
    static const char *const words[] = {"null", "true", "false"};
    const ItemKind kind = item->kind;
    if (kind <= ITEM_FALSE) {
        buffer_print(out, words[kind]);
    } else if (kind <= ITEM_INT64) {
        format_integer((int64_t)signed_number(item->content), out);
    } else if (kind == ITEM_DOUBLE) {
        format_double(floating_of(item), out);
    } else if (kind == ITEM_FLOAT) {
        format_float((float)floating_of(item), out);
    } else if (is_decimal(item)) {
        int scale;
        const Int128 unscaled = short_decimal_of(item, &scale);
        format_decimal(unscaled, scale, out);
    } else if (kind == ITEM_DATE) {
        format_date((int32_t)signed_number(item->content), out);
    } else if (kind == ITEM_TIMESTAMP || kind == ITEM_TIMESTAMP_NTZ) {
        format_timestamp((int64_t)signed_number(item->content),
                         kind == ITEM_TIMESTAMP ? zone : NULL, out);
    } else if (kind == ITEM_UUID) {
        format_uuid(item->content, out);
    } else {
        buffer_append_text(out, item->content);
    }
}

static void format_json_scalar(const VariantItem *item, const TimeZone *zone, Buffer *out)
{
    const ItemKind kind = item->kind;
    if (kind == ITEM_STRING) {
        format_json_string(item->content, out);
        return;
    }
    const bool is_floating = kind == ITEM_FLOAT || kind == ITEM_DOUBLE;
    const bool is_quoted = is_floating ? !isfinite(floating_of(item)) : kind >= ITEM_DATE;
    if (is_quoted) buffer_append_byte(out, '"');
    if (kind == ITEM_BINARY) {
        format_base64(item->content, out);
    } else {
        format_scalar(item, zone, out);
    }
    if (kind == ITEM_TIMESTAMP) {
        const int32_t minutes = time_zone_offset(zone, (int64_t)signed_number(item->content)) / 60;
        buffer_printf(out, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                      abs(minutes) % 60);
    }
    if (is_quoted) buffer_append_byte(out, '"');
}

static void format_item(const VariantItem *item, const VariantKeys *keys, const TimeZone *zone,
                        Buffer *out)
{
    if (item->kind < ITEM_OBJECT) {
        format_json_scalar(item, zone, out);
        return;
    }
    const bool is_object = item->kind == ITEM_OBJECT;
    buffer_append_byte(out, is_object ? '{' : '[');
    VariantItem member;
    for (uint32_t i = 0; i < item->count && !out->failed && variant_member(item, i, &member); i++) {
        if (i) buffer_append_byte(out, ',');
        if (is_object) {
            format_json_string(variant_key(keys, variant_member_id(item, i)), out);
            buffer_append_byte(out, ':');
        }
        format_item(&member, keys, zone, out);
    }
    buffer_append_byte(out, is_object ? '}' : ']');
}

void variant_format_json(Variant variant, const TimeZone *zone, Buffer *out)
{
    VariantKeys keys = {0};
    VariantItem root;
    if (variant_keys_parse(variant.metadata, &keys) && variant_item_parse(variant.value, &root)) {
        format_item(&root, &keys, zone, out);
    }
}

bool variant_format_plain(Variant variant, const TimeZone *zone, Buffer *out)
{
    VariantItem root;
    if (!variant_item_parse(variant.value, &root) || root.kind == ITEM_NULL) return false;
    if (root.kind < ITEM_OBJECT) {
        format_scalar(&root, zone, out);
    } else {
        variant_format_json(variant, zone, out);
    }
    return true;
}
