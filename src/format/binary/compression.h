/* compression.h: the compression of one block: a Parquet page, an ORC chunk, an Avro block.
 *
 * BLOCK_PADDING readable bytes must follow every input. */
#ifndef SILT_FORMAT_BINARY_COMPRESSION_H
#define SILT_FORMAT_BINARY_COMPRESSION_H

#include "base/buffer.h"
#include "format/binary/bytes.h"

enum { BLOCK_MAX_SIZE = INT32_MAX };

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_SNAPPY,
    COMPRESSION_DEFLATE, /* With no header. */
    COMPRESSION_ZSTD,
    COMPRESSION_LZ4, /* With no frame. */
    COMPRESSION_LZO,
    COMPRESSION_BZIP2,
    COMPRESSION_XZ,
    COMPRESSION_BROTLI,

    /* These serve block_expand only. */
    COMPRESSION_GZIP,
    COMPRESSION_LZ4_HADOOP, /* In Hadoop's frames or in none: writers disagreed. */
} Compression;

/* The libraries' working memory, made at first use and freed with `arena`. For one thread. Start
 * from {.arena = arena}. */
typedef struct {
    Arena *arena;
    void *zstd_decoder, *zstd_encoder, *deflate_decoder;
} Codecs;

/* Fails unless the input gives exactly `size` bytes. BLOCK_PADDING bytes follow those. */
MUST_CHECK Status block_expand(Codecs *codecs, Compression codec, Text input, void *output,
                               size_t size, Error *error);

/* Appends a block of unknown size, of at most `limit` bytes, and leaves room for BLOCK_PADDING
 * more. The buffer grows only as far as the input really expands. */
MUST_CHECK Status block_append(Codecs *codecs, Compression codec, Text input, size_t limit,
                               Buffer *out, Error *error);

/* For the last two, snappy goes the ways of snappy_write.h. */
typedef enum { CONTENT_ANY, CONTENT_WORDS, CONTENT_TEXT } BlockContent;

/* Appends to `out`. The codec is snappy, zstd or none. */
MUST_CHECK Status block_compress(Codecs *codecs, Compression codec, Text input,
                                 BlockContent content, Buffer *out, Error *error);

/* CRC-32, as in gzip. */
uint32_t block_checksum(Text bytes);

#endif
