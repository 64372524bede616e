/* source_plain.c: plain files as a source: which of them count, and the columns that the names of
 * their folders give. */
#include "plan/source.h"

#include "column/builder.h"
#include "column/value_text.h"
#include "store/glob.h"
#include "store/path.h"

#include <assert.h>

/* Columns from folders */

/* The keys and values for each file. Without any file, there is one empty list. */
static Status all_folder_values(const Matches *matches, Arena *arena, Properties **out,
                                Error *error)
{
    Properties *values = *out = ARENA_NEW(arena, Properties, MAX(matches->files.count, 1), error);
    NEED(values);
    for (uint32_t file = 0; matches->base && file < matches->files.count; file++) {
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
    if (id == TYPE_DECIMAL) return strspn(value, "+-0123456789") == length;
    return id != TYPE_DOUBLE || (strspn(value, "+-.0123456789eE") == length && length <= 17);
}

/* One key's values as a vector; `*out` is NULL if one of them is not of that type. */
static Status parse_folder_column(Runtime *runtime, const Properties *values, uint32_t count,
                                  uint32_t key, const Type *type, bool is_guess, Arena *arena,
                                  const Vector **out, Error *error)
{
    *out = NULL;
    Builder *column = builder_create(type, count, arena, error);
    NEED(column);
    for (uint32_t file = 0; file < count; file++) {
        const char *value = values[file].items[key].value;
        _Alignas(Int128) String parsed = {0};
        if (value && !((!is_guess || looks_like(value, type->id)) && !type_is_nested(type) &&
                       parse_value(text_of(value), type, runtime->time_zone, &parsed))) {
            return STATUS_OK;
        }
        TRY(value ? builder_append_value(column, &parsed, error)
                  : builder_append_null(column, error));
    }
    *out = &column->vector;
    return STATUS_OK;
}

static int most_digits(const Properties *values, uint32_t count, uint32_t key)
{
    size_t most = 1;
    for (uint32_t file = 0; file < count; file++) {
        const char *value = values[file].items[key].value;
        if (value) most = MAX(most, strlen(value + strspn(value, "+-0")));
    }
    return (int)MIN(most, DECIMAL_MAX_PRECISION);
}

static Status folder_column(Runtime *runtime, const Properties *values, uint32_t count,
                            uint32_t key, const Type *declared, Arena *arena, const Vector **out,
                            Error *error)
{
    const char *name = values[0].items[key].key;
    const int32_t field = declared ? type_find_field(declared, name) : -1;
    if (field >= 0) {
        const Type *type = declared->fields[field].type;
        TRY(parse_folder_column(runtime, values, count, key, type, false, arena, out, error));
        if (*out) return STATUS_OK;
        return FAIL(error, ERROR_INVALID_PARTITION_VALUE,
                    "a folder for `%s` has a value that is no %s", name, type_name(type).text);
    }
    static const TypeId guesses[] = {TYPE_INT,  TYPE_BIGINT,    TYPE_DECIMAL, TYPE_DOUBLE,
                                     TYPE_DATE, TYPE_TIMESTAMP, TYPE_STRING};
    *out = NULL;
    for (size_t i = 0; i < COUNT_OF(guesses) && !*out; i++) {
        const Type *type = guesses[i] == TYPE_DECIMAL
                               ? type_decimal(most_digits(values, count, key), 0, arena, error)
                               : type_of(guesses[i]);
        NEED(type);
        TRY(parse_folder_column(runtime, values, count, key, type, true, arena, out, error));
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
        const int32_t given = declared ? type_find_field(declared, values->items[key].key) : -1;
        const Field field = declared && given >= 0 ? declared->fields[given]
                                                   : (Field){values->items[key].key, column->type};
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

/* The keys of a table's folders, which it has even while it has no file. */
static Status check_keys(const PlainFiles *set, const Matches *matches, Properties *first,
                         Arena *arena, Error *error)
{
    const NameList *keys = set->partitioned_by;
    if (matches->files.count == 0) {
        for (uint32_t i = 0; i < keys->count; i++) {
            TRY(LIST_APPEND(arena, error, first, (Property){keys->items[i]}));
        }
        return STATUS_OK;
    }
    bool agrees = first->count == keys->count;
    for (uint32_t i = 0; agrees && i < keys->count; i++) {
        agrees = name_equal(first->items[i].key, keys->items[i]);
    }
    if (agrees) return STATUS_OK;
    return FAIL(error, ERROR_CONFLICTING_PARTITION_COLUMN_NAMES,
                "the folders of %s do not have the table's partition columns as their keys",
                matches->files.items[0].path);
}

/* Choosing files */

typedef struct {
    const char *base_path;
    const char *name_pattern;
    const char *modified_before;
    const char *modified_after;
    const char *is_recursive;
    Properties others; /* The format's options. */
} Selection;

static Status read_selection(const Properties *options, Arena *arena, Selection *out, Error *error)
{
    *out = (Selection){0};
    const char *compression; /* For writing; a reader sees how a file is compressed. */
    const struct {
        const char *name;
        const char **value;
    } known[] = {
        {"basePath", &out->base_path},           {"pathGlobFilter", &out->name_pattern},
        {"fileNamePattern", &out->name_pattern}, {"modifiedBefore", &out->modified_before},
        {"modifiedAfter", &out->modified_after}, {"recursiveFileLookup", &out->is_recursive},
        {"compression", &compression},
    };
    for (uint32_t i = 0; i < options->count; i++) {
        size_t found = 0;
        while (found < COUNT_OF(known) && !name_equal(known[found].name, options->items[i].key)) {
            found++;
        }
        if (found < COUNT_OF(known)) {
            *known[found].value = options->items[i].value;
        } else {
            TRY(LIST_APPEND(arena, error, &out->others, options->items[i]));
        }
    }
    return STATUS_OK;
}

/* Leaves `*micros` as it is if `text` is NULL. */
static Status read_time(const Runtime *runtime, const char *text, int64_t *micros, Error *error)
{
    if (!text || parse_timestamp(text_of(text), runtime->time_zone, micros)) return STATUS_OK;
    return FAIL(
        error, ERROR_INVALID_OPTIONS,
        "modifiedBefore and modifiedAfter take a time such as 2024-01-31T09:05:00, not '%s'", text);
}

static Status filter_files(const Runtime *runtime, const Selection *selection, FileList *files,
                           Error *error)
{
    int64_t before = INT64_MAX, after = INT64_MIN;
    TRY(read_time(runtime, selection->modified_before, &before, error));
    TRY(read_time(runtime, selection->modified_after, &after, error));
    uint32_t kept = 0;
    for (uint32_t i = 0; i < files->count; i++) {
        const FileInfo file = files->items[i];
        const Int128 micros = (Int128)file.modified_millis * 1000;
        if (micros < before && micros > after &&
            (!selection->name_pattern ||
             glob_name_matches(selection->name_pattern, path_name(file.path)))) {
            files->items[kept++] = file;
        }
    }
    files->count = kept;
    return STATUS_OK;
}

/* Sets the folder below which names give columns, or NULL if none do. */
static Status choose_base(const Selection *selection, Matches *matches, Arena *arena, Error *error)
{
    if (selection->base_path) {
        const char *base = path_resolve(selection->base_path, arena, error);
        NEED(base);
        if (!path_is_within(matches->base, base)) {
            return FAIL(error, ERROR_INVALID_OPTIONS, "the files are not below the basePath %s",
                        base);
        }
        matches->base = base;
    }
    bool is_recursive = false;
    if (selection->is_recursive &&
        !parse_boolean(text_of(selection->is_recursive), &is_recursive)) {
        return FAIL(error, ERROR_INVALID_OPTIONS, "recursiveFileLookup is true or false, not '%s'",
                    selection->is_recursive);
    }
    if (is_recursive) matches->base = NULL;
    return STATUS_OK;
}

static Status find_files(Runtime *runtime, const PlainFiles *set, const Selection *selection,
                         bool may_be_empty, Arena *arena, Matches *out, Error *error)
{
    /* Its folder also holds the files of removed rows. Raw formats show files and not rows. */
    const bool is_raw = set->format == &binary_file_format;
    bool is_table = false;
    if (!is_raw && !path_is_web(set->pattern))
        TRY(table_exists(runtime, set->pattern, &is_table, error));
    if (is_table) {
        error_set(error, ERROR_DELTA_INVALID_FORMAT, "%s is a Delta table, not plain files",
                  set->pattern);
        error_hint(error, "Read it as delta.`path`.");
        return STATUS_FAILED;
    }
    if (glob_files(runtime->store, set->pattern, arena, out, error) != STATUS_OK) {
        if (!may_be_empty || error->error_class != ERROR_PATH_NOT_FOUND) {
            return STATUS_FAILED;
        }
        *out = (Matches){.base = set->pattern, .root = set->pattern};
    }
    TRY(filter_files(runtime, selection, &out->files, error));
    TRY(choose_base(selection, out, arena, error));
    if (out->files.count || is_raw || may_be_empty || (set->format && set->declared))
        return STATUS_OK;
    return FAIL(error, ERROR_UNABLE_TO_INFER_SCHEMA, "%s holds no data file", set->pattern);
}

Status plain_files_find(Runtime *runtime, const PlainFiles *set, Arena *arena, Matches *out,
                        Error *error)
{
    Selection selection;
    TRY(read_selection(&set->options, arena, &selection, error));
    return find_files(runtime, set, &selection, true, arena, out, error);
}

const FileFormat *file_format_of_path(const char *path, Arena *arena, Error *error)
{
    char *name = path_without_query(path, arena, error);
    if (!name) return NULL;
    name += path_name(name) - name;
    char *dot = strrchr(name, '.');
    if (dot && (name_equal(dot, ".gz") || name_equal(dot, ".zst"))) {
        *dot = '\0';
        dot = strrchr(name, '.');
    }
    const FileFormat *format = dot ? file_format_find(dot + 1) : NULL;
    if (format) return format;
    error_set(error, ERROR_DATA_SOURCE_NOT_FOUND, "the name of %s does not tell its format", path);
    error_hint(error, "Add format => 'csv', 'json', 'parquet', 'avro', 'orc' or 'text'.");
    return NULL;
}

const Source *source_of_files(Runtime *runtime, const PlainFiles *set, Arena *arena, Error *error)
{
    Selection selection;
    TRY_OR_NULL(read_selection(&set->options, arena, &selection, error));
    Matches matches;
    if (set->chosen) {
        matches = *set->chosen;
    } else {
        TRY_OR_NULL(find_files(runtime, set, &selection, set->partitioned_by != NULL, arena,
                               &matches, error));
    }
    assert(set->format || matches.files.items);
    const FileFormat *format =
        set->format ? set->format : file_format_of_path(matches.files.items[0].path, arena, error);
    if (!format) return NULL;
    Properties *values;
    TRY_OR_NULL(all_folder_values(&matches, arena, &values, error));
    if (set->partitioned_by) TRY_OR_NULL(check_keys(set, &matches, values, arena, error));
    const Type *declared = set->declared;
    const Type *stored = declared ? without_folder_columns(declared, values, arena, error) : NULL;
    Source *source = ARENA_NEW(arena, Source, 1, error);
    Layout *layout = ARENA_NEW(arena, Layout, 1, error);
    if (!source || !layout || (declared && !stored)) return NULL;
    *source = (Source){set->pattern, .format = format, .layout = layout, .files = matches.files};
    TRY_OR_NULL(
        format->inspect(runtime, &source->files, &selection.others, stored, arena, layout, error));
    TRY_OR_NULL(add_folder_columns(runtime, source, values, declared, arena, error));
    return source;
}
