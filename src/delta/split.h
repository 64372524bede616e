/* split.h: a statement's work on a table, in pieces that other processes can do.
 *
 * A split is some files of one version, with all that is needed to read them and to write new ones,
 * so whoever has it opens no log. An outcome is what a write on a split would have committed. Both
 * are JSON lines: a header, and then actions as a commit has them. Neither is meant to be stored,
 * so one of another format version is refused. */
#ifndef SILT_DELTA_SPLIT_H
#define SILT_DELTA_SPLIT_H

#include "delta/transaction.h"

/* Without `keeps_bounds`, the files' statistics are just their numbers of rows. */
MUST_CHECK Status split_write(const Snapshot *snapshot, const FileActionList *files,
                              bool keeps_bounds, Arena *scratch, Buffer *out, Error *error);

/* The table as if it had only those files. A transaction on it cannot commit. */
MUST_CHECK Status split_open(Runtime *runtime, Text split, Arena *arena, const Snapshot **out,
                             Error *error);

/* Takes the place of transaction_commit on a split. The new files stay from then on. */
MUST_CHECK Status outcome_write(Transaction *transaction, Buffer *out, Error *error);

typedef LIST(Text) OutcomeList;

/* The version that the split of an outcome was cut from. */
MUST_CHECK Status outcome_open_table(Runtime *runtime, Text outcome, Arena *arena,
                                     const Snapshot **out, Error *error);

/* Gives a transaction on that version their actions, once it has seen that every new file is there.
 * Should it not commit, they are left to VACUUM: an earlier commit may have had the same outcomes.
 */
MUST_CHECK Status transaction_take_outcomes(Transaction *transaction, const OutcomeList *outcomes,
                                            Error *error);

#endif
