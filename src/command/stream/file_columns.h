/* file_columns.h: the columns of a stream of files, whose later files may differ from the earlier.
 *
 * A column keeps the type that it had first. A value of another type is NULL there, and goes into
 * the rescued column, as JSON. */
#ifndef SILT_COMMAND_STREAM_FILE_COLUMNS_H
#define SILT_COMMAND_STREAM_FILE_COLUMNS_H

#include "command/stream/flow.h"

typedef enum { NEW_COLUMNS_ADD, NEW_COLUMNS_RESCUE, NEW_COLUMNS_FAIL } NewColumns;

typedef struct {
    const Type *known; /* NULL before the first file. */
    const Type *hints; /* May be NULL, like `rescued_name`. */
    const char *rescued_name;
    NewColumns new_columns;
    bool is_declared; /* Then `known` is the user's, and nothing is inferred unless it may grow. */
} FileColumns;

/* Binds the rows of `set`, whose `chosen` is `matches`, and brings `columns->known` up to date. It
 * may leave the later files out of `matches`, for another batch. */
MUST_CHECK Status bind_file_rows(Flow *flow, FileColumns *columns, PlainFiles set, Matches *matches,
                                 Bound *out);

#endif
