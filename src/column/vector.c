#include "column/vector.h"

#include <assert.h>
#include <math.h>

static Vector *copy_header(const Vector *vector, Arena *arena, Error *error)
{
    Vector *copy = arena_copy(arena, vector, sizeof *vector, error);
    if (copy) copy->identity = 0;
    return copy;
}

static Status add_children(Vector *vector, Arena *arena, Error *error)
{
    if (!type_is_nested(vector->type)) return STATUS_OK;
    NEED(vector->children = ARENA_NEW(arena, const Vector *, vector->type->field_count, error));
    return STATUS_OK;
}

Vector *vector_create(const Type *type, uint32_t count, Arena *arena, Error *error)
{
    if (!type) return NULL;
    const Vector header = {.type = type, .count = count};
    Vector *vector = copy_header(&header, arena, error);
    if (!vector) return NULL;
    TRY_OR_NULL(add_children(vector, arena, error));
    vector->values = arena_allocate(arena, count * type_width(type), error);
    return vector->values ? vector : NULL;
}

Status vector_add_nulls(Vector *vector, Arena *arena, Error *error)
{
    if (!vector->nulls) NEED(vector->nulls = arena_allocate_zeroed(arena, vector->count, error));
    return STATUS_OK;
}

const Vector *vector_of_value(const Type *type, const void *value, Arena *arena, Error *error)
{
    Vector *vector = vector_create(type, 1, arena, error);
    if (vector) memcpy(vector->values, value, type_width(type));
    return vector;
}

const Vector *vector_of_integer(const Type *type, Int128 value, Arena *arena, Error *error)
{
    /* The low bytes come first, so they are the narrower integer. */
    return vector_of_value(type, &value, arena, error);
}

const Vector *vector_of_text(const Type *type, Text text, Arena *arena, Error *error)
{
    String string;
    TRY_OR_NULL(string_copy(text, arena, &string, error));
    return vector_of_value(type, &string, arena, error);
}

const Vector *vector_of_nulls(const Type *type, uint32_t count, Arena *arena, Error *error)
{
    Vector *vector = vector_create(type, count, arena, error);
    if (!vector) return NULL;
    TRY_OR_NULL(vector_add_nulls(vector, arena, error));
    memset(vector->nulls, 1, count);
    memset(vector->values, 0, count * type_width(type));
    const uint32_t child_rows = type->storage == STORAGE_STRUCT ? count : 0;
    for (uint32_t i = 0; i < type->field_count; i++) {
        vector->children[i] = vector_of_nulls(type->fields[i].type, child_rows, arena, error);
        if (!vector->children[i]) return NULL;
    }
    return vector;
}

const Vector *vector_repeat(const Vector *vector, uint32_t row, uint32_t count, Arena *arena,
                            Error *error)
{
    if (!vector) return NULL;
    const Vector *base = vector_resolve(vector, &row);
    base = vector_slice(base, row, 1, arena, error);
    if (!base) return NULL;
    const Vector constant = {vector->type, VECTOR_CONSTANT, count, .base = base};
    return copy_header(&constant, arena, error);
}

const Vector *vector_slice(const Vector *vector, uint32_t start, uint32_t count, Arena *arena,
                           Error *error)
{
    if (!vector || (start == 0 && count == vector->count)) return vector;
    assert(start + count <= vector->count);
    Vector *slice = copy_header(vector, arena, error);
    if (!slice) return NULL;
    slice->count = count;
    if (vector->form == VECTOR_DICTIONARY) slice->indices += start;
    if (vector->form != VECTOR_FLAT) return slice;

    if (vector->nulls) slice->nulls += start;
    if (vector->type->storage != STORAGE_STRUCT) {
        slice->values = (char *)vector->values + start * type_width(vector->type);
        return slice;
    }
    TRY_OR_NULL(add_children(slice, arena, error));
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        slice->children[i] = vector_slice(vector->children[i], start, count, arena, error);
        if (!slice->children[i]) return NULL;
    }
    return slice;
}

#define GATHER(Value)                                                                              \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)                                     \
    {                                                                                              \
        ((Value *)values)[i] = ((const Value *)source)[rows[i]];                                   \
    }

void gather_values(void *restrict values, const void *restrict source, size_t width,
                   const uint32_t *restrict rows, uint32_t count)
{
    switch (width) {
    case 1:
        GATHER(uint8_t);
        break;
    case 2:
        GATHER(uint16_t);
        break;
    case 4:
        GATHER(uint32_t);
        break;
    case 8:
        GATHER(uint64_t);
        break;
    case 16:
        GATHER(String);
        break;
    default:
        assert(width == 0);
    }
}

const Vector *vector_select(const Vector *vector, const uint32_t *rows, uint32_t count,
                            Arena *arena, Error *error)
{
    if (!vector) return NULL;
    Vector selected = {vector->type, VECTOR_DICTIONARY, count, .base = vector, .indices = rows};
    if (vector->form != VECTOR_FLAT) {
        selected = *vector;
        selected.count = count;
    }
    if (vector->form == VECTOR_DICTIONARY) {
        uint32_t *indices = ARENA_ARRAY(arena, uint32_t, count, error);
        if (!indices) return NULL;
        gather_values(indices, vector->indices, sizeof *indices, rows, count);
        selected.indices = indices;
    }
    return copy_header(&selected, arena, error);
}

const Vector *vector_gather(const Vector *vector, const uint32_t *rows, uint32_t count,
                            Arena *arena, Error *error)
{
    if (!vector) return NULL;
    if (vector->form != VECTOR_FLAT) {
        return vector_flatten(vector_select(vector, rows, count, arena, error), arena, error);
    }
    Vector *gathered = vector_create(vector->type, count, arena, error);
    if (!gathered) return NULL;
    gather_values(gathered->values, vector->values, type_width(vector->type), rows, count);
    if (vector->nulls) {
        gathered->nulls = arena_allocate(arena, count, error);
        if (!gathered->nulls) return NULL;
        gather_values(gathered->nulls, vector->nulls, 1, rows, count);
    }
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        const Vector *child = vector->children[i];
        if (vector->type->storage == STORAGE_STRUCT) {
            child = vector_gather(child, rows, count, arena, error);
        }
        if (!child) return NULL;
        gathered->children[i] = child;
    }
    return gathered;
}

const Vector *vector_flatten(const Vector *vector, Arena *arena, Error *error)
{
    if (!vector || vector->form == VECTOR_FLAT) return vector;
    const uint32_t *rows = vector->form == VECTOR_CONSTANT
                               ? ARENA_NEW(arena, uint32_t, vector->count, error)
                               : vector->indices;
    return rows ? vector_gather(vector->base, rows, vector->count, arena, error) : NULL;
}

const Vector *vector_mask(const Vector *vector, const uint8_t *nulls, Arena *arena, Error *error)
{
    vector = vector_flatten(vector, arena, error);
    if (!vector || !nulls) return vector;
    Vector *masked = copy_header(vector, arena, error);
    uint8_t *either = arena_copy(arena, nulls, vector->count, error);
    if (!masked || !either) return NULL;
    if (vector->nulls) {
        for (uint32_t row = 0, count = vector->count; row < count; row++) {
            either[row] |= vector->nulls[row];
        }
    }
    masked->nulls = either;
    if (vector->type->storage != STORAGE_STRUCT) return masked;
    TRY_OR_NULL(add_children(masked, arena, error));
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        masked->children[i] = vector_mask(vector->children[i], nulls, arena, error);
        if (!masked->children[i]) return NULL;
    }
    return masked;
}

const Vector *vector_field(const Vector *vector, uint32_t field, Arena *arena, Error *error)
{
    if (!vector) return NULL;
    if (vector->form == VECTOR_FLAT) return vector->children[field];
    Vector *part = copy_header(vector, arena, error);
    if (!part) return NULL;
    part->base = vector->base->children[field];
    part->type = part->base->type;
    return part;
}

const Vector *selection_apply(RowSelection *selection, const Vector *vector, Arena *arena,
                              Error *error)
{
    const bool has_indices = vector && vector->form == VECTOR_DICTIONARY;
    if (has_indices && selection->last_made && vector->indices == selection->last_given)
        return vector_select(vector->base, selection->last_made, selection->count, arena, error);
    const Vector *selected = vector_select(vector, selection->rows, selection->count, arena, error);
    if (has_indices && selected) {
        selection->last_given = vector->indices;
        selection->last_made = selected->indices;
    }
    return selected;
}

Status batch_select(const Batch *batch, const uint32_t *rows, uint32_t count, Arena *arena,
                    Batch *out, Error *error)
{
    const Vector **columns = ARENA_ARRAY(arena, const Vector *, batch->column_count, error);
    NEED(columns);
    RowSelection selection = {rows, count};
    for (uint32_t i = 0; i < batch->column_count; i++) {
        NEED(columns[i] = selection_apply(&selection, batch->columns[i], arena, error));
    }
    *out = (Batch){count, batch->column_count, columns};
    return STATUS_OK;
}

Status batch_slice(const Batch *batch, uint32_t start, uint32_t count, Arena *arena, Batch *out,
                   Error *error)
{
    const Vector **columns = ARENA_ARRAY(arena, const Vector *, batch->column_count, error);
    NEED(columns);
    for (uint32_t i = 0; i < batch->column_count; i++) {
        NEED(columns[i] = vector_slice(batch->columns[i], start, count, arena, error));
    }
    *out = (Batch){count, batch->column_count, columns};
    return STATUS_OK;
}

Int128 vector_integer(const Vector *vector, uint32_t row)
{
    const void *value = vector_value(vector, row);
    switch (vector->type->storage) {
    case STORAGE_INT8:
        return *(const int8_t *)value;
    case STORAGE_INT16:
        return *(const int16_t *)value;
    case STORAGE_INT32:
        return *(const int32_t *)value;
    case STORAGE_INT64:
        return *(const int64_t *)value;
    default:
        assert(vector->type->storage == STORAGE_INT128);
        return *(const Int128 *)value;
    }
}

void vector_set_integer(Vector *flat, uint32_t row, Int128 value)
{
    const size_t width = type_width(flat->type);
    memcpy((char *)flat->values + row * width, &value, width);
}

double vector_double(const Vector *vector, uint32_t row)
{
    const void *value = vector_value(vector, row);
    return vector->type->storage == STORAGE_FLOAT ? *(const float *)value : *(const double *)value;
}

static int compare_doubles(double left, double right)
{
    if (isnan(left) || isnan(right)) return (isnan(left) != 0) - (isnan(right) != 0);
    return (left > right) - (left < right);
}

/* Compares the rows of two vectors' children: a list's elements, or the one row of a struct. */
static int compare_spans(const Vector *left, Span left_span, const Vector *right, Span right_span)
{
    for (uint32_t i = 0; i < MIN(left_span.length, right_span.length); i++) {
        for (uint32_t child = 0; child < left->type->field_count; child++) {
            const int order = vector_compare_rows(left->children[child], left_span.offset + i,
                                                  right->children[child], right_span.offset + i);
            if (order) return order;
        }
    }
    return (left_span.length > right_span.length) - (left_span.length < right_span.length);
}

int vector_compare_rows(const Vector *left, uint32_t left_row, const Vector *right,
                        uint32_t right_row)
{
    left = vector_resolve(left, &left_row);
    right = vector_resolve(right, &right_row);
    const bool left_null = vector_is_null(left, left_row);
    const bool right_null = vector_is_null(right, right_row);
    if (left_null || right_null) return right_null - left_null;

    switch (left->type->storage) {
    case STORAGE_FLOAT:
    case STORAGE_DOUBLE:
        return compare_doubles(vector_double(left, left_row), vector_double(right, right_row));
    case STORAGE_STRING:
        return string_compare(vector_value(left, left_row), vector_value(right, right_row));
    case STORAGE_LIST:
        return compare_spans(left, ((const Span *)left->values)[left_row], right,
                             ((const Span *)right->values)[right_row]);
    case STORAGE_STRUCT:
        return compare_spans(left, (Span){left_row, 1}, right, (Span){right_row, 1});
    default: {
        const Int128 left_value = vector_integer(left, left_row);
        const Int128 right_value = vector_integer(right, right_row);
        return (left_value > right_value) - (left_value < right_value);
    }
    }
}
