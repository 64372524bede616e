/* blocks.h: a window that slides over the text of a file, and errors that name a line of it.
 *
 * All that it shows is valid UTF-8, but for a character that its end may cut. A line feed is added
 * after the last byte of the file. Offsets count the bytes of the text, once it is decoded. */
#ifndef SILT_FORMAT_TEXT_BLOCKS_H
#define SILT_FORMAT_TEXT_BLOCKS_H

#include "base/buffer.h"
#include "format/text/stream.h"

enum {
    BLOCK_PADDING = 64, /* So many zero bytes follow the text. */
    RECORD_MAX_BYTES = 128 << 20,
};

typedef struct {
    Runtime *runtime;
    FileInfo info;
    const char *encoding; /* NULL is UTF-8. */
    bool is_plain;        /* See Stream. */

    /* Where the splits begin, and then where the last one ends. Each is where a record begins. */
    LIST(uint64_t) boundaries;

    const void *details; /* The format's own. */
} TextFile;

typedef struct {
    const TextFile *file;
    Stream *stream;
    Buffer *bytes;
    uint64_t offset; /* Of the first of `bytes`. */
    size_t position; /* The reader has finished with the bytes before it, and moves it. */
    size_t checked;  /* The bytes before it are known to be UTF-8. */
    bool at_end;     /* The file has nothing after `bytes`. */
    bool is_guess;   /* It may have started inside a record, so its errors mean nothing. */
} Blocks;

/* Starts at `offset`, or just after it if that is inside a character or a byte order mark. */
MUST_CHECK Status blocks_open(Blocks *blocks, const TextFile *file, uint64_t offset, bool is_guess,
                              Arena *arena, Error *error);

/* Drops what lies before `position` and reads on. If that was nothing, the window grows. */
MUST_CHECK Status blocks_read_more(Blocks *blocks, Error *error);

/* From `position` on. Valid until more is read. */
static inline Text blocks_text(const Blocks *blocks)
{
    return text_slice(buffer_text(blocks->bytes), blocks->position, blocks->bytes->length);
}

/* The offset of `position`. */
static inline uint64_t blocks_offset(const Blocks *blocks)
{
    return blocks->offset + blocks->position;
}

/* The offset of a byte of the window. */
static inline uint64_t blocks_offset_of(const Blocks *blocks, const char *place)
{
    return blocks->offset + (uint64_t)(place - blocks->bytes->data);
}

/* Both count from 1, the column in characters. Both are 0 if they cannot be found. */
typedef struct {
    uint64_t line, column;
} TextPlace;

/* It reads the file again, so that nothing has to count lines until there is an error. */
TextPlace text_file_place(const TextFile *file, uint64_t offset);

/* The same for a byte of the window. */
TextPlace blocks_place(const Blocks *blocks, const char *place);

/* Puts the file and the line of `place` before the message. Always gives STATUS_FAILED. */
Status blocks_locate(const Blocks *blocks, const char *place, Error *error);

#endif
