/* bind_grouping.c: aggregate calls, grouping keys, and the expressions above them. */
#include "plan/bind_internal.h"

Status check_comparable(Binder *binder, const Expr *value, const char *purpose)
{
    /* Calendar intervals have no order, but equal ones have equal bytes. */
    if (type_is_ordered(value->type) || value->type->id == TYPE_INTERVAL_CALENDAR) return STATUS_OK;
    return BIND_FAIL(binder, value->sql_position, ERROR_UNSUPPORTED_FEATURE,
                     "%s cannot compare values of type %s", purpose, type_name(value->type).text);
}

static bool calls_equal(const AggregateCall *left, const AggregateCall *right)
{
    if (left->function->methods != right->function->methods ||
        left->function->details != right->function->details ||
        strcmp(left->function->name, right->function->name) != 0 ||
        left->distinct != right->distinct || left->arguments.count != right->arguments.count ||
        !left->filter != !right->filter) {
        return false;
    }
    for (uint32_t i = 0; i < left->arguments.count; i++) {
        if (expr_is_volatile(left->arguments.items[i])) return false;
        if (!expr_equal(left->arguments.items[i], right->arguments.items[i])) return false;
    }
    return !left->filter || expr_equal(left->filter, right->filter);
}

static const char *call_name(Binder *binder, const Node *node, const ExprList *arguments)
{
    Buffer text = {.memory = binder->planner.arena->memory};
    for (const char *letter = node->text; *letter; letter++) {
        buffer_append_byte(&text, *letter >= 'A' && *letter <= 'Z' ? *letter + 32 : *letter);
    }
    buffer_print(&text, node->distinct ? "(DISTINCT " : "(");
    if (arguments->count == 0) buffer_append_byte(&text, '1');
    aggregate_format_arguments(arguments->items, arguments->count,
                               binder->planner.runtime->time_zone, &text);
    return buffer_finish(&text, binder->planner.arena, binder->planner.error);
}

static Status check_aggregate_allowed(Binder *binder, const Scope *scope, const Node *node)
{
    if (scope->in_aggregate) {
        return BIND_FAIL(binder, node->position, ERROR_NESTED_AGGREGATE_FUNCTION,
                         "an aggregate cannot stand inside another; use a subquery");
    }
    if (scope->grouping) return STATUS_OK;
    ErrorClass error_class = ERROR_UNSUPPORTED_EXPR_FOR_OPERATOR;
    if (strcmp(scope->clause, "WHERE") == 0) error_class = ERROR_INVALID_WHERE_CONDITION;
    if (strcmp(scope->clause, "GROUP BY") == 0) error_class = ERROR_GROUP_BY_AGGREGATE;
    return BIND_FAIL(binder, node->position, error_class, "the aggregate `%s` cannot stand in %s",
                     node->text, scope->clause);
}

static bool is_count_star(const Node *node)
{
    if (node->distinct || node->arguments.count != 1 || !name_equal(node->text, "count")) {
        return false;
    }
    const Node *argument = node->arguments.items[0];
    if (argument->kind == NODE_LITERAL) return !vector_is_null(argument->literal->literal, 0);
    return argument->kind == NODE_STAR && argument->name.parts.count == 0;
}

const Expr *bind_aggregate(Binder *binder, const Scope *scope, const Node *node)
{
    Planner *planner = &binder->planner;
    TRY_OR_NULL(check_aggregate_allowed(binder, scope, node));
    Scope inner = *scope;
    inner.in_aggregate = true;
    ExprList written = {0};
    if (!is_count_star(node)) TRY_OR_NULL(bind_arguments(binder, &inner, node, &written));

    AggregateCall call = {.distinct = node->distinct};
    inner.clause = "FILTER";
    if (node->filter && !(call.filter = bind_condition(binder, &inner, node->filter))) return NULL;
    planner->exprs.sql_position = node->position;
    call.function = aggregate_resolve(&planner->exprs, node->text, written.items, written.count,
                                      node->ignore_nulls);
    if (!call.function) return NULL;
    for (uint32_t i = 0; i < call.function->argument_count; i++) {
        const Expr *argument = call.function->arguments[i];
        if (call.distinct) TRY_OR_NULL(check_comparable(binder, argument, "DISTINCT"));
        TRY_OR_NULL(append_expr(planner, &call.arguments, argument));
    }

    Grouping *grouping = scope->grouping;
    const char *name = call_name(binder, node, &written);
    for (uint32_t i = 0; name && i < grouping->calls.count; i++) {
        if (!calls_equal(&grouping->calls.items[i], &call)) continue;
        return expr_column(&planner->exprs, grouping->call_columns.items[i]->column, name,
                           call.function->type);
    }
    const Expr *column = plan_new_column(planner, name, call.function->type);
    TRY_OR_NULL(append_expr(planner, &grouping->call_columns, column));
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &grouping->calls, call));
    return column;
}

static bool is_call_column(const Expr *expr, void *state)
{
    const Grouping *grouping = state;
    return expr->kind == EXPR_COLUMN && find_column(&grouping->call_columns, expr->column) >= 0;
}

bool grouping_is_used_by(const Grouping *grouping, const Expr *expr)
{
    return expr_any(expr, is_call_column, (void *)grouping);
}

Status grouping_add_key(Binder *binder, Grouping *grouping, const Expr *key)
{
    Planner *planner = &binder->planner;
    NEED(key);
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        if (expr_equal(grouping->keys.items[i], key)) return STATUS_OK;
    }
    TRY(check_comparable(binder, key, "GROUP BY"));
    TRY(append_expr(planner, &grouping->keys, key));
    const char *name = derived_name(binder, &(Node){0}, key);
    return append_expr(planner, &grouping->key_columns, plan_new_column(planner, name, key->type));
}

typedef struct {
    Binder *binder;
    const Grouping *grouping;
} Lift;

static const Expr *lift(ExprContext *context, const Expr *expr, void *state)
{
    const Lift *lifting = state;
    const Grouping *grouping = lifting->grouping;
    if (expr->kind == EXPR_LITERAL) return expr;
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        if (expr_equal(grouping->keys.items[i], expr)) return grouping->key_columns.items[i];
    }
    if (expr->kind != EXPR_COLUMN || is_call_column(expr, (void *)grouping) ||
        find_column(&grouping->key_columns, expr->column) >= 0) {
        return expr;
    }
    Subquery *subquery = find_subquery(lifting->binder, expr);
    if (subquery) {
        for (uint32_t i = 0; subquery->plan && i < subquery->join.keys.count; i++) {
            JoinKey *key = &subquery->join.keys.items[i];
            if (!(key->left = expr_rewrite(context, key->left, lift, state))) return NULL;
        }
        for (uint32_t i = 0; subquery->plan && i < subquery->outer_values.count; i++) {
            const Expr **value = &subquery->outer_values.items[i];
            if (!(*value = expr_rewrite(context, *value, lift, state))) return NULL;
        }
        return expr;
    }
    error_set(context->error,
              grouping->keys.count ? ERROR_MISSING_AGGREGATION : ERROR_MISSING_GROUP_BY,
              "`%s` is neither aggregated nor in GROUP BY", expr->name);
    error_locate(context->error, expr->sql_position);
    error_hint(context->error, "Add it to GROUP BY, or take any_value() of it.");
    return NULL;
}

const Expr *grouping_lift(Binder *binder, const Grouping *grouping, const Expr *expr)
{
    return expr_rewrite(&binder->planner.exprs, expr, lift, &(Lift){binder, grouping});
}

Plan *grouping_plan(Binder *binder, const Grouping *grouping, Plan *input)
{
    Planner *planner = &binder->planner;
    ExprList outputs = {0};
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        TRY_OR_NULL(attach_subqueries(binder, &input, grouping->keys.items[i]));
        TRY_OR_NULL(append_expr(planner, &outputs, grouping->key_columns.items[i]));
    }
    for (uint32_t i = 0; i < grouping->calls.count; i++) {
        const AggregateCall *call = &grouping->calls.items[i];
        for (uint32_t j = 0; j < call->arguments.count; j++) {
            TRY_OR_NULL(attach_subqueries(binder, &input, call->arguments.items[j]));
        }
        if (call->filter) TRY_OR_NULL(attach_subqueries(binder, &input, call->filter));
        TRY_OR_NULL(append_expr(planner, &outputs, grouping->call_columns.items[i]));
    }
    return plan_aggregate(planner, input, grouping->keys, grouping->calls, outputs);
}

Plan *bind_distinct(Binder *binder, Plan *input)
{
    Planner *planner = &binder->planner;
    ExprList keys = {0};
    ExprList outputs = {0};
    for (uint32_t i = 0; input && i < input->outputs.count; i++) {
        const Expr *column = input->outputs.items[i];
        TRY_OR_NULL(check_comparable(binder, column, "DISTINCT or a set operation"));
        TRY_OR_NULL(append_expr(planner, &keys, column));
        TRY_OR_NULL(
            append_expr(planner, &outputs, plan_new_column(planner, column->name, column->type)));
    }
    return plan_aggregate(planner, input, keys, (AggregateCallList){0}, outputs);
}
