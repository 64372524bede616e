#include "sql/parser.h"

#include "column/value_text.h"
#include "sql/redact.h"

#include <stdio.h>

int32_t parser_position(const Parser *parser)
{
    if (parser->inputs.is_quoted) return parser->inputs.position;
    return (int32_t)(parser->token->text.data - parser->sql.data);
}

/* The token after the phrase, or NULL if the phrase is not there. */
static const Token *match_phrase(const Token *token, const char *phrase)
{
    for (;; token++) {
        if (token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL) return NULL;
        const size_t length = token->text.length;
        for (size_t i = 0; i < length; i++) {
            const char byte = token->text.data[i];
            if (!byte || phrase[i] != (byte >= 'a' && byte <= 'z' ? byte - 32 : byte)) return NULL;
        }
        if (phrase[length] == '\0') return token + 1;
        if (phrase[length] != ' ') return NULL;
        phrase += length + 1;
    }
}

bool phrase_at(const Token *token, const char *phrase)
{
    return match_phrase(token, phrase) != NULL;
}

bool parser_at(const Parser *parser, const char *phrase)
{
    return phrase_at(parser->token, phrase);
}

const char *parser_at_any(const Parser *parser, const char *const *phrases)
{
    while (*phrases && !parser_at(parser, *phrases)) {
        phrases++;
    }
    return *phrases;
}

bool parser_accept(Parser *parser, const char *phrase)
{
    const Token *after = match_phrase(parser->token, phrase);
    if (after) parser->token = after;
    return after != NULL;
}

/* A misspelled keyword is often taken for an alias, so that the word after it gets the blame. */
static void hint_keyword(const Parser *parser)
{
    for (const Token *token = parser->token; token >= parser->token - 1; token--) {
        if (token->kind != TOKEN_WORD || token->text.length < 3) continue;
        char word[32];
        snprintf(word, sizeof word, "%.*s", TEXT_ARGUMENT(token->text));
        NearestName nearest = {.wanted = word};
        for (const char *const *keyword = sql_keywords; *keyword; keyword++) {
            nearest_name_offer(&nearest, *keyword);
        }
        if (nearest.distance == 1) {
            nearest_name_hint(&nearest, parser->error);
            return;
        }
    }
}

Status parser_fail_expected(Parser *parser, const char *what)
{
    if (parser->token->kind == TOKEN_END) {
        error_set(parser->error, ERROR_PARSE_SYNTAX_ERROR,
                  "Syntax error at the end of the statement: expected %s", what);
    } else {
        char *shown = arena_text(parser->arena, parser->sql, parser->error);
        NEED(shown);
        redact_sql(shown, parser->sql.length);
        const Text near = {shown + (parser->token->text.data - parser->sql.data),
                           parser->token->text.length};
        error_set(parser->error, ERROR_PARSE_SYNTAX_ERROR,
                  "Syntax error at or near '%.*s': expected %s", (int)MIN(near.length, 40),
                  near.data, what);
    }
    error_locate(parser->error, parser_position(parser));
    hint_keyword(parser);
    return STATUS_FAILED;
}

Status parser_expect(Parser *parser, const char *phrase)
{
    if (parser_accept(parser, phrase)) return STATUS_OK;
    char quoted[48];
    snprintf(quoted, sizeof quoted, "'%s'", phrase);
    return parser_fail_expected(parser, quoted);
}

Status parser_refuse(Parser *parser, const char *const *phrases)
{
    const char *phrase = parser_at_any(parser, phrases);
    if (!phrase) return STATUS_OK;
    const Text words = text_trim((Text){phrase, strcspn(phrase, "(")});
    return PARSER_FAIL(parser, parser_position(parser), ERROR_UNSUPPORTED_FEATURE,
                       "%.*s is not supported", TEXT_ARGUMENT(words));
}

Status parser_descend(Parser *parser)
{
    if (++parser->depth <= PARSER_MAX_DEPTH) return STATUS_OK;
    return PARSER_FAIL(parser, parser_position(parser), ERROR_LIMIT_EXCEEDED,
                       "the statement nests more than %d levels deep", PARSER_MAX_DEPTH);
}

Text parser_text_since(const Parser *parser, const Token *first)
{
    if (parser->token == first) return (Text){first->text.data, 0};
    const Text last = parser->token[-1].text;
    return (Text){first->text.data, (size_t)(last.data + last.length - first->text.data)};
}

bool parser_at_identifier(const Parser *parser)
{
    return parser->token->kind == TOKEN_WORD || parser->token->kind == TOKEN_QUOTED_NAME;
}

static Status check_no_zero_byte(Parser *parser, Text text, int32_t position)
{
    if (!text.data || !memchr(text.data, 0, text.length)) return STATUS_OK;
    return PARSER_FAIL(parser, position, ERROR_PARSE_SYNTAX_ERROR,
                       "a name, a path or a property cannot hold a zero byte");
}

/* Where one word is wanted, as for an alias, `identifier (a, b)` is still that word. */
static bool at_identifier_of_string(const Parser *parser)
{
    if (!parser_at(parser, "IDENTIFIER (")) return false;
    const Token *inside = parser->token + 2;
    return inside->kind == TOKEN_STRING || parser_at_parameter(&(Parser){.token = inside});
}

const char *parse_identifier(Parser *parser)
{
    if (at_identifier_of_string(parser)) {
        const int32_t position = parser_position(parser);
        NameList parts = {0};
        TRY_OR_NULL(parse_identifier_clause(parser, &parts));
        if (parts.count == 1) return parts.items[0];
        PARSER_REPORT(parser, position, ERROR_PARSE_SYNTAX_ERROR, "a name has one part here");
        return NULL;
    }
    if (!parser_at_identifier(parser)) {
        parser_fail_expected(parser, "a name");
        return NULL;
    }
    TRY_OR_NULL(check_no_zero_byte(parser, parser->token->text, parser_position(parser)));
    const Token token = *parser->token++;
    if (token.kind == TOKEN_WORD) return arena_text(parser->arena, token.text, parser->error);
    Buffer name = {.memory = parser->arena->memory};
    token_unquote(token, &name);
    return buffer_finish(&name, parser->arena, parser->error);
}

static Status append_identifier(Parser *parser, NameList *list)
{
    const char *name = parse_identifier(parser);
    NEED(name);
    return LIST_APPEND(parser->arena, parser->error, list, name);
}

/* In `identifier (a INT)` and `identifier (a, b)`, the word is the name of a table. */
static bool at_identifier_clause(const Parser *parser)
{
    if (!parser_at(parser, "IDENTIFIER (")) return false;
    const Parser inside = {.token = parser->token + 2};
    if (!parser_at_identifier(&inside) || parser_at(&inside, "CASE")) return true;
    const Parser after = {.token = inside.token + 1};
    return !parser_at_identifier(&after) && !parser_at(&after, ",");
}

Status parse_name_parts(Parser *parser, NameList *parts)
{
    do {
        TRY(at_identifier_clause(parser) ? parse_identifier_clause(parser, parts)
                                         : append_identifier(parser, parts));
    } while (!parser_at(parser, ". *") && parser_accept(parser, "."));
    return STATUS_OK;
}

Status parse_name(Parser *parser, Name *out)
{
    *out = (Name){.position = parser_position(parser)};
    return parse_name_parts(parser, &out->parts);
}

const char *parser_join_name(Parser *parser, const Name *name)
{
    if (name->parts.count == 1) return name_last(name);
    Buffer text = {.memory = parser->arena->memory};
    for (uint32_t i = 0; i < name->parts.count; i++) {
        buffer_printf(&text, "%s%s", i ? "." : "", name->parts.items[i]);
    }
    return buffer_finish(&text, parser->arena, parser->error);
}

bool parser_at_call(const Parser *parser)
{
    for (const Token *token = parser->token; parser_at_identifier(&(Parser){.token = token});) {
        token = phrase_at(token, "IDENTIFIER (") ? skip_parentheses(token + 1) : token + 1;
        if (!phrase_at(token, ".")) return phrase_at(token, "(");
        token++;
    }
    return false;
}

Status parse_identifier_list(Parser *parser, NameList *out)
{
    TRY(parser_expect(parser, "("));
    do {
        TRY(append_identifier(parser, out));
    } while (parser_accept(parser, ","));
    return parser_expect(parser, ")");
}

Status parse_string(Parser *parser, Text *out)
{
    if (parser_at_parameter(parser)) {
        const Token *first = parser->token;
        const Vector *value = parse_parameter(parser);
        NEED(value);
        if (value->type->id == TYPE_STRING && !vector_is_null(value, 0)) {
            *out = vector_text(value, 0);
            NEED(out->data = arena_text(parser->arena, *out, parser->error));
            return STATUS_OK;
        }
        parser->token = first;
    }
    if (parser->token->kind != TOKEN_STRING) return parser_fail_expected(parser, "a string");
    Buffer text = {.memory = parser->arena->memory};
    while (parser->token->kind == TOKEN_STRING) {
        token_unquote(*parser->token++, &text);
    }
    out->length = text.length;
    NEED(out->data = buffer_finish(&text, parser->arena, parser->error));
    return STATUS_OK;
}

const char *parse_plain_string(Parser *parser)
{
    const int32_t position = parser_position(parser);
    Text text = {0};
    TRY_OR_NULL(parse_string(parser, &text));
    TRY_OR_NULL(check_no_zero_byte(parser, text, position));
    return text.data;
}

Status parse_count(Parser *parser, int64_t *out)
{
    if (parser->token->kind != TOKEN_NUMBER || !parse_integer(parser->token->text, out)) {
        return parser_fail_expected(parser, "a whole number");
    }
    parser->token++;
    return STATUS_OK;
}

Status parser_begin(Parser *parser, ExprContext *context, Text sql, const SqlInputs *inputs)
{
    *parser = (Parser){context, context->arena, context->error, sql};
    if (inputs) parser->inputs = *inputs;
    if (sql.length > INT32_MAX) {
        return FAIL(parser->error, ERROR_LIMIT_EXCEEDED, "a statement is longer than 2 GB");
    }
    /* An end mark stands before the first token too, so that any rule may look one back. */
    size_t count = 2;
    for (size_t offset = 0; lexer_next(sql, &offset).kind != TOKEN_END;) {
        count++;
    }
    Token *tokens = ARENA_NEW(parser->arena, Token, count, parser->error);
    NEED(tokens);
    for (size_t i = 1, offset = 0; i < count; i++) {
        tokens[i] = lexer_next(sql, &offset);
    }
    parser->token = &tokens[1];

    const Token *last = &tokens[count - 2];
    if (last->kind != TOKEN_UNCLOSED) return STATUS_OK;
    const bool is_comment = last->text.data[0] == '/';
    parser->token = last;
    return PARSER_FAIL(parser, parser_position(parser),
                       is_comment ? ERROR_UNCLOSED_BRACKETED_COMMENT : ERROR_PARSE_SYNTAX_ERROR,
                       "this %s is never closed", is_comment ? "comment" : "quote");
}

static Status parser_end(Parser *parser)
{
    while (parser_accept(parser, ";")) {
    }
    if (parser->token->kind == TOKEN_END) return STATUS_OK;
    return parser_fail_expected(parser, "the end of the statement");
}

const Statement *sql_parse_statement(ExprContext *context, Text sql, const SqlInputs *inputs)
{
    Parser parser;
    TRY_OR_NULL(parser_begin(&parser, context, sql, inputs));
    const Statement *statement = parse_statement(&parser);
    return statement && parser_end(&parser) == STATUS_OK ? statement : NULL;
}

const Routine *sql_parse_routine(ExprContext *context, Text sql, int32_t position)
{
    Parser parser;
    const SqlInputs inputs = {.is_quoted = true, .position = position};
    TRY_OR_NULL(parser_begin(&parser, context, sql, &inputs));
    const Routine *routine = parse_routine(&parser);
    return routine && parser_end(&parser) == STATUS_OK ? routine : NULL;
}

const Relation *sql_parse_query(ExprContext *context, Text sql, int32_t position)
{
    Parser parser;
    const SqlInputs inputs = {.is_quoted = true, .position = position};
    TRY_OR_NULL(parser_begin(&parser, context, sql, &inputs));
    const Relation *query = parse_query(&parser);
    return query && parser_end(&parser) == STATUS_OK ? query : NULL;
}

const Node *sql_parse_expression(ExprContext *context, Text sql)
{
    Parser parser;
    const SqlInputs inputs = {.is_quoted = true, .position = -1};
    TRY_OR_NULL(parser_begin(&parser, context, sql, &inputs));
    const Node *node = parse_expression(&parser);
    return node && parser_end(&parser) == STATUS_OK ? node : NULL;
}

const Type *sql_parse_schema(ExprContext *context, Text sql)
{
    Parser parser;
    TRY_OR_NULL(parser_begin(&parser, context, sql, NULL));
    FieldList fields = {0};
    do {
        Field field;
        TRY_OR_NULL(parse_field(&parser, &field));
        TRY_OR_NULL(LIST_APPEND(parser.arena, parser.error, &fields, field));
    } while (parser_accept(&parser, ","));
    TRY_OR_NULL(parser_end(&parser));
    return type_nested(TYPE_STRUCT, fields.items, fields.count, parser.arena, parser.error);
}

const Type *sql_parse_type_or_schema(ExprContext *context, Text sql)
{
    Parser parser;
    TRY_OR_NULL(parser_begin(&parser, context, sql, NULL));
    const Type *type = parse_type(&parser);
    return type && parser_end(&parser) == STATUS_OK ? type : sql_parse_schema(context, sql);
}

const Type *sql_parse_char_type(ExprContext *context, Text sql)
{
    Parser parser;
    TRY_OR_NULL(parser_begin(&parser, context, sql, NULL));
    const Type *type = parse_noted_type(&parser, true);
    return type && parser_end(&parser) == STATUS_OK ? type : NULL;
}

Status sql_parse_name(ExprContext *context, Text sql, Name *out)
{
    Parser parser;
    TRY(parser_begin(&parser, context, sql, NULL));
    TRY(parse_table_name(&parser, out, NULL));
    out->position = context->sql_position;
    return parser_end(&parser);
}
