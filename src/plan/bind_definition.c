/* bind_definition.c: going into a view or a function, and the variables of the session. */
#include "base/time_zone.h"
#include "expr/function.h"
#include "plan/definition.h"
#include "sql/parse.h"

/* A Relation or a Routine, by the entry's kind. */
static const void *parse_entry(Planner *planner, const CatalogEntry *entry, int32_t position)
{
    const TimeZone *zone = NULL;
    if (entry->sql_time_zone)
        TRY_OR_NULL(time_zone_load(entry->sql_time_zone, planner->arena, &zone, planner->error));
    const TimeZone *current = planner->runtime->time_zone;
    planner->runtime->time_zone = zone;
    const Text sql = text_of(entry->sql);
    const void *tree = entry->kind == ENTRY_FUNCTION
                           ? (const void *)sql_parse_routine(&planner->exprs, sql, position)
                           : sql_parse_query(&planner->exprs, sql, position);
    planner->runtime->time_zone = current;
    return tree;
}

const Relation *definition_parse_view(Binder *binder, const CatalogEntry *view, int32_t position)
{
    return parse_entry(&binder->planner, view, position);
}

const Routine *definition_parse_function(Binder *binder, const CatalogEntry *function,
                                         int32_t position)
{
    return parse_entry(&binder->planner, function, position);
}

Status definition_enter(Binder *binder, const CatalogEntry *entry, bool is_new, Binder *outside)
{
    Planner *planner = &binder->planner;
    const bool is_function = entry->kind == ENTRY_FUNCTION;
    const char *kind = is_function ? "function" : "view";
    const char *key = arena_printf(planner->arena, planner->error, "%s %s.%s", kind,
                                   entry->database ? entry->database : "", entry->name);
    NEED(key);
    if (name_list_find(&binder->open_definitions, key) >= 0) {
        return FAIL(planner->error,
                    is_function ? ERROR_CYCLIC_FUNCTION_REFERENCE : ERROR_RECURSIVE_VIEW,
                    "the %s `%s` depends on itself", kind, entry->name);
    }
    if (binder->open_definitions.count == 0) binder->inner_definitions = 0;
    if (++binder->inner_definitions > MAX_INNER_DEFINITIONS) {
        return FAIL(planner->error, ERROR_LIMIT_EXCEEDED,
                    "it unfolds into more than %d uses of views and functions",
                    MAX_INNER_DEFINITIONS);
    }
    TRY(LIST_APPEND(planner->arena, planner->error, &binder->open_definitions, key));
    const char *const texts[] = {entry->sql, entry->sql_database, entry->sql_time_zone};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i])
            binder->definitions_hash =
                hash_mix(binder->definitions_hash, hash_text(text_of(texts[i])));
    }
    *outside = *binder;
    if (entry->sql_database) binder->database = entry->sql_database;
    binder->temporary_views = is_new ? NULL : &entry->temporary_views;
    binder->sight = !entry->database ? SEES_SESSION : is_new ? REFUSES_SESSION : SEES_CATALOG;
    binder->arguments = NULL;
    binder->common_tables = NULL;
    binder->outer = NULL;
    return STATUS_OK;
}

void definition_leave(Binder *binder, const Binder *outside)
{
    binder->database = outside->database;
    binder->temporary_views = outside->temporary_views;
    binder->sight = outside->sight;
    binder->arguments = outside->arguments;
    binder->common_tables = outside->common_tables;
    binder->outer = outside->outer;
    binder->open_definitions.count--;
}

Status check_temporary_use(Binder *binder, const char *kind, const char *name)
{
    if (binder->sight != REFUSES_SESSION) return STATUS_OK;
    return FAIL(binder->planner.error, ERROR_INVALID_TEMP_OBJ_REFERENCE,
                "a stored view or function cannot use the temporary %s `%s`", kind, name);
}

bool is_variable_name(const Name *name, uint32_t count)
{
    const char *const *parts = name->parts.items;
    return count <= 3 && (count < 2 || name_equal(parts[count - 2], "session")) &&
           (count < 3 || name_equal(parts[0], "system"));
}

Variable *find_variable(const Environment *environment, const Name *name, uint32_t count)
{
    for (uint32_t i = 0; is_variable_name(name, count) && i < environment->variables.count; i++) {
        Variable *variable = &environment->variables.items[i];
        if (name_equal(variable->name, name->parts.items[count - 1])) return variable;
    }
    return NULL;
}

Status bind_variable(Binder *binder, const Name *name, const Expr **value, uint32_t *parts_used)
{
    ExprContext *context = &binder->planner.exprs;
    *value = NULL;
    for (uint32_t used = name->parts.count; binder->sight < SEES_CATALOG && used > 0; used--) {
        const Variable *variable = find_variable(binder->environment, name, used);
        if (!variable) continue;
        TRY(check_temporary_use(binder, "variable", variable->name));
        /* As a call, it has all the digits of its type in decimal arithmetic, unlike a literal. */
        const Expr *shown = expr_string(context, text_of(variable->name));
        NEED(shown);
        NEED(*value = expr_written_as(context, expr_literal(context, variable->value),
                                      (WrittenCall){"variablereference", &shown, 1}));
        *parts_used = used;
        break;
    }
    return STATUS_OK;
}
