/* scan_rows.c: reads one morsel of a scan, a window of rows at a time.
 *
 * Windows that the page indexes rule out are passed over. Within a window the filters run one by
 * one, and a column is decoded only when it is first needed, and only for the rows that are left by
 * then. */
#include "exec/column_cache.h"
#include "exec/scanner.h"

enum { LONGEST_REST = 64 };

/* How many windows a sieve sits out. That doubles each time it drops too little. */
typedef struct {
    uint32_t left, length;
} Rest;

/* The rows of a window that are still in the running. */
typedef struct {
    const Morsel *morsel;
    SplitReader *reader;
    Rest *rests; /* For each filter. */
    int64_t first_row;
    const uint32_t *rows; /* NULL while that is all of them. */
    Batch batch;
} RowWindow;

static const Vector *row_positions(const RowWindow *window, Worker *worker)
{
    const uint32_t count = window->batch.row_count;
    Vector *positions = vector_create(type_of(TYPE_BIGINT), count, worker->scratch, worker->error);
    for (uint32_t i = 0; positions && i < count; i++) {
        ((int64_t *)positions->values)[i] =
            window->first_row + (window->rows ? window->rows[i] : i);
    }
    return positions;
}

static Status load_column(const Scanner *scanner, Worker *worker, RowWindow *window, uint32_t index)
{
    const Vector **out = &window->batch.columns[index];
    if (*out) return STATUS_OK;
    const ScanColumn *column = &scanner->columns[index];
    const uint32_t count = window->batch.row_count;
    const uint32_t file = window->morsel->file->file;
    Arena *scratch = worker->scratch;
    if (column->stored != NOT_STORED) {
        return source_file_decode(&window->morsel->file->content, window->reader, column->stored,
                                  (WindowRows){window->first_row, window->rows, count}, scratch,
                                  out, worker->error);
    }
    if (column->partition_values) {
        *out = vector_repeat(column->partition_values, file, count, scratch, worker->error);
    } else if (column->position == scanner->source->schema->field_count + SCAN_FILE) {
        const Vector *number = vector_of_integer(type_of(TYPE_INT), file, scratch, worker->error);
        *out = vector_repeat(number, 0, count, scratch, worker->error);
    } else if (column->position == scanner->source->schema->field_count + SCAN_POSITION) {
        *out = row_positions(window, worker);
    } else if (column->position == scanner->source->schema->field_count + SCAN_METADATA) {
        *out = source_metadata(scanner->source, file, scanner->inputs.items[index]->type,
                               row_positions(window, worker), scratch, worker->error);
    } else {
        *out = vector_of_nulls(type_of(TYPE_BIGINT), count, scratch, worker->error);
    }
    return *out ? STATUS_OK : STATUS_FAILED;
}

static Status sift(const ScanFilter *filter, Worker *worker, const Batch *batch, Rest *rest,
                   const uint32_t **passed, uint32_t *count)
{
    const Sieve *sieve = filter->sieve;
    uint32_t *rows = ARENA_ARRAY(worker->scratch, uint32_t, batch->row_count, worker->error);
    NEED(*passed = rows);
    Batch keys;
    TRY(program_project(filter->program, worker, batch, &keys));
    TRY(sieve->select(sieve->owner, worker, &keys, rows, count));
    const bool pays = *count * UINT64_C(100) <= (uint64_t)batch->row_count * sieve->most_percent;
    rest->left = rest->length = pays ? 0 : MIN(2 * rest->length + 1, LONGEST_REST);
    return STATUS_OK;
}

static Status apply_filter(const Scanner *scanner, Worker *worker, RowWindow *window,
                           uint32_t index)
{
    const ScanFilter *filter = &scanner->filters.items[index];
    Rest *rest = &window->rests[index];
    if (rest->left) {
        rest->left--;
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < filter->columns.count; i++) {
        TRY(load_column(scanner, worker, window, filter->columns.items[i]));
    }
    Batch *batch = &window->batch;
    const uint32_t *passed;
    uint32_t count;
    TRY(filter->sieve ? sift(filter, worker, batch, rest, &passed, &count)
                      : program_select(filter->program, worker, batch, &passed, &count));
    if (count == batch->row_count) return STATUS_OK;
    batch->row_count = count;
    for (uint32_t i = 0; count && i < batch->column_count; i++) {
        if (scanner->columns[i].last_use <= index) batch->columns[i] = NULL;
        if (!batch->columns[i]) continue;
        NEED(batch->columns[i] =
                 vector_select(batch->columns[i], passed, count, worker->scratch, worker->error));
    }
    if (window->rows) {
        uint32_t *rows = ARENA_ARRAY(worker->scratch, uint32_t, count, worker->error);
        NEED(rows);
        gather_values(rows, window->rows, sizeof *rows, passed, count);
        passed = rows;
    }
    window->rows = passed;
    return STATUS_OK;
}

static Status scan_window(const Scanner *scanner, Worker *worker, RowWindow *window,
                          Operator *consumer)
{
    const Plan *plan = scanner->plan;
    for (uint32_t i = 0; i < scanner->filters.count; i++) {
        TRY(apply_filter(scanner, worker, window, i));
        if (window->batch.row_count == 0) return STATUS_OK;
    }
    window->batch.column_count = plan->outputs.count;
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        TRY(load_column(scanner, worker, window, i));
    }
    return push(consumer, worker, &window->batch);
}

Status scan_morsel_rows(const Scanner *scanner, Worker *worker, const Morsel *morsel,
                        Operator *consumer)
{
    const DataFile *data = morsel->file->content.data;
    Arena *arena = scanner->readers[worker->index];
    SplitReader *reader;
    TRY(data->read_split(data, morsel->split, arena, &reader, worker->error));
    TRY(column_cache_wrap(scanner->execution->runtime->column_cache, &morsel->file->content,
                          morsel->split, arena, &reader, worker->error));
    Stretches stretches = {0};
    if (!morsel->file->content.change) {
        TRY(page_filter_apply(scanner->execution->runtime, &scanner->page_filter, data,
                              morsel->split, arena, &stretches, worker->error));
    }
    Rest *rests = ARENA_NEW(arena, Rest, scanner->filters.count, worker->error);
    NEED(rests);
    const ArenaMark mark = arena_mark(worker->scratch);
    int64_t first_row = morsel->first_row;
    for (bool more = true; more && first_row - morsel->first_row < morsel->end;) {
        uint32_t count;
        TRY(reader->advance(reader, worker->scratch, &count, worker->error));
        if (count == 0) break;
        WindowRows live = {first_row, NULL, count};
        const int64_t place = first_row - morsel->first_row;
        if (place < morsel->start || !stretches_may_match(&stretches, place, count)) live.count = 0;
        TRY(source_file_skip_deleted(&morsel->file->content, &live, worker->scratch,
                                     worker->error));
        RowWindow window = {morsel, reader, rests, first_row, live.rows};
        TRY(new_batch(worker, live.count, scanner->inputs.count, &window.batch));
        if (live.count) TRY(scan_window(scanner, worker, &window, consumer));
        TRY(next_batch(scanner->execution, worker, mark, consumer, &more));
        first_row += count;
    }
    arena_reset(arena);
    return STATUS_OK;
}
