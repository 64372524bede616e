/* usage.h: how a function, scalar or aggregate, is called.
 *
 * One description serves the reader and the type checker, so the two cannot disagree:
 *
 *     {"substring substr", "text string, start int, length int?", "string", "Part of a text."}
 *
 * A parameter is a name and a type, then `?` if it may be left out or `...` if it repeats. One of a
 * scalar function may instead have a default, as in `places int = 0`: a number, TRUE, NULL or a
 * quoted text. Its kernel then always gets that argument, and result names spell it, as Spark's do.
 *
 * The type is one without parameters, to which the argument is cast if Spark would do so, or a
 * class:
 *
 *     any        anything
 *     ordered    anything with no map in it
 *     numeric    any number; a string becomes a double
 *     integral   any integer
 *     bytes      a string or a binary; other values become strings
 *     datetime   a date or either timestamp; a string becomes a timestamp
 *     lambda     `x -> ...`; see lambda.h
 *     interval, array, map
 *
 * The result is a type without parameters, `same` for that of the first argument, or else words for
 * the reader alone, and then the function's resolver derives the type. */
#ifndef SILT_EXPR_USAGE_H
#define SILT_EXPR_USAGE_H

#include "expr/expr.h"

typedef struct {
    const char *names; /* In lower case, with a space between synonyms. */
    const char *parameters;
    const char *result;
    const char *description; /* Without one, the function is silt's own, and is not listed. */
} Usage;

/* Every function in turn, aggregates last, and then NULL. Overloads have a usage each. */
const Usage *usage_at(size_t index);

/* The title under which the reference lists that function. */
const char *usage_family_at(size_t index);

/* Appends every name that a function can be called by, once. */
MUST_CHECK Status function_names(NameList *names, Arena *arena, Error *error);

/* The first of its names. */
Text usage_name(const Usage *usage);

/* The synonym that equals `name` in any case; empty if there is none. */
Text usage_find_name(const Usage *usage, const char *name);

bool usage_has_name(const Usage *usage, Text name);

static inline bool name_is_operator(Text name)
{
    return name.data[0] < 'a' || name.data[0] > 'z';
}

bool usage_takes_lambda(const Usage *usage, uint32_t argument);

/* From worst to best. */
typedef enum { FIT_WRONG_COUNT, FIT_WRONG_TYPE, FIT_FIRST_CAST, FIT_OTHERS_CAST, FIT_EXACT } Fit;

Fit usage_fit(const Usage *usage, const Expr *const *arguments, uint32_t count);

/* The arguments in the order of the parameters, with the defaults of those left out. `names` may be
 * absent; else it has the parameter that each argument names, or NULL. */
MUST_CHECK Status usage_complete(ExprContext *context, const Usage *usage, const char *const *names,
                                 const Expr *const **arguments, uint32_t *count);

/* A copy of `arguments`, cast to the parameters' types. `name` is the one that the user wrote. */
MUST_CHECK const Expr **usage_apply(ExprContext *context, const Usage *usage, const char *name,
                                    const Expr *const *arguments, uint32_t count);

/* NULL if the resolver derives it. */
const Type *usage_result(const Usage *usage, const Expr *const *arguments);

#endif
