/* bind_subquery.c: subqueries in expressions, which become joins.
 *
 * Where a subquery must be joined depends on where its expression ends up: below an aggregation or
 * above it. So it is first bound as just a column, and whoever places the expression joins it. */
#include "plan/bind_internal.h"
#include "plan/char_type.h"

Subquery *find_subquery(const Binder *binder, const Expr *expr)
{
    for (uint32_t i = 0; expr->kind == EXPR_COLUMN && i < binder->subqueries.count; i++) {
        Subquery *subquery = binder->subqueries.items[i];
        if (subquery->column->column == expr->column) return subquery;
    }
    return NULL;
}

/* The values before IN, each paired with a column of the subquery. */
static Status bind_in_keys(Binder *binder, const Scope *scope, const Node *node, Subquery *subquery)
{
    Planner *planner = &binder->planner;
    const ExprList *columns = &subquery->plan->outputs;
    const Node *operand = node->arguments.items[0];
    const bool is_row = operand->kind == NODE_ROW && columns->count > 1;
    ExprList values = {0};
    TRY(bind_arguments(binder, scope, is_row ? operand : node, &values));
    if (values.count != columns->count) {
        return BIND_FAIL(binder, node->position, ERROR_DATATYPE_MISMATCH,
                         "IN has %u values on its left, but its subquery has %u columns",
                         values.count, columns->count);
    }
    planner->exprs.sql_position = node->position;
    for (uint32_t i = 0; i < values.count; i++) {
        const Expr *equal = expr_compare(&planner->exprs, COMPARE_EQUAL,
                                         bind_once(binder, values.items[i]), columns->items[i]);
        NEED(equal);
        const JoinKey key = {equal->arguments[0], equal->arguments[1]};
        TRY(LIST_APPEND(planner->arena, planner->error, &subquery->join.keys, key));
    }
    subquery->join.mark_is_in = true;
    return STATUS_OK;
}

const Expr *correlate(Binder *binder, Subquery *subquery, const Expr *outer_value, const char *name)
{
    Planner *planner = &binder->planner;
    Join *join = &subquery->join;
    if (!outer_value) return NULL;
    for (uint32_t i = 0; i < join->arguments.count; i++) {
        if (expr_equal(join->arguments.items[i], outer_value)) return join->parameters.items[i];
    }
    const Expr *parameter = plan_new_column(planner, name, outer_value->type);
    TRY_OR_NULL(append_expr(planner, &join->parameters, parameter));
    TRY_OR_NULL(append_expr(planner, &join->arguments, outer_value));
    const int32_t length = padded_length(binder, outer_value);
    if (length >= 0) TRY_OR_NULL(note_padded_column(binder, parameter, length));
    return parameter;
}

Status bind_dependent(Binder *binder, const Scope *outer, const Relation *relation,
                      Subquery *subquery, Bound *out)
{
    subquery->enclosing = binder->open_subquery;
    subquery->enclosing_outer = binder->outer;
    binder->open_subquery = subquery;
    binder->outer = outer;
    const Status status = bind_relation(binder, relation, out);
    binder->open_subquery = subquery->enclosing;
    binder->outer = subquery->enclosing_outer;
    return status;
}

const Expr *bind_once(Binder *binder, const Expr *value)
{
    Planner *planner = &binder->planner;
    if (!value || !expr_is_volatile(value)) return value;
    Subquery *subquery = ARENA_NEW(planner->arena, Subquery, 1, planner->error);
    const char *name = derived_name(binder, &(Node){0}, value);
    if (!subquery || !name) return NULL;
    subquery->join = (Join){JOIN_SINGLE, .sql_position = value->sql_position};
    subquery->plan = plan_project(planner, plan_range(planner, 0, 1, 1));
    subquery->column =
        plan_project_value(planner, subquery->plan, name, correlate(binder, subquery, value, name));
    if (!subquery->column) return NULL;
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &binder->subqueries, subquery));
    return subquery->column;
}

static bool are_twins(const Subquery *one, const Subquery *other)
{
    const Join *left = &one->join, *right = &other->join;
    if (!one->spelling || strcmp(one->spelling, other->spelling) != 0 ||
        one->scope_columns != other->scope_columns || left->kind != right->kind ||
        left->keys.count != right->keys.count || left->arguments.count != right->arguments.count) {
        return false;
    }
    for (uint32_t i = 0; i < left->keys.count; i++) {
        if (!expr_equal(left->keys.items[i].left, right->keys.items[i].left)) return false;
    }
    for (uint32_t i = 0; i < left->arguments.count; i++) {
        if (!expr_equal(left->arguments.items[i], right->arguments.items[i])) return false;
    }
    return true;
}

static void find_twin(const Binder *binder, Subquery *subquery)
{
    if (!subquery->spelling || !subquery->scope_columns || plan_is_volatile(subquery->plan)) return;
    for (uint32_t i = 0; !subquery->twin && i < binder->subqueries.count; i++) {
        const Subquery *earlier = binder->subqueries.items[i];
        if (are_twins(earlier, subquery)) subquery->twin = earlier;
    }
}

const Expr *bind_subquery(Binder *binder, const Scope *scope, const Node *node)
{
    Planner *planner = &binder->planner;
    Subquery *subquery = ARENA_NEW(planner->arena, Subquery, 1, planner->error);
    if (!subquery) return NULL;
    Bound bound;
    TRY_OR_NULL(bind_dependent(binder, scope, node->query, subquery, &bound));
    Plan *plan = bound_output(binder, &bound);
    if (!plan) return NULL;
    subquery->plan = plan;
    subquery->join.sql_position = node->position;

    if (node->kind == NODE_SCALAR_QUERY) {
        if (plan->outputs.count != 1) {
            error_set(planner->error, ERROR_INVALID_SUBQUERY_EXPRESSION,
                      "a subquery that stands for a value has %u columns, not one",
                      plan->outputs.count);
            return NULL;
        }
        const Expr *value = plan->outputs.items[0];
        subquery->join.kind = JOIN_SINGLE;
        subquery->column =
            expr_column(&planner->exprs, value->column, "scalarsubquery()", value->type);
    } else {
        const bool is_in = node->kind == NODE_IN_QUERY;
        subquery->join.kind = JOIN_MARK;
        subquery->column =
            plan_new_column(planner, is_in ? "in()" : "exists()", type_of(TYPE_BOOLEAN));
        subquery->join.mark = subquery->column;
        if (is_in) TRY_OR_NULL(bind_in_keys(binder, scope, node, subquery));
        if (!is_in && !(subquery->plan = plan_limit(planner, plan, 1, 0))) return NULL;
    }
    if (!subquery->column) return NULL;

    subquery->spelling = node->spelling;
    subquery->scope_columns = scope->columns;
    find_twin(binder, subquery);
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &binder->subqueries, subquery));
    return subquery->column;
}

Status subquery_visit_outer(Subquery *subquery, ExprVisitor visit, void *state)
{
    Join *join = &subquery->join;
    for (uint32_t i = 0; i < join->keys.count; i++) {
        TRY(visit(&join->keys.items[i].left, state));
    }
    for (uint32_t i = 0; i < join->arguments.count; i++) {
        TRY(visit(&join->arguments.items[i], state));
    }
    return STATUS_OK;
}

Status attach_at(const Expr **place, void *state)
{
    const Attachment *attachment = state;
    return attach_subqueries(attachment->binder, attachment->plan, *place);
}

Status attach_subqueries(Binder *binder, Plan **plan, const Expr *expr)
{
    NEED(*plan && expr);
    if (binder->subqueries.count == 0) return STATUS_OK;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        TRY(attach_subqueries(binder, plan, expr->arguments[i]));
    }
    Subquery *subquery = find_subquery(binder, expr);
    if (!subquery || find_column(&(*plan)->outputs, expr->column) >= 0) return STATUS_OK;
    if (!subquery->plan) {
        return BIND_FAIL(binder, subquery->join.sql_position, ERROR_UNSUPPORTED_FEATURE,
                         "this subquery cannot be used again through its alias");
    }
    TRY(subquery_visit_outer(subquery, attach_at, &(Attachment){binder, plan}));
    NEED(*plan = plan_join(&binder->planner, *plan, subquery->plan, subquery->join));
    subquery->plan = NULL;
    return STATUS_OK;
}

static bool is_waiting(const Expr *expr, void *binder)
{
    const Subquery *subquery = find_subquery(binder, expr);
    return subquery && subquery->plan;
}

Status apply_condition(Binder *binder, Plan **plan, const Expr *condition)
{
    Planner *planner = &binder->planner;
    ExprList conditions = {0}, early = {0}, late = {0};
    TRY(append_conjuncts(planner, &conditions, condition));
    for (uint32_t i = 0; i < conditions.count; i++) {
        const Expr *part = conditions.items[i];
        /* Rows are dropped unless it is true, so NULL and false are alike. */
        Subquery *subquery = find_subquery(binder, part);
        if (subquery) subquery->join.mark_is_in = false;
        /* What needs no subquery goes first, so that those are asked about fewer rows. */
        const bool waits =
            expr_any(part, is_waiting, binder) || (late.count && expr_may_fail(part));
        TRY(append_expr(planner, waits ? &late : &early, part));
    }
    NEED(*plan = plan_filter(planner, *plan, early));
    TRY(attach_subqueries(binder, plan,
                          expr_form(&planner->exprs, EXPR_AND, late.items, late.count)));
    NEED(*plan = plan_filter(planner, *plan, late));
    return STATUS_OK;
}
