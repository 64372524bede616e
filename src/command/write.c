#include "command/write.h"

#include "base/system.h"
#include "command/block.h"
#include "command/optimize.h"
#include "command/row_rules.h"
#include "command/splits.h"
#include "command/stream/view.h"
#include "exec/table_writer.h"
#include "format/json/json.h"
#include "plan/optimize.h"
#include "sql/redact.h"

#include <inttypes.h>

Status write_begin(Command *command, const Snapshot *snapshot, const char *folder,
                   const Metadata *metadata, const char *operation, Write *out)
{
    Arena *arena = command->arena;
    Error *error = command->error;
    *out = (Write){command, &command->binder.planner, snapshot, .operation = {operation},
                   .start_nanos = clock_steady_nanos()};
    TRY(snapshot
            ? transaction_begin(snapshot, arena, &out->transaction, error)
            : transaction_begin_create(command->runtime, folder, arena, &out->transaction, error));
    const ApplicationVersion *offered = &command->application;
    if (offered->application) {
        TRY(transaction_set_application(out->transaction, offered->application, offered->version,
                                        error));
    }
    if (command->flow) TRY(flow_amend_metadata(command->flow, &metadata));
    if (metadata) TRY(transaction_set_metadata(out->transaction, metadata, error));
    out->metadata = transaction_metadata(out->transaction);
    NEED(out->files = table_files_create(command->runtime, out->transaction, FILES_OF_NEW_ROWS,
                                         arena, error));
    return STATUS_OK;
}

static bool only_appends(const Command *command, const Statement *statement)
{
    return statement->kind == STATEMENT_INSERT && !statement->overwrite && !statement->condition &&
           !command->session->block && !command->flow;
}

Status write_begin_on(Command *command, const Statement *statement, const char *operation,
                      Write *out)
{
    if (!statement->dry_run) TRY(runtime_check_writable(command->runtime, command->error));
    ResolvedName table;
    TRY(bind_name(&command->binder, &statement->name, true, &table));
    if (table.format && !table.is_path && statement_changes_rows(statement)) {
        error_set(command->error, ERROR_UNSUPPORTED_FEATURE,
                  "`%s` is plain %s files, but this needs a Delta table", table.entry.name,
                  table.format->name);
        if (table.format == &parquet_format) error_hint(command->error, "See CONVERT TO DELTA.");
        return STATUS_FAILED;
    }
    const bool is_table = !table.format && table.entry.kind != ENTRY_VIEW;
    const Snapshot *snapshot = is_table && only_appends(command, statement)
                                   ? bind_snapshot_to_append(&command->binder, table.entry.location)
                                   : bind_snapshot(&command->binder, &statement->name, NULL);
    if (!snapshot) error_locate(command->error, statement->name.position);
    NEED(snapshot);
    if (statement_changes_rows(statement) && !command->flow)
        TRY(check_is_no_view(command, snapshot, &statement->name));
    return write_begin(command, snapshot, NULL, NULL, operation, out);
}

Status write_rows(Write *write, Plan *plan, const Expr *const *values)
{
    NEED(plan = optimize(write->planner, rules_apply_to_insert(write, plan, values)));
    TRY(sharing_step(write->command) == SHARING_COMMIT
            ? sharing_take_outcomes(write)
            : execute_to_table(write->command->execution, plan, write->files));
    write->command->session->changed_rows = (int64_t)write->files->rows;
    return STATUS_OK;
}

void write_follow_hint(Write *write, const Statement *statement)
{
    if (statement->file_count == 0 ||
        auto_optimizes(write->command->runtime, write->metadata, "optimizeWrite.enabled",
                       "delta.autoOptimize.optimizeWrite")) {
        return;
    }
    write->files->shares = statement->file_count;
    write->files->target_size = UINT64_MAX;
}

Status write_parameter(Write *write, const char *name, const char *value)
{
    Arena *arena = write->command->arena;
    Error *error = write->command->error;
    char *shown = value ? arena_text(arena, text_of(value), error) : NULL;
    NEED(shown);
    redact_urls(shown, strlen(shown));
    return properties_set(&write->operation.parameters, name, shown, arena, error);
}

Status write_properties_parameter(Write *write, const Properties *properties)
{
    Buffer json = {.memory = write->command->arena->memory};
    json_begin_object(&json);
    for (uint32_t i = 0; i < properties->count; i++) {
        const Property property = properties->items[i];
        json_put_string(&json, property.key,
                        is_secret_name(text_of(property.key)) ? REDACTED_VALUE : property.value);
    }
    json_end_object(&json);
    return write_parameter(write, "properties",
                           buffer_finish(&json, write->command->arena, write->command->error));
}

const char *write_partitioning(Write *write)
{
    const Metadata *metadata = write->metadata;
    Buffer json = {.memory = write->command->arena->memory};
    json_begin_array(&json);
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        json_write_string(
            &json, text_of(metadata->schema->fields[metadata->partition_columns.items[i]].name));
    }
    json_end_array(&json);
    return buffer_finish(&json, write->command->arena, write->command->error);
}

Status write_metrics(Write *write, const Metric *metrics, size_t count)
{
    Arena *arena = write->command->arena;
    Error *error = write->command->error;
    for (size_t i = 0; i < count; i++) {
        TRY(properties_set(&write->operation.metrics, metrics[i].name,
                           arena_printf(arena, error, "%" PRIu64, metrics[i].value), arena, error));
    }
    return STATUS_OK;
}

Status write_output_metrics(Write *write)
{
    const TableFiles *files = write->files;
    const Metric metrics[] = {{"numFiles", files->file_count},
                              {"numOutputRows", files->rows},
                              {"numOutputBytes", files->bytes}};
    return write_metrics(write, metrics, COUNT_OF(metrics));
}

uint64_t write_elapsed_millis(const Write *write)
{
    return (uint64_t)(clock_steady_nanos() - write->start_nanos) / 1000000;
}

Status write_commit(Write *write)
{
    Planner *planner = write->planner;
    TRY(rules_record_identities(write));
    if (sharing_step(write->command) == SHARING_RUN) return sharing_show_outcome(write);
    if (write->command->session->block) {
        return block_take(write->command, write->snapshot, write->transaction, &write->operation);
    }
    for (uint32_t i = 0; write->snapshot && i < planner->scans.count; i++) {
        const Plan *scan = planner->scans.items[i];
        const Snapshot *read = scan->scan.source->snapshot;
        /* No one can change what an earlier version holds. */
        if (!read || read->version != write->snapshot->version ||
            strcmp(read->metadata.id, write->snapshot->metadata.id) != 0) {
            continue;
        }
        const Expr *predicate = scan_predicate(planner, scan);
        NEED(predicate);
        TRY(transaction_record_read(write->transaction, predicate, planner->error));
    }
    Flow *flow = write->command->flow;
    if (flow) TRY(flow_before_commit(flow, write));
    TRY(transaction_commit(write->transaction, &write->operation, NULL, planner->error));
    if (flow) flow->has_committed = true;
    if (write->files->file_count)
        auto_compact(write->command, transaction_folder(write->transaction), write->metadata);
    return STATUS_OK;
}
