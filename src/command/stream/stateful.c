#include "command/stream/stateful.h"

#include "expr/function.h"

typedef struct {
    Flow *flow;
    bool is_per_batch;
    ExprList times;   /* The columns that hold the watermark's time, */
    ExprList windows; /* and those that hold a window of it. */
    LIST(SharedRows *) visited;
} Walk;

static bool reads_stream(const Plan *plan)
{
    bool reads = plan->is_stream ||
                 (plan->kind == PLAN_ROWS && plan->rows->plan && reads_stream(plan->rows->plan));
    for (uint32_t i = 0; !reads && i < plan->inputs.count; i++) {
        reads = reads_stream(plan->inputs.items[i]);
    }
    return reads;
}

static bool is_among(const Expr *value, const ExprList *columns)
{
    return value->kind == EXPR_COLUMN && find_column(columns, value->column) >= 0;
}

static Status note_copies(Walk *walk, const ExprList *values, const ExprList *copies)
{
    for (uint32_t i = 0; i < values->count; i++) {
        if (is_among(values->items[i], &walk->times))
            TRY(append_expr(walk->flow->planner, &walk->times, copies->items[i]));
        if (is_among(values->items[i], &walk->windows))
            TRY(append_expr(walk->flow->planner, &walk->windows, copies->items[i]));
    }
    return STATUS_OK;
}

static Status refuse(const Walk *walk, const char *what)
{
    if (walk->is_per_batch) return STATUS_OK;
    Error *error = walk->flow->command->error;
    error_set(error, ERROR_UNSUPPORTED_STREAMING_OPERATION, "%s is not supported on a stream",
              what);
    error_hint(error, "A materialized view can have any query.");
    return STATUS_FAILED;
}

static Status visit_aggregate(Walk *walk, Plan **place)
{
    Flow *flow = walk->flow;
    Plan *plan = *place;
    const ExprList *keys = &plan->aggregate.keys;
    const Expr *time = NULL, *window = NULL;
    for (uint32_t i = 0; i < keys->count; i++) {
        const Expr *key = keys->items[i];
        if (is_among(key, &walk->times)) time = plan->outputs.items[i];
        if (key->kind == EXPR_FIELD) key = key->arguments[0];
        if (is_among(key, &walk->windows)) window = key;
    }
    if (window) {
        ExprList used = {0};
        Plan *input = plan->inputs.items[0];
        for (uint32_t i = 0; i < input->outputs.count; i++) {
            if (plan_node_uses(plan, &(ExprList){&input->outputs.items[i], 1}))
                TRY(append_expr(flow->planner, &used, input->outputs.items[i]));
        }
        NEED(plan->inputs.items[0] =
                 hold_open_windows(flow, plan_keep(flow->planner, input, &used), window));
        return STATUS_OK;
    }
    if (plan->aggregate.calls.count || keys->count == 0 || walk->is_per_batch)
        return refuse(walk,
                      "an aggregate that does not group by a window() of the WATERMARK's time");
    Plan *rows = time ? drop_late_rows(flow, plan, time, COMPARE_GREATER_OR_EQUAL) : plan;
    NEED(*place = drop_known_keys(flow, rows, &plan->outputs, time));
    (*place)->is_stream = true;
    return STATUS_OK;
}

/* Each row of the stream must meet all of the other side at once. */
static Status visit_join(const Walk *walk, const Plan *plan)
{
    const bool left = reads_stream(plan->inputs.items[0]),
               right = reads_stream(plan->inputs.items[1]);
    const JoinKind kind = plan->join.kind;
    if (left && right) return refuse(walk, "a join of two streams");
    if (left ? kind != JOIN_RIGHT && kind != JOIN_FULL : kind == JOIN_INNER || kind == JOIN_RIGHT)
        return STATUS_OK;
    return refuse(walk, left ? "a join that keeps the unmatched rows of a table"
                             : "a subquery, or the optional side of a join,");
}

static Status visit_unnest(Walk *walk, const Plan *plan)
{
    const Expr *list = plan->generator.list;
    const bool is_window = list->kind == EXPR_CALL &&
                           strcmp(list->function->usage.names, "time_windows") == 0 &&
                           is_among(list->arguments[0], &walk->times);
    return is_window ? append_expr(walk->flow->planner, &walk->windows, plan->added.items[0])
                     : STATUS_OK;
}

static Status visit(Walk *walk, Plan **place);

static Status visit_shared(Walk *walk, const Plan *plan)
{
    SharedRows *rows = plan->rows;
    bool is_visited = false;
    for (uint32_t i = 0; i < walk->visited.count; i++) {
        is_visited |= walk->visited.items[i] == rows;
    }
    if (!is_visited) {
        TRY(LIST_APPEND(walk->flow->planner->arena, walk->flow->planner->error, &walk->visited,
                        rows));
        TRY(visit(walk, &rows->plan));
    }
    return note_copies(walk, &rows->plan->outputs, &plan->outputs);
}

static Status visit(Walk *walk, Plan **place)
{
    Plan *plan = *place;
    if (plan->is_stream || !reads_stream(plan)) return STATUS_OK;
    bool has_table = false;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        has_table |= !reads_stream(plan->inputs.items[i]);
        TRY(visit(walk, &plan->inputs.items[i]));
    }
    switch (plan->kind) {
    case PLAN_ROWS:
        return visit_shared(walk, plan);
    case PLAN_PROJECT:
        return note_copies(walk, &plan->values, &plan->outputs);
    case PLAN_UNNEST:
        return visit_unnest(walk, plan);
    case PLAN_AGGREGATE:
        return visit_aggregate(walk, place);
    case PLAN_JOIN:
        return visit_join(walk, plan);
    case PLAN_UNION:
        return has_table ? refuse(walk, "UNION with a table") : STATUS_OK;
    case PLAN_SORT:
    case PLAN_LIMIT:
        return refuse(walk, "ORDER BY or LIMIT");
    case PLAN_WINDOW:
        return refuse(walk, "a function with OVER, or session_window,");
    case PLAN_RECURSE:
        return refuse(walk, "a recursive query");
    default:
        return STATUS_OK;
    }
}

Status plan_for_batches(Flow *flow, Plan **plan, bool is_per_batch)
{
    Walk walk = {flow, is_per_batch};
    if (flow->watermark.time) TRY(append_expr(flow->planner, &walk.times, flow->watermark.time));
    return visit(&walk, plan);
}
