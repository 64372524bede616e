/* bind_join.c: joins, by a condition or by common columns. */
#include "plan/bind_internal.h"

static Status append_columns(Binder *binder, NamedColumns *target, const NamedColumns *source)
{
    for (uint32_t i = 0; i < source->count; i++) {
        if (source->items[i].value) TRY(bind_add_column(binder, target, source->items[i]));
    }
    return STATUS_OK;
}

static NamedColumn *find_visible(const NamedColumns *columns, const char *name)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        NamedColumn *column = &columns->items[i];
        if (!column->is_hidden && name_equal(column->name, name)) return column;
    }
    return NULL;
}

static Status common_names(Binder *binder, const Bound *left, const Bound *right, NameList *out)
{
    for (uint32_t i = 0; i < left->columns.count; i++) {
        const NamedColumn *column = &left->columns.items[i];
        if (!column->is_hidden && find_visible(&right->columns, column->name)) {
            TRY(LIST_APPEND(binder->planner.arena, binder->planner.error, out, column->name));
        }
    }
    return STATUS_OK;
}

/* Equates the columns of one name. They move to the front, where they give way to one merged
 * column; but a qualified name still finds them. */
static Status merge_column(Binder *binder, const Relation *relation, const char *name, Bound *sides,
                           Join *join, NamedColumns *merged)
{
    ExprContext *context = &binder->planner.exprs;
    NamedColumn *left = find_visible(&sides[0].columns, name);
    NamedColumn *right = find_visible(&sides[1].columns, name);
    if (!left || !right) {
        return BIND_FAIL(binder, relation->position, ERROR_UNRESOLVED_USING_COLUMN_FOR_JOIN,
                         "the %s side of the join has no column `%s`", left ? "right" : "left",
                         name);
    }
    left->is_hidden = true;
    right->is_hidden = true;
    context->sql_position = relation->position;
    TRY(append_expr(&binder->planner, &join->conditions,
                    expr_compare(context, COMPARE_EQUAL, left->value, right->value)));
    NamedColumn column = {.name = left->name, .value = left->value};
    if (join->kind == JOIN_RIGHT)
        column = (NamedColumn){.name = right->name, .value = right->value};
    if (join->kind == JOIN_FULL) {
        column.value = expr_form(context, EXPR_COALESCE, EXPRS(left->value, right->value));
    }
    TRY(bind_add_column(binder, merged, column));
    TRY(bind_add_column(binder, merged, *left));
    if (join_outputs_right(join->kind)) TRY(bind_add_column(binder, merged, *right));
    left->value = NULL;
    right->value = NULL;
    return STATUS_OK;
}

typedef struct {
    const Binder *binder;
    const Plan *plan;
} Side;

static bool belongs_to_side(const Expr *expr, void *state);

static Status stop_if_on_side(const Expr **place, void *side)
{
    return expr_any(*place, belongs_to_side, side) ? STATUS_FAILED : STATUS_OK;
}

/* Whether it is a column of that side, or a subquery that is tested against one. */
static bool belongs_to_side(const Expr *expr, void *state)
{
    const Side *side = state;
    Subquery *subquery = find_subquery(side->binder, expr);
    if (subquery) return subquery_visit_outer(subquery, stop_if_on_side, state) != STATUS_OK;
    return expr->kind == EXPR_COLUMN && find_column(&side->plan->outputs, expr->column) >= 0;
}

Status attach_subqueries_to_sides(Binder *binder, Plan **left, Plan **right, const Expr *expr)
{
    NEED(expr);
    for (uint32_t i = 0; binder->subqueries.count && i < expr->argument_count; i++) {
        TRY(attach_subqueries_to_sides(binder, left, right, expr->arguments[i]));
    }
    const Subquery *subquery = find_subquery(binder, expr);
    if (!subquery || !subquery->plan) return STATUS_OK;
    const bool uses_left = belongs_to_side(expr, &(Side){binder, *left});
    if (uses_left && belongs_to_side(expr, &(Side){binder, *right})) {
        return BIND_FAIL(binder, subquery->join.sql_position,
                         ERROR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY,
                         "a subquery in this kind of join cannot depend on both of its sides");
    }
    return attach_subqueries(binder, uses_left ? left : right, expr);
}

Status bind_join(Binder *binder, const Relation *relation, Bound *out)
{
    Planner *planner = &binder->planner;
    Bound sides[2];
    TRY(bind_relation(binder, relation->input, &sides[0]));
    Subquery right = {.join = {.kind = relation->join.kind, .sql_position = relation->position}};
    const Scope left = {&sides[0].columns};
    TRY(relation->join.lateral ? bind_dependent(binder, &left, relation->right, &right, &sides[1])
                               : bind_relation(binder, relation->right, &sides[1]));
    Join join = right.join;

    *out = (Bound){0};
    NameList names = relation->join.using_columns;
    if (relation->join.natural) TRY(common_names(binder, &sides[0], &sides[1], &names));
    for (uint32_t i = 0; i < names.count; i++) {
        TRY(merge_column(binder, relation, names.items[i], sides, &join, &out->columns));
    }
    TRY(append_columns(binder, &out->columns, &sides[0].columns));
    const uint32_t left_count = out->columns.count;
    TRY(append_columns(binder, &out->columns, &sides[1].columns));

    if (relation->join.condition) {
        const Scope scope = {&out->columns, "ON"};
        const uint32_t subqueries_before = binder->subqueries.count;
        const Expr *condition = bind_condition(binder, &scope, relation->join.condition);
        /* A subquery in that of an inner join can wait until the join is made, and then name both
         * sides. */
        if (join.kind == JOIN_INNER && binder->subqueries.count > subqueries_before) {
            NEED(out->plan = plan_join(planner, sides[0].plan, sides[1].plan, join));
            return apply_condition(binder, &out->plan, condition);
        }
        TRY(attach_subqueries_to_sides(binder, &sides[0].plan, &sides[1].plan, condition));
        TRY(append_conjuncts(planner, &join.conditions, condition));
    }
    if (!join_outputs_right(join.kind)) out->columns.count = left_count;
    NEED(out->plan = plan_join(planner, sides[0].plan, sides[1].plan, join));
    if (join.kind != JOIN_FULL || names.count == 0) return STATUS_OK;

    NEED(out->plan = plan_extend(planner, out->plan));
    for (uint32_t i = 0; i < names.count; i++) {
        NamedColumn *column = find_visible(&out->columns, names.items[i]);
        NEED(column->value = plan_project_value(planner, out->plan, column->name, column->value));
    }
    return STATUS_OK;
}
