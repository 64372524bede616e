/* source_file.h: one file of a source, open for reading, with what its table adds to its bytes: the
 * rows that are deleted, and the ids and versions of the rows. */
#ifndef SILT_PLAN_SOURCE_FILE_H
#define SILT_PLAN_SOURCE_FILE_H

#include "delta/row_set.h"
#include "plan/source.h"

typedef struct {
    const Source *source;
    const FileAction *action;  /* NULL for a plain file. */
    const ChangedFile *change; /* Only in a source of changes. */
    const Type *wanted;
    const DataFile *data;
    RowSet *deleted; /* NULL if it has no deletion vector. */
} SourceFile;

/* `wanted` may hold the source's `tracking` fields. */
MUST_CHECK Status source_file_open(Runtime *runtime, const Source *source, uint32_t file,
                                   const Type *wanted, Arena *arena, SourceFile *out, Error *error);

/* Whether its files lie in an object store. */
bool source_is_remote(const Runtime *runtime, const Source *source);

/* store_expect, for one of its files. */
MUST_CHECK Status source_file_expect(Runtime *runtime, const Source *source, uint32_t file,
                                     Arena *arena, Error *error);

/* Whether a column of `wanted` has its value from the log, whatever the file says of it. */
bool source_file_overrides(const SourceFile *file, uint32_t column);

/* Deleted rows included. Only for a format with zones. */
uint64_t source_file_row_count(const SourceFile *file);

/* Some rows of a SplitReader's current window. */
typedef struct {
    int64_t first_row;    /* The window's position in the file. */
    const uint32_t *rows; /* NULL for all. */
    uint32_t count;
} WindowRows;

/* Narrows all rows of a window to those that are not deleted. */
MUST_CHECK Status source_file_skip_deleted(const SourceFile *file, WindowRows *window,
                                           Arena *scratch, Error *error);

/* SplitReader.decode, with each row's id or version filled in where the file stores none. */
MUST_CHECK Status source_file_decode(const SourceFile *file, SplitReader *reader, uint32_t column,
                                     WindowRows window, Arena *scratch, const Vector **out,
                                     Error *error);

#endif
