/* old_file.h: what file_editor.c and rewrite.c share: a file whose rows are being changed. */
#ifndef SILT_EXEC_OLD_FILE_H
#define SILT_EXEC_OLD_FILE_H

#include "exec/rewrite.h"
#include "plan/source_file.h"

struct OldFile {
    FileEditor *editor;
    uint32_t number;
    Arena *arena;      /* Released when the file is finished. */
    SourceFile source; /* Zeroed until it is opened. */
    bool is_emptied;   /* Its new deletion vector would hold every row. */

    int64_t rewritten_rows;
    NewDataFile replacement; /* Begun for the first row that stays. */
};

/* Adds the next rows of the file, up to position `end`, to its replacement. `changes` are all the
 * changes to those rows, and `values` are as in TableChanges. */
MUST_CHECK Status rewrite_rows(OldFile *file, int64_t end, FileChanges changes,
                               const Vector *const *values, Error *error);

#endif
