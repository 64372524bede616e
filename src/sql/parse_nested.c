/* parse_nested.c: lambdas, paths into JSON, and WITHIN GROUP. */
#include "expr/aggregate.h"
#include "sql/parser.h"

bool parser_at_lambda(const Parser *parser)
{
    if (parser_at_identifier(parser)) return phrase_at(parser->token + 1, "->");
    if (!parser_at(parser, "(")) return false;
    Parser ahead = *parser;
    do {
        ahead.token++;
        if (!parser_at_identifier(&ahead)) return false;
        ahead.token++;
    } while (parser_at(&ahead, ","));
    return parser_at(&ahead, ") ->");
}

const Node *parse_lambda(Parser *parser)
{
    Node *lambda = parser_node(parser, NODE_LAMBDA, parser_position(parser));
    if (!lambda) return NULL;
    TRY_OR_NULL(parser_at(parser, "(") ? parse_identifier_list(parser, &lambda->name.parts)
                                       : parse_name(parser, &lambda->name));
    TRY_OR_NULL(parser_expect(parser, "->"));
    TRY_OR_NULL(parser_add_argument(parser, lambda, parse_expression(parser)));
    return lambda;
}

static Status add_literal(Parser *parser, Node *call, const Expr *literal)
{
    return parser_add_argument(parser, call, parser_literal_node(parser, call->position, literal));
}

/* Appends a key in the brackets and quotes of a path, which has no escapes. */
static Status quote_key(Parser *parser, Text key, Buffer *path)
{
    const char quote = memchr(key.data, '\'', key.length) ? '"' : '\'';
    if (memchr(key.data, quote, key.length)) {
        return PARSER_FAIL(parser, parser_position(parser), ERROR_INVALID_VARIANT_GET_PATH,
                           "a key in a path cannot have both kinds of quotes");
    }
    buffer_printf(path, "[%c%.*s%c]", quote, TEXT_ARGUMENT(key), quote);
    return STATUS_OK;
}

static Status parse_path_name(Parser *parser, Buffer *path, const char **last_key)
{
    const char *name = parse_identifier(parser);
    NEED(*last_key = name);
    if (!*name || strpbrk(name, ".[")) return quote_key(parser, text_of(name), path);
    buffer_printf(path, ".%s", name);
    return STATUS_OK;
}

static Status parse_path_subscript(Parser *parser, Buffer *path, const char **last_key)
{
    if (parser_accept(parser, "*")) {
        buffer_print(path, "[*]");
    } else if (parser->token->kind == TOKEN_STRING) {
        NEED(*last_key = parse_plain_string(parser));
        TRY(quote_key(parser, text_of(*last_key), path));
    } else {
        int64_t index;
        TRY(parse_count(parser, &index));
        buffer_printf(path, "[%lld]", (long long)index);
    }
    return parser_expect(parser, "]");
}

const Node *parse_json_path(Parser *parser, const Node *input, int32_t position)
{
    Node *call = parser_operation(parser, NODE_CALL, position, 1, input, NULL);
    Buffer *path = call ? buffer_create(parser->arena, parser->error) : NULL;
    if (!path) return NULL;
    call->text = ":";
    buffer_append_byte(path, '$');
    if (!parser_at(parser, "[")) TRY_OR_NULL(parse_path_name(parser, path, &call->last_key));
    for (;;) {
        if (parser_accept(parser, "[")) {
            TRY_OR_NULL(parse_path_subscript(parser, path, &call->last_key));
        } else if (parser_accept(parser, ".")) {
            TRY_OR_NULL(parse_path_name(parser, path, &call->last_key));
        } else {
            break;
        }
    }
    TRY_OR_NULL(buffer_check(path, parser->error));
    TRY_OR_NULL(add_literal(parser, call, expr_string(parser->context, buffer_text(path))));
    return call;
}

Status parse_within_group(Parser *parser, Node *call)
{
    TRY(parser_expect(parser, "( ORDER BY"));
    SortItems items = {0};
    TRY(parse_sort_items(parser, &items));
    for (uint32_t i = 0; i < items.count; i++) {
        const SortItem *item = &items.items[i];
        Node *key =
            parser_operation(parser, NODE_CALL, item->value->position, 1, item->value, NULL);
        NEED(key);
        key->text = ORDER_KEY_FUNCTION;
        TRY(add_literal(parser, key, expr_boolean(parser->context, item->descending)));
        TRY(add_literal(parser, key, expr_boolean(parser->context, item->nulls_first)));
        TRY(add_literal(parser, key, expr_boolean(parser->context, call->distinct)));
        TRY(parser_add_argument(parser, call, key));
    }
    return parser_expect(parser, ")");
}
