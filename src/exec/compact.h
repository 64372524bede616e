/* compact.h: rewrites files of a table with the same rows, laid out better.
 *
 * Deleted rows are left out, and row ids and commit versions are kept. Removing the old files from
 * the table is the caller's job. */
#ifndef SILT_EXEC_COMPACT_H
#define SILT_EXEC_COMPACT_H

#include "delta/clustering.h"
#include "exec/data_file.h"
#include "exec/execute.h"

/* Files of one partition that are rewritten together. */
typedef struct {
    PositionList files;
    const Vector *const *partition_values; /* As data_file_begin takes them. */
} Bin;

typedef LIST(Bin) BinList;

/* Of the files that a bin becomes, all but one reach this size. So if only smaller files are put
 * into bins, compacting twice finds nothing to do. */
static inline uint64_t compacted_size(uint64_t target_size)
{
    return target_size - target_size / 4;
}

/* Small row groups are merged, and large ones copied byte for byte. */
MUST_CHECK Status compact_bins(const Source *table, const BinList *bins, TableFiles *files,
                               Error *error);

/* Sorts a bin's rows along a curve through `keys`, and cuts them into files (cluster.c). */
MUST_CHECK Status cluster_bin(Execution *execution, const Source *table, const Bin *bin,
                              const ClusterKeys *keys, TableFiles *files);

#endif
