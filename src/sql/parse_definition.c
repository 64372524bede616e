/* parse_definition.c: the statements that make and drop tables, views and databases. */
#include "sql/parser.h"

static const char *parse_lowered_word(Parser *parser)
{
    char *word = arena_text(parser->arena, parser->token->text, parser->error);
    for (char *letter = word; letter && *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z') *letter += 'a' - 'A';
    }
    parser->token++;
    return word;
}

const char *parse_property_key(Parser *parser)
{
    if (parser->token->kind == TOKEN_STRING) return parse_plain_string(parser);
    Name name;
    TRY_OR_NULL(parse_name(parser, &name));
    return parser_join_name(parser, &name);
}

const char *parse_property_value(Parser *parser)
{
    if (parser_at(parser, "TRUE") || parser_at(parser, "FALSE")) return parse_lowered_word(parser);
    const Token *first = parser->token;
    parser_accept(parser, "-");
    if (parser->token->kind != TOKEN_NUMBER) {
        parser->token = first;
        return parse_plain_string(parser);
    }
    parser->token++;
    return arena_text(parser->arena, parser_text_since(parser, first), parser->error);
}

Status parse_properties(Parser *parser, Properties *out)
{
    TRY(parser_expect(parser, "("));
    do {
        const int32_t position = parser_position(parser);
        const char *key = parse_property_key(parser);
        NEED(key);
        if (properties_get(out, key)) {
            return PARSER_FAIL(parser, position, ERROR_DUPLICATE_KEY, "`%s` is given twice", key);
        }
        parser_accept(parser, "=");
        TRY(properties_set(out, key, parse_property_value(parser), parser->arena, parser->error));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

Status parse_column_definition(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "CHECK (",
                                              NULL};
    TRY(parser_refuse(parser, unsupported));
    Field field;
    TRY(parse_field(parser, &field));
    return LIST_APPEND(parser->arena, parser->error, &statement->fields, field);
}

/* At the opening parenthesis. */
static Status parse_column_definitions(Parser *parser, Statement *statement)
{
    do {
        parser->token++;
        TRY(parse_column_definition(parser, statement));
    } while (parser_at(parser, ","));
    return parser_expect(parser, ")");
}

/* A partition column is either named, or defined here and so added to the schema. */
static Status parse_partition_columns(Parser *parser, Statement *statement)
{
    TRY(parser_expect(parser, "("));
    do {
        const Token *first = parser->token;
        const char *name = parse_identifier(parser);
        NEED(name);
        if (parser_at_identifier(parser)) {
            parser->token = first;
            TRY(parse_column_definition(parser, statement));
        }
        TRY(LIST_APPEND(parser->arena, parser->error, &statement->partitioned_by, name));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

/* The clauses after a name and its columns, in any order. Each kind of object takes some of them.
 */
Status parse_definition_clauses(Parser *parser, Statement *statement)
{
    const bool is_table = statement->kind == STATEMENT_CREATE_TABLE;
    const bool is_database = statement->kind == STATEMENT_CREATE_DATABASE;
    const bool has_source = is_table || statement->temporary;
    for (;;) {
        if (!statement->comment && parser_accept(parser, "COMMENT")) {
            NEED(statement->comment = parse_plain_string(parser));
        } else if (parser_accept(parser, is_database ? "WITH DBPROPERTIES" : "TBLPROPERTIES")) {
            TRY(parse_properties(parser, &statement->properties));
        } else if ((is_table || is_database) && !statement->location &&
                   parser_accept(parser, "LOCATION")) {
            NEED(statement->location = parse_plain_string(parser));
        } else if (has_source && !statement->format && parser_accept(parser, "USING")) {
            if (parser->token->kind != TOKEN_WORD) return parser_fail_expected(parser, "a format");
            NEED(statement->format = parse_lowered_word(parser));
        } else if (has_source && parser_accept(parser, "OPTIONS")) {
            TRY(parse_properties(parser, &statement->options));
        } else if (is_table && !statement->partitioned_by.count &&
                   parser_accept(parser, "PARTITIONED BY")) {
            TRY(parse_partition_columns(parser, statement));
        } else if (is_table && !statement->clustered_by.count &&
                   parser_accept(parser, "CLUSTER BY")) {
            TRY(parse_cluster_by(parser, statement));
        } else {
            return STATUS_OK;
        }
    }
}

Status parse_write_directory(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"ROW FORMAT", "STORED AS", NULL};
    statement->kind = STATEMENT_WRITE_DIRECTORY;
    NEED(statement->location = parse_plain_string(parser));
    TRY(parser_refuse(parser, unsupported));
    TRY(parser_expect(parser, "USING"));
    if (parser->token->kind != TOKEN_WORD) return parser_fail_expected(parser, "a format");
    NEED(statement->format = parse_lowered_word(parser));
    if (parser_accept(parser, "OPTIONS")) TRY(parse_properties(parser, &statement->options));
    NEED(statement->query = parse_query(parser));
    return STATUS_OK;
}

Status parse_new_name(Parser *parser, Statement *statement)
{
    const int32_t position = parser_position(parser);
    statement->if_exists = parser_accept(parser, "IF NOT EXISTS");
    if (statement->if_exists && statement->or_replace) {
        return PARSER_FAIL(parser, position, ERROR_PARSE_SYNTAX_ERROR,
                           "REPLACE and IF NOT EXISTS cannot both be given");
    }
    return parse_table_name(parser, &statement->name, NULL);
}

static Status parse_clone(Parser *parser, Statement *statement)
{
    statement->shallow = parser_accept(parser, "SHALLOW");
    if (!statement->shallow) parser_accept(parser, "DEEP");
    TRY(parser_expect(parser, "CLONE"));
    TRY(parse_table_name(parser, &statement->cloned, &statement->as_of));
    TRY(parse_time_travel(parser, &statement->as_of));
    for (;;) {
        if (parser_accept(parser, "TBLPROPERTIES")) {
            TRY(parse_properties(parser, &statement->properties));
        } else if (!statement->location && parser_accept(parser, "LOCATION")) {
            NEED(statement->location = parse_plain_string(parser));
        } else {
            return STATUS_OK;
        }
    }
}

static Status parse_like(Parser *parser, Statement *statement)
{
    TRY(parse_table_name(parser, &statement->like, NULL));
    TRY(parse_definition_clauses(parser, statement));
    statement->kind = STATEMENT_CREATE_TABLE_LIKE;
    if (!statement->partitioned_by.count) return STATUS_OK;
    return PARSER_FAIL(parser, statement->like.position, ERROR_PARSE_SYNTAX_ERROR,
                       "LIKE gives the partition columns, so PARTITIONED BY cannot follow");
}

static Status parse_create_table(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"CLUSTERED BY", "STORED AS", "ROW FORMAT", NULL};
    statement->kind = STATEMENT_CREATE_TABLE;
    TRY(parse_new_name(parser, statement));
    static const char *const clones[] = {"SHALLOW", "DEEP", "CLONE", NULL};
    if (parser_at_any(parser, clones)) return parse_clone(parser, statement);
    if (parser_accept(parser, "LIKE")) return parse_like(parser, statement);
    if (parser_at(parser, "(") && !query_begins_at(parser->token + 1)) {
        TRY(parse_column_definitions(parser, statement));
    }
    TRY(parse_definition_clauses(parser, statement));
    TRY(parser_refuse(parser, unsupported));
    if (parser_accept(parser, "AS") || query_begins_at(parser->token)) {
        NEED(statement->query = parse_query(parser));
    }
    return STATUS_OK;
}

Status parse_view_query(Parser *parser, Statement *statement)
{
    const Token *first = parser->token;
    NEED(statement->query = parse_query(parser));
    NEED(statement->query_text = parser_saved_text(parser, first));
    return STATUS_OK;
}

static Status parse_create_view(Parser *parser, Statement *statement)
{
    statement->kind = STATEMENT_CREATE_VIEW;
    TRY(parse_new_name(parser, statement));
    if (statement->temporary && parser_at(parser, "(") && parser->token[1].kind != TOKEN_END &&
        parser->token[2].kind == TOKEN_WORD && !phrase_at(parser->token + 2, "COMMENT")) {
        TRY(parse_column_definitions(parser, statement));
    } else if (parser_at(parser, "(")) {
        TRY(parse_identifier_list(parser, &statement->columns));
    }
    TRY(parse_definition_clauses(parser, statement));
    if (statement->format) {
        if (statement->columns.count) return parser_fail_expected(parser, "a type for each column");
        if (properties_get_folded(&statement->options, "path")) return STATUS_OK;
        return parser_fail_expected(parser, "OPTIONS (path '...')");
    }
    if (statement->fields.count) return parser_fail_expected(parser, "USING");
    TRY(parser_expect(parser, "AS"));
    return parse_view_query(parser, statement);
}

Status parse_create(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"GLOBAL",
                                              "CATALOG",
                                              "PRIVATE",
                                              "LIVE",
                                              "STREAMING LIVE",
                                              "OR REFRESH LIVE",
                                              "OR REFRESH PRIVATE",
                                              "OR REFRESH STREAMING LIVE",
                                              NULL};
    statement->or_replace = parser_accept(parser, "OR REPLACE");
    statement->temporary = parser_accept(parser, "TEMPORARY") || parser_accept(parser, "TEMP");
    TRY(parser_refuse(parser, unsupported));
    statement->or_refresh = !statement->or_replace && parser_accept(parser, "OR REFRESH");
    const bool is_kept = statement->or_refresh || parser_at(parser, "STREAMING") ||
                         parser_at(parser, "MATERIALIZED");
    if (is_kept && !statement->temporary) return parse_kept_table(parser, statement);
    if (parser_accept(parser, "VIEW")) return parse_create_view(parser, statement);
    if (parser_accept(parser, "FUNCTION")) return parse_create_function(parser, statement);
    if (statement->temporary) return parser_fail_expected(parser, "VIEW or FUNCTION");
    if (parser_accept(parser, "TABLE") || parser_accept(parser, "EXTERNAL TABLE")) {
        return parse_create_table(parser, statement);
    }
    if (statement->or_replace) return parser_fail_expected(parser, "TABLE, VIEW or FUNCTION");
    if (!parser_accept(parser, "DATABASE") && !parser_accept(parser, "SCHEMA")) {
        return parser_fail_expected(parser, "TABLE, VIEW, FUNCTION or DATABASE");
    }
    statement->kind = STATEMENT_CREATE_DATABASE;
    TRY(parse_new_name(parser, statement));
    return parse_definition_clauses(parser, statement);
}

Status parse_replace(Parser *parser, Statement *statement)
{
    statement->or_replace = true;
    statement->must_exist = true;
    TRY(parser_expect(parser, "TABLE"));
    return parse_create_table(parser, statement);
}

Status parse_drop(Parser *parser, Statement *statement)
{
    statement->temporary = parser_accept(parser, "TEMPORARY") || parser_accept(parser, "TEMP");
    if (parser_accept(parser, "FUNCTION")) return parse_drop_function(parser, statement);
    if (statement->temporary) return parse_drop_variable(parser, statement);
    if (parser_accept(parser, "TABLE") || parser_accept(parser, "MATERIALIZED VIEW")) {
        statement->kind = STATEMENT_DROP_TABLE;
    } else if (parser_accept(parser, "VIEW")) {
        statement->kind = STATEMENT_DROP_VIEW;
    } else if (parser_accept(parser, "DATABASE") || parser_accept(parser, "SCHEMA")) {
        statement->kind = STATEMENT_DROP_DATABASE;
    } else {
        return parser_fail_expected(parser, "TABLE, VIEW, FUNCTION or DATABASE");
    }
    statement->if_exists = parser_accept(parser, "IF EXISTS");
    TRY(parse_table_name(parser, &statement->name, NULL));
    if (statement->kind == STATEMENT_DROP_TABLE) statement->purge = parser_accept(parser, "PURGE");
    if (statement->kind == STATEMENT_DROP_DATABASE && !parser_accept(parser, "RESTRICT")) {
        statement->cascade = parser_accept(parser, "CASCADE");
    }
    return STATUS_OK;
}
