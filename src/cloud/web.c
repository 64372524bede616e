/* web.c: single files on any web server. It sends no credentials. */
#include "cloud/service.h"

static Status prepare(Service *service, const ServiceCall *call, Arena *arena, HttpRequest *out,
                      Error *error)
{
    Buffer url = {.memory = arena->memory};
    buffer_printf(&url, "%s/", service->endpoint);
    /* The user typed a URL, which is escaped already, but maybe for its spaces. */
    for (const char *next = call->key; *next; next++) {
        if ((uint8_t)*next <= ' ') {
            buffer_printf(&url, "%%%02X", *next);
        } else {
            buffer_append_byte(&url, *next);
        }
    }
    out->follows_redirects = true;
    NEED(out->url = buffer_finish(&url, arena, error));
    return STATUS_OK;
}

Service *web_service_create(const Cloud *cloud, const char *scheme, const char *authority,
                            Arena *arena, Error *error)
{
    static const ServiceMethods methods = {prepare};
    if (strchr(authority, '@')) {
        error_set(error, ERROR_INVALID_PATH,
                  "a URL with a user or a password in it is not supported");
        return NULL;
    }
    const char *root = arena_printf(arena, error, "%s://%s", scheme, authority);
    const Service service = {&methods, cloud, root, root, .is_stranger = true};
    return root ? arena_copy(arena, &service, sizeof service, error) : NULL;
}
