/* join_sides.h: runs the inputs of a join, and hands them to it in parts whose right side fits in
 * memory.
 *
 * Mostly that is one part. Otherwise both sides are spilled by the hash of their keys, and a part
 * has the rows of some partitions. */
#ifndef SILT_EXEC_JOIN_SIDES_H
#define SILT_EXEC_JOIN_SIDES_H

#include "exec/pipeline.h"

typedef struct JoinSides JoinSides;

typedef struct {
    BatchList right; /* The kept columns, and then the keys. */
    bool is_whole;   /* Then the left input has not run yet. */
    JoinSides *sides;
} JoinPart;

/* What it allocates in the execution's arena is taken back after each part. */
typedef Status JoinRows(Execution *execution, Plan *plan, const ExprList *kept, JoinPart *part,
                        Operator *consumer);

/* Of the right input's columns, only `kept` are needed once the keys are computed. */
MUST_CHECK Status join_in_parts(Execution *execution, Plan *plan, const ExprList *kept,
                                JoinRows *join_rows, Operator *consumer);

/* Pushes the part's left rows. */
MUST_CHECK Status join_part_run_left(const JoinPart *part, Operator *consumer);

#endif
