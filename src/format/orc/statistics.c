#include "format/orc/statistics.h"

#include "base/calendar.h"
#include "column/value_text.h"
#include "format/binary/values.h"
#include "format/orc/protobuf.h"
#include "format/orc/stream.h"

/* The numbers of the fields of messages. */
enum { ALL_STRIPES = 1, STRIPE_COLUMNS = 1 };

enum {
    OF_VALUE_COUNT = 1,
    OF_INTEGERS,
    OF_STRINGS = 4,
    OF_DECIMALS = 6,
    OF_DATES,
    OF_TIMESTAMPS = 9,
    OF_HAS_NULL,
    COLUMN_FIELDS
};

enum { MINIMUM = 1, MAXIMUM, MINIMUM_UTC, MAXIMUM_UTC, RANGE_FIELDS };

/* Writers, and the versions of Java's in which faults were fixed. The others began at 6. */
enum { JAVA_WRITER, CPP_WRITER };

enum { MERGES_STRIPES = 1, STATES_UTC = 6, ORDERS_DECIMALS = 7 };

/* Which field has the column's bounds, or 0. Those of floats do not account for NaN, and those of
 * CHAR may lack its padding. */
static uint32_t trusted_range(const OrcFile *file, const OrcType *stored)
{
    switch (stored->kind) {
    case ORC_BYTE:
    case ORC_SHORT:
    case ORC_INT:
    case ORC_LONG:
        return OF_INTEGERS;
    case ORC_DATE:
        return OF_DATES;
    case ORC_STRING:
        return OF_STRINGS;
    case ORC_DECIMAL:
        return file->writer == JAVA_WRITER && file->writer_version >= ORDERS_DECIMALS ? OF_DECIMALS
                                                                                      : 0;
    case ORC_TIMESTAMP:
    case ORC_INSTANT:
        return file->writer <= CPP_WRITER && file->writer_version >= STATES_UTC ? OF_TIMESTAMPS : 0;
    default:
        return 0;
    }
}

/* Sets the one row of `own`, or gives false. */
static bool parse_bound(uint32_t kind, const ProtoField *range, bool is_maximum, Vector *own)
{
    const ProtoField *bound = &range[(kind == OF_TIMESTAMPS ? MINIMUM_UTC : MINIMUM) + is_maximum];
    if (!bound->number) return false;
    Int128 value = unzigzag(bound->value);
    if (kind == OF_STRINGS) {
        *(String *)own->values = string_view(bound->bytes.data, bound->bytes.length);
        return bound->bytes.length <= STRING_MAX_LENGTH;
    }
    if (kind == OF_DECIMALS &&
        !parse_decimal(bound->bytes, own->type->precision, own->type->scale, &value))
        return false;
    if (kind == OF_TIMESTAMPS) {
        /* Writers cut to milliseconds, and misjudge the offset near a change of the clocks. */
        value = value * 1000 + (is_maximum ? MICROS_PER_DAY : -MICROS_PER_DAY);
        if (value < CALENDARS_AGREE_FROM_MICROS) return false;
    }
    vector_set_integer(own, 0, value);
    return vector_integer(own, 0) == value;
}

static void set_bound(const OrcFile *file, const OrcType *stored, const ProtoField *statistics,
                      bool is_maximum, const Vector *out, uint32_t zone)
{
    const uint32_t kind = trusted_range(file, stored);
    ProtoField range[RANGE_FIELDS];
    String value;
    Vector own = {stored->type, .count = 1, .values = &value};
    if (!kind || !proto_parse(statistics[kind].bytes, range, COUNT_OF(range)) ||
        !parse_bound(kind, range, is_maximum, &own)) {
        return;
    }
    Error ignored;
    if (kind == OF_DATES && file->is_julian &&
        values_rebase(&own, (Text){0}, &ignored) != STATUS_OK) {
        return;
    }
    const size_t width = type_width(out->type);
    Vector wanted = {out->type, .count = 1, .values = (char *)out->values + zone * width};
    if (!values_need_widening(own.type, wanted.type)) {
        memcpy(wanted.values, own.values, width);
    } else if (values_widen(&own, &wanted, &ignored) != STATUS_OK) {
        return;
    }
    out->nulls[zone] = 0;
}

static void set_zone(const OrcFile *file, const OrcType *stored, const ProtoField *statistics,
                     uint32_t zone, const Bounds *out)
{
    const OrcSplit *split = &file->splits.items[zone];
    const uint64_t row_count = file->stripes.items[split->stripe].row_count;
    const uint64_t value_count = statistics[OF_VALUE_COUNT].value;
    if (!statistics[OF_VALUE_COUNT].number || value_count > row_count) return;
    if (value_count > 0) {
        set_bound(file, stored, statistics, false, out->minimum, zone);
        set_bound(file, stored, statistics, true, out->maximum, zone);
    }
    /* Only none and all hold for any part of the stripe. */
    const bool has_null = statistics[OF_HAS_NULL].value;
    if (statistics[OF_HAS_NULL].number && value_count == (has_null ? 0 : row_count)) {
        ((uint64_t *)out->null_count->values)[zone] = has_null ? split->row_count : 0;
        out->null_count->nulls[zone] = 0;
    }
}

static bool find_column(Text stripe, uint32_t column, ProtoField *statistics)
{
    ByteReader in = proto_reader(stripe);
    ProtoField field;
    for (uint32_t i = 0; i <= column; i++) {
        if (!proto_find(&in, STRIPE_COLUMNS, &field)) return false;
    }
    return proto_parse(field.bytes, statistics, COLUMN_FIELDS);
}

static Status read_bounds(const OrcFile *file, const OrcField *field, Arena *arena, Bounds *out,
                          Error *error)
{
    Text all;
    if (orc_read_whole(file, file->stripe_statistics, &(Codecs){arena}, &all, error) != STATUS_OK) {
        error_prefix(error, "cannot read the statistics of %s", file->stored->path);
        return STATUS_FAILED;
    }
    const uint32_t count = file->splits.count;
    NEED(out->minimum = vector_of_nulls(field->wanted, count, arena, error));
    NEED(out->maximum = vector_of_nulls(field->wanted, count, arena, error));
    NEED(out->null_count = vector_of_nulls(type_of(TYPE_BIGINT), count, arena, error));
    ByteReader in = proto_reader(all);
    ProtoField stripe;
    for (uint32_t i = 0, zone = 0; proto_find(&in, ALL_STRIPES, &stripe); i++) {
        ProtoField statistics[COLUMN_FIELDS];
        const bool is_known = find_column(stripe.bytes, field->stored->column, statistics);
        for (; zone < count && file->splits.items[zone].stripe == i; zone++) {
            if (is_known) set_zone(file, field->stored, statistics, zone, out);
        }
    }
    return STATUS_OK;
}

static Status find_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                          Error *error)
{
    const OrcFile *file = zones->source;
    const OrcField *field = &file->wanted;
    for (uint32_t i = 0; i < path.depth; i++) {
        if (!field->stored || field->stored->kind != ORC_STRUCT) return STATUS_OK;
        field = &field->children[path.steps[i]];
    }
    if (!field->stored) {
        out->null_count = zones->row_count;
        return STATUS_OK;
    }
    if (type_is_nested(field->wanted) || file->writer_version < MERGES_STRIPES) return STATUS_OK;
    return read_bounds(file, field, arena, out, error);
}

Status orc_file_set_zones(OrcFile *file, Arena *arena, Error *error)
{
    Vector *row_counts = vector_create(type_of(TYPE_BIGINT), file->splits.count, arena, error);
    NEED(row_counts);
    for (uint32_t i = 0; i < file->splits.count; i++) {
        vector_set_integer(row_counts, i, file->splits.items[i].row_count);
    }
    file->zones = (Zones){file->splits.count, row_counts, find_bounds, file};
    return STATUS_OK;
}
