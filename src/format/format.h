/* format.h: what the engine asks of any file format.
 *
 * Reading has three levels. A Layout describes a set of files. A DataFile is one of them, cut into
 * splits that threads read independently. A SplitReader walks over a split in windows of rows, and
 * decodes only the columns, and only the rows, that its caller asks for. So a scan can filter on
 * one column before it pays for the others.
 *
 * Each object lives in the arena that its maker was given, and ends with it. Errors name the file.
 */
#ifndef SILT_FORMAT_FORMAT_H
#define SILT_FORMAT_FORMAT_H

#include "column/zones.h"
#include "store/store.h"

typedef struct {
    const Type *schema;
    uint64_t estimated_rows;
    const void *details; /* The format's own: a dialect, where records begin. */
} Layout;

/* For one thread. */
typedef struct SplitReader SplitReader;

struct SplitReader {
    /* Moves to the next window, of 1 to runtime->batch_rows rows; of 0 at the end. Vectors of the
     * window before are void from here on. `scratch` is reset between windows. */
    Status (*advance)(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error);

    /* Decodes `count` rows of one wanted column: those at the ascending positions `rows` in the
     * window, or all of it if `rows` is NULL. At most once per column and window. */
    Status (*decode)(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error);
};

/* Shared by threads. */
typedef struct DataFile DataFile;

struct DataFile {
    uint32_t split_count;

    /* A zone per split, with paths into the wanted columns. NULL if the format has no statistics.
     */
    const Zones *zones;

    Status (*read_split)(const DataFile *file, uint32_t split, Arena *arena, SplitReader **out,
                         Error *error);

    /* Optional: begins to fetch what read_split will need, and holds it until `arena` is released.
     * It adds the bytes of that to `*size`. */
    Status (*expect_split)(const DataFile *file, uint32_t split, Arena *arena, uint64_t *size,
                           Error *error);

    /* Optional: the pages of one column in a split, as consecutive zones in which only that column
     * has bounds. There are none if the file does not tell them. */
    Status (*page_zones)(const DataFile *file, uint32_t split, ColumnPath path, Arena *arena,
                         Zones *out, Error *error);
};

typedef struct {
    const FileInfo *file;
    const Layout *layout; /* From `inspect`; NULL for a table's Parquet files. */
    uint32_t file_index;  /* The file's position in the list that was inspected. */

    /* A struct of the columns to read, with just the nested fields to read. Vectors come in exactly
     * these types: narrower values are widened, and what the file lacks is NULL. */
    const Type *wanted;
} OpenRequest;

/* Turns batches into the bytes of one file, in the order given. For one thread at a time. */
typedef struct BatchWriter BatchWriter;

struct BatchWriter {
    Status (*write)(BatchWriter *writer, const Batch *batch, Error *error);

    /* Writes what is left, and finishes the StoreWriter. */
    Status (*finish)(BatchWriter *writer, Error *error);
};

typedef struct {
    const char *name;

    /* Finds the schema of one or more files, unless the user has `declared` one. `options` has
     * Spark's names; an unknown one is refused. */
    Status (*inspect)(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error);

    Status (*open)(Runtime *runtime, const OpenRequest *request, Arena *arena, const DataFile **out,
                   Error *error);

    /* NULL for a format that is only read. */
    Status (*create)(Runtime *runtime, const Type *schema, const Properties *options,
                     StoreWriter *target, Arena *arena, BatchWriter **out, Error *error);
} FileFormat;

extern const FileFormat binary_file_format, text_format;
extern const FileFormat parquet_format;
extern const FileFormat avro_format;
extern const FileFormat orc_format;
extern const FileFormat csv_format;
extern const FileFormat json_format;

#endif
