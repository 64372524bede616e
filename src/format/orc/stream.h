/* stream.h: one stream of an ORC file, read and expanded a chunk at a time, and decoded from runs.
 *
 * A stream serves one thread, and lives in the arena of its Codecs. */
#ifndef SILT_FORMAT_ORC_STREAM_H
#define SILT_FORMAT_ORC_STREAM_H

#include "format/binary/file_window.h"
#include "format/orc/file.h"
#include "format/orc/run_kernels.h"

typedef struct {
    ByteReader in; /* What is expanded and not yet taken. BLOCK_PADDING bytes follow. */

    const OrcFile *file;
    const RunKernels *kernels;
    Codecs *codecs;
    OrcRange range;
    FileWindow window;
    uint64_t next_offset; /* In the file: of what follows `in`. */
    Buffer *expanded;

    RunCoding coding;
    void *decoded; /* Integers of 64 bits, or bytes. Those from `taken` on are still to come. */
    uint32_t decoded_count;
    uint32_t taken;
} OrcStream;

MUST_CHECK OrcStream *orc_stream_open(const OrcFile *file, OrcRange range, RunCoding coding,
                                      Codecs *codecs, Error *error);

/* Makes `stream->in` hold at least `size` bytes, or else all that are left. What was taken from it
 * before is void. */
MUST_CHECK Status orc_stream_fill(OrcStream *stream, uint64_t size, Error *error);

/* Exactly `size` bytes of a stream with no runs. */
MUST_CHECK const uint8_t *orc_stream_take(OrcStream *stream, uint64_t size, Error *error);

/* The next values of a stream with runs, as signed integers of `width` bytes, which they must fit.
 * For bytes and bits the width is 1. Without `out` they are skipped. */
MUST_CHECK Status orc_stream_read(OrcStream *stream, uint64_t count, size_t width, void *out,
                                  Error *error);

/* How many numbers an entry of the row index has for the stream. */
uint32_t orc_stream_position_count(const OrcStream *stream);

/* Moves to the place that the next of those varints name. */
MUST_CHECK Status orc_stream_seek(OrcStream *stream, ByteReader *positions, Error *error);

/* All of a range, expanded. */
MUST_CHECK Status orc_read_whole(const OrcFile *file, OrcRange range, Codecs *codecs, Text *out,
                                 Error *error);

#endif
