#include "format/orc/stripe.h"

#include "format/orc/protobuf.h"
#include "format/orc/stream.h"

/* The numbers of the fields of messages. */
enum { FOOTER_STREAMS = 1, FOOTER_ENCODINGS, FOOTER_WRITER_ZONE };
enum { PLACE_KIND = 1, PLACE_COLUMN, PLACE_SIZE, PLACE_FIELDS };
enum { ENCODING_KIND = 1, ENCODING_DICTIONARY_SIZE, ENCODING_FIELDS };
enum { INDEX_ENTRIES = 1, ENTRY_POSITIONS = 1 };

/* The streams lie end to end, in the order of the footer. */
static bool parse_place(OpenStripe *stripe, Text message, OrcRange *rest)
{
    ProtoField fields[PLACE_FIELDS];
    if (!proto_parse(message, fields, COUNT_OF(fields))) return false;
    const uint64_t kind = fields[PLACE_KIND].value;
    const uint64_t column = fields[PLACE_COLUMN].value;
    OrcRange range;
    if (column >= stripe->file->column_count ||
        !orc_range_take(rest, fields[PLACE_SIZE].value, &range)) {
        return false;
    }
    if (kind < STREAM_KIND_COUNT) stripe->columns[column].streams[kind] = range;
    return true;
}

static bool parse_encoding(Text message, StripeColumn *column)
{
    enum { DIRECT, DICTIONARY, DIRECT_V2, DICTIONARY_V2 };
    ProtoField fields[ENCODING_FIELDS];
    if (!proto_parse(message, fields, COUNT_OF(fields))) return false;
    const uint64_t kind = fields[ENCODING_KIND].value;
    column->has_dictionary = kind == DICTIONARY || kind == DICTIONARY_V2;
    column->has_v2_runs = kind >= DIRECT_V2;
    column->dictionary_size = fields[ENCODING_DICTIONARY_SIZE].value;
    return kind <= DICTIONARY_V2;
}

Status orc_stripe_open(const OrcFile *file, uint32_t stripe, Arena *arena, OpenStripe *out,
                       Error *error)
{
    *out = (OpenStripe){file, {arena}};
    NEED(out->columns = ARENA_NEW(arena, StripeColumn, file->column_count, error));
    Text footer;
    TRY(orc_read_whole(file, file->stripes.items[stripe].footer, &out->codecs, &footer, error));
    OrcRange rest = file->stripes.items[stripe].streams;
    uint32_t column = 0;
    bool is_sound = true;
    ByteReader in = proto_reader(footer);
    for (ProtoField field; is_sound && proto_next(&in, &field);) {
        if (field.number == FOOTER_STREAMS) {
            is_sound = parse_place(out, field.bytes, &rest);
        } else if (field.number == FOOTER_ENCODINGS) {
            is_sound =
                column < file->column_count && parse_encoding(field.bytes, &out->columns[column++]);
        } else if (field.number == FOOTER_WRITER_ZONE) {
            out->writer_zone = field.bytes;
        }
    }
    if (is_sound && !in.failed && column == file->column_count) return STATUS_OK;
    return DAMAGED(error, "the footer of a stripe is malformed");
}

Text orc_index_positions(Text row_index, uint64_t entry)
{
    ByteReader in = proto_reader(row_index);
    ProtoField field;
    do {
        if (!proto_find(&in, INDEX_ENTRIES, &field)) return (Text){0};
    } while (entry-- > 0);
    in = proto_reader(field.bytes);
    return proto_find(&in, ENTRY_POSITIONS, &field) ? field.bytes : (Text){0};
}
