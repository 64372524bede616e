#include "format/binary/file_window.h"

enum { READ_AHEAD = 128 << 10 };

Status file_window_open(Runtime *runtime, const StoreFile *file, uint64_t end, Arena *arena,
                        FileWindow *out, Error *error)
{
    *out = (FileWindow){runtime, file, end};
    NEED(out->bytes = buffer_create(arena, error));
    return STATUS_OK;
}

static Status move_window(FileWindow *window, uint64_t offset, uint64_t size, Error *error)
{
    Buffer *bytes = window->bytes;
    const uint64_t held_end = window->offset + bytes->length;
    const size_t kept = offset >= window->offset && offset < held_end ? held_end - offset : 0;
    if (bytes->data) memmove(bytes->data, bytes->data + bytes->length - kept, kept);
    bytes->length = kept;
    window->offset = offset;
    const size_t more = MIN(size + READ_AHEAD, window->end - offset) - kept;
    char *target = buffer_reserve(bytes, more + BLOCK_PADDING);
    if (!target) return buffer_check(bytes, error);
    if (more > 0) TRY(window->file->read(window->file, offset + kept, more, target, error));
    window->runtime->bytes_read += more;
    bytes->length += more;
    return STATUS_OK;
}

Status file_window_fetch(FileWindow *window, uint64_t offset, uint64_t size, ByteReader *out,
                         Error *error)
{
    const Buffer *bytes = window->bytes;
    size = MIN(size, window->end - offset);
    if (!bytes->data || offset < window->offset || offset + size > window->offset + bytes->length) {
        TRY(move_window(window, offset, size, error));
    }
    const size_t start = offset - window->offset;
    *out = bytes_reader(bytes->data + start, bytes->length - start);
    return STATUS_OK;
}
