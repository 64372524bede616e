/* pipeline_script.c: sorts the statements of a pipeline by what they make or fill. */
#include "command/create_table.h"
#include "command/stream/pipeline.h"
#include "plan/definition.h"
#include "sql/lexer.h"

enum { MOST_TARGETS = 1000 };

const Statement *step_parse(Command *command, const Step *step)
{
    ExprContext *context = &command->binder.planner.exprs;
    const SqlInputs inputs = command_inputs(command);
    const Statement *statement = sql_parse_statement(context, step->sql, &inputs);
    context->sql_position = -1;
    return statement;
}

Status step_fail(const Step *step, Error *error)
{
    error->sql_position = step->position + MAX(error->sql_position, 0);
    return STATUS_FAILED;
}

static bool is_same_entry(const CatalogEntry *left, const CatalogEntry *right)
{
    if ((left->kind == ENTRY_FUNCTION) != (right->kind == ENTRY_FUNCTION)) return false;
    if (left->location && right->location && strcmp(left->location, right->location) == 0)
        return true;
    return left->name && right->name && name_equal(left->name, right->name) &&
           name_equal(left->database, right->database);
}

Target *pipeline_find(const TargetList *targets, const CatalogEntry *entry)
{
    for (uint32_t i = 0; i < targets->count; i++) {
        if (is_same_entry(&targets->items[i]->entry, entry)) return targets->items[i];
    }
    return NULL;
}

static Status identify(Command *command, const Statement *statement, CatalogEntry *out)
{
    if (statement->kind == STATEMENT_CREATE_FUNCTION) {
        TRY(find_stored_function(&command->binder, &statement->name, out));
        out->kind = ENTRY_FUNCTION;
        return STATUS_OK;
    }
    ResolvedName resolved;
    TRY(bind_stored_name(&command->binder, &statement->name, false, &resolved));
    *out = resolved.entry;
    /* Another statement may read it by its path. */
    const bool is_table = statement->kind == STATEMENT_CREATE_STREAMING_TABLE ||
                          statement->kind == STATEMENT_CREATE_MATERIALIZED_VIEW;
    return is_table && out->kind == ENTRY_NONE ? table_locate(command, statement, out) : STATUS_OK;
}

static Target *add_target(Command *command, const CatalogEntry *entry, TargetList *targets)
{
    if (targets->count == MOST_TARGETS) {
        error_set(command->error, ERROR_LIMIT_EXCEEDED,
                  "a pipeline has at most %d tables, views and functions", MOST_TARGETS);
        return NULL;
    }
    Target *target = ARENA_NEW(command->arena, Target, 1, command->error);
    if (!target) return NULL;
    target->entry = *entry;
    target->name = entry->name ? entry->name : entry->location;
    if (entry->name && !name_equal(entry->database, DEFAULT_DATABASE) &&
        !(target->name =
              arena_printf(command->arena, command->error, "%s.%s", entry->database, entry->name)))
        return NULL;
    TRY_OR_NULL(LIST_APPEND(command->arena, command->error, targets, target));
    return target;
}

static Status add_step(Command *command, const Statement *statement, Step step, TargetList *targets)
{
    CatalogEntry entry;
    TRY(identify(command, statement, &entry));
    Target *target = pipeline_find(targets, &entry);
    if (!target) NEED(target = add_target(command, &entry, targets));
    if (step.creates && target->steps.count && target->steps.items[0].creates) {
        return BIND_FAIL(&command->binder, statement->name.position, ERROR_INVALID_FLOW,
                         "the pipeline creates `%s` twice", target->name);
    }
    TRY(LIST_APPEND(command->arena, command->error, &target->steps, step));
    target->repeats |= step.repeats;
    if (!step.creates) return STATUS_OK;
    if (entry.location) target->entry.location = entry.location;
    memmove(target->steps.items + 1, target->steps.items, (target->steps.count - 1) * sizeof step);
    target->steps.items[0] = step;
    return STATUS_OK;
}

static Status run_at_once(Command *command, void *step)
{
    const Statement *statement = step_parse(command, step);
    NEED(statement);
    return command_dispatch(command, statement);
}

static Status load_step(Command *command, Step step, TargetList *targets)
{
    const Statement *statement = step_parse(command, &step);
    NEED(statement);
    switch (statement->kind) {
    case STATEMENT_SET:
    case STATEMENT_RESET:
    case STATEMENT_DECLARE:
    case STATEMENT_SET_VARIABLE:
    case STATEMENT_USE:
    case STATEMENT_USE_CATALOG:
    case STATEMENT_CREATE_DATABASE:
        if (command_run_apart(command, run_at_once, &step) == STATUS_OK) return STATUS_OK;
        /* Another runner has just created the database. */
        return error_is_conflict(command->error->error_class)
                   ? command_run_apart(command, run_at_once, &step)
                   : STATUS_FAILED;
    case STATEMENT_CREATE_TABLE:
    case STATEMENT_CREATE_TABLE_LIKE:
    case STATEMENT_CREATE_VIEW:
    case STATEMENT_CREATE_FUNCTION:
        step.creates = true;
        break;
    case STATEMENT_ALTER_TABLE:
        break;
    case STATEMENT_CREATE_STREAMING_TABLE:
    case STATEMENT_CREATE_MATERIALIZED_VIEW:
        step.creates = step.repeats = true;
        break;
    case STATEMENT_CREATE_FLOW:
    case STATEMENT_COPY_INTO:
    case STATEMENT_REFRESH_KEPT_TABLE:
        step.repeats = true;
        if (statement->full || statement->dry_run)
            return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE, "a pipeline cannot hold %s",
                        statement->full ? "a full refresh" : "VALIDATE");
        break;
    default:
        error_set(command->error, ERROR_UNSUPPORTED_FEATURE,
                  "a pipeline holds only settings, definitions and flows");
        error_hint(command->error, "Run this statement with silt -c or -f. For an INSERT that must "
                                   "happen once, there is CREATE FLOW ... AS INSERT INTO ONCE.");
        return STATUS_FAILED;
    }
    return add_step(command, statement, step, targets);
}

Status pipeline_load(Command *command, Text script, TargetList *out)
{
    *out = (TargetList){0};
    if (script.length > INT32_MAX)
        return FAIL(command->error, ERROR_LIMIT_EXCEEDED, "a pipeline's script is at most 2 GB");
    for (size_t offset = 0, start, end;; offset += end) {
        const Text rest = text_slice(script, offset, script.length);
        lexer_find_statement(rest, &start, &end);
        if (start == rest.length) break;
        const Step step = {text_slice(rest, start, end), (int32_t)(offset + start),
                           command->runtime->database, command->runtime->time_zone};
        command->binder.database = step.database;
        if (load_step(command, step, out) != STATUS_OK) return step_fail(&step, command->error);
    }
    for (uint32_t i = 0; i < out->count; i++) {
        if (out->items[i]->repeats) return STATUS_OK;
    }
    return FAIL(command->error, ERROR_INVALID_FLOW,
                "the pipeline has no streaming table, materialized view, flow or COPY INTO");
}
