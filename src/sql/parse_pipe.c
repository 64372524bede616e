/* parse_pipe.c: the steps after `|>`, each of which is spelled out as a query over the one before.
 */
#include "sql/parser.h"

static Node *star_of(Relation *query)
{
    return (Node *)query->select.items.items[0];
}

/* `name = value, ...`, where a value sees the assignments before it. */
static const Relation *parse_set_step(Parser *parser, const Relation *input)
{
    do {
        Relation *query = parser_select_all(parser, input);
        if (!query) return NULL;
        Node *star = star_of(query);
        Name name;
        TRY_OR_NULL(parse_name(parser, &name));
        TRY_OR_NULL(LIST_APPEND(parser->arena, parser->error, &star->excluded, name));
        TRY_OR_NULL(parser_expect(parser, "="));
        if (!(star->replacement = parse_expression(parser))) return NULL;
        input = query;
    } while (parser_accept(parser, ","));
    return input;
}

static Status parse_select_step(Parser *parser, Relation *query)
{
    query->select.items.count = 0;
    TRY(parse_select_list(parser, query));
    return parse_window_clause(parser, &query->select.windows);
}

static Status parse_extend_step(Parser *parser, Relation *query)
{
    return parse_named_expressions(parser, &query->select.items);
}

static Status parse_drop_step(Parser *parser, Relation *query)
{
    return parse_excluded(parser, star_of(query));
}

static Status parse_where_step(Parser *parser, Relation *query)
{
    NEED(query->select.where = parse_expression(parser));
    return STATUS_OK;
}

static Status parse_aggregate_step(Parser *parser, Relation *query)
{
    query->select.pipe = PIPE_AGGREGATE;
    query->select.items.count = 0;
    if (!parser_at(parser, "GROUP BY")) TRY(parse_named_expressions(parser, &query->select.items));
    return parse_group_by(parser, query);
}

const Relation *parse_pipe_step(Parser *parser, const Relation *input)
{
    static const struct {
        const char *word;
        Status (*parse)(Parser *parser, Relation *query);
    } selects[] = {
        {"SELECT", parse_select_step},       {"EXTEND", parse_extend_step},
        {"DROP", parse_drop_step},           {"WHERE", parse_where_step},
        {"AGGREGATE", parse_aggregate_step},
    };
    for (size_t i = 0; i < COUNT_OF(selects); i++) {
        if (!parser_accept(parser, selects[i].word)) continue;
        Relation *query = parser_select_all(parser, input);
        return query && selects[i].parse(parser, query) == STATUS_OK ? query : NULL;
    }
    if (parser_accept(parser, "SET")) return parse_set_step(parser, input);
    if (parser_at(parser, "AS")) return parse_table_alias(parser, input);
    if (parser_at(parser, "PIVOT") || parser_at(parser, "UNPIVOT"))
        return parse_pivot(parser, input);
    const Relation *step = parse_sample(parser, input);
    if (step == input) step = parse_join(parser, input);
    if (step == input) step = parse_set_operations(parser, input, false);
    if (step == input) step = parse_order(parser, input);
    if (step != input) return step;
    parser_fail_expected(parser, "a step such as SELECT, WHERE or AGGREGATE");
    return NULL;
}
