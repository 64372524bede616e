/* split_reader.h: reads a row group, and assembles nested vectors from their leaves. */
#ifndef SILT_FORMAT_PARQUET_SPLIT_READER_H
#define SILT_FORMAT_PARQUET_SPLIT_READER_H

#include "format/format.h"

/* DataFile.read_split for a ParquetFile. The reader takes its page buffers from `arena` as it goes,
 * so an arena that is reset for each split serves them all from the same memory. */
MUST_CHECK Status parquet_read_split(const DataFile *file, uint32_t split, Arena *arena,
                                     SplitReader **out, Error *error);

MUST_CHECK Status parquet_expect_split(const DataFile *file, uint32_t split, Arena *arena,
                                       uint64_t *size, Error *error);

#endif
