/* window_function.h: the functions that take OVER, resolved for their arguments. */
#ifndef SILT_EXPR_WINDOW_FUNCTION_H
#define SILT_EXPR_WINDOW_FUNCTION_H

#include "expr/aggregate.h"
#include "expr/usage.h"

typedef enum {
    WINDOW_AGGREGATE,
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_SHIFT, /* This and the next take a value, and another for where there is no such row. */
    WINDOW_NTH_VALUE,
} WindowKind;

typedef struct {
    WindowKind kind;
    const Type *type;
    const Aggregate *aggregate;
    int64_t number; /* Of tiles; of rows ahead, or if negative, behind; or the n of the nth. */
    bool ignore_nulls;
} WindowFunction;

/* Whether it is one that cannot stand without OVER. */
bool window_function_exists(const char *name);

/* Such a function, or an aggregate. `arguments` become those that it is computed from. */
MUST_CHECK Status window_function_resolve(ExprContext *context, const char *name, bool ignore_nulls,
                                          ExprList *arguments, WindowFunction *out);

/* As usage_at, among these functions. */
const Usage *window_usage_at(size_t index);

/* The same among grouping, window and the like, which the binder makes of GROUP BY. */
const Usage *grouping_usage_at(size_t index);

#endif
