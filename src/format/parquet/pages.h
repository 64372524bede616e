/* pages.h: walks over the pages of one column chunk, and holds one of them at a time.
 *
 * Moving on reads only a header, so a page that is not loaded costs next to nothing. */
#ifndef SILT_FORMAT_PARQUET_PAGES_H
#define SILT_FORMAT_PARQUET_PAGES_H

#include "format/binary/compression.h"
#include "format/parquet/encodings.h"
#include "format/parquet/file.h"
#include "format/parquet/metadata.h"

/* A page whose sizes and entry count are known to be in range. */
typedef struct {
    PageHeader header;
    int64_t body_offset;
} StoredPage;

typedef struct {
    const ParquetFile *file;
    const ColumnChunk *chunk;
    Codecs *codecs; /* Its arena holds `input` too. */
    int64_t next_offset;
    int64_t entries_left; /* At most this many lie in the pages to come. */
    PageSpace input;
    FileRange buffered; /* What `input` holds. */
} PageStream;

MUST_CHECK Status page_stream_open(const ParquetFile *file, uint32_t split, const SchemaNode *leaf,
                                   Codecs *codecs, PageStream *out, Error *error);

bool page_stream_has_more(const PageStream *stream);

/* Gives the next page, of any type. It is an error if there is none. */
MUST_CHECK Status page_stream_next(PageStream *stream, StoredPage *out, Error *error);

/* Reads a page, verifies its checksum and decompresses it into `space`. */
MUST_CHECK Status page_stream_load(PageStream *stream, const StoredPage *page, PageSpace *space,
                                   ByteReader *out, Error *error);

/* The chunk's offset index, or no pages if it has none or one that contradicts the chunk. */
MUST_CHECK Status page_stream_locate(const PageStream *stream, PageLocations *out, Error *error);

#endif
