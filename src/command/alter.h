/* alter.h: what the files of ALTER TABLE share.
 *
 * Each action changes a copy of the table's metadata, gives that to the transaction, and describes
 * itself for the history. None touches a data file. */
#ifndef SILT_COMMAND_ALTER_H
#define SILT_COMMAND_ALTER_H

#include "command/write.h"
#include "sql/ast_alter.h"

typedef struct {
    Write write;
    const Statement *statement;
    const Alteration *alteration;
    Metadata metadata; /* The copy. Its configuration is detached. */
    Arena *arena;
    Error *error;
} Alter;

/* No such action, since it may take several commits (drop_feature.c). */
CommandFunction command_drop_feature;

/* ADD, RENAME, DROP and CHANGE of columns (alter_columns.c) */
MUST_CHECK Status alter_columns(Alter *alter);

/* alter_bloom_index.c */
MUST_CHECK Status alter_create_bloom_index(Alter *alter);
MUST_CHECK Status alter_drop_bloom_index(Alter *alter);

/* Gives `field` the type of `wanted`, if its old files can be read so. `owner` is the nearest
 * struct field, and `inner_path` the way from there, or NULL (alter_type.c). */
MUST_CHECK Status alter_field_type(Alter *alter, Field *owner, const char *inner_path, Field *field,
                                   const Field *wanted);

/* Fails if a constraint or a generated column names the field at `path`, one inside it, or one
 * around it (alter_dependents.c). */
MUST_CHECK Status alter_check_dependents(Alter *alter, const NameList *path);

/* Lets delta.dataSkippingStatsColumns follow a field that gets `new_name`, or with NULL, is dropped
 * (alter_dependents.c). */
MUST_CHECK Status alter_follow_in_statistics(Alter *alter, const NameList *path,
                                             const char *new_name);

/* The table's rows as they are, under unqualified names. The commit will depend on all of them. */
MUST_CHECK Status alter_read_rows(Alter *alter, Bound *out);

/* Fails as `check` says unless each of those rows meets it. */
MUST_CHECK Status alter_check_rows(Alter *alter, const Bound *rows, Check check);

/* Sets a parameter of the history to `names`, as a JSON array. */
MUST_CHECK Status alter_list_parameter(Alter *alter, const char *key, const NameList *names);

#endif
