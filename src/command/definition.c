/* definition.c: what reads a table's definition back: CREATE TABLE LIKE, SHOW CREATE TABLE and SHOW
 * COLUMNS. */
#include "command/catalog_names.h"
#include "command/char_notes.h"
#include "command/cluster_keys.h"
#include "command/plain_table.h"
#include "command/result.h"
#include "delta/column_mapping.h"
#include "delta/identity.h"
#include "delta/schema_edit.h"
#include "delta/table_properties.h"
#include "delta/type_widening.h"
#include "sql/lexer.h"
#include "sql/parse.h"

#include <ctype.h>
#include <inttypes.h>

/* A table's properties with those that stand for its protocol, sorted by key. */
static Status shown_properties(Command *command, const Snapshot *snapshot, Properties *out)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    const Protocol *protocol = &snapshot->protocol;
    *out = (Properties){0};
    TRY(properties_merge(out, &snapshot->metadata.configuration, arena, error));
    TRY(properties_set(out, "delta.minReaderVersion",
                       arena_printf(arena, error, "%d", protocol->reader_version), arena, error));
    TRY(properties_set(out, "delta.minWriterVersion",
                       arena_printf(arena, error, "%d", protocol->writer_version), arena, error));
    for (uint32_t i = 0; i < protocol->writer_features.count; i++) {
        const char *key =
            arena_printf(arena, error, "delta.feature.%s", protocol->writer_features.items[i]);
        NEED(key);
        TRY(properties_set(out, key, "supported", arena, error));
    }
    properties_sort(out);
    return STATUS_OK;
}

Status table_definition(Command *command, const ResolvedName *table, Metadata *out)
{
    if (table->format) return plain_table_metadata(command, &table->entry, out);
    const Snapshot *snapshot = bind_snapshot_at(&command->binder, table->entry.location, NULL);
    NEED(snapshot);
    *out = snapshot->metadata;
    return shown_properties(command, snapshot, &out->configuration);
}

static Status forget_past(Field *field, void *context, Arena *arena, Error *error)
{
    (void)context, (void)arena, (void)error;
    properties_remove(&field->metadata, TYPE_CHANGES_KEY);
    properties_remove(&field->metadata, "delta.identity.highWaterMark");
    return STATUS_OK;
}

/* Puts into a CREATE TABLE what would make an empty table like this one. */
static Status define_like(Command *command, const Name *name, ResolvedName *found, Statement *out)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    TRY(bind_name(&command->binder, name, true, found));
    /* For anything else, this gives the error that says what it is. */
    if (!has_definition(found)) NEED(bind_snapshot(&command->binder, name, NULL));
    Metadata definition;
    TRY(table_definition(command, found, &definition));
    const Metadata *metadata = &definition;
    if (!out->format && found->format) {
        out->format = found->entry.format;
        if (!out->options.count) out->options = found->entry.options;
    }
    const Type *schema = metadata->schema;
    TRY(column_mapping_strip(&schema, arena, error));
    TRY(schema_edit_fields(&schema, forget_past, NULL, arena, error));
    for (uint32_t i = 0; i < schema->field_count; i++) {
        TRY(LIST_APPEND(arena, error, &out->fields, schema->fields[i]));
    }
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        TRY(LIST_APPEND(arena, error, &out->partitioned_by,
                        schema->fields[metadata->partition_columns.items[i]].name));
    }
    ClusterKeys keys = {0};
    if (!out->clustered_by.count) TRY(table_keys(command, found, &keys));
    for (uint32_t i = 0; i < keys.count; i++) {
        TRY(LIST_APPEND(arena, error, &out->clustered_by,
                        ((Name){keys.items[i].names, name->position})));
    }
    if (!out->comment) out->comment = metadata->description;
    const Properties all = metadata->configuration;
    const Properties given = out->properties;
    out->properties = (Properties){0};
    for (uint32_t i = 0; i < all.count; i++) {
        if (table_property_is_internal(all.items[i].key)) continue;
        TRY(LIST_APPEND(arena, error, &out->properties, all.items[i]));
    }
    return properties_merge(&out->properties, &given, arena, error);
}

Status command_create_table_like(Command *command, const Statement *statement)
{
    ResolvedName model;
    Statement create = *statement;
    TRY(define_like(command, &statement->like, &model, &create));
    return command_create_table(command, &create);
}

static Status spell_field(Command *command, const Field *field, Buffer *out);

static Status spell_type(Command *command, const Field *field, Buffer *out)
{
    const Type *type = field->type;
    const TypeId id = type->id;
    if (id != TYPE_STRUCT && id != TYPE_ARRAY && id != TYPE_MAP) {
        const size_t start = out->length;
        TRY(char_notes_spell_leaf(field, command->arena, out, command->error));
        for (size_t i = start; i < out->length; i++) {
            out->data[i] = (char)toupper((uint8_t)out->data[i]);
        }
        return STATUS_OK;
    }
    buffer_print(out, id == TYPE_STRUCT ? "STRUCT<" : id == TYPE_ARRAY ? "ARRAY<" : "MAP<");
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (i > 0) buffer_print(out, ", ");
        if (id == TYPE_STRUCT) {
            sql_quote_name(type->fields[i].name, out);
            buffer_print(out, ": ");
        }
        TRY((id == TYPE_STRUCT ? spell_field : spell_type)(command, &type->fields[i], out));
    }
    buffer_append_byte(out, '>');
    return STATUS_OK;
}

/* Leaves the clause out if `text` is NULL. */
static void spell_clause(const char *opening, const char *text, Buffer *out)
{
    if (!text) return;
    buffer_print(out, opening);
    sql_quote_string(text_of(text), out);
}

/* What follows a field's name. */
static Status spell_field(Command *command, const Field *field, Buffer *out)
{
    TRY(spell_type(command, field, out));
    if (field->not_null) buffer_print(out, " NOT NULL");
    const char *note;
    TRY(field_note(field, GENERATION_KEY, command->arena, &note, command->error));
    if (note) buffer_printf(out, " GENERATED ALWAYS AS (%s)", note);
    if (field_is_identity(field)) {
        Identity identity;
        TRY(identity_read(field, &identity, command->error));
        buffer_printf(out,
                      " GENERATED %s AS IDENTITY (START WITH %" PRId64 " INCREMENT BY %" PRId64 ")",
                      identity.allows_explicit_values ? "BY DEFAULT" : "ALWAYS", identity.start,
                      identity.step);
    }
    TRY(field_note(field, DEFAULT_KEY, command->arena, &note, command->error));
    if (note) buffer_printf(out, " DEFAULT %s", note);
    TRY(field_note(field, "comment", command->arena, &note, command->error));
    spell_clause(" COMMENT ", note, out);
    return STATUS_OK;
}

static void spell_names(const char *opening, const char *separator, const NameList *names,
                        Buffer *out)
{
    for (uint32_t i = 0; i < names->count; i++) {
        buffer_print(out, i == 0 ? opening : separator);
        sql_quote_name(names->items[i], out);
    }
    if (names->count) buffer_append_byte(out, ')');
}

static void spell_pairs(const char *opening, const Properties *properties, Buffer *out)
{
    for (uint32_t i = 0; i < properties->count; i++) {
        spell_clause(i == 0 ? opening : ",\n  ", properties->items[i].key, out);
        spell_clause(" = ", properties->items[i].value, out);
    }
    if (properties->count) buffer_append_byte(out, ')');
}

static void spell_stored_name(const CatalogEntry *entry, Buffer *out)
{
    sql_quote_name(entry->database, out);
    buffer_append_byte(out, '.');
    sql_quote_name(entry->name, out);
}

static void spell_view(const CatalogEntry *view, Buffer *out)
{
    buffer_print(out, "CREATE VIEW ");
    spell_stored_name(view, out);
    spell_names(" (\n  ", ",\n  ", &view->columns, out);
    spell_clause("\nCOMMENT ", view->comment, out);
    spell_pairs("\nTBLPROPERTIES (\n  ", &view->properties, out);
    buffer_printf(out, "\nAS %s", view->sql);
}

static Status spell_table(Command *command, const Name *name, ResolvedName *found, Buffer *out)
{
    Statement create = {0};
    TRY(define_like(command, name, found, &create));
    TRY(hide_secrets(command, &create.options));
    TRY(hide_secrets(command, &create.properties));
    const char *location = found->entry.location;
    TRY(hide_location_secrets(command, &location));
    if (found->is_path) {
        buffer_print(out, "CREATE TABLE delta.");
        sql_quote_name(location, out);
    } else {
        buffer_print(out, "CREATE TABLE " CATALOG_NAME ".");
        spell_stored_name(&found->entry, out);
    }
    for (uint32_t i = 0; i < create.fields.count; i++) {
        Field *column = &create.fields.items[i];
        TRY(char_notes_scatter(column, command->arena, command->error));
        buffer_print(out, i == 0 ? " (\n  " : ",\n  ");
        sql_quote_name(column->name, out);
        buffer_append_byte(out, ' ');
        TRY(spell_field(command, column, out));
    }
    buffer_printf(out, ")\nUSING %s", create.format ? create.format : "delta");
    spell_pairs("\nOPTIONS (\n  ", &create.options, out);
    spell_names("\nPARTITIONED BY (", ", ", &create.partitioned_by, out);
    ClusterKeys keys;
    TRY(table_keys(command, found, &keys));
    const char *key_names = join_keys(command, &keys, ", ");
    NEED(key_names);
    if (keys.count) buffer_printf(out, "\nCLUSTER BY (%s)", key_names);
    spell_clause("\nCOMMENT ", create.comment, out);
    if (!found->is_path && found->entry.kind == ENTRY_EXTERNAL) {
        spell_clause("\nLOCATION ", location, out);
    }
    spell_pairs("\nTBLPROPERTIES (\n  ", &create.properties, out);
    return STATUS_OK;
}

Status command_show_create_table(Command *command, const Statement *statement)
{
    ResolvedName found;
    TRY(bind_name(&command->binder, &statement->name, true, &found));
    Buffer *sql = buffer_create(command->arena, command->error);
    NEED(sql);
    if (found.entry.kind == ENTRY_VIEW && !found.is_temporary) {
        TRY(hide_secrets(command, &found.entry.properties));
        spell_view(&found.entry, sql);
    } else {
        TRY(spell_table(command, &statement->name, &found, sql));
    }
    buffer_append_byte(sql, '\n');
    TRY(buffer_check(sql, command->error));
    Result result = result_begin(command, "createtab_stmt STRING");
    result_text(&result, buffer_text(sql));
    return result_finish(&result);
}

Status command_show_columns(Command *command, const Statement *statement)
{
    const Type *columns = columns_of(command, &statement->name);
    NEED(columns);
    Result result = result_begin(command, "col_name STRING");
    for (uint32_t i = 0; i < columns->field_count; i++) {
        result_string(&result, columns->fields[i].name);
    }
    return result_finish(&result);
}
