/* stream.c: in a compressed file a stream is a series of chunks. Each has three bytes before it:
 * twice its size, plus 1 if compression did not pay. Values may straddle chunks. */
#include "format/orc/stream.h"

enum { CHUNK_HEADER_SIZE = 3 };

static uint64_t stream_end(const OrcStream *stream)
{
    return stream->range.offset + stream->range.size;
}

OrcStream *orc_stream_open(const OrcFile *file, OrcRange range, RunCoding coding, Codecs *codecs,
                           Error *error)
{
    Arena *arena = codecs->arena;
    OrcStream *stream = ARENA_ARRAY(arena, OrcStream, 1, error);
    if (!stream) return NULL;
    static const uint8_t nothing[BLOCK_PADDING];
    *stream = (OrcStream){.in = bytes_reader(nothing, 0),
                          .file = file,
                          .kernels = KERNELS(file->runtime, orc_run_kernels),
                          .codecs = codecs,
                          .range = range,
                          .next_offset = range.offset,
                          .coding = coding};
    TRY_OR_NULL(file_window_open(file->runtime, file->stored, stream_end(stream), arena,
                                 &stream->window, error));
    stream->expanded = buffer_create(arena, error);
    stream->decoded = arena_allocate(arena, coding == RUNS_NONE ? 0 : DECODED_RUNS_SIZE, error);
    return stream->expanded && stream->decoded ? stream : NULL;
}

static Status append_chunk(OrcStream *stream, Error *error)
{
    ByteReader in;
    TRY(file_window_fetch(&stream->window, stream->next_offset, CHUNK_HEADER_SIZE, &in, error));
    const uint32_t header = load_uint32(in.next) & 0xffffff;
    const uint32_t size = CHUNK_HEADER_SIZE + header / 2;
    if (size > stream_end(stream) - stream->next_offset) {
        return DAMAGED(error, "a chunk runs past the end of its stream");
    }
    TRY(file_window_fetch(&stream->window, stream->next_offset, size, &in, error));
    stream->next_offset += size;
    const Text stored = {(const char *)in.next + CHUNK_HEADER_SIZE, header / 2};
    const bool is_original = header % 2;
    return block_append(stream->codecs, is_original ? COMPRESSION_NONE : stream->file->codec,
                        stored, is_original ? stored.length : stream->file->chunk_size,
                        stream->expanded, error);
}

Status orc_stream_fill(OrcStream *stream, uint64_t size, Error *error)
{
    const size_t kept = bytes_left(&stream->in);
    if (kept >= size || stream->next_offset == stream_end(stream)) return STATUS_OK;
    if (stream->file->codec == COMPRESSION_NONE) {
        const uint64_t offset = stream->next_offset - kept;
        TRY(file_window_fetch(&stream->window, offset, size, &stream->in, error));
        stream->next_offset = offset + bytes_left(&stream->in);
        return STATUS_OK;
    }
    Buffer *expanded = stream->expanded;
    if (kept) memmove(expanded->data, stream->in.next, kept);
    expanded->length = kept;
    while (expanded->length < size && stream->next_offset < stream_end(stream)) {
        TRY(append_chunk(stream, error));
    }
    stream->in = bytes_reader(expanded->data, expanded->length);
    return STATUS_OK;
}

static Status ends_early(Error *error)
{
    return DAMAGED(error, "a stream has too few values");
}

const uint8_t *orc_stream_take(OrcStream *stream, uint64_t size, Error *error)
{
    TRY_OR_NULL(orc_stream_fill(stream, size, error));
    const uint8_t *bytes = bytes_take(&stream->in, size);
    if (!bytes) ends_early(error);
    return bytes;
}

static Status decode_runs(OrcStream *stream, Error *error)
{
    TRY(orc_stream_fill(stream, RUN_MAX_SIZE, error));
    if (bytes_left(&stream->in) == 0) return ends_early(error);
    /* Unless these are the last bytes, a run may begin only where all of it is sure to follow. */
    const size_t least_left = stream->next_offset == stream_end(stream) ? 1 : RUN_MAX_SIZE;
    stream->taken = 0;
    stream->decoded_count =
        stream->kernels->decode(stream->coding, &stream->in, least_left, stream->decoded);
    return stream->in.failed ? DAMAGED(error, "a run of values is malformed") : STATUS_OK;
}

Status orc_stream_read(OrcStream *stream, uint64_t count, size_t width, void *out, Error *error)
{
    for (uint8_t *target = out; count > 0;) {
        if (stream->taken == stream->decoded_count) TRY(decode_runs(stream, error));
        const uint32_t first = stream->taken;
        const uint32_t step = (uint32_t)MIN(count, stream->decoded_count - first);
        stream->taken += step;
        count -= step;
        if (!target) continue;
        if (stream->coding == RUNS_OF_BYTES || stream->coding == RUNS_OF_BITS) {
            memcpy(target, (const uint8_t *)stream->decoded + first, step);
        } else if (!stream->kernels->narrow((const int64_t *)stream->decoded + first, step, width,
                                            target)) {
            return DAMAGED(error, "an integer is out of range");
        }
        target += step * width;
    }
    return STATUS_OK;
}

/* The chunk, the byte within it, the value within the run there, and the bit within that byte. */
uint32_t orc_stream_position_count(const OrcStream *stream)
{
    return 1U + (stream->file->codec != COMPRESSION_NONE) + (stream->coding != RUNS_NONE) +
           (stream->coding == RUNS_OF_BITS);
}

Status orc_stream_seek(OrcStream *stream, ByteReader *positions, Error *error)
{
    const uint64_t offset = bytes_varint(positions);
    if (offset > stream->range.size) return DAMAGED(error, "its index points outside a stream");
    stream->next_offset = stream->range.offset + offset;
    stream->in.next = stream->in.end;
    stream->taken = stream->decoded_count;
    if (stream->file->codec != COMPRESSION_NONE) {
        NEED(orc_stream_take(stream, bytes_varint(positions), error));
    }
    if (stream->coding == RUNS_NONE) return STATUS_OK;
    uint64_t skipped = bytes_varint(positions);
    if (stream->coding == RUNS_OF_BITS) skipped = 8 * skipped + bytes_varint(positions);
    return orc_stream_read(stream, skipped, 0, NULL, error);
}

Status orc_read_whole(const OrcFile *file, OrcRange range, Codecs *codecs, Text *out, Error *error)
{
    OrcStream *stream = orc_stream_open(file, range, RUNS_NONE, codecs, error);
    NEED(stream);
    TRY(orc_stream_fill(stream, UINT64_MAX, error));
    *out = bytes_text(&stream->in, bytes_left(&stream->in));
    return STATUS_OK;
}
