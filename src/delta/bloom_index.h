/* bloom_index.h: a column's bloom filter index, which Databricks notes in the column's metadata. */
#ifndef SILT_DELTA_BLOOM_INDEX_H
#define SILT_DELTA_BLOOM_INDEX_H

#include "format/parquet/writer.h"

bool type_takes_bloom_index(const Type *type);

/* Zeroed if the column has no index, or one that is not enabled or not understood. */
BloomOptions bloom_index_of(const Field *column);

/* Replaces the column's index. `options` are those of CREATE BLOOMFILTER INDEX. */
MUST_CHECK Status bloom_index_set(Field *column, const Properties *options, Arena *arena,
                                  Error *error);

/* `*existed` tells whether there was one. */
MUST_CHECK Status bloom_index_remove(Field *column, Arena *arena, bool *existed, Error *error);

#endif
