/* recent.h: what a session's last queries found, for the next to use without asking the store.
 *
 * All of it expires together, so nothing in it is older than the staleness limit. Any statement
 * but a query empties it: a write sees only the present, and is seen by whatever follows. */
#ifndef SILT_PLAN_RECENT_H
#define SILT_PLAN_RECENT_H

#include "catalog/catalog.h"
#include "delta/snapshot.h"

/* Start with the arena's memory set, and end with recent_forget. */
typedef struct {
    int64_t limit_nanos; /* 0 keeps nothing. */
    bool is_in_use;      /* By the running statement. */
    int64_t since_nanos;
    Arena arena;
    EntryList entries;
    LIST(const Snapshot *) snapshots;
} Recent;

/* Call it before a statement is bound, and clear `is_in_use` after it. */
void recent_begin(Recent *recent, bool only_reads);

void recent_forget(Recent *recent);

/* As snapshot_open, for the latest version. */
MUST_CHECK Status recent_snapshot(Recent *recent, Runtime *runtime, SnapshotCache *cache,
                                  const char *folder, const Snapshot **out, Error *error);

#endif
