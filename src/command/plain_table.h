/* plain_table.h: tables that are plain files under a name: CREATE TABLE … USING parquet and the
 * like.
 *
 * Such a table has no log. Each new file appears whole, a write that fails takes its files away
 * again, and an overwrite removes the old files only when all new ones are durable. But a write is
 * not atomic: a reader meanwhile, or after a crash, may see a part of it. */
#ifndef SILT_COMMAND_PLAIN_TABLE_H
#define SILT_COMMAND_PLAIN_TABLE_H

#include "command/write.h"

/* Makes `entry` stand for the files that a CREATE with USING describes: its format and options. */
MUST_CHECK Status plain_entry_define(Command *command, const Statement *statement,
                                     CatalogEntry *entry);

/* `metadata` is what the statement says of the table; `query` may be NULL. */
MUST_CHECK Status plain_table_create(Command *command, const Statement *statement,
                                     const Metadata *metadata, Plan *query, CatalogEntry *entry);

/* The columns, partitioning, comment and properties of such a table. */
MUST_CHECK Status plain_table_metadata(Command *command, const CatalogEntry *entry, Metadata *out);

/* In the place of write_begin. `*old` receives the files that the table has now. */
MUST_CHECK Status plain_write_begin(Command *command, const ResolvedName *table, const Source **old,
                                    Write *out);

/* In the place of write_commit. It removes the old files of the partitions for which `replaced`,
 * over the positions of the schema, is true; none if that is NULL. */
MUST_CHECK Status plain_write_finish(Write *write, const Source *old, const Expr *replaced);

/* Refuses a folder that is part of a Delta table, or holds one or the warehouse. `*out` receives
 * all that lies below it (write_directory.c). */
MUST_CHECK Status list_plain_folder(Command *command, const char *folder, FileList *out);

#endif
