/* aggregate_function.h: an aggregate is a row in the table of its family, under aggregates/. */
#ifndef SILT_EXPR_AGGREGATE_FUNCTION_H
#define SILT_EXPR_AGGREGATE_FUNCTION_H

#include "expr/aggregate.h"
#include "expr/expr_kernels.h"
#include "expr/usage.h"

typedef struct {
    Usage usage;
    const AggregateMethods *methods;

    /* Sets the state's size, and the type if the usage does not tell it. It may replace
     * `arguments`, which are the aggregate's, and drop some from their end. */
    Status (*resolve)(ExprContext *context, Aggregate *aggregate, const Expr **arguments);

    int variant;
    bool takes_ignore_nulls; /* Then that clause arrives as a second argument, TRUE. */

    /* Of WITHIN GROUP. After the arguments of the usage come ORDER_PARTS more for each key. */
    enum { TAKES_NO_KEY, NEEDS_ONE_KEY, TAKES_KEYS } order;
} AggregateFunction;

/* The two after the key are literals. */
enum { ORDER_KEY, ORDER_DESCENDS, ORDER_NULLS_FIRST, ORDER_PARTS };

static inline int aggregate_variant(const Aggregate *aggregate)
{
    return ((const AggregateFunction *)aggregate->details)->variant;
}

/* The rows of a vector in any form, with no value copied. Its type is not nested. */
MUST_CHECK Status feed_of(const Vector *vector, Arena *scratch, Feed *out, Error *error);

/* A row of zeros for each state, with room for NULLs. */
MUST_CHECK Vector *aggregate_create_result(const Aggregate *aggregate, States states,
                                           Arena *scratch, Error *error);

/* Makes a literal of an argument that has to be the same for all rows. */
MUST_CHECK Status aggregate_fold_argument(ExprContext *context, const Aggregate *aggregate,
                                          const Expr **argument);

/* As usage_at, among the aggregates. */
const Usage *aggregate_usage_at(size_t index);

/* Each table ends with a row that has no names. */
extern const AggregateFunction bit_aggregates[], moment_aggregates[], percentile_aggregates[],
    variant_aggregates[], collecting_aggregates[], keeping_aggregates[], summing_aggregates[];

#endif
