#include "format/text/stream.h"

#include <errno.h>
#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

enum { FILTER_INPUT_BYTES = 1 << 16 };

typedef struct {
    Stream stream;
    Runtime *runtime;
    const StoreFile *file;
    uint64_t offset;
} FileStream;

static Status read_file(Stream *stream, char *bytes, size_t capacity, size_t *size, Error *error)
{
    FileStream *self = (FileStream *)stream;
    TRY(runtime_check_canceled(self->runtime, error));
    *size = MIN(capacity, self->file->size - MIN(self->offset, self->file->size));
    if (*size) TRY(self->file->read(self->file, self->offset, *size, bytes, error));
    self->offset += *size;
    self->runtime->bytes_read += *size;
    return STATUS_OK;
}

/* A stream that is made from another by a library. */
typedef struct Filter Filter;

struct Filter {
    Stream stream;
    Stream *source;
    const char *path;

    /* Moves `*output` on, and takes from the pending input. Gives the cause of a failure. */
    const char *(*step)(Filter *filter, char **output, size_t room);
    void *state;
    bool is_inside_frame;
    bool source_has_ended;

    char *pending;
    size_t pending_size;
    char input[FILTER_INPUT_BYTES];
};

static Status fetch_input(Filter *filter, Error *error)
{
    filter->pending = memmove(filter->input, filter->pending, filter->pending_size);
    size_t size;
    TRY(filter->source->read(filter->source, filter->input + filter->pending_size,
                             sizeof filter->input - filter->pending_size, &size, error));
    filter->pending_size += size;
    filter->source_has_ended = size == 0;
    return STATUS_OK;
}

static Status read_filter(Stream *stream, char *bytes, size_t capacity, size_t *size, Error *error)
{
    Filter *filter = (Filter *)stream;
    for (;;) {
        const size_t pending_before = filter->pending_size;
        char *output = bytes;
        const char *cause = NULL;
        if (filter->pending_size || filter->is_inside_frame) {
            cause = filter->step(filter, &output, capacity);
        }
        *size = (size_t)(output - bytes);
        const bool is_stuck = *size == 0 && filter->pending_size == pending_before;
        if (!cause && is_stuck && filter->source_has_ended && filter->is_inside_frame) {
            cause = "it ends early";
        }
        if (cause) {
            return FAIL(error, ERROR_FAILED_READ_FILE, "cannot decompress %s: %s", filter->path,
                        cause);
        }
        if (*size || (is_stuck && filter->source_has_ended)) return STATUS_OK;
        if (is_stuck) TRY(fetch_input(filter, error));
    }
}

static void take_input(Filter *filter, size_t size)
{
    filter->pending += size;
    filter->pending_size -= size;
}

/* A gzip file may hold several members, one after the other. */
static const char *step_gzip(Filter *filter, char **output, size_t room)
{
    z_stream *zlib = filter->state;
    zlib->next_in = (Bytef *)filter->pending;
    zlib->avail_in = (uInt)filter->pending_size;
    zlib->next_out = (Bytef *)*output;
    zlib->avail_out = (uInt)MIN(room, (size_t)INT32_MAX);
    int result = inflate(zlib, Z_NO_FLUSH);
    take_input(filter, filter->pending_size - zlib->avail_in);
    *output = (char *)zlib->next_out;
    filter->is_inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) result = inflateReset(zlib);
    if (result == Z_OK || result == Z_BUF_ERROR) return NULL;
    return zlib->msg ? zlib->msg : zError(result);
}

static const char *step_zstd(Filter *filter, char **output, size_t room)
{
    ZSTD_inBuffer source = {filter->pending, filter->pending_size, 0};
    ZSTD_outBuffer target = {*output, room, 0};
    const size_t result = ZSTD_decompressStream(filter->state, &target, &source);
    take_input(filter, source.pos);
    *output += target.pos;
    filter->is_inside_frame = result != 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static const char *step_iconv(Filter *filter, char **output, size_t room)
{
    const size_t result =
        iconv(filter->state, &filter->pending, &filter->pending_size, output, &room);
    if (result == (size_t)-1 && room &&
        (errno == EILSEQ || (errno == EINVAL && filter->source_has_ended))) {
        *(*output)++ = (char)0xFF;
        take_input(filter, 1);
    }
    return NULL;
}

static void end_gzip(void *state)
{
    inflateEnd(state);
}

static void end_zstd(void *state)
{
    ZSTD_freeDStream(state);
}

static void end_iconv(void *state)
{
    iconv_close(state);
}

/* Puts a new filter over `*stream`. */
static Filter *add_filter(Stream **stream, const char *path, Arena *arena, Error *error)
{
    Filter *filter = ARENA_NEW(arena, Filter, 1, error);
    if (!filter) return NULL;
    filter->stream.read = read_filter;
    filter->source = *stream;
    filter->path = path;
    filter->pending = filter->input;
    *stream = &filter->stream;
    return filter;
}

static Status add_decompression(Stream **stream, const StoreFile *file, Arena *arena, Error *error)
{
    char magic[4];
    if (file->size < sizeof magic) return STATUS_OK;
    TRY(file->read(file, 0, sizeof magic, magic, error));
    const bool is_gzip = memcmp(magic, "\x1F\x8B", 2) == 0;
    if (!is_gzip && memcmp(magic, "\x28\xB5\x2F\xFD", 4) != 0) return STATUS_OK;

    Filter *filter = add_filter(stream, file->path, arena, error);
    NEED(filter);
    filter->step = is_gzip ? step_gzip : step_zstd;
    filter->state = is_gzip ? (void *)ARENA_NEW(arena, z_stream, 1, error) : ZSTD_createDStream();
    if (!filter->state || (is_gzip && inflateInit2(filter->state, 16 + MAX_WBITS) != Z_OK)) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "not enough memory to decompress %s", file->path);
    }
    return arena_defer(arena, is_gzip ? end_gzip : end_zstd, filter->state, error);
}

static Status add_decoding(Stream **stream, const char *path, const char *encoding, Arena *arena,
                           Error *error)
{
    Filter *filter = add_filter(stream, path, arena, error);
    NEED(filter);
    filter->step = step_iconv;
    filter->state = iconv_open("UTF-8", encoding);
    if ((intptr_t)filter->state == -1) {
        error_set(error, ERROR_INVALID_OPTIONS, "there is no encoding `%s`", encoding);
        error_hint(error, "Common ones are UTF-8, UTF-16, windows-1252 and ISO-8859-1.");
        return STATUS_FAILED;
    }
    return arena_defer(arena, end_iconv, filter->state, error);
}

Status stream_open(Runtime *runtime, const FileInfo *info, const char *encoding, uint64_t offset,
                   Arena *arena, Stream **out, Error *error)
{
    FileStream *plain = ARENA_NEW(arena, FileStream, 1, error);
    NEED(plain);
    *plain = (FileStream){{read_file, .is_plain = true}, runtime, .offset = offset};
    TRY(runtime->store->open(runtime->store, info, arena, &plain->file, error));
    *out = &plain->stream;
    if (offset == 0) TRY(add_decompression(out, plain->file, arena, error));
    return encoding ? add_decoding(out, info->path, encoding, arena, error) : STATUS_OK;
}
