/* bind_name.c: finds the columns that names and stars stand for, by Spark's rules. */
#include "plan/bind_internal.h"
#include "plan/definition.h"
#include "plan/file_metadata.h"

/* Copies of a list share its index. So one that the index has outgrown begins another. */
static Status index_last_column(NamedColumns *columns, Arena *arena, Error *error)
{
    if (!columns->names || columns->names->links.count >= columns->count)
        NEED(columns->names = ARENA_NEW(arena, NameIndex, 1, error));
    for (uint32_t i = columns->names->links.count; i < columns->count; i++) {
        TRY(name_index_add(columns->names, columns->items[i].name, arena, error));
    }
    return STATUS_OK;
}

Status bind_add_column(Binder *binder, NamedColumns *columns, NamedColumn column)
{
    NEED(column.name && column.value);
    Arena *arena = binder->planner.arena;
    Error *error = binder->planner.error;
    TRY(LIST_APPEND(arena, error, columns, column));
    const bool is_short = !columns->names && columns->count < NAME_INDEX_LEAST_NAMES;
    return is_short ? STATUS_OK : index_last_column(columns, arena, error);
}

Status bind_add_columns(Binder *binder, NamedColumns *columns, const ExprList *added)
{
    for (uint32_t i = 0; i < added->count; i++) {
        TRY(bind_add_column(
            binder, columns,
            (NamedColumn){.name = added->items[i]->name, .value = added->items[i]}));
    }
    return STATUS_OK;
}

/* Whether the first `count` parts of a name, `t`, `db.t` or `catalog.db.t`, lead to the column's
 * table. */
static bool is_qualified_by(const NamedColumn *column, const char *const *parts, uint32_t count)
{
    if (count == 0) return !column->is_hidden;
    if (count == 3 && catalog_has_name(parts[0])) return is_qualified_by(column, parts + 1, 2);
    if (count > 2 || !column->table || !name_equal(column->table, parts[count - 1])) return false;
    return count == 1 || (column->database && name_equal(column->database, parts[0]));
}

typedef struct {
    const Expr *value; /* NULL if nothing matched. */
    uint32_t parts_used;
    bool is_ambiguous;
    bool is_lateral; /* An alias from earlier in the select list. */
} Match;

/* The longest qualifier wins: `a.b` is a table's column before it is a struct's field. */
static Match match_name(const NamedColumns *columns, const Name *name)
{
    Match match = {0};
    for (uint32_t used = MIN(name->parts.count, 4); columns && used > 0 && !match.value; used--) {
        const char *wanted = name->parts.items[used - 1];
        for (int32_t i = name_index_last(columns->names, columns->count, wanted); i >= 0;
             i = name_index_before(columns->names, i)) {
            const NamedColumn *column = &columns->items[i];
            if (!name_equal(column->name, wanted) ||
                !is_qualified_by(column, name->parts.items, used - 1)) {
                continue;
            }
            match.is_ambiguous |= match.value && !expr_equal(match.value, column->value);
            if (!match.value) match.value = column->value;
            match.parts_used = used;
        }
    }
    return match;
}

const Expr *match_column(const NamedColumns *columns, const Name *name, uint32_t *parts_used)
{
    const Match match = match_name(columns, name);
    *parts_used = match.parts_used;
    return match.value;
}

static Match match_in_scope(const Scope *scope, const Name *name)
{
    const Expr *variable = find_lambda_variable(scope, name);
    if (variable) return (Match){variable, 1};
    const Match column = match_name(scope->columns, name);
    if (scope->in_aggregate || (column.value && !scope->prefers_aliases)) return column;
    if (scope->keys_hide_aliases && column.value &&
        grouping_find_key(scope->grouping, column.value) >= 0) {
        return column;
    }
    Match alias = match_name(scope->aliases, name);
    alias.is_lateral = alias.value && strcmp(scope->clause, "SELECT") == 0;
    return alias.value && alias.parts_used >= column.parts_used ? alias : column;
}

bool scope_has_name(const Scope *scope, const Name *name)
{
    return match_in_scope(scope, name).value != NULL;
}

static Status match_metadata(Binder *binder, const Scope *scope, const Name *name, Match *out)
{
    NamedColumns metadata;
    TRY(find_metadata_columns(binder, scope->columns, &metadata));
    *out = match_name(&metadata, name);
    return STATUS_OK;
}

/* Looks through the queries around this one, the nearest first. */
static Status match_outside(Binder *binder, const Name *name, Match *out)
{
    Subquery *subquery = binder->open_subquery;
    for (const Scope *outer = binder->outer; outer; subquery = subquery->enclosing) {
        *out = match_name(outer->columns, name);
        if (!out->value) TRY(match_metadata(binder, outer, name, out));
        if (out->value) {
            NEED(out->value = correlate(binder, subquery, out->value,
                                        name->parts.items[out->parts_used - 1]));
            break;
        }
        outer = subquery->enclosing_outer;
    }
    return STATUS_OK;
}

static const char *spell_name(Binder *binder, const Name *name)
{
    Buffer text = {.memory = binder->planner.arena->memory};
    for (uint32_t i = 0; i < name->parts.count; i++) {
        buffer_printf(&text, "%s`%s`", i ? "." : "", name->parts.items[i]);
    }
    return buffer_finish(&text, binder->planner.arena, binder->planner.error);
}

static void offer_names(NearestName *nearest, const NamedColumns *columns)
{
    for (uint32_t i = 0; columns && i < columns->count; i++) {
        nearest_name_offer(nearest, columns->items[i].name);
    }
}

static Status fail_unresolved(Binder *binder, const Scope *scope, const Name *name)
{
    Error *error = binder->planner.error;
    const char *spelled = spell_name(binder, name);
    NEED(spelled);
    error_set(error, ERROR_UNRESOLVED_COLUMN, "there is no column %s here", spelled);
    error_locate(error, name->position);
    NearestName nearest = {.wanted = name_last(name)};
    offer_names(&nearest, scope->columns);
    offer_names(&nearest, scope->aliases);
    nearest_name_hint(&nearest, error);
    return STATUS_FAILED;
}

static bool needs_no_parentheses(const Name *name)
{
    static const char *const functions[] = {"current_date", "current_timestamp", "current_user",
                                            "session_user", "user"};
    for (size_t i = 0; name->parts.count == 1 && i < COUNT_OF(functions); i++) {
        if (name_equal(name->parts.items[0], functions[i])) return true;
    }
    return false;
}

const Expr *bind_column(Binder *binder, const Scope *scope, const Name *name)
{
    ExprContext *context = &binder->planner.exprs;
    context->sql_position = name->position;
    Match match = match_in_scope(scope, name);
    if (!match.value) TRY_OR_NULL(match_metadata(binder, scope, name, &match));
    if (!match.value) TRY_OR_NULL(match_outside(binder, name, &match));
    if (!match.value) match = match_name(binder->arguments, name);
    if (!match.value && needs_no_parentheses(name))
        return expr_call(context, name->parts.items[0], NULL, 0);
    if (!match.value && name_equal(name->parts.items[0], "grouping__id"))
        return bind_grouping_test(binder, scope,
                                  &(Node){NODE_CALL, name->position, .text = "grouping_id"});
    if (!match.value) TRY_OR_NULL(bind_variable(binder, name, &match.value, &match.parts_used));
    if (!match.value) {
        fail_unresolved(binder, scope, name);
        return NULL;
    }
    if (match.is_ambiguous) {
        error_set(context->error,
                  match.is_lateral ? ERROR_AMBIGUOUS_LATERAL_COLUMN_ALIAS
                                   : ERROR_AMBIGUOUS_REFERENCE,
                  "more than one column is called `%s`", name->parts.items[match.parts_used - 1]);
        error_locate(context->error, name->position);
        if (!match.is_lateral) error_hint(context->error, "Put the name of its table before it.");
        return NULL;
    }
    const Expr *value = match.value;
    if (value->kind == EXPR_COLUMN && !find_lambda_variable(scope, name)) {
        value = expr_column(context, value->column, name->parts.items[match.parts_used - 1],
                            value->type);
    }
    for (uint32_t i = match.parts_used; i < name->parts.count; i++) {
        value = expr_extract(context, value, expr_string(context, text_of(name->parts.items[i])));
    }
    return value;
}

static Status bind_struct_star(Binder *binder, const Scope *scope, const Node *star,
                               NamedColumns *out)
{
    const Name *name = &star->name;
    const Expr *value = NULL;
    Match outer = {0};
    const bool is_own = scope_has_name(scope, name);
    if (!is_own) TRY(match_outside(binder, name, &outer));
    if (is_own || outer.value || name_equal(name_last(name), "_metadata"))
        NEED(value = bind_column(binder, scope, name));
    if (!value || value->type->id != TYPE_STRUCT) {
        return BIND_FAIL(binder, star->position, ERROR_CANNOT_RESOLVE_STAR_EXPAND,
                         "`%s` is neither a table nor a struct here", name_last(name));
    }
    for (uint32_t i = 0; i < value->type->field_count; i++) {
        const NamedColumn field = {.name = value->type->fields[i].name,
                                   .value = expr_field(&binder->planner.exprs, value, i)};
        TRY(bind_add_column(binder, out, field));
    }
    return STATUS_OK;
}

/* The columns of the nearest table of that name in the queries around this one. */
static Status bind_outer_star(Binder *binder, const NameList *table, NamedColumns *out)
{
    const uint32_t before = out->count;
    Subquery *subquery = binder->open_subquery;
    for (const Scope *outer = binder->outer; outer && out->count == before;
         subquery = subquery->enclosing) {
        for (uint32_t i = 0; outer->columns && i < outer->columns->count; i++) {
            NamedColumn column = outer->columns->items[i];
            if (!is_qualified_by(&column, table->items, table->count)) continue;
            column.is_hidden = false;
            column.value = correlate(binder, subquery, column.value, column.name);
            TRY(bind_add_column(binder, out, column));
        }
        outer = subquery->enclosing_outer;
    }
    return STATUS_OK;
}

Status bind_star(Binder *binder, const Scope *scope, const Node *star, NamedColumns *out)
{
    const NameList *parts = &star->name.parts;
    const uint32_t before = out->count;
    for (uint32_t i = 0; scope->columns && i < scope->columns->count; i++) {
        NamedColumn column = scope->columns->items[i];
        if (!is_qualified_by(&column, parts->items, parts->count)) continue;
        column.is_hidden = false;
        TRY(bind_add_column(binder, out, column));
    }
    if (out->count == before && parts->count == 0) {
        return BIND_FAIL(binder, star->position, ERROR_INVALID_USAGE_OF_STAR_OR_REGEX,
                         "there are no columns for * to stand for");
    }
    if (out->count == before && !scope_has_name(scope, &star->name))
        TRY(bind_outer_star(binder, parts, out));
    if (out->count == before) TRY(bind_struct_star(binder, scope, star, out));
    return exclude_columns(binder, scope, star, out, before);
}

const char *derived_name(Binder *binder, const Node *node, const Expr *value)
{
    if (!value) return NULL;
    if (node->alias) return node->alias;
    if (node->kind == NODE_NAME &&
        (value->kind != EXPR_CALL || !needs_no_parentheses(&node->name))) {
        return name_last(&node->name);
    }
    if (node->kind == NODE_CAST && node->arguments.items[0]->kind == NODE_NAME) {
        return name_last(&node->arguments.items[0]->name);
    }
    const Node *path = node->kind == NODE_CAST ? node->arguments.items[0] : node;
    if (path->kind == NODE_CALL && path->last_key) return path->last_key;
    Buffer text = {.memory = binder->planner.arena->memory};
    expr_format(value, binder->planner.runtime->time_zone, &text);
    return buffer_finish(&text, binder->planner.arena, binder->planner.error);
}
