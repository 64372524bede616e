#include "plan/source.h"

#include "column/builder.h"
#include "column/value_text.h"
#include "store/glob.h"
#include "store/path.h"

#include <assert.h>

const FileFormat *file_format_find(const char *name)
{
    static const struct {
        const char *name;
        const FileFormat *format;
    } formats[] = {{"parquet", &parquet_format}, {"avro", &avro_format},  {"orc", &orc_format},
                   {"csv", &csv_format},         {"tsv", &csv_format},    {"json", &json_format},
                   {"jsonl", &json_format},      {"ndjson", &json_format}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name_equal(formats[i].name, name)) return formats[i].format;
    }
    return NULL;
}

const Source *source_of_snapshot(const Snapshot *snapshot, const char *name, Arena *arena,
                                 Error *error)
{
    if (!snapshot) return NULL;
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

static Status all_folder_values(const Matches *matches, Arena *arena, Properties **out,
                                Error *error)
{
    Properties *values = *out = ARENA_NEW(arena, Properties, matches->files.count, error);
    NEED(values);
    for (uint32_t file = 0; file < matches->files.count; file++) {
        const char *path = matches->files.items[file].path;
        TRY(path_folder_values(path + strlen(matches->base), arena, &values[file], error));
        bool agrees = values[file].count == values[0].count;
        for (uint32_t i = 0; agrees && i < values[0].count; i++) {
            agrees = name_equal(values[file].items[i].key, values[0].items[i].key);
        }
        if (agrees) continue;
        return FAIL(error, ERROR_CONFLICTING_PARTITION_COLUMN_NAMES,
                    "%s and %s lie in folders with different keys", matches->files.items[0].path,
                    path);
    }
    return STATUS_OK;
}

/* Casts read more than folder names mean: `2024` as a date, `1f` as a number, and a date as a time.
 */
static bool looks_like(const char *value, TypeId id)
{
    const size_t length = strlen(value);
    if (id == TYPE_DATE) return length == strlen("2024-01-31");
    if (id == TYPE_TIMESTAMP) return length >= strlen("2024-01-31") && value[4] == '-';
    return id != TYPE_DOUBLE || (strspn(value, "+-.0123456789eE") == length && length <= 17);
}

/* One key's values as a vector; `*out` is NULL if one of them is not of that type. */
static Status parse_folder_column(Runtime *runtime, const Properties *values, uint32_t count,
                                  uint32_t key, const Type *type, Arena *arena, const Vector **out,
                                  Error *error)
{
    *out = NULL;
    Builder *column = builder_create(type, count, arena, error);
    NEED(column);
    for (uint32_t file = 0; file < count; file++) {
        const char *value = values[file].items[key].value;
        String parsed = {0};
        if (value && !(looks_like(value, type->id) && !type_is_nested(type) &&
                       parse_value(text_of(value), type, runtime->time_zone, &parsed))) {
            return STATUS_OK;
        }
        TRY(value ? builder_append_value(column, &parsed, error)
                  : builder_append_null(column, error));
    }
    *out = &column->vector;
    return STATUS_OK;
}

static Status folder_column(Runtime *runtime, const Properties *values, uint32_t count,
                            uint32_t key, const Type *declared, Arena *arena, const Vector **out,
                            Error *error)
{
    const char *name = values[0].items[key].key;
    const int32_t field = declared ? type_find_field(declared, name) : -1;
    if (field >= 0) {
        const Type *type = declared->fields[field].type;
        TRY(parse_folder_column(runtime, values, count, key, type, arena, out, error));
        if (*out) return STATUS_OK;
        return FAIL(error, ERROR_INVALID_PARTITION_VALUE,
                    "a folder for `%s` has a value that is no %s", name, type_name(type).text);
    }
    static const TypeId guesses[] = {TYPE_INT,  TYPE_BIGINT,    TYPE_DOUBLE,
                                     TYPE_DATE, TYPE_TIMESTAMP, TYPE_STRING};
    *out = NULL;
    for (size_t i = 0; i < COUNT_OF(guesses) && !*out; i++) {
        TRY(parse_folder_column(runtime, values, count, key, type_of(guesses[i]), arena, out,
                                error));
    }
    NEED(*out);
    return STATUS_OK;
}

/* `source` is an array with the values of each column, or NULL for one that is in the files. */
static Status folder_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                            Error *error)
{
    if (path.depth == 1) out->value = ((const Vector *const *)zones->source)[path.steps[0]];
    return STATUS_OK;
}

/* Gives the source its schema and zones: the columns of the files, then those of the folders. */
static Status add_folder_columns(Runtime *runtime, Source *source, const Properties *values,
                                 const Type *declared, Arena *arena, Error *error)
{
    const Type *stored = source->layout->schema;
    Zones *zones = ARENA_NEW(arena, Zones, 1, error);
    const Vector **columns =
        ARENA_NEW(arena, const Vector *, stored->field_count + values->count, error);
    NEED(zones && columns);
    *zones = (Zones){source->files.count, NULL, folder_bounds, columns};
    FieldList fields = {0};
    for (uint32_t i = 0; i < stored->field_count; i++) {
        TRY(LIST_APPEND(arena, error, &fields, stored->fields[i]));
    }
    for (uint32_t key = 0; key < values->count; key++) {
        const Vector *column;
        TRY(folder_column(runtime, values, zones->count, key, declared, arena, &column, error));
        const Field field = {values->items[key].key, column->type};
        const int32_t existing = type_find_field(stored, field.name);
        const uint32_t position = existing < 0 ? fields.count : (uint32_t)existing;
        if (existing < 0) TRY(LIST_APPEND(arena, error, &fields, field));
        assert(fields.items);
        fields.items[position] = field;
        columns[position] = column;
        TRY(LIST_APPEND(arena, error, &source->partition_columns, position));
    }
    source->zones = zones;
    NEED(source->schema = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    return STATUS_OK;
}

static const Type *without_folder_columns(const Type *declared, const Properties *values,
                                          Arena *arena, Error *error)
{
    FieldList fields = {0};
    for (uint32_t i = 0; i < declared->field_count; i++) {
        bool is_folder = false;
        for (uint32_t key = 0; key < values->count; key++) {
            is_folder |= name_equal(values->items[key].key, declared->fields[i].name);
        }
        if (!is_folder) TRY_OR_NULL(LIST_APPEND(arena, error, &fields, declared->fields[i]));
    }
    return type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error);
}

static Status find_files(Runtime *runtime, const char *pattern, Arena *arena, Matches *out,
                         Error *error)
{
    /* Its folder also holds the files of removed rows. */
    bool is_table = false;
    TRY(table_exists(runtime, pattern, &is_table, error));
    if (is_table) {
        error_set(error, ERROR_DELTA_INVALID_FORMAT, "%s is a Delta table, not plain files",
                  pattern);
        error_hint(error, "Read it as delta.`path`.");
        return STATUS_FAILED;
    }
    TRY(glob_files(runtime->store, pattern, arena, out, error));
    if (out->files.count) return STATUS_OK;
    return FAIL(error, ERROR_UNABLE_TO_INFER_SCHEMA, "%s holds no data file", pattern);
}

const Source *source_of_files(Runtime *runtime, const char *pattern, const FileFormat *format,
                              const Properties *options, const Type *declared, Arena *arena,
                              Error *error)
{
    Matches matches;
    TRY_OR_NULL(find_files(runtime, pattern, arena, &matches, error));
    const char *extension = strrchr(path_name(matches.files.items[0].path), '.');
    if (!format && !(extension && (format = file_format_find(extension + 1)))) {
        error_set(error, ERROR_DATA_SOURCE_NOT_FOUND, "the name of %s does not tell its format",
                  matches.files.items[0].path);
        error_hint(error, "Add format => 'csv', 'json' or 'parquet'.");
        return NULL;
    }
    Properties *values;
    TRY_OR_NULL(all_folder_values(&matches, arena, &values, error));
    const Type *stored = declared ? without_folder_columns(declared, values, arena, error) : NULL;
    Source *source = ARENA_NEW(arena, Source, 1, error);
    Layout *layout = ARENA_NEW(arena, Layout, 1, error);
    if (!source || !layout || (declared && !stored)) return NULL;
    *source = (Source){.name = pattern, .format = format, .layout = layout, .files = matches.files};
    TRY_OR_NULL(format->inspect(runtime, &source->files, options, stored, arena, layout, error));
    TRY_OR_NULL(add_folder_columns(runtime, source, values, declared, arena, error));
    return source;
}
