/* file.c: a file ends in its stripes' statistics, a footer, a postscript that is not compressed,
 * and one byte with the size of the postscript. */
#include "format/orc/file.h"

#include "format/binary/stated_schema.h"
#include "format/binary/values.h"
#include "format/orc/protobuf.h"
#include "format/orc/stream.h"

enum {
    MAGIC_SIZE = 3,
    DEFAULT_CHUNK_SIZE = 256 << 10,
    MAX_CHUNK_SIZE = 64 << 20,
    PROLEPTIC_CALENDAR = 2,
};

/* The numbers of the fields of messages. */
enum {
    POSTSCRIPT_FOOTER_SIZE = 1,
    POSTSCRIPT_CODEC,
    POSTSCRIPT_CHUNK_SIZE,
    POSTSCRIPT_VERSION,
    POSTSCRIPT_STATISTICS_SIZE,
    POSTSCRIPT_WRITER_VERSION,
    POSTSCRIPT_FIELDS
};

enum {
    FOOTER_STRIPES = 3,
    FOOTER_TYPES,
    FOOTER_ROW_COUNT = 6,
    FOOTER_INDEX_STRIDE = 8,
    FOOTER_WRITER,
    FOOTER_ENCRYPTION,
    FOOTER_CALENDAR,
    FOOTER_FIELDS
};

enum { STRIPE_OFFSET = 1, STRIPE_INDEX, STRIPE_DATA, STRIPE_FOOTER, STRIPE_ROWS, STRIPE_FIELDS };
enum { NODE_KIND = 1, NODE_CHILDREN, NODE_NAMES, NODE_PRECISION = 5, NODE_SCALE, NODE_ATTRIBUTES };
enum { ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE, ATTRIBUTE_FIELDS };

#define BAD_FOOTER(error, what) FAIL(error, ERROR_CANNOT_READ_FILE_FOOTER, "it is damaged: " what)

/* The types. The footer lists them in the order of a walk over their tree. */

typedef struct {
    ByteReader footer;
    uint32_t count;
    Arena *arena;
    Error *error;
} TypeParser;

static Status parse_type(TypeParser *parser, uint32_t depth, OrcType *out);

static Status parse_children(TypeParser *parser, Text message, uint32_t depth, OrcType *out)
{
    LIST(OrcType) children = {0};
    FieldList fields = {0};
    ByteReader in = proto_reader(message);
    ByteReader names = in;
    for (ProtoField field; proto_find(&in, NODE_CHILDREN, &field);) {
        for (ByteReader numbers = proto_reader(field.bytes); bytes_left(&numbers) > 0;) {
            if (bytes_varint(&numbers) != parser->count) {
                return BAD_FOOTER(parser->error, "its types are not a tree");
            }
            OrcType child;
            TRY(parse_type(parser, depth + 1, &child));
            ProtoField name = {0};
            if (out->kind == ORC_STRUCT && !proto_find(&names, NODE_NAMES, &name)) {
                return BAD_FOOTER(parser->error, "a field has no name");
            }
            const char *text = out->kind == ORC_STRUCT
                                   ? arena_text(parser->arena, name.bytes, parser->error)
                                   : union_member_name(fields.count, parser->arena, parser->error);
            NEED(text);
            TRY(LIST_APPEND(parser->arena, parser->error, &children, child));
            TRY(LIST_APPEND(parser->arena, parser->error, &fields, (Field){text, child.type}));
        }
    }
    out->children = children.items;
    if (out->kind == ORC_STRUCT || out->kind == ORC_UNION) {
        out->type =
            type_nested(TYPE_STRUCT, fields.items, fields.count, parser->arena, parser->error);
    } else if (out->kind == ORC_LIST && fields.count == 1) {
        out->type = type_array(fields.items[0].type, parser->arena, parser->error);
    } else if (out->kind == ORC_MAP && fields.count == 2) {
        out->type =
            type_map(fields.items[0].type, fields.items[1].type, parser->arena, parser->error);
    } else {
        return BAD_FOOTER(parser->error, "a list or a map has the wrong number of types");
    }
    return out->type ? STATUS_OK : STATUS_FAILED;
}

static Status parse_decimal(TypeParser *parser, uint64_t precision, uint64_t scale, OrcType *out)
{
    /* Hive 0.11 stated neither. */
    if (precision == 0) {
        precision = DECIMAL_MAX_PRECISION;
        scale = 10;
    }
    if (precision > DECIMAL_MAX_PRECISION || scale > precision) {
        return BAD_FOOTER(parser->error, "a decimal has an impossible precision or scale");
    }
    NEED(out->type = type_decimal((int)precision, (int)scale, parser->arena, parser->error));
    return STATUS_OK;
}

static Text find_spark_note(Text message)
{
    ByteReader in = proto_reader(message);
    for (ProtoField field, pair[ATTRIBUTE_FIELDS]; proto_find(&in, NODE_ATTRIBUTES, &field);) {
        if (proto_parse(field.bytes, pair, COUNT_OF(pair)) &&
            text_is(pair[ATTRIBUTE_KEY].bytes, SPARK_TYPE_NOTE)) {
            return pair[ATTRIBUTE_VALUE].bytes;
        }
    }
    return (Text){0};
}

static Status parse_type(TypeParser *parser, uint32_t depth, OrcType *out)
{
    static const TypeId scalars[] = {
        [ORC_BOOLEAN] = TYPE_BOOLEAN,     [ORC_BYTE] = TYPE_TINYINT,
        [ORC_SHORT] = TYPE_SMALLINT,      [ORC_INT] = TYPE_INT,
        [ORC_LONG] = TYPE_BIGINT,         [ORC_FLOAT] = TYPE_FLOAT,
        [ORC_DOUBLE] = TYPE_DOUBLE,       [ORC_STRING] = TYPE_STRING,
        [ORC_BINARY] = TYPE_BINARY,       [ORC_DATE] = TYPE_DATE,
        [ORC_VARCHAR] = TYPE_STRING,      [ORC_CHAR] = TYPE_STRING,
        [ORC_TIMESTAMP] = TYPE_TIMESTAMP, [ORC_INSTANT] = TYPE_TIMESTAMP,
    };
    if (depth > TYPE_MAX_DEPTH) {
        return FAIL(parser->error, ERROR_LIMIT_EXCEEDED, "its types are nested more than %d deep",
                    TYPE_MAX_DEPTH);
    }
    ProtoField node;
    ProtoField fields[NODE_ATTRIBUTES];
    if (!proto_find(&parser->footer, FOOTER_TYPES, &node) ||
        !proto_parse(node.bytes, fields, COUNT_OF(fields))) {
        return BAD_FOOTER(parser->error, "a type is missing");
    }
    if (fields[NODE_KIND].value >= COUNT_OF(scalars)) {
        return FAIL(parser->error, ERROR_UNSUPPORTED_FEATURE, "ORC type %llu is not supported",
                    (unsigned long long)fields[NODE_KIND].value);
    }
    *out = (OrcType){(OrcKind)fields[NODE_KIND].value, parser->count++};
    if (out->kind == ORC_DECIMAL) {
        return parse_decimal(parser, fields[NODE_PRECISION].value, fields[NODE_SCALE].value, out);
    }
    if (scalars[out->kind] == TYPE_VOID) return parse_children(parser, node.bytes, depth, out);
    NEED(out->type = type_meant_by_spark(type_of(scalars[out->kind]), find_spark_note(node.bytes),
                                         parser->arena, parser->error));
    return STATUS_OK;
}

/* The tail */

static Status parse_stripes(OrcFile *file, Text footer, Arena *arena, Error *error)
{
    OrcRange rest = {0, file->stripe_statistics.offset};
    uint64_t rows_left = file->row_count;
    ByteReader in = proto_reader(footer);
    for (ProtoField field, fields[STRIPE_FIELDS]; proto_find(&in, FOOTER_STRIPES, &field);) {
        OrcStripe stripe;
        OrcRange gap;
        OrcRange data;
        if (!proto_parse(field.bytes, fields, COUNT_OF(fields)) ||
            !orc_range_take(&rest, fields[STRIPE_OFFSET].value - rest.offset, &gap) ||
            !orc_range_take(&rest, fields[STRIPE_INDEX].value, &stripe.streams) ||
            !orc_range_take(&rest, fields[STRIPE_DATA].value, &data) ||
            !orc_range_take(&rest, fields[STRIPE_FOOTER].value, &stripe.footer)) {
            return BAD_FOOTER(error, "a stripe lies outside its place");
        }
        stripe.streams.size += data.size;
        stripe.row_count = fields[STRIPE_ROWS].value;
        if (stripe.row_count > MIN(rows_left, UINT32_MAX)) {
            return BAD_FOOTER(error, "a stripe has too many rows");
        }
        rows_left -= stripe.row_count;
        TRY(LIST_APPEND(arena, error, &file->stripes, stripe));
    }
    return rows_left == 0 ? STATUS_OK : BAD_FOOTER(error, "its stripes have too few rows");
}

static Status parse_footer(OrcFile *file, Text footer, Arena *arena, Error *error)
{
    ProtoField fields[FOOTER_FIELDS];
    if (!proto_parse(footer, fields, COUNT_OF(fields))) {
        return BAD_FOOTER(error, "its footer is malformed");
    }
    if (fields[FOOTER_ENCRYPTION].bytes.length > 0) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "encrypted ORC columns are not supported");
    }
    file->row_count = fields[FOOTER_ROW_COUNT].value;
    file->index_stride = MIN(fields[FOOTER_INDEX_STRIDE].value, UINT32_MAX);
    file->writer = fields[FOOTER_WRITER].value;
    file->is_julian = fields[FOOTER_CALENDAR].value != PROLEPTIC_CALENDAR;
    TypeParser parser = {proto_reader(footer), 0, arena, error};
    TRY(parse_type(&parser, 0, &file->root));
    file->column_count = parser.count;
    if (file->root.kind != ORC_STRUCT) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "it holds values of %s, not rows",
                    type_name(file->root.type).text);
    }
    return parse_stripes(file, footer, arena, error);
}

/* `end` is where the postscript begins. */
static Status parse_postscript(OrcFile *file, Text postscript, uint64_t end, OrcRange *footer,
                               Error *error)
{
    static const Compression codecs[] = {COMPRESSION_NONE,  COMPRESSION_DEFLATE, COMPRESSION_SNAPPY,
                                         COMPRESSION_LZO,   COMPRESSION_LZ4,     COMPRESSION_ZSTD,
                                         COMPRESSION_BROTLI};
    ProtoField fields[POSTSCRIPT_FIELDS];
    const bool is_sound = proto_parse(postscript, fields, COUNT_OF(fields));
    const uint64_t footer_size = fields[POSTSCRIPT_FOOTER_SIZE].value;
    const uint64_t statistics_size = fields[POSTSCRIPT_STATISTICS_SIZE].value;
    const uint64_t chunk_size = fields[POSTSCRIPT_CHUNK_SIZE].value;
    if (!is_sound || footer_size == 0 || footer_size > end || statistics_size > end - footer_size) {
        return BAD_FOOTER(error, "it does not end in a postscript, and may be cut short");
    }
    ByteReader in = proto_reader(postscript);
    ProtoField version;
    if (proto_find(&in, POSTSCRIPT_VERSION, &version) && version.bytes.length > 0 &&
        version.bytes.data[0] != 0) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "only versions 0.11 and 0.12 of ORC are supported");
    }
    if (fields[POSTSCRIPT_CODEC].value >= COUNT_OF(codecs)) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "compression codec %llu is unknown",
                    (unsigned long long)fields[POSTSCRIPT_CODEC].value);
    }
    file->codec = codecs[fields[POSTSCRIPT_CODEC].value];
    file->chunk_size = chunk_size ? MIN(chunk_size, MAX_CHUNK_SIZE) : DEFAULT_CHUNK_SIZE;
    file->writer_version = fields[POSTSCRIPT_WRITER_VERSION].value;
    *footer = (OrcRange){end - footer_size, footer_size};
    file->stripe_statistics = (OrcRange){footer->offset - statistics_size, statistics_size};
    return STATUS_OK;
}

static Status read_tail(OrcFile *file, Arena *arena, Error *error)
{
    const StoreFile *stored = file->stored;
    char tail[UINT8_MAX + 1];
    const size_t tail_size = MIN(stored->size, sizeof tail);
    if (tail_size > MAGIC_SIZE) {
        TRY(stored->read(stored, stored->size - tail_size, tail_size, tail, error));
    }
    const size_t size =
        tail_size > MAGIC_SIZE ? MIN((uint8_t)tail[tail_size - 1], tail_size - 1) : 0;
    const Text postscript = {size ? tail + tail_size - 1 - size : tail, size};

    /* The first writers put the format's name only at the start. */
    if (!text_ends_with(postscript, "ORC")) {
        char magic[MAGIC_SIZE] = {0};
        if (stored->size >= MAGIC_SIZE) TRY(stored->read(stored, 0, MAGIC_SIZE, magic, error));
        if (memcmp(magic, "ORC", MAGIC_SIZE) != 0) {
            return FAIL(error, ERROR_CANNOT_READ_FILE_FOOTER, "it is not an ORC file");
        }
    }
    OrcRange range;
    TRY(parse_postscript(file, postscript, stored->size - 1 - size, &range, error));
    Text footer;
    TRY(orc_read_whole(file, range, &(Codecs){arena}, &footer, error));
    return parse_footer(file, footer, arena, error);
}

Status orc_file_open(Runtime *runtime, const FileInfo *info, Arena *arena, OrcFile **out,
                     Error *error)
{
    OrcFile *file = ARENA_NEW(arena, OrcFile, 1, error);
    NEED(*out = file);
    file->runtime = runtime;
    TRY(runtime->store->open(runtime->store, info, arena, &file->stored, error));
    if (read_tail(file, arena, error) == STATUS_OK) return STATUS_OK;
    error_prefix(error, "cannot read %s", info->path);
    return STATUS_FAILED;
}

/* The wanted columns */

/* Hive long wrote `_col0`, `_col1` and so on, and kept the names in its catalog. */
static bool lacks_names(const Type *stored)
{
    for (uint32_t i = 0; i < stored->field_count; i++) {
        if (!text_starts_with(text_of(stored->fields[i].name), "_col")) return false;
    }
    return true;
}

/* A field that the file lacks by name is found by its position in `by_position`, if that is set. */
static Status choose_fields(OrcField *parent, const Type *by_position, Arena *arena, Error *error)
{
    const Type *wanted = parent->wanted;
    const Type *own = parent->stored->type;
    if (!type_can_widen(own, wanted)) return refuse_stored_type(own, wanted, error);
    NEED(parent->children = ARENA_NEW(arena, OrcField, wanted->field_count, error));
    for (uint32_t i = 0; i < wanted->field_count; i++) {
        const char *name = wanted->fields[i].name;
        int32_t position =
            wanted->id == TYPE_STRUCT ? stored_field_position(own, name, i) : (int32_t)i;
        if (position < 0 && by_position) position = type_find_field(by_position, name);
        OrcField *child = &parent->children[i];
        child->wanted = wanted->fields[i].type;
        if (position < 0 || (uint32_t)position >= own->field_count) continue;
        child->stored = &parent->stored->children[position];
        if (choose_fields(child, NULL, arena, error) != STATUS_OK) {
            error_prefix(error, "`%s`", name);
            return STATUS_FAILED;
        }
    }
    return STATUS_OK;
}

Status orc_file_choose(OrcFile *file, const Type *wanted, const Type *schema, Arena *arena,
                       Error *error)
{
    file->wanted = (OrcField){wanted, &file->root};
    const Type *by_position = lacks_names(file->root.type) ? schema : NULL;
    if (choose_fields(&file->wanted, by_position, arena, error) == STATUS_OK) return STATUS_OK;
    error_prefix(error, "cannot read %s", file->stored->path);
    return STATUS_FAILED;
}
