/* parse_primary.c: the operands of expressions: names, calls, CASE, CAST and parentheses. */
#include "sql/parser.h"

static const Node *string_node(Parser *parser, int32_t position, const char *text)
{
    if (!text) return NULL;
    return parser_literal_node(parser, position, expr_string(parser->context, text_of(text)));
}

static const Node *parse_case(Parser *parser, int32_t position)
{
    Node *node = parser_node(parser, NODE_FORM, position);
    if (!node) return NULL;
    node->form = EXPR_CASE;
    const Node *subject = NULL;
    if (!parser_at(parser, "WHEN") && !(subject = parse_expression(parser))) return NULL;
    do {
        TRY_OR_NULL(parser_expect(parser, "WHEN"));
        const Node *condition = parse_expression(parser);
        if (subject && condition) {
            Node *equal =
                parser_operation(parser, NODE_COMPARE, condition->position, 2, subject, condition);
            if (equal) equal->comparison = COMPARE_EQUAL;
            condition = equal;
        }
        TRY_OR_NULL(parser_add_argument(parser, node, condition));
        TRY_OR_NULL(parser_expect(parser, "THEN"));
        TRY_OR_NULL(parser_add_argument(parser, node, parse_expression(parser)));
    } while (parser_at(parser, "WHEN"));
    const Node *otherwise =
        parser_accept(parser, "ELSE")
            ? parse_expression(parser)
            : parser_literal_node(parser, position, expr_null(parser->context, type_of(TYPE_VOID)));
    TRY_OR_NULL(parser_add_argument(parser, node, otherwise));
    TRY_OR_NULL(parser_expect(parser, "END"));
    return node;
}

static const Node *parse_cast_type(Parser *parser, const Node *input, CastMode mode,
                                   int32_t position)
{
    Node *node = parser_operation(parser, NODE_CAST, position, 1, input, NULL);
    if (!node) return NULL;
    node->cast_mode = mode;
    return (node->type = parse_type(parser)) ? node : NULL;
}

static const Node *parse_cast(Parser *parser, CastMode mode, int32_t position)
{
    const Node *input = parse_expression(parser);
    if (!input || parser_expect(parser, "AS") != STATUS_OK) return NULL;
    const Node *node = parse_cast_type(parser, input, mode, position);
    return node && parser_expect(parser, ")") == STATUS_OK ? node : NULL;
}

/* `value`, `name => value`, or in a struct, `value AS name`. */
static Status parse_argument(Parser *parser, Node *call)
{
    const char *alias = NULL;
    if (parser_at_identifier(parser) && phrase_at(parser->token + 1, "=>")) {
        NEED(alias = parse_identifier(parser));
        parser->token++;
    }
    const Node *value = parser_at_lambda(parser) ? parse_lambda(parser) : parse_expression(parser);
    NEED(value);
    if (call->kind == NODE_ROW && parser_accept(parser, "AS"))
        NEED(alias = parse_identifier(parser));
    if (alias) {
        Node *named = arena_copy(parser->arena, value, sizeof *value, parser->error);
        NEED(named);
        named->alias = alias;
        value = named;
    }
    return parser_add_argument(parser, call, value);
}

static Status parse_more_arguments(Parser *parser, Node *call)
{
    while (parser_accept(parser, ",")) {
        TRY(parse_argument(parser, call));
    }
    return STATUS_OK;
}

/* TRIM([BOTH | LEADING | TRAILING] [characters] FROM text) */
static Status parse_trim_arguments(Parser *parser, Node *call)
{
    if (parser_accept(parser, "LEADING")) {
        call->text = "ltrim";
    } else if (parser_accept(parser, "TRAILING")) {
        call->text = "rtrim";
    } else {
        parser_accept(parser, "BOTH");
    }
    if (!parser_at(parser, "FROM")) TRY(parse_argument(parser, call));
    return parser_accept(parser, "FROM") ? parse_argument(parser, call) : STATUS_OK;
}

/* TIMESTAMPADD(MONTH, 1, day) names its unit with a bare word, and DATEDIFF(day, since) does not.
 */
static bool at_unit_argument(const Parser *parser, const char *function)
{
    static const char *const functions[] = {"timestampadd", "timestampdiff", "dateadd", "date_add",
                                            "datediff",     "date_diff",     "timediff"};
    bool takes_unit = false;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        takes_unit |= name_equal(function, functions[i]);
    }
    if (!takes_unit || parser->token->kind != TOKEN_WORD || !phrase_at(parser->token + 1, ","))
        return false;
    int depth = 0;
    for (const Token *token = parser->token + 2; token->kind != TOKEN_END && depth >= 0; token++) {
        depth += phrase_at(token, "(") - phrase_at(token, ")");
        if (depth == 0 && phrase_at(token, ",")) return true;
    }
    return false;
}

/* A few functions part their arguments with words: SUBSTRING(text FROM 2 FOR 3). */
static Status parse_worded_arguments(Parser *parser, Node *call)
{
    static const struct {
        const char *function;
        const char *words[4];
        const char *stands_for; /* If that is another function. */
    } forms[] = {
        {"substring", {"FROM", "FOR"}}, {"substr", {"FROM", "FOR"}, "substring"},
        {"position", {"IN"}, "locate"}, {"overlay", {"PLACING", "FROM", "FOR"}},
        {"extract", {"FROM"}},
    };
    if (name_equal(call->text, "trim")) return parse_trim_arguments(parser, call);
    if (at_unit_argument(parser, call->text)) {
        const int32_t position = parser_position(parser);
        return parser_add_argument(parser, call,
                                   string_node(parser, position, parse_identifier(parser)));
    }
    size_t form = 0;
    while (form < COUNT_OF(forms) && !name_equal(call->text, forms[form].function)) {
        form++;
    }
    if (form == COUNT_OF(forms)) return parse_argument(parser, call);

    const int32_t position = parser_position(parser);
    const bool names_unit = name_equal(call->text, "extract") && parser_at_identifier(parser);
    TRY(parser_add_argument(parser, call,
                            names_unit ? string_node(parser, position, parse_identifier(parser))
                                       : parse_value_expression(parser)));
    for (const char *const *word = forms[form].words; *word && parser_accept(parser, *word);
         word++) {
        if (forms[form].stands_for) call->text = forms[form].stands_for;
        TRY(parser_add_argument(parser, call, parse_value_expression(parser)));
    }
    return STATUS_OK;
}

static void accept_null_treatment(Parser *parser, Node *call)
{
    if (parser_accept(parser, "IGNORE NULLS")) call->ignore_nulls = true;
    parser_accept(parser, "RESPECT NULLS");
}

const Node *parse_call(Parser *parser)
{
    Node *call = parser_node(parser, NODE_CALL, parser_position(parser));
    Name *name = ARENA_NEW(parser->arena, Name, 1, parser->error);
    if (!call || !name || parse_name(parser, name) != STATUS_OK) return NULL;
    call->function_name = name;
    if (!(call->text = parser_join_name(parser, name))) return NULL;
    TRY_OR_NULL(parser_expect(parser, "("));
    if (!parser_at(parser, ")")) {
        call->distinct = parser_accept(parser, "DISTINCT");
        if (!parser_at(parser, "ALL )") && !parser_at(parser, "ALL ,"))
            parser_accept(parser, "ALL");
        TRY_OR_NULL(parse_worded_arguments(parser, call));
        TRY_OR_NULL(parse_more_arguments(parser, call));
        accept_null_treatment(parser, call);
    }
    TRY_OR_NULL(parser_expect(parser, ")"));
    if (parser_accept(parser, "WITHIN GROUP")) TRY_OR_NULL(parse_within_group(parser, call));
    if (parser_accept(parser, "FILTER ( WHERE")) {
        if (!(call->filter = parse_expression(parser))) return NULL;
        TRY_OR_NULL(parser_expect(parser, ")"));
    }
    accept_null_treatment(parser, call);
    if (parser_accept(parser, "OVER") && !(call->over = parse_window(parser))) return NULL;
    return call;
}

/* After the opening parenthesis. Unless it `is_struct`, one plain value is just that value. */
static const Node *parse_row(Parser *parser, bool is_struct, int32_t position)
{
    Node *row = parser_node(parser, NODE_ROW, position);
    if (!row) return NULL;
    if (is_struct && parser_accept(parser, ")")) return row;
    TRY_OR_NULL(parse_argument(parser, row));
    TRY_OR_NULL(parse_more_arguments(parser, row));
    TRY_OR_NULL(parser_expect(parser, ")"));
    const Node *first = row->arguments.items[0];
    return is_struct || row->arguments.count > 1 || first->alias ? row : first;
}

const Node *parse_subquery(Parser *parser, Node *node)
{
    const Token *token = parser->token;
    if (!node || !(node->query = parse_parenthesized_query(parser))) return NULL;
    Buffer text = {.memory = parser->arena->memory};
    bool has_marker = false; /* Each `?` stands for another value. */
    for (; token < parser->token; token++) {
        has_marker |= token->text.data[0] == '?';
        buffer_printf(&text, "%.*s ", TEXT_ARGUMENT(token->text));
    }
    const char *spelling = buffer_finish(&text, parser->arena, parser->error);
    if (!has_marker) node->spelling = spelling;
    return spelling ? node : NULL;
}

static const Node *parse_name_or_star(Parser *parser, int32_t position)
{
    /* No word is reserved, but before another operand these can only mean that one is missing. */
    static const char *const clauses[] = {"FROM", "WHERE", "SELECT", "AND", "OR", "THEN", NULL};
    const TokenKind following = parser->token[parser->token->kind != TOKEN_END].kind;
    const bool is_clause = parser_at_any(parser, clauses) && following != TOKEN_SYMBOL &&
                           following != TOKEN_END && !phrase_at(parser->token + 1, "FROM") &&
                           !phrase_at(parser->token + 1, "AS");
    if (is_clause || (!parser_at_identifier(parser) && !parser_at(parser, "*"))) {
        parser_fail_expected(parser, "an expression");
        return NULL;
    }
    Node *node = parser_node(parser, NODE_STAR, position);
    if (!node) return NULL;
    if (!parser_accept(parser, "*")) {
        TRY_OR_NULL(parse_name(parser, &node->name));
        if (!parser_accept(parser, ". *")) node->kind = NODE_NAME;
    }
    if (node->kind == NODE_STAR) TRY_OR_NULL(parse_star_exceptions(parser, node));
    return node;
}

static const Node *parse_primary(Parser *parser)
{
    const int32_t position = parser_position(parser);
    if (parser_at_literal(parser))
        return parser_literal_node(parser, position, parse_literal(parser));
    if (parser_at(parser, "(") && query_begins_at(parser->token + 1)) {
        return parse_subquery(parser, parser_node(parser, NODE_SCALAR_QUERY, position));
    }
    if (parser_at(parser, "EXISTS (") && query_begins_at(parser->token + 2)) {
        parser->token++;
        return parse_subquery(parser, parser_node(parser, NODE_EXISTS, position));
    }
    if (parser_accept(parser, "(")) return parse_row(parser, false, position);
    if (parser_accept(parser, "STRUCT (")) return parse_row(parser, true, position);
    if (parser_accept(parser, "CASE")) return parse_case(parser, position);
    if (parser_accept(parser, "CAST (")) return parse_cast(parser, CAST_EXPLICIT, position);
    if (parser_accept(parser, "TRY_CAST (")) return parse_cast(parser, CAST_TRY, position);
    if (parser_at_parameter(parser)) {
        parser->context->sql_position = position;
        const Expr *value = expr_literal(parser->context, parse_parameter(parser));
        return parser_literal_node(parser, position, value);
    }
    if (parser_at_call(parser)) return parse_call(parser);
    return parse_name_or_star(parser, position);
}

const Node *parse_operand(Parser *parser)
{
    const Node *node = parse_primary(parser);
    while (node) {
        const int32_t position = parser_position(parser);
        TRY_OR_NULL(parser_refuse(parser, (const char *const[]){"COLLATE", NULL}));
        if (parser_accept(parser, "::")) {
            node = parse_cast_type(parser, node, CAST_EXPLICIT, position);
        } else if (parser_accept(parser, ":")) {
            node = parse_json_path(parser, node, position);
        } else if (parser_accept(parser, "? ::")) {
            node = parse_cast_type(parser, node, CAST_TRY, position);
        } else if (parser_accept(parser, "[")) {
            node =
                parser_operation(parser, NODE_EXTRACT, position, 2, node, parse_expression(parser));
            if (node) TRY_OR_NULL(parser_expect(parser, "]"));
        } else if (parser_accept(parser, ".")) {
            const Node *field = string_node(parser, position, parse_identifier(parser));
            node = parser_operation(parser, NODE_EXTRACT, position, 2, node, field);
        } else {
            break;
        }
    }
    return node;
}
