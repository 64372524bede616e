/* join_filter.h: lets a join's right side narrow the scan under its left side. */
#ifndef SILT_EXEC_JOIN_FILTER_H
#define SILT_EXEC_JOIN_FILTER_H

#include "plan/plan.h"

/* Tells the scan that the left of `join_key` comes from, if there is one, that only rows between
 * the least and the greatest of `values` matter, and those with NULL if one of `values` can match
 * that. As a hint to skip files, row groups and pages by, it gets the values themselves if they are
 * few, or else some ranges that cover them. Both narrow what a write has read, too. `values` is
 * flat. */
MUST_CHECK Status join_filter_apply(Planner *planner, Plan *left, const JoinKey *join_key,
                                    const Vector *values);

/* Whether a left row whose key is NULL finds a match among those `values`. */
bool join_key_matches_null(const JoinKey *key, const Vector *values);

#endif
