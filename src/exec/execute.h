/* execute.h: runs optimized plans. */
#ifndef SILT_EXEC_EXECUTE_H
#define SILT_EXEC_EXECUTE_H

#include "plan/plan.h"

/* The threads and scratch memory with which the plans of one statement run. */
typedef struct Execution Execution;

/* Takes the rows of a result: in order and one call at a time, but from any thread. */
typedef struct Receiver Receiver;

struct Receiver {
    /* Called first, with a schema that lasts as long as `arena`, the statement's. */
    Status (*begin)(Receiver *receiver, const Type *schema, Arena *arena, Error *error);
    Status (*receive)(Receiver *receiver, const Batch *batch, Error *error);
    Status (*finish)(Receiver *receiver, Error *error);

    /* Optional, in the place of `receive`: runs the plan into operators of its own. */
    Status (*execute)(Receiver *receiver, Execution *execution, Plan *plan);

    /* It wants no more rows. If the statement is canceled then, it has not failed. */
    atomic_bool is_satisfied;
};

MUST_CHECK Execution *execution_create(Planner *planner);

/* From now on, every node counts its rows, time and bytes. */
void execution_count_rows(Execution *execution);

/* `receiver` may be NULL, to run the plan for nothing but its errors and counts. */
MUST_CHECK Status execute_for_receiver(Execution *execution, Plan *plan, Receiver *receiver);

/* All rows of a plan, in order. They last as long as the statement. */
MUST_CHECK Status execute_to_batches(Execution *execution, Plan *plan, BatchList *out);

/* The same, for rows that may be too many to hold (shared_rows.c). */
MUST_CHECK Status execute_to_shared(Execution *execution, Plan *plan, SharedRows *rows);

#endif
