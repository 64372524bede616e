/* transaction_state.h: what the files that implement transaction.h share. */
#ifndef SILT_DELTA_TRANSACTION_STATE_H
#define SILT_DELTA_TRANSACTION_STATE_H

#include "delta/deletion_vector.h"
#include "delta/log_entry.h"
#include "delta/transaction.h"

#include <pthread.h>

struct Transaction {
    Runtime *runtime;
    const char *folder;
    const Snapshot *snapshot; /* NULL for a new table. */

    Protocol protocol;
    Metadata metadata;
    bool sets_protocol;
    bool sets_metadata;

    bool keeps_data; /* It only rearranges rows. */
    bool reads_all;
    bool must_be_next; /* Any commit after its snapshot is a conflict. */
    ExprList read_predicates;
    ApplicationList applications;
    DomainList domains;
    TextMap cube_tags; /* For new files, if they are clustered. */

    /* The files of its outcomes, if it has any. They may be in a commit already; see split.h. */
    const FileSet *outcome_files;

    /* The log may name the new files, so they must stay. */
    bool may_have_committed;

    pthread_mutex_t lock; /* Guards what follows. */
    Arena *arena;
    LIST(FileAction *) adds;
    FileActionList change_files;
    VectorFile vectors; /* Those that are not stored yet. */
    NameList new_files; /* Store paths. */
    FileActionList removed;
    uint8_t *is_removed; /* A byte per file of the snapshot. */
};

/* transaction_set_metadata, for metadata that is valid in itself. */
MUST_CHECK Status transaction_adopt_metadata(Transaction *transaction, Metadata metadata,
                                             Error *error);

/* As transaction_begin, but for any table that can be read. */
MUST_CHECK Status transaction_begin_reading(const Snapshot *snapshot, Arena *arena,
                                            Transaction **out, Error *error);

/* Replaces a text that is not null by a copy. */
MUST_CHECK Status text_keep(Text *text, Arena *arena, Error *error);

/* Appends a copy of `add`, which borrows what that points to. The caller holds the lock. */
MUST_CHECK Status transaction_append_add(Transaction *transaction, const FileAction *add,
                                         Error *error);

/* The statistics of a file with these `zones`, as JSON in `scratch`. */
MUST_CHECK Status transaction_spell_statistics(const Transaction *transaction, const Zones *zones,
                                               Arena *scratch, Text *out, Error *error);

/* Writes the file that holds the new deletion vectors, if there are any. */
MUST_CHECK Status transaction_store_vectors(Transaction *transaction, Error *error);

/* If the transaction enables row tracking, adds the files without row ids once more. */
MUST_CHECK Status transaction_backfill_row_ids(Transaction *transaction, Error *error);

/* A version of the log, and what a commit there takes over from those before it. */
typedef struct {
    int64_t version;
    int64_t last_row_id;
    int64_t millis; /* Set by commit_content_write. */
} CommitPlace;

/* The place right after the transaction's snapshot. */
MUST_CHECK Status commit_place_first(const Transaction *transaction, Arena *scratch,
                                     CommitPlace *out, Error *error);

/* Moves on, since `winner` has taken the place. */
MUST_CHECK Status commit_place_pass(CommitPlace *place, const LogEntry *winner, Arena *scratch,
                                    Error *error);

/* Appends the lines of the commit, as they must be at `place`. */
MUST_CHECK Status commit_content_write(const Transaction *transaction, const Operation *operation,
                                       const char *id, CommitPlace *place, Arena *scratch,
                                       Buffer *out, Error *error);

/* Appends only the protocol, the metadata and the files, with nothing that depends on a place. */
void commit_content_draft(const Transaction *transaction, Buffer *out);

/* Whether the table lets a commit follow blind appends that it did not see. */
bool is_write_serializable(const Metadata *metadata);

/* Fails if `winner`, which was committed as `version` after the transaction began, could have
 * changed its outcome. */
MUST_CHECK Status conflicts_check(const Transaction *transaction, const LogEntry *winner,
                                  int64_t version, Arena *scratch, Error *error);

/* The protocol lets no add have a deletion vector unless it gives its number of rows. */
MUST_CHECK Status add_check_vector(const FileAction *add, Error *error);

#endif
