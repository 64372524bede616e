/* vacuum.h: finds the files that no version within the retention needs.
 *
 * Paths are compared after decoding and after following links, so no other spelling of a needed
 * file can make it look unused. What is found lies below the table's folder, and is neither a link
 * nor reached through one. */
#ifndef SILT_DELTA_VACUUM_H
#define SILT_DELTA_VACUUM_H

#include "delta/snapshot.h"

typedef struct {
    FileList files;
    NameList folders; /* Empty once those files are gone. Inner ones come first. */
    uint64_t bytes;
    uint64_t searched_folders;
} Garbage;

/* How long the table keeps the files that it has removed. */
int64_t vacuum_default_retention(const Metadata *metadata);

/* Deletes nothing. With `is_lite`, it searches no folder but that of the change data, and so finds
 * no data file that was never committed. */
MUST_CHECK Status vacuum_find(const Snapshot *snapshot, int64_t retention_millis, bool is_lite,
                              Arena *arena, Garbage *out, Error *error);

#endif
