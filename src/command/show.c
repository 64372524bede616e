/* show.c: SHOW CATALOGS, DATABASES, TABLES, VIEWS and TBLPROPERTIES. */
#include "command/catalog_names.h"

#include "command/result.h"
#include "expr/usage.h"

#include <stdlib.h>

/* `*` stands for any run of characters. Letter case makes no difference. */
static bool matches_choice(Text pattern, Text name)
{
    for (bool after_star = false;; after_star = true) {
        const char *star = memchr(pattern.data, '*', pattern.length);
        const Text piece = {pattern.data, star ? (size_t)(star - pattern.data) : pattern.length};
        if (piece.length > name.length) return false;
        const size_t last = name.length - piece.length;
        size_t start = after_star && !star ? last : 0;
        while (!text_equal_folded(piece, text_slice(name, start, start + piece.length))) {
            if (!after_star || start++ == last) return false;
        }
        if (!star) return start == last;
        name = text_slice(name, start + piece.length, name.length);
        pattern = text_slice(pattern, piece.length + 1, pattern.length);
    }
}

bool show_pattern_matches(const char *pattern, const char *name)
{
    while (pattern) {
        const Text choice = {pattern, strcspn(pattern, "|")};
        if (matches_choice(text_trim(choice), text_of(name))) return true;
        if (!pattern[choice.length]) return false;
        pattern += choice.length + 1;
    }
    return true;
}

Status command_show_databases(Command *command, const Statement *statement)
{
    const Name *catalog = &statement->name;
    if (catalog->parts.count && !catalog_has_name(name_last(catalog))) {
        return BIND_FAIL(&command->binder, catalog->position, ERROR_SCHEMA_NOT_FOUND,
                         "there is no catalog `%s`", name_last(catalog));
    }
    EntryList entries;
    TRY(catalog_list(command_catalog(command), NULL, command->arena, &entries, command->error));
    Result result = result_begin(command, "namespace STRING");
    for (uint32_t i = 0; i < entries.count; i++) {
        const char *name = entries.items[i].database;
        if (show_pattern_matches(statement->pattern, name)) result_string(&result, name);
    }
    return result_finish(&result);
}

Status command_show_catalogs(Command *command, const Statement *statement)
{
    Result result = result_begin(command, "catalog STRING");
    if (show_pattern_matches(statement->pattern, CATALOG_NAME))
        result_string(&result, CATALOG_NAME);
    return result_finish(&result);
}

static void append_detail(Buffer *text, const char *key, const char *value)
{
    if (value) buffer_printf(text, "%s: %s\n", key, value);
}

/* The lines of Spark's that silt knows the values of. */
static const char *spell_information(Command *command, const CatalogEntry *entry)
{
    const ResolvedName table = {*entry,
                                .format = entry->format ? file_format_find(entry->format) : NULL};
    Metadata metadata = {.description = entry->comment, .configuration = entry->properties};
    if (entry_is_table(entry)) TRY_OR_NULL(table_definition(command, &table, &metadata));
    const char *location = entry->location;
    TRY_OR_NULL(hide_location_secrets(command, &location));
    const char *parts[] = {entry->database, entry->name};
    const Name name = {{parts + !entry->database, entry->database ? 2 : 1}, -1};
    const Type *columns = columns_of(command, &name);
    const char *properties = columns ? spell_properties(command, &metadata.configuration) : NULL;
    Buffer *text = properties ? buffer_create(command->arena, command->error) : NULL;
    if (!text) return NULL;
    append_detail(text, "Catalog", entry->database ? CATALOG_NAME : NULL);
    append_detail(text, "Database", entry->database);
    append_detail(text, "Table", entry->name);
    append_detail(text, "Type", entry_type_name(entry));
    append_detail(text, "Provider", entry->format || entry->sql ? entry->format : "delta");
    append_detail(text, "Comment", metadata.description);
    append_detail(text, "View Text", entry->sql);
    append_detail(text, "Table Properties", metadata.configuration.count ? properties : NULL);
    append_detail(text, "Location", location);
    const PositionList *keys = &metadata.partition_columns;
    for (uint32_t i = 0; i < keys->count; i++) {
        buffer_printf(text, "%s`%s`%s", i ? ", " : "Partition Columns: [",
                      columns->fields[keys->items[i]].name, i + 1 == keys->count ? "]\n" : "");
    }
    buffer_print(text, "Schema: root\n");
    for (uint32_t i = 0; i < columns->field_count; i++) {
        const Field *field = &columns->fields[i];
        buffer_printf(text, " |-- %s: ", field->name);
        type_format(field->type, text);
        buffer_printf(text, " (nullable = %s)\n", field->not_null ? "false" : "true");
    }
    return buffer_finish(text, command->arena, command->error);
}

static Status show_entries(Command *command, const Statement *statement, const char *columns,
                           bool only_views)
{
    CatalogEntry database;
    TRY(find_database(command, &statement->name, true, &database));
    EntryList stored;
    TRY(catalog_list(command_catalog(command), database.database, command->arena, &stored,
                     command->error));
    const EntryList *const lists[] = {&stored, &command->session->environment.temporary_views};
    Result result = result_begin(command, columns);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const bool is_temporary = lists[i] != &stored;
        for (uint32_t j = 0; j < lists[i]->count; j++) {
            const CatalogEntry *entry = &lists[i]->items[j];
            if (only_views && entry->kind != ENTRY_VIEW) continue;
            if (!show_pattern_matches(statement->pattern, entry->name)) continue;
            result_string(&result, is_temporary ? "" : entry->database);
            result_string(&result, entry->name);
            result_integer(&result, is_temporary);
            if (!statement->extended) continue;
            const char *information = spell_information(command, entry);
            NEED(information);
            result_string(&result, information);
        }
    }
    return result_finish(&result);
}

Status command_show_tables(Command *command, const Statement *statement)
{
    return show_entries(
        command, statement,
        statement->extended
            ? "namespace STRING, tableName STRING, isTemporary BOOLEAN, information STRING"
            : "namespace STRING, tableName STRING, isTemporary BOOLEAN",
        false);
}

Status command_show_views(Command *command, const Statement *statement)
{
    return show_entries(command, statement,
                        "namespace STRING, viewName STRING, isTemporary BOOLEAN", true);
}

Status command_show_properties(Command *command, const Statement *statement)
{
    ResolvedName found;
    TRY(bind_name(&command->binder, &statement->name, true, &found));
    Properties properties = found.entry.properties;
    if (has_definition(&found)) {
        Metadata metadata;
        TRY(table_definition(command, &found, &metadata));
        properties = metadata.configuration;
    }
    TRY(hide_secrets(command, &properties));
    Property wanted = {statement->key};
    if (wanted.key) {
        wanted.value = properties_get(&properties, wanted.key);
        if (!wanted.value) {
            NEED(wanted.value = arena_printf(command->arena, command->error,
                                             "Table %s does not have property: %s",
                                             name_last(&statement->name), wanted.key));
        }
        properties = (Properties){&wanted, 1};
    }
    Result result = result_begin(command, "key STRING, value STRING");
    for (uint32_t i = 0; i < properties.count; i++) {
        result_string(&result, properties.items[i].key);
        result_string(&result, properties.items[i].value);
    }
    return result_finish(&result);
}

static int compare_function_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static Status append_user_functions(Command *command, const Statement *statement, NameList *names)
{
    const EntryList *temporary = &command->session->environment.temporary_functions;
    for (uint32_t i = 0; i < temporary->count; i++) {
        const char *name = temporary->items[i].name;
        if (name_list_find(names, name) < 0)
            TRY(LIST_APPEND(command->arena, command->error, names, name));
    }
    CatalogEntry database;
    TRY(find_database(command, &statement->name, true, &database));
    EntryList stored;
    TRY(catalog_list_functions(command_catalog(command), database.database, command->arena, &stored,
                               command->error));
    for (uint32_t i = 0; i < stored.count; i++) {
        const char *name = arena_printf(command->arena, command->error, CATALOG_NAME ".%s.%s",
                                        database.database, stored.items[i].name);
        NEED(name);
        TRY(LIST_APPEND(command->arena, command->error, names, name));
    }
    return STATUS_OK;
}

static Status append_built_in_functions(Command *command, NameList *names)
{
    const TableFunction *function;
    for (size_t i = 0; (function = table_function_at(&command->binder, i)); i++) {
        TRY(LIST_APPEND(command->arena, command->error, names, function->usage.names));
    }
    return function_names(names, command->arena, command->error);
}

Status command_show_functions(Command *command, const Statement *statement)
{
    NameList names = {0};
    if (statement->kind != STATEMENT_SHOW_USER_FUNCTIONS)
        TRY(append_built_in_functions(command, &names));
    if (statement->kind != STATEMENT_SHOW_SYSTEM_FUNCTIONS)
        TRY(append_user_functions(command, statement, &names));
    if (names.count) qsort(names.items, names.count, sizeof *names.items, compare_function_names);
    Result result = result_begin(command, "function STRING");
    for (uint32_t i = 0; i < names.count; i++) {
        const char *dot = strrchr(names.items[i], '.');
        if (show_pattern_matches(statement->pattern, dot ? dot + 1 : names.items[i]))
            result_string(&result, names.items[i]);
    }
    return result_finish(&result);
}
