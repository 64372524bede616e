/* drop.c: DROP TABLE and DROP VIEW. As in Spark, either drops a temporary view first. */
#include "command/catalog_names.h"

static Status drop(Command *command, const Statement *statement, bool wants_view)
{
    Binder *binder = &command->binder;
    const int32_t position = statement->name.position;
    ResolvedName found;
    TRY(bind_name(binder, &statement->name, !statement->if_exists, &found));
    const CatalogEntry *entry = &found.entry;
    if (found.is_path) {
        return BIND_FAIL(binder, position, ERROR_UNSUPPORTED_FEATURE,
                         "DROP takes a name, not a path; to be rid of %s, delete its files",
                         entry->location);
    }
    if (found.is_temporary) session_unregister(command->session, entry->name);
    if (found.is_temporary || entry->kind == ENTRY_NONE) return STATUS_OK;
    if ((entry->kind == ENTRY_VIEW) != wants_view) {
        return BIND_FAIL(binder, position, ERROR_WRONG_COMMAND_FOR_OBJECT_TYPE,
                         "%s.%s is a %s; use DROP %s", entry->database, entry->name,
                         wants_view ? "table" : "view", wants_view ? "TABLE" : "VIEW");
    }
    return catalog_drop(command_catalog(command), entry, statement->purge, command->arena,
                        command->error);
}

Status command_drop_table(Command *command, const Statement *statement)
{
    return drop(command, statement, false);
}

Status command_drop_view(Command *command, const Statement *statement)
{
    return drop(command, statement, true);
}
