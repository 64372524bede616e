/* traverse.c: walks over expressions, and the questions that they answer. */
#include "expr/coercion.h"
#include "expr/lambda.h"

const Expr *expr_rewrite(ExprContext *context, const Expr *expr, ExprRule rule, void *state)
{
    if (!expr) return NULL;
    const Expr *replacement = rule(context, expr, state);
    if (replacement != expr) return replacement;
    const Expr **arguments = NULL;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        const Expr *argument = expr_rewrite(context, expr->arguments[i], rule, state);
        if (!argument) return NULL;
        if (argument == expr->arguments[i]) continue;
        if (!arguments) {
            arguments = arena_copy(context->arena, expr->arguments,
                                   expr->argument_count * sizeof *arguments, context->error);
            if (!arguments) return NULL;
        }
        arguments[i] = argument;
    }
    return arguments ? expr_with_arguments(context, expr, arguments) : expr;
}

bool expr_any(const Expr *expr, bool (*test)(const Expr *expr, void *state), void *state)
{
    if (test(expr, state)) return true;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        if (expr_any(expr->arguments[i], test, state)) return true;
    }
    return false;
}

/* Stricter than SQL's equality, under which 0.0 and -0.0 are one value. */
static bool same_value(const Vector *left, uint32_t left_row, const Vector *right,
                       uint32_t right_row)
{
    const Type *type = left->type;
    const bool is_null = vector_is_null(left, left_row);
    if (is_null || vector_is_null(right, right_row)) {
        return is_null == vector_is_null(right, right_row);
    }
    const void *first = vector_value(left, left_row), *second = vector_value(right, right_row);
    if (type->storage == STORAGE_STRING) return string_equal(first, second);
    if (!type_is_nested(type)) return memcmp(first, second, type_width(type)) == 0;

    const bool is_list = type->storage == STORAGE_LIST;
    const Span left_span = is_list ? *(const Span *)first : (Span){left_row, 1};
    const Span right_span = is_list ? *(const Span *)second : (Span){right_row, 1};
    if (left_span.length != right_span.length) return false;
    for (uint32_t child = 0; child < type->field_count; child++) {
        for (uint32_t i = 0; i < left_span.length; i++) {
            if (!same_value(left->children[child], left_span.offset + i, right->children[child],
                            right_span.offset + i)) {
                return false;
            }
        }
    }
    return true;
}

bool expr_node_equal(const Expr *left, const Expr *right)
{
    if (left->kind != right->kind || left->argument_count != right->argument_count ||
        !type_equal(left->type, right->type)) {
        return false;
    }
    switch (left->kind) {
    case EXPR_COLUMN:
        return left->column == right->column;
    case EXPR_LITERAL:
        return same_value(left->literal, 0, right->literal, 0);
    case EXPR_CAST:
        return (left->cast_mode == CAST_TRY) == (right->cast_mode == CAST_TRY) &&
               (left->cast_mode == CAST_ASSIGNMENT) == (right->cast_mode == CAST_ASSIGNMENT);
    case EXPR_FIELD:
        return left->field == right->field;
    case EXPR_COMPARE:
        return left->comparison == right->comparison;
    case EXPR_CALL:
        return left->function == right->function && left->call_flags == right->call_flags &&
               lambdas_equal(left->lambdas, right->lambdas);
    default:
        return true;
    }
}

bool expr_equal(const Expr *left, const Expr *right)
{
    if (left == right) return true;
    if (!expr_node_equal(left, right)) return false;
    for (uint32_t i = 0; i < left->argument_count; i++) {
        if (!expr_equal(left->arguments[i], right->arguments[i])) return false;
    }
    return true;
}

bool expr_node_is_volatile(const Expr *expr)
{
    return expr->kind == EXPR_CALL && (expr->call_flags & VOLATILE);
}

bool expr_node_may_fail(const Expr *expr)
{
    if (expr->kind == EXPR_CAST) {
        return expr->cast_mode != CAST_TRY && cast_may_fail(expr->arguments[0]->type, expr->type);
    }
    return expr->kind == EXPR_CALL && !(expr->call_flags & SAFE);
}

static bool test_volatile(const Expr *expr, void *state)
{
    return expr_node_is_volatile(expr);
}

static bool test_may_fail(const Expr *expr, void *state)
{
    return expr_node_may_fail(expr);
}

static bool test_varies(const Expr *expr, void *state)
{
    return expr->kind == EXPR_COLUMN || expr_node_is_volatile(expr);
}

bool expr_is_volatile(const Expr *expr)
{
    return expr_any(expr, test_volatile, NULL);
}

bool expr_may_fail(const Expr *expr)
{
    return expr_any(expr, test_may_fail, NULL);
}

bool expr_is_constant(const Expr *expr)
{
    return !expr_any(expr, test_varies, NULL);
}
