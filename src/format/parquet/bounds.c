#include "format/parquet/bounds.h"

#include "format/parquet/bloom_filter.h"
#include "format/parquet/pages.h"

#include <math.h>

static bool is_nan(Text bound)
{
    if (!bound.data) return false;
    float narrow = 0;
    double wide = 0;
    if (bound.length == sizeof narrow) memcpy(&narrow, bound.data, sizeof narrow);
    if (bound.length == sizeof wide) memcpy(&wide, bound.data, sizeof wide);
    return isnan(narrow) || isnan(wide);
}

/* Whether comparing the physical values as signed numbers gives the order of the type. */
static bool has_signed_order(const SchemaElement *element)
{
    return element->physical < PHYSICAL_BYTE_ARRAY && !element->annotation.is_unsigned;
}

/* Other writers, Polars among them, have compared such decimals as they do strings. */
static bool orders_decimal_bytes(Text created_by)
{
    return text_starts_with(created_by, "silt ") || text_starts_with(created_by, "parquet-mr ") ||
           text_starts_with(created_by, "parquet-cpp-arrow ");
}

static bool has_known_order(const ParquetFile *file, const SchemaNode *leaf)
{
    const Footer *footer = &file->footer;
    const SchemaElement *element = leaf->element;
    if (element->physical == PHYSICAL_INT96 || element->annotation.kind == ANNOTATION_OTHER) {
        return false;
    }
    if (footer->orders.count != file->tree.root.leaf_count) return has_signed_order(element);
    if (leaf->type->id == TYPE_DECIMAL && element->physical >= PHYSICAL_BYTE_ARRAY &&
        !orders_decimal_bytes(footer->created_by)) {
        return false;
    }
    const ColumnOrder order = footer->orders.items[leaf->first_leaf];
    return order == ORDER_OF_TYPE || (order == ORDER_IEEE_754 && type_is_floating(leaf->type));
}

ChunkStatistics trusted_statistics(const ParquetFile *file, uint32_t split, const SchemaNode *leaf)
{
    const ColumnChunk *chunk = parquet_file_chunk(file, split, leaf);
    ChunkStatistics trusted = chunk->statistics;
    if (!trusted.minimum.data && !trusted.maximum.data && has_signed_order(leaf->element)) {
        trusted.minimum = trusted.signed_minimum;
        trusted.maximum = trusted.signed_maximum;
    }
    trusted.signed_minimum = trusted.signed_maximum = (Text){0};
    if (leaf->defined_level == 0) trusted.null_count = 0;
    /* Polars has counted the NULLs of a dictionary's whole chunk once for each of its pages. */
    const bool may_overcount = text_starts_with(file->footer.created_by, "Polars");
    if (trusted.null_count > (may_overcount ? 0 : chunk->entry_count)) trusted.null_count = -1;

    /* Only a count of NaNs promises that they have not spoiled the minimum too: Polars leaves out
     * every page that holds one. */
    const bool is_floating = type_is_floating(leaf->type);
    if (!has_known_order(file, leaf) ||
        (is_floating &&
         (trusted.nan_count < 0 || is_nan(trusted.minimum) || is_nan(trusted.maximum)))) {
        trusted.minimum = trusted.maximum = (Text){0};
    }
    if (is_floating && trusted.nan_count != 0) trusted.maximum = (Text){0};
    return trusted;
}

bool bound_decode(const Conversion *conversion, Text bound, Arena *arena, void *out)
{
    const Type *wanted = conversion->wanted;
    const size_t width = physical_width(conversion->leaf->element);
    if (!bound.data || bound.length > STRING_MAX_LENGTH) return false;
    const String view = string_view(bound.data, bound.length);
    if (wanted->storage == STORAGE_STRING) {
        memcpy(out, &view, sizeof view);
        return true;
    }
    uint8_t padded[2 * PAGE_PADDING] = {0};
    if (width ? bound.length != width || width > PAGE_PADDING : bound.length == 0) return false;
    memcpy(padded, bound.data, width);
    Error ignored;
    const void *plain = width ? (const void *)padded : &view;
    if (conversion_run(conversion, plain, 1, out, arena, &ignored) != STATUS_OK) return false;

    if (wanted->id == TYPE_BOOLEAN) return padded[0] <= 1;
    /* The change of calendars does not keep the order of hours around a lost leap day. */
    return !conversion->is_julian || !type_is_timestamp(wanted) ||
           (int64_t)load_uint64(out) >= CALENDARS_AGREE_FROM_MICROS;
}

/* The field at `path`, or the first on the way that the file lacks. NULL if a list is on the way.
 */
static const FieldSource *follow_path(const ParquetFile *file, ColumnPath path, const Type **type)
{
    const FieldSource *source = &file->wanted;
    *type = source->type;
    for (uint32_t i = 0; i < path.depth; i++) {
        if ((*type)->id != TYPE_STRUCT) return NULL;
        *type = (*type)->fields[path.steps[i]].type;
        if (source->node) source = &source->children[path.steps[i]];
    }
    return source;
}

static const FieldSource *find_leaf(const ParquetFile *file, ColumnPath path)
{
    const Type *type;
    const FieldSource *source = follow_path(file, path, &type);
    return source && source->node && !source->children ? source : NULL;
}

static Status create_unknown_bounds(const Type *type, uint32_t count, Arena *arena, Bounds *out,
                                    Error *error)
{
    NEED(out->minimum = vector_of_nulls(type, count, arena, error));
    NEED(out->maximum = vector_of_nulls(type, count, arena, error));
    NEED(out->null_count = vector_of_nulls(type_of(TYPE_BIGINT), count, arena, error));
    return STATUS_OK;
}

static void set_bounds(const Bounds *bounds, uint32_t zone, const Conversion *conversion,
                       PageBounds stored, Arena *arena)
{
    const Vector *minimum = bounds->minimum, *maximum = bounds->maximum;
    const size_t offset = zone * type_width(minimum->type);
    minimum->nulls[zone] =
        !bound_decode(conversion, stored.minimum, arena, (char *)minimum->values + offset);
    maximum->nulls[zone] =
        !bound_decode(conversion, stored.maximum, arena, (char *)maximum->values + offset);
    if (!minimum->nulls[zone] && !maximum->nulls[zone] &&
        vector_compare_rows(minimum, zone, maximum, zone) > 0) {
        minimum->nulls[zone] = maximum->nulls[zone] = 1;
    }
    bounds->null_count->nulls[zone] = stored.null_count < 0;
    ((int64_t *)bounds->null_count->values)[zone] = stored.null_count;
}

/* A struct is never NULL in a row group where some leaf directly below it, or below its structs,
 * never is. Nothing else follows from the leaves. */
static bool is_never_null(const ParquetFile *file, uint32_t split, const SchemaNode *node)
{
    if (schema_node_is_leaf(node)) return trusted_statistics(file, split, node).null_count == 0;
    for (uint32_t i = 0; node->type->id == TYPE_STRUCT && i < node->child_count; i++) {
        if (is_never_null(file, split, &node->children[i])) return true;
    }
    return false;
}

static Status find_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                          Error *error)
{
    const ParquetFile *file = zones->source;
    const Type *type;
    const FieldSource *source = follow_path(file, path, &type);
    if (!source || source->is_variant) return STATUS_OK;
    if (!source->node) {
        NEED(out->value = vector_of_nulls(type, zones->count, arena, error));
        out->null_count = zones->row_count;
        return STATUS_OK;
    }
    if (source->children) {
        NEED(out->null_count = vector_of_nulls(type_of(TYPE_BIGINT), zones->count, arena, error));
        for (uint32_t i = 0; i < zones->count; i++) {
            ((int64_t *)out->null_count->values)[i] = 0;
            out->null_count->nulls[i] = !is_never_null(file, i, source->node);
        }
        return STATUS_OK;
    }
    TRY(create_unknown_bounds(type, zones->count, arena, out, error));
    for (uint32_t i = 0; i < zones->count; i++) {
        const ChunkStatistics trusted = trusted_statistics(file, i, source->node);
        set_bounds(out, i, &source->conversion,
                   (PageBounds){false, trusted.minimum, trusted.maximum, trusted.null_count},
                   arena);
    }
    return STATUS_OK;
}

static Status probe_filters(const Zones *zones, ColumnPath path, const Vector *values, Arena *arena,
                            uint8_t *mask, Error *error)
{
    const FieldSource *leaf = find_leaf(zones->source, path);
    if (!leaf) return STATUS_OK;
    return bloom_filter_probe(zones->source, &leaf->conversion, values, arena, mask, error);
}

Status parquet_file_set_zones(ParquetFile *file, Arena *arena, Error *error)
{
    const uint32_t count = file->footer.row_groups.count;
    Vector *row_count = vector_create(type_of(TYPE_BIGINT), count, arena, error);
    NEED(row_count);
    file->zones = (Zones){count, row_count, find_bounds, file};
    for (uint32_t i = 0; i < count; i++) {
        const RowGroup *group = &file->footer.row_groups.items[i];
        ((int64_t *)row_count->values)[i] = group->row_count;
        for (uint32_t leaf = 0; leaf < group->chunks.count; leaf++) {
            if (group->chunks.items[leaf].bloom_filter.offset) file->zones.probe = probe_filters;
        }
    }
    return STATUS_OK;
}

/* `*out` is NULL if the index is damaged. It is as sound as the statistics of its whole chunk. */
static Status read_column_index(const ParquetFile *file, uint32_t split, const SchemaNode *leaf,
                                uint32_t count, Arena *arena, PageBounds **out, Error *error)
{
    Text bytes;
    TRY(parquet_file_load(file, parquet_file_chunk(file, split, leaf)->column_index, arena, &bytes,
                          error));
    PageBounds *pages = ARENA_NEW(arena, PageBounds, count, error);
    NEED(pages);
    ByteReader in = bytes_reader(bytes.data, bytes.length);
    column_index_parse(&in, pages, count);
    Int128 null_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        null_count += pages[i].null_count;
        in.failed |= pages[i].null_count < -1;
    }
    const bool counts_agree = null_count == trusted_statistics(file, split, leaf).null_count;
    for (uint32_t i = 0; i < count; i++) {
        if (!counts_agree) pages[i].null_count = -1;
        if (pages[i].is_all_null) pages[i].minimum = pages[i].maximum = (Text){0};
    }
    *out = in.failed ? NULL : pages;
    return STATUS_OK;
}

static Status page_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                          Error *error)
{
    *out = *(const Bounds *)zones->source;
    return STATUS_OK;
}

Status parquet_page_zones(const DataFile *data_file, uint32_t split, ColumnPath path, Arena *arena,
                          Zones *out, Error *error)
{
    const ParquetFile *file = (const ParquetFile *)data_file;
    *out = (Zones){0};
    const FieldSource *leaf = find_leaf(file, path);
    if (!leaf || !has_known_order(file, leaf->node)) return STATUS_OK;
    const ColumnChunk *chunk = parquet_file_chunk(file, split, leaf->node);
    if (chunk->is_elsewhere || !parquet_file_holds(file, chunk->column_index) ||
        !parquet_file_holds(file, chunk->pages) ||
        !trusted_statistics(file, split, leaf->node).maximum.data) {
        return STATUS_OK;
    }
    PageLocations places;
    TRY(page_stream_locate(&(PageStream){file, chunk, &(Codecs){arena}}, &places, error));
    int64_t end = file->footer.row_groups.items[split].row_count;
    if (places.count < 2 || places.items[places.count - 1].first_row >= end) return STATUS_OK;
    PageBounds *pages;
    TRY(read_column_index(file, split, leaf->node, places.count, arena, &pages, error));
    if (!pages) return STATUS_OK;

    Vector *row_count = vector_create(type_of(TYPE_BIGINT), places.count, arena, error);
    Bounds *bounds = ARENA_NEW(arena, Bounds, 1, error);
    NEED(row_count && bounds);
    TRY(create_unknown_bounds(leaf->type, places.count, arena, bounds, error));
    for (uint32_t i = places.count; i--;) {
        ((int64_t *)row_count->values)[i] = end - places.items[i].first_row;
        end = places.items[i].first_row;
        set_bounds(bounds, i, &leaf->conversion, pages[i], arena);
    }
    *out = (Zones){places.count, row_count, page_bounds, bounds};
    return STATUS_OK;
}
