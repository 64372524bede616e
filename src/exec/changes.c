/* New rows stream into the table's writer. Changes to old rows are sorted by their place, with just
 * the columns that they need, and are applied once the plan has ended, as many at a time as fit in
 * memory. A row that moves is both. */
#include "exec/changes.h"

#include "base/system.h"
#include "column/value_text.h"
#include "exec/sorter.h"
#include "exec/table_writer.h"

#include <assert.h>

/* A row's file and position as a sort key. Big-endian, they just fit in the view of a string, and
 * so take the place of their two columns. */
typedef struct {
    uint32_t file;
    int64_t position;
} Place;

static String encode_place(Place place)
{
    const uint32_t file = __builtin_bswap32(place.file);
    const uint64_t position = __builtin_bswap64((uint64_t)place.position);
    String key = {.length = sizeof file + sizeof position};
    memcpy(key.bytes, &file, sizeof file);
    memcpy(key.bytes + sizeof file, &position, sizeof position);
    return key;
}

static Place decode_place(const String *key)
{
    return (Place){__builtin_bswap32(load_uint32(key->bytes)),
                   (int64_t)__builtin_bswap64(load_uint64(key->bytes + sizeof(uint32_t)))};
}

/* The first columns of a sorted change. Those of CHANGE_VALUES follow, if they are needed. */
enum { KEPT_PLACE, KEPT_CLAUSE, KEPT_MOVES, KEPT_VALUES };

typedef struct {
    Operator step; /* Its `next` is the table's writer. */
    Change *change;
    Operator *feed_writer;
    ColumnMap new_row;
    ColumnMap kept; /* What is sorted of a change to an old row. */
    Sorter *changes;
    atomic_uint_fast64_t change_count;
    atomic_uint_fast64_t *inserted; /* Per clause. */
} Router;

static Status pick_rows(Worker *worker, const Batch *batch, ColumnMap columns, const uint32_t *rows,
                        uint32_t count, Batch *out)
{
    return column_map_apply(columns, worker, batch, count == batch->row_count ? NULL : rows, count,
                            out);
}

static Status keep_changes(Router *router, Worker *worker, const Batch *batch, const uint32_t *rows,
                           uint32_t count)
{
    if (count == 0) return STATUS_OK;
    const Vector *files =
        vector_flatten(batch->columns[CHANGE_FILE], worker->scratch, worker->error);
    const Vector *positions =
        vector_flatten(batch->columns[CHANGE_POSITION], worker->scratch, worker->error);
    Vector *places = vector_create(type_of(TYPE_BINARY), count, worker->scratch, worker->error);
    NEED(files && positions && places);
    for (uint32_t i = 0; i < count; i++) {
        ((String *)places->values)[i] =
            encode_place((Place){((const uint32_t *)files->values)[rows[i]],
                                 ((const int64_t *)positions->values)[rows[i]]});
    }
    Batch kept;
    TRY(pick_rows(worker, batch, router->kept, rows, count, &kept));
    kept.columns[KEPT_PLACE] = places;
    router->change_count += count;
    return sorter_add(router->changes, worker, &kept);
}

/* Rows of the change feed: the table's columns, taken from `first_column` on, and their kind. */
typedef struct {
    const Batch *batch;
    uint32_t first_column;
    uint32_t width;
    const uint32_t *rows;
    const char *change_type;
} FeedRows;

static Status make_feed_rows(void *source, Worker *worker, uint64_t start, uint32_t count,
                             Batch *out)
{
    const FeedRows *feed = source;
    TRY(new_batch(worker, count, feed->width + 1, out));
    for (uint32_t i = 0; i < feed->width; i++) {
        NEED(out->columns[i] =
                 vector_select(feed->batch->columns[feed->first_column + i], feed->rows + start,
                               count, worker->scratch, worker->error));
    }
    const Vector *type = vector_of_text(type_of(TYPE_STRING), text_of(feed->change_type),
                                        worker->scratch, worker->error);
    NEED(out->columns[feed->width] = vector_repeat(type, 0, count, worker->scratch, worker->error));
    return STATUS_OK;
}

static Status route(Operator *self, Worker *worker, const Batch *batch)
{
    Router *router = (Router *)self;
    const Change *change = router->change;
    const Vector *clauses =
        vector_flatten(batch->columns[CHANGE_CLAUSE], worker->scratch, worker->error);
    const Vector *moves =
        vector_flatten(batch->columns[CHANGE_MOVES], worker->scratch, worker->error);
    uint32_t *new_rows = ARENA_ARRAY(worker->scratch, uint32_t, batch->row_count, worker->error);
    uint32_t *old_rows = ARENA_ARRAY(worker->scratch, uint32_t, batch->row_count, worker->error);
    uint32_t *inserts = ARENA_ARRAY(worker->scratch, uint32_t, batch->row_count, worker->error);
    uint32_t *counts = ARENA_NEW(worker->scratch, uint32_t, change->clause_count, worker->error);
    NEED(clauses && moves && new_rows && old_rows && inserts && counts);
    uint32_t new_count = 0;
    uint32_t old_count = 0;
    for (uint32_t row = 0; row < batch->row_count; row++) {
        const int32_t clause = ((const int32_t *)clauses->values)[row];
        const bool is_insert = change->effects[clause] == EFFECT_INSERT;
        new_rows[new_count] = row;
        old_rows[old_count] = row;
        inserts[row - old_count] = row;
        new_count += is_insert || ((const uint8_t *)moves->values)[row];
        old_count += !is_insert;
        counts[clause] += is_insert;
    }
    for (uint32_t i = 0; i < change->clause_count; i++) {
        router->inserted[i] += counts[i];
    }
    if (change->feed) {
        FeedRows feed = {batch, CHANGE_VALUES, change->table->schema->field_count, inserts,
                         "insert"};
        Batch rows;
        TRY(make_feed_rows(&feed, worker, 0, batch->row_count - old_count, &rows));
        TRY(push(router->feed_writer, worker, &rows));
    }
    Batch written;
    TRY(pick_rows(worker, batch, router->new_row, new_rows, new_count, &written));
    TRY(push(self->next, worker, &written));
    return keep_changes(router, worker, batch, old_rows, old_count);
}

static Status prepare_router(Execution *execution, const Plan *plan, Change *change, Router *router)
{
    Arena *arena = execution->arena;
    const uint32_t width = change->files->row_width;
    uint32_t *new_row = ARENA_NEW(arena, uint32_t, width, execution->error);
    uint32_t *kept = ARENA_NEW(arena, uint32_t, plan->outputs.count, execution->error);
    NEED(new_row && kept);
    kept[KEPT_PLACE] = CHANGE_POSITION;
    kept[KEPT_CLAUSE] = CHANGE_CLAUSE;
    kept[KEPT_MOVES] = CHANGE_MOVES;
    uint32_t kept_count = KEPT_VALUES;
    for (uint32_t i = CHANGE_VALUES; i < plan->outputs.count; i++) {
        const bool is_new_value = i < CHANGE_VALUES + width;
        if (is_new_value) new_row[i - CHANGE_VALUES] = i;
        if (!is_new_value || change->feed || change->updated_columns[i - CHANGE_VALUES])
            kept[kept_count++] = i;
    }
    *router = (Router){
        .step = {route, table_writer_create(execution, change->files)},
        .change = change,
        .new_row = {width, new_row},
        .kept = {kept_count, kept},
        .changes = sorter_create(execution, KEPT_PLACE, -1),
        .inserted = ARENA_NEW(arena, atomic_uint_fast64_t, change->clause_count, execution->error)};
    if (change->feed) NEED(router->feed_writer = table_writer_create(execution, change->feed));
    return router->step.next && router->changes && router->inserted ? STATUS_OK : STATUS_FAILED;
}

/* One chunk of the changes to old rows. */
typedef struct {
    Execution *execution;
    Change *change;
    Arena *arena;
    SortedRows sorted;
    TableChanges listed;
    PositionList deleted, updated; /* Rows of `sorted`, if there is a change feed. */
} OldRows;

static Status fail_repeated_row(const OldRows *old, uint32_t row)
{
    Error *error = old->execution->error;
    const ExprList *key = &old->change->key;
    const Batch *rows = &old->sorted.rows;
    Buffer *text = buffer_create(old->arena, error);
    NEED(text);
    for (uint32_t i = 0; i < key->count; i++) {
        buffer_printf(text, "%s%s = ", i ? ", " : " with ", key->items[i]->name);
        format_value(rows->columns[rows->column_count - key->count + i], row,
                     old->execution->runtime->time_zone, text);
    }
    error_set(error, ERROR_DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE,
              "several source rows match the table's row%.*s, so it is unclear how to change it",
              TEXT_ARGUMENT(buffer_text(text)));
    error_hint(error, "Keep one source row for each key.");
    return STATUS_FAILED;
}

/* Counts the changes, and leaves out those that change nothing. `*last` is the place of the change
 * before, which may have been in another chunk. */
static Status list_changes(OldRows *old, Place *last)
{
    Arena *arena = old->arena;
    Error *error = old->execution->error;
    Change *change = old->change;
    const Batch *rows = &old->sorted.rows;
    RowChange *next = ARENA_ARRAY(arena, RowChange, rows->row_count, error);
    NEED(next);
    const String *places = rows->columns[KEPT_PLACE]->values;
    const int32_t *clauses = rows->columns[KEPT_CLAUSE]->values;
    const uint8_t *moves = rows->columns[KEPT_MOVES]->values;
    FileChanges *current = NULL;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        const uint32_t row = old->sorted.order[i];
        const Place place = decode_place(&places[row]);
        if (place.file == last->file && place.position == last->position) {
            if (change->allows_repeats) continue;
            return fail_repeated_row(old, row);
        }
        *last = place;
        const Effect effect = change->effects[clauses[row]];
        change->row_counts[clauses[row]]++;
        if (effect == EFFECT_NONE) continue;
        if (!current || current->file != place.file) {
            TRY(LIST_APPEND(arena, error, &old->listed.files, (FileChanges){place.file, 0, next}));
            current = &old->listed.files.items[old->listed.files.count - 1];
        }
        *next++ = (RowChange){place.position, row, effect == EFFECT_DELETE || moves[row]};
        current->count++;
        PositionList *feed_rows = effect == EFFECT_DELETE ? &old->deleted : &old->updated;
        if (change->feed) TRY(LIST_APPEND(arena, error, feed_rows, row));
    }
    return STATUS_OK;
}

/* From the listed changes, so that a row which several source rows delete is recorded once. */
static Status feed_old_rows(const OldRows *old, Operator *writer)
{
    const uint32_t width = old->change->table->schema->field_count;
    const uint32_t old_row = KEPT_VALUES + old->change->files->row_width;
    FeedRows deletes = {&old->sorted.rows, old_row, width, old->deleted.items, "delete"};
    FeedRows before = {&old->sorted.rows, old_row, width, old->updated.items, "update_preimage"};
    FeedRows after = {&old->sorted.rows, KEPT_VALUES, width, old->updated.items,
                      "update_postimage"};
    TRY(run_rows(old->execution, old->deleted.count, make_feed_rows, &deletes, writer));
    TRY(run_rows(old->execution, old->updated.count, make_feed_rows, &before, writer));
    return run_rows(old->execution, old->updated.count, make_feed_rows, &after, writer);
}

static Status find_updated_values(const Router *router, OldRows *old)
{
    const Vector **values =
        ARENA_NEW(old->arena, const Vector *, router->new_row.count, old->execution->error);
    NEED(old->listed.values = values);
    for (uint32_t i = KEPT_VALUES; i < router->kept.count; i++) {
        const uint32_t column = router->kept.positions[i] - CHANGE_VALUES;
        if (column < router->new_row.count && old->change->updated_columns[column])
            values[column] = old->sorted.rows.columns[i];
    }
    return STATUS_OK;
}

static Status change_old_rows(Execution *execution, const Router *router)
{
    Error *error = execution->error;
    Change *change = router->change;
    FileEditor editor = {change->table, change->files, change->uses_vectors, execution->arena,
                         &change->removal};
    Arena *arena = arena_child(execution->arena, error);
    NEED(arena);
    /* Threads decode and encode row groups beside the chunk, and the feed's writer fills up. */
    const size_t row_groups = change->files->row_group_bytes * execution->worker_count;
    sorter_leave_room(router->changes, change->feed ? 3 * row_groups : row_groups);
    Place last = {.position = -1};
    for (uint64_t left = router->change_count;;) {
        OldRows old = {execution, change, arena};
        TRY(sorter_next(router->changes, &old.sorted));
        if (old.sorted.rows.row_count == 0) {
            assert(left == 0);
            return STATUS_OK;
        }
        left -= old.sorted.rows.row_count;
        old.listed.has_more = left > 0;
        TRY(find_updated_values(router, &old));
        TRY(list_changes(&old, &last));
        if (change->feed) TRY(feed_old_rows(&old, router->feed_writer));
        TRY(edit_files(&editor, &old.listed, error));
        arena_release(arena);
    }
}

Status execute_change(Execution *execution, Plan *plan, Change *change)
{
    const int64_t start = clock_steady_nanos();
    Router router;
    TRY(prepare_router(execution, plan, change, &router));
    TRY(execute(execution, plan, &router.step));
    change->scan_nanos = clock_steady_nanos() - start;
    for (uint32_t i = 0; i < change->clause_count; i++) {
        change->row_counts[i] += router.inserted[i];
    }
    TRY(change_old_rows(execution, &router));
    if (change->feed) TRY(table_writer_finish(router.feed_writer));
    return table_writer_finish(router.step.next);
}
