/* clone.c: CREATE TABLE ... CLONE, once create_table.c has found the new table's place. */
#include "command/catalog_names.h"
#include "command/result.h"
#include "command/write.h"
#include "delta/adoption.h"
#include "store/path.h"

#include <inttypes.h>

static Status check_target(Command *command, const Statement *statement, const Snapshot *source,
                           const Snapshot *replaced)
{
    Error *error = command->error;
    if (!replaced) return STATUS_OK;
    if (!statement->or_replace) {
        return FAIL(error, ERROR_DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION,
                    "%s already holds a table", replaced->folder);
    }
    const char *from =
        store_true_path(command->runtime->store, source->folder, command->arena, error);
    const char *to =
        from ? store_true_path(command->runtime->store, replaced->folder, command->arena, error)
             : NULL;
    NEED(to);
    if (strcmp(from, to) != 0) return STATUS_OK;
    error_set(error, ERROR_DELTA_UNSUPPORTED_CLONE_REPLACE_SAME_TABLE,
              "a table cannot be replaced by a clone of itself");
    error_hint(error, "RESTORE brings back an earlier version.");
    return STATUS_FAILED;
}

Status clone_table(Command *command, const Statement *statement, const char *folder,
                   const Snapshot *replaced)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    const Snapshot *source = bind_snapshot(&command->binder, &statement->cloned, &statement->as_of);
    NEED(source);
    TRY(check_target(command, statement, source, replaced));
    Write write = {command, .operation = {"CLONE"}};
    TRY(replaced
            ? transaction_begin(replaced, arena, &write.transaction, error)
            : transaction_begin_create(command->runtime, folder, arena, &write.transaction, error));
    Cloning cloning;
    TRY(transaction_clone(write.transaction, source, !statement->shallow, &statement->properties,
                          &cloning, error));

    TRY(write_parameter(&write, "source", source->folder));
    TRY(write_parameter(&write, "sourceVersion",
                        arena_printf(arena, error, "%" PRId64, source->version)));
    TRY(write_parameter(&write, "isShallow", statement->shallow ? "true" : "false"));
    const Metric metrics[] = {
        {"sourceTableSize", source->size},           {"sourceNumOfFiles", source->files.count},
        {"numRemovedFiles", cloning.removed_files},  {"numCopiedFiles", cloning.copied_files},
        {"removedFilesSize", cloning.removed_bytes}, {"copiedFilesSize", cloning.copied_bytes},
    };
    TRY(write_metrics(&write, metrics, COUNT_OF(metrics)));
    Result result = result_begin(command, "source_table_size BIGINT, source_num_of_files BIGINT, "
                                          "num_removed_files BIGINT, num_copied_files BIGINT, "
                                          "removed_files_size BIGINT, copied_files_size BIGINT");
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        result_integer(&result, (int64_t)metrics[i].value);
    }
    TRY(result_finish(&result));
    return transaction_commit(write.transaction, &write.operation, NULL, error);
}
