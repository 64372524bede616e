/* scan_filters.c: what the filters of a scan say about its files. */
#include "expr/prune.h"
#include "plan/generated_partitions.h"
#include "plan/plan.h"

static bool is_extra_column(const Expr *expr, void *state)
{
    const Plan *scan = state;
    return expr->kind == EXPR_COLUMN &&
           expr->column - scan->first_column >= scan->scan.source->schema->field_count;
}

static const Expr *to_schema_position(ExprContext *context, const Expr *expr, void *state)
{
    const Plan *scan = state;
    if (expr->kind != EXPR_COLUMN) return expr;
    return expr_column(context, expr->column - scan->first_column, expr->name, expr->type);
}

const Expr *scan_positions(Planner *planner, const Plan *scan, const Expr *expr)
{
    return expr_rewrite(&planner->exprs, expr, to_schema_position, (void *)scan);
}

bool scan_can_judge(const Plan *scan, const Expr *expr)
{
    return !expr_is_volatile(expr) && !expr_any(expr, is_extra_column, (void *)scan);
}

const Expr *scan_predicate(Planner *planner, const Plan *scan)
{
    const ExprList *lists[] = {&scan->scan.filters, &scan->scan.hints};
    ExprList parts = {0};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (uint32_t i = 0; i < lists[list]->count; i++) {
            const Expr *condition = lists[list]->items[i];
            if (!scan_can_judge(scan, condition)) continue;
            TRY_OR_NULL(append_expr(planner, &parts, scan_positions(planner, scan, condition)));
        }
    }
    return expr_form(&planner->exprs, EXPR_AND, parts.items, parts.count);
}

Status scan_choose_files(Planner *planner, Plan *plan)
{
    Scan *scan = &plan->scan;
    if (scan->filters.count == 0) return STATUS_OK;
    const Expr *predicate = expr_form(
        &planner->exprs, EXPR_AND,
        EXPRS(generated_partition_predicate(planner, plan), scan_predicate(planner, plan)));
    NEED(predicate);
    const Zones *zones = scan->source->zones;
    uint8_t *chosen;
    TRY(prune_zones(planner->runtime, predicate, zones, planner->arena, &chosen, planner->error));
    for (uint32_t file = 0; scan->chosen && file < zones->count; file++) {
        chosen[file] &= scan->chosen[file];
    }
    scan->chosen = chosen;
    return STATUS_OK;
}
