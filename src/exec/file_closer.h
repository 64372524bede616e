/* file_closer.h: finishes new files in the background.
 *
 * Finishing a file is mostly a wait for the store, which makes many durable in the time of one. The
 * files join their transaction in the order in which they were handed over. */
#ifndef SILT_EXEC_FILE_CLOSER_H
#define SILT_EXEC_FILE_CLOSER_H

#include "exec/data_file.h"

#include <pthread.h>

enum { MOST_CLOSING_FILES = 16 };

typedef struct FileCloser FileCloser;

/* `arena` must be released before those of the files. */
MUST_CHECK FileCloser *file_closer_create(const TableFiles *files, Arena *arena, Error *error);

/* Releases `file_arena` once the file is finished. Any thread may call it. */
MUST_CHECK Status file_closer_add(FileCloser *closer, const NewDataFile *file, Arena *file_arena,
                                  Error *error);

MUST_CHECK Status file_closer_wait(FileCloser *closer, Error *error);

#endif
