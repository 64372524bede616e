/* parse_skipping.c: the statements that help scans to skip: bloom filter indexes, and ANALYZE. */
#include "sql/ast_alter.h"
#include "sql/parser.h"

static Status parse_bloom_index(Parser *parser, Statement *statement, AlterationKind kind)
{
    Alteration *alteration = ARENA_NEW(parser->arena, Alteration, 1, parser->error);
    NEED(statement->alteration = alteration);
    alteration->kind = kind;
    const bool creates = kind == ALTER_CREATE_BLOOM_INDEX;
    TRY(parser_expect(parser, "ON"));
    parser_accept(parser, "TABLE");
    TRY(parse_table_name(parser, &statement->name, NULL));
    if (!creates && !parser_at(parser, "FOR")) return STATUS_OK;
    TRY(parser_expect(parser, "FOR COLUMNS ("));
    do {
        ColumnChange column = {0};
        TRY(parse_name(parser, &column.path));
        if (creates && parser_accept(parser, "OPTIONS"))
            TRY(parse_properties(parser, &column.options));
        TRY(LIST_APPEND(parser->arena, parser->error, &alteration->columns, column));
    } while (parser_accept(parser, ","));
    TRY(parser_expect(parser, ")"));
    if (!creates || !parser_accept(parser, "OPTIONS")) return STATUS_OK;
    return parse_properties(parser, &statement->options);
}

Status parse_create_bloom_index(Parser *parser, Statement *statement)
{
    return parse_bloom_index(parser, statement, ALTER_CREATE_BLOOM_INDEX);
}

Status parse_drop_bloom_index(Parser *parser, Statement *statement)
{
    return parse_bloom_index(parser, statement, ALTER_DROP_BLOOM_INDEX);
}

Status parse_analyze(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"TABLES", "PARTITION", "COMPUTE STATISTICS", NULL};
    TRY(parser_refuse(parser, unsupported));
    TRY(parser_expect(parser, "TABLE"));
    TRY(parse_table_name(parser, &statement->name, NULL));
    if (parser_refuse(parser, unsupported) != STATUS_OK) {
        error_hint(parser->error, "Plans are made from the statistics in the log, which ANALYZE "
                                  "TABLE ... COMPUTE DELTA STATISTICS renews.");
        return STATUS_FAILED;
    }
    return parser_expect(parser, "COMPUTE DELTA STATISTICS");
}
