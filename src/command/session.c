#include "cloud/router.h"
#include "column/builder.h"
#include "command/block.h"
#include "command/settings.h"
#include "command/stream/flow.h"
#include "format/arrow/frame.h"

Status session_open(Session *session, Error *error)
{
    session->arena.memory = &session->memory;
    session->pool_arena.memory = &session->memory;
    session->block_arena.memory = &session->memory;
    session->recent.arena.memory = &session->memory;
    Runtime *runtime = &session->runtime;
    runtime->memory = &session->memory;
    runtime->database = DEFAULT_DATABASE;
    NEED(runtime->background = background_create(&session->arena, error));
    NEED(runtime->store = router_create(runtime, &session->arena, error));

    Environment *environment = &session->environment;
    environment->catalog.runtime = runtime;
    environment->recent = &session->recent;
    environment->table_functions = command_table_functions;
    environment->plan_command = command_plan_in_from;
    environment->bind_stream = flow_bind_stream;
    environment->plan_information = plan_information_schema;
    NEED(environment->snapshots = snapshot_cache_create(&session->arena, error));
    return settings_reset(session, error);
}

Status session_bind(Session *session, const char *name, const char *value, Error *error)
{
    Arena *arena = &session->arena;
    Builder *builder = builder_create(type_of(value ? TYPE_STRING : TYPE_VOID), 1, arena, error);
    NEED(builder);
    TRY(value ? builder_append_text(builder, text_of(value), error)
              : builder_append_null(builder, error));
    SqlParameters *parameters = &session->parameters;
    for (uint32_t i = 0; i < parameters->count; i++) {
        if (strcmp(parameters->items[i].name, name) != 0) continue;
        parameters->items[i].value = &builder->vector;
        return STATUS_OK;
    }
    NEED(name = arena_text(arena, text_of(name), error));
    return LIST_APPEND(arena, error, parameters, (SqlParameter){name, &builder->vector});
}

void session_close(Session *session)
{
    block_abandon(session, "the session ended without COMMIT");
    for (uint32_t i = 0; i < session->environment.variables.count; i++) {
        arena_release(&session->environment.variables.items[i].arena);
    }
    for (uint32_t i = 0; i < session->environment.temporary_views.count; i++) {
        frame_free(session->environment.temporary_views.items[i].frame);
    }
    recent_forget(&session->recent);
    arena_release(&session->pool_arena);
    arena_release(&session->arena);
}
