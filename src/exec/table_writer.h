/* table_writer.h: the sink that puts rows into new files of a table.
 *
 * Each worker stages its rows until they fill a row group, sorts them by partition, and encodes
 * them itself. A partition's rows that are too few for that wait for more, from any worker. So a
 * large write streams on all threads, and a small one makes one row group per partition, in order.
 *
 * If many rows wait, the fullest partition is written, provided that every partition can keep a
 * file open. Where there are more partitions, and memory or open files run out, the rest of the
 * rows go through an external sort, and are written partition by partition at the end. Either way,
 * a file is closed only when it is full or its partition is complete. */
#ifndef SILT_EXEC_TABLE_WRITER_H
#define SILT_EXEC_TABLE_WRITER_H

#include "exec/data_file.h"
#include "exec/pipeline.h"

/* It takes rows in the table's schema. */
MUST_CHECK Operator *table_writer_create(Execution *execution, TableFiles *files);

/* Writes what is left, and finishes all files. */
MUST_CHECK Status table_writer_finish(Operator *writer);

/* All of that for the rows of a plan. It sets `files->partitions`. */
MUST_CHECK Status execute_to_table(Execution *execution, Plan *plan, TableFiles *files);

#endif
