/* estimate.c: guesses how many rows a plan gives, from the log's counts and bounds. */

#include "plan/rules/rules.h"

static double stored_rows(const Source *source, const uint8_t *chosen)
{
    enum { BYTES_PER_ROW = 32 };
    if (!source->snapshot) return (double)source->layout->estimated_rows;
    const int64_t count = snapshot_row_count(source->snapshot, chosen);
    return count == ABSENT ? (double)source->snapshot->size / BYTES_PER_ROW : (double)count;
}

/* An integer column has no more values than fit between its bounds. */
static Status narrow_by_bounds(Planner *planner, const Plan *scan, const Expr *column,
                               ValueDomain *domain)
{
    const Snapshot *snapshot = scan->scan.source->snapshot;
    const uint32_t step = column->column - scan->first_column;
    if (!snapshot || step >= scan->scan.source->schema->field_count ||
        !(type_is_integer(column->type) || column->type->id == TYPE_DATE)) {
        return STATUS_OK;
    }
    const Vector *bounds[2];
    for (Extreme extreme = EXTREME_MINIMUM; extreme <= EXTREME_MAXIMUM; extreme++) {
        TRY(snapshot_extreme(snapshot, NULL, (ColumnPath){&step, 1}, extreme, planner->arena,
                             &bounds[extreme], planner->error));
        if (!bounds[extreme] || vector_is_null(bounds[extreme], 0)) return STATUS_OK;
    }
    const double span = (double)(vector_integer(bounds[1], 0) - vector_integer(bounds[0], 0) + 1);
    domain->distinct = MIN(domain->distinct, MAX(span, 1));
    return STATUS_OK;
}

Status estimate_domain(Planner *planner, const Plan *plan, const Expr *value, ValueDomain *out)
{
    while (value->kind == EXPR_CAST) {
        value = value->arguments[0];
    }
    const double rows = MAX(
        plan->kind == PLAN_SCAN ? stored_rows(plan->scan.source, NULL) : plan->estimated_rows, 1);
    *out = (ValueDomain){rows, rows};
    const int32_t position =
        value->kind == EXPR_COLUMN ? find_column(&plan->outputs, value->column) : -1;
    if (position < 0) return STATUS_OK;
    if (plan->kind == PLAN_SCAN) return narrow_by_bounds(planner, plan, value, out);
    if (plan->kind == PLAN_PROJECT) value = plan->values.items[position];
    if (plan->kind == PLAN_AGGREGATE && (uint32_t)position < plan->aggregate.keys.count) {
        value = plan->aggregate.keys.items[position];
    }
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        const Plan *input = plan->inputs.items[i];
        if (uses_only(value, &input->outputs)) return estimate_domain(planner, input, value, out);
    }
    return STATUS_OK;
}

/* The share of rows that pass, by rule of thumb. */
static double selectivity(const Expr *condition)
{
    double share = 1;
    switch (condition->kind) {
    case EXPR_AND:
        for (uint32_t i = 0; i < condition->argument_count; i++) {
            share *= selectivity(condition->arguments[i]);
        }
        return share;
    case EXPR_OR:
        for (uint32_t i = 0; i < condition->argument_count; i++) {
            share *= 1 - selectivity(condition->arguments[i]);
        }
        return 1 - share;
    case EXPR_NOT:
        return 1 - selectivity(condition->arguments[0]);
    case EXPR_IN:
        return MIN(0.05 * condition->argument_count, 0.5);
    case EXPR_COMPARE:
        if (condition->comparison == COMPARE_NOT_EQUAL) return 0.9;
        return condition->comparison == COMPARE_EQUAL ? 0.1 : 0.4;
    default:
        return 0.1;
    }
}

static double filtered(double rows, const ExprList *conditions)
{
    for (uint32_t i = 0; i < conditions->count; i++) {
        rows *= selectivity(conditions->items[i]);
    }
    return rows;
}

static Status estimate_groups(Planner *planner, const Plan *plan, double *out)
{
    const Plan *input = plan->inputs.items[0];
    double groups = 1;
    for (uint32_t i = 0; i < plan->aggregate.keys.count && groups < input->estimated_rows; i++) {
        ValueDomain domain;
        TRY(estimate_domain(planner, input, plan->aggregate.keys.items[i], &domain));
        groups *= domain.distinct;
    }
    *out = MAX(MIN(groups, input->estimated_rows / 2), 1);
    return STATUS_OK;
}

static double estimate_join(const Plan *plan)
{
    const double left = plan->inputs.items[0]->estimated_rows;
    const double right = plan->inputs.items[1]->estimated_rows;
    switch (plan->join.kind) {
    case JOIN_SEMI:
    case JOIN_ANTI:
        return left / 2;
    case JOIN_MARK:
    case JOIN_SINGLE:
        return left;
    default:
        return MAX(left, right);
    }
}

Status estimate_rows(Planner *planner, Plan *plan)
{
    double rows = 0;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        rows += plan->inputs.items[i]->estimated_rows;
    }
    switch (plan->kind) {
    case PLAN_SCAN:
        rows = filtered(stored_rows(plan->scan.source, plan->scan.chosen), &plan->scan.filters);
        break;
    case PLAN_ROWS:
        rows = plan->rows->plan ? plan->rows->plan->estimated_rows : (double)plan->rows->row_count;
        break;
    case PLAN_RANGE:
        rows = (double)plan->range.count;
        break;
    case PLAN_FILTER:
        rows = filtered(rows, &plan->conditions);
        break;
    case PLAN_AGGREGATE:
        TRY(estimate_groups(planner, plan, &rows));
        break;
    case PLAN_JOIN:
        rows = estimate_join(plan);
        break;
    case PLAN_LIMIT:
        rows = MIN(rows, (double)plan->limit.count);
        break;
    default:
        break;
    }
    plan->estimated_rows = MAX(rows, 1);
    return STATUS_OK;
}
