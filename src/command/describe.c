/* describe.c: DESCRIBE TABLE and DESCRIBE QUERY, in Spark's layout. */
#include "command/catalog_names.h"

#include "command/cluster_keys.h"
#include "command/result.h"
#include "delta/schema_edit.h"
#include "sql/parse.h"
#include "sql/redact.h"

#define DESCRIBE_COLUMNS "col_name STRING, data_type STRING, comment STRING"

Status hide_secrets(Command *command, Properties *properties)
{
    Properties shown = {0};
    for (uint32_t i = 0; i < properties->count; i++) {
        Property pair = properties->items[i];
        if (pair.value)
            NEED(pair.value = redact_value(pair.key, pair.value, command->arena, command->error));
        TRY(LIST_APPEND(command->arena, command->error, &shown, pair));
    }
    *properties = shown;
    return STATUS_OK;
}

Status hide_location_secrets(Command *command, const char **location)
{
    if (*location) NEED(*location = redact_value("", *location, command->arena, command->error));
    return STATUS_OK;
}

const char *spell_properties(Command *command, const Properties *properties)
{
    Properties shown = *properties;
    TRY_OR_NULL(hide_secrets(command, &shown));
    Buffer text = {.memory = command->arena->memory};
    buffer_append_byte(&text, '[');
    for (uint32_t i = 0; i < shown.count; i++) {
        buffer_printf(&text, "%s%s=%s", i ? "," : "", shown.items[i].key, shown.items[i].value);
    }
    buffer_append_byte(&text, ']');
    return buffer_finish(&text, command->arena, command->error);
}

static void add_row(Result *result, const char *name, const char *type, const char *comment)
{
    result_string(result, name);
    result_string(result, type);
    result_string(result, comment);
}

const char *spell_column_type(Command *command, const Field *field)
{
    const char *type;
    TRY_OR_NULL(field_note(field, CHAR_TYPE_KEY, command->arena, &type, command->error));
    if (type) return type;
    Buffer text = {.memory = command->arena->memory};
    type_format(field->type, &text);
    return buffer_finish(&text, command->arena, command->error);
}

static Status find_described(Command *command, const Name *name, ResolvedName *out)
{
    if (!is_in_information_schema(name)) return bind_name(&command->binder, name, true, out);
    *out = (ResolvedName){{ENTRY_VIEW, INFORMATION_SCHEMA, name_last(name)}};
    return STATUS_OK;
}

const Type *columns_of(Command *command, const Name *name)
{
    ResolvedName found;
    TRY_OR_NULL(find_described(command, name, &found));
    if (has_definition(&found)) {
        Metadata metadata;
        return table_definition(command, &found, &metadata) == STATUS_OK ? metadata.schema : NULL;
    }
    Bound bound;
    TRY_OR_NULL(bind_table(&command->binder, name, NULL, &bound));
    FieldList fields = {0};
    for (uint32_t i = 0; i < bound.columns.count; i++) {
        const NamedColumn *column = &bound.columns.items[i];
        if (column->is_hidden) continue;
        TRY_OR_NULL(LIST_APPEND(command->arena, command->error, &fields,
                                (Field){column->name, column->value->type}));
    }
    return type_nested(TYPE_STRUCT, fields.items, fields.count, command->arena, command->error);
}

static Status add_column(Result *result, const Field *field)
{
    Command *command = result->command;
    const char *type = spell_column_type(command, field);
    NEED(type);
    const char *comment;
    TRY(field_note(field, "comment", command->arena, &comment, command->error));
    add_row(result, field->name, type, comment);
    return STATUS_OK;
}

static Status add_columns(Result *result, const Type *schema)
{
    NEED(schema);
    for (uint32_t i = 0; i < schema->field_count; i++) {
        TRY(add_column(result, &schema->fields[i]));
    }
    return STATUS_OK;
}

/* `details` follow the name; those without a value are left out. */
static Status add_details(Result *result, const ResolvedName *found, const Property *details,
                          size_t count, const Properties *properties)
{
    Command *command = result->command;
    const CatalogEntry *entry = &found->entry;
    const char *name = found->is_path ? entry->location
                       : found->is_temporary
                           ? entry->name
                           : arena_printf(command->arena, command->error, CATALOG_NAME ".%s.%s",
                                          entry->database, entry->name);
    const char *spelled = name ? spell_properties(command, properties) : NULL;
    NEED(spelled);
    TRY(hide_location_secrets(command, &name));
    add_row(result, "", "", "");
    add_row(result, "# Detailed Table Information", "", "");
    add_row(result, "Name", name, "");
    for (size_t i = 0; i < count; i++) {
        if (details[i].value) add_row(result, details[i].key, details[i].value, "");
    }
    add_row(result, "Table Properties", spelled, "");
    return STATUS_OK;
}

static Status add_clustering(Result *result, const ResolvedName *found)
{
    ClusterKeys keys;
    NameList names;
    TRY(table_keys(result->command, found, &keys));
    TRY(spell_keys(result->command, &keys, &names));
    if (keys.count) {
        add_row(result, "# Clustering Information", "", "");
        add_row(result, "# col_name", "data_type", "comment");
    }
    for (uint32_t i = 0; i < keys.count; i++) {
        Field field = *keys.items[i].field;
        field.name = names.items[i];
        TRY(add_column(result, &field));
    }
    return STATUS_OK;
}

static Status describe_stored(Result *result, const Statement *statement, const ResolvedName *found)
{
    Command *command = result->command;
    Metadata definition;
    TRY(table_definition(command, found, &definition));
    const Metadata *metadata = &definition;
    TRY(add_columns(result, metadata->schema));
    if (metadata->partition_columns.count) {
        add_row(result, "# Partition Information", "", "");
        add_row(result, "# col_name", "data_type", "comment");
    }
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        TRY(add_column(result, &metadata->schema->fields[metadata->partition_columns.items[i]]));
    }
    TRY(add_clustering(result, found));
    if (!statement->extended) return STATUS_OK;

    const char *options = spell_properties(command, &found->entry.options);
    NEED(options);
    const char *location = found->entry.location;
    TRY(hide_location_secrets(command, &location));
    const Property details[] = {
        {"Type", entry_type_name(&found->entry)},
        {"Comment", metadata->description},
        {"Location", location},
        {"Provider", found->format ? found->format->name : "delta"},
        {"Storage Properties", found->entry.options.count ? options : NULL},
    };
    return add_details(result, found, details, COUNT_OF(details), &metadata->configuration);
}

/* A view, or files by their path. */
static Status describe_other(Result *result, const Statement *statement, const ResolvedName *found)
{
    TRY(add_columns(result, columns_of(result->command, &statement->name)));
    if (!statement->extended) return STATUS_OK;

    const CatalogEntry *entry = &found->entry;
    const char *location = entry->location;
    TRY(hide_location_secrets(result->command, &location));
    const Property details[] = {
        {"Type", entry_type_name(entry)}, {"Comment", entry->comment},
        {"Location", location},           {"Provider", found->format ? found->format->name : NULL},
        {"View Text", entry->sql},
    };
    return add_details(result, found, details, COUNT_OF(details), &entry->properties);
}

Status command_describe_table(Command *command, const Statement *statement)
{
    ResolvedName found;
    TRY(find_described(command, &statement->name, &found));
    Result result = result_begin(command, DESCRIBE_COLUMNS);
    TRY((has_definition(&found) ? describe_stored : describe_other)(&result, statement, &found));
    return result_finish(&result);
}

Status command_describe_query(Command *command, const Statement *statement)
{
    const Plan *plan = bind_query(&command->binder, statement->query);
    NEED(plan);
    Result result = result_begin(command, DESCRIBE_COLUMNS);
    TRY(add_columns(&result, plan_schema(&command->binder.planner, plan)));
    return result_finish(&result);
}
