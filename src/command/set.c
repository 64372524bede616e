/* set.c: SET and RESET. */
#include "command/result.h"
#include "command/settings.h"
#include "plan/definition.h"

Status command_set(Command *command, const Statement *statement)
{
    const char *key = statement->key;
    if (statement->value && find_variable(&command->session->environment, &(Name){{&key, 1}}, 1)) {
        return BIND_FAIL(&command->binder, statement->position, ERROR_UNSUPPORTED_FEATURE,
                         "`%s` is a variable, which takes SET VAR", key);
    }
    if (statement->value)
        return session_set(command->session, statement->key, statement->value, command->error);
    Result result = result_begin(command, "key STRING, value STRING");
    if (statement->key) {
        result_string(&result, statement->key);
        result_text(&result, setting_value(command->session, statement->key));
    }
    const Properties *settings = &command->runtime->settings;
    for (uint32_t i = 0; !statement->key && i < settings->count; i++) {
        result_string(&result, settings->items[i].key);
        result_string(&result, settings->items[i].value);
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
