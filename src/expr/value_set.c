#include "expr/value_set.h"

#include "base/kernels.h"

#include <math.h>

static uint64_t hash_nested(const Vector *flat, uint32_t row);

/* `storage` is that of `flat`; callers pass a constant to get a loop of their own. */
static ALWAYS_INLINE uint64_t hash_row(Storage storage, const Vector *flat, uint32_t row)
{
    switch (storage) {
    case STORAGE_INT32:
        return hash_mix(0, ((const uint32_t *)flat->values)[row]);
    case STORAGE_INT64:
        return hash_mix(0, ((const uint64_t *)flat->values)[row]);
    case STORAGE_STRING:
        return string_hash((const String *)flat->values + row);
    case STORAGE_FLOAT:
    case STORAGE_DOUBLE: {
        const double value = vector_double(flat, row);
        return value == 0 || isnan(value) ? 0 : hash_mix(0, load_uint64(&value));
    }
    case STORAGE_LIST:
    case STORAGE_STRUCT:
        return hash_nested(flat, row);
    default: {
        const UInt128 value = (UInt128)vector_integer(flat, row);
        return hash_mix(hash_mix(0, (uint64_t)value), (uint64_t)(value >> 64));
    }
    }
}

static uint64_t hash_nested(const Vector *flat, uint32_t row)
{
    const bool is_list = flat->type->storage == STORAGE_LIST;
    const Span span = is_list ? ((const Span *)flat->values)[row] : (Span){row, 1};
    uint64_t hash = 0;
    for (uint32_t i = 0; i < flat->type->field_count; i++) {
        const Vector *child = flat->children[i];
        for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
            hash = hash_mix(
                hash, vector_is_null(child, at) ? 1 : hash_row(child->type->storage, child, at));
        }
    }
    return hash;
}

static ALWAYS_INLINE bool rows_equal(Storage storage, const Vector *left, uint32_t left_row,
                                     const Vector *right, uint32_t right_row)
{
    switch (storage) {
    case STORAGE_INT32:
        return ((const int32_t *)left->values)[left_row] ==
               ((const int32_t *)right->values)[right_row];
    case STORAGE_INT64:
        return ((const int64_t *)left->values)[left_row] ==
               ((const int64_t *)right->values)[right_row];
    case STORAGE_STRING:
        return string_equal((const String *)left->values + left_row,
                            (const String *)right->values + right_row);
    default:
        return vector_compare_rows(left, left_row, right, right_row) == 0;
    }
}

/* The slot that holds the value, or the empty one where it belongs. */
static ALWAYS_INLINE uint32_t *find_slot(const ValueSet *set, Storage storage, const Vector *flat,
                                         uint32_t row)
{
    const uint64_t mask = (UINT64_C(1) << set->slot_bits) - 1;
    uint64_t slot = hash_row(storage, flat, row) >> (64 - set->slot_bits);
    while (set->slots[slot] &&
           !rows_equal(storage, &set->values->vector, set->slots[slot] - 1, flat, row)) {
        slot = (slot + 1) & mask;
    }
    return &set->slots[slot];
}

/* At most a quarter of the slots are then in use, so most misses end at the first. */
static Status make_room(ValueSet *set, uint32_t capacity, Error *error)
{
    const Vector *values = &set->values->vector;
    const uint64_t slot_count = power_of_two_above(4 * (uint64_t)MAX(capacity, 1));
    NEED(set->slots = ARENA_NEW(set->values->arena, uint32_t, slot_count, error));
    set->slot_bits = __builtin_ctzll(slot_count);
    for (uint32_t row = 0; row < values->count; row++) {
        *find_slot(set, values->type->storage, values, row) = row + 1;
    }
    return STATUS_OK;
}

ValueSet *value_set_create(const Type *type, uint32_t capacity, Arena *arena, Error *error)
{
    ValueSet *set = ARENA_NEW(arena, ValueSet, 1, error);
    if (!set || !(set->values = builder_create(type, capacity, arena, error))) return NULL;
    TRY_OR_NULL(make_room(set, capacity, error));
    return set;
}

Status value_set_add(ValueSet *set, const Vector *vector, uint32_t row, Error *error)
{
    return value_set_place(set, vector, row, &(uint32_t){0}, error);
}

Status value_set_place(ValueSet *set, const Vector *vector, uint32_t row, uint32_t *place,
                       Error *error)
{
    vector = vector_resolve(vector, &row);
    uint32_t *slot = find_slot(set, vector->type->storage, vector, row);
    *place = *slot ? *slot - 1 : set->values->vector.count;
    if (*slot) return STATUS_OK;
    TRY(builder_append_range(set->values, vector, row, 1, error));
    const uint32_t count = set->values->vector.count;
    *slot = count;
    return (uint64_t)count >> (set->slot_bits - 1) ? make_room(set, count, error) : STATUS_OK;
}

static ALWAYS_INLINE void mark_rows(const ValueSet *set, Storage storage, const Vector *flat,
                                    uint8_t *restrict found)
{
    for (uint32_t row = 0; row < flat->count; row++) {
        found[row] |= *find_slot(set, storage, flat, row) != 0;
    }
}

void value_set_mark(const ValueSet *set, const Vector *flat, uint8_t *found)
{
    switch (flat->type->storage) {
    case STORAGE_INT32:
        mark_rows(set, STORAGE_INT32, flat, found);
        break;
    case STORAGE_INT64:
        mark_rows(set, STORAGE_INT64, flat, found);
        break;
    case STORAGE_STRING:
        mark_rows(set, STORAGE_STRING, flat, found);
        break;
    default:
        mark_rows(set, flat->type->storage, flat, found);
    }
}
