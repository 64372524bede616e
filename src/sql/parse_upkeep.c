/* parse_upkeep.c: the statements that look after a table's files. */
#include "sql/parser.h"

#include "column/value_text.h"

static Status parse_retention(Parser *parser, Statement *statement)
{
    const bool is_negative = parser_accept(parser, "-");
    double hours;
    if (parser->token->kind != TOKEN_NUMBER ||
        !parse_value(parser->token->text, type_of(TYPE_DOUBLE), NULL, &hours)) {
        return parser_fail_expected(parser, "a number of hours");
    }
    if (is_negative && hours > 0) {
        return PARSER_FAIL(parser, parser_position(parser),
                           ERROR_DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE,
                           "VACUUM cannot retain less than 0 hours");
    }
    parser->token++;
    statement->limit = (int64_t)MIN(hours * 3600000, 0x1p62);
    return parser_expect(parser, "HOURS");
}

Status parse_vacuum(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"USING INVENTORY", NULL};
    TRY(parse_table_name(parser, &statement->name, NULL));
    for (bool has_mode = false;;) {
        TRY(parser_refuse(parser, unsupported));
        if (!has_mode && (parser_at(parser, "LITE") || parser_at(parser, "FULL"))) {
            statement->lite = parser_at(parser, "LITE");
            has_mode = true;
            parser->token++;
        } else if (statement->limit < 0 && parser_accept(parser, "RETAIN")) {
            TRY(parse_retention(parser, statement));
        } else if (!statement->dry_run && parser_accept(parser, "DRY RUN")) {
            statement->dry_run = true;
        } else {
            return STATUS_OK;
        }
    }
}

static Status parse_keys(Parser *parser, Statement *statement, bool is_enclosed)
{
    do {
        Name name = {0};
        TRY(parse_name(parser, &name));
        TRY(LIST_APPEND(parser->arena, parser->error, &statement->clustered_by, name));
    } while (parser_accept(parser, ","));
    return is_enclosed ? parser_expect(parser, ")") : STATUS_OK;
}

Status parse_cluster_by(Parser *parser, Statement *statement)
{
    static const char *const unsupported[] = {"AUTO", NULL};
    TRY(parser_refuse(parser, unsupported));
    if (parser_accept(parser, "NONE")) return STATUS_OK;
    TRY(parser_expect(parser, "("));
    return parse_keys(parser, statement, true);
}

Status parse_optimize(Parser *parser, Statement *statement)
{
    TRY(parse_table_name(parser, &statement->name, NULL));
    statement->full = parser_accept(parser, "FULL");
    if (parser_accept(parser, "WHERE")) NEED(statement->condition = parse_expression(parser));
    if (!parser_accept(parser, "ZORDER BY")) return STATUS_OK;
    return parse_keys(parser, statement, parser_accept(parser, "("));
}

Status parse_convert(Parser *parser, Statement *statement)
{
    TRY(parse_table_name(parser, &statement->name, NULL));
    statement->no_statistics = parser_accept(parser, "NO STATISTICS");
    if (!parser_accept(parser, "PARTITIONED BY (")) return STATUS_OK;
    do {
        Field field = {parse_identifier(parser)};
        NEED(field.name && (field.type = parse_type(parser)));
        TRY(LIST_APPEND(parser->arena, parser->error, &statement->fields, field));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

Status parse_fsck(Parser *parser, Statement *statement)
{
    TRY(parser_expect(parser, "REPAIR TABLE"));
    TRY(parse_table_name(parser, &statement->name, NULL));
    statement->dry_run = parser_accept(parser, "DRY RUN");
    return STATUS_OK;
}

Status parse_generate(Parser *parser, Statement *statement)
{
    TRY(parser_expect(parser, "SYMLINK_FORMAT_MANIFEST FOR TABLE"));
    return parse_table_name(parser, &statement->name, NULL);
}
