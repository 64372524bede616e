/* file.h: an open Parquet file: its footer, and where in it the wanted columns are. */
#ifndef SILT_FORMAT_PARQUET_FILE_H
#define SILT_FORMAT_PARQUET_FILE_H

#include "format/format.h"
#include "format/parquet/conversion.h"

/* A wanted field, and the node of the file that it is read from. */
typedef struct FieldSource FieldSource;

struct FieldSource {
    const Type *type;
    const SchemaNode *node;      /* NULL if the file has no values for it. */
    const FieldSource *children; /* One per field of a nested type, if there is a node. */
    Conversion conversion;       /* For a leaf. */
    bool is_variant;             /* Then `type` is the struct of its group; see variants.h. */
};

/* It does not change once it is open. */
typedef struct {
    DataFile data_file; /* First, so that a pointer to it leads here. */
    Runtime *runtime;
    const DecodeKernels *kernels;
    const StoreFile *stored;
    Footer footer; /* Each row group has a chunk per leaf, and a row count that is not negative. */
    SchemaTree tree;
    FieldSource wanted;
    Zones zones;

    int64_t footer_offset; /* Pages and indexes lie before it. */
    int64_t tail_offset;
    const uint8_t *tail; /* The file from there on, which for a small one is all of it. */
} ParquetFile;

/* Reads the footer and the schema. */
MUST_CHECK Status parquet_file_open(Runtime *runtime, const FileInfo *info, Arena *arena,
                                    ParquetFile **out, Error *error);

/* Fills `wanted`. Fails if the type of a field in the file cannot be read as the wanted one. */
MUST_CHECK Status parquet_file_choose(ParquetFile *file, const Type *wanted, Arena *arena,
                                      Error *error);

/* Whether the range is one that pages or an index could have. */
bool parquet_file_holds(const ParquetFile *file, FileRange range);

/* Reads a range that the file holds. */
MUST_CHECK Status parquet_file_read(const ParquetFile *file, FileRange range, void *bytes,
                                    Error *error);

/* The same, into `arena`. */
MUST_CHECK Status parquet_file_load(const ParquetFile *file, FileRange range, Arena *arena,
                                    Text *out, Error *error);

static inline const ColumnChunk *parquet_file_chunk(const ParquetFile *file, uint32_t split,
                                                    const SchemaNode *leaf)
{
    return &file->footer.row_groups.items[split].chunks.items[leaf->first_leaf];
}

#endif
