/* batch.c: runs the batches of a flow, each as a statement of its own. */
#include "base/system.h"
#include "base/time_zone.h"
#include "command/catalog_names.h"
#include "command/create_table.h"
#include "command/stream/flow.h"
#include "plan/definition.h"

#include <inttypes.h>

enum { MOST_LOST_BATCHES = 100 };

static bool is_main(const Flow *flow)
{
    return strcmp(flow->name, MAIN_FLOW) == 0;
}

static bool makes_table(const Flow *flow)
{
    return !flow->table || flow->is_full;
}

bool flow_is_idle(const Flow *flow)
{
    return flow->is_checking || !(flow->has_news || flow->definition.is_new || makes_table(flow));
}

Name flow_table_name(Flow *flow)
{
    flow->path_name[0] = "delta";
    flow->path_name[1] = flow->entry.location;
    return (Name){{flow->path_name, COUNT_OF(flow->path_name)}, -1};
}

Status flow_begin_write(Flow *flow, const Plan *rows, const char *operation, Write *out)
{
    Command *command = flow->command;
    if (!makes_table(flow)) return write_begin(command, flow->table, NULL, NULL, operation, out);
    const Statement *statement = flow->table_definition.statement;
    TRY(table_write_begin(command, statement, statement->fields.count ? NULL : rows, &flow->entry,
                          flow->table, out));
    out->operation.name = operation;
    return STATUS_OK;
}

/* A full refresh keeps what ALTER TABLE and CREATE FLOW have added. */
static Status inherit_properties(Flow *flow, Metadata *metadata)
{
    Command *command = flow->command;
    Properties all = {0};
    /* Batches are many, and each checkpoint repeats a week's removed files. */
    if (!flow->table &&
        !properties_get_folded(&metadata->configuration, "delta.checkpointInterval"))
        TRY(properties_set(&all, "delta.checkpointInterval", "100", command->arena,
                           command->error));
    if (flow->table)
        TRY(properties_merge(&all, &flow->table->metadata.configuration, command->arena,
                             command->error));
    TRY(properties_merge(&all, &metadata->configuration, command->arena, command->error));
    metadata->configuration = all;
    return STATUS_OK;
}

static Status restate_table(Flow *flow, Metadata *metadata)
{
    Command *command = flow->command;
    const Statement *statement = flow->definition.statement;
    if (makes_table(flow)) TRY(inherit_properties(flow, metadata));
    if (statement->comment) metadata->description = statement->comment;
    TRY(properties_merge(&metadata->configuration, &statement->properties, command->arena,
                         command->error));
    const char *kind = statement->kind == STATEMENT_CREATE_MATERIALIZED_VIEW ? "MATERIALIZED_VIEW"
                                                                             : "STREAMING_TABLE";
    return properties_set(&metadata->configuration, KIND_PROPERTY, kind, command->arena,
                          command->error);
}

Status flow_amend_metadata(Flow *flow, const Metadata **metadata)
{
    Command *command = flow->command;
    if (!flow->definition.is_new && !makes_table(flow)) return STATUS_OK;
    const Metadata *base = *metadata ? *metadata : &flow->table->metadata;
    Metadata *amended = arena_copy(command->arena, base, sizeof *base, command->error);
    NEED(*metadata = amended);
    amended->configuration = (Properties){0};
    TRY(properties_merge(&amended->configuration, &base->configuration, command->arena,
                         command->error));
    if (is_main(flow)) TRY(restate_table(flow, amended));
    return flow_definition_keep(command, flow->name, &flow->definition, &amended->configuration);
}

atomic_uint_fast64_t *flow_tally(Flow *flow, const char *name)
{
    Command *command = flow->command;
    for (uint32_t i = 0; name && i < flow->tallies.count; i++) {
        if (strcmp(flow->tallies.items[i].name, name) == 0) return flow->tallies.items[i].count;
    }
    const Tally tally = {name, ARENA_NEW(command->arena, atomic_uint_fast64_t, 1, command->error)};
    if (!name || !tally.count) return NULL;
    TRY_OR_NULL(LIST_APPEND(command->arena, command->error, &flow->tallies, tally));
    return tally.count;
}

Status flow_before_commit(Flow *flow, Write *write)
{
    Command *command = flow->command;
    /* What follows, such as auto compaction, is no part of the batch. */
    command->flow = NULL;
    if (!flow->counts_rows) flow->row_count = write->files->rows;
    TRY(write_parameter(write, "flow", flow->name));
    TRY(write_parameter(write, "batch",
                        arena_printf(command->arena, command->error, "%" PRId64, flow->batch)));
    for (uint32_t i = 0; i < flow->tallies.count; i++) {
        TRY(write_metrics(
            write, &(Metric){flow->tallies.items[i].name, *flow->tallies.items[i].count}, 1));
    }
    return flow_state_write(flow, write);
}

static Status open_table(Flow *flow, const FlowRequest *request, bool *is_new_name)
{
    Command *command = flow->command;
    const Statement *given = request->given;
    const bool may_create = given && is_main(flow) && !request->work;
    ResolvedName resolved;
    TRY(bind_stored_name(&command->binder, &request->table, !may_create, &resolved));
    flow->entry = resolved.entry;
    if (resolved.format || resolved.entry.kind == ENTRY_VIEW) {
        return BIND_FAIL(&command->binder, request->table.position,
                         may_create ? ERROR_TABLE_OR_VIEW_ALREADY_EXISTS
                                    : ERROR_DELTA_MISSING_DELTA_TABLE,
                         "`%s` exists, but is no Delta table", name_last(&request->table));
    }
    *is_new_name = flow->entry.kind == ENTRY_NONE;
    bool exists = true;
    if (may_create) {
        TRY(table_locate(command, given, &flow->entry));
        TRY(table_exists(command->runtime, flow->entry.location, &exists, command->error));
    }
    if (exists) NEED(flow->table = bind_snapshot_at(&command->binder, flow->entry.location, NULL));
    return STATUS_OK;
}

static bool has_same_layout(const Statement *left, const Statement *right)
{
    bool is_same = left->fields.count == right->fields.count &&
                   left->partitioned_by.count == right->partitioned_by.count &&
                   left->clustered_by.count == right->clustered_by.count;
    for (uint32_t i = 0; is_same && i < left->fields.count; i++) {
        const Field *one = &left->fields.items[i], *other = &right->fields.items[i];
        is_same = name_equal(one->name, other->name) && type_equal(one->type, other->type) &&
                  one->not_null == other->not_null;
    }
    for (uint32_t i = 0; is_same && i < left->partitioned_by.count; i++) {
        is_same = name_equal(left->partitioned_by.items[i], right->partitioned_by.items[i]);
    }
    for (uint32_t i = 0; is_same && i < left->clustered_by.count; i++) {
        is_same = name_equal(name_last(&left->clustered_by.items[i]),
                             name_last(&right->clustered_by.items[i]));
    }
    return is_same;
}

/* A new definition of a table that exists. */
static Status check_redefinition(Flow *flow, const Statement *given)
{
    Command *command = flow->command;
    const Statement *kept = flow->table_definition.statement;
    const char *name = name_last(&given->name);
    if (!kept || kept->kind != given->kind ||
        !(given->or_replace || given->or_refresh || given->if_exists)) {
        return BIND_FAIL(&command->binder, given->name.position, ERROR_TABLE_OR_VIEW_ALREADY_EXISTS,
                         "`%s` already exists%s", name,
                         kept && kept->kind == given->kind ? "" : ", as another kind of table");
    }
    if (given->if_exists || given->or_replace ||
        given->kind == STATEMENT_CREATE_MATERIALIZED_VIEW || has_same_layout(kept, given))
        return STATUS_OK;
    error_set(command->error, ERROR_INVALID_FLOW,
              "`%s` was declared with other columns, partitioning or clustering", name);
    error_hint(command->error,
               "CREATE OR REPLACE STREAMING TABLE builds it anew, from what its sources hold now.");
    return STATUS_FAILED;
}

static Status find_definitions(Flow *flow, const FlowRequest *request)
{
    Command *command = flow->command;
    const Metadata *metadata = flow->table ? &flow->table->metadata : NULL;
    const Statement *given = request->given;
    TRY(flow_definition_find(command, metadata, MAIN_FLOW, NULL, &flow->table_definition));
    if (!is_main(flow) && metadata && is_materialized_view(metadata))
        return FAIL(command->error, ERROR_INVALID_FLOW,
                    "only its own query can write to a materialized view");
    if (request->work) {
        flow->definition = (FlowDefinition){given};
        return STATUS_OK;
    }
    if (is_main(flow) && given && metadata) {
        TRY(check_redefinition(flow, given));
        if (given->if_exists) given = NULL;
    }
    /* A full refresh is checked against the sources that the table has had. */
    if (flow->is_checking) given = NULL;
    flow->definition = flow->table_definition;
    if (given || !is_main(flow))
        TRY(flow_definition_find(command, metadata, flow->name, given, &flow->definition));
    if (is_main(flow)) flow->table_definition = flow->definition;
    return STATUS_OK;
}

static FlowWork *work_of(const Statement *statement)
{
    if (statement->kind == STATEMENT_CREATE_MATERIALIZED_VIEW) return refresh_view;
    if (statement->flow->capture) return apply_changes;
    return statement->flow->merge ? merge_rows : append_rows;
}

static bool is_finished(const Flow *flow)
{
    bool has_more = true;
    json_as_boolean(json_member(flow->before, "hasMore"), &has_more);
    return flow->definition.statement->flow->is_once && !has_more && !flow->is_checking;
}

/* In the database and the time zone in which it was defined. */
static Status work_as_defined(Flow *flow)
{
    Command *command = flow->command;
    const FlowDefinition *definition = &flow->definition;
    if (is_finished(flow)) return STATUS_OK;
    const TimeZone *current = command->runtime->time_zone, *zone = NULL;
    if (definition->time_zone)
        TRY(time_zone_load(definition->time_zone, command->arena, &zone, command->error));
    const CatalogEntry scope = {ENTRY_VIEW, "", "of the flow",
                                .sql_database = definition->database};
    Binder outside;
    TRY(definition_enter(&command->binder, &scope, definition->is_new, &outside));
    command->runtime->time_zone = zone;
    const Status status = work_of(definition->statement)(flow);
    command->runtime->time_zone = current;
    definition_leave(&command->binder, &outside);
    return status;
}

static Status check_resettable(const Flow *flow)
{
    const char *allowed =
        properties_get_folded(&flow->table->metadata.configuration, "pipelines.reset.allowed");
    if (!allowed || !name_equal(allowed, "false")) return STATUS_OK;
    return FAIL(flow->command->error, ERROR_RESET_NOT_ALLOWED,
                "the table cannot be refreshed in full, as pipelines.reset.allowed is false");
}

typedef struct {
    FlowRequest request;
    FlowOutcome *outcome;
    Arena *arena; /* The outcome's. */
    bool has_more;
    uint64_t total_rows, backlog; /* As of the last batch. */
} Run;

static Status work_on(Flow *flow, Run *run)
{
    const FlowRequest *request = &run->request;
    Command *command = flow->command;
    bool is_new_name;
    TRY(open_table(flow, request, &is_new_name));
    if (flow->table && is_main(flow))
        TRY(flow_names(&flow->table->metadata, run->arena, &run->outcome->flows, command->error));
    TRY(find_definitions(flow, request));
    if (!flow->definition.statement) return STATUS_OK;
    if (flow->table && (flow->is_full || flow->is_checking)) TRY(check_resettable(flow));
    TRY(flow_state_open(flow));
    command->flow = flow;
    TRY(request->work ? request->work(flow) : work_as_defined(flow));

    if (flow->has_committed) flow_state_tidy(flow);
    if (!is_new_name || flow->is_checking) return STATUS_OK;
    return catalog_put(command_catalog(command), &flow->entry, command->arena, command->error);
}

bool flow_was_overtaken(const Flow *flow)
{
    const Snapshot *now;
    Command *command = flow->command;
    if (!flow->table || command->error->error_class == ERROR_COMMIT_STATE_UNKNOWN) return false;
    return snapshot_open(command->runtime, command->binder.environment->snapshots,
                         flow->table->folder, (AsOf){0}, command->arena, &now,
                         &(Error){0}) == STATUS_OK &&
           flow_state_version(now, flow->name) != flow_state_version(flow->table, flow->name);
}

static Flow flow_of(Command *command, const FlowRequest *request)
{
    return (Flow){command,
                  &command->binder.planner,
                  request->flow,
                  request->context,
                  .is_full = request->is_full,
                  .is_checking = request->is_checking,
                  .watermark = {.before = INT64_MIN, .after = INT64_MIN},
                  .start_nanos = clock_steady_nanos()};
}

Status flow_try(Command *command, const FlowRequest *request)
{
    Flow flow = flow_of(command, request);
    const Status status = work_on(&flow, &(Run){*request, &(FlowOutcome){0}, command->arena});
    command->flow = NULL;
    return status;
}

static Status run_batch(Command *command, void *context)
{
    Run *run = context;
    const FlowRequest *request = &run->request;
    Flow flow = flow_of(command, request);
    const Status status = work_on(&flow, run);
    if (flow.method) run->outcome->method = flow.method;
    if (flow.reason)
        run->outcome->reason = arena_text(run->arena, text_of(flow.reason), &(Error){0});
    int64_t earlier_rows = 0;
    json_as_integer(json_member(flow.before, "totalRows"), &earlier_rows);
    run->total_rows = (uint64_t)earlier_rows;
    run->backlog = flow.backlog;
    if (flow.has_committed) {
        run->total_rows += flow.row_count;
        run->outcome->batch_count++;
        run->outcome->row_count += flow.row_count;
        /* The definition is the table's now. */
        run->request.is_full = false;
        if (!request->work) run->request.given = NULL;
    }
    run->has_more = flow.has_committed && flow.has_more;
    if (status == STATUS_OK || error_is_conflict(command->error->error_class)) return status;
    if (!flow.has_committed && flow_was_overtaken(&flow))
        command->error->error_class = ERROR_DELTA_CONCURRENT_TRANSACTION;
    return STATUS_FAILED;
}

static Status run_batches(Command *command, Run *run)
{
    for (uint32_t lost = 0; run->has_more;) {
        TRY(runtime_check_canceled(command->runtime, command->error));
        if (command_run_apart(command, run_batch, run) == STATUS_OK) {
            lost = 0;
            if (command->turn && clock_steady_nanos() >= command->turn->deadline_nanos) break;
        } else if (error_is_conflict(command->error->error_class) && ++lost < MOST_LOST_BATCHES) {
            run->has_more = true;
        } else {
            return STATUS_FAILED;
        }
    }
    return STATUS_OK;
}

Status flow_run(Command *command, const FlowRequest *request, FlowOutcome *out)
{
    *out = (FlowOutcome){0};
    Run run = {*request, out, command->arena, .has_more = true};
    Turn *turn = request->is_checking ? NULL : command->turn;
    if (turn && turn->is_repeat && !request->work) run.request.given = NULL;
    const Status status = run_batches(command, &run);
    if (!turn) return status;
    turn->batch_count += out->batch_count;
    turn->row_count += out->row_count;
    turn->total_rows += run.total_rows;
    turn->backlog += run.backlog;
    turn->has_more |= status == STATUS_OK && run.has_more;
    return status;
}
