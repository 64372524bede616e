#include "exec/join_sides.h"

#include "column/builder.h"
#include "exec/collector.h"
#include "exec/range_index.h"
#include "exec/scatter.h"

/* What a hash table needs for each row, besides a copy of its key. */
enum { TABLE_BYTES_PER_ROW = 12 };

/* A scatter takes a side's keys first, and then its other columns. */
typedef struct {
    Operator step;
    JoinSides *sides;
    Scatter *scatter;
    SpillBlocks blocks; /* Of the part at hand. */
} Side;

struct JoinSides {
    Execution *execution;
    Plan *plan;
    KeyLayout layout;
    Side left, right;

    Arena *holding; /* For the right rows, until it is known that they do not fit. */
    Collector *held;
    atomic_size_t held_bytes;
    atomic_bool is_spilling;

    Slice slice;
    Arena **loading; /* Per worker. */
    Batch *loaded;
};

/* Whether each right row's result depends on no other right row, so that they can be parted freely.
 * That serves even where most of them have one key. */
static bool right_rows_stand_alone(const Join *join)
{
    return join->kind == JOIN_INNER || join->kind == JOIN_RIGHT || !join_outputs_left(join->kind);
}

static size_t lookup_bytes_per_row(const JoinSides *sides)
{
    return TABLE_BYTES_PER_ROW + range_index_bytes_per_row(&sides->plan->join.conditions);
}

static Status push_to_scatter(Operator *self, Worker *worker, const Batch *batch)
{
    return scatter_add(((Side *)self)->scatter, worker, batch);
}

static Status scatter_pile(JoinSides *sides, Worker *worker)
{
    Pile *pile = sides->held->piles[worker->index];
    const ArenaMark mark = arena_mark(worker->scratch);
    for (uint32_t i = 0; i < pile->batches.count; i++) {
        TRY(scatter_add(sides->right.scatter, worker, &pile->batches.items[i]));
        arena_rewind(worker->scratch, mark);
    }
    arena_release(pile->arena);
    pile_clear(pile);
    return STATUS_OK;
}

static Status push_right(Operator *self, Worker *worker, const Batch *batch)
{
    JoinSides *sides = ((Side *)self)->sides;
    if (sides->is_spilling) {
        TRY(scatter_pile(sides, worker));
        return push_to_scatter(self, worker, batch);
    }
    const Arena *arena = sides->held->piles[worker->index]->arena;
    const size_t before = arena->size;
    TRY(push(&sides->held->step, worker, batch));
    sides->held_bytes += arena->size - before + batch->row_count * lookup_bytes_per_row(sides);
    const size_t held = sides->held_bytes;
    /* For IN, a NULL on either side bears on all rows of the other. */
    const Join *join = &sides->plan->join;
    const bool can_spill = !join->mark_is_in && (join->keys.count || right_rows_stand_alone(join));
    if (can_spill && memory_is_short(sides->execution, held)) sides->is_spilling = true;
    return STATUS_OK;
}

static Status run_side(JoinSides *sides, Side *side, const ExprList *columns)
{
    Planner *planner = sides->execution->planner;
    const Join *join = &sides->plan->join;
    const bool is_right = side == &sides->right;
    Plan project = {PLAN_PROJECT, .inputs = {&sides->plan->inputs.items[is_right], 1}};
    for (uint32_t i = 0; i < join->keys.count; i++) {
        TRY(append_expr(planner, &project.values,
                        is_right ? join->keys.items[i].right : join->keys.items[i].left));
    }
    TRY(append_exprs(planner, &project.values, columns));
    return execute(sides->execution, &project, &side->step);
}

static Status move_keys_last(const JoinSides *sides, BatchList *batches)
{
    const uint32_t key_count = sides->layout.column_count;
    for (uint32_t index = 0; index < batches->count; index++) {
        Batch *batch = &batches->items[index];
        const Vector **columns = ARENA_ARRAY(sides->execution->arena, const Vector *,
                                             batch->column_count, sides->execution->error);
        NEED(columns);
        for (uint32_t i = 0; i < batch->column_count; i++) {
            columns[i] = batch->columns[(key_count + i) % batch->column_count];
        }
        batch->columns = columns;
    }
    return STATUS_OK;
}

static Slice slice_of_hashes(const JoinSides *sides)
{
    return right_rows_stand_alone(&sides->plan->join) ? (Slice){0, 1} : sides->slice;
}

static Status produce_left(void *source, Worker *worker, Operator *consumer)
{
    const JoinSides *sides = source;
    const SpillBlocks *blocks = &sides->left.blocks;
    const uint32_t first = worker->morsel * BATCHES_PER_MORSEL;
    const ArenaMark mark = arena_mark(worker->scratch);
    bool more = true;
    for (uint32_t i = first; more && i < MIN(first + BATCHES_PER_MORSEL, blocks->count); i++) {
        Batch rows;
        TRY(scatter_read(sides->left.scatter, blocks->items[i], slice_of_hashes(sides),
                         worker->scratch, &rows, worker->error));
        rows.columns += sides->layout.column_count;
        rows.column_count -= sides->layout.column_count;
        TRY(push(consumer, worker, &rows));
        TRY(next_batch(sides->execution, worker, mark, consumer, &more));
    }
    return STATUS_OK;
}

Status join_part_run_left(const JoinPart *part, Operator *consumer)
{
    JoinSides *sides = part->sides;
    if (part->is_whole) return execute(sides->execution, sides->plan->inputs.items[0], consumer);
    const uint32_t morsel_count =
        (sides->left.blocks.count + BATCHES_PER_MORSEL - 1) / BATCHES_PER_MORSEL;
    return run_source(sides->execution, morsel_count, produce_left, sides, consumer);
}

static Status load_blocks(JoinSides *sides, uint32_t worker, Arena *scratch, Error *error)
{
    const Slice slice = slice_of_hashes(sides);
    const bool goes_by_blocks = slice.pass_count != sides->slice.pass_count;
    Arena *arena = sides->loading[worker];
    for (uint32_t i = worker; i < sides->right.blocks.count; i += sides->execution->worker_count) {
        if (goes_by_blocks && i % sides->slice.pass_count != sides->slice.pass) continue;
        const SpillBlock block = sides->right.blocks.items[i];
        Batch *rows = &sides->loaded[i];
        TRY(scatter_read(sides->right.scatter, block, slice, slice.pass_count > 1 ? scratch : arena,
                         rows, error));
        if (slice.pass_count == 1) continue;
        BatchList copy = {0};
        TRY(batch_list_append_copy(&copy, rows, arena, error));
        *rows = copy.items[0];
        arena_reset(scratch);
    }
    return STATUS_OK;
}

static Status load_share(void *context, size_t worker, Error *error)
{
    JoinSides *sides = context;
    return load_blocks(sides, (uint32_t)worker, sides->execution->scratch[worker], error);
}

static Status load_right(JoinSides *sides, BatchList *out)
{
    Execution *execution = sides->execution;
    NEED(sides->loading = worker_arenas(execution, execution->arena));
    NEED(sides->loaded =
             ARENA_NEW(execution->arena, Batch, sides->right.blocks.count, execution->error));
    TRY(parallel_for(execution->runtime->pool, execution->worker_count, load_share, sides,
                     execution->error));
    for (uint32_t i = 0; i < sides->right.blocks.count; i++) {
        if (sides->loaded[i].row_count)
            TRY(LIST_APPEND(execution->arena, execution->error, out, sides->loaded[i]));
    }
    return move_keys_last(sides, out);
}

/* Takes as many partitions as fit, from `*next` on; or one, in as many slices as it needs. */
static Status choose_partitions(JoinSides *sides, uint32_t *next)
{
    const size_t allowance = memory_allowance(sides->execution);
    sides->left.blocks.count = sides->right.blocks.count = 0;
    uint64_t total = 0;
    for (; *next < SCATTER_PARTITIONS; ++*next) {
        const SpilledPartition *right = scatter_partition(sides->right.scatter, *next);
        const uint64_t size = right->bytes + right->row_count * lookup_bytes_per_row(sides);
        if (total && total + size > allowance) break;
        total += size;
        for (Side *side = &sides->left; side; side = side == &sides->left ? &sides->right : NULL) {
            const SpillBlocks *blocks = &scatter_partition(side->scatter, *next)->blocks;
            for (uint32_t i = 0; i < blocks->count; i++) {
                TRY(LIST_APPEND(sides->holding, sides->execution->error, &side->blocks,
                                blocks->items[i]));
            }
        }
    }
    sides->slice = (Slice){0, (uint32_t)(total / (allowance + 1) + 1)};
    return STATUS_OK;
}

static Status spill_both(JoinSides *sides)
{
    Execution *execution = sides->execution;
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        TRY(scatter_pile(
            sides, &(Worker){i, .scratch = execution->scratch[i], .error = execution->error}));
    }
    TRY(scatter_finish(sides->right.scatter));
    NEED(sides->left.scatter = scatter_create(execution, &sides->layout, 1));
    TRY(run_side(sides, &sides->left, &sides->plan->inputs.items[0]->outputs));
    return scatter_finish(sides->left.scatter);
}

static Status prepare(JoinSides *sides)
{
    Execution *execution = sides->execution;
    const Join *join = &sides->plan->join;
    const Type **types =
        ARENA_NEW(execution->arena, const Type *, join->keys.count, execution->error);
    NEED(types);
    for (uint32_t i = 0; i < join->keys.count; i++) {
        types[i] = join->keys.items[i].right->type;
    }
    TRY(key_layout_create(types, join->keys.count, execution->arena, &sides->layout,
                          execution->error));
    sides->left = (Side){{push_to_scatter}, sides};
    sides->right = (Side){{push_right}, sides, scatter_create(execution, &sides->layout, 1)};
    NEED(sides->right.scatter &&
         (sides->holding = arena_child(execution->arena, execution->error)));
    NEED(sides->held = collector_create(execution, sides->holding));
    return STATUS_OK;
}

Status join_in_parts(Execution *execution, Plan *plan, const ExprList *kept, JoinRows *join_rows,
                     Operator *consumer)
{
    JoinSides sides = {execution, plan};
    TRY(prepare(&sides));
    TRY(run_side(&sides, &sides.right, kept));
    if (!sides.is_spilling) {
        JoinPart whole = {.is_whole = true, .sides = &sides};
        TRY(collector_batches(sides.held, execution->arena, &whole.right, execution->error));
        TRY(move_keys_last(&sides, &whole.right));
        return join_rows(execution, plan, kept, &whole, consumer);
    }
    TRY(spill_both(&sides));
    for (uint32_t next = 0; next < SCATTER_PARTITIONS;) {
        TRY(choose_partitions(&sides, &next));
        for (; sides.slice.pass < sides.slice.pass_count && wants_more(execution, consumer);
             sides.slice.pass++) {
            const ArenaMark mark = arena_mark(execution->arena);
            JoinPart part = {.sides = &sides};
            TRY(load_right(&sides, &part.right));
            TRY(join_rows(execution, plan, kept, &part, consumer));
            arena_rewind(execution->arena, mark);
            arena_trim(execution->arena);
        }
    }
    return STATUS_OK;
}
