/* column_cache.h: the decoded columns of the tables that CACHE TABLE has named.
 *
 * An entry is one column of one row group, with its deleted rows. Its key names the table's id and
 * a file, which never changes, so no entry is ever stale: a commit only leaves some unused.
 *
 * It holds at most a quarter of the memory limit, and gives that up before an allocation would be
 * refused. What it does not hold is read from the file. */
#ifndef SILT_EXEC_COLUMN_CACHE_H
#define SILT_EXEC_COLUMN_CACHE_H

#include "plan/source_file.h"

/* Gives the runtime an empty cache, until `arena` is released. */
MUST_CHECK Status column_cache_create(Runtime *runtime, Arena *arena, Error *error);

/* These two are called between scans. A table is cached while some `owner` wants it: the table
 * itself, or a view of it. */
MUST_CHECK Status column_cache_admit(ColumnCache *cache, const char *owner,
                                     const Snapshot *snapshot, Error *error);

/* A NULL `owner` stands for all. */
void column_cache_dismiss(ColumnCache *cache, const char *owner);

/* If the file's table is cached, replaces a new reader of one of its splits by one that uses and
 * fills the cache. `cache` may be NULL. */
MUST_CHECK Status column_cache_wrap(ColumnCache *cache, const SourceFile *file, uint32_t split,
                                    Arena *arena, SplitReader **reader, Error *error);

#endif
