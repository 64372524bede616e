#include "exec/pipeline.h"

#include <assert.h>

Arena **worker_arenas(Execution *execution, Arena *parent)
{
    Arena **arenas = ARENA_NEW(parent, Arena *, execution->worker_count, execution->error);
    for (uint32_t i = 0; arenas && i < execution->worker_count; i++) {
        if (!(arenas[i] = arena_child(parent, execution->error))) return NULL;
    }
    return arenas;
}

bool wants_more(const Execution *execution, const Operator *consumer)
{
    for (; consumer; consumer = consumer->next) {
        if (atomic_load_explicit(&consumer->is_satisfied, memory_order_relaxed)) return false;
    }
    return !atomic_load_explicit(&execution->has_failed, memory_order_relaxed);
}

Status next_batch(const Execution *execution, Worker *worker, ArenaMark mark,
                  const Operator *consumer, bool *more)
{
    arena_rewind(worker->scratch, mark);
    *more = wants_more(execution, consumer);
    return runtime_check_canceled(execution->runtime, worker->error);
}

typedef struct {
    Execution *execution;
    uint32_t morsel_count;
    Produce produce;
    void *source;
    Operator *consumer;
    atomic_uint_fast64_t next_morsel;
} Run;

static Status run_morsels(Run *run, Worker *worker)
{
    while (wants_more(run->execution, run->consumer)) {
        const uint64_t morsel = atomic_fetch_add(&run->next_morsel, 1);
        if (morsel >= run->morsel_count) break;
        worker->morsel = (uint32_t)morsel;
        arena_reset(worker->scratch);
        TRY(run->produce(run->source, worker, run->consumer));
        for (Operator *step = run->consumer; step; step = step->next) {
            if (step->end_morsel) TRY(step->end_morsel(step, worker));
        }
    }
    return STATUS_OK;
}

static Status run_worker(void *context, size_t index, Error *error)
{
    Run *run = context;
    Execution *execution = run->execution;
    Worker worker = {.index = (uint32_t)index,
                     .source = execution->source_count,
                     .scratch = execution->scratch[index],
                     .error = error};
    const Status status = run_morsels(run, &worker);
    arena_reset(worker.scratch);
    if (status == STATUS_OK) return STATUS_OK;
    pthread_mutex_lock(&execution->mutex);
    execution->has_failed = true;
    pthread_cond_broadcast(&execution->changed);
    pthread_mutex_unlock(&execution->mutex);
    return STATUS_FAILED;
}

Status run_source(Execution *execution, uint32_t morsel_count, Produce produce, void *source,
                  Operator *consumer)
{
    execution->source_count++;
    execution->running_workers = MAX(MIN(morsel_count, execution->worker_count), 1);
    Run run = {execution, morsel_count, produce, source, consumer};
    TRY(parallel_for(execution->runtime->pool, MIN(morsel_count, execution->worker_count),
                     run_worker, &run, execution->error));
    for (Operator *step = consumer; step; step = step->next) {
        if (step->end_source) step->end_source(step);
    }
    return STATUS_OK;
}

Status push_rows(const Execution *execution, Worker *worker, uint64_t start, uint64_t end,
                 MakeBatch make, void *source, Operator *consumer)
{
    const ArenaMark mark = arena_mark(worker->scratch);
    for (bool more = true; more && start < end;) {
        const uint32_t count = (uint32_t)MIN(end - start, execution->runtime->batch_rows);
        Batch batch;
        TRY(make(source, worker, start, count, &batch));
        TRY(push(consumer, worker, &batch));
        TRY(next_batch(execution, worker, mark, consumer, &more));
        start += count;
    }
    return STATUS_OK;
}

typedef struct {
    const Execution *execution;
    uint64_t row_count;
    uint64_t morsel_rows;
    MakeBatch make;
    void *source;
} RowSource;

static Status produce_rows(void *context, Worker *worker, Operator *consumer)
{
    const RowSource *rows = context;
    const uint64_t start = worker->morsel * rows->morsel_rows;
    const uint64_t end = start + MIN(rows->morsel_rows, rows->row_count - start);
    return push_rows(rows->execution, worker, start, end, rows->make, rows->source, consumer);
}

Status run_rows(Execution *execution, uint64_t row_count, MakeBatch make, void *source,
                Operator *consumer)
{
    const uint64_t usual = (uint64_t)execution->runtime->batch_rows * BATCHES_PER_MORSEL;
    RowSource rows = {execution, row_count, MAX(usual, row_count / INT32_MAX), make, source};
    const uint64_t morsel_count = row_count / rows.morsel_rows + (row_count % rows.morsel_rows > 0);
    return run_source(execution, (uint32_t)morsel_count, produce_rows, &rows, consumer);
}

struct Program {
    Runtime *runtime;
    const Expr **exprs;
    uint32_t count;
    Arena **arenas;
    Evaluator **evaluators;
};

static uint32_t position_of(const ExprList *inputs, const Expr *column)
{
    const int32_t position = find_column(inputs, column->column);
    assert(position >= 0);
    return (uint32_t)position;
}

static const Expr *to_position(ExprContext *context, const Expr *expr, void *inputs)
{
    if (expr->kind != EXPR_COLUMN) return expr;
    return expr_column(context, position_of(inputs, expr), expr->name, expr->type);
}

Program *program_create(Execution *execution, const ExprList *inputs, const Expr *const *exprs,
                        uint32_t count)
{
    Arena *arena = execution->arena;
    Error *error = execution->error;
    Program *program = ARENA_NEW(arena, Program, 1, error);
    if (!program) return NULL;
    *program = (Program){execution->runtime, ARENA_NEW(arena, const Expr *, count, error), count,
                         worker_arenas(execution, arena),
                         ARENA_NEW(arena, Evaluator *, execution->worker_count, error)};
    if (!program->exprs || !program->arenas || !program->evaluators) return NULL;
    ExprContext context = {execution->runtime, arena, error, -1};
    for (uint32_t i = 0; i < count; i++) {
        program->exprs[i] = expr_rewrite(&context, exprs[i], to_position, (void *)inputs);
        if (!program->exprs[i]) return NULL;
    }
    return program;
}

Program *program_of_conditions(Execution *execution, const ExprList *inputs,
                               const ExprList *conditions)
{
    const Expr *all =
        expr_form(&execution->planner->exprs, EXPR_AND, conditions->items, conditions->count);
    return program_create(execution, inputs, &all, 1);
}

static Evaluator *evaluator_of(Program *program, const Worker *worker)
{
    Evaluator **evaluator = &program->evaluators[worker->index];
    if (!*evaluator) {
        *evaluator = evaluator_create(program->runtime, program->exprs, program->count,
                                      program->arenas[worker->index], worker->error);
    }
    return *evaluator;
}

Status program_project(Program *program, Worker *worker, const Batch *input, Batch *out)
{
    Evaluator *evaluator = evaluator_of(program, worker);
    NEED(evaluator);
    return evaluator_project(evaluator, input, worker->scratch, out, worker->error);
}

Status program_select(Program *program, Worker *worker, const Batch *input, const uint32_t **rows,
                      uint32_t *count)
{
    Evaluator *evaluator = evaluator_of(program, worker);
    NEED(evaluator);
    return evaluator_select(evaluator, input, worker->scratch, rows, count, worker->error);
}

Status column_map_create(Execution *execution, const ExprList *inputs, const ExprList *outputs,
                         ColumnMap *out)
{
    uint32_t *positions = ARENA_NEW(execution->arena, uint32_t, outputs->count, execution->error);
    NEED(positions);
    for (uint32_t i = 0; i < outputs->count; i++) {
        positions[i] = position_of(inputs, outputs->items[i]);
    }
    *out = (ColumnMap){outputs->count, positions};
    return STATUS_OK;
}

Status new_batch(Worker *worker, uint32_t row_count, uint32_t column_count, Batch *out)
{
    *out = (Batch){row_count, column_count,
                   ARENA_NEW(worker->scratch, const Vector *, column_count, worker->error)};
    return out->columns ? STATUS_OK : STATUS_FAILED;
}

Status column_map_apply(ColumnMap map, Worker *worker, const Batch *input, const uint32_t *rows,
                        uint32_t row_count, Batch *out)
{
    const Vector **columns = input->columns;
    TRY(new_batch(worker, row_count, map.count, out));
    RowSelection selection = {rows, row_count};
    for (uint32_t i = 0; i < map.count; i++) {
        const Vector *column = columns[map.positions[i]];
        NEED(out->columns[i] =
                 rows ? selection_apply(&selection, column, worker->scratch, worker->error)
                      : column);
    }
    return STATUS_OK;
}
