/* changed_files.h: the files that hold what changed in a table, as its log tells.
 *
 * The change data feed and the difference of two versions both come down to such a list, which one
 * scan then reads. No data file or deletion vector is opened here. */
#ifndef SILT_DELTA_CHANGED_FILES_H
#define SILT_DELTA_CHANGED_FILES_H

#include "delta/snapshot.h"

/* The columns that the feed has after the table's. */
enum { FEED_CHANGE_TYPE, FEED_VERSION, FEED_TIMESTAMP, FEED_COLUMN_COUNT };
extern const char *const feed_column_names[FEED_COLUMN_COUNT];

/* Stands for the live rows of `action`. */
typedef struct {
    const FileAction *action;
    const DeletionVector *only; /* If given, just those of them that this vector holds. */
    const char *change_type;    /* NULL for a change data file, whose rows each have their own. */
    int64_t version, millis;    /* Of the commit. */
} ChangedFile;

typedef LIST(ChangedFile) ChangedFileList;

/* The feed of the commits from `first` to `last`, which must not be past `latest`. `*reading` is
 * the version under whose schema the files are read. It is an error if the feed was off in one of
 * the commits, or if that schema does not fit them all. */
MUST_CHECK Status changed_files_of_feed(const Snapshot *latest, int64_t first, int64_t last,
                                        Arena *arena, const Snapshot **reading,
                                        ChangedFileList *out, Error *error);

/* What leads from one version to another, in either direction; `*reading` is the later one. A row
 * that was merely copied is among both the deleted and the inserted. */
MUST_CHECK Status changed_files_between(const Snapshot *from, const Snapshot *to, Arena *arena,
                                        const Snapshot **reading, ChangedFileList *out,
                                        Error *error);

/* Whether files written under `old` read the same under `new`: columns were at most added. */
bool metadata_only_grew(const Metadata *old, const Metadata *new);

/* Refuses a column that is named like one of the feed's, if that is on. `current` may be NULL. */
MUST_CHECK Status feed_check_columns(const Metadata *metadata, const Metadata *current,
                                     Error *error);

#endif
