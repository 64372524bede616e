#include "command/block.h"
#include "command/settings.h"

Status session_open(Session *session, Error *error)
{
    session->arena.memory = &session->memory;
    session->pool_arena.memory = &session->memory;
    session->block_arena.memory = &session->memory;
    Runtime *runtime = &session->runtime;
    runtime->memory = &session->memory;
    runtime->database = DEFAULT_DATABASE;
    NEED(runtime->store = local_store_create(&session->arena, error));

    Environment *environment = &session->environment;
    environment->catalog.runtime = runtime;
    environment->table_functions = command_table_functions;
    environment->plan_command = command_plan_in_from;
    environment->plan_information = plan_information_schema;
    NEED(environment->snapshots = snapshot_cache_create(&session->arena, error));
    return settings_reset(session, error);
}

void session_close(Session *session)
{
    block_abandon(session, "the session ended without COMMIT");
    arena_release(&session->pool_arena);
    arena_release(&session->arena);
}
