/* read_ahead.h: fetches the splits of a scan from an object store before the workers reach them. */
#ifndef SILT_EXEC_READ_AHEAD_H
#define SILT_EXEC_READ_AHEAD_H

#include "format/format.h"

typedef struct ReadAhead ReadAhead;

/* What it has fetched goes with `arena`, if not before. */
MUST_CHECK ReadAhead *read_ahead_create(Arena *arena, Error *error);

/* In the order in which they will be read, and before the first is. */
MUST_CHECK Status read_ahead_add(ReadAhead *ahead, const DataFile *file, uint32_t split,
                                 Error *error);

/* A worker begins, or is done with, the split that was added at this position. */
MUST_CHECK Status read_ahead_begin(ReadAhead *ahead, uint32_t position, Error *error);
void read_ahead_end(ReadAhead *ahead, uint32_t position);

#endif
