#include "format/parquet/conversion.h"

#include "base/calendar.h"

enum { EPOCH_JULIAN_DAY = 2440588 };

/* Unsigned integers have the next wider type, which for 64 bits is a decimal. */
static bool can_widen(const SchemaNode *leaf, const Type *wanted)
{
    if (type_can_widen(leaf->type, wanted)) return true;
    const bool is_int32 = leaf->element->physical == PHYSICAL_INT32;
    return leaf->element->annotation.is_unsigned &&
           type_can_widen(type_of(is_int32 ? TYPE_INT : TYPE_BIGINT), wanted);
}

static bool needs_widening(const Conversion *conversion)
{
    return values_need_widening(conversion->leaf->type, conversion->wanted);
}

/* For INT96, Spark changed calendars only in 3.1. */
static bool is_julian(const Footer *footer, const SchemaNode *leaf)
{
    if (!footer->spark_version.data) return false;
    if (leaf->element->physical == PHYSICAL_INT96) {
        return footer->spark_legacy_int96 ||
               text_compare(footer->spark_version, text_of("3.1.0")) < 0;
    }
    return (leaf->type->id == TYPE_DATE || leaf->type->id == TYPE_TIMESTAMP) &&
           spark_wrote_julian(footer->spark_version, footer->spark_legacy_datetime);
}

static bool is_stored_as_is(const SchemaNode *leaf)
{
    const SchemaElement *element = leaf->element;
    if (element->physical == PHYSICAL_BYTE_ARRAY) return leaf->type->storage == STORAGE_STRING;
    if (element->physical == PHYSICAL_FIXED_BYTES) return false;
    if (type_is_timestamp(leaf->type) && element->annotation.tick != TICK_MICROS) return false;
    return physical_width(element) == type_width(leaf->type);
}

bool conversion_plan(const DecodeKernels *kernels, const Footer *footer, const SchemaNode *leaf,
                     const Type *wanted, Conversion *out)
{
    *out = (Conversion){kernels, leaf, wanted, .is_julian = is_julian(footer, leaf)};
    out->julian_zone = footer->spark_time_zone;
    out->is_copy = is_stored_as_is(leaf) && !out->is_julian && !needs_widening(out);
    return can_widen(leaf, wanted);
}

static void convert_int32(const Conversion *conversion, const uint8_t *values, uint32_t count,
                          Vector *out)
{
    const bool is_unsigned = conversion->leaf->element->annotation.is_unsigned;
    if (out->type->storage == STORAGE_INT8) {
        for (size_t i = 0; i < count; i++) {
            ((uint8_t *)out->values)[i] = values[4 * i];
        }
    } else if (out->type->storage == STORAGE_INT16) {
        for (size_t i = 0; i < count; i++) {
            ((uint16_t *)out->values)[i] = (uint16_t)load_uint32(values + 4 * i);
        }
    } else if (out->type->storage == STORAGE_INT64 && !is_unsigned) {
        conversion->kernels->extend_int32(values, count, out->values);
    } else {
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t value = load_uint32(values + 4 * (size_t)i);
            vector_set_integer(out, i, is_unsigned ? (int64_t)value : (int32_t)value);
        }
    }
}

static Status convert_int64(const Annotation *annotation, const uint8_t *values, uint32_t count,
                            Vector *out, Error *error)
{
    int64_t *micros = out->values;
    bool overflow = false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = load_uint64(values + 8 * i);
        if (annotation->tick == TICK_MILLIS) {
            overflow |= __builtin_mul_overflow((int64_t)value, 1000, &micros[i]);
        } else if (annotation->tick == TICK_NANOS) {
            micros[i] = floor_divide((int64_t)value, 1000);
        } else {
            ((Int128 *)out->values)[i] = annotation->is_unsigned ? (Int128)value : (int64_t)value;
        }
    }
    return overflow ? value_out_of_range(out->type, error) : STATUS_OK;
}

/* Nanoseconds of the day, then the Julian day. Spark's sum wraps around for the farthest years when
 * it writes them, and wrapping again restores them. */
static void convert_int96(const uint8_t *values, uint32_t count, int64_t *out)
{
    for (size_t i = 0; i < count; i++, values += 12) {
        const int64_t day = (int64_t)(int32_t)load_uint32(values + 8) - EPOCH_JULIAN_DAY;
        const int64_t micros = (int64_t)load_uint64(values) / 1000;
        out[i] = (int64_t)((uint64_t)day * MICROS_PER_DAY + (uint64_t)micros);
    }
}

static Status convert_bytes(const Conversion *conversion, const uint8_t *values, uint32_t count,
                            Vector *out, Error *error)
{
    const size_t width = physical_width(conversion->leaf->element);
    const Storage storage = out->type->storage;
    if (storage == STORAGE_STRING) {
        for (size_t i = 0; i < count; i++) {
            ((String *)out->values)[i] = string_view(values + i * width, width);
        }
    } else if (storage == STORAGE_INT64 && width >= 1 && width <= 8) {
        conversion->kernels->swap_to_int64(values, width, count, out->values);
    } else if (storage == STORAGE_INT128 && width >= 1 && width <= 16) {
        for (size_t i = 0; i < count; i++, values += width) {
            const UInt128 swapped = (UInt128)__builtin_bswap64(load_uint64(values)) << 64 |
                                    __builtin_bswap64(load_uint64(values + 8));
            ((Int128 *)out->values)[i] = (Int128)swapped >> (128 - 8 * width);
        }
    } else {
        for (uint32_t i = 0; i < count; i++) {
            const Text text = width ? (Text){(const char *)values + i * width, width}
                                    : string_text((const String *)values + i);
            Int128 value;
            if (!integer_from_big_endian(text, &value)) return value_out_of_range(out->type, error);
            vector_set_integer(out, i, value);
            if (vector_integer(out, i) != value) return value_out_of_range(out->type, error);
        }
    }
    return STATUS_OK;
}

static Status convert_to_own_type(const Conversion *conversion, const uint8_t *values, Vector *out,
                                  Error *error)
{
    const SchemaElement *element = conversion->leaf->element;
    const uint32_t count = out->count;
    if (is_stored_as_is(conversion->leaf)) {
        memcpy(out->values, values, count * type_width(out->type));
    } else if (element->physical == PHYSICAL_INT32) {
        convert_int32(conversion, values, count, out);
    } else if (element->physical == PHYSICAL_INT64) {
        TRY(convert_int64(&element->annotation, values, count, out, error));
    } else if (element->physical == PHYSICAL_INT96) {
        convert_int96(values, count, out->values);
    } else {
        TRY(convert_bytes(conversion, values, count, out, error));
    }
    return conversion->is_julian ? values_rebase(out, conversion->julian_zone, error) : STATUS_OK;
}

Status conversion_run(const Conversion *conversion, const void *values, uint32_t count, void *out,
                      Arena *scratch, Error *error)
{
    Vector own = {conversion->leaf->type, .count = count, .values = out};
    if (!needs_widening(conversion)) return convert_to_own_type(conversion, values, &own, error);
    NEED(own.values = arena_allocate(scratch, count * type_width(own.type), error));
    TRY(convert_to_own_type(conversion, values, &own, error));
    return values_widen(&own, &(Vector){conversion->wanted, .count = count, .values = out}, error);
}
