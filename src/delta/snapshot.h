/* snapshot.h: a table as it is at one version.
 *
 * A snapshot never changes, so threads share it without locks. It stays valid until the arena that
 * it was opened with is released, whatever happens to the table or the cache meanwhile. */
#ifndef SILT_DELTA_SNAPSHOT_H
#define SILT_DELTA_SNAPSHOT_H

#include "column/zones.h"
#include "delta/actions.h"
#include "store/store.h"

typedef struct {
    int64_t files, vectors, deleted_rows;
} FileCounts;

typedef struct {
    Runtime *runtime;
    const char *folder;
    int64_t version;
    Protocol protocol;
    Metadata metadata;
    Text protocol_json; /* These two as they were logged, with whatever silt does not know. */
    Text metadata_json;

    FileActionList files; /* The live ones, oldest first. "A file" is a position in this list. */
    uint64_t size;        /* Their bytes. */
    FileCounts counts;

    /* A zone per file, with paths into the schema. A partition column has `value`, which is also
     * where a scan gets it from. `row_count` counts deleted rows too. */
    Zones zones;

    const struct ActionRun *runs; /* For snapshot_tombstones. */
    ApplicationList applications;
    DomainList domains;

    /* It knows of its files only their size and counts; `files`, `zones` and `runs` are void. */
    bool is_outline;

    bool is_amended; /* It holds changes that are not committed, whose new files have no row ids. */
} Snapshot;

/* The removes on which no later action has a word, oldest first. They are found on demand: few
 * statements need them, and a table that streams has many. */
MUST_CHECK Status snapshot_tombstones(const Snapshot *snapshot, Arena *arena, FileActionList *out,
                                      Error *error);

/* Zeroed, it means the latest version. */
typedef struct {
    enum { AS_OF_LATEST, AS_OF_VERSION, AS_OF_TIMESTAMP } kind;
    int64_t value; /* A version, or microseconds since 1970. */
} AsOf;

/* Remembers the latest snapshots of the tables that a session used last. For one thread. */
typedef struct SnapshotCache SnapshotCache;

MUST_CHECK SnapshotCache *snapshot_cache_create(Arena *arena, Error *error);

/* Always consults the log; a `cache`, which may be NULL, saves reading again what it has seen. A
 * folder without a commit is ERROR_DELTA_TABLE_NOT_FOUND. A table that needs a reader feature that
 * silt lacks is refused. */
MUST_CHECK Status snapshot_open(Runtime *runtime, SnapshotCache *cache, const char *folder,
                                AsOf as_of, Arena *arena, const Snapshot **out, Error *error);

/* The latest version, for a write that only adds files. It may be an outline, whose cost does not
 * grow with the table. */
MUST_CHECK Status snapshot_open_to_append(Runtime *runtime, SnapshotCache *cache,
                                          const char *folder, Arena *arena, const Snapshot **out,
                                          Error *error);

/* `snapshot` itself, or for an outline, the same version with its files. */
MUST_CHECK Status snapshot_complete(const Snapshot *snapshot, Arena *arena, const Snapshot **out,
                                    Error *error);

/* The same table at a later `version`, from the commits in between. After an outline, those may
 * only add new files. */
MUST_CHECK Status snapshot_advance(const Snapshot *snapshot, int64_t version, Arena *arena,
                                   const Snapshot **out, Error *error);

/* The same version, with the JSON lines of `actions` on top although the log lacks them. */
MUST_CHECK Status snapshot_amend(const Snapshot *snapshot, Text actions, Arena *arena,
                                 const Snapshot **out, Error *error);

/* A table that is just the JSON lines of `actions`, whatever its log says. It has no anchor. */
MUST_CHECK Status snapshot_of_actions(Runtime *runtime, const char *folder, int64_t version,
                                      Text actions, Arena *arena, const Snapshot **out,
                                      Error *error);

/* Keeps the snapshot valid until `arena` is released, too. */
MUST_CHECK Status snapshot_retain(const Snapshot *snapshot, Arena *arena, Error *error);

/* Whether the log still holds the entry that the snapshot ends on. It does not once the table has
 * been deleted, even if another has been made in its place. */
MUST_CHECK Status snapshot_is_anchored(const Snapshot *snapshot, bool *out, Error *error);

/* Whether the folder holds a commit or a checkpoint. */
MUST_CHECK Status table_exists(Runtime *runtime, const char *folder, bool *out, Error *error);

/* Where a file lies, as a store's path. */
MUST_CHECK const char *snapshot_file_path(const Snapshot *snapshot, uint32_t file, Arena *arena,
                                          Error *error);

/* What parquet_format.open needs. The file may hold deleted rows; see deletion_vector.h. */
MUST_CHECK Status snapshot_data_file(const Snapshot *snapshot, uint32_t file, Arena *arena,
                                     FileInfo *out, Error *error);

typedef struct {
    const char *path; /* NULL if nothing is missing. */
    bool is_vector;
} MissingFile;

/* Below, `chosen` has a byte per file, as prune_zones gives it. NULL chooses all. */

/* Looks in the store for each data file, and if that is there, for its deletion vector. Gives an
 * item for each file of the snapshot. */
MUST_CHECK const MissingFile *snapshot_find_missing(const Snapshot *snapshot, const uint8_t *chosen,
                                                    Arena *arena, Error *error);

/* The exact number of rows, or ABSENT if the log does not tell. */
int64_t snapshot_row_count(const Snapshot *snapshot, const uint8_t *chosen);

typedef enum { EXTREME_MINIMUM, EXTREME_MAXIMUM } Extreme;

/* Exactly what min() or max() of a column gives, as a vector of one row. `*out` is NULL if the log
 * does not tell. */
MUST_CHECK Status snapshot_extreme(const Snapshot *snapshot, const uint8_t *chosen,
                                   ColumnPath column, Extreme extreme, Arena *arena,
                                   const Vector **out, Error *error);

#endif
