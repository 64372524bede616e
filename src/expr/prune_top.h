/* prune_top.h: rules out the zones whose rows cannot be among the first few in some order.
 *
 * If some zones are sure to hold enough rows that sort at or before a value, then no zone matters
 * that begins after that value. Zones that may tie with it stay. */
#ifndef SILT_EXPR_PRUNE_TOP_H
#define SILT_EXPR_PRUNE_TOP_H

#include "column/zones.h"
#include "expr/expr.h"

/* Its expressions name columns as those of prune_zones do. */
typedef struct {
    const Expr *key; /* A column, or a field inside one. */
    bool descending;
    bool nulls_first;
    int64_t limit;
    const Expr *is_left_out; /* True for at least those rows that do not reach the sort. */
} TopRows;

/* Clears bytes of `mask`. `deleted` may be NULL; else, at most so many rows of each zone are. */
MUST_CHECK Status prune_beyond_top(Runtime *runtime, const TopRows *top, const Zones *zones,
                                   const int64_t *deleted, Arena *arena, uint8_t *mask,
                                   Error *error);

#endif
