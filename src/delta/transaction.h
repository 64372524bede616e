/* transaction.h: one atomic change to a table.
 *
 * A transaction gathers actions against a snapshot, and commits them as the next version. If others
 * committed first, it checks that their commits leave what it read and removed untouched, and takes
 * the version after theirs. So the table's history is serializable.
 *
 * It lives in the arena that it began with. If that is released before a commit, or after one that
 * surely failed, the data files that it added are deleted. Functions are for the statement's own
 * thread, unless they say otherwise. */
#ifndef SILT_DELTA_TRANSACTION_H
#define SILT_DELTA_TRANSACTION_H

#include "delta/row_set.h"
#include "delta/snapshot.h"
#include "expr/expr.h"

typedef struct Transaction Transaction;

/* Refuses a table that needs a writer feature that silt lacks. */
MUST_CHECK Status transaction_begin(const Snapshot *snapshot, Arena *arena, Transaction **out,
                                    Error *error);

/* For a new table. transaction_set_metadata must come next. */
MUST_CHECK Status transaction_begin_create(Runtime *runtime, const char *folder, Arena *arena,
                                           Transaction **out, Error *error);

/* For a folder of plain Parquet files, which gets no log. The transaction only names the new files,
 * and deletes them unless transaction_keep_files takes the place of the commit. */
MUST_CHECK Status transaction_begin_plain(Runtime *runtime, const char *folder,
                                          const Metadata *metadata, Arena *arena, Transaction **out,
                                          Error *error);
void transaction_keep_files(Transaction *transaction);

/* Checks the schema, the partition columns and the `delta.` properties, and raises the protocol as
 * far as they need. `id` and `created_millis` are ignored: a table keeps its own. It borrows what
 * `metadata` points to. Call it before adding files. Under column mapping, a field whose metadata
 * has no id or physical name gets fresh ones, so it finds nothing in older files. */
MUST_CHECK Status transaction_set_metadata(Transaction *transaction, const Metadata *metadata,
                                           Error *error);

/* Refuses a feature that the table lacks, that another needs, or that silt cannot drop. */
MUST_CHECK Status transaction_check_droppable(const Transaction *transaction, const char *name,
                                              Error *error);

/* Takes a feature out of the protocol, and its properties out of the metadata. Refuses one that is
 * in use. If it binds readers, the checkpoints so far become protected. The transaction may do
 * nothing else, and its commit fails if any other comes first. */
MUST_CHECK Status transaction_drop_feature(Transaction *transaction, const char *name,
                                           Error *error);

/* Gives the files of removed deletion vectors tombstones of their own, so that a VACUUM that knows
 * nothing of vectors keeps them for time travel. */
MUST_CHECK Status transaction_remove_vector_files(Transaction *transaction, Error *error);

MUST_CHECK Status transaction_remove_domains(Transaction *transaction, Error *error);

/* What new files must follow: the metadata that was set, or else the snapshot's. */
const Metadata *transaction_metadata(const Transaction *transaction);

const char *transaction_folder(const Transaction *transaction);

/* Records that the outcome depends on the rows for which `predicate` is true, or on all rows if it
 * is NULL. Its columns are positions in the snapshot's schema, as for prune_zones. The commit then
 * fails if another writer has added or removed a file that the predicate does not rule out. Call it
 * once for each scan of this table, in a source query too, even if the scan found no file. A
 * transaction that reads and removes nothing is a blind append. */
MUST_CHECK Status transaction_record_read(Transaction *transaction, const Expr *predicate,
                                          Error *error);

/* Below, `partition_values` has a vector for each partition column, in their order and of their
 * types, whose row 0 is the value. An empty string is stored as NULL. */

/* A path for a new data file, relative to the table's folder. For any thread. */
MUST_CHECK const char *transaction_name_file(const Transaction *transaction,
                                             const Vector *const *partition_values,
                                             bool is_change_data, Arena *arena, Error *error);

typedef struct {
    const char *path; /* From transaction_name_file. The file is finished. */
    uint64_t size;
    const Vector *const *partition_values;

    /* From ParquetSummary. The file's columns are the table's, in their order, without the
     * partition columns and those of type VOID. */
    const Zones *zones;

    /* A file of the change data feed. If a commit has any, they must hold all of its changes. */
    bool is_change_data;
} NewFile;

/* Keeps nothing that `file` points to. For any thread. */
MUST_CHECK Status transaction_add_file(Transaction *transaction, const NewFile *file, Error *error);

/* Removes a file of the snapshot; doing so twice is harmless. Refused on an append-only table. For
 * any thread. */
MUST_CHECK Status transaction_remove_file(Transaction *transaction, uint32_t file, Error *error);

/* Gives a file of the snapshot a new deletion vector. `rows` includes those of the old one. For any
 * thread. */
MUST_CHECK Status transaction_delete_rows(Transaction *transaction, uint32_t file,
                                          const RowSet *rows, Error *error);

/* Adds a file of the snapshot once more, with the statistics of `zones`, which cover its deleted
 * rows too; or does nothing if it has just those. The commit fails if another writer has removed
 * the file. For any thread. */
MUST_CHECK Status transaction_restate_file(Transaction *transaction, uint32_t file,
                                           const Zones *zones, Arena *scratch, Error *error);

/* Declares that the added files hold exactly the rows of the removed ones, so that streams and the
 * change feed pass over the commit. Call it first. */
void transaction_keep_data(Transaction *transaction);

/* Reads the whole table and removes every file, as an overwrite does. */
MUST_CHECK Status transaction_remove_all(Transaction *transaction, Error *error);

/* Records how far an application has come. The commit then fails if another writer has recorded
 * that application meanwhile. Skipping a write that the snapshot has already is the caller's job.
 */
MUST_CHECK Status transaction_set_application(Transaction *transaction, const char *application,
                                              int64_t version, Error *error);

/* Sets or removes a domain, whose texts it borrows. The commit then fails if another writer has
 * changed that domain meanwhile. That of row tracking can only raise the table's last row id. */
MUST_CHECK Status transaction_set_domain(Transaction *transaction, Domain domain, Error *error);

/* What RESTORE changed. */
typedef struct {
    uint64_t removed_files, removed_bytes;
    uint64_t restored_files, restored_bytes;
} Restoration;

/* Brings back the files and the metadata of `earlier`. Fails if one of those files is gone. */
MUST_CHECK Status transaction_restore(Transaction *transaction, const Snapshot *earlier,
                                      Restoration *out, Error *error);

/* Whether it has any action. Spark commits no DELETE, UPDATE or MERGE that has none. */
bool transaction_has_changes(const Transaction *transaction);

/* Lends the files that it has added and removed so far. */
void transaction_files(const Transaction *transaction, FileActionList *added,
                       FileActionList *removed);

/* The setting whose text goes into each commit. */
#define USER_METADATA_SETTING "commitInfo.userMetadata"

/* A row of DESCRIBE HISTORY. Values are plain text: "Append", "[\"day\"]", "42". */
typedef struct {
    const char *name; /* "WRITE", "MERGE", "CREATE TABLE AS SELECT" */
    Properties parameters;
    Properties metrics;
} Operation;

/* At most once. `*version`, unless it is NULL, receives the version that was written. The checksum
 * and any checkpoint follow; their failure is only a warning. */
MUST_CHECK Status transaction_commit(Transaction *transaction, const Operation *operation,
                                     int64_t *version, Error *error);

/* Whether the write lost to a concurrent one, changed nothing, and can be run again. */
bool error_is_conflict(ErrorClass error_class);

#endif
