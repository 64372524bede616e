/* parse_routine.c: CREATE FUNCTION and DROP FUNCTION. */
#include "sql/ast_routine.h"
#include "sql/parser.h"

static Status parse_typed_name(Parser *parser, bool is_parameter, RoutineParameter *out)
{
    *out = (RoutineParameter){0};
    NEED(out->name = parse_identifier(parser));
    NEED(out->type = parse_type(parser));
    for (;;) {
        if (parser_at(parser, "NOT NULL")) {
            return PARSER_FAIL(parser, parser_position(parser), ERROR_USER_DEFINED_FUNCTIONS,
                               "a function cannot have NOT NULL on `%s`", out->name);
        }
        if (parser_accept(parser, "COMMENT")) {
            NEED(parse_plain_string(parser));
        } else if (is_parameter && !out->default_value && parser_accept(parser, "DEFAULT")) {
            NEED(out->default_value = parse_expression(parser));
        } else {
            return STATUS_OK;
        }
    }
}

/* The parameters, or the columns of RETURNS TABLE, after the opening parenthesis. */
static Status parse_typed_names(Parser *parser, bool are_parameters, RoutineParameters *out)
{
    if (are_parameters && parser_accept(parser, ")")) return STATUS_OK;
    do {
        const int32_t position = parser_position(parser);
        RoutineParameter next;
        TRY(parse_typed_name(parser, are_parameters, &next));
        for (uint32_t i = 0; i < out->count; i++) {
            if (name_equal(out->items[i].name, next.name)) {
                return PARSER_FAIL(parser, position,
                                   are_parameters ? ERROR_DUPLICATE_ROUTINE_PARAMETER_NAMES
                                                  : ERROR_DUPLICATE_ROUTINE_RETURNS_COLUMNS,
                                   "the name `%s` is given twice", next.name);
            }
            if (out->items[i].default_value && !next.default_value) {
                return PARSER_FAIL(parser, position, ERROR_USER_DEFINED_FUNCTIONS,
                                   "`%s` needs a DEFAULT, since `%s` before it has one", next.name,
                                   out->items[i].name);
            }
        }
        TRY(LIST_APPEND(parser->arena, parser->error, out, next));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

/* Each kind may be given once. A body is inlined, so it shows by itself whether it is
 * deterministic. */
static Status parse_characteristics(Parser *parser, Routine *routine)
{
    static const char *const kinds[][3] = {{"COMMENT"},
                                           {"LANGUAGE SQL"},
                                           {"DETERMINISTIC", "NOT DETERMINISTIC"},
                                           {"CONTAINS SQL", "READS SQL DATA"}};
    static const char *const unsupported[] = {"LANGUAGE",
                                              "SPECIFIC",
                                              "NO SQL",
                                              "MODIFIES SQL DATA",
                                              "SQL SECURITY",
                                              "CALLED ON NULL INPUT",
                                              "RETURNS NULL ON NULL INPUT",
                                              NULL};
    bool is_given[COUNT_OF(kinds)] = {false};
    for (;;) {
        const char *phrase = NULL;
        size_t kind = 0;
        while (kind < COUNT_OF(kinds) && !(phrase = parser_at_any(parser, kinds[kind]))) {
            kind++;
        }
        if (!phrase) return parser_refuse(parser, unsupported);
        if (is_given[kind]) {
            return PARSER_FAIL(parser, parser_position(parser), ERROR_DUPLICATE_CLAUSES,
                               "%s repeats or contradicts an earlier clause", phrase);
        }
        is_given[kind] = true;
        if (parser_accept(parser, "COMMENT")) {
            NEED(routine->comment = parse_plain_string(parser));
        } else {
            routine->reads_no_data |= parser_at(parser, "CONTAINS SQL");
            parser_accept(parser, phrase);
        }
    }
}

static Status parse_body(Parser *parser, bool returns_table, Routine *routine)
{
    TRY(parser_expect(parser, "RETURN"));
    const int32_t position = parser_position(parser);
    if (!query_begins_at(parser->token) && !(returns_table && parser_at(parser, "FROM"))) {
        if (returns_table) {
            return PARSER_FAIL(parser, position, ERROR_USER_DEFINED_FUNCTIONS,
                               "the body of a table function is a query");
        }
        NEED(routine->value = parse_expression(parser));
        return STATUS_OK;
    }
    const Relation *query = parse_query(parser);
    NEED(query);
    if (returns_table) {
        routine->query = query;
        return STATUS_OK;
    }
    Node *subquery = parser_node(parser, NODE_SCALAR_QUERY, position);
    NEED(subquery);
    subquery->query = query;
    routine->value = subquery;
    return STATUS_OK;
}

const Routine *parse_routine(Parser *parser)
{
    Routine *routine = ARENA_NEW(parser->arena, Routine, 1, parser->error);
    if (!routine) return NULL;
    TRY_OR_NULL(parser_expect(parser, "("));
    TRY_OR_NULL(parse_typed_names(parser, true, &routine->parameters));
    const bool returns_table = parser_accept(parser, "RETURNS TABLE");
    if (returns_table) {
        if (parser_accept(parser, "("))
            TRY_OR_NULL(parse_typed_names(parser, false, &routine->columns));
    } else if (!parser_at(parser, "RETURNS NULL") && parser_accept(parser, "RETURNS")) {
        if (!(routine->type = parse_type(parser))) return NULL;
    }
    TRY_OR_NULL(parse_characteristics(parser, routine));
    TRY_OR_NULL(parse_body(parser, returns_table, routine));
    return routine;
}

static Status parse_function_name(Parser *parser, Statement *statement)
{
    TRY(parse_name(parser, &statement->name));
    if (!statement->temporary || statement->name.parts.count == 1) return STATUS_OK;
    return PARSER_FAIL(parser, statement->name.position, ERROR_INVALID_SQL_SYNTAX,
                       "a temporary function belongs to no database, so its name has one part");
}

Status parse_create_function(Parser *parser, Statement *statement)
{
    statement->kind = STATEMENT_CREATE_FUNCTION;
    const int32_t position = parser_position(parser);
    statement->if_exists = parser_accept(parser, "IF NOT EXISTS");
    if (statement->if_exists && (statement->or_replace || statement->temporary)) {
        return PARSER_FAIL(parser, position, ERROR_INVALID_SQL_SYNTAX,
                           "IF NOT EXISTS goes with neither OR REPLACE nor TEMPORARY");
    }
    TRY(parse_function_name(parser, statement));
    if (parser_at(parser, "AS")) {
        return PARSER_FAIL(parser, parser_position(parser), ERROR_UNSUPPORTED_FEATURE,
                           "a function from a Java class is not supported");
    }
    const Token *first = parser->token;
    NEED(statement->routine = parse_routine(parser));
    NEED(statement->query_text = parser_saved_text(parser, first));
    return STATUS_OK;
}

Status parse_drop_function(Parser *parser, Statement *statement)
{
    statement->kind = STATEMENT_DROP_FUNCTION;
    statement->if_exists = parser_accept(parser, "IF EXISTS");
    return parse_function_name(parser, statement);
}
