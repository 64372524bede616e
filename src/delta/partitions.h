/* partitions.h: partition values, as the log and the names of folders spell them. */
#ifndef SILT_DELTA_PARTITIONS_H
#define SILT_DELTA_PARTITIONS_H

#include "base/runtime.h"
#include "delta/actions.h"

/* A row per file. A timestamp without a zone is taken in the session's, as Spark does. */
MUST_CHECK Status partition_column_read(const Runtime *runtime, const Field *column,
                                        const FileActionList *files, Arena *arena,
                                        const Vector **out, Error *error);

/* Row 0 of each of `values`, as an add holds them. */
MUST_CHECK Status partition_values_spell(const Metadata *metadata, const Vector *const *values,
                                         Arena *arena, TextMap *out, Error *error);

/* Appends "name=value/" for each, escaped as Hive does. For a remote store a dot at the end of a
 * value is escaped too, as Azure allows none at the end of a name. */
void partition_folders_write(const TextMap *values, bool is_remote, Buffer *out);

#endif
