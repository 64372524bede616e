/* bind_routine.c: calls of functions that are written in SQL. Each is replaced by its body. */
#include "expr/function.h"
#include "plan/bind_internal.h"
#include "plan/definition.h"

CatalogEntry *find_temporary_function(const Environment *environment, const char *name)
{
    const EntryList *functions = &environment->temporary_functions;
    for (uint32_t i = 0; i < functions->count; i++) {
        if (name_equal(functions->items[i].name, name)) return &functions->items[i];
    }
    return NULL;
}

Status find_stored_function(Binder *binder, const Name *name, CatalogEntry *out)
{
    Planner *planner = &binder->planner;
    const uint32_t count = name->parts.count;
    if (count > 3 || (count == 3 && !catalog_has_name(name->parts.items[0]))) {
        return BIND_FAIL(
            binder, name->position, ERROR_REQUIRES_SINGLE_PART_NAMESPACE,
            "a function is named by its database and itself, in the one catalog " CATALOG_NAME);
    }
    const char *database = count > 1 ? name->parts.items[count - 2] : binder->database;
    TRY(bind_announce(binder, &(CatalogEntry){ENTRY_FUNCTION, database, name_last(name)}));
    for (uint32_t i = 0; i < binder->stored_functions.count; i++) {
        *out = binder->stored_functions.items[i];
        if (name_equal(out->database, database) && name_equal(out->name, name_last(name)))
            return STATUS_OK;
    }
    TRY(catalog_find_function(&binder->environment->catalog, database, name_last(name),
                              planner->arena, out, planner->error));
    return LIST_APPEND(planner->arena, planner->error, &binder->stored_functions, *out);
}

Status find_routine(Binder *binder, const Node *call, bool in_from, const CatalogEntry **out)
{
    Planner *planner = &binder->planner;
    *out = NULL;
    if (!call->function_name || binder->sight == SEES_BUILT_INS) return STATUS_OK;
    if (call->function_name->parts.count == 1) {
        if (binder->sight != SEES_CATALOG &&
            (*out = find_temporary_function(binder->environment, call->text))) {
            return check_temporary_use(binder, "function", call->text);
        }
        if (in_from ? table_function_exists(binder, call->text) : function_exists(call->text))
            return STATUS_OK;
    }
    CatalogEntry *stored = ARENA_NEW(planner->arena, CatalogEntry, 1, planner->error);
    NEED(stored);
    TRY(find_stored_function(binder, call->function_name, stored));
    if (stored->kind == ENTRY_FUNCTION) *out = stored;
    return STATUS_OK;
}

static Status find_parameter(Binder *binder, const Routine *routine, const Node *argument,
                             uint32_t *place)
{
    for (*place = 0; *place < routine->parameters.count; ++*place) {
        if (name_equal(routine->parameters.items[*place].name, argument->alias)) return STATUS_OK;
    }
    return BIND_FAIL(binder, argument->position, ERROR_UNRECOGNIZED_PARAMETER_NAME,
                     "the function has no parameter `%s`", argument->alias);
}

/* A value for each parameter, or NULL where its default stands. */
static Status match_arguments(Binder *binder, const Scope *scope, const Routine *routine,
                              const Node *call, const Expr **values)
{
    const uint32_t count = routine->parameters.count;
    bool has_names = false;
    for (uint32_t i = 0; i < call->arguments.count; i++) {
        const Node *argument = call->arguments.items[i];
        uint32_t place = i;
        if (argument->alias) {
            has_names = true;
            TRY(find_parameter(binder, routine, argument, &place));
        } else if (has_names) {
            return BIND_FAIL(binder, argument->position, ERROR_UNEXPECTED_POSITIONAL_ARGUMENT,
                             "an argument without a name follows one that has one");
        } else if (place >= count) {
            return BIND_FAIL(binder, call->position, ERROR_WRONG_NUM_ARGS,
                             "`%s` has %u parameters, but is given %u arguments", call->text, count,
                             call->arguments.count);
        }
        if (values[place]) {
            return BIND_FAIL(binder, argument->position,
                             ERROR_DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT,
                             "the parameter `%s` is given twice", argument->alias);
        }
        NEED(values[place] = bind_expression(binder, scope, argument));
    }
    for (uint32_t i = 0; i < count; i++) {
        const RoutineParameter *parameter = &routine->parameters.items[i];
        if (values[i] || parameter->default_value) continue;
        return BIND_FAIL(binder, call->position,
                         has_names ? ERROR_REQUIRED_PARAMETER_NOT_FOUND : ERROR_WRONG_NUM_ARGS,
                         "`%s` is given no value for `%s`", call->text, parameter->name);
    }
    return STATUS_OK;
}

static const Expr *bind_default(Binder *binder, const RoutineParameter *parameter)
{
    const uint32_t subqueries_before = binder->subqueries.count;
    const Expr *value =
        bind_expression(binder, &(Scope){.clause = "DEFAULT"}, parameter->default_value);
    if (!value || binder->subqueries.count == subqueries_before) return value;
    return REFUSE(&binder->planner.exprs, ERROR_USER_DEFINED_FUNCTIONS,
                  "the DEFAULT of `%s` cannot hold a subquery", parameter->name);
}

/* One use of a function. Its result is a value or a plan, as the function is. */
typedef struct {
    const CatalogEntry *function;
    const Routine *routine;
    const Expr **arguments;
    const Expr *value;
    Plan *plan;
    Subquery lateral; /* Its join's arguments are those that a table's body must not compute. */
} Use;

static bool is_subquery(const Expr *expr, void *binder)
{
    return find_subquery(binder, expr) != NULL;
}

/* A body may name an argument many times, and must see one value. */
static const Expr *settle(Binder *binder, Use *use, const char *name, const Expr *argument)
{
    if (!argument || use->routine->value) return bind_once(binder, argument);
    if (!expr_is_volatile(argument) && !expr_any(argument, is_subquery, binder)) return argument;
    return correlate(binder, &use->lateral, argument, name);
}

/* Computes the settled arguments of a table function in one row, which its body then depends on. */
static Plan *join_arguments(Binder *binder, Use *use, Plan *body)
{
    Planner *planner = &binder->planner;
    Join *join = &use->lateral.join;
    if (!body || join->arguments.count == 0) return body;
    Plan *row = plan_range(planner, 0, 1, 1);
    TRY_OR_NULL(subquery_visit_outer(&use->lateral, attach_at, &(Attachment){binder, &row}));
    join->kind = JOIN_INNER;
    return plan_keep(planner, plan_join(planner, row, body, *join), &body->outputs);
}

static Status name_arguments(Binder *binder, Use *use, NamedColumns *out)
{
    for (uint32_t i = 0; i < use->routine->parameters.count; i++) {
        const RoutineParameter *parameter = &use->routine->parameters.items[i];
        const Expr *value = use->arguments[i] ? use->arguments[i] : bind_default(binder, parameter);
        value = expr_cast(&binder->planner.exprs, value, parameter->type, CAST_EXPLICIT);
        value = settle(binder, use, parameter->name, value);
        TRY(bind_add_column(binder, out,
                            (NamedColumn){NULL, use->function->name, parameter->name, value}));
    }
    return STATUS_OK;
}

static bool needs_query(const Node *node)
{
    for (uint32_t i = 0; i < node->arguments.count; i++) {
        if (needs_query(node->arguments.items[i])) return true;
    }
    return node->kind == NODE_CALL &&
           (aggregate_exists(node->text) || node->over || is_generator(node));
}

/* `RETURN SELECT x + 1` needs no subquery. */
static const Node *plain_body(const Node *body)
{
    const Relation *query = body->kind == NODE_SCALAR_QUERY ? body->query : NULL;
    if (!query || query->kind != RELATION_SELECT || query->input ||
        query->select.items.count != 1 || query->select.where || query->select.group_by.count ||
        query->select.having || query->select.qualify) {
        return body;
    }
    const Node *item = query->select.items.items[0];
    return item->kind == NODE_STAR || needs_query(item) ? body : item;
}

static const Expr *bind_value(Binder *binder, const Routine *routine)
{
    /* A subquery correlates with the columns of its scope, which is needless for a constant. */
    NamedColumns varying = {0};
    for (uint32_t i = 0; i < binder->arguments->count; i++) {
        const NamedColumn argument = binder->arguments->items[i];
        if (!expr_is_constant(argument.value))
            TRY_OR_NULL(bind_add_column(binder, &varying, argument));
    }
    const Expr *value = bind_expression(binder, &(Scope){&varying, "a function's body"},
                                        plain_body(routine->value));
    return expr_cast(&binder->planner.exprs, value,
                     routine->type || !value ? routine->type : value->type, CAST_EXPLICIT);
}

static Plan *bind_rows(Binder *binder, const Routine *routine)
{
    Planner *planner = &binder->planner;
    Plan *plan = bind_query(binder, routine->query);
    const RoutineParameters *columns = &routine->columns;
    if (!plan || columns->count == 0) return plan;
    if (plan->outputs.count != columns->count) {
        return REFUSE(&planner->exprs, ERROR_USER_DEFINED_FUNCTIONS,
                      "RETURNS TABLE names %u columns, but the query has %u", columns->count,
                      plan->outputs.count);
    }
    Plan *project = plan_project(planner, plan);
    for (uint32_t i = 0; i < columns->count; i++) {
        const RoutineParameter *column = &columns->items[i];
        const Expr *value =
            expr_cast(&planner->exprs, plan->outputs.items[i], column->type, CAST_EXPLICIT);
        if (!plan_project_value(planner, project, column->name, value)) return NULL;
    }
    return project;
}

static Status bind_body(Binder *binder, Use *use, bool is_new)
{
    Binder outside;
    TRY(definition_enter(binder, use->function, is_new, &outside));
    NamedColumns arguments = {0};
    if (name_arguments(binder, use, &arguments) == STATUS_OK) {
        binder->arguments = &arguments;
        if (use->routine->query) {
            use->plan = join_arguments(binder, use, bind_rows(binder, use->routine));
        } else {
            use->value = bind_value(binder, use->routine);
        }
    }
    definition_leave(binder, &outside);
    if (use->value || use->plan) return STATUS_OK;
    if (!is_new && binder->open_definitions.count == 0)
        error_prefix(binder->planner.error, "in the function `%s`", use->function->name);
    return STATUS_FAILED;
}

static Status bind_use(Binder *binder, const Scope *scope, const Node *call, bool in_from, Use *use)
{
    Planner *planner = &binder->planner;
    NEED(use->routine = definition_parse_function(binder, use->function, call->position));
    if (in_from != (use->routine->query != NULL)) {
        return FAIL(planner->error,
                    in_from ? ERROR_UNRESOLVABLE_TABLE_VALUED_FUNCTION : ERROR_UNRESOLVED_ROUTINE,
                    in_from ? "`%s` gives a value, so it cannot stand in FROM"
                            : "`%s` gives a table, so it can stand only in FROM",
                    call->text);
    }
    if (call->distinct || call->filter || call->ignore_nulls) {
        return FAIL(planner->error, ERROR_INVALID_SQL_SYNTAX,
                    "`%s` is no aggregate, so it takes no DISTINCT, FILTER or IGNORE NULLS",
                    call->text);
    }
    NEED(use->arguments = ARENA_NEW(planner->arena, const Expr *, use->routine->parameters.count,
                                    planner->error));
    TRY(match_arguments(binder, scope, use->routine, call, use->arguments));
    planner->exprs.sql_position = call->position;
    return bind_body(binder, use, false);
}

const Expr *bind_routine_call(Binder *binder, const Scope *scope, const CatalogEntry *function,
                              const Node *call)
{
    Planner *planner = &binder->planner;
    Use use = {function};
    TRY_OR_NULL(bind_use(binder, scope, call, false, &use));
    ExprList given = {0};
    for (uint32_t i = 0; i < use.routine->parameters.count; i++) {
        if (use.arguments[i]) TRY_OR_NULL(append_expr(planner, &given, use.arguments[i]));
    }
    const char *name = function->database
                           ? arena_printf(planner->arena, planner->error, CATALOG_NAME ".%s.%s",
                                          function->database, function->name)
                           : function->name;
    if (!name) return NULL;
    return expr_written_as(&planner->exprs, use.value,
                           (WrittenCall){name, given.items, given.count});
}

Status bind_routine_table(Binder *binder, const CatalogEntry *function, const Node *call,
                          Bound *out)
{
    Use use = {function};
    TRY(bind_use(binder, &(Scope){.clause = "a table function's argument"}, call, true, &use));
    TRY(bind_plan(binder, use.plan, use.plan->outputs.count, out));
    return bind_alias(binder, out, function->name, NULL, call->position);
}

/* A name that is derived from an expression would change with the arguments. */
static const Node *find_unnamed_item(const Relation *query)
{
    if (query->kind != RELATION_SELECT)
        return query->input ? find_unnamed_item(query->input) : NULL;
    for (uint32_t i = 0; i < query->select.items.count; i++) {
        const Node *item = query->select.items.items[i];
        if (!item->alias && item->kind != NODE_NAME && item->kind != NODE_STAR) return item;
    }
    return NULL;
}

Status check_routine(Binder *binder, const CatalogEntry *function, const Routine *routine)
{
    Planner *planner = &binder->planner;
    const uint32_t count = routine->parameters.count;
    Use use = {function, routine, ARENA_NEW(planner->arena, const Expr *, count, planner->error)};
    NEED(use.arguments);
    for (uint32_t i = 0; i < count; i++) {
        const RoutineParameter *parameter = &routine->parameters.items[i];
        NEED(use.arguments[i] = plan_new_column(planner, parameter->name, parameter->type));
        if (!parameter->default_value) continue;
        Binder outside;
        TRY(definition_enter(binder, function, true, &outside));
        const Expr *value = bind_default(binder, parameter);
        definition_leave(binder, &outside);
        NEED(expr_cast(&planner->exprs, value, parameter->type, CAST_EXPLICIT));
    }
    if (bind_body(binder, &use, true) != STATUS_OK) {
        if (!routine->value || !needs_query(routine->value)) return STATUS_FAILED;
        return BIND_FAIL(
            binder, routine->value->position, ERROR_USER_DEFINED_FUNCTIONS,
            "a function can hold an aggregate, OVER or a generator only inside a query");
    }
    const Node *unnamed =
        routine->query && !routine->columns.count ? find_unnamed_item(routine->query) : NULL;
    if (unnamed) {
        return BIND_FAIL(binder, unnamed->position, ERROR_USER_DEFINED_FUNCTIONS,
                         "this column needs a name, after AS or in RETURNS TABLE");
    }
    if (!routine->reads_no_data || planner->scans.count == 0) return STATUS_OK;
    return FAIL(planner->error, ERROR_INVALID_SQL_FUNCTION_DATA_ACCESS,
                "the function reads a table, so it needs READS SQL DATA, not CONTAINS SQL");
}
