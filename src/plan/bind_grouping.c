/* bind_grouping.c: aggregate calls, grouping keys, and the expressions above them. */
#include "expr/construct.h"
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

const char *call_name(Binder *binder, const Node *node, const ExprList *arguments)
{
    Buffer text = {.memory = binder->planner.arena->memory};
    for (const char *letter = node->text; *letter; letter++) {
        buffer_append_byte(&text, *letter >= 'A' && *letter <= 'Z' ? *letter + 32 : *letter);
    }
    buffer_print(&text, node->distinct ? "(DISTINCT " : "(");
    if (arguments->count == 0 && name_equal(node->text, "count")) buffer_append_byte(&text, '1');
    aggregate_format_arguments(arguments->items, arguments->count,
                               binder->planner.runtime->time_zone, &text);
    return buffer_finish(&text, binder->planner.arena, binder->planner.error);
}

static Status check_aggregate_allowed(Binder *binder, const Scope *scope, const Node *node)
{
    if (scope->in_aggregate) {
        const bool is_filter = strcmp(scope->clause, "FILTER") == 0;
        return BIND_FAIL(binder, node->position,
                         is_filter ? ERROR_INVALID_AGGREGATE_FILTER
                                   : ERROR_NESTED_AGGREGATE_FUNCTION,
                         "an aggregate cannot stand inside another; use a subquery");
    }
    if (scope->grouping) return STATUS_OK;
    ErrorClass error_class = ERROR_UNSUPPORTED_EXPR_FOR_OPERATOR;
    if (strcmp(scope->clause, "WHERE") == 0) error_class = ERROR_INVALID_WHERE_CONDITION;
    if (strstr(scope->clause, "pipe"))
        error_class = ERROR_PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION;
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

Status bind_aggregate_arguments(Binder *binder, const Scope *scope, const Node *call, ExprList *out)
{
    if (call->arguments.count == 0 && name_equal(call->text, "count")) {
        return BIND_FAIL(binder, call->position, ERROR_WRONG_NUM_ARGS,
                         "count needs an argument; count(*) counts rows");
    }
    return is_count_star(call) ? STATUS_OK : bind_arguments(binder, scope, call, out);
}

/* Counts the names under a node that the scope has, and those that it lacks. */
static void count_names(const Scope *scope, const Node *node, uint32_t counts[2], uint32_t depth)
{
    if (node->kind == NODE_NAME) counts[!scope_has_name(scope, &node->name)]++;
    if (node->kind == NODE_STAR || depth == EXPR_MAX_DEPTH) counts[0]++;
    for (uint32_t i = 0; counts[0] == 0 && i < node->arguments.count; i++) {
        count_names(scope, node->arguments.items[i], counts, depth + 1);
    }
}

/* In a subquery, an aggregate of nothing but the outer query's columns is one of that query's. */
static bool is_outer_aggregate(const Binder *binder, const Scope *scope, const Node *node)
{
    if (!binder->outer || !binder->outer->grouping || binder->outer->in_aggregate) return false;
    uint32_t own[2] = {0, 0}, outer[2] = {0, 0};
    count_names(scope, node, own, 0);
    count_names(binder->outer, node, outer, 0);
    return own[0] == 0 && outer[0] > 0;
}

static const Expr *bind_outer_aggregate(Binder *binder, const Node *node)
{
    Subquery *subquery = binder->open_subquery;
    const Scope *outer = binder->outer;
    binder->open_subquery = subquery->enclosing;
    binder->outer = subquery->enclosing_outer;
    const Expr *column = bind_aggregate(binder, outer, node);
    binder->open_subquery = subquery;
    binder->outer = outer;
    return column ? correlate(binder, subquery, column, column->name) : NULL;
}

const Expr *bind_aggregate(Binder *binder, const Scope *scope, const Node *node)
{
    Planner *planner = &binder->planner;
    if (is_outer_aggregate(binder, scope, node)) return bind_outer_aggregate(binder, node);
    TRY_OR_NULL(check_aggregate_allowed(binder, scope, node));
    Scope inner = *scope;
    inner.in_aggregate = true;
    ExprList written = {0};
    TRY_OR_NULL(bind_aggregate_arguments(binder, &inner, node, &written));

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

    return grouping_add_call(binder, scope->grouping, call, call_name(binder, node, &written));
}

const Expr *grouping_add_call(Binder *binder, Grouping *grouping, AggregateCall call,
                              const char *name)
{
    Planner *planner = &binder->planner;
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

static const GroupingTest *find_test(const Grouping *grouping, const Expr *expr)
{
    for (uint32_t i = 0; expr->kind == EXPR_COLUMN && i < grouping->tests.count; i++) {
        if (grouping->tests.items[i].column->column == expr->column)
            return &grouping->tests.items[i];
    }
    return NULL;
}

static bool is_test(const Expr *expr, void *grouping)
{
    return find_test(grouping, expr) != NULL;
}

bool grouping_is_used_by(const Grouping *grouping, const Expr *expr)
{
    return uses_any(expr, &grouping->call_columns) ||
           (grouping->tests.count && expr_any(expr, is_test, (void *)grouping));
}

int32_t grouping_find_key(const Grouping *grouping, const Expr *key)
{
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        if (expr_equal(grouping->keys.items[i], key)) return (int32_t)i;
    }
    return -1;
}

static const Expr *replace_twin(ExprContext *context, const Expr *expr, void *binder)
{
    const Subquery *subquery = find_subquery(binder, expr);
    return subquery && subquery->twin ? subquery->twin->column : expr;
}

static bool is_subquery(const Expr *expr, void *binder)
{
    return find_subquery(binder, expr) != NULL;
}

/* As grouping_find_key, but a subquery that is written twice counts as one. */
static Status find_repeated_key(Binder *binder, const Grouping *grouping, const Expr *expr,
                                int32_t *out)
{
    ExprContext *context = &binder->planner.exprs;
    *out = grouping_find_key(grouping, expr);
    for (uint32_t i = 0; *out < 0 && i < grouping->keys.count; i++) {
        const Expr *key = grouping->keys.items[i];
        if (key->kind != expr->kind || !expr_any(key, is_subquery, binder)) continue;
        NEED(key = expr_rewrite(context, key, replace_twin, binder));
        NEED(expr = expr_rewrite(context, expr, replace_twin, binder));
        if (expr_equal(key, expr)) *out = (int32_t)i;
    }
    return STATUS_OK;
}

/* Equal maps may hold their entries in different orders, so a map groups by its sorted form. */
static const Expr *comparable_key(Binder *binder, const Expr *key)
{
    ExprContext *context = &binder->planner.exprs;
    if (type_contains(key->type, TYPE_VARIANT)) {
        context->sql_position = key->sql_position;
        return REFUSE(context, ERROR_GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE,
                      "GROUP BY cannot compare variants; cast the value first");
    }
    const bool is_map = key->type->id == TYPE_MAP;
    const Expr *value = is_map ? expr_call(context, "map_entries", &key, 1) : key;
    if (!value) return NULL;
    TRY_OR_NULL(check_comparable(binder, value, "GROUP BY"));
    if (!is_map) return key;
    return expr_call(context, "map_from_entries",
                     EXPRS(expr_call(context, "array_sort", &value, 1)));
}

Status grouping_add_key(Binder *binder, Grouping *grouping, const Expr *key, uint32_t *place)
{
    Planner *planner = &binder->planner;
    int32_t found;
    TRY(find_repeated_key(binder, grouping, key, &found));
    *place = found < 0 ? grouping->keys.count : (uint32_t)found;
    if (found >= 0) return STATUS_OK;
    TRY(append_expr(planner, &grouping->keys, key));
    const char *name = derived_name(binder, &(Node){0}, key);
    return append_expr(planner, &grouping->key_columns, plan_new_column(planner, name, key->type));
}

typedef struct {
    Binder *binder;
    const KeyBinder *keys;
} KeyCheck;

static bool comes_after_groups(const Expr *expr, void *state);

static Status stop_if_after_groups(const Expr **place, void *state)
{
    return expr_any(*place, comes_after_groups, state) ? STATUS_FAILED : STATUS_OK;
}

static bool comes_after_groups(const Expr *expr, void *state)
{
    const KeyCheck *check = state;
    Subquery *subquery = find_subquery(check->binder, expr);
    if (subquery) return subquery_visit_outer(subquery, stop_if_after_groups, state) != STATUS_OK;
    return expr->kind == EXPR_COLUMN && (grouping_is_used_by(check->keys->grouping, expr) ||
                                         uses_any(expr, &check->keys->later));
}

Status bind_grouping_key(Binder *binder, const KeyBinder *keys, const Node *node, uint32_t *place)
{
    const Expr *key = is_ordinal(node)
                          ? item_at(binder, keys->numbered, node, ERROR_GROUP_BY_POS_OUT_OF_RANGE)
                          : bind_expression(binder, &keys->scope, node);
    NEED(key);
    if (uses_any(key, &keys->later)) {
        return BIND_FAIL(binder, node->position, ERROR_UNSUPPORTED_EXPR_FOR_OPERATOR,
                         "a window function or a generator cannot stand in GROUP BY");
    }
    if (expr_any(key, comes_after_groups, &(KeyCheck){binder, keys})) {
        return BIND_FAIL(binder, node->position,
                         is_ordinal(node) ? ERROR_GROUP_BY_POS_AGGREGATE : ERROR_GROUP_BY_AGGREGATE,
                         "an aggregate cannot stand in GROUP BY");
    }
    return grouping_add_key(binder, keys->grouping, key, place);
}

Status bind_group_by(Binder *binder, const KeyBinder *keys, const NodeList *nodes)
{
    Grouping *grouping = keys->grouping;
    uint32_t place;
    grouping->is_inferred =
        is_word_all(nodes) && !match_column(keys->scope.columns, &nodes->items[0]->name, &place);
    for (uint32_t i = 0; grouping->is_inferred && i < keys->numbered->count; i++) {
        const Expr *value = keys->numbered->items[i].value;
        if (!expr_any(value, comes_after_groups, &(KeyCheck){binder, keys}))
            TRY(grouping_add_key(binder, grouping, value, &place));
    }
    for (uint32_t i = 0; i < nodes->count; i++) {
        if (is_grouping_sets(nodes->items[i])) return bind_grouping_sets(binder, keys, nodes);
    }
    for (uint32_t i = 0; !grouping->is_inferred && i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        if (node->kind != NODE_ROW || node->arguments.count)
            TRY(bind_grouping_key(binder, keys, node, &place));
    }
    return STATUS_OK;
}

typedef struct {
    Binder *binder;
    const Grouping *grouping;
} Lift;

static Status lift_at(const Expr **place, void *state)
{
    const Lift *lifting = state;
    NEED(*place = grouping_lift(lifting->binder, lifting->grouping, *place));
    return STATUS_OK;
}

static const Expr *lift(ExprContext *context, const Expr *expr, void *state)
{
    const Lift *lifting = state;
    const Grouping *grouping = lifting->grouping;
    if (expr->kind == EXPR_LITERAL) return expr;
    int32_t key;
    TRY_OR_NULL(find_repeated_key(lifting->binder, grouping, expr, &key));
    if (key >= 0) return grouping->key_columns.items[key];
    if (expr->kind != EXPR_COLUMN) return expr;
    const GroupingTest *test = find_test(grouping, expr);
    if (test) return answer_grouping_test(context, grouping, test);
    Subquery *subquery = find_subquery(lifting->binder, expr);
    if (subquery && subquery->plan) TRY_OR_NULL(subquery_visit_outer(subquery, lift_at, state));
    if (find_column(&grouping->inputs, expr->column) < 0) return expr;

    ErrorClass error_class =
        grouping->is_inferred ? ERROR_UNRESOLVED_ALL_IN_GROUP_BY : ERROR_MISSING_GROUP_BY;
    if (grouping->keys.count) error_class = ERROR_MISSING_AGGREGATION;
    error_set(context->error, error_class, "`%s` is neither aggregated nor in GROUP BY",
              expr->name);
    error_locate(context->error, expr->sql_position);
    error_hint(context->error, "Add it to GROUP BY, or take any_value() of it.");
    return NULL;
}

const Expr *grouping_lift(Binder *binder, const Grouping *grouping, const Expr *expr)
{
    /* Even a constant key is NULL in the sets that leave it out. Inside an expression, a literal
     * stays, as a function may need a constant there. */
    const int32_t key = grouping->set_id ? grouping_find_key(grouping, expr) : -1;
    if (key >= 0) return grouping->key_columns.items[key];
    return expr_rewrite(&binder->planner.exprs, expr, lift, &(Lift){binder, grouping});
}

Plan *grouping_plan(Binder *binder, Grouping *grouping, Plan *input)
{
    Planner *planner = &binder->planner;
    Plan node = {PLAN_AGGREGATE, .aggregate = {grouping->keys, grouping->calls}};
    TRY_OR_NULL(plan_visit_exprs(&node, attach_at, &(Attachment){binder, &input}));
    ExprList keys = {0}, outputs = {0};
    TRY_OR_NULL(append_exprs(planner, &grouping->inputs, &input->outputs));
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        TRY_OR_NULL(append_expr(planner, &keys, comparable_key(binder, grouping->keys.items[i])));
    }
    TRY_OR_NULL(append_exprs(planner, &outputs, &grouping->key_columns));
    if (grouping->set_id)
        TRY_OR_NULL(join_grouping_sets(planner, grouping, &input, &keys, &outputs));
    TRY_OR_NULL(append_exprs(planner, &outputs, &grouping->call_columns));
    return plan_aggregate(planner, input, keys, grouping->calls, outputs);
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
