/* bind_time_window.c: `window` and `session_window`.
 *
 * Either stands for one more column of the rows of FROM, which has the function's name. */
#include "expr/construct.h"
#include "plan/bind_internal.h"

bool is_time_window(const Node *node)
{
    return node->kind == NODE_CALL &&
           (name_equal(node->text, "window") || name_equal(node->text, "session_window"));
}

static const Expr *bounds_of(ExprContext *context, const Expr *start, const Expr *end)
{
    return expr_call(context, "named_struct",
                     EXPRS(expr_string(context, text_of("start")), start,
                           expr_string(context, text_of("end")), end));
}

/* The start and end of the session that a row would have by itself. */
static const Expr *own_session(ExprContext *context, const ExprList *arguments)
{
    if (arguments->count != 2)
        return REFUSE(context, ERROR_WRONG_NUM_ARGS, "session_window takes a time and a gap");
    const Expr *time = arguments->items[0], *gap = arguments->items[1];
    if (!type_is_timestamp(time->type))
        time = expr_cast(context, time, type_of(TYPE_TIMESTAMP), CAST_IMPLICIT);
    if (gap->type->id == TYPE_STRING)
        gap = expr_cast(context, gap, type_of(TYPE_INTERVAL_CALENDAR), CAST_EXPLICIT);
    return bounds_of(context, time, expr_call(context, "+", EXPRS(time, gap)));
}

const Expr *bind_time_window(Binder *binder, const Scope *scope, const Node *call)
{
    ExprContext *context = &binder->planner.exprs;
    TimeWindow *window = scope->time_window;
    if (!window) {
        return REFUSE(context, ERROR_UNSUPPORTED_EXPR_FOR_OPERATOR, "`%s` cannot stand in %s",
                      call->text, scope->clause);
    }
    if (call == window->call) return window->column;
    ExprList arguments = {0};
    TRY_OR_NULL(
        bind_arguments(binder, &(Scope){scope->columns, "a time window"}, call, &arguments));
    context->sql_position = call->position;
    if (arguments.count && arguments.items[0]->type->id == TYPE_STRUCT &&
        !(arguments.items[0] = expr_call(context, "window_time", arguments.items, 1))) {
        return NULL;
    }
    const bool is_session = !name_equal(call->text, "window");
    const Expr *value = is_session
                            ? own_session(context, &arguments)
                            : expr_call(context, "time_windows", arguments.items, arguments.count);
    if (!value) return NULL;
    if (!window->call) {
        const Type *type = is_session ? value->type : value->type->fields[0].type;
        *window = (TimeWindow){
            call, value,
            plan_new_column(&binder->planner, is_session ? "session_window" : "window", type)};
    }
    if (expr_equal(value, window->value)) return window->column;
    return REFUSE(context, ERROR_MULTIPLE_TIME_WINDOWS, "a query can have only one time window");
}

/* The latest of `value` in a frame of the rows that `window` puts together. */
static const Expr *add_latest(Binder *binder, Windows *windows, Window window, const Expr *value,
                              FrameEdge end)
{
    Planner *planner = &binder->planner;
    WindowCall call = {.edges = {{EDGE_UNBOUNDED_PRECEDING}, end}};
    TRY_OR_NULL(append_expr(planner, &call.arguments, value));
    TRY_OR_NULL(
        window_function_resolve(&planner->exprs, "max", false, &call.arguments, &call.function));
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &window.calls, call));
    return windows_add(binder, windows, window, "latest");
}

/* A row that starts after all earlier ones have ended opens a session. */
static Status merge_sessions(Binder *binder, const TimeWindow *session, const Grouping *grouping,
                             Plan **plan)
{
    Planner *planner = &binder->planner;
    ExprContext *context = &planner->exprs;
    const Expr *start = expr_field(context, session->value, 0);
    const Expr *end = expr_field(context, session->value, 1);
    TRY(apply_condition(binder, plan, expr_compare(context, COMPARE_LESS, start, end)));
    Window by_time = {0}, by_session = {0};
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        const Expr *key = grouping->keys.items[i];
        if (!uses_any(key, &(ExprList){(const Expr *[]){session->column}, 1}))
            TRY(append_expr(planner, &by_time.partition, key));
    }
    TRY(LIST_APPEND(planner->arena, planner->error, &by_time.order, (SortKey){start}));
    Windows windows = {0};
    const Expr *ended = add_latest(binder, &windows, by_time, end, (FrameEdge){EDGE_PRECEDING, -1});
    const Expr *goes_on = expr_compare(context, COMPARE_LESS_OR_EQUAL, start, ended);
    const Expr *opening =
        expr_form(context, EXPR_CASE, EXPRS(goes_on, expr_null(context, start->type), start));
    const Expr *first =
        add_latest(binder, &windows, by_time, opening, (FrameEdge){EDGE_CURRENT_ROW});
    TRY(append_exprs(planner, &by_session.partition, &by_time.partition));
    TRY(append_expr(planner, &by_session.partition, first));
    const Expr *last =
        add_latest(binder, &windows, by_session, end, (FrameEdge){EDGE_UNBOUNDED_FOLLOWING});
    NEED(last);
    TRY(windows_plan(binder, &windows, plan));
    *plan = plan_extend(planner, *plan);
    return plan_project_as(planner, *plan, session->column, bounds_of(context, first, last));
}

Status time_window_plan(Binder *binder, const TimeWindow *window, const Grouping *grouping,
                        Plan **plan)
{
    Planner *planner = &binder->planner;
    if (!window->call) return STATUS_OK;
    TRY(attach_subqueries(binder, plan, window->value));
    if (window->value->type->id == TYPE_STRUCT)
        return merge_sessions(binder, window, grouping, plan);
    ExprList columns = {0};
    TRY(append_expr(planner, &columns, window->column));
    NEED(*plan = plan_unnest(planner, *plan, (Generator){window->value}, columns));
    return STATUS_OK;
}
