/* convert.c: CONVERT TO DELTA, which writes a log for a folder of Parquet files. */
#include "column/value_text.h"
#include "command/catalog_names.h"
#include "command/evolution.h"
#include "command/result.h"
#include "command/write.h"
#include "delta/adoption.h"
#include "delta/measure.h"
#include "store/bulk.h"
#include "store/path.h"

#include <inttypes.h>

#define WHAT_IS_UNKNOWN                                                                            \
    "Every file was taken as live. If the folder was a Delta table, rows that were deleted or "    \
    "replaced but not vacuumed are back, and its history, properties, constraints and mapped "     \
    "column names are lost."

typedef struct {
    Command *command;
    const Statement *statement;
    const char *folder;
    const CatalogEntry *table; /* If the files are a table in the catalog; else NULL. */
    FieldList keys;            /* The partition columns. */
    FileList files;
    bool was_table;
    Transaction *transaction;
    const Type *data_columns;
} Conversion;

static Status fail_unsafe(Error *error, const char *path, const char *reason)
{
    return FAIL(error, ERROR_DELTA_CONVERT_UNSAFE_FOLDER, "the folder cannot be converted: %s %s",
                path, reason);
}

/* `name` is the part of a path below the folder. As in Spark, `_key=value` is not hidden. */
static bool is_hidden(const char *name)
{
    for (; name; name = strchr(name + 1, '/')) {
        const bool is_partition = name[1 + strcspn(name + 1, "=/")] == '=';
        if (name[1] == '.' || (name[1] == '_' && !is_partition)) return true;
    }
    return false;
}

static Status take_entry(Conversion *conversion, const FileInfo *entry)
{
    Command *command = conversion->command;
    Error *error = command->error;
    const char *inside = entry->path + strlen(conversion->folder);
    const char *name = path_name(entry->path);
    if (text_starts_with(text_of(name), "deletion_vector_") ||
        text_starts_with(text_of(inside), "/_change_data/")) {
        return fail_unsafe(error, entry->path,
                           "shows that rows were deleted or changed, and only the lost log "
                           "knew which of them are live");
    }
    if (!entry->is_folder && strstr(inside, "/_delta_log/") && *name != '.')
        return fail_unsafe(error, entry->path, "belongs to a Delta log");
    if (text_starts_with(text_of(inside), "/_spark_metadata/"))
        return fail_unsafe(error, entry->path, "says which files a stream has committed");
    conversion->was_table |= strcmp(name, "_delta_log") == 0;
    if (is_hidden(inside)) return STATUS_OK;
    if (!entry->is_folder) return LIST_APPEND(command->arena, error, &conversion->files, *entry);

    const char *parent = path_parent(entry->path, command->arena, error);
    if (parent) parent = store_true_path(command->runtime->store, parent, command->arena, error);
    const char *own = path_join(parent, name, command->arena, error);
    const char *target =
        own ? store_true_path(command->runtime->store, own, command->arena, error) : NULL;
    NEED(target);
    if (strcmp(own, target) == 0) return STATUS_OK;
    return fail_unsafe(error, entry->path, "is a link to a folder");
}

static Status list_files(Conversion *conversion)
{
    Command *command = conversion->command;
    Store *store = command->runtime->store;
    FileList entries;
    TRY(store->list(store, conversion->folder, (ListOptions){.recursive = true}, command->arena,
                    &entries, command->error));
    for (uint32_t i = 0; i < entries.count; i++) {
        TRY(take_entry(conversion, &entries.items[i]));
    }
    if (conversion->files.count || conversion->table) return STATUS_OK;
    return FAIL(command->error, ERROR_UNABLE_TO_INFER_SCHEMA, "%s holds no file to convert",
                conversion->folder);
}

/* The files' columns, then the partition columns, which hide any of their names in the files. */
static Status begin_table(Conversion *conversion)
{
    Command *command = conversion->command;
    Arena *arena = command->arena;
    Error *error = command->error;
    Layout layout;
    const Properties options = {&(Property){"mergeSchema", "true"}, 1};
    const CatalogEntry *table = conversion->table;
    TRY(parquet_format.inspect(command->runtime, &conversion->files, &options,
                               table ? table->schema : NULL, arena, &layout, error));
    const Type *stored = table ? table->schema : bare_type(layout.schema, arena, error);
    NEED(stored);
    const FieldList *keys = &conversion->keys;
    const Type *partitions = type_nested(TYPE_STRUCT, keys->items, keys->count, arena, error);
    NEED(partitions);
    FieldList fields = {0};
    for (uint32_t i = 0; i < stored->field_count; i++) {
        if (type_find_field(partitions, stored->fields[i].name) >= 0) continue;
        TRY(LIST_APPEND(arena, error, &fields, stored->fields[i]));
    }
    Metadata metadata = {0};
    if (table)
        metadata = (Metadata){.description = table->comment, .configuration = table->properties};
    for (uint32_t i = 0; i < keys->count; i++) {
        TRY(LIST_APPEND(arena, error, &metadata.partition_columns, fields.count));
        TRY(LIST_APPEND(arena, error, &fields, keys->items[i]));
    }
    NEED(metadata.schema = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    NEED(conversion->data_columns = metadata_data_columns(&metadata, arena, error));
    TRY(transaction_begin_create(command->runtime, conversion->folder, arena,
                                 &conversion->transaction, error));
    return transaction_set_metadata(conversion->transaction, &metadata, error);
}

static Status read_partition_values(const Conversion *conversion, const char *name, Arena *scratch,
                                    const Vector **values)
{
    Error *error = conversion->command->error;
    const FieldList *keys = &conversion->keys;
    Properties found = {0};
    TRY(path_folder_values(name, scratch, &found, error));
    if (found.count != keys->count) {
        error_set(error, ERROR_DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME,
                  "%s lies in %u partition folders, but the statement names %u columns", name,
                  found.count, keys->count);
        error_hint(error, "List them with their types: PARTITIONED BY (year INT).");
        return STATUS_FAILED;
    }
    for (uint32_t i = 0; i < keys->count; i++) {
        const Field *key = &keys->items[i];
        const char *text = found.items[i].value;
        if (!name_equal(found.items[i].key, key->name)) {
            return FAIL(error, ERROR_DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME,
                        "%s has the partition column `%s` in the place of `%s`", name,
                        found.items[i].key, key->name);
        }
        _Alignas(Int128) String value;
        if (text && !parse_value(text_of(text), key->type, conversion->command->runtime->time_zone,
                                 &value)) {
            return FAIL(error, ERROR_DELTA_PARTITION_COLUMN_CAST_FAILED, "in %s, '%s' is no %s",
                        name, text, type_name(key->type).text);
        }
        NEED(values[i] = text ? vector_of_value(key->type, &value, scratch, error)
                              : vector_of_nulls(key->type, 1, scratch, error));
    }
    return STATUS_OK;
}

static Status add_file(Conversion *conversion, const FileInfo *info, Arena *scratch)
{
    Runtime *runtime = conversion->command->runtime;
    Error *error = conversion->command->error;
    TRY(runtime_check_canceled(runtime, error));
    conversion->was_table |= text_ends_with(text_of(info->path), OWN_FILE_SUFFIX);
    const Vector **values = ARENA_NEW(scratch, const Vector *, conversion->keys.count, error);
    NEED(values);
    NewFile file = {info->path + strlen(conversion->folder) + 1, info->size, values};
    TRY(read_partition_values(conversion, file.path, scratch, values));
    Zones zones;
    if (!conversion->statement->no_statistics) {
        const Type *columns = conversion->data_columns;
        const DataFile *data;
        TRY(parquet_format.open(runtime, &(OpenRequest){info, .wanted = columns}, scratch, &data,
                                error));
        TRY(measure_file(runtime, data, columns, NULL, scratch, &zones, error));
        file.zones = &zones;
    }
    return transaction_adopt_file(conversion->transaction, &file, info->modified_millis, error);
}

static Status add_files(Conversion *conversion)
{
    const Command *command = conversion->command;
    Store *store = command->runtime->store;
    const FileList *files = &conversion->files;
    Arena *scratch = arena_child(command->arena, command->error);
    Arena *ahead = arena_child(command->arena, command->error);
    NEED(scratch && ahead);
    for (uint32_t file = 0; file < files->count; file++) {
        const uint32_t count =
            store_look_ahead(store, conversion->folder, file, files->count, ahead);
        for (uint32_t i = 0; i < count && !conversion->statement->no_statistics; i++) {
            TRY(store_expect(store, &files->items[file + i], ahead, command->error));
        }
        arena_reset(scratch);
        TRY(add_file(conversion, &files->items[file], scratch));
    }
    return STATUS_OK;
}

static Status commit_conversion(const Conversion *conversion)
{
    Command *command = conversion->command;
    const uint32_t count = conversion->files.count;
    Write write = {command, .metadata = transaction_metadata(conversion->transaction),
                   .operation = {"CONVERT"}};
    TRY(write_parameter(&write, "numFiles",
                        arena_printf(command->arena, command->error, "%" PRIu32, count)));
    TRY(write_parameter(&write, "partitionedBy", write_partitioning(&write)));
    TRY(write_parameter(&write, "collectStats",
                        conversion->statement->no_statistics ? "false" : "true"));
    TRY(write_parameter(&write, "sourceFormat", "parquet"));
    TRY(write_metrics(&write, &(Metric){"numConvertedFiles", count}, 1));
    Result result = result_begin(command, "num_converted_files BIGINT, note STRING");
    result_integer(&result, count);
    result_string(&result, conversion->table ? NULL : WHAT_IS_UNKNOWN);
    TRY(result_finish(&result));
    return transaction_commit(conversion->transaction, &write.operation, NULL, command->error);
}

static Status take_table(Conversion *conversion, const CatalogEntry *table)
{
    Command *command = conversion->command;
    if (conversion->keys.count || properties_get_folded(&table->options, "pathGlobFilter")) {
        return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                    "a table is converted whole, with the partition columns that it has");
    }
    conversion->table = table;
    const Type *schema = table->schema;
    for (uint32_t i = 0; i < schema->field_count; i++) {
        if (name_list_find(&table->partitioned_by, schema->fields[i].name) < 0) continue;
        TRY(LIST_APPEND(command->arena, command->error, &conversion->keys, schema->fields[i]));
    }
    return STATUS_OK;
}

/* From now on the log describes the table. If this fails, converting again makes up for it. */
static Status update_catalog(const Conversion *conversion)
{
    Command *command = conversion->command;
    if (!conversion->table) return STATUS_OK;
    CatalogEntry entry = *conversion->table;
    entry.format = entry.comment = NULL;
    entry.properties = (Properties){0};
    return catalog_put(command_catalog(command), &entry, command->arena, command->error);
}

Status command_convert(Command *command, const Statement *statement)
{
    Error *error = command->error;
    ResolvedName name;
    TRY(bind_name(&command->binder, &statement->name, true, &name));
    if (name.entry.kind == ENTRY_VIEW || (name.format && name.format != &parquet_format)) {
        return FAIL(error, ERROR_DELTA_CONVERT_NON_PARQUET_TABLE,
                    "only a folder of Parquet files can be converted: parquet.`path`");
    }
    Conversion conversion = {command, statement, .keys = statement->fields};
    if (name.entry.format) TRY(take_table(&conversion, &name.entry));
    NEED(conversion.folder = path_resolve(name.entry.location, command->arena, error));
    bool is_table;
    TRY(table_exists(command->runtime, conversion.folder, &is_table, error));
    if (is_table) {
        runtime_warn(command->runtime, "%s is a Delta table already", conversion.folder);
        return update_catalog(&conversion);
    }
    TRY(list_files(&conversion));
    TRY(begin_table(&conversion));
    TRY(add_files(&conversion));
    TRY(commit_conversion(&conversion));
    if (conversion.table) return update_catalog(&conversion);
    if (conversion.was_table) {
        runtime_warn(command->runtime, "%s seems to have lost its log. " WHAT_IS_UNKNOWN,
                     conversion.folder);
    }
    return STATUS_OK;
}
