/* parse_query.c: queries, and the tables and joins in their FROM. */
#include "column/value_text.h"
#include "sql/parser.h"

#include <stdio.h>

static Relation *new_relation(Parser *parser, RelationKind kind, const Relation *input)
{
    Relation *relation = ARENA_NEW(parser->arena, Relation, 1, parser->error);
    if (!relation) return NULL;
    relation->kind = kind;
    relation->position = parser_position(parser);
    relation->input = input;
    return relation;
}

const Token *skip_parentheses(const Token *token)
{
    size_t depth = 0;
    do {
        depth += phrase_at(token, "(");
        depth -= phrase_at(token, ")");
        token++;
    } while (depth > 0 && token->kind != TOKEN_END);
    return token;
}

bool query_begins_at(const Token *token)
{
    static const char *const openings[] = {"SELECT", "WITH", "VALUES", "TABLE", NULL};
    static const char *const sequels[] = {"UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER BY",
                                          "LIMIT", "OFFSET",    ")",      ";",     NULL};
    const Token *inner = token;
    while (phrase_at(inner, "(") && inner - token <= PARSER_MAX_DEPTH) {
        inner++;
    }
    if (!parser_at_any(&(Parser){.token = inner}, openings)) return false;
    /* ((SELECT 1) + 2) is no query, and neither is ((SELECT 1) AS t JOIN u). */
    while (inner-- != token) {
        const Token *after = skip_parentheses(inner);
        if (after->kind != TOKEN_END && !parser_at_any(&(Parser){.token = after}, sequels)) {
            return false;
        }
    }
    return true;
}

Status parse_alias(Parser *parser, const char **out)
{
    static const char *const clauses[] = {
        "FROM",    "WHERE",       "GROUP BY",      "HAVING",  "ORDER BY",   "LIMIT",   "OFFSET",
        "UNION",   "INTERSECT",   "EXCEPT",        "MINUS",   "JOIN",       "INNER",   "CROSS",
        "LEFT",    "RIGHT",       "FULL",          "SEMI",    "ANTI",       "NATURAL", "ON",
        "USING",   "WHEN",        "SET",           "QUALIFY", "WINDOW",     "LATERAL", "PIVOT",
        "UNPIVOT", "TABLESAMPLE", "DISTRIBUTE BY", "SORT BY", "CLUSTER BY", NULL};
    const bool is_bare = parser_at_identifier(parser) && !parser_at_any(parser, clauses);
    if (parser_accept(parser, "AS") || is_bare) NEED(*out = parse_identifier(parser));
    return STATUS_OK;
}

static const Relation *parse_table_alias(Parser *parser, const Relation *input)
{
    static const char *const unsupported[] = {"TABLESAMPLE", NULL};
    const char *name = NULL;
    if (!input || parser_refuse(parser, unsupported) != STATUS_OK) return NULL;
    TRY_OR_NULL(parse_alias(parser, &name));
    if (!name) return input;
    Relation *relation = new_relation(parser, RELATION_ALIAS, input);
    if (!relation) return NULL;
    relation->alias.name = name;
    if (parser_at(parser, "("))
        TRY_OR_NULL(parse_identifier_list(parser, &relation->alias.columns));
    return relation;
}

/* `v12`, or a timestamp as yyyyMMddHHmmssSSS. Leaves `as_of` alone if the text is neither. */
static Status read_travel_suffix(Parser *parser, Text suffix, TimeTravel *as_of)
{
    const int32_t position = parser_position(parser);
    const bool is_version = suffix.length > 1 && (suffix.data[0] | 0x20) == 'v';
    const Text digits = text_slice(suffix, is_version, suffix.length);
    int64_t number;
    if (!digits.length || digits.data[0] < '0' || !parse_integer(digits, &number)) return STATUS_OK;
    if (is_version) {
        const Expr *version = expr_integer(parser->context, type_of(TYPE_BIGINT), number);
        NEED(as_of->version = parser_literal_node(parser, position, version));
    } else if (digits.length == strlen("yyyyMMddHHmmssSSS")) {
        const char *at = digits.data;
        char text[32];
        snprintf(text, sizeof text, "%.4s-%.2s-%.2s %.2s:%.2s:%.2s.%.3s", at, at + 4, at + 6,
                 at + 8, at + 10, at + 12, at + 14);
        const Expr *timestamp = expr_string(parser->context, text_of(text));
        NEED(as_of->timestamp = parser_literal_node(parser, position, timestamp));
    }
    return STATUS_OK;
}

static Status parse_travel_suffix(Parser *parser, Name *name, TimeTravel *as_of)
{
    if (parser_accept(parser, "@")) {
        TRY(read_travel_suffix(parser, parser->token->text, as_of));
        if (!as_of->version && !as_of->timestamp) {
            return parser_fail_expected(parser, "a version such as v1, or yyyyMMddHHmmssSSS");
        }
        parser->token++;
        return STATUS_OK;
    }
    const char *last = name_last(name);
    const char *sign = strrchr(last, '@');
    if (!sign || name->parts.count != 2 || !name_equal(name->parts.items[0], "delta")) {
        return STATUS_OK;
    }
    TRY(read_travel_suffix(parser, text_of(sign + 1), as_of));
    if (as_of->version || as_of->timestamp) {
        const Text path = {last, (size_t)(sign - last)};
        NEED(name->parts.items[1] = arena_text(parser->arena, path, parser->error));
    }
    return STATUS_OK;
}

Status parse_table_name(Parser *parser, Name *name, TimeTravel *as_of)
{
    if (parser->token->kind == TOKEN_STRING) {
        *name = (Name){.position = parser_position(parser)};
        const char *path = parse_plain_string(parser);
        NEED(path);
        TRY(LIST_APPEND(parser->arena, parser->error, &name->parts, "delta"));
        return LIST_APPEND(parser->arena, parser->error, &name->parts, path);
    }
    TRY(parse_name(parser, name));
    if (parser_at(parser, "-")) {
        return PARSER_FAIL(parser, name->position, ERROR_INVALID_IDENTIFIER,
                           "a name with a hyphen needs backticks around it");
    }
    return as_of ? parse_travel_suffix(parser, name, as_of) : STATUS_OK;
}

Status parse_time_travel(Parser *parser, TimeTravel *out)
{
    const Token *start = parser->token;
    const int32_t position = parser_position(parser);
    const bool has_suffix = out->version || out->timestamp;
    parser_accept(parser, "FOR");
    if (parser_accept(parser, "VERSION AS OF") || parser_accept(parser, "SYSTEM_VERSION AS OF")) {
        NEED(out->version = parse_value_expression(parser));
    } else if (parser_accept(parser, "TIMESTAMP AS OF") ||
               parser_accept(parser, "SYSTEM_TIME AS OF")) {
        NEED(out->timestamp = parse_value_expression(parser));
    } else {
        parser->token = start;
        return STATUS_OK;
    }
    if (!has_suffix) return STATUS_OK;
    return PARSER_FAIL(parser, position, ERROR_MULTIPLE_TIME_TRAVEL_SPEC,
                       "a table cannot have both an @ suffix and AS OF");
}

static const Relation *parse_table(Parser *parser)
{
    Relation *table = new_relation(parser, RELATION_TABLE, NULL);
    if (!table) return NULL;
    TRY_OR_NULL(parse_table_name(parser, &table->table.name, &table->table.as_of));
    TRY_OR_NULL(parse_time_travel(parser, &table->table.as_of));
    return table;
}

/* After VALUES. A row of one value needs no parentheses. */
static const Relation *parse_values(Parser *parser)
{
    Relation *values = new_relation(parser, RELATION_VALUES, NULL);
    if (!values) return NULL;
    TRY_OR_NULL(parse_expression_list(parser, &values->rows));
    for (uint32_t i = 0; i < values->rows.count; i++) {
        const Node *row = values->rows.items[i];
        if (row->kind != NODE_ROW)
            row = parser_operation(parser, NODE_ROW, row->position, 1, row, NULL);
        if (!(values->rows.items[i] = row)) return NULL;
    }
    return values;
}

static const Relation *parse_from(Parser *parser);

static const Relation *parse_parenthesized_source(Parser *parser)
{
    static const char *const commands[] = {"DESCRIBE",    "DESC",         "SHOW",
                                           "EXPLAIN",     "SET",          "VACUUM",
                                           "FSCK REPAIR", "VERIFY TABLE", NULL};
    TRY_OR_NULL(parser_descend(parser));
    const Relation *source;
    if (query_begins_at(parser->token)) {
        /* An alias with no name still hides the tables inside. */
        source = parse_query(parser);
        if (source) source = new_relation(parser, RELATION_ALIAS, source);
    } else if (parser_at_any(parser, commands) ||
               (parser_at(parser, "LIST") && parser->token[1].kind == TOKEN_STRING)) {
        Relation *command = new_relation(parser, RELATION_STATEMENT, NULL);
        source = command && (command->statement = parse_statement(parser)) ? command : NULL;
    } else {
        source = parse_from(parser);
    }
    parser->depth--;
    return source && parser_expect(parser, ")") == STATUS_OK ? source : NULL;
}

const Relation *parse_table_source(Parser *parser)
{
    static const char *const unsupported[] = {"LATERAL", "STREAM (", NULL};
    TRY_OR_NULL(parser_refuse(parser, unsupported));
    const Relation *source;
    if (parser_accept(parser, "(")) {
        source = parse_parenthesized_source(parser);
    } else if (parser_accept(parser, "VALUES")) {
        source = parse_values(parser);
    } else if (parser_at_call(parser)) {
        Relation *function = new_relation(parser, RELATION_FUNCTION, NULL);
        source = function && (function->function = parse_call(parser)) ? function : NULL;
    } else {
        source = parse_table(parser);
    }
    return parse_table_alias(parser, source);
}

static bool accept_join_kind(Parser *parser, JoinKind *out)
{
    static const struct {
        const char *phrase;
        JoinKind kind;
    } kinds[] = {
        {"JOIN", JOIN_INNER},
        {"INNER JOIN", JOIN_INNER},
        {"CROSS JOIN", JOIN_INNER},
        {"LEFT JOIN", JOIN_LEFT},
        {"LEFT OUTER JOIN", JOIN_LEFT},
        {"RIGHT JOIN", JOIN_RIGHT},
        {"RIGHT OUTER JOIN", JOIN_RIGHT},
        {"FULL JOIN", JOIN_FULL},
        {"FULL OUTER JOIN", JOIN_FULL},
        {"SEMI JOIN", JOIN_SEMI},
        {"LEFT SEMI JOIN", JOIN_SEMI},
        {"ANTI JOIN", JOIN_ANTI},
        {"LEFT ANTI JOIN", JOIN_ANTI},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        *out = kinds[i].kind;
        if (parser_accept(parser, kinds[i].phrase)) return true;
    }
    return false;
}

/* As in Spark, a comma binds as tightly as JOIN: `a, b JOIN c` is `(a, b) JOIN c`. */
static const Relation *parse_from(Parser *parser)
{
    const Relation *left = parse_table_source(parser);
    while (left) {
        if (parser_accept(parser, ",")) {
            Relation *product = new_relation(parser, RELATION_JOIN, left);
            left = product && (product->right = parse_table_source(parser)) ? product : NULL;
            continue;
        }
        const bool natural = parser_accept(parser, "NATURAL");
        JoinKind kind;
        if (!accept_join_kind(parser, &kind)) {
            if (!natural) break;
            parser_fail_expected(parser, "JOIN");
            return NULL;
        }
        Relation *join = new_relation(parser, RELATION_JOIN, left);
        if (!join || !(join->right = parse_table_source(parser))) return NULL;
        join->join.kind = kind;
        join->join.natural = natural;
        if (!natural && parser_accept(parser, "ON")) {
            if (!(join->join.condition = parse_expression(parser))) return NULL;
        } else if (!natural && parser_accept(parser, "USING")) {
            TRY_OR_NULL(parse_identifier_list(parser, &join->join.using_columns));
        }
        left = join;
    }
    return left;
}

static Status parse_select_item(Parser *parser, NodeList *items)
{
    static const char *const after_star[] = {"EXCEPT (", NULL};
    const Node *value = parse_expression(parser);
    NEED(value);
    Node *item = arena_copy(parser->arena, value, sizeof *value, parser->error);
    NEED(item);
    if (item->kind != NODE_STAR) {
        TRY(parse_alias(parser, &item->alias));
    } else if (parser_at(parser, "EXCEPT (") && !query_begins_at(parser->token + 2)) {
        return parser_refuse(parser, after_star);
    }
    return LIST_APPEND(parser->arena, parser->error, items, item);
}

static const Relation *parse_select(Parser *parser)
{
    static const char *const unsupported[] = {
        "LATERAL VIEW", "PIVOT",         "UNPIVOT",       "QUALIFY", "WINDOW",     "WITH ROLLUP",
        "WITH CUBE",    "GROUPING SETS", "DISTRIBUTE BY", "SORT BY", "CLUSTER BY", NULL};
    static const char *const unsupported_groups[] = {"ROLLUP (", "CUBE (", "GROUPING SETS", NULL};
    Relation *query = new_relation(parser, RELATION_SELECT, NULL);
    if (!query) return NULL;
    if (!parser_accept(parser, "ALL")) query->select.distinct = parser_accept(parser, "DISTINCT");
    do {
        TRY_OR_NULL(parse_select_item(parser, &query->select.items));
    } while (parser_accept(parser, ","));
    if (parser_accept(parser, "FROM") && !(query->input = parse_from(parser))) return NULL;
    if (parser_accept(parser, "WHERE") && !(query->select.where = parse_expression(parser))) {
        return NULL;
    }
    if (parser_accept(parser, "GROUP BY")) {
        TRY_OR_NULL(parser_refuse(parser, unsupported_groups));
        TRY_OR_NULL(parse_expression_list(parser, &query->select.group_by));
    }
    if (parser_accept(parser, "HAVING") && !(query->select.having = parse_expression(parser))) {
        return NULL;
    }
    TRY_OR_NULL(parser_refuse(parser, unsupported));
    return query;
}

const Relation *parse_parenthesized_query(Parser *parser)
{
    TRY_OR_NULL(parser_expect(parser, "("));
    const Relation *query = parse_query(parser);
    return query && parser_expect(parser, ")") == STATUS_OK ? query : NULL;
}

static const Relation *parse_query_term(Parser *parser)
{
    if (parser_accept(parser, "SELECT")) return parse_select(parser);
    if (parser_accept(parser, "VALUES")) return parse_table_alias(parser, parse_values(parser));
    if (parser_accept(parser, "TABLE")) return parse_table(parser);
    if (parser_at(parser, "(")) return parse_parenthesized_query(parser);
    parser_fail_expected(parser, "a query");
    return NULL;
}

/* INTERSECT binds more tightly than UNION and EXCEPT. */
static const Relation *parse_set_operations(Parser *parser, bool only_intersect)
{
    const Relation *left = parse_query_term(parser);
    while (left) {
        SetOperation operation = SET_INTERSECT;
        if (!parser_at(parser, "INTERSECT")) {
            operation = parser_at(parser, "UNION") ? SET_UNION : SET_EXCEPT;
            const bool is_except = parser_at(parser, "EXCEPT") || parser_at(parser, "MINUS");
            if (only_intersect || (operation == SET_EXCEPT && !is_except)) break;
        }
        Relation *set = new_relation(parser, RELATION_SET, left);
        if (!set) return NULL;
        parser->token++;
        set->set.operation = operation;
        if (!parser_accept(parser, "DISTINCT")) set->set.all = parser_accept(parser, "ALL");
        set->right = operation == SET_INTERSECT ? parse_query_term(parser)
                                                : parse_set_operations(parser, true);
        left = set->right ? set : NULL;
    }
    return left;
}

static Status parse_sort_item(Parser *parser, SortItem *item)
{
    NEED(item->value = parse_expression(parser));
    item->descending = !parser_accept(parser, "ASC") && parser_accept(parser, "DESC");
    item->nulls_first = parser_accept(parser, "NULLS FIRST") ||
                        (!parser_accept(parser, "NULLS LAST") && !item->descending);
    return STATUS_OK;
}

static const Relation *parse_order(Parser *parser, const Relation *input)
{
    static const char *const clauses[] = {"ORDER BY", "LIMIT", "OFFSET", NULL};
    if (!input || !parser_at_any(parser, clauses)) return input;
    Relation *query = new_relation(parser, RELATION_ORDER, input);
    if (!query) return NULL;
    if (parser_accept(parser, "ORDER BY")) {
        do {
            SortItem item;
            TRY_OR_NULL(parse_sort_item(parser, &item));
            TRY_OR_NULL(LIST_APPEND(parser->arena, parser->error, &query->order.keys, item));
        } while (parser_accept(parser, ","));
    }
    if (!parser_accept(parser, "LIMIT ALL") && parser_accept(parser, "LIMIT") &&
        !(query->order.limit = parse_expression(parser))) {
        return NULL;
    }
    if (parser_accept(parser, "OFFSET") && !(query->order.offset = parse_expression(parser))) {
        return NULL;
    }
    return query;
}

static Status parse_common_table(Parser *parser, Relation *with)
{
    CommonTable table = {.position = parser_position(parser)};
    NEED(table.name = parse_identifier(parser));
    for (uint32_t i = 0; i < with->common_tables.count; i++) {
        if (name_equal(with->common_tables.items[i].name, table.name)) {
            return PARSER_FAIL(parser, table.position, ERROR_DUPLICATED_CTE_NAMES,
                               "this WITH defines `%s` twice", table.name);
        }
    }
    if (parser_at(parser, "(") && !query_begins_at(parser->token + 1)) {
        TRY(parse_identifier_list(parser, &table.columns));
    }
    parser_accept(parser, "AS");
    NEED(table.query = parse_parenthesized_query(parser));
    return LIST_APPEND(parser->arena, parser->error, &with->common_tables, table);
}

Status parse_with(Parser *parser, Relation **out)
{
    static const char *const unsupported[] = {"WITH RECURSIVE", NULL};
    *out = NULL;
    TRY(parser_refuse(parser, unsupported));
    if (!parser_accept(parser, "WITH")) return STATUS_OK;
    NEED(*out = new_relation(parser, RELATION_WITH, NULL));
    do {
        TRY(parse_common_table(parser, *out));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

const Relation *parse_query(Parser *parser)
{
    TRY_OR_NULL(parser_descend(parser));
    Relation *with;
    TRY_OR_NULL(parse_with(parser, &with));
    const Relation *query = parse_order(parser, parse_set_operations(parser, false));
    parser->depth--;
    if (!query || !with) return query;
    with->input = query;
    return with;
}
