/* information_schema.c: the catalog as views, with the main columns of those in Databricks. */
#include "command/catalog_names.h"
#include "command/result.h"
#include "delta/schema_edit.h"
#include "expr/construct.h"
#include "sql/parse.h"

#include <ctype.h>

static void add_names(Result *result, const CatalogEntry *entry)
{
    result_string(result, CATALOG_NAME);
    result_string(result, entry->database);
    if (entry->name) result_string(result, entry->name);
}

static Status add_upper_case(Result *result, Text text)
{
    char *upper = arena_text(result->command->arena, text, result->command->error);
    NEED(upper);
    for (char *letter = upper; *letter; letter++) {
        *letter = (char)toupper((uint8_t)*letter);
    }
    result_string(result, upper);
    return STATUS_OK;
}

/* One table or view that cannot be opened must not hide all the others. */
static Status pass_over(Command *command, const CatalogEntry *entry)
{
    if (!error_is_about_value(command->error)) return STATUS_FAILED;
    runtime_warn(command->runtime, "%s.%s cannot be described: %s", entry->database, entry->name,
                 command->error->message);
    return STATUS_OK;
}

/* Its `schema` is NULL if it cannot be found. */
static Status find_definition(Command *command, const CatalogEntry *entry, Metadata *out)
{
    const char *parts[] = {entry->database, entry->name};
    const Name name = {{parts, COUNT_OF(parts)}, -1};
    *out = (Metadata){.description = entry->comment};
    if (entry->kind == ENTRY_VIEW) {
        out->schema = columns_of(command, &name);
        return out->schema ? STATUS_OK : pass_over(command, entry);
    }
    ResolvedName table;
    if (bind_name(&command->binder, &name, true, &table) == STATUS_OK &&
        table_definition(command, &table, out) == STATUS_OK) {
        return STATUS_OK;
    }
    return pass_over(command, entry);
}

static Status add_schema(Result *result, const CatalogEntry *entry)
{
    add_names(result, entry);
    result_string(result, entry->comment);
    return STATUS_OK;
}

static Status add_table(Result *result, const CatalogEntry *entry)
{
    const bool is_view = entry->kind == ENTRY_VIEW;
    Metadata metadata = {.description = entry->comment};
    if (!is_view) TRY(find_definition(result->command, entry, &metadata));
    const bool is_writable = !is_view && (!entry->format || strcmp(entry->format, "parquet") == 0);
    add_names(result, entry);
    result_string(result, entry_type_name(entry));
    result_string(result, is_writable ? "YES" : "NO");
    result_string(result, metadata.description);
    if (is_view) {
        result_null(result);
    } else {
        TRY(add_upper_case(result, text_of(entry->format ? entry->format : "delta")));
    }
    const char *location = entry->location;
    TRY(hide_location_secrets(result->command, &location));
    result_string(result, location);
    return STATUS_OK;
}

static Status add_view(Result *result, const CatalogEntry *entry)
{
    if (entry->kind != ENTRY_VIEW) return STATUS_OK;
    add_names(result, entry);
    result_string(result, entry->sql);
    return STATUS_OK;
}

/* Databricks has other names for three of the integer types here. */
static Status add_simple_type(Result *result, const Type *type, const char *spelled)
{
    const char *other = type->id == TYPE_TINYINT    ? "byte"
                        : type->id == TYPE_SMALLINT ? "short"
                        : type->id == TYPE_BIGINT   ? "long"
                                                    : spelled;
    return add_upper_case(result, (Text){other, strcspn(other, "(< ")});
}

static Status add_column(Result *result, const Metadata *metadata, uint32_t column)
{
    Command *command = result->command;
    const Field *field = &metadata->schema->fields[column];
    const char *type = spell_column_type(command, field);
    NEED(type);
    const char *default_value, *comment;
    TRY(field_note(field, DEFAULT_KEY, command->arena, &default_value, command->error));
    TRY(field_note(field, "comment", command->arena, &comment, command->error));
    result_string(result, field->name);
    result_integer(result, column);
    result_string(result, default_value);
    result_string(result, field->not_null ? "NO" : "YES");
    result_string(result, type);
    TRY(add_simple_type(result, field->type, type));
    const bool is_decimal = field->type->id == TYPE_DECIMAL;
    result_integer(result, is_decimal ? field->type->precision : ABSENT);
    result_integer(result, is_decimal ? field->type->scale : ABSENT);
    const int32_t key = metadata_partition_position(metadata, column);
    result_integer(result, key < 0 ? ABSENT : key);
    result_string(result, comment);
    return STATUS_OK;
}

static Status add_columns(Result *result, const CatalogEntry *entry)
{
    Metadata metadata;
    TRY(find_definition(result->command, entry, &metadata));
    for (uint32_t i = 0; metadata.schema && i < metadata.schema->field_count; i++) {
        add_names(result, entry);
        TRY(add_column(result, &metadata, i));
    }
    return STATUS_OK;
}

#define TABLE_NAMES "table_catalog STRING, table_schema STRING, table_name STRING, "

typedef struct {
    const char *name;
    const char *columns;
    Status (*add_rows)(Result *result, const CatalogEntry *entry);
    bool is_of_databases;
} View;

static const View views[] = {
    {"schemata", "catalog_name STRING, schema_name STRING, comment STRING", add_schema, true},
    {"tables",
     TABLE_NAMES "table_type STRING, is_insertable_into STRING, comment STRING, "
                 "data_source_format STRING, storage_path STRING",
     add_table},
    {"views", TABLE_NAMES "view_definition STRING", add_view},
    {"columns",
     TABLE_NAMES "column_name STRING, ordinal_position INT, column_default STRING, "
                 "is_nullable STRING, full_data_type STRING, data_type STRING, "
                 "numeric_precision INT, numeric_scale INT, partition_index INT, comment STRING",
     add_columns},
};

static Plan *plan_view(Command *command, const View *view)
{
    const Catalog *catalog = command_catalog(command);
    EntryList databases;
    TRY_OR_NULL(catalog_list(catalog, NULL, command->arena, &databases, command->error));
    Result result = result_begin(command, view->columns);
    for (uint32_t i = 0; i < databases.count; i++) {
        EntryList entries = {&databases.items[i], 1};
        if (!view->is_of_databases) {
            TRY_OR_NULL(catalog_list(catalog, databases.items[i].database, command->arena, &entries,
                                     command->error));
        }
        for (uint32_t j = 0; j < entries.count; j++) {
            TRY_OR_NULL(view->add_rows(&result, &entries.items[j]));
        }
    }
    return result_plan(&result);
}

Plan *plan_information_schema(Binder *binder, const char *name)
{
    Command *command = command_of(binder);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (!name_equal(views[i].name, name)) continue;
        /* A view over these is itself among what they describe, and then needs only their columns.
         */
        if (command->is_reading_catalog) {
            Result empty = result_begin(command, views[i].columns);
            return result_plan(&empty);
        }
        const Binder outside = *binder;
        binder->open_definitions = (NameList){0};
        command->is_reading_catalog = true;
        Plan *plan = plan_view(command, &views[i]);
        command->is_reading_catalog = false;
        binder->open_definitions = outside.open_definitions;
        binder->planner.scans.count = outside.planner.scans.count; /* The new ones never run. */
        return plan;
    }
    error_set(command->error, ERROR_TABLE_OR_VIEW_NOT_FOUND,
              INFORMATION_SCHEMA " has schemata, tables, views and columns, but no `%s`", name);
    return NULL;
}
