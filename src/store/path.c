#include "store/path.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_IN_SCHEME "abcdefghijklmnopqrstuvwxyz0123456789"

/* `..` stops at the root, of which `out` has `root_length` bytes. */
static void append_names(const char *path, size_t root_length, Buffer *out)
{
    while (*path) {
        const Text name = {path, strcspn(path, "/")};
        path += name.length + (path[name.length] == '/');
        if (text_is(name, "..")) {
            while (out->length > root_length && out->data[--out->length] != '/') {
            }
        } else if (name.length && !text_is(name, ".")) {
            buffer_append_byte(out, '/');
            buffer_append_text(out, name);
        }
    }
}

Text path_root(const char *path)
{
    /* Before `://`, all that a URL allows is a scheme, so that a mistyped one is no folder. */
    size_t scheme = strspn(path, USUAL_IN_SCHEME "ABCDEFGHIJKLMNOPQRSTUVWXYZ+-.");
    if (strncmp(path + scheme, "://", strlen("://")) != 0) scheme = strspn(path, USUAL_IN_SCHEME);
    if (scheme == 0 || path[scheme] != ':') return (Text){path, 0};
    const char *rest = path + scheme + 1;
    if (rest[0] == '/' && rest[1] == '/' && rest[2] && rest[2] != '/')
        rest += 2 + strcspn(rest + 2, "/");
    return (Text){path, *rest == '/' || *rest == '\0' ? (size_t)(rest - path) : 0};
}

bool path_is_web(const char *path)
{
    return text_starts_with(text_of(path), "https://") ||
           text_starts_with(text_of(path), "http://");
}

char *path_without_query(const char *path, Arena *arena, Error *error)
{
    return arena_text(arena, (Text){path, strcspn(path, path_is_web(path) ? "?#" : "")}, error);
}

const char *path_resolve(const char *typed, Arena *arena, Error *error)
{
    if (text_starts_with(text_of(typed), "file:/")) typed += strlen("file:");
    if (!*typed) {
        error_set(error, ERROR_PATH_NOT_FOUND, "the path is empty");
        return NULL;
    }
    const Text root = path_root(typed);
    if (path_is_web(typed)) return arena_text(arena, text_of(typed), error);
    char current[PATH_MAX] = "";
    if (*typed != '/' && root.length == 0 && !getcwd(current, sizeof current)) {
        error_set(error, ERROR_IO_ERROR, "cannot find the current folder: %s", strerror(errno));
        return NULL;
    }
    Buffer path = {.memory = arena->memory};
    buffer_append_text(&path, root);
    append_names(current, 0, &path);
    append_names(typed + root.length, root.length, &path);
    if (path.length == 0) buffer_append_byte(&path, '/');
    return buffer_finish(&path, arena, error);
}

const char *path_scheme_prefix(const char *path)
{
    return *path == '/' ? "file:" : "";
}

const char *path_join(const char *folder, const char *name, Arena *arena, Error *error)
{
    if (!folder || !name) return NULL;
    const size_t folder_length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    const size_t name_size = strlen(name) + 1;
    char *path = arena_allocate(arena, folder_length + 1 + name_size, error);
    if (!path) return NULL;
    char *end = mempcpy(path, folder, folder_length);
    *end = '/';
    memcpy(end + 1, name, name_size);
    return path;
}

const char *path_parent(const char *path, Arena *arena, Error *error)
{
    const size_t with_slash = (size_t)(path_name(path) - path);
    const size_t length = with_slash > 1 ? with_slash - 1 : with_slash;
    return arena_text(arena, (Text){path, MAX(length, path_root(path).length)}, error);
}

bool path_is_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (path[length] == '\0' || path[length] == '/' || strcmp(folder, "/") == 0);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void percent_decode(Text text, Buffer *out)
{
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (byte == '%' && i + 2 < text.length && isxdigit((uint8_t)text.data[i + 1]) &&
            isxdigit((uint8_t)text.data[i + 2])) {
            const char digits[] = {text.data[i + 1], text.data[i + 2], '\0'};
            byte = (char)strtol(digits, NULL, 16);
            i += 2;
        }
        buffer_append_byte(out, byte);
    }
}

void percent_encode(Text text, bool (*is_escaped)(uint8_t byte), Buffer *out)
{
    for (size_t i = 0; i < text.length; i++) {
        if (is_escaped((uint8_t)text.data[i])) {
            buffer_printf(out, "%%%02X", (uint8_t)text.data[i]);
        } else {
            buffer_append_byte(out, text.data[i]);
        }
    }
}

static const char *decode(Text text, Arena *arena, Error *error)
{
    Buffer decoded = {.memory = arena->memory};
    percent_decode(text, &decoded);
    return buffer_finish(&decoded, arena, error);
}

Status path_folder_values(const char *path, Arena *arena, Properties *out, Error *error)
{
    for (const char *end; (end = strchr(path, '/')); path = end + 1) {
        const char *equals = memchr(path, '=', (size_t)(end - path));
        if (!equals || equals == path) continue;
        Property pair = {decode((Text){path, (size_t)(equals - path)}, arena, error),
                         decode((Text){equals + 1, (size_t)(end - equals - 1)}, arena, error)};
        NEED(pair.key && pair.value);
        if (!*pair.value || strcmp(pair.value, "__HIVE_DEFAULT_PARTITION__") == 0)
            pair.value = NULL;
        TRY(LIST_APPEND(arena, error, out, pair));
    }
    return STATUS_OK;
}
