/* streaming.c: the operators that handle each batch by itself: filter, project, limit, repeat and
 * check. */
#include "column/value_text.h"
#include "exec/pipeline.h"

typedef struct {
    Operator step;
    const Execution *execution;
    const Plan *plan;
    Program *program;
    Program *shown; /* CHECK */
    ColumnMap outputs;
    int64_t rows_seen; /* LIMIT */
} Step;

/* An operator whose outputs are columns of its input. */
static Step *new_step(Execution *execution, Plan *plan, Operator *consumer,
                      Status (*push_batch)(Operator *, Worker *, const Batch *))
{
    Step *step = NEW_OPERATOR(execution, Step);
    if (!step) return NULL;
    *step = (Step){{push_batch, consumer}, execution, plan};
    TRY_OR_NULL(column_map_create(execution, &plan->inputs.items[0]->outputs, &plan->outputs,
                                  &step->outputs));
    return step;
}

static Status pass_on(Step *step, Worker *worker, const Batch *batch, const uint32_t *rows,
                      uint32_t count)
{
    if (count == 0) return STATUS_OK;
    Batch output;
    TRY(column_map_apply(step->outputs, worker, batch, rows, count, &output));
    return push(step->step.next, worker, &output);
}

static Status push_filter(Operator *self, Worker *worker, const Batch *batch)
{
    Step *step = (Step *)self;
    const uint32_t *rows;
    uint32_t count;
    TRY(program_select(step->program, worker, batch, &rows, &count));
    return pass_on(step, worker, batch, count == batch->row_count ? NULL : rows, count);
}

Status execute_filter(Execution *execution, Plan *plan, Operator *consumer)
{
    Plan *input = plan->inputs.items[0];
    Step *step = new_step(execution, plan, consumer, push_filter);
    NEED(step &&
         (step->program = program_of_conditions(execution, &input->outputs, &plan->conditions)));
    return execute(execution, input, &step->step);
}

static Status push_project(Operator *self, Worker *worker, const Batch *batch)
{
    Batch output;
    TRY(program_project(((Step *)self)->program, worker, batch, &output));
    return push(self->next, worker, &output);
}

Status execute_project(Execution *execution, Plan *plan, Operator *consumer)
{
    Plan *input = plan->inputs.items[0];
    Step step = {{push_project, consumer}};
    NEED(step.program =
             program_create(execution, &input->outputs, plan->values.items, plan->values.count));
    return execute(execution, input, &step.step);
}

static Status push_limit(Operator *self, Worker *worker, const Batch *batch)
{
    Step *step = (Step *)self;
    const int64_t first = step->rows_seen - step->plan->limit.offset; /* Its place in the result. */
    step->rows_seen += batch->row_count;
    const int64_t start = MAX(first, 0);
    const int64_t end = MIN(first + batch->row_count, step->plan->limit.count);
    if (end == step->plan->limit.count) self->is_satisfied = true;
    if (start >= end) return STATUS_OK;
    Batch slice;
    TRY(batch_slice(batch, (uint32_t)(start - first), (uint32_t)(end - start), worker->scratch,
                    &slice, worker->error));
    return pass_on(step, worker, &slice, NULL, slice.row_count);
}

Status execute_limit(Execution *execution, Plan *plan, Operator *consumer)
{
    if (plan->limit.count == 0) return STATUS_OK;
    Step *step = new_step(execution, plan, consumer, push_limit);
    NEED(step);
    return execute(execution, plan->inputs.items[0], in_order(execution, &step->step));
}

static Status push_repeat(Operator *self, Worker *worker, const Batch *batch)
{
    Step *step = (Step *)self;
    Batch times;
    TRY(program_project(step->program, worker, batch, &times));
    const uint32_t capacity = step->execution->runtime->batch_rows;
    uint32_t *rows = ARENA_ARRAY(worker->scratch, uint32_t, capacity, worker->error);
    NEED(rows);
    const ArenaMark mark = arena_mark(worker->scratch);
    uint32_t count = 0;
    bool more = true;
    for (uint32_t row = 0; row < batch->row_count; row++) {
        for (Int128 left = vector_integer(times.columns[0], row); more && left > 0; left--) {
            rows[count++] = row;
            if (count < capacity) continue;
            TRY(pass_on(step, worker, batch, rows, count));
            TRY(next_batch(step->execution, worker, mark, self->next, &more));
            count = 0;
        }
    }
    return pass_on(step, worker, batch, rows, count);
}

Status execute_repeat(Execution *execution, Plan *plan, Operator *consumer)
{
    Plan *input = plan->inputs.items[0];
    Step *step = new_step(execution, plan, consumer, push_repeat);
    NEED(step && (step->program = program_create(execution, &input->outputs, &plan->times, 1)));
    return execute(execution, input, &step->step);
}

static Status fail_check(Step *step, Worker *worker, const Batch *batch, uint32_t row)
{
    const Check *check = &step->plan->check;
    Batch values;
    Batch offender;
    TRY(batch_slice(batch, row, 1, worker->scratch, &offender, worker->error));
    TRY(program_project(step->shown, worker, &offender, &values));
    Buffer *text = buffer_create(worker->scratch, worker->error);
    NEED(text);
    for (uint32_t i = 0; i < values.column_count; i++) {
        buffer_printf(text, "%s%s = ", i ? ", " : ": ", check->shown.items[i]->name);
        format_value(values.columns[i], 0, step->execution->runtime->time_zone, text);
    }
    return FAIL(worker->error, check->error_class, "%s%.*s", check->message,
                TEXT_ARGUMENT(buffer_text(text)));
}

static Status push_check(Operator *self, Worker *worker, const Batch *batch)
{
    Step *step = (Step *)self;
    const uint32_t *rows;
    uint32_t count;
    TRY(program_select(step->program, worker, batch, &rows, &count));
    atomic_uint_fast64_t *tally = step->plan->check.tally;
    if (tally) *tally += batch->row_count - count;
    if (tally || count == batch->row_count)
        return pass_on(step, worker, batch, NULL, batch->row_count);
    uint32_t row = 0;
    while (row < count && rows[row] == row) {
        row++;
    }
    return fail_check(step, worker, batch, row);
}

Status execute_check(Execution *execution, Plan *plan, Operator *consumer)
{
    Plan *input = plan->inputs.items[0];
    const Check *check = &plan->check;
    Step *step = new_step(execution, plan, consumer, push_check);
    NEED(step &&
         (step->program = program_create(execution, &input->outputs, &check->condition, 1)));
    NEED(step->shown =
             program_create(execution, &input->outputs, check->shown.items, check->shown.count));
    return execute(execution, input, &step->step);
}
