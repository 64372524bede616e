/* bind_lambda.c: calls that take lambdas, and the names of their variables. */
#include "expr/lambda.h"
#include "plan/bind_internal.h"

struct LambdaScope {
    const LambdaScope *outer;
    const NameList *names;
    const Expr *const *variables;
    bool in_aggregate; /* An aggregate inside a lambda is computed outside it. */
};

typedef struct {
    LambdaSource source;
    Binder *binder;
    const Scope *scope;
    const Node *node;
} WrittenLambda;

const Expr *find_lambda_variable(const Scope *scope, const Name *name)
{
    for (const LambdaScope *lambda = scope->lambda;
         lambda && lambda->in_aggregate == scope->in_aggregate; lambda = lambda->outer) {
        const int32_t variable = name_list_find(lambda->names, name->parts.items[0]);
        if (variable >= 0) return lambda->variables[variable];
    }
    return NULL;
}

static const Expr *bind_body(const LambdaSource *source, const Type *const *types,
                             const Expr **variables)
{
    const WrittenLambda *lambda = (const WrittenLambda *)source;
    Binder *binder = lambda->binder;
    ExprContext *context = &binder->planner.exprs;
    const NameList *names = &lambda->node->name.parts;
    for (uint32_t i = 0; i < names->count; i++) {
        if (name_list_find(names, names->items[i]) != (int32_t)i) {
            return REFUSE(context, ERROR_INVALID_LAMBDA_FUNCTION_CALL,
                          "a lambda has two variables called `%s`", names->items[i]);
        }
        variables[i] = plan_new_column(&binder->planner, LAMBDA_VARIABLE_NAME, types[i]);
        if (!variables[i]) return NULL;
    }
    Scope inner = *lambda->scope;
    const LambdaScope visible = {inner.lambda, names, variables, inner.in_aggregate};
    inner.lambda = &visible;
    const uint32_t subqueries_before = binder->subqueries.count;
    const Expr *body = bind_expression(binder, &inner, lambda->node->arguments.items[0]);
    if (!body || binder->subqueries.count == subqueries_before) return body;
    return REFUSE(context, ERROR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY,
                  "a subquery cannot stand in a lambda");
}

bool call_has_lambda(const Node *call)
{
    for (uint32_t i = 0; i < call->arguments.count; i++) {
        if (call->arguments.items[i]->kind == NODE_LAMBDA) return true;
    }
    return false;
}

const Expr *bind_call_with_lambdas(Binder *binder, const Scope *scope, const Node *call)
{
    ExprContext *context = &binder->planner.exprs;
    if (call->distinct || call->filter || call->ignore_nulls) {
        return REFUSE(context, ERROR_INVALID_SQL_SYNTAX,
                      "a call with a lambda takes no DISTINCT, FILTER or IGNORE NULLS");
    }
    const uint32_t count = call->arguments.count;
    const Expr **arguments = ARENA_NEW(context->arena, const Expr *, count, context->error);
    const LambdaSource **sources =
        ARENA_NEW(context->arena, const LambdaSource *, count, context->error);
    WrittenLambda *lambdas = ARENA_NEW(context->arena, WrittenLambda, count, context->error);
    if (!arguments || !sources || !lambdas) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        const Node *node = call->arguments.items[i];
        if (node->kind == NODE_LAMBDA) {
            lambdas[i] = (WrittenLambda){{node->name.parts.count, bind_body}, binder, scope, node};
            sources[i] = &lambdas[i].source;
        }
        arguments[i] = sources[i] ? expr_null(context, type_of(TYPE_VOID))
                                  : bind_expression(binder, scope, node);
        if (!arguments[i]) return NULL;
    }
    context->sql_position = call->position;
    return expr_call_with_lambdas(context, call->text, arguments, sources, count);
}
