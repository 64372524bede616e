/* parse_analytic.c: GROUP BY with its sets, windows, PIVOT and UNPIVOT. */
#include "sql/parser.h"

static const Node *parse_group(Parser *parser, bool takes_alias);

/* After the opening parenthesis. */
static const Node *parse_sets(Parser *parser, NodeKind kind)
{
    Node *node = parser_node(parser, kind, parser_position(parser));
    if (!node) return NULL;
    TRY_OR_NULL(parser_descend(parser));
    do {
        TRY_OR_NULL(parser_add_argument(parser, node, parse_group(parser, false)));
    } while (parser_accept(parser, ","));
    parser->depth--;
    return parser_expect(parser, ")") == STATUS_OK ? node : NULL;
}

static const Node *parse_group(Parser *parser, bool takes_alias)
{
    if (parser_accept(parser, "ROLLUP (")) return parse_sets(parser, NODE_ROLLUP);
    if (parser_accept(parser, "CUBE (")) return parse_sets(parser, NODE_CUBE);
    if (parser_accept(parser, "GROUPING SETS (")) return parse_sets(parser, NODE_GROUPING_SETS);
    if (parser_accept(parser, "( )")) return parser_node(parser, NODE_ROW, parser_position(parser));
    return takes_alias ? parse_named_expression(parser) : parse_expression(parser);
}

/* Hive's `a, b GROUPING SETS (...)` only lists the keys first, which numbers them. */
static Status parse_hive_sets(Parser *parser, NodeList *groups)
{
    Node *sets = (Node *)parse_sets(parser, NODE_GROUPING_SETS);
    NEED(sets);
    sets->listed_keys = *groups;
    *groups = (NodeList){0};
    return LIST_APPEND(parser->arena, parser->error, groups, sets);
}

Status parse_group_by(Parser *parser, Relation *query)
{
    if (!parser_accept(parser, "GROUP BY")) return STATUS_OK;
    NodeList *groups = &query->select.group_by;
    do {
        const Node *group = parse_group(parser, query->select.pipe == PIPE_AGGREGATE);
        NEED(group);
        TRY(LIST_APPEND(parser->arena, parser->error, groups, group));
    } while (parser_accept(parser, ","));
    if (parser_accept(parser, "GROUPING SETS (")) return parse_hive_sets(parser, groups);
    const bool is_cube = parser_accept(parser, "WITH CUBE");
    if (!is_cube && !parser_accept(parser, "WITH ROLLUP")) return STATUS_OK;
    Node *all = parser_node(parser, is_cube ? NODE_CUBE : NODE_ROLLUP, groups->items[0]->position);
    NEED(all);
    all->arguments = *groups;
    *groups = (NodeList){0};
    return LIST_APPEND(parser->arena, parser->error, groups, all);
}

static Status parse_edge(Parser *parser, WindowSpec *window, int side)
{
    EdgeKind *edge = &window->edges[side];
    if (parser_accept(parser, "CURRENT ROW")) {
        *edge = EDGE_CURRENT_ROW;
    } else if (parser_accept(parser, "UNBOUNDED PRECEDING")) {
        *edge = EDGE_UNBOUNDED_PRECEDING;
    } else if (parser_accept(parser, "UNBOUNDED FOLLOWING")) {
        *edge = EDGE_UNBOUNDED_FOLLOWING;
    } else {
        NEED(window->distances[side] = parse_value_expression(parser));
        *edge = parser_accept(parser, "PRECEDING") ? EDGE_PRECEDING : EDGE_FOLLOWING;
        if (*edge == EDGE_FOLLOWING) TRY(parser_expect(parser, "FOLLOWING"));
    }
    return STATUS_OK;
}

static Status parse_frame(Parser *parser, WindowSpec *window)
{
    if (parser_accept(parser, "ROWS")) {
        window->frame = FRAME_ROWS;
    } else if (parser_accept(parser, "RANGE")) {
        window->frame = FRAME_RANGE;
    } else {
        return STATUS_OK;
    }
    const bool has_end = parser_accept(parser, "BETWEEN");
    TRY(parse_edge(parser, window, 0));
    window->edges[1] = EDGE_CURRENT_ROW;
    if (!has_end) return STATUS_OK;
    TRY(parser_expect(parser, "AND"));
    return parse_edge(parser, window, 1);
}

WindowSpec *parse_window(Parser *parser)
{
    static const char *const parts[] = {"PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY", "ORDER BY",
                                        "SORT BY",      "ROWS",          "RANGE",      NULL};
    WindowSpec *window = ARENA_NEW(parser->arena, WindowSpec, 1, parser->error);
    if (!window) return NULL;
    window->position = parser_position(parser);
    if (!parser_accept(parser, "("))
        return (window->base = parse_identifier(parser)) ? window : NULL;
    if (parser_at_identifier(parser) && !parser_at_any(parser, parts) &&
        !(window->base = parse_identifier(parser))) {
        return NULL;
    }
    if (parser_accept(parser, "PARTITION BY") || parser_accept(parser, "DISTRIBUTE BY") ||
        parser_accept(parser, "CLUSTER BY")) {
        TRY_OR_NULL(parse_expression_list(parser, &window->partition));
    }
    if (parser_accept(parser, "ORDER BY") || parser_accept(parser, "SORT BY"))
        TRY_OR_NULL(parse_sort_items(parser, &window->order));
    TRY_OR_NULL(parse_frame(parser, window));
    return parser_expect(parser, ")") == STATUS_OK ? window : NULL;
}

Status parse_window_clause(Parser *parser, WindowSpecs *out)
{
    if (!parser_accept(parser, "WINDOW")) return STATUS_OK;
    do {
        const char *name = parse_identifier(parser);
        NEED(name);
        for (uint32_t i = 0; i < out->count; i++) {
            if (!name_equal(out->items[i]->name, name)) continue;
            return PARSER_FAIL(parser, parser_position(parser), ERROR_INVALID_SQL_SYNTAX,
                               "the window `%s` is defined twice", name);
        }
        TRY(parser_expect(parser, "AS"));
        WindowSpec *window = parse_window(parser);
        NEED(window);
        window->name = name;
        TRY(LIST_APPEND(parser->arena, parser->error, out, window));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

/* `name` or `(name, ...)`, as a row. */
static Node *parse_column_group(Parser *parser)
{
    Node *group = parser_node(parser, NODE_ROW, parser_position(parser));
    const bool is_list = parser_accept(parser, "(");
    do {
        Node *column = parser_node(parser, NODE_NAME, parser_position(parser));
        if (!group || !column) return NULL;
        TRY_OR_NULL(parse_name(parser, &column->name));
        TRY_OR_NULL(parser_add_argument(parser, group, column));
    } while (is_list && parser_accept(parser, ","));
    return !is_list || parser_expect(parser, ")") == STATUS_OK ? group : NULL;
}

/* `aggregate, ... FOR columns IN (value, ...` */
static Status parse_pivot_body(Parser *parser, Relation *pivot)
{
    TRY(parser_expect(parser, "("));
    TRY(parse_named_expressions(parser, &pivot->pivot.aggregates));
    TRY(parser_expect(parser, "FOR"));
    const Node *columns = parse_column_group(parser);
    NEED(columns);
    pivot->pivot.column = columns->arguments.count == 1 ? columns->arguments.items[0] : columns;
    TRY(parser_expect(parser, "IN ("));
    return parse_named_expressions(parser, &pivot->pivot.values);
}

/* `values FOR label IN (columns [AS name], ...` */
static Status parse_unpivot_body(Parser *parser, Relation *unpivot)
{
    if (!parser_accept(parser, "EXCLUDE NULLS"))
        unpivot->unpivot.includes_nulls = parser_accept(parser, "INCLUDE NULLS");
    TRY(parser_expect(parser, "("));
    const Node *values = parse_column_group(parser);
    NEED(values);
    for (uint32_t i = 0; i < values->arguments.count; i++) {
        TRY(LIST_APPEND(parser->arena, parser->error, &unpivot->unpivot.value_names,
                        name_last(&values->arguments.items[i]->name)));
    }
    TRY(parser_expect(parser, "FOR"));
    NEED(unpivot->unpivot.label_name = parse_identifier(parser));
    TRY(parser_expect(parser, "IN ("));
    do {
        Node *group = parse_column_group(parser);
        NEED(group);
        TRY(parse_alias(parser, &group->alias));
        TRY(LIST_APPEND(parser->arena, parser->error, &unpivot->unpivot.groups, group));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

const Relation *parse_pivot(Parser *parser, const Relation *input)
{
    const bool is_pivot = parser_at(parser, "PIVOT");
    Relation *relation =
        parser_relation(parser, is_pivot ? RELATION_PIVOT : RELATION_UNPIVOT, input);
    if (!relation) return NULL;
    parser->token++;
    TRY_OR_NULL(is_pivot ? parse_pivot_body(parser, relation)
                         : parse_unpivot_body(parser, relation));
    TRY_OR_NULL(parser_expect(parser, ") )"));
    return parse_table_alias(parser, relation);
}
