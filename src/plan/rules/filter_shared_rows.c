/* filter_shared_rows.c: where all readers of a WITH table filter one of its columns, it is computed
 * only for the values that some reader takes. */
#include "plan/rules/rules.h"

typedef struct {
    const Plan *rows;
    ExprList conditions; /* Of the filter on it. */
} Reader;

typedef LIST(Reader) ReaderList;

static Status find_readers(Planner *planner, const Plan *plan, const Plan *parent, ReaderList *out)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        TRY(find_readers(planner, plan->inputs.items[i], plan, out));
    }
    if (plan->kind != PLAN_ROWS || !plan->rows->may_merge || plan->rows->is_optimized)
        return STATUS_OK;
    const bool is_filtered = parent && parent->kind == PLAN_FILTER;
    return LIST_APPEND(planner->arena, planner->error, out,
                       (Reader){plan, is_filtered ? parent->conditions : (ExprList){0}});
}

/* Appends what a reader asks of one column alone, over the shared plan's own; or nothing. */
static Status append_demand(Planner *planner, const Reader *reader, uint32_t position,
                            ExprList *out)
{
    const Plan *rows = reader->rows;
    const int32_t place = find_column(&rows->outputs, rows->first_column + position);
    if (place < 0) return STATUS_OK;
    const ExprList column = {&rows->outputs.items[place], 1},
                   source = {&rows->rows->plan->outputs.items[position], 1};
    ExprList demands = {0};
    for (uint32_t i = 0; i < reader->conditions.count; i++) {
        const Expr *condition = reader->conditions.items[i];
        if (uses_any(condition, &column) && uses_only(condition, &column) &&
            !expr_may_fail(condition) && !expr_is_volatile(condition))
            TRY(append_expr(planner, &demands,
                            substitute_columns(planner, condition, &column, &source)));
    }
    return demands.count
               ? append_expr(planner, out,
                             expr_form(&planner->exprs, EXPR_AND, demands.items, demands.count))
               : STATUS_OK;
}

static Status filter_for_readers(Planner *planner, SharedRows *shared, const ReaderList *all)
{
    ReaderList readers = {0};
    for (uint32_t i = 0; i < all->count; i++) {
        if (all->items[i].rows->rows == shared)
            TRY(LIST_APPEND(planner->arena, planner->error, &readers, all->items[i]));
    }
    /* Others may stand in another WITH table. */
    if (readers.count != shared->reader_count) return STATUS_OK;
    ExprList conditions = {0};
    for (uint32_t position = 0; position < shared->plan->outputs.count; position++) {
        ExprList demands = {0};
        for (uint32_t i = 0; i < readers.count && i == demands.count; i++) {
            TRY(append_demand(planner, &readers.items[i], position, &demands));
        }
        if (demands.count == readers.count)
            TRY(append_expr(planner, &conditions,
                            expr_form(&planner->exprs, EXPR_OR, demands.items, demands.count)));
    }
    NEED(shared->plan = plan_filter(planner, shared->plan, conditions));
    return STATUS_OK;
}

Plan *filter_shared_rows(Planner *planner, Plan *plan)
{
    ReaderList readers = {0};
    TRY_OR_NULL(find_readers(planner, plan, NULL, &readers));
    for (uint32_t i = 0; i < readers.count; i++) {
        SharedRows *shared = readers.items[i].rows->rows;
        uint32_t first = 0;
        while (readers.items[first].rows->rows != shared) {
            first++;
        }
        if (first == i) TRY_OR_NULL(filter_for_readers(planner, shared, &readers));
    }
    return plan;
}
