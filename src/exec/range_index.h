/* range_index.h: finds the rows of a join's right side that satisfy two of its inequalities.
 *
 * That covers a point in an interval, on whichever side the intervals are, and the overlap of
 * intervals. The rows of each key are sorted by the value of one inequality, so a binary search
 * settles that one. A tree of the maxima of the other value then leads from one match to the next.
 *
 * It only narrows the chains of a JoinTable: the join still checks all of its conditions. */
#ifndef SILT_EXEC_RANGE_INDEX_H
#define SILT_EXEC_RANGE_INDEX_H

#include "exec/join_table.h"
#include "exec/pipeline.h"

typedef struct RangeIndex RangeIndex;
typedef struct RangeSearch RangeSearch;

typedef struct {
    const ExprList *conditions;
    const ExprList *left_columns;
    const ExprList *right_columns; /* The first columns of `right`. */
    const Batch *right;
    const JoinTable *table;
} RangeJoin;

/* What the index of a join may hold for each right row. Building it takes about twice that more. */
size_t range_index_bytes_per_row(const ExprList *conditions);

/* `*out` is NULL if no condition is an inequality of the two sides, or if the chains are short. */
MUST_CHECK Status range_index_build(Execution *execution, const RangeJoin *join,
                                    const RangeIndex **out);

/* `candidates` has what join_table_find gave for the `left` rows. Each becomes the first right row
 * in range, or NO_ROW. If `*out` is NULL, they are unchanged, and the chains must be followed. */
MUST_CHECK Status range_index_search(const RangeIndex *index, Worker *worker, const Batch *left,
                                     uint32_t *candidates, RangeSearch **out);

/* The next right row for a left row, or NO_ROW. */
uint32_t range_search_next(RangeSearch *search, uint32_t row);

#endif
