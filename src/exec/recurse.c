/* recurse.c: WITH RECURSIVE, a round at a time. Each round is passed on before the next is
 * computed, so a LIMIT ends a recursion that would not end by itself. */
#include "column/builder.h"
#include "exec/collector.h"

#include <inttypes.h>

/* Forgets the shared rows that were computed from the round before. Tells whether `plan` reads it.
 */
static bool forget_round(Plan *plan, const SharedRows *round)
{
    bool reads_round = false;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        reads_round |= forget_round(plan->inputs.items[i], round);
    }
    if (plan->kind != PLAN_ROWS) return reads_round;
    if (!plan->rows->plan || !forget_round(plan->rows->plan, round)) return plan->rows == round;
    plan->rows->is_computed = false;
    return true;
}

static Status compute_round(Execution *execution, Plan *plan, Arena *arena, SharedRows *round)
{
    arena_reset(arena);
    forget_round(plan, round);
    Collector *collector = collector_create(execution, arena);
    NEED(collector);
    const bool would_repeat = execution->will_repeat;
    execution->will_repeat = true;
    TRY(execute(execution, plan, &collector->step));
    execution->will_repeat = would_repeat;
    return collector_batches(collector, arena, &round->batches, execution->error);
}

Status execute_recurse(Execution *execution, Plan *plan, Operator *consumer)
{
    const Recursion *recursion = &plan->recursion;
    Error *error = execution->error;
    Arena *arenas[] = {arena_child(execution->arena, error), arena_child(execution->arena, error)};
    NEED(arenas[0] && arenas[1]);
    Plan reader = {PLAN_ROWS, .outputs = plan->outputs, .first_column = plan->first_column,
                   .rows = recursion->round};
    uint64_t row_count = 0;
    for (int64_t level = 0; wants_more(execution, consumer); level++) {
        TRY(compute_round(execution, plan->inputs.items[level > 0], arenas[level % 2],
                          recursion->round));
        if (recursion->round->batches.count == 0) break;
        if (level == recursion->max_level) {
            error_set(error, ERROR_RECURSION_LEVEL_LIMIT_EXCEEDED,
                      "the recursion has not ended after %" PRId64 " levels", level);
            error_hint(error, "Allow more with MAX RECURSION LEVEL after the table's name.");
            return STATUS_FAILED;
        }
        TRY(execute_rows(execution, &reader, consumer));
        row_count += batch_list_row_count(&recursion->round->batches);
        if (row_count > (uint64_t)recursion->max_rows && wants_more(execution, consumer)) {
            error_set(error, ERROR_RECURSION_ROW_LIMIT_EXCEEDED,
                      "the recursion has given more than %" PRId64 " rows", recursion->max_rows);
            error_hint(error, "Allow more with SET spark.sql.cteRecursionRowLimit.");
            return STATUS_FAILED;
        }
    }
    return STATUS_OK;
}
