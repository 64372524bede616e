/* A value is a byte that places NULL, then its content. A number is big-endian with its sign bit
 * turned. A string ends in 0, and spells 0 and 1 as two bytes. A list has a 1 before each element
 * and ends in 0. For a descending column, all but the first byte is inverted. */
#include "exec/sort_key.h"

#include "base/kernels.h"

enum { NULL_FIRST = 0, PRESENT = 1, NULL_LAST = 2 };

static size_t content_size(const Vector *vector, uint32_t row);

static size_t children_size(const Vector *vector, uint32_t row)
{
    size_t size = 0;
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        size += 1 + content_size(vector->children[i], row);
    }
    return size;
}

static size_t content_size(const Vector *vector, uint32_t row)
{
    if (vector->nulls && vector->nulls[row]) return 0;
    size_t size = 1;
    switch (vector->type->storage) {
    case STORAGE_STRING: {
        const Text text = string_text((const String *)vector->values + row);
        for (size_t i = 0; i < text.length; i++) {
            size += (uint8_t)text.data[i] <= 1;
        }
        return size + text.length;
    }
    case STORAGE_LIST: {
        const Span span = ((const Span *)vector->values)[row];
        for (uint32_t i = 0; i < span.length; i++) {
            size += 1 + children_size(vector, span.offset + i);
        }
        return size;
    }
    case STORAGE_STRUCT:
        return children_size(vector, row);
    default:
        return type_width(vector->type);
    }
}

/* May write up to 8 bytes, whatever `width` is; what follows overwrites the excess. */
static uint8_t *put_number(uint8_t *out, uint64_t bits, size_t width)
{
    store_uint64(out, __builtin_bswap64((bits << (64 - 8 * width)) ^ (UINT64_C(1) << 63)));
    return out + width;
}

static uint8_t *put_string(uint8_t *out, Text text)
{
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte <= 1) {
            *out++ = 1;
            byte++;
        }
        *out++ = byte;
    }
    *out = 0;
    return out + 1;
}

static uint8_t *put_content(uint8_t *out, const Vector *vector, uint32_t row);

static uint8_t *put_children(uint8_t *out, const Vector *vector, uint32_t row)
{
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        const bool is_null = vector_is_null(vector->children[i], row);
        *out++ = is_null ? NULL_FIRST : PRESENT;
        if (!is_null) out = put_content(out, vector->children[i], row);
    }
    return out;
}

static uint8_t *put_content(uint8_t *out, const Vector *vector, uint32_t row)
{
    const void *values = vector->values;
    switch (vector->type->storage) {
    case STORAGE_INT8:
        return put_number(out, ((const uint8_t *)values)[row], 1);
    case STORAGE_INT16:
        return put_number(out, ((const uint16_t *)values)[row], 2);
    case STORAGE_INT32:
        return put_number(out, ((const uint32_t *)values)[row], 4);
    case STORAGE_INT64:
        return put_number(out, ((const uint64_t *)values)[row], 8);
    case STORAGE_INT128: {
        const UInt128 value = ((const UInt128 *)values)[row];
        out = put_number(out, (uint64_t)(value >> 64), 8);
        return put_number(out, (uint64_t)value ^ (UINT64_C(1) << 63), 8);
    }
    case STORAGE_FLOAT: {
        const uint32_t bits = canonical_float(((const float *)values)[row]);
        return put_number(out, bits >> 31 ? bits ^ INT32_MAX : bits, 4);
    }
    case STORAGE_DOUBLE: {
        const uint64_t bits = canonical_double(((const double *)values)[row]);
        return put_number(out, bits >> 63 ? bits ^ INT64_MAX : bits, 8);
    }
    case STORAGE_STRING:
        return put_string(out, string_text((const String *)values + row));
    case STORAGE_LIST: {
        const Span span = ((const Span *)values)[row];
        for (uint32_t i = 0; i < span.length; i++) {
            *out++ = 1;
            out = put_children(out, vector, span.offset + i);
        }
        *out = 0;
        return out + 1;
    }
    default:
        return put_children(out, vector, row);
    }
}

static uint8_t *put_value(uint8_t *out, const Vector *vector, uint32_t row, const SortKey *key)
{
    if (vector->nulls && vector->nulls[row]) {
        *out = !key || key->nulls_first ? NULL_FIRST : NULL_LAST;
        return out + 1;
    }
    *out++ = PRESENT;
    uint8_t *end = put_content(out, vector, row);
    for (; key && key->descending && out < end; out++) {
        *out = (uint8_t) ~*out;
    }
    return end;
}

/* The key of one integer fits in its view, so it is put together in registers. */
static ALWAYS_INLINE void encode_integers(const Vector *vector, size_t width, uint32_t count,
                                          const SortKey *key, String *out)
{
    const uint64_t used = UINT64_MAX << (64 - 8 * width);
    const uint64_t turned = UINT64_C(1) << 63 ^ (key && key->descending ? used : 0);
    const uint8_t null_byte = !key || key->nulls_first ? NULL_FIRST : NULL_LAST;
    const char *values = vector->values;
    for (uint32_t row = 0; row < count; row++) {
        uint64_t bits = 0;
        memcpy(&bits, values + row * width, width);
        bits = __builtin_bswap64(bits << (64 - 8 * width) ^ turned);
        out[row] =
            (String){.words = {(1 + width) | (uint64_t)PRESENT << 32 | bits << 40, bits >> 24}};
    }
    for (uint32_t row = 0; vector->nulls && row < count; row++) {
        if (vector->nulls[row]) out[row] = string_view(&null_byte, 1);
    }
}

const Vector *sort_keys_encode(const Batch *columns, const SortKey *keys, Arena *arena,
                               Error *error)
{
    const uint32_t count = columns->row_count;
    const Vector **flat = ARENA_ARRAY(arena, const Vector *, columns->column_count, error);
    if (!flat) return NULL;
    size_t size = sizeof(uint64_t); /* For the excess of put_number. */
    for (uint32_t i = 0; i < columns->column_count; i++) {
        if (!(flat[i] = vector_flatten(columns->columns[i], arena, error))) return NULL;
        const bool is_fixed = flat[i]->type->storage < STORAGE_STRING;
        size += count * (1 + (is_fixed ? type_width(flat[i]->type) : 0));
        for (uint32_t row = 0; !is_fixed && row < count; row++) {
            size += content_size(flat[i], row);
        }
    }
    Vector *result = vector_create(type_of(TYPE_BINARY), count, arena, error);
    if (!result) return NULL;
    const Storage storage = columns->column_count == 1 ? flat[0]->type->storage : STORAGE_STRUCT;
    if (storage == STORAGE_INT32)
        encode_integers(flat[0], sizeof(int32_t), count, keys, result->values);
    if (storage == STORAGE_INT64)
        encode_integers(flat[0], sizeof(int64_t), count, keys, result->values);
    if (storage == STORAGE_INT32 || storage == STORAGE_INT64) return result;

    uint8_t *out = arena_allocate(arena, size, error);
    if (!out) return NULL;
    for (uint32_t row = 0; row < count; row++) {
        const uint8_t *start = out;
        for (uint32_t i = 0; i < columns->column_count; i++) {
            out = put_value(out, flat[i], row, keys ? &keys[i] : NULL);
        }
        if (out - start > STRING_MAX_LENGTH) {
            error_set(error, ERROR_LIMIT_EXCEEDED, "a key is longer than %d bytes",
                      STRING_MAX_LENGTH);
            return NULL;
        }
        ((String *)result->values)[row] = string_view(start, (size_t)(out - start));
    }
    return result;
}
