/* ast_alter.h: the part of the syntax tree that says what an ALTER TABLE changes. */
#ifndef SILT_SQL_AST_ALTER_H
#define SILT_SQL_AST_ALTER_H

#include "sql/ast.h"

typedef enum {
    ALTER_ADD_COLUMNS,
    ALTER_RENAME_COLUMN,
    ALTER_DROP_COLUMNS,
    ALTER_CHANGE_COLUMNS,
    ALTER_SET_PROPERTIES,     /* Those of the statement. */
    ALTER_UNSET_PROPERTIES,   /* `keys` */
    ALTER_CREATE_BLOOM_INDEX, /* On `columns`, with the statement's options. */
    ALTER_DROP_BLOOM_INDEX,   /* With no `columns`, from all. */
    ALTER_ADD_CONSTRAINT,
    ALTER_DROP_CONSTRAINT,
    ALTER_CLUSTER_BY, /* The statement's columns; for NONE, it has none. */
    ALTER_DROP_FEATURE,
    ALTER_RENAME_TABLE,
} AlterationKind;

typedef enum { CLAUSE_ABSENT, CLAUSE_SET, CLAUSE_DROP } ClauseChange;

typedef struct {
    Name path;   /* Through structs, and `element`, `key` and `value`. */
    Field field; /* Whichever of its name, type, comment and default were given. */
    ClauseChange not_null;
    bool drops_default;
    bool is_first;
    const char *after;
    Properties options; /* Of a bloom filter index. */
} ColumnChange;

struct Alteration {
    AlterationKind kind;
    LIST(ColumnChange) columns;
    NameList keys;
    const char *name;      /* Of a constraint or a feature. */
    const char *condition; /* Of a constraint, as it was written. */
    bool truncates_history;
    Name new_name;
};

#endif
