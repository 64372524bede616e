/* split_reader.c: every leaf below a struct, list or map repeats the levels that describe it, so
 * one leaf gives its NULLs and spans, and the other leaves only have to agree on the counts. */
#include "format/parquet/split_reader.h"

#include "format/parquet/leaf_reader.h"
#include "format/parquet/variants.h"

#include <stdlib.h>

typedef struct FieldReader FieldReader;

/* Zeroed until its field is first decoded. */
struct FieldReader {
    LeafReader *leaf; /* In a group none of whose wanted fields is stored, for its levels. */
    FieldReader *children;
};

typedef struct {
    SplitReader reader;
    const ParquetFile *file;
    uint32_t split;
    Codecs codecs;
    FieldReader *columns;
    int64_t window_start;
    uint32_t window_rows;
} RowGroupReader;

/* One call of `decode`. */
typedef struct {
    RowGroupReader *group;
    RowChoice choice;
    Arena *scratch;
} Decoding;

static Status leaves_disagree(Error *error)
{
    return DAMAGED_PAGE(error, "its levels contradict each other");
}

static const SchemaNode *first_leaf(const SchemaNode *node)
{
    while (!schema_node_is_leaf(node)) {
        for (node = node->children; node->leaf_count == 0;) {
            node++;
        }
    }
    return node;
}

static Status read_leaf(const Decoding *decoding, const FieldSource *source, FieldReader *reader,
                        Levels *levels, const Vector **out, Error *error)
{
    RowGroupReader *group = decoding->group;
    if (!reader->leaf) {
        const Conversion *conversion = source->children ? NULL : &source->conversion;
        TRY(leaf_reader_open(group->file, group->split, first_leaf(source->node), conversion,
                             &group->codecs, &reader->leaf, error));
    }
    return leaf_reader_read(reader->leaf, decoding->choice, decoding->scratch, levels, out, error);
}

/* Sets the count and the NULLs of a nested vector, and for a list its spans. Gives the number of
 * rows that its children must have. */
static uint32_t shape_within_lists(const SchemaNode *node, const Levels *levels, Vector *vector)
{
    const bool is_list = vector->type->storage == STORAGE_LIST;
    Span *spans = vector->values;
    uint32_t count = 0;
    uint32_t element_count = 0;
    for (uint32_t i = 0; i < levels->count; i++) {
        const uint8_t definition = levels->definitions[i];
        const uint8_t repetition = levels->repetitions[i];
        vector->nulls[count] = definition < node->defined_level;
        if (is_list) spans[count].offset = element_count;
        count += repetition <= node->repetition_level && definition >= node->slot_level;
        element_count +=
            repetition <= node->repetition_level + 1 && definition > node->defined_level;
    }
    for (uint32_t i = 0; is_list && i < count; i++) {
        spans[i].length = (i + 1 < count ? spans[i + 1].offset : element_count) - spans[i].offset;
    }
    vector->count = count;
    return is_list ? element_count : count;
}

static Status assemble(const Decoding *decoding, const SchemaNode *node, const Levels *levels,
                       const Vector **children, Vector *vector, Error *error)
{
    uint32_t child_rows = levels->count;
    if (levels->definitions) {
        NEED(vector->nulls = arena_allocate(decoding->scratch, levels->count, error));
        if (levels->repetitions) {
            child_rows = shape_within_lists(node, levels, vector);
        } else {
            decoding->group->file->kernels->mark_below(levels->definitions, levels->count,
                                                       node->defined_level, vector->nulls);
        }
        if (!memchr(vector->nulls, 1, vector->count)) vector->nulls = NULL;
    }
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        const Type *type = vector->type->fields[i].type;
        NEED(vector->children[i] =
                 children[i] ? vector_flatten(children[i], decoding->scratch, error)
                             : vector_of_nulls(type, child_rows, decoding->scratch, error));
        if (vector->children[i]->count != child_rows) return leaves_disagree(error);
    }
    return STATUS_OK;
}

/* Also gives the levels of some leaf below the field. */
static Status read_field(const Decoding *decoding, const FieldSource *source, FieldReader *reader,
                         Levels *levels, const Vector **out, Error *error)
{
    if (!source->children) return read_leaf(decoding, source, reader, levels, out, error);
    const uint32_t field_count = source->type->field_count;
    if (!reader->children) {
        Arena *arena = decoding->group->codecs.arena;
        NEED(reader->children = ARENA_NEW(arena, FieldReader, field_count, error));
    }
    const Vector **children = ARENA_NEW(decoding->scratch, const Vector *, field_count, error);
    NEED(children);
    *levels = (Levels){0};
    for (uint32_t i = 0; i < field_count; i++) {
        if (!source->children[i].node) continue;
        Levels below;
        TRY(read_field(decoding, &source->children[i], &reader->children[i], &below, &children[i],
                       error));
        if (levels->count == 0 || below.count < levels->count) *levels = below;
    }
    if (levels->count == 0) TRY(read_leaf(decoding, source, reader, levels, NULL, error));

    Vector *vector = vector_create(source->type, levels->count, decoding->scratch, error);
    NEED(*out = vector);
    TRY(assemble(decoding, source->node, levels, children, vector, error));
    if (source->is_variant)
        NEED(*out = variants_assemble(source->node, vector, decoding->scratch, error));
    return STATUS_OK;
}

static Status decode_stored(const Decoding *decoding, uint32_t column, const Vector **out,
                            Error *error)
{
    RowGroupReader *group = decoding->group;
    Levels levels;
    TRY(read_field(decoding, &group->file->wanted.children[column], &group->columns[column],
                   &levels, out, error));
    return (*out)->count == decoding->choice.count ? STATUS_OK : leaves_disagree(error);
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    RowGroupReader *group = (RowGroupReader *)reader;
    const FieldSource *wanted = &group->file->wanted;
    if (!wanted->children[column].node || count == 0) {
        *out = vector_of_nulls(wanted->type->fields[column].type, MIN(count, 1), scratch, error);
        if (count > 0) *out = vector_repeat(*out, 0, count, scratch, error);
        return *out ? STATUS_OK : STATUS_FAILED;
    }
    const Decoding decoding = {group, {group->window_start, rows, count}, scratch};
    if (decode_stored(&decoding, column, out, error) == STATUS_OK) return STATUS_OK;
    error_prefix(error, "cannot read %s: column `%s`", group->file->stored->path,
                 wanted->type->fields[column].name);
    return STATUS_FAILED;
}

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    RowGroupReader *group = (RowGroupReader *)reader;
    const ParquetFile *file = group->file;
    group->window_start += group->window_rows;
    const int64_t left =
        file->footer.row_groups.items[group->split].row_count - group->window_start;
    *row_count = group->window_rows = (uint32_t)MIN(left, (int64_t)file->runtime->batch_rows);
    return STATUS_OK;
}

typedef LIST(ByteRange) RangeList;

static Status list_chunks(const ParquetFile *file, uint32_t split, const FieldSource *source,
                          Arena *arena, RangeList *out, Error *error)
{
    for (uint32_t i = 0; source->children && i < source->type->field_count; i++) {
        TRY(list_chunks(file, split, &source->children[i], arena, out, error));
    }
    if (source->children || !source->node) return STATUS_OK;
    const FileRange pages = parquet_file_chunk(file, split, source->node)->pages;
    if (!parquet_file_holds(file, pages) || pages.offset >= file->tail_offset) return STATUS_OK;
    return LIST_APPEND(arena, error, out,
                       (ByteRange){(uint64_t)pages.offset, (uint64_t)pages.size});
}

static int compare_ranges(const void *left, const void *right)
{
    const uint64_t first = ((const ByteRange *)left)->offset,
                   second = ((const ByteRange *)right)->offset;
    return (first > second) - (first < second);
}

Status parquet_expect_split(const DataFile *data, uint32_t split, Arena *arena, uint64_t *size,
                            Error *error)
{
    const ParquetFile *file = (const ParquetFile *)data;
    RangeList chunks = {0};
    TRY(list_chunks(file, split, &file->wanted, arena, &chunks, error));
    if (chunks.count == 0) return STATUS_OK;
    qsort(chunks.items, chunks.count, sizeof(ByteRange), compare_ranges);
    for (uint32_t i = 0; i < chunks.count; i++) {
        *size += chunks.items[i].size;
    }
    return file->stored->expect(file->stored, chunks.items, chunks.count, arena, error);
}

Status parquet_read_split(const DataFile *file, uint32_t split, Arena *arena, SplitReader **out,
                          Error *error)
{
    RowGroupReader *group = ARENA_ARRAY(arena, RowGroupReader, 1, error);
    NEED(group);
    *group = (RowGroupReader){{advance, decode}, (const ParquetFile *)file, split, {arena}};
    const uint32_t column_count = group->file->wanted.type->field_count;
    NEED(group->columns = ARENA_NEW(arena, FieldReader, column_count, error));
    *out = &group->reader;
    return file->expect_split ? parquet_expect_split(file, split, arena, &(uint64_t){0}, error)
                              : STATUS_OK;
}
