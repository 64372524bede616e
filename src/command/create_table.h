/* create_table.h: the steps of CREATE TABLE that other statements share. */
#ifndef SILT_COMMAND_CREATE_TABLE_H
#define SILT_COMMAND_CREATE_TABLE_H

#include "command/write.h"

/* Gives `entry` its folder, whether or not the name is taken. */
MUST_CHECK Status table_locate(Command *command, const Statement *statement, CatalogEntry *entry);

/* Begins the table's first version, or one that replaces all of `snapshot`. It has the columns of
 * `query`, or if that is NULL, those that the statement declares. */
MUST_CHECK Status table_write_begin(Command *command, const Statement *statement, const Plan *query,
                                    const CatalogEntry *entry, const Snapshot *snapshot,
                                    Write *out);

#endif
