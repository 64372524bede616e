/* estimate.c: guesses how many rows a plan gives, from the log's counts and bounds. */

#include "plan/rules/rules.h"

static double stored_rows(const Source *source, const uint8_t *chosen)
{
    enum { BYTES_PER_ROW = 32 };
    if (!source->snapshot) return (double)source->layout->estimated_rows;
    const int64_t count = snapshot_row_count(source->snapshot, chosen);
    return count == ABSENT ? (double)source->snapshot->size / BYTES_PER_ROW : (double)count;
}

/* From the least to past the greatest value; empty if that is not known. */
typedef struct {
    double start, end;
} Stretch;

static Status find_stretch(Planner *planner, const Plan *scan, const Expr *column, Stretch *out)
{
    const Snapshot *snapshot = scan->scan.source->snapshot;
    *out = (Stretch){0};
    if (!snapshot || column->kind != EXPR_COLUMN ||
        !(type_is_integer(column->type) || column->type->id == TYPE_DATE))
        return STATUS_OK;
    const uint32_t step = column->column - scan->first_column;
    if (step >= scan->scan.source->schema->field_count) return STATUS_OK;
    const Vector *bounds[2];
    for (Extreme extreme = EXTREME_MINIMUM; extreme <= EXTREME_MAXIMUM; extreme++) {
        TRY(snapshot_extreme(snapshot, NULL, (ColumnPath){&step, 1}, extreme, planner->arena,
                             &bounds[extreme], planner->error));
        if (!bounds[extreme] || vector_is_null(bounds[extreme], 0)) return STATUS_OK;
    }
    *out =
        (Stretch){(double)vector_integer(bounds[0], 0), (double)vector_integer(bounds[1], 0) + 1};
    return STATUS_OK;
}

/* An integer column has no more values than fit between its bounds. */
static Status narrow_by_bounds(Planner *planner, const Plan *scan, const Expr *column,
                               ValueDomain *domain)
{
    Stretch stretch;
    TRY(find_stretch(planner, scan, column, &stretch));
    if (stretch.end > stretch.start)
        domain->distinct = MIN(domain->distinct, stretch.end - stretch.start);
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

/* The column that a condition compares with constants, or NULL. */
static const Expr *bounded_column(const Expr *condition)
{
    if (condition->kind != EXPR_IN &&
        (condition->kind != EXPR_COMPARE || condition->comparison == COMPARE_NOT_EQUAL))
        return NULL;
    for (uint32_t i = 1; i < condition->argument_count; i++) {
        const Expr *constant = condition->arguments[i];
        if (constant->kind != EXPR_LITERAL || vector_is_null(constant->literal, 0)) return NULL;
    }
    return condition->arguments[0]->kind == EXPR_COLUMN ? condition->arguments[0] : NULL;
}

/* How many of a column's values all filters leave, if those are spread evenly. */
static double count_left(const ExprList *filters, const Expr *column, Stretch left)
{
    double listed = left.end - left.start;
    for (uint32_t i = 0; i < filters->count; i++) {
        const Expr *filter = filters->items[i], *own = bounded_column(filter);
        if (!own || own->column != column->column) continue;
        const double value = (double)vector_integer(filter->arguments[1]->literal, 0);
        const Comparison comparison = filter->kind == EXPR_IN ? COMPARE_EQUAL : filter->comparison;
        if (comparison == COMPARE_LESS || comparison == COMPARE_LESS_OR_EQUAL) {
            left.end = MIN(left.end, value + (comparison == COMPARE_LESS_OR_EQUAL));
        } else if (comparison == COMPARE_GREATER || comparison == COMPARE_GREATER_OR_EQUAL) {
            left.start = MAX(left.start, value + (comparison == COMPARE_GREATER));
        } else {
            listed = MIN(listed, filter->argument_count - 1);
        }
    }
    return MAX(MIN(listed, left.end - left.start), 1);
}

/* Bounds take time to find, so they are used only where there may be a join to order. */
static Status estimate_scan(Planner *planner, const Plan *plan, double *out)
{
    const ExprList *filters = &plan->scan.filters;
    const double all = *out = stored_rows(plan->scan.source, plan->scan.chosen);
    ExprList measured = {0};
    for (uint32_t i = 0; i < filters->count; i++) {
        const Expr *column = planner->scans.count > 1 ? bounded_column(filters->items[i]) : NULL;
        if (column && find_column(&measured, column->column) >= 0) continue;
        Stretch stretch = {0};
        if (column) TRY(find_stretch(planner, plan, column, &stretch));
        /* Values that lie far apart are codes, and seldom spread evenly. */
        const double length = stretch.end - stretch.start;
        if (!column || length <= 0 || length > 16 * all) {
            *out *= selectivity(filters->items[i]);
            continue;
        }
        TRY(append_expr(planner, &measured, column));
        *out *= count_left(filters, column, stretch) / length;
    }
    return STATUS_OK;
}

/* Columns with as many rows behind them are taken to be of one table, which has no more
 * combinations than rows. */
Status estimate_combinations(Planner *planner, const Plan *input, const ExprList *keys, double *out)
{
    LIST(ValueDomain) tables = {0};
    for (uint32_t i = 0; i < keys->count; i++) {
        ValueDomain domain;
        TRY(estimate_domain(planner, input, keys->items[i], &domain));
        uint32_t table = 0;
        while (table < tables.count && tables.items[table].rows != domain.rows) {
            table++;
        }
        if (table == tables.count)
            TRY(LIST_APPEND(planner->arena, planner->error, &tables,
                            (ValueDomain){1, domain.rows}));
        tables.items[table].distinct =
            MIN(tables.items[table].distinct * domain.distinct, domain.rows);
    }
    *out = 1;
    for (uint32_t i = 0; i < tables.count; i++) {
        *out = MIN(*out * tables.items[i].distinct, 1e30);
    }
    return STATUS_OK;
}

/* A left row finds a match about as often as the right side has one of its key's values. */
static Status estimate_semi_join(Planner *planner, const Plan *plan, double *out)
{
    const Plan *left = plan->inputs.items[0], *right = plan->inputs.items[1];
    double share = 0.5;
    ExprList keys = {0};
    for (uint32_t i = 0; i < plan->join.keys.count; i++) {
        TRY(append_expr(planner, &keys, plan->join.keys.items[i].left));
    }
    for (uint32_t i = 0; i < plan->join.conditions.count; i++) {
        const Expr *condition = plan->join.conditions.items[i];
        if (condition->kind != EXPR_COMPARE || condition->comparison != COMPARE_EQUAL) continue;
        TRY(append_expr(planner, &keys,
                        condition->arguments[!uses_only(condition->arguments[0], &left->outputs)]));
    }
    for (uint32_t i = 0; i < keys.count; i++) {
        ValueDomain domain;
        TRY(estimate_domain(planner, left, keys.items[i], &domain));
        share = MIN(share, right->estimated_rows / domain.distinct);
    }
    *out = left->estimated_rows * share;
    return STATUS_OK;
}

static double estimate_join(const Plan *plan)
{
    const double left = plan->inputs.items[0]->estimated_rows;
    const double right = plan->inputs.items[1]->estimated_rows;
    switch (plan->join.kind) {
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
        TRY(estimate_scan(planner, plan, &rows));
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
        TRY(estimate_combinations(planner, plan->inputs.items[0], &plan->aggregate.keys, &rows));
        rows = MIN(rows, plan->inputs.items[0]->estimated_rows / 2);
        break;
    case PLAN_JOIN:
        rows = estimate_join(plan);
        if (plan->join.kind == JOIN_SEMI) TRY(estimate_semi_join(planner, plan, &rows));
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
