/* log_segment.h: finds the log files that make up one table version.
 *
 * A segment is at most one complete checkpoint, then consecutive commits. A gap is an error:
 * replaying past it could bring deleted rows back. */
#ifndef SILT_DELTA_LOG_SEGMENT_H
#define SILT_DELTA_LOG_SEGMENT_H

#include "store/store.h"

#define NO_VERSION INT64_C(-1)
#define LATEST_VERSION INT64_MAX

typedef struct {
    int64_t version;
    int64_t millis;
} CommitTime;

typedef LIST(CommitTime) CommitList;

typedef struct {
    int64_t version;
    NameList paths; /* All of its parts. */
} Checkpoint;

/* A file that holds the net actions of these commits. */
typedef struct {
    int64_t first, last;
} Compaction;

typedef LIST(Compaction) CompactionList;

#define COMPACTION_SUFFIX "compacted.json"

/* The lists ascend. */
typedef struct {
    CommitList commits;
    LIST(Checkpoint) checkpoints; /* The complete ones. */
    CompactionList compactions;
    int64_t latest; /* NO_VERSION if there is nothing. */
} LogListing;

/* Lists the versions from `first` on. Commits have their times only `with_times`. */
MUST_CHECK Status log_list(Store *store, const char *folder, int64_t first, bool with_times,
                           Arena *arena, LogListing *out, Error *error);

/* From this many versions on, a listing of the whole log costs more than a few looks at single
 * files. */
enum { LONG_LOG = 200 };

/* The same for what follows a version whose commit the caller finds unchanged afterward. A local
 * folder can only be listed whole, so a long log is probed instead, which may leave out
 * checkpoints. */
MUST_CHECK Status log_list_after(Store *store, const char *folder, int64_t version, Arena *arena,
                                 LogListing *out, Error *error);

/* For a local table of many versions or files, the last of the commits that follow the hinted
 * checkpoint, or that one's own version, which the caller has to find in the log. NO_VERSION for a
 * small table, or if in doubt. */
MUST_CHECK Status log_find_end_of_large(Store *store, const char *folder, Arena *scratch,
                                        int64_t *out, Error *error);

MUST_CHECK Status log_has_commit(Store *store, const char *folder, int64_t version, Arena *scratch,
                                 bool *out, Error *error);

/* The oldest version that a whole listing can rebuild, or NO_VERSION. */
int64_t log_earliest_version(const LogListing *listing);

typedef struct {
    Checkpoint checkpoint;      /* Its version is NO_VERSION if the commits start at 0. */
    int64_t version;            /* The commits after the checkpoint run up to this one. */
    const char *last_file;      /* That commit, or if it is gone, the checkpoint of that version. */
    CompactionList compactions; /* Those that stand for some of its commits; none overlap. */
} LogSegment;

/* Begins to fetch _last_checkpoint for the next reader. As it is only a hint, it may grow old. */
MUST_CHECK Status log_expect_hint(Store *store, const char *folder, Arena *arena, Error *error);

/* Whether there is a commit or a checkpoint. It lists only the end of a long log. */
MUST_CHECK Status log_holds_version(Store *store, const char *folder, Arena *scratch, bool *out,
                                    Error *error);

/* Takes the newest checkpoint that is not above `checkpoint_limit`. */
MUST_CHECK Status log_segment_find(Store *store, const char *folder, int64_t version,
                                   int64_t checkpoint_limit, Arena *arena, LogSegment *out,
                                   Error *error);

/* FOLDER/_delta_log/00000000000000000007.json, for the suffix "json". */
MUST_CHECK const char *log_file_path(const char *folder, int64_t version, const char *suffix,
                                     Arena *arena, Error *error);

MUST_CHECK const char *log_compaction_path(const char *folder, Compaction compaction, Arena *arena,
                                           Error *error);

/* FOLDER/_delta_log/NAME */
MUST_CHECK const char *log_path(const char *folder, const char *name, Arena *arena, Error *error);

/* Reads the 20 digits with which a name starts; `*suffix` is what follows their dot. */
bool versioned_name_parse(const char *name, int64_t *version, const char **suffix);

#endif
