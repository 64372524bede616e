/* cluster_keys.h: the columns of CLUSTER BY and ZORDER BY, from their names and back. */
#ifndef SILT_COMMAND_CLUSTER_KEYS_H
#define SILT_COMMAND_CLUSTER_KEYS_H

#include "command/write.h"
#include "delta/clustering.h"

MUST_CHECK Status bind_zorder_keys(Write *write, const Names *names, ClusterKeys *out);

/* Makes `names`, which may be none, the clustering columns of the table. */
MUST_CHECK Status write_clustering(Write *write, const Names *names, ClusterKeys *out);

/* Each key as SQL names it, such as s.`a b`. */
MUST_CHECK Status spell_keys(Command *command, const ClusterKeys *keys, NameList *out);

/* Those names as a JSON array. */
MUST_CHECK const char *keys_as_json(Command *command, const ClusterKeys *keys);

/* Those names with `separator` between them. */
MUST_CHECK const char *join_keys(Command *command, const ClusterKeys *keys, const char *separator);

/* The clustering columns of a table that has a definition. A table of plain files has none. */
MUST_CHECK Status table_keys(Command *command, const ResolvedName *table, ClusterKeys *out);

#endif
