/* parse_from.c: what stands in FROM: tables and their versions, samples, aliases and joins. */
#include "column/value_text.h"
#include "sql/parser.h"

#include <stdio.h>

static const Node *divided(Parser *parser, const Node *dividend, const Node *divisor)
{
    Node *quotient =
        parser_operation(parser, NODE_CALL, parser_position(parser), 2, dividend, divisor);
    if (quotient) quotient->text = "/";
    return quotient;
}

const Relation *parse_sample(Parser *parser, const Relation *input)
{
    if (!input || !parser_accept(parser, "TABLESAMPLE (")) return input;
    Relation *sample = parser_relation(parser, RELATION_SAMPLE, input);
    const bool is_bucket = parser_accept(parser, "BUCKET");
    const Node *amount = sample ? parse_expression(parser) : NULL;
    if (!amount) return NULL;
    if (is_bucket) {
        TRY_OR_NULL(parser_expect(parser, "OUT OF"));
        sample->sample.fraction = divided(parser, amount, parse_expression(parser));
    } else if (parser_accept(parser, "ROWS")) {
        sample->kind = RELATION_ORDER;
        sample->order.limit = amount;
    } else {
        TRY_OR_NULL(parser_expect(parser, "PERCENT"));
        const Expr *hundred = expr_integer(parser->context, type_of(TYPE_INT), 100);
        sample->sample.fraction =
            divided(parser, amount, parser_literal_node(parser, amount->position, hundred));
    }
    if (sample->kind == RELATION_SAMPLE && !sample->sample.fraction) return NULL;
    TRY_OR_NULL(parser_expect(parser, ")"));
    if (!parser_accept(parser, "REPEATABLE (")) return sample;
    const Node *seed = parse_expression(parser);
    if (sample->kind == RELATION_SAMPLE) sample->sample.seed = seed;
    return seed && parser_expect(parser, ")") == STATUS_OK ? sample : NULL;
}

const Relation *parse_table_alias(Parser *parser, const Relation *input)
{
    const char *name = NULL;
    if (!input) return NULL;
    TRY_OR_NULL(parse_alias(parser, &name));
    if (!name) return input;
    Relation *relation = parser_relation(parser, RELATION_ALIAS, input);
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

const Relation *parse_table(Parser *parser)
{
    Relation *table = parser_relation(parser, RELATION_TABLE, NULL);
    if (!table) return NULL;
    TRY_OR_NULL(parse_table_name(parser, &table->table.name, &table->table.as_of));
    TRY_OR_NULL(parse_time_travel(parser, &table->table.as_of));
    return table;
}

const Relation *parse_values(Parser *parser)
{
    Relation *values = parser_relation(parser, RELATION_VALUES, NULL);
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
        if (source) source = parser_relation(parser, RELATION_ALIAS, source);
    } else if (parser_at_any(parser, commands) ||
               (parser_at(parser, "LIST") && parser->token[1].kind == TOKEN_STRING)) {
        Relation *command = parser_relation(parser, RELATION_STATEMENT, NULL);
        source = command && (command->statement = parse_statement(parser)) ? command : NULL;
    } else {
        source = parse_from(parser);
    }
    parser->depth--;
    return source && parser_expect(parser, ")") == STATUS_OK ? source : NULL;
}

const Relation *parse_table_source(Parser *parser)
{
    const Relation *source;
    if (parser_at_stream(parser)) {
        source = parse_stream(parser);
    } else if (parser_accept(parser, "(")) {
        source = parse_parenthesized_source(parser);
    } else if (parser_accept(parser, "VALUES")) {
        source = parse_values(parser);
    } else if (parser_at_call(parser)) {
        Relation *function = parser_relation(parser, RELATION_FUNCTION, NULL);
        source = function && (function->function = parse_call(parser)) ? function : NULL;
    } else {
        source = parse_table(parser);
    }
    return parse_table_alias(parser, parse_watermark(parser, parse_sample(parser, source)));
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

static Status parse_join_side(Parser *parser, Relation *join)
{
    join->join.lateral = parser_accept(parser, "LATERAL");
    NEED(join->right = parse_table_source(parser));
    if (!join->join.lateral || join->join.kind <= JOIN_LEFT) return STATUS_OK;
    return PARSER_FAIL(parser, join->position, ERROR_INVALID_LATERAL_JOIN_TYPE,
                       "only an inner or a left join can be LATERAL");
}

const Relation *parse_join(Parser *parser, const Relation *left)
{
    const bool natural = parser_accept(parser, "NATURAL");
    if (natural && parser_at(parser, "CROSS")) {
        error_set(parser->error, ERROR_INCOMPATIBLE_JOIN_TYPES, "a CROSS JOIN cannot be NATURAL");
        error_locate(parser->error, parser_position(parser));
        return NULL;
    }
    JoinKind kind;
    if (!accept_join_kind(parser, &kind)) {
        if (!natural) return left;
        parser_fail_expected(parser, "JOIN");
        return NULL;
    }
    Relation *join = parser_relation(parser, RELATION_JOIN, left);
    if (!join) return NULL;
    join->join.kind = kind;
    join->join.natural = natural;
    TRY_OR_NULL(parse_join_side(parser, join));
    if (!natural && parser_accept(parser, "ON")) {
        if (!(join->join.condition = parse_expression(parser))) return NULL;
    } else if (!natural && parser_accept(parser, "USING")) {
        TRY_OR_NULL(parse_identifier_list(parser, &join->join.using_columns));
    }
    return join;
}

/* `[OUTER] generator(...) [table] [[AS] column, ...]`, which is a lateral join. */
static const Relation *parse_lateral_view(Parser *parser, const Relation *left)
{
    Relation *join = parser_relation(parser, RELATION_JOIN, left);
    Relation *function = parser_relation(parser, RELATION_FUNCTION, NULL);
    Relation *alias = parser_relation(parser, RELATION_ALIAS, function);
    if (!join || !function || !alias) return NULL;
    join->right = alias;
    join->join.lateral = true;
    join->join.kind = parser_accept(parser, "OUTER") ? JOIN_LEFT : JOIN_INNER;
    if (!(function->function = parse_call(parser))) return NULL;
    if (!parser_at(parser, "AS")) TRY_OR_NULL(parse_alias(parser, &alias->alias.name));
    const char *column = NULL;
    TRY_OR_NULL(parse_alias(parser, &column));
    while (column) {
        TRY_OR_NULL(LIST_APPEND(parser->arena, parser->error, &alias->alias.columns, column));
        column = NULL;
        if (parser_accept(parser, ",") && !(column = parse_identifier(parser))) return NULL;
    }
    return join;
}

/* As in Spark, a comma binds as tightly as JOIN: `a, b JOIN c` is `(a, b) JOIN c`. */
const Relation *parse_from(Parser *parser)
{
    if (!parser_at(parser, "LATERAL VIEW")) parser_accept(parser, "LATERAL");
    const Relation *relation = parse_table_source(parser);
    for (const Relation *left = NULL; relation && relation != left;) {
        left = relation;
        if (parser_accept(parser, ",")) {
            Relation *product = parser_relation(parser, RELATION_JOIN, left);
            relation = product && parse_join_side(parser, product) == STATUS_OK ? product : NULL;
        } else if (parser_accept(parser, "LATERAL VIEW")) {
            relation = parse_lateral_view(parser, left);
        } else if (parser_at(parser, "PIVOT") || parser_at(parser, "UNPIVOT")) {
            relation = parse_pivot(parser, left);
        } else {
            relation = parse_join(parser, left);
        }
    }
    return relation;
}
