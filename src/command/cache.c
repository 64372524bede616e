/* cache.c: CACHE TABLE, UNCACHE TABLE and CLEAR CACHE, which for a view apply to its tables; and
 * CACHE SELECT, which is for the disk cache. */
#include "cloud/router.h"
#include "command/catalog_names.h"
#include "exec/column_cache.h"
#include "plan/optimize.h"
#include "plan/source_file.h"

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

/* Whatever is read from a remote file stays in the disk cache. The query reads what its filters
 * need; each scan without them then reads the rest of its columns, in the same files. */
static Status read_for_cache(Command *command, Plan *plan)
{
    TRY(execute_for_receiver(command->execution, plan, NULL));
    const Planner *planner = &command->binder.planner;
    for (uint32_t i = 0; i < planner->scans.count; i++) {
        Scan *scan = &planner->scans.items[i]->scan;
        if (scan->files_read == 0 || scan->filters.count == 0) continue;
        *scan = (Scan){scan->source, .chosen = scan->chosen};
        TRY(execute_for_receiver(command->execution, planner->scans.items[i], NULL));
    }
    return STATUS_OK;
}

static Status cache_select(Command *command, const Statement *statement)
{
    Runtime *runtime = command->runtime;
    Planner *planner = &command->binder.planner;
    Plan *plan = optimize(planner, bind_query(&command->binder, statement->query));
    NEED(plan);
    bool has_remote = false;
    for (uint32_t i = 0; i < planner->scans.count; i++) {
        const Source *source = planner->scans.items[i]->scan.source;
        if (source_is_remote(runtime, source)) {
            has_remote = true;
        } else if (source->zones->count) {
            runtime_warn(runtime, "%s is not cached: it is on this machine already", source->name);
        }
    }
    if (!has_remote) return STATUS_OK;
    Error reason;
    if (router_check_cache(runtime->store, &reason) == STATUS_OK)
        return read_for_cache(command, plan);
    runtime_warn(runtime, "the disk cache keeps nothing: %s", reason.message);
    return STATUS_OK;
}

Status command_cache(Command *command, const Statement *statement)
{
    if (statement->name.parts.count == 0) return cache_select(command, statement);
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
