/* deletion_vector.h: where the deleted rows of a file are kept: inline in the log, or in a file
 * that may hold the vectors of several. */
#ifndef SILT_DELTA_DELETION_VECTOR_H
#define SILT_DELTA_DELETION_VECTOR_H

#include "delta/actions.h"
#include "delta/row_set.h"
#include "store/store.h"

/* The store's path of the vector's file, for the table in `folder`. `*out` is NULL if it is inline.
 */
MUST_CHECK Status deletion_vector_path(Store *store, const DeletionVector *vector,
                                       const char *folder, Arena *arena, const char **out,
                                       Error *error);

/* The deleted rows of a file of `row_count` rows. A missing or damaged vector is an error. */
MUST_CHECK RowSet *deletion_vector_read(Store *store, const DeletionVector *vector,
                                        const char *folder, uint64_t row_count, Arena *arena,
                                        Error *error);

/* The same into an empty set. */
MUST_CHECK Status deletion_vector_fill(Store *store, const DeletionVector *vector,
                                       const char *folder, Arena *scratch, RowSet *rows,
                                       Error *error);

/* A new file of vectors, as it is put together in memory. */
typedef struct {
    Text location;
    Buffer *content;
} VectorFile;

MUST_CHECK Status vector_file_begin(Arena *arena, VectorFile *out, Error *error);

/* Gives the descriptor under which the rows will be found. */
DeletionVector vector_file_add(VectorFile *file, const RowSet *rows);

#endif
