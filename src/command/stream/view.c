/* view.c: the flow of a materialized view. It leaves the view as it is if nothing that the query
 * reads has changed; follows the changes if it can; and else computes the view in full. */
#include "command/stream/view.h"

#include "delta/log_entry.h"
#include "delta/schema_json.h"

#include <inttypes.h>

typedef struct {
    Flow *flow;
    Plan *plan;
    ViewPlan view;
    const char *obstacle; /* Why the query cannot follow changes; NULL if it can. */

    /* Of all that decides the rows but the versions of its tables. 0 if that cannot be told. */
    int64_t fingerprint;
    Buffer *versions, *folders; /* JSON arrays. The second is for SHOW STREAMS. */
} Refresh;

static Status note_inputs(Refresh *refresh)
{
    Binder *binder = &refresh->flow->command->binder;
    Planner *planner = &binder->planner;
    Buffer *text = buffer_create(planner->arena, planner->error);
    NEED(text && (refresh->versions = buffer_create(planner->arena, planner->error)));
    bool is_known =
        !planner->exprs.reads_session && !plan_is_volatile(refresh->plan) && !binder->runs_commands;
    NEED(refresh->folders = buffer_create(planner->arena, planner->error));
    json_begin_array(refresh->folders);
    json_begin_array(refresh->versions);
    for (uint32_t i = 0; i < planner->scans.count; i++) {
        const Snapshot *table = planner->scans.items[i]->scan.source->snapshot;
        is_known &= table != NULL;
        if (!table) continue;
        json_write_integer(refresh->versions, table->version);
        json_write_string(refresh->folders, text_of(table->folder));
        buffer_print(text, table->metadata.id);
        schema_write(table->metadata.schema, text);
        const PositionList *partitioning = &table->metadata.partition_columns;
        for (uint32_t column = 0; column < partitioning->count; column++) {
            buffer_printf(text, " %u", partitioning->items[column]);
        }
    }
    json_end_array(refresh->versions);
    json_end_array(refresh->folders);
    TRY(buffer_check(text, planner->error));
    refresh->fingerprint =
        is_known
            ? (int64_t)(hash_mix(hash_text(buffer_text(text)), binder->definitions_hash) >> 1 | 1)
            : 0;
    return buffer_check(refresh->versions, planner->error);
}

static const char *find_obstacle(Refresh *refresh)
{
    const Flow *flow = refresh->flow;
    const Statement *statement = flow->definition.statement;
    const char *obstacle = view_plan_analyze(refresh->plan, &refresh->view);
    if (obstacle) return obstacle;
    if (refresh->fingerprint == 0) return "the query depends on the time or the session";
    for (uint32_t i = 0; i < flow->command->binder.latest_snapshots.count; i++) {
        if (flow->command->binder.latest_snapshots.items[i] == refresh->view.table)
            return statement->fields.count || statement->flow->expectations.count
                       ? "it declares columns or expectations"
                       : NULL;
    }
    return "the query reads an earlier version";
}

static Status begin_write(const Refresh *refresh, const Plan *rows, Write *write)
{
    Flow *flow = refresh->flow;
    Planner *planner = flow->planner;
    TRY(flow_state_set(
        flow, "fingerprint",
        arena_printf(planner->arena, planner->error, "%" PRId64, refresh->fingerprint)));
    TRY(flow_state_set(flow, "versions",
                       arena_text(planner->arena, buffer_text(refresh->versions), planner->error)));
    TRY(buffer_check(refresh->folders, planner->error));
    TRY(flow_state_set(flow, "folders",
                       arena_text(planner->arena, buffer_text(refresh->folders), planner->error)));
    return flow_begin_write(flow, rows, "REFRESH", write);
}

static Status commit(Flow *flow, Write *write, const char *method, const char *reason)
{
    flow->method = method;
    flow->reason = reason;
    TRY(write_parameter(write, "method", method));
    if (reason) TRY(write_parameter(write, "reason", reason));
    TRY(write_output_metrics(write));
    return write_commit(write);
}

static Status write_changes(Refresh *refresh, int64_t since, Write *write)
{
    Flow *flow = refresh->flow;
    const Snapshot *table = refresh->view.table;
    ChangedFileList added_files, removed_files;
    ViewPlan *added, *removed = NULL;
    TRY(find_changed_files(flow, table, since, &added_files, &removed_files));
    TRY(view_plan_bind(flow, table, &added_files, &added));
    if (removed_files.count) TRY(view_plan_bind(flow, table, &removed_files, &removed));
    RowChanges changes = {added->root, removed ? removed->root : NULL};
    if (added->groups) TRY(change_groups(flow, added, removed, &changes));
    TRY(begin_write(refresh, NULL, write));
    return write_row_changes(flow, write, changes);
}

static Status refresh_in_full(Refresh *refresh, const char *reason)
{
    Flow *flow = refresh->flow;
    Planner *planner = flow->planner;
    flow_state_forget(flow);
    RowChanges rows = {refresh->plan};
    if (!refresh->obstacle && refresh->view.groups)
        TRY(change_groups(flow, &refresh->view, NULL, &rows));
    Bound bound;
    TRY(bind_plan(&flow->command->binder, rows.gained, rows.gained->outputs.count, &bound));
    TRY(flow_apply_expectations(flow, &bound));

    const Type *schema = plan_schema(planner, bound.plan);
    NEED(schema);
    const bool has_other_columns = flow->table && !flow->definition.statement->fields.count &&
                                   !type_equal(schema, flow->table->metadata.schema);
    flow->is_full |= flow->definition.is_new || has_other_columns;
    Write write;
    TRY(begin_write(refresh, bound.plan, &write));
    if (flow->table && !flow->is_full)
        TRY(transaction_remove_all(write.transaction, planner->error));
    TRY(flow_write_rows(flow, &write, bound.plan));
    return commit(flow, &write, "full", reason);
}

/* Whatever stops the short way, such as a vacuumed file or a row that failed and is gone, the long
 * one gives the view's rows or its real error. */
static Status refresh_from_changes(Refresh *refresh, int64_t since)
{
    Flow *flow = refresh->flow;
    Error *error = flow->planner->error;
    Write write;
    if (write_changes(refresh, since, &write) == STATUS_OK)
        return commit(flow, &write, "incremental", NULL);
    if (!error_is_in_file(error) || error_is_conflict(error->error_class) ||
        flow_was_overtaken(flow))
        return STATUS_FAILED;
    const char *reason = arena_text(flow->planner->arena, text_of(error->message), error);
    NEED(reason && (flow->command->execution = execution_create(flow->planner)));
    return refresh_in_full(refresh, reason);
}

Status check_is_no_view(Command *command, const Snapshot *table, const Name *name)
{
    if (!table || !is_materialized_view(&table->metadata)) return STATUS_OK;
    return FAIL(command->error, ERROR_EXPECT_TABLE_NOT_VIEW,
                "`%s` is a materialized view, whose rows and columns follow from its query",
                name_last(name));
}

Status refresh_view(Flow *flow)
{
    if (flow->is_checking) return STATUS_OK;
    Refresh refresh = {flow, bind_query(&flow->command->binder, flow->definition.statement->query)};
    NEED(refresh.plan);
    TRY(note_inputs(&refresh));
    refresh.obstacle = find_obstacle(&refresh);
    if (!flow->before || flow->definition.is_new)
        return refresh_in_full(&refresh, refresh.obstacle);

    int64_t fingerprint = 0, since = 0;
    json_as_integer(json_member(flow->before, "fingerprint"), &fingerprint);
    const Json *versions = json_member(flow->before, "versions");
    const bool is_same_query = fingerprint && fingerprint == refresh.fingerprint && versions;
    if (is_same_query && text_equal(versions->source, buffer_text(refresh.versions))) {
        flow->method = "none";
        return STATUS_OK;
    }
    if (refresh.obstacle) return refresh_in_full(&refresh, refresh.obstacle);
    if (!is_same_query || versions->count != 1 || !json_as_integer(versions->first, &since) ||
        since > refresh.view.table->version)
        return refresh_in_full(&refresh,
                               "a table, view or function that it reads has been redefined");
    return refresh_from_changes(&refresh, since);
}
