#include "exec/table_writer.h"

#include "column/builder.h"
#include "exec/collector.h"
#include "exec/partition_finder.h"
#include "exec/radix_sort.h"
#include "exec/sort_key.h"
#include "exec/sorter.h"

enum {
    MOST_WAITING_BYTES = 192 << 20,

    /* Two writers and the rest of a statement stay under 256. */
    MOST_OPEN_FILES = 116 - MOST_CLOSING_FILES,
};

typedef struct {
    Operator step;
    Execution *execution;
    TableFiles *files;
    Collector *staging;
    PartitionOutput *output;
    PartitionFinder *finder;
    size_t most_waiting_bytes;
    uint32_t most_open_files;
    Sorter *sorter; /* Of the stored columns, and then the partition's number and its sort key. */
    atomic_bool is_sorting;
} TableWriter;

static Status stored_columns(const TableWriter *writer, Worker *worker, const Batch *rows,
                             Batch *out)
{
    const PositionList *stored = &writer->files->stored_columns;
    return column_map_apply((ColumnMap){stored->count, stored->items}, worker, rows, NULL,
                            rows->row_count, out);
}

static Status sort_rows(TableWriter *writer, Worker *worker, const Batch *stored,
                        const Vector *numbers)
{
    const uint32_t width = stored->column_count;
    Batch rows;
    TRY(new_batch(worker, stored->row_count, width + 2, &rows));
    memcpy(rows.columns, stored->columns, width * sizeof(const Vector *));
    NEED(rows.columns[width] = numbers);
    NEED(rows.columns[width + 1] = sort_keys_encode(&(Batch){rows.row_count, 1, &numbers}, NULL,
                                                    worker->scratch, worker->error));
    return sorter_add(writer->sorter, worker, &rows);
}

static Status sort_partition_rows(TableWriter *writer, Worker *worker, const Partition *partition,
                                  const Batch *stored)
{
    const Vector *number =
        vector_of_value(type_of(TYPE_INT), &partition->number, worker->scratch, worker->error);
    return sort_rows(writer, worker, stored,
                     vector_repeat(number, 0, stored->row_count, worker->scratch, worker->error));
}

static Status sort_waiting_rows(TableWriter *writer, Worker *worker, Partition *partition)
{
    const ArenaMark mark = arena_mark(worker->scratch);
    Arena arena;
    const BatchList waiting = partition_take_waiting(partition, &arena);
    Batch rows;
    Status status = concatenate(&waiting, NULL, &arena, &rows, worker->error);
    if (status == STATUS_OK && rows.row_count)
        status = sort_partition_rows(writer, worker, partition, &rows);
    arena_release(&arena);
    arena_rewind(worker->scratch, mark);
    return status;
}

static Status begin_sorting(TableWriter *writer, Worker *worker)
{
    if (atomic_exchange(&writer->is_sorting, true)) return STATUS_OK;
    const PartitionList partitions = partitions_so_far(writer->finder);
    for (uint32_t i = 0; i < partitions.count; i++) {
        TRY(sort_waiting_rows(writer, worker, partitions.items[i]));
    }
    return STATUS_OK;
}

static Partition *fullest_partition(const PartitionList *partitions)
{
    Partition *fullest = partitions->items[0];
    for (uint32_t i = 1; i < partitions->count; i++) {
        if (partitions->items[i]->waiting_bytes > fullest->waiting_bytes)
            fullest = partitions->items[i];
    }
    return fullest;
}

/* Keeps the waiting rows and the open files within their bounds. */
static Status make_room(TableWriter *writer, Worker *worker)
{
    if (writer->output->open_files > writer->most_open_files) return begin_sorting(writer, worker);
    while (!writer->is_sorting) {
        const size_t waiting = writer->output->waiting_bytes;
        /* Their arenas grow by doubling, so the rows hold up to twice their size. */
        const bool is_short = memory_is_short(writer->execution, 2 * waiting);
        if (!is_short && waiting <= writer->most_waiting_bytes) break;
        const PartitionList partitions = partitions_so_far(writer->finder);
        if (partitions.count > writer->most_open_files)
            return is_short ? begin_sorting(writer, worker) : STATUS_OK;
        TRY(partition_write_waiting(fullest_partition(&partitions), worker->error));
    }
    return STATUS_OK;
}

static Status split_and_add(TableWriter *writer, Worker *worker, const BatchList *staged)
{
    Arena *arena = worker->scratch;
    Error *error = worker->error;
    Batch all;
    TRY(concatenate(staged, NULL, arena, &all, error));
    const Vector *numbers = partitions_of_rows(writer->finder, worker, &all);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, all.row_count, error);
    NEED(numbers && order);
    const PartitionList partitions = partitions_so_far(writer->finder);
    const uint32_t *starts =
        sort_by_bucket(numbers->values, all.row_count, partitions.count, order, arena, error);
    NEED(starts);
    TRY(stored_columns(writer, worker, &all, &all));
    const ArenaMark mark = arena_mark(arena);
    uint32_t done = 0;
    for (uint32_t i = 0; i < partitions.count && !writer->is_sorting; done = starts[++i]) {
        if (starts[i + 1] == done) continue;
        Batch part;
        TRY(batch_select(&all, order + done, starts[i + 1] - done, arena, &part, error));
        TRY(partition_add(partitions.items[i], &(BatchList){&part, 1}, NULL, error));
        TRY(make_room(writer, worker));
        arena_rewind(arena, mark);
    }
    for (uint32_t count; done < all.row_count; done += count) {
        count = MIN(all.row_count - done, BATCH_ROWS);
        Batch rest;
        TRY(batch_select(&all, order + done, count, arena, &rest, error));
        TRY(sort_rows(writer, worker, &rest,
                      vector_select(numbers, order + done, count, arena, error)));
        arena_rewind(arena, mark);
    }
    return STATUS_OK;
}

/* `owner` may be NULL; see partition_add. */
static Status add_staged_rows(TableWriter *writer, Worker *worker, const BatchList *staged,
                              Arena *owner)
{
    if (staged->count == 0) return STATUS_OK;
    if (partition_key_count(writer->files) > 0) return split_and_add(writer, worker, staged);
    /* The positions ascend, so the columns can close up in place. */
    const PositionList *stored = &writer->files->stored_columns;
    for (uint32_t index = 0; index < staged->count; index++) {
        Batch *batch = &staged->items[index];
        batch->column_count = stored->count;
        for (uint32_t i = 0; i < stored->count; i++) {
            batch->columns[i] = batch->columns[stored->items[i]];
        }
    }
    return partition_add(partitions_so_far(writer->finder).items[0], staged, owner, worker->error);
}

static Status flush_if_above(TableWriter *writer, Worker *worker, uint64_t row_count)
{
    Pile *pile = writer->staging->piles[worker->index];
    if (pile->row_count < row_count && pile->arena->size < writer->files->row_group_bytes)
        return STATUS_OK;
    TRY(add_staged_rows(writer, worker, &pile->batches, pile->arena));
    if (writer->is_sorting) arena_release(pile->arena);
    pile_clear(pile);
    return STATUS_OK;
}

static Status stage_rows(Operator *self, Worker *worker, const Batch *batch)
{
    TableWriter *writer = (TableWriter *)self;
    if (writer->is_sorting) {
        TRY(flush_if_above(writer, worker, 0));
        Batch stored;
        TRY(stored_columns(writer, worker, batch, &stored));
        return sort_rows(writer, worker, &stored,
                         partitions_of_rows(writer->finder, worker, batch));
    }
    TRY(push(&writer->staging->step, worker, batch));
    return flush_if_above(writer, worker, ROW_GROUP_ROWS + LEAST_ROW_GROUP_ROWS);
}

/* Row groups end with morsels where they can, so that each holds neighbouring rows of the input and
 * its statistics stay narrow. */
static Status end_morsel(Operator *self, Worker *worker)
{
    return flush_if_above((TableWriter *)self, worker, LEAST_ROW_GROUP_ROWS);
}

Operator *table_writer_create(Execution *execution, TableFiles *files)
{
    Error *error = execution->error;
    TableWriter *writer = NEW_OPERATOR(execution, TableWriter);
    if (!writer) return NULL;
    *writer = (TableWriter){.step = {stage_rows, .end_morsel = end_morsel},
                            .execution = execution,
                            .files = files,
                            .staging = collector_create(execution, execution->arena)};
    writer->sorter = sorter_create(execution, files->stored_columns.count + 1, -1);
    writer->output = partition_output_create(files, execution->arena, error);
    if (!writer->staging || !writer->sorter || !writer->output) return NULL;
    const size_t share = files->thread_bytes * execution->worker_count;
    writer->most_waiting_bytes = MIN(2 * share, (size_t)MOST_WAITING_BYTES);
    writer->most_open_files =
        (uint32_t)MIN(MAX(share / files->open_file_bytes, 1), (size_t)MOST_OPEN_FILES);
    writer->finder = partition_finder_create(execution, files, writer->output);
    return writer->finder ? &writer->step : NULL;
}

/* A chunk of sorted rows. It ends the partitions from `first` up to `end`, and may begin the next.
 */
typedef struct {
    TableWriter *writer;
    SortedRows sorted;
    uint32_t first, end;
} Chunk;

static uint32_t partition_at(const SortedRows *sorted, uint32_t place)
{
    const uint32_t *numbers = sorted->rows.columns[sorted->rows.column_count - 2]->values;
    return numbers[sorted->order[place]];
}

static uint32_t count_rows_before(const SortedRows *sorted, uint32_t partition)
{
    uint32_t low = 0, high = sorted->rows.row_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (partition_at(sorted, middle) < partition) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static Status add_sorted_rows(const Chunk *chunk, Partition *partition, Arena *scratch,
                              Error *error)
{
    const SortedRows *sorted = &chunk->sorted;
    const uint32_t end = count_rows_before(sorted, partition->number + 1);
    for (uint32_t start = count_rows_before(sorted, partition->number); start < end;
         start += BATCH_ROWS) {
        Batch rows = sorted->rows;
        rows.column_count -= 2;
        arena_reset(scratch);
        TRY(batch_select(&rows, sorted->order + start, MIN(end - start, BATCH_ROWS), scratch, &rows,
                         error));
        TRY(partition_add(partition, &(BatchList){&rows, 1}, NULL, error));
    }
    return STATUS_OK;
}

static Status write_partition(void *context, size_t index, Error *error)
{
    const Chunk *chunk = context;
    TableWriter *writer = chunk->writer;
    Runtime *runtime = writer->execution->runtime;
    Partition *partition = partitions_so_far(writer->finder).items[chunk->first + index];
    TRY(runtime_check_canceled(runtime, error));
    Arena scratch = {.memory = runtime->memory};
    const Status status = add_sorted_rows(chunk, partition, &scratch, error);
    arena_release(&scratch);
    TRY(status);
    return partition->number == chunk->end ? STATUS_OK : partition_finish(partition, error);
}

static Status add_last_staged_rows(TableWriter *writer)
{
    Execution *execution = writer->execution;
    /* As a source of its own, they come after all others. */
    Worker worker = {.source = ++execution->source_count,
                     .scratch = execution->scratch[0],
                     .error = execution->error};
    BatchList staged;
    TRY(collector_batches(writer->staging, worker.scratch, &staged, worker.error));
    TRY(add_staged_rows(writer, &worker, &staged, NULL));
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        arena_release(writer->staging->piles[i]->arena);
        arena_release(execution->scratch[i]);
    }
    return STATUS_OK;
}

Status table_writer_finish(Operator *self)
{
    TableWriter *writer = (TableWriter *)self;
    Execution *execution = writer->execution;
    TRY(add_last_staged_rows(writer));
    const uint32_t partition_count = partitions_so_far(writer->finder).count;
    for (Chunk chunk = {writer}; chunk.first < partition_count; chunk.first = chunk.end) {
        TRY(sorter_next(writer->sorter, &chunk.sorted));
        const uint32_t row_count = chunk.sorted.rows.row_count;
        chunk.end = row_count ? partition_at(&chunk.sorted, row_count - 1) : partition_count;
        TRY(parallel_for(execution->runtime->pool, chunk.end - chunk.first + (row_count > 0),
                         write_partition, &chunk, execution->error));
    }
    return file_closer_wait(writer->output->closer, execution->error);
}

Status execute_to_table(Execution *execution, Plan *plan, TableFiles *files)
{
    Operator *writer = table_writer_create(execution, files);
    TRY(execute(execution, plan, writer));
    TRY(table_writer_finish(writer));
    const PartitionList partitions = partitions_so_far(((TableWriter *)writer)->finder);
    const Metadata *metadata = transaction_metadata(files->transaction);
    for (uint32_t i = 0; files->rows && i < partitions.count; i++) {
        const Batch values = {1, metadata->partition_columns.count, partitions.items[i]->values};
        TRY(LIST_APPEND(execution->planner->arena, execution->error, &files->partitions, values));
    }
    return STATUS_OK;
}
