/* range.c: the source of consecutive numbers. */
#include "exec/pipeline.h"

static Status make_range(void *source, Worker *worker, uint64_t start, uint32_t count, Batch *out)
{
    const Plan *plan = source;
    TRY(new_batch(worker, count, plan->outputs.count, out));
    if (plan->outputs.count == 0) return STATUS_OK;
    Vector *ids = vector_create(type_of(TYPE_BIGINT), count, worker->scratch, worker->error);
    NEED(out->columns[0] = ids);
    /* Unsigned, because the step past the last row may overflow. */
    const uint64_t step = (uint64_t)plan->range.step;
    uint64_t id = (uint64_t)plan->range.start + start * step;
    uint64_t *values = ids->values;
    for (uint32_t row = 0; row < count; row++, id += step) {
        values[row] = id;
    }
    return STATUS_OK;
}

Status execute_range(Execution *execution, Plan *plan, Operator *consumer)
{
    return run_rows(execution, plan->range.count, make_range, plan, consumer);
}
