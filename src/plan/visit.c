/* visit.c: goes over the expressions of plans. */
#include "plan/plan.h"

static Status visit_list(ExprList *list, ExprVisitor visit, void *state)
{
    for (uint32_t i = 0; i < list->count; i++) {
        TRY(visit(&list->items[i], state));
    }
    return STATUS_OK;
}

static Status visit_sort_keys(SortKeyList *keys, ExprVisitor visit, void *state)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        TRY(visit(&keys->items[i].value, state));
    }
    return STATUS_OK;
}

Status window_visit_exprs(Window *window, ExprVisitor visit, void *state)
{
    for (uint32_t i = 0; i < window->calls.count; i++) {
        WindowCall *call = &window->calls.items[i];
        TRY(visit_list(&call->arguments, visit, state));
        for (FrameEdge *edge = call->edges; edge < call->edges + 2; edge++) {
            if (!edge->key) continue;
            TRY(visit(&edge->key, state));
            TRY(visit(&edge->limit, state));
        }
    }
    TRY(visit_list(&window->partition, visit, state));
    return visit_sort_keys(&window->order, visit, state);
}

Status plan_visit_exprs(Plan *plan, ExprVisitor visit, void *state)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        return visit_list(&plan->scan.filters, visit, state);
    case PLAN_FILTER:
        return visit_list(&plan->conditions, visit, state);
    case PLAN_PROJECT:
        return visit_list(&plan->values, visit, state);
    case PLAN_AGGREGATE:
        for (uint32_t i = 0; i < plan->aggregate.calls.count; i++) {
            AggregateCall *call = &plan->aggregate.calls.items[i];
            TRY(visit_list(&call->arguments, visit, state));
            if (call->filter) TRY(visit(&call->filter, state));
        }
        return visit_list(&plan->aggregate.keys, visit, state);
    case PLAN_JOIN:
        for (uint32_t i = 0; i < plan->join.keys.count; i++) {
            TRY(visit(&plan->join.keys.items[i].left, state));
            TRY(visit(&plan->join.keys.items[i].right, state));
        }
        TRY(visit_list(&plan->join.arguments, visit, state));
        return visit_list(&plan->join.conditions, visit, state);
    case PLAN_SORT:
        return visit_sort_keys(&plan->sort.keys, visit, state);
    case PLAN_WINDOW:
        return window_visit_exprs(&plan->window, visit, state);
    case PLAN_UNNEST:
        return visit(&plan->generator.list, state);
    case PLAN_REPEAT:
        return visit(&plan->times, state);
    case PLAN_CHECK:
        TRY(visit(&plan->check.condition, state));
        return visit_list(&plan->check.shown, visit, state);
    default:
        return STATUS_OK;
    }
}

static Status stop_if_used(const Expr **place, void *columns)
{
    return uses_any(*place, columns) ? STATUS_FAILED : STATUS_OK;
}

bool plan_node_uses(Plan *plan, const ExprList *columns)
{
    return plan_visit_exprs(plan, stop_if_used, (void *)columns) != STATUS_OK;
}

bool plan_uses(Plan *plan, const ExprList *columns)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (plan_uses(plan->inputs.items[i], columns)) return true;
    }
    return plan_node_uses(plan, columns);
}

static Status stop_if_volatile(const Expr **place, void *state)
{
    return expr_is_volatile(*place) ? STATUS_FAILED : STATUS_OK;
}

bool plan_is_volatile(Plan *plan)
{
    if (plan->kind == PLAN_ROWS) return plan->rows->is_volatile;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (plan_is_volatile(plan->inputs.items[i])) return true;
    }
    return plan_visit_exprs(plan, stop_if_volatile, NULL) != STATUS_OK;
}
