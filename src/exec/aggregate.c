/* aggregate.c: GROUP BY, with FILTER and DISTINCT on its calls.
 *
 * The plain calls share one feed of the grouper, and each of the others has its own. The rows of a
 * DISTINCT call are first grouped by the keys and its arguments together. When the input has ended,
 * those groups are fed to the call as if they were its rows. */
#include "exec/grouper.h"

typedef struct {
    Operator step; /* Takes the groups of `distinct`. */
    Grouper *grouper;
    uint32_t feed;
    Program *filter;
    Program *values; /* The keys and the arguments, computed only for the rows that pass. */
    Grouper *distinct;
} Intake;

typedef struct {
    Operator step;
    Intake *intakes;
    uint32_t count;
} Aggregator;

static Status take_in(const Intake *intake, Worker *worker, Batch rows)
{
    if (intake->filter) {
        const uint32_t *passed;
        uint32_t count;
        TRY(program_select(intake->filter, worker, &rows, &passed, &count));
        if (count == 0) return STATUS_OK;
        TRY(batch_select(&rows, passed, count, worker->scratch, &rows, worker->error));
    }
    Batch values;
    TRY(program_project(intake->values, worker, &rows, &values));
    return intake->distinct ? grouper_add(intake->distinct, worker, 0, &values)
                            : grouper_add(intake->grouper, worker, intake->feed, &values);
}

static Status push_input(Operator *self, Worker *worker, const Batch *batch)
{
    const Aggregator *aggregator = (Aggregator *)self;
    for (uint32_t i = 0; i < aggregator->count; i++) {
        TRY(take_in(&aggregator->intakes[i], worker, *batch));
    }
    return STATUS_OK;
}

static Status push_distinct_rows(Operator *self, Worker *worker, const Batch *batch)
{
    const Intake *intake = (Intake *)self;
    return grouper_add(intake->grouper, worker, intake->feed, batch);
}

static Status prepare_intake(Execution *execution, const Plan *plan, const GroupFeed *feed,
                             Intake *intake)
{
    static const GroupFeed keys_only = {0};
    const ExprList *inputs = &plan->inputs.items[0]->outputs;
    ExprList values = {0};
    TRY(append_exprs(execution->planner, &values, &plan->aggregate.keys));
    for (uint32_t i = 0; i < feed->functions.count; i++) {
        const AggregateCall *call = &plan->aggregate.calls.items[feed->functions.items[i]];
        TRY(append_exprs(execution->planner, &values, &call->arguments));
        if (call->filter)
            NEED(intake->filter = program_create(execution, inputs, &call->filter, 1));
        if (call->distinct)
            NEED(intake->distinct = grouper_create(execution, &values, NULL, 0, &keys_only, 1));
    }
    NEED(intake->values = program_create(execution, inputs, values.items, values.count));
    return STATUS_OK;
}

Status execute_aggregate(Execution *execution, Plan *plan, Operator *consumer)
{
    Arena *arena = execution->arena;
    Error *error = execution->error;
    const AggregateCallList *calls = &plan->aggregate.calls;
    const Aggregate **functions = ARENA_NEW(arena, const Aggregate *, calls->count, error);
    GroupFeed *feeds = ARENA_NEW(arena, GroupFeed, 1 + calls->count, error);
    /* The first feed takes every row even if it has no call, so that every group comes to be. */
    Aggregator aggregator = {{push_input}, ARENA_NEW(arena, Intake, 1 + calls->count, error), 1};
    NEED(functions && feeds && aggregator.intakes);
    for (uint32_t i = 0; i < calls->count; i++) {
        const AggregateCall *call = &calls->items[i];
        functions[i] = call->function;
        GroupFeed *feed = &feeds[call->filter || call->distinct ? aggregator.count++ : 0];
        TRY(LIST_APPEND(arena, error, &feed->functions, i));
    }
    Grouper *grouper = grouper_create(execution, &plan->aggregate.keys, functions, calls->count,
                                      feeds, aggregator.count);
    NEED(grouper);
    for (uint32_t i = 0; i < aggregator.count; i++) {
        aggregator.intakes[i] = (Intake){{push_distinct_rows}, grouper, i};
        TRY(prepare_intake(execution, plan, &feeds[i], &aggregator.intakes[i]));
    }
    TRY(execute(execution, plan->inputs.items[0], &aggregator.step));
    for (Intake *intake = aggregator.intakes; intake < aggregator.intakes + aggregator.count;
         intake++) {
        if (intake->distinct) TRY(grouper_emit(intake->distinct, &intake->step));
    }
    return grouper_emit(grouper, consumer);
}
