/* bind_select.c: SELECT, with the ORDER BY that can see into it.
 *
 * Every clause is first bound against the columns of FROM. Only then is it known whether the query
 * aggregates, and the plan is stacked up: filter, time window, aggregation, HAVING, generators,
 * windows, QUALIFY, projection, DISTINCT, sort. */
#include "plan/bind_internal.h"
#include "plan/char_type.h"

typedef struct {
    Binder *binder;
    const Relation *query;
    Bound from;
    NamedColumns items;
    TimeWindow time_window;
    Grouping grouping;
    const Expr *having;
    LIST(Generated) generators;
    Windows windows;
    const Expr *qualify;
    SortKeyList keys;
} Select;

static Scope scope_of(Select *select, const char *clause)
{
    const bool may_aggregate = select->query->select.pipe != PIPE_ROWS;
    return (Scope){.columns = &select->from.columns,
                   .clause = clause,
                   .aliases = &select->items,
                   .grouping = may_aggregate ? &select->grouping : NULL,
                   .windows = &select->windows,
                   .time_window = &select->time_window};
}

/* A time window in GROUP BY gives all clauses a column, in the place of any other of its name. */
static Status name_time_window(Select *select)
{
    const NodeList *keys = &select->query->select.group_by;
    const Scope scope = scope_of(select, "GROUP BY");
    NamedColumns *columns = &select->from.columns;
    for (uint32_t i = 0; i < keys->count; i++) {
        if (!is_time_window(keys->items[i])) continue;
        const Expr *column = bind_expression(select->binder, &scope, keys->items[i]);
        NEED(column);
        for (uint32_t j = 0; j < columns->count; j++) {
            columns->items[j].is_hidden |= name_equal(columns->items[j].name, column->name);
        }
        return bind_add_columns(select->binder, columns, &(ExprList){&column, 1});
    }
    return STATUS_OK;
}

static Status bind_generator_item(Select *select, const Scope *scope, const Node *node,
                                  NamedColumns *earlier)
{
    Binder *binder = select->binder;
    Generated generated;
    TRY(bind_generator(binder, scope, node, &generated));
    TRY(LIST_APPEND(binder->planner.arena, binder->planner.error, &select->generators, generated));
    if (node->alias || node->aliases) TRY(bind_add_columns(binder, earlier, &generated.columns));
    return bind_add_columns(binder, &select->items, &generated.columns);
}

static Status bind_items(Select *select)
{
    enum { MAX_COLUMNS = 1 << 16 };
    Binder *binder = select->binder;
    const NodeList *nodes = &select->query->select.items;
    const PipeKind pipe = select->query->select.pipe;
    const bool has_late_filter = select->query->select.having || select->query->select.qualify;
    NamedColumns earlier = {0};
    Scope scope = scope_of(select, pipe == PIPE_ROWS ? "this step of a pipe" : "SELECT");
    scope.aliases = &earlier;
    for (uint32_t i = 0; i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        if (node->kind == NODE_STAR || is_generator(node)) {
            TRY(node->kind == NODE_STAR ? bind_star(binder, &scope, node, &select->items)
                                        : bind_generator_item(select, &scope, node, &earlier));
            continue;
        }
        NamedColumn item = {.value = bind_expression(binder, &scope, node)};
        NEED(item.name = derived_name(binder, node, item.value));
        if (pipe == PIPE_AGGREGATE && !grouping_is_used_by(&select->grouping, item.value)) {
            return BIND_FAIL(
                binder, node->position,
                ERROR_PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION,
                "this holds no aggregate; keys go after GROUP BY");
        }
        /* An alias is a second evaluation, which for rand() would be another value. */
        const bool may_be_named = node->alias && (i + 1 < nodes->count || has_late_filter);
        if (may_be_named) item.value = bind_once(binder, item.value);
        TRY(bind_add_column(binder, &select->items, item));
        if (may_be_named) TRY(bind_add_column(binder, &earlier, item));
    }
    if (select->items.count <= MAX_COLUMNS) return STATUS_OK;
    return BIND_FAIL(binder, select->query->position, ERROR_LIMIT_EXCEEDED,
                     "a query has more than %d columns", MAX_COLUMNS);
}

/* The columns that windows and generators give. */
static Status list_later_columns(Select *select, ExprList *out)
{
    for (uint32_t i = 0; i < select->generators.count; i++) {
        TRY(append_exprs(&select->binder->planner, out, &select->generators.items[i].columns));
    }
    return append_exprs(&select->binder->planner, out, &select->windows.columns);
}

/* `|> AGGREGATE` gives its keys first, under their aliases. */
static Status list_keys(Select *select, const KeyBinder *keys)
{
    const NodeList *nodes = &select->query->select.group_by;
    const Grouping *grouping = &select->grouping;
    NamedColumns items = {0};
    TRY(bind_add_columns(select->binder, &items, &grouping->key_columns));
    for (uint32_t i = 0; i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        if (!node->alias) continue;
        uint32_t place;
        TRY(bind_grouping_key(select->binder, keys, node, &place));
        if (place < items.count) items.items[place].name = node->alias;
    }
    items.names = NULL;
    for (uint32_t i = 0; i < select->items.count; i++) {
        TRY(bind_add_column(select->binder, &items, select->items.items[i]));
    }
    select->items = items;
    return STATUS_OK;
}

static Status bind_groups(Select *select)
{
    Binder *binder = select->binder;
    const Relation *query = select->query;
    const bool is_piped = query->select.pipe == PIPE_AGGREGATE;
    KeyBinder keys = {&select->grouping, scope_of(select, "GROUP BY"),
                      is_piped ? &select->from.columns : &select->items};
    keys.scope.grouping = NULL;
    keys.scope.windows = NULL;
    TRY(list_later_columns(select, &keys.later));
    TRY(bind_group_by(binder, &keys, &query->select.group_by));
    if (is_piped) TRY(list_keys(select, &keys));
    if (!query->select.having) return STATUS_OK;

    Scope scope = scope_of(select, "HAVING");
    scope.prefers_aliases = scope.keys_hide_aliases = true;
    scope.windows = NULL;
    NEED(select->having = bind_condition(binder, &scope, query->select.having));
    if (!uses_any(select->having, &keys.later)) return STATUS_OK;
    return BIND_FAIL(binder, query->select.having->position, ERROR_UNSUPPORTED_EXPR_FOR_OPERATOR,
                     "HAVING cannot name a window function or a generator; use QUALIFY");
}

static bool aggregates(const Select *select)
{
    const Grouping *grouping = &select->grouping;
    return select->query->select.group_by.count || grouping->calls.count || grouping->tests.count ||
           select->having;
}

static Status bind_clauses(Select *select, const Relation *order)
{
    Binder *binder = select->binder;
    const Relation *query = select->query;
    if (query->select.where) {
        const Scope scope = {&select->from.columns, "WHERE"};
        TRY(apply_condition(binder, &select->from.plan,
                            bind_condition(binder, &scope, query->select.where)));
    }
    TRY(name_time_window(select));
    TRY(bind_items(select));
    TRY(bind_groups(select));
    Scope scope = scope_of(select, "QUALIFY");
    if (query->select.qualify)
        NEED(select->qualify = bind_condition(binder, &scope, query->select.qualify));
    scope.clause = "ORDER BY";
    scope.prefers_aliases = true;
    if (!aggregates(select)) scope.grouping = NULL;
    return order ? bind_sort_keys(binder, &scope, &select->items, order, &select->keys) : STATUS_OK;
}

static Status lift(const Expr **place, void *state)
{
    Select *select = state;
    if (*place) NEED(*place = grouping_lift(select->binder, &select->grouping, *place));
    return STATUS_OK;
}

static Status add_aggregation(Select *select)
{
    NEED(select->from.plan = grouping_plan(select->binder, &select->grouping, select->from.plan));
    for (uint32_t i = 0; i < select->items.count; i++) {
        TRY(lift(&select->items.items[i].value, select));
    }
    for (uint32_t i = 0; i < select->generators.count; i++) {
        TRY(lift(&select->generators.items[i].generator.list, select));
    }
    for (uint32_t i = 0; i < select->windows.calls.count; i++) {
        TRY(window_visit_exprs(&select->windows.calls.items[i], lift, select));
    }
    for (uint32_t i = 0; i < select->keys.count; i++) {
        TRY(lift(&select->keys.items[i].value, select));
    }
    TRY(lift(&select->qualify, select));
    TRY(lift(&select->having, select));
    return select->having ? apply_condition(select->binder, &select->from.plan, select->having)
                          : STATUS_OK;
}

static Status add_generators(Select *select)
{
    for (uint32_t i = 0; i < select->generators.count; i++) {
        const Generated *generated = &select->generators.items[i];
        if (uses_any(generated->generator.list, &select->windows.columns)) {
            return BIND_FAIL(select->binder, generated->generator.list->sql_position,
                             ERROR_UNSUPPORTED_GENERATOR,
                             "a generator cannot name a window function");
        }
        TRY(generator_plan(select->binder, generated, &select->from.plan));
    }
    return STATUS_OK;
}

/* Restates a sort key over the results of the select list, so that nothing is computed twice. */
typedef struct {
    const Select *select;
    const NamedColumns *results;
    bool only_results;
} Reuse;

static const Expr *reuse_results(ExprContext *context, const Expr *expr, void *state)
{
    const Reuse *reuse = state;
    const NamedColumns *items = &reuse->select->items;
    for (uint32_t i = 0; i < items->count; i++) {
        const Expr *value = items->items[i].value;
        if (value == expr || (!expr_is_volatile(value) && expr_equal(value, expr))) {
            return reuse->results->items[i].value;
        }
    }
    if (!reuse->only_results || expr->kind != EXPR_COLUMN) return expr;
    error_set(context->error, ERROR_UNRESOLVED_COLUMN,
              "with DISTINCT, ORDER BY can use only what is selected, and `%s` is not", expr->name);
    error_locate(context->error, expr->sql_position);
    return NULL;
}

static Status add_projection(Select *select, bool distinct, Bound *out)
{
    Binder *binder = select->binder;
    Planner *planner = &binder->planner;
    Plan *plan = select->from.plan;
    for (uint32_t i = 0; i < select->items.count; i++) {
        TRY(attach_subqueries(binder, &plan, select->items.items[i].value));
    }
    const bool sort_may_use_input = select->keys.count && !distinct;
    NEED(plan = sort_may_use_input ? plan_extend(planner, plan) : plan_project(planner, plan));
    const uint32_t first_result = plan->outputs.count;
    for (uint32_t i = 0; i < select->items.count; i++) {
        const NamedColumn *item = &select->items.items[i];
        NEED(plan_project_value(planner, plan, item->name, item->value));
    }
    if (distinct) NEED(plan = bind_distinct(binder, plan));

    *out = (Bound){plan};
    for (uint32_t i = 0; i < select->items.count; i++) {
        const Expr *column = plan->outputs.items[first_result + i];
        const int32_t length = padded_length(binder, select->items.items[i].value);
        if (length >= 0) TRY(note_padded_column(binder, column, length));
        NamedColumn result = {.name = column->name, .value = column};
        if (select->query->select.pipe == PIPE_ROWS) {
            result.database = select->items.items[i].database;
            result.table = select->items.items[i].table;
        }
        TRY(bind_add_column(binder, &out->columns, result));
    }
    Reuse reuse = {select, &out->columns, distinct};
    for (uint32_t i = 0; i < select->keys.count; i++) {
        SortKey *key = &select->keys.items[i];
        NEED(key->value = expr_rewrite(&planner->exprs, key->value, reuse_results, &reuse));
    }
    return add_sort(binder, &out->plan, select->keys);
}

Status bind_select(Binder *binder, const Relation *query, const Relation *order, Bound *out)
{
    Select select = {binder, query, .windows = {&query->select.windows}};
    if (query->input) {
        TRY(bind_relation(binder, query->input, &select.from));
    } else {
        TRY(bind_plan(binder, plan_range(&binder->planner, 0, 1, 1), 0, &select.from));
    }
    TRY(bind_clauses(&select, order));
    TRY(time_window_plan(binder, &select.time_window, &select.grouping, &select.from.plan));
    if (aggregates(&select)) TRY(add_aggregation(&select));
    TRY(add_generators(&select));
    TRY(windows_plan(binder, &select.windows, &select.from.plan));
    if (select.qualify) TRY(apply_condition(binder, &select.from.plan, select.qualify));
    return add_projection(&select, query->select.distinct, out);
}
