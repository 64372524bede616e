/* correlation.h: makes the right input of a dependent join stand by itself.
 *
 * Such a plan is run once for all values of its parameters, and gives each row with the values that
 * it belongs to. The method is that of Neumann and Kemper, "Unnesting Arbitrary Queries" (2015). */
#ifndef SILT_PLAN_RULES_CORRELATION_H
#define SILT_PLAN_RULES_CORRELATION_H

#include "plan/rules/rules.h"

typedef struct {
    Planner *planner;
    ExprList parameters;
    ExprList arguments; /* Columns of `left`, one for each. */
    Plan *left; /* Replaced by a reader of `shared` once the arguments' values are needed. */
    SharedRows *shared;
    int32_t sql_position;
} Correlation;

typedef struct {
    Plan *plan;
    ExprList values; /* Its columns that hold the parameters. */
} Restated;

/* The result is right for each row of arguments. For other values it may have any rows. */
MUST_CHECK Status restate(Correlation *correlation, Plan *plan, Restated *out);

/* Whether the plan only extends, filters or multiplies one row, which comes from no table or from
 * an aggregation without keys. With `stays_one`, it must give exactly one. */
bool grows_from_one_row(const Plan *plan, bool stays_one);

/* Such a plan's rows for each left row, with that row's columns. */
MUST_CHECK Plan *grow_from_left(Correlation *correlation, Plan *plan);

/* Appends `left <=> right` for each pair. */
MUST_CHECK Status append_matches(Planner *planner, ExprList *conditions, const ExprList *left,
                                 const ExprList *right);

#endif
