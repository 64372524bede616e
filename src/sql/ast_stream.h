/* ast_stream.h: the clauses of the statements that keep tables current. */
#ifndef SILT_SQL_AST_STREAM_H
#define SILT_SQL_AST_STREAM_H

#include "sql/ast.h"

typedef enum { VIOLATION_WARN, VIOLATION_DROP, VIOLATION_FAIL } ViolationAction;

typedef struct {
    const char *name;
    const Node *condition;
    ViolationAction action;
} Expectation;

/* `a, b` or `* EXCEPT (a, b)`. Zeroed, it is all columns. */
typedef struct {
    NameList names;
    bool is_inclusive;
} ColumnChoice;

/* APPLY CHANGES, or AUTO CDC. */
typedef struct {
    NameList keys;
    bool ignores_null_updates;
    const Node *is_delete;
    const Node *is_truncate;
    const Node *sequence;
    ColumnChoice columns;
    bool keeps_history; /* SCD TYPE 2 */
    ColumnChoice tracked;
} ChangeCapture;

struct FlowClauses {
    const char *text; /* Of the whole statement, as it is kept. */
    LIST(Expectation) expectations;

    /* Of a flow. It appends the statement's query, unless it has one of the last two. */
    const char *name;
    bool is_unnamed; /* Then its name comes from its source. */
    bool is_once;
    const ChangeCapture *capture;
    const Statement *merge;
};

/* Its statement has FORMAT_OPTIONS as `options`, COPY_OPTIONS as `properties`, VALIDATE as
 * `dry_run`. */
struct CopyClauses {
    bool is_by_position; /* Also with a list of columns. */
    NameList files;
};

#endif
