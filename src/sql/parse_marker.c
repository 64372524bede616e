/* parse_marker.c: what a statement takes from outside its text: `:name`, `?` and IDENTIFIER(...).
 *
 * The parser puts their values in their places, so nothing after it knows of them. */
#include "expr/evaluator.h"
#include "sql/parser.h"

/* Notes that the tokens since `first` stand for a value, or for the name that it spells. */
static Status note_marker(Parser *parser, const Token *first, const Vector *value, bool is_name)
{
    /* A rule may go back and read the same tokens again. */
    for (uint32_t i = parser->markers.count; i-- > 0 && parser->markers.items[i].end > first;) {
        if (parser->markers.items[i].first == first) return STATUS_OK;
    }
    const Marker marker = {first, parser->token, value, is_name};
    return LIST_APPEND(parser->arena, parser->error, &parser->markers, marker);
}

static const Vector *find_by_place(Parser *parser, const Token *marker, int32_t position)
{
    uint32_t place = parser->question_marks.count;
    while (place > 0 && parser->question_marks.items[place - 1] >= marker) {
        place--;
    }
    if (place == parser->question_marks.count)
        TRY_OR_NULL(LIST_APPEND(parser->arena, parser->error, &parser->question_marks, marker));
    const SqlParameters *parameters = &parser->inputs.parameters;
    if (parser->inputs.has_places && place < parameters->count) {
        return parameters->items[place].value;
    }
    PARSER_REPORT(parser, position, ERROR_UNBOUND_SQL_PARAMETER, "? number %u has no value",
                  place + 1);
    return NULL;
}

static const Vector *find_by_name(Parser *parser, const char *name, int32_t position)
{
    const SqlParameters *parameters = &parser->inputs.parameters;
    const Vector *value = NULL;
    for (uint32_t i = 0; i < parameters->count; i++) {
        const SqlParameter *parameter = &parameters->items[i];
        if (!parameter->name) {
            PARSER_REPORT(parser, position, ERROR_ALL_PARAMETERS_MUST_BE_NAMED,
                          "the statement has :%s, so each value needs a name", name);
            return NULL;
        }
        if (strcmp(parameter->name, name) == 0) value = parameter->value;
    }
    if (!value) {
        PARSER_REPORT(parser, position, ERROR_UNBOUND_SQL_PARAMETER,
                      "the parameter :%s has no value", name);
    }
    return value;
}

static bool has_marker(const Parser *parser, const char *sign)
{
    for (uint32_t i = 0; i < parser->markers.count; i++) {
        if (!parser->markers.items[i].is_name)
            return phrase_at(parser->markers.items[i].first, sign);
    }
    return false;
}

bool parser_at_parameter(const Parser *parser)
{
    return parser_at(parser, "?") || parser_at(parser, ":");
}

const Vector *parse_parameter(Parser *parser)
{
    const int32_t position = parser_position(parser);
    const Token *first = parser->token++;
    const bool is_named = phrase_at(first, ":");
    if (has_marker(parser, is_named ? "?" : ":")) {
        PARSER_REPORT(parser, position, ERROR_INVALID_QUERY_MIXED_QUERY_PARAMETERS,
                      "a statement's parameters are either all ? or all named");
        return NULL;
    }
    const char *name = is_named ? parse_identifier(parser) : NULL;
    if (is_named && !name) return NULL;
    const Vector *value =
        name ? find_by_name(parser, name, position) : find_by_place(parser, first, position);
    return value && note_marker(parser, first, value, false) == STATUS_OK ? value : NULL;
}

Status parse_identifier_clause(Parser *parser, NameList *parts)
{
    const int32_t position = parser_position(parser);
    const Token *first = parser->token;
    TRY(parser_expect(parser, "IDENTIFIER ("));
    const Node *node = parse_expression(parser);
    NEED(node);
    TRY(parser_expect(parser, ")"));
    const Vector *value = node->kind == NODE_LITERAL ? node->literal->literal : NULL;
    if (!value && parser->inputs.evaluate) {
        NEED(value = parser->inputs.evaluate(parser->inputs.state, node));
    }
    if (!value || value->type->id != TYPE_STRING || vector_is_null(value, 0)) {
        return PARSER_FAIL(parser, position, ERROR_NOT_A_CONSTANT_STRING,
                           "IDENTIFIER takes a constant string that is not NULL");
    }
    Parser inner;
    const SqlInputs inputs = {.is_quoted = true, .position = position};
    TRY(parser_begin(&inner, parser->context, vector_text(value, 0), &inputs));
    if (inner.token->kind == TOKEN_END) {
        return PARSER_FAIL(parser, position, ERROR_PARSE_EMPTY_STATEMENT,
                           "IDENTIFIER is given no name");
    }
    inner.depth = parser->depth;
    TRY(parser_descend(&inner));
    TRY(parse_name_parts(&inner, parts));
    if (inner.token->kind != TOKEN_END) return parser_fail_expected(&inner, "the end of the name");
    return note_marker(parser, first, value, true);
}

static Status spell_marker(Parser *parser, const Marker *marker, Buffer *out)
{
    ExprContext *context = parser->context;
    const Type *type = marker->value->type;
    if (type_is_nested(type) || type->id == TYPE_BINARY || type->id == TYPE_INTERVAL_CALENDAR) {
        parser->token = marker->first;
        return PARSER_FAIL(parser, parser_position(parser), ERROR_UNSUPPORTED_FEATURE,
                           "a definition cannot keep a parameter of type %s", type_name(type).text);
    }
    const Expr *cast = expr_cast(context, expr_literal(context, marker->value),
                                 type_of(TYPE_STRING), CAST_EXPLICIT);
    const Vector *text = cast ? evaluate_constant(context, cast) : NULL;
    NEED(text);
    const bool is_null = vector_is_null(text, 0);
    const bool is_cast = is_null ? type->id != TYPE_VOID : type->id != TYPE_STRING;
    buffer_print(out, marker->is_name ? " IDENTIFIER(" : is_cast ? " CAST(" : " ");
    if (is_null) {
        buffer_print(out, "NULL");
    } else {
        /* Unlike a cast, a literal is read in the time zone of its definition. */
        if (type->id == TYPE_TIMESTAMP) buffer_print(out, "TIMESTAMP ");
        sql_quote_string(vector_text(text, 0), out);
    }
    if (is_cast) buffer_printf(out, " AS %s", type_name(type).text);
    buffer_print(out, marker->is_name || is_cast ? ") " : " ");
    return STATUS_OK;
}

const char *parser_saved_text(Parser *parser, const Token *first)
{
    Buffer *out = buffer_create(parser->arena, parser->error);
    if (!out) return NULL;
    const char *copied = first->text.data;
    for (const Token *token = first; token < parser->token; token++) {
        for (uint32_t i = 0; i < parser->markers.count; i++) {
            const Marker *marker = &parser->markers.items[i];
            if (marker->first != token) continue;
            buffer_append(out, copied, (size_t)(token->text.data - copied));
            TRY_OR_NULL(spell_marker(parser, marker, out));
            token = marker->end - 1;
            copied = token->text.data + token->text.length;
            break;
        }
    }
    const Text whole = parser_text_since(parser, first);
    buffer_append(out, copied, (size_t)(whole.data + whole.length - copied));
    TRY_OR_NULL(buffer_check(out, parser->error));
    if (memchr(buffer_text(out).data, 0, out->length)) {
        parser_fail_expected(parser, "no zero byte");
        return NULL;
    }
    return arena_text(parser->arena, text_trim(buffer_text(out)), parser->error);
}
