/* rules.h: the optimizer's rules, one to a file, in the order in which they run.
 *
 * A rule takes a tree and gives one with the same rows under the same column ids, though perhaps in
 * another order of columns; or NULL after an error. */
#ifndef SILT_PLAN_RULES_H
#define SILT_PLAN_RULES_H

#include "plan/plan.h"

typedef Plan *Rule(Planner *planner, Plan *plan);

Rule decorrelate; /* Runs even with the optimizer off, and may add columns. */
Rule fold_constants;
Rule push_filters;
Rule filter_shared_rows;
Rule prune_files;
Rule answer_from_log;
Rule order_joins;
Rule aggregate_early;
Rule push_limits;
Rule prune_for_top;
Rule find_join_keys;
Rule prune_columns; /* Afterward, a node may give fewer columns than it is given. */

/* Puts `input` in the place of an input of `plan`. Passes a NULL one on. */
MUST_CHECK Status replace_input(Planner *planner, Plan *plan, uint32_t position,
                                const ExprList *former_outputs, Plan *input);

MUST_CHECK Status apply_to_inputs(Planner *planner, Plan *plan, Rule *rule);

/* Conditions (conditions.c) */

/* Appends the conjuncts of `condition`, with what all branches of an OR share moved out of it. */
MUST_CHECK Status append_factored(Planner *planner, ExprList *list, const Expr *condition);

/* What an OR across a join implies for the side with these columns; `*out` is NULL if nothing. */
MUST_CHECK Status implied_for_side(Planner *planner, const Expr *condition, const ExprList *columns,
                                   const Expr **out);

/* Whether `condition` cannot be true where all of `columns` are NULL. */
MUST_CHECK Status rejects_nulls(Planner *planner, const Expr *condition, const ExprList *columns,
                                bool *out);

/* Estimates (estimate.c) */

/* What a column draws its values from, before any filter. */
typedef struct {
    double distinct;
    double rows;
} ValueDomain;

MUST_CHECK Status estimate_domain(Planner *planner, const Plan *plan, const Expr *value,
                                  ValueDomain *out);

/* How many combinations of values `keys` can take, whatever the count of rows. */
MUST_CHECK Status estimate_combinations(Planner *planner, const Plan *input, const ExprList *keys,
                                        double *out);

/* Sets `estimated_rows` from those of the inputs. For an inner join, order_joins knows better. */
MUST_CHECK Status estimate_rows(Planner *planner, Plan *plan);

#endif
