/* generator.h: the functions that give rows. Each comes down to the elements of one list. */
#ifndef SILT_EXPR_GENERATOR_H
#define SILT_EXPR_GENERATOR_H

#include "expr/usage.h"

/* A generated row has the element's position if that is wanted; then a map's key and value, or an
 * array's element, or that element's fields. */
typedef struct {
    const Expr *list;
    bool has_position;
    bool spreads_fields;
    bool is_outer; /* A list that is NULL or empty gives one row of NULLs. */
} Generator;

bool generator_exists(const char *name);

/* `names` has the parameter that each argument names, or NULL. */
MUST_CHECK Status generator_resolve(ExprContext *context, const char *name, ExprList arguments,
                                    const char *const *names, Generator *out);

/* The names and types of a generated row's columns. */
MUST_CHECK Status generator_fields(ExprContext *context, const Generator *generator,
                                   FieldList *out);

/* As usage_at, among the generators. */
const Usage *generator_usage_at(size_t index);

#endif
