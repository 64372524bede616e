/* database.c: CREATE DATABASE, DROP DATABASE, DESCRIBE DATABASE and USE. */
#include "command/catalog_names.h"

#include "command/result.h"
#include "store/path.h"

Status find_database(Command *command, const Name *name, bool must_exist, CatalogEntry *out)
{
    const uint32_t count = name->parts.count;
    if (count > 2 || (count == 2 && !catalog_has_name(name->parts.items[0]))) {
        return BIND_FAIL(&command->binder, name->position, ERROR_SCHEMA_NOT_FOUND,
                         "a database's name has one part, and there is no catalog %s",
                         name->parts.items[0]);
    }
    const char *database = count ? name_last(name) : command->runtime->database;
    const Status status = (must_exist ? catalog_require : catalog_find)(
        command_catalog(command), database, NULL, command->arena, out, command->error);
    if (status != STATUS_OK && count) error_locate(command->error, name->position);
    return status;
}

const char *resolve_location(Command *command, const char *typed)
{
    Store *store = command->runtime->store;
    const char *path = path_resolve(typed, command->arena, command->error);
    if (!path || !store_is_remote(store, path)) return path;
    return store_true_path(store, path, command->arena, command->error) ? path : NULL;
}

Status command_create_database(Command *command, const Statement *statement)
{
    CatalogEntry entry;
    TRY(find_database(command, &statement->name, false, &entry));
    if (entry.kind != ENTRY_NONE) {
        if (statement->if_exists) return STATUS_OK;
        return BIND_FAIL(&command->binder, statement->name.position, ERROR_SCHEMA_ALREADY_EXISTS,
                         "the database %s already exists", entry.database);
    }
    entry.kind = ENTRY_DATABASE;
    entry.comment = statement->comment;
    entry.properties = statement->properties;
    if (statement->location) {
        NEED(entry.location = resolve_location(command, statement->location));
    }
    return catalog_put(command_catalog(command), &entry, command->arena, command->error);
}

Status command_drop_database(Command *command, const Statement *statement)
{
    const Catalog *catalog = command_catalog(command);
    CatalogEntry entry;
    TRY(find_database(command, &statement->name, !statement->if_exists, &entry));
    if (entry.kind == ENTRY_NONE) return STATUS_OK;
    if (strcmp(entry.database, DEFAULT_DATABASE) == 0) {
        return BIND_FAIL(&command->binder, statement->name.position, ERROR_UNSUPPORTED_FEATURE,
                         "the database " DEFAULT_DATABASE " cannot be dropped");
    }
    EntryList inside = {0};
    if (statement->cascade) {
        TRY(catalog_list_contents(catalog, entry.database, command->arena, &inside,
                                  command->error));
    }
    for (uint32_t i = 0; i < inside.count; i++) {
        TRY(runtime_check_canceled(command->runtime, command->error));
        TRY(catalog_drop(catalog, &inside.items[i], false, command->arena, command->error));
    }
    return catalog_drop(catalog, &entry, false, command->arena, command->error);
}

Status command_use_catalog(Command *command, const Statement *statement)
{
    const Name *name = &statement->name;
    if (name->parts.count == 1 && catalog_has_name(name_last(name))) {
        command->runtime->database = DEFAULT_DATABASE;
        return STATUS_OK;
    }
    return BIND_FAIL(&command->binder, name->position, ERROR_CATALOG_NOT_FOUND,
                     "there is no catalog `%s`; the one catalog is " CATALOG_NAME, name_last(name));
}

Status command_use(Command *command, const Statement *statement)
{
    CatalogEntry entry;
    TRY(find_database(command, &statement->name, false, &entry));
    if (entry.kind == ENTRY_NONE && statement->name.parts.count == 1 &&
        catalog_has_name(entry.database)) {
        return command_use_catalog(command, statement);
    }
    TRY(find_database(command, &statement->name, true, &entry));
    const char *name =
        arena_text(&command->session->arena, text_of(entry.database), command->error);
    NEED(name);
    command->runtime->database = name;
    return STATUS_OK;
}

Status command_describe_database(Command *command, const Statement *statement)
{
    CatalogEntry entry;
    TRY(find_database(command, &statement->name, true, &entry));
    TRY(hide_location_secrets(command, &entry.location));
    Property rows[] = {
        {"Catalog Name", CATALOG_NAME},
        {"Namespace Name", entry.database},
        {"Comment", entry.comment ? entry.comment : ""},
        {"Location", entry.location},
        {"Properties", spell_properties(command, &entry.properties)},
    };
    NEED(rows[COUNT_OF(rows) - 1].value);
    Result result = result_begin(command, "info_name STRING, info_value STRING");
    for (size_t i = 0; i < COUNT_OF(rows) - !statement->extended; i++) {
        result_string(&result, rows[i].key);
        result_string(&result, rows[i].value);
    }
    return result_finish(&result);
}
