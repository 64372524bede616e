/* alter_table.c: ALTER TABLE, for properties, constraints and the table's name. */
#include "command/alter.h"
#include "command/catalog_names.h"
#include "command/cluster_keys.h"
#include "command/row_rules.h"
#include "command/stream/view.h"
#include "delta/column_mapping.h"
#include "delta/schema_edit.h"
#include "delta/table_properties.h"
#include "format/json/json.h"
#include "plan/optimize.h"
#include "plan/stored_expression.h"

Status alter_read_rows(Alter *alter, Bound *out)
{
    Binder *binder = &alter->write.command->binder;
    TRY(transaction_record_read(alter->write.transaction, NULL, alter->error));
    TRY(bind_table(binder, &alter->statement->name, NULL, out));
    return name_table_columns(binder, alter->write.snapshot->metadata.schema, &out->plan->outputs,
                              &out->columns);
}

Status alter_check_rows(Alter *alter, const Bound *rows, Check check)
{
    Planner *planner = alter->write.planner;
    NEED(check.condition && check.message);
    TRY(append_used_columns(planner, &check.shown, check.condition, &rows->plan->outputs));
    Plan *plan = plan_keep(planner, plan_check(planner, rows->plan, check), &check.shown);
    NEED(plan && (plan = optimize(planner, plan)));
    return execute_for_receiver(alter->write.command->execution, plan, NULL);
}

Status alter_list_parameter(Alter *alter, const char *key, const NameList *names)
{
    Buffer json = {.memory = alter->arena->memory};
    json_begin_array(&json);
    for (uint32_t i = 0; i < names->count; i++) {
        json_write_string(&json, text_of(names->items[i]));
    }
    json_end_array(&json);
    return write_parameter(&alter->write, key, buffer_finish(&json, alter->arena, alter->error));
}

static Status check_is_users(Alter *alter, const char *key)
{
    if (!table_property_is_internal(key) && strcmp(key, "location") != 0 &&
        strcmp(key, "provider") != 0) {
        return STATUS_OK;
    }
    return FAIL(alter->error, ERROR_DELTA_CANNOT_MODIFY_TABLE_PROPERTY,
                "the table property %s cannot be set or unset", key);
}

/* Files that exist can only go from no mapping to mapping by name, where they keep their names. */
static Status adopt_properties(Alter *alter)
{
    const MappingMode from = column_mapping_mode(&alter->write.snapshot->metadata);
    const MappingMode to = column_mapping_mode(&alter->metadata);
    if (from == MAPPING_NONE && to == MAPPING_BY_NAME) {
        TRY(column_mapping_adopt_names(&alter->metadata.schema, alter->arena, alter->error));
    } else if (from != to) {
        error_set(alter->error, ERROR_DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE,
                  MAPPING_MODE_KEY " can be changed only from 'none' to 'name'");
        error_hint(alter->error, "CREATE OR REPLACE TABLE ... AS SELECT can give it any mode.");
        return STATUS_FAILED;
    }
    return transaction_set_metadata(alter->write.transaction, &alter->metadata, alter->error);
}

static Status set_properties(Alter *alter)
{
    Metadata *metadata = &alter->metadata;
    const Properties *given = &alter->statement->properties;
    for (uint32_t i = 0; i < given->count; i++) {
        TRY(check_is_users(alter, given->items[i].key));
        if (!constraint_name(given->items[i].key)) continue;
        return FAIL(alter->error, ERROR_DELTA_ADD_CONSTRAINTS,
                    "use ALTER TABLE ... ADD CONSTRAINT, which checks the rows that exist");
    }
    Properties checked;
    TRY(table_properties_check(given, &metadata->configuration, alter->arena, &checked,
                               alter->error));
    TRY(write_properties_parameter(&alter->write, &checked));
    const char *comment = properties_get(&checked, "comment");
    if (comment) metadata->description = comment;
    properties_remove(&checked, "comment");
    TRY(properties_merge(&metadata->configuration, &checked, alter->arena, alter->error));
    TRY(adopt_properties(alter));
    /* A value that no write can follow would also stop the ALTER that is to mend it. */
    NEED(table_files_create(alter->write.command->runtime, alter->write.transaction,
                            FILES_OF_NEW_ROWS, alter->arena, alter->error));
    return STATUS_OK;
}

/* Only Delta's own keys are the same in any case. */
static void remove_property(Properties *properties, const char *key)
{
    for (uint32_t i = properties->count; i--;) {
        const char *held = properties->items[i].key;
        if (text_starts_with(text_of(held), "delta.") ? name_equal(held, key)
                                                      : strcmp(held, key) == 0) {
            properties_remove(properties, held);
        }
    }
}

/* As in Spark, a key that the table lacks is no error, even without IF EXISTS. */
static Status unset_properties(Alter *alter)
{
    const NameList *keys = &alter->alteration->keys;
    for (uint32_t i = 0; i < keys->count; i++) {
        TRY(check_is_users(alter, keys->items[i]));
        if (strcmp(keys->items[i], "comment") == 0) alter->metadata.description = NULL;
        remove_property(&alter->metadata.configuration, keys->items[i]);
    }
    TRY(alter_list_parameter(alter, "properties", keys));
    TRY(write_parameter(&alter->write, "ifExists", "true"));
    return adopt_properties(alter);
}

static const char *constraint_key(Alter *alter)
{
    char *key =
        arena_printf(alter->arena, alter->error, CONSTRAINT_PREFIX "%s", alter->alteration->name);
    for (char *letter = key; letter && *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    }
    return key;
}

static Status add_constraint(Alter *alter)
{
    Write *write = &alter->write;
    const char *name = alter->alteration->name, *sql = alter->alteration->condition;
    const char *key = constraint_key(alter);
    NEED(key);
    if (!*name || name_equal(name, "__CHAR_VARCHAR_STRING_LENGTH_CHECK__")) {
        return FAIL(alter->error, ERROR_DELTA_INVALID_CONSTRAINT_NAME,
                    "a constraint cannot be named `%s`", name);
    }
    const char *existing = properties_get_folded(&alter->metadata.configuration, key);
    if (existing) {
        return FAIL(alter->error, ERROR_DELTA_CONSTRAINT_ALREADY_EXISTS,
                    "the constraint %s exists already, as (%s)", name, existing);
    }
    Bound rows;
    TRY(alter_read_rows(alter, &rows));
    const Expr *condition = bind_stored_expression(&write->command->binder, &rows.columns, sql);
    NEED(condition);
    if (condition->type->id != TYPE_BOOLEAN) {
        return FAIL(alter->error, ERROR_DELTA_NON_BOOLEAN_CHECK_CONSTRAINT,
                    "the constraint %s (%s) is %s, not boolean", name, sql,
                    type_name(condition->type).text);
    }
    TRY(properties_set(&alter->metadata.configuration, key, sql, alter->arena, alter->error));
    TRY(transaction_set_metadata(write->transaction, &alter->metadata, alter->error));
    NEED(rules_of(write));
    TRY(alter_check_rows(
        alter, &rows,
        (Check){condition, ERROR_DELTA_NEW_CHECK_CONSTRAINT_VIOLATION,
                arena_printf(alter->arena, alter->error,
                             "a row of the table breaks the new constraint %s (%s)", name, sql)}));
    TRY(write_parameter(write, "name", name));
    return write_parameter(write, "expr", sql);
}

static Status drop_constraint(Alter *alter)
{
    const char *key = constraint_key(alter);
    NEED(key);
    const char *sql = properties_get_folded(&alter->metadata.configuration, key);
    if (!sql && !alter->statement->if_exists) {
        return FAIL(alter->error, ERROR_DELTA_CONSTRAINT_DOES_NOT_EXIST,
                    "the table has no constraint %s", alter->alteration->name);
    }
    remove_property(&alter->metadata.configuration, key);
    TRY(write_parameter(&alter->write, "name", alter->alteration->name));
    if (sql) TRY(write_parameter(&alter->write, "expr", sql));
    TRY(write_parameter(&alter->write, "existed", sql ? "true" : "false"));
    return transaction_set_metadata(alter->write.transaction, &alter->metadata, alter->error);
}

static Status cluster_by(Alter *alter)
{
    Write *write = &alter->write;
    if (alter->metadata.partition_columns.count) {
        return FAIL(alter->error,
                    ERROR_DELTA_ALTER_TABLE_CLUSTER_BY_ON_PARTITIONED_TABLE_NOT_ALLOWED,
                    "a partitioned table cannot be clustered; OPTIMIZE ... ZORDER BY can order it");
    }
    ClusterKeys before, after;
    TRY(clustering_keys(write->snapshot, alter->arena, &before, alter->error));
    TRY(write_clustering(write, &alter->statement->clustered_by, &after));
    TRY(write_parameter(write, "oldClusteringColumns", join_keys(write->command, &before, ",")));
    return write_parameter(write, "newClusteringColumns", join_keys(write->command, &after, ","));
}

static Status rename_table(Command *command, const Statement *statement)
{
    Binder *binder = &command->binder;
    const Name *new_name = &statement->alteration->new_name;
    ResolvedName from, to = {0};
    TRY(bind_name(binder, &statement->name, true, &from));
    if (new_name->parts.count > 1) TRY(bind_stored_name(binder, new_name, false, &to));
    if (from.is_path || from.is_temporary || to.is_path ||
        (to.entry.database && strcmp(to.entry.database, from.entry.database) != 0)) {
        return BIND_FAIL(binder, statement->name.position, ERROR_UNSUPPORTED_FEATURE,
                         "RENAME TO gives a stored table or view another name in its database");
    }
    return catalog_rename(command_catalog(command), &from.entry, name_last(new_name),
                          command->arena, command->error);
}

Status command_alter_table(Command *command, const Statement *statement)
{
    static const struct {
        const char *operation;
        Status (*run)(Alter *alter);
    } actions[] = {
        [ALTER_ADD_COLUMNS] = {"ADD COLUMNS", alter_columns},
        [ALTER_RENAME_COLUMN] = {"RENAME COLUMN", alter_columns},
        [ALTER_DROP_COLUMNS] = {"DROP COLUMNS", alter_columns},
        [ALTER_CHANGE_COLUMNS] = {"CHANGE COLUMNS", alter_columns},
        [ALTER_SET_PROPERTIES] = {"SET TBLPROPERTIES", set_properties},
        [ALTER_UNSET_PROPERTIES] = {"UNSET TBLPROPERTIES", unset_properties},
        [ALTER_CREATE_BLOOM_INDEX] = {"CREATE BLOOMFILTER INDEX", alter_create_bloom_index},
        [ALTER_DROP_BLOOM_INDEX] = {"DROP BLOOMFILTER INDEX", alter_drop_bloom_index},
        [ALTER_ADD_CONSTRAINT] = {"ADD CONSTRAINT", add_constraint},
        [ALTER_DROP_CONSTRAINT] = {"DROP CONSTRAINT", drop_constraint},
        [ALTER_CLUSTER_BY] = {"CLUSTER BY", cluster_by},
    };
    const AlterationKind kind = statement->alteration->kind;
    if (kind == ALTER_RENAME_TABLE) return rename_table(command, statement);
    if (kind == ALTER_DROP_FEATURE) return command_drop_feature(command, statement);
    Alter alter = {.statement = statement,
                   .alteration = statement->alteration,
                   .arena = command->arena,
                   .error = command->error};
    TRY(write_begin_on(command, statement, actions[kind].operation, &alter.write));
    if (actions[kind].run == alter_columns)
        TRY(check_is_no_view(command, alter.write.snapshot, &statement->name));
    alter.metadata = *alter.write.metadata;
    TRY(properties_detach(&alter.metadata.configuration, alter.arena, alter.error));
    TRY(actions[kind].run(&alter));
    return write_commit(&alter.write);
}
