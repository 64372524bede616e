/* create_table.c: CREATE TABLE and REPLACE TABLE, from columns, from a query, or over a folder that
 * already holds a table. */
#include "command/create_table.h"

#include "command/catalog_names.h"
#include "command/cluster_keys.h"
#include "command/evolution.h"
#include "command/plain_table.h"
#include "command/row_rules.h"
#include "command/settings.h"
#include "command/stream/flow.h"
#include "command/stream/view.h"

#include "store/path.h"

static Status describe_table(Command *command, const Statement *statement, const Plan *query,
                             Metadata *out)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    *out = (Metadata){.description = statement->comment};
    if (query && query->outputs.count == 0)
        return FAIL(error, ERROR_DELTA_EMPTY_DATA, "a table needs at least one column");
    NEED(out->schema = query ? bare_type(plan_schema(&command->binder.planner, query), arena, error)
                             : type_nested(TYPE_STRUCT, statement->fields.items,
                                           statement->fields.count, arena, error));
    TRY(type_check_names_differ(out->schema, error));
    for (uint32_t i = 0; i < statement->partitioned_by.count; i++) {
        const char *name = statement->partitioned_by.items[i];
        const int32_t column = type_find_field(out->schema, name);
        if (column < 0)
            return FAIL(error, ERROR_COLUMN_NOT_DEFINED_IN_TABLE,
                        "the table has no column `%s` to partition by", name);
        TRY(LIST_APPEND(arena, error, &out->partition_columns, (uint32_t)column));
    }
    const Properties *settings = &command->runtime->settings;
    for (uint32_t i = 0; i < settings->count; i++) {
        const Property *setting = &settings->items[i];
        if (!text_starts_with(text_of(setting->key), DEFAULT_PROPERTY_PREFIX)) continue;
        const char *key =
            arena_printf(arena, error, "delta.%s", setting->key + strlen(DEFAULT_PROPERTY_PREFIX));
        NEED(key);
        if (!properties_get_folded(&statement->properties, key))
            TRY(properties_set(&out->configuration, key, setting->value, arena, error));
    }
    TRY(properties_merge(&out->configuration, &statement->options, arena, error));
    properties_remove(&out->configuration, "path");
    return properties_merge(&out->configuration, &statement->properties, arena, error);
}

static Status describe_operation(Write *write, const Statement *statement, bool is_managed)
{
    Command *command = write->command;
    const char *verb = "CREATE";
    if (statement->or_replace) verb = statement->must_exist ? "REPLACE" : "CREATE OR REPLACE";
    NEED(write->operation.name = arena_printf(command->arena, command->error, "%s TABLE%s", verb,
                                              statement->query ? " AS SELECT" : ""));
    TRY(write_parameter(write, "partitionBy", write_partitioning(write)));
    if (statement->comment) TRY(write_parameter(write, "description", statement->comment));
    TRY(write_parameter(write, "isManaged", is_managed ? "true" : "false"));
    return write_properties_parameter(write, &write->metadata->configuration);
}

Status table_write_begin(Command *command, const Statement *statement, const Plan *query,
                         const CatalogEntry *entry, const Snapshot *snapshot, Write *write)
{
    Metadata metadata;
    TRY(describe_table(command, statement, query, &metadata));
    if (snapshot)
        TRY(flow_states_void(snapshot, &metadata.configuration, command->arena, command->error));
    TRY(write_begin(command, snapshot, entry->location, &metadata, NULL, write));
    TRY(rules_check_definition(write, &statement->fields, &metadata.configuration));
    TRY(describe_operation(write, statement, entry->kind != ENTRY_EXTERNAL));
    ClusterKeys keys = {0};
    if (snapshot) TRY(transaction_remove_all(write->transaction, command->error));
    if (statement->clustered_by.count) {
        TRY(write_clustering(write, &statement->clustered_by, &keys));
    } else {
        TRY(transaction_take_clustering(write->transaction, NULL, command->error));
    }
    TRY(write_parameter(write, "clusterBy", keys_as_json(command, &keys)));
    return STATUS_OK;
}

/* Commits the table's first version, or one that replaces all of `snapshot`. */
static Status write_table(Command *command, const Statement *statement, const CatalogEntry *entry,
                          const Snapshot *snapshot)
{
    Error *error = command->error;
    if (!statement->query && !statement->fields.count &&
        (snapshot || entry->kind != ENTRY_MANAGED)) {
        return FAIL(error, ERROR_DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_SCHEMA,
                    "there is no table at %s yet, so it needs columns or a query", entry->location);
    }
    bool is_repeat = false;
    if (statement->query) TRY(write_find_repeat(command, snapshot, &is_repeat));
    if (is_repeat) return STATUS_OK;
    Plan *query = NULL;
    if (statement->query) NEED(query = bind_query(&command->binder, statement->query));
    Write write;
    TRY(table_write_begin(command, statement, query, entry, snapshot, &write));
    if (query) {
        write_follow_hint(&write, statement);
        TRY(write_rows(&write, query, query->outputs.items));
        TRY(write_output_metrics(&write));
    }
    return write_commit(&write);
}

static bool keys_have_names(const ClusterKeys *keys, const Names *names)
{
    bool agrees = keys->count == names->count;
    for (uint32_t i = 0; agrees && i < names->count; i++) {
        const NameList *left = &keys->items[i].names, *right = &names->items[i].parts;
        agrees = left->count == right->count;
        for (uint32_t j = 0; agrees && j < left->count; j++) {
            agrees = name_equal(left->items[j], right->items[j]);
        }
    }
    return agrees;
}

/* What the statement says of a table that exists must be true of it. */
static Status check_agreement(Command *command, const Statement *statement,
                              const Snapshot *snapshot)
{
    Error *error = command->error;
    const Metadata *existing = &snapshot->metadata;
    if (statement->query) {
        return FAIL(error, ERROR_DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION,
                    "%s already holds a table", snapshot->folder);
    }
    const Type *schema = type_nested(TYPE_STRUCT, statement->fields.items, statement->fields.count,
                                     command->arena, error);
    NEED(schema);
    if (schema->field_count && !type_equal(schema, existing->schema)) {
        return FAIL(error, ERROR_DELTA_CREATE_TABLE_SCHEME_MISMATCH,
                    "the table at %s has other columns: %s", snapshot->folder,
                    type_name(existing->schema).text);
    }
    const NameList *names = &statement->partitioned_by;
    bool agrees = names->count == existing->partition_columns.count ||
                  (!names->count && !schema->field_count);
    for (uint32_t i = 0; agrees && i < names->count; i++) {
        agrees = name_equal(names->items[i],
                            existing->schema->fields[existing->partition_columns.items[i]].name);
    }
    if (!agrees) {
        return FAIL(error, ERROR_DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING,
                    "the table at %s is partitioned otherwise", snapshot->folder);
    }
    ClusterKeys keys;
    TRY(clustering_keys(snapshot, command->arena, &keys, error));
    if (statement->clustered_by.count && !keys_have_names(&keys, &statement->clustered_by)) {
        return FAIL(error, ERROR_DELTA_CREATE_TABLE_WITH_DIFFERENT_CLUSTERING,
                    "the table at %s is clustered otherwise", snapshot->folder);
    }
    for (uint32_t i = 0; i < statement->properties.count; i++) {
        const Property *property = &statement->properties.items[i];
        const char *value = properties_get_folded(&existing->configuration, property->key);
        if (value && strcmp(value, property->value) == 0) continue;
        return FAIL(error, ERROR_DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY,
                    "the table at %s has another value for %s", snapshot->folder, property->key);
    }
    return STATUS_OK;
}

Status table_locate(Command *command, const Statement *statement, CatalogEntry *entry)
{
    const char *location = statement->location ? statement->location
                                               : properties_get_folded(&statement->options, "path");
    if (location) NEED(location = resolve_location(command, location));
    if (entry->kind == ENTRY_NONE)
        return catalog_prepare_table(command_catalog(command), entry, location, command->arena,
                                     command->error);
    if (!location || strcmp(location, entry->location) == 0) return STATUS_OK;
    return FAIL(command->error, ERROR_DELTA_TABLE_LOCATION_MISMATCH,
                "the table lies at %s, not at %s", entry->location, location);
}

static Status create_plain(Command *command, const Statement *statement, CatalogEntry *entry)
{
    Plan *query = NULL;
    if (statement->query) NEED(query = bind_query(&command->binder, statement->query));
    Metadata metadata;
    TRY(describe_table(command, statement, query, &metadata));
    return plain_table_create(command, statement, &metadata, query, entry);
}

Status command_create_table(Command *command, const Statement *statement)
{
    Binder *binder = &command->binder;
    const Name *name = &statement->name;
    ResolvedName resolved;
    TRY(bind_stored_name(binder, name, false, &resolved));
    CatalogEntry *entry = &resolved.entry;
    const bool is_plain = statement->format && strcmp(statement->format, "delta") != 0;
    if (resolved.is_path && (is_plain || resolved.format)) {
        return BIND_FAIL(binder, name->position, ERROR_UNSUPPORTED_FEATURE,
                         "a table of plain files needs a name, and takes its path as LOCATION");
    }
    if (statement->or_replace && (is_plain || resolved.format)) {
        return BIND_FAIL(binder, name->position, ERROR_UNSUPPORTED_FEATURE,
                         "only a Delta table can replace or be replaced; drop the table first");
    }
    if (statement->clustered_by.count && is_plain)
        return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                    "only a Delta table takes CLUSTER BY");
    if (statement->clustered_by.count && statement->partitioned_by.count) {
        return FAIL(command->error, ERROR_SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY_IS_NOT_ALLOWED,
                    "a table cannot have both CLUSTER BY and PARTITIONED BY");
    }
    if (statement->query && statement->fields.count) {
        return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                    "a table that is made from a query takes its columns from it");
    }
    const bool is_new_name = entry->kind == ENTRY_NONE;
    bool holds_table = false;
    if (entry->kind != ENTRY_VIEW) {
        TRY(table_locate(command, statement, entry));
        TRY(table_exists(command->runtime, entry->location, &holds_table, command->error));
    }
    /* A name that never had an entry was free only because its folder was, a moment ago. */
    if (is_new_name && holds_table && entry->kind == ENTRY_MANAGED && entry->next_version == 0 &&
        !statement->if_exists) {
        return FAIL(command->error, ERROR_CONCURRENT_CATALOG_CHANGE,
                    "another writer has just created %s", entry->name);
    }
    const bool exists = resolved.is_path ? holds_table : !is_new_name;
    if (exists && statement->if_exists) return STATUS_OK;
    if (exists && (!statement->or_replace || entry->kind == ENTRY_VIEW)) {
        return BIND_FAIL(binder, name->position, ERROR_TABLE_OR_VIEW_ALREADY_EXISTS,
                         "`%s` already exists", name_last(name));
    }
    if (!exists && statement->must_exist) {
        return BIND_FAIL(binder, name->position, ERROR_TABLE_OR_VIEW_NOT_FOUND,
                         "there is no table `%s` to replace", name_last(name));
    }
    if (is_plain) return create_plain(command, statement, entry);

    const Snapshot *snapshot = NULL;
    if (holds_table) NEED(snapshot = bind_snapshot_at(binder, entry->location, NULL));
    const bool only_registers =
        snapshot && !(statement->or_replace && (statement->query || statement->fields.count));
    if (statement->cloned.parts.count || !only_registers)
        TRY(check_is_no_view(command, snapshot, &statement->name));
    if (statement->cloned.parts.count) {
        TRY(clone_table(command, statement, entry->location, snapshot));
    } else {
        TRY(only_registers ? check_agreement(command, statement, snapshot)
                           : write_table(command, statement, entry, snapshot));
    }
    return is_new_name
               ? catalog_put(command_catalog(command), entry, command->arena, command->error)
               : STATUS_OK;
}
