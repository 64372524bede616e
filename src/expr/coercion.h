/* coercion.h: which casts Spark's ANSI mode allows, and which it adds by itself. */
#ifndef SILT_EXPR_COERCION_H
#define SILT_EXPR_COERCION_H

#include "expr/expr.h"

static inline bool type_is_datetime(const Type *type)
{
    return type->id == TYPE_DATE || type_is_timestamp(type);
}

/* An integer or a DECIMAL. */
static inline bool type_is_exact(const Type *type)
{
    return type_is_integer(type) || type->id == TYPE_DECIMAL;
}

/* How many digits a value of an exact type may have before its point. */
int type_whole_digits(const Type *type);

/* Whether each map in it could be an object of JSON. */
bool type_has_only_string_keys(const Type *type);

bool cast_is_allowed(const Type *from, const Type *to, CastMode mode);

/* Whether a function that wants `to` takes `from`. */
bool cast_is_implicit(const Type *from, const Type *to);

/* Whether some value of `from` does not convert. */
bool cast_may_fail(const Type *from, const Type *to);

/* Whether different values stay different, and in their order. */
bool cast_is_lossless(const Type *from, const Type *to);

MUST_CHECK static inline const Expr *expr_coerce(ExprContext *context, const Expr *input,
                                                 const Type *type)
{
    return expr_cast(context, input, type, CAST_IMPLICIT);
}

/* The DECIMAL as which an exact operand meets another DECIMAL: a literal has just its digits. */
MUST_CHECK const Type *expr_decimal_type(ExprContext *context, const Expr *operand);

/* A number as the DECIMAL that a function wants. */
MUST_CHECK const Expr *expr_as_decimal(ExprContext *context, const Expr *number);

typedef enum {
    UNIFY_VALUES,   /* They become values of one column, so structs must agree on their names. */
    UNIFY_OPERANDS, /* They are compared, so maps are refused and names do not count. */
} Unification;

/* Casts each of `exprs` to their common type, and gives that. `what` names them in the error. */
MUST_CHECK const Type *expr_unify(ExprContext *context, const char *what, const Expr **exprs,
                                  uint32_t count, Unification unification);

#endif
