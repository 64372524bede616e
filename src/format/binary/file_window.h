/* file_window.h: reads a part of a file from front to back, in few requests and little memory. */
#ifndef SILT_FORMAT_BINARY_FILE_WINDOW_H
#define SILT_FORMAT_BINARY_FILE_WINDOW_H

#include "base/buffer.h"
#include "format/binary/bytes.h"
#include "store/store.h"

/* For one thread. */
typedef struct {
    Runtime *runtime;
    const StoreFile *file;
    uint64_t end;    /* Nothing from here on is read. */
    uint64_t offset; /* Of `bytes`. */
    Buffer *bytes;
} FileWindow;

MUST_CHECK Status file_window_open(Runtime *runtime, const StoreFile *file, uint64_t end,
                                   Arena *arena, FileWindow *out, Error *error);

/* At least `size` bytes from `offset`, or else all up to the end, which `offset` is not past.
 * BLOCK_PADDING bytes follow them. They are valid until the next call. */
MUST_CHECK Status file_window_fetch(FileWindow *window, uint64_t offset, uint64_t size,
                                    ByteReader *out, Error *error);

#endif
