/* metadata_parse.c: the numbers in the switches are the field ids of parquet.thrift. */
#include "format/parquet/metadata.h"

/* The member that is set in a union of empty structs. */
static int parse_choice(ByteReader *in)
{
    int choice = 0;
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        choice = field.id;
        thrift_skip(in, field);
    }
    return choice;
}

static void parse_parameters(ByteReader *in, Annotation *annotation)
{
    const AnnotationKind kind = annotation->kind;
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (kind == ANNOTATION_DECIMAL && field.id == 1) {
            annotation->scale = thrift_int32(in, field);
        } else if (kind == ANNOTATION_DECIMAL && field.id == 2) {
            annotation->precision = thrift_int32(in, field);
        } else if (kind == ANNOTATION_TIMESTAMP && field.id == 1) {
            annotation->is_utc = thrift_boolean(in, field);
        } else if (kind == ANNOTATION_TIMESTAMP && field.id == 2 && thrift_struct(in, field)) {
            annotation->tick = (Tick)parse_choice(in);
        } else if (kind == ANNOTATION_INTEGER && field.id == 1) {
            annotation->bit_width = thrift_int32(in, field);
        } else if (kind == ANNOTATION_INTEGER && field.id == 2) {
            annotation->is_unsigned = !thrift_boolean(in, field);
        } else {
            thrift_skip(in, field);
        }
    }
}

static Annotation parse_logical_type(ByteReader *in)
{
    static const AnnotationKind kinds[] = {
        [0] = ANNOTATION_OTHER,    [1] = ANNOTATION_STRING,   [2] = ANNOTATION_MAP,
        [3] = ANNOTATION_LIST,     [4] = ANNOTATION_STRING,   [5] = ANNOTATION_DECIMAL,
        [6] = ANNOTATION_DATE,     [7] = ANNOTATION_TIME,     [8] = ANNOTATION_TIMESTAMP,
        [9] = ANNOTATION_INTERVAL, [10] = ANNOTATION_INTEGER, [11] = ANNOTATION_ALWAYS_NULL,
        [12] = ANNOTATION_STRING,  [13] = ANNOTATION_NONE,    [14] = ANNOTATION_NONE,
        [15] = ANNOTATION_FLOAT16, [16] = ANNOTATION_VARIANT,
    };
    Annotation annotation = {ANNOTATION_OTHER};
    for (ThriftField field = {0}; thrift_next(in, &field) && thrift_struct(in, field);) {
        annotation.kind = field.id < COUNT_OF(kinds) ? kinds[field.id] : ANNOTATION_OTHER;
        parse_parameters(in, &annotation);
    }
    return annotation;
}

static Annotation converted_type(uint32_t number)
{
    static const Annotation annotations[] = {
        {ANNOTATION_STRING},
        {ANNOTATION_MAP},
        {ANNOTATION_MAP}, /* MAP_KEY_VALUE, which some writers put in its place. */
        {ANNOTATION_LIST},
        {ANNOTATION_STRING}, /* ENUM */
        {ANNOTATION_DECIMAL},
        {ANNOTATION_DATE},
        {ANNOTATION_TIME},
        {ANNOTATION_TIME},
        {ANNOTATION_TIMESTAMP, .is_utc = true, .tick = TICK_MILLIS},
        {ANNOTATION_TIMESTAMP, .is_utc = true, .tick = TICK_MICROS},
        {ANNOTATION_INTEGER, .bit_width = 8, .is_unsigned = true},
        {ANNOTATION_INTEGER, .bit_width = 16, .is_unsigned = true},
        {ANNOTATION_INTEGER, .bit_width = 32, .is_unsigned = true},
        {ANNOTATION_INTEGER, .bit_width = 64, .is_unsigned = true},
        {ANNOTATION_INTEGER, .bit_width = 8},
        {ANNOTATION_INTEGER, .bit_width = 16},
        {ANNOTATION_INTEGER, .bit_width = 32},
        {ANNOTATION_INTEGER, .bit_width = 64},
        {ANNOTATION_STRING}, /* JSON */
        {ANNOTATION_NONE},   /* BSON */
        {ANNOTATION_INTERVAL},
    };
    return number < COUNT_OF(annotations) ? annotations[number] : (Annotation){ANNOTATION_OTHER};
}

static SchemaElement parse_schema_element(ByteReader *in)
{
    SchemaElement element = {.name = text_of(""), .is_group = true};
    Annotation converted = {ANNOTATION_NONE};
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1:
            element.physical = (PhysicalType)thrift_int32(in, field);
            element.is_group = false;
            break;
        case 2:
            element.fixed_length = thrift_int32(in, field);
            break;
        case 3:
            element.repetition = (Repetition)thrift_int32(in, field);
            break;
        case 4:
            element.name = thrift_binary(in, field);
            break;
        case 5:
            element.child_count = thrift_int32(in, field);
            break;
        case 6:
            converted = converted_type((uint32_t)thrift_int32(in, field));
            break;
        case 7:
            converted.scale = thrift_int32(in, field);
            break;
        case 8:
            converted.precision = thrift_int32(in, field);
            break;
        case 9:
            element.field_id = thrift_int32(in, field);
            element.has_field_id = true;
            break;
        case 10:
            if (thrift_struct(in, field)) element.annotation = parse_logical_type(in);
            break;
        default:
            thrift_skip(in, field);
        }
    }
    element.is_group |= element.child_count > 0;
    const AnnotationKind logical = element.annotation.kind;
    const bool says_little = logical == ANNOTATION_NONE || logical == ANNOTATION_OTHER;
    if (says_little && converted.kind != ANNOTATION_NONE) element.annotation = converted;
    return element;
}

static void parse_statistics(ByteReader *in, ChunkStatistics *statistics)
{
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1:
            statistics->signed_maximum = thrift_binary(in, field);
            break;
        case 2:
            statistics->signed_minimum = thrift_binary(in, field);
            break;
        case 3:
            statistics->null_count = thrift_int64(in, field);
            break;
        case 5:
            statistics->maximum = thrift_binary(in, field);
            break;
        case 6:
            statistics->minimum = thrift_binary(in, field);
            break;
        case 7:
            statistics->maximum_is_exact = thrift_boolean(in, field);
            break;
        case 8:
            statistics->minimum_is_exact = thrift_boolean(in, field);
            break;
        case 9:
            statistics->nan_count = thrift_int64(in, field);
            break;
        default:
            thrift_skip(in, field);
        }
    }
}

static void parse_column_metadata(ByteReader *in, ColumnChunk *chunk)
{
    int64_t dictionary_offset = 0;
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1:
            chunk->physical = (PhysicalType)thrift_int32(in, field);
            break;
        case 4:
            chunk->codec = (PageCodec)thrift_int32(in, field);
            break;
        case 5:
            chunk->entry_count = thrift_int64(in, field);
            break;
        case 6:
            chunk->uncompressed_size = thrift_int64(in, field);
            break;
        case 7:
            chunk->pages.size = thrift_int64(in, field);
            break;
        case 9:
            chunk->data_offset = thrift_int64(in, field);
            break;
        case 11:
            dictionary_offset = thrift_int64(in, field);
            break;
        case 12:
            if (thrift_struct(in, field)) parse_statistics(in, &chunk->statistics);
            break;
        case 14:
            chunk->bloom_filter.offset = thrift_int64(in, field);
            break;
        case 15:
            /* Some writers put a list here before the format gave the number a meaning. */
            if (field.type == THRIFT_I32) {
                chunk->bloom_filter.size = thrift_int32(in, field);
            } else {
                thrift_skip(in, field);
            }
            break;
        default:
            thrift_skip(in, field);
        }
    }
    /* Some writers give 0 for a page that is not there. */
    const bool dictionary_first =
        dictionary_offset > 0 && (dictionary_offset < chunk->data_offset || !chunk->data_offset);
    chunk->pages.offset = dictionary_first ? dictionary_offset : chunk->data_offset;
}

static ColumnChunk parse_column_chunk(ByteReader *in)
{
    ColumnChunk chunk = {.statistics = {.null_count = -1, .nan_count = -1}};
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 1:
            chunk.is_elsewhere = thrift_binary(in, field).length > 0;
            break;
        case 3:
            if (thrift_struct(in, field)) parse_column_metadata(in, &chunk);
            break;
        case 4:
            chunk.offset_index.offset = thrift_int64(in, field);
            break;
        case 5:
            chunk.offset_index.size = thrift_int32(in, field);
            break;
        case 6:
            chunk.column_index.offset = thrift_int64(in, field);
            break;
        case 7:
            chunk.column_index.size = thrift_int32(in, field);
            break;
        default:
            chunk.is_elsewhere |= field.id == 8;
            thrift_skip(in, field);
        }
    }
    return chunk;
}

/* Fills a LIST from a Thrift list of structs; `item` parses one of them. The list grows as items
 * arrive, so a false length costs no memory. */
#define PARSE_LIST(list, item)                                                                     \
    for (uint32_t left = thrift_struct_list(in, field); left > 0 && !in->failed; left--) {         \
        TRY(LIST_APPEND(arena, error, list, item));                                                \
    }

static Status parse_row_group(ByteReader *in, Arena *arena, Footer *footer, Error *error)
{
    RowGroup group = {0};
    if (footer->row_groups.count > 0) {
        group.chunks.capacity = footer->row_groups.items[footer->row_groups.count - 1].chunks.count;
        NEED(group.chunks.items = ARENA_ARRAY(arena, ColumnChunk, group.chunks.capacity, error));
    }
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (field.id == 1) {
            PARSE_LIST(&group.chunks, parse_column_chunk(in));
        } else if (field.id == 3) {
            group.row_count = thrift_int64(in, field);
        } else {
            thrift_skip(in, field);
        }
    }
    return LIST_APPEND(arena, error, &footer->row_groups, group);
}

static void parse_key_value(ByteReader *in, Footer *footer)
{
    Text key = {0};
    Text value = {0};
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (field.id == 1) {
            key = thrift_binary(in, field);
        } else if (field.id == 2) {
            value = thrift_binary(in, field);
        } else {
            thrift_skip(in, field);
        }
    }
    if (text_is(key, "org.apache.spark.version")) footer->spark_version = value;
    if (text_is(key, "org.apache.spark.timeZone")) footer->spark_time_zone = value;
    footer->spark_legacy_datetime |= text_is(key, "org.apache.spark.legacyDateTime");
    footer->spark_legacy_int96 |= text_is(key, "org.apache.spark.legacyINT96");
}

Status footer_parse(ByteReader *in, Arena *arena, Footer *out, Error *error)
{
    *out = (Footer){.created_by = text_of("")};
    bool has_row_groups = false;
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        switch (field.id) {
        case 2:
            PARSE_LIST(&out->schema, parse_schema_element(in));
            break;
        case 4:
            has_row_groups = true;
            for (uint32_t left = thrift_struct_list(in, field); left > 0 && !in->failed; left--) {
                TRY(parse_row_group(in, arena, out, error));
            }
            break;
        case 5:
            for (uint32_t left = thrift_struct_list(in, field); left > 0; left--) {
                parse_key_value(in, out);
            }
            break;
        case 6:
            out->created_by = thrift_binary(in, field);
            break;
        case 7:
            PARSE_LIST(&out->orders, (ColumnOrder)parse_choice(in));
            break;
        default:
            thrift_skip(in, field);
        }
    }
    if (!has_row_groups || out->schema.count == 0) bytes_fail(in);
    return STATUS_OK;
}

static PageLocation parse_page_location(ByteReader *in)
{
    PageLocation location = {0};
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (field.id == 1) {
            location.offset = thrift_int64(in, field);
        } else if (field.id == 2) {
            location.size = thrift_int32(in, field);
        } else if (field.id == 3) {
            location.first_row = thrift_int64(in, field);
        } else {
            thrift_skip(in, field);
        }
    }
    return location;
}

Status offset_index_parse(ByteReader *in, Arena *arena, PageLocations *out, Error *error)
{
    *out = (PageLocations){0};
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (field.id == 1) {
            PARSE_LIST(out, parse_page_location(in));
        } else {
            thrift_skip(in, field);
        }
    }
    return STATUS_OK;
}

void column_index_parse(ByteReader *in, PageBounds *pages, uint32_t count)
{
    enum { NULL_PAGES = 1, MINIMA, MAXIMA, NULL_COUNTS = 5 };
    for (uint32_t i = 0; i < count; i++) {
        pages[i].null_count = -1;
    }
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if ((field.id < NULL_PAGES || field.id > MAXIMA) && field.id != NULL_COUNTS) {
            thrift_skip(in, field);
            continue;
        }
        ThriftField element = {0};
        if (thrift_list(in, field, &element.type) != count) bytes_fail(in);
        for (uint32_t i = 0; i < count && !in->failed; i++) {
            if (field.id == NULL_PAGES) {
                pages[i].is_all_null = bytes_byte(in) == THRIFT_TRUE;
            } else if (field.id == NULL_COUNTS) {
                pages[i].null_count = thrift_int64(in, element);
            } else {
                *(field.id == MINIMA ? &pages[i].minimum : &pages[i].maximum) =
                    thrift_binary(in, element);
            }
        }
    }
}

/* The algorithm, the hash and the compression are each a union whose first member is standard. */
int32_t bloom_header_parse(ByteReader *in)
{
    int32_t size = 0;
    int standard_count = 0;
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (field.id == 1) {
            size = thrift_int32(in, field);
        } else if (field.id <= 4) {
            standard_count += thrift_struct(in, field) && parse_choice(in) == 1;
        } else {
            thrift_skip(in, field);
        }
    }
    if (standard_count != 3) bytes_fail(in);
    return size;
}

/* The part of a header that depends on the type of the page. */
static void parse_page_details(ByteReader *in, PageType type, PageHeader *header)
{
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (field.id == 1) {
            header->entry_count = thrift_int32(in, field);
        } else if (field.id == (type == PAGE_DATA_V2 ? 4 : 2)) {
            header->encoding = (PageEncoding)thrift_int32(in, field);
        } else if (type == PAGE_DATA && field.id == 3) {
            header->definition_encoding = (PageEncoding)thrift_int32(in, field);
        } else if (type == PAGE_DATA && field.id == 4) {
            header->repetition_encoding = (PageEncoding)thrift_int32(in, field);
        } else if (type == PAGE_DATA_V2 && field.id == 5) {
            header->definition_size = thrift_int32(in, field);
        } else if (type == PAGE_DATA_V2 && field.id == 6) {
            header->repetition_size = thrift_int32(in, field);
        } else if (type == PAGE_DATA_V2 && field.id == 7) {
            header->skips_compression = !thrift_boolean(in, field);
        } else {
            thrift_skip(in, field);
        }
    }
}

PageHeader page_header_parse(ByteReader *in)
{
    enum { FIRST_DETAILS_ID = 5 }; /* One field for each type of page, in their order. */
    PageHeader header = {.uncompressed_size = -1, .compressed_size = -1, .entry_count = -1};
    for (ThriftField field = {0}; thrift_next(in, &field);) {
        if (field.id == 1) {
            header.type = (PageType)thrift_int32(in, field);
        } else if (field.id == 2) {
            header.uncompressed_size = thrift_int32(in, field);
        } else if (field.id == 3) {
            header.compressed_size = thrift_int32(in, field);
        } else if (field.id == 4) {
            header.checksum = (uint32_t)thrift_int32(in, field);
            header.has_checksum = true;
        } else if (header.type <= PAGE_DATA_V2 && field.id == FIRST_DETAILS_ID + header.type &&
                   thrift_struct(in, field)) {
            parse_page_details(in, header.type, &header);
        } else {
            thrift_skip(in, field);
        }
    }
    return header;
}
