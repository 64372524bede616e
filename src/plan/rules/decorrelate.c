/* decorrelate.c: turns each dependent join into plain ones, from the top down.
 *
 * The cheapest way that serves is taken. A right side that grows from one row grows from each left
 * row instead. Conditions that can be pulled out of it become the join's. Anything else is computed
 * for all arguments at once (correlation.h), and joined on those. */
#include "plan/rules/correlation.h"

/* Whether the node changes nothing but the order of rows, how often they occur, or their columns.
 * If no value is wanted, all that counts is whether there is a row. */
static bool is_needless(Plan *plan, bool wants_values)
{
    switch (plan->kind) {
    case PLAN_SORT:
        return true;
    case PLAN_PROJECT:
        return !wants_values || !plan_is_volatile(plan);
    case PLAN_AGGREGATE:
        return plan->aggregate.keys.count &&
               !(wants_values && (plan->aggregate.calls.count || plan_is_volatile(plan)));
    case PLAN_LIMIT:
        return plan->limit.offset == 0 && !wants_values && plan->limit.count > 0;
    default:
        return false;
    }
}

static Status strip_needless_nodes(Planner *planner, Join *join, Plan **place)
{
    for (; is_needless(*place, join->keys.count > 0); *place = (*place)->inputs.items[0]) {
        const Plan *plan = *place;
        if (plan->kind != PLAN_PROJECT && plan->kind != PLAN_AGGREGATE) continue;
        const ExprList *values = plan->kind == PLAN_PROJECT ? &plan->values : &plan->aggregate.keys;
        for (uint32_t i = 0; i < join->keys.count; i++) {
            const Expr **value = &join->keys.items[i].right;
            NEED(*value = substitute_columns(planner, *value, &plan->outputs, values));
        }
    }
    return STATUS_OK;
}

/* Whether filtering that input is the same as filtering the node's result. */
static bool lets_conditions_up(const Plan *plan, uint32_t input)
{
    if (plan->kind != PLAN_JOIN)
        return plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT || plan->kind == PLAN_SORT;
    if (input == 0) return !join_keeps_unmatched_right(plan->join.kind);
    return !plan->join.parameters.count &&
           (plan->join.kind == JOIN_INNER || plan->join.kind == JOIN_RIGHT);
}

/* Those that every row of the node passes; NULL if it has none of that kind. */
static ExprList *filters_of(Plan *plan)
{
    if (plan->kind == PLAN_FILTER) return &plan->conditions;
    const bool is_plain_join =
        plan->kind == PLAN_JOIN && plan->join.kind == JOIN_INNER && !plan->join.parameters.count;
    return is_plain_join ? &plan->join.conditions : NULL;
}

static bool can_pull_up(Plan *plan, const ExprList *parameters)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        Plan *input = plan->inputs.items[i];
        if (lets_conditions_up(plan, i) ? !can_pull_up(input, parameters)
                                        : plan_uses(input, parameters))
            return false;
    }
    return filters_of(plan) || !plan_node_uses(plan, parameters);
}

static Status pull_up(const Correlation *correlation, Plan **place, ExprList *pulled)
{
    Planner *planner = correlation->planner;
    Plan *plan = *place;
    const uint32_t first = pulled->count;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (lets_conditions_up(plan, i)) TRY(pull_up(correlation, &plan->inputs.items[i], pulled));
    }
    for (uint32_t i = first; plan->kind == PLAN_PROJECT && i < pulled->count; i++) {
        const uint32_t width = plan->outputs.count;
        TRY(append_used_columns(planner, &plan->outputs, pulled->items[i],
                                &plan->inputs.items[0]->outputs));
        const ExprList added = {plan->outputs.items + width, plan->outputs.count - width};
        TRY(append_exprs(planner, &plan->values, &added));
    }
    TRY(plan_inherit_outputs(planner, plan));
    ExprList *conditions = filters_of(plan);
    if (!conditions) return STATUS_OK;
    ExprList staying = {0};
    for (uint32_t i = 0; i < conditions->count; i++) {
        const Expr *condition = conditions->items[i];
        TRY(append_expr(planner, uses_any(condition, &correlation->parameters) ? pulled : &staying,
                        condition));
    }
    *conditions = staying;
    if (plan->kind == PLAN_FILTER && staying.count == 0) *place = plan->inputs.items[0];
    return STATUS_OK;
}

/* The marks of a correlated IN, each a join with the same rows. */
typedef struct {
    Planner *planner;
    Plan *plan;
    SharedRows *rows;
    const Join *join;
} Marks;

/* Whether some row passes the join's conditions and `test`. */
static const Expr *add_mark(Marks *marks, const Expr *test)
{
    Planner *planner = marks->planner;
    Plan *right = plan_read_shared(planner, marks->rows);
    Join join = {JOIN_MARK, .mark = plan_new_column(planner, "exists()", type_of(TYPE_BOOLEAN)),
                 .sql_position = marks->join->sql_position};
    if (!right || !join.mark) return NULL;
    TRY_OR_NULL(append_exprs(planner, &join.conditions, &marks->join->conditions));
    TRY_OR_NULL(append_conjuncts(planner, &join.conditions, test));
    for (uint32_t i = 0; i < join.conditions.count; i++) {
        const Expr **condition = &join.conditions.items[i];
        *condition =
            substitute_columns(planner, *condition, &marks->rows->plan->outputs, &right->outputs);
        if (!*condition) return NULL;
    }
    return (marks->plan = plan_join(planner, marks->plan, right, join)) ? join.mark : NULL;
}

/* IN is true if some row is equal, else NULL if for some row that is unknown. */
static Plan *join_three_valued(Planner *planner, Plan *left, Plan *right, const Join *join,
                               const Expr *equal)
{
    ExprContext *context = &planner->exprs;
    ExprList used = {0};
    TRY_OR_NULL(append_used_columns(planner, &used, equal, &right->outputs));
    for (uint32_t i = 0; i < join->conditions.count; i++) {
        TRY_OR_NULL(
            append_used_columns(planner, &used, join->conditions.items[i], &right->outputs));
    }
    Marks marks = {planner, left, plan_share(planner, plan_keep(planner, right, &used)), join};
    const Expr *is_found = add_mark(&marks, equal);
    const Expr *is_unknown;
    if (join->keys.count > 1) {
        is_unknown = add_mark(&marks, expr_is_null(context, equal));
    } else {
        /* The same, asked in a way that need not try each pair of rows. */
        const JoinKey *key = &join->keys.items[0];
        const Expr *has_null = add_mark(&marks, expr_is_null(context, key->right));
        const Expr *has_any = add_mark(&marks, expr_boolean(context, true));
        const Expr *null_meets_any =
            expr_form(context, EXPR_AND, EXPRS(has_any, expr_is_null(context, key->left)));
        is_unknown = expr_form(context, EXPR_OR, EXPRS(has_null, null_meets_any));
    }
    const Expr *null_if_unknown =
        expr_form(context, EXPR_AND, EXPRS(is_unknown, expr_null(context, type_of(TYPE_BOOLEAN))));
    Plan *project = plan_extend(planner, marks.plan);
    TRY_OR_NULL(plan_project_as(planner, project, join->mark,
                                expr_form(context, EXPR_OR, EXPRS(is_found, null_if_unknown))));
    return project;
}

/* `right` stands by itself now, but the join may still name the parameters. */
static Plan *join_plainly(const Correlation *correlation, Plan *right, Join join)
{
    Planner *planner = correlation->planner;
    const ExprList *parameters = &correlation->parameters, *arguments = &correlation->arguments;
    for (uint32_t i = 0; i < join.conditions.count; i++) {
        const Expr **condition = &join.conditions.items[i];
        if (!(*condition = substitute_columns(planner, *condition, parameters, arguments)))
            return NULL;
    }
    ExprList equalities = {0};
    for (uint32_t i = 0; i < join.keys.count; i++) {
        JoinKey *key = &join.keys.items[i];
        key->right = substitute_columns(planner, key->right, parameters, arguments);
        TRY_OR_NULL(
            append_expr(planner, &equalities,
                        expr_compare(&planner->exprs, COMPARE_EQUAL, key->left, key->right)));
    }
    if (join.mark_is_in) {
        const Expr *equal =
            expr_form(&planner->exprs, EXPR_AND, equalities.items, equalities.count);
        return equal ? join_three_valued(planner, correlation->left, right, &join, equal) : NULL;
    }
    join.keys.count = 0;
    TRY_OR_NULL(append_exprs(planner, &join.conditions, &equalities));
    return plan_join(planner, correlation->left, right, join);
}

/* Whether the join gives just what its right side grows from each left row. */
static bool can_grow(const Join *join, Plan *right)
{
    if (join->kind == JOIN_INNER) return grows_from_one_row(right, false);
    if ((join->kind != JOIN_LEFT && join->kind != JOIN_SINGLE) || join->conditions.count)
        return false;
    if (join->kind == JOIN_SINGLE || right->kind != PLAN_UNNEST ||
        right->inputs.items[0]->kind != PLAN_RANGE)
        return grows_from_one_row(right, true);
    right->generator.is_outer = true;
    return true;
}

static Plan *resolve_dependent_join(Planner *planner, const Plan *plan)
{
    Join join = plan->join;
    Plan *right = plan->inputs.items[1];
    Correlation correlation = {planner, join.parameters, .sql_position = join.sql_position};
    if (!(correlation.left = plan_extend(planner, plan->inputs.items[0]))) return NULL;
    for (uint32_t i = 0; i < join.arguments.count; i++) {
        const Expr *argument = join.arguments.items[i];
        if (argument->kind != EXPR_COLUMN)
            argument = plan_project_value(planner, correlation.left, join.parameters.items[i]->name,
                                          argument);
        TRY_OR_NULL(append_expr(planner, &correlation.arguments, argument));
    }
    if (correlation.left->outputs.count == plan->inputs.items[0]->outputs.count)
        correlation.left = plan->inputs.items[0];
    join.parameters = join.arguments = (ExprList){0};

    if (can_grow(&join, right)) {
        return plan_filter(planner, grow_from_left(&correlation, right), join.conditions);
    }
    if (join.kind == JOIN_MARK) TRY_OR_NULL(strip_needless_nodes(planner, &join, &right));
    ExprList conditions = {0};
    if (can_pull_up(right, &correlation.parameters)) {
        TRY_OR_NULL(pull_up(&correlation, &right, &conditions));
    } else {
        Restated restated;
        TRY_OR_NULL(restate(&correlation, right, &restated));
        TRY_OR_NULL(append_matches(planner, &conditions, &correlation.arguments, &restated.values));
        right = restated.plan;
    }
    TRY_OR_NULL(append_exprs(planner, &conditions, &join.conditions));
    join.conditions = conditions;
    return join_plainly(&correlation, right, join);
}

static bool is_dependent_join(const Plan *plan)
{
    return plan->kind == PLAN_JOIN && plan->join.parameters.count;
}

static Plan *resolve_all(Planner *planner, Plan *plan)
{
    while (plan && is_dependent_join(plan)) {
        plan = resolve_dependent_join(planner, plan);
    }
    return plan && apply_to_inputs(planner, plan, resolve_all) == STATUS_OK ? plan : NULL;
}

static bool has_dependent_join(const Plan *plan)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (has_dependent_join(plan->inputs.items[i])) return true;
    }
    return is_dependent_join(plan);
}

Plan *decorrelate(Planner *planner, Plan *plan)
{
    /* A left side may have to be held in memory, where no later rule can narrow it. */
    return has_dependent_join(plan) ? resolve_all(planner, prune_columns(planner, plan)) : plan;
}
