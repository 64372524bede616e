/* file.h: the tail of an ORC file: its types, its stripes, and how they are compressed. */
#ifndef SILT_FORMAT_ORC_FILE_H
#define SILT_FORMAT_ORC_FILE_H

#include "format/binary/compression.h"
#include "format/format.h"

/* The numbers are the specification's. */
typedef enum {
    ORC_BOOLEAN,
    ORC_BYTE,
    ORC_SHORT,
    ORC_INT,
    ORC_LONG,
    ORC_FLOAT,
    ORC_DOUBLE,
    ORC_STRING,
    ORC_BINARY,
    ORC_TIMESTAMP,
    ORC_LIST,
    ORC_MAP,
    ORC_STRUCT,
    ORC_UNION,
    ORC_DECIMAL,
    ORC_DATE,
    ORC_VARCHAR,
    ORC_CHAR,
    ORC_INSTANT,
} OrcKind;

typedef struct OrcType OrcType;

struct OrcType {
    OrcKind kind;
    uint32_t column; /* Its number in streams and statistics. */
    const Type *type;
    OrcType *children; /* One per field of `type`. */
};

/* A wanted column or field, and where the file has it. */
typedef struct OrcField OrcField;

struct OrcField {
    const Type *wanted;
    const OrcType *stored; /* NULL if the file lacks it. */
    OrcField *children;    /* One per field of `wanted`, if it is stored. */
};

typedef struct {
    uint64_t offset;
    uint64_t size;
} OrcRange;

/* Takes `size` bytes from the front of `rest`. */
static inline bool orc_range_take(OrcRange *rest, uint64_t size, OrcRange *out)
{
    if (size > rest->size) return false;
    *out = (OrcRange){rest->offset, size};
    *rest = (OrcRange){rest->offset + size, rest->size - size};
    return true;
}

typedef struct {
    OrcRange streams;
    OrcRange footer;
    uint64_t row_count;
} OrcStripe;

/* Some or all of the rows of a stripe. */
typedef struct {
    uint32_t stripe;
    uint64_t first_row;
    uint64_t row_count;
} OrcSplit;

typedef struct {
    DataFile data_file;
    Runtime *runtime;
    const StoreFile *stored;

    Compression codec;
    size_t chunk_size;       /* The most that a compressed chunk expands to. */
    uint64_t writer;         /* Which implementation, */
    uint64_t writer_version; /* and which of its faults it had fixed. */
    bool is_julian;          /* Its calendar is Julian before 1582. */
    uint64_t index_stride;   /* Rows from one entry of the row index to the next; 0 for none. */
    uint64_t row_count;
    OrcRange stripe_statistics;
    LIST(OrcStripe) stripes;
    OrcType root;
    uint32_t column_count;

    OrcField wanted;
    LIST(OrcSplit) splits;
    Zones zones;
} OrcFile;

/* Fills all but `data_file`, `wanted`, `splits` and `zones`. Errors name the file. */
MUST_CHECK Status orc_file_open(Runtime *runtime, const FileInfo *info, Arena *arena, OrcFile **out,
                                Error *error);

/* Sets `file->wanted`. `schema`, which may be NULL, has all columns that the file is read with. */
MUST_CHECK Status orc_file_choose(OrcFile *file, const Type *wanted, const Type *schema,
                                  Arena *arena, Error *error);

#endif
