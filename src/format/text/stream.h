/* stream.h: the bytes of a text file in order: decompressed, and in UTF-8. */
#ifndef SILT_FORMAT_TEXT_STREAM_H
#define SILT_FORMAT_TEXT_STREAM_H

#include "store/store.h"

typedef struct Stream Stream;

struct Stream {
    /* Gives up to `capacity` bytes, which is at least 16; none only at the end. Bytes that the
     * encoding does not define come as 0xFF, which is not UTF-8. */
    Status (*read)(Stream *stream, char *bytes, size_t capacity, size_t *size, Error *error);

    bool is_plain; /* Its bytes are the file's own, so it could have started anywhere. */
};

/* `encoding` is a name that iconv knows, or NULL for UTF-8. gzip and zstd are known by their first
 * bytes. `offset` is 0 unless the stream is known to be plain. */
MUST_CHECK Status stream_open(Runtime *runtime, const FileInfo *info, const char *encoding,
                              uint64_t offset, Arena *arena, Stream **out, Error *error);

#endif
