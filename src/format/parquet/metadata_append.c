/* metadata_append.c: the numbers in the calls are the field ids of parquet.thrift. */
#include "format/parquet/metadata.h"

/* Older readers know only these. They have no timestamp without a zone. */
static int32_t converted_type(const Annotation *annotation)
{
    enum { UTF8, MAP, LIST = 3, DECIMAL = 5, DATE, TIMESTAMP_MICROS = 10, INT_8 = 15, INT_16 };
    switch (annotation->kind) {
    case ANNOTATION_STRING:
        return UTF8;
    case ANNOTATION_MAP:
        return MAP;
    case ANNOTATION_LIST:
        return LIST;
    case ANNOTATION_DECIMAL:
        return DECIMAL;
    case ANNOTATION_DATE:
        return DATE;
    case ANNOTATION_TIMESTAMP:
        return annotation->is_utc ? TIMESTAMP_MICROS : -1;
    case ANNOTATION_INTEGER:
        return annotation->bit_width == 8 ? INT_8 : INT_16;
    default:
        return -1;
    }
}

static void append_logical_type(const Annotation *annotation, ThriftWriter choice)
{
    static const uint8_t ids[] = {
        [ANNOTATION_STRING] = 1,   [ANNOTATION_MAP] = 2,          [ANNOTATION_LIST] = 3,
        [ANNOTATION_DECIMAL] = 5,  [ANNOTATION_DATE] = 6,         [ANNOTATION_TIMESTAMP] = 8,
        [ANNOTATION_INTEGER] = 10, [ANNOTATION_ALWAYS_NULL] = 11, [ANNOTATION_VARIANT] = 16,
    };
    ThriftWriter parameters = thrift_put_struct(&choice, ids[annotation->kind]);
    if (annotation->kind == ANNOTATION_DECIMAL) {
        thrift_put_int32(&parameters, 1, annotation->scale);
        thrift_put_int32(&parameters, 2, annotation->precision);
    } else if (annotation->kind == ANNOTATION_TIMESTAMP) {
        thrift_put_boolean(&parameters, 1, annotation->is_utc);
        ThriftWriter unit = thrift_put_struct(&parameters, 2);
        thrift_put_empty_struct(&unit, (int)annotation->tick);
        thrift_end(&unit);
    } else if (annotation->kind == ANNOTATION_INTEGER) {
        thrift_put_byte(&parameters, 1, (int8_t)annotation->bit_width);
        thrift_put_boolean(&parameters, 2, !annotation->is_unsigned);
    } else if (annotation->kind == ANNOTATION_VARIANT) {
        thrift_put_byte(&parameters, 1, 1); /* The version of its encoding. */
    }
    thrift_end(&parameters);
    thrift_end(&choice);
}

static void append_schema_element(const SchemaElement *element, bool is_root, Buffer *out)
{
    ThriftWriter writer = {out};
    const Annotation *annotation = &element->annotation;
    if (!element->is_group) thrift_put_int32(&writer, 1, (int32_t)element->physical);
    if (element->fixed_length) thrift_put_int32(&writer, 2, element->fixed_length);
    if (!is_root) thrift_put_int32(&writer, 3, (int32_t)element->repetition);
    thrift_put_binary(&writer, 4, element->name);
    if (element->is_group) thrift_put_int32(&writer, 5, element->child_count);
    if (converted_type(annotation) >= 0) thrift_put_int32(&writer, 6, converted_type(annotation));
    if (annotation->kind == ANNOTATION_DECIMAL) {
        thrift_put_int32(&writer, 7, annotation->scale);
        thrift_put_int32(&writer, 8, annotation->precision);
    }
    if (element->has_field_id) thrift_put_int32(&writer, 9, element->field_id);
    if (annotation->kind != ANNOTATION_NONE) {
        append_logical_type(annotation, thrift_put_struct(&writer, 10));
    }
    thrift_end(&writer);
}

static void append_statistics(const ChunkStatistics *statistics, ThriftWriter writer)
{
    thrift_put_int64(&writer, 3, statistics->null_count);
    if (statistics->minimum.data && statistics->maximum.data) {
        thrift_put_binary(&writer, 5, statistics->maximum);
        thrift_put_binary(&writer, 6, statistics->minimum);
        thrift_put_boolean(&writer, 7, statistics->maximum_is_exact);
        thrift_put_boolean(&writer, 8, statistics->minimum_is_exact);
    }
    if (statistics->nan_count >= 0) thrift_put_int64(&writer, 9, statistics->nan_count);
    thrift_end(&writer);
}

/* The names from a top-level field down to an element, the innermost first. */
typedef struct NamePath {
    const struct NamePath *parent;
    Text name;
    uint32_t length;
} NamePath;

static void append_names(const NamePath *path, Buffer *out)
{
    if (path->length > 1) append_names(path->parent, out);
    thrift_append_binary(out, path->name);
}

static void append_chunk(const ColumnChunk *chunk, const NamePath *path, Buffer *out)
{
    ThriftWriter outer = {out};
    thrift_put_int64(&outer, 2, 0);
    ThriftWriter writer = thrift_put_struct(&outer, 3);
    thrift_put_int32(&writer, 1, (int32_t)chunk->physical);
    thrift_put_list(&writer, 2, THRIFT_I32, (size_t)__builtin_popcount(chunk->encodings));
    for (uint32_t left = chunk->encodings; left; left &= left - 1) {
        thrift_append_integer(out, __builtin_ctz(left));
    }
    thrift_put_list(&writer, 3, THRIFT_BINARY, path->length);
    append_names(path, out);
    thrift_put_int32(&writer, 4, (int32_t)chunk->codec);
    thrift_put_int64(&writer, 5, chunk->entry_count);
    thrift_put_int64(&writer, 6, chunk->uncompressed_size);
    thrift_put_int64(&writer, 7, chunk->pages.size);
    thrift_put_int64(&writer, 9, chunk->data_offset);
    if (chunk->data_offset > chunk->pages.offset)
        thrift_put_int64(&writer, 11, chunk->pages.offset);
    append_statistics(&chunk->statistics, thrift_put_struct(&writer, 12));
    if (chunk->bloom_filter.offset) {
        thrift_put_int64(&writer, 14, chunk->bloom_filter.offset);
        thrift_put_int32(&writer, 15, (int32_t)chunk->bloom_filter.size);
    }
    thrift_end(&writer);
    if (chunk->offset_index.offset) {
        thrift_put_int64(&outer, 4, chunk->offset_index.offset);
        thrift_put_int32(&outer, 5, (int32_t)chunk->offset_index.size);
    }
    if (chunk->column_index.offset) {
        thrift_put_int64(&outer, 6, chunk->column_index.offset);
        thrift_put_int32(&outer, 7, (int32_t)chunk->column_index.size);
    }
    thrift_end(&outer);
}

/* Appends the chunks of the leaves below `*element`, and moves both cursors past them. */
static void append_chunks(const SchemaElement **element, const ColumnChunk **chunk,
                          const NamePath *path, Buffer *out)
{
    const SchemaElement *parent = (*element)++;
    if (!parent->is_group) append_chunk((*chunk)++, path, out);
    for (int32_t i = 0; i < parent->child_count; i++) {
        append_chunks(element, chunk, &(NamePath){path, (*element)->name, path->length + 1}, out);
    }
}

static void append_row_group(const RowGroup *group, const SchemaElement *schema, Buffer *out)
{
    int64_t uncompressed_size = 0;
    int64_t stored_size = 0;
    for (uint32_t i = 0; i < group->chunks.count; i++) {
        uncompressed_size += group->chunks.items[i].uncompressed_size;
        stored_size += group->chunks.items[i].pages.size;
    }
    ThriftWriter writer = {out};
    thrift_put_list(&writer, 1, THRIFT_STRUCT, group->chunks.count);
    const ColumnChunk *chunk = group->chunks.items;
    append_chunks(&schema, &chunk, &(NamePath){0}, out);
    thrift_put_int64(&writer, 2, uncompressed_size);
    thrift_put_int64(&writer, 3, group->row_count);
    thrift_put_int64(&writer, 5, group->chunks.items[0].pages.offset);
    thrift_put_int64(&writer, 6, stored_size);
    thrift_end(&writer);
}

void footer_append(const Footer *footer, Buffer *out)
{
    int64_t row_count = 0;
    for (uint32_t i = 0; i < footer->row_groups.count; i++) {
        row_count += footer->row_groups.items[i].row_count;
    }
    ThriftWriter writer = {out};
    thrift_put_int32(&writer, 1, 1);
    thrift_put_list(&writer, 2, THRIFT_STRUCT, footer->schema.count);
    for (uint32_t i = 0; i < footer->schema.count; i++) {
        append_schema_element(&footer->schema.items[i], i == 0, out);
    }
    thrift_put_int64(&writer, 3, row_count);
    thrift_put_list(&writer, 4, THRIFT_STRUCT, footer->row_groups.count);
    for (uint32_t i = 0; i < footer->row_groups.count; i++) {
        append_row_group(&footer->row_groups.items[i], footer->schema.items, out);
    }
    thrift_put_binary(&writer, 6, footer->created_by);
    thrift_put_list(&writer, 7, THRIFT_STRUCT, footer->orders.count);
    for (uint32_t i = 0; i < footer->orders.count; i++) {
        ThriftWriter choice = {out};
        thrift_put_empty_struct(&choice, (int)footer->orders.items[i]);
        thrift_end(&choice);
    }
    thrift_end(&writer);
}

void page_header_append(const PageHeader *header, Buffer *out)
{
    ThriftWriter writer = {out};
    thrift_put_int32(&writer, 1, (int32_t)header->type);
    thrift_put_int32(&writer, 2, header->uncompressed_size);
    thrift_put_int32(&writer, 3, header->compressed_size);
    if (header->has_checksum) thrift_put_int32(&writer, 4, (int32_t)header->checksum);
    ThriftWriter details = thrift_put_struct(&writer, header->type == PAGE_DATA ? 5 : 7);
    thrift_put_int32(&details, 1, header->entry_count);
    thrift_put_int32(&details, 2, (int32_t)header->encoding);
    if (header->type == PAGE_DATA) {
        thrift_put_int32(&details, 3, ENCODING_RLE);
        thrift_put_int32(&details, 4, ENCODING_RLE);
    }
    thrift_end(&details);
    thrift_end(&writer);
}

void offset_index_append(const PageLocations *pages, int64_t base, Buffer *out)
{
    ThriftWriter writer = {out};
    thrift_put_list(&writer, 1, THRIFT_STRUCT, pages->count);
    for (uint32_t i = 0; i < pages->count; i++) {
        ThriftWriter location = {out};
        thrift_put_int64(&location, 1, base + pages->items[i].offset);
        thrift_put_int32(&location, 2, pages->items[i].size);
        thrift_put_int64(&location, 3, pages->items[i].first_row);
        thrift_end(&location);
    }
    thrift_end(&writer);
}

void column_index_append(const PageBounds *pages, uint32_t count, BoundaryOrder order, Buffer *out)
{
    ThriftWriter writer = {out};
    thrift_put_list(&writer, 1, THRIFT_TRUE, count);
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_byte(out, pages[i].is_all_null ? THRIFT_TRUE : THRIFT_FALSE);
    }
    thrift_put_list(&writer, 2, THRIFT_BINARY, count);
    for (uint32_t i = 0; i < count; i++) {
        thrift_append_binary(out, pages[i].minimum);
    }
    thrift_put_list(&writer, 3, THRIFT_BINARY, count);
    for (uint32_t i = 0; i < count; i++) {
        thrift_append_binary(out, pages[i].maximum);
    }
    thrift_put_int32(&writer, 4, (int32_t)order);
    thrift_put_list(&writer, 5, THRIFT_I64, count);
    for (uint32_t i = 0; i < count; i++) {
        thrift_append_integer(out, pages[i].null_count);
    }
    thrift_end(&writer);
}

void bloom_header_append(int32_t size, Buffer *out)
{
    ThriftWriter writer = {out};
    thrift_put_int32(&writer, 1, size);
    for (int id = 2; id <= 4; id++) {
        ThriftWriter choice = thrift_put_struct(&writer, id);
        thrift_put_empty_struct(&choice, 1);
        thrift_end(&choice);
    }
    thrift_end(&writer);
}
