/* parse_query.c: queries: WITH, SELECT, set operations and ORDER BY. */
#include "sql/parser.h"

Relation *parser_relation(Parser *parser, RelationKind kind, const Relation *input)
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
    static const char *const openings[] = {"SELECT", "WITH", "VALUES", "TABLE", "FROM", NULL};
    static const char *const sequels[] = {"UNION",    "INTERSECT", "EXCEPT", "MINUS",
                                          "ORDER BY", "LIMIT",     "OFFSET", "|>",
                                          ")",        ";",         NULL};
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

bool parser_at_bare_alias(const Parser *parser)
{
    static const char *const clauses[] = {
        "FROM",        "WHERE",       "GROUP BY",      "HAVING",  "ORDER BY",   "LIMIT",   "OFFSET",
        "UNION",       "INTERSECT",   "EXCEPT",        "MINUS",   "JOIN",       "INNER",   "CROSS",
        "LEFT",        "RIGHT",       "FULL",          "SEMI",    "ANTI",       "NATURAL", "ON",
        "USING",       "WHEN",        "SET",           "QUALIFY", "WINDOW",     "LATERAL", "PIVOT",
        "UNPIVOT",     "TABLESAMPLE", "DISTRIBUTE BY", "SORT BY", "CLUSTER BY", "SELECT",  "FOR",
        "WITH ROLLUP", "WITH CUBE",   "KEYS (",        NULL};
    bool is_bare = parser_at_identifier(parser);
    if (is_bare && parser_at_any(parser, clauses)) {
        /* No clause is a single word, so such a word before `,` or `)` is a name. */
        const Token *next = parser->token + 1;
        is_bare = next->kind == TOKEN_SYMBOL && strchr(",)", next->text.data[0]);
    }
    return is_bare;
}

Status parse_alias(Parser *parser, const char **out)
{
    if (parser_accept(parser, "AS") || parser_at_bare_alias(parser))
        NEED(*out = parse_identifier(parser));
    return STATUS_OK;
}

Status parse_excluded(Parser *parser, Node *star)
{
    do {
        Name name;
        TRY(parse_name(parser, &name));
        TRY(LIST_APPEND(parser->arena, parser->error, &star->excluded, name));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_star_exceptions(Parser *parser, Node *star)
{
    if (!parser_at(parser, "EXCEPT (") || query_begins_at(parser->token + 1)) return STATUS_OK;
    parser->token += 2;
    TRY(parse_excluded(parser, star));
    return parser_expect(parser, ")");
}

const Node *parse_named_expression(Parser *parser)
{
    const Node *value = parse_expression(parser);
    if (!value || value->kind == NODE_STAR) return value;
    Node *item = arena_copy(parser->arena, value, sizeof *value, parser->error);
    if (!item) return NULL;
    if (item->kind == NODE_CALL && parser_at(parser, "AS (")) {
        parser->token++;
        NameList *aliases = ARENA_NEW(parser->arena, NameList, 1, parser->error);
        if (!(item->aliases = aliases)) return NULL;
        TRY_OR_NULL(parse_identifier_list(parser, aliases));
    } else {
        TRY_OR_NULL(parse_alias(parser, &item->alias));
    }
    return item;
}

Status parse_named_expressions(Parser *parser, NodeList *out)
{
    do {
        const Node *item = parse_named_expression(parser);
        NEED(item);
        TRY(LIST_APPEND(parser->arena, parser->error, out, item));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_select_list(Parser *parser, Relation *query)
{
    if (!parser_accept(parser, "ALL")) query->select.distinct = parser_accept(parser, "DISTINCT");
    return parse_named_expressions(parser, &query->select.items);
}

Relation *parser_select_all(Parser *parser, const Relation *input)
{
    Relation *query = input ? parser_relation(parser, RELATION_SELECT, input) : NULL;
    const Node *star = query ? parser_node(parser, NODE_STAR, query->position) : NULL;
    if (!star) return NULL;
    TRY_OR_NULL(LIST_APPEND(parser->arena, parser->error, &query->select.items, star));
    query->select.pipe = PIPE_ROWS;
    return query;
}

static Status parse_clause(Parser *parser, const char *phrase, const Node **out)
{
    if (parser_accept(parser, phrase)) NEED(*out = parse_expression(parser));
    return STATUS_OK;
}

/* After SELECT. `input` is the FROM that came before it, or NULL. */
static const Relation *parse_select(Parser *parser, const Relation *input)
{
    Relation *query = parser_relation(parser, RELATION_SELECT, input);
    if (!query) return NULL;
    TRY_OR_NULL(parse_hints(parser, query));
    TRY_OR_NULL(parse_select_list(parser, query));
    if (!input && parser_accept(parser, "FROM") && !(query->input = parse_from(parser)))
        return NULL;
    TRY_OR_NULL(parse_clause(parser, "WHERE", &query->select.where));
    TRY_OR_NULL(parse_group_by(parser, query));
    TRY_OR_NULL(parse_clause(parser, "HAVING", &query->select.having));
    TRY_OR_NULL(parse_window_clause(parser, &query->select.windows));
    TRY_OR_NULL(parse_clause(parser, "QUALIFY", &query->select.qualify));
    TRY_OR_NULL(parse_window_clause(parser, &query->select.windows));
    return query;
}

static const Relation *parse_from_first(Parser *parser)
{
    const Relation *input = parse_from(parser);
    if (input && parser_accept(parser, "SELECT")) return parse_select(parser, input);
    return parser_select_all(parser, input);
}

const Relation *parse_parenthesized_query(Parser *parser)
{
    TRY_OR_NULL(parser_expect(parser, "("));
    const Relation *query = parse_query(parser);
    return query && parser_expect(parser, ")") == STATUS_OK ? query : NULL;
}

static const Relation *parse_query_term(Parser *parser)
{
    if (parser_accept(parser, "SELECT")) return parse_select(parser, NULL);
    if (parser_accept(parser, "FROM")) return parse_from_first(parser);
    if (parser_accept(parser, "VALUES")) return parse_table_alias(parser, parse_values(parser));
    if (parser_accept(parser, "TABLE")) return parse_table(parser);
    if (parser_at(parser, "(")) return parse_parenthesized_query(parser);
    parser_fail_expected(parser, "a query");
    return NULL;
}

const Relation *parse_set_operations(Parser *parser, const Relation *left, bool only_intersect)
{
    while (left) {
        SetOperation operation = SET_INTERSECT;
        if (!parser_at(parser, "INTERSECT")) {
            operation = parser_at(parser, "UNION") ? SET_UNION : SET_EXCEPT;
            const bool is_except = parser_at(parser, "EXCEPT") || parser_at(parser, "MINUS");
            if (only_intersect || (operation == SET_EXCEPT && !is_except)) break;
        }
        Relation *set = parser_relation(parser, RELATION_SET, left);
        if (!set) return NULL;
        parser->token++;
        set->set.operation = operation;
        if (!parser_accept(parser, "DISTINCT")) set->set.all = parser_accept(parser, "ALL");
        set->right = parse_query_term(parser);
        if (operation != SET_INTERSECT) set->right = parse_set_operations(parser, set->right, true);
        left = set->right ? set : NULL;
    }
    return left;
}

Status parse_sort_items(Parser *parser, SortItems *out)
{
    do {
        SortItem item = {parse_expression(parser)};
        NEED(item.value);
        item.descending = !parser_accept(parser, "ASC") && parser_accept(parser, "DESC");
        item.nulls_first = parser_accept(parser, "NULLS FIRST") ||
                           (!parser_accept(parser, "NULLS LAST") && !item.descending);
        TRY(LIST_APPEND(parser->arena, parser->error, out, item));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

const Relation *parse_order(Parser *parser, const Relation *input)
{
    /* Spark orders rows within partitions that it is free to choose. One for each key that is
     * distributed by, in the order of the keys, is such a choice. */
    static const char *const orders[] = {"ORDER BY", "CLUSTER BY", "DISTRIBUTE BY", "SORT BY",
                                         NULL};
    const bool is_ordered = parser_at_any(parser, orders) != NULL;
    if (!input || !(is_ordered || parser_at(parser, "LIMIT") || parser_at(parser, "OFFSET")))
        return input;
    Relation *query = parser_relation(parser, RELATION_ORDER, input);
    if (!query) return NULL;
    for (const char *const *order = orders; *order; order++) {
        if (!parser_accept(parser, *order)) continue;
        TRY_OR_NULL(parse_sort_items(parser, &query->order.keys));
        /* Only DISTRIBUTE BY may have another after it. */
        if (strcmp(*order, "DISTRIBUTE BY") != 0) TRY_OR_NULL(parser_refuse(parser, orders));
    }
    if (!parser_accept(parser, "LIMIT ALL"))
        TRY_OR_NULL(parse_clause(parser, "LIMIT", &query->order.limit));
    TRY_OR_NULL(parse_clause(parser, "OFFSET", &query->order.offset));
    return query;
}

static bool is_named_twice(const Token *token, Text name)
{
    int count = 0;
    for (; token->kind != TOKEN_END && count < 2; token++) {
        count += token->text.length == name.length && text_equal_folded(token->text, name) &&
                 !phrase_at(token + 1, ".") && !phrase_at(token - 1, "AS");
    }
    return count == 2;
}

static Status parse_common_table(Parser *parser, Relation *with, bool may_recur)
{
    CommonTable table = {
        .position = parser_position(parser), .may_recur = may_recur, .max_level = -1};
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
    if (parser_accept(parser, "MAX RECURSION LEVEL")) TRY(parse_count(parser, &table.max_level));
    parser_accept(parser, "AS");
    NEED(table.query = parse_parenthesized_query(parser));
    table.seems_reused = is_named_twice(parser->token, text_of(table.name));
    return LIST_APPEND(parser->arena, parser->error, &with->common_tables, table);
}

Status parse_with(Parser *parser, Relation **out)
{
    *out = NULL;
    if (!parser_accept(parser, "WITH")) return STATUS_OK;
    NEED(*out = parser_relation(parser, RELATION_WITH, NULL));
    const bool may_recur = !parser_at(parser, "RECURSIVE AS") && parser_accept(parser, "RECURSIVE");
    do {
        TRY(parse_common_table(parser, *out, may_recur));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

const Relation *parse_query(Parser *parser)
{
    TRY_OR_NULL(parser_descend(parser));
    Relation *with;
    TRY_OR_NULL(parse_with(parser, &with));
    const Relation *query = parse_set_operations(parser, parse_query_term(parser), false);
    query = parse_order(parser, query);
    while (query && parser_accept(parser, "|>")) {
        query = parse_pipe_step(parser, query);
    }
    parser->depth--;
    if (!query || !with) return query;
    with->input = query;
    return with;
}
