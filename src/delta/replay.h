/* replay.h: reads commits, and reconciles their actions with the state before them. */
#ifndef SILT_DELTA_REPLAY_H
#define SILT_DELTA_REPLAY_H

#include "delta/log_entry.h"
#include "delta/log_segment.h"
#include "delta/snapshot.h"

/* The actions of the commits from `first` to `last`, one commit after the other. */
MUST_CHECK Status replay_read_commits(Runtime *runtime, const char *folder, int64_t first,
                                      int64_t last, Arena *arena, LogEntry *out, Error *error);

/* The same for the commits of a segment, through its compactions where they can be read. */
MUST_CHECK Status replay_read_segment(Runtime *runtime, const char *folder,
                                      const LogSegment *segment, Arena *scratch, Arena *arena,
                                      LogEntry *out, Error *error);

/* Leaves only the actions on which no later one has a word. */
MUST_CHECK Status replay_reconcile(LogEntry *commits, Arena *arena, Error *error);

/* Fills a snapshot that has its runtime, folder and version: with `commits`, on top of either a
 * `checkpoint` or an `earlier` snapshot; the other is NULL. The result points into the actions of
 * all three, and into the `layer` of `earlier`, but into nothing else of it. */
MUST_CHECK Status replay_build(Snapshot *snapshot, const LogEntry *checkpoint,
                               const Snapshot *earlier, const LogEntry *commits, Arena *layer,
                               Arena *arena, Error *error);

#endif
