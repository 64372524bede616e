/* routine.c: CREATE FUNCTION and DROP FUNCTION. Like a view, a function is its text. */
#include "command/catalog_names.h"
#include "expr/function.h"
#include "plan/definition.h"

static Status define(Command *command, const Statement *statement, CatalogEntry *function)
{
    function->kind = ENTRY_FUNCTION;
    function->comment = statement->routine->comment;
    note_definition(command, statement->query_text, function);
    return check_routine(&command->binder, function, statement->routine);
}

static Status fail_exists(Command *command, const Name *name)
{
    return BIND_FAIL(&command->binder, name->position, ERROR_ROUTINE_ALREADY_EXISTS,
                     "the function `%s` already exists", name_last(name));
}

static Status create_temporary(Command *command, const Statement *statement)
{
    Environment *environment = &command->session->environment;
    CatalogEntry function = {.name = name_last(&statement->name), .is_function = true};
    CatalogEntry *existing = find_temporary_function(environment, function.name);
    const bool is_built_in = statement->routine->query
                                 ? table_function_exists(&command->binder, function.name)
                                 : function_exists(function.name);
    if ((existing || is_built_in) && !statement->or_replace) {
        return fail_exists(command, &statement->name);
    }
    TRY(define(command, statement, &function));
    return keep_temporary(command, &function, &environment->temporary_functions, existing);
}

Status command_create_function(Command *command, const Statement *statement)
{
    if (statement->temporary) return create_temporary(command, statement);
    CatalogEntry function;
    TRY(find_stored_function(&command->binder, &statement->name, &function));
    if (function.kind != ENTRY_NONE && !statement->or_replace) {
        return statement->if_exists ? STATUS_OK : fail_exists(command, &statement->name);
    }
    TRY(define(command, statement, &function));
    return catalog_put(command_catalog(command), &function, command->arena, command->error);
}

static Status drop_temporary(Command *command, const Statement *statement)
{
    Environment *environment = &command->session->environment;
    const char *name = name_last(&statement->name);
    CatalogEntry *function = find_temporary_function(environment, name);
    if (function) {
        EntryList *functions = &environment->temporary_functions;
        *function = functions->items[--functions->count];
    }
    if (function || statement->if_exists) return STATUS_OK;
    return BIND_FAIL(&command->binder, statement->name.position, ERROR_ROUTINE_NOT_FOUND,
                     "there is no temporary function `%s`", name);
}

Status command_drop_function(Command *command, const Statement *statement)
{
    if (statement->temporary) return drop_temporary(command, statement);
    const Name *name = &statement->name;
    if (name->parts.count == 1 &&
        find_temporary_function(&command->session->environment, name_last(name))) {
        return BIND_FAIL(&command->binder, name->position, ERROR_WRONG_COMMAND_FOR_OBJECT_TYPE,
                         "`%s` is temporary; use DROP TEMPORARY FUNCTION, or name a database",
                         name_last(name));
    }
    CatalogEntry function;
    TRY(find_stored_function(&command->binder, name, &function));
    if (function.kind != ENTRY_NONE) {
        return catalog_drop(command_catalog(command), &function, false, command->arena,
                            command->error);
    }
    if (statement->if_exists) return STATUS_OK;
    return BIND_FAIL(&command->binder, name->position, ERROR_UNRESOLVED_ROUTINE,
                     "there is no stored function %s.%s", function.database, function.name);
}
