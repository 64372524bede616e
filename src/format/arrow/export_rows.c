/* export_rows.c: rows as an ArrowArray. */
#include "base/utf8.h"
#include "column/calendar_interval.h"
#include "format/arrow/export.h"

/* The buffers of an array, in Arrow's order. Until it is finished, a row takes a byte in NULLS, and
 * in the VALUES of a boolean. */
enum { NULLS, VALUES, BYTES, BUFFER_COUNT };

struct ArrowWriter {
    const Type *type;
    const char *column; /* For messages. */
    size_t row_count;
    Buffer *buffers[BUFFER_COUNT];
    size_t last_sizes[BUFFER_COUNT]; /* The next array will be about as large. */
    uint32_t child_count;
    ArrowWriter **children;
};

static ArrowWriter *create_writer(const Type *type, const char *column, Arena *arena, Error *error)
{
    ArrowWriter *writer = type ? ARENA_NEW(arena, ArrowWriter, 1, error) : NULL;
    if (!writer) return NULL;
    *writer =
        (ArrowWriter){type, column, .child_count = type->id == TYPE_MAP ? 1 : type->field_count};
    for (int i = 0; i < BUFFER_COUNT; i++) {
        if (!(writer->buffers[i] = buffer_create(arena, error))) return NULL;
    }
    writer->children = ARENA_NEW(arena, ArrowWriter *, writer->child_count, error);
    for (uint32_t i = 0; writer->children && i < writer->child_count; i++) {
        const Type *child = type->id == TYPE_MAP
                                ? type_nested(TYPE_STRUCT, type->fields, 2, arena, error)
                                : type->fields[i].type;
        writer->children[i] =
            create_writer(child, column ? column : type->fields[i].name, arena, error);
        if (!writer->children[i]) return NULL;
    }
    return writer->children ? writer : NULL;
}

ArrowWriter *arrow_writer_create(const Type *schema, Arena *arena, Error *error)
{
    return create_writer(schema, NULL, arena, error);
}

/* Adds `size` bytes for the caller to fill. A short string is copied whole, so there is room for
 * one more behind them. */
static void *extend(ArrowWriter *writer, int index, size_t size, Error *error)
{
    enum { STRIDE = 128 << 10 };
    Buffer *buffer = writer->buffers[index];
    const size_t expected = buffer->data ? 0 : writer->last_sizes[index] / 8 * 9;
    char *end = buffer_reserve(buffer, MAX(size, expected) + sizeof(String));
    TRY_OR_NULL(buffer_check(buffer, error));
    const size_t mapped = (buffer->length + STRIDE - 1) / STRIDE * STRIDE;
    buffer->length += size;
    if (buffer->length > mapped)
        memory_expect_writes(end,
                             MIN(size + STRIDE, buffer->capacity - (size_t)(end - buffer->data)));
    return end;
}

/* The buffer of NULLs begins with the first vector that has any, and may lag behind the rows. */
static Status complete_nulls(ArrowWriter *writer, Error *error)
{
    const size_t lacking = writer->row_count - writer->buffers[NULLS]->length;
    void *nulls = extend(writer, NULLS, lacking, error);
    NEED(nulls);
    memset(nulls, 0, lacking);
    return STATUS_OK;
}

static Status append_bytes(ArrowWriter *writer, int index, const void *bytes, size_t size,
                           Error *error)
{
    void *end = extend(writer, index, size, error);
    NEED(end);
    memcpy(end, bytes, size);
    return STATUS_OK;
}

/* Room for the ends of `count` more strings or lists. Before them is the end of the row before. */
static int32_t *extend_offsets(ArrowWriter *writer, uint32_t count, Error *error)
{
    const bool is_first = writer->buffers[VALUES]->length == 0;
    int32_t *offsets = extend(writer, VALUES, (count + (size_t)is_first) * sizeof *offsets, error);
    if (offsets && is_first) *offsets++ = 0;
    return offsets;
}

static Status check_offset(const ArrowWriter *writer, uint64_t end, Error *error)
{
    if (end <= INT32_MAX) return STATUS_OK;
    error_set(error, ERROR_LIMIT_EXCEEDED, "one batch of `%s` passes Arrow's limit of 2 GB",
              writer->column);
    error_hint(error, "Lower silt.batchRows.");
    return STATUS_FAILED;
}

static uint32_t length_unless_null(const Vector *flat, uint32_t row, uint32_t length)
{
    return flat->nulls && flat->nulls[row] ? 0 : length;
}

static Status check_utf8(const ArrowWriter *writer, const Vector *flat, Error *error)
{
    for (uint32_t row = 0; row < flat->count; row++) {
        if (vector_is_null(flat, row) || is_valid_utf8(vector_text(flat, row))) continue;
        error_set(error, ERROR_INVALID_UTF8_STRING,
                  "`%s` has a string that is not UTF-8, which Arrow does not allow",
                  writer->column);
        error_hint(error, "Cast it to BINARY, or use make_valid_utf8.");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static Status append_strings(ArrowWriter *writer, const Vector *flat, Error *error)
{
    const String *strings = flat->values;
    const uint32_t count = flat->count;
    int32_t *offsets = extend_offsets(writer, count, error);
    NEED(offsets);
    const uint64_t start = writer->buffers[BYTES]->length;
    uint64_t end = start;
    for (uint32_t row = 0; row < count; row++) {
        end += length_unless_null(flat, row, strings[row].length);
        offsets[row] = (int32_t)end;
    }
    TRY(check_offset(writer, end, error));
    char *const first = extend(writer, BYTES, end - start, error);
    NEED(first);
    char *next = first;
    for (uint32_t row = 0; row < count; row++) {
        const uint32_t length = length_unless_null(flat, row, strings[row].length);
        if (length <= STRING_INLINE_LENGTH) {
            memcpy(next, strings[row].bytes, STRING_INLINE_LENGTH);
        } else {
            memcpy(next, strings[row].pointer, length);
        }
        next += length;
    }
    if (flat->type->id == TYPE_BINARY || is_ascii((Text){first, end - start})) return STATUS_OK;
    return check_utf8(writer, flat, error);
}

static Status append_vector(ArrowWriter *writer, const Vector *vector, Arena *scratch,
                            Error *error);

static Status append_columns(ArrowWriter *writer, const Vector *const *columns, Arena *scratch,
                             Error *error)
{
    for (uint32_t i = 0; i < writer->child_count; i++) {
        TRY(append_vector(writer->children[i], columns[i], scratch, error));
    }
    return STATUS_OK;
}

static Status append_lists(ArrowWriter *writer, const Vector *flat, Arena *scratch, Error *error)
{
    const Span *spans = flat->values;
    ArrowWriter *inner = writer->children[0];
    int32_t *offsets = extend_offsets(writer, flat->count, error);
    NEED(offsets);
    uint64_t end = inner->row_count;
    for (uint32_t row = 0; row < flat->count; row++) {
        end += length_unless_null(flat, row, spans[row].length);
        offsets[row] = (int32_t)end;
    }
    TRY(check_offset(writer, end, error));
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, end - inner->row_count, error);
    NEED(rows);
    uint32_t count = 0;
    for (uint32_t row = 0; row < flat->count; row++) {
        for (uint32_t i = 0; i < length_unless_null(flat, row, spans[row].length); i++) {
            rows[count++] = spans[row].offset + i;
        }
    }
    const bool is_map = flat->type->id == TYPE_MAP;
    for (uint32_t i = 0; i < flat->type->field_count; i++) {
        const Vector *part = vector_select(flat->children[i], rows, count, scratch, error);
        NEED(part);
        TRY(append_vector(is_map ? inner->children[i] : inner, part, scratch, error));
    }
    if (is_map) inner->row_count += count;
    return STATUS_OK;
}

static Status append_narrow_decimals(ArrowWriter *writer, const Vector *flat, Error *error)
{
    const int64_t *narrow = flat->values;
    Int128 *wide = extend(writer, VALUES, flat->count * sizeof *wide, error);
    NEED(wide);
    for (uint32_t row = 0; row < flat->count; row++) {
        wide[row] = narrow[row];
    }
    return STATUS_OK;
}

static Status append_calendar_intervals(ArrowWriter *writer, const Vector *flat, Error *error)
{
    const CalendarInterval *intervals = flat->values;
    struct {
        int32_t months, days;
        int64_t nanos;
    } *out = extend(writer, VALUES, flat->count * sizeof *out, error);
    NEED(out);
    for (uint32_t row = 0; row < flat->count; row++) {
        out[row].months = intervals[row].months;
        out[row].days = intervals[row].days;
        if (__builtin_mul_overflow(intervals[row].micros, 1000, &out[row].nanos) &&
            !vector_is_null(flat, row)) {
            return FAIL(error, ERROR_DATETIME_OVERFLOW, "an interval of `%s` is too long for Arrow",
                        writer->column);
        }
    }
    return STATUS_OK;
}

static Status append_values(ArrowWriter *writer, const Vector *flat, Arena *scratch, Error *error)
{
    const Type *type = flat->type;
    if (type->id == TYPE_VOID) return STATUS_OK;
    if (type->id == TYPE_INTERVAL_CALENDAR) return append_calendar_intervals(writer, flat, error);
    if (type->id == TYPE_DECIMAL && type->storage == STORAGE_INT64)
        return append_narrow_decimals(writer, flat, error);
    if (type->storage == STORAGE_STRING) return append_strings(writer, flat, error);
    if (type->storage == STORAGE_LIST) return append_lists(writer, flat, scratch, error);
    if (type->storage == STORAGE_STRUCT)
        return append_columns(writer, flat->children, scratch, error);
    return append_bytes(writer, VALUES, flat->values, flat->count * type_width(type), error);
}

static Status append_vector(ArrowWriter *writer, const Vector *vector, Arena *scratch, Error *error)
{
    if (vector->count == 0) return STATUS_OK;
    const ArenaMark mark = arena_mark(scratch);
    const Vector *flat = vector_flatten(vector, scratch, error);
    NEED(flat);
    if (flat->nulls && memchr(flat->nulls, 1, flat->count)) {
        TRY(complete_nulls(writer, error));
        TRY(append_bytes(writer, NULLS, flat->nulls, flat->count, error));
    }
    TRY(append_values(writer, flat, scratch, error));
    writer->row_count += flat->count;
    arena_rewind(scratch, mark);
    return STATUS_OK;
}

Status arrow_writer_append(ArrowWriter *writer, const Batch *batch, Arena *scratch, Error *error)
{
    writer->row_count += batch->row_count;
    return append_columns(writer, batch->columns, scratch, error);
}

size_t arrow_writer_row_count(const ArrowWriter *writer)
{
    return writer->row_count;
}

size_t arrow_writer_size(const ArrowWriter *writer)
{
    size_t size = sizeof *writer;
    for (int i = 0; i < BUFFER_COUNT; i++) {
        size += writer->buffers[i]->length;
    }
    for (uint32_t i = 0; i < writer->child_count; i++) {
        size += arrow_writer_size(writer->children[i]);
    }
    return size;
}

/* Finishing */

/* A receiver may move any child away, so each node owns its buffers. */
typedef struct {
    const void *buffers[BUFFER_COUNT];
    struct ArrowArray children[]; /* A pointer to each follows them. */
} Holdings;

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    }
    for (int i = 0; i < BUFFER_COUNT; i++) {
        memory_free((void *)array->buffers[i]);
    }
    memory_free(array->private_data);
    array->release = NULL;
}

/* Turns bytes of 0 or 1 into a bit each, set where the byte is `truth`. Counts the others. */
static int64_t pack_bits(Buffer *buffer, uint8_t truth)
{
    const uint64_t flip = truth ? 0 : UINT64_C(0x0101010101010101);
    uint8_t *bytes = (uint8_t *)buffer->data;
    memset(bytes + buffer->length, !truth, sizeof(uint64_t));
    int64_t clear_count = (int64_t)buffer->length;
    for (size_t i = 0; 8 * i < buffer->length; i++) {
        /* The product gathers the low bit of each byte in its top byte. */
        bytes[i] = (load_uint64(bytes + 8 * i) ^ flip) * UINT64_C(0x0102040810204080) >> 56;
        clear_count -= __builtin_popcount(bytes[i]);
    }
    return clear_count;
}

static int count_buffers(const Type *type)
{
    if (type->id == TYPE_VOID) return 0;
    return type->storage == STORAGE_STRUCT ? 1 : type->storage == STORAGE_STRING ? 3 : 2;
}

/* Some readers take no absent buffer but that of NULLs, even for no rows. */
static Status complete_buffers(ArrowWriter *writer, int64_t *null_count, Error *error)
{
    const Type *type = writer->type;
    if (type->id == TYPE_VOID) {
        *null_count = (int64_t)writer->row_count;
        writer->buffers[NULLS]->length = 0;
    }
    if (writer->buffers[NULLS]->length) {
        TRY(complete_nulls(writer, error));
        *null_count = pack_bits(writer->buffers[NULLS], 0);
    }
    for (int i = VALUES; i < count_buffers(type); i++) {
        NEED(extend(writer, i, 0, error));
    }
    if (type->storage == STORAGE_STRING || type->storage == STORAGE_LIST)
        NEED(extend_offsets(writer, 0, error));
    if (type->id == TYPE_BOOLEAN) pack_bits(writer->buffers[VALUES], 1);
    return STATUS_OK;
}

static Status finish_node(ArrowWriter *writer, struct ArrowArray *out, Error *error)
{
    const size_t count = writer->child_count;
    const size_t size =
        sizeof(Holdings) + count * (sizeof(struct ArrowArray) + sizeof(struct ArrowArray *));
    Holdings *holdings = memory_disown(memory_allocate_zeroed(&(Memory){0}, size, error));
    NEED(holdings);
    *out = (struct ArrowArray){.length = (int64_t)writer->row_count,
                               .n_buffers = count_buffers(writer->type),
                               .n_children = (int64_t)count,
                               .buffers = holdings->buffers,
                               .children = (struct ArrowArray **)(holdings->children + count),
                               .release = release_array,
                               .private_data = holdings};
    for (size_t i = 0; i < count; i++) {
        out->children[i] = &holdings->children[i];
    }
    TRY(complete_buffers(writer, &out->null_count, error));
    for (int i = 0; i < BUFFER_COUNT; i++) {
        Buffer *buffer = writer->buffers[i];
        writer->last_sizes[i] = buffer->length;
        holdings->buffers[i] = memory_disown(buffer->data);
        *buffer = (Buffer){.memory = buffer->memory};
    }
    writer->row_count = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(finish_node(writer->children[i], out->children[i], error));
    }
    return STATUS_OK;
}

Status arrow_writer_finish(ArrowWriter *writer, struct ArrowArray *out, Error *error)
{
    *out = (struct ArrowArray){0};
    if (finish_node(writer, out, error) == STATUS_OK) return STATUS_OK;
    if (out->release) out->release(out);
    return STATUS_FAILED;
}
