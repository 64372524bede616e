/* column_reader.c: a column stores nothing for a NULL but a bit, and nothing at all for a row that
 * is NULL further up. Values are decoded densely, and then spread among the NULLs. */
#include "format/orc/column_reader.h"

#include "base/decimal.h"
#include "column/builder.h"
#include "format/binary/values.h"
#include "format/orc/protobuf.h"
#include "format/orc/stream.h"
#include "format/orc/timestamps.h"

enum {
    MAX_DECIMAL_SIZE = 19, /* A varint of 128 bits. */
    ELEMENTS_AT_ONCE = 1 << 18,
};

struct ColumnReader {
    OpenStripe *stripe;
    const OrcField *field;
    const StripeColumn *stored;
    const RunKernels *kernels;

    /* In the order of their positions in the row index. Each may be absent. */
    union {
        struct {
            OrcStream *present;
            OrcStream *data;   /* Values, indices, the lengths of lists, or the tags of a union. */
            OrcStream *detail; /* The lengths of strings, scales, or nanoseconds. */
        };

        OrcStream *streams[3];
    };

    Text row_index; /* Read at the first seek. */
    WriterClock clock;
    Vector *dictionary;
    Vector *dictionary_with_null; /* The same entries, and a NULL after them. */
    ColumnReader **children;      /* NULL for a field that the file lacks. */
};

/* Opening */

static Status open_stream(const ColumnReader *reader, StreamKind kind, RunCoding coding,
                          OrcStream **out, Error *error)
{
    NEED(*out = orc_stream_open(reader->stripe->file, reader->stored->streams[kind], coding,
                                &reader->stripe->codecs, error));
    return STATUS_OK;
}

static Status open_integers(const ColumnReader *reader, StreamKind kind, bool is_signed,
                            OrcStream **out, Error *error)
{
    static const RunCoding codings[2][2] = {{RUNS_UNSIGNED_V1, RUNS_SIGNED_V1},
                                            {RUNS_UNSIGNED_V2, RUNS_SIGNED_V2}};
    return open_stream(reader, kind, codings[reader->stored->has_v2_runs][is_signed], out, error);
}

/* Gives their sum, too. */
static Status read_lengths(OrcStream *stream, uint32_t count, Arena *arena, uint32_t **out,
                           uint64_t *total, Error *error)
{
    NEED(*out = ARENA_ARRAY(arena, uint32_t, count, error));
    TRY(orc_stream_read(stream, count, sizeof **out, *out, error));
    if (stream->kernels->greatest(*out, count) > INT32_MAX) {
        return DAMAGED(error, "a length is negative");
    }
    *total = stream->kernels->sum(*out, count);
    return STATUS_OK;
}

static Status read_strings(OrcStream *data, OrcStream *length_stream, uint32_t count,
                           Arena *scratch, String *out, Error *error)
{
    uint32_t *lengths;
    uint64_t total;
    TRY(read_lengths(length_stream, count, scratch, &lengths, &total, error));
    const uint8_t *bytes = orc_stream_take(data, total, error);
    NEED(bytes);
    data->kernels->view_strings(bytes, lengths, count, out);
    return STATUS_OK;
}

static Status load_dictionary(ColumnReader *reader, Error *error)
{
    Arena *arena = reader->stripe->codecs.arena;
    Runtime *runtime = reader->stripe->file->runtime;
    OrcStream *data;
    OrcStream *lengths;
    TRY(open_stream(reader, STREAM_DICTIONARY, RUNS_NONE, &data, error));
    TRY(open_integers(reader, STREAM_LENGTH, false, &lengths, error));
    TRY(orc_stream_fill(data, UINT64_MAX, error));
    /* Entries differ, so only one can be empty. */
    if (reader->stored->dictionary_size > MIN(bytes_left(&data->in) + 1, INT32_MAX - 1)) {
        return DAMAGED(error, "a dictionary has too few bytes for its entries");
    }
    const uint32_t count = (uint32_t)reader->stored->dictionary_size;
    Vector *with_null = vector_create(reader->field->wanted, count + 1, arena, error);
    NEED(reader->dictionary_with_null = with_null);
    TRY(read_strings(data, lengths, count, arena, with_null->values, error));
    NEED(reader->dictionary = arena_copy(arena, with_null, sizeof *with_null, error));
    reader->dictionary->count = count;
    reader->dictionary->identity = runtime_new_identity(runtime);

    TRY(vector_add_nulls(with_null, arena, error));
    with_null->nulls[count] = 1;
    ((String *)with_null->values)[count] = (String){0};
    with_null->identity = runtime_new_identity(runtime);
    return STATUS_OK;
}

static Status open_values(ColumnReader *reader, Error *error)
{
    OpenStripe *stripe = reader->stripe;
    const OrcKind kind = reader->field->stored->kind;
    switch (kind) {
    case ORC_BOOLEAN:
        return open_stream(reader, STREAM_DATA, RUNS_OF_BITS, &reader->data, error);
    case ORC_BYTE:
    case ORC_UNION:
        return open_stream(reader, STREAM_DATA, RUNS_OF_BYTES, &reader->data, error);
    case ORC_SHORT:
    case ORC_INT:
    case ORC_LONG:
    case ORC_DATE:
        return open_integers(reader, STREAM_DATA, true, &reader->data, error);
    case ORC_FLOAT:
    case ORC_DOUBLE:
        return open_stream(reader, STREAM_DATA, RUNS_NONE, &reader->data, error);
    case ORC_DECIMAL:
        TRY(open_stream(reader, STREAM_DATA, RUNS_NONE, &reader->data, error));
        return open_integers(reader, STREAM_SECONDARY, true, &reader->detail, error);
    case ORC_TIMESTAMP:
    case ORC_INSTANT:
        TRY(writer_clock_load(kind == ORC_INSTANT ? (Text){0} : stripe->writer_zone,
                              stripe->codecs.arena, &reader->clock, error));
        TRY(open_integers(reader, STREAM_DATA, true, &reader->data, error));
        return open_integers(reader, STREAM_SECONDARY, false, &reader->detail, error);
    case ORC_LIST:
    case ORC_MAP:
        return open_integers(reader, STREAM_LENGTH, false, &reader->data, error);
    case ORC_STRUCT:
        return STATUS_OK;
    default:
        if (reader->stored->has_dictionary) {
            TRY(load_dictionary(reader, error));
            return open_integers(reader, STREAM_DATA, false, &reader->data, error);
        }
        TRY(open_stream(reader, STREAM_DATA, RUNS_NONE, &reader->data, error));
        return open_integers(reader, STREAM_LENGTH, false, &reader->detail, error);
    }
}

Status orc_column_open(OpenStripe *stripe, const OrcField *field, ColumnReader **out, Error *error)
{
    Arena *arena = stripe->codecs.arena;
    ColumnReader *reader = ARENA_NEW(arena, ColumnReader, 1, error);
    NEED(*out = reader);
    reader->stripe = stripe;
    reader->field = field;
    reader->stored = &stripe->columns[field->stored->column];
    reader->kernels = KERNELS(stripe->file->runtime, orc_run_kernels);
    if (reader->stored->streams[STREAM_PRESENT].size > 0) {
        TRY(open_stream(reader, STREAM_PRESENT, RUNS_OF_BITS, &reader->present, error));
    }
    TRY(open_values(reader, error));
    NEED(reader->children = ARENA_NEW(arena, ColumnReader *, field->wanted->field_count, error));
    for (uint32_t i = 0; i < field->wanted->field_count; i++) {
        if (!field->children[i].stored) continue;
        TRY(orc_column_open(stripe, &field->children[i], &reader->children[i], error));
    }
    return STATUS_OK;
}

/* Scalars */

static Status read_long_decimal(ByteReader *in, int32_t scale, const Type *type, Int128 *out,
                                Error *error)
{
    UInt128 folded = 0;
    for (unsigned shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
        byte = bytes_byte(in);
        if (in->failed || (shift > 128 - 7 && byte >> (128 - shift))) {
            return DAMAGED(error, "a decimal is malformed");
        }
        folded |= (UInt128)(byte & 0x7f) << shift;
    }
    const Int128 value = (Int128)((folded >> 1) ^ (0 - (folded & 1)));
    if (scale >= INT16_MIN && scale <= INT16_MAX &&
        decimal_rescale(value, type->scale - scale, ROUND_HALF_UP, out) &&
        decimal_fits(*out, type->precision)) {
        return STATUS_OK;
    }
    return value_out_of_range(type, error);
}

static Status read_decimals(ColumnReader *reader, Arena *scratch, Vector *dense, Error *error)
{
    int32_t *scales = ARENA_ARRAY(scratch, int32_t, dense->count, error);
    NEED(scales);
    TRY(orc_stream_read(reader->detail, dense->count, sizeof *scales, scales, error));
    ByteReader *in = &reader->data->in;
    for (uint32_t row = 0;; row++) {
        row = reader->kernels->short_decimals(in, scales, row, dense);
        if (row == dense->count) return STATUS_OK;
        TRY(orc_stream_fill(reader->data, MAX_DECIMAL_SIZE, error));
        Int128 value;
        TRY(read_long_decimal(in, scales[row], dense->type, &value, error));
        vector_set_integer(dense, row, value);
    }
}

static Status read_timestamps(ColumnReader *reader, Arena *scratch, Vector *dense, Error *error)
{
    int64_t *nanos = ARENA_ARRAY(scratch, int64_t, dense->count, error);
    NEED(nanos);
    TRY(orc_stream_read(reader->data, dense->count, sizeof(int64_t), dense->values, error));
    TRY(orc_stream_read(reader->detail, dense->count, sizeof *nanos, nanos, error));
    return writer_clock_convert(&reader->clock, dense->values, nanos, dense->count, error);
}

static Status read_dense(ColumnReader *reader, Arena *scratch, Vector *dense, Error *error)
{
    const Type *type = dense->type;
    const size_t width = type_width(type);
    if (type->id == TYPE_DECIMAL) return read_decimals(reader, scratch, dense, error);
    if (type->storage == STORAGE_STRING) {
        return read_strings(reader->data, reader->detail, dense->count, scratch, dense->values,
                            error);
    }
    if (type_is_floating(type)) {
        const uint8_t *bytes = orc_stream_take(reader->data, dense->count * width, error);
        NEED(bytes);
        memcpy(dense->values, bytes, dense->count * width);
        return STATUS_OK;
    }
    TRY(type->id == TYPE_TIMESTAMP
            ? read_timestamps(reader, scratch, dense, error)
            : orc_stream_read(reader->data, dense->count, width, dense->values, error));
    const bool has_days = type->id == TYPE_DATE || type->id == TYPE_TIMESTAMP;
    return has_days && reader->stripe->file->is_julian ? values_rebase(dense, (Text){0}, error)
                                                       : STATUS_OK;
}

/* The functions below fill a vector that has its count and its NULLs, of which `stored_count` rows
 * are not NULL. */

static void spread(const Vector *vector, void *values, size_t width, uint32_t stored_count,
                   uint32_t filler)
{
    if (!vector->nulls) return;
    values_spread(values, width, stored_count, vector->nulls, vector->count, filler);
}

static Status read_scalars(ColumnReader *reader, uint32_t stored_count, Arena *scratch,
                           Vector *vector, Error *error)
{
    Vector dense = {vector->type, .count = stored_count, .values = vector->values};
    TRY(read_dense(reader, scratch, &dense, error));
    spread(vector, vector->values, type_width(vector->type), stored_count, 0);
    return vector_widen(vector, reader->field->wanted, scratch, error);
}

static Status read_indices(ColumnReader *reader, uint32_t stored_count, Vector *vector,
                           Error *error)
{
    uint32_t *indices = vector->values;
    const uint32_t entry_count = reader->dictionary->count;
    TRY(orc_stream_read(reader->data, stored_count, sizeof *indices, indices, error));
    if (stored_count > 0 && reader->kernels->greatest(indices, stored_count) >= entry_count) {
        return DAMAGED(error, "an index lies outside its dictionary");
    }
    spread(vector, indices, sizeof *indices, stored_count, entry_count);
    const Vector *base = vector->nulls ? reader->dictionary_with_null : reader->dictionary;
    *vector =
        (Vector){base->type, VECTOR_DICTIONARY, vector->count, .base = base, .indices = indices};
    return STATUS_OK;
}

/* Nested values */

static Status read_child(ColumnReader *parent, uint32_t child, uint32_t count,
                         const uint8_t *absent, Arena *scratch, const Vector **out, Error *error)
{
    if (parent->children[child]) {
        TRY(orc_column_read(parent->children[child], count, absent, scratch, out, error));
        *out = vector_flatten(*out, scratch, error);
    } else {
        *out = vector_of_nulls(parent->field->children[child].wanted, count, scratch, error);
    }
    return *out ? STATUS_OK : STATUS_FAILED;
}

/* Many elements are gathered piece by piece, so that a false length costs no more memory than the
 * elements that are really there. */
static Status read_elements(ColumnReader *list, uint32_t child, uint32_t count, Arena *scratch,
                            const Vector **out, Error *error)
{
    if (count <= ELEMENTS_AT_ONCE) return read_child(list, child, count, NULL, scratch, out, error);
    Builder *elements = builder_create(list->field->children[child].wanted, 0, scratch, error);
    Arena *pieces = arena_child(scratch, error);
    NEED(elements && pieces);
    while (elements->vector.count < count) {
        const uint32_t step = MIN(count - elements->vector.count, ELEMENTS_AT_ONCE);
        const Vector *piece;
        TRY(read_child(list, child, step, NULL, pieces, &piece, error));
        TRY(builder_append_range(elements, piece, 0, step, error));
        arena_reset(pieces);
    }
    *out = &elements->vector;
    return STATUS_OK;
}

static Status read_lists(ColumnReader *reader, uint32_t stored_count, Arena *scratch,
                         Vector *vector, Error *error)
{
    uint32_t *lengths;
    uint64_t total;
    TRY(read_lengths(reader->data, stored_count, scratch, &lengths, &total, error));
    if (total > INT32_MAX) return DAMAGED(error, "its lists are impossibly long");
    Span *spans = vector->values;
    for (uint32_t i = 0, offset = 0; i < stored_count; offset += lengths[i++]) {
        spans[i] = (Span){offset, lengths[i]};
    }
    spread(vector, spans, sizeof *spans, stored_count, 0);
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        TRY(read_elements(reader, i, (uint32_t)total, scratch, &vector->children[i], error));
    }
    return STATUS_OK;
}

static Status read_unions(ColumnReader *reader, uint32_t stored_count, Arena *scratch,
                          Vector *vector, Error *error)
{
    const OrcType *stored = reader->field->stored;
    uint8_t *tags = arena_allocate(scratch, vector->count, error);
    uint8_t *absent = arena_allocate(scratch, vector->count, error);
    NEED(tags && absent);
    TRY(orc_stream_read(reader->data, stored_count, 1, tags, error));
    for (uint32_t i = 0; i < stored_count; i++) {
        if (tags[i] >= stored->type->field_count) return DAMAGED(error, "a union has no such type");
    }
    spread(vector, tags, 1, stored_count, 0);
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        const OrcType *member = reader->field->children[i].stored;
        for (uint32_t row = 0; row < vector->count; row++) {
            absent[row] =
                (vector->nulls && vector->nulls[row]) || &stored->children[tags[row]] != member;
        }
        TRY(read_child(reader, i, vector->count, absent, scratch, &vector->children[i], error));
    }
    return STATUS_OK;
}

static Status read_nulls(ColumnReader *reader, const uint8_t *absent, Arena *scratch,
                         Vector *vector, uint32_t *stored_count, Error *error)
{
    const uint32_t count = vector->count;
    *stored_count = count;
    if (!absent && !reader->present) return STATUS_OK;
    uint8_t *flags = arena_allocate(scratch, count, error);
    NEED(flags);
    if (absent) *stored_count -= reader->kernels->flip_flags(memcpy(flags, absent, count), count);
    if (reader->present) {
        TRY(orc_stream_read(reader->present, *stored_count, 1, flags, error));
        if (absent) values_spread(flags, 1, *stored_count, absent, count, 0);
    }
    *stored_count = reader->kernels->flip_flags(flags, count);
    if (*stored_count < count) vector->nulls = flags;
    return STATUS_OK;
}

Status orc_column_read(ColumnReader *reader, uint32_t count, const uint8_t *absent, Arena *scratch,
                       const Vector **out, Error *error)
{
    const OrcType *stored = reader->field->stored;
    const Type *type = reader->dictionary             ? type_of(TYPE_INT)
                       : type_is_nested(stored->type) ? reader->field->wanted
                                                      : stored->type;
    Vector *vector = vector_create(type, count, scratch, error);
    NEED(*out = vector);
    uint32_t stored_count;
    TRY(read_nulls(reader, absent, scratch, vector, &stored_count, error));
    if (reader->dictionary) return read_indices(reader, stored_count, vector, error);
    if (!type_is_nested(type)) return read_scalars(reader, stored_count, scratch, vector, error);
    if (stored->kind == ORC_UNION) return read_unions(reader, stored_count, scratch, vector, error);
    if (stored->kind != ORC_STRUCT) return read_lists(reader, stored_count, scratch, vector, error);
    for (uint32_t i = 0; i < type->field_count; i++) {
        TRY(read_child(reader, i, count, vector->nulls, scratch, &vector->children[i], error));
    }
    return STATUS_OK;
}

/* Seeking */

/* Clears `*is_indexed` unless the entry has just the positions that these streams take. */
static Status check_entry(ColumnReader *reader, uint64_t entry, bool *is_indexed, Error *error)
{
    if (!reader->row_index.data) {
        TRY(orc_read_whole(reader->stripe->file, reader->stored->streams[STREAM_ROW_INDEX],
                           &reader->stripe->codecs, &reader->row_index, error));
    }
    ByteReader positions = proto_reader(orc_index_positions(reader->row_index, entry));
    for (size_t i = 0; i < COUNT_OF(reader->streams); i++) {
        uint32_t count = reader->streams[i] ? orc_stream_position_count(reader->streams[i]) : 0;
        for (; count > 0; count--) {
            bytes_varint(&positions);
        }
    }
    if (positions.failed || bytes_left(&positions) > 0) *is_indexed = false;
    for (uint32_t i = 0; i < reader->field->wanted->field_count; i++) {
        if (reader->children[i]) TRY(check_entry(reader->children[i], entry, is_indexed, error));
    }
    return STATUS_OK;
}

static Status seek_entry(ColumnReader *reader, uint64_t entry, Error *error)
{
    ByteReader positions = proto_reader(orc_index_positions(reader->row_index, entry));
    for (size_t i = 0; i < COUNT_OF(reader->streams); i++) {
        if (reader->streams[i]) TRY(orc_stream_seek(reader->streams[i], &positions, error));
    }
    for (uint32_t i = 0; i < reader->field->wanted->field_count; i++) {
        if (reader->children[i]) TRY(seek_entry(reader->children[i], entry, error));
    }
    return STATUS_OK;
}

Status orc_column_seek(ColumnReader *reader, uint64_t entry, bool *has_moved, Error *error)
{
    *has_moved = true;
    TRY(check_entry(reader, entry, has_moved, error));
    return *has_moved ? seek_entry(reader, entry, error) : STATUS_OK;
}
