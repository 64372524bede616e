/* parse_literal.c: literals, and the types that Spark gives them. */
#include "base/calendar.h"
#include "column/calendar_interval.h"
#include "column/value_text.h"
#include "expr/evaluator.h"
#include "sql/parser.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Whether an amount and a unit, such as `-2 hours`, begin at `token`. */
static bool amount_at(const Token *token)
{
    if (phrase_at(token, "-") || phrase_at(token, "+")) token++;
    return (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING) &&
           token[1].kind == TOKEN_WORD && find_interval_word(token[1].text);
}

bool parser_at_literal(const Parser *parser)
{
    static const char *const constants[] = {"NULL", "TRUE", "FALSE", NULL};
    static const char *const typed[] = {
        "DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "X", "INTERVAL", NULL};
    const Token *token = parser->token;
    if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING) return true;
    if (parser_at(parser, "-")) return token[1].kind == TOKEN_NUMBER;
    if (parser_at(parser, "INTERVAL") && amount_at(token + 1)) return true;
    return parser_at_any(parser, constants) ||
           (parser_at_any(parser, typed) && token[1].kind == TOKEN_STRING);
}

static const Expr *fail_literal(Parser *parser, ErrorClass error_class, Text text, const char *type)
{
    error_set(parser->error, error_class, "'%.*s' is not a valid %s literal", TEXT_ARGUMENT(text),
              type);
    error_locate(parser->error, parser->context->sql_position);
    return NULL;
}

static const Expr *literal_of(Parser *parser, Text text, const Type *type, ErrorClass error_class)
{
    if (!type) return NULL;
    Int128 value = 0;
    if (!parse_value(text, type, parser->context->runtime->time_zone, &value)) {
        return fail_literal(parser, error_class, text, type_name(type).text);
    }
    return expr_literal(parser->context,
                        vector_of_value(type, &value, parser->arena, parser->error));
}

/* The narrowest decimal that holds every digit as written. `number` is terminated. */
static const Type *decimal_type_of(Parser *parser, const char *number)
{
    int64_t digits = 0;
    int64_t scale = 0;
    bool in_fraction = false;
    for (; *number && (*number | 0x20) != 'e'; number++) {
        if (*number == '.') in_fraction = true;
        if (!isdigit((uint8_t)*number)) continue;
        digits += digits > 0 || *number != '0';
        scale += in_fraction;
    }
    const int64_t exponent = *number ? strtoll(number + 1, NULL, 10) : 0;
    scale -= MAX(MIN(exponent, INT32_MAX), INT32_MIN);
    const int64_t precision = MAX(MAX(digits, 1) - MIN(scale, 0), scale);
    if (precision > DECIMAL_MAX_PRECISION) {
        error_set(parser->error, ERROR_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION,
                  "a decimal has at most %d digits", DECIMAL_MAX_PRECISION);
        error_locate(parser->error, parser->context->sql_position);
        return NULL;
    }
    return type_decimal((int)precision, (int)MAX(scale, 0), parser->arena, parser->error);
}

/* Takes the suffix off `*digits`, and gives the type that it or the spelling asks for. */
static TypeId take_number_type(Text *digits)
{
    static const struct {
        const char *suffix;
        TypeId id;
    } suffixes[] = {{"bd", TYPE_DECIMAL}, {"y", TYPE_TINYINT}, {"s", TYPE_SMALLINT},
                    {"l", TYPE_BIGINT},   {"f", TYPE_FLOAT},   {"d", TYPE_DOUBLE}};
    const Text whole = *digits;
    while (isalpha((uint8_t)digits->data[digits->length - 1])) {
        digits->length--;
    }
    for (size_t i = 0; digits->length < whole.length && i < COUNT_OF(suffixes); i++) {
        const Text suffix = text_slice(whole, digits->length, whole.length);
        if (text_equal_folded(suffix, text_of(suffixes[i].suffix))) return suffixes[i].id;
    }
    if (strpbrk(whole.data, "eE")) return TYPE_DOUBLE;
    int64_t value;
    if (strchr(whole.data, '.') || !parse_integer(whole, &value)) return TYPE_DECIMAL;
    return value == (int32_t)value ? TYPE_INT : TYPE_BIGINT;
}

/* The sign belongs to the literal, so that the least INT is an INT. */
static const Expr *parse_number(Parser *parser)
{
    const char *sign = parser_accept(parser, "-") ? "-" : "";
    const Text written = parser->token++->text;
    char *number =
        arena_printf(parser->arena, parser->error, "%s%.*s", sign, TEXT_ARGUMENT(written));
    if (!number) return NULL;
    Text digits = text_of(number);
    const TypeId id = take_number_type(&digits);
    number[digits.length] = '\0';
    const Type *type = id == TYPE_DECIMAL ? decimal_type_of(parser, number) : type_of(id);
    const Expr *literal = literal_of(parser, digits, type, ERROR_INVALID_NUMERIC_LITERAL_RANGE);
    if (literal && type_is_floating(type) && isinf(vector_double(literal->literal, 0))) {
        return fail_literal(parser, ERROR_INVALID_NUMERIC_LITERAL_RANGE, digits,
                            type_name(type).text);
    }
    return literal;
}

static const Expr *binary_literal(Parser *parser, Text digits)
{
    if (strspn(digits.data, "0123456789abcdefABCDEF") != digits.length) {
        return fail_literal(parser, ERROR_INVALID_TYPED_LITERAL, digits, "binary");
    }
    const Expr *text = expr_string(parser->context, digits);
    const Expr *bytes = expr_call(parser->context, "unhex", EXPRS(text));
    return bytes ? expr_literal(parser->context, evaluate_constant(parser->context, bytes)) : NULL;
}

/* `2 days 3 hours` */
static const Expr *interval_of_amounts(Parser *parser, Text text, ErrorClass error_class)
{
    IntervalAmounts amounts;
    const bool is_valid = parse_interval_amounts(text, &amounts);
    const Int128 micros = (Int128)amounts.sum.days * MICROS_PER_DAY + amounts.sum.micros;
    if (!is_valid || micros != (int64_t)micros) {
        return fail_literal(parser, error_class, text, "interval");
    }
    if (amounts.first <= UNIT_MONTH && amounts.last > UNIT_MONTH) {
        error_set(parser->error, ERROR_UNSUPPORTED_FEATURE,
                  "an interval cannot mix years or months with days or less");
        error_hint(parser->error, "make_interval can");
        error_locate(parser->error, parser->context->sql_position);
        return NULL;
    }
    const Type *type = type_interval(amounts.first, amounts.last, parser->arena, parser->error);
    return type ? expr_integer(parser->context, type, amounts.sum.months + micros) : NULL;
}

/* The same, where the amounts stand in the statement, each perhaps in quotes. */
static const Expr *parse_amounts(Parser *parser)
{
    Buffer *text = buffer_create(parser->arena, parser->error);
    if (!text) return NULL;
    while (amount_at(parser->token)) {
        const Token *unit = parser->token + (parser->token->kind == TOKEN_SYMBOL ? 2 : 1);
        for (; parser->token <= unit; parser->token++) {
            const Text word = parser->token->text;
            const size_t quote = parser->token->kind == TOKEN_STRING;
            buffer_append_text(text, text_slice(word, quote, word.length - quote));
            buffer_append_byte(text, ' ');
        }
    }
    TRY_OR_NULL(buffer_check(text, parser->error));
    return interval_of_amounts(parser, text_trim(buffer_text(text)), ERROR_INVALID_INTERVAL_FORMAT);
}

static const Expr *parse_interval(Parser *parser)
{
    const Token *first = parser->token;
    const Token *amount = first + (first->kind == TOKEN_SYMBOL);
    const bool has_unit = amount_at(first);
    if (has_unit && (amount->kind != TOKEN_STRING || !phrase_at(amount + 2, "TO"))) {
        return parse_amounts(parser);
    }
    parser->token = amount;
    Text text;
    TRY_OR_NULL(parse_string(parser, &text));
    if (!has_unit) return interval_of_amounts(parser, text, ERROR_INVALID_TYPED_LITERAL);
    const Expr *literal =
        literal_of(parser, text, parse_interval_units(parser), ERROR_INVALID_INTERVAL_FORMAT);
    return phrase_at(first, "-") ? expr_call(parser->context, "negative", EXPRS(literal)) : literal;
}

/* As a cast reads it, which takes words such as 'today' too. */
static const Expr *moment_literal(Parser *parser, Text text, const Type *type)
{
    ExprContext *context = parser->context;
    const Expr *cast = expr_cast(context, expr_string(context, text), type, CAST_TRY);
    const Vector *moment = cast ? evaluate_constant(context, cast) : NULL;
    if (moment && vector_is_null(moment, 0))
        return fail_literal(parser, ERROR_INVALID_TYPED_LITERAL, text, type_name(type).text);
    return expr_literal(context, moment);
}

const Expr *parse_literal(Parser *parser)
{
    ExprContext *context = parser->context;
    context->sql_position = parser_position(parser);
    if (parser->token->kind == TOKEN_NUMBER || parser_at(parser, "-")) return parse_number(parser);
    if (parser_accept(parser, "NULL")) return expr_null(context, type_of(TYPE_VOID));
    if (parser_accept(parser, "TRUE")) return expr_boolean(context, true);
    if (parser_accept(parser, "FALSE")) return expr_boolean(context, false);
    if (parser_accept(parser, "INTERVAL")) return parse_interval(parser);

    const Type *type = type_of(TYPE_STRING);
    if (parser->token->kind == TOKEN_WORD) {
        type = parser_accept(parser, "X") ? type_of(TYPE_BINARY) : parse_type(parser);
    }
    Text text;
    if (!type || parse_string(parser, &text) != STATUS_OK) return NULL;
    if (type->id == TYPE_STRING) return expr_string(context, text);
    if (type->id == TYPE_BINARY) return binary_literal(parser, text);
    return moment_literal(parser, text, type);
}
