/* parse_statement.c: tells statements apart, and reads the short ones. */
#include "base/calendar.h"
#include "sql/parser.h"

static bool at_statement_end(const Parser *parser)
{
    return parser->token->kind == TOKEN_END || parser_at(parser, ";") || parser_at(parser, ")");
}

static Status parse_shared(Parser *parser, Statement *statement)
{
    TRY(parser_expect(parser, "OF"));
    NEED(statement->inner = parse_statement(parser));
    return STATUS_OK;
}

static Status parse_run_split(Parser *parser, Statement *statement)
{
    Text split;
    TRY(parse_string(parser, &split));
    statement->split = split.data;
    return parse_shared(parser, statement);
}

static Status parse_commit_splits(Parser *parser, Statement *statement)
{
    TRY(parser_expect(parser, "("));
    NEED(statement->query = parse_query(parser));
    TRY(parser_expect(parser, ")"));
    return parse_shared(parser, statement);
}

static Status parse_explain(Parser *parser, Statement *statement)
{
    statement->extended = parser_accept(parser, "ANALYZE");
    /* Spark's modes all give the one plan that there is. */
    static const char *const modes[] = {"EXTENDED", "FORMATTED", "COST", NULL};
    if (!statement->extended && parser_at_any(parser, modes)) parser->token++;
    NEED(statement->inner = parse_statement(parser));
    return STATUS_OK;
}

static const char *parse_time_zone(Parser *parser)
{
    if (parser_accept(parser, LOCAL_TIME_ZONE)) return LOCAL_TIME_ZONE;
    if (!parser_at(parser, "INTERVAL") || !parser_at_literal(parser))
        return parse_plain_string(parser);
    const int32_t position = parser_position(parser);
    const Expr *offset = parse_literal(parser);
    if (!offset) return NULL;
    if (offset->type->id == TYPE_INTERVAL_DAY_TIME) {
        const Int128 micros = vector_integer(offset->literal, 0);
        const Int128 size = micros < 0 ? -micros : micros;
        if (size <= 18 * MICROS_PER_HOUR && size % MICROS_PER_SECOND == 0) {
            const int seconds = (int)(size / MICROS_PER_SECOND);
            char *name = arena_printf(parser->arena, parser->error, "%c%02d:%02d:%02d",
                                      micros < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60,
                                      seconds % 60);
            if (name && seconds % 60 == 0) name[strlen("+hh:mm")] = '\0';
            return name;
        }
    }
    PARSER_REPORT(parser, position, ERROR_INVALID_INTERVAL_FORMAT,
                  "a time zone's offset is whole seconds, and at most 18 hours");
    return NULL;
}

static bool continues_key(const Token *token)
{
    return token->text.data == token[-1].text.data + token[-1].text.length &&
           (token->kind == TOKEN_WORD || token->kind == TOKEN_NUMBER || phrase_at(token, ".") ||
            phrase_at(token, "-"));
}

/* The key of a setting may hold the name of a host or a bucket, with dashes and digits. */
static const char *parse_setting_key(Parser *parser)
{
    /* Two strings would be joined, and a value that lacks its `=` be shown as part of a key. */
    if (parser->token->kind == TOKEN_STRING && parser->token[1].kind == TOKEN_STRING) {
        parser->token++;
        parser_fail_expected(parser, "'='");
        return NULL;
    }
    const Token *first = parser->token, *end = first + (first->kind == TOKEN_WORD);
    while (end > first && continues_key(end)) {
        end++;
    }
    if (end <= first + 1 || phrase_at(end - 1, ".")) return parse_property_key(parser);
    parser->token = end;
    return arena_text(parser->arena, parser_text_since(parser, first), parser->error);
}

/* `ab--cd` may be a password, and would silently lose its end. */
static Status check_no_comment_touches(Parser *parser)
{
    const Text token = parser->token->text;
    const size_t end = (size_t)(token.data - parser->sql.data) + token.length;
    const Text rest = text_slice(parser->sql, end, parser->sql.length);
    if (parser->token->kind == TOKEN_STRING ||
        !(text_starts_with(rest, "--") || text_starts_with(rest, "/*")))
        return STATUS_OK;
    return PARSER_FAIL(parser, parser_position(parser), ERROR_PARSE_SYNTAX_ERROR,
                       "a value that holds -- or /* must be in quotes");
}

static Status parse_set(Parser *parser, Statement *statement)
{
    if (at_statement_end(parser)) return STATUS_OK;
    if (parser_accept(parser, "TIME ZONE")) {
        statement->key = TIME_ZONE_KEY;
        NEED(statement->value = parse_time_zone(parser));
        return STATUS_OK;
    }
    const bool is_setting = phrase_at(parser->token + 1, ".") || phrase_at(parser->token + 1, "=");
    if (!is_setting && (parser_accept(parser, "VAR") || parser_accept(parser, "VARIABLE"))) {
        statement->kind = STATEMENT_SET_VARIABLE;
        return parse_set_variable(parser, statement);
    }
    NEED(statement->key = parse_setting_key(parser));
    if (!parser_accept(parser, "=")) return STATUS_OK;

    /* The value is the rest of the statement, without its quotes if it is one token. */
    const Token *first = parser->token;
    while (parser->token->kind != TOKEN_END && !parser_at(parser, ";")) {
        TRY(check_no_comment_touches(parser));
        parser->token++;
    }
    if (parser->token == first + 1 && first->kind == TOKEN_STRING) {
        parser->token = first;
        statement->value = parse_plain_string(parser);
    } else if (parser->token == first + 1 && first->kind == TOKEN_QUOTED_NAME) {
        parser->token = first;
        statement->value = parse_identifier(parser);
    } else {
        statement->value =
            arena_text(parser->arena, parser_text_since(parser, first), parser->error);
    }
    return statement->value ? STATUS_OK : STATUS_FAILED;
}

static Status parse_reset(Parser *parser, Statement *statement)
{
    if (!at_statement_end(parser)) NEED(statement->key = parse_setting_key(parser));
    return STATUS_OK;
}

static Status parse_table_only(Parser *parser, Statement *statement)
{
    return parse_table_name(parser, &statement->name, NULL);
}

static Status parse_restore(Parser *parser, Statement *statement)
{
    parser_accept(parser, "TABLE");
    TRY(parse_table_only(parser, statement));
    parser_accept(parser, "TO");
    TRY(parse_time_travel(parser, &statement->as_of));
    if (statement->as_of.version || statement->as_of.timestamp) return STATUS_OK;
    return parser_fail_expected(parser, "VERSION AS OF or TIMESTAMP AS OF");
}

static Status parse_reorg(Parser *parser, Statement *statement)
{
    parser_accept(parser, "TABLE");
    TRY(parse_table_only(parser, statement));
    if (parser_accept(parser, "WHERE")) NEED(statement->condition = parse_expression(parser));
    return parser_expect(parser, "APPLY ( PURGE )");
}

static Status parse_catalog_name(Parser *parser, Statement *statement)
{
    if (parser->token->kind != TOKEN_STRING) return parse_name(parser, &statement->name);
    statement->name.position = parser_position(parser);
    const char *name = parse_plain_string(parser);
    NEED(name);
    return LIST_APPEND(parser->arena, parser->error, &statement->name.parts, name);
}

static Status parse_list(Parser *parser, Statement *statement)
{
    NEED(statement->location = parse_plain_string(parser));
    return parser_accept(parser, "LIMIT") ? parse_count(parser, &statement->limit) : STATUS_OK;
}

static Status parse_cache(Parser *parser, Statement *statement)
{
    statement->lazy = parser_accept(parser, "LAZY");
    if (!statement->lazy && parser_at(parser, "SELECT")) {
        NEED(statement->query = parse_query(parser));
        return STATUS_OK;
    }
    TRY(parser_expect(parser, "TABLE"));
    TRY(parse_table_only(parser, statement));
    TRY(parser_refuse(parser, (const char *const[]){"OPTIONS", NULL}));
    if (!parser_accept(parser, "AS") && at_statement_end(parser)) return STATUS_OK;
    return parse_view_query(parser, statement);
}

static Status parse_uncache(Parser *parser, Statement *statement)
{
    statement->if_exists = parser_accept(parser, "IF EXISTS");
    return parse_table_only(parser, statement);
}

static Status parse_nothing(Parser *parser, Statement *statement)
{
    return STATUS_OK;
}

static Status parse_show_partitions(Parser *parser, Statement *statement)
{
    TRY(parse_table_only(parser, statement));
    return parse_partition_clause(parser, statement);
}

static Status parse_use(Parser *parser, Statement *statement)
{
    static const char *const nouns[] = {"DATABASE", "SCHEMA", "NAMESPACE", NULL};
    const TokenKind following = parser->token[parser->token->kind != TOKEN_END].kind;
    const bool name_follows = following == TOKEN_WORD || following == TOKEN_QUOTED_NAME;
    if (name_follows && parser_at_any(parser, nouns)) parser->token++;
    return parse_name(parser, &statement->name);
}

static Status parse_show_list(Parser *parser, Statement *statement)
{
    if (parser_accept(parser, "IN") || parser_accept(parser, "FROM")) {
        TRY(parse_name(parser, &statement->name));
    }
    if (parser_accept(parser, "LIKE") || parser->token->kind == TOKEN_STRING) {
        NEED(statement->pattern = parse_plain_string(parser));
    }
    return STATUS_OK;
}

/* An operator is named by its symbol, or in quotes. */
static Status parse_describe_function(Parser *parser, Statement *statement)
{
    statement->extended = parser_accept(parser, "EXTENDED");
    const TokenKind kind = parser->token->kind;
    if (kind != TOKEN_SYMBOL && kind != TOKEN_STRING) return parse_name(parser, &statement->name);
    statement->name.position = parser_position(parser);
    const char *name = kind == TOKEN_STRING
                           ? parse_plain_string(parser)
                           : arena_text(parser->arena, parser->token++->text, parser->error);
    NEED(name);
    return LIST_APPEND(parser->arena, parser->error, &statement->name.parts, name);
}

static Status parse_show_extended(Parser *parser, Statement *statement)
{
    statement->extended = true;
    TRY(parse_show_list(parser, statement));
    if (!statement->pattern) return parser_fail_expected(parser, "LIKE");
    return parser_refuse(parser, (const char *const[]){"PARTITION", NULL});
}

static Status parse_truncate(Parser *parser, Statement *statement)
{
    TRY(parse_table_only(parser, statement));
    return parser_refuse(parser, (const char *const[]){"PARTITION", NULL});
}

static Status parse_show_properties(Parser *parser, Statement *statement)
{
    TRY(parse_table_only(parser, statement));
    if (!parser_accept(parser, "(")) return STATUS_OK;
    NEED(statement->key = parse_property_key(parser));
    return parser_expect(parser, ")");
}

static Status parse_show_columns(Parser *parser, Statement *statement)
{
    if (!parser_accept(parser, "FROM")) TRY(parser_expect(parser, "IN"));
    TRY(parse_table_only(parser, statement));
    if (statement->name.parts.count > 1 ||
        !(parser_accept(parser, "FROM") || parser_accept(parser, "IN"))) {
        return STATUS_OK;
    }
    const char *table = name_last(&statement->name);
    Name qualified;
    TRY(parse_name(parser, &qualified));
    statement->name.parts = qualified.parts;
    return LIST_APPEND(parser->arena, parser->error, &statement->name.parts, table);
}

static Status parse_describe(Parser *parser, Statement *statement)
{
    /* A table may itself be called `history`, `detail`, `layout` or `query`. */
    const bool is_only_word =
        parser->token->kind != TOKEN_END && at_statement_end(&(Parser){.token = parser->token + 1});
    if (is_only_word) return parse_table_only(parser, statement);
    if (parser_accept(parser, "HISTORY")) {
        statement->kind = STATEMENT_DESCRIBE_HISTORY;
        TRY(parse_table_only(parser, statement));
        return parser_accept(parser, "LIMIT") ? parse_count(parser, &statement->limit) : STATUS_OK;
    }
    if (parser_accept(parser, "DETAIL")) {
        statement->kind = STATEMENT_DESCRIBE_DETAIL;
        return parse_table_only(parser, statement);
    }
    if (!phrase_at(parser->token, "LAYOUT .") && parser_accept(parser, "LAYOUT")) {
        statement->kind = STATEMENT_DESCRIBE_LAYOUT;
        return parse_table_only(parser, statement);
    }
    if (parser_accept(parser, "DATABASE") || parser_accept(parser, "SCHEMA")) {
        statement->kind = STATEMENT_DESCRIBE_DATABASE;
    } else if (!parser_accept(parser, "TABLE") &&
               (parser_accept(parser, "QUERY") || query_begins_at(parser->token))) {
        statement->kind = STATEMENT_DESCRIBE_QUERY;
        NEED(statement->query = parse_query(parser));
        return STATUS_OK;
    }
    statement->extended = parser_accept(parser, "EXTENDED") || parser_accept(parser, "FORMATTED");
    return parse_table_only(parser, statement);
}

static Status parse_transaction_word(Parser *parser, Statement *statement)
{
    if (!parser_accept(parser, "TRANSACTION")) parser_accept(parser, "WORK");
    return STATUS_OK;
}

typedef struct {
    const char *opening;
    StatementKind kind; /* Unless `parse_rest` finds another. */
    Status (*parse_rest)(Parser *parser, Statement *statement);
} StatementRule;

static const StatementRule rules[] = {
    {"INSERT", STATEMENT_INSERT, parse_insert},
    {"UPDATE", STATEMENT_UPDATE, parse_update},
    {"DELETE", STATEMENT_DELETE, parse_delete},
    {"MERGE", STATEMENT_MERGE, parse_merge},
    {"TRUNCATE TABLE", STATEMENT_TRUNCATE, parse_truncate},
    {"RESTORE", STATEMENT_RESTORE, parse_restore},
    {"REORG", STATEMENT_REORG, parse_reorg},
    {"OPTIMIZE", STATEMENT_OPTIMIZE, parse_optimize},
    {"ANALYZE", STATEMENT_ANALYZE, parse_analyze},
    {"CREATE BLOOMFILTER INDEX", STATEMENT_ALTER_TABLE, parse_create_bloom_index},
    {"DROP BLOOMFILTER INDEX", STATEMENT_ALTER_TABLE, parse_drop_bloom_index},
    {"COPY INTO", STATEMENT_COPY_INTO, parse_copy_into},
    {"CREATE FLOW", STATEMENT_CREATE_FLOW, parse_create_flow},
    {"APPLY CHANGES INTO", STATEMENT_CREATE_FLOW, parse_apply_changes},
    {"REFRESH STREAMING TABLE", STATEMENT_REFRESH_KEPT_TABLE, parse_refresh_kept_table},
    {"REFRESH MATERIALIZED VIEW", STATEMENT_REFRESH_KEPT_TABLE, parse_refresh_kept_table},
    {"CREATE", STATEMENT_CREATE_TABLE, parse_create},
    {"REPLACE", STATEMENT_CREATE_TABLE, parse_replace},
    {"ALTER TABLE", STATEMENT_ALTER_TABLE, parse_alter_table},
    {"ALTER VIEW", STATEMENT_ALTER_VIEW, parse_alter_view},
    {"ALTER DATABASE", STATEMENT_ALTER_DATABASE, parse_alter_database},
    {"ALTER SCHEMA", STATEMENT_ALTER_DATABASE, parse_alter_database},
    {"COMMENT ON TABLE", STATEMENT_ALTER_TABLE, parse_comment_on},
    {"COMMENT ON COLUMN", STATEMENT_ALTER_TABLE, parse_comment_on_column},
    {"COMMENT ON DATABASE", STATEMENT_ALTER_DATABASE, parse_comment_on},
    {"COMMENT ON SCHEMA", STATEMENT_ALTER_DATABASE, parse_comment_on},
    {"DECLARE", STATEMENT_DECLARE, parse_declare},
    {"EXECUTE IMMEDIATE", STATEMENT_EXECUTE_IMMEDIATE, parse_execute_immediate},
    {"DROP", STATEMENT_DROP_TABLE, parse_drop},
    {"USE CATALOG", STATEMENT_USE_CATALOG, parse_catalog_name},
    {"SET CATALOG", STATEMENT_USE_CATALOG, parse_catalog_name},
    {"LIST", STATEMENT_LIST, parse_list},
    {"REFRESH TABLE", STATEMENT_REFRESH, parse_refresh_kept_table},
    {"MSCK REPAIR TABLE", STATEMENT_REFRESH, parse_table_only},
    {"CACHE", STATEMENT_CACHE, parse_cache},
    {"UNCACHE TABLE", STATEMENT_UNCACHE, parse_uncache},
    {"CLEAR CACHE", STATEMENT_CLEAR_CACHE, parse_nothing},
    {"SHOW CATALOGS", STATEMENT_SHOW_CATALOGS, parse_show_list},
    {"SHOW PARTITIONS", STATEMENT_SHOW_PARTITIONS, parse_show_partitions},
    {"SHOW TABLE EXTENDED", STATEMENT_SHOW_TABLES, parse_show_extended},
    {"USE", STATEMENT_USE, parse_use},
    {"GENERATE", STATEMENT_GENERATE, parse_generate},
    {"FSCK", STATEMENT_FSCK, parse_fsck},
    {"CONVERT TO DELTA", STATEMENT_CONVERT, parse_convert},
    {"VERIFY TABLE", STATEMENT_VERIFY, parse_table_only},
    {"VACUUM", STATEMENT_VACUUM, parse_vacuum},
    {"SET", STATEMENT_SET, parse_set},
    {"RESET", STATEMENT_RESET, parse_reset},
    {"BEGIN", STATEMENT_BEGIN, parse_transaction_word},
    {"START TRANSACTION", STATEMENT_BEGIN, parse_transaction_word},
    {"SHOW SPLITS", STATEMENT_SHOW_SPLITS, parse_shared},
    {"RUN SPLIT", STATEMENT_RUN_SPLIT, parse_run_split},
    {"COMMIT SPLITS", STATEMENT_COMMIT_SPLITS, parse_commit_splits},
    {"COMMIT", STATEMENT_COMMIT, parse_transaction_word},
    {"ROLLBACK", STATEMENT_ROLLBACK, parse_transaction_word},
    {"CHECKPOINT", STATEMENT_CHECKPOINT, parse_table_only},
    {"EXPLAIN", STATEMENT_EXPLAIN, parse_explain},
    {"DESCRIBE FUNCTION", STATEMENT_DESCRIBE_FUNCTION, parse_describe_function},
    {"DESC FUNCTION", STATEMENT_DESCRIBE_FUNCTION, parse_describe_function},
    {"DESCRIBE", STATEMENT_DESCRIBE_TABLE, parse_describe},
    {"DESC", STATEMENT_DESCRIBE_TABLE, parse_describe},
    {"SHOW DATABASES", STATEMENT_SHOW_DATABASES, parse_show_list},
    {"SHOW SCHEMAS", STATEMENT_SHOW_DATABASES, parse_show_list},
    {"SHOW TABLES", STATEMENT_SHOW_TABLES, parse_show_list},
    {"SHOW VIEWS", STATEMENT_SHOW_VIEWS, parse_show_list},
    {"SHOW STREAMS", STATEMENT_SHOW_STREAMS, parse_show_list},
    {"SHOW FUNCTIONS", STATEMENT_SHOW_FUNCTIONS, parse_show_list},
    {"SHOW ALL FUNCTIONS", STATEMENT_SHOW_FUNCTIONS, parse_show_list},
    {"SHOW SYSTEM FUNCTIONS", STATEMENT_SHOW_SYSTEM_FUNCTIONS, parse_show_list},
    {"SHOW USER FUNCTIONS", STATEMENT_SHOW_USER_FUNCTIONS, parse_show_list},
    {"SHOW COLUMNS", STATEMENT_SHOW_COLUMNS, parse_show_columns},
    {"SHOW CREATE TABLE", STATEMENT_SHOW_CREATE_TABLE, parse_table_only},
    {"SHOW TBLPROPERTIES", STATEMENT_SHOW_PROPERTIES, parse_show_properties},
};

static Status parse_command(Parser *parser, Statement *statement)
{

    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (parser_accept(parser, rules[i].opening)) {
            statement->kind = rules[i].kind;
            return rules[i].parse_rest(parser, statement);
        }
    }
    if (parser_accept(parser, "SHOW")) {
        return parser_fail_expected(
            parser, "TABLES, VIEWS, DATABASES, FUNCTIONS, COLUMNS, CREATE TABLE or TBLPROPERTIES");
    }
    return parser_fail_expected(parser, "a statement");
}

static Status parse_statement_body(Parser *parser, Statement *statement)
{
    const Token *first = parser->token;
    Relation *with;
    TRY(parse_with(parser, &with));
    static const char *const changes[] = {"INSERT", "UPDATE", "DELETE", "MERGE", NULL};
    if (with && parser_at_any(parser, changes)) {
        statement->with = with;
        return parse_command(parser, statement);
    }
    if (!with && !query_begins_at(first) && !parser_at(parser, "(")) {
        return parse_command(parser, statement);
    }
    parser->token = first;
    NEED(statement->query = parse_query(parser));
    return STATUS_OK;
}

const Statement *parse_statement(Parser *parser)
{
    Statement *statement = ARENA_NEW(parser->arena, Statement, 1, parser->error);
    if (!statement) return NULL;
    statement->position = parser_position(parser);
    statement->limit = -1;
    TRY_OR_NULL(parser_descend(parser));
    const Token *first = parser->token;
    TRY_OR_NULL(parse_statement_body(parser, statement));
    TRY_OR_NULL(finish_flow_clauses(parser, first, statement));
    statement->file_count = hinted_file_count(parser, statement->query);
    parser->depth--;
    return statement;
}
