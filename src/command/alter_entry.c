/* alter_entry.c: ALTER VIEW and ALTER DATABASE, which change only an entry of the catalog. */
#include "command/catalog_names.h"
#include "sql/ast_alter.h"

static Status put_properties(Command *command, const Statement *statement, CatalogEntry *entry)
{
    Properties *properties = &entry->properties;
    TRY(properties_merge(properties, &statement->properties, command->arena, command->error));
    const NameList *unset = &statement->alteration->keys;
    for (uint32_t i = 0; i < unset->count; i++) {
        properties_remove(properties, unset->items[i]);
        if (strcmp(unset->items[i], "comment") == 0) entry->comment = NULL;
    }
    const char *comment = properties_get(properties, "comment");
    if (comment) entry->comment = comment;
    properties_remove(properties, "comment");
    return catalog_put(command_catalog(command), entry, command->arena, command->error);
}

static Status rename_temporary(Command *command, const char *name, const Name *new_name)
{
    if (new_name->parts.count > 1) {
        return BIND_FAIL(&command->binder, new_name->position,
                         ERROR_TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS,
                         "a temporary view belongs to no database, so its name has one part");
    }
    if (find_temporary_view(command, name_last(new_name))) {
        return BIND_FAIL(&command->binder, new_name->position, ERROR_TABLE_OR_VIEW_ALREADY_EXISTS,
                         "`%s` already exists", name_last(new_name));
    }
    const char *kept =
        arena_text(&command->session->arena, text_of(name_last(new_name)), command->error);
    NEED(kept);
    find_temporary_view(command, name)->name = kept;
    return STATUS_OK;
}

Status command_alter_view(Command *command, const Statement *statement)
{
    Binder *binder = &command->binder;
    const Name *name = &statement->name;
    ResolvedName found;
    TRY(bind_name(binder, name, true, &found));
    CatalogEntry *view = &found.entry;
    if (view->kind != ENTRY_VIEW) {
        return BIND_FAIL(binder, name->position, ERROR_EXPECT_VIEW_NOT_TABLE,
                         "`%s` is a table; use ALTER TABLE", name_last(name));
    }
    if (statement->query) return redefine_view(command, statement, view);
    if (statement->alteration->kind == ALTER_RENAME_TABLE) {
        if (!found.is_temporary) return command_alter_table(command, statement);
        return rename_temporary(command, view->name, &statement->alteration->new_name);
    }
    if (!found.is_temporary) return put_properties(command, statement, view);
    return BIND_FAIL(binder, name->position, ERROR_EXPECT_PERMANENT_VIEW_NOT_TEMP,
                     "`%s` is temporary, so its properties cannot change", view->name);
}

Status command_alter_database(Command *command, const Statement *statement)
{
    CatalogEntry database;
    TRY(find_database(command, &statement->name, true, &database));
    if (strcmp(database.database, DEFAULT_DATABASE) != 0) {
        return put_properties(command, statement, &database);
    }
    return BIND_FAIL(&command->binder, statement->name.position, ERROR_UNSUPPORTED_FEATURE,
                     "the database " DEFAULT_DATABASE " has no comment and no properties");
}
