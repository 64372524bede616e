/* data_file.h: one new Parquet file of a table, from its name to its add action. */
#ifndef SILT_EXEC_DATA_FILE_H
#define SILT_EXEC_DATA_FILE_H

#include "delta/transaction.h"
#include "format/parquet/writer.h"

/* Large enough to compress well, and small enough to skip by and to share out among threads. A
 * column with many values that repeat, such as prices, needs more rows for its dictionary to pay.
 */
enum {
    ROW_GROUP_ROWS = 1 << 17,
    LONGEST_ROW_GROUP = ROW_GROUP_ROWS * 4,
    ROW_GROUP_BYTES = 48 << 20
};

typedef enum {
    FILES_OF_NEW_ROWS,     /* Rows have the table's columns. */
    FILES_OF_CHANGED_ROWS, /* If the table tracks rows, their ids and versions follow. */
    FILES_OF_CHANGE_DATA,  /* `_change_type` follows. */
} FileKind;

/* What the new files of one statement share. Any thread may use it. */
typedef struct {
    Runtime *runtime;
    Transaction *transaction;
    FileKind kind;
    uint32_t row_width;          /* The number of columns in the rows that are written. */
    const Type *schema;          /* Of the files: the rows', without the partition columns. */
    PositionList stored_columns; /* Their positions in those rows. */
    ParquetOptions options;
    uint64_t target_size;
    uint64_t most_rows;  /* In one file of new rows. */
    uint32_t shares;     /* Above 1, each partition's new rows are dealt out to this many files. */
    size_t thread_bytes; /* The decoded rows that the memory limit lets one thread hold. */
    size_t row_group_bytes; /* That, but at most ROW_GROUP_BYTES. */
    atomic_bool wants_longer_groups;

    size_t open_file_bytes; /* What an open file may hold in memory. */

    atomic_uint_fast64_t file_count; /* Of those that are finished, like `bytes` and `rows`. */
    atomic_uint_fast64_t bytes;
    atomic_uint_fast64_t rows;
    BatchList partitions; /* A row of partition values for each partition that got rows. */
} TableFiles;

static inline uint64_t row_group_rows(const TableFiles *files)
{
    return files->wants_longer_groups ? LONGEST_ROW_GROUP : ROW_GROUP_ROWS;
}

MUST_CHECK TableFiles *table_files_create(Runtime *runtime, Transaction *transaction, FileKind kind,
                                          Arena *arena, Error *error);

typedef struct {
    TableFiles *files;
    const char *path;
    const Vector *const *partition_values;
    ParquetWriter *writer;
    const char *full_path;
} NewDataFile;

/* If `arena` is released before the file is finished, nothing is left of it. */
MUST_CHECK Status data_file_begin(TableFiles *files, const Vector *const *partition_values,
                                  Arena *arena, NewDataFile *out, Error *error);

/* Adds a file whose writer has finished to the transaction. */
MUST_CHECK Status data_file_record(const NewDataFile *file, const ParquetSummary *summary,
                                   Error *error);

/* Makes it durable, and records it. */
MUST_CHECK Status data_file_finish(NewDataFile *file, Error *error);

/* Removes a file whose writer has finished, and which will not be recorded. */
void data_file_discard(const NewDataFile *file);

#endif
