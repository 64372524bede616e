#include "format/parquet/bloom_filter.h"

#include "format/parquet/extremes.h"

#include <math.h>
#include <xxhash.h>

enum {
    BLOCK_WORDS = 8,
    MOST_BLOCKS = 1 << 19, /* 16 MiB */
    HEADER_ROOM = 64,
    FEW_PROBES = 4,     /* For so many values, their blocks are read and not the whole filter. */
    MOST_PROBES = 1024, /* Of more values, one is all but sure to be a false positive. */
};

typedef struct {
    uint32_t words[BLOCK_WORDS];
} Block;

typedef LIST(uint64_t) HashList;

static uint32_t block_of(uint64_t hash, uint64_t block_count)
{
    return (uint32_t)((hash >> 32) * block_count >> 32);
}

static uint32_t bit_of(uint64_t hash, int word)
{
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    return 1U << ((uint32_t)hash * salts[word] >> 27);
}

Status bloom_hash_values(const EncodeKernels *kernels, const SchemaNode *leaf, const void *values,
                         uint32_t count, Arena *scratch, Buffer *hashes, Error *error)
{
    uint64_t *out = (uint64_t *)buffer_reserve(hashes, count * sizeof *out);
    if (!out) return buffer_check(hashes, error);
    hashes->length += count * sizeof *out;
    const size_t width = physical_width(leaf->element);
    if (width == 0) {
        for (uint32_t i = 0; i < count; i++) {
            const Text text = string_text((const String *)values + i);
            out[i] = XXH64(text.data, text.length, 0);
        }
        return STATUS_OK;
    }
    uint8_t *plain = arena_allocate(scratch, count * width + ENCODE_SLACK, error);
    NEED(plain);
    if (count) working_store_plain(kernels, leaf, values, count, plain);
    for (uint32_t i = 0; i < count; i++) {
        out[i] = XXH64(plain + i * width, width, 0);
    }
    return STATUS_OK;
}

/* The chance of a false positive, were each `span` neighbouring blocks merged into one. */
static double false_positive_rate(const Block *blocks, uint32_t count, uint32_t span)
{
    double sum = 0;
    for (uint32_t first = 0; first < count; first += span) {
        double chance = 1;
        for (int word = 0; word < BLOCK_WORDS; word++) {
            uint32_t bits = 0;
            for (uint32_t i = first; i < first + span; i++) {
                bits |= blocks[i].words[word];
            }
            chance *= __builtin_popcount(bits) / 32.0;
        }
        sum += chance;
    }
    return sum * span / count;
}

/* A block's number is the top of a hash, so merging neighbours gives the filter of half the size.
 * That fits a filter to the distinct values without counting them. */
static uint32_t shrink(Block *blocks, uint32_t count, double wanted_rate)
{
    while (count > 1 && false_positive_rate(blocks, count, 2) <= wanted_rate) {
        count /= 2;
        for (size_t i = 0; i < count; i++) {
            for (int word = 0; word < BLOCK_WORDS; word++) {
                blocks[i].words[word] = blocks[2 * i].words[word] | blocks[2 * i + 1].words[word];
            }
        }
    }
    return count;
}

Status bloom_filter_build(const Buffer *hashes, BloomOptions options, Arena *scratch, Arena *arena,
                          Text *out, Error *error)
{
    const size_t value_count = hashes->length / sizeof(uint64_t);
    /* Blocks fill unevenly, which takes up to twice the bits of an ideal filter. */
    const double bits_per_value = -2 * BLOCK_WORDS / log1p(-pow(MIN(options.rate, 0.5), 0.125));
    const double wanted_blocks = (double)value_count * bits_per_value / (8 * sizeof(Block));
    uint32_t count = 1; /* Some readers take only powers of two. */
    while (count < wanted_blocks && count < MOST_BLOCKS) {
        count *= 2;
    }
    Block *blocks = ARENA_NEW(scratch, Block, count, error);
    NEED(blocks);
    for (size_t i = 0; i < value_count; i++) {
        const uint64_t hash = ((const uint64_t *)hashes->data)[i];
        Block *block = &blocks[block_of(hash, count)];
        for (int word = 0; word < BLOCK_WORDS; word++) {
            block->words[word] |= bit_of(hash, word);
        }
    }
    count = shrink(blocks, count, options.rate);
    *out = (Text){0};
    if (false_positive_rate(blocks, count, 1) > options.worst_rate) return STATUS_OK;

    Buffer filter = {arena->memory};
    bloom_header_append((int32_t)(count * sizeof *blocks), &filter);
    buffer_append(&filter, blocks, count * sizeof *blocks);
    out->length = filter.length;
    NEED(out->data = buffer_finish(&filter, arena, error));
    return STATUS_OK;
}

/* Where the blocks lie. Their size is 0 if the chunk has no filter that can be used. */
static Status locate_blocks(const ParquetFile *file, const ColumnChunk *chunk, FileRange *out,
                            Error *error)
{
    *out = (FileRange){0};
    FileRange header = {chunk->bloom_filter.offset};
    if (chunk->is_elsewhere || !parquet_file_holds(file, header)) return STATUS_OK;
    header.size = MIN(file->footer_offset - header.offset, HEADER_ROOM);
    uint8_t bytes[HEADER_ROOM];
    TRY(parquet_file_read(file, header, bytes, error));
    ByteReader in = bytes_reader(bytes, (size_t)header.size);
    const int32_t size = bloom_header_parse(&in);
    const FileRange blocks = {header.offset + (in.next - bytes), size};
    const int64_t stated_size = chunk->bloom_filter.size;
    if (!in.failed && size % (int32_t)sizeof(Block) == 0 && parquet_file_holds(file, blocks) &&
        (stated_size == 0 || stated_size == blocks.offset + size - header.offset)) {
        *out = blocks;
    }
    return STATUS_OK;
}

Status bloom_filter_read(const ParquetFile *file, const ColumnChunk *chunk, Arena *arena, Text *out,
                         Error *error)
{
    *out = (Text){0};
    FileRange blocks;
    TRY(locate_blocks(file, chunk, &blocks, error));
    if (blocks.size == 0) return STATUS_OK;
    const int64_t start = chunk->bloom_filter.offset;
    return parquet_file_load(file, (FileRange){start, blocks.offset + blocks.size - start}, arena,
                             out, error);
}

/* Whether the bytes that stand for a wanted value follow from that value. */
static bool is_reversible(const Conversion *conversion)
{
    const SchemaElement *element = conversion->leaf->element;
    const Type *stored = conversion->leaf->type, *wanted = conversion->wanted;
    if (stored->storage == STORAGE_STRING) return wanted->storage == STORAGE_STRING;
    if (conversion->is_julian || element->physical == PHYSICAL_BOOLEAN ||
        element->physical == PHYSICAL_INT96 || physical_width(element) == 0 ||
        physical_width(element) > sizeof(Int128) ||
        (type_is_timestamp(stored) && element->annotation.tick != TICK_MICROS)) {
        return false;
    }
    return (stored->id == wanted->id && stored->scale == wanted->scale) ||
           (type_is_integer(stored) && type_is_integer(wanted));
}

/* A number too large for the leaf is cut short: whatever the filter says of that is harmless. */
static uint64_t hash_of_row(const SchemaElement *element, const Vector *values, uint32_t row)
{
    const size_t width = physical_width(element);
    if (values->type->storage == STORAGE_STRING) {
        const Text text = vector_text(values, row);
        return XXH64(text.data, text.length, 0);
    }
    if (type_is_floating(values->type)) return XXH64(vector_value(values, row), width, 0);
    const UInt128 number = (UInt128)vector_integer(values, row);
    uint8_t bytes[sizeof number];
    for (size_t i = 0; i < width; i++) {
        const size_t place = element->physical == PHYSICAL_FIXED_BYTES ? width - 1 - i : i;
        bytes[place] = (uint8_t)(number >> 8 * i);
    }
    return XXH64(bytes, width, 0);
}

static bool block_may_hold(const Block *block, uint64_t hash)
{
    for (int word = 0; word < BLOCK_WORDS; word++) {
        if (!(block->words[word] & bit_of(hash, word))) return false;
    }
    return true;
}

static Status probe_chunk(const ParquetFile *file, const ColumnChunk *chunk, const HashList *hashes,
                          Arena *arena, uint8_t *may_hold, Error *error)
{
    FileRange blocks;
    TRY(locate_blocks(file, chunk, &blocks, error));
    if (blocks.size == 0) return STATUS_OK;
    Text whole = {0};
    if (hashes->count > FEW_PROBES) TRY(parquet_file_load(file, blocks, arena, &whole, error));
    *may_hold = false;
    for (uint32_t i = 0; i < hashes->count && !*may_hold; i++) {
        Block block;
        const uint64_t hash = hashes->items[i];
        const size_t offset = block_of(hash, (uint64_t)blocks.size / sizeof block) * sizeof block;
        if (whole.data) {
            memcpy(&block, whole.data + offset, sizeof block);
        } else {
            const FileRange range = {blocks.offset + (int64_t)offset, sizeof block};
            TRY(parquet_file_read(file, range, &block, error));
        }
        *may_hold = block_may_hold(&block, hash);
    }
    return STATUS_OK;
}

Status bloom_filter_probe(const ParquetFile *file, const Conversion *conversion,
                          const Vector *values, Arena *arena, uint8_t *mask, Error *error)
{
    if (values->count > MOST_PROBES || !is_reversible(conversion)) return STATUS_OK;
    HashList hashes = {0};
    for (uint32_t row = 0; row < values->count; row++) {
        /* Zero and NaN each equal values with other bits. */
        const double real = type_is_floating(values->type) ? vector_double(values, row) : 1;
        if (real == 0 || isnan(real)) return STATUS_OK;
        TRY(LIST_APPEND(arena, error, &hashes,
                        hash_of_row(conversion->leaf->element, values, row)));
    }
    const ArenaMark mark = arena_mark(arena);
    for (uint32_t split = 0; split < file->footer.row_groups.count; split++) {
        if (!mask[split]) continue;
        const ColumnChunk *chunk = parquet_file_chunk(file, split, conversion->leaf);
        TRY(probe_chunk(file, chunk, &hashes, arena, &mask[split], error));
        arena_rewind(arena, mark);
    }
    return STATUS_OK;
}
