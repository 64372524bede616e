/* parse_type.c: the names of types, and the definitions of fields. */
#include "format/json/json.h"
#include "sql/parser.h"

#include <inttypes.h>

/* A type, and its spelling with the CHAR and VARCHAR that the type itself does not keep. */
typedef struct {
    Buffer text;
    bool has_length_limit;
    bool notes_fields; /* Each field of a struct gets its own part of the spelling. */
} Spelling;

static const Type *parse_spelled_type(Parser *parser, Spelling *spelling);

static const Type *accept_simple_type(Parser *parser)
{
    static const struct {
        const char *name;
        TypeId id;
    } names[] = {
        {"VOID", TYPE_VOID},
        {"BOOLEAN", TYPE_BOOLEAN},
        {"TINYINT", TYPE_TINYINT},
        {"BYTE", TYPE_TINYINT},
        {"SMALLINT", TYPE_SMALLINT},
        {"SHORT", TYPE_SMALLINT},
        {"INT", TYPE_INT},
        {"INTEGER", TYPE_INT},
        {"BIGINT", TYPE_BIGINT},
        {"LONG", TYPE_BIGINT},
        {"FLOAT", TYPE_FLOAT},
        {"REAL", TYPE_FLOAT},
        {"DOUBLE", TYPE_DOUBLE},
        {"DATE", TYPE_DATE},
        {"TIMESTAMP WITHOUT TIME ZONE", TYPE_TIMESTAMP_NTZ},
        {"TIMESTAMP", TYPE_TIMESTAMP},
        {"TIMESTAMP_LTZ", TYPE_TIMESTAMP},
        {"TIMESTAMP_NTZ", TYPE_TIMESTAMP_NTZ},
        {"STRING", TYPE_STRING},
        {"BINARY", TYPE_BINARY},
        {"VARIANT", TYPE_VARIANT},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (parser_accept(parser, names[i].name)) return type_of(names[i].id);
    }
    return NULL;
}

static Status parse_decimal_digits(Parser *parser, int64_t *precision, int64_t *scale)
{
    if (!parser_accept(parser, "(")) return STATUS_OK;
    const int32_t position = parser_position(parser);
    TRY(parse_count(parser, precision));
    if (parser_accept(parser, ",")) TRY(parse_count(parser, scale));
    if (*precision > DECIMAL_MAX_PRECISION) {
        return PARSER_FAIL(parser, position, ERROR_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION,
                           "a decimal has at most %d digits", DECIMAL_MAX_PRECISION);
    }
    if (*precision == 0 || *scale > *precision) {
        return PARSER_FAIL(parser, position, ERROR_UNSUPPORTED_DATATYPE,
                           "a decimal needs a precision of at least 1, and at least its scale");
    }
    return parser_expect(parser, ")");
}

static Status parse_length_limit(Parser *parser, const char *name, Spelling *spelling)
{
    if (!parser_accept(parser, "(")) {
        return PARSER_FAIL(parser, parser_position(parser), ERROR_DATATYPE_MISSING_SIZE,
                           "the type %s needs a length, as in %s(10)", name, name);
    }
    int64_t length = 0;
    TRY(parse_count(parser, &length));
    buffer_printf(&spelling->text, "%s(%d)", name, (int)MIN(length, INT32_MAX));
    spelling->has_length_limit = true;
    return parser_expect(parser, ")");
}

static const char *const unit_names[] = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", NULL};

static Status parse_interval_unit(Parser *parser, IntervalUnit *out)
{
    for (size_t i = 0; unit_names[i]; i++) {
        *out = (IntervalUnit)i;
        if (parser_accept(parser, unit_names[i])) return STATUS_OK;
    }
    return parser_fail_expected(parser, "YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
}

const Type *parse_interval_units(Parser *parser)
{
    IntervalUnit first;
    TRY_OR_NULL(parse_interval_unit(parser, &first));
    IntervalUnit last = first;
    if (parser_accept(parser, "TO")) {
        TRY_OR_NULL(parse_interval_unit(parser, &last));
        if (last <= first || (first <= UNIT_MONTH) != (last <= UNIT_MONTH)) {
            parser->token--;
            parser_fail_expected(parser, "a smaller unit of the same kind");
            return NULL;
        }
    }
    return type_interval(first, last, parser->arena, parser->error);
}

Status parser_set_metadata(Parser *parser, Field *field, const char *key, Text value)
{
    Buffer json = {.memory = parser->arena->memory};
    json_write_string(&json, value);
    return properties_set(&field->metadata, key, buffer_finish(&json, parser->arena, parser->error),
                          parser->arena, parser->error);
}

Status parse_stored_expression(Parser *parser, Field *field, const char *key)
{
    const Token *first = parser->token;
    NEED(parse_expression(parser));
    const char *sql = parser_saved_text(parser, first);
    NEED(sql);
    return parser_set_metadata(parser, field, key, text_of(sql));
}

static Status parse_identity_number(Parser *parser, int64_t *out)
{
    const int32_t position = parser_position(parser);
    parser_accept(parser, "+");
    const Expr *literal = parser_at_literal(parser) ? parse_literal(parser) : NULL;
    if (!literal || !type_is_integer(literal->type))
        return PARSER_FAIL(parser, position, ERROR_PARSE_SYNTAX_ERROR, "expected a whole number");
    *out = (int64_t)vector_integer(literal->literal, 0);
    return STATUS_OK;
}

/* `[(START WITH 1 INCREMENT BY 1)]` */
static Status parse_identity(Parser *parser, bool allows_values, Field *field)
{
    static const struct {
        const char *phrase, *key;
    } options[] = {{"START WITH", "delta.identity.start"}, {"INCREMENT BY", "delta.identity.step"}};
    int64_t numbers[] = {1, 1};
    bool is_given[] = {false, false};
    for (bool is_open = parser_accept(parser, "("); is_open && !parser_accept(parser, ")");) {
        const size_t i = parser_at(parser, options[1].phrase);
        if (is_given[i] || !parser_accept(parser, options[i].phrase))
            return parser_fail_expected(parser, "START WITH or INCREMENT BY, once each");
        is_given[i] = true;
        TRY(parse_identity_number(parser, &numbers[i]));
    }
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        TRY(properties_set(&field->metadata, options[i].key,
                           arena_printf(parser->arena, parser->error, "%" PRId64, numbers[i]),
                           parser->arena, parser->error));
    }
    return properties_set(&field->metadata, "delta.identity.allowExplicitInsert",
                          allows_values ? "true" : "false", parser->arena, parser->error);
}

/* Where a column's value comes from if a row has none. */
static Status parse_value_source(Parser *parser, Field *field)
{
    if (parser_accept(parser, "DEFAULT"))
        return parse_stored_expression(parser, field, DEFAULT_KEY);
    if (parser_accept(parser, "GENERATED BY DEFAULT AS IDENTITY"))
        return parse_identity(parser, true, field);
    TRY(parser_expect(parser, "GENERATED ALWAYS AS"));
    if (parser_accept(parser, "IDENTITY")) return parse_identity(parser, false, field);
    TRY(parser_expect(parser, "("));
    TRY(parse_stored_expression(parser, field, GENERATION_KEY));
    return parser_expect(parser, ")");
}

static Status parse_spelled_field(Parser *parser, Spelling *spelling, Field *field)
{
    *field = (Field){0};
    NEED(field->name = parse_identifier(parser));
    parser_accept(parser, ":");
    const bool is_nested = spelling->text.length > 0;
    if (is_nested) {
        sql_quote_name(field->name, &spelling->text);
        buffer_append_byte(&spelling->text, ':');
    }
    const size_t start = spelling->text.length;
    const bool had_limit = spelling->has_length_limit;
    spelling->has_length_limit = false;
    NEED(field->type = parse_spelled_type(parser, spelling));
    TRY(buffer_check(&spelling->text, parser->error));
    if (spelling->has_length_limit && (!is_nested || spelling->notes_fields)) {
        const Text spelled = text_slice(buffer_text(&spelling->text), start, spelling->text.length);
        TRY(parser_set_metadata(parser, field, CHAR_TYPE_KEY, spelled));
    }
    spelling->has_length_limit |= had_limit;
    static const char *const unsupported[] = {"PRIMARY KEY", "UNIQUE",     "CHECK",
                                              "CONSTRAINT",  "REFERENCES", NULL};
    for (bool has_source = false;;) {
        Text comment;
        if (parser_accept(parser, "NOT NULL")) {
            field->not_null = true;
        } else if (parser_accept(parser, "COMMENT")) {
            TRY(parse_string(parser, &comment));
            TRY(parser_set_metadata(parser, field, "comment", comment));
        } else if (!is_nested && !has_source &&
                   (parser_at(parser, "DEFAULT") || parser_at(parser, "GENERATED"))) {
            has_source = true;
            TRY(parse_value_source(parser, field));
        } else {
            return parser_refuse(parser, unsupported);
        }
    }
}

static const Type *parse_struct_fields(Parser *parser, Spelling *spelling)
{
    FieldList fields = {0};
    while (!parser_at(parser, ">") && (fields.count == 0 || parser_accept(parser, ","))) {
        if (fields.count) buffer_append_byte(&spelling->text, ',');
        Field field;
        TRY_OR_NULL(parse_spelled_field(parser, spelling, &field));
        TRY_OR_NULL(LIST_APPEND(parser->arena, parser->error, &fields, field));
    }
    return type_nested(TYPE_STRUCT, fields.items, fields.count, parser->arena, parser->error);
}

static Status open_nested_type(Parser *parser, const char *name, Spelling *spelling)
{
    if (!parser_accept(parser, "<")) {
        return PARSER_FAIL(parser, parser_position(parser), ERROR_INCOMPLETE_TYPE_DEFINITION,
                           "the type %s needs its parts in angle brackets, as in ARRAY<INT>", name);
    }
    buffer_printf(&spelling->text, "%s<", name);
    /* Each level counts thrice, so that no type can pass TYPE_MAX_DEPTH. */
    _Static_assert(PARSER_MAX_DEPTH / 3 < TYPE_MAX_DEPTH, "types nest too deep");
    parser->depth += 2;
    return parser_descend(parser);
}

static const Type *parse_nested_type(Parser *parser, Spelling *spelling)
{
    const Type *type = NULL;
    if (parser_accept(parser, "ARRAY")) {
        TRY_OR_NULL(open_nested_type(parser, "array", spelling));
        type = type_array(parse_spelled_type(parser, spelling), parser->arena, parser->error);
    } else if (parser_accept(parser, "MAP")) {
        TRY_OR_NULL(open_nested_type(parser, "map", spelling));
        const Type *key = parse_spelled_type(parser, spelling);
        if (!key || parser_expect(parser, ",") != STATUS_OK) return NULL;
        buffer_append_byte(&spelling->text, ',');
        type = type_map(key, parse_spelled_type(parser, spelling), parser->arena, parser->error);
    } else if (parser_accept(parser, "STRUCT")) {
        TRY_OR_NULL(open_nested_type(parser, "struct", spelling));
        type = parse_struct_fields(parser, spelling);
    } else if (parser_at_identifier(parser)) {
        error_set(parser->error, ERROR_UNSUPPORTED_DATATYPE, "the type %.*s is not supported",
                  TEXT_ARGUMENT(parser->token->text));
        error_locate(parser->error, parser_position(parser));
    } else {
        parser_fail_expected(parser, "a type");
    }
    if (!type || parser_expect(parser, ">") != STATUS_OK) return NULL;
    parser->depth -= 3;
    buffer_append_byte(&spelling->text, '>');
    return type;
}

static const Type *parse_spelled_type(Parser *parser, Spelling *spelling)
{
    const bool is_varying = parser_accept(parser, "VARCHAR");
    if (is_varying || parser_accept(parser, "CHAR") || parser_accept(parser, "CHARACTER")) {
        TRY_OR_NULL(parse_length_limit(parser, is_varying ? "varchar" : "char", spelling));
        return type_of(TYPE_STRING);
    }
    const Type *type;
    if (parser_accept(parser, "DECIMAL") || parser_accept(parser, "DEC") ||
        parser_accept(parser, "NUMERIC")) {
        int64_t precision = 10;
        int64_t scale = 0;
        TRY_OR_NULL(parse_decimal_digits(parser, &precision, &scale));
        type = type_decimal((int)precision, (int)scale, parser->arena, parser->error);
    } else if (parser_accept(parser, "INTERVAL")) {
        const bool has_unit = parser_at_any(parser, unit_names);
        type = has_unit ? parse_interval_units(parser) : type_of(TYPE_INTERVAL_CALENDAR);
    } else if (!(type = accept_simple_type(parser))) {
        return parse_nested_type(parser, spelling);
    }
    if (type) type_format(type, &spelling->text);
    return type;
}

const Type *parse_noted_type(Parser *parser, bool notes_fields)
{
    Spelling spelling = {.text = {.memory = parser->arena->memory}, .notes_fields = notes_fields};
    const Type *type = parse_spelled_type(parser, &spelling);
    buffer_release(&spelling.text);
    return type;
}

const Type *parse_type(Parser *parser)
{
    return parse_noted_type(parser, false);
}

Status parse_field(Parser *parser, Field *out)
{
    Spelling spelling = {.text = {.memory = parser->arena->memory}};
    const Status status = parse_spelled_field(parser, &spelling, out);
    buffer_release(&spelling.text);
    return status;
}
