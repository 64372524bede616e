/* rewrite.h: applies changes to rows in the files of a table: by new files, or by deletion vectors.
 *
 * What does not change is not encoded again: a row group without changes is copied byte for byte,
 * and so are the other columns of one in which only some columns are updated. */
#ifndef SILT_EXEC_REWRITE_H
#define SILT_EXEC_REWRITE_H

#include "exec/file_closer.h"
#include "plan/source.h"

/* A row that changes. */
typedef struct {
    int64_t position;
    uint32_t value_row; /* Where its updated values are. */
    bool is_deleted;
} RowChange;

typedef struct {
    uint32_t file;
    uint32_t count;
    const RowChange *rows; /* Ordered by position, each row at most once. */
} FileChanges;

typedef struct {
    LIST(FileChanges) files;

    /* For each column of the rows that TableFiles takes, a vector with the updated values; NULL if
     * it keeps its values. */
    const Vector *const *values;

    bool has_more; /* More changes follow, to later rows of the last file and to later files. */
} TableChanges;

typedef struct {
    uint64_t file_count; /* Those that leave the table, unlike those that get a vector. */
    uint64_t bytes;
    uint64_t copied_rows;
    uint64_t added_vectors, removed_vectors, updated_vectors;
} Removal;

typedef struct OldFile OldFile;

/* The caller sets the members up to `removal`, and zeroes the others. */
typedef struct {
    const Source *table;
    TableFiles *files;
    bool uses_vectors; /* Changed rows go into deletion vectors, and their files stay. */
    Arena *arena;
    Removal *removal; /* Is added to. */

    const Vector **partition_values; /* For each partition column, a row per file. */
    Arena *files_arena;              /* Holds those of the files, and outlasts the closer. */
    FileCloser *closer;              /* Only in an object store. */
    OldFile *unfinished;             /* The file that the next changes may go on with. */
    size_t waiting_bytes; /* The encoded bytes of one file that may wait to be appended. */
    atomic_uint_fast64_t copied_rows;
} FileEditor;

/* Applies changes, all at once or in parts (file_editor.c). Unless it uses vectors, it replaces
 * each file by one without its deleted rows, old and new. It keeps nothing of `changes`. */
MUST_CHECK Status edit_files(FileEditor *editor, const TableChanges *changes, Error *error);

/* Removes a file of the table, and counts it. */
MUST_CHECK Status remove_file(Transaction *transaction, const Snapshot *snapshot, uint32_t file,
                              Removal *removal, Error *error);

#endif
