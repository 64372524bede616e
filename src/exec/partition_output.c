#include "exec/partition_output.h"

#include "column/builder.h"

enum { WAITING_OVERHEAD = 4096 }; /* An arena's first block. */

/* Threads append to a file one at a time, which takes up to an eighth of the time that they encode.
 */
enum { MOST_WRITERS = 8 };

struct OpenFile {
    OpenFile *next;
    Arena *arena;
    NewDataFile file;
    uint32_t writers;   /* Threads that are adding a row group. */
    uint64_t row_count; /* Theirs included. */
    bool is_full;
};

PartitionOutput *partition_output_create(TableFiles *files, Arena *arena, Error *error)
{
    PartitionOutput *output = ARENA_NEW(arena, PartitionOutput, 1, error);
    if (!output) return NULL;
    *output = (PartitionOutput){files, .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .arena = arena_child(arena, error)};
    if (output->arena) output->closer = file_closer_create(files, arena, error);
    return output->closer ? output : NULL;
}

static OpenFile *open_file(const Partition *partition, Error *error)
{
    PartitionOutput *output = partition->output;
    pthread_mutex_lock(&output->mutex);
    OpenFile *file = ARENA_NEW(output->arena, OpenFile, 1, error);
    if (file) file->arena = arena_child(output->arena, error);
    pthread_mutex_unlock(&output->mutex);
    if (!file || !file->arena) return NULL;
    TRY_OR_NULL(data_file_begin(output->files, partition->values, file->arena, &file->file, error));
    output->open_files++;
    return file;
}

static Status close_file(PartitionOutput *output, OpenFile *file, Error *error)
{
    output->open_files--;
    return file_closer_add(output->closer, &file->file, file->arena, error);
}

/* Moves the first `count` rows of a list to `out`. */
static Status take_rows(BatchList *rows, uint64_t count, Arena *arena, BatchList *out, Error *error)
{
    while (count) {
        Batch *first = rows->items, part;
        const uint32_t taken = (uint32_t)MIN(count, first->row_count);
        TRY(batch_slice(first, 0, taken, arena, &part, error));
        TRY(LIST_APPEND(arena, error, out, part));
        count -= taken;
        if (taken == first->row_count) {
            *rows = (BatchList){first + 1, rows->count - 1};
        } else {
            const Batch whole = *first;
            TRY(batch_slice(&whole, taken, whole.row_count - taken, arena, first, error));
        }
    }
    return STATUS_OK;
}

/* This and the next are called with the partition's mutex held. */
static OpenFile *choose_file(Partition *partition, Error *error)
{
    OpenFile **link = &partition->open;
    while (*link && (*link)->writers == MOST_WRITERS) {
        link = &(*link)->next;
    }
    if (!*link) *link = open_file(partition, error);
    return *link;
}

static void mark_full(Partition *partition, OpenFile *file)
{
    if (file->is_full) return;
    file->is_full = true;
    OpenFile **link = &partition->open;
    while (*link != file) {
        link = &(*link)->next;
    }
    *link = file->next;
}

/* Writes as many of `rows` as the partition's file has room for, and leaves the others there. */
static Status write_to_file(Partition *partition, BatchList *rows, Arena *arena, Error *error)
{
    PartitionOutput *output = partition->output;
    uint64_t count = batch_list_row_count(rows);
    pthread_mutex_lock(&partition->mutex);
    OpenFile *file = choose_file(partition, error);
    if (file) {
        file->writers++;
        count = MIN(count, output->files->most_rows - file->row_count);
        file->row_count += count;
        if (file->row_count == output->files->most_rows) mark_full(partition, file);
    }
    pthread_mutex_unlock(&partition->mutex);
    NEED(file);

    BatchList taken = {0};
    TRY(take_rows(rows, count, arena, &taken, error));
    TRY(parquet_writer_write(file->file.writer, &(RowGroupContent){&taken}, error));

    pthread_mutex_lock(&partition->mutex);
    if (parquet_writer_size(file->file.writer) >= output->files->target_size)
        mark_full(partition, file);
    const bool is_done = --file->writers == 0 && file->is_full;
    pthread_mutex_unlock(&partition->mutex);
    return is_done ? close_file(output, file, error) : STATUS_OK;
}

/* Writes them at once, however few. */
static Status partition_write(Partition *partition, const BatchList *rows, Error *error)
{
    Arena arena = {.memory = partition->output->files->runtime->memory};
    BatchList rest = {arena_copy(&arena, rows->items, rows->count * sizeof(Batch), error),
                      rows->count};
    Status status = rest.items ? STATUS_OK : STATUS_FAILED;
    while (status == STATUS_OK && batch_list_row_count(&rest)) {
        status = write_to_file(partition, &rest, &arena, error);
    }
    arena_release(&arena);
    return status;
}

BatchList partition_take_waiting(Partition *partition, Arena *arena)
{
    pthread_mutex_lock(&partition->mutex);
    *arena = partition->waiting_arena;
    const BatchList rows = partition->waiting;
    partition->waiting_arena = (Arena){.memory = arena->memory};
    partition->waiting = (BatchList){0};
    partition->waiting_rows = 0;
    partition->output->waiting_bytes -= atomic_exchange(&partition->waiting_bytes, 0);
    pthread_mutex_unlock(&partition->mutex);
    return rows;
}

Status partition_write_waiting(Partition *partition, Error *error)
{
    Arena arena;
    const BatchList rows = partition_take_waiting(partition, &arena);
    const Status status = rows.count ? partition_write(partition, &rows, error) : STATUS_OK;
    arena_release(&arena);
    return status;
}

Status partition_add(Partition *partition, const BatchList *rows, Arena *owner, Error *error)
{
    PartitionOutput *output = partition->output;
    const uint64_t count = batch_list_row_count(rows);
    const uint64_t enough = row_group_rows(output->files);
    if (count >= enough / 2 || (owner && owner->size >= output->files->row_group_bytes))
        return partition_write(partition, rows, error);

    pthread_mutex_lock(&partition->mutex);
    Arena *arena = &partition->waiting_arena;
    Status status = STATUS_OK;
    if (owner) arena_adopt(arena, owner);
    for (uint32_t i = 0; status == STATUS_OK && i < rows->count; i++) {
        status = owner ? LIST_APPEND(arena, error, &partition->waiting, rows->items[i])
                       : batch_list_append_copy(&partition->waiting, &rows->items[i], arena, error);
    }
    const size_t size = partition->waiting_arena.size + WAITING_OVERHEAD;
    output->waiting_bytes += size - atomic_exchange(&partition->waiting_bytes, size);
    partition->waiting_rows += count;
    const bool is_enough =
        partition->waiting_rows >= enough || size >= output->files->row_group_bytes;
    pthread_mutex_unlock(&partition->mutex);
    TRY(status);
    return is_enough ? partition_write_waiting(partition, error) : STATUS_OK;
}

static void release_waiting_rows(void *partition)
{
    arena_release(&((Partition *)partition)->waiting_arena);
}

Partition *partition_create(PartitionOutput *output, const Batch *keys, uint32_t row, Arena *arena,
                            Error *error)
{
    Partition *partition = ARENA_NEW(arena, Partition, 1, error);
    const Vector **values = ARENA_NEW(arena, const Vector *, keys->column_count, error);
    if (!partition || !values) return NULL;
    *partition = (Partition){output, .values = values, .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .waiting_arena = {.memory = arena->memory}};
    TRY_OR_NULL(arena_defer(arena, release_waiting_rows, partition, error));
    for (uint32_t i = 0; i < keys->column_count; i++) {
        values[i] = vector_copy(vector_slice(keys->columns[i], row, 1, arena, error), arena, error);
        if (!values[i]) return NULL;
    }
    return partition;
}

Status partition_finish(Partition *partition, Error *error)
{
    TRY(partition_write_waiting(partition, error));
    for (OpenFile *file = partition->open; file; file = file->next) {
        TRY(close_file(partition->output, file, error));
    }
    return STATUS_OK;
}
