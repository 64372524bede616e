#include "plan/source.h"

#include "store/path.h"

#include <assert.h>

const FileFormat *file_format_find(const char *name)
{
    static const struct {
        const char *name;
        const FileFormat *format;
    } formats[] = {{"parquet", &parquet_format}, {"avro", &avro_format},
                   {"orc", &orc_format},         {"csv", &csv_format},
                   {"tsv", &csv_format},         {"json", &json_format},
                   {"jsonl", &json_format},      {"ndjson", &json_format},
                   {"text", &text_format},       {"binaryFile", &binary_file_format}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name_equal(formats[i].name, name)) return formats[i].format;
    }
    return NULL;
}

const Source *source_of_snapshot(const Snapshot *snapshot, const char *name, Arena *arena,
                                 Error *error)
{
    if (!snapshot) return NULL;
    assert(!snapshot->is_outline);
    Source source = {.name = name,
                     .schema = snapshot->metadata.schema,
                     .format = &parquet_format,
                     .zones = &snapshot->zones,
                     .partition_columns = snapshot->metadata.partition_columns,
                     .snapshot = snapshot};
    TRY_OR_NULL(row_tracking_fields(&snapshot->metadata, arena, &source.tracking, error));
    return arena_copy(arena, &source, sizeof source, error);
}

const Vector *source_partition_values(const Source *source, uint32_t column, Arena *arena,
                                      Error *error)
{
    Bounds bounds = {0};
    TRY_OR_NULL(
        source->zones->bounds(source->zones, (ColumnPath){&column, 1}, arena, &bounds, error));
    return bounds.value;
}

uint64_t source_file_size(const Source *source, uint32_t file)
{
    return source->snapshot ? (uint64_t)source->snapshot->files.items[file]->size
                            : source->files.items[file].size;
}

bool source_is_partition_column(const Source *source, uint32_t column)
{
    for (uint32_t i = 0; i < source->partition_columns.count; i++) {
        if (source->partition_columns.items[i] == column) return true;
    }
    return false;
}

const Type *source_metadata_type(const Source *source, Arena *arena, Error *error)
{
    const Field fields[] = {
        {"file_path", type_of(TYPE_STRING)},
        {"file_name", type_of(TYPE_STRING)},
        {"file_size", type_of(TYPE_BIGINT)},
        {"file_block_start", type_of(TYPE_BIGINT)},
        {"file_block_length", type_of(TYPE_BIGINT)},
        {"file_modification_time", type_of(TYPE_TIMESTAMP)},
        {"row_index", type_of(TYPE_BIGINT)},
    };
    const Field *lasting = arena_copy(arena, fields, sizeof fields, error);
    const uint32_t count = COUNT_OF(fields) - (source->format != &parquet_format);
    return lasting ? type_nested(TYPE_STRUCT, lasting, count, arena, error) : NULL;
}

static bool is_escaped_in_url(uint8_t byte)
{
    return byte <= ' ' || strchr("\"#%<>?[\\]^`{|}\x7F", byte);
}

static const Vector *url_value(const char *scheme, const char *path, bool is_escaped, Arena *arena,
                               Error *error)
{
    if (is_escaped) return vector_of_text(type_of(TYPE_STRING), text_of(path), arena, error);
    Buffer text = {.memory = arena->memory};
    buffer_print(&text, scheme);
    percent_encode(text_of(path), is_escaped_in_url, &text);
    const char *url = buffer_finish(&text, arena, error);
    return url ? vector_of_text(type_of(TYPE_STRING), text_of(url), arena, error) : NULL;
}

const Vector *source_metadata(const Source *source, uint32_t file, const Type *type,
                              const Vector *positions, Arena *arena, Error *error)
{
    if (!positions) return NULL;
    FileInfo info;
    if (source->snapshot) {
        TRY_OR_NULL(snapshot_data_file(source->snapshot, file, arena, &info, error));
    } else {
        info = source->files.items[file];
    }
    const char *path = path_without_query(info.path, arena, error);
    if (!path) return NULL;
    const bool is_url = path_is_web(path);
    const Vector *size = vector_of_integer(type_of(TYPE_BIGINT), info.size, arena, error);
    const Vector *const values[] = {
        url_value(path_scheme_prefix(path), path, is_url, arena, error),
        url_value("", path_name(path), is_url, arena, error),
        size,
        vector_of_integer(type_of(TYPE_BIGINT), 0, arena, error),
        size,
        vector_of_integer(type_of(TYPE_TIMESTAMP), (Int128)info.modified_millis * 1000, arena,
                          error),
    };
    const uint32_t count = positions->count;
    Vector *rows = vector_create(type, count, arena, error);
    for (uint32_t i = 0; rows && i < type->field_count; i++) {
        const Vector *field =
            i < COUNT_OF(values) ? vector_repeat(values[i], 0, count, arena, error) : positions;
        if (!(rows->children[i] = vector_flatten(field, arena, error))) return NULL;
    }
    return rows;
}
