/* window_aggregate.c: an aggregate over frames that slide forward.
 *
 * A frame is cut in two at a pivot. Each row before the pivot has the state of the rows from it up
 * to there, and one more state gathers the rows from the pivot on; a result is the merge of the
 * two. When a frame starts past the pivot, the pivot moves to that frame's end. So a row costs a
 * few merges however wide the frames are, and no aggregate needs an inverse.
 *
 * A state that grows cannot be merged twice, and so is made anew whenever a frame's start moves. */
#include "column/builder.h"
#include "exec/window_call.h"

enum { QUEUE_LENGTH = BATCH_ROWS };

typedef struct {
    Runtime *runtime;
    Worker *worker;
    const Aggregate *aggregate;
    const Batch *arguments;
    Builder *results; /* One for each run of rows with the same frame. */
    Arena *states;    /* What states point to. */
    Arena *passing;

    /* Merges that are due, in order, and then the states to finish. */
    uint8_t *targets[QUEUE_LENGTH];
    uint8_t *sources[QUEUE_LENGTH];
    uint32_t merge_count;
    uint8_t *done[QUEUE_LENGTH];
    uint32_t done_count;

    Extent frame; /* The one before. */
    uint32_t pivot;
    uint8_t *leaves; /* A state for each row. */
    uint8_t *tail;
} Slider;

static uint8_t *new_state(const Slider *slider, Arena *arena)
{
    return arena_allocate_zeroed(arena, slider->aggregate->state_size, slider->worker->error);
}

/* Feeds each of some rows to `state`, or if `stride` is not 0, to the states that follow it. */
static Status update(Slider *slider, Extent rows, uint8_t *state, size_t stride)
{
    Error *error = slider->worker->error;
    const ArenaMark mark = arena_mark(slider->passing);
    for (uint32_t start = rows.start; start < rows.end; start += QUEUE_LENGTH) {
        const uint32_t count = MIN(rows.end - start, QUEUE_LENGTH);
        uint8_t **groups = ARENA_ARRAY(slider->passing, uint8_t *, count, error);
        NEED(groups);
        for (uint32_t i = 0; i < count; i++, state += stride) {
            groups[i] = state;
        }
        Batch slice;
        TRY(batch_slice(slider->arguments, start, count, slider->passing, &slice, error));
        TRY(slider->aggregate->methods->update(slider->aggregate, slice.columns,
                                               (States){groups, 0, count, stride == 0},
                                               slider->states, slider->passing, error));
        arena_rewind(slider->passing, mark);
    }
    return runtime_check_canceled(slider->runtime, error);
}

static Status run_merges(Slider *slider)
{
    const States targets = {slider->targets, 0, slider->merge_count};
    slider->merge_count = 0;
    return slider->aggregate->methods->merge(slider->aggregate, slider->sources, targets,
                                             slider->states, slider->worker->error);
}

static Status queue_merge(Slider *slider, uint8_t *target, uint8_t *source)
{
    slider->targets[slider->merge_count] = target;
    slider->sources[slider->merge_count++] = source;
    return slider->merge_count == QUEUE_LENGTH ? run_merges(slider) : STATUS_OK;
}

static Status finish_queued(Slider *slider)
{
    Error *error = slider->worker->error;
    if (slider->merge_count) TRY(run_merges(slider));
    if (slider->done_count == 0) return STATUS_OK;
    const Vector *values;
    TRY(slider->aggregate->methods->finish(slider->aggregate,
                                           (States){slider->done, 0, slider->done_count},
                                           slider->passing, &values, error));
    TRY(builder_append_range(slider->results, values, 0, slider->done_count, error));
    slider->done_count = 0;
    arena_reset(slider->passing);
    return STATUS_OK;
}

static Status slide(Slider *slider, Extent frame)
{
    const size_t size = slider->aggregate->state_size;
    if (!slider->tail || frame.start > slider->pivot) {
        /* A frame that shares no row with the one before has all of its rows in the tail. */
        const bool is_apart = frame.start >= slider->frame.end;
        slider->pivot = slider->frame.end = is_apart ? frame.start : frame.end;
        for (uint32_t row = slider->pivot; row > frame.start + 1; row--) {
            TRY(queue_merge(slider, slider->leaves + (row - 2) * size,
                            slider->leaves + (row - 1) * size));
        }
        NEED(slider->tail = new_state(slider, slider->states));
    }
    for (uint32_t row = slider->frame.end; row < frame.end; row++) {
        TRY(queue_merge(slider, slider->tail, slider->leaves + row * size));
    }
    uint8_t *result = new_state(slider, slider->passing);
    NEED(slider->done[slider->done_count++] = result);
    if (frame.start < slider->pivot)
        TRY(queue_merge(slider, result, slider->leaves + frame.start * size));
    TRY(queue_merge(slider, result, slider->tail));
    return slider->done_count == QUEUE_LENGTH ? finish_queued(slider) : STATUS_OK;
}

static Status regrow(Slider *slider, Extent frame)
{
    if (!slider->tail || frame.start != slider->frame.start) {
        arena_reset(slider->states);
        NEED(slider->tail = new_state(slider, slider->states));
        slider->frame.end = frame.start;
    }
    TRY(update(slider, (Extent){slider->frame.end, frame.end}, slider->tail, 0));
    slider->done[slider->done_count++] = slider->tail;
    return finish_queued(slider);
}

/* Whether any row is in two different frames. If none is, merging gains nothing. */
static bool frames_overlap(const Extent *frames, uint32_t count)
{
    for (uint32_t row = 1; row < count; row++) {
        const Extent last = frames[row - 1], next = frames[row];
        if (next.start < last.end && (next.start != last.start || next.end != last.end))
            return true;
    }
    return false;
}

const Vector *aggregate_frames(Runtime *runtime, Worker *worker, const Aggregate *aggregate,
                               const Batch *arguments, const Extent *frames)
{
    Arena *scratch = worker->scratch;
    Error *error = worker->error;
    const uint32_t count = arguments->row_count;
    Slider *slider = ARENA_NEW(scratch, Slider, 1, error);
    uint32_t *places = ARENA_ARRAY(scratch, uint32_t, count, error);
    if (!slider || !places) return NULL;
    *slider = (Slider){runtime,
                       worker,
                       aggregate,
                       arguments,
                       builder_create(aggregate->type, 0, scratch, error),
                       arena_child(scratch, error),
                       arena_child(scratch, error)};
    if (!slider->results || !slider->states || !slider->passing) return NULL;
    if (!aggregate->grows && frames_overlap(frames, count)) {
        slider->leaves =
            arena_allocate_zeroed(slider->states, count * aggregate->state_size, error);
        if (!slider->leaves) return NULL;
        TRY_OR_NULL(update(slider, (Extent){0, count}, slider->leaves, aggregate->state_size));
    }
    for (uint32_t row = 0, result_count = 0; row < count; row++) {
        const Extent frame = frames[row];
        if (row == 0 || frame.start != slider->frame.start || frame.end != slider->frame.end) {
            TRY_OR_NULL(slider->leaves ? slide(slider, frame) : regrow(slider, frame));
            slider->frame = frame;
            result_count++;
        }
        places[row] = result_count - 1;
    }
    TRY_OR_NULL(finish_queued(slider));
    arena_release(slider->states);
    return vector_select(&slider->results->vector, places, count, scratch, error);
}
