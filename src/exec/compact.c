/* compact.c: merges small files.
 *
 * A bin is cut into groups of neighbouring files, whose rows make about one row group. A group's
 * files are read in lanes, one for each thread. Bins, groups and lanes are nested parallel loops,
 * so all threads work whether there is one bin or a thousand. */
#include "exec/compact.h"

#include "column/builder.h"
#include "plan/source_file.h"

#include <pthread.h>

enum { LEAST_COPIED_ROWS = ROW_GROUP_ROWS / 2, MOST_GROUP_FILES = 2048, EXPECTED_FILES = 32 };

typedef struct {
    const Source *table;
    const BinList *bins;
    TableFiles *files;
    ParquetWriter *encoder; /* Writes no file: a row group is encoded before its file is chosen. */
    uint64_t group_bytes;   /* The most that a row group should take from the old files. */
} Compaction;

typedef struct {
    const Compaction *compaction;
    const Bin *bin;
    PositionList group_starts; /* In the bin's files; the last is their count. */

    pthread_mutex_t mutex; /* Guards what follows. */
    Arena *file_arena;
    NewDataFile file; /* Its writer is NULL while none is open. */
} BinWork;

typedef struct {
    BinWork *work;
    const uint32_t *files;
    uint32_t file_count;
    Arena *reading, *scratch;

    /* Rows that wait for a row group. */
    Arena *holding;
    BatchList rows;
    uint64_t row_count;
    double stored_bytes;
} Lane;

/* One row group of an old file. */
typedef struct {
    const SourceFile *file;
    uint32_t number;
    int64_t first_row;
    uint64_t row_count;
    double bytes_per_row;
} Split;

static Status close_file(BinWork *work, Error *error)
{
    const Status status = work->file.writer ? data_file_finish(&work->file, error) : STATUS_OK;
    work->file.writer = NULL;
    arena_release(work->file_arena);
    return status;
}

/* Called with the mutex held. */
static Status append_row_group(BinWork *work, const EncodedRowGroup *encoded, Error *error)
{
    TableFiles *files = work->compaction->files;
    if (!work->file.writer) {
        TRY(data_file_begin(files, work->bin->partition_values, work->file_arena, &work->file,
                            error));
    }
    TRY(parquet_writer_append(work->file.writer, encoded, error));
    const bool is_full =
        parquet_writer_size(work->file.writer) >= compacted_size(files->target_size);
    return is_full ? close_file(work, error) : STATUS_OK;
}

static Status write_row_group(BinWork *work, const RowGroupContent *content, Error *error)
{
    Arena arena = {.memory = work->compaction->files->runtime->memory};
    const EncodedRowGroup *encoded;
    Status status =
        parquet_writer_encode(work->compaction->encoder, content, &arena, &encoded, error);
    if (status == STATUS_OK) {
        pthread_mutex_lock(&work->mutex);
        status = append_row_group(work, encoded, error);
        pthread_mutex_unlock(&work->mutex);
    }
    arena_release(&arena);
    return status;
}

static Status flush_lane(Lane *lane, Error *error)
{
    if (lane->rows.count) TRY(write_row_group(lane->work, &(RowGroupContent){&lane->rows}, error));
    lane->rows = (BatchList){0};
    lane->row_count = 0;
    lane->stored_bytes = 0;
    arena_reset(lane->holding);
    return STATUS_OK;
}

/* Decodes the live rows of a window into `arena`, but for the columns that are `copied`. */
static Status keep_window(Lane *lane, const Split *split, SplitReader *reader, WindowRows window,
                          const int32_t *copied, Arena *arena, BatchList *out, Error *error)
{
    TRY(source_file_skip_deleted(split->file, &window, lane->scratch, error));
    if (window.count == 0) return STATUS_OK;
    Batch batch = {window.count, split->file->wanted->field_count};
    NEED(batch.columns = ARENA_NEW(arena, const Vector *, batch.column_count, error));
    for (uint32_t i = 0; i < batch.column_count; i++) {
        if (copied && copied[i] != PARQUET_NOT_COPIED) continue;
        const Vector *column;
        TRY(source_file_decode(split->file, reader, i, window, lane->scratch, &column, error));
        NEED(batch.columns[i] = vector_copy(column, arena, error));
    }
    return LIST_APPEND(arena, error, out, batch);
}

/* `*out` stays NULL unless some column of the row group can be taken over as it is. */
static Status choose_copied(const Compaction *compaction, const Split *split, Arena *arena,
                            int32_t **out, Error *error)
{
    const RowSet *deleted = split->file->deleted;
    const uint64_t first = (uint64_t)split->first_row;
    const double bytes = (double)split->row_count * split->bytes_per_row;
    if ((split->row_count < LEAST_COPIED_ROWS && bytes < ROW_GROUP_BYTES / 4.0) ||
        bytes > (double)compaction->files->target_size / 4 ||
        (deleted && row_set_next(deleted, first) < first + split->row_count)) {
        return STATUS_OK;
    }
    const PositionList *stored = &compaction->files->stored_columns;
    int32_t *copied = ARENA_ARRAY(arena, int32_t, stored->count, error);
    NEED(copied);
    for (uint32_t i = 0; i < stored->count; i++) {
        /* A row id that the old file only implied has to be spelled out. */
        const bool copies =
            stored->items[i] < compaction->table->schema->field_count &&
            parquet_writer_can_copy(compaction->encoder, i, split->file->data, split->number, i);
        copied[i] = copies ? (int32_t)i : PARQUET_NOT_COPIED;
        if (copies) *out = copied;
    }
    return STATUS_OK;
}

static Status take_split(Lane *lane, const Split *split, Error *error)
{
    const Compaction *compaction = lane->work->compaction;
    const DataFile *data = split->file->data;
    int32_t *copied = NULL;
    TRY(choose_copied(compaction, split, lane->reading, &copied, error));
    SplitReader *reader;
    TRY(data->read_split(data, split->number, lane->reading, &reader, error));
    BatchList beside_copies = {0};
    for (WindowRows window = {split->first_row};; window.first_row += window.count) {
        TRY(runtime_check_canceled(compaction->files->runtime, error));
        arena_reset(lane->scratch);
        TRY(reader->advance(reader, lane->scratch, &window.count, error));
        if (window.count == 0) break;
        if (copied) {
            TRY(keep_window(lane, split, reader, window, copied, lane->reading, &beside_copies,
                            error));
            continue;
        }
        TRY(keep_window(lane, split, reader, window, NULL, lane->holding, &lane->rows, error));
        lane->row_count += window.count;
        lane->stored_bytes += window.count * split->bytes_per_row;
        if (lane->row_count >= row_group_rows(compaction->files) ||
            lane->holding->size >= compaction->files->row_group_bytes ||
            lane->stored_bytes >= (double)compaction->group_bytes) {
            TRY(flush_lane(lane, error));
        }
    }
    if (!copied) return STATUS_OK;
    return write_row_group(lane->work,
                           &(RowGroupContent){&beside_copies, data, split->number, copied}, error);
}

static Status take_file(Lane *lane, uint32_t number, Arena *arena, Error *error)
{
    const Compaction *compaction = lane->work->compaction;
    Runtime *runtime = compaction->files->runtime;
    SourceFile file;
    TRY(source_file_open(runtime, compaction->table, number, compaction->files->schema, arena,
                         &file, error));
    const uint64_t size = source_file_size(compaction->table, number);
    Split split = {&file,
                   .bytes_per_row = (double)size / (double)MAX(source_file_row_count(&file), 1)};
    for (; split.number < file.data->split_count; split.number++) {
        split.row_count = (uint64_t)vector_integer(file.data->zones->row_count, split.number);
        TRY(take_split(lane, &split, error));
        arena_reset(lane->reading);
        split.first_row += (int64_t)split.row_count;
    }
    runtime->progress_done += size;
    return STATUS_OK;
}

static Status expect_files(const Lane *lane, uint32_t first, Arena *arena, Error *error)
{
    const Compaction *compaction = lane->work->compaction;
    Runtime *runtime = compaction->files->runtime;
    if (!source_is_remote(runtime, compaction->table)) return STATUS_OK;
    arena_reset(arena);
    for (uint32_t i = first; i < MIN(first + EXPECTED_FILES, lane->file_count); i++) {
        TRY(source_file_expect(runtime, compaction->table, lane->files[i], arena, error));
    }
    return STATUS_OK;
}

static Status run_lane(void *context, size_t index, Error *error)
{
    Lane *lane = (Lane *)context + index;
    Arena arena = {.memory = lane->holding->memory};
    Arena expecting = arena;
    Status status = STATUS_OK;
    for (uint32_t i = 0; status == STATUS_OK && i < lane->file_count; i++) {
        if (i % EXPECTED_FILES == 0) status = expect_files(lane, i, &expecting, error);
        if (status == STATUS_OK) status = take_file(lane, lane->files[i], &arena, error);
        arena_reset(&arena);
    }
    arena_release(&expecting);
    arena_release(&arena);
    return status;
}

static Status merge_group(BinWork *work, size_t group, Arena *arena, Error *error)
{
    ThreadPool *pool = work->compaction->files->runtime->pool;
    const uint32_t first = work->group_starts.items[group];
    const uint32_t count = work->group_starts.items[group + 1] - first;
    const uint32_t lane_count = MIN(count, thread_pool_size(pool));
    Lane *lanes = ARENA_NEW(arena, Lane, lane_count, error);
    NEED(lanes);
    for (uint32_t i = 0; i < lane_count; i++) {
        const uint32_t start = count * i / lane_count, end = count * (i + 1) / lane_count;
        Lane *lane = &lanes[i];
        *lane = (Lane){work, work->bin->files.items + first + start, end - start};
        NEED(lane->reading = arena_child(arena, error));
        NEED(lane->scratch = arena_child(arena, error));
        NEED(lane->holding = arena_child(arena, error));
    }
    TRY(parallel_for(pool, lane_count, run_lane, lanes, error));
    BatchList rows = {0};
    for (uint32_t i = 0; i < lane_count; i++) {
        for (uint32_t j = 0; j < lanes[i].rows.count; j++) {
            TRY(LIST_APPEND(arena, error, &rows, lanes[i].rows.items[j]));
        }
    }
    return rows.count ? write_row_group(work, &(RowGroupContent){&rows}, error) : STATUS_OK;
}

static Status run_group(void *context, size_t index, Error *error)
{
    BinWork *work = context;
    Arena arena = {.memory = work->compaction->files->runtime->memory};
    const Status status = merge_group(work, index, &arena, error);
    arena_release(&arena);
    return status;
}

/* Where the group that begins with the bin's file `start` ends. */
static uint32_t end_of_group(const BinWork *work, uint32_t start)
{
    const Compaction *compaction = work->compaction;
    const PositionList *files = &work->bin->files;
    uint64_t rows = 0, bytes = 0;
    uint32_t end = start;
    for (; end < files->count && end - start < MOST_GROUP_FILES; end++) {
        const FileAction *file = compaction->table->snapshot->files.items[files->items[end]];
        rows += (uint64_t)MAX(file_action_row_count(file), 0);
        bytes += (uint64_t)file->size;
        if (end > start &&
            (rows > row_group_rows(compaction->files) || bytes > compaction->group_bytes))
            break;
    }
    return end;
}

/* Merges up to `most` groups, from the bin's file `*next` on. */
static Status merge_groups(BinWork *work, uint32_t *next, uint32_t most, Arena *arena, Error *error)
{
    PositionList *starts = &work->group_starts;
    starts->count = 0;
    TRY(LIST_APPEND(arena, error, starts, *next));
    while (*next < work->bin->files.count && starts->count <= most) {
        *next = end_of_group(work, *next);
        TRY(LIST_APPEND(arena, error, starts, *next));
    }
    return parallel_for(work->compaction->files->runtime->pool, starts->count - 1, run_group, work,
                        error);
}

static Status merge_bin(BinWork *work, Arena *arena, Error *error)
{
    NEED(work->file_arena = arena_child(arena, error));
    /* The first groups show how long the others should be. */
    const uint32_t threads = thread_pool_size(work->compaction->files->runtime->pool);
    uint32_t next = 0;
    TRY(merge_groups(work, &next, threads, arena, error));
    TRY(merge_groups(work, &next, UINT32_MAX, arena, error));
    return close_file(work, error);
}

static Status run_bin(void *context, size_t index, Error *error)
{
    const Compaction *compaction = context;
    BinWork work = {compaction, &compaction->bins->items[index],
                    .mutex = PTHREAD_MUTEX_INITIALIZER};
    Arena arena = {.memory = compaction->files->runtime->memory};
    const Status status = merge_bin(&work, &arena, error);
    arena_release(&arena);
    return status;
}

Status compact_bins(const Source *table, const BinList *bins, TableFiles *files, Error *error)
{
    Runtime *runtime = files->runtime;
    Compaction compaction = {
        table, bins, files,
        .group_bytes =
            MIN(files->target_size / 4, MIN(files->thread_bytes / 4, files->row_group_bytes / 2))};
    for (uint32_t i = 0; i < bins->count; i++) {
        for (uint32_t j = 0; j < bins->items[i].files.count; j++) {
            runtime->progress_total += source_file_size(table, bins->items[i].files.items[j]);
        }
    }
    Arena arena = {.memory = runtime->memory};
    Status status = parquet_writer_open(runtime, files->schema, files->options, NULL, &arena,
                                        &compaction.encoder, error);
    if (status == STATUS_OK)
        status = parallel_for(runtime->pool, bins->count, run_bin, &compaction, error);
    arena_release(&arena);
    return status;
}
