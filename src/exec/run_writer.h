/* run_writer.h: cuts the rows of a plan, in their order, into files of equally many rows.
 *
 * Rows arrive in order and are only cut into row groups there. Each worker encodes those that are
 * complete once it has passed the turn on, so the costly part runs on all threads. */
#ifndef SILT_EXEC_RUN_WRITER_H
#define SILT_EXEC_RUN_WRITER_H

#include "exec/data_file.h"
#include "exec/execute.h"

/* The plan gives the columns of `files->schema`. */
MUST_CHECK Status execute_to_runs(Execution *execution, Plan *plan, TableFiles *files,
                                  const Vector *const *partition_values, uint64_t rows_per_file);

#endif
