/* vacuum.c: VACUUM. Like Spark, it commits one version before it deletes, and one after. */
#include "delta/vacuum.h"

#include "command/result.h"
#include "command/settings.h"
#include "command/write.h"
#include "store/bulk.h"

#include <inttypes.h>

enum { MILLIS_PER_HOUR = 3600000 };

/* Files that go between two looks at whether the user has canceled. */
enum { LOCAL_STEP = 16, REMOTE_STEP = 8000 };

static Text retention_check(const Command *command)
{
    return setting_value(command->session, "retentionDurationCheck.enabled");
}

static Status choose_retention(const Write *write, const Statement *statement, int64_t *out)
{
    Error *error = write->command->error;
    const int64_t least = vacuum_default_retention(write->metadata);
    *out = statement->limit < 0 ? least : statement->limit;
    if (*out >= least || text_is(retention_check(write->command), "false")) return STATUS_OK;
    error_set(error, ERROR_DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT,
              "the table retains files for %g hours; with less, VACUUM may delete what a running "
              "statement reads or is about to commit",
              (double)least / MILLIS_PER_HOUR);
    error_hint(error, "If nothing else uses the table, "
                      "SET spark.databricks.delta.retentionDurationCheck.enabled = false.");
    return STATUS_FAILED;
}

static Status show_garbage(Command *command, const Garbage *garbage)
{
    Result result = result_begin(command, "path STRING, size_bytes BIGINT");
    for (uint32_t i = 0; i < garbage->files.count; i++) {
        result_string(&result, garbage->files.items[i].path);
        result_integer(&result, (int64_t)garbage->files.items[i].size);
    }
    return result_finish(&result);
}

static Status set_millis(Write *write, const char *name, int64_t millis)
{
    const Command *command = write->command;
    return write_parameter(write, name,
                           arena_printf(command->arena, command->error, "%" PRId64, millis));
}

static Status commit_start(Write *write, const Statement *statement, const Garbage *garbage)
{
    const Command *command = write->command;
    TRY(write_parameter(write, "retentionCheckEnabled",
                        arena_text(command->arena, retention_check(command), command->error)));
    TRY(set_millis(write, "defaultRetentionMillis", vacuum_default_retention(write->metadata)));
    if (statement->limit >= 0) TRY(set_millis(write, "specifiedRetentionMillis", statement->limit));
    const Metric metrics[] = {{"numFilesToDelete", garbage->files.count},
                              {"sizeOfDataToDelete", garbage->bytes}};
    TRY(write_metrics(write, metrics, COUNT_OF(metrics)));
    return write_commit(write);
}

static Status commit_end(Command *command, const Statement *statement, const Garbage *garbage,
                         Status outcome)
{
    Write write;
    TRY(write_begin_on(command, statement, "VACUUM END", &write));
    TRY(write_parameter(&write, "status", outcome == STATUS_OK ? "COMPLETED" : "FAILED"));
    const Metric metrics[] = {{"numDeletedFiles", garbage->files.count},
                              {"numVacuumedDirectories", garbage->searched_folders}};
    if (outcome == STATUS_OK) TRY(write_metrics(&write, metrics, COUNT_OF(metrics)));
    return write_commit(&write);
}

static Status delete_garbage(Store *store, Garbage *garbage, Arena *arena, Error *error)
{
    NameList paths = {0};
    for (uint32_t i = 0; i < garbage->files.count; i++) {
        TRY(LIST_APPEND(arena, error, &paths, garbage->files.items[i].path));
    }
    const bool is_remote = paths.count && store_is_remote(store, paths.items[0]);
    TRY(store_remove_in_order(store, &paths, is_remote ? REMOTE_STEP : LOCAL_STEP, error));
    store_remove_folders(store, &garbage->folders);
    return STATUS_OK;
}

Status command_vacuum(Command *command, const Statement *statement)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    /* Even a dry run: a writer feature that silt lacks may keep files that it does not know of. */
    Write start;
    TRY(write_begin_on(command, statement, "VACUUM START", &start));
    int64_t retention;
    TRY(choose_retention(&start, statement, &retention));
    Garbage garbage;
    TRY(vacuum_find(start.snapshot, retention, statement->lite, arena, &garbage, error));
    if (statement->dry_run) return show_garbage(command, &garbage);
    TRY(commit_start(&start, statement, &garbage));

    /* A RESTORE during the search may have brought old files back. */
    const Snapshot *latest = bind_snapshot(&command->binder, &statement->name, NULL);
    NEED(latest);
    if (latest->version != start.snapshot->version + 1) {
        TRY(vacuum_find(latest, retention, statement->lite, arena, &garbage, error));
    }
    Error failure;
    const Status outcome = delete_garbage(command->runtime->store, &garbage, arena, &failure);
    const Status logged = commit_end(command, statement, &garbage, outcome);
    if (outcome != STATUS_OK) *error = failure;
    TRY(outcome);
    TRY(logged);

    Result result =
        result_begin(command, "path STRING, num_deleted_files BIGINT, freed_bytes BIGINT");
    result_string(&result, latest->folder);
    result_integer(&result, garbage.files.count);
    result_integer(&result, (int64_t)garbage.bytes);
    return result_finish(&result);
}
