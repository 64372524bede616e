/* scratch_file.h: a local file with no name, which vanishes with its arena or its process.
 *
 * It lies in `silt.spillDirectory`, else in $TMPDIR, else in /var/tmp. Threads share it freely. */
#ifndef SILT_STORE_SCRATCH_FILE_H
#define SILT_STORE_SCRATCH_FILE_H

#include "base/runtime.h"

typedef struct ScratchFile ScratchFile;

/* Nothing is opened before the first append. */
MUST_CHECK ScratchFile *scratch_file_create(Runtime *runtime, Arena *arena, Error *error);

/* Tells where the bytes went. */
MUST_CHECK Status scratch_file_append(ScratchFile *file, Text bytes, uint64_t *offset,
                                      Error *error);

MUST_CHECK Status scratch_file_read(const ScratchFile *file, uint64_t offset, size_t size,
                                    void *bytes, Error *error);

#endif
