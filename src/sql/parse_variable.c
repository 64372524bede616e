/* parse_variable.c: DECLARE, SET VARIABLE and EXECUTE IMMEDIATE. */
#include "sql/parser.h"

static Status parse_variable_names(Parser *parser, Statement *statement)
{
    do {
        Assignment target = {0};
        TRY(parse_name(parser, &target.column));
        TRY(LIST_APPEND(parser->arena, parser->error, &statement->assignments, target));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_declare(Parser *parser, Statement *statement)
{
    statement->or_replace = parser_accept(parser, "OR REPLACE");
    static const char *const nouns[] = {"VARIABLE", "VAR", NULL};
    if (parser_at_any(parser, nouns) && parser->token[1].kind != TOKEN_SYMBOL) parser->token++;
    TRY(parse_variable_names(parser, statement));
    if (parser_at_identifier(parser) && !parser_at(parser, "DEFAULT")) {
        NEED(statement->type = parse_type(parser));
    }
    if (parser_accept(parser, "DEFAULT") || parser_accept(parser, "=")) {
        const Token *first = parser->token;
        NEED(statement->operand = parse_expression(parser));
        NEED(statement->query_text = parser_saved_text(parser, first));
    }
    if (statement->type || statement->operand) return STATUS_OK;
    return PARSER_FAIL(parser, statement->position, ERROR_INVALID_SQL_SYNTAX,
                       "a variable needs a type or a DEFAULT");
}

Status parse_set_variable(Parser *parser, Statement *statement)
{
    if (parser_accept(parser, "(")) {
        TRY(parse_variable_names(parser, statement));
        TRY(parser_expect(parser, ") ="));
        NEED(statement->query = parse_parenthesized_query(parser));
        return STATUS_OK;
    }
    do {
        Assignment assignment;
        TRY(parse_name(parser, &assignment.column));
        TRY(parser_expect(parser, "="));
        NEED(assignment.value = parse_expression(parser));
        TRY(LIST_APPEND(parser->arena, parser->error, &statement->assignments, assignment));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_drop_variable(Parser *parser, Statement *statement)
{
    statement->kind = STATEMENT_DROP_VARIABLE;
    if (!parser_accept(parser, "VARIABLE") && !parser_accept(parser, "VAR")) {
        return parser_fail_expected(parser, "VARIABLE or FUNCTION");
    }
    statement->if_exists = parser_accept(parser, "IF EXISTS");
    return parse_name(parser, &statement->name);
}

static Status parse_using(Parser *parser, Statement *statement)
{
    do {
        const Node *value = parse_expression(parser);
        NEED(value);
        Node *named = arena_copy(parser->arena, value, sizeof *value, parser->error);
        NEED(named);
        TRY(parse_alias(parser, &named->alias));
        TRY(LIST_APPEND(parser->arena, parser->error, &statement->arguments, named));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_execute_immediate(Parser *parser, Statement *statement)
{
    NEED(statement->operand = parse_expression(parser));
    if (parser_accept(parser, "INTO")) TRY(parse_variable_names(parser, statement));
    if (!parser_accept(parser, "USING")) return STATUS_OK;
    const bool is_enclosed = parser_at(parser, "(");
    TRY(parse_using(parser, statement));

    /* Parentheses around the whole list do not make it a struct. */
    const Node *first = statement->arguments.items[0];
    if (is_enclosed && statement->arguments.count == 1 && first->kind == NODE_ROW &&
        !first->alias) {
        statement->arguments = first->arguments;
    }
    return STATUS_OK;
}
