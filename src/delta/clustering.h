/* clustering.h: what the log says of a clustered table.
 *
 * The clustering columns stand in a domain, by their stored names. Each new file has statistics for
 * them, and they stay in the schema as they are. */
#ifndef SILT_DELTA_CLUSTERING_H
#define SILT_DELTA_CLUSTERING_H

#include "delta/statistics.h"
#include "delta/transaction.h"

bool protocol_is_clustered(const Protocol *protocol);

/* A column, or a field inside one, by which rows are ordered. */
typedef struct {
    const Field *field;
    PositionList steps; /* The way to it from the schema, */
    NameList names;     /* and the names on that way. */
} ClusterKey;

typedef LIST(ClusterKey) ClusterKeys;

/* `field` is one that `schema` holds, in structs alone. */
MUST_CHECK Status cluster_key_of(const Type *schema, const Field *field, Arena *arena,
                                 ClusterKey *out, Error *error);

/* None unless the table is clustered. */
MUST_CHECK Status clustering_keys(const Snapshot *snapshot, Arena *arena, ClusterKeys *out,
                                  Error *error);

/* Gives the table these keys, and if there are any, the feature. Call it after setting the
 * metadata. */
MUST_CHECK Status transaction_set_clustering(Transaction *transaction, const ClusterKeys *keys,
                                             Error *error);

/* Files that were clustered together. */
typedef struct {
    Text id;   /* Empty if the file is not clustered. */
    Text keys; /* The names that they had then, as a JSON array. */
} Cube;

Cube file_cube(const FileAction *file);

/* Marks the files that are added from now on as one new cube. Passes NULL `keys` on. */
MUST_CHECK Status transaction_begin_cube(Transaction *transaction, const char *keys, Error *error);

/* The clustering columns that new files must have statistics for. */
MUST_CHECK Status transaction_clustering_fields(const Transaction *transaction, Arena *arena,
                                                FieldPointers *out, Error *error);

/* Gives a clustered table the clustering columns of `source`, or none if that is NULL. Call it
 * after setting the metadata. */
MUST_CHECK Status transaction_take_clustering(Transaction *transaction, const Snapshot *source,
                                              Error *error);

/* Fails if the transaction's metadata does not suit the table's clustering. */
MUST_CHECK Status transaction_check_clustering(const Transaction *transaction, Error *error);

#endif
