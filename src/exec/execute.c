#include "base/system.h"
#include "exec/collector.h"

Execution *execution_create(Planner *planner)
{
    Execution *execution = ARENA_NEW(planner->arena, Execution, 1, planner->error);
    if (!execution) return NULL;
    *execution = (Execution){.planner = planner,
                             .runtime = planner->runtime,
                             .error = planner->error,
                             .arena = arena_child(planner->arena, planner->error),
                             .worker_count = thread_pool_size(planner->runtime->pool),
                             .running_workers = 1,
                             .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER};
    execution->scratch = worker_arenas(execution, planner->arena);
    return execution->arena && execution->scratch ? execution : NULL;
}

void execution_count_rows(Execution *execution)
{
    execution->counts_rows = true;
}

static Status execute_union(Execution *execution, Plan *plan, Operator *consumer)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        TRY(execute(execution, plan->inputs.items[i], consumer));
    }
    return STATUS_OK;
}

typedef struct {
    Operator step;
    Plan *plan;
    const Execution *execution;
} Meter;

/* The time that the nodes above take is not this one's. Workers share the clock's time evenly. */
static Status meter_rows(Operator *self, Worker *worker, const Batch *batch)
{
    const Meter *meter = (Meter *)self;
    meter->plan->actual_rows += batch->row_count;
    const int64_t start = clock_steady_nanos();
    TRY(push(self->next, worker, batch));
    meter->plan->actual_nanos -= (clock_steady_nanos() - start) / meter->execution->running_workers;
    return STATUS_OK;
}

static Status execute_metered(ExecuteNode *node, Execution *execution, Plan *plan,
                              Operator *consumer)
{
    const Runtime *runtime = execution->runtime;
    const uint64_t bytes_read = runtime->bytes_read, cache_hit_bytes = runtime->cache_hit_bytes;
    const int64_t start = clock_steady_nanos();
    Meter meter = {{meter_rows, consumer}, plan, execution};
    TRY(node(execution, plan, &meter.step));
    plan->actual_nanos += clock_steady_nanos() - start;
    plan->bytes_read += runtime->bytes_read - bytes_read;
    plan->cache_hit_bytes += runtime->cache_hit_bytes - cache_hit_bytes;
    return STATUS_OK;
}

Status execute(Execution *execution, Plan *plan, Operator *consumer)
{
    static ExecuteNode *const nodes[] = {
        [PLAN_SCAN] = execute_scan,       [PLAN_ROWS] = execute_rows,
        [PLAN_RANGE] = execute_range,     [PLAN_FILTER] = execute_filter,
        [PLAN_PROJECT] = execute_project, [PLAN_AGGREGATE] = execute_aggregate,
        [PLAN_JOIN] = execute_join,       [PLAN_SORT] = execute_sort,
        [PLAN_LIMIT] = execute_limit,     [PLAN_UNION] = execute_union,
        [PLAN_REPEAT] = execute_repeat,   [PLAN_CHECK] = execute_check,
        [PLAN_WINDOW] = execute_window,   [PLAN_UNNEST] = execute_unnest,
        [PLAN_RECURSE] = execute_recurse,
    };
    NEED(consumer);
    if (!wants_more(execution, consumer)) return STATUS_OK;
    const ArenaMark mark = arena_mark(execution->arena);
    const Sieve *sieves = execution->sieves;
    const Status status = execution->counts_rows
                              ? execute_metered(nodes[plan->kind], execution, plan, consumer)
                              : nodes[plan->kind](execution, plan, consumer);
    execution->sieves = sieves;
    arena_rewind(execution->arena, mark);
    arena_trim(execution->arena);
    return status;
}

typedef struct {
    Operator step;
    Receiver *receiver;
} Delivery;

static Status deliver(Operator *self, Worker *worker, const Batch *batch)
{
    Receiver *receiver = ((Delivery *)self)->receiver;
    return receiver ? receiver->receive(receiver, batch, worker->error) : STATUS_OK;
}

Status execute_for_receiver(Execution *execution, Plan *plan, Receiver *receiver)
{
    if (receiver && receiver->execute) return receiver->execute(receiver, execution, plan);
    Delivery delivery = {{deliver}, receiver};
    return execute(execution, plan,
                   receiver ? in_order(execution, &delivery.step) : &delivery.step);
}

Status execute_to_batches(Execution *execution, Plan *plan, BatchList *out)
{
    Arena *arena = execution->planner->arena;
    Collector *collector = collector_create(execution, arena);
    NEED(collector);
    TRY(execute(execution, plan, &collector->step));
    return collector_batches(collector, arena, out, execution->error);
}
