/* variable.c: DECLARE, SET VARIABLE and DROP TEMPORARY VARIABLE.
 *
 * Each variable lies in an arena of its own. A new value is made in one that belongs to the
 * statement, and then the two change places. So a failure changes nothing, and the old value lasts
 * until the statement that may still use it ends. */
#include "column/builder.h"
#include "command/evolution.h"
#include "command/row_rules.h"
#include "expr/evaluator.h"
#include "plan/definition.h"
#include "plan/optimize.h"
#include "plan/stored_expression.h"

static void release_variable(void *variable)
{
    arena_release(&((Variable *)variable)->arena);
}

/* An empty variable, whose contents at the statement's end are released then. */
static Variable *new_holder(Command *command)
{
    Variable *holder = ARENA_NEW(command->arena, Variable, 1, command->error);
    if (!holder) return NULL;
    holder->arena.memory = command->arena->memory;
    TRY_OR_NULL(arena_defer(command->arena, release_variable, holder, command->error));
    return holder;
}

static void exchange(Variable *left, Variable *right)
{
    const Variable kept = *left;
    *left = *right;
    *right = kept;
}

/* A variable that shares nothing with its arguments. `value` is cast to `type`. */
static Variable *make_variable(Command *command, const char *name, const char *default_sql,
                               const Expr *value, const Type *type)
{
    ExprContext *context = &command->binder.planner.exprs;
    Error *error = command->error;
    value = expr_cast(context, value, type, CAST_EXPLICIT);
    const Vector *computed = value ? evaluate_constant(context, value) : NULL;
    Variable *variable = computed ? new_holder(command) : NULL;
    if (!variable) return NULL;
    Arena *arena = &variable->arena;
    if (!(type = bare_type(type, command->arena, error))) return NULL;
    if (!(type = type_copy(type, arena, error))) return NULL;
    Builder *builder = builder_create(type, 1, arena, error);
    if (!builder || builder_append_range(builder, computed, 0, 1, error) != STATUS_OK) return NULL;
    variable->value = &builder->vector;
    variable->name = arena_text(arena, text_of(name), error);
    variable->default_sql = arena_text(arena, text_of(default_sql), error);
    return variable->name && variable->default_sql ? variable : NULL;
}

static Variable *variable_named(const Command *command, const Name *name)
{
    return find_variable(&command->session->environment, name, name->parts.count);
}

static Status check_name(Command *command, const Name *name, bool must_exist)
{
    if (!is_variable_name(name, name->parts.count)) {
        return BIND_FAIL(&command->binder, name->position, ERROR_UNRESOLVED_VARIABLE,
                         "only `session` or `system.session` can stand before a variable's name");
    }
    if (!must_exist || variable_named(command, name)) return STATUS_OK;
    return BIND_FAIL(&command->binder, name->position, ERROR_UNRESOLVED_VARIABLE,
                     "there is no variable `%s`; DECLARE makes one", name_last(name));
}

static Status check_names(Command *command, const AssignmentList *targets, bool must_exist)
{
    for (uint32_t i = 0; i < targets->count; i++) {
        const Name *name = &targets->items[i].column;
        TRY(check_name(command, name, must_exist));
        for (uint32_t j = 0; j < i; j++) {
            if (!name_equal(name_last(name), name_last(&targets->items[j].column))) continue;
            return BIND_FAIL(&command->binder, name->position,
                             must_exist ? ERROR_DUPLICATE_ASSIGNMENTS
                                        : ERROR_DUPLICATE_VARIABLE_NAME_INSIDE_DECLARE,
                             "the variable `%s` is named twice", name_last(name));
        }
    }
    return STATUS_OK;
}

/* Puts made[i] in the place of the variable of targets[i], or adds it. */
static Status install(Command *command, const AssignmentList *targets, Variable *const *made)
{
    Session *session = command->session;
    VariableList *variables = &session->environment.variables;
    const uint32_t before = variables->count;
    for (uint32_t i = 0; i < targets->count; i++) {
        if (variable_named(command, &targets->items[i].column)) continue;
        const Variable place = {made[i]->name, .arena = {.memory = &session->memory}};
        if (LIST_APPEND(&session->arena, command->error, variables, place) == STATUS_OK) continue;
        variables->count = before;
        return STATUS_FAILED;
    }
    for (uint32_t i = 0; i < targets->count; i++) {
        exchange(variable_named(command, &targets->items[i].column), made[i]);
    }
    return STATUS_OK;
}

static const Expr *bind_initial_value(Command *command, const Statement *statement)
{
    Binder *binder = &command->binder;
    if (!statement->operand) return expr_null(&binder->planner.exprs, statement->type);
    const Expr *value = bind_expression(binder, &(Scope){.clause = "DECLARE"}, statement->operand);
    if (!value || binder->subqueries.count == 0) return value;
    error_set(command->error, ERROR_INVALID_DEFAULT_VALUE,
              "a variable's default cannot hold a subquery");
    error_locate(command->error, statement->operand->position);
    error_hint(command->error, "Declare it with a type, and then use SET VAR.");
    return NULL;
}

Status command_declare(Command *command, const Statement *statement)
{
    const AssignmentList *targets = &statement->assignments;
    TRY(check_names(command, targets, false));
    const Expr *value = bind_initial_value(command, statement);
    Variable **made = ARENA_NEW(command->arena, Variable *, targets->count, command->error);
    NEED(value && made);
    for (uint32_t i = 0; i < targets->count; i++) {
        const Name *name = &targets->items[i].column;
        if (!statement->or_replace && variable_named(command, name)) {
            return BIND_FAIL(&command->binder, name->position, ERROR_VARIABLE_ALREADY_EXISTS,
                             "the variable `%s` already exists", name_last(name));
        }
        NEED(made[i] = make_variable(command, name_last(name),
                                     statement->operand ? statement->query_text : "NULL", value,
                                     statement->type ? statement->type : value->type));
    }
    return install(command, targets, made);
}

/* `*out` is NULL if there is none. */
static Status fetch_only_row(Command *command, Plan *plan, const Batch **out)
{
    Planner *planner = &command->binder.planner;
    NEED(plan = optimize(planner, plan_limit(planner, plan, 2, 0)));
    BatchList batches = {0};
    TRY(execute_to_batches(command->execution, plan, &batches));
    if (batch_list_row_count(&batches) > 1) {
        return FAIL(command->error, ERROR_ROW_SUBQUERY_TOO_MANY_ROWS,
                    "the query gives more than one row, but a variable holds one value");
    }
    *out = NULL;
    for (uint32_t i = 0; i < batches.count; i++) {
        if (batches.items[i].row_count) *out = &batches.items[i];
    }
    return STATUS_OK;
}

/* Gives the variables the one row of `query`, or NULL if it has none. */
static Status assign_variables(Command *command, const AssignmentList *targets,
                               const Relation *query)
{
    ExprContext *context = &command->binder.planner.exprs;
    TRY(check_names(command, targets, true));
    Plan *plan = bind_query(&command->binder, query);
    const Type *schema = plan ? plan_schema(&command->binder.planner, plan) : NULL;
    Variable **made = ARENA_NEW(command->arena, Variable *, targets->count, command->error);
    NEED(schema && made);
    if (schema->field_count != targets->count) {
        return BIND_FAIL(&command->binder, query->position, ERROR_ASSIGNMENT_ARITY_MISMATCH,
                         "%u variables are named, but the query has %u columns", targets->count,
                         schema->field_count);
    }
    const Batch *row;
    TRY(fetch_only_row(command, plan, &row));
    for (uint32_t i = 0; i < targets->count; i++) {
        const Variable *old = variable_named(command, &targets->items[i].column);
        context->sql_position = targets->items[i].column.position;
        const Expr *value = row ? expr_literal(context, row->columns[i])
                                : expr_null(context, schema->fields[i].type);
        NEED(made[i] =
                 make_variable(command, old->name, old->default_sql, value, old->value->type));
    }
    return install(command, targets, made);
}

static const Node *default_node(Command *command, const Assignment *assignment)
{
    Binder *binder = &command->binder;
    const Variable *variable = variable_named(command, &assignment->column);
    const Expr *value = bind_stored_expression(binder, NULL, variable->default_sql);
    if (!value) {
        command->error->error_class = ERROR_INVALID_DEFAULT_VALUE;
        error_prefix(command->error, "the default of `%s`", variable->name);
        return NULL;
    }
    ExprContext *context = &binder->planner.exprs;
    const Node node = {NODE_LITERAL, assignment->value->position,
                       .literal = expr_literal(context, evaluate_constant(context, value))};
    return node.literal ? arena_copy(command->arena, &node, sizeof node, command->error) : NULL;
}

static bool holds_default(const Node *node)
{
    for (uint32_t i = 0; i < node->arguments.count; i++) {
        if (holds_default(node->arguments.items[i])) return true;
    }
    return is_default_keyword(node);
}

Status command_set_variable(Command *command, const Statement *statement)
{
    const AssignmentList *targets = &statement->assignments;
    if (statement->query) return assign_variables(command, targets, statement->query);
    TRY(check_names(command, targets, true));
    Relation select = {RELATION_SELECT, statement->position, .select = {0}};
    for (uint32_t i = 0; i < targets->count; i++) {
        const Node *value = targets->items[i].value;
        if (is_default_keyword(value)) {
            NEED(value = default_node(command, &targets->items[i]));
        } else if (holds_default(value)) {
            return BIND_FAIL(&command->binder, value->position, ERROR_DEFAULT_PLACEMENT_INVALID,
                             "DEFAULT cannot be part of an expression");
        }
        TRY(LIST_APPEND(command->arena, command->error, &select.select.items, value));
    }
    return assign_variables(command, targets, &select);
}

Status command_drop_variable(Command *command, const Statement *statement)
{
    const Name *name = &statement->name;
    TRY(check_name(command, name, false));
    Variable *variable = variable_named(command, name);
    if (!variable) {
        if (statement->if_exists) return STATUS_OK;
        return BIND_FAIL(&command->binder, name->position, ERROR_VARIABLE_NOT_FOUND,
                         "there is no variable `%s`", name_last(name));
    }
    Variable *holder = new_holder(command);
    NEED(holder);
    VariableList *variables = &command->session->environment.variables;
    *holder = *variable;
    *variable = variables->items[--variables->count];
    return STATUS_OK;
}
