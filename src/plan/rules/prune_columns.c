/* prune_columns.c: drops from each node the outputs that nothing above it uses.
 *
 * An id is defined in one place, and used only above that. So one set serves the whole walk: when a
 * node is reached, its columns are in the set exactly if one of its ancestors needs them. */
#include "plan/rules/rules.h"

static bool mark_column(const Expr *expr, void *needed)
{
    if (expr->kind == EXPR_COLUMN) ((bool *)needed)[expr->column] = true;
    return false;
}

static Status mark_uses(const Expr **place, void *needed)
{
    expr_any(*place, mark_column, needed);
    return STATUS_OK;
}

/* Moves what belongs to output `from` to output `to`. */
static void move_output(Plan *plan, uint32_t from, uint32_t to)
{
    plan->outputs.items[to] = plan->outputs.items[from];
    if (plan->kind == PLAN_PROJECT) plan->values.items[to] = plan->values.items[from];
    if (plan->kind == PLAN_AGGREGATE && from >= plan->aggregate.keys.count) {
        AggregateCall *calls = plan->aggregate.calls.items;
        calls[to - plan->aggregate.keys.count] = calls[from - plan->aggregate.keys.count];
    }
}

static Status prune(Planner *planner, Plan *plan, bool *needed);

static Status prune_union_input(Planner *planner, Plan *plan, uint32_t position, bool *needed)
{
    Plan *input = plan->inputs.items[position];
    ExprList kept = {0};
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        if (!needed[plan->outputs.items[i]->column]) continue;
        TRY(append_expr(planner, &kept, input->outputs.items[i]));
        needed[input->outputs.items[i]->column] = true;
    }
    TRY(prune(planner, input, needed));
    NEED(plan->inputs.items[position] = plan_keep(planner, input, &kept));
    return STATUS_OK;
}

static Status prune(Planner *planner, Plan *plan, bool *needed)
{
    const bool goes_by_position = plan->kind == PLAN_UNION || plan->kind == PLAN_RECURSE;
    for (uint32_t i = 0; plan->kind == PLAN_RECURSE && i < plan->outputs.count; i++) {
        needed[plan->outputs.items[i]->column] = true; /* The next round may read any. */
    }
    for (uint32_t i = 0; goes_by_position && i < plan->inputs.count; i++) {
        TRY(prune_union_input(planner, plan, i, needed));
    }
    const uint32_t key_count = plan->kind == PLAN_AGGREGATE ? plan->aggregate.keys.count : 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        if (i < key_count || needed[plan->outputs.items[i]->column]) move_output(plan, i, kept++);
    }
    plan->outputs.count = kept;
    if (plan->kind == PLAN_PROJECT) plan->values.count = kept;
    if (plan->kind == PLAN_AGGREGATE) plan->aggregate.calls.count = kept - key_count;

    TRY(plan_visit_exprs(plan, mark_uses, needed));
    for (uint32_t i = 0; !goes_by_position && i < plan->inputs.count; i++) {
        TRY(prune(planner, plan->inputs.items[i], needed));
    }
    return STATUS_OK;
}

Plan *prune_columns(Planner *planner, Plan *plan)
{
    bool *needed = ARENA_NEW(planner->arena, bool, planner->column_count, planner->error);
    if (!needed) return NULL;
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        needed[plan->outputs.items[i]->column] = true;
    }
    TRY_OR_NULL(prune(planner, plan, needed));
    return plan;
}
