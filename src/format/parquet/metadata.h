/* metadata.h: the structures of parquet.thrift that silt uses, from and to bytes.
 *
 * A file is "PAR1", the column chunks of each row group, page indexes, the footer, the footer's
 * length, and "PAR1" again. A chunk is an optional dictionary page and then data pages, each behind
 * a header. Parsing checks the syntax only: whoever uses a number checks its range. */
#ifndef SILT_FORMAT_PARQUET_METADATA_H
#define SILT_FORMAT_PARQUET_METADATA_H

#include "format/binary/compression.h"
#include "format/parquet/thrift.h"

#define PARQUET_MAGIC "PAR1"
enum { PARQUET_MAGIC_SIZE = 4, PARQUET_TRAILER_SIZE = 8, PARQUET_MAX_FOOTER_SIZE = 256 << 20 };

/* The numbers of these enums are the format's. */

typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTE_ARRAY,
    PHYSICAL_FIXED_BYTES,
} PhysicalType;

typedef enum { REPETITION_REQUIRED, REPETITION_OPTIONAL, REPETITION_REPEATED } Repetition;

typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE,
    ENCODING_BIT_PACKED,
    ENCODING_DELTA_BINARY_PACKED,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY,
    ENCODING_DELTA_BYTE_ARRAY,
    ENCODING_RLE_DICTIONARY,
    ENCODING_BYTE_STREAM_SPLIT,
    ENCODING_ALP,
} PageEncoding;

typedef enum {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_LZO,
    CODEC_BROTLI,
    CODEC_LZ4,
    CODEC_ZSTD,
    CODEC_LZ4_RAW,
} PageCodec;

static inline Compression page_compression(PageCodec codec)
{
    static const Compression compressions[] = {
        COMPRESSION_NONE,   COMPRESSION_SNAPPY,     COMPRESSION_GZIP, COMPRESSION_LZO,
        COMPRESSION_BROTLI, COMPRESSION_LZ4_HADOOP, COMPRESSION_ZSTD, COMPRESSION_LZ4};
    return compressions[codec];
}

typedef enum { PAGE_DATA, PAGE_INDEX, PAGE_DICTIONARY, PAGE_DATA_V2 } PageType;
typedef enum { TICK_MILLIS = 1, TICK_MICROS, TICK_NANOS } Tick;
typedef enum { ORDER_UNDEFINED, ORDER_OF_TYPE, ORDER_IEEE_754 } ColumnOrder;

typedef enum {
    ANNOTATION_NONE, /* Also UUID and BSON, which are plain bytes to silt. */
    ANNOTATION_STRING,
    ANNOTATION_MAP,
    ANNOTATION_LIST,
    ANNOTATION_DECIMAL,
    ANNOTATION_DATE,
    ANNOTATION_TIME,
    ANNOTATION_TIMESTAMP,
    ANNOTATION_INTEGER,
    ANNOTATION_ALWAYS_NULL,
    ANNOTATION_INTERVAL,
    ANNOTATION_FLOAT16,
    ANNOTATION_VARIANT,
    ANNOTATION_OTHER, /* Read as its physical type, in no known order. */
} AnnotationKind;

/* A LogicalType, or the ConvertedType that older writers give instead. */
typedef struct {
    AnnotationKind kind;
    int32_t precision, scale; /* DECIMAL */
    int32_t bit_width;        /* INTEGER */
    bool is_unsigned;
    bool is_utc; /* TIMESTAMP */
    Tick tick;
} Annotation;

/* The schema is a tree, listed depth first. */
typedef struct {
    Text name;
    Repetition repetition;
    bool is_group;
    int32_t child_count;
    PhysicalType physical;
    int32_t fixed_length;
    Annotation annotation;
    bool has_field_id;
    int32_t field_id;
} SchemaElement;

typedef LIST(SchemaElement) SchemaElements;

/* Bounds are in the plain encoding, with no length before bytes; absent, their `data` is NULL. */
typedef struct {
    Text minimum, maximum;
    Text signed_minimum, signed_maximum; /* Deprecated: compared as signed, whatever the type. */
    bool minimum_is_exact, maximum_is_exact;
    int64_t null_count, nan_count; /* Negative if unknown. */
} ChunkStatistics;

typedef struct {
    int64_t offset; /* 0 if there is none. */
    int64_t size;
} FileRange;

typedef struct {
    bool is_elsewhere; /* In another file, or encrypted. */
    PhysicalType physical;
    PageCodec codec;
    uint32_t encodings; /* A bit for each; for writing only. */
    int64_t entry_count;
    int64_t uncompressed_size;
    FileRange pages;
    int64_t data_offset; /* Beyond pages.offset, if a dictionary comes first. */
    FileRange column_index, offset_index;
    FileRange bloom_filter; /* Older writers give no size. */
    ChunkStatistics statistics;
} ColumnChunk;

typedef struct {
    int64_t row_count;
    LIST(ColumnChunk) chunks; /* One per leaf of the schema. */
} RowGroup;

typedef struct {
    SchemaElements schema;
    LIST(RowGroup) row_groups;
    LIST(ColumnOrder) orders; /* One per leaf, or none. */
    Text created_by;

    /* What Spark notes of the calendar that it wrote in. */
    Text spark_version, spark_time_zone;
    bool spark_legacy_datetime, spark_legacy_int96;
} Footer;

typedef struct {
    PageType type;
    int32_t uncompressed_size, compressed_size;
    bool has_checksum;
    uint32_t checksum;
    int32_t entry_count; /* Values and NULLs. */
    PageEncoding encoding;
    PageEncoding definition_encoding, repetition_encoding; /* Version 1 */
    int32_t definition_size, repetition_size;              /* Version 2 */
    bool skips_compression;                                /* Version 2 */
} PageHeader;

typedef struct {
    int64_t offset;
    int32_t size; /* With the header. */
    int64_t first_row;
} PageLocation;

typedef LIST(PageLocation) PageLocations;

/* One entry of a column index. */
typedef struct {
    bool is_all_null;
    Text minimum, maximum;
    int64_t null_count;
} PageBounds;

typedef enum { BOUNDS_UNORDERED, BOUNDS_ASCENDING, BOUNDS_DESCENDING } BoundaryOrder;

/* The results point into the bytes. Bad syntax shows in `in->failed`, not in the status. */
MUST_CHECK Status footer_parse(ByteReader *in, Arena *arena, Footer *out, Error *error);
MUST_CHECK Status offset_index_parse(ByteReader *in, Arena *arena, PageLocations *out,
                                     Error *error);
PageHeader page_header_parse(ByteReader *in);

/* Fills `count` zeroed entries. An index of another length is bad syntax. Null counts that it does
 * not give are negative. */
void column_index_parse(ByteReader *in, PageBounds *pages, uint32_t count);

/* The size of the blocks that follow. Any but the standard kind of filter is bad syntax. */
int32_t bloom_header_parse(ByteReader *in);
void bloom_header_append(int32_t size, Buffer *out);

void footer_append(const Footer *footer, Buffer *out);

/* For a dictionary page, or a data page of version 1. */
void page_header_append(const PageHeader *header, Buffer *out);

/* The offsets of `pages` count from `base`. */
void offset_index_append(const PageLocations *pages, int64_t base, Buffer *out);
void column_index_append(const PageBounds *pages, uint32_t count, BoundaryOrder order, Buffer *out);

#endif
