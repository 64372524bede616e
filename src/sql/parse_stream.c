/* parse_stream.c: STREAM and WATERMARK, streaming tables, materialized views and flows. */
#include "sql/ast_stream.h"
#include "sql/parser.h"

/* What stands in FROM */

/* A table may itself be called `stream`. */
bool parser_at_stream(const Parser *parser)
{
    if (!parser_at(parser, "STREAM")) return false;
    Parser ahead = *parser;
    ahead.token++;
    return parser_at(&ahead, "(") || (parser_at_bare_alias(&ahead) && !parser_at(&ahead, "AS"));
}

/* `(key = value, key)`, where a key alone is true. */
static Status parse_stream_options(Parser *parser, Properties *out)
{
    do {
        const char *key = parse_property_key(parser);
        NEED(key);
        const bool has_value = parser_accept(parser, "=>") || parser_accept(parser, "=");
        TRY(properties_set(out, key, has_value ? parse_property_value(parser) : "true",
                           parser->arena, parser->error));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

const Relation *parse_stream(Parser *parser)
{
    Relation *stream = parser_relation(parser, RELATION_STREAM, NULL);
    if (!stream) return NULL;
    parser->token++;
    const bool has_parentheses = parser_accept(parser, "(");
    if (parser_at_call(parser)) {
        Relation *function = parser_relation(parser, RELATION_FUNCTION, NULL);
        if (!function || !(function->function = parse_call(parser))) return NULL;
        stream->input = function;
    } else {
        Relation *table = parser_relation(parser, RELATION_TABLE, NULL);
        if (!table) return NULL;
        TRY_OR_NULL(parse_table_name(parser, &table->table.name, NULL));
        stream->input = table;
    }
    if (has_parentheses) TRY_OR_NULL(parser_expect(parser, ")"));
    if (parser_accept(parser, "WITH ("))
        TRY_OR_NULL(parse_stream_options(parser, &stream->options));
    if (!parser->first_stream) parser->first_stream = stream;
    return stream;
}

/* As an alias, the word has no DELAY OF after it. */
static bool at_watermark(const Parser *parser)
{
    if (!parser_at(parser, "WATERMARK")) return false;
    const Token *token = parser->token + 1;
    while (token->kind != TOKEN_END && !phrase_at(token, "DELAY OF") && !phrase_at(token, ")") &&
           !phrase_at(token, "WATERMARK")) {
        token = phrase_at(token, "(") ? skip_parentheses(token) : token + 1;
    }
    return phrase_at(token, "DELAY OF");
}

const Relation *parse_watermark(Parser *parser, const Relation *input)
{
    if (!input || !at_watermark(parser)) return input;
    Relation *relation = parser_relation(parser, RELATION_WATERMARK, input);
    if (!relation) return NULL;
    parser->token++;
    if (!(relation->watermark.time = parse_expression(parser))) return NULL;
    if (!parser_at(parser, "DELAY OF")) TRY_OR_NULL(parse_alias(parser, &relation->watermark.name));
    TRY_OR_NULL(parser_expect(parser, "DELAY OF"));
    if (!(relation->watermark.delay = parse_operand(parser))) return NULL;
    if (parser_accept(parser, "DROP DUPLICATES ON (")) {
        TRY_OR_NULL(parse_expression_list(parser, &relation->watermark.keys));
        TRY_OR_NULL(parser_expect(parser, ")"));
    }
    return relation;
}

/* Tables */

static Status parse_expectation(Parser *parser, FlowClauses *clauses)
{
    Expectation expectation = {parse_identifier(parser)};
    NEED(expectation.name);
    TRY(parser_expect(parser, "EXPECT ("));
    NEED(expectation.condition = parse_expression(parser));
    TRY(parser_expect(parser, ")"));
    if (parser_accept(parser, "ON VIOLATION")) {
        expectation.action = parser_accept(parser, "DROP ROW") ? VIOLATION_DROP : VIOLATION_FAIL;
        if (expectation.action == VIOLATION_FAIL && !parser_accept(parser, "FAIL UPDATE"))
            return parser_fail_expected(parser, "DROP ROW or FAIL UPDATE");
    }
    for (uint32_t i = 0; i < clauses->expectations.count; i++) {
        if (!name_equal(clauses->expectations.items[i].name, expectation.name)) continue;
        return PARSER_FAIL(parser, expectation.condition->position, ERROR_DUPLICATE_KEY,
                           "two expectations are named `%s`", expectation.name);
    }
    return LIST_APPEND(parser->arena, parser->error, &clauses->expectations, expectation);
}

static Status parse_table_elements(Parser *parser, Statement *statement)
{
    do {
        parser->token++;
        TRY(parser_accept(parser, "CONSTRAINT") ? parse_expectation(parser, statement->flow)
                                                : parse_column_definition(parser, statement));
    } while (parser_at(parser, ","));
    return parser_expect(parser, ")");
}

static Status begin_clauses(Parser *parser, Statement *statement)
{
    NEED(statement->flow = ARENA_NEW(parser->arena, FlowClauses, 1, parser->error));
    return STATUS_OK;
}

Status parse_kept_table(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"SCHEDULE", "TRIGGER ON", "WITH ROW FILTER", "FLOW",
                                              NULL};
    const bool is_view = parser_accept(parser, "MATERIALIZED VIEW");
    if (!is_view && !parser_accept(parser, "STREAMING TABLE"))
        return parser_fail_expected(parser, "STREAMING TABLE or MATERIALIZED VIEW");
    TRY(begin_clauses(parser, statement));
    TRY(parse_new_name(parser, statement));
    if (parser_at(parser, "(")) TRY(parse_table_elements(parser, statement));
    TRY(parse_definition_clauses(parser, statement));
    TRY(parser_refuse(parser, unsupported));
    if (statement->format && strcmp(statement->format, "delta") != 0)
        return PARSER_FAIL(parser, statement->position, ERROR_UNSUPPORTED_FEATURE,
                           "such a table is always a Delta table");
    statement->kind =
        is_view ? STATEMENT_CREATE_MATERIALIZED_VIEW : STATEMENT_CREATE_STREAMING_TABLE;
    if (!is_view && !parser_at(parser, "AS")) return STATUS_OK;
    TRY(parser_expect(parser, "AS"));
    NEED(statement->query = parse_query(parser));
    return STATUS_OK;
}

Status parse_refresh_kept_table(Parser *parser, Statement *statement)
{
    TRY(parse_table_name(parser, &statement->name, NULL));
    statement->full = parser_accept(parser, "FULL");
    parser_accept(parser, "SYNC");
    return parser_refuse(parser, (const char *const[]){"ASYNC", NULL});
}

/* Flows */

static Status parse_bare_names(Parser *parser, NameList *out)
{
    if (parser_at(parser, "(")) return parse_identifier_list(parser, out);
    do {
        const char *name = parse_identifier(parser);
        NEED(name);
        TRY(LIST_APPEND(parser->arena, parser->error, out, name));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

static Status parse_column_choice(Parser *parser, ColumnChoice *out)
{
    out->is_inclusive = !parser_accept(parser, "*");
    return out->is_inclusive || parser_accept(parser, "EXCEPT")
               ? parse_bare_names(parser, &out->names)
               : STATUS_OK;
}

/* After INTO. */
Status parse_apply_changes(Parser *parser, Statement *statement)
{
    if (!statement->flow) TRY(begin_clauses(parser, statement));
    ChangeCapture *capture = ARENA_NEW(parser->arena, ChangeCapture, 1, parser->error);
    NEED(statement->flow->capture = capture);
    TRY(parse_table_name(parser, &statement->name, NULL));
    TRY(parser_expect(parser, "FROM"));
    NEED(statement->query = parse_table_source(parser));
    TRY(parser_expect(parser, "KEYS"));
    TRY(parse_identifier_list(parser, &capture->keys));
    capture->ignores_null_updates = parser_accept(parser, "IGNORE NULL UPDATES");
    if (parser_accept(parser, "APPLY AS DELETE WHEN"))
        NEED(capture->is_delete = parse_expression(parser));
    if (parser_accept(parser, "APPLY AS TRUNCATE WHEN"))
        NEED(capture->is_truncate = parse_expression(parser));
    TRY(parser_expect(parser, "SEQUENCE BY"));
    NEED(capture->sequence = parse_expression(parser));
    if (parser_accept(parser, "COLUMNS")) TRY(parse_column_choice(parser, &capture->columns));
    if (parser_accept(parser, "STORED AS SCD TYPE")) {
        capture->keeps_history = text_is(parser->token->text, "2");
        if (!capture->keeps_history && !text_is(parser->token->text, "1"))
            return parser_fail_expected(parser, "1 or 2");
        parser->token++;
    }
    if (capture->keeps_history && parser_accept(parser, "TRACK HISTORY ON"))
        TRY(parse_column_choice(parser, &capture->tracked));
    return STATUS_OK;
}

Status parse_create_flow(Parser *parser, Statement *statement)
{
    TRY(begin_clauses(parser, statement));
    FlowClauses *flow = statement->flow;
    NEED(flow->name = parse_identifier(parser));
    if (parser_accept(parser, "COMMENT")) NEED(statement->comment = parse_plain_string(parser));
    TRY(parser_expect(parser, "AS"));
    if (parser_accept(parser, "AUTO CDC")) {
        flow->is_once = parser_accept(parser, "ONCE");
        TRY(parser_expect(parser, "INTO"));
        return parse_apply_changes(parser, statement);
    }
    if (parser_accept(parser, "APPLY CHANGES INTO")) return parse_apply_changes(parser, statement);
    if (parser_accept(parser, "MERGE")) {
        flow->merge = statement;
        return parse_merge(parser, statement);
    }
    if (!parser_accept(parser, "INSERT"))
        return parser_fail_expected(parser, "INSERT INTO, MERGE INTO or AUTO CDC INTO");
    flow->is_once = parser_accept(parser, "ONCE");
    TRY(parser_expect(parser, "INTO"));
    flow->is_once |= !phrase_at(parser->token, "ONCE BY NAME") && parser_accept(parser, "ONCE");
    TRY(parse_table_name(parser, &statement->name, NULL));
    TRY(parser_expect(parser, "BY NAME"));
    NEED(statement->query = parse_query(parser));
    return STATUS_OK;
}

Status finish_flow_clauses(Parser *parser, const Token *first, Statement *statement)
{
    if (statement->kind == STATEMENT_MERGE && parser->first_stream) {
        TRY(begin_clauses(parser, statement));
        statement->kind = STATEMENT_CREATE_FLOW;
        statement->flow->merge = statement;
    }
    FlowClauses *flow = statement->flow;
    if (!flow) return STATUS_OK;
    NEED(flow->text = parser_saved_text(parser, first));
    if (statement->kind != STATEMENT_CREATE_FLOW || flow->name) return STATUS_OK;
    if (!parser->first_stream) {
        return PARSER_FAIL(parser, statement->query->position, ERROR_INVALID_FLOW,
                           "the changes must come from a STREAM");
    }
    const Relation *source = parser->first_stream->input;
    const char *name =
        source->kind == RELATION_TABLE ? name_last(&source->table.name) : source->function->text;
    const char *slash = strrchr(name, '/');
    flow->is_unnamed = true;
    NEED(flow->name =
             arena_printf(parser->arena, parser->error, "from_%s", slash ? slash + 1 : name));
    return STATUS_OK;
}
