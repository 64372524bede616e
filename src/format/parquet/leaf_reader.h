/* leaf_reader.h: reads chosen rows of one column chunk, front to back.
 *
 * It does nothing until rows are asked for, and then passes over the pages before them unread. */
#ifndef SILT_FORMAT_PARQUET_LEAF_READER_H
#define SILT_FORMAT_PARQUET_LEAF_READER_H

#include "format/parquet/pages.h"

/* `count` rows of a row group, at least one: `start` plus each of `rows`, which ascend, or without
 * those, the rows from `start` on. */
typedef struct {
    int64_t start;
    const uint32_t *rows;
    uint32_t count;
} RowChoice;

/* The levels of a run of entries. An array is absent if the leaf has no level above 0. */
typedef struct {
    uint32_t count;
    uint8_t *definitions;
    uint8_t *repetitions;
} Levels;

typedef struct LeafReader LeafReader;

/* With no `conversion` it reads levels alone. It lives, and grows, in the arena of `codecs`. */
MUST_CHECK Status leaf_reader_open(const ParquetFile *file, uint32_t split, const SchemaNode *leaf,
                                   const Conversion *conversion, Codecs *codecs, LeafReader **out,
                                   Error *error);

/* The rows lie beyond those of the call before, whose results become void. The vector is flat or a
 * dictionary, with a row for each slot of the leaf. */
MUST_CHECK Status leaf_reader_read(LeafReader *reader, RowChoice choice, Arena *scratch,
                                   Levels *levels, const Vector **out, Error *error);

#endif
