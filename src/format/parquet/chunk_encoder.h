/* chunk_encoder.h: turns the entries of one leaf into the pages of a column chunk.
 *
 * Pages are of version 1, begin at rows, and are compressed as they fill. A chunk starts out with a
 * dictionary, and goes on in the plain encoding once that shows no sign of paying. */
#ifndef SILT_FORMAT_PARQUET_CHUNK_ENCODER_H
#define SILT_FORMAT_PARQUET_CHUNK_ENCODER_H

#include "format/binary/compression.h"
#include "format/parquet/decode_kernels.h"
#include "format/parquet/extremes.h"
#include "format/parquet/metadata.h"

enum { LONGER_GROUP = 4 };

/* A chunk that is ready to be appended. Its offsets count from its own start. */
typedef struct {
    ColumnChunk metadata; /* But for the statistics and the places of the indexes. */
    Text dictionary_page;
    LIST(Text) pieces;       /* The bytes after that. */
    PageLocations locations; /* None for no offset index. */
    Text column_index;       /* Empty for none. */
    Text bloom_filter;       /* Likewise. */

    /* The bytes that these rows would save by sharing a dictionary, in a row group LONGER_GROUP
     * times as long. */
    int64_t saving;
} EncodedChunk;

/* What the encoders of one thread share. */
typedef struct {
    const EncodeKernels *kernels;
    const DecodeKernels *level_kernels;
    PageCodec codec;
    bool only_measures; /* Gather the extremes, and make no pages. */
    uint64_t row_count; /* Of the row group. */
    Arena *results;
    Arena *work;    /* Lasts as long as the encoders. */
    Arena *scratch; /* May be reset between calls. */
    Codecs codecs;
    Buffer *page, *stored;
    Buffer *hashes; /* Of the values, if the column is a leaf that is to get a bloom filter. */
} EncoderContext;

/* Whole rows, at least one. */
typedef struct {
    uint32_t count;
    const uint8_t *definitions; /* May be absent if every entry has a value. */
    const uint8_t *repetitions; /* Absent outside of lists. */
    uint32_t value_count;
    const void *values; /* Of the entries that have one, in the leaf's working storage. */
} LeafEntries;

typedef struct ChunkEncoder ChunkEncoder;

MUST_CHECK ChunkEncoder *chunk_encoder_create(EncoderContext *context, const SchemaNode *leaf,
                                              Error *error);

/* Keeps nothing that `entries` points to. */
MUST_CHECK Status chunk_encoder_add(ChunkEncoder *encoder, const LeafEntries *entries,
                                    Error *error);

/* Adds to `extremes`, and fills `*out` unless it only measures. Both use `context->results`. */
MUST_CHECK Status chunk_encoder_finish(ChunkEncoder *encoder, Extremes *extremes, EncodedChunk *out,
                                       Error *error);

#endif
