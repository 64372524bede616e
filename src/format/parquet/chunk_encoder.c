#include "format/parquet/chunk_encoder.h"

#include "format/binary/snappy_write.h"
#include "format/parquet/bloom_filter.h"

#include <math.h>

enum {
    /* A reader's pages of several columns fit the cache together, and end where its batches do. */
    PAGE_ENTRIES = 8 * BATCH_ROWS,
    PAGE_BYTES = 1 << 20,
    SMALL_PAGE_BYTES = 16 << 10, /* Short repeats are most of those that it has. */
    MAX_PAGE_BYTES = 1800000000, /* Leaves room for a codec that expands it. */

    DICTIONARY_ENTRIES = 1 << 17,
    DICTIONARY_BYTES = 1 << 20,

    /* In so many values, a column whose dictionary would fit repeats more than one in 100. */
    DICTIONARY_SAMPLE = 4096,
};

struct ChunkEncoder {
    EncoderContext *context;
    const SchemaNode *leaf;
    Storage storage;
    EncodedChunk chunk;
    int64_t row_count; /* In finished pages. */
    LIST(Extremes) page_extremes;
    enum { WORDS_UNTRIED, WORDS_SUIT, WORDS_DO_NOT_SUIT } words;

    /* The page that is filling. Its `values` are indices while `uses_dictionary`, else plain. */
    Buffer *definitions, *repetitions, *values;
    uint32_t entry_count, value_count, page_rows;
    Extremes extremes;

    bool uses_dictionary;
    EntryTable dictionary;
    uint32_t *last_page;      /* For each string entry: 1 + the last page that used it. */
    uint64_t dictionary_size; /* In the plain encoding. */
    uint64_t plain_size;      /* What this page's values would take there. */
    uint32_t settled_entries; /* Those that finished pages may refer to. */
    uint64_t settled_size;
    uint32_t previous_growth; /* How many entries the last page added. */
    double
        population; /* The distinct values that the first page seems drawn from; 0 for too many. */
    uint64_t value_total; /* In finished pages. */
};

ChunkEncoder *chunk_encoder_create(EncoderContext *context, const SchemaNode *leaf, Error *error)
{
    ChunkEncoder *encoder = ARENA_ARRAY(context->work, ChunkEncoder, 1, error);
    if (!encoder) return NULL;
    const Storage storage = working_storage(leaf->type);
    *encoder = (ChunkEncoder){
        context,
        leaf,
        storage,
        .chunk.metadata = {.physical = leaf->element->physical, .codec = context->codec},
        .definitions = buffer_create(context->work, error),
        .repetitions = buffer_create(context->work, error),
        .values = buffer_create(context->work, error),
        .uses_dictionary = leaf->type->id != TYPE_BOOLEAN && storage != STORAGE_INT128,
    };
    return encoder->definitions && encoder->repetitions && encoder->values ? encoder : NULL;
}

static Status append_plain(const ChunkEncoder *encoder, const void *values, uint32_t count,
                           uint64_t size, Buffer *out, Error *error)
{
    if (size > MAX_PAGE_BYTES) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "a row has over %d bytes in one column",
                    MAX_PAGE_BYTES);
    }
    char *end = buffer_reserve(out, size + ENCODE_SLACK);
    if (!end) return buffer_check(out, error);
    working_store_plain(encoder->context->kernels, encoder->leaf, values, count, (uint8_t *)end);
    out->length += size;
    return STATUS_OK;
}

/* Appends whole groups of eight. */
static void append_packed(const EncodeKernels *kernels, const uint32_t *values, uint32_t count,
                          uint32_t width, Buffer *out)
{
    const size_t size = (size_t)(count + 7) / 8 * width;
    uint8_t *end = (uint8_t *)buffer_reserve(out, size + ENCODE_SLACK);
    if (!end || count == 0) return;
    kernels->pack(values, count / 8, width, end);
    if (count % 8) {
        uint32_t last[8] = {0};
        memcpy(last, values + count - count % 8, count % 8 * sizeof *values);
        kernels->pack(last, 1, width, end + size - width);
    }
    out->length += size;
}

static void append_repeated(uint32_t value, uint32_t count, uint32_t width, Buffer *out)
{
    varint_append(out, (uint64_t)count << 1);
    buffer_append(out, &value, (width + 7) / 8);
}

/* A short repeat saves a few bytes, and costs the reader more time than unpacking it. */
static void append_runs(const EncodeKernels *kernels, const uint32_t *values, uint32_t count,
                        uint32_t width, Buffer *out)
{
    const uint32_t shortest_repeat = MAX(16, 128 / width);
    while (count > 0) {
        uint32_t passed = kernels->find_run(values, count, shortest_repeat);
        if (passed > 0) {
            varint_append(out, (uint64_t)(passed + 7) / 8 << 1 | 1);
            append_packed(kernels, values, passed, width, out);
        } else {
            while (passed < count && values[passed] == values[0]) {
                passed++;
            }
            append_repeated(values[0], passed, width, out);
        }
        values += passed;
        count -= passed;
    }
}

/* With no `levels`, all are `greatest`. */
static Status append_levels(const ChunkEncoder *encoder, const Buffer *levels, uint8_t greatest,
                            Buffer *out, Error *error)
{
    if (greatest == 0) return STATUS_OK;
    const uint32_t count = encoder->entry_count;
    const size_t start = out->length;
    buffer_append(out, &(uint32_t){0}, 4);
    if (levels) {
        TRY(buffer_check(levels, error));
        uint32_t *wide = ARENA_ARRAY(encoder->context->scratch, uint32_t, count, error);
        NEED(wide);
        encoder->context->level_kernels->unpack((const uint8_t *)levels->data, 8, 0, count, wide);
        append_runs(encoder->context->kernels, wide, count, bits_for(greatest), out);
    } else {
        append_repeated(greatest, count, bits_for(greatest), out);
    }
    TRY(buffer_check(out, error));
    store_uint32(out->data + start, (uint32_t)(out->length - start - 4));
    return STATUS_OK;
}

/* The first plain page decides for its chunk. */
static bool compresses_as_words(ChunkEncoder *encoder)
{
    const EncoderContext *context = encoder->context;
    if (encoder->words == WORDS_UNTRIED) {
        const bool suit = context->codec == CODEC_SNAPPY &&
                          encoder->leaf->element->physical == PHYSICAL_INT64 &&
                          snappy_words_suit(buffer_text(context->page));
        encoder->words = suit ? WORDS_SUIT : WORDS_DO_NOT_SUIT;
    }
    return encoder->words == WORDS_SUIT;
}

/* Compresses the context's page, and gives it behind its header. */
static Status seal_page(ChunkEncoder *encoder, PageHeader header, Text *out, Error *error)
{
    EncoderContext *context = encoder->context;
    Buffer *stored = context->stored;
    stored->length = 0;
    buffer_reserve(context->page, BLOCK_PADDING);
    TRY(buffer_check(context->page, error));
    BlockContent content = CONTENT_ANY;
    if (header.encoding == ENCODING_PLAIN && compresses_as_words(encoder)) content = CONTENT_WORDS;
    if (header.encoding == ENCODING_PLAIN && encoder->storage == STORAGE_STRING &&
        context->page->length > SMALL_PAGE_BYTES)
        content = CONTENT_TEXT;
    TRY(block_compress(&context->codecs, page_compression(context->codec),
                       buffer_text(context->page), content, stored, error));
    const size_t body_size = stored->length;
    if (MAX(body_size, context->page->length) > INT32_MAX - PAGE_BYTES) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "a row is too large for a Parquet page");
    }
    header.uncompressed_size = (int32_t)context->page->length;
    header.compressed_size = (int32_t)body_size;
    header.has_checksum = true;
    header.checksum = block_checksum(buffer_text(stored));
    page_header_append(&header, stored);
    TRY(buffer_check(stored, error));

    const size_t header_size = stored->length - body_size;
    char *bytes = arena_allocate(context->results, stored->length, error);
    NEED(bytes);
    memcpy(bytes, stored->data + body_size, header_size);
    memcpy(bytes + header_size, stored->data, body_size);
    *out = (Text){bytes, stored->length};

    ColumnChunk *metadata = &encoder->chunk.metadata;
    metadata->encodings |= 1U << header.encoding | 1U << ENCODING_RLE;
    metadata->uncompressed_size += (int64_t)header_size + header.uncompressed_size;
    metadata->pages.size += (int64_t)out->length;
    return STATUS_OK;
}

static uint32_t index_width(const ChunkEncoder *encoder)
{
    return bits_for(MAX(encoder->dictionary.count, 2) - 1);
}

/* Makes the filling page plain, and all after it. */
static Status leave_dictionary(ChunkEncoder *encoder, Error *error)
{
    const uint32_t count = encoder->value_count;
    const size_t width = working_width(encoder->storage);
    void *values = arena_allocate(encoder->context->scratch, count * width, error);
    NEED(values);
    gather_values(values, encoder->dictionary.entries, width,
                  (const uint32_t *)encoder->values->data, count);
    encoder->uses_dictionary = false;
    encoder->values->length = 0;
    return append_plain(encoder, values, count, encoder->plain_size, encoder->values, error);
}

/* How many entries `count` values make, if they are drawn evenly from a population. */
static double expect_entries(double population, double count)
{
    return population * -expm1(-count / population);
}

/* From the repeats in the first page. */
static double estimate_population(const ChunkEncoder *encoder)
{
    const double seen = encoder->dictionary.count;
    double fewest = seen, most = 2.0 * DICTIONARY_ENTRIES;
    while (most - fewest > fewest / 64) {
        const double middle = (fewest + most) / 2;
        *(expect_entries(middle, encoder->value_count) < seen ? &fewest : &most) = middle;
    }
    const double size = most / seen * (double)encoder->dictionary_size;
    return most < DICTIONARY_ENTRIES && size < DICTIONARY_BYTES ? most : 0;
}

/* The codec shrinks plain values too, so the whole chunk has to gain much. */
static bool dictionary_will_pay(const ChunkEncoder *encoder)
{
    if (encoder->population == 0) return false;
    const double pages = (double)encoder->context->row_count / encoder->page_rows;
    const double count = pages * encoder->value_count;
    const double entries = expect_entries(encoder->population, count);
    const double size = entries / encoder->dictionary.count * (double)encoder->dictionary_size;
    return size + count * bits_for((uint32_t)entries) / 8 <
           0.7 * pages * (double)encoder->plain_size;
}

/* See EncodedChunk. A finished chunk that has outgrown its estimate, or has left its dictionary
 * midway, is not drawn evenly. */
static int64_t expect_saving(const ChunkEncoder *encoder)
{
    const double population = encoder->population, count = (double)encoder->value_total;
    if (population == 0 || encoder->settled_entries > 1.5 * population ||
        (encoder->settled_entries && !encoder->uses_dictionary)) {
        return 0;
    }
    const double entries = expect_entries(population, LONGER_GROUP * count) / LONGER_GROUP;
    if (encoder->settled_entries) {
        const double size = (double)encoder->chunk.dictionary_page.length;
        return (int64_t)(size * MAX(1 - entries / encoder->settled_entries, 0));
    }
    const double size = (double)encoder->chunk.metadata.pages.size;
    return (int64_t)MAX(size * (1 - entries / count) - count * bits_for((uint32_t)population) / 8,
                        0);
}

/* A first page must be smaller with its dictionary, or promise that for the chunk. Later ones
 * should add ever fewer entries: if they do not, as with a sorted key, the dictionary is the column
 * once more. */
static bool dictionary_pays(const ChunkEncoder *encoder)
{
    const uint64_t count = encoder->value_count;
    if (encoder->settled_entries == 0) {
        return encoder->dictionary_size + count * index_width(encoder) / 8 < encoder->plain_size ||
               dictionary_will_pay(encoder);
    }
    const uint32_t growth = encoder->dictionary.count - encoder->settled_entries;
    return count < PAGE_ENTRIES / 2 || growth <= count / 8 ||
           growth < encoder->previous_growth - encoder->previous_growth / 16;
}

static Status append_values(ChunkEncoder *encoder, Buffer *out, PageEncoding *encoding,
                            Error *error)
{
    if (encoder->uses_dictionary && encoder->value_count > 0) {
        if (encoder->settled_entries == 0) encoder->population = estimate_population(encoder);
        if (!dictionary_pays(encoder)) TRY(leave_dictionary(encoder, error));
    }
    const EncodeKernels *kernels = encoder->context->kernels;
    const uint32_t *numbers = (const uint32_t *)encoder->values->data;
    *encoding = ENCODING_PLAIN;
    if (encoder->uses_dictionary && encoder->dictionary.count > 0) {
        *encoding = ENCODING_RLE_DICTIONARY;
        buffer_append_byte(out, (char)index_width(encoder));
        append_runs(kernels, numbers, encoder->value_count, index_width(encoder), out);
        encoder->previous_growth = encoder->dictionary.count - encoder->settled_entries;
        encoder->settled_entries = encoder->dictionary.count;
        encoder->settled_size = encoder->dictionary_size;
    } else if (encoder->leaf->type->id == TYPE_BOOLEAN) {
        append_packed(kernels, numbers, encoder->value_count, 1, out);
    } else {
        buffer_append_text(out, buffer_text(encoder->values));
    }
    return STATUS_OK;
}

static Status finish_page(ChunkEncoder *encoder, Error *error)
{
    EncoderContext *context = encoder->context;
    EncodedChunk *chunk = &encoder->chunk;
    const SchemaNode *leaf = encoder->leaf;
    PageHeader header = {PAGE_DATA, .entry_count = (int32_t)encoder->entry_count};
    const bool has_nulls = encoder->value_count < encoder->entry_count;
    Buffer *page = context->page;
    page->length = 0;
    TRY(append_levels(encoder, encoder->repetitions, leaf->repetition_level, page, error));
    TRY(append_levels(encoder, has_nulls ? encoder->definitions : NULL, leaf->defined_level, page,
                      error));
    TRY(append_values(encoder, page, &header.encoding, error));

    PageLocation location = {chunk->metadata.pages.size, .first_row = encoder->row_count};
    Text piece;
    TRY(seal_page(encoder, header, &piece, error));
    location.size = (int32_t)piece.length;
    TRY(LIST_APPEND(context->results, error, &chunk->pieces, piece));
    TRY(LIST_APPEND(context->results, error, &chunk->locations, location));
    TRY(LIST_APPEND(context->work, error, &encoder->page_extremes, encoder->extremes));
    chunk->metadata.entry_count += encoder->entry_count;
    encoder->row_count += encoder->page_rows;
    encoder->value_total += encoder->value_count;

    encoder->definitions->length = encoder->repetitions->length = encoder->values->length = 0;
    encoder->entry_count = encoder->value_count = encoder->page_rows = 0;
    encoder->plain_size = 0;
    encoder->extremes = (Extremes){0};
    return STATUS_OK;
}

static void look_up(ChunkEncoder *encoder, const void *values, uint32_t count, uint32_t *indices)
{
    const EncodeKernels *kernels = encoder->context->kernels;
    if (encoder->storage == STORAGE_STRING) {
        kernels->index_strings(&encoder->dictionary, values, count, indices);
    } else {
        kernels->index_words(&encoder->dictionary, values, count, indices);
    }
}

/* Keeps the table at most half full, should all of `extra` values be new. */
static Status grow_dictionary(ChunkEncoder *encoder, uint32_t extra, Error *error)
{
    EntryTable *table = &encoder->dictionary;
    const EntryTable old = *table;
    const uint32_t needed = old.count + extra;
    if (old.slots && needed <= 1U << (old.slot_bits - 1)) return STATUS_OK;

    Arena *work = encoder->context->work;
    *table = (EntryTable){.slot_bits = bits_for(needed) + 2};
    const size_t capacity = (size_t)1 << (table->slot_bits - 1);
    NEED(table->slots = ARENA_NEW(work, uint32_t, 2 * capacity, error));
    NEED(table->entries = arena_allocate(work, capacity * working_width(encoder->storage), error));
    uint32_t *unused = ARENA_ARRAY(encoder->context->scratch, uint32_t, old.count, error);
    NEED(unused);
    look_up(encoder, old.entries, old.count, unused);
    if (encoder->storage == STORAGE_STRING) {
        NEED(encoder->last_page = ARENA_NEW(work, uint32_t, capacity, error));
    }
    return STATUS_OK;
}

static Status measure(ChunkEncoder *encoder, const void *values, uint32_t count, Error *error)
{
    const Extremes added = extremes_of(encoder->context->kernels, encoder->storage, values, count);
    return extremes_merge(&encoder->extremes, &added, encoder->storage, encoder->context->work,
                          error);
}

/* Comparing strings is costly, so an entry is measured once per page. */
static Status measure_entries(ChunkEncoder *encoder, const uint32_t *indices, uint32_t count,
                              Error *error)
{
    const String *entries = encoder->dictionary.entries;
    uint32_t *last_page = encoder->last_page;
    const uint32_t page = encoder->page_extremes.count + 1;
    String *fresh = ARENA_ARRAY(encoder->context->scratch, String, count, error);
    NEED(fresh);
    uint32_t fresh_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (last_page[indices[i]] == page) continue;
        last_page[indices[i]] = page;
        fresh[fresh_count++] = entries[indices[i]];
    }
    return measure(encoder, fresh, fresh_count, error);
}

static Status add_indices(ChunkEncoder *encoder, const void *values, uint32_t count, Error *error)
{
    EntryTable *table = &encoder->dictionary;
    TRY(grow_dictionary(encoder, count, error));
    uint32_t *indices = (uint32_t *)buffer_reserve(encoder->values, count * sizeof *indices);
    if (!indices) return buffer_check(encoder->values, error);
    encoder->values->length += count * sizeof *indices;

    const uint32_t known = table->count;
    look_up(encoder, values, count, indices);
    void *added = (char *)table->entries + known * working_width(encoder->storage);
    encoder->dictionary_size +=
        working_plain_size(encoder->context->kernels, encoder->leaf, added, table->count - known);
    if (encoder->storage != STORAGE_STRING) return measure(encoder, values, count, error);

    for (String *entry = added; entry < (String *)table->entries + table->count; entry++) {
        TRY(string_copy(string_text(entry), encoder->context->work, entry, error));
    }
    return measure_entries(encoder, indices, count, error);
}

static Status add_values(ChunkEncoder *encoder, const void *values, uint32_t count, uint64_t size,
                         Error *error)
{
    if (count == 0) return STATUS_OK;
    const uint32_t known = encoder->dictionary.count;
    const uint32_t sample = encoder->settled_entries ? 0 : encoder->value_count;
    const bool is_hopeless = sample >= DICTIONARY_SAMPLE && known > sample - sample / 100;
    const bool is_full = (uint64_t)known + count > DICTIONARY_ENTRIES ||
                         encoder->dictionary_size > DICTIONARY_BYTES || size > PAGE_BYTES;
    if (encoder->uses_dictionary && (is_hopeless || is_full)) TRY(leave_dictionary(encoder, error));

    encoder->value_count += count;
    encoder->plain_size += size;
    if (encoder->uses_dictionary) return add_indices(encoder, values, count, error);
    TRY(measure(encoder, values, count, error));
    return append_plain(encoder, values, count, size, encoder->values, error);
}

static void add_levels(Buffer *out, const uint8_t *levels, uint32_t count, uint8_t greatest)
{
    char *end = greatest ? buffer_reserve(out, count + PAGE_PADDING) : NULL;
    if (!end) return;
    if (levels) {
        memcpy(end, levels, count);
    } else {
        memset(end, greatest, count);
    }
    out->length += count;
}

/* A start of a row near the middle, or 0 if there is only one row. */
static uint32_t find_middle(const LeafEntries *entries)
{
    uint32_t middle = entries->count / 2;
    if (!entries->repetitions) return middle;
    const uint8_t *later = memchr(entries->repetitions + middle, 0, entries->count - middle);
    if (later) return (uint32_t)(later - entries->repetitions);
    while (entries->repetitions[middle] != 0) {
        middle--;
    }
    return middle;
}

static Status add_entries(ChunkEncoder *encoder, const LeafEntries *entries, Error *error);

static Status add_halves(ChunkEncoder *encoder, const LeafEntries *entries, uint32_t middle,
                         Error *error)
{
    LeafEntries first = *entries;
    LeafEntries second = *entries;
    first.count = first.value_count = middle;
    if (entries->definitions) {
        first.value_count = encoder->context->level_kernels->count_byte(
            entries->definitions, middle, encoder->leaf->defined_level);
        second.definitions += middle;
    }
    if (entries->repetitions) second.repetitions += middle;
    second.count -= middle;
    second.value_count -= first.value_count;
    second.values =
        (const char *)first.values + first.value_count * working_width(encoder->storage);
    TRY(add_entries(encoder, &first, error));
    return add_entries(encoder, &second, error);
}

static Status add_entries(ChunkEncoder *encoder, const LeafEntries *entries, Error *error)
{
    const EncoderContext *context = encoder->context;
    const SchemaNode *leaf = encoder->leaf;
    const uint64_t size =
        working_plain_size(context->kernels, leaf, entries->values, entries->value_count);
    const bool is_large = size > PAGE_BYTES / 2 || entries->count > BATCH_ROWS;
    const uint32_t middle = is_large ? find_middle(entries) : 0;
    if (middle > 0) return add_halves(encoder, entries, middle, error);

    add_levels(encoder->definitions, entries->definitions, entries->count, leaf->defined_level);
    add_levels(encoder->repetitions, entries->repetitions, entries->count, leaf->repetition_level);
    TRY(add_values(encoder, entries->values, entries->value_count, size, error));
    encoder->extremes.null_count += entries->count - entries->value_count;
    encoder->entry_count += entries->count;
    encoder->page_rows +=
        entries->repetitions
            ? context->level_kernels->count_byte(entries->repetitions, entries->count, 0)
            : entries->count;
    const bool is_full = encoder->entry_count >= PAGE_ENTRIES || encoder->plain_size >= PAGE_BYTES;
    return is_full ? finish_page(encoder, error) : STATUS_OK;
}

Status chunk_encoder_add(ChunkEncoder *encoder, const LeafEntries *entries, Error *error)
{
    const EncoderContext *context = encoder->context;
    if (context->hashes) {
        TRY(bloom_hash_values(context->kernels, encoder->leaf, entries->values,
                              entries->value_count, context->scratch, context->hashes, error));
    }
    if (!context->only_measures) return add_entries(encoder, entries, error);
    encoder->extremes.null_count += entries->count - entries->value_count;
    return measure(encoder, entries->values, entries->value_count, error);
}

static Status make_dictionary_page(ChunkEncoder *encoder, Error *error)
{
    EncodedChunk *chunk = &encoder->chunk;
    Buffer *page = encoder->context->page;
    page->length = 0;
    TRY(append_plain(encoder, encoder->dictionary.entries, encoder->settled_entries,
                     encoder->settled_size, page, error));
    const PageHeader header = {PAGE_DICTIONARY, .entry_count = (int32_t)encoder->settled_entries};
    TRY(seal_page(encoder, header, &chunk->dictionary_page, error));
    chunk->metadata.data_offset = (int64_t)chunk->dictionary_page.length;
    for (uint32_t i = 0; i < chunk->locations.count; i++) {
        chunk->locations.items[i].offset += chunk->metadata.data_offset;
    }
    return STATUS_OK;
}

/* A chunk gets none if some page has values but no bounds. */
static Status make_column_index(ChunkEncoder *encoder, Error *error)
{
    EncoderContext *context = encoder->context;
    const uint32_t count = encoder->page_extremes.count;
    PageBounds *pages = ARENA_ARRAY(context->scratch, PageBounds, count, error);
    NEED(pages);
    bool ascends = true;
    bool descends = true;
    const Extremes *previous = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const Extremes *extremes = &encoder->page_extremes.items[i];
        ChunkStatistics bounds;
        TRY(extremes_to_statistics(context->kernels, extremes, encoder->leaf, PAGE_BOUND_LENGTH,
                                   context->scratch, &bounds, error));
        pages[i] = (PageBounds){!extremes->has_range && extremes->nan_count == 0, bounds.minimum,
                                bounds.maximum, bounds.null_count};
        if (pages[i].is_all_null) continue;
        if (!bounds.maximum.data) return STATUS_OK;
        if (!bounds.minimum_is_exact || !bounds.maximum_is_exact) ascends = descends = false;
        for (int end = 0; previous && end < 2; end++) {
            const int order =
                working_compare(encoder->storage, &previous->range[end], &extremes->range[end]);
            ascends &= order <= 0;
            descends &= order >= 0;
        }
        previous = extremes;
    }
    const BoundaryOrder order = ascends    ? BOUNDS_ASCENDING
                                : descends ? BOUNDS_DESCENDING
                                           : BOUNDS_UNORDERED;
    Buffer index = {context->results->memory};
    column_index_append(pages, count, order, &index);
    encoder->chunk.column_index.length = index.length;
    NEED(encoder->chunk.column_index.data = buffer_finish(&index, context->results, error));
    return STATUS_OK;
}

Status chunk_encoder_finish(ChunkEncoder *encoder, Extremes *extremes, EncodedChunk *out,
                            Error *error)
{
    Arena *results = encoder->context->results;
    if (encoder->context->only_measures) {
        return extremes_merge(extremes, &encoder->extremes, encoder->storage, results, error);
    }
    if (encoder->entry_count > 0) TRY(finish_page(encoder, error));
    if (encoder->settled_entries > 0) TRY(make_dictionary_page(encoder, error));
    TRY(make_column_index(encoder, error));
    for (uint32_t i = 0; i < encoder->page_extremes.count; i++) {
        TRY(extremes_merge(extremes, &encoder->page_extremes.items[i], encoder->storage, results,
                           error));
    }
    encoder->chunk.saving = expect_saving(encoder);
    *out = encoder->chunk;
    return STATUS_OK;
}
