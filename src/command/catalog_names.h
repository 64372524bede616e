/* catalog_names.h: what the commands on databases, views and tables share. */
#ifndef SILT_COMMAND_CATALOG_NAMES_H
#define SILT_COMMAND_CATALOG_NAMES_H

#include "command/command.h"

static inline const Catalog *command_catalog(const Command *command)
{
    return &command->session->environment.catalog;
}

static inline const char *entry_type_name(const CatalogEntry *entry)
{
    return entry->kind == ENTRY_VIEW      ? "VIEW"
           : entry->kind == ENTRY_MANAGED ? "MANAGED"
                                          : "EXTERNAL";
}

/* A name of no parts is the current database (database.c). */
MUST_CHECK Status find_database(Command *command, const Name *name, bool must_exist,
                                CatalogEntry *out);

/* NULL if the session has none of that name (view.c). */
CatalogEntry *find_temporary_view(const Command *command, const char *name);

/* Gives a view, stored or temporary, the statement's query (view.c). */
MUST_CHECK Status redefine_view(Command *command, const Statement *statement, CatalogEntry *view);

/* Gives a view or a function its text, and what that text is to be read by (view.c). */
void note_definition(const Command *command, const char *sql, CatalogEntry *entry);

/* Copies one into a list of the session's, over `replaced` unless that is NULL (view.c). */
MUST_CHECK Status keep_temporary(Command *command, CatalogEntry *entry, EntryList *list,
                                 CatalogEntry *replaced);

/* Whether the pattern of a SHOW, such as "a*|b", takes the name. NULL takes all (show.c). */
bool show_pattern_matches(const char *pattern, const char *name);

/* The definition of a Delta table or a table of plain files, with the properties that are shown for
 * it (definition.c). */
MUST_CHECK Status table_definition(Command *command, const ResolvedName *table, Metadata *out);

/* Whether it is one of those, and not a view or plain files by their path. */
static inline bool has_definition(const ResolvedName *name)
{
    return entry_is_table(&name->entry) && !(name->is_path && name->format);
}

/* The columns of anything that a query can name, as a STRUCT (describe.c). */
MUST_CHECK const Type *columns_of(Command *command, const Name *name);

/* A column's type as DESCRIBE spells it (describe.c). */
MUST_CHECK const char *spell_column_type(Command *command, const Field *field);

/* Commits a clone to `folder`, over the table there if `replaced` is not NULL (clone.c). */
MUST_CHECK Status clone_table(Command *command, const Statement *statement, const char *folder,
                              const Snapshot *replaced);

/* Replaces the list by a copy without its secrets. (describe.c) */
MUST_CHECK Status hide_secrets(Command *command, Properties *properties);

/* Takes the secrets out of `*location`, which may be NULL. (describe.c) */
MUST_CHECK Status hide_location_secrets(Command *command, const char **location);

/* "[a=1,b=2]", without secrets. (describe.c) */
MUST_CHECK const char *spell_properties(Command *command, const Properties *properties);

/* A LOCATION as a store's path. One that silt could never reach is refused now. */
MUST_CHECK const char *resolve_location(Command *command, const char *typed);

#endif
