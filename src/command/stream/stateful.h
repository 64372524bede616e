/* stateful.h: lets a query give the same rows however its streams are cut into batches.
 *
 * Most operators do so by themselves. An aggregate over time windows holds its input rows back
 * until the watermark has passed their window, so any aggregate function serves. DISTINCT and DROP
 * DUPLICATES remember the keys that they have passed on. The rest is refused. */
#ifndef SILT_COMMAND_STREAM_STATEFUL_H
#define SILT_COMMAND_STREAM_STATEFUL_H

#include "command/stream/flow.h"

#define ONE_WATERMARK "a flow can have one WATERMARK, which must cover all of its streams"

/* These run the part of the plan below each such operator, and write its new state. */

MUST_CHECK Status plan_for_batches(Flow *flow, Plan **plan, bool is_per_batch);

/* watermark.c */
MUST_CHECK Status bind_watermark(Flow *flow, const Relation *relation, Bound *out);

/* `rows` are distinct in `keys`. Gives those whose keys no earlier batch had. Without a `time`,
 * keys are remembered for good. */
MUST_CHECK Plan *drop_known_keys(Flow *flow, Plan *rows, const ExprList *keys, const Expr *time);

/* Drops and counts the rows whose `time` the watermark had passed before this batch. */
MUST_CHECK Plan *drop_late_rows(Flow *flow, Plan *rows, const Expr *time, Comparison in_time);

/* The rows, of this batch and earlier ones, whose `window` the watermark passes with this batch. */
MUST_CHECK Plan *hold_open_windows(Flow *flow, Plan *rows, const Expr *window);

#endif
