/* chunk_copy.h: takes the chunks of a column from one file for another, byte for byte. */
#ifndef SILT_FORMAT_PARQUET_CHUNK_COPY_H
#define SILT_FORMAT_PARQUET_CHUNK_COPY_H

#include "format/parquet/file.h"
#include "format/parquet/shredder.h"

/* Whether the bytes of `source` mean the same under `target`, a node of a file being written. */
bool chunks_fit(const FieldSource *source, const SchemaNode *target);

/* Fills the chunks and the extremes of the shredder's column, from a wanted column that fits it.
 * The context's `hashes` are filled too, or become NULL if the chunk brings its filter along. */
MUST_CHECK Status chunks_copy(const ParquetFile *file, uint32_t split, uint32_t column,
                              Shredder *shredder, EncodedChunk *chunks, Error *error);

#endif
