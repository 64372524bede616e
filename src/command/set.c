/* set.c: SET and RESET. */
#include "command/result.h"
#include "command/settings.h"
#include "plan/definition.h"
#include "sql/redact.h"

#include <limits.h>
#include <stdlib.h>

/* As the C library finds it: in $TZ, or else where /etc/localtime leads. */
static const char *local_time_zone(Command *command)
{
    char target[PATH_MAX];
    const char *name = getenv("TZ");
    if (!name) name = realpath("/etc/localtime", target) ? target : "";
    const char *inside = strstr(name, "zoneinfo/");
    name = inside ? inside + strlen("zoneinfo/") : name + (*name == ':');
    return arena_text(command->arena, text_of(*name ? name : "UTC"), command->error);
}

static Status assign(Command *command, const Statement *statement)
{
    const char *key = statement->key, *value = statement->value;
    if (find_variable(&command->session->environment, &(Name){{&key, 1}}, 1)) {
        return BIND_FAIL(&command->binder, statement->position, ERROR_UNSUPPORTED_FEATURE,
                         "`%s` is a variable, which takes SET VAR", key);
    }
    if (strcmp(key, TIME_ZONE_KEY) == 0 && strcmp(value, LOCAL_TIME_ZONE) == 0)
        NEED(value = local_time_zone(command));
    return session_set(command->session, key, value, command->error);
}

static Status show_redacted(Command *command, Text text, Result *result)
{
    char *shown = arena_text(command->arena, text, command->error);
    NEED(shown);
    redact_sql(shown, text.length);
    result_string(result, shown);
    return STATUS_OK;
}

static Status show_setting(Command *command, const char *key, Result *result)
{
    const bool is_hidden =
        is_secret_name(text_of(key)) && runtime_setting(command->runtime, setting_short_name(key));
    const Text value = is_hidden ? text_of(REDACTED_VALUE) : setting_value(command->session, key);
    /* With misplaced quotes, a key holds its value. */
    TRY(show_redacted(command, text_of(key), result));
    return show_redacted(command, value, result);
}

Status command_set(Command *command, const Statement *statement)
{
    if (statement->value) return assign(command, statement);
    Result result = result_begin(command, "key STRING, value STRING");
    if (statement->key) TRY(show_setting(command, statement->key, &result));
    const Properties *settings = &command->runtime->settings;
    for (uint32_t i = 0; !statement->key && i < settings->count; i++) {
        TRY(show_setting(command, settings->items[i].key, &result));
    }
    return result_finish(&result);
}

Status command_reset(Command *command, const Statement *statement)
{
    if (statement->key) return session_set(command->session, statement->key, NULL, command->error);
    /* As in Spark, what the session was started with stays: here, its warehouse and its resources.
     */
    const Properties *settings = &command->runtime->settings;
    for (uint32_t i = settings->count; i-- > 0;) {
        const char *key = settings->items[i].key;
        if (!text_starts_with(text_of(key), "silt."))
            TRY(session_set(command->session, key, NULL, command->error));
    }
    return STATUS_OK;
}
