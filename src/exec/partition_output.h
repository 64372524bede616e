/* partition_output.h: turns the new rows of each partition into row groups and files.
 *
 * Rows that are too few for a row group wait for more, from any thread. A file is closed only when
 * it is full or its partition is finished. Any thread may call these. */
#ifndef SILT_EXEC_PARTITION_OUTPUT_H
#define SILT_EXEC_PARTITION_OUTPUT_H

#include "exec/file_closer.h"

enum { LEAST_ROW_GROUP_ROWS = ROW_GROUP_ROWS / 2 };

/* What the partitions of one write share. */
typedef struct {
    TableFiles *files;
    FileCloser *closer;
    atomic_size_t waiting_bytes;
    atomic_uint open_files;
    pthread_mutex_t mutex; /* Guards the arena. */
    Arena *arena;
} PartitionOutput;

typedef struct OpenFile OpenFile;

typedef struct {
    PartitionOutput *output;
    uint32_t number;
    const Vector **values;
    uint64_t dealt_rows; /* To its shares. The caller keeps and guards it, and `number`. */

    pthread_mutex_t mutex; /* Guards what follows. */
    Arena waiting_arena;
    BatchList waiting;
    uint64_t waiting_rows;
    atomic_size_t waiting_bytes;
    OpenFile *open; /* A chain of the files that take more row groups. */
} Partition;

MUST_CHECK PartitionOutput *partition_output_create(TableFiles *files, Arena *arena, Error *error);

/* Its values are one row of `keys`. */
MUST_CHECK Partition *partition_create(PartitionOutput *output, const Batch *keys, uint32_t row,
                                       Arena *arena, Error *error);

/* `rows` has the stored columns. They are written at once if they are enough, and else wait: as a
 * copy, or if all of them lie in an `owner`, with that arena's memory. */
MUST_CHECK Status partition_add(Partition *partition, const BatchList *rows, Arena *owner,
                                Error *error);

MUST_CHECK Status partition_write_waiting(Partition *partition, Error *error);

/* Takes the waiting rows back. The caller releases `*arena`. */
BatchList partition_take_waiting(Partition *partition, Arena *arena);

/* Writes the waiting rows, and hands its files to the closer. No rows may follow. */
MUST_CHECK Status partition_finish(Partition *partition, Error *error);

#endif
