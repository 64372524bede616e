/* prune_for_top.c: under ORDER BY ... LIMIT, drops the files that lie beyond the rows wanted, and
 * tells the scan to do so with row groups. */
#include "plan/rules/rules.h"

static bool is_column_or_field(const Expr *expr)
{
    return expr->kind == EXPR_FIELD ? is_column_or_field(expr->arguments[0])
                                    : expr->kind == EXPR_COLUMN;
}

/* That `filter` is not true, in a form that bounds can judge where there is one. */
static const Expr *is_not_true(ExprContext *context, const Expr *filter)
{
    const Expr *negated = expr_not(context, filter);
    if (filter->kind == EXPR_IS_NULL ||
        (filter->kind == EXPR_NOT && filter->arguments[0]->kind == EXPR_IS_NULL)) {
        return negated;
    }
    if (filter->kind == EXPR_COMPARE) {
        return expr_form(context, EXPR_OR,
                         EXPRS(negated, expr_is_null(context, filter->arguments[0]),
                               expr_is_null(context, filter->arguments[1])));
    }
    return expr_not(
        context, expr_compare(context, COMPARE_NOT_DISTINCT, filter, expr_boolean(context, true)));
}

static Status choose_files(Planner *planner, Scan *scan)
{
    const Zones *zones = scan->source->zones;
    const Snapshot *snapshot = scan->source->snapshot;
    uint8_t *chosen = ARENA_ARRAY(planner->arena, uint8_t, zones->count, planner->error);
    int64_t *deleted = ARENA_NEW(planner->arena, int64_t, zones->count, planner->error);
    NEED(chosen && deleted);
    for (uint32_t file = 0; file < zones->count; file++) {
        chosen[file] = !scan->chosen || scan->chosen[file];
        const DeletionVector *vector = snapshot->files.items[file]->deletion_vector;
        if (vector) deleted[file] = vector->cardinality;
    }
    scan->chosen = chosen;
    return prune_beyond_top(planner->runtime, scan->top, zones, deleted, planner->arena, chosen,
                            planner->error);
}

static Status bound_scan(Planner *planner, const Plan *sort)
{
    const SortKey *order = &sort->sort.keys.items[0];
    const Expr *key = order->value;
    Plan *plan = sort->inputs.items[0];
    for (; plan->kind == PLAN_PROJECT && is_column_or_field(key); plan = plan->inputs.items[0]) {
        NEED(key = substitute_columns(planner, key, &plan->outputs, &plan->values));
    }
    if (plan->kind != PLAN_SCAN || !is_column_or_field(key) || type_is_nested(key->type) ||
        !scan_can_judge(plan, key) || plan->scan.source->changes.count) {
        return STATUS_OK;
    }
    ExprList doubts = {0};
    for (uint32_t i = 0; i < plan->scan.filters.count; i++) {
        const Expr *filter = plan->scan.filters.items[i];
        if (!scan_can_judge(plan, filter)) return STATUS_OK;
        TRY(append_expr(planner, &doubts, is_not_true(&planner->exprs, filter)));
    }
    const Expr *is_left_out = expr_form(&planner->exprs, EXPR_OR, doubts.items, doubts.count);
    NEED(is_left_out);
    const TopRows top = {scan_positions(planner, plan, key), order->descending, order->nulls_first,
                         sort->sort.limit, scan_positions(planner, plan, is_left_out)};
    NEED(top.key && top.is_left_out);
    NEED(plan->scan.top = arena_copy(planner->arena, &top, sizeof top, planner->error));
    return plan->scan.source->snapshot ? choose_files(planner, &plan->scan) : STATUS_OK;
}

Plan *prune_for_top(Planner *planner, Plan *plan)
{
    TRY_OR_NULL(apply_to_inputs(planner, plan, prune_for_top));
    if (plan->kind == PLAN_SORT && plan->sort.limit != NO_LIMIT && plan->sort.keys.count)
        TRY_OR_NULL(bound_scan(planner, plan));
    return plan;
}
