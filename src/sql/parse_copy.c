/* parse_copy.c: COPY INTO. */
#include "sql/ast_stream.h"
#include "sql/parser.h"

/* The files stand in the query as a stream with no input. */
static Status parse_source(Parser *parser, Statement *statement)
{
    Relation *files = parser_relation(parser, RELATION_STREAM, NULL);
    NEED(statement->query = files);
    const bool has_query = parser_accept(parser, "( SELECT");
    if (has_query) {
        Relation *select = parser_relation(parser, RELATION_SELECT, files);
        NEED(statement->query = select);
        TRY(parse_select_list(parser, select));
        TRY(parser_expect(parser, "FROM"));
    }
    NEED(statement->location = parse_plain_string(parser));
    TRY(parser_refuse(parser, (const char *const[]){"WITH (", NULL}));
    return has_query ? parser_expect(parser, ")") : STATUS_OK;
}

static Status parse_file_names(Parser *parser, NameList *out)
{
    TRY(parser_expect(parser, "= ("));
    do {
        const char *name = parse_plain_string(parser);
        NEED(name);
        TRY(LIST_APPEND(parser->arena, parser->error, out, name));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

Status parse_copy_into(Parser *parser, Statement *statement)
{
    CopyClauses *copy = ARENA_NEW(parser->arena, CopyClauses, 1, parser->error);
    NEED(statement->copy = copy);
    TRY(parse_table_name(parser, &statement->name, NULL));
    if (parser_at(parser, "(")) TRY(parse_identifier_list(parser, &statement->columns));
    copy->is_by_position = statement->columns.count || parser_accept(parser, "BY POSITION");
    TRY(parser_expect(parser, "FROM"));
    TRY(parse_source(parser, statement));
    TRY(parser_expect(parser, "FILEFORMAT ="));
    NEED(statement->format = parser->token->kind == TOKEN_STRING ? parse_plain_string(parser)
                                                                 : parse_identifier(parser));
    statement->dry_run = parser_accept(parser, "VALIDATE");
    if (statement->dry_run && !parser_accept(parser, "ALL") &&
        parser->token->kind == TOKEN_NUMBER) {
        TRY(parse_count(parser, &statement->limit));
        TRY(parser_expect(parser, "ROWS"));
    }
    if (parser_accept(parser, "FILES")) {
        TRY(parse_file_names(parser, &copy->files));
    } else if (parser_accept(parser, "PATTERN =")) {
        NEED(statement->pattern = parse_plain_string(parser));
    }
    if (parser_accept(parser, "FORMAT_OPTIONS")) TRY(parse_properties(parser, &statement->options));
    if (parser_accept(parser, "COPY_OPTIONS"))
        TRY(parse_properties(parser, &statement->properties));
    return STATUS_OK;
}
