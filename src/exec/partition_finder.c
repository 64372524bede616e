#include "exec/partition_finder.h"

#include "exec/group_table.h"

struct PartitionFinder {
    const TableFiles *files;
    const PositionList *partition_columns;
    PartitionOutput *output;
    GroupTable **known_numbers; /* For each worker, the part of `numbers` that it has met. */

    pthread_mutex_t mutex; /* Guards what follows. */
    Arena *arena;
    KeyLayout layout;
    GroupTable *numbers; /* From partition values to one more than their place in `partitions`. */
    PartitionList partitions;
};

/* Called with the finder's mutex held. */
static Status add_partition(PartitionFinder *finder, const Batch *keys, uint32_t row, Error *error)
{
    Partition *partition = partition_create(finder->output, keys, row, finder->arena, error);
    NEED(partition);
    partition->number = finder->partitions.count;
    return LIST_APPEND(finder->arena, error, &finder->partitions, partition);
}

/* A list that grows leaves its old items in place, so they can be read without the mutex. */
PartitionList partitions_so_far(PartitionFinder *finder)
{
    pthread_mutex_lock(&finder->mutex);
    const PartitionList partitions = finder->partitions;
    pthread_mutex_unlock(&finder->mutex);
    return partitions;
}

/* One more than the number of a row's partition. Called with the finder's mutex held. */
static Status find_number(PartitionFinder *finder, Worker *worker, const Batch *keys, uint32_t row,
                          uint32_t *out)
{
    Batch key;
    uint8_t **group;
    TRY(batch_slice(keys, row, 1, worker->scratch, &key, worker->error));
    TRY(group_table_find(finder->numbers, &key, worker->scratch, &group, worker->error));
    uint32_t *number = (uint32_t *)(*group + group_payload_offset(&finder->layout));
    if (*number == 0) {
        TRY(add_partition(finder, &key, 0, worker->error));
        *number = finder->partitions.count;
    }
    *out = *number;
    return STATUS_OK;
}

static Status number_rows(PartitionFinder *finder, Worker *worker, const Batch *keys,
                          uint32_t *numbers)
{
    Arena *scratch = worker->scratch;
    Error *error = worker->error;
    const size_t payload = group_payload_offset(&finder->layout);
    for (uint32_t start = 0; start < keys->row_count; start += BATCH_ROWS) {
        const ArenaMark mark = arena_mark(scratch);
        Batch slice;
        TRY(batch_slice(keys, start, MIN(keys->row_count - start, BATCH_ROWS), scratch, &slice,
                        error));
        uint8_t **groups;
        TRY(group_table_find(finder->known_numbers[worker->index], &slice, scratch, &groups,
                             error));
        for (uint32_t row = 0; row < slice.row_count; row++) {
            uint32_t *number = (uint32_t *)(groups[row] + payload);
            if (*number == 0) {
                pthread_mutex_lock(&finder->mutex);
                const Status status = find_number(finder, worker, &slice, row, number);
                pthread_mutex_unlock(&finder->mutex);
                TRY(status);
            }
            numbers[start + row] = *number - 1;
        }
        arena_rewind(scratch, mark);
    }
    return STATUS_OK;
}

/* Each share of a partition is a partition here, with its number as the last key. The first counts
 * the rows of all. */
static Status deal_rows(PartitionFinder *finder, Worker *worker, Batch *keys, uint32_t *numbers)
{
    Vector *shares =
        vector_create(type_of(TYPE_INT), keys->row_count, worker->scratch, worker->error);
    NEED(keys->columns[keys->column_count - 1] = shares);
    uint32_t *values = memset(shares->values, 0, keys->row_count * sizeof(uint32_t));
    TRY(number_rows(finder, worker, keys, numbers));
    pthread_mutex_lock(&finder->mutex);
    for (uint32_t row = 0; row < keys->row_count; row++) {
        values[row] = finder->partitions.items[numbers[row]]->dealt_rows++ % finder->files->shares;
    }
    pthread_mutex_unlock(&finder->mutex);
    return number_rows(finder, worker, keys, numbers);
}

uint32_t partition_key_count(const TableFiles *files)
{
    return transaction_metadata(files->transaction)->partition_columns.count + (files->shares > 1);
}

const Vector *partitions_of_rows(PartitionFinder *finder, Worker *worker, const Batch *rows)
{
    Arena *scratch = worker->scratch;
    Error *error = worker->error;
    Batch keys = {rows->row_count, partition_key_count(finder->files)};
    keys.columns = ARENA_NEW(scratch, const Vector *, keys.column_count, error);
    Vector *numbers = vector_create(type_of(TYPE_INT), rows->row_count, scratch, error);
    if (!keys.columns || !numbers) return NULL;
    for (uint32_t i = 0; i < finder->partition_columns->count; i++) {
        keys.columns[i] = rows->columns[finder->partition_columns->items[i]];
    }
    const Status status = finder->files->shares > 1
                              ? deal_rows(finder, worker, &keys, numbers->values)
                              : number_rows(finder, worker, &keys, numbers->values);
    return status == STATUS_OK ? numbers : NULL;
}

static Status create_numbers(PartitionFinder *finder, Execution *execution)
{
    Error *error = execution->error;
    NEED(finder->numbers =
             group_table_create(&finder->layout, sizeof(uint64_t), finder->arena, error));
    Arena **arenas = worker_arenas(execution, execution->arena);
    NEED(finder->known_numbers =
             ARENA_NEW(execution->arena, GroupTable *, execution->worker_count, error));
    NEED(arenas);
    for (uint32_t i = 0; i < execution->worker_count; i++) {
        NEED(finder->known_numbers[i] =
                 group_table_create(&finder->layout, sizeof(uint64_t), arenas[i], error));
    }
    return STATUS_OK;
}

PartitionFinder *partition_finder_create(Execution *execution, const TableFiles *files,
                                         PartitionOutput *output)
{
    Error *error = execution->error;
    const Metadata *metadata = transaction_metadata(files->transaction);
    const PositionList *columns = &metadata->partition_columns;
    PartitionFinder *finder = ARENA_NEW(execution->arena, PartitionFinder, 1, error);
    const Type **types = ARENA_NEW(execution->arena, const Type *, columns->count + 1, error);
    Arena *arena = finder && types ? arena_child(execution->arena, error) : NULL;
    if (!arena) return NULL;
    *finder = (PartitionFinder){files, columns, output, NULL, PTHREAD_MUTEX_INITIALIZER, arena};
    const uint32_t key_count = partition_key_count(files);
    if (key_count == 0)
        return add_partition(finder, &(Batch){0}, 0, error) == STATUS_OK ? finder : NULL;
    for (uint32_t i = 0; i < columns->count; i++) {
        types[i] = metadata->schema->fields[columns->items[i]].type;
    }
    types[columns->count] = type_of(TYPE_INT);
    TRY_OR_NULL(key_layout_create(types, key_count, arena, &finder->layout, error));
    return create_numbers(finder, execution) == STATUS_OK ? finder : NULL;
}
