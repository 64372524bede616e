/* history.h: when each version of a table was committed. */
#ifndef SILT_DELTA_HISTORY_H
#define SILT_DELTA_HISTORY_H

#include "delta/log_segment.h"
#include "delta/snapshot.h"

/* Lists the log up to the snapshot's version. The time of a commit is the one in it, if the table
 * keeps those; else that of its file, raised so that times strictly increase. */
MUST_CHECK Status history_list(const Snapshot *snapshot, Arena *arena, LogListing *out,
                               Error *error);

/* The same for the versions from `first` on, and some before them. As in Spark, only those can
 * raise a time. */
MUST_CHECK Status history_list_from(const Snapshot *snapshot, int64_t first, Arena *arena,
                                    LogListing *out, Error *error);

/* The version that was the latest at that time. A time before the earliest version or after the
 * last commit is an error, as the answer could still change. */
MUST_CHECK Status history_version_at(const Snapshot *latest, int64_t micros, Arena *arena,
                                     int64_t *version, Error *error);

/* For a loop that reads the log's files with this suffix, from version `first` up or down to
 * `last`, and has come to `version`. See store_look_ahead. */
typedef struct {
    Store *store;
    const char *folder;
    const char *suffix;
    int64_t first, last;
    Arena *ahead;
} LogReading;

MUST_CHECK Status history_look_ahead(const LogReading *reading, int64_t version, Error *error);

/* If a table turned in-commit timestamps on after its first commit, these properties tell when. */
#define FIRST_TIMED_VERSION_KEY "delta.inCommitTimestampEnablementVersion"
#define FIRST_TIMED_MILLIS_KEY "delta.inCommitTimestampEnablementTimestamp"

bool has_commit_times(const Metadata *metadata);

/* Sets the time of one commit, as history_list does before it raises any. No commit between the
 * snapshot and a later one may have changed the metadata. */
MUST_CHECK Status history_commit_time(const Snapshot *snapshot, CommitTime *commit, Arena *arena,
                                      Error *error);

#endif
