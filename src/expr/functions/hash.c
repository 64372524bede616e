/* hash.c: Spark's hashes of values of any type. Buckets and stored keys depend on every bit.
 *
 * Each value is hashed with the hash so far as its seed. A NULL leaves that as it is, and an array
 * or a struct stands for its values in order. */
#include "expr/functions/hash.h"

#include "column/calendar_interval.h"
#include "expr/function.h"

#include <math.h>
#include <xxhash.h>

enum { FIRST_SEED = 42 };

typedef uint64_t (*Hasher)(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t xxhash(const void *bytes, size_t size, uint64_t seed)
{
    return XXH64(bytes, size, seed);
}

/* As the fewest bytes of two's complement, the highest first. */
static uint64_t hash_wide_decimal(Hasher hasher, Int128 value, uint64_t seed)
{
    uint8_t bytes[sizeof value];
    size_t size = 1;
    while (size < sizeof value && value >> (8 * size - 1) != value >> 127)
        size++;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * (size - 1 - i));
    return hasher(bytes, size, seed);
}

static uint64_t hash_calendar(Hasher hasher, const CalendarInterval *interval, uint64_t seed)
{
    seed = hasher(&interval->micros, sizeof interval->micros, seed);
    seed = hasher(&interval->days, sizeof interval->days, seed);
    return hasher(&interval->months, sizeof interval->months, seed);
}

static uint64_t hash_nested(Hasher hasher, const Vector *flat, uint32_t row, uint64_t seed);

static ALWAYS_INLINE uint64_t hash_value(Hasher hasher, const Vector *vector, uint32_t row,
                                         uint64_t seed)
{
    vector = vector_resolve(vector, &row);
    if (vector_is_null(vector, row)) return seed;
    if (type_is_nested(vector->type)) return hash_nested(hasher, vector, row, seed);
    const void *value = vector_value(vector, row);
    switch (vector->type->storage) {
    case STORAGE_INT8:
        return hasher(&(int32_t){*(const int8_t *)value}, 4, seed);
    case STORAGE_INT16:
        return hasher(&(int32_t){*(const int16_t *)value}, 4, seed);
    case STORAGE_INT32:
        return hasher(value, 4, seed);
    case STORAGE_INT64:
        return hasher(value, 8, seed);
    case STORAGE_INT128:
        return vector->type->id == TYPE_DECIMAL
                   ? hash_wide_decimal(hasher, *(const Int128 *)value, seed)
                   : hash_calendar(hasher, value, seed);
    /* All NaNs are one value, and adding 0 turns -0 into it. */
    case STORAGE_FLOAT:
        return hasher(&(float){isnan(*(const float *)value) ? NAN : *(const float *)value + 0}, 4,
                      seed);
    case STORAGE_DOUBLE:
        return hasher(&(double){isnan(*(const double *)value) ? NAN : *(const double *)value + 0},
                      8, seed);
    default:
        return hasher(string_text(value).data, string_text(value).length, seed);
    }
}

static uint64_t hash_nested(Hasher hasher, const Vector *flat, uint32_t row, uint64_t seed)
{
    const bool is_list = flat->type->storage == STORAGE_LIST;
    const Span span = is_list ? ((const Span *)flat->values)[row] : (Span){row, 1};
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        for (uint32_t i = 0; i < flat->type->field_count; i++)
            seed = hash_value(hasher, flat->children[i], at, seed);
    }
    return seed;
}

static ALWAYS_INLINE Status return_hash(Call *call, uint32_t row, Hasher hasher)
{
    uint64_t hash = FIRST_SEED;
    for (uint32_t i = 0; i < call->argument_count; i++)
        hash = hash_value(hasher, call->arguments[i], row, hash);
    return return_integer(call, row, hash);
}

ROW_KERNEL(hash_by_murmur)
{
    return return_hash(call, row, spark_murmur);
}

ROW_KERNEL(hash_by_xxhash)
{
    return return_hash(call, row, xxhash);
}

/* Equal maps and variants may be stored differently. */
static const Expr *resolve_hash(Resolution *call)
{
    for (uint32_t i = 0; i < call->count; i++) {
        const Type *type = call->arguments[i]->type;
        if (type_contains(type, TYPE_MAP) || type_contains(type, TYPE_VARIANT))
            return refuse_types(call);
    }
    return resolved(call, usage_result(&call->function->usage, call->arguments));
}

/* clang-format off */
const ScalarFunction hash_functions[] = {
    {{"hash", "value any...", "int", "Spark's Murmur3 hash of the values, which hold no map."},
     hash_by_murmur, TAKES_NULLS | SAFE, resolve_hash},
    {{"xxhash64", "value any...", "bigint", "Spark's XXH64 hash of the values, which hold no map."},
     hash_by_xxhash, TAKES_NULLS | SAFE, resolve_hash},
    {{0}},
};
/* clang-format on */
