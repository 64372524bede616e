#include "cloud/hadoop_settings.h"

#include "column/value_text.h"

#include <ctype.h>
#include <strings.h>

Status hadoop_gather(const Runtime *runtime, const char *prefix, Arena *arena, Properties *out,
                     Error *error)
{
    for (uint32_t i = 0; i < runtime->settings.count; i++) {
        const Property *setting = &runtime->settings.items[i];
        if (strncasecmp(setting->key, prefix, strlen(prefix)) != 0) continue;
        char *name = arena_text(arena, text_of(setting->key + strlen(prefix)), error);
        NEED(name);
        for (char *letter = name; *letter; letter++) {
            *letter = (char)tolower((uint8_t)*letter);
        }
        const Text value = text_trim(text_of(setting->value));
        properties_remove(out, name);
        if (value.length)
            TRY(properties_set(out, name, arena_text(arena, value, error), arena, error));
    }
    return STATUS_OK;
}

Status hadoop_read_switch(const Properties *settings, const char *prefix, const char *name,
                          bool *out, Error *error)
{
    const char *value = properties_get(settings, name);
    if (!value || parse_boolean(text_of(value), out)) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_CONF_VALUE, "%s%s must be true or false", prefix, name);
}

Status hadoop_refuse(const Properties *settings, const char *prefix, const char *const *names,
                     Error *error)
{
    for (; *names; names++) {
        for (uint32_t i = 0; i < settings->count; i++) {
            const Property *setting = &settings->items[i];
            if (!text_starts_with(text_of(setting->key), *names) ||
                name_equal(setting->value, "false") || name_equal(setting->value, "disabled"))
                continue;
            return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "the setting %s%s is not supported",
                        prefix, setting->key);
        }
    }
    return STATUS_OK;
}
