/* lambda.h: the functions that a call takes as arguments, as in transform(list, x -> x + 1).
 *
 * A lambda's body is no argument of the call, so walks over an expression never meet a variable.
 * What the body needs of the row is captured: it becomes one more argument of the call. The body
 * then reads a batch of its own, in which the variables come first and the captures after them. */
#ifndef SILT_EXPR_LAMBDA_H
#define SILT_EXPR_LAMBDA_H

#include "expr/function.h"

enum { LAMBDA_MAX_VARIABLES = 3, CALL_MAX_LAMBDAS = 2 };

/* A lambda as it was written. Only the function knows the types of its variables. */
struct LambdaSource {
    uint32_t variable_count;

    /* Gives the body, over a new column for each variable, which it puts in `variables`. */
    const Expr *(*bind)(const LambdaSource *source, const Type *const *types,
                        const Expr **variables);
};

struct Lambdas {
    uint32_t count;
    uint32_t first_capture; /* Among the call's arguments. */
    const Expr *bodies[CALL_MAX_LAMBDAS];
};

/* As expr_call. Where `sources` has a lambda, `arguments` has a placeholder. */
MUST_CHECK const Expr *expr_call_with_lambdas(ExprContext *context, const char *name,
                                              const Expr *const *arguments,
                                              const LambdaSource *const *sources, uint32_t count);

bool lambdas_equal(const Lambdas *left, const Lambdas *right);

/* For resolvers */

typedef struct {
    const Expr *body;
    const Expr *variables[LAMBDA_MAX_VARIABLES];
} OpenLambda;

/* Binds an argument, which must name from `least` to `most` of the variables of `types`. Any other
 * expression in its place is a body that names none. */
MUST_CHECK Status lambda_open(Resolution *call, uint32_t argument, const Type *const *types,
                              uint32_t least, uint32_t most, OpenLambda *out);

/* As `resolved`, for a call whose last `count` arguments are these lambdas. */
MUST_CHECK const Expr *resolved_with_lambdas(Resolution *call, const OpenLambda *lambdas,
                                             uint32_t count, const Type *type);

/* For kernels, which must be flagged TAKES_NULLS, since a capture may be NULL. */

typedef struct {
    uint32_t count;
    const uint32_t *rows; /* For each application, the row of the call that it belongs to. */
    const Vector *variables[LAMBDA_MAX_VARIABLES];
} Applications;

/* A flat row for each application. It lies in `arena`, or points into the inputs. */
MUST_CHECK const Vector *lambda_apply(Call *call, uint32_t lambda, const Applications *applications,
                                      Arena *arena);

#endif
