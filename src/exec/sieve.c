#include "exec/sieve.h"

Status find_scan_of_key(Planner *planner, Plan *plan, bool keeps_nulls, const Expr **key,
                        Plan **out)
{
    const Expr *column = (*key)->kind == EXPR_CAST ? (*key)->arguments[0] : *key;
    while (column->kind == EXPR_FIELD) {
        column = column->arguments[0];
    }
    if (column->kind != EXPR_COLUMN || find_column(&plan->outputs, column->column) < 0)
        return STATUS_OK;
    if (plan->kind == PLAN_SCAN) *out = plan;
    if (plan->kind == PLAN_PROJECT)
        NEED(*key = substitute_columns(planner, *key, &plan->outputs, &plan->values));
    if (plan->kind == PLAN_AGGREGATE) {
        const ExprList *keys = &plan->aggregate.keys;
        if (find_column(&plan->outputs, column->column) >= (int32_t)keys->count) return STATUS_OK;
        NEED(*key = substitute_columns(planner, *key, &(ExprList){plan->outputs.items, keys->count},
                                       keys));
    }
    uint32_t open_inputs =
        plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_AGGREGATE;
    if (plan->kind == PLAN_JOIN && !keeps_nulls)
        open_inputs = plan->join.kind == JOIN_SINGLE ? 1 : 2;
    for (uint32_t i = 0; i < open_inputs && !*out; i++) {
        TRY(find_scan_of_key(planner, plan->inputs.items[i], keeps_nulls, key, out));
    }
    return STATUS_OK;
}

Status sieve_offer(Execution *execution, Plan *input, const ExprList *keys, bool keeps_nulls,
                   Sieve sieve)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        const Expr *key = keys->items[i];
        Plan *scan = NULL;
        TRY(find_scan_of_key(execution->planner, input, keeps_nulls, &key, &scan));
        if (!scan || (i && scan != sieve.scan) || expr_may_fail(key)) return STATUS_OK;
        sieve.scan = scan;
        TRY(LIST_APPEND(execution->arena, execution->error, &sieve.keys, key));
    }
    sieve.next = execution->sieves;
    NEED(execution->sieves = arena_copy(execution->arena, &sieve, sizeof sieve, execution->error));
    return STATUS_OK;
}
