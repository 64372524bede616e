#include "format/arrow/frame.h"

static Status check_stream(Frame *frame, int code, Error *error)
{
    if (code == 0) return STATUS_OK;
    const char *reason = frame->stream.get_last_error(&frame->stream);
    return FAIL(error, ERROR_ARROW_STREAM_FAILED, "the Arrow stream failed: %s",
                reason ? reason : strerror(code));
}

static void release_arrays(Frame *frame)
{
    for (uint32_t i = 0; i < frame->arrays.count; i++) {
        frame->arrays.items[i].release(&frame->arrays.items[i]);
    }
    frame->arrays.count = 0;
    frame->row_count = 0;
}

static void release_stream(Frame *frame)
{
    if (frame->stream.release) frame->stream.release(&frame->stream);
    frame->stream.release = NULL;
}

static Status keep_array(Frame *frame, struct ArrowArray *array, Error *error)
{
    if (array->n_children != frame->schema->child_count) {
        return FAIL(error, ERROR_ARROW_STREAM_FAILED,
                    "a batch of the Arrow stream has other columns than its schema");
    }
    if (array->length == 0) return STATUS_OK;
    TRY(LIST_APPEND(&frame->arena, error, &frame->arrays, *array));
    frame->row_count += (uint64_t)array->length;
    array->release = NULL;
    return STATUS_OK;
}

Status frame_advance(Frame *frame, uint64_t least_rows, Error *error)
{
    release_arrays(frame);
    while (frame->stream.release && frame->row_count < least_rows) {
        struct ArrowArray array = {0};
        TRY(check_stream(frame, frame->stream.get_next(&frame->stream, &array), error));
        if (!array.release) {
            release_stream(frame);
            break;
        }
        const Status status = keep_array(frame, &array, error);
        if (array.release) array.release(&array);
        TRY(status);
    }
    return STATUS_OK;
}

static Status open_stream(Frame *frame, Error *error)
{
    if (!frame->stream.release)
        return FAIL(error, ERROR_ARROW_STREAM_FAILED, "the Arrow stream is released already");
    struct ArrowSchema schema = {0};
    TRY(check_stream(frame, frame->stream.get_schema(&frame->stream, &schema), error));
    frame->schema = arrow_import_schema(&schema, &frame->arena, error);
    schema.release(&schema);
    NEED(frame->schema);
    return frame->is_kept ? frame_advance(frame, UINT64_MAX, error) : STATUS_OK;
}

Frame *frame_create(Memory *memory, struct ArrowArrayStream *stream, bool is_kept, Error *error)
{
    Frame *frame = memory_allocate(memory, sizeof *frame, error);
    if (!frame) {
        if (stream->release) stream->release(stream);
        return NULL;
    }
    *frame = (Frame){{.memory = memory}, .stream = *stream, .is_kept = is_kept};
    stream->release = NULL;
    if (open_stream(frame, error) == STATUS_OK) return frame;
    frame_free(frame);
    return NULL;
}

void frame_free(Frame *frame)
{
    if (!frame) return;
    release_arrays(frame);
    release_stream(frame);
    arena_release(&frame->arena);
    memory_free(frame);
}
