/* bind_set.c: UNION, INTERSECT and EXCEPT.
 *
 * The last two put both sides together, count how often each row came from either, and repeat it
 * as often as those counts say. That treats NULLs as equal, as set operations must. */
#include "plan/bind_internal.h"

Plan *conform_plan(Planner *planner, Plan *plan, const Type *const *types, const Expr *from_left)
{
    bool is_conforming = !from_left;
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        is_conforming &= type_equal(plan->outputs.items[i]->type, types[i]);
    }
    if (is_conforming) return plan;
    Plan *project = plan_project(planner, plan);
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        const Expr *column = plan->outputs.items[i];
        const Expr *value = expr_cast(&planner->exprs, column, types[i], CAST_IMPLICIT);
        if (!plan_project_value(planner, project, column->name, value)) return NULL;
    }
    return !from_left || plan_project_value(planner, project, "from_left", from_left) ? project
                                                                                      : NULL;
}

static Status find_common_types(Binder *binder, const Relation *relation, const ExprList *left,
                                const ExprList *right, const Type **types)
{
    if (left->count != right->count) {
        return BIND_FAIL(binder, relation->position, ERROR_NUM_COLUMNS_MISMATCH,
                         "the left side has %u columns, but the right side has %u", left->count,
                         right->count);
    }
    for (uint32_t i = 0; i < left->count; i++) {
        TRY(type_common(left->items[i]->type, right->items[i]->type, binder->planner.arena,
                        &types[i], binder->planner.error));
        if (types[i]) continue;
        return BIND_FAIL(binder, relation->position, ERROR_INCOMPATIBLE_COLUMN_TYPE,
                         "column %u is %s on the left side, but %s on the right", i + 1,
                         type_name(left->items[i]->type).text,
                         type_name(right->items[i]->type).text);
    }
    return STATUS_OK;
}

const Type **set_operation_types(Binder *binder, const Relation *relation, const Plan *left,
                                 const Plan *right)
{
    const Type **types =
        ARENA_NEW(binder->planner.arena, const Type *, left->outputs.count, binder->planner.error);
    if (types)
        TRY_OR_NULL(find_common_types(binder, relation, &left->outputs, &right->outputs, types));
    return types;
}

/* Adds a count of the rows for which `condition` holds, and gives its column. */
static const Expr *add_count(Planner *planner, Plan *aggregate, const Expr *condition)
{
    AggregateCall call = {aggregate_resolve(&planner->exprs, "count", NULL, 0, false),
                          .filter = condition};
    if (!condition || !call.function) return NULL;
    const Expr *column = plan_new_column(planner, "copies", call.function->type);
    TRY_OR_NULL(append_expr(planner, &aggregate->outputs, column));
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &aggregate->aggregate.calls, call));
    return column;
}

static Plan *count_and_repeat(Binder *binder, const Relation *relation, Plan *both)
{
    Planner *planner = &binder->planner;
    ExprContext *context = &planner->exprs;
    Plan *counts = bind_distinct(binder, both);
    if (!counts) return NULL;
    const Expr *from_left = counts->aggregate.keys.items[--counts->aggregate.keys.count];
    counts->outputs.count--;
    const Expr *left = add_count(planner, counts, from_left);
    const Expr *right = add_count(planner, counts, expr_not(context, from_left));

    const Expr *one = expr_integer(context, type_of(TYPE_BIGINT), 1);
    if (!relation->set.all) left = expr_call(context, "least", EXPRS(left, one));
    const char *rule = relation->set.operation == SET_INTERSECT ? "least" : "-";
    return plan_repeat(planner, counts, expr_call(context, rule, EXPRS(left, right)));
}

Plan *bind_set_of(Binder *binder, const Relation *relation, Plan *left, Plan *right)
{
    Planner *planner = &binder->planner;
    const uint32_t count = left->outputs.count;
    const Type **types = set_operation_types(binder, relation, left, right);
    if (!types) return NULL;
    planner->exprs.sql_position = relation->position;
    const Expr *yes = NULL;
    const Expr *no = NULL;
    if (relation->set.operation != SET_UNION) {
        yes = expr_boolean(&planner->exprs, true);
        no = expr_boolean(&planner->exprs, false);
        if (!yes || !no) return NULL;
    }
    left = conform_plan(planner, left, types, yes);
    Plan *plan = plan_union(planner, left, conform_plan(planner, right, types, no));
    if (relation->set.operation == SET_UNION)
        return relation->set.all ? plan : bind_distinct(binder, plan);
    plan = count_and_repeat(binder, relation, plan);
    return plan ? plan_keep(planner, plan, &(ExprList){plan->outputs.items, count}) : NULL;
}

Status bind_set_operation(Binder *binder, const Relation *relation, Bound *out)
{
    Plan *left = bind_query(binder, relation->input);
    Plan *right = left ? bind_query(binder, relation->right) : NULL;
    Plan *plan = right ? bind_set_of(binder, relation, left, right) : NULL;
    return bind_plan(binder, plan, plan ? plan->outputs.count : 0, out);
}
