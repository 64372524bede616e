/* import_rows.c: rows of an ArrowArray as a vector.
 *
 * Each level is given a list of the rows to take. So slices, lists, dictionaries and runs all are
 * one thing: a new list for the level below. */
#include "base/decimal.h"
#include "column/calendar_interval.h"
#include "column/variant.h"
#include "format/arrow/import.h"

#include <math.h>

/* In a list of rows, it stands for a NULL. */
enum { NO_ROW = -1 };

typedef struct {
    const ArrowColumn *column;
    const struct ArrowArray *array;
    const int64_t *rows; /* With the array's offset added. */
    uint32_t count;
    Arena *arena;
    Error *error;
} Selection;

static const Vector *import_rows(Selection selection);

static const Vector *import_child(Selection selection, uint32_t index)
{
    selection.column = &selection.column->children[index];
    selection.array = selection.array->children[selection.column->position];
    return import_rows(selection);
}

static bool bit_at(const void *bits, int64_t row)
{
    return ((const uint8_t *)bits)[row / 8] >> row % 8 & 1;
}

/* Of a decimal of 32 bytes, the low half: it has at most 38 digits. */
static inline Int128 number_at(const void *values, size_t width, int64_t row)
{
    const char *bytes = (const char *)values + (size_t)row * width;
    if (width == 1) return *(const int8_t *)bytes;
    if (width == 2) return (int16_t)load_uint16(bytes);
    if (width == 4) return (int32_t)load_uint32(bytes);
    if (width == 8) return (int64_t)load_uint64(bytes);
    return (Int128)((UInt128)load_uint64(bytes + 8) << 64 | load_uint64(bytes));
}

static inline void copy_values(const Selection *selection, size_t width, char *out)
{
    const char *values = selection->array->buffers[1];
    const int64_t *rows = selection->rows;
    const size_t count = selection->count;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] != NO_ROW) memcpy(out + i * width, values + (size_t)rows[i] * width, width);
    }
}

/* Each call has a constant width, which makes its copy one instruction. */
static void import_plain(const Selection *selection, Vector *out)
{
    switch (selection->column->width) {
    case 1:
        copy_values(selection, 1, out->values);
        break;
    case 2:
        copy_values(selection, 2, out->values);
        break;
    case 4:
        copy_values(selection, 4, out->values);
        break;
    default:
        copy_values(selection, 8, out->values);
        break;
    }
}

static Status fail_inexact(const Type *type, Error *error)
{
    error_set(error, ERROR_CAST_INVALID_INPUT, "a value is finer than %s can hold",
              type_name(type).text);
    error_hint(error, "Round it to %s first.", type->id == TYPE_DATE ? "days" : "microseconds");
    return STATUS_FAILED;
}

static Status import_number(const Selection *selection, uint32_t index, Vector *out)
{
    const ArrowColumn *column = selection->column;
    const Type *type = column->type;
    Int128 value = number_at(selection->array->buffers[1], column->width, selection->rows[index]);
    if (column->layout == ARROW_UNSIGNED && value < 0) value += (Int128)1 << 8 * column->width;
    if (column->divisor > 1) {
        if ((int64_t)value % column->divisor) return fail_inexact(type, selection->error);
        value = (int64_t)value / column->divisor;
    }
    value *= column->multiplier;
    const bool fits = type->id == TYPE_DECIMAL ? decimal_fits(value, type->precision)
                      : type->id == TYPE_DATE  ? value == (int32_t)value
                                               : value == (int64_t)value;
    if (!fits) {
        return FAIL(selection->error, ERROR_NUMERIC_VALUE_OUT_OF_RANGE,
                    "a value does not fit in %s", type_name(type).text);
    }
    vector_set_integer(out, index, value);
    return STATUS_OK;
}

static float half_to_float(uint16_t half)
{
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    const float magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                            : exponent == 0 ? ldexpf((float)fraction, -24)
                                            : ldexpf((float)(fraction + 1024), exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

static Status import_interval(const Selection *selection, uint32_t index, Vector *out)
{
    const void *values = selection->array->buffers[1];
    const int64_t row = selection->rows[index];
    const int64_t nanos = (int64_t)number_at(values, 8, 2 * row + 1);
    ((CalendarInterval *)out->values)[index] =
        (CalendarInterval){nanos / 1000, .months = (int32_t)number_at(values, 4, 4 * row),
                           .days = (int32_t)number_at(values, 4, 4 * row + 1)};
    return nanos % 1000 ? fail_inexact(out->type, selection->error) : STATUS_OK;
}

/* Where the bytes of a string, or the elements of a list, begin and end. */
typedef struct {
    int64_t start, end;
} Extent;

static inline Extent extent_at(const Selection *selection, int64_t row)
{
    const ArrowLayout layout = selection->column->layout;
    const int64_t width = selection->column->width;
    if (row == NO_ROW) return (Extent){0};
    if (layout == ARROW_FIXED_STRINGS || layout == ARROW_FIXED_LISTS)
        return (Extent){row * width, (row + 1) * width};
    const void *const *buffers = selection->array->buffers;
    const int64_t start = (int64_t)number_at(buffers[1], (size_t)width, row);
    if (layout == ARROW_LIST_VIEWS)
        return (Extent){start, start + (int64_t)number_at(buffers[2], (size_t)width, row)};
    return (Extent){start, (int64_t)number_at(buffers[1], (size_t)width, row + 1)};
}

static Status import_strings(const Selection *selection, Vector *out)
{
    const char *bytes =
        selection->array->buffers[selection->column->layout == ARROW_STRINGS ? 2 : 1];
    String *strings = out->values;
    for (uint32_t i = 0; i < selection->count; i++) {
        const Extent extent = extent_at(selection, selection->rows[i]);
        const int64_t length = extent.end - extent.start;
        if (length > STRING_MAX_LENGTH) {
            return FAIL(selection->error, ERROR_LIMIT_EXCEEDED, "a value is longer than %d bytes",
                        STRING_MAX_LENGTH);
        }
        if (length) strings[i] = string_view(bytes + extent.start, (size_t)length);
    }
    return STATUS_OK;
}

/* Arrow's view is a length, and then the bytes, or four of them, a buffer and an offset in it. */
static String view_at(const struct ArrowArray *array, int64_t row)
{
    const char *view = (const char *)array->buffers[1] + 16 * row;
    const uint32_t length = load_uint32(view);
    if (length <= STRING_INLINE_LENGTH) return string_view(view + 4, length);
    const char *bytes = array->buffers[2 + load_uint32(view + 8)];
    return string_view(bytes + load_uint32(view + 12), length);
}

static Status import_lists(const Selection *selection, Vector *out)
{
    Span *spans = out->values;
    uint64_t total = 0;
    for (uint32_t i = 0; i < selection->count; i++) {
        const Extent extent = extent_at(selection, selection->rows[i]);
        spans[i] = (Span){(uint32_t)total, (uint32_t)(extent.end - extent.start)};
        total += (uint64_t)(extent.end - extent.start);
    }
    if (total > INT32_MAX)
        return FAIL(selection->error, ERROR_LIMIT_EXCEEDED, "a batch has too many elements");
    int64_t *rows = ARENA_ARRAY(selection->arena, int64_t, total, selection->error);
    NEED(rows);
    Selection elements = *selection;
    elements.rows = rows;
    elements.count = (uint32_t)total;
    for (uint32_t i = 0; i < selection->count; i++) {
        const Extent extent = extent_at(selection, selection->rows[i]);
        for (int64_t row = extent.start; row < extent.end; row++) {
            *rows++ = row;
        }
    }
    const Vector *inner = import_child(elements, 0);
    NEED(out->children[0] = inner);
    if (out->type->id == TYPE_ARRAY) return STATUS_OK;
    const Vector *keys = out->children[0] = inner->children[0];
    out->children[1] = inner->children[1];
    if (!keys->nulls || !memchr(keys->nulls, 1, keys->count)) return STATUS_OK;
    return FAIL(selection->error, ERROR_NULL_MAP_KEY, "a map's key is NULL");
}

static Status import_structs(const Selection *selection, Vector *out)
{
    for (uint32_t i = 0; i < selection->column->child_count; i++) {
        NEED(out->children[i] = import_child(*selection, i));
    }
    for (uint32_t i = 0; out->type->id == TYPE_VARIANT && i < selection->count; i++) {
        if (!vector_is_null(out, i)) TRY(variant_check(variant_at(out, i), selection->error));
    }
    return STATUS_OK;
}

static Status import_value(const Selection *selection, uint32_t index, Vector *out)
{
    const void *values = selection->array->buffers[1];
    const int64_t row = selection->rows[index];
    switch (selection->column->layout) {
    case ARROW_BITS:
        ((uint8_t *)out->values)[index] = bit_at(values, row);
        return STATUS_OK;
    case ARROW_HALF_FLOATS:
        ((float *)out->values)[index] = half_to_float((uint16_t)number_at(values, 2, row));
        return STATUS_OK;
    case ARROW_STRING_VIEWS:
        ((String *)out->values)[index] = view_at(selection->array, row);
        return STATUS_OK;
    case ARROW_CALENDAR_INTERVALS:
        return import_interval(selection, index, out);
    default:
        return import_number(selection, index, out);
    }
}

static Status import_values(const Selection *selection, Vector *out)
{
    switch (selection->column->layout) {
    case ARROW_PLAIN:
        import_plain(selection, out);
        return STATUS_OK;
    case ARROW_STRINGS:
    case ARROW_FIXED_STRINGS:
        return import_strings(selection, out);
    case ARROW_LISTS:
    case ARROW_FIXED_LISTS:
    case ARROW_LIST_VIEWS:
        return import_lists(selection, out);
    case ARROW_STRUCTS:
        return import_structs(selection, out);
    default:
        for (uint32_t i = 0; i < selection->count; i++) {
            if (selection->rows[i] != NO_ROW) TRY(import_value(selection, i, out));
        }
        return STATUS_OK;
    }
}

static int64_t find_entry(const Selection *selection, int64_t row)
{
    const ArrowColumn *indices = &selection->column->children[0];
    const Int128 index = number_at(selection->array->buffers[1], indices->width, row);
    return (int64_t)(index < 0 ? index + ((Int128)1 << 8 * indices->width) : index);
}

static int64_t find_run(const Selection *selection, int64_t row)
{
    const struct ArrowArray *ends = selection->array->children[0];
    const uint32_t width = selection->column->children[0].width;
    int64_t low = 0, high = ends->length;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (number_at(ends->buffers[1], width, ends->offset + middle) <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static const Vector *import_encoded(Selection selection)
{
    const bool has_runs = selection.column->layout == ARROW_RUNS;
    int64_t *rows = ARENA_ARRAY(selection.arena, int64_t, selection.count, selection.error);
    if (!rows) return NULL;
    for (uint32_t i = 0; i < selection.count; i++) {
        const int64_t row = selection.rows[i];
        rows[i] = row == NO_ROW ? NO_ROW : (has_runs ? find_run : find_entry)(&selection, row);
    }
    selection.rows = rows;
    selection.column = &selection.column->children[1];
    selection.array = has_runs ? selection.array->children[1] : selection.array->dictionary;
    return import_rows(selection);
}

/* Adds the array's offset to the rows, and marks those that are NULL in it. */
static Status locate_rows(Selection *selection)
{
    const struct ArrowArray *array = selection->array;
    const void *validity = array->n_buffers && array->null_count ? array->buffers[0] : NULL;
    if (!validity && array->offset == 0) return STATUS_OK;
    int64_t *rows = ARENA_ARRAY(selection->arena, int64_t, selection->count, selection->error);
    NEED(rows);
    for (uint32_t i = 0; i < selection->count; i++) {
        const int64_t row = selection->rows[i] + array->offset;
        const bool is_null = selection->rows[i] == NO_ROW || (validity && !bit_at(validity, row));
        rows[i] = is_null ? NO_ROW : row;
    }
    selection->rows = rows;
    return STATUS_OK;
}

static Status mark_nulls(const Selection *selection, Vector *out)
{
    int64_t signs = 0;
    for (uint32_t i = 0; i < selection->count; i++) {
        signs |= selection->rows[i];
    }
    if (signs >= 0) return STATUS_OK;
    TRY(vector_add_nulls(out, selection->arena, selection->error));
    for (uint32_t i = 0; i < selection->count; i++) {
        out->nulls[i] = selection->rows[i] == NO_ROW;
    }
    return STATUS_OK;
}

/* Here, the rows do not have the array's offset yet. */
static const Vector *import_rows(Selection selection)
{
    const ArrowColumn *column = selection.column;
    if (column->layout == ARROW_NULLS)
        return vector_of_nulls(column->type, selection.count, selection.arena, selection.error);
    TRY_OR_NULL(locate_rows(&selection));
    if (column->layout == ARROW_DICTIONARY || column->layout == ARROW_RUNS)
        return import_encoded(selection);
    Vector *out = vector_create(column->type, selection.count, selection.arena, selection.error);
    if (!out) return NULL;
    if (type_width(out->type)) memset(out->values, 0, out->count * type_width(out->type));
    TRY_OR_NULL(mark_nulls(&selection, out));
    TRY_OR_NULL(import_values(&selection, out));
    return out;
}

const Vector *arrow_import_field(const ArrowColumn *schema, const struct ArrowArray *array,
                                 uint32_t field, int64_t start, uint32_t count, Arena *arena,
                                 Error *error)
{
    int64_t *rows = ARENA_ARRAY(arena, int64_t, count, error);
    if (!rows) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = start + i;
    }
    Selection selection = {schema, array, rows, count, arena, error};
    TRY_OR_NULL(locate_rows(&selection));
    const Vector *vector = import_child(selection, field);
    if (!vector) error_prefix(error, "in `%s`", schema->children[field].name);
    return vector;
}
