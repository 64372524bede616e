/* grouper.h: groups rows on all workers, and then serves the groups as a source.
 *
 * Each worker fills a table of its own. At the end those are merged by partitions of the hash, each
 * partition a morsel with a table that fits the cache. A worker whose rows mostly begin new groups
 * defers them to that step, for as long as they take little memory. If memory gets short, the
 * tables stay as they are and all further rows are spilled; those join their partition's groups as
 * it is merged.
 */
#ifndef SILT_EXEC_GROUPER_H
#define SILT_EXEC_GROUPER_H

#include "exec/pipeline.h"

typedef struct Grouper Grouper;

/* Some of the functions, which take the same rows. Each function is in one feed. */
typedef struct {
    PositionList functions;
} GroupFeed;

/* Of the keys, only the types count. It borrows `functions` and `feeds`. */
MUST_CHECK Grouper *grouper_create(Execution *execution, const ExprList *keys,
                                   const Aggregate *const *functions, uint32_t function_count,
                                   const GroupFeed *feeds, uint32_t feed_count);

/* `rows` has the keys, and then the arguments of each of the feed's functions. */
MUST_CHECK Status grouper_add(Grouper *grouper, Worker *worker, uint32_t feed, const Batch *rows);

/* Pushes a row per group: its keys, then its results. Without keys there is always one. */
MUST_CHECK Status grouper_emit(Grouper *grouper, Operator *consumer);

#endif
