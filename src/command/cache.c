/* cache.c: CACHE TABLE, UNCACHE TABLE and CLEAR CACHE. For a view, they apply to its tables. */
#include "command/catalog_names.h"
#include "exec/column_cache.h"
#include "plan/optimize.h"

/* What tells a table or a view from all others. `*out` is NULL if there is none of that name. */
static Status find_owner(Command *command, const Statement *statement, const char **out)
{
    ResolvedName found;
    TRY(bind_name(&command->binder, &statement->name, !statement->if_exists, &found));
    const CatalogEntry *entry = &found.entry;
    *out = entry->location;
    if (entry->kind != ENTRY_VIEW) return STATUS_OK;
    NEED(*out = arena_printf(command->arena, command->error, "view %s.%s",
                             found.is_temporary ? "" : entry->database, entry->name));
    return STATUS_OK;
}

static Status create_view(Command *command, const Statement *statement)
{
    Statement definition = *statement;
    definition.temporary = true;
    return command_create_view(command, &definition);
}

Status command_cache(Command *command, const Statement *statement)
{
    Runtime *runtime = command->runtime;
    Planner *planner = &command->binder.planner;
    if (statement->query) TRY(create_view(command, statement));
    const char *owner;
    TRY(find_owner(command, statement, &owner));
    const uint32_t first_scan = planner->scans.count;
    Plan *plan = bind_query(&command->binder, &(Relation){RELATION_TABLE, statement->name.position,
                                                          .table = {statement->name}});
    NEED(plan);
    if (!runtime->column_cache)
        TRY(column_cache_create(runtime, &command->session->arena, command->error));
    for (uint32_t i = first_scan; i < planner->scans.count; i++) {
        const Source *source = planner->scans.items[i]->scan.source;
        if (source->snapshot) {
            TRY(column_cache_admit(runtime->column_cache, owner, source->snapshot, command->error));
        } else {
            runtime_warn(runtime, "%s is not cached: only versions of Delta tables are",
                         source->name);
        }
    }
    if (statement->lazy) return STATUS_OK;
    NEED(plan = optimize(planner, plan));
    return execute_for_receiver(command->execution, plan, NULL);
}

Status command_uncache(Command *command, const Statement *statement)
{
    const char *owner;
    TRY(find_owner(command, statement, &owner));
    ColumnCache *cache = command->runtime->column_cache;
    if (cache && owner) column_cache_dismiss(cache, owner);
    return STATUS_OK;
}

Status command_clear_cache(Command *command, const Statement *statement)
{
    if (command->runtime->column_cache) column_cache_dismiss(command->runtime->column_cache, NULL);
    return STATUS_OK;
}
