/* refresh.c: the statements that define flows and run them. */
#include "command/result.h"
#include "command/stream/flow.h"

static Result begin_report(Command *command)
{
    return result_begin(command, "table_name STRING, flow STRING, method STRING, num_batches "
                                 "BIGINT, num_rows BIGINT, reason STRING");
}

static Status run_flow(Command *command, const FlowRequest *request, Result *report,
                       FlowOutcome *outcome)
{
    if (flow_run(command, request, outcome) != STATUS_OK) {
        if (strcmp(request->flow, MAIN_FLOW) != 0)
            error_prefix(command->error, "the flow %s", request->flow);
        return STATUS_FAILED;
    }
    if (!outcome->method || request->is_checking) return STATUS_OK;
    result_string(report, name_last(&request->table));
    result_string(report, request->flow);
    result_string(report, outcome->method);
    result_integer(report, (int64_t)outcome->batch_count);
    result_integer(report, (int64_t)outcome->row_count);
    result_string(report, outcome->reason);
    return STATUS_OK;
}

/* The main flow is as `request` says, and the others follow it. */
static Status run_flows(Command *command, FlowRequest request, Result *report)
{
    FlowOutcome first;
    TRY(run_flow(command, &request, report, &first));
    const bool has_definition = request.given || name_list_find(&first.flows, MAIN_FLOW) >= 0;
    if (!has_definition && (first.flows.count == 0 || request.is_checking)) {
        return BIND_FAIL(&command->binder, request.table.position, ERROR_INVALID_FLOW,
                         "`%s` is neither a streaming table nor a materialized view",
                         name_last(&request.table));
    }
    /* A pipeline runs the flows that it defines, each by its own statement. */
    if (command->turn && request.given && !request.is_checking) return STATUS_OK;
    request = (FlowRequest){request.table, .is_checking = request.is_checking};
    for (uint32_t i = 0; i < first.flows.count; i++) {
        request.flow = first.flows.items[i];
        if (strcmp(request.flow, MAIN_FLOW) != 0)
            TRY(run_flow(command, &request, report, &(FlowOutcome){0}));
    }
    return STATUS_OK;
}

Status command_refresh_kept_table(Command *command, const Statement *statement)
{
    const bool is_full = statement->full || statement->or_replace;
    FlowRequest request = {statement->name, MAIN_FLOW, statement->flow ? statement : NULL,
                           .is_checking = true};
    Result report = begin_report(command);
    NEED(report.rows);
    if (is_full) TRY(run_flows(command, request, &report));
    request.is_checking = false;
    request.is_full = is_full;
    TRY(run_flows(command, request, &report));
    return result_finish(&report);
}

Status command_create_flow(Command *command, const Statement *statement)
{
    const FlowRequest request = {statement->name, flow_name_of(command, statement->flow->name),
                                 statement};
    NEED(request.flow);
    if (!*request.flow || strcmp(request.flow, MAIN_FLOW) == 0 ||
        strcmp(request.flow, COPY_FLOW) == 0)
        return FAIL(command->error, ERROR_INVALID_FLOW, "a flow cannot be named `%s`",
                    request.flow);
    Result report = begin_report(command);
    NEED(report.rows);
    TRY(run_flow(command, &request, &report, &(FlowOutcome){0}));
    return result_finish(&report);
}
