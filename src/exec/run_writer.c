#include "exec/run_writer.h"

#include "column/builder.h"
#include "exec/file_closer.h"
#include "exec/pipeline.h"

/* One file. */
typedef struct {
    pthread_mutex_t mutex; /* Guards opening it. */
    Arena *arena;
    NewDataFile file;
    atomic_uint holders; /* Its pieces that are not written, and one while more may follow. */
} Run;

/* One row group. */
typedef struct Piece {
    struct Piece *next;
    Run *run;
    Arena *arena;
    BatchList rows;
    uint64_t row_count;
} Piece;

typedef struct {
    Operator step;
    Execution *execution;
    TableFiles *files;
    const Vector *const *partition_values;
    uint64_t rows_per_file, rows_per_piece;

    /* For the worker that has the turn. */
    Arena *arena;
    Run *run;
    uint64_t run_rows;
    Piece *filling;

    FileCloser *closer;

    pthread_mutex_t mutex; /* Guards the queue of complete pieces. */
    Piece *first, *last;
    size_t queued_bytes;
} RunWriter;

static Status leave_run(RunWriter *writer, Run *run, Error *error)
{
    if (--run->holders) return STATUS_OK;
    return file_closer_add(writer->closer, &run->file, run->arena, error);
}

static Status write_piece(RunWriter *writer, Piece *piece, Error *error)
{
    Run *run = piece->run;
    Status status = STATUS_OK;
    pthread_mutex_lock(&run->mutex);
    if (!run->file.writer) {
        status =
            data_file_begin(writer->files, writer->partition_values, run->arena, &run->file, error);
    }
    pthread_mutex_unlock(&run->mutex);
    TRY(status);
    TRY(parquet_writer_write(run->file.writer, &(RowGroupContent){&piece->rows}, error));
    arena_release(piece->arena);
    return leave_run(writer, run, error);
}

/* Writes the oldest pieces until the queue holds no more than `bytes`. */
static Status drain(RunWriter *writer, size_t bytes, Error *error)
{
    for (;;) {
        pthread_mutex_lock(&writer->mutex);
        Piece *piece = writer->queued_bytes > bytes ? writer->first : NULL;
        if (piece) {
            writer->first = piece->next;
            writer->queued_bytes -= piece->arena->size;
        }
        pthread_mutex_unlock(&writer->mutex);
        if (!piece) return STATUS_OK;
        TRY(write_piece(writer, piece, error));
    }
}

static Status begin_piece(RunWriter *writer, Error *error)
{
    if (!writer->run) {
        NEED(writer->run = ARENA_NEW(writer->arena, Run, 1, error));
        *writer->run = (Run){PTHREAD_MUTEX_INITIALIZER, .holders = 1};
        NEED(writer->run->arena = arena_child(writer->arena, error));
        writer->run_rows = 0;
    }
    NEED(writer->filling = ARENA_NEW(writer->arena, Piece, 1, error));
    NEED(writer->filling->arena = arena_child(writer->arena, error));
    writer->filling->run = writer->run;
    return STATUS_OK;
}

static void queue_piece(RunWriter *writer)
{
    Piece *piece = writer->filling;
    writer->filling = NULL;
    /* The last piece of a file takes over the writer's own hold on it. */
    if (writer->run_rows == writer->rows_per_file) {
        writer->run = NULL;
    } else {
        piece->run->holders++;
    }
    pthread_mutex_lock(&writer->mutex);
    *(writer->first ? &writer->last->next : &writer->first) = piece;
    writer->last = piece;
    writer->queued_bytes += piece->arena->size;
    pthread_mutex_unlock(&writer->mutex);
}

static Status cut_rows(Operator *self, Worker *worker, const Batch *batch)
{
    RunWriter *writer = (RunWriter *)self;
    for (uint32_t start = 0; start < batch->row_count;) {
        if (!writer->filling) TRY(begin_piece(writer, worker->error));
        Piece *piece = writer->filling;
        const uint64_t room = MIN(writer->rows_per_piece - piece->row_count,
                                  writer->rows_per_file - writer->run_rows);
        const uint32_t count = (uint32_t)MIN(room, batch->row_count - start);
        Batch part;
        TRY(batch_slice(batch, start, count, worker->scratch, &part, worker->error));
        TRY(batch_list_append_copy(&piece->rows, &part, piece->arena, worker->error));
        piece->row_count += count;
        writer->run_rows += count;
        start += count;
        if (count == room || piece->arena->size >= writer->files->row_group_bytes)
            queue_piece(writer);
    }
    return drain(writer, writer->files->row_group_bytes, worker->error);
}

static Status end_morsel(Operator *self, Worker *worker)
{
    return drain((RunWriter *)self, 0, worker->error);
}

static Status finish_share(void *writer, size_t index, Error *error)
{
    return drain(writer, 0, error);
}

static Status write_runs(RunWriter *writer, Plan *plan)
{
    Execution *execution = writer->execution;
    TRY(execute(execution, plan, in_order(execution, &writer->step)));
    if (writer->filling) queue_piece(writer);
    TRY(parallel_for(execution->runtime->pool, execution->worker_count, finish_share, writer,
                     execution->error));
    if (writer->run) TRY(leave_run(writer, writer->run, execution->error));
    return file_closer_wait(writer->closer, execution->error);
}

Status execute_to_runs(Execution *execution, Plan *plan, TableFiles *files,
                       const Vector *const *partition_values, uint64_t rows_per_file)
{
    const uint64_t pieces_per_file = (rows_per_file + ROW_GROUP_ROWS - 1) / ROW_GROUP_ROWS;
    const ArenaMark mark = arena_mark(execution->arena);
    RunWriter writer = {
        .step = {cut_rows, .end_morsel = end_morsel},
        .execution = execution,
        .files = files,
        .partition_values = partition_values,
        .rows_per_file = rows_per_file,
        .rows_per_piece = (rows_per_file + pieces_per_file - 1) / pieces_per_file,
        .arena = arena_child(execution->arena, execution->error),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (writer.arena) writer.closer = file_closer_create(files, execution->arena, execution->error);
    const Status status = writer.closer ? write_runs(&writer, plan) : STATUS_FAILED;
    arena_rewind(execution->arena, mark);
    return status;
}
