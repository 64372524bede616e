/* reorg.c: REORG TABLE ... APPLY (PURGE), which rewrites the files that have deletion vectors. */
#include "command/change.h"
#include "command/result.h"

Status command_reorg(Command *command, const Statement *statement)
{
    Target target;
    TRY(target_open(command, statement, "REORG", &target));
    Write *write = &target.write;
    const Expr *condition;
    const uint8_t *chosen;
    TRY(target_choose_partitions(&target, statement->condition, &condition, &chosen));
    TableChanges changes = {0};
    for (uint32_t file = 0; file < write->snapshot->files.count; file++) {
        if (!write->snapshot->files.items[file]->deletion_vector || (chosen && !chosen[file]))
            continue;
        TRY(LIST_APPEND(command->arena, command->error, &changes.files, (FileChanges){file}));
    }
    transaction_keep_data(write->transaction);
    Removal removal = {0};
    FileEditor editor = {target.scan->scan.source, write->files, false, command->arena, &removal};
    TRY(edit_files(&editor, &changes, command->error));

    Result result =
        result_begin(command, "path STRING, num_removed_files BIGINT, num_added_files BIGINT");
    result_string(&result, write->snapshot->folder);
    result_integer(&result, (int64_t)removal.file_count);
    result_integer(&result, (int64_t)write->files->file_count);
    TRY(result_finish(&result));
    if (removal.file_count == 0) return STATUS_OK;
    const Metric metrics[] = {
        {"numRemovedFiles", removal.file_count},
        {"numRemovedBytes", removal.bytes},
        {"numAddedFiles", write->files->file_count},
        {"numAddedBytes", write->files->bytes},
        {"numDeletionVectorsRemoved", removal.removed_vectors},
    };
    TRY(write_metrics(write, metrics, COUNT_OF(metrics)));
    TRY(write_parameter(write, "predicate", spell_predicate(write, condition)));
    TRY(write_parameter(write, "applyPurge", "true"));
    /* It read only the files that it removes, so others' appends are no conflict. */
    return transaction_commit(write->transaction, &write->operation, NULL, command->error);
}
