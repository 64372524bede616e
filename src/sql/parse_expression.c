/* parse_expression.c: operators and predicates, with Spark's precedence. */
#include "sql/parser.h"

Node *parser_node(Parser *parser, NodeKind kind, int32_t position)
{
    Node *node = ARENA_NEW(parser->arena, Node, 1, parser->error);
    if (!node) return NULL;
    node->kind = kind;
    node->position = position;
    return node;
}

Status parser_add_argument(Parser *parser, Node *node, const Node *argument)
{
    NEED(node && argument);
    return LIST_APPEND(parser->arena, parser->error, &node->arguments, argument);
}

const Node *parser_literal_node(Parser *parser, int32_t position, const Expr *literal)
{
    Node *node = literal ? parser_node(parser, NODE_LITERAL, position) : NULL;
    if (node) node->literal = literal;
    return node;
}

Node *parser_operation(Parser *parser, NodeKind kind, int32_t position, int arity, const Node *left,
                       const Node *right)
{
    if (!left || (arity == 2 && !right)) return NULL;
    Node *node = parser_node(parser, kind, position);
    TRY_OR_NULL(parser_add_argument(parser, node, left));
    if (arity == 2) TRY_OR_NULL(parser_add_argument(parser, node, right));
    return node;
}

static Node *call_of(Parser *parser, const char *name, int32_t position, int arity,
                     const Node *left, const Node *right)
{
    Node *node = parser_operation(parser, NODE_CALL, position, arity, left, right);
    if (node) node->text = name;
    return node;
}

static const Node *comparison_of(Parser *parser, Comparison comparison, int32_t position,
                                 const Node *left, const Node *right)
{
    Node *node = parser_operation(parser, NODE_COMPARE, position, 2, left, right);
    if (node) node->comparison = comparison;
    return node;
}

static Node *form_of(Parser *parser, ExprKind form, int32_t position)
{
    Node *node = parser_node(parser, NODE_FORM, position);
    if (node) node->form = form;
    return node;
}

static const Node *negated_if(Parser *parser, bool is_negated, const Node *node)
{
    if (!node || !is_negated) return node;
    return parser_operation(parser, NODE_NOT, node->position, 1, node, NULL);
}

Status parse_expression_list(Parser *parser, NodeList *out)
{
    do {
        const Node *node = parse_expression(parser);
        NEED(node);
        TRY(LIST_APPEND(parser->arena, parser->error, out, node));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

static const Node *parse_unary(Parser *parser)
{
    const int32_t position = parser_position(parser);
    const char *name = NULL;
    if (parser_at(parser, "-") && !parser_at_literal(parser)) name = "negative";
    if (parser_at(parser, "+")) name = "positive";
    if (parser_at(parser, "~")) name = "~";
    if (!name) return parse_operand(parser);
    parser->token++;
    TRY_OR_NULL(parser_descend(parser));
    const Node *node = call_of(parser, name, position, 1, parse_unary(parser), NULL);
    parser->depth--;
    return node;
}

/* Reads operators that bind at least as tightly as `least_level`. */
static const Node *parse_binary(Parser *parser, int least_level)
{
    static const struct {
        const char *phrase;
        const char *name;
        int level;
    } operators[] = {
        {"*", "*", 6}, {"/", "/", 6},   {"%", "%", 6},   {"DIV", "div", 6},   {"+", "+", 5},
        {"-", "-", 5}, {"||", "||", 5}, {"<<", "<<", 4}, {"> > >", ">>>", 4}, {"> >", ">>", 4},
        {"&", "&", 3}, {"^", "^", 2},   {"|", "|", 1},
    };
    const Node *left = parse_unary(parser);
    while (left) {
        size_t found = 0;
        while (found < COUNT_OF(operators) && !parser_at(parser, operators[found].phrase)) {
            found++;
        }
        if (found == COUNT_OF(operators) || operators[found].level < least_level) break;
        const int32_t position = parser_position(parser);
        parser_accept(parser, operators[found].phrase);
        const Node *right = parse_binary(parser, operators[found].level + 1);
        left = call_of(parser, operators[found].name, position, 2, left, right);
    }
    return left;
}

const Node *parse_value_expression(Parser *parser)
{
    return parse_binary(parser, 1);
}

static bool accept_comparison(Parser *parser, Comparison *out)
{
    static const struct {
        const char *symbol;
        Comparison comparison;
    } symbols[] = {
        {"=", COMPARE_EQUAL},          {"==", COMPARE_EQUAL},
        {"<>", COMPARE_NOT_EQUAL},     {"!=", COMPARE_NOT_EQUAL},
        {"<", COMPARE_LESS},           {">", COMPARE_GREATER},
        {"<=", COMPARE_LESS_OR_EQUAL}, {">=", COMPARE_GREATER_OR_EQUAL},
        {"!>", COMPARE_LESS_OR_EQUAL}, {"!<", COMPARE_GREATER_OR_EQUAL},
        {"<=>", COMPARE_NOT_DISTINCT},
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        *out = symbols[i].comparison;
        if (parser_accept(parser, symbols[i].symbol)) return true;
    }
    return false;
}

static const Node *parse_comparison(Parser *parser)
{
    const Node *left = parse_value_expression(parser);
    Comparison comparison;
    int32_t position = parser_position(parser);
    while (left && accept_comparison(parser, &comparison)) {
        left = comparison_of(parser, comparison, position, left, parse_value_expression(parser));
        position = parser_position(parser);
    }
    return left;
}

static const Node *parse_between(Parser *parser, const Node *value, int32_t position)
{
    const Node *low = parse_value_expression(parser);
    Node *between = parser_operation(parser, NODE_BETWEEN, position, 2, value, low);
    if (!between) return NULL;
    TRY_OR_NULL(parser_expect(parser, "AND"));
    TRY_OR_NULL(parser_add_argument(parser, between, parse_value_expression(parser)));
    return between;
}

static const Node *parse_in(Parser *parser, const Node *value, int32_t position)
{
    if (parser_at(parser, "(") && query_begins_at(parser->token + 1)) {
        return parse_subquery(parser,
                              parser_operation(parser, NODE_IN_QUERY, position, 1, value, NULL));
    }
    Node *node = form_of(parser, EXPR_IN, position);
    TRY_OR_NULL(parser_add_argument(parser, node, value));
    TRY_OR_NULL(parser_expect(parser, "("));
    TRY_OR_NULL(parse_expression_list(parser, &node->arguments));
    TRY_OR_NULL(parser_expect(parser, ")"));
    return node;
}

/* In `NOT LIKE ANY (...)`, the NOT belongs to each pattern. */
static const Node *parse_like(Parser *parser, const char *name, const Node *value, bool is_negated,
                              int32_t position)
{
    const bool is_all = parser_accept(parser, "ALL (");
    if (is_all || parser_accept(parser, "ANY (") || parser_accept(parser, "SOME (")) {
        Node *node = form_of(parser, is_all ? EXPR_AND : EXPR_OR, position);
        do {
            const Node *match = call_of(parser, name, position, 2, value, parse_expression(parser));
            TRY_OR_NULL(parser_add_argument(parser, node, negated_if(parser, is_negated, match)));
        } while (parser_accept(parser, ","));
        TRY_OR_NULL(parser_expect(parser, ")"));
        return node;
    }
    Node *match = call_of(parser, name, position, 2, value, parse_value_expression(parser));
    if (match && parser_accept(parser, "ESCAPE")) {
        TRY_OR_NULL(parser_add_argument(parser, match, parse_operand(parser)));
    }
    return negated_if(parser, is_negated, match);
}

static const Node *parse_is(Parser *parser, const Node *value, int32_t position)
{
    bool is_negated = parser_accept(parser, "NOT");
    const Node *test = NULL;
    if (parser_accept(parser, "NULL") || parser_accept(parser, "UNKNOWN")) {
        test = parser_operation(parser, NODE_IS_NULL, position, 1, value, NULL);
    } else if (parser_at(parser, "TRUE") || parser_at(parser, "FALSE")) {
        test = comparison_of(parser, COMPARE_NOT_DISTINCT, position, value, parse_operand(parser));
    } else if (parser_accept(parser, "DISTINCT FROM")) {
        is_negated = !is_negated;
        test = comparison_of(parser, COMPARE_NOT_DISTINCT, position, value,
                             parse_value_expression(parser));
    } else {
        parser_fail_expected(parser, "NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
    }
    return negated_if(parser, is_negated, test);
}

static const Node *parse_predicate(Parser *parser)
{
    const Node *value = parse_comparison(parser);
    if (!value) return NULL;
    const Token *start = parser->token;
    const int32_t position = parser_position(parser);
    if (parser_accept(parser, "IS")) return parse_is(parser, value, position);

    const bool is_negated = parser_accept(parser, "NOT");
    if (parser_accept(parser, "LIKE"))
        return parse_like(parser, "like", value, is_negated, position);
    if (parser_accept(parser, "ILIKE")) {
        return parse_like(parser, "ilike", value, is_negated, position);
    }
    if (parser_accept(parser, "BETWEEN")) {
        value = parse_between(parser, value, position);
    } else if (parser_accept(parser, "IN")) {
        value = parse_in(parser, value, position);
    } else if (parser_accept(parser, "RLIKE") || parser_accept(parser, "REGEXP")) {
        value = call_of(parser, "rlike", position, 2, value, parse_value_expression(parser));
    } else {
        parser->token = start;
        return value;
    }
    return negated_if(parser, is_negated, value);
}

static const Node *parse_negation(Parser *parser)
{
    TRY_OR_NULL(parser_descend(parser));
    const int32_t position = parser_position(parser);
    const Node *node;
    if (parser_accept(parser, "NOT") || parser_accept(parser, "!")) {
        node = parser_operation(parser, NODE_NOT, position, 1, parse_negation(parser), NULL);
    } else {
        node = parse_predicate(parser);
    }
    parser->depth--;
    return node;
}

/* A chain of ANDs or ORs is one node, however long. */
static const Node *parse_chain(Parser *parser, const char *word, ExprKind form,
                               const Node *(*parse_link)(Parser *))
{
    const Node *first = parse_link(parser);
    if (!first || !parser_at(parser, word)) return first;
    Node *chain = form_of(parser, form, parser_position(parser));
    TRY_OR_NULL(parser_add_argument(parser, chain, first));
    while (parser_accept(parser, word)) {
        TRY_OR_NULL(parser_add_argument(parser, chain, parse_link(parser)));
    }
    return chain;
}

static const Node *parse_conjunction(Parser *parser)
{
    return parse_chain(parser, "AND", EXPR_AND, parse_negation);
}

const Node *parse_expression(Parser *parser)
{
    return parse_chain(parser, "OR", EXPR_OR, parse_conjunction);
}
