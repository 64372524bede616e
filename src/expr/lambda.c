#include "expr/lambda.h"

#include "expr/evaluator.h"

bool lambdas_equal(const Lambdas *left, const Lambdas *right)
{
    if (!left || !right || left->count != right->count) return left == right;
    for (uint32_t i = 0; i < left->count; i++) {
        if (!expr_equal(left->bodies[i], right->bodies[i])) return false;
    }
    return true;
}

/* Spark names a result column without the names of the variables. */
static const Expr *written_form(ExprContext *context, const Expr *body, uint32_t variable_count)
{
    const Expr *parts[1 + LAMBDA_MAX_VARIABLES] = {body};
    for (uint32_t i = 1; i <= variable_count; i++) {
        parts[i] = expr_column(context, 0, LAMBDA_VARIABLE_NAME, body->type);
        if (!parts[i]) return NULL;
    }
    return expr_written_as(context, body,
                           (WrittenCall){"lambdafunction", parts, 1 + variable_count});
}

Status lambda_open(Resolution *call, uint32_t argument, const Type *const *types, uint32_t least,
                   uint32_t most, OpenLambda *out)
{
    ExprContext *context = call->context;
    *out = (OpenLambda){call->arguments[argument]};
    const LambdaSource *source = call->sources ? call->sources[argument] : NULL;
    if (!source) return STATUS_OK;
    if (source->variable_count < least || source->variable_count > most) {
        return FAIL(context->error, ERROR_INVALID_LAMBDA_FUNCTION_CALL,
                    "this lambda of %s takes %s%u variable%s, not %u", call->name,
                    least < most ? "at most " : "", most, most == 1 ? "" : "s",
                    source->variable_count);
    }
    const int32_t position = context->sql_position;
    NEED(out->body = source->bind(source, types, out->variables));
    context->sql_position = position;
    NEED(call->written[argument] = written_form(context, out->body, source->variable_count));
    return STATUS_OK;
}

typedef struct {
    const OpenLambda *lambda;
    ExprList arguments; /* Of the call, with the captures so far. */
    uint32_t first_capture;
} Closure;

static int find_variable(const OpenLambda *lambda, const Expr *expr)
{
    for (int i = 0; expr->kind == EXPR_COLUMN && i < LAMBDA_MAX_VARIABLES; i++) {
        if (lambda->variables[i] && lambda->variables[i]->column == expr->column) return i;
    }
    return -1;
}

static bool must_stay_inside(const Expr *expr, void *lambda)
{
    return find_variable(lambda, expr) >= 0 || expr_node_is_volatile(expr) ||
           expr_node_may_fail(expr);
}

/* Captures the largest parts that can be computed once for a row, even one without elements. */
static const Expr *close_over(ExprContext *context, const Expr *expr, void *state)
{
    Closure *closure = state;
    const int variable = find_variable(closure->lambda, expr);
    if (variable >= 0) return expr_column(context, (uint32_t)variable, expr->name, expr->type);
    if (expr_any(expr, must_stay_inside, (void *)closure->lambda) || expr_is_constant(expr)) {
        return expr;
    }
    ExprList *arguments = &closure->arguments;
    uint32_t at = closure->first_capture;
    while (at < arguments->count && !expr_equal(arguments->items[at], expr))
        at++;
    if (at == arguments->count) {
        TRY_OR_NULL(LIST_APPEND(context->arena, context->error, arguments, expr));
    }
    return expr_column(context, LAMBDA_MAX_VARIABLES + at - closure->first_capture, NULL,
                       expr->type);
}

const Expr *resolved_with_lambdas(Resolution *call, const OpenLambda *lambdas, uint32_t count,
                                  const Type *type)
{
    ExprContext *context = call->context;
    Lambdas *closed = type ? ARENA_NEW(context->arena, Lambdas, 1, context->error) : NULL;
    if (!closed) return NULL;
    *closed = (Lambdas){count, call->count - count};
    Closure closure = {.first_capture = closed->first_capture};
    for (uint32_t i = 0; i < closed->first_capture; i++) {
        TRY_OR_NULL(
            LIST_APPEND(context->arena, context->error, &closure.arguments, call->arguments[i]));
    }
    unsigned flags = call->flags;
    for (uint32_t i = 0; i < count; i++) {
        closure.lambda = &lambdas[i];
        const Expr *body =
            expr_simplify(context, expr_rewrite(context, lambdas[i].body, close_over, &closure));
        if (!(closed->bodies[i] = body)) return NULL;
        if (expr_may_fail(body)) flags &= ~(unsigned)SAFE;
        if (expr_is_volatile(body)) flags |= VOLATILE;
    }
    return expr_node(context,
                     (Expr){EXPR_CALL, type, .argument_count = closure.arguments.count,
                            .arguments = closure.arguments.items, .function = call->function,
                            .call_flags = flags, .lambdas = closed});
}

static Evaluator *evaluator_of(Call *call, uint32_t lambda)
{
    if (!*call->state) {
        *call->state = ARENA_NEW(call->arena, Evaluator *, CALL_MAX_LAMBDAS, call->error);
        if (!*call->state) return NULL;
    }
    Evaluator **evaluator = (Evaluator **)*call->state + lambda;
    if (!*evaluator) {
        *evaluator = evaluator_create(call->runtime, &call->expr->lambdas->bodies[lambda], 1,
                                      call->arena, call->error);
    }
    return *evaluator;
}

const Vector *lambda_apply(Call *call, uint32_t lambda, const Applications *applications,
                           Arena *arena)
{
    Error *error = call->error;
    TRY_OR_NULL(runtime_check_canceled(call->runtime, error));
    const uint32_t first = call->expr->lambdas->first_capture;
    Batch batch = {applications->count, LAMBDA_MAX_VARIABLES + call->argument_count - first};
    Evaluator *evaluator = evaluator_of(call, lambda);
    if (!evaluator) return NULL;
    batch.columns = ARENA_ARRAY(arena, const Vector *, batch.column_count, error);
    if (!batch.columns) return NULL;
    for (uint32_t i = 0; i < batch.column_count; i++) {
        if (i < LAMBDA_MAX_VARIABLES) {
            batch.columns[i] = applications->variables[i];
            continue;
        }
        batch.columns[i] = vector_select(call->arguments[first + i - LAMBDA_MAX_VARIABLES],
                                         applications->rows, applications->count, arena, error);
        if (!batch.columns[i]) return NULL;
    }
    Batch result;
    if (evaluator_project(evaluator, &batch, arena, &result, error) != STATUS_OK) {
        /* The call's place is kept true when the text of a view is bound; the body's is not. */
        error->sql_position = -1;
        return NULL;
    }
    return vector_flatten(result.columns[0], arena, error);
}
