/* prune.h: decides from bounds alone which files or row groups a predicate rules out. */
#ifndef SILT_EXPR_PRUNE_H
#define SILT_EXPR_PRUNE_H

#include "column/zones.h"
#include "expr/expr.h"

/* Gives a byte per zone: 0 if `predicate` is true for none of its rows, else 1. An expression's
 * `column` is the first step of a path into `zones`. A part of the predicate that names only
 * columns with one value per zone is evaluated outright, whatever it is; if that raises an error,
 * the zones stay, and the scan raises it for a row that really gets there. */
MUST_CHECK Status prune_zones(Runtime *runtime, const Expr *predicate, const Zones *zones,
                              Arena *arena, uint8_t **may_match, Error *error);

/* The path of a column or of a field inside one. For any other expression its depth is 0. */
MUST_CHECK Status expr_column_path(const Expr *expr, Arena *arena, ColumnPath *out, Error *error);

static inline bool column_path_equal(ColumnPath left, ColumnPath right)
{
    return left.depth == right.depth &&
           memcmp(left.steps, right.steps, left.depth * sizeof *left.steps) == 0;
}

#endif
