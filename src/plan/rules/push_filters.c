/* push_filters.c: moves each condition as far down as it can go, at best into a scan.
 *
 * Conditions keep their order, so that one which guards another against an error still comes first.
 * A volatile one stays where it was written. */
#include "plan/rules/correlation.h"
#include "plan/rules/rules.h"

static Plan *push(Planner *planner, Plan *plan, const ExprList *conditions);

static Status push_to_input(Planner *planner, Plan *plan, uint32_t position,
                            const ExprList *conditions)
{
    Plan *input = plan->inputs.items[position];
    const ExprList outputs = input->outputs;
    return replace_input(planner, plan, position, &outputs, push(planner, input, conditions));
}

static Plan *filter_above(Planner *planner, Plan *plan, ExprList conditions)
{
    TRY_OR_NULL(plan_inherit_outputs(planner, plan));
    return plan_filter(planner, plan, conditions);
}

static Plan *push_through_filter(Planner *planner, Plan *filter, const ExprList *incoming)
{
    ExprList movable = {0};
    ExprList staying = {0};
    ExprList all = {0};
    for (uint32_t i = 0; i < filter->conditions.count; i++) {
        TRY_OR_NULL(append_factored(planner, &all, filter->conditions.items[i]));
    }
    TRY_OR_NULL(append_exprs(planner, &all, incoming));
    for (uint32_t i = 0; i < all.count; i++) {
        const Expr *condition = all.items[i];
        if (condition->kind == EXPR_LITERAL) {
            if (!vector_is_null(condition->literal, 0) && vector_integer(condition->literal, 0))
                continue;
            return plan_nothing_like(planner, filter);
        }
        const bool stays =
            expr_is_volatile(condition) || (staying.count && expr_may_fail(condition));
        TRY_OR_NULL(append_expr(planner, stays ? &staying : &movable, condition));
    }
    return plan_filter(planner, push(planner, filter->inputs.items[0], &movable), staying);
}

static bool exceeds_budget(const Expr *expr, void *budget)
{
    return --*(int64_t *)budget < 0;
}

/* A group or a partition holds 0.0 and -0.0 together. Comparisons take them as equal too, but any
 * other use of such a column might keep just one of them. */
static bool may_split_group(const Expr *expr, void *unused)
{
    if (expr->kind == EXPR_COMPARE || expr->kind == EXPR_IN || expr->kind == EXPR_IS_NULL)
        return false;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        const Expr *argument = expr->arguments[i];
        if (argument->kind == EXPR_COLUMN && type_contains_floating(argument->type)) return true;
    }
    return false;
}

/* Pushes through a node whose `columns` are `values` of its input. Spelling values out again and
 * again, through a tower of projections, could make a condition huge; such a one stays. */
static Plan *push_through_values(Planner *planner, Plan *plan, const ExprList *columns,
                                 const ExprList *values, const ExprList *conditions)
{
    enum { GROWTH_LIMIT = 200 };
    const bool forms_groups = plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_WINDOW;
    ExprList below = {0};
    ExprList above = {0};
    for (uint32_t i = 0; i < conditions->count; i++) {
        const Expr *condition = conditions->items[i];
        const Expr *restated = substitute_columns(planner, condition, columns, values);
        if (!restated) return NULL;
        int64_t budget = GROWTH_LIMIT + condition->argument_count * INT64_C(8);
        const bool moves =
            uses_only(condition, columns) && !expr_any(restated, exceeds_budget, &budget) &&
            !expr_is_volatile(restated) && !(above.count && expr_may_fail(condition)) &&
            !(forms_groups && expr_any(condition, may_split_group, NULL));
        TRY_OR_NULL(moves
                        ? append_factored(planner, &below, expr_simplify(&planner->exprs, restated))
                        : append_expr(planner, &above, condition));
    }
    TRY_OR_NULL(push_to_input(planner, plan, 0, &below));
    return filter_above(planner, plan, above);
}

/* Whole partitions can be dropped before their rows are compared. */
static Plan *push_through_window(Planner *planner, Plan *plan, const ExprList *conditions)
{
    ExprList columns = {0};
    for (uint32_t i = 0; i < plan->window.partition.count; i++) {
        const Expr *key = plan->window.partition.items[i];
        if (key->kind == EXPR_COLUMN) TRY_OR_NULL(append_expr(planner, &columns, key));
    }
    return push_through_values(planner, plan, &columns, &columns, conditions);
}

static Plan *push_through_union(Planner *planner, Plan *plan, const ExprList *conditions)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        ExprList restated = {0};
        for (uint32_t j = 0; j < conditions->count; j++) {
            TRY_OR_NULL(
                append_expr(planner, &restated,
                            substitute_columns(planner, conditions->items[j], &plan->outputs,
                                               &plan->inputs.items[i]->outputs)));
        }
        TRY_OR_NULL(push_to_input(planner, plan, i, &restated));
    }
    return plan;
}

/* An outer join need not pad a side with NULLs if a condition above throws those rows away. */
static Status narrow_outer_join(Planner *planner, Plan *plan, const Expr *condition)
{
    JoinKind *kind = &plan->join.kind;
    bool rejects = false;
    if (*kind == JOIN_LEFT || *kind == JOIN_FULL) {
        TRY(rejects_nulls(planner, condition, &plan->inputs.items[1]->outputs, &rejects));
        if (rejects) *kind = *kind == JOIN_FULL ? JOIN_RIGHT : JOIN_INNER;
    }
    if (*kind == JOIN_RIGHT || *kind == JOIN_FULL) {
        TRY(rejects_nulls(planner, condition, &plan->inputs.items[0]->outputs, &rejects));
        if (rejects) *kind = *kind == JOIN_FULL ? JOIN_LEFT : JOIN_INNER;
    }
    return STATUS_OK;
}

/* An inner join's condition stays with it, but narrows the outer joins below it too. */
static Status narrow_joins_below(Planner *planner, const Plan *plan, const Expr *condition)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        Plan *input = plan->inputs.items[i];
        if (input->kind != PLAN_JOIN || !uses_any(condition, &input->outputs)) continue;
        TRY(narrow_outer_join(planner, input, condition));
        TRY(narrow_joins_below(planner, input, condition));
    }
    return STATUS_OK;
}

/* A condition that the mark be true makes a semi join; that of EXISTS be false, an anti join. */
static bool absorb_mark_test(Join *join, const Expr *condition)
{
    const bool is_negated = condition->kind == EXPR_NOT;
    const Expr *tested = is_negated ? condition->arguments[0] : condition;
    if (join->kind != JOIN_MARK || tested->kind != EXPR_COLUMN ||
        tested->column != join->mark->column || (is_negated && join->mark_is_in)) {
        return false;
    }
    join->kind = is_negated ? JOIN_ANTI : JOIN_SEMI;
    join->mark_is_in = false;
    return true;
}

typedef struct {
    const Plan *plan;
    ExprList sides[2];
} Distribution;

/* Hands a condition to a side that `is_open` to it and has its columns, or else to `rest`. */
static Status distribute(Planner *planner, Distribution *to, const bool is_open[2],
                         const Expr *condition, ExprList *rest)
{
    for (int side = 0; side < 2 && !expr_is_volatile(condition); side++) {
        if (is_open[side] && uses_only(condition, &to->plan->inputs.items[side]->outputs)) {
            return append_expr(planner, &to->sides[side], condition);
        }
    }
    for (int side = 0; side < 2; side++) {
        const Expr *implied = NULL;
        const ExprList *columns = &to->plan->inputs.items[side]->outputs;
        if (is_open[side]) TRY(implied_for_side(planner, condition, columns, &implied));
        if (implied) TRY(append_factored(planner, &to->sides[side], implied));
    }
    return append_expr(planner, rest, condition);
}

/* A subquery that needs nothing from the rows is one row to join with. An equality with it is then
 * a key, which can be applied early and skips files. */
static Status join_with_value(Planner *planner, Plan *plan, const Expr *condition)
{
    Join *join = &plan->join;
    Plan **right = &plan->inputs.items[1];
    if (join->kind != JOIN_SINGLE || join->conditions.count || join->keys.count ||
        grows_from_one_row(plan->inputs.items[0], true) || condition->kind != EXPR_COMPARE ||
        condition->comparison != COMPARE_EQUAL || expr_may_fail(condition)) {
        return STATUS_OK;
    }
    const ExprList *value = &(*right)->outputs;
    if (uses_any(condition->arguments[0], value) == uses_any(condition->arguments[1], value))
        return STATUS_OK;
    NEED(*right =
             plan_join(planner, plan_keep(planner, plan_range(planner, 0, 1, 1), &(ExprList){0}),
                       *right, *join));
    join->kind = JOIN_INNER;
    return STATUS_OK;
}

static Plan *push_through_join(Planner *planner, Plan *plan, const ExprList *incoming)
{
    Join *join = &plan->join;
    ExprList filters = {0};
    bool has_lost_mark = false;
    for (uint32_t i = 0; i < incoming->count; i++) {
        TRY_OR_NULL(join_with_value(planner, plan, incoming->items[i]));
        TRY_OR_NULL(narrow_outer_join(planner, plan, incoming->items[i]));
        if (absorb_mark_test(join, incoming->items[i])) {
            has_lost_mark = true;
        } else {
            TRY_OR_NULL(append_expr(planner, &filters, incoming->items[i]));
        }
    }
    ExprList own = {0};
    for (uint32_t i = 0; i < join->conditions.count; i++) {
        TRY_OR_NULL(append_factored(planner, &own, join->conditions.items[i]));
    }

    /* ON may filter a side whose unmatched rows are dropped anyway; WHERE, one that is not padded.
     */
    const bool keeps_left = join_keeps_unmatched_left(join->kind);
    const bool keeps_right = join_keeps_unmatched_right(join->kind);
    Distribution to = {plan};
    ExprList above = {0};
    join->conditions = (ExprList){0};
    for (uint32_t i = 0; i < own.count; i++) {
        TRY_OR_NULL(distribute(planner, &to, (const bool[]){!keeps_left, !keeps_right},
                               own.items[i], &join->conditions));
    }
    for (uint32_t i = 0; i < filters.count; i++) {
        TRY_OR_NULL(distribute(planner, &to, (const bool[]){!keeps_right, !keeps_left},
                               filters.items[i],
                               join->kind == JOIN_INNER ? &join->conditions : &above));
    }
    for (uint32_t i = 0; join->kind == JOIN_INNER && i < join->conditions.count; i++) {
        TRY_OR_NULL(narrow_joins_below(planner, plan, join->conditions.items[i]));
    }
    TRY_OR_NULL(push_to_input(planner, plan, 0, &to.sides[0]));
    TRY_OR_NULL(push_to_input(planner, plan, 1, &to.sides[1]));
    if (!has_lost_mark) return filter_above(planner, plan, above);

    TRY_OR_NULL(plan_inherit_outputs(planner, plan));
    Plan *marked = plan_extend(planner, plan);
    if (!marked) return NULL;
    TRY_OR_NULL(append_expr(planner, &marked->outputs, join->mark));
    TRY_OR_NULL(append_expr(planner, &marked->values,
                            expr_boolean(&planner->exprs, join->kind == JOIN_SEMI)));
    return plan_filter(planner, marked, above);
}

/* Decorrelation leaves `a = a`. It only rules out NULLs, so it is not worth decoding a column
 * early. */
static Status add_to_scan(Planner *planner, Scan *scan, const ExprList *conditions)
{
    ExprList last = {0};
    for (uint32_t i = 0; i < conditions->count; i++) {
        const Expr *condition = conditions->items[i];
        const Expr *const *sides = condition->arguments;
        if (condition->kind == EXPR_COMPARE && condition->comparison == COMPARE_EQUAL &&
            sides[0]->kind == EXPR_COLUMN && expr_equal(sides[0], sides[1])) {
            TRY(append_expr(planner, &last,
                            expr_not(&planner->exprs, expr_is_null(&planner->exprs, sides[0]))));
        } else {
            TRY(append_expr(planner, &scan->filters, condition));
        }
    }
    return append_exprs(planner, &scan->filters, &last);
}

/* Gives a plan for the rows of `plan` for which all `conditions` are true. */
static Plan *push(Planner *planner, Plan *plan, const ExprList *conditions)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        TRY_OR_NULL(add_to_scan(planner, &plan->scan, conditions));
        return plan;
    case PLAN_FILTER:
        return push_through_filter(planner, plan, conditions);
    case PLAN_PROJECT:
        return push_through_values(planner, plan, &plan->outputs, &plan->values, conditions);
    case PLAN_UNION:
        return push_through_union(planner, plan, conditions);
    case PLAN_JOIN:
        return push_through_join(planner, plan, conditions);
    case PLAN_SORT:
        TRY_OR_NULL(push_to_input(planner, plan, 0, conditions));
        return filter_above(planner, plan, (ExprList){0});
    case PLAN_UNNEST: {
        const ExprList columns = plan->inputs.items[0]->outputs;
        return push_through_values(planner, plan, &columns, &columns, conditions);
    }
    case PLAN_WINDOW:
        return push_through_window(planner, plan, conditions);
    default:
        break;
    }
    /* Without keys, an aggregation gives a row even if its input has none. */
    if (plan->kind == PLAN_AGGREGATE && plan->aggregate.keys.count) {
        const ExprList key_columns = {plan->outputs.items, plan->aggregate.keys.count};
        return push_through_values(planner, plan, &key_columns, &plan->aggregate.keys, conditions);
    }
    TRY_OR_NULL(apply_to_inputs(planner, plan, push_filters));
    return plan_filter(planner, plan, *conditions);
}

Plan *push_filters(Planner *planner, Plan *plan)
{
    return push(planner, plan, &(ExprList){0});
}
