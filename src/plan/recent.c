#include "plan/recent.h"

#include "base/system.h"

/* Each holds a snapshot's memory. */
enum { MOST_TABLES = 64 };

void recent_forget(Recent *recent)
{
    arena_release(&recent->arena);
    *recent = (Recent){recent->limit_nanos, .arena = recent->arena};
}

void recent_begin(Recent *recent, bool only_reads)
{
    const int64_t now = clock_steady_nanos();
    if (!only_reads || now - recent->since_nanos >= recent->limit_nanos ||
        recent->snapshots.count > MOST_TABLES)
        recent_forget(recent);
    if (recent->entries.count == 0 && recent->snapshots.count == 0) recent->since_nanos = now;
    recent->is_in_use = only_reads && recent->limit_nanos > 0;
}

Status recent_snapshot(Recent *recent, Runtime *runtime, SnapshotCache *cache, const char *folder,
                       const Snapshot **out, Error *error)
{
    for (uint32_t i = 0; i < recent->snapshots.count; i++) {
        *out = recent->snapshots.items[i];
        if (strcmp((*out)->folder, folder) == 0) return STATUS_OK;
    }
    TRY(snapshot_open(runtime, cache, folder, (AsOf){0}, &recent->arena, out, error));
    return LIST_APPEND(&recent->arena, error, &recent->snapshots, *out);
}
