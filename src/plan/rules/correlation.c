#include "plan/rules/correlation.h"

#include "expr/construct.h"

#include <assert.h>

Status append_matches(Planner *planner, ExprList *conditions, const ExprList *left,
                      const ExprList *right)
{
    assert(left->count == right->count);
    for (uint32_t i = 0; i < left->count; i++) {
        /* Unchecked, since even a map is the same as itself. */
        const Expr *const sides[] = {left->items[i], right->items[i]};
        const Expr match = {EXPR_COMPARE, type_of(TYPE_BOOLEAN), .argument_count = 2,
                            .arguments = sides, .comparison = COMPARE_NOT_DISTINCT};
        TRY(append_expr(planner, conditions, expr_node(&planner->exprs, match)));
    }
    return STATUS_OK;
}

static Status append_new_columns(Planner *planner, ExprList *list, const ExprList *models)
{
    for (uint32_t i = 0; i < models->count; i++) {
        TRY(append_expr(planner, list,
                        plan_new_column(planner, models->items[i]->name, models->items[i]->type)));
    }
    return STATUS_OK;
}

/* The distinct rows of arguments. */
static Status make_domain(Correlation *correlation, Restated *out)
{
    Planner *planner = correlation->planner;
    if (!correlation->shared) {
        NEED(correlation->shared = plan_share(planner, correlation->left));
        NEED(correlation->left =
                 plan_rename(planner, plan_read_shared(planner, correlation->shared),
                             &correlation->left->outputs));
    }
    Plan *rows = plan_read_shared(planner, correlation->shared);
    NEED(rows);
    ExprList keys = {0};
    for (uint32_t i = 0; i < correlation->arguments.count; i++) {
        TRY(append_expr(planner, &keys,
                        substitute_columns(planner, correlation->arguments.items[i],
                                           &correlation->shared->plan->outputs, &rows->outputs)));
    }
    ExprList outputs = {0};
    *out = (Restated){0};
    TRY(append_new_columns(planner, &outputs, &keys));
    TRY(append_exprs(planner, &out->values, &outputs));
    NEED(out->plan = plan_aggregate(planner, rows, keys, (AggregateCallList){0}, outputs));
    return STATUS_OK;
}

typedef struct {
    Correlation *correlation;
    const ExprList *values;
} Replacement;

static Status replace_parameters(const Expr **place, void *state)
{
    const Replacement *replacement = state;
    Correlation *correlation = replacement->correlation;
    NEED(*place = substitute_columns(correlation->planner, *place, &correlation->parameters,
                                     replacement->values));
    return STATUS_OK;
}

/* Puts a node on a first input that has the parameters in `values`, and has it pass `carried` on.
 * A join whose other input needs them becomes dependent, and is dealt with in its turn. */
static Status rest_on(Correlation *correlation, Plan *plan, Plan *input, const ExprList *values,
                      const ExprList *carried)
{
    Planner *planner = correlation->planner;
    plan->inputs.items[0] = input;
    TRY(plan_visit_exprs(plan, replace_parameters, &(Replacement){correlation, values}));
    if (plan->kind == PLAN_JOIN && plan_uses(plan->inputs.items[1], &correlation->parameters)) {
        TRY(append_exprs(planner, &plan->join.parameters, &correlation->parameters));
        TRY(append_exprs(planner, &plan->join.arguments, values));
    }
    for (uint32_t i = 0; plan->kind == PLAN_PROJECT && i < carried->count; i++) {
        TRY(plan_project_as(planner, plan, carried->items[i], carried->items[i]));
    }
    return plan_inherit_outputs(planner, plan);
}

/* Where a filter equates each parameter with something of its input's, that can stand for it. */
static Status equate_parameters(Correlation *correlation, Plan *filter, Restated *out)
{
    Planner *planner = correlation->planner;
    const ExprList *parameters = &correlation->parameters;
    ExprList conditions = {0};
    for (uint32_t i = 0; i < filter->conditions.count; i++) {
        TRY(append_factored(planner, &conditions, filter->conditions.items[i]));
    }
    Plan *project = plan_extend(planner, filter->inputs.items[0]);
    *out = (Restated){0};
    for (uint32_t i = 0; i < parameters->count; i++) {
        const Expr *value = NULL;
        for (uint32_t j = 0; !value && j < 2 * conditions.count; j++) {
            const Expr *condition = conditions.items[j / 2];
            if (condition->kind != EXPR_COMPARE || condition->comparison != COMPARE_EQUAL) continue;
            const Expr *one = condition->arguments[j % 2], *other = condition->arguments[1 - j % 2];
            if (one->kind == EXPR_COLUMN && one->column == parameters->items[i]->column &&
                !uses_any(other, parameters) && !expr_may_fail(other) && !expr_is_volatile(other)) {
                value = other;
            }
        }
        if (!value) return STATUS_OK;
        TRY(append_expr(planner, &out->values,
                        plan_project_value(planner, project, parameters->items[i]->name, value)));
    }
    out->plan = project;
    return STATUS_OK;
}

static Status group_by_values(Correlation *correlation, Plan *plan, Restated *out)
{
    Planner *planner = correlation->planner;
    Restated input;
    TRY(restate(correlation, plan->inputs.items[0], &input));
    TRY(rest_on(correlation, plan, input.plan, &input.values, &input.values));
    *out = (Restated){plan};
    TRY(append_new_columns(planner, &out->values, &input.values));
    ExprList keys = {0}, outputs = {0};
    TRY(append_exprs(planner, &keys, &input.values));
    TRY(append_exprs(planner, &keys, &plan->aggregate.keys));
    TRY(append_exprs(planner, &outputs, &out->values));
    TRY(append_exprs(planner, &outputs, &plan->outputs));
    plan->aggregate.keys = keys;
    plan->outputs = outputs;
    return STATUS_OK;
}

static const Expr *result_for_no_rows(Planner *planner, const Aggregate *aggregate)
{
    uint8_t *state = arena_allocate_zeroed(planner->arena, aggregate->state_size, planner->error);
    if (!state) return NULL;
    const Vector *result;
    TRY_OR_NULL(aggregate->methods->finish(aggregate, (States){&state, 0, 1}, planner->arena,
                                           &result, planner->error));
    return expr_literal(&planner->exprs, result);
}

/* An aggregation without keys gives a row even for values that have no group: count gives 0.
 * `*left` is read last, since making a domain may replace it. */
static Plan *aggregate_for_each(Correlation *correlation, Plan *plan, Plan *const *left,
                                const ExprList *values)
{
    Planner *planner = correlation->planner;
    ExprContext *context = &planner->exprs;
    const AggregateCallList *calls = &plan->aggregate.calls;
    const ExprList results = plan->outputs;
    ExprList found = {0};
    TRY_OR_NULL(append_new_columns(planner, &found, &results));

    plan->outputs = found;
    Restated groups;
    TRY_OR_NULL(group_by_values(correlation, plan, &groups));
    Plan *marked = plan_extend(planner, groups.plan);
    const Expr *is_found =
        plan_project_value(planner, marked, "found", expr_boolean(context, true));
    Join join = {JOIN_LEFT, .sql_position = correlation->sql_position};
    TRY_OR_NULL(append_matches(planner, &join.conditions, values, &groups.values));
    Plan *project = is_found ? plan_extend(planner, plan_join(planner, *left, marked, join)) : NULL;
    for (uint32_t i = 0; project && i < found.count; i++) {
        const Expr *empty = result_for_no_rows(planner, calls->items[i].function);
        const Expr *value =
            empty && expr_is_null_literal(empty)
                ? found.items[i]
                : expr_form(context, EXPR_CASE, EXPRS(is_found, found.items[i], empty));
        TRY_OR_NULL(plan_project_as(planner, project, results.items[i], value));
    }
    return project;
}

bool grows_from_one_row(const Plan *plan, bool stays_one)
{
    switch (plan->kind) {
    case PLAN_RANGE:
        return plan->range.count == 1;
    case PLAN_AGGREGATE:
        return plan->aggregate.keys.count == 0;
    case PLAN_JOIN:
        if (plan->join.kind != JOIN_SINGLE && plan->join.kind != JOIN_MARK) return false;
        break;
    case PLAN_FILTER:
    case PLAN_UNNEST:
        if (stays_one) return false;
        break;
    case PLAN_PROJECT:
        break;
    default:
        return false;
    }
    return grows_from_one_row(plan->inputs.items[0], stays_one);
}

Plan *grow_from_left(Correlation *correlation, Plan *plan)
{
    Planner *planner = correlation->planner;
    if (plan->kind == PLAN_RANGE) {
        Plan *project = plan_extend(planner, correlation->left);
        const Expr *id = expr_integer(&planner->exprs, type_of(TYPE_BIGINT), plan->range.start);
        if (plan->outputs.count)
            TRY_OR_NULL(plan_project_as(planner, project, plan->outputs.items[0], id));
        return project;
    }
    if (plan->kind == PLAN_AGGREGATE) {
        if (plan_uses(plan, &correlation->parameters))
            return aggregate_for_each(correlation, plan, &correlation->left,
                                      &correlation->arguments);
        return plan_join(planner, correlation->left, plan, (Join){JOIN_INNER, .sql_position = -1});
    }
    Plan *input = grow_from_left(correlation, plan->inputs.items[0]);
    if (!input) return NULL;
    TRY_OR_NULL(
        rest_on(correlation, plan, input, &correlation->arguments, &correlation->left->outputs));
    return plan;
}

/* Numbers the rows of each value, in the order in which they come. */
static Status limit_each(Correlation *correlation, const Plan *plan, Restated *out)
{
    Planner *planner = correlation->planner;
    ExprContext *context = &planner->exprs;
    TRY(restate(correlation, plan->inputs.items[0], out));
    WindowCall call = {0};
    TRY(window_function_resolve(context, "row_number", false, &call.arguments, &call.function));
    Window window = {0};
    TRY(append_exprs(planner, &window.partition, &out->values));
    TRY(LIST_APPEND(planner->arena, planner->error, &window.calls, call));
    ExprList numbers = {0}, conditions = {0};
    TRY(append_expr(planner, &numbers, plan_new_column(planner, "place", call.function.type)));
    const Int128 last = MIN((Int128)plan->limit.offset + plan->limit.count, INT32_MAX);
    const Expr *from = expr_integer(context, type_of(TYPE_BIGINT), plan->limit.offset);
    const Expr *to = expr_integer(context, type_of(TYPE_BIGINT), last);
    TRY(append_expr(planner, &conditions,
                    expr_compare(context, COMPARE_GREATER, numbers.items[0], from)));
    TRY(append_expr(planner, &conditions,
                    expr_compare(context, COMPARE_LESS_OR_EQUAL, numbers.items[0], to)));
    NEED(out->plan =
             plan_filter(planner, plan_window(planner, out->plan, window, numbers), conditions));
    return STATUS_OK;
}

static Status restate_union(Correlation *correlation, Plan *plan, Restated *out)
{
    Planner *planner = correlation->planner;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        ExprList columns = {0};
        TRY(append_exprs(planner, &columns, &plan->inputs.items[i]->outputs));
        Restated input;
        TRY(restate(correlation, plan->inputs.items[i], &input));
        TRY(append_exprs(planner, &columns, &input.values));
        NEED(plan->inputs.items[i] = plan_keep(planner, input.plan, &columns));
    }
    *out = (Restated){plan};
    TRY(append_new_columns(planner, &out->values, &correlation->parameters));
    return append_exprs(planner, &plan->outputs, &out->values);
}

/* Either side may be padded, so the values are taken from the other. */
static Status restate_full_join(Correlation *correlation, Plan *plan, Restated *out)
{
    Planner *planner = correlation->planner;
    Restated left, right;
    TRY(restate(correlation, plan->inputs.items[0], &left));
    TRY(restate(correlation, plan->inputs.items[1], &right));
    plan->inputs.items[0] = left.plan;
    plan->inputs.items[1] = right.plan;
    TRY(plan_visit_exprs(plan, replace_parameters, &(Replacement){correlation, &left.values}));
    TRY(append_matches(planner, &plan->join.conditions, &left.values, &right.values));
    TRY(plan_inherit_outputs(planner, plan));
    *out = (Restated){plan_extend(planner, plan)};
    for (uint32_t i = 0; i < left.values.count; i++) {
        const Expr *value = expr_form(&planner->exprs, EXPR_COALESCE,
                                      EXPRS(left.values.items[i], right.values.items[i]));
        TRY(append_expr(planner, &out->values,
                        plan_project_value(planner, out->plan, left.values.items[i]->name, value)));
    }
    return STATUS_OK;
}

/* The parameters are taken from the first input, which the join must not pad. */
static void put_leading_side_first(const Correlation *correlation, Plan *plan)
{
    Plan **sides = plan->inputs.items;
    const bool is_free = plan->join.kind == JOIN_INNER && plan->join.parameters.count == 0;
    if (plan->join.kind != JOIN_RIGHT &&
        !(is_free && !plan_uses(sides[0], &correlation->parameters)))
        return;
    if (plan->join.kind == JOIN_RIGHT) plan->join.kind = JOIN_LEFT;
    Plan *first = sides[1];
    sides[1] = sides[0];
    sides[0] = first;
}

Status restate(Correlation *correlation, Plan *plan, Restated *out)
{
    Planner *planner = correlation->planner;
    const ExprList *parameters = &correlation->parameters;
    const bool is_correlated = plan_uses(plan, parameters);
    if (!is_correlated || (plan->kind == PLAN_AGGREGATE && plan->aggregate.keys.count == 0)) {
        TRY(make_domain(correlation, out));
        NEED(out->plan =
                 is_correlated
                     ? aggregate_for_each(correlation, plan, &out->plan, &out->values)
                     : plan_join(planner, plan, out->plan, (Join){JOIN_INNER, .sql_position = -1}));
        return STATUS_OK;
    }
    *out = (Restated){0};
    switch (plan->kind) {
    case PLAN_AGGREGATE:
        return group_by_values(correlation, plan, out);
    case PLAN_LIMIT:
        return limit_each(correlation, plan, out);
    case PLAN_UNION:
        return restate_union(correlation, plan, out);
    case PLAN_RECURSE:
        error_set(planner->error, ERROR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY,
                  "a recursive query cannot name the columns of an outer query");
        error_locate(planner->error, correlation->sql_position);
        return STATUS_FAILED;
    case PLAN_JOIN:
        if (plan->join.kind == JOIN_FULL) return restate_full_join(correlation, plan, out);
        put_leading_side_first(correlation, plan);
        break;
    case PLAN_FILTER:
        if (!plan_uses(plan->inputs.items[0], parameters))
            TRY(equate_parameters(correlation, plan, out));
        break;
    default:
        break;
    }
    if (!out->plan) TRY(restate(correlation, plan->inputs.items[0], out));
    TRY(rest_on(correlation, plan, out->plan, &out->values, &out->values));
    if (plan->kind == PLAN_WINDOW)
        TRY(append_exprs(planner, &plan->window.partition, &out->values));
    out->plan = plan;
    return STATUS_OK;
}
