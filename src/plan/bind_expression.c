/* bind_expression.c: syntax to typed expressions. */
#include "expr/evaluator.h"
#include "expr/function.h"
#include "plan/bind_internal.h"
#include "plan/char_type.h"
#include "plan/definition.h"
#include "plan/file_metadata.h"

#include <assert.h>

Status binder_descend(Binder *binder, int32_t position)
{
    if (++binder->depth <= EXPR_MAX_DEPTH) return STATUS_OK;
    return BIND_FAIL(binder, position, ERROR_LIMIT_EXCEEDED,
                     "the statement nests more than %d levels deep", EXPR_MAX_DEPTH);
}

/* The values in a call's parentheses. In a row, each has its field's name. */
static Status bind_named_arguments(Binder *binder, const Scope *scope, const Node *node,
                                   NamedColumns *out)
{
    for (uint32_t i = 0; i < node->arguments.count; i++) {
        const Node *argument = node->arguments.items[i];
        const bool is_in_list = node->kind == NODE_FORM && node->form == EXPR_IN && i > 0;
        if (argument->kind == NODE_STAR &&
            (node->kind == NODE_CALL || node->kind == NODE_ROW || is_in_list)) {
            TRY(bind_star(binder, scope, argument, out));
            continue;
        }
        if (argument->alias && node->kind == NODE_CALL) {
            return BIND_FAIL(binder, argument->position, ERROR_NAMED_PARAMETERS_NOT_SUPPORTED,
                             "the function `%s` takes no named arguments", node->text);
        }
        NamedColumn value = {.name = "", .value = bind_expression(binder, scope, argument)};
        if (node->kind == NODE_ROW && (argument->alias || argument->kind == NODE_NAME)) {
            value.name = derived_name(binder, argument, value.value);
        }
        TRY(bind_add_column(binder, out, value));
    }
    return STATUS_OK;
}

Status bind_arguments(Binder *binder, const Scope *scope, const Node *call, ExprList *out)
{
    NamedColumns values = {0};
    TRY(bind_named_arguments(binder, scope, call, &values));
    for (uint32_t i = 0; i < values.count; i++) {
        TRY(append_expr(&binder->planner, out, values.items[i].value));
    }
    return STATUS_OK;
}

static const Expr *bind_row(Binder *binder, const Scope *scope, const Node *node)
{
    Planner *planner = &binder->planner;
    NamedColumns named = {0};
    TRY_OR_NULL(bind_named_arguments(binder, scope, node, &named));
    ExprList values = {0};
    FieldList fields = {0};
    for (uint32_t i = 0; i < named.count; i++) {
        Field field = {.name = named.items[i].name, .type = named.items[i].value->type};
        if (!*field.name) field.name = arena_printf(planner->arena, planner->error, "col%u", i + 1);
        if (!field.name) return NULL;
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &fields, field));
        TRY_OR_NULL(append_expr(planner, &values, named.items[i].value));
    }
    const Type *type =
        type_nested(TYPE_STRUCT, fields.items, fields.count, planner->arena, planner->error);
    return type ? expr_struct(&planner->exprs, type, values.items) : NULL;
}

/* Both comparisons share one bound value, so that rand() is drawn once for them. */
static const Expr *bind_between(Binder *binder, const Expr *const *arguments)
{
    static const Comparison comparisons[] = {COMPARE_GREATER_OR_EQUAL, COMPARE_LESS_OR_EQUAL};
    ExprContext *context = &binder->planner.exprs;
    const Expr *tests[2];
    for (int i = 0; i < 2; i++) {
        const Expr *sides[] = {arguments[0], arguments[1 + i]};
        TRY_OR_NULL(pad_for_comparison(binder, &(ExprList){sides, 2}));
        if (!(tests[i] = expr_compare(context, comparisons[i], sides[0], sides[1]))) return NULL;
    }
    return expr_form(context, EXPR_AND, tests, 2);
}

static bool names_an_argument(const Node *node)
{
    for (uint32_t i = 0; node->kind == NODE_CALL && i < node->arguments.count; i++) {
        if (node->arguments.items[i]->alias) return true;
    }
    return false;
}

Status bind_named_values(Binder *binder, const Scope *scope, const Node *call, ExprList *values,
                         NameList *names)
{
    Planner *planner = &binder->planner;
    for (uint32_t i = 0; i < call->arguments.count; i++) {
        const Node *argument = call->arguments.items[i];
        TRY(append_expr(planner, values, bind_expression(binder, scope, argument)));
        TRY(LIST_APPEND(planner->arena, planner->error, names, argument->alias));
    }
    return STATUS_OK;
}

static const Expr *bind_call_by_names(Binder *binder, const Scope *scope, const Node *node)
{
    Planner *planner = &binder->planner;
    ExprList values = {0};
    NameList names = {0};
    TRY_OR_NULL(bind_named_values(binder, scope, node, &values, &names));
    planner->exprs.sql_position = node->position;
    return expr_call_by_names(&planner->exprs, node->text, values.items, names.items, values.count);
}

static const Expr *bind_operation(Binder *binder, const Scope *scope, const Node *node)
{
    ExprContext *context = &binder->planner.exprs;
    ExprList list = {0};
    TRY_OR_NULL(bind_arguments(binder, scope, node, &list));
    context->sql_position = node->position;
    if (node->kind == NODE_COMPARE || (node->kind == NODE_FORM && node->form == EXPR_IN)) {
        TRY_OR_NULL(pad_for_comparison(binder, &list));
    }
    const Expr *const *arguments = list.items;
    if (node->kind == NODE_FORM) return expr_form(context, node->form, arguments, list.count);
    if (node->kind == NODE_CALL) {
        if (!node->distinct && !node->filter && !node->ignore_nulls) {
            return expr_call(context, node->text, arguments, list.count);
        }
        error_set(context->error, ERROR_INVALID_SQL_SYNTAX,
                  "`%s` is no aggregate, so it takes no DISTINCT, FILTER or IGNORE NULLS",
                  node->text);
        return NULL;
    }
    assert(arguments);
    switch (node->kind) {
    case NODE_COMPARE:
        return expr_compare(context, node->comparison, arguments[0], arguments[1]);
    case NODE_BETWEEN:
        return bind_between(binder, arguments);
    case NODE_NOT:
        return expr_not(context, arguments[0]);
    case NODE_IS_NULL:
        return expr_is_null(context, arguments[0]);
    case NODE_CAST:
        return expr_cast(context, arguments[0], node->type, node->cast_mode);
    default:
        return expr_extract(context, arguments[0], arguments[1]);
    }
}

static const Expr *bind_call(Binder *binder, const Scope *scope, const Node *node)
{
    ExprContext *context = &binder->planner.exprs;
    if (node->aliases) {
        return REFUSE(context, ERROR_UDTF_ALIAS_NUMBER_MISMATCH,
                      "only a generator takes a list of names");
    }
    if (node->over) return bind_window_call(binder, scope, node);
    const CatalogEntry *routine;
    TRY_OR_NULL(find_routine(binder, node, false, &routine));
    if (routine) return bind_routine_call(binder, scope, routine, node);
    if (window_function_exists(node->text)) {
        return REFUSE(context, ERROR_WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE, "`%s` needs OVER",
                      node->text);
    }
    if (is_generator(node)) {
        return REFUSE(context, ERROR_UNSUPPORTED_GENERATOR,
                      "`%s` gives rows, so it can stand only by itself in a select list or in FROM",
                      node->text);
    }
    if (aggregate_exists(node->text)) return bind_aggregate(binder, scope, node);
    if (is_grouping_test(node)) return bind_grouping_test(binder, scope, node);
    if (is_time_window(node)) return bind_time_window(binder, scope, node);
    if (name_equal(node->text, "input_file_name") && binder->sight != SEES_BUILT_INS)
        return bind_input_file_name(binder, scope, node);
    if (name_equal(node->text, "secret") &&
        !(scope->clause && name_equal(scope->clause, "read_kafka"))) {
        return REFUSE(context, ERROR_UNSUPPORTED_FEATURE,
                      "`secret` can stand only in the options of read_kafka");
    }
    if (call_has_lambda(node)) return bind_call_with_lambdas(binder, scope, node);
    return names_an_argument(node) ? bind_call_by_names(binder, scope, node)
                                   : bind_operation(binder, scope, node);
}

static const Expr *bind_node(Binder *binder, const Scope *scope, const Node *node)
{
    switch (node->kind) {
    case NODE_LITERAL:
        return node->literal;
    case NODE_NAME:
        return bind_column(binder, scope, &node->name);
    case NODE_STAR:
        error_set(binder->planner.error, ERROR_INVALID_USAGE_OF_STAR_OR_REGEX,
                  "* can stand only in a select list or in a call");
        return NULL;

    case NODE_ROW:
        return bind_row(binder, scope, node);
    case NODE_LAMBDA:
        error_set(binder->planner.error, ERROR_INVALID_LAMBDA_FUNCTION_CALL,
                  "a lambda can stand only in a call of a function such as transform");
        return NULL;
    case NODE_SCALAR_QUERY:
    case NODE_EXISTS:
    case NODE_IN_QUERY:
        return bind_subquery(binder, scope, node);
    case NODE_CALL:
        return bind_call(binder, scope, node);
    default:
        return bind_operation(binder, scope, node);
    }
}

const Expr *bind_expression(Binder *binder, const Scope *scope, const Node *node)
{
    TRY_OR_NULL(binder_descend(binder, node->position));
    binder->planner.exprs.sql_position = node->position;
    const Expr *expr = bind_node(binder, scope, node);
    binder->depth--;
    if (!expr) error_locate(binder->planner.error, node->position);
    return expr;
}

const Expr *bind_condition(Binder *binder, const Scope *scope, const Node *node)
{
    const Expr *condition = bind_expression(binder, scope, node);
    if (condition && condition->type->id != TYPE_BOOLEAN && condition->type->id != TYPE_VOID) {
        ErrorClass error_class = ERROR_DATATYPE_MISMATCH;
        if (strcmp(scope->clause, "ON") == 0)
            error_class = ERROR_JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE;
        if (strcmp(scope->clause, "FILTER") == 0) error_class = ERROR_INVALID_AGGREGATE_FILTER;
        error_set(binder->planner.error, error_class,
                  "the condition of %s is of type %s, not boolean", scope->clause,
                  type_name(condition->type).text);
        error_locate(binder->planner.error, node->position);
        return NULL;
    }
    return expr_cast(&binder->planner.exprs, condition, type_of(TYPE_BOOLEAN), CAST_IMPLICIT);
}

const Vector *bind_constant(Binder *binder, const Node *node, const char *clause)
{
    const uint32_t subqueries_before = binder->subqueries.count;
    const Scope *outer = binder->outer;
    binder->outer = NULL;
    const Expr *expr = bind_expression(binder, &(Scope){.clause = clause}, node);
    binder->outer = outer;
    if (!expr) return NULL;
    if (expr->kind == EXPR_LITERAL) return expr->literal;
    if (binder->subqueries.count == subqueries_before) {
        ExprContext *context = &binder->planner.exprs;
        if (uses_only(expr, &(ExprList){0})) return evaluate_constant(context, expr);
        return REFUSE(context, ERROR_NON_FOLDABLE_ARGUMENT,
                      "%s needs a constant, which a function's parameter is not", clause);
    }
    const bool is_cell = strcmp(clause, "VALUES") == 0;
    error_set(binder->planner.error,
              is_cell ? ERROR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY
                      : ERROR_NON_FOLDABLE_ARGUMENT,
              "%s needs a constant, which a subquery is not", clause);
    error_locate(binder->planner.error, node->position);
    return NULL;
}
