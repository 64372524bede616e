/* pipeline.h: how operators are put together and run.
 *
 * execute(plan, consumer) pushes a plan's rows into a consumer. A streaming node puts its operator
 * before that consumer and executes its input; a node that must see all of its input first executes
 * it into a sink, and then is a source itself. A source is cut into morsels, which workers claim in
 * order and push through the chain in batches. So pipelines run one after another, each on all
 * threads, and the call stack is the schedule. */
#ifndef SILT_EXEC_PIPELINE_H
#define SILT_EXEC_PIPELINE_H

#include "exec/execute.h"
#include "expr/evaluator.h"

#include <pthread.h>

/* Sources in memory are cut into morsels of this many batches. */
enum { BATCHES_PER_MORSEL = 64 };

typedef struct {
    uint32_t index; /* Below the execution's `worker_count`; state per thread is found by it. */
    uint32_t morsel;
    uint32_t
        source; /* Counts the sources that have run, so that this and `morsel` order all rows. */
    Arena *scratch; /* Reset after each batch of the source. */
    Error *error;
} Worker;

typedef struct Sieve Sieve;

struct Execution {
    Planner *planner;
    Runtime *runtime;
    Error *error; /* For the statement's thread; a worker has its own. */

    /* For the operators of the nodes that are running. What a node allocates here is taken back
     * when execute returns from it. Only the statement's thread uses it. */
    Arena *arena;

    uint32_t worker_count;
    Arena **scratch;
    uint32_t source_count;
    uint32_t running_workers; /* Those of the latest source; at least 1. */
    const Sieve *sieves;      /* Those of the running nodes, the lowest first. */
    bool counts_rows;
    bool will_repeat; /* The running plan will run again, so nothing may narrow its scans. */

    pthread_mutex_t mutex; /* For workers that wait for each other. */
    pthread_cond_t changed;
    atomic_bool has_failed;
};

typedef struct Operator Operator;

struct Operator {
    /* Called by all workers at once. The batch has rows, and is void when the call returns. */
    Status (*push)(Operator *self, Worker *worker, const Batch *batch);
    Operator *next; /* NULL for a sink. */

    /* Optional, and called down the chain: by a worker after each morsel, and after each source. */
    Status (*end_morsel)(Operator *self, Worker *worker);
    void (*end_source)(Operator *self);

    atomic_bool is_satisfied; /* It wants no more rows. */
};

MUST_CHECK Status execute(Execution *execution, Plan *plan, Operator *consumer);

/* One for each kind of node that has a file of its own. */
typedef Status ExecuteNode(Execution *execution, Plan *plan, Operator *consumer);
ExecuteNode execute_scan, execute_rows, execute_frame, execute_range;
ExecuteNode execute_filter, execute_project, execute_limit, execute_repeat, execute_check;
ExecuteNode execute_aggregate, execute_join, execute_sort;
ExecuteNode execute_window, execute_unnest, execute_recurse;

MUST_CHECK static inline Status push(Operator *consumer, Worker *worker, const Batch *batch)
{
    return batch->row_count ? consumer->push(consumer, worker, batch) : STATUS_OK;
}

/* Whether there is any point in pushing more. */
bool wants_more(const Execution *execution, const Operator *consumer);

/* For a loop that makes batches, before each: resets the scratch arena to `mark`, and fails if the
 * statement is canceled. `*more` tells whether to go on. */
MUST_CHECK Status next_batch(const Execution *execution, Worker *worker, ArenaMark mark,
                             const Operator *consumer, bool *more);

/* Pushes the rows of `worker->morsel`. */
typedef Status (*Produce)(void *source, Worker *worker, Operator *consumer);

MUST_CHECK Status run_source(Execution *execution, uint32_t morsel_count, Produce produce,
                             void *source, Operator *consumer);

/* Makes `count` rows, those from `start` on. */
typedef Status (*MakeBatch)(void *source, Worker *worker, uint64_t start, uint32_t count,
                            Batch *out);

/* Pushes rows `start` to `end` of such a source. */
MUST_CHECK Status push_rows(const Execution *execution, Worker *worker, uint64_t start,
                            uint64_t end, MakeBatch make, void *source, Operator *consumer);

/* Runs a source whose rows can be made in any order. */
MUST_CHECK Status run_rows(Execution *execution, uint64_t row_count, MakeBatch make, void *source,
                           Operator *consumer);

/* A zeroed operator's struct, which lasts until its node has run. */
#define NEW_OPERATOR(execution, Type) ARENA_NEW((execution)->arena, Type, 1, (execution)->error)

/* An arena for each worker, released with `parent`. */
MUST_CHECK Arena **worker_arenas(Execution *execution, Arena *parent);

/* Expressions over the batches of a plan, with an evaluator for each worker that needs one. */
typedef struct Program Program;

/* `inputs` are the columns of those batches. Passes a NULL expression on. */
MUST_CHECK Program *program_create(Execution *execution, const ExprList *inputs,
                                   const Expr *const *exprs, uint32_t count);

/* A program of the AND of `conditions`, for program_select. */
MUST_CHECK Program *program_of_conditions(Execution *execution, const ExprList *inputs,
                                          const ExprList *conditions);

/* See evaluator_project and evaluator_select. */
MUST_CHECK Status program_project(Program *program, Worker *worker, const Batch *input, Batch *out);
MUST_CHECK Status program_select(Program *program, Worker *worker, const Batch *input,
                                 const uint32_t **rows, uint32_t *count);

/* Where each of a node's outputs is found in the batches that it is given. */
typedef struct {
    uint32_t count;
    const uint32_t *positions;
} ColumnMap;

MUST_CHECK Status column_map_create(Execution *execution, const ExprList *inputs,
                                    const ExprList *outputs, ColumnMap *out);

/* Those columns of `input`, and of them just `rows` if that is not NULL. `out` may be `input`. */
MUST_CHECK Status column_map_apply(ColumnMap map, Worker *worker, const Batch *input,
                                   const uint32_t *rows, uint32_t row_count, Batch *out);

/* A batch with room for its columns, in the worker's scratch arena. */
MUST_CHECK Status new_batch(Worker *worker, uint32_t row_count, uint32_t column_count, Batch *out);

/* Makes `consumer` receive rows in their source's order, one call at a time (sequencer.c). */
MUST_CHECK Operator *in_order(Execution *execution, Operator *consumer);

/* The same for batches that stand for bytes elsewhere, which `weigh` counts. */
typedef size_t (*Weigh)(const Batch *batch);
MUST_CHECK Operator *in_order_by_weight(Execution *execution, Operator *consumer, Weigh weigh);

#endif
