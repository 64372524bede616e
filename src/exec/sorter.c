/* When memory is short, a worker sorts its rows and writes them as a strand of small blocks, whose
 * first keys stay in memory. Those keys tell how many bytes lie below any bound. So instead of
 * merging the strands row by row, each chunk takes the rows between two bounds from all of them,
 * and is sorted again on all threads.
 *
 * A spilled key ends in the row's place in the input, which keeps the sort stable and lets a bound
 * fall between equal rows. */
#include "exec/sorter.h"

#include "column/builder.h"
#include "exec/radix_sort.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 96 << 10, PLACE_BYTES = 12, ENTRY_BYTES = 12 };

typedef struct {
    SpillBlock block;
    String first; /* Of the column that bounds apply to. */
} KeyedBlock;

typedef struct {
    Arena *arena;
    LIST(KeyedBlock) blocks;
    uint32_t next; /* The first block that may hold rows which no chunk has had. */
    Arena *loading;
    BatchList loaded;
} Strand;

struct Sorter {
    Execution *execution;
    uint32_t key_column;
    uint32_t bound_column;
    Collector *collector;
    atomic_size_t held;
    uint32_t *row_counts; /* Per worker, of those that it has spilled. */
    ScratchFile *file;

    pthread_mutex_t mutex; /* Guards these two while rows are added. */
    Arena *arena;
    LIST(Strand *) strands;

    bool has_begun;
    size_t room;
    Arena *chunk;
    LIST(const KeyedBlock *) in_order;
    uint32_t taken;
    const String
        *bounds[2]; /* The chunk's rows are from the first up to the second; NULL for none. */
};

Sorter *sorter_create(Execution *execution, uint32_t key_column, int32_t run_column)
{
    Arena *arena = execution->arena;
    Error *error = execution->error;
    Sorter *sorter = NEW_OPERATOR(execution, Sorter);
    if (!sorter) return NULL;
    *sorter = (Sorter){execution,
                       key_column,
                       run_column < 0 ? key_column : (uint32_t)run_column,
                       collector_create(execution, arena),
                       .row_counts = ARENA_NEW(arena, uint32_t, execution->worker_count, error),
                       .file = scratch_file_create(execution->runtime, arena, error),
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .arena = arena_child(arena, error),
                       .chunk = arena_child(arena, error)};
    return sorter->collector && sorter->row_counts && sorter->file && sorter->arena && sorter->chunk
               ? sorter
               : NULL;
}

Collector *sorter_collector(const Sorter *sorter)
{
    return sorter->collector;
}

Status sort_batches(Runtime *runtime, const BatchList *batches, uint32_t key_column, Arena *arena,
                    SortedRows *out, Error *error)
{
    TRY(concatenate(batches, runtime->pool, arena, &out->rows, error));
    NEED(out->order = radix_sort(runtime, out->rows.columns[key_column], arena, error));
    return STATUS_OK;
}

static Strand *add_strand(Sorter *sorter, Error *error)
{
    pthread_mutex_lock(&sorter->mutex);
    Strand *strand = ARENA_NEW(sorter->arena, Strand, 1, error);
    const bool is_added = strand && (strand->arena = arena_child(sorter->arena, error)) &&
                          LIST_APPEND(sorter->arena, error, &sorter->strands, strand) == STATUS_OK;
    pthread_mutex_unlock(&sorter->mutex);
    return is_added ? strand : NULL;
}

/* For each row of a pile, the rank of its morsel. */
static const uint64_t *rank_rows(const Pile *pile, Arena *arena, Error *error)
{
    uint64_t *ranks = ARENA_ARRAY(arena, uint64_t, pile->row_count, error);
    for (uint32_t i = 0, row = 0; ranks && i < pile->batches.count; i++) {
        for (uint32_t end = row + pile->batches.items[i].row_count; row < end; row++) {
            ranks[row] = pile->ranks.items[i];
        }
    }
    return ranks;
}

static const Vector *keys_with_places(const Vector *keys, const uint64_t *ranks,
                                      uint32_t first_number, Arena *arena, Error *error)
{
    size_t size = 0;
    for (uint32_t row = 0; row < keys->count; row++) {
        size += vector_text(keys, row).length + PLACE_BYTES;
    }
    Vector *result = vector_create(keys->type, keys->count, arena, error);
    char *out = result ? arena_allocate(arena, size, error) : NULL;
    for (uint32_t row = 0; out && row < keys->count; row++) {
        const Text key = vector_text(keys, row);
        const uint32_t number = __builtin_bswap32(first_number + keys->indices[row]);
        memcpy(out, key.data, key.length);
        store_uint64(out + key.length, __builtin_bswap64(ranks[keys->indices[row]]));
        memcpy(out + key.length + sizeof *ranks, &number, sizeof number);
        ((String *)result->values)[row] = string_view(out, key.length + PLACE_BYTES);
        out += key.length + PLACE_BYTES;
    }
    return out ? result : NULL;
}

static Status write_strand(Sorter *sorter, uint32_t worker, Arena *arena, Error *error)
{
    const Pile *pile = sorter->collector->piles[worker];
    SortedRows sorted;
    TRY(sort_batches(sorter->execution->runtime, &pile->batches, sorter->key_column, arena, &sorted,
                     error));
    const uint64_t *ranks = rank_rows(pile, arena, error);
    Strand *strand = ranks ? add_strand(sorter, error) : NULL;
    NEED(strand);
    const uint32_t count = sorted.rows.row_count;
    const uint32_t step =
        (uint32_t)MIN(pile->row_count * BLOCK_BYTES / pile->arena->size + 1, BATCH_ROWS);
    const ArenaMark mark = arena_mark(arena);
    for (uint32_t start = 0; start < count; start += step) {
        Batch rows;
        TRY(batch_select(&sorted.rows, sorted.order + start, MIN(step, count - start), arena, &rows,
                         error));
        const Vector **keys = &rows.columns[sorter->key_column];
        NEED(*keys = keys_with_places(*keys, ranks, sorter->row_counts[worker], arena, error));
        KeyedBlock keyed;
        TRY(spill_write(sorter->file, &rows, arena, &keyed.block, error));
        TRY(string_copy(vector_text(rows.columns[sorter->bound_column], 0), strand->arena,
                        &keyed.first, error));
        TRY(LIST_APPEND(strand->arena, error, &strand->blocks, keyed));
        arena_rewind(arena, mark);
    }
    sorter->row_counts[worker] += count;
    return STATUS_OK;
}

/* Narrow rows need more to be sorted than to be held, so each counts with its entry in the sort. */
static size_t pile_bytes(const Pile *pile)
{
    return pile->arena->size + pile->row_count * ENTRY_BYTES;
}

static Status spill_pile(void *context, size_t worker, Error *error)
{
    Sorter *sorter = context;
    Pile *pile = sorter->collector->piles[worker];
    if (pile->row_count == 0) return STATUS_OK;
    Arena arena = {.memory = pile->arena->memory};
    const Status status = write_strand(sorter, (uint32_t)worker, &arena, error);
    arena_release(&arena);
    sorter->held -= pile_bytes(pile);
    arena_release(pile->arena);
    pile_clear(pile);
    return status;
}

Status sorter_add(Sorter *sorter, Worker *worker, const Batch *rows)
{
    const Pile *pile = sorter->collector->piles[worker->index];
    const size_t before = pile_bytes(pile);
    TRY(push(&sorter->collector->step, worker, rows));
    sorter->held += pile_bytes(pile) - before;
    const size_t held = sorter->held;
    /* A worker with few rows leaves it to the others, or the strands would be short. */
    const bool has_share = pile_bytes(pile) >= held / (2 * sorter->execution->worker_count);
    return has_share && memory_is_short(sorter->execution, held)
               ? spill_pile(sorter, worker->index, worker->error)
               : STATUS_OK;
}

static int compare_blocks(const void *left, const void *right)
{
    return string_compare(&(*(const KeyedBlock *const *)left)->first,
                          &(*(const KeyedBlock *const *)right)->first);
}

static Status order_blocks(Sorter *sorter)
{
    Execution *execution = sorter->execution;
    TRY(parallel_for(execution->runtime->pool, execution->worker_count, spill_pile, sorter,
                     execution->error));
    for (uint32_t i = 0; i < sorter->strands.count; i++) {
        const Strand *strand = sorter->strands.items[i];
        for (uint32_t j = 0; j < strand->blocks.count; j++) {
            TRY(LIST_APPEND(sorter->arena, execution->error, &sorter->in_order,
                            &strand->blocks.items[j]));
        }
    }
    qsort(sorter->in_order.items, sorter->in_order.count, sizeof(const KeyedBlock *),
          compare_blocks);
    return STATUS_OK;
}

void sorter_leave_room(Sorter *sorter, size_t bytes)
{
    sorter->room = bytes;
}

static void move_bounds(Sorter *sorter)
{
    /* A sorted chunk takes over twice the size of its blocks. */
    const size_t most = memory_allowance(sorter->execution);
    const size_t allowance = most - MIN(sorter->room / 2, most / 3 * 2);
    const KeyedBlock *const *blocks = sorter->in_order.items;
    sorter->bounds[0] = sorter->bounds[1];
    sorter->bounds[1] = NULL;
    for (size_t size = 0; sorter->taken < sorter->in_order.count; sorter->taken++) {
        const KeyedBlock *block = blocks[sorter->taken];
        if (size >= allowance && !string_equal(&block->first, &blocks[sorter->taken - 1]->first)) {
            sorter->bounds[1] = &block->first;
            return;
        }
        size += block->block.size;
    }
}

/* How many of a block's rows lie below a bound. */
static uint32_t count_below(const Vector *column, const String *bound)
{
    uint32_t low = 0, high = column->count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (string_compare(vector_value(column, middle), bound) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Of a block that may reach past the bounds, only a copy of the rows between them is kept. */
static Status load_edge(const Sorter *sorter, Strand *strand, SpillBlock block, Arena *scratch,
                        Error *error)
{
    Batch rows;
    TRY(spill_read(sorter->file, block, scratch, &rows, error));
    const Vector *column = rows.columns[sorter->bound_column];
    const uint32_t start = sorter->bounds[0] ? count_below(column, sorter->bounds[0]) : 0;
    const uint32_t end =
        sorter->bounds[1] ? count_below(column, sorter->bounds[1]) : rows.row_count;
    if (start == end) return STATUS_OK;
    TRY(batch_slice(&rows, start, end - start, scratch, &rows, error));
    return batch_list_append_copy(&strand->loaded, &rows, strand->loading, error);
}

static bool starts_in_chunk(const Sorter *sorter, const Strand *strand, uint32_t block)
{
    return block < strand->blocks.count &&
           (!sorter->bounds[1] ||
            string_compare(&strand->blocks.items[block].first, sorter->bounds[1]) < 0);
}

static Status load_strand(void *context, size_t index, Error *error)
{
    const Sorter *sorter = context;
    Strand *strand = sorter->strands.items[index];
    const uint32_t first = strand->next;
    for (uint32_t i = first; starts_in_chunk(sorter, strand, i); i++) {
        const SpillBlock block = strand->blocks.items[i].block;
        strand->next = i;
        if (i == first || !starts_in_chunk(sorter, strand, i + 1)) {
            Arena scratch = {.memory = strand->arena->memory};
            const Status status = load_edge(sorter, strand, block, &scratch, error);
            arena_release(&scratch);
            TRY(status);
        } else {
            /* In a piece of its own size, since there may be hundreds of strands. */
            Arena *piece = arena_child(strand->loading, error);
            Batch rows;
            NEED(piece);
            TRY(spill_read(sorter->file, block, piece, &rows, error));
            TRY(LIST_APPEND(strand->loading, error, &strand->loaded, rows));
        }
    }
    return STATUS_OK;
}

static Status load_chunk(Sorter *sorter, BatchList *out)
{
    Execution *execution = sorter->execution;
    move_bounds(sorter);
    for (uint32_t i = 0; i < sorter->strands.count; i++) {
        Strand *strand = sorter->strands.items[i];
        strand->loaded = (BatchList){0};
        NEED(strand->loading = arena_child(sorter->chunk, execution->error));
    }
    TRY(parallel_for(execution->runtime->pool, sorter->strands.count, load_strand, sorter,
                     execution->error));
    for (uint32_t i = 0; i < sorter->strands.count; i++) {
        const BatchList *loaded = &sorter->strands.items[i]->loaded;
        for (uint32_t j = 0; j < loaded->count; j++) {
            TRY(LIST_APPEND(sorter->chunk, execution->error, out, loaded->items[j]));
        }
    }
    return STATUS_OK;
}

/* The rows of the next chunk, not yet in order. */
static Status next_batches(Sorter *sorter, BatchList *out)
{
    Execution *execution = sorter->execution;
    const bool has_spilled = sorter->strands.count > 0;
    arena_release(sorter->chunk);
    *out = (BatchList){0};
    if (!sorter->has_begun) {
        TRY(has_spilled
                ? order_blocks(sorter)
                : collector_batches(sorter->collector, sorter->chunk, out, execution->error));
    }
    sorter->has_begun = true;
    return sorter->taken < sorter->in_order.count ? load_chunk(sorter, out) : STATUS_OK;
}

Status sorter_next(Sorter *sorter, SortedRows *out)
{
    Execution *execution = sorter->execution;
    BatchList batches;
    *out = (SortedRows){0};
    TRY(next_batches(sorter, &batches));
    if (batches.count == 0) return STATUS_OK;
    TRY(sort_batches(execution->runtime, &batches, sorter->key_column, sorter->chunk, out,
                     execution->error));
    String *keys = out->rows.columns[sorter->key_column]->values;
    for (uint32_t row = 0; sorter->strands.count && row < out->rows.row_count; row++) {
        keys[row] = string_view(string_text(&keys[row]).data, keys[row].length - PLACE_BYTES);
    }
    return STATUS_OK;
}

Status sorter_next_in_place(Sorter *sorter, OrderedRows *out)
{
    Runtime *runtime = sorter->execution->runtime;
    Error *error = sorter->execution->error;
    BatchList batches;
    *out = (OrderedRows){0};
    TRY(next_batches(sorter, &batches));
    if (batches.count == 0) return STATUS_OK;
    NEED(out->rows = joined_rows_create(&batches, sorter->chunk, error));
    const Vector *keys =
        joined_rows_column(out->rows, sorter->key_column, runtime->pool, sorter->chunk, error);
    NEED(keys && (out->order = radix_sort(runtime, keys, sorter->chunk, error)));
    out->count = keys->count;
    return STATUS_OK;
}
