/* cluster.c: one scan samples the keys and counts the rows, and a second feeds the sort. */
#include "base/hash.h"
#include "exec/collector.h"
#include "exec/compact.h"
#include "exec/curve.h"
#include "exec/run_writer.h"
#include "plan/optimize.h"

enum { SAMPLE_ROWS = 1 << 15, GUESSED_ROW_BYTES = 16 };

typedef struct {
    Execution *execution;
    const Source *table;
    const ClusterKeys *keys;
    const uint8_t *chosen;
    Arena *arena;
} Clustering;

typedef struct {
    Operator step;
    uint64_t threshold; /* A row is taken if its hash is no greater. */
    atomic_uint_fast64_t row_count;
} Sampler;

static Status sample_rows(Operator *self, Worker *worker, const Batch *batch)
{
    Sampler *sampler = (Sampler *)self;
    const uint64_t first = atomic_fetch_add(&sampler->row_count, batch->row_count);
    uint32_t *rows = ARENA_ARRAY(worker->scratch, uint32_t, batch->row_count, worker->error);
    NEED(rows);
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->row_count; row++) {
        rows[count] = row;
        count += hash_mix(hash_mix(0, first + row), 0) <= sampler->threshold;
    }
    Batch taken;
    TRY(batch_select(batch, rows, count, worker->scratch, &taken, worker->error));
    return push(self->next, worker, &taken);
}

/* A scan of the bin's files. It appends the keys over that to `keys`. */
static Plan *scan_bin(const Clustering *clustering, ExprList *keys)
{
    Planner *planner = clustering->execution->planner;
    Plan *scan = plan_scan(planner, clustering->table);
    if (!scan) return NULL;
    scan->scan.chosen = clustering->chosen;
    for (uint32_t i = 0; i < clustering->keys->count; i++) {
        const PositionList *steps = &clustering->keys->items[i].steps;
        const Expr *key = scan->outputs.items[steps->items[0]];
        for (uint32_t j = 1; j < steps->count; j++) {
            key = expr_field(&planner->exprs, key, steps->items[j]);
        }
        TRY_OR_NULL(append_expr(planner, keys, key));
    }
    return scan;
}

static Plan *project_values(Planner *planner, Plan *input, const ExprList *values)
{
    Plan *plan = plan_project(planner, input);
    for (uint32_t i = 0; plan && i < values->count; i++) {
        if (!plan_project_value(planner, plan, "", values->items[i])) return NULL;
    }
    return optimize(planner, plan);
}

/* `*row_count` comes as a guess, and is made exact. */
static Status take_sample(const Clustering *clustering, uint64_t *row_count, BatchList *out)
{
    Execution *execution = clustering->execution;
    ExprList keys = {0};
    Plan *plan = scan_bin(clustering, &keys);
    NEED(plan = project_values(execution->planner, plan, &keys));
    Collector *collector = collector_create(execution, clustering->arena);
    NEED(collector);
    Sampler sampler = {{sample_rows, &collector->step},
                       UINT64_MAX / MAX(*row_count / SAMPLE_ROWS, 1)};
    TRY(execute(execution, plan, &sampler.step));
    *row_count = sampler.row_count;
    return collector_batches(collector, clustering->arena, out, execution->error);
}

static Plan *plan_sorted_rows(const Clustering *clustering, const BatchList *sample,
                              const TableFiles *files)
{
    Planner *planner = clustering->execution->planner;
    ExprList keys = {0};
    Plan *scan = scan_bin(clustering, &keys);
    if (!scan) return NULL;
    const uint32_t width = clustering->table->schema->field_count;
    ExprList stored = {0};
    for (uint32_t i = 0; i < files->stored_columns.count; i++) {
        const uint32_t column = files->stored_columns.items[i];
        TRY_OR_NULL(append_expr(
            planner, &stored, scan->outputs.items[column < width ? column : column + SCAN_ROW_ID]));
    }
    const SortKey key = {keys.count == 1
                             ? keys.items[0]
                             : curve_position(&planner->exprs, &keys, sample, clustering->arena),
                         .nulls_first = true};
    if (!key.value) return NULL;
    SortKeyList order = {0};
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &order, key));
    return project_values(planner, plan_sort(planner, scan, order), &stored);
}

static Status sort_and_write(Clustering *clustering, const Bin *bin, TableFiles *files)
{
    Execution *execution = clustering->execution;
    const Snapshot *snapshot = clustering->table->snapshot;
    uint8_t *chosen =
        ARENA_NEW(clustering->arena, uint8_t, snapshot->files.count, execution->error);
    NEED(clustering->chosen = chosen);
    uint64_t row_count = 0;
    double live_bytes = 0;
    for (uint32_t i = 0; i < bin->files.count; i++) {
        const FileAction *file = snapshot->files.items[bin->files.items[i]];
        const int64_t rows = file_action_row_count(file);
        chosen[bin->files.items[i]] = 1;
        row_count += (uint64_t)(rows < 0 ? file->size / GUESSED_ROW_BYTES : rows);
        live_bytes +=
            (double)file->size * (rows < 0 ? 1 : (double)rows / (double)MAX(file->record_count, 1));
    }
    BatchList sample;
    TRY(take_sample(clustering, &row_count, &sample));
    if (row_count == 0) return STATUS_OK;

    Plan *plan = plan_sorted_rows(clustering, &sample, files);
    NEED(plan);
    const double wanted = live_bytes / (double)MAX(files->target_size, 1) + 0.5;
    const uint64_t file_count = (uint64_t)MAX(MIN(wanted, (double)row_count), 1);
    return execute_to_runs(execution, plan, files, bin->partition_values,
                           (row_count + file_count - 1) / file_count);
}

Status cluster_bin(Execution *execution, const Source *table, const Bin *bin,
                   const ClusterKeys *keys, TableFiles *files)
{
    Arena arena = {.memory = execution->runtime->memory};
    Clustering clustering = {execution, table, keys, .arena = &arena};
    const uint32_t earlier_scans = execution->planner->scans.count;
    const Status status = sort_and_write(&clustering, bin, files);
    /* The scans point into the arena. */
    execution->planner->scans.count = earlier_scans;
    arena_release(&arena);
    return status;
}
