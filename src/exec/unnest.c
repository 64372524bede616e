/* unnest.c: a row for each element of a list, in batches of the usual size however long it is. */
#include "exec/pipeline.h"

typedef struct {
    Operator step;
    const Execution *execution;
    const Plan *plan;
    Program *list;
    ColumnMap outputs; /* Among the input's columns and the added ones. */
} Unnester;

/* The rows of the next batch. */
typedef struct {
    const Batch *input;
    const Vector *lists; /* Flat. */
    uint32_t *parents;
    uint32_t *elements;
    int32_t *positions;
    uint8_t *is_padding;
    uint32_t count;
    bool has_padding;
} Pending;

static const Vector *part_of(const Pending *pending, const Vector *part, Worker *worker)
{
    Arena *scratch = worker->scratch;
    if (part->count == 0)
        return vector_of_nulls(part->type, pending->count, scratch, worker->error);
    part = vector_gather(part, pending->elements, pending->count, scratch, worker->error);
    return pending->has_padding ? vector_mask(part, pending->is_padding, scratch, worker->error)
                                : part;
}

static Status flush(const Unnester *unnester, Worker *worker, Pending *pending)
{
    const Generator *generator = &unnester->plan->generator;
    const uint32_t width = pending->input->column_count;
    Batch batch;
    TRY(new_batch(worker, pending->count, width + unnester->plan->added.count, &batch));
    for (uint32_t i = 0; i < width; i++) {
        NEED(batch.columns[i] = vector_select(pending->input->columns[i], pending->parents,
                                              pending->count, worker->scratch, worker->error));
    }
    const Vector positions = {type_of(TYPE_INT), VECTOR_FLAT, pending->count, pending->positions,
                              pending->is_padding};
    if (generator->has_position) batch.columns[width] = &positions;
    const Vector *whole = generator->spreads_fields ? pending->lists->children[0] : pending->lists;
    for (uint32_t i = 0; i < whole->type->field_count; i++) {
        NEED(batch.columns[width + generator->has_position + i] =
                 part_of(pending, whole->children[i], worker));
    }
    TRY(column_map_apply(unnester->outputs, worker, &batch, NULL, batch.row_count, &batch));
    pending->count = 0;
    pending->has_padding = false;
    return push(unnester->step.next, worker, &batch);
}

static Status push_lists(Operator *self, Worker *worker, const Batch *batch)
{
    const Unnester *unnester = (Unnester *)self;
    Arena *scratch = worker->scratch;
    const uint32_t capacity = unnester->execution->runtime->batch_rows;
    Batch lists;
    TRY(program_project(unnester->list, worker, batch, &lists));
    Pending pending = {batch,
                       vector_flatten(lists.columns[0], scratch, worker->error),
                       ARENA_ARRAY(scratch, uint32_t, capacity, worker->error),
                       ARENA_ARRAY(scratch, uint32_t, capacity, worker->error),
                       ARENA_ARRAY(scratch, int32_t, capacity, worker->error),
                       ARENA_ARRAY(scratch, uint8_t, capacity, worker->error)};
    NEED(pending.lists && pending.parents && pending.elements && pending.positions &&
         pending.is_padding);
    const ArenaMark mark = arena_mark(scratch);
    bool more = true;
    for (uint32_t row = 0; row < batch->row_count; row++) {
        Span span = ((const Span *)pending.lists->values)[row];
        const bool is_empty = span.length == 0 || vector_is_null(pending.lists, row);
        if (is_empty) span = (Span){0, unnester->plan->generator.is_outer};
        for (uint32_t i = 0; more && i < span.length; i++) {
            pending.parents[pending.count] = row;
            pending.elements[pending.count] = span.offset + i;
            pending.positions[pending.count] = (int32_t)i;
            pending.is_padding[pending.count] = is_empty;
            pending.has_padding |= is_empty;
            if (++pending.count < capacity) continue;
            TRY(flush(unnester, worker, &pending));
            TRY(next_batch(unnester->execution, worker, mark, self->next, &more));
        }
    }
    return pending.count ? flush(unnester, worker, &pending) : STATUS_OK;
}

Status execute_unnest(Execution *execution, Plan *plan, Operator *consumer)
{
    Plan *input = plan->inputs.items[0];
    Unnester unnester = {{push_lists, consumer}, execution, plan};
    NEED(unnester.list = program_create(execution, &input->outputs, &plan->generator.list, 1));
    ExprList columns = {0};
    TRY(append_exprs(execution->planner, &columns, &input->outputs));
    TRY(append_exprs(execution->planner, &columns, &plan->added));
    TRY(column_map_create(execution, &columns, &plan->outputs, &unnester.outputs));
    return execute(execution, input, &unnester.step);
}
