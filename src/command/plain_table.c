#include "command/plain_table.h"

#include "command/catalog_names.h"
#include "command/evolution.h"
#include "delta/identity.h"
#include "delta/schema_json.h"
#include "expr/prune.h"
#include "sql/parse.h"
#include "store/bulk.h"
#include "store/glob.h"
#include "store/path.h"

Status plain_table_metadata(Command *command, const CatalogEntry *entry, Metadata *out)
{
    *out = (Metadata){
        .description = entry->comment, .schema = entry->schema, .configuration = entry->properties};
    for (uint32_t i = 0; i < entry->partitioned_by.count; i++) {
        const int32_t column = type_find_field(entry->schema, entry->partitioned_by.items[i]);
        if (column < 0) {
            return FAIL(command->error, ERROR_INVALID_CATALOG_ENTRY,
                        "the table lacks its partition column `%s`",
                        entry->partitioned_by.items[i]);
        }
        TRY(LIST_APPEND(command->arena, command->error, &out->partition_columns, (uint32_t)column));
    }
    return STATUS_OK;
}

/* Writing */

static Status check_writable(Command *command, const CatalogEntry *entry)
{
    Error *error = command->error;
    if (command->session->block) {
        return FAIL(error, ERROR_TRANSACTION_NOT_SUPPORTED,
                    "only a Delta table can be written in a transaction");
    }
    if (file_format_find(entry->format) != &parquet_format) {
        error_set(error, ERROR_UNSUPPORTED_FEATURE, "a table in the format %s can only be read",
                  entry->format);
        error_hint(error, "INSERT OVERWRITE DIRECTORY writes CSV and JSON.");
        return STATUS_FAILED;
    }
    for (uint32_t i = 0; i < entry->options.count; i++) {
        const char *key = entry->options.items[i].key;
        if (name_equal(key, "compression") || name_equal(key, "mergeSchema")) continue;
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "a table with the option `%s` can only be read", key);
    }
    FileInfo info;
    Store *store = command->runtime->store;
    const Status found = store->stat(store, entry->location, &info, error);
    if (found != STATUS_OK && error->error_class != ERROR_PATH_NOT_FOUND) return STATUS_FAILED;
    if (found == STATUS_OK ? !info.is_folder
                           : strpbrk(entry->location, "*?[{") && entry->kind != ENTRY_MANAGED) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "%s is no folder, so the table can only be read", entry->location);
    }
    return list_plain_folder(command, entry->location, &(FileList){0});
}

static Status begin_files(Command *command, const CatalogEntry *entry, Write *out)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    TRY(check_writable(command, entry));
    Metadata metadata;
    TRY(plain_table_metadata(command, entry, &metadata));
    metadata.configuration = (Properties){0};
    *out = (Write){command, &command->binder.planner};
    TRY(transaction_begin_plain(command->runtime, entry->location, &metadata, arena,
                                &out->transaction, error));
    out->metadata = transaction_metadata(out->transaction);
    NEED(out->files = table_files_create(command->runtime, out->transaction, FILES_OF_NEW_ROWS,
                                         arena, error));
    const char *codec = properties_get_folded(&entry->options, "compression");
    if (codec) TRY(parquet_compression_parse(codec, &out->files->options.compression, error));
    return STATUS_OK;
}

Status plain_write_begin(Command *command, const ResolvedName *table, const Source **old,
                         Write *out)
{
    TRY(begin_files(command, &table->entry, out));
    NEED(*old = bind_files(&command->binder, table));
    return STATUS_OK;
}

/* With the files go the folders that they leave empty. */
static Status remove_files(Command *command, const Source *old, const uint8_t *goes)
{
    FileList doomed = {0};
    const char *previous = old->name;
    for (uint32_t i = 0; i < old->files.count; i++) {
        if (!goes[i]) continue;
        const char *path = old->files.items[i].path;
        TRY(LIST_APPEND(command->arena, command->error, &doomed, old->files.items[i]));
        for (;;) {
            NEED(path = path_parent(path, command->arena, command->error));
            if (strlen(path) <= strlen(old->name) || path_is_within(previous, path)) break;
            TRY(LIST_APPEND(command->arena, command->error, &doomed,
                            (FileInfo){path, .is_folder = true}));
        }
        previous = old->files.items[i].path;
    }
    return store_remove_listed(command->runtime->store, &doomed, command->arena, command->error);
}

Status plain_write_finish(Write *write, const Source *old, const Expr *replaced)
{
    Command *command = write->command;
    uint8_t *goes = NULL;
    if (replaced && old->files.count) {
        TRY(prune_zones(command->runtime, replaced, old->zones, command->arena, &goes,
                        command->error));
    }
    transaction_keep_files(write->transaction);
    if (!goes || remove_files(command, old, goes) == STATUS_OK) return STATUS_OK;
    error_hint(command->error, "The new rows are written, but some old ones are left.");
    return STATUS_FAILED;
}

/* Creating */

Status plain_entry_define(Command *command, const Statement *statement, CatalogEntry *entry)
{
    const FileFormat *format = file_format_find(statement->format);
    if (!format) {
        return FAIL(command->error, ERROR_DATA_SOURCE_NOT_FOUND, "the format %s is not supported",
                    statement->format);
    }
    entry->format = format->name;
    entry->comment = statement->comment;
    entry->properties = statement->properties;
    for (uint32_t i = 0; i < statement->options.count; i++) {
        Property option = statement->options.items[i];
        if (name_equal(option.key, "path")) continue;
        /* Later sessions may run in another folder. */
        if (name_equal(option.key, "basePath")) {
            NEED(option.value = path_resolve(option.value, command->arena, command->error));
        }
        TRY(LIST_APPEND(command->arena, command->error, &entry->options, option));
    }
    return STATUS_OK;
}

static Status check_columns(const CatalogEntry *entry, Error *error)
{
    const Type *schema = entry->schema;
    if (schema->field_count == entry->partitioned_by.count) {
        return FAIL(error, ERROR_ALL_PARTITION_COLUMNS_NOT_ALLOWED,
                    "the table needs a column that is no partition column");
    }
    for (uint32_t i = 0; i < schema->field_count; i++) {
        const Field *field = &schema->fields[i];
        const bool is_key = name_list_find(&entry->partitioned_by, field->name) >= 0;
        const bool may_be_void = !is_key && !type_is_nested(field->type);
        if ((type_contains(field->type, TYPE_VOID) && !may_be_void) ||
            !schema_can_spell(field->type) || (is_key && type_is_nested(field->type))) {
            return FAIL(error, ERROR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                        "the %scolumn `%s` cannot have the type %s", is_key ? "partition " : "",
                        field->name, type_name(field->type).text);
        }
        if (is_key && field->name[0] == '.') {
            return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                        "the folders of a partition column called `%s` would be hidden",
                        field->name);
        }
        if (field_is_identity(field) || properties_get(&field->metadata, GENERATION_KEY)) {
            return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                        "only a Delta table can have a generated column such as `%s`", field->name);
        }
    }
    return STATUS_OK;
}

/* As in Spark, the partition columns move to the end. */
static Status take_columns(Command *command, const Type *schema, const PositionList *keys,
                           CatalogEntry *entry)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    for (uint32_t i = 0; i < keys->count; i++) {
        const char *name = schema->fields[keys->items[i]].name;
        if (name_list_find(&entry->partitioned_by, name) >= 0) {
            return FAIL(error, ERROR_COLUMN_ALREADY_EXISTS, "`%s` is given twice", name);
        }
        TRY(LIST_APPEND(arena, error, &entry->partitioned_by, name));
    }
    FieldList fields = {0};
    for (uint32_t i = 0; i < schema->field_count; i++) {
        if (name_list_find(&entry->partitioned_by, schema->fields[i].name) >= 0) continue;
        TRY(LIST_APPEND(arena, error, &fields, schema->fields[i]));
    }
    for (uint32_t i = 0; i < keys->count; i++) {
        TRY(LIST_APPEND(arena, error, &fields, schema->fields[keys->items[i]]));
    }
    NEED(entry->schema = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    return check_columns(entry, error);
}

static Status has_files(Command *command, const char *location, bool *out)
{
    Matches matches = {0};
    const Status status =
        glob_files(command->runtime->store, location, command->arena, &matches, command->error);
    *out = matches.files.count > 0;
    return status == STATUS_OK || command->error->error_class == ERROR_PATH_NOT_FOUND
               ? STATUS_OK
               : STATUS_FAILED;
}

/* What the statement leaves open, the files decide. Reading them checks the options, too. */
static Status describe_files(Command *command, const Metadata *given, bool is_filled,
                             CatalogEntry *entry)
{
    const bool has_columns = given->schema->field_count > 0;
    PlainFiles set = {entry->location, file_format_find(entry->format), entry->options};
    if (has_columns) set.declared = given->schema;
    CatalogEntry declared = {0};
    if (has_columns && (given->partition_columns.count || !is_filled)) {
        TRY(take_columns(command, given->schema, &given->partition_columns, &declared));
        set.declared = declared.schema;
        set.partitioned_by = &declared.partitioned_by;
    }
    const Source *source = source_of_files(command->runtime, &set, command->arena, command->error);
    NEED(source);
    const Type *schema =
        has_columns ? source->schema : bare_type(source->schema, command->arena, command->error);
    NEED(schema);
    return take_columns(command, schema, &source->partition_columns, entry);
}

static Status write_query(Command *command, const Statement *statement, const CatalogEntry *entry,
                          Plan *query, Write *write)
{
    TRY(begin_files(command, entry, write));
    write_follow_hint(write, statement);
    const Type *given = plan_schema(write->planner, query);
    const Expr **values =
        ARENA_NEW(command->arena, const Expr *, entry->schema->field_count, command->error);
    NEED(given && values);
    for (uint32_t i = 0; i < entry->schema->field_count; i++) {
        values[i] = query->outputs.items[type_find_field(given, entry->schema->fields[i].name)];
    }
    return write_rows(write, query, values);
}

Status plain_table_create(Command *command, const Statement *statement, const Metadata *metadata,
                          Plan *query, CatalogEntry *entry)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    TRY(plain_entry_define(command, statement, entry));
    bool is_filled;
    TRY(has_files(command, entry->location, &is_filled));
    if (is_filled && (query || entry->kind == ENTRY_MANAGED)) {
        return FAIL(error, ERROR_LOCATION_ALREADY_EXISTS,
                    "%s already holds files, which would become rows of the new table",
                    entry->location);
    }
    TRY(describe_files(command, metadata, is_filled, entry));
    Write write = {0};
    if (query) TRY(write_query(command, statement, entry, query, &write));
    if (entry->kind == ENTRY_MANAGED) {
        const char *marker = path_join(entry->location, PLAIN_TABLE_MARKER, arena, error);
        NEED(marker);
        TRY(store_put(command->runtime->store, marker, PUT_REPLACE, text_of(""), arena, error));
    }
    const Status status = catalog_put(command_catalog(command), entry, arena, error);
    if (query && (status == STATUS_OK || error->error_class == ERROR_COMMIT_STATE_UNKNOWN))
        transaction_keep_files(write.transaction);
    return status;
}
