#include "format/parquet/file.h"

#include "format/parquet/variants.h"

enum {
    SMALL_FILE_SIZE = 32 << 10, /* Read whole, at once. */
    LIKELY_FOOTER_SIZE = 8 << 10,
};

bool parquet_file_holds(const ParquetFile *file, FileRange range)
{
    return range.offset >= PARQUET_MAGIC_SIZE && range.offset <= file->footer_offset &&
           range.size >= 0 && range.size <= file->footer_offset - range.offset;
}

Status parquet_file_read(const ParquetFile *file, FileRange range, void *bytes, Error *error)
{
    const int64_t unread = MAX(MIN(file->tail_offset - range.offset, range.size), 0);
    if (unread > 0) {
        TRY(file->stored->read(file->stored, (uint64_t)range.offset, (size_t)unread, bytes, error));
        atomic_fetch_add_explicit(&file->runtime->bytes_read, unread, memory_order_relaxed);
    }
    if (unread < range.size) {
        memcpy((uint8_t *)bytes + unread, file->tail + (range.offset + unread - file->tail_offset),
               (size_t)(range.size - unread));
    }
    return STATUS_OK;
}

Status parquet_file_load(const ParquetFile *file, FileRange range, Arena *arena, Text *out,
                         Error *error)
{
    char *bytes = arena_allocate(arena, (size_t)range.size, error);
    NEED(bytes);
    *out = (Text){bytes, (size_t)range.size};
    return parquet_file_read(file, range, bytes, error);
}

static Status extend_tail(ParquetFile *file, int64_t offset, Arena *arena, Error *error)
{
    if (offset >= file->tail_offset) return STATUS_OK;
    const FileRange range = {offset, (int64_t)file->stored->size - offset};
    uint8_t *tail = arena_allocate(arena, (size_t)range.size, error);
    NEED(tail);
    TRY(parquet_file_read(file, range, tail, error));
    file->tail = tail;
    file->tail_offset = offset;
    return STATUS_OK;
}

static Status bad_footer(const char *problem, Error *error)
{
    return FAIL(error, ERROR_CANNOT_READ_FILE_FOOTER, "%s", problem);
}

static Status read_footer(ParquetFile *file, Arena *arena, Error *error)
{
    const int64_t size = (int64_t)file->stored->size;
    if (size < PARQUET_MAGIC_SIZE + PARQUET_TRAILER_SIZE) {
        return bad_footer("it is too short to be a Parquet file", error);
    }
    file->tail_offset = size;
    TRY(extend_tail(file, size <= SMALL_FILE_SIZE ? 0 : size - LIKELY_FOOTER_SIZE, arena, error));

    const uint8_t *trailer = file->tail + (size - file->tail_offset) - PARQUET_TRAILER_SIZE;
    if (memcmp(trailer + 4, "PARE", PARQUET_MAGIC_SIZE) == 0) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "encrypted Parquet is not supported");
    }
    if (memcmp(trailer + 4, PARQUET_MAGIC, PARQUET_MAGIC_SIZE) != 0) {
        return bad_footer("it does not end in PAR1, so it is cut short or is not Parquet", error);
    }
    const uint32_t length = load_uint32(trailer);
    file->footer_offset = size - PARQUET_TRAILER_SIZE - length;
    if (file->footer_offset < PARQUET_MAGIC_SIZE) {
        return bad_footer("its footer claims to be longer than the file", error);
    }
    if (length > PARQUET_MAX_FOOTER_SIZE) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "its footer is longer than %d MiB",
                    PARQUET_MAX_FOOTER_SIZE >> 20);
    }
    TRY(extend_tail(file, file->footer_offset, arena, error));

    ByteReader in = bytes_reader(file->tail + (file->footer_offset - file->tail_offset), length);
    TRY(footer_parse(&in, arena, &file->footer, error));
    if (in.failed) return bad_footer("its footer is damaged", error);
    TRY(schema_tree_build(&file->footer.schema, arena, &file->tree, error));

    int64_t row_count = 0;
    for (uint32_t i = 0; i < file->footer.row_groups.count; i++) {
        const RowGroup *group = &file->footer.row_groups.items[i];
        if (group->row_count < 0 || group->chunks.count != file->tree.root.leaf_count ||
            __builtin_add_overflow(row_count, group->row_count, &row_count)) {
            return bad_footer("its footer has a damaged row group", error);
        }
    }
    return STATUS_OK;
}

Status parquet_file_open(Runtime *runtime, const FileInfo *info, Arena *arena, ParquetFile **out,
                         Error *error)
{
    ParquetFile *file = ARENA_NEW(arena, ParquetFile, 1, error);
    NEED(file);
    file->runtime = runtime;
    file->kernels = KERNELS(runtime, parquet_decode_kernels);
    TRY(runtime->store->open(runtime->store, info, arena, &file->stored, error));
    if (read_footer(file, arena, error) != STATUS_OK) {
        error_prefix(error, "cannot read %s", info->path);
        return STATUS_FAILED;
    }
    *out = file;
    return STATUS_OK;
}

/* The search starts at `position`, where the field most likely is. */
static const SchemaNode *find_field(const SchemaNode *group, const Field *field, uint32_t position)
{
    const uint32_t count = group->child_count;
    for (uint32_t i = 0; field->is_found_by_id && i < count; i++) {
        const SchemaNode *child = &group->children[(position + i) % count];
        if (child->element->has_field_id && child->element->field_id == field->field_id)
            return child;
    }
    if (field->is_found_by_id) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        const SchemaNode *child = &group->children[(position + i) % count];
        if (strcmp(child->name, stored_name(field)) == 0) return child;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (name_equal(group->children[i].name, stored_name(field))) return &group->children[i];
    }
    return NULL;
}

static bool has_field_ids(const SchemaNode *group)
{
    for (uint32_t i = 0; i < group->child_count; i++) {
        if (group->children[i].element->has_field_id) return true;
    }
    return false;
}

static Status choose_fields(const ParquetFile *file, FieldSource *parent, Arena *arena,
                            Error *error);

static Status choose_field(const ParquetFile *file, const Type *type, const SchemaNode *node,
                           Arena *arena, FieldSource *out, Error *error)
{
    *out = (FieldSource){type};
    if (!node || node->leaf_count == 0 || type->id == TYPE_VOID ||
        node->element->annotation.kind == ANNOTATION_ALWAYS_NULL) {
        return STATUS_OK;
    }
    out->node = node;
    if (node->unsupported) {
        return FAIL(error, ERROR_PARQUET_TYPE_NOT_SUPPORTED,
                    "its Parquet type is not supported: %s", node->unsupported);
    }
    /* Older writers do not mark the group. */
    if (type->id == TYPE_VARIANT && node->type->storage == STORAGE_STRUCT) {
        out->is_variant = true;
        NEED(out->type = variant_group_type(node, arena, error));
        return choose_fields(file, out, arena, error);
    }
    if (type_is_nested(type) && type->id == node->type->id) {
        return choose_fields(file, out, arena, error);
    }
    if (schema_node_is_leaf(node) &&
        conversion_plan(file->kernels, &file->footer, node, type, &out->conversion)) {
        return STATUS_OK;
    }
    return refuse_stored_type(node->type, type, error);
}

static Status choose_fields(const ParquetFile *file, FieldSource *parent, Arena *arena,
                            Error *error)
{
    const Type *type = parent->type;
    const SchemaNode *group = parent->node;
    FieldSource *children = ARENA_ARRAY(arena, FieldSource, type->field_count, error);
    NEED(parent->children = children);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        const SchemaNode *node = type->id == TYPE_STRUCT  ? find_field(group, field, i)
                                 : i < group->child_count ? &group->children[i]
                                                          : NULL;
        if (!node && field->is_found_by_id && !has_field_ids(&file->tree.root)) {
            return FAIL(error, ERROR_FAILED_READ_FILE,
                        "the table finds its columns by id, and the file has no field ids");
        }
        if (choose_field(file, field->type, node, arena, &children[i], error) != STATUS_OK) {
            error_prefix(error, "%s `%s`", parent == &file->wanted ? "column" : "field",
                         field->name);
            return STATUS_FAILED;
        }
    }
    return STATUS_OK;
}

Status parquet_file_choose(ParquetFile *file, const Type *wanted, Arena *arena, Error *error)
{
    file->wanted = (FieldSource){wanted, &file->tree.root};
    if (choose_fields(file, &file->wanted, arena, error) == STATUS_OK) return STATUS_OK;
    error_prefix(error, "cannot read %s", file->stored->path);
    return STATUS_FAILED;
}
