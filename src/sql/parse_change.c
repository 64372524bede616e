/* parse_change.c: the statements that change rows: INSERT, UPDATE, DELETE and MERGE. */
#include "sql/parser.h"

static Status parse_assignments(Parser *parser, bool needs_values, AssignmentList *out)
{
    do {
        Assignment assignment = {0};
        TRY(parse_name(parser, &assignment.column));
        if (needs_values || parser_at(parser, "=")) {
            TRY(parser_expect(parser, "="));
            NEED(assignment.value = parse_expression(parser));
        }
        TRY(LIST_APPEND(parser->arena, parser->error, out, assignment));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_partition_clause(Parser *parser, Statement *statement)
{
    if (!parser_accept(parser, "PARTITION (")) return STATUS_OK;
    TRY(parse_assignments(parser, false, &statement->assignments));
    return parser_expect(parser, ")");
}

Status parse_insert(Parser *parser, Statement *statement)
{
    if (parser_accept(parser, "OVERWRITE LOCAL DIRECTORY") ||
        (parser_at(parser, "OVERWRITE DIRECTORY") && parser->token[2].kind == TOKEN_STRING &&
         parser_accept(parser, "OVERWRITE DIRECTORY"))) {
        return parse_write_directory(parser, statement);
    }
    statement->evolves_schema = parser_accept(parser, "WITH SCHEMA EVOLUTION");
    statement->overwrite = parser_accept(parser, "OVERWRITE");
    if (!statement->overwrite) TRY(parser_expect(parser, "INTO"));
    parser_accept(parser, "TABLE");
    TRY(parse_table_name(parser, &statement->name, NULL));
    TRY(parse_partition_clause(parser, statement));
    if (parser_at(parser, "(") && !query_begins_at(parser->token + 1)) {
        TRY(parse_identifier_list(parser, &statement->columns));
    } else {
        statement->by_name = parser_accept(parser, "BY NAME");
    }
    if (!statement->overwrite && parser_accept(parser, "REPLACE WHERE"))
        NEED(statement->condition = parse_expression(parser));
    NEED(statement->query = parse_query(parser));
    return STATUS_OK;
}

static Status parse_target(Parser *parser, Statement *statement)
{
    TRY(parse_table_name(parser, &statement->name, NULL));
    return parse_alias(parser, &statement->alias);
}

static Status parse_where(Parser *parser, Statement *statement)
{
    if (parser_accept(parser, "WHERE")) NEED(statement->condition = parse_expression(parser));
    return STATUS_OK;
}

Status parse_update(Parser *parser, Statement *statement)
{
    TRY(parse_target(parser, statement));
    TRY(parser_expect(parser, "SET"));
    TRY(parse_assignments(parser, true, &statement->assignments));
    return parse_where(parser, statement);
}

Status parse_delete(Parser *parser, Statement *statement)
{
    TRY(parser_expect(parser, "FROM"));
    TRY(parse_target(parser, statement));
    return parse_where(parser, statement);
}

/* `(a, b) VALUES (1, 2)` */
static Status parse_inserted_values(Parser *parser, AssignmentList *out)
{
    TRY(parser_expect(parser, "("));
    TRY(parse_assignments(parser, false, out));
    TRY(parser_expect(parser, ")"));
    const int32_t position = parser_position(parser);
    TRY(parser_expect(parser, "VALUES ("));
    NodeList values = {0};
    TRY(parse_expression_list(parser, &values));
    if (values.count != out->count) {
        return PARSER_FAIL(parser, position, ERROR_PARSE_SYNTAX_ERROR,
                           "the INSERT names %u columns but has %u values", out->count,
                           values.count);
    }
    for (uint32_t i = 0; i < values.count; i++) {
        out->items[i].value = values.items[i];
    }
    return parser_expect(parser, ")");
}

static Status parse_merge_action(Parser *parser, MergeClause *clause)
{
    if (clause->when == WHEN_NOT_MATCHED) {
        clause->action = ACTION_INSERT;
        TRY(parser_expect(parser, "INSERT"));
        clause->star = parser_accept(parser, "*");
        return clause->star ? STATUS_OK : parse_inserted_values(parser, &clause->assignments);
    }
    if (parser_accept(parser, "DELETE")) {
        clause->action = ACTION_DELETE;
        return STATUS_OK;
    }
    clause->action = ACTION_UPDATE;
    if (!parser_accept(parser, "UPDATE SET"))
        return parser_fail_expected(parser, "UPDATE SET or DELETE");
    clause->star = clause->when == WHEN_MATCHED && parser_accept(parser, "*");
    return clause->star ? STATUS_OK : parse_assignments(parser, true, &clause->assignments);
}

/* A clause with no condition takes every row, so none of its kind may follow it. */
static Status check_reachable(Parser *parser, const Statement *statement, const MergeClause *clause)
{
    static const ErrorClass classes[] = {
        [WHEN_MATCHED] = ERROR_NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION,
        [WHEN_NOT_MATCHED] = ERROR_NON_LAST_NOT_MATCHED_BY_TARGET_CLAUSE_OMIT_CONDITION,
        [WHEN_NOT_MATCHED_BY_SOURCE] = ERROR_NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION,
    };
    for (uint32_t i = 0; i < statement->clauses.count; i++) {
        const MergeClause *earlier = &statement->clauses.items[i];
        if (earlier->when == clause->when && !earlier->condition) {
            return PARSER_FAIL(parser, earlier->position, classes[clause->when],
                               "only the last clause of its kind may lack a condition");
        }
    }
    return STATUS_OK;
}

static Status parse_merge_clause(Parser *parser, Statement *statement)
{
    MergeClause clause = {.position = parser_position(parser)};
    if (parser_accept(parser, "WHEN NOT MATCHED BY SOURCE")) {
        clause.when = WHEN_NOT_MATCHED_BY_SOURCE;
    } else if (parser_accept(parser, "WHEN NOT MATCHED")) {
        clause.when = WHEN_NOT_MATCHED;
        parser_accept(parser, "BY TARGET");
    } else if (!parser_accept(parser, "WHEN MATCHED")) {
        return parser_fail_expected(parser, "WHEN MATCHED or WHEN NOT MATCHED");
    }
    if (parser_accept(parser, "AND")) NEED(clause.condition = parse_expression(parser));
    TRY(parser_expect(parser, "THEN"));
    TRY(parse_merge_action(parser, &clause));
    TRY(check_reachable(parser, statement, &clause));
    return LIST_APPEND(parser->arena, parser->error, &statement->clauses, clause);
}

Status parse_merge(Parser *parser, Statement *statement)
{
    statement->evolves_schema = parser_accept(parser, "WITH SCHEMA EVOLUTION");
    TRY(parser_expect(parser, "INTO"));
    TRY(parse_target(parser, statement));
    TRY(parser_expect(parser, "USING"));
    NEED(statement->query = parse_table_source(parser));
    TRY(parser_expect(parser, "ON"));
    NEED(statement->condition = parse_expression(parser));
    do {
        TRY(parse_merge_clause(parser, statement));
    } while (parser_at(parser, "WHEN"));
    return STATUS_OK;
}
