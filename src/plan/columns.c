/* columns.c: lists of expressions, and the columns that those name. */
#include "plan/plan.h"

Status append_expr(Planner *planner, ExprList *list, const Expr *expr)
{
    NEED(expr);
    return LIST_APPEND(planner->arena, planner->error, list, expr);
}

Status append_exprs(Planner *planner, ExprList *list, const ExprList *more)
{
    for (uint32_t i = 0; i < more->count; i++) {
        TRY(append_expr(planner, list, more->items[i]));
    }
    return STATUS_OK;
}

Status append_conjuncts(Planner *planner, ExprList *list, const Expr *condition)
{
    if (!condition || condition->kind != EXPR_AND) return append_expr(planner, list, condition);
    for (uint32_t i = 0; i < condition->argument_count; i++) {
        TRY(append_conjuncts(planner, list, condition->arguments[i]));
    }
    return STATUS_OK;
}

int32_t find_column(const ExprList *columns, uint32_t id)
{
    /* Ids mostly run in order, so that the wide lists need no search. */
    const uint32_t guess = columns->count ? id - columns->items[0]->column : 0;
    if (guess < columns->count && columns->items[guess]->column == id) return (int32_t)guess;
    for (uint32_t i = 0; i < columns->count; i++) {
        if (columns->items[i]->column == id) return (int32_t)i;
    }
    return -1;
}

Status append_used_columns(Planner *planner, ExprList *list, const Expr *expr,
                           const ExprList *columns)
{
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        TRY(append_used_columns(planner, list, expr->arguments[i], columns));
    }
    const bool is_new = expr->kind == EXPR_COLUMN && find_column(columns, expr->column) >= 0 &&
                        find_column(list, expr->column) < 0;
    return is_new ? append_expr(planner, list, expr) : STATUS_OK;
}

static bool is_foreign_column(const Expr *expr, void *columns)
{
    return expr->kind == EXPR_COLUMN && find_column(columns, expr->column) < 0;
}

bool uses_only(const Expr *expr, const ExprList *columns)
{
    return !expr_any(expr, is_foreign_column, (void *)columns);
}

static bool is_listed_column(const Expr *expr, void *columns)
{
    return expr->kind == EXPR_COLUMN && find_column(columns, expr->column) >= 0;
}

bool uses_any(const Expr *expr, const ExprList *columns)
{
    return columns->count && expr_any(expr, is_listed_column, (void *)columns);
}

typedef struct {
    const ExprList *columns;
    const ExprList *values;
} Substitution;

static const Expr *substitute(ExprContext *context, const Expr *expr, void *state)
{
    const Substitution *substitution = state;
    if (expr->kind != EXPR_COLUMN) return expr;
    const int32_t position = find_column(substitution->columns, expr->column);
    return position < 0 ? expr : substitution->values->items[position];
}

const Expr *substitute_columns(Planner *planner, const Expr *expr, const ExprList *columns,
                               const ExprList *values)
{
    return expr_rewrite(&planner->exprs, expr, substitute, &(Substitution){columns, values});
}
