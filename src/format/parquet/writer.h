/* writer.h: writes one Parquet file, a row group at a time.
 *
 * A row group is first encoded, which is the costly step and takes no lock, and then appended. So
 * many threads fill one file, and a caller that cares for the order of rows appends in that order.
 * Between `open` and `finish`, any thread may call any function here. After a failed append, every
 * later append and `finish` fail too. */
#ifndef SILT_FORMAT_PARQUET_WRITER_H
#define SILT_FORMAT_PARQUET_WRITER_H

#include "format/format.h"

typedef struct ParquetWriter ParquetWriter;
typedef struct EncodedRowGroup EncodedRowGroup;

typedef enum { PARQUET_SNAPPY, PARQUET_ZSTD, PARQUET_UNCOMPRESSED } ParquetCompression;

/* Rates of false positives. */
typedef struct {
    double rate;       /* To aim at; 0 for no filter. */
    double worst_rate; /* A filter with a higher one is left out. */
} BloomOptions;

/* Zeroed, these are the defaults. */
typedef struct {
    ParquetCompression compression;

    /* Optional, and borrowed: one for each column. Nested and BOOLEAN ones can have no filter. A
     * copied chunk keeps the filter that it has. */
    const BloomOptions *bloom_filters;

    /* Optional: set to true once a long row group shows that a longer one would take clearly fewer
     * bytes a row. */
    atomic_bool *wants_longer_groups;
} ParquetOptions;

/* Takes Spark's names in any case: snappy, zstd, none, uncompressed. Refuses any other. */
MUST_CHECK Status parquet_compression_parse(const char *name, ParquetCompression *out,
                                            Error *error);

/* Fields are written under their `physical_name` and `field_id` where those are set. A `not_null`
 * field is required, and a NULL in it is an error. The writer borrows `schema` and `target`. Only
 * this call and `finish` allocate from `arena`, and the writer ends with it. One without a
 * `target` only encodes, for writers with the same schema and options that it outlasts. */
MUST_CHECK Status parquet_writer_open(Runtime *runtime, const Type *schema, ParquetOptions options,
                                      StoreWriter *target, Arena *arena, ParquetWriter **out,
                                      Error *error);

enum { PARQUET_NOT_COPIED = -1 };

/* The content of one row group. */
typedef struct {
    /* Vectors of any form, in batches of any size, with a slot for each column of the schema. The
     * slots of copied columns are not looked at. If all columns are copied, this may be NULL. */
    const BatchList *batches;

    /* Optional: a row group of a file that parquet_format opened. `batches` then holds as many rows
     * as it does, in its order. For each column of the schema, `copied` gives the position of the
     * source's wanted column whose bytes are to be copied, or PARQUET_NOT_COPIED. */
    const DataFile *source;
    uint32_t split;
    const int32_t *copied;
} RowGroupContent;

/* Whether wanted column `source_column` of that row group can become `column` of this file, byte
 * for byte: it has the same physical types, nesting levels and calendar. Statistics that cannot be
 * trusted are no obstacle, as they are computed anew. */
bool parquet_writer_can_copy(const ParquetWriter *writer, uint32_t column, const DataFile *source,
                             uint32_t split, uint32_t source_column);

/* Encodes the columns in parallel. The result lives in `arena`, and needs neither the batches nor
 * the source afterward. */
MUST_CHECK Status parquet_writer_encode(const ParquetWriter *writer, const RowGroupContent *content,
                                        Arena *arena, const EncodedRowGroup **out, Error *error);

/* The file needs nothing of `row_group` afterward. One of no rows is left out. */
MUST_CHECK Status parquet_writer_append(ParquetWriter *writer, const EncodedRowGroup *row_group,
                                        Error *error);

/* Both steps, with memory of its own. */
MUST_CHECK Status parquet_writer_write(ParquetWriter *writer, const RowGroupContent *content,
                                       Error *error);

/* The bytes appended so far. */
uint64_t parquet_writer_size(const ParquetWriter *writer);

typedef struct {
    uint64_t row_count;
    uint64_t size;

    /* One zone, with paths into the schema. Every field that is reached through structs alone has
     * its null count, and a primitive one its least and greatest value. Those are exact, but for
     * strings of over 1024 bytes, which are shortened to valid bounds. The maximum is NaN if any
     * value is; both are NULL if all values are. */
    const Zones *zones;
} ParquetSummary;

/* Writes the footer and finishes the StoreWriter. `*out` lives in the writer's arena. */
MUST_CHECK Status parquet_writer_finish(ParquetWriter *writer, ParquetSummary *out, Error *error);

#endif
