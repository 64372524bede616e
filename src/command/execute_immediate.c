/* execute_immediate.c: EXECUTE IMMEDIATE, and what a statement's parser takes from its session. */
#include "command/command.h"
#include "expr/construct.h"
#include "expr/evaluator.h"
#include "sql/parse.h"

/* A statement may run itself through a variable. */
enum { MAX_NESTING = 32 };

/* The value of an expression without subqueries or chance. Any other fails with `refusal`. */
static const Vector *evaluate(Binder *binder, const Node *node, const char *clause,
                              ErrorClass refusal)
{
    ExprContext *context = &binder->planner.exprs;
    const Expr *value = bind_expression(binder, &(Scope){.clause = clause}, node);
    if (!value) return NULL;
    if (expr_is_constant(value)) return evaluate_constant(context, value);
    context->sql_position = node->position;
    return REFUSE(context, refusal, "%s takes only constants and variables", clause);
}

static const Vector *evaluate_identifier(void *state, const Node *node)
{
    Binder *binder = state;
    const Vector *value = evaluate(binder, node, "IDENTIFIER", ERROR_NOT_A_CONSTANT_STRING);
    Error *error = binder->planner.error;
    if (!value && error->error_class == ERROR_UNRESOLVED_COLUMN) {
        error->error_class = ERROR_NOT_A_CONSTANT_STRING;
        error_prefix(error, "IDENTIFIER takes only constants and variables");
    }
    return value;
}

SqlInputs command_inputs(Command *command)
{
    const Session *session = command->session;
    return (SqlInputs){.parameters = session->bound ? *session->bound : session->parameters,
                       .has_places = session->bound != NULL,
                       .evaluate = evaluate_identifier,
                       .state = &command->binder};
}

static Status bind_using(Command *command, const NodeList *arguments, SqlParameters *out)
{
    *out = (SqlParameters){0};
    for (uint32_t i = 0; i < arguments->count; i++) {
        const Node *node = arguments->items[i];
        for (uint32_t j = 0; node->alias && j < i; j++) {
            const char *earlier = arguments->items[j]->alias;
            if (!earlier || strcmp(earlier, node->alias) != 0) continue;
            return BIND_FAIL(&command->binder, node->position,
                             ERROR_EXEC_IMMEDIATE_DUPLICATE_ARGUMENT_ALIASES,
                             "USING names `%s` twice", earlier);
        }
        const SqlParameter parameter = {
            node->alias || node->kind != NODE_NAME ? node->alias : name_last(&node->name),
            evaluate(&command->binder, node, "USING", ERROR_UNSUPPORTED_EXPR_FOR_PARAMETER)};
        NEED(parameter.value);
        TRY(LIST_APPEND(command->arena, command->error, out, parameter));
    }
    return STATUS_OK;
}

static const Statement *parse_inner(Command *command, const Statement *statement)
{
    ExprContext *context = &command->binder.planner.exprs;
    const Vector *sql = bind_constant(&command->binder, statement->operand, "EXECUTE IMMEDIATE");
    if (!sql) return NULL;
    if (sql->type->id != TYPE_STRING) {
        return REFUSE(context, ERROR_INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE,
                      "EXECUTE IMMEDIATE takes a string, not %s", type_name(sql->type).text);
    }
    if (vector_is_null(sql, 0)) {
        return REFUSE(context, ERROR_NULL_QUERY_STRING_EXECUTE_IMMEDIATE,
                      "the statement of EXECUTE IMMEDIATE is NULL");
    }
    SqlInputs inputs = command_inputs(command);
    inputs.has_places = inputs.is_quoted = true;
    inputs.position = statement->position;
    TRY_OR_NULL(bind_using(command, &statement->arguments, &inputs.parameters));
    return sql_parse_statement(context, vector_text(sql, 0), &inputs);
}

const Statement *unfold_execute_immediate(Command *command, const Statement *statement)
{
    for (int depth = 0; statement && statement->kind == STATEMENT_EXECUTE_IMMEDIATE; depth++) {
        ExprContext *context = &command->binder.planner.exprs;
        if (depth == MAX_NESTING) {
            return REFUSE(context, ERROR_LIMIT_EXCEEDED,
                          "EXECUTE IMMEDIATE nests more than %d levels deep", MAX_NESTING);
        }
        const Statement *inner = parse_inner(command, statement);
        if (!inner || statement->assignments.count == 0) {
            statement = inner;
            continue;
        }
        if (inner->kind != STATEMENT_QUERY) {
            return REFUSE(context, ERROR_INVALID_STATEMENT_FOR_EXECUTE_INTO,
                          "INTO needs a statement that is a query");
        }
        const Statement set = {STATEMENT_SET_VARIABLE, statement->position, .query = inner->query,
                               .assignments = statement->assignments};
        return arena_copy(command->arena, &set, sizeof set, command->error);
    }
    return statement;
}
