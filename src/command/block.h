/* block.h: the statements between BEGIN and COMMIT.
 *
 * A block sees each table at the version at which it first met it, with its own changes on top. It
 * writes one table, and checks its reads of that one when it commits. With autocommit off, a change
 * of rows begins one. */
#ifndef SILT_COMMAND_BLOCK_H
#define SILT_COMMAND_BLOCK_H

#include "command/command.h"
#include "delta/transaction.h"

/* These two surround each statement, and do nothing outside a block. The first refuses a statement
 * that cannot take part; `sql` is its text. */
MUST_CHECK Status block_enter(Command *command, const Statement *statement, Text sql);
MUST_CHECK Status block_leave(Command *command);

/* Takes the place of transaction_commit within a block. */
MUST_CHECK Status block_take(Command *command, const Snapshot *snapshot, Transaction *transaction,
                             const Operation *operation);

/* Ends the block, if there is one, with a warning that gives `reason`, and deletes its files. */
void block_abandon(Session *session, const char *reason);

#endif
