/* scan.c: reads the files of a source.
 *
 * Files are opened a group at a time, in parallel, and each of their splits that statistics do not
 * rule out is a morsel. */
#include "exec/scanner.h"
#include "expr/prune.h"

enum { FIRST_REMOTE_FILES = 32, BATCHES_PER_PIECE = 64 };

static uint64_t split_share(const Scanner *scanner, const OpenFile *file)
{
    return source_file_size(scanner->source, file->file) / MAX(file->content.data->split_count, 1);
}

/* Whether the worker has enough rows already that come before all of the split's. */
static bool is_outranked(const Scanner *scanner, const Worker *worker, const Morsel *morsel)
{
    const Sieve *sieve = scanner->top_sieve;
    const String *cutoff = morsel->file->first_keys ? sieve->cutoff(sieve->owner, worker) : NULL;
    return cutoff &&
           string_compare(vector_value(morsel->file->first_keys, morsel->split), cutoff) > 0;
}

static Status scan_split(void *context, Worker *worker, Operator *consumer)
{
    Scanner *scanner = context;
    const Morsel *morsel = &scanner->morsels.items[worker->morsel];
    if (scanner->is_remote) TRY(read_ahead_begin(scanner->ahead, worker->morsel, worker->error));
    if (is_outranked(scanner, worker, morsel)) {
        scanner->outranked_splits += morsel->start == 0;
    } else {
        TRY(scan_morsel_rows(scanner, worker, morsel, consumer));
    }
    if (scanner->is_remote) read_ahead_end(scanner->ahead, worker->morsel);
    if (morsel->start == 0)
        scanner->execution->runtime->progress_done += split_share(scanner, morsel->file);
    return STATUS_OK;
}

/* NULL if the scan does not use that column of the source. */
static const ScanColumn *column_at(const Scanner *scanner, uint32_t position)
{
    for (uint32_t i = 0; i < scanner->inputs.count; i++) {
        if (scanner->columns[i].position == position) return &scanner->columns[i];
    }
    return NULL;
}

static int32_t stored_position(const void *scanner, uint32_t position)
{
    const ScanColumn *column = column_at(scanner, position);
    return column && column->stored != NOT_STORED ? (int32_t)column->stored : -1;
}

/* Shows a file's splits under the positions of the source's schema, as the predicate has them. */
typedef struct {
    const Scanner *scanner;
    const OpenFile *file;
} SplitZones;

/* Its depth becomes 0 if the file does not hold the column's values. */
static Status restate_path(const SplitZones *view, Arena *arena, ColumnPath *path, Error *error)
{
    const int32_t stored = stored_position(view->scanner, path->steps[0]);
    if (stored < 0 || source_file_overrides(&view->file->content, (uint32_t)stored)) {
        path->depth = 0;
        return STATUS_OK;
    }
    uint32_t *steps = arena_copy(arena, path->steps, path->depth * sizeof *steps, error);
    NEED(path->steps = steps);
    steps[0] = (uint32_t)stored;
    return STATUS_OK;
}

static Status split_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                           Error *error)
{
    const SplitZones *view = zones->source;
    const ScanColumn *column = column_at(view->scanner, path.steps[0]);
    if (column && column->partition_values && path.depth == 1) {
        const Vector *value =
            vector_repeat(column->partition_values, view->file->file, zones->count, arena, error);
        NEED(out->value = vector_flatten(value, arena, error));
        return STATUS_OK;
    }
    const Zones *splits = view->file->content.data->zones;
    TRY(restate_path(view, arena, &path, error));
    return path.depth ? splits->bounds(splits, path, arena, out, error) : STATUS_OK;
}

static Status split_probe(const Zones *zones, ColumnPath path, const Vector *values, Arena *arena,
                          uint8_t *mask, Error *error)
{
    const SplitZones *view = zones->source;
    const Zones *splits = view->file->content.data->zones;
    TRY(restate_path(view, arena, &path, error));
    return path.depth ? splits->probe(splits, path, values, arena, mask, error) : STATUS_OK;
}

static Status choose_splits(const Scanner *scanner, OpenFile *file, Error *error)
{
    Runtime *runtime = scanner->execution->runtime;
    const Scan *scan = &scanner->plan->scan;
    const Zones *splits = file->content.data->zones;
    if (!splits || (scan->filters.count == 0 && !scan->top && !scanner->top_sieve))
        return STATUS_OK;
    const Zones zones = {splits->count, splits->row_count, split_bounds,
                         &(SplitZones){scanner, file}, splits->probe ? split_probe : NULL};
    TRY(prune_zones(runtime, scanner->predicate, &zones, file->arena, &file->may_match, error));
    if (scanner->top_sieve)
        NEED(file->first_keys = sieve_first_keys(scanner->top_sieve, &zones, file->arena, error));
    if (!scan->top) return STATUS_OK;
    int64_t *deleted = ARENA_NEW(file->arena, int64_t, zones.count, error);
    NEED(deleted);
    const RowSet *rows = file->content.deleted;
    uint64_t end = 0, row = rows ? row_set_next(rows, 0) : 0;
    for (uint32_t split = 0; rows && split < zones.count; split++) {
        end += (uint64_t)vector_integer(zones.row_count, split);
        for (; row < end; row = row_set_next(rows, row + 1)) {
            deleted[split]++;
        }
    }
    return prune_beyond_top(runtime, scan->top, &zones, deleted, file->arena, file->may_match,
                            error);
}

static Status open_file(void *context, size_t index, Error *error)
{
    Scanner *scanner = context;
    Runtime *runtime = scanner->execution->runtime;
    OpenFile *file = &scanner->files[index];
    TRY(runtime_check_canceled(runtime, error));
    TRY(source_file_open(runtime, scanner->source, file->file, scanner->wanted, file->arena,
                         &file->content, error));
    return choose_splits(scanner, file, error);
}

static Status plan_downloads(Scanner *scanner, uint32_t last_file)
{
    Execution *execution = scanner->execution;
    const Source *source = scanner->source;
    const uint8_t *chosen = scanner->plan->scan.chosen;
    arena_reset(scanner->expecting);
    NEED(scanner->ahead = read_ahead_create(scanner->expecting, execution->error));
    for (uint32_t i = 0; i < scanner->morsels.count; i++) {
        const Morsel *morsel = &scanner->morsels.items[i];
        TRY(read_ahead_add(scanner->ahead, morsel->file->content.data, morsel->split,
                           execution->error));
    }
    if (scanner->morsels.count) TRY(read_ahead_begin(scanner->ahead, 0, execution->error));
    if (source->format != &parquet_format) return STATUS_OK;
    for (uint32_t file = last_file + 1, count = 0;
         file < source->zones->count && count < MOST_OPEN_FILES; file++) {
        if (chosen && !chosen[file]) continue;
        TRY(source_file_expect(execution->runtime, source, file, scanner->expecting,
                               execution->error));
        count++;
    }
    return STATUS_OK;
}

/* A reader passes over the pages of flat columns by their headers alone. */
static bool may_cut_splits(const Scanner *scanner)
{
    for (uint32_t i = 0; i < scanner->wanted->field_count; i++) {
        if (type_is_nested(scanner->wanted->fields[i].type)) return false;
    }
    const Execution *execution = scanner->execution;
    return execution->worker_count > 1 && scanner->source->format == &parquet_format &&
           !scanner->is_remote && !execution->runtime->column_cache;
}

/* So that the workers finish together, however large the row groups are. Each piece has to load the
 * dictionaries again, so the earlier ones stay whole. */
static Status cut_last_splits(Scanner *scanner)
{
    Execution *execution = scanner->execution;
    const int64_t usual = (int64_t)execution->runtime->batch_rows * BATCHES_PER_PIECE;
    const uint32_t count = MIN(scanner->morsels.count, execution->worker_count);
    scanner->morsels.count -= count;
    const Morsel *last =
        arena_copy(execution->arena, scanner->morsels.items + scanner->morsels.count,
                   count * sizeof *last, execution->error);
    NEED(last);
    for (uint32_t i = 0; i < count; i++) {
        Morsel piece = last[i];
        const int64_t rows =
            (int64_t)vector_integer(piece.file->content.data->zones->row_count, piece.split);
        const int64_t step = MAX(rows / usual / (2 * (int64_t)execution->worker_count), 1) * usual;
        for (; piece.start < INT64_MAX; piece.start = piece.end) {
            piece.end = rows - piece.start < step + step / 2 ? INT64_MAX : piece.start + step;
            TRY(LIST_APPEND(execution->arena, execution->error, &scanner->morsels, piece));
        }
    }
    return STATUS_OK;
}

static Status scan_files(Scanner *scanner, Scan *scan, uint32_t file_count, Operator *consumer)
{
    Execution *execution = scanner->execution;
    Runtime *runtime = execution->runtime;
    TRY(parallel_for(scanner->is_remote ? runtime->store->waiting_pool : runtime->pool, file_count,
                     open_file, scanner, execution->error));
    scanner->morsels.count = 0;
    for (uint32_t i = 0; i < file_count; i++) {
        const OpenFile *file = &scanner->files[i];
        Morsel morsel = {file, .end = INT64_MAX};
        for (; morsel.split < file->content.data->split_count; morsel.split++) {
            if (!file->may_match || file->may_match[morsel.split]) {
                TRY(LIST_APPEND(execution->arena, execution->error, &scanner->morsels, morsel));
            } else {
                execution->runtime->progress_done += split_share(scanner, file);
                scan->row_groups_pruned++;
            }
            const Zones *splits = file->content.data->zones;
            if (splits)
                morsel.first_row += (int64_t)vector_integer(splits->row_count, morsel.split);
        }
    }
    if (scanner->is_remote && file_count)
        TRY(plan_downloads(scanner, scanner->files[file_count - 1].file));
    scan->files_read += file_count;
    const uint32_t split_count = scanner->morsels.count;
    if (split_count && may_cut_splits(scanner)) TRY(cut_last_splits(scanner));
    scanner->outranked_splits = 0;
    TRY(run_source(execution, scanner->morsels.count, scan_split, scanner, consumer));
    scan->row_groups_read += split_count - scanner->outranked_splits;
    scan->row_groups_pruned += scanner->outranked_splits;
    return STATUS_OK;
}

static Status note_columns(Scanner *scanner, const Expr *expr, PositionList *used)
{
    Arena *arena = scanner->execution->arena;
    Error *error = scanner->execution->error;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        TRY(note_columns(scanner, expr->arguments[i], used));
    }
    if (expr->kind != EXPR_COLUMN) return STATUS_OK;
    if (find_column(&scanner->inputs, expr->column) < 0)
        TRY(LIST_APPEND(arena, error, &scanner->inputs, expr));
    return LIST_APPEND(arena, error, used, (uint32_t)find_column(&scanner->inputs, expr->column));
}

/* NULL for an extra column that no file holds. */
static const Field *stored_field(const Source *source, uint32_t position)
{
    const uint32_t width = source->schema->field_count;
    if (position < width) return &source->schema->fields[position];
    return source->tracking && position >= width + SCAN_ROW_ID &&
                   position <= width + SCAN_ROW_VERSION
               ? &source->tracking[position - width - SCAN_ROW_ID]
               : NULL;
}

static Status locate_columns(Scanner *scanner)
{
    Execution *execution = scanner->execution;
    const Source *source = scanner->source;
    FieldList stored = {0};
    for (uint32_t i = 0; i < scanner->inputs.count; i++) {
        ScanColumn *column = &scanner->columns[i];
        column->position = scanner->inputs.items[i]->column - scanner->plan->first_column;
        column->stored = NOT_STORED;
        if (source_is_partition_column(source, column->position)) {
            NEED(column->partition_values = source_partition_values(
                     source, column->position, execution->arena, execution->error));
        } else if (stored_field(source, column->position)) {
            column->stored = stored.count;
            TRY(LIST_APPEND(execution->arena, execution->error, &stored,
                            *stored_field(source, column->position)));
        }
    }
    NEED(scanner->wanted = type_nested(TYPE_STRUCT, stored.items, stored.count, execution->arena,
                                       execution->error));
    return STATUS_OK;
}

static Status add_filter(Scanner *scanner, const Expr *const *exprs, uint32_t count,
                         const Sieve *sieve)
{
    Execution *execution = scanner->execution;
    ScanFilter filter = {.sieve = sieve};
    for (uint32_t i = 0; i < count; i++) {
        TRY(note_columns(scanner, exprs[i], &filter.columns));
    }
    NEED(filter.program = program_create(execution, &scanner->inputs, exprs, count));
    return LIST_APPEND(execution->arena, execution->error, &scanner->filters, filter);
}

static Status prepare(Scanner *scanner)
{
    Execution *execution = scanner->execution;
    const Plan *plan = scanner->plan;
    const ExprList *filters = &plan->scan.filters;
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        TRY(LIST_APPEND(execution->arena, execution->error, &scanner->inputs,
                        plan->outputs.items[i]));
    }
    for (uint32_t i = 0; i < filters->count; i++) {
        TRY(add_filter(scanner, &filters->items[i], 1, NULL));
    }
    for (const Sieve *sieve = execution->sieves; sieve; sieve = sieve->next) {
        if (sieve->scan != plan) continue;
        TRY(add_filter(scanner, sieve->keys.items, sieve->keys.count, sieve));
        if (sieve->ordered.count) scanner->top_sieve = sieve;
    }
    NEED(scanner->columns =
             ARENA_NEW(execution->arena, ScanColumn, scanner->inputs.count, execution->error));
    for (uint32_t i = 0; i < scanner->filters.count; i++) {
        const PositionList *used = &scanner->filters.items[i].columns;
        for (uint32_t j = 0; j < used->count; j++) {
            scanner->columns[used->items[j]].last_use = i;
        }
    }
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        scanner->columns[i].last_use = scanner->filters.count;
    }
    NEED(scanner->predicate = scan_predicate(execution->planner, plan));
    NEED(scanner->readers = worker_arenas(execution, execution->arena));
    scanner->is_remote = source_is_remote(execution->runtime, scanner->source);
    NEED(scanner->expecting = arena_child(execution->arena, execution->error));
    TRY(locate_columns(scanner));
    return page_filter_create(scanner->predicate, stored_position, scanner, execution->arena,
                              &scanner->page_filter, execution->error);
}

Status execute_scan(Execution *execution, Plan *plan, Operator *consumer)
{
    Scan *scan = &plan->scan;
    const uint32_t total = scan->source->zones->count;
    Scanner *scanner = NEW_OPERATOR(execution, Scanner);
    NEED(scanner);
    *scanner = (Scanner){execution, plan, scan->source};
    TRY(prepare(scanner));
    for (uint32_t file = 0; file < total; file++) {
        if (scan->chosen && !scan->chosen[file]) continue;
        execution->runtime->progress_total += source_file_size(scan->source, file);
    }

    /* The groups start small, as a LIMIT may be content with the first file. */
    uint32_t group_size = scanner->is_remote ? FIRST_REMOTE_FILES / 2 : execution->worker_count;
    for (uint32_t file = 0; file < total && wants_more(execution, consumer);) {
        group_size = MIN(2 * group_size, MOST_OPEN_FILES);
        uint32_t count = 0;
        for (; file < total && count < group_size; file++) {
            if (scan->chosen && !scan->chosen[file]) continue;
            OpenFile *slot = &scanner->files[count++];
            if (!slot->arena) NEED(slot->arena = arena_child(execution->arena, execution->error));
            arena_reset(slot->arena);
            *slot = (OpenFile){file, slot->arena};
        }
        TRY(scan_files(scanner, scan, count, consumer));
    }
    arena_release(scanner->expecting);
    return STATUS_OK;
}
