/* new_files.h: which files of a folder a flow has yet to load. */
#ifndef SILT_COMMAND_STREAM_NEW_FILES_H
#define SILT_COMMAND_STREAM_NEW_FILES_H

#include "command/stream/ledger.h"

typedef struct {
    Ledger ledger;

    /* A file is known by its path below the root of the matches, after this if it is not NULL. */
    const char *true_root;
    bool takes_rewrites; /* A file counts as new once its size or time has changed. */
    bool takes_all;
    uint64_t known_count; /* Of the listed files, those that it has loaded. */
} NewFiles;

/* Leaves in `matches` the files to load, the oldest first. An empty file is not among them, as it
 * may still be about to be written. One that has changed its size since it was loaded gets a
 * warning. */
MUST_CHECK Status new_files_choose(NewFiles *files, Matches *matches);

/* Records those that are still in `matches` as loaded. */
MUST_CHECK Status new_files_record(NewFiles *files, const Matches *matches);

#endif
