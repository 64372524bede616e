/* optimize.c: OPTIMIZE, by hand and after a write. */
#include "command/optimize.h"

#include "command/change.h"
#include "command/cluster_keys.h"
#include "command/settings.h"
#include "command/splits.h"
#include "delta/table_properties.h"
#include "exec/curve.h"

enum { TARGET_SIZE = 1 << 30, AUTOMATIC_TARGET_SIZE = 128 << 20, AUTOMATIC_FILE_COUNT = 50 };

/* The table's own target size goes before the setting. */
static uint64_t choose_target_size(Write *write, const char *setting, uint64_t otherwise)
{
    if (!properties_get(&write->metadata->configuration, "delta.targetFileSize"))
        write->files->target_size = size_setting(write->command->runtime, setting, otherwise);
    return write->files->target_size;
}

uint64_t optimize_target_size(const Runtime *runtime, const Metadata *metadata)
{
    const char *own = properties_get(&metadata->configuration, "delta.targetFileSize");
    uint64_t size;
    if (own && parse_byte_size(text_of(own), &size)) return size;
    return size_setting(runtime, "optimize.maxFileSize", TARGET_SIZE);
}

static Status rewrite_bins(const Optimization *optimization)
{
    Write *write = optimization->write;
    Command *command = write->command;
    const BinList *bins = &optimization->bins;
    for (uint32_t i = 0; i < bins->count; i++) {
        const PositionList *files = &bins->items[i].files;
        for (uint32_t j = 0; j < files->count; j++) {
            TRY(transaction_remove_file(write->transaction, files->items[j], command->error));
        }
    }
    if (optimization->keys.count == 0)
        return compact_bins(optimization->table, bins, write->files, command->error);
    if (!optimization->is_zorder) {
        TRY(transaction_begin_cube(write->transaction, keys_as_json(command, &optimization->keys),
                                   command->error));
    }
    for (uint32_t i = 0; i < bins->count; i++) {
        TRY(cluster_bin(command->execution, optimization->table, &bins->items[i],
                        &optimization->keys, write->files));
    }
    return STATUS_OK;
}

static Status run_optimization(Optimization *optimization)
{
    Write *write = optimization->write;
    Error *error = write->command->error;
    TRY(choose_bins(optimization));
    const SharingStep step = sharing_step(write->command);
    if (step == SHARING_PLAN) return sharing_show_bins(optimization);
    transaction_keep_data(write->transaction);
    TRY(step == SHARING_COMMIT ? sharing_take_outcomes(write) : rewrite_bins(optimization));
    if (step == SHARING_RUN) return sharing_show_outcome(write);
    TRY(report_optimization(optimization));
    if (!transaction_has_changes(write->transaction)) return STATUS_OK;
    /* It read only the files that it removes, so others' appends are no conflict. */
    return transaction_commit(write->transaction, &write->operation, NULL, error);
}

static Status choose_keys(Optimization *optimization, const Statement *statement)
{
    Write *write = optimization->write;
    Error *error = write->command->error;
    const bool is_clustered = protocol_is_clustered(&write->snapshot->protocol);
    if (is_clustered && statement->condition) {
        return FAIL(error, ERROR_DELTA_CLUSTERING_WITH_PARTITION_PREDICATE,
                    "a clustered table has no partitions for WHERE to choose from");
    }
    if (is_clustered && optimization->is_zorder) {
        return FAIL(error, ERROR_DELTA_CLUSTERING_WITH_ZORDER_BY,
                    "a clustered table is ordered by its CLUSTER BY, so ZORDER BY cannot be given");
    }
    TRY(is_clustered
            ? clustering_keys(write->snapshot, write->command->arena, &optimization->keys, error)
            : bind_zorder_keys(write, &statement->clustered_by, &optimization->keys));
    if (statement->full && (!is_clustered || optimization->keys.count == 0)) {
        return FAIL(error, ERROR_DELTA_OPTIMIZE_FULL_NOT_SUPPORTED,
                    "OPTIMIZE FULL is for a table with clustering columns");
    }
    if (optimization->keys.count <= CURVE_MOST_KEYS) return STATUS_OK;
    return FAIL(error, ERROR_LIMIT_EXCEEDED, "rows cannot be ordered by more than %d columns",
                CURVE_MOST_KEYS);
}

Status command_optimize(Command *command, const Statement *statement)
{
    Target target;
    TRY(target_open(command, statement, "OPTIMIZE", &target));
    Optimization optimization = {&target.write, target.scan->scan.source,
                                 .is_zorder = statement->clustered_by.count > 0,
                                 .is_full = statement->full};
    TRY(choose_keys(&optimization, statement));
    TRY(target_choose_partitions(&target, statement->condition, &optimization.condition,
                                 &optimization.chosen));
    const uint64_t size = choose_target_size(&target.write, "optimize.maxFileSize", TARGET_SIZE);
    optimization.small_size =
        MIN(size_setting(command->runtime, "optimize.minFileSize", size), compacted_size(size));
    return run_optimization(&optimization);
}

bool auto_optimizes(const Runtime *runtime, const Metadata *metadata, const char *setting,
                    const char *property)
{
    const char *value = runtime_setting(runtime, setting);
    if (!value && table_flag(metadata, "delta.autoOptimize", false)) return true;
    if (!value) value = properties_get(&metadata->configuration, property);
    return value && !name_equal(value, "false");
}

static Status compact_small_files(Command *command, const char *folder)
{
    Runtime *runtime = command->runtime;
    const Snapshot *snapshot;
    TRY(snapshot_open(runtime, command->binder.environment->snapshots, folder, (AsOf){0},
                      command->arena, &snapshot, command->error));
    Write write;
    command->application = (ApplicationVersion){0};
    TRY(write_begin(command, snapshot, NULL, NULL, "OPTIMIZE", &write));
    NEED(write.files = table_files_create(runtime, write.transaction, FILES_OF_CHANGED_ROWS,
                                          command->arena, command->error));
    const uint64_t size =
        choose_target_size(&write, "autoCompact.maxFileSize", AUTOMATIC_TARGET_SIZE);
    Optimization optimization = {
        &write,
        source_of_snapshot(snapshot, folder, command->arena, command->error),
        .is_automatic = true,
        .small_size =
            MIN(size_setting(runtime, "autoCompact.minFileSize", size / 2), compacted_size(size)),
        .least_file_count = size_setting(runtime, "autoCompact.minNumFiles", AUTOMATIC_FILE_COUNT),
    };
    NEED(optimization.table);
    return run_optimization(&optimization);
}

void auto_compact(Command *command, const char *folder, const Metadata *metadata)
{
    if (!auto_optimizes(command->runtime, metadata, "autoCompact.enabled",
                        "delta.autoOptimize.autoCompact") ||
        compact_small_files(command, folder) == STATUS_OK) {
        return;
    }
    /* Another writer got to those files first, or the user wants no more work. */
    const ErrorClass reason = command->error->error_class;
    if (!error_is_conflict(reason) && reason != ERROR_OPERATION_CANCELED)
        runtime_warn(command->runtime, "the write is committed, but auto compaction failed: %s",
                     command->error->message);
    *command->error = (Error){.sql_position = -1};
}
