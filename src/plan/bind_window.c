/* bind_window.c: calls with OVER.
 *
 * Each is bound as a column. Once the plan below is there, calls with the same partition and order
 * share one node. */
#include "expr/construct.h"
#include "expr/evaluator.h"
#include "plan/bind_internal.h"

/* Fills in what a window takes from the named one that it extends. */
static Status inherit(Binder *binder, const WindowSpecs *named, WindowSpec *spec)
{
    for (uint32_t step = 0; spec->base; step++) {
        const WindowSpec *base = NULL;
        for (uint32_t i = 0; step < named->count && i < named->count; i++) {
            if (name_equal(named->items[i]->name, spec->base)) base = named->items[i];
        }
        if (!base) {
            return BIND_FAIL(binder, spec->position, ERROR_MISSING_WINDOW_SPECIFICATION,
                             "no WINDOW clause defines `%s`", spec->base);
        }
        if (spec->partition.count || (spec->order.count && base->order.count) ||
            (spec->frame && base->frame)) {
            return BIND_FAIL(binder, spec->position, ERROR_INVALID_WINDOW_SPEC,
                             "a window can only add an order or a frame that `%s` lacks",
                             spec->base);
        }
        const WindowSpec own = *spec;
        if (!own.frame) *spec = *base;
        spec->base = base->base;
        spec->partition = base->partition;
        spec->order = own.order.count ? own.order : base->order;
    }
    return STATUS_OK;
}

static Status bind_keys(Binder *binder, const Scope *scope, const WindowSpec *spec, Window *out)
{
    Planner *planner = &binder->planner;
    for (uint32_t i = 0; i < spec->partition.count; i++) {
        TRY(append_expr(planner, &out->partition,
                        bind_expression(binder, scope, spec->partition.items[i])));
        TRY(check_comparable(binder, out->partition.items[i], "PARTITION BY"));
    }
    for (uint32_t i = 0; i < spec->order.count; i++) {
        const SortItem *item = &spec->order.items[i];
        TRY(append_sort_key(binder, &out->order, item,
                            bind_expression(binder, scope, item->value)));
    }
    return STATUS_OK;
}

static Status bind_range_edge(Binder *binder, const Window *window, const Expr *distance,
                              FrameEdge *edge)
{
    ExprContext *context = &binder->planner.exprs;
    if (window->order.count != 1) {
        return FAIL(context->error, ERROR_DATATYPE_MISMATCH,
                    "a RANGE with a distance needs exactly one value to order by");
    }
    const SortKey *order = &window->order.items[0];
    const Type *type = order->value->type;
    const bool is_time = type->id == TYPE_DATE || type_is_timestamp(type) || type_is_interval(type);
    if (type_is_numeric(type)
            ? !type_is_numeric(distance->type)
            : !is_time || !(type_is_interval(distance->type) ||
                            (type->id == TYPE_DATE && distance->type->id == TYPE_INT))) {
        return FAIL(context->error, ERROR_DATATYPE_MISMATCH,
                    "a RANGE over %s cannot be measured in %s", type_name(type).text,
                    type_name(distance->type).text);
    }
    if (type_is_numeric(type)) distance = expr_cast(context, distance, type, CAST_IMPLICIT);
    const char *toward = (edge->kind == EDGE_PRECEDING) == order->descending ? "+" : "-";
    const Expr *limit = expr_call(context, toward, EXPRS(order->value, distance));
    const Expr *both = expr_compare(context, COMPARE_LESS, order->value, limit);
    NEED(both);
    edge->key = both->arguments[0];
    edge->limit = both->arguments[1];
    return STATUS_OK;
}

static Status bind_frame(Binder *binder, const WindowSpec *spec, const Window *window,
                         WindowCall *call)
{
    ExprContext *context = &binder->planner.exprs;
    call->is_range = spec->frame ? spec->frame == FRAME_RANGE : window->order.count > 0;
    if (!spec->frame) {
        call->edges[1].kind = call->is_range ? EDGE_CURRENT_ROW : EDGE_UNBOUNDED_FOLLOWING;
        return STATUS_OK;
    }
    if (call->is_range && window->order.count == 0)
        return FAIL(context->error, ERROR_DATATYPE_MISMATCH, "a RANGE needs an ORDER BY");
    const Expr *offsets[2] = {NULL, NULL};
    for (int side = 0; side < 2; side++) {
        FrameEdge *edge = &call->edges[side];
        edge->kind = spec->edges[side];
        if (!spec->distances[side]) continue;
        const Vector *value = bind_constant(binder, spec->distances[side], "a window's frame");
        const Expr *distance = value ? expr_literal(context, value) : NULL;
        NEED(distance);
        if (vector_is_null(value, 0) || (!call->is_range && value->type->id != TYPE_INT))
            return FAIL(context->error, ERROR_DATATYPE_MISMATCH,
                        "that is no distance for this frame");
        const bool is_behind = edge->kind == EDGE_PRECEDING;
        NEED(offsets[side] = is_behind ? expr_call(context, "negative", &distance, 1) : distance);
        if (call->is_range) TRY(bind_range_edge(binder, window, distance, edge));
        if (!call->is_range) edge->rows = (int64_t)vector_integer(value, 0) * (is_behind ? -1 : 1);
    }
    bool is_reversed =
        spec->edges[0] == EDGE_UNBOUNDED_FOLLOWING || spec->edges[1] == EDGE_UNBOUNDED_PRECEDING;
    if (offsets[0] && offsets[1]) {
        const Expr *test = expr_compare(context, COMPARE_GREATER, offsets[0], offsets[1]);
        const Vector *answer = test ? evaluate_constant(context, test) : NULL;
        NEED(answer);
        is_reversed = vector_integer(answer, 0);
    }
    return is_reversed
               ? FAIL(context->error, ERROR_DATATYPE_MISMATCH, "this frame ends before it starts")
               : STATUS_OK;
}

static Status check_call(Binder *binder, const Scope *scope, const Node *node)
{
    Error *error = binder->planner.error;
    if (!scope->windows || scope->in_aggregate || scope->lambda) {
        const char *place = scope->in_aggregate ? "an aggregate"
                            : scope->lambda     ? "a lambda"
                                                : scope->clause;
        return FAIL(error, ERROR_UNSUPPORTED_EXPR_FOR_OPERATOR,
                    "a window function cannot stand in %s", place);
    }
    if (!window_function_exists(node->text) && !aggregate_exists(node->text)) {
        return FAIL(error, ERROR_UNSUPPORTED_EXPR_FOR_WINDOW,
                    "`%s` is neither a window function nor an aggregate, so it takes no OVER",
                    node->text);
    }
    if (node->distinct) {
        error_set(error, ERROR_DISTINCT_WINDOW_FUNCTION_UNSUPPORTED,
                  "DISTINCT is not supported with OVER");
        error_hint(error, "To count distinct values, take size(collect_set(x) OVER (...)).");
        return STATUS_FAILED;
    }
    return node->filter
               ? FAIL(error, ERROR_UNSUPPORTED_FEATURE, "FILTER is not supported with OVER")
               : STATUS_OK;
}

static Status check_window_suits(Binder *binder, const Node *node, const WindowSpec *spec,
                                 WindowKind kind)
{
    Error *error = binder->planner.error;
    if (kind == WINDOW_AGGREGATE) return STATUS_OK;
    if (spec->order.count == 0)
        return FAIL(error, ERROR_INVALID_WINDOW_SPEC, "`%s` needs a window with an ORDER BY",
                    node->text);
    const bool is_usual =
        spec->edges[0] == EDGE_UNBOUNDED_PRECEDING && spec->edges[1] == EDGE_CURRENT_ROW;
    if (!spec->frame || kind == WINDOW_NTH_VALUE || (is_usual && kind != WINDOW_SHIFT))
        return STATUS_OK;
    return FAIL(error, ERROR_INVALID_WINDOW_SPEC, "`%s` takes no frame", node->text);
}

static void print_edge(Binder *binder, const WindowSpec *spec, const WindowCall *call, int side,
                       Buffer *text)
{
    static const char *const words[] = {"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW",
                                        " FOLLOWING", "UNBOUNDED FOLLOWING"};
    const Node *distance = spec->distances[side];
    if (distance && distance->kind == NODE_LITERAL)
        expr_format(distance->literal, binder->planner.runtime->time_zone, text);
    buffer_print(text, words[call->edges[side].kind]);
}

/* As Spark names it: `sum(x) OVER (ORDER BY y ASC NULLS FIRST RANGE BETWEEN ...)`. */
static const char *name_call(Binder *binder, const char *function, const WindowSpec *spec,
                             const Window *window)
{
    const TimeZone *zone = binder->planner.runtime->time_zone;
    const WindowCall *call = &window->calls.items[0];
    if (!function) return NULL;
    Buffer text = {.memory = binder->planner.arena->memory};
    buffer_printf(&text, "%s OVER (", function);
    for (uint32_t i = 0; i < window->partition.count; i++) {
        buffer_print(&text, i ? ", " : "PARTITION BY ");
        expr_format(window->partition.items[i], zone, &text);
    }
    if (window->partition.count) buffer_print(&text, " ");
    for (uint32_t i = 0; i < window->order.count; i++) {
        const SortKey *key = &window->order.items[i];
        buffer_print(&text, i ? ", " : "ORDER BY ");
        expr_format(key->value, zone, &text);
        buffer_printf(&text, " %s NULLS %s", key->descending ? "DESC" : "ASC",
                      key->nulls_first ? "FIRST" : "LAST");
    }
    if (window->order.count) buffer_print(&text, " ");
    const WindowKind kind = call->function.kind;
    const bool counts_peers =
        kind == WINDOW_AGGREGATE || kind == WINDOW_CUME_DIST || kind == WINDOW_NTH_VALUE;
    buffer_print(&text, call->is_range && counts_peers ? "RANGE BETWEEN " : "ROWS BETWEEN ");
    print_edge(binder, spec, call, 0, &text);
    buffer_print(&text, " AND ");
    print_edge(binder, spec, call, 1, &text);
    buffer_print(&text, ")");
    return buffer_finish(&text, binder->planner.arena, binder->planner.error);
}

const Expr *windows_add(Binder *binder, Windows *windows, Window window, const char *name)
{
    Planner *planner = &binder->planner;
    const Expr *column = plan_new_column(planner, name, window.calls.items[0].function.type);
    TRY_OR_NULL(append_expr(planner, &windows->columns, column));
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &windows->calls, window));
    return column;
}

const Expr *bind_window_call(Binder *binder, const Scope *scope, const Node *node)
{
    Planner *planner = &binder->planner;
    TRY_OR_NULL(check_call(binder, scope, node));
    WindowSpec spec = *node->over;
    TRY_OR_NULL(inherit(binder, scope->windows->named, &spec));
    Scope inner = *scope;
    inner.prefers_aliases = false;
    ExprList written = {0};
    TRY_OR_NULL(bind_aggregate_arguments(binder, &inner, node, &written));
    WindowCall call = {.arguments = written};
    Window window = {0};
    planner->exprs.sql_position = node->position;
    TRY_OR_NULL(window_function_resolve(&planner->exprs, node->text, node->ignore_nulls,
                                        &call.arguments, &call.function));
    TRY_OR_NULL(check_window_suits(binder, node, &spec, call.function.kind));
    TRY_OR_NULL(bind_keys(binder, &inner, &spec, &window));
    TRY_OR_NULL(bind_frame(binder, &spec, &window, &call));
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &window.calls, call));
    return windows_add(binder, scope->windows, window,
                       name_call(binder, call_name(binder, node, &written), &spec, &window));
}

static bool have_same_keys(const Window *left, const Window *right)
{
    if (left->partition.count != right->partition.count || left->order.count != right->order.count)
        return false;
    for (uint32_t i = 0; i < left->partition.count; i++) {
        if (!expr_equal(left->partition.items[i], right->partition.items[i])) return false;
    }
    for (uint32_t i = 0; i < left->order.count; i++) {
        const SortKey *one = &left->order.items[i], *other = &right->order.items[i];
        if (!expr_equal(one->value, other->value) || one->descending != other->descending ||
            one->nulls_first != other->nulls_first) {
            return false;
        }
    }
    return true;
}

Status windows_plan(Binder *binder, Windows *windows, Plan **plan)
{
    Planner *planner = &binder->planner;
    bool *is_placed = ARENA_NEW(planner->arena, bool, windows->calls.count, planner->error);
    NEED(is_placed);
    for (uint32_t first = 0; first < windows->calls.count; first++) {
        if (is_placed[first]) continue;
        Window window = windows->calls.items[first];
        window.calls.count = 0;
        ExprList columns = {0};
        /* A call that uses the result of another has to wait for a node of its own. */
        for (uint32_t i = first; i < windows->calls.count; i++) {
            Plan candidate = {PLAN_WINDOW, .window = windows->calls.items[i]};
            if (i > first && (is_placed[i] || !have_same_keys(&window, &candidate.window) ||
                              plan_node_uses(&candidate, &windows->columns))) {
                continue;
            }
            is_placed[i] = true;
            TRY(LIST_APPEND(planner->arena, planner->error, &window.calls,
                            candidate.window.calls.items[0]));
            TRY(append_expr(planner, &columns, windows->columns.items[i]));
        }
        TRY(window_visit_exprs(&window, attach_at, &(Attachment){binder, plan}));
        NEED(*plan = plan_window(planner, *plan, window, columns));
    }
    return STATUS_OK;
}
