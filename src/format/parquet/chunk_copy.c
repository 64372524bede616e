#include "format/parquet/chunk_copy.h"

#include "format/parquet/bloom_filter.h"
#include "format/parquet/bounds.h"
#include "format/parquet/pages.h"

bool chunks_fit(const FieldSource *source, const SchemaNode *target)
{
    const SchemaNode *node = source->node;
    if (!node || node->defined_level != target->defined_level ||
        source->type->id != target->type->id || source->type->field_count != target->child_count) {
        return false;
    }
    for (uint32_t i = 0; i < target->child_count; i++) {
        if (!chunks_fit(&source->children[i], &target->children[i])) return false;
    }
    if (!schema_node_is_leaf(target)) return true;
    const SchemaElement *from = node->element;
    const SchemaElement *to = target->element;
    return type_equal(node->type, target->type) && type_equal(source->type, target->type) &&
           from->physical == to->physical && physical_width(from) == physical_width(to) &&
           from->annotation.tick == to->annotation.tick && !from->annotation.is_unsigned &&
           !source->conversion.is_julian;
}

/* Checks the headers of the pages in `bytes`, and learns from them what the footer must say. */
static Status survey_pages(const ParquetFile *file, uint32_t split, const SchemaNode *leaf,
                           const uint8_t *bytes, Codecs *codecs, ColumnChunk *out, Error *error)
{
    const ColumnChunk *chunk = parquet_file_chunk(file, split, leaf);
    const int64_t start = chunk->pages.offset;
    ParquetFile in_memory = *file;
    in_memory.tail = bytes;
    in_memory.tail_offset = start;
    in_memory.footer_offset = start + chunk->pages.size;
    PageStream stream;
    TRY(page_stream_open(&in_memory, split, leaf, codecs, &stream, error));

    *out = (ColumnChunk){.physical = chunk->physical,
                         .codec = chunk->codec,
                         .encodings = 1U << ENCODING_RLE,
                         .entry_count = chunk->entry_count};
    do {
        StoredPage page;
        TRY(page_stream_next(&stream, &page, error));
        const PageHeader *header = &page.header;
        if (header->encoding > ENCODING_ALP) return DAMAGED_PAGE(error, "its encoding is unknown");
        out->encodings |= 1U << header->encoding;
        out->uncompressed_size += header->uncompressed_size - header->compressed_size;
        if (header->type == PAGE_DICTIONARY) out->data_offset = stream.next_offset - start;
    } while (stream.entries_left > 0);
    out->pages.size = stream.next_offset - start;
    out->uncompressed_size += out->pages.size;

    const int64_t row_count = file->footer.row_groups.items[split].row_count;
    if (leaf->repetition_level > 0 || chunk->entry_count == row_count) return STATUS_OK;
    return FAIL(error, ERROR_FAILED_READ_FILE, "it has not as many values as rows");
}

static Status copy_leaf(const ParquetFile *file, uint32_t split, const SchemaNode *leaf,
                        EncoderContext *context, EncodedChunk *out, Error *error)
{
    Codecs codecs = {context->results};
    PageStream stream;
    TRY(page_stream_open(file, split, leaf, &codecs, &stream, error));
    const ColumnChunk *chunk = stream.chunk;
    Text pages;
    TRY(parquet_file_load(file, chunk->pages, context->results, &pages, error));
    TRY(survey_pages(file, split, leaf, (const uint8_t *)pages.data, &context->codecs,
                     &out->metadata, error));
    pages.length = (size_t)out->metadata.pages.size;
    TRY(LIST_APPEND(context->results, error, &out->pieces, pages));
    TRY(bloom_filter_read(file, chunk, context->results, &out->bloom_filter, error));

    TRY(page_stream_locate(&stream, &out->locations, error));
    for (uint32_t i = 0; i < out->locations.count; i++) {
        out->locations.items[i].offset -= chunk->pages.offset;
    }
    /* A column index holds no offsets. It is as sound as the statistics of its whole chunk. */
    const ChunkStatistics trusted = trusted_statistics(file, split, leaf);
    if (out->locations.count == 0 || !parquet_file_holds(file, chunk->column_index) ||
        !trusted.maximum.data || trusted.null_count < 0) {
        return STATUS_OK;
    }
    return parquet_file_load(file, chunk->column_index, context->results, &out->column_index,
                             error);
}

static Status copy_leaves(const ParquetFile *file, uint32_t split, const FieldSource *source,
                          const SchemaNode *target, EncoderContext *context, EncodedChunk *chunks,
                          Error *error)
{
    for (uint32_t i = 0; i < target->child_count; i++) {
        TRY(copy_leaves(file, split, &source->children[i], &target->children[i], context, chunks,
                        error));
    }
    if (!schema_node_is_leaf(target)) return STATUS_OK;
    return copy_leaf(file, split, source->node, context, &chunks[target->first_leaf], error);
}

/* Gives false unless the footer has the exact extremes of a top-level leaf. */
static bool find_exact_extremes(const ParquetFile *file, uint32_t split, const FieldSource *source,
                                const EncoderContext *context, Extremes *out)
{
    if (source->children) return false;
    const ChunkStatistics trusted = trusted_statistics(file, split, source->node);
    *out = (Extremes){.null_count = trusted.null_count};
    if (trusted.null_count < 0) return false;
    if (trusted.null_count == file->footer.row_groups.items[split].row_count) return true;

    const Storage storage = source->type->storage;
    const Text bounds[] = {trusted.minimum, trusted.maximum};
    for (int end = 0; end < 2; end++) {
        WorkingValue value;
        if (!bound_decode(&source->conversion, bounds[end], context->scratch, &value)) return false;
        if (storage == working_storage(source->type)) {
            out->range[end] = value;
        } else {
            context->kernels->widen(&value, storage, 1, &out->range[end]);
        }
        /* A footer does not tell the sign of a zero. */
        if (type_is_floating(source->type) && out->range[end].real == 0) return false;
    }
    out->has_range = true;
    return storage != STORAGE_STRING || (trusted.minimum_is_exact && trusted.maximum_is_exact);
}

static Status measure_column(const ParquetFile *file, uint32_t split, uint32_t column,
                             Shredder *shredder, EncodedChunk *chunks, Error *error)
{
    EncoderContext *context = shredder->context;
    context->only_measures = true;
    SplitReader *reader;
    TRY(file->data_file.read_split(&file->data_file, split, context->work, &reader, error));
    for (;;) {
        arena_reset(context->scratch);
        uint32_t count;
        TRY(reader->advance(reader, context->scratch, &count, error));
        if (count == 0) return shredder_finish(shredder, chunks, error);
        const Vector *vector;
        TRY(reader->decode(reader, column, NULL, count, context->scratch, &vector, error));
        TRY(shredder_add(shredder, vector, count, error));
    }
}

Status chunks_copy(const ParquetFile *file, uint32_t split, uint32_t column, Shredder *shredder,
                   EncodedChunk *chunks, Error *error)
{
    const FieldSource *source = &file->wanted.children[column];
    const SchemaNode *target = shredder->node;
    if (copy_leaves(file, split, source, target, shredder->context, chunks, error) != STATUS_OK) {
        error_prefix(error, "cannot read %s: column `%s`", file->stored->path,
                     shredder->field->name);
        return STATUS_FAILED;
    }
    Extremes exact;
    EncoderContext *context = shredder->context;
    if (context->hashes && chunks[target->first_leaf].bloom_filter.length) context->hashes = NULL;
    if (context->hashes || !find_exact_extremes(file, split, source, context, &exact)) {
        return measure_column(file, split, column, shredder, chunks, error);
    }
    return extremes_merge(&shredder->extremes[target->number], &exact,
                          working_storage(target->type), shredder->context->results, error);
}
