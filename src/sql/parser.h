/* parser.h: the cursor and the rules that the files of the recursive-descent parser share.
 *
 * A `phrase` is keywords in upper case and symbols, parted by spaces: "IF NOT EXISTS", "( *".
 * Rules that return a pointer give NULL after an error, and pass a NULL argument on. */
#ifndef SILT_SQL_PARSER_H
#define SILT_SQL_PARSER_H

#include "sql/lexer.h"
#include "sql/parse.h"

enum { PARSER_MAX_DEPTH = 256 };

/* Tokens that stand for a value from outside the text, or for the name that the value spells. */
typedef struct {
    const Token *first, *end;
    const Vector *value;
    bool is_name;
} Marker;

/* A SELECT with the hint REPARTITION(n) or COALESCE(n). */
typedef struct {
    const Relation *query;
    uint32_t file_count;
} Hint;

typedef struct {
    ExprContext *context;
    Arena *arena;
    Error *error;
    Text sql;
    const Token *token; /* The next one; the last is TOKEN_END. */
    uint32_t depth;
    SqlInputs inputs;
    LIST(const Token *) question_marks; /* Those that are parameters, as far as it has read. */
    LIST(Marker) markers;
    LIST(Hint) hints;
    const Relation *first_stream;
} Parser;

/* The cursor (parser.c) */

/* `inputs` may be NULL. */
MUST_CHECK Status parser_begin(Parser *parser, ExprContext *context, Text sql,
                               const SqlInputs *inputs);

int32_t parser_position(const Parser *parser);
bool phrase_at(const Token *token, const char *phrase);
bool parser_at(const Parser *parser, const char *phrase);

/* `phrases` ends with NULL. Gives the one that comes next, or NULL. */
const char *parser_at_any(const Parser *parser, const char *const *phrases);

bool parser_accept(Parser *parser, const char *phrase);
MUST_CHECK Status parser_expect(Parser *parser, const char *phrase);

/* Fails at the next token: "Syntax error at or near 'x': expected <what>". */
Status parser_fail_expected(Parser *parser, const char *what);

#define PARSER_REPORT(parser, position, ...)                                                       \
    (error_set((parser)->error, __VA_ARGS__), error_locate((parser)->error, position))

#define PARSER_FAIL(...) (PARSER_REPORT(__VA_ARGS__), STATUS_FAILED)

/* Fails, naming the phrase, if one of these comes next: syntax of Spark's that silt lacks. */
MUST_CHECK Status parser_refuse(Parser *parser, const char *const *phrases);

/* Counts a level of nesting; the caller lowers `depth` again. */
MUST_CHECK Status parser_descend(Parser *parser);

/* The text from `first` up to the next token. */
Text parser_text_since(const Parser *parser, const Token *first);

bool parser_at_identifier(const Parser *parser);
MUST_CHECK const char *parse_identifier(Parser *parser);
MUST_CHECK Status parse_name(Parser *parser, Name *out);
MUST_CHECK Status parse_name_parts(Parser *parser, NameList *parts);

/* Its parts, with dots between them. */
MUST_CHECK const char *parser_join_name(Parser *parser, const Name *name);

/* Whether a function's name and an opening parenthesis come next. */
bool parser_at_call(const Parser *parser);

/* `(a, b)` */
MUST_CHECK Status parse_identifier_list(Parser *parser, NameList *out);

/* Adjacent string literals, joined. The result is terminated. */
MUST_CHECK Status parse_string(Parser *parser, Text *out);

/* The same, where a zero byte cannot be part of it. */
MUST_CHECK const char *parse_plain_string(Parser *parser);

MUST_CHECK Status parse_count(Parser *parser, int64_t *out);

/* Parameters and IDENTIFIER (parse_marker.c) */

bool parser_at_parameter(const Parser *parser);
MUST_CHECK const Vector *parse_parameter(Parser *parser);

/* Appends the parts of the name that `IDENTIFIER(value)` stands for. */
MUST_CHECK Status parse_identifier_clause(Parser *parser, NameList *parts);

/* The text from `first` up to the next token, with the values of its markers in their places, so
 * that it means the same when it is parsed again. */
MUST_CHECK const char *parser_saved_text(Parser *parser, const Token *first);

/* Types (parse_type.c) */

MUST_CHECK const Type *parse_type(Parser *parser);

/* With `notes_fields`, as sql_parse_char_type gives it. */
MUST_CHECK const Type *parse_noted_type(Parser *parser, bool notes_fields);

/* `name type [NOT NULL] [COMMENT 'text'] [DEFAULT value | GENERATED ...]` */
MUST_CHECK Status parse_field(Parser *parser, Field *out);

/* Puts a string into a field's metadata. */
MUST_CHECK Status parser_set_metadata(Parser *parser, Field *field, const char *key, Text value);

/* An expression, which goes there as it was written. */
MUST_CHECK Status parse_stored_expression(Parser *parser, Field *field, const char *key);

/* `DAY` or `DAY TO SECOND`, after INTERVAL. */
MUST_CHECK const Type *parse_interval_units(Parser *parser);

/* Literals (parse_literal.c) */

bool parser_at_literal(const Parser *parser);
MUST_CHECK const Expr *parse_literal(Parser *parser);

/* Expressions (parse_expression.c) */

MUST_CHECK const Node *parse_expression(Parser *parser);

/* One with no comparison or logic at its top. */
MUST_CHECK const Node *parse_value_expression(Parser *parser);

MUST_CHECK Status parse_expression_list(Parser *parser, NodeList *out);
MUST_CHECK Node *parser_node(Parser *parser, NodeKind kind, int32_t position);
MUST_CHECK Status parser_add_argument(Parser *parser, Node *node, const Node *argument);
MUST_CHECK const Node *parser_literal_node(Parser *parser, int32_t position, const Expr *literal);

/* `left` and `right` under a new node of `kind`; `right` is left out if `arity` is 1. */
MUST_CHECK Node *parser_operation(Parser *parser, NodeKind kind, int32_t position, int arity,
                                  const Node *left, const Node *right);

/* Lambdas, paths and WITHIN GROUP (parse_nested.c) */

bool parser_at_lambda(const Parser *parser);
MUST_CHECK const Node *parse_lambda(Parser *parser);

/* After the colon of `input:a.b[0]`. */
MUST_CHECK const Node *parse_json_path(Parser *parser, const Node *input, int32_t position);

/* After those words. The keys become arguments; see ORDER_KEY_FUNCTION. */
MUST_CHECK Status parse_within_group(Parser *parser, Node *call);

/* Operands (parse_primary.c) */

/* An operand with its subscripts, fields and `::` casts. */
MUST_CHECK const Node *parse_operand(Parser *parser);

/* Gives `node`, which may be NULL, the query in parentheses that comes next. */
MUST_CHECK const Node *parse_subquery(Parser *parser, Node *node);

MUST_CHECK const Node *parse_call(Parser *parser);

/* Queries (parse_query.c) */

/* The token after the parenthesis that closes the one at `token`. */
const Token *skip_parentheses(const Token *token);

/* Whether a query, rather than an expression or a table, begins at `token`. */
bool query_begins_at(const Token *token);

MUST_CHECK const Relation *parse_query(Parser *parser);
MUST_CHECK const Relation *parse_parenthesized_query(Parser *parser);

/* A WITH clause, if one comes next; else `*out` is NULL. The caller sets its `input`. */
MUST_CHECK Status parse_with(Parser *parser, Relation **out);

MUST_CHECK Relation *parser_relation(Parser *parser, RelationKind kind, const Relation *input);

/* SELECT * as a step of a pipe. */
MUST_CHECK Relation *parser_select_all(Parser *parser, const Relation *input);

/* `[DISTINCT] value [[AS] name], ...` */
MUST_CHECK Status parse_select_list(Parser *parser, Relation *query);
MUST_CHECK const Node *parse_named_expression(Parser *parser);
MUST_CHECK Status parse_named_expressions(Parser *parser, NodeList *out);

/* `a, b.c`: the columns that a star leaves out. */
MUST_CHECK Status parse_excluded(Parser *parser, Node *star);

MUST_CHECK Status parse_sort_items(Parser *parser, SortItems *out);

/* Each of these three reads its clauses if they come next. INTERSECT binds more tightly than UNION
 * and EXCEPT. */
MUST_CHECK Status parse_star_exceptions(Parser *parser, Node *star);
MUST_CHECK const Relation *parse_set_operations(Parser *parser, const Relation *left,
                                                bool only_intersect);
MUST_CHECK const Relation *parse_order(Parser *parser, const Relation *input);

/* Whether the next word is a name rather than the start of a clause. */
bool parser_at_bare_alias(const Parser *parser);

/* `[AS] name`, if one comes next. */
MUST_CHECK Status parse_alias(Parser *parser, const char **out);

/* After `|>` (parse_pipe.c). */
MUST_CHECK const Relation *parse_pipe_step(Parser *parser, const Relation *input);

/* Groups and windows (parse_analytic.c) */

/* These two read their clause if it comes next. */
MUST_CHECK Status parse_group_by(Parser *parser, Relation *query);
MUST_CHECK Status parse_window_clause(Parser *parser, WindowSpecs *out);

/* After OVER. */
MUST_CHECK WindowSpec *parse_window(Parser *parser);

/* At PIVOT or UNPIVOT. */
MUST_CHECK const Relation *parse_pivot(Parser *parser, const Relation *input);

/* What stands in FROM (parse_from.c) */

MUST_CHECK const Relation *parse_from(Parser *parser);

/* A table, a function or a subquery, with its alias. */
MUST_CHECK const Relation *parse_table_source(Parser *parser);

MUST_CHECK const Relation *parse_table(Parser *parser);

/* After VALUES. A row of one value needs no parentheses. */
MUST_CHECK const Relation *parse_values(Parser *parser);

/* These give their input back unless an alias, a TABLESAMPLE or a join comes next. */
MUST_CHECK const Relation *parse_table_alias(Parser *parser, const Relation *input);
MUST_CHECK const Relation *parse_sample(Parser *parser, const Relation *input);
MUST_CHECK const Relation *parse_join(Parser *parser, const Relation *left);

/* A table's name with its `@v1`; or a quoted path. `as_of` may be NULL where none is allowed. */
MUST_CHECK Status parse_table_name(Parser *parser, Name *name, TimeTravel *as_of);

/* `[FOR] VERSION AS OF ...` or `[FOR] TIMESTAMP AS OF ...`, if one comes next. */
MUST_CHECK Status parse_time_travel(Parser *parser, TimeTravel *out);

/* Statements (parse_statement.c, parse_definition.c, parse_change.c) */

MUST_CHECK const Statement *parse_statement(Parser *parser);

/* Each of these starts after the statement's first word. */
MUST_CHECK Status parse_create(Parser *parser, Statement *statement);
MUST_CHECK Status parse_replace(Parser *parser, Statement *statement);
MUST_CHECK Status parse_drop(Parser *parser, Statement *statement);
MUST_CHECK Status parse_vacuum(Parser *parser, Statement *statement);
MUST_CHECK Status parse_optimize(Parser *parser, Statement *statement);
MUST_CHECK Status parse_cluster_by(Parser *parser, Statement *statement);
MUST_CHECK Status parse_analyze(Parser *parser, Statement *statement);
MUST_CHECK Status parse_create_bloom_index(Parser *parser, Statement *statement);
MUST_CHECK Status parse_drop_bloom_index(Parser *parser, Statement *statement);
MUST_CHECK Status parse_generate(Parser *parser, Statement *statement);
MUST_CHECK Status parse_fsck(Parser *parser, Statement *statement);
MUST_CHECK Status parse_convert(Parser *parser, Statement *statement);
MUST_CHECK Status parse_alter_table(Parser *parser, Statement *statement);
MUST_CHECK Status parse_alter_view(Parser *parser, Statement *statement);
MUST_CHECK Status parse_alter_database(Parser *parser, Statement *statement);
MUST_CHECK Status parse_comment_on(Parser *parser, Statement *statement);
MUST_CHECK Status parse_comment_on_column(Parser *parser, Statement *statement);
MUST_CHECK Status parse_insert(Parser *parser, Statement *statement);
MUST_CHECK Status parse_update(Parser *parser, Statement *statement);
MUST_CHECK Status parse_delete(Parser *parser, Statement *statement);
MUST_CHECK Status parse_merge(Parser *parser, Statement *statement);

/* `PARTITION (a = 1, b)`, if it comes next. */
MUST_CHECK Status parse_partition_clause(Parser *parser, Statement *statement);

/* Each of these starts after the words that tell its statement (parse_variable.c, parse_routine.c).
 */
MUST_CHECK Status parse_declare(Parser *parser, Statement *statement);
MUST_CHECK Status parse_set_variable(Parser *parser, Statement *statement);
MUST_CHECK Status parse_drop_variable(Parser *parser, Statement *statement);
MUST_CHECK Status parse_execute_immediate(Parser *parser, Statement *statement);
MUST_CHECK Status parse_create_function(Parser *parser, Statement *statement);
MUST_CHECK Status parse_drop_function(Parser *parser, Statement *statement);

/* What follows the name in CREATE FUNCTION. */
MUST_CHECK const Routine *parse_routine(Parser *parser);

/* A view's query, with its text. */
MUST_CHECK Status parse_view_query(Parser *parser, Statement *statement);

/* After INSERT OVERWRITE DIRECTORY. */
MUST_CHECK Status parse_write_directory(Parser *parser, Statement *statement);

/* `(key = 'value', ...)` */
MUST_CHECK Status parse_properties(Parser *parser, Properties *out);

/* `a.b.c`, or a string. */
MUST_CHECK const char *parse_property_key(Parser *parser);

MUST_CHECK const char *parse_property_value(Parser *parser);

/* The parts of CREATE TABLE: `[IF NOT EXISTS] name`, one column, and what follows the columns. */
MUST_CHECK Status parse_new_name(Parser *parser, Statement *statement);
MUST_CHECK Status parse_column_definition(Parser *parser, Statement *statement);
MUST_CHECK Status parse_definition_clauses(Parser *parser, Statement *statement);

/* Streams (parse_stream.c) */

bool parser_at_stream(const Parser *parser);
MUST_CHECK const Relation *parse_stream(Parser *parser);

/* Gives its input back unless a WATERMARK comes next. */
MUST_CHECK const Relation *parse_watermark(Parser *parser, const Relation *input);

/* At STREAMING TABLE or MATERIALIZED VIEW. */
MUST_CHECK Status parse_kept_table(Parser *parser, Statement *statement);
MUST_CHECK Status parse_refresh_kept_table(Parser *parser, Statement *statement);
MUST_CHECK Status parse_create_flow(Parser *parser, Statement *statement);
MUST_CHECK Status parse_apply_changes(Parser *parser, Statement *statement);

MUST_CHECK Status parse_copy_into(Parser *parser, Statement *statement);

/* After any statement, which began at `first`. A MERGE from a stream becomes a flow here. */
MUST_CHECK Status finish_flow_clauses(Parser *parser, const Token *first, Statement *statement);

/* Hints (parse_hint.c) */

/* Notes those that follow the SELECT that was just passed. */
MUST_CHECK Status parse_hints(Parser *parser, const Relation *query);

/* The number of files that they ask for the rows of `query`, which may be NULL; else 0. */
uint32_t hinted_file_count(const Parser *parser, const Relation *query);

#endif
