/* join.c: the hash join, for every kind of join. With no key, all rows share one chain, which makes
 * it a nested loop. Where conditions are inequalities, a range index narrows the chains.
 *
 * The right side is collected into flat vectors. For each left batch, the pairs of rows with equal
 * keys are listed a batch at a time, thinned by the conditions, and noted or passed on as
 * selections of both sides, so that no value is copied. */
#include "column/builder.h"
#include "exec/backlog.h"
#include "exec/join_filter.h"
#include "exec/join_sides.h"
#include "exec/range_index.h"
#include "exec/sieve.h"

/* A left batch that has made this many pairs leaves its other rows to all threads. */
enum { PAIRS_WORTH_SHARING = 1 << 18 };
enum { LOOKAHEAD = 16 };

typedef struct {
    Operator step;
    Execution *execution;
    const Join *join;
    const ExprList *left_columns;

    /* The right side: its columns, and then its keys. If unmatched left rows are padded, a row of
     * NULLs follows its `table.row_count` rows. */
    Batch right;
    uint32_t right_width;
    JoinTable table;
    const RangeIndex *ranges;       /* May be NULL. */
    _Atomic uint8_t *right_matched; /* If the kind of join cares. */
    PositionList null_key_rows;     /* For IN. */

    Backlog *backlog;
    Program *left_keys;
    Program *condition; /* Over the left columns and then the right; NULL if there is none. */
    ColumnMap outputs;  /* Likewise, and the mark comes last. */
} Joiner;

/* Pairs of rows. A NULL `left` stands for all rows of the batch in order. */
typedef struct {
    uint32_t *left;
    uint32_t *right;
    uint32_t count;
} Pairs;

typedef struct {
    const Batch *batch;
    uint32_t *candidates; /* Per row: the next right row to pair it with. */
    uint32_t *partners;   /* Per row: a right row that it matched, or NO_ROW. */
    const Vector *mark;
    RangeSearch *search; /* If not NULL, it takes the place of the chains. */
} Probe;

static const Vector *pair_column(const Joiner *joiner, Worker *worker, const Probe *probe,
                                 Pairs pairs, RowSelection *left_rows, uint32_t position)
{
    const uint32_t left_width = joiner->left_columns->count;
    if (position == left_width + joiner->right_width) return probe->mark;
    if (position >= left_width) {
        return vector_select(joiner->right.columns[position - left_width], pairs.right, pairs.count,
                             worker->scratch, worker->error);
    }
    if (!probe->batch) {
        const Vector *null = vector_of_nulls(joiner->left_columns->items[position]->type, 1,
                                             worker->scratch, worker->error);
        return vector_repeat(null, 0, pairs.count, worker->scratch, worker->error);
    }
    const Vector *column = probe->batch->columns[position];
    return pairs.left ? selection_apply(left_rows, column, worker->scratch, worker->error) : column;
}

static Status make_output(const Joiner *joiner, Worker *worker, const Probe *probe, Pairs pairs,
                          Batch *out)
{
    TRY(new_batch(worker, pairs.count, joiner->outputs.count, out));
    RowSelection left_rows = {pairs.left, pairs.count};
    for (uint32_t i = 0; i < joiner->outputs.count; i++) {
        NEED(out->columns[i] = pair_column(joiner, worker, probe, pairs, &left_rows,
                                           joiner->outputs.positions[i]));
    }
    return STATUS_OK;
}

static Status emit(const Joiner *joiner, Worker *worker, const Probe *probe, Pairs pairs)
{
    Batch output;
    TRY(make_output(joiner, worker, probe, pairs, &output));
    return push(joiner->step.next, worker, &output);
}

static bool is_settled_by_one_match(JoinKind kind)
{
    return kind == JOIN_SEMI || kind == JOIN_ANTI || kind == JOIN_MARK;
}

static uint32_t next_candidate(const Joiner *joiner, const Probe *probe, uint32_t row,
                               uint32_t right)
{
    return probe->search ? range_search_next(probe->search, row) : joiner->table.next[right];
}

/* Lists the next pairs, from left row `*row` on. */
static void list_pairs(const Joiner *joiner, const Probe *probe, uint32_t *row, Pairs *pairs)
{
    const JoinKind kind = joiner->join->kind;
    const uint32_t row_count = probe->batch->row_count;
    const bool needs_one_match = is_settled_by_one_match(kind);
    uint32_t count = 0;
    if (!joiner->table.has_chains || (needs_one_match && !joiner->condition)) {
        for (; *row < row_count; ++*row) {
            pairs->left[count] = *row;
            pairs->right[count] = probe->candidates[*row];
            count += probe->candidates[*row] != NO_ROW;
        }
    }
    /* Without conditions, a chain whose head is marked has been, or is being, marked to its end. */
    const bool marks_whole_chains = !join_outputs_left(kind) && !joiner->condition;
    const uint32_t capacity = MAX(row_count, joiner->execution->runtime->batch_rows);
    for (; *row < row_count; ++*row) {
        const uint32_t ahead = probe->candidates[MIN(*row + LOOKAHEAD, row_count - 1)];
        if (ahead < joiner->table.row_count) __builtin_prefetch(&joiner->table.next[ahead]);
        uint32_t right = needs_one_match && probe->partners && probe->partners[*row] != NO_ROW
                             ? NO_ROW
                             : probe->candidates[*row];
        if (marks_whole_chains && right != NO_ROW &&
            atomic_load_explicit(&joiner->right_matched[right], memory_order_relaxed)) {
            continue;
        }
        for (; right != NO_ROW && count < capacity;
             right = next_candidate(joiner, probe, *row, right)) {
            pairs->left[count] = *row;
            pairs->right[count++] = right;
        }
        probe->candidates[*row] = right;
        if (right != NO_ROW) break;
    }
    pairs->count = count;
}

static Status apply_condition_to_pairs(const Joiner *joiner, Worker *worker, const Probe *probe,
                                       Pairs *pairs)
{
    if (!joiner->condition || pairs->count == 0) return STATUS_OK;
    Batch both;
    TRY(new_batch(worker, pairs->count, joiner->left_columns->count + joiner->right_width, &both));
    RowSelection left_rows = {pairs->left, pairs->count};
    for (uint32_t i = 0; i < both.column_count; i++) {
        NEED(both.columns[i] = pair_column(joiner, worker, probe, *pairs, &left_rows, i));
    }
    const uint32_t *passed;
    TRY(program_select(joiner->condition, worker, &both, &passed, &pairs->count));
    for (uint32_t i = 0; i < pairs->count; i++) {
        pairs->left[i] = pairs->left[passed[i]];
        pairs->right[i] = pairs->right[passed[i]];
    }
    return STATUS_OK;
}

static Status note_matches(const Joiner *joiner, Worker *worker, const Probe *probe, Pairs pairs)
{
    for (uint32_t i = 0; joiner->right_matched && i < pairs.count; i++) {
        atomic_store_explicit(&joiner->right_matched[pairs.right[i]], 1, memory_order_relaxed);
    }
    for (uint32_t i = 0; probe->partners && i < pairs.count; i++) {
        if (joiner->join->kind == JOIN_SINGLE && probe->partners[pairs.left[i]] != NO_ROW) {
            error_set(worker->error, ERROR_SCALAR_SUBQUERY_TOO_MANY_ROWS,
                      "a subquery that stands for a value gives more than one row");
            error_locate(worker->error, joiner->join->sql_position);
            return STATUS_FAILED;
        }
        probe->partners[pairs.left[i]] = pairs.right[i];
    }
    return STATUS_OK;
}

/* Where one match is enough, the first candidate often spares a row a long list of others. */
static Status try_first_candidates(const Joiner *joiner, Worker *worker, const Probe *probe,
                                   Pairs pairs)
{
    for (uint32_t row = 0; row < probe->batch->row_count; row++) {
        const uint32_t right = probe->candidates[row];
        if (right == NO_ROW) continue;
        pairs.left[pairs.count] = row;
        pairs.right[pairs.count++] = right;
        probe->candidates[row] = next_candidate(joiner, probe, row, right);
    }
    TRY(apply_condition_to_pairs(joiner, worker, probe, &pairs));
    return note_matches(joiner, worker, probe, pairs);
}

/* Whether the keys of two rows are equal wherever neither is NULL. */
static bool might_be_equal(const Joiner *joiner, const Batch *keys, uint32_t row,
                           uint32_t right_row)
{
    for (uint32_t i = 0; i < keys->column_count; i++) {
        const Vector *right = joiner->right.columns[joiner->right_width + i];
        if (vector_is_null(keys->columns[i], row) || vector_is_null(right, right_row)) continue;
        if (vector_compare_rows(keys->columns[i], row, right, right_row) != 0) return false;
    }
    return true;
}

static bool has_null_key(const Vector *const *keys, uint32_t key_count, uint32_t row)
{
    for (uint32_t i = 0; i < key_count; i++) {
        if (vector_is_null(keys[i], row)) return true;
    }
    return false;
}

/* For a row that matched nothing: whether IN is unknown rather than false. */
static bool is_undecided(const Joiner *joiner, const Batch *keys, uint32_t row)
{
    const bool tries_all = has_null_key(keys->columns, keys->column_count, row);
    const uint32_t count = tries_all ? joiner->table.row_count : joiner->null_key_rows.count;
    for (uint32_t i = 0; i < count; i++) {
        if (might_be_equal(joiner, keys, row, tries_all ? i : joiner->null_key_rows.items[i]))
            return true;
    }
    return false;
}

static Status emit_marked(const Joiner *joiner, Worker *worker, Probe *probe, const Batch *keys)
{
    const uint32_t count = probe->batch->row_count;
    Vector *mark = vector_create(type_of(TYPE_BOOLEAN), count, worker->scratch, worker->error);
    NEED(probe->mark = mark);
    if (joiner->join->mark_is_in) TRY(vector_add_nulls(mark, worker->scratch, worker->error));
    for (uint32_t row = 0; row < count; row++) {
        const bool is_matched = probe->partners[row] != NO_ROW;
        ((uint8_t *)mark->values)[row] = is_matched;
        if (mark->nulls && !is_matched) mark->nulls[row] = is_undecided(joiner, keys, row);
    }
    return emit(joiner, worker, probe, (Pairs){.count = count});
}

/* Passes on the left rows whose fate is known only after all of their pairs. */
static Status emit_left_rows(const Joiner *joiner, Worker *worker, const Probe *probe, Pairs pairs)
{
    const JoinKind kind = joiner->join->kind;
    pairs.count = 0;
    for (uint32_t row = 0; row < probe->batch->row_count; row++) {
        const bool is_matched = probe->partners[row] != NO_ROW;
        pairs.left[pairs.count] = row;
        pairs.right[pairs.count] = is_matched ? probe->partners[row] : joiner->table.row_count;
        pairs.count += kind == JOIN_SINGLE || is_matched == (kind == JOIN_SEMI);
    }
    if (pairs.count == probe->batch->row_count) pairs.left = NULL;
    return emit(joiner, worker, probe, pairs);
}

static Status push_left(Operator *self, Worker *worker, const Batch *batch)
{
    const Joiner *joiner = (Joiner *)self;
    const JoinKind kind = joiner->join->kind;
    Batch keys;
    TRY(program_project(joiner->left_keys, worker, batch, &keys));
    Probe probe = {batch, join_table_find(&joiner->table, &keys, worker->scratch, worker->error)};
    const uint32_t capacity = MAX(batch->row_count, joiner->execution->runtime->batch_rows);
    Pairs pairs = {ARENA_ARRAY(worker->scratch, uint32_t, capacity, worker->error),
                   ARENA_ARRAY(worker->scratch, uint32_t, capacity, worker->error)};
    NEED(probe.candidates && pairs.left && pairs.right);
    if (kind == JOIN_SEMI || join_keeps_unmatched_left(kind)) {
        NEED(probe.partners =
                 ARENA_ARRAY(worker->scratch, uint32_t, batch->row_count, worker->error));
        memset(probe.partners, 0xff, batch->row_count * sizeof *probe.partners);
    }
    if (joiner->ranges)
        TRY(range_index_search(joiner->ranges, worker, batch, probe.candidates, &probe.search));
    if (joiner->condition && is_settled_by_one_match(kind))
        TRY(try_first_candidates(joiner, worker, &probe, pairs));

    ArenaMark mark = arena_mark(worker->scratch);
    bool more = true;
    uint64_t listed = 0;
    for (uint32_t row = 0; more && row < probe.batch->row_count;) {
        if (listed >= PAIRS_WORTH_SHARING) {
            TRY(backlog_take(joiner->backlog, worker, row + 1, &probe.batch));
            mark = arena_mark(worker->scratch);
        }
        list_pairs(joiner, &probe, &row, &pairs);
        listed += pairs.count;
        TRY(apply_condition_to_pairs(joiner, worker, &probe, &pairs));
        TRY(note_matches(joiner, worker, &probe, pairs));
        if (kind <= JOIN_FULL) {
            const bool is_each_row = !joiner->table.has_chains && pairs.count == batch->row_count;
            TRY(emit(joiner, worker, &probe,
                     (Pairs){is_each_row ? NULL : pairs.left, pairs.right, pairs.count}));
        }
        TRY(next_batch(joiner->execution, worker, mark, self->next, &more));
    }
    if (!more || !probe.partners) return STATUS_OK;
    return kind == JOIN_MARK ? emit_marked(joiner, worker, &probe, &keys)
                             : emit_left_rows(joiner, worker, &probe, pairs);
}

/* The right rows that are passed on by themselves, once the left side has ended. */
static Status make_right_rows(void *source, Worker *worker, uint64_t start, uint32_t count,
                              Batch *out)
{
    const Joiner *joiner = source;
    Pairs pairs = {.right = ARENA_ARRAY(worker->scratch, uint32_t, count, worker->error)};
    NEED(pairs.right);
    for (uint32_t row = (uint32_t)start; row < start + count; row++) {
        pairs.right[pairs.count] = row;
        pairs.count += atomic_load_explicit(&joiner->right_matched[row], memory_order_relaxed) ==
                       (joiner->join->kind == JOIN_RIGHT_SEMI);
    }
    return make_output(joiner, worker, &(Probe){0}, pairs, out);
}

static Status append_null_row(Execution *execution, const ExprList *columns, uint32_t row_count,
                              BatchList *batches)
{
    Batch nulls = {row_count, columns->count,
                   ARENA_NEW(execution->arena, const Vector *, columns->count, execution->error)};
    NEED(nulls.columns);
    for (uint32_t i = 0; i < columns->count; i++) {
        NEED(nulls.columns[i] = vector_of_nulls(columns->items[i]->type, row_count,
                                                execution->arena, execution->error));
    }
    return LIST_APPEND(execution->arena, execution->error, batches, nulls);
}

static Status hold_right(Joiner *joiner, BatchList batches, const ExprList *kept)
{
    Execution *execution = joiner->execution;
    const Join *join = joiner->join;
    ExprList values = {0};
    TRY(append_exprs(execution->planner, &values, kept));
    for (uint32_t i = 0; i < join->keys.count; i++) {
        TRY(append_expr(execution->planner, &values, join->keys.items[i].right));
    }
    const bool pads = join_keeps_unmatched_left(join->kind) && join_outputs_right(join->kind);
    if (pads || batches.count == 0) TRY(append_null_row(execution, &values, pads, &batches));
    TRY(concatenate(&batches, execution->runtime->pool, execution->arena, &joiner->right,
                    execution->error));
    joiner->right.row_count -= pads;
    joiner->right_width = kept->count;
    for (uint32_t i = 0; i < kept->count; i++) {
        Vector *column = arena_copy(execution->arena, joiner->right.columns[i], sizeof *column,
                                    execution->error);
        NEED(joiner->right.columns[i] = column);
        column->identity = runtime_new_identity(execution->runtime);
    }
    return STATUS_OK;
}

static Status select_matched(void *table, Worker *worker, const Batch *keys, uint32_t *rows,
                             uint32_t *count)
{
    return join_table_select(table, keys, rows, count, worker->scratch, worker->error);
}

static Status build_table(Joiner *joiner, Plan *left, bool may_narrow_left)
{
    Execution *execution = joiner->execution;
    Arena *arena = execution->arena;
    Error *error = execution->error;
    const Join *join = joiner->join;
    const Batch keys = {joiner->right.row_count, join->keys.count,
                        joiner->right.columns + joiner->right_width};
    const Type **types = ARENA_NEW(arena, const Type *, keys.column_count, error);
    bool *nulls_match = ARENA_NEW(arena, bool, keys.column_count, error);
    NEED(types && nulls_match);
    ExprList left_keys = {0};
    bool keeps_nulls = false;
    for (uint32_t i = 0; i < keys.column_count; i++) {
        const JoinKey *key = &join->keys.items[i];
        types[i] = key->right->type;
        nulls_match[i] = key->nulls_match;
        keeps_nulls |= join_key_matches_null(key, keys.columns[i]);
        TRY(append_expr(execution->planner, &left_keys, key->left));
        if (join_keeps_unmatched_left(join->kind) || !may_narrow_left) continue;
        TRY(join_filter_apply(execution->planner, left, key, keys.columns[i]));
    }
    NEED(joiner->left_keys =
             program_create(execution, &left->outputs, left_keys.items, left_keys.count));
    for (uint32_t row = 0; join->mark_is_in && row < keys.row_count; row++) {
        if (has_null_key(keys.columns, keys.column_count, row))
            TRY(LIST_APPEND(arena, error, &joiner->null_key_rows, row));
    }
    if (join->kind == JOIN_RIGHT_SEMI || join_keeps_unmatched_right(join->kind)) {
        NEED(joiner->right_matched = arena_allocate_zeroed(arena, keys.row_count, error));
    }
    joiner->table.nulls_match = nulls_match;
    TRY(key_layout_create(types, keys.column_count, arena, &joiner->table.layout, error));
    TRY(join_table_build(&joiner->table, execution->runtime, &keys, arena, error));
    if (join_keeps_unmatched_left(join->kind) || !may_narrow_left) return STATUS_OK;
    /* The rows that pass are looked up twice, which costs less by rank. */
    return sieve_offer(
        execution, left, &left_keys, keeps_nulls,
        (Sieve){select_matched, &joiner->table, .most_percent = joiner->table.ranks ? 50 : 25});
}

static bool is_this_column(const Expr *expr, void *column)
{
    return expr->kind == EXPR_COLUMN && expr->column == ((const Expr *)column)->column;
}

static Status find_kept_columns(Planner *planner, const Plan *plan, ExprList *out)
{
    const ExprList *columns = &plan->inputs.items[1]->outputs;
    for (uint32_t i = 0; i < columns->count; i++) {
        bool is_kept = find_column(&plan->outputs, columns->items[i]->column) >= 0;
        for (uint32_t j = 0; !is_kept && j < plan->join.conditions.count; j++) {
            is_kept =
                expr_any(plan->join.conditions.items[j], is_this_column, (void *)columns->items[i]);
        }
        if (is_kept) TRY(append_expr(planner, out, columns->items[i]));
    }
    return STATUS_OK;
}

static Status join_rows(Execution *execution, Plan *plan, const ExprList *kept, JoinPart *part,
                        Operator *consumer)
{
    Planner *planner = execution->planner;
    const Join *join = &plan->join;
    Plan *left = plan->inputs.items[0];
    Joiner *joiner = NEW_OPERATOR(execution, Joiner);
    NEED(joiner);
    *joiner = (Joiner){{push_left, consumer}, execution, join, &left->outputs};
    TRY(hold_right(joiner, part->right, kept));
    if (joiner->right.row_count == 0 && !join_keeps_unmatched_left(join->kind)) return STATUS_OK;
    TRY(build_table(joiner, left, part->is_whole && !execution->will_repeat));
    const RangeJoin sides = {&join->conditions, &left->outputs, kept, &joiner->right,
                             &joiner->table};
    TRY(range_index_build(execution, &sides, &joiner->ranges));

    ExprList columns = {0};
    TRY(append_exprs(planner, &columns, &left->outputs));
    TRY(append_exprs(planner, &columns, kept));
    if (join->conditions.count)
        NEED(joiner->condition = program_of_conditions(execution, &columns, &join->conditions));
    if (join->kind == JOIN_MARK) TRY(append_expr(planner, &columns, join->mark));
    TRY(column_map_create(execution, &columns, &plan->outputs, &joiner->outputs));

    NEED(joiner->backlog = backlog_create(execution));
    TRY(join_part_run_left(part, &joiner->step));
    TRY(backlog_run(joiner->backlog, execution, &joiner->step));
    if (!joiner->right_matched) return STATUS_OK;
    return run_rows(execution, joiner->table.row_count, make_right_rows, joiner, consumer);
}

Status execute_join(Execution *execution, Plan *plan, Operator *consumer)
{
    ExprList kept = {0};
    TRY(find_kept_columns(execution->planner, plan, &kept));
    return join_in_parts(execution, plan, &kept, join_rows, consumer);
}
