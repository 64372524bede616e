/* parse.h: SQL text to syntax trees.
 *
 * The trees lie in the context's arena and do not point into the text. Each function takes the
 * whole text, and gives NULL after an error that points into it. */
#ifndef SILT_SQL_PARSE_H
#define SILT_SQL_PARSE_H

#include "sql/ast.h"

/* The key under which a field's metadata spells a type that holds CHAR or VARCHAR, as in Spark. */
#define CHAR_TYPE_KEY "__CHAR_VARCHAR_TYPE_STRING"

/* Those of a column's default and of its generation expression, which are SQL in a JSON string. */
#define DEFAULT_KEY "CURRENT_DEFAULT"
#define GENERATION_KEY "delta.generationExpression"

/* The setting that SET TIME ZONE changes, and the value that stands for the machine's zone. */
#define TIME_ZONE_KEY "spark.sql.session.timeZone"
#define LOCAL_TIME_ZONE "LOCAL"

typedef struct {
    const char *name;    /* May be NULL. */
    const Vector *value; /* Flat, of one row. */
} SqlParameter;

typedef LIST(SqlParameter) SqlParameters;

/* What a text takes from outside. */
typedef struct {
    SqlParameters parameters;
    bool has_places; /* They serve for `?` too, in their order. */

    /* Gives the value of the expression in IDENTIFIER(...). Without it, that must be a literal. */
    const Vector *(*evaluate)(void *state, const Node *node);
    void *state;

    /* The text is not that of the user's statement, so all of it counts as at `position` there. */
    bool is_quoted;
    int32_t position;
} SqlInputs;

/* One statement; a semicolon may follow. */
MUST_CHECK const Statement *sql_parse_statement(ExprContext *context, Text sql,
                                                const SqlInputs *inputs);

/* The definition of a view, or that of a function from its parameters on, as if at `position`. */
MUST_CHECK const Relation *sql_parse_query(ExprContext *context, Text sql, int32_t position);
MUST_CHECK const Routine *sql_parse_routine(ExprContext *context, Text sql, int32_t position);

/* An expression that a table keeps. It is at no position. */
MUST_CHECK const Node *sql_parse_expression(ExprContext *context, Text sql);

/* `id INT NOT NULL, tags ARRAY<STRING>`, as a STRUCT. */
MUST_CHECK const Type *sql_parse_schema(ExprContext *context, Text sql);

/* A type, or else such a list of fields. */
MUST_CHECK const Type *sql_parse_type_or_schema(ExprContext *context, Text sql);

/* The type that CHAR_TYPE_KEY spells. Each field that holds CHAR or VARCHAR has that key in turn.
 */
MUST_CHECK const Type *sql_parse_char_type(ExprContext *context, Text sql);

/* A table's name, as a table function takes it in a string. */
MUST_CHECK Status sql_parse_name(ExprContext *context, Text sql, Name *out);

/* The words of the grammar, in upper case; NULL ends the list. */
extern const char *const sql_keywords[];

#endif
