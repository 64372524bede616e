/* partition_finder.h: numbers the partitions that the rows of a write belong to, as they turn up.
 * All workers share one. */
#ifndef SILT_EXEC_PARTITION_FINDER_H
#define SILT_EXEC_PARTITION_FINDER_H

#include "exec/partition_output.h"
#include "exec/pipeline.h"

typedef struct PartitionFinder PartitionFinder;
typedef LIST(Partition *) PartitionList;

/* How many values tell partitions apart. With none, there is one partition from the start. */
uint32_t partition_key_count(const TableFiles *files);

MUST_CHECK PartitionFinder *partition_finder_create(Execution *execution, const TableFiles *files,
                                                    PartitionOutput *output);

/* The number of each row's partition. `rows` has the table's columns, and there are keys. */
MUST_CHECK const Vector *partitions_of_rows(PartitionFinder *finder, Worker *worker,
                                            const Batch *rows);

/* By their numbers. */
PartitionList partitions_so_far(PartitionFinder *finder);

#endif
