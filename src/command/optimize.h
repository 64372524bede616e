/* optimize.h: what the files of OPTIMIZE share, and the compaction that follows a write. */
#ifndef SILT_COMMAND_OPTIMIZE_H
#define SILT_COMMAND_OPTIMIZE_H

#include "command/write.h"
#include "exec/compact.h"

typedef struct {
    Write *write;
    const Source *table;
    const Expr *condition; /* May be NULL. */
    const uint8_t *chosen; /* A byte per file that meets it; NULL for all. */
    ClusterKeys keys;      /* If there are none, files are only merged. */
    bool is_zorder, is_full, is_automatic;
    uint64_t small_size;       /* Files below it are merged, */
    uint64_t least_file_count; /* where a partition has this many. */

    BinList bins;
    uint64_t considered_files;
    uint64_t cube_count, cube_files, cube_bytes; /* What was clustered by these keys already. */
} Optimization;

/* The size of the files that an OPTIMIZE statement would make. */
uint64_t optimize_target_size(const Runtime *runtime, const Metadata *metadata);

/* Fills in `bins` and what follows (optimize_choice.c). */
MUST_CHECK Status choose_bins(Optimization *optimization);

/* After the bins are rewritten: sets the row of history, and unless the compaction is automatic,
 * the command's result (optimize_report.c). */
MUST_CHECK Status report_optimization(const Optimization *optimization);

/* Whether the setting, or failing that the table, asks for an optimization of its writes. */
bool auto_optimizes(const Runtime *runtime, const Metadata *metadata, const char *setting,
                    const char *property);

/* After a commit that added rows: merges the table's small files if it asks for that and has enough
 * of them. A failure is only a warning. */
void auto_compact(Command *command, const char *folder, const Metadata *metadata);

#endif
