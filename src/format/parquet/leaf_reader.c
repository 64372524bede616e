/* leaf_reader.c: a page's levels are decoded when it is loaded, and its values as they are taken.
 *
 * Values are gathered densely, page after page, and spread among the NULLs at the end. */
#include "format/parquet/leaf_reader.h"

#include <assert.h>

/* From this many values passed for each one wanted, indices are unpacked singly. */
enum { SPARSE_RATIO = 6 };

typedef struct {
    uint32_t count, position;   /* Of entries. */
    const uint8_t *definitions; /* Absent if every entry has a value. */
    const uint8_t *repetitions;
    bool has_indices;
    RunReader indices;
    ByteReader plain;
} LoadedPage;

struct LeafReader {
    const SchemaNode *leaf;
    const Conversion *conversion;
    const DecodeKernels *kernels;
    uint32_t plain_width;
    Arena *arena;
    PageStream stream;

    int64_t row; /* How many rows have begun before the page's position. */
    LoadedPage page;
    PageSpace page_space, plain_space, definition_space, repetition_space;

    bool has_dictionary;
    StoredPage dictionary_page;
    const Vector *dictionary; /* Loaded at its first use. Then the same with a NULL at its end. */

    bool has_located;
    PageLocations locations;
};

/* What one call has gathered so far. */
typedef struct {
    Arena *scratch;
    Levels levels;
    uint32_t capacity; /* Of entries, in every array here. */
    uint32_t value_count;
    uint32_t *indices; /* As long as all values come from the dictionary; */
    uint8_t *values;   /* else these, in the wanted type. */
    uint32_t settled;  /* The values before this one do not point into the loaded page. */
} Harvest;

/* Some of the `span` entries or values that come next, the last included: those at `positions`,
 * where the next one is number `first`, or without positions, all. */
typedef struct {
    const uint32_t *positions;
    uint32_t first, count, span;
} Pick;

Status leaf_reader_open(const ParquetFile *file, uint32_t split, const SchemaNode *leaf,
                        const Conversion *conversion, Codecs *codecs, LeafReader **out,
                        Error *error)
{
    LeafReader *reader = ARENA_ARRAY(codecs->arena, LeafReader, 1, error);
    NEED(*out = reader);
    *reader =
        (LeafReader){leaf, conversion, file->kernels, physical_width(leaf->element), codecs->arena};
    return page_stream_open(file, split, leaf, codecs, &reader->stream, error);
}

static size_t wanted_width(const LeafReader *reader)
{
    return type_width(reader->conversion->wanted);
}

static Status values_end_early(Error *error)
{
    return DAMAGED_PAGE(error, "its values end early");
}

static Status bad_indices(Error *error)
{
    return DAMAGED_PAGE(error, "its dictionary indices end early or are out of range");
}

static Status take_byte_arrays(const LeafReader *reader, ByteReader *plain, Pick pick, void *out,
                               Arena *scratch, Error *error)
{
    String *views = out;
    if (!reader->conversion->is_copy) NEED(views = ARENA_ARRAY(scratch, String, pick.count, error));
    const DecodeKernels *kernels = reader->kernels;
    const uint8_t *next = pick.positions
                              ? kernels->pick_strings(plain->next, plain->end, pick.positions,
                                                      pick.first, pick.count, views)
                              : kernels->view_strings(plain->next, plain->end, pick.count, views);
    if (!next) return values_end_early(error);
    plain->next = next;
    if (views == out) return STATUS_OK;
    return conversion_run(reader->conversion, views, pick.count, out, scratch, error);
}

/* Plain values into `out`, in the wanted type. */
static Status take_plain(const LeafReader *reader, ByteReader *plain, Pick pick, void *out,
                         Arena *scratch, Error *error)
{
    const size_t width = reader->plain_width;
    if (width == 0) return take_byte_arrays(reader, plain, pick, out, scratch, error);
    const uint8_t *values = bytes_take(plain, pick.span * width);
    if (!values) return values_end_early(error);
    if (pick.positions) {
        uint8_t *picked = out;
        if (!reader->conversion->is_copy) {
            NEED(picked = arena_allocate(scratch, pick.count * width + PAGE_PADDING, error));
        }
        reader->kernels->pick(values, width, pick.positions, pick.first, pick.count, picked);
        if (picked == out) return STATUS_OK;
        values = picked;
    }
    return conversion_run(reader->conversion, values, pick.count, out, scratch, error);
}

static Status load_dictionary(LeafReader *reader, Arena *scratch, Error *error)
{
    if (!reader->has_dictionary) return DAMAGED_PAGE(error, "it refers to a missing dictionary");
    const PageHeader *header = &reader->dictionary_page.header;
    const uint32_t count = (uint32_t)header->entry_count;
    if (header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY) {
        return DAMAGED_PAGE(error, "its dictionary has an unknown encoding");
    }
    PageSpace page_space = {0};
    PageSpace plain_space = {0};
    ByteReader plain;
    TRY(page_stream_load(&reader->stream, &reader->dictionary_page, &page_space, &plain, error));
    TRY(values_make_plain(reader->kernels, reader->leaf->element, ENCODING_PLAIN, count, &plain,
                          &plain_space, reader->arena, scratch, error));

    Vector *bases = ARENA_ARRAY(reader->arena, Vector, 2, error);
    const Vector *entries =
        vector_create(reader->conversion->wanted, count + 1, reader->arena, error);
    NEED(bases && entries);
    TRY(take_plain(reader, &plain, (Pick){.count = count, .span = count}, entries->values, scratch,
                   error));
    memset((uint8_t *)entries->values + count * wanted_width(reader), 0, wanted_width(reader));
    for (uint32_t i = 0; i < 2; i++) {
        bases[i] = *entries;
        bases[i].count = count + i;
        bases[i].identity = runtime_new_identity(reader->stream.file->runtime);
    }
    TRY(vector_add_nulls(&bases[1], reader->arena, error));
    bases[1].nulls[count] = 1;
    reader->dictionary = bases;
    return STATUS_OK;
}

/* The deprecated BIT_PACKED levels fill each byte from its top. */
static void unpack_from_top(const uint8_t *packed, uint32_t width, uint32_t count, uint8_t *out)
{
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t bit = i * width;
        const uint32_t window = __builtin_bswap32(load_uint32(packed + bit / 8));
        out[i] = (uint8_t)(window << (bit % 8) >> (32 - width));
    }
}

/* Decodes one kind of level. `*out` is NULL if all definition levels are `greatest`. */
static Status load_levels(LeafReader *reader, const PageHeader *header, bool is_repetition,
                          ByteReader *body, const uint8_t **out, Error *error)
{
    const uint8_t greatest =
        is_repetition ? reader->leaf->repetition_level : reader->leaf->defined_level;
    const uint32_t width = bits_for(greatest);
    const uint32_t count = (uint32_t)header->entry_count;
    PageEncoding encoding =
        is_repetition ? header->repetition_encoding : header->definition_encoding;
    uint64_t size = (uint64_t)(is_repetition ? header->repetition_size : header->definition_size);
    if (header->type == PAGE_DATA_V2) {
        encoding = ENCODING_RLE;
    } else if (greatest > 0 && encoding == ENCODING_RLE) {
        const uint8_t *length = bytes_take(body, 4);
        size = length ? load_uint32(length) : 0;
    } else {
        size = ((uint64_t)count * width + 7) / 8;
    }
    const uint8_t *stored = bytes_take(body, size);
    if (body->failed) return DAMAGED_PAGE(error, "its levels end early");

    *out = NULL;
    if (greatest == 0) return STATUS_OK;
    const RunReader runs = {bytes_reader(stored, size), width};
    if (encoding == ENCODING_RLE && !is_repetition && runs_all_equal(runs, count, greatest)) {
        return STATUS_OK;
    }
    PageSpace *space = is_repetition ? &reader->repetition_space : &reader->definition_space;
    uint8_t *levels = page_space_reserve(space, count, reader->arena, error);
    NEED(*out = levels);
    if (encoding == ENCODING_BIT_PACKED) {
        unpack_from_top(stored, width, count, levels);
    } else if (encoding != ENCODING_RLE || !runs_read_bytes(runs, reader->kernels, count, levels)) {
        return DAMAGED_PAGE(error, "its levels are invalid");
    }
    if (reader->kernels->greatest_byte(levels, count) > greatest) {
        return DAMAGED_PAGE(error, "a level is out of range");
    }
    return STATUS_OK;
}

/* How many of the page's next `count` entries have a value. */
static uint32_t count_values(const LeafReader *reader, uint32_t count)
{
    const LoadedPage *page = &reader->page;
    if (!page->definitions) return count;
    return reader->kernels->count_byte(page->definitions + page->position, count,
                                       reader->leaf->defined_level);
}

/* Strings are views into their page. Those of a window that goes on to the next page move out. */
static Status settle_strings(const LeafReader *reader, Harvest *harvest, Error *error)
{
    if (harvest->values && reader->conversion->wanted->storage == STORAGE_STRING) {
        String *strings = (String *)harvest->values;
        for (uint32_t i = harvest->settled; i < harvest->value_count; i++) {
            TRY(string_copy(string_text(&strings[i]), harvest->scratch, &strings[i], error));
        }
    }
    harvest->settled = harvest->value_count;
    return STATUS_OK;
}

static Status load_page(LeafReader *reader, const StoredPage *stored, Harvest *harvest,
                        Error *error)
{
    TRY(settle_strings(reader, harvest, error));
    const PageHeader *header = &stored->header;
    LoadedPage *page = &reader->page;
    *page = (LoadedPage){.count = (uint32_t)header->entry_count};
    ByteReader *body = &page->plain;
    TRY(page_stream_load(&reader->stream, stored, &reader->page_space, body, error));
    TRY(load_levels(reader, header, true, body, &page->repetitions, error));
    TRY(load_levels(reader, header, false, body, &page->definitions, error));

    const uint32_t value_count = count_values(reader, page->count);
    if (value_count == page->count) page->definitions = NULL;
    if (!reader->conversion || value_count == 0) return STATUS_OK;
    page->has_indices = header->encoding == ENCODING_RLE_DICTIONARY ||
                        header->encoding == ENCODING_PLAIN_DICTIONARY;
    if (!page->has_indices) {
        return values_make_plain(reader->kernels, reader->leaf->element, header->encoding,
                                 value_count, body, &reader->plain_space, reader->arena,
                                 harvest->scratch, error);
    }
    const uint8_t *width = bytes_take(body, 1);
    if (!width || *width > 32) return bad_indices(error);
    page->indices = (RunReader){*body, *width};
    return reader->dictionary ? STATUS_OK : load_dictionary(reader, harvest->scratch, error);
}

/* Reads headers up to that of the next page with entries, and notes a dictionary on the way. */
static Status find_data_page(LeafReader *reader, StoredPage *out, Error *error)
{
    for (;;) {
        TRY(page_stream_next(&reader->stream, out, error));
        if (out->header.type == PAGE_DICTIONARY) {
            if (reader->has_dictionary) return DAMAGED_PAGE(error, "it is a second dictionary");
            reader->has_dictionary = true;
            reader->dictionary_page = *out;
        } else if (out->header.type != PAGE_INDEX && out->header.entry_count > 0) {
            return STATUS_OK;
        }
    }
}

static Status skip_entries(LeafReader *reader, uint32_t count, Error *error)
{
    LoadedPage *page = &reader->page;
    const uint32_t value_count = reader->conversion ? count_values(reader, count) : 0;
    page->position += count;
    if (value_count == 0) return STATUS_OK;
    if (page->has_indices) {
        return runs_skip(&page->indices, value_count) ? STATUS_OK : bad_indices(error);
    }
    ByteReader *plain = &page->plain;
    if (reader->plain_width) {
        return bytes_take(plain, (uint64_t)value_count * reader->plain_width)
                   ? STATUS_OK
                   : values_end_early(error);
    }
    const uint8_t *next = reader->kernels->skip_strings(plain->next, plain->end, value_count);
    if (!next) return values_end_early(error);
    plain->next = next;
    return STATUS_OK;
}

static void *moved(const Harvest *harvest, const void *array, size_t count, size_t width,
                   Error *error)
{
    void *larger = arena_allocate(harvest->scratch, harvest->capacity * width, error);
    return larger && array ? memcpy(larger, array, count * width) : larger;
}

static Status make_room(const LeafReader *reader, Harvest *harvest, uint32_t extra, Error *error)
{
    Levels *levels = &harvest->levels;
    const uint64_t needed = (uint64_t)levels->count + extra;
    if (needed <= harvest->capacity) return STATUS_OK;
    if (needed > INT32_MAX) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "more than %d values in one batch", INT32_MAX);
    }
    harvest->capacity = (uint32_t)MAX(needed, 2 * (uint64_t)harvest->capacity);
    if (reader->leaf->defined_level) {
        NEED(levels->definitions = moved(harvest, levels->definitions, levels->count, 1, error));
    }
    if (reader->leaf->repetition_level) {
        NEED(levels->repetitions = moved(harvest, levels->repetitions, levels->count, 1, error));
    }
    const uint32_t count = harvest->value_count;
    if (harvest->values) {
        NEED(harvest->values = moved(harvest, harvest->values, count, wanted_width(reader), error));
    } else if (harvest->indices) {
        NEED(harvest->indices = moved(harvest, harvest->indices, count, sizeof(uint32_t), error));
    }
    return STATUS_OK;
}

static Status read_indices(LeafReader *reader, Pick pick, uint32_t *out, Arena *scratch,
                           Error *error)
{
    RunReader *runs = &reader->page.indices;
    const uint32_t limit = reader->dictionary->count;
    if (pick.positions && pick.span / SPARSE_RATIO >= pick.count) {
        return runs_pick(runs, pick.positions, pick.first, pick.count, limit, out)
                   ? STATUS_OK
                   : bad_indices(error);
    }
    uint32_t *all = out;
    if (pick.positions) NEED(all = ARENA_ARRAY(scratch, uint32_t, pick.span, error));
    if (!runs_read(runs, reader->kernels, pick.span, limit, all)) return bad_indices(error);
    if (pick.positions) {
        reader->kernels->pick((const uint8_t *)all, sizeof *all, pick.positions, pick.first,
                              pick.count, out);
    }
    return STATUS_OK;
}

/* Leaves the dictionary's form, as a chunk does when its dictionary has grown too large. */
static Status start_values(const LeafReader *reader, Harvest *harvest, Error *error)
{
    NEED(harvest->values = moved(harvest, NULL, 0, wanted_width(reader), error));
    if (harvest->indices) {
        gather_values(harvest->values, reader->dictionary->values, wanted_width(reader),
                      harvest->indices, harvest->value_count);
    }
    return STATUS_OK;
}

static Status take_values(LeafReader *reader, Pick pick, Harvest *harvest, Error *error)
{
    const bool has_indices = reader->page.has_indices;
    if (has_indices && !harvest->values) {
        if (!harvest->indices) {
            NEED(harvest->indices = moved(harvest, NULL, 0, sizeof(uint32_t), error));
        }
        uint32_t *out = harvest->indices + harvest->value_count;
        harvest->value_count += pick.count;
        return read_indices(reader, pick, out, harvest->scratch, error);
    }
    if (!harvest->values) TRY(start_values(reader, harvest, error));
    void *out = harvest->values + harvest->value_count * wanted_width(reader);
    harvest->value_count += pick.count;
    if (!has_indices) {
        return take_plain(reader, &reader->page.plain, pick, out, harvest->scratch, error);
    }
    uint32_t *indices = ARENA_ARRAY(harvest->scratch, uint32_t, pick.count, error);
    NEED(indices);
    TRY(read_indices(reader, pick, indices, harvest->scratch, error));
    gather_values(out, reader->dictionary->values, wanted_width(reader), indices, pick.count);
    return STATUS_OK;
}

/* Turns a pick of entries into one of values, and counts the entries up to the last such value. */
static Status pick_among_nulls(const LeafReader *reader, Pick *pick, uint32_t *entry_span,
                               Arena *scratch, Error *error)
{
    const uint8_t *definitions = reader->page.definitions + reader->page.position;
    const uint8_t defined = reader->leaf->defined_level;
    uint32_t *positions = ARENA_ARRAY(scratch, uint32_t, pick->span, error);
    NEED(positions);
    for (uint32_t entry = 0, value = 0; entry < pick->span; entry++) {
        positions[entry] = value;
        value += definitions[entry] == defined;
    }
    uint32_t count = 0;
    uint32_t span = 0;
    for (uint32_t i = 0; i < pick->count; i++) {
        const uint32_t entry = pick->positions[i] - pick->first;
        const bool has_value = definitions[entry] == defined;
        positions[count] = positions[entry];
        count += has_value;
        span = has_value ? entry + 1 : span;
    }
    *entry_span = span;
    *pick = (Pick){positions, 0, count, count ? positions[count - 1] + 1 : 0};
    return STATUS_OK;
}

static void take_levels(const LeafReader *reader, Pick pick, Levels *levels)
{
    const LoadedPage *page = &reader->page;
    if (levels->repetitions) {
        memcpy(levels->repetitions + levels->count, page->repetitions + page->position, pick.count);
    }
    if (levels->definitions) {
        uint8_t *out = levels->definitions + levels->count;
        if (!page->definitions) {
            memset(out, reader->leaf->defined_level, pick.count);
        } else if (pick.positions) {
            reader->kernels->pick(page->definitions + page->position, 1, pick.positions, pick.first,
                                  pick.count, out);
        } else {
            memcpy(out, page->definitions + page->position, pick.count);
        }
    }
    levels->count += pick.count;
}

static Status take_entries(LeafReader *reader, Pick entries, Harvest *harvest, Error *error)
{
    if (entries.count == 0) return STATUS_OK;
    TRY(make_room(reader, harvest, entries.count, error));
    take_levels(reader, entries, &harvest->levels);
    if (!reader->conversion) return skip_entries(reader, entries.span, error);

    Pick values = entries;
    uint32_t passed = entries.span;
    if (!entries.positions) {
        values.count = values.span = count_values(reader, entries.count);
    } else if (reader->page.definitions) {
        TRY(pick_among_nulls(reader, &values, &passed, harvest->scratch, error));
    }
    if (values.count) TRY(take_values(reader, values, harvest, error));
    reader->page.position += passed;
    return skip_entries(reader, entries.span - passed, error);
}

/* Outside of lists an entry is a row, so the headers tell which page holds one. */
static Status seek_flat(LeafReader *reader, int64_t row, Harvest *harvest, Error *error)
{
    LoadedPage *page = &reader->page;
    assert(row >= reader->row);
    if (row - reader->row >= page->count - page->position) {
        reader->row += page->count - page->position;
        page->position = page->count;
        StoredPage stored;
        TRY(find_data_page(reader, &stored, error));
        while (row - reader->row >= stored.header.entry_count) {
            reader->row += stored.header.entry_count;
            TRY(find_data_page(reader, &stored, error));
        }
        TRY(load_page(reader, &stored, harvest, error));
    }
    TRY(skip_entries(reader, (uint32_t)(row - reader->row), error));
    reader->row = row;
    return STATUS_OK;
}

static Status read_flat(LeafReader *reader, RowChoice choice, Harvest *harvest, Error *error)
{
    for (uint32_t done = 0; done < choice.count;) {
        Pick pick = {.first = choice.rows ? choice.rows[done] : done};
        TRY(seek_flat(reader, choice.start + pick.first, harvest, error));
        const uint32_t in_page = reader->page.count - reader->page.position;
        pick.count = pick.span = MIN(choice.count - done, in_page);
        if (choice.rows) {
            const uint32_t *rows = choice.rows + done;
            while (rows[pick.count - 1] - pick.first >= in_page) {
                pick.count--;
            }
            pick.span = rows[pick.count - 1] - pick.first + 1;
            if (pick.span > pick.count) pick.positions = rows;
        }
        TRY(take_entries(reader, pick, harvest, error));
        reader->row += pick.span;
        done += pick.count;
    }
    return STATUS_OK;
}

/* Takes or skips `count` rows inside lists. One may go on in the next page, unless the chunk has
 * an offset index. */
static Status pass_rows(LeafReader *reader, int64_t count, bool takes, Harvest *harvest,
                        Error *error)
{
    LoadedPage *page = &reader->page;
    const bool pages_begin_rows = reader->stream.chunk->offset_index.offset > 0;
    reader->row += count;
    for (bool is_inside_row = false;; is_inside_row = true) {
        if (page->position == page->count) {
            if (count == 0 && (pages_begin_rows || !page_stream_has_more(&reader->stream))) break;
            StoredPage stored;
            TRY(find_data_page(reader, &stored, error));
            TRY(load_page(reader, &stored, harvest, error));
            if (!is_inside_row && page->repetitions[0] != 0) {
                return DAMAGED_PAGE(error, "it begins inside a row");
            }
        }
        uint32_t end = page->position;
        for (; end < page->count && count >= (page->repetitions[end] == 0); end++) {
            count -= page->repetitions[end] == 0;
        }
        const uint32_t passed = end - page->position;
        TRY(takes ? take_entries(reader, (Pick){.count = passed, .span = passed}, harvest, error)
                  : skip_entries(reader, passed, error));
        if (end < page->count) break;
    }
    return STATUS_OK;
}

/* Goes to the page that holds `row`, if the offset index tells which that is. */
static Status jump_toward(LeafReader *reader, int64_t row, Error *error)
{
    PageStream *stream = &reader->stream;
    PageLocations *ahead = &reader->locations;
    if (!reader->has_located) TRY(page_stream_locate(stream, ahead, error));
    reader->has_located = true;
    for (; ahead->count > 1 && ahead->items[1].first_row <= row; ahead->count--) {
        ahead->items++;
    }
    if (ahead->count == 0 || ahead->items->first_row <= reader->row ||
        ahead->items->offset < stream->next_offset) {
        return STATUS_OK;
    }
    StoredPage first;
    if (stream->next_offset == stream->chunk->pages.offset) {
        TRY(find_data_page(reader, &first, error)); /* For the sake of the dictionary. */
    }
    stream->next_offset = ahead->items->offset;
    reader->row = ahead->items->first_row;
    reader->page.position = reader->page.count;
    return STATUS_OK;
}

static Status read_repeated(LeafReader *reader, RowChoice choice, Harvest *harvest, Error *error)
{
    for (uint32_t done = 0, run = choice.count; done < choice.count; done += run) {
        const int64_t row = choice.start + (choice.rows ? choice.rows[done] : 0);
        if (choice.rows) {
            const uint32_t *rows = choice.rows + done;
            for (run = 1; done + run < choice.count && rows[run] == rows[0] + run;) {
                run++;
            }
        }
        if (row > reader->row) TRY(jump_toward(reader, row, error));
        if (row > reader->row) TRY(pass_rows(reader, row - reader->row, false, harvest, error));
        TRY(pass_rows(reader, run, true, harvest, error));
    }
    return STATUS_OK;
}

/* Gives the leaf's slots a byte each, and counts them. */
static uint32_t mark_nulls(const LeafReader *reader, const Levels *levels, uint8_t *nulls)
{
    const uint8_t slot = reader->leaf->slot_level;
    const uint8_t defined = reader->leaf->defined_level;
    if (slot == 0) {
        reader->kernels->mark_below(levels->definitions, levels->count, defined, nulls);
        return levels->count;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < levels->count; i++) {
        nulls[count] = levels->definitions[i] < defined;
        count += levels->definitions[i] >= slot;
    }
    return count;
}

static Status make_vector(const LeafReader *reader, Harvest *harvest, const Vector **out,
                          Error *error)
{
    const uint32_t dense_count = harvest->value_count;
    Vector vector = {reader->conversion->wanted, .count = dense_count};
    uint8_t *nulls = NULL;
    if (dense_count < harvest->levels.count) {
        NEED(nulls = arena_allocate(harvest->scratch, harvest->levels.count, error));
        vector.count = mark_nulls(reader, &harvest->levels, nulls);
    }
    const bool has_nulls = dense_count < vector.count;
    if (dense_count == 0) {
        NEED(*out = vector_of_nulls(vector.type, vector.count, harvest->scratch, error));
        return STATUS_OK;
    }
    if (harvest->values) {
        vector.values = harvest->values;
        vector.nulls = has_nulls ? nulls : NULL;
        values_spread(vector.values, wanted_width(reader), dense_count, nulls, vector.count, 0);
    } else {
        vector.form = VECTOR_DICTIONARY;
        vector.base = &reader->dictionary[has_nulls];
        vector.indices = harvest->indices;
        values_spread(harvest->indices, sizeof(uint32_t), dense_count, nulls, vector.count,
                      reader->dictionary->count);
    }
    NEED(*out = arena_copy(harvest->scratch, &vector, sizeof vector, error));
    return STATUS_OK;
}

Status leaf_reader_read(LeafReader *reader, RowChoice choice, Arena *scratch, Levels *levels,
                        const Vector **out, Error *error)
{
    Harvest harvest = {scratch};
    TRY(make_room(reader, &harvest, choice.count, error));
    TRY(reader->leaf->repetition_level ? read_repeated(reader, choice, &harvest, error)
                                       : read_flat(reader, choice, &harvest, error));
    *levels = harvest.levels;
    return reader->conversion ? make_vector(reader, &harvest, out, error) : STATUS_OK;
}
