/* frame_rows.c: reads a frame. Only the columns that are wanted are converted, on all threads. */
#include "exec/pipeline.h"
#include "format/arrow/frame.h"

/* Some rows of one array. */
typedef struct {
    const struct ArrowArray *array;
    uint64_t start, end;
} Piece;

typedef struct {
    const Execution *execution;
    const Plan *plan;
    LIST(Piece) pieces;
    const struct ArrowArray *array; /* In a worker's copy, the one that it reads. */
} FrameReader;

static Status import_batch(void *source, Worker *worker, uint64_t start, uint32_t count, Batch *out)
{
    const FrameReader *reader = source;
    const Plan *plan = reader->plan;
    TRY(new_batch(worker, count, plan->outputs.count, out));
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        NEED(out->columns[i] =
                 arrow_import_field(plan->rows->frame->schema, reader->array,
                                    plan->outputs.items[i]->column - plan->first_column,
                                    (int64_t)start, count, worker->scratch, worker->error));
    }
    return STATUS_OK;
}

static Status read_piece(void *source, Worker *worker, Operator *consumer)
{
    FrameReader reader = *(const FrameReader *)source;
    const Piece piece = reader.pieces.items[worker->morsel];
    reader.array = piece.array;
    return push_rows(reader.execution, worker, piece.start, piece.end, import_batch, &reader,
                     consumer);
}

static uint64_t morsel_rows(const Execution *execution)
{
    return (uint64_t)execution->runtime->batch_rows * BATCHES_PER_MORSEL;
}

static Status read_arrays(Execution *execution, FrameReader *reader, Operator *consumer)
{
    const Frame *frame = reader->plan->rows->frame;
    reader->pieces.count = 0;
    for (uint32_t i = 0; i < frame->arrays.count; i++) {
        Piece piece = {&frame->arrays.items[i]};
        for (; piece.start < (uint64_t)piece.array->length; piece.start = piece.end) {
            piece.end = MIN(piece.start + morsel_rows(execution), (uint64_t)piece.array->length);
            TRY(LIST_APPEND(execution->arena, execution->error, &reader->pieces, piece));
        }
    }
    return run_source(execution, reader->pieces.count, read_piece, reader, consumer);
}

Status execute_frame(Execution *execution, Plan *plan, Operator *consumer)
{
    Frame *frame = plan->rows->frame;
    FrameReader reader = {execution, plan};
    if (frame->is_kept) return read_arrays(execution, &reader, consumer);
    if (frame->is_begun) {
        error_set(execution->error, ERROR_ARROW_STREAM_FAILED,
                  "the Arrow stream can be read only once, and that has happened");
        error_hint(execution->error, "Register it to be kept, or write it to a table first.");
        return STATUS_FAILED;
    }
    frame->is_begun = true;
    const uint64_t round_rows = 2 * morsel_rows(execution) * execution->worker_count;
    do {
        TRY(frame_advance(frame, round_rows, execution->error));
        TRY(read_arrays(execution, &reader, consumer));
    } while (frame->row_count && wants_more(execution, consumer));
    return STATUS_OK;
}
