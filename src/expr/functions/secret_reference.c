#include "expr/functions/secret_reference.h"

#include "base/buffer.h"

#include <stdlib.h>

#define OPENING "{{secrets/"
#define CLOSING "}}"
#define DIGITS_AND_CAPITALS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_BYTES DIGITS_AND_CAPITALS "abcdefghijklmnopqrstuvwxyz_.@-"

Text secret_reference_find(const char *text)
{
    for (const char *start = text; (start = strstr(start, OPENING)); start++) {
        const char *scope = start + strlen(OPENING), *slash = scope + strspn(scope, NAME_BYTES);
        if (slash == scope || *slash != '/') continue;
        const char *key = slash + 1, *end = key + strspn(key, NAME_BYTES);
        if (end > key && strncmp(end, CLOSING, strlen(CLOSING)) == 0)
            return (Text){start, (size_t)(end - start) + strlen(CLOSING)};
    }
    return (Text){0};
}

const char *secret_reference(Text scope, Text key, Arena *arena, Error *error)
{
    const char *reference = arena_printf(arena, error, OPENING "%.*s/%.*s" CLOSING,
                                         TEXT_ARGUMENT(scope), TEXT_ARGUMENT(key));
    if (!reference || text_is(secret_reference_find(reference), reference)) return reference;
    error_set(error, ERROR_INVALID_PARAMETER_VALUE,
              "the scope and the key of a secret consist of letters, digits and _ . @ -");
    return NULL;
}

static const char *look_up(Text reference, Arena *arena, Error *error)
{
    const Text path = text_slice(reference, strlen(OPENING), reference.length - strlen(CLOSING));
    char *variable = arena_printf(arena, error, "SILT_SECRET_%.*s", TEXT_ARGUMENT(path));
    if (!variable) return NULL;
    for (char *letter = variable; *letter; letter++) {
        if (*letter >= 'a' && *letter <= 'z') *letter -= 'a' - 'A';
        if (!strchr(DIGITS_AND_CAPITALS, *letter)) *letter = '_';
    }
    const char *value = getenv(variable);
    if (value && *value) return arena_text(arena, text_of(value), error);
    error_set(error, ERROR_SECRET_NOT_FOUND, "there is no secret %.*s", TEXT_ARGUMENT(path));
    error_hint(error, "Set the environment variable %s.", variable);
    return NULL;
}

const char *secret_references_expand(const char *text, Arena *arena, NameList *values, Error *error)
{
    Buffer *out = buffer_create(arena, error);
    if (!out) return NULL;
    for (Text reference; (reference = secret_reference_find(text)).length;) {
        const char *value = look_up(reference, arena, error);
        if (!value) return NULL;
        TRY_OR_NULL(LIST_APPEND(arena, error, values, value));
        buffer_append(out, text, (size_t)(reference.data - text));
        buffer_print(out, value);
        text = reference.data + reference.length;
    }
    buffer_print(out, text);
    return buffer_finish(out, arena, error);
}
