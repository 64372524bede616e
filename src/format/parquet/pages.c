#include "format/parquet/pages.h"

enum {
    READ_AHEAD = 2048,     /* Brings the next header along with a page. */
    SHORT_REST = 16 << 10, /* Of a chunk: cheaper to read at once than page by page. */
    LIKELY_HEADER_SIZE = 128,
    MAX_HEADER_SIZE = 16 << 20,
};

static int64_t range_end(FileRange range)
{
    return range.offset + range.size;
}

Status page_stream_open(const ParquetFile *file, uint32_t split, const SchemaNode *leaf,
                        Codecs *codecs, PageStream *out, Error *error)
{
    const ColumnChunk *chunk = parquet_file_chunk(file, split, leaf);
    if (chunk->is_elsewhere) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "columns that are encrypted or lie in other files are not supported");
    }
    if (chunk->physical != leaf->element->physical || !parquet_file_holds(file, chunk->pages)) {
        return FAIL(error, ERROR_FAILED_READ_FILE, "its entry in the footer is damaged");
    }
    *out = (PageStream){file, chunk, codecs, chunk->pages.offset, chunk->entry_count};
    return STATUS_OK;
}

bool page_stream_has_more(const PageStream *stream)
{
    return stream->entries_left > 0 && stream->next_offset < range_end(stream->chunk->pages);
}

static const uint8_t *fetch(PageStream *stream, FileRange range, Error *error)
{
    const FileRange old = stream->buffered;
    const bool starts_inside = range.offset >= old.offset && range.offset <= range_end(old);
    const uint8_t *kept = starts_inside ? stream->input.bytes + (range.offset - old.offset) : NULL;
    if (kept && range_end(range) <= range_end(old)) return kept;

    const int64_t kept_size = kept ? range_end(old) - range.offset : 0;
    const int64_t rest_of_chunk = range_end(stream->chunk->pages) - range.offset;
    const int64_t ahead = rest_of_chunk <= SHORT_REST ? SHORT_REST : READ_AHEAD;
    range.size = MAX(range.size, MIN(range.size + ahead, rest_of_chunk));
    stream->buffered = (FileRange){0};
    /* Should the space move, `kept` stays readable in the arena. */
    uint8_t *bytes =
        page_space_reserve(&stream->input, (size_t)range.size, stream->codecs->arena, error);
    if (!bytes) return NULL;
    if (kept) memmove(bytes, kept, (size_t)kept_size);
    const FileRange missing = {range.offset + kept_size, range.size - kept_size};
    TRY_OR_NULL(parquet_file_read(stream->file, missing, bytes + kept_size, error));
    stream->buffered = range;
    return bytes;
}

/* A header does not state its length, and statistics can make it long. Pages are bounded by the
 * footer, not by their chunk, whose size early versions of parquet-mr understated. */
static Status read_header(PageStream *stream, StoredPage *out, Error *error)
{
    const int64_t offset = stream->next_offset;
    const int64_t limit = MIN(stream->file->footer_offset - offset, MAX_HEADER_SIZE);
    for (int64_t size = LIKELY_HEADER_SIZE;; size *= 8) {
        size = MIN(size, limit);
        const uint8_t *bytes = fetch(stream, (FileRange){offset, size}, error);
        NEED(bytes);
        ByteReader in = bytes_reader(bytes, (size_t)size);
        out->header = page_header_parse(&in);
        out->body_offset = offset + (in.next - bytes);
        if (!in.failed) return STATUS_OK;
        if (size == limit) return DAMAGED_PAGE(error, "its header is invalid");
    }
}

Status page_stream_next(PageStream *stream, StoredPage *out, Error *error)
{
    if (!page_stream_has_more(stream)) {
        return FAIL(error, ERROR_FAILED_READ_FILE, "its pages end before its last row");
    }
    TRY(read_header(stream, out, error));
    const PageHeader *header = &out->header;
    const FileRange body = {out->body_offset, header->compressed_size};
    const int64_t levels_size = (int64_t)header->definition_size + header->repetition_size;
    if (!parquet_file_holds(stream->file, body) || header->definition_size < 0 ||
        header->repetition_size < 0 ||
        levels_size > MIN(header->compressed_size, header->uncompressed_size)) {
        return DAMAGED_PAGE(error, "its sizes are invalid");
    }
    const bool has_entries = header->type == PAGE_DATA || header->type == PAGE_DATA_V2;
    if (header->type > PAGE_DATA_V2) return DAMAGED_PAGE(error, "its type is unknown");
    if ((header->type != PAGE_INDEX && header->entry_count < 0) ||
        (has_entries && header->entry_count > stream->entries_left)) {
        return DAMAGED_PAGE(error, "its count of values is invalid");
    }
    if (has_entries) stream->entries_left -= header->entry_count;
    stream->next_offset = range_end(body);
    return STATUS_OK;
}

Status page_stream_load(PageStream *stream, const StoredPage *page, PageSpace *space,
                        ByteReader *out, Error *error)
{
    const PageHeader *header = &page->header;
    const uint8_t *body =
        fetch(stream, (FileRange){page->body_offset, header->compressed_size}, error);
    NEED(body);
    const Text stored = {(const char *)body, (size_t)header->compressed_size};
    if (header->has_checksum && block_checksum(stored) != header->checksum) {
        return DAMAGED_PAGE(error, "its checksum does not match");
    }
    const size_t size = (size_t)header->uncompressed_size;
    uint8_t *bytes = page_space_reserve(space, size, stream->codecs->arena, error);
    NEED(bytes);
    *out = bytes_reader(bytes, size);

    /* Version 2 leaves the levels uncompressed. */
    const size_t levels_size = (size_t)header->repetition_size + (size_t)header->definition_size;
    memcpy(bytes, body, levels_size);
    const PageCodec codec =
        header->skips_compression || size == levels_size ? CODEC_NONE : stream->chunk->codec;
    if (codec == CODEC_LZO) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "LZO compression is not supported");
    }
    if (codec > CODEC_LZ4_RAW) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "compression codec %u is unknown", codec);
    }
    return block_expand(stream->codecs, page_compression(codec),
                        text_slice(stored, levels_size, stored.length), bytes + levels_size,
                        size - levels_size, error);
}

static bool locations_are_sound(const PageLocations *pages, FileRange chunk)
{
    for (uint32_t i = 0; i < pages->count; i++) {
        const PageLocation *page = &pages->items[i];
        const bool follows = i == 0 ? page->first_row == 0 && page->offset >= chunk.offset
                                    : page->first_row > page[-1].first_row &&
                                          page->offset == page[-1].offset + page[-1].size;
        if (!follows || page->size <= 0 || page->offset > range_end(chunk) - page->size) {
            return false;
        }
    }
    return true;
}

Status page_stream_locate(const PageStream *stream, PageLocations *out, Error *error)
{
    *out = (PageLocations){0};
    const FileRange range = stream->chunk->offset_index;
    if (!parquet_file_holds(stream->file, range)) return STATUS_OK;
    Text bytes;
    TRY(parquet_file_load(stream->file, range, stream->codecs->arena, &bytes, error));
    ByteReader in = bytes_reader(bytes.data, bytes.length);
    TRY(offset_index_parse(&in, stream->codecs->arena, out, error));
    if (in.failed || !locations_are_sound(out, stream->chunk->pages)) out->count = 0;
    return STATUS_OK;
}
