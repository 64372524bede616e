#include "base/properties.h"

#include <stdlib.h>

static Property *find(const Properties *properties, const char *key)
{
    for (uint32_t i = 0; i < properties->count; i++) {
        if (strcmp(properties->items[i].key, key) == 0) return &properties->items[i];
    }
    return NULL;
}

const char *properties_get(const Properties *properties, const char *key)
{
    const Property *property = find(properties, key);
    return property ? property->value : NULL;
}

const char *properties_get_folded(const Properties *properties, const char *key)
{
    for (uint32_t i = 0; i < properties->count; i++) {
        if (name_equal(properties->items[i].key, key)) return properties->items[i].value;
    }
    return NULL;
}

Status properties_set(Properties *properties, const char *key, const char *value, Arena *arena,
                      Error *error)
{
    NEED(value);
    Property *property = find(properties, key);
    if (!property) return LIST_APPEND(arena, error, properties, (Property){key, value});
    property->value = value;
    return STATUS_OK;
}

void properties_remove(Properties *properties, const char *key)
{
    Property *property = find(properties, key);
    if (!property) return;
    const Property *last = &properties->items[--properties->count];
    memmove(property, property + 1, (size_t)(last - property) * sizeof *property);
}

Status properties_merge(Properties *target, const Properties *source, Arena *arena, Error *error)
{
    for (uint32_t i = 0; i < source->count; i++) {
        const char *key = arena_text(arena, text_of(source->items[i].key), error);
        NEED(key);
        const char *value = arena_text(arena, text_of(source->items[i].value), error);
        TRY(properties_set(target, key, value, arena, error));
    }
    return STATUS_OK;
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const Property *)left)->key, ((const Property *)right)->key);
}

void properties_sort(Properties *properties)
{
    if (properties->count)
        qsort(properties->items, properties->count, sizeof(Property), compare_keys);
}
