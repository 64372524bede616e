/* fsck.c: FSCK REPAIR TABLE, which takes the files that are gone out of the log. */
#include "command/result.h"
#include "command/write.h"

/* Dropping only the vector would bring deleted rows back, and dropping the file would lose rows
 * that are still there. That choice is the user's. */
static Status fail_on_vector(const char *vector, const char *path, Error *error)
{
    error_set(error, ERROR_DELTA_DELETION_VECTOR_INVALID,
              "the deletion vector %s is gone, so the live rows of %s are unknown", vector, path);
    error_hint(error, "RESTORE a version before those rows were deleted, or move the data file "
                      "away to give up all of its rows.");
    return STATUS_FAILED;
}

Status command_fsck(Command *command, const Statement *statement)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    const Snapshot *snapshot = bind_snapshot(&command->binder, &statement->name, NULL);
    NEED(snapshot);
    Write write = {0};
    if (!statement->dry_run) TRY(write_begin(command, snapshot, NULL, NULL, "FSCK", &write));
    Result result = result_begin(command, "dataFilePath STRING, dataFileMissing BOOLEAN, "
                                          "deletionVectorPath STRING, "
                                          "deletionVectorFileMissing BOOLEAN");
    const MissingFile *found = snapshot_find_missing(snapshot, NULL, arena, error);
    NEED(found);
    Metric removed = {"numRemovedFiles"};
    for (uint32_t file = 0; file < snapshot->files.count; file++) {
        const MissingFile missing = found[file];
        if (!missing.path) continue;
        const char *path = snapshot_file_path(snapshot, file, arena, error);
        NEED(path);
        result_string(&result, path);
        result_integer(&result, !missing.is_vector);
        result_string(&result, missing.is_vector ? missing.path : NULL);
        result_integer(&result, missing.is_vector);
        if (statement->dry_run) continue;
        if (missing.is_vector) return fail_on_vector(missing.path, path, error);
        TRY(transaction_remove_file(write.transaction, file, error));
        removed.value++;
    }
    TRY(result_finish(&result));
    if (removed.value == 0) return STATUS_OK;
    TRY(write_metrics(&write, &removed, 1));
    return write_commit(&write);
}
