/* curve.h: the place of a row on a Hilbert curve through several of its values.
 *
 * The coordinates are ranks within a sample, so every value weighs alike, whatever its type and
 * however skewed it is. Unlike a Z curve, this one never jumps, so any run of it has tight bounds.
 */
#ifndef SILT_EXEC_CURVE_H
#define SILT_EXEC_CURVE_H

#include "expr/expr.h"

enum { CURVE_MOST_KEYS = 32 };

/* An integer, which can be evaluated as long as `arena` lasts. `sample` has a column for each key.
 */
MUST_CHECK const Expr *curve_position(ExprContext *context, const ExprList *keys,
                                      const BatchList *sample, Arena *arena);

#endif
