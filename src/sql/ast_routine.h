/* ast_routine.h: the part of the syntax tree that defines a function in SQL. */
#ifndef SILT_SQL_AST_ROUTINE_H
#define SILT_SQL_AST_ROUTINE_H

#include "sql/ast.h"

typedef struct {
    const char *name;
    const Type *type;
    const Node *default_value; /* May be NULL. */
} RoutineParameter;

typedef LIST(RoutineParameter) RoutineParameters;

struct Routine {
    RoutineParameters parameters;
    const Node *value;         /* The body of a scalar function, */
    const Type *type;          /* and its type, if that is given. */
    const Relation *query;     /* The body of a table function, */
    RoutineParameters columns; /* and its columns, if those are given. */
    const char *comment;
    bool reads_no_data; /* CONTAINS SQL */
};

#endif
