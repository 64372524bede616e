/* restore.c: RESTORE TABLE, which commits an earlier version's state as a new version. */
#include "command/result.h"

#include "column/value_text.h"
#include "command/stream/flow.h"
#include "command/stream/view.h"
#include "delta/transaction.h"

#include <inttypes.h>

/* Spark has names of their own for a RESTORE that asks for what the log does not hold. */
static Status fail_to_find(Error *error)
{
    static const ErrorClass renamed[][2] = {
        {ERROR_DELTA_VERSION_NOT_FOUND, ERROR_DELTA_CANNOT_RESTORE_TABLE_VERSION},
        {ERROR_DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION,
         ERROR_DELTA_CANNOT_RESTORE_TIMESTAMP_EARLIER},
        {ERROR_DELTA_TIMESTAMP_GREATER_THAN_COMMIT, ERROR_DELTA_CANNOT_RESTORE_TIMESTAMP_GREATER},
    };
    for (size_t i = 0; i < COUNT_OF(renamed); i++) {
        if (error->error_class == renamed[i][0]) error->error_class = renamed[i][1];
    }
    return STATUS_FAILED;
}

static Status set_parameters(Command *command, const TimeTravel *as_of, const Snapshot *earlier,
                             Properties *out)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    if (!as_of->timestamp) {
        return properties_set(
            out, "version", arena_printf(arena, error, "%" PRId64, earlier->version), arena, error);
    }
    const Vector *timestamp = bind_constant(&command->binder, as_of->timestamp, "TIMESTAMP AS OF");
    NEED(timestamp);
    Buffer text = {.memory = arena->memory};
    format_value(timestamp, 0, command->runtime->time_zone, &text);
    return properties_set(out, "timestamp", buffer_finish(&text, arena, error), arena, error);
}

Status command_restore(Command *command, const Statement *statement)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    const Snapshot *latest = bind_snapshot(&command->binder, &statement->name, NULL);
    NEED(latest);
    TRY(check_is_no_view(command, latest, &statement->name));
    const Snapshot *earlier = bind_snapshot_at(&command->binder, latest->folder, &statement->as_of);
    if (!earlier) return fail_to_find(error);
    Result result =
        result_begin(command, "table_size_after_restore BIGINT, num_of_files_after_restore BIGINT, "
                              "num_removed_files BIGINT, num_restored_files BIGINT, "
                              "removed_files_size BIGINT, restored_files_size BIGINT");
    if (earlier->version == latest->version) return result_finish(&result);

    if (flow_ran_between(earlier, latest)) {
        runtime_warn(command->runtime,
                     "what streams and COPY INTO have loaded since version %" PRId64
                     " is not loaded again, short of a full refresh or the option force",
                     earlier->version);
    }
    Transaction *transaction;
    Restoration restoration;
    TRY(transaction_begin(latest, arena, &transaction, error));
    TRY(transaction_restore(transaction, earlier, &restoration, error));

    const struct {
        const char *name;
        uint64_t value;
    } metrics[] = {
        {"tableSizeAfterRestore", earlier->size},
        {"numOfFilesAfterRestore", earlier->files.count},
        {"numRemovedFiles", restoration.removed_files},
        {"numRestoredFiles", restoration.restored_files},
        {"removedFilesSize", restoration.removed_bytes},
        {"restoredFilesSize", restoration.restored_bytes},
    };
    Operation operation = {.name = "RESTORE"};
    TRY(set_parameters(command, &statement->as_of, earlier, &operation.parameters));
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        result_integer(&result, (int64_t)metrics[i].value);
        TRY(properties_set(&operation.metrics, metrics[i].name,
                           arena_printf(arena, error, "%" PRIu64, metrics[i].value), arena, error));
    }
    TRY(result_finish(&result));
    return transaction_commit(transaction, &operation, NULL, error);
}
