#include "command/stream/keyed_state.h"

Plan *keep_where(Planner *planner, Plan *rows, const Expr *condition)
{
    ExprList conditions = {0};
    TRY_OR_NULL(append_expr(planner, &conditions, condition));
    return plan_filter(planner, rows, conditions);
}

Plan *join_on_keys(Planner *planner, Plan *left, Plan *right, uint32_t key_count, JoinKind kind)
{
    if (!left || !right) return NULL;
    Join join = {kind};
    for (uint32_t i = 0; i < key_count; i++) {
        TRY_OR_NULL(append_expr(planner, &join.conditions,
                                expr_compare(&planner->exprs, COMPARE_NOT_DISTINCT,
                                             left->outputs.items[i], right->outputs.items[i])));
    }
    return plan_join(planner, left, right, join);
}

Plan *sort_by_keys(Planner *planner, Plan *rows, uint32_t key_count)
{
    SortKeyList order = {0};
    if (!rows || key_count == 0) return rows;
    for (uint32_t i = 0; i < key_count; i++) {
        TRY_OR_NULL(
            LIST_APPEND(planner->arena, planner->error, &order, (SortKey){rows->outputs.items[i]}));
    }
    return plan_sort(planner, rows, order);
}

Plan *number_rows(Planner *planner, Plan *rows, const ExprList *keys, SortKeyList order)
{
    Window window = {.order = order};
    WindowCall call = {.edges = {{EDGE_UNBOUNDED_PRECEDING}, {EDGE_CURRENT_ROW}}};
    ExprList number = {0};
    TRY_OR_NULL(append_exprs(planner, &window.partition, keys));
    TRY_OR_NULL(window_function_resolve(&planner->exprs, "row_number", false, &call.arguments,
                                        &call.function));
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &window.calls, call));
    TRY_OR_NULL(
        append_expr(planner, &number, plan_new_column(planner, "number", call.function.type)));
    return plan_window(planner, rows, window, number);
}

Plan *keep_first_rows(Planner *planner, Plan *rows, const ExprList *keys, SortKeyList order)
{
    ExprContext *context = &planner->exprs;
    Plan *numbered = rows ? number_rows(planner, rows, keys, order) : NULL;
    if (!numbered) return NULL;
    const Expr *number = numbered->added.items[0];
    const Expr *is_first =
        expr_compare(context, COMPARE_EQUAL, number, expr_integer(context, number->type, 1));
    return plan_keep(planner, keep_where(planner, numbered, is_first), &rows->outputs);
}

Status keyed_state_open(Flow *flow, const Type *schema, uint32_t key_count, KeyedState *out)
{
    Planner *planner = flow->planner;
    NEED(schema);
    *out = (KeyedState){.key_count = key_count, .width = schema->field_count};
    Field *fields = ARENA_NEW(planner->arena, Field, out->width + 1, planner->error);
    NEED(fields);
    memcpy(fields, schema->fields, out->width * sizeof(Field));
    fields[out->width] = (Field){"batch", type_of(TYPE_BIGINT)};
    NEED(schema = type_nested(TYPE_STRUCT, fields, out->width + 1, planner->arena, planner->error));
    return state_rows_open(flow, schema, &out->rows);
}

static Plan *keep_latest(const KeyedState *state, Plan *rows)
{
    Planner *planner = state->rows.flow->planner;
    if (!rows) return NULL;
    SortKeyList order = {0};
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &order,
                            (SortKey){rows->outputs.items[state->width], .descending = true}));
    return keep_first_rows(planner, rows, &(ExprList){rows->outputs.items, state->key_count},
                           order);
}

Plan *keyed_state_find(const KeyedState *state, Plan *wanted)
{
    Planner *planner = state->rows.flow->planner;
    Plan *rows = keep_latest(state, join_on_keys(planner, state_rows_scan(&state->rows, false),
                                                 wanted, state->key_count, JOIN_SEMI));
    return rows ? plan_keep(planner, rows, &(ExprList){rows->outputs.items, state->width}) : NULL;
}

Status keyed_state_save(KeyedState *state, const HeldRows *changed)
{
    Flow *flow = state->rows.flow;
    Planner *planner = flow->planner;
    ExprContext *context = &planner->exprs;
    Plan *rows = plan_extend(planner, read_held_rows(flow, changed));
    NEED(plan_project_value(planner, rows, "batch",
                            expr_integer(context, type_of(TYPE_BIGINT), flow->batch)));
    state_rows_take_small(&state->rows, changed->rows->row_count);
    const StatePart *parts = state->rows.parts.items;
    const uint32_t count = state->rows.parts.count;
    if (count && parts[count - 1].is_taken)
        NEED(rows = keep_latest(state,
                                plan_union(planner, state_rows_scan(&state->rows, true), rows)));
    /* While an older part stays, a 0 must too, to hide what that says. */
    if (state->forgets_zeros && (count == 0 || parts[0].is_taken)) {
        const Expr *value = rows->outputs.items[state->key_count];
        rows = keep_where(
            planner, rows,
            expr_compare(context, COMPARE_GREATER, value, expr_integer(context, value->type, 0)));
    }
    return state_rows_save(&state->rows, sort_by_keys(planner, rows, state->key_count));
}
