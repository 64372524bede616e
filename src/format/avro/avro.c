/* avro.c: object container files as a FileFormat.
 *
 * A file is a header and then blocks: a count of records, a size, and that many bytes. The header
 * and every block end in the same random marker. A split is a range of bytes, and owns the blocks
 * that begin in it. It finds the first by the marker, and checks the marker after each, so a
 * damaged one cannot hide a block. */
#include "format/avro/decoder.h"
#include "format/binary/compression.h"
#include "format/binary/file_window.h"
#include "format/binary/stated_schema.h"
#include "format/binary/values.h"

/* Of one block. Writers close theirs at about 64 KiB. */
enum { MAX_EXPANDED_SIZE = 256 << 20 };

enum {
    MARKER_SIZE = 16,
    BLOCK_HEAD_SIZE = 20, /* At most: two varints. */
    CHECKSUM_SIZE = 4,
    SPLIT_SIZE = 2 << 20,
    WINDOW_BYTES = 16 << 20, /* A window takes no further block once it holds this much. */
};

typedef struct {
    DataFile data_file;
    Runtime *runtime;
    const StoreFile *stored;
    const AvroType *schema;
    Compression codec;
    const uint8_t *marker;
    uint64_t first_block;
    AvroPlan plan;
} AvroFile;

/* The header */

typedef struct {
    Text schema, codec;
    Text spark_version, spark_time_zone;
    bool spark_legacy_datetime;
} Metadata;

static Metadata parse_metadata(ByteReader *in)
{
    Metadata metadata = {.codec = text_of("null")};
    for (uint64_t count; (count = avro_block_count(in)) > 0;) {
        for (; count > 0 && !in->failed; count--) {
            const Text key = avro_bytes(in);
            const Text value = avro_bytes(in);
            if (text_is(key, "avro.schema")) metadata.schema = value;
            if (text_is(key, "avro.codec")) metadata.codec = value;
            if (text_is(key, "org.apache.spark.version")) metadata.spark_version = value;
            if (text_is(key, "org.apache.spark.timeZone")) metadata.spark_time_zone = value;
            metadata.spark_legacy_datetime |= text_is(key, "org.apache.spark.legacyDateTime");
        }
    }
    return metadata;
}

static Status find_codec(Text name, Compression *out, Error *error)
{
    static const struct {
        const char *name;
        Compression codec;
    } codecs[] = {{"null", COMPRESSION_NONE},     {"deflate", COMPRESSION_DEFLATE},
                  {"snappy", COMPRESSION_SNAPPY}, {"zstandard", COMPRESSION_ZSTD},
                  {"bzip2", COMPRESSION_BZIP2},   {"xz", COMPRESSION_XZ}};
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        *out = codecs[i].codec;
        if (text_is(name, codecs[i].name)) return STATUS_OK;
    }
    return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "the Avro codec `%.*s` is not supported",
                TEXT_ARGUMENT(name));
}

/* `input` is left holding the header, into which `file` points. */
static Status read_header(AvroFile *file, FileWindow *input, const Type *wanted, Arena *arena,
                          Error *error)
{
    enum { FIRST_HEADER_SIZE = 4096, MAX_HEADER_SIZE = 64 << 20 };
    Metadata metadata = {0};
    for (uint64_t size = FIRST_HEADER_SIZE; !file->marker; size *= 2) {
        ByteReader in;
        TRY(file_window_fetch(input, 0, size, &in, error));
        const uint8_t *start = in.next;
        if (!text_is(bytes_text(&in, 4), "Obj\1")) {
            return FAIL(error, ERROR_FAILED_READ_FILE, "it is not an Avro file");
        }
        metadata = parse_metadata(&in);
        file->marker = bytes_take(&in, MARKER_SIZE);
        file->first_block = (uint64_t)(in.next - start);
        if (in.failed && size >= MIN(file->stored->size, MAX_HEADER_SIZE)) {
            return DAMAGED(error, "its header does not end");
        }
    }
    if (!metadata.schema.data) return DAMAGED(error, "its header has no schema");
    TRY(find_codec(metadata.codec, &file->codec, error));
    TRY(avro_schema_parse(metadata.schema, arena, &file->schema, error));
    if (file->schema->type->id != TYPE_STRUCT) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "it holds values of %s, not records",
                    type_name(file->schema->type).text);
    }
    if (wanted) TRY(avro_plan(file->schema, wanted, arena, &file->plan, error));
    file->plan.is_julian =
        spark_wrote_julian(metadata.spark_version, metadata.spark_legacy_datetime);
    file->plan.julian_zone = metadata.spark_time_zone;
    return STATUS_OK;
}

static Status open_input(Runtime *runtime, const FileInfo *info, const Type *wanted, Arena *arena,
                         AvroFile *file, FileWindow *input, Error *error)
{
    *file = (AvroFile){.runtime = runtime};
    TRY(runtime->store->open(runtime->store, info, arena, &file->stored, error));
    TRY(file_window_open(runtime, file->stored, file->stored->size, arena, input, error));
    if (read_header(file, input, wanted, arena, error) == STATUS_OK) return STATUS_OK;
    error_prefix(error, "cannot read %s", info->path);
    return STATUS_FAILED;
}

/* The splits */

/* What is left of an expanded block. */
typedef struct {
    uint64_t offset; /* In the file. */
    uint64_t record_count;
    size_t size;
} Block;

typedef struct {
    SplitReader reader;
    const AvroFile *file;
    FileWindow input;
    Codecs codecs;
    uint64_t next_block, end;
    bool has_started;

    LIST(Block) blocks;
    Buffer *records; /* Those of `blocks`, from `consumed` on. */
    size_t consumed;
    uint64_t record_count;

    const Vector *window;
} BlockReader;

static Status find_first_block(BlockReader *split, Error *error)
{
    const uint64_t start = split->next_block - MARKER_SIZE;
    ByteReader in;
    TRY(file_window_fetch(&split->input, start, split->end - start, &in, error));
    const uint8_t *marker = memmem(in.next, bytes_left(&in), split->file->marker, MARKER_SIZE);
    split->next_block = marker ? split->next_block + (uint64_t)(marker - in.next) : split->end;
    split->has_started = true;
    return STATUS_OK;
}

static Status expand_block(BlockReader *split, Text stored, Error *error)
{
    const Compression codec = split->file->codec;
    Buffer *records = split->records;
    if (codec != COMPRESSION_SNAPPY) {
        return block_append(&split->codecs, codec, stored, MAX_EXPANDED_SIZE, records, error);
    }
    if (stored.length < CHECKSUM_SIZE) return DAMAGED(error, "a block lacks its checksum");
    stored.length -= CHECKSUM_SIZE;
    const size_t start = records->length;
    TRY(block_append(&split->codecs, codec, stored, MAX_EXPANDED_SIZE, records, error));
    const uint32_t checksum = __builtin_bswap32(load_uint32(stored.data + stored.length));
    if (block_checksum(text_slice(buffer_text(records), start, records->length)) == checksum) {
        return STATUS_OK;
    }
    return DAMAGED(error, "the checksum of a block does not match");
}

static Status load_block(BlockReader *split, Error *error)
{
    const AvroFile *file = split->file;
    ByteReader in;
    TRY(file_window_fetch(&split->input, split->next_block, BLOCK_HEAD_SIZE, &in, error));
    const uint8_t *head = in.next;
    Block block = {split->next_block, (uint64_t)bytes_zigzag(&in)};
    const uint64_t size = (uint64_t)bytes_zigzag(&in);
    const uint64_t body = block.offset + (uint64_t)(in.next - head);
    if (in.failed || size > BLOCK_MAX_SIZE || size + MARKER_SIZE > file->stored->size - body) {
        return DAMAGED(error, "it ends within a block");
    }
    TRY(file_window_fetch(&split->input, body, size + MARKER_SIZE, &in, error));
    const Text stored = bytes_text(&in, size);
    if (memcmp(in.next, file->marker, MARKER_SIZE) != 0) {
        return DAMAGED(error, "a block does not end in the file's marker");
    }
    const size_t start = split->records->length;
    TRY(expand_block(split, stored, error));
    block.size = split->records->length - start;
    if (block.record_count > (file->schema->takes_no_bytes ? INT32_MAX : block.size)) {
        return DAMAGED(error, "a block has too few bytes for its records");
    }
    split->next_block = body + size + MARKER_SIZE;
    split->record_count += block.record_count;
    return LIST_APPEND(split->codecs.arena, error, &split->blocks, block);
}

static Status name_block(const BlockReader *split, uint64_t offset, Error *error)
{
    error_prefix(error, "cannot read %s at byte %llu", split->file->stored->path,
                 (unsigned long long)offset);
    return STATUS_FAILED;
}

/* The strings of a window point into its blocks, so all of them are expanded first. */
static Status load_window(BlockReader *split, uint32_t row_count, Error *error)
{
    if (!split->has_started) TRY(find_first_block(split, error));
    if (split->record_count >= row_count) return STATUS_OK;
    Buffer *records = split->records;
    records->length -= split->consumed;
    if (records->length) memmove(records->data, records->data + split->consumed, records->length);
    split->consumed = 0;
    while (split->next_block < split->end && split->record_count < row_count &&
           (records->length < WINDOW_BYTES || split->record_count == 0)) {
        if (load_block(split, error) != STATUS_OK)
            return name_block(split, split->next_block, error);
    }
    return STATUS_OK;
}

static Status decode_block(BlockReader *split, Block *block, uint32_t limit, Builder *rows,
                           Error *error)
{
    const uint32_t count = (uint32_t)MIN(block->record_count, limit);
    ByteReader in = bytes_reader(split->records->data + split->consumed, block->size);
    TRY(avro_decode(&split->file->plan, &in, count, rows, error));
    split->consumed += block->size - bytes_left(&in);
    split->record_count -= count;
    block->size = bytes_left(&in);
    block->record_count -= count;
    if (block->record_count > 0 || block->size == 0) return STATUS_OK;
    return DAMAGED(error, "a block has more bytes than its records");
}

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    BlockReader *split = (BlockReader *)reader;
    const AvroFile *file = split->file;
    TRY(load_window(split, file->runtime->batch_rows, error));
    *row_count = (uint32_t)MIN(split->record_count, file->runtime->batch_rows);
    Builder *rows = builder_create(file->plan.stored, *row_count, scratch, error);
    NEED(rows);
    const uint32_t block_count = split->blocks.count;
    split->blocks.count = 0;
    for (uint32_t i = 0; i < block_count; i++) {
        Block block = split->blocks.items[i];
        if (decode_block(split, &block, *row_count - rows->vector.count, rows, error) !=
            STATUS_OK) {
            return name_block(split, block.offset, error);
        }
        if (block.record_count > 0) split->blocks.items[split->blocks.count++] = block;
    }
    split->window = &rows->vector;
    if (avro_finish(&file->plan, rows, error) == STATUS_OK) return STATUS_OK;
    error_prefix(error, "cannot read %s", file->stored->path);
    return STATUS_FAILED;
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    *out = ((const BlockReader *)reader)->window->children[column];
    if (rows) NEED(*out = vector_gather(*out, rows, count, scratch, error));
    return STATUS_OK;
}

static Status read_split(const DataFile *data_file, uint32_t index, Arena *arena, SplitReader **out,
                         Error *error)
{
    const AvroFile *file = (const AvroFile *)data_file;
    const uint64_t start = file->first_block + (uint64_t)index * SPLIT_SIZE;
    BlockReader *split = ARENA_ARRAY(arena, BlockReader, 1, error);
    NEED(split);
    *split = (BlockReader){.reader = {advance, decode},
                           .file = file,
                           .codecs = {arena},
                           .next_block = start,
                           .end = MIN(start + SPLIT_SIZE, file->stored->size)};
    TRY(file_window_open(file->runtime, file->stored, file->stored->size, arena, &split->input,
                         error));
    NEED(split->records = buffer_create(arena, error));
    *out = &split->reader;
    return STATUS_OK;
}

static Status open_file(Runtime *runtime, const OpenRequest *request, Arena *arena,
                        const DataFile **out, Error *error)
{
    AvroFile *file = ARENA_ARRAY(arena, AvroFile, 1, error);
    NEED(file);
    FileWindow input;
    TRY(open_input(runtime, request->file, request->wanted, arena, file, &input, error));
    const uint64_t size = file->stored->size - file->first_block;
    file->data_file =
        (DataFile){(uint32_t)((size + SPLIT_SIZE - 1) / SPLIT_SIZE), NULL, read_split};
    *out = &file->data_file;
    return STATUS_OK;
}

/* The rows are estimated from the first block. */
static Status describe(Runtime *runtime, const FileInfo *info, Arena *arena, Layout *out,
                       Error *error)
{
    AvroFile file;
    FileWindow input;
    TRY(open_input(runtime, info, NULL, arena, &file, &input, error));
    out->schema = file.schema->type;
    ByteReader in;
    TRY(file_window_fetch(&input, file.first_block, BLOCK_HEAD_SIZE, &in, error));
    const double record_count = (double)bytes_zigzag(&in);
    const double block_size = (double)bytes_zigzag(&in) + MARKER_SIZE;
    if (record_count > 0 && block_size > 0) {
        const double size = (double)(file.stored->size - file.first_block);
        out->estimated_rows = (uint64_t)MIN(record_count * size / block_size, (double)INT64_MAX);
    }
    return STATUS_OK;
}

static Status inspect(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error)
{
    return inspect_stated_schemas(runtime, "Avro", describe, files, options, declared, arena, out,
                                  error);
}

const FileFormat avro_format = {"avro", inspect, open_file};
