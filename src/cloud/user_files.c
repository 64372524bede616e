#include "cloud/user_files.h"

#include "cloud/service.h"
#include "store/path.h"

Status user_file_read_any(Runtime *runtime, const char *path, Arena *arena, Text *out, Error *error)
{
    *out = (Text){0};
    if (text_starts_with(text_of(path), "~/")) {
        const char *home = ENVIRONMENT("HOME");
        if (!home) return STATUS_OK;
        NEED(path = path_join(home, path + strlen("~/"), arena, error));
    }
    Store *local = local_store_create(runtime, arena, error);
    NEED(local && (path = path_resolve(path, arena, error)));
    bool exists;
    if (store_exists(local, path, &exists, error) != STATUS_OK || !exists) return STATUS_OK;
    return store_read(local, path, arena, out, error);
}

Status user_file_read(Runtime *runtime, const char *path, Arena *arena, Text *out, Error *error)
{
    /* The content of a key file is easily given where its path belongs. */
    if (strpbrk(path, "{\n"))
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "that is not the path of a file");
    TRY(user_file_read_any(runtime, path, arena, out, error));
    return out->data ? STATUS_OK : FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "cannot find %s", path);
}

const char *user_file_read_token(Runtime *runtime, const char *path, Arena *arena, Error *error)
{
    Text content;
    TRY_OR_NULL(user_file_read(runtime, path, arena, &content, error));
    return arena_text(arena, text_trim(content), error);
}
