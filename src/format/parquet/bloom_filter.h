/* bloom_filter.h: Parquet's split-block bloom filters, one for a column chunk.
 *
 * A filter is a header and blocks of eight 32-bit words. A value's hash is XXH64 of its plain
 * encoding, with no length before bytes. The upper half of the hash picks a block, and the lower
 * half a bit in each of its words. A filter that is damaged or of an unknown kind says nothing. */
#ifndef SILT_FORMAT_PARQUET_BLOOM_FILTER_H
#define SILT_FORMAT_PARQUET_BLOOM_FILTER_H

#include "format/parquet/encode_kernels.h"
#include "format/parquet/file.h"
#include "format/parquet/writer.h"

/* Appends a hash for each value, which is in the leaf's working storage. The leaf is no BOOLEAN. */
MUST_CHECK Status bloom_hash_values(const EncodeKernels *kernels, const SchemaNode *leaf,
                                    const void *values, uint32_t count, Arena *scratch,
                                    Buffer *hashes, Error *error);

/* The smallest filter of the hashes that is as good as wanted, with its header; or no bytes. */
MUST_CHECK Status bloom_filter_build(const Buffer *hashes, BloomOptions options, Arena *scratch,
                                     Arena *arena, Text *out, Error *error);

/* A chunk's filter with its header, or no bytes. */
MUST_CHECK Status bloom_filter_read(const ParquetFile *file, const ColumnChunk *chunk, Arena *arena,
                                    Text *out, Error *error);

/* Zones.probe for the row groups of a leaf. */
MUST_CHECK Status bloom_filter_probe(const ParquetFile *file, const Conversion *conversion,
                                     const Vector *values, Arena *arena, uint8_t *mask,
                                     Error *error);

#endif
