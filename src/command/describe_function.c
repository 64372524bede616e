/* describe_function.c: DESCRIBE FUNCTION, from its text or from the usages that check its calls. */
#include "command/result.h"
#include "expr/function.h"
#include "plan/definition.h"

static void add_line(Result *result, const char *label, Text value, Buffer *line)
{
    line->length = 0;
    buffer_printf(line, "%s: %.*s", label, TEXT_ARGUMENT(value));
    result_text(result, buffer_text(line));
}

static Status describe_routine(Command *command, const CatalogEntry *function, Buffer *line)
{
    const Routine *routine = definition_parse_function(&command->binder, function, -1);
    NEED(routine);
    Result result = result_begin(command, "function_desc STRING");
    buffer_print(line, "Function: ");
    if (function->database) buffer_printf(line, CATALOG_NAME ".%s.", function->database);
    buffer_print(line, function->name);
    result_text(&result, buffer_text(line));
    add_line(&result, "Type", text_of(routine->query ? "TABLE" : "SCALAR"), line);
    if (function->comment) add_line(&result, "Comment", text_of(function->comment), line);
    add_line(&result, "Definition", text_of(function->sql), line);
    TRY(buffer_check(line, command->error));
    return result_finish(&result);
}

/* As usage_at, with the table functions first. */
static const Usage *any_usage_at(const Binder *binder, size_t index, const char **family)
{
    const TableFunction *function;
    for (size_t i = 0; (function = table_function_at(binder, i)); i++) {
        *family = "Tables";
        if (index-- == 0) return &function->usage;
    }
    *family = usage_family_at(index);
    return usage_at(index);
}

Status command_describe_function(Command *command, const Statement *statement)
{
    const char *wanted = name_last(&statement->name);
    Buffer *line = buffer_create(command->arena, command->error);
    NEED(line);
    const Node call = {NODE_CALL, .text = wanted, .function_name = &statement->name};
    const CatalogEntry *routine;
    TRY(find_routine(&command->binder, &call, false, &routine));
    if (routine) return describe_routine(command, routine, line);

    Result result = result_begin(command, "function_desc STRING");
    bool found = false;
    for (size_t i = 0; statement->name.parts.count == 1; i++) {
        const char *family;
        const Usage *usage = any_usage_at(&command->binder, i, &family);
        if (!usage) break;
        const Text name = usage_find_name(usage, wanted);
        if (name.length == 0) continue;
        if (!found) add_line(&result, "Function", name, line);
        found = true;
        line->length = 0;
        buffer_printf(line, "Usage: %.*s(%s) - %s", TEXT_ARGUMENT(name), usage->parameters,
                      usage->description);
        result_text(&result, buffer_text(line));
        if (!statement->extended) continue;
        add_line(&result, "Returns", text_of(usage->result), line);
        add_line(&result, "Names", text_of(usage->names), line);
        add_line(&result, "Family", text_of(family), line);
    }
    if (!found) {
        ExprContext context = {.arena = command->arena,
                               .error = command->error,
                               .sql_position = statement->name.position};
        NEED(refuse_unknown_function(&context, wanted));
    }
    TRY(buffer_check(line, command->error));
    return result_finish(&result);
}
