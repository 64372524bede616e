/* source.h: the files behind a scan: a version of a Delta table, its changes, or plain files. */
#ifndef SILT_PLAN_SOURCE_H
#define SILT_PLAN_SOURCE_H

#include "delta/changed_files.h"
#include "delta/row_tracking.h"
#include "delta/snapshot.h"
#include "format/format.h"
#include "store/glob.h"

typedef struct {
    const char *name; /* For EXPLAIN. */
    const Type *schema;
    const FileFormat *format;

    /* A zone per file. The columns that are not in the files have their `value` here. */
    const Zones *zones;
    PositionList partition_columns;

    const Snapshot *snapshot; /* Of a table. */
    const Field *tracking;    /* See row_tracking_fields. */
    const Layout *layout;     /* Of plain files, like `files`. */
    FileList files;

    /* Changes are read like plain files, with one of these for each. */
    ChangedFileList changes;
    const char *folder; /* Of their table. */
} Source;

MUST_CHECK const Source *source_of_snapshot(const Snapshot *snapshot, const char *name,
                                            Arena *arena, Error *error);

/* The columns of `reading`, then those of the feed (source_changes.c). */
MUST_CHECK const Source *source_of_changes(const Snapshot *reading, const ChangedFileList *changes,
                                           const char *name, Arena *arena, Error *error);

/* Plain files, and how to read them. */
typedef struct {
    const char *pattern;      /* A file, a folder or a glob. */
    const FileFormat *format; /* If NULL, the extension of the files decides. */
    Properties options;       /* The format's, and those that choose among the files. */
    const Type *declared;     /* May be NULL. */

    /* Of a table, which has `declared`; else NULL. Its files lie in folders with just these keys,
     * and there may be none. */
    const NameList *partitioned_by;

    /* If given, these are the files, and nothing is listed. */
    const Matches *chosen;
} PlainFiles;

/* The files of a set, of which there may be none. */
MUST_CHECK Status plain_files_find(Runtime *runtime, const PlainFiles *set, Arena *arena,
                                   Matches *out, Error *error);

/* Folders named `key=value` become the last columns (source_plain.c). */
MUST_CHECK const Source *source_of_files(Runtime *runtime, const PlainFiles *set, Arena *arena,
                                         Error *error);

/* The type of `_metadata`. */
MUST_CHECK const Type *source_metadata_type(const Source *source, Arena *arena, Error *error);

/* Its values for the rows at `positions` in a file. Passes NULL positions on. */
MUST_CHECK const Vector *source_metadata(const Source *source, uint32_t file, const Type *type,
                                         const Vector *positions, Arena *arena, Error *error);

/* The values of a partition column, a row per file. */
MUST_CHECK const Vector *source_partition_values(const Source *source, uint32_t column,
                                                 Arena *arena, Error *error);

uint64_t source_file_size(const Source *source, uint32_t file);
bool source_is_partition_column(const Source *source, uint32_t column);

/* A format by its name, or by the extension that it goes by; NULL if there is none. */
const FileFormat *file_format_find(const char *name);

/* By its extension. */
MUST_CHECK const FileFormat *file_format_of_path(const char *path, Arena *arena, Error *error);

#endif
