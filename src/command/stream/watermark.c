/* watermark.c: the watermark is the latest event time so far, less a delay. A batch judges which
 * rows are late by the watermark at its start, and which windows are complete by that at its end.
 */
#include "base/calendar.h"
#include "command/stream/keyed_state.h"
#include "command/stream/stateful.h"
#include "expr/evaluator.h"
#include "plan/bind_internal.h"

#include <inttypes.h>

static const Expr *time_literal(Flow *flow, const Expr *like, int64_t micros)
{
    return like ? expr_integer(&flow->planner->exprs, like->type, micros) : NULL;
}

static Plan *filter_by_last(Flow *flow, Plan *rows, Comparison comparison, int64_t micros)
{
    if (!rows) return NULL;
    const Expr *time = rows->outputs.items[rows->outputs.count - 1];
    return keep_where(
        flow->planner, rows,
        expr_compare(&flow->planner->exprs, comparison, time, time_literal(flow, time, micros)));
}

/* A row with no time is not late. */
static Plan *count_late_rows(Flow *flow, Plan *rows, const Expr *time, Comparison in_time,
                             const char *metric, const Expr **is_in_time)
{
    ExprContext *context = &flow->planner->exprs;
    *is_in_time = expr_form(context, EXPR_OR,
                            EXPRS(expr_is_null(context, time),
                                  expr_compare(context, in_time, time,
                                               time_literal(flow, time, flow->watermark.before))));
    const Check check = {*is_in_time, .message = "a row is late",
                         .tally = flow_tally(flow, metric)};
    return check.tally ? plan_check(flow->planner, rows, check) : NULL;
}

Plan *drop_late_rows(Flow *flow, Plan *rows, const Expr *time, Comparison in_time)
{
    const Expr *is_in_time;
    rows = count_late_rows(flow, rows, time, in_time, "numRowsDroppedByWatermark", &is_in_time);
    return keep_where(flow->planner, rows, is_in_time);
}

Plan *hold_open_windows(Flow *flow, Plan *rows, const Expr *window)
{
    Planner *planner = flow->planner;
    const int64_t watermark = flow->watermark.after;
    if (!rows) return NULL;
    const ExprList columns = rows->outputs;
    rows = plan_extend(planner, rows);
    const Expr *end =
        plan_project_value(planner, rows, "end", expr_field(&planner->exprs, window, 1));
    HeldRows fresh;
    StateRows state;
    TRY_OR_NULL(hold_rows(flow, drop_late_rows(flow, rows, end, COMPARE_GREATER), &fresh));
    TRY_OR_NULL(state_rows_open(flow, fresh.schema, &state));
    state_rows_take_small(&state, fresh.rows->row_count);
    for (uint32_t i = 0; i < state.parts.count; i++) {
        state.parts.items[i].is_taken |= state.parts.items[i].least <= watermark;
    }
    Plan *open = plan_union(planner, state_rows_scan(&state, true), read_held_rows(flow, &fresh));
    TRY_OR_NULL(state_rows_save(&state, filter_by_last(flow, open, COMPARE_GREATER, watermark)));
    Plan *closed = plan_union(planner, state_rows_scan(&state, true), read_held_rows(flow, &fresh));
    closed = plan_rename(planner, filter_by_last(flow, closed, COMPARE_LESS_OR_EQUAL, watermark),
                         &columns);
    if (closed) closed->is_stream = true;
    return closed;
}

/* The keys, and the time after which each is forgotten once the watermark passes it. */
static Plan *keys_with_expiry(Flow *flow, Plan *rows, const ExprList *keys, const Expr *time)
{
    Planner *planner = flow->planner;
    ExprContext *context = &planner->exprs;
    Plan *plan = plan_project(planner, rows);
    for (uint32_t i = 0; i < keys->count; i++) {
        if (!plan_project_value(planner, plan, "key", keys->items[i])) return NULL;
    }
    const Expr *expiry =
        expr_integer(context, time ? time->type : type_of(TYPE_TIMESTAMP), INT64_MAX);
    if (time) {
        const Type *interval = type_interval(UNIT_DAY, UNIT_SECOND, planner->arena, planner->error);
        if (!interval) return NULL;
        const Expr *later = expr_call(
            context, "+", EXPRS(time, expr_integer(context, interval, flow->watermark.delay)));
        expiry = expr_form(context, EXPR_COALESCE, EXPRS(later, expiry));
    }
    return plan_project_value(planner, plan, "expiry", expiry) ? plan : NULL;
}

Plan *drop_known_keys(Flow *flow, Plan *rows, const ExprList *keys, const Expr *time)
{
    Planner *planner = flow->planner;
    const Plan *shape = keys_with_expiry(flow, rows, keys, time);
    const Type *schema = shape ? plan_schema(planner, shape) : NULL;
    StateRows state;
    if (!schema || state_rows_open(flow, schema, &state) != STATUS_OK) return NULL;

    ExprList columns = {0};
    HeldRows all, repeated, fresh;
    TRY_OR_NULL(append_exprs(planner, &columns, &rows->outputs));
    TRY_OR_NULL(hold_rows(flow, rows, &all));
    /* Only the batch's keys are looked up, as the state may be far larger. */
    Plan *wanted = keys_with_expiry(
        flow, plan_rename(planner, read_held_rows(flow, &all), &columns), keys, time);
    Plan *known = filter_by_last(flow, state_rows_scan(&state, false), COMPARE_GREATER_OR_EQUAL,
                                 flow->watermark.before);
    TRY_OR_NULL(
        hold_rows(flow, join_on_keys(planner, known, wanted, keys->count, JOIN_SEMI), &repeated));
    known = read_held_rows(flow, &repeated);
    Join join = {JOIN_ANTI};
    for (uint32_t i = 0; known && i < keys->count; i++) {
        TRY_OR_NULL(append_expr(planner, &join.conditions,
                                expr_compare(&planner->exprs, COMPARE_NOT_DISTINCT, keys->items[i],
                                             known->outputs.items[i])));
    }
    rows = plan_rename(planner, read_held_rows(flow, &all), &columns);
    TRY_OR_NULL(hold_rows(flow, plan_join(planner, rows, known, join), &fresh));

    state_rows_take_small(&state, fresh.rows->row_count);
    for (uint32_t i = 0; i < state.parts.count; i++) {
        state.parts.items[i].is_taken |= state.parts.items[i].greatest < flow->watermark.after;
    }
    Plan *added = keys_with_expiry(
        flow, plan_rename(planner, read_held_rows(flow, &fresh), &columns), keys, time);
    added = plan_union(planner, state_rows_scan(&state, true), added);
    added = filter_by_last(flow, added, COMPARE_GREATER_OR_EQUAL, flow->watermark.after);
    TRY_OR_NULL(state_rows_save(&state, sort_by_keys(planner, added, keys->count)));
    return plan_rename(planner, read_held_rows(flow, &fresh), &columns);
}

static Status drop_duplicates(Flow *flow, const NodeList *nodes, Bound *out)
{
    Binder *binder = &flow->command->binder;
    const Expr *time = flow->watermark.time;
    ExprList keys = {0};
    for (uint32_t i = 0; i < nodes->count; i++) {
        const Expr *key =
            bind_expression(binder, &(Scope){&out->columns, "DROP DUPLICATES"}, nodes->items[i]);
        NEED(key);
        TRY(check_comparable(binder, key, "DROP DUPLICATES"));
        if (!uses_only(key, &out->plan->outputs) || expr_is_volatile(key))
            return BIND_FAIL(binder, nodes->items[i]->position,
                             ERROR_UNSUPPORTED_STREAMING_OPERATION,
                             "a key must follow from the row alone");
        TRY(append_expr(flow->planner, &keys, key));
    }
    if (flow_is_idle(flow)) return STATUS_OK;
    Plan *rows = keep_first_rows(flow->planner,
                                 drop_late_rows(flow, out->plan, time, COMPARE_GREATER_OR_EQUAL),
                                 &keys, (SortKeyList){0});
    NEED(out->plan = drop_known_keys(flow, rows, &keys, time));
    return STATUS_OK;
}

static Status bind_delay(Flow *flow, const Node *node)
{
    Binder *binder = &flow->command->binder;
    const Vector *delay = bind_constant(binder, node, "DELAY OF");
    NEED(delay);
    if (delay->type->id != TYPE_INTERVAL_DAY_TIME || vector_is_null(delay, 0) ||
        vector_integer(delay, 0) < 0) {
        return BIND_FAIL(binder, node->position, ERROR_INVALID_PARAMETER_VALUE,
                         "the delay is an interval of days or less that is not negative, such as "
                         "INTERVAL 10 MINUTES");
    }
    flow->watermark.delay = (int64_t)vector_integer(delay, 0);
    return STATUS_OK;
}

/* Leaves the plan with a column for each that has a name, and the time as one of them. */
static Status bind_time(Flow *flow, const Relation *relation, Bound *out)
{
    Binder *binder = &flow->command->binder;
    const Node *node = relation->watermark.time;
    const Expr *time = bind_expression(binder, &(Scope){&out->columns, "WATERMARK"}, node);
    NEED(time);
    if (!type_is_timestamp(time->type)) {
        return BIND_FAIL(
            binder, node->position, ERROR_DATATYPE_MISMATCH,
            "the time of a WATERMARK is a timestamp, not %s; try CAST(... AS TIMESTAMP) AS name",
            type_name(time->type).text);
    }
    if (relation->watermark.name) {
        TRY(attach_subqueries(binder, &out->plan, time));
        out->plan = plan_extend(flow->planner, out->plan);
        NEED(time = plan_project_value(flow->planner, out->plan, relation->watermark.name, time));
        TRY(bind_add_column(binder, &out->columns,
                            (NamedColumn){.name = relation->watermark.name, .value = time}));
    } else if (time->kind != EXPR_COLUMN) {
        return BIND_FAIL(binder, node->position, ERROR_INVALID_FLOW,
                         "a WATERMARK on an expression needs AS and a name");
    }
    flow->watermark.time = time;
    return STATUS_OK;
}

typedef struct {
    Receiver receiver;
    int64_t span[2];
} TimeSpan;

static Status measure_times(Receiver *receiver, const Batch *batch, Error *error)
{
    widen_time_span(batch->columns[0], ((TimeSpan *)receiver)->span);
    return STATUS_OK;
}

/* Runs the input, since the watermark at the batch's end must be known before the rest. */
static Status advance(Flow *flow, Bound *out)
{
    Planner *planner = flow->planner;
    Watermark *watermark = &flow->watermark;
    ExprList columns = {0};
    for (uint32_t i = 0; i < out->columns.count; i++) {
        TRY(append_used_columns(planner, &columns, out->columns.items[i].value,
                                &out->plan->outputs));
    }
    HeldRows rows;
    Plan *input = count_late_rows(flow, out->plan, watermark->time, COMPARE_GREATER_OR_EQUAL,
                                  "numLateRows", &(const Expr *){0});
    TRY(hold_rows(flow, plan_keep(planner, input, &columns), &rows));
    TimeSpan times = {{.receive = measure_times}, {INT64_MAX, INT64_MIN}};
    Plan *plan = plan_keep(planner, plan_rename(planner, read_held_rows(flow, &rows), &columns),
                           &(ExprList){&watermark->time, 1});
    NEED(plan);
    TRY(execute_for_receiver(flow->command->execution, plan, &times.receiver));
    int64_t reached;
    if (!__builtin_sub_overflow(times.span[1], watermark->delay, &reached))
        watermark->after = MAX(watermark->after, reached);
    NEED(out->plan = plan_rename(planner, read_held_rows(flow, &rows), &columns));
    return flow_state_set(
        flow, "watermark",
        arena_printf(planner->arena, planner->error, "%" PRId64, watermark->after));
}

Status bind_watermark(Flow *flow, const Relation *relation, Bound *out)
{
    Binder *binder = &flow->command->binder;
    Watermark *watermark = &flow->watermark;
    const uint32_t earlier_streams = flow->cursors.count;
    TRY(bind_relation(binder, relation->input, out));
    if (watermark->time || earlier_streams || flow->cursors.count == 0) {
        return BIND_FAIL(binder, relation->position, ERROR_UNSUPPORTED_STREAMING_OPERATION,
                         ONE_WATERMARK);
    }
    json_as_integer(json_member(flow->before, "watermark"), &watermark->before);
    watermark->after = watermark->before;
    TRY(bind_delay(flow, relation->watermark.delay));
    if (!flow_is_idle(flow)) TRY(plan_for_batches(flow, &out->plan, false));
    TRY(bind_time(flow, relation, out));
    if (!flow_is_idle(flow)) TRY(advance(flow, out));
    if (relation->watermark.keys.count) TRY(drop_duplicates(flow, &relation->watermark.keys, out));
    out->plan->is_stream = true;
    return STATUS_OK;
}
