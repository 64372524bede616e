#include "cloud/service.h"

#include "base/hash.h"
#include "cloud/xml.h"
#include "column/value_text.h"

#include <stdlib.h>

typedef struct {
    Service *service;
    const ServiceCall *call;
} Calling;

static Status prepare(void *context, Arena *arena, HttpRequest *out, Error *error)
{
    const Calling *calling = context;
    const ServiceCall *call = calling->call;
    *out = (HttpRequest){call->method, .body = call->body, .expected_size = call->expected_size};
    TRY(properties_merge(&out->headers, &call->headers, arena, error));
    return calling->service->methods->prepare(calling->service, call, arena, out, error);
}

static bool wants_repeat(void *context, const HttpReply *reply)
{
    const Calling *calling = context;
    const ServiceMethods *methods = calling->service->methods;
    return methods->wants_repeat && methods->wants_repeat(calling->service, calling->call, reply);
}

static Status fail_in(const Service *service, const ServiceCall *call, Error *error)
{
    const char *verb = call->method[0] == 'P'   ? "write"
                       : call->method[0] == 'D' ? "remove"
                                                : "read";
    error_prefix(error, "cannot %s %s/%s", verb, service->root, call->key);
    return STATUS_FAILED;
}

Status service_call(Service *service, const ServiceCall *call, Arena *arena, HttpReply *out,
                    Error *error)
{
    const HttpExchange exchange = {prepare, wants_repeat, &(Calling){service, call}};
    if (http_exchange(service->cloud->http, &exchange, arena, out, error) == STATUS_OK)
        return STATUS_OK;
    /* Such as a file of credentials: the caller must not take the object for missing. */
    if (error->error_class == ERROR_PATH_NOT_FOUND)
        error->error_class = ERROR_CREDENTIALS_NOT_FOUND;
    return fail_in(service, call, error);
}

Status service_expect(Service *service, const ServiceCall *call, Arena *arena, HttpReply *out,
                      Error *error)
{
    TRY(service_call(service, call, arena, out, error));
    return http_is_success(out) ? STATUS_OK : service_fail(service, call, out, arena, error);
}

static ErrorClass classify(const Service *service, const ServiceCall *call, const HttpReply *reply,
                           const char *code)
{
    const long status = reply->status;
    /* A refusal promises that nothing was written, but speaks only for the last attempt. */
    if (reply->follows_doubt && call->method[0] == 'P' && status != 404)
        return ERROR_STORE_UNAVAILABLE;
    if (status == 401 || status == 403) return ERROR_STORE_ACCESS_DENIED;
    if (status == 404 || status == 410) {
        const bool asks_root = !*call->key && service->methods->list_page;
        const bool lacks_root = asks_root || strcmp(code, "NoSuchBucket") == 0 ||
                                strcmp(code, "ContainerNotFound") == 0;
        return lacks_root ? ERROR_INVALID_PATH : ERROR_PATH_NOT_FOUND;
    }
    if (status == 507) return ERROR_DISK_FULL;
    return status == 408 || status == 429 || status >= 500 ? ERROR_STORE_UNAVAILABLE
                                                           : ERROR_IO_ERROR;
}

Status service_fail(const Service *service, const ServiceCall *call, const HttpReply *reply,
                    Arena *arena, Error *error)
{
    /* The other elements may repeat what was signed. */
    const Xml *body = xml_parse(reply->body, arena, error);
    const char *code = xml_text(body, "Code"), *message = xml_text(body, "Message");
    if (!code) code = properties_get_folded(&reply->headers, "x-ms-error-code");
    if (!code) code = "";
    if (!message) message = "";
    error_set(error, classify(service, call, reply, code), "%.*s answered %ld%s%.80s%s%.*s",
              TEXT_ARGUMENT(url_host(service->endpoint)), reply->status, *code ? " " : "", code,
              *message ? ": " : "", (int)MIN(strcspn(message, "\r\n"), 300), message);
    const char *source = service->signed_in_by;
    if (error->error_class == ERROR_STORE_ACCESS_DENIED && source)
        error_hint(error, "silt signed in by %s.", source);
    return fail_in(service, call, error);
}

Status service_remove(Service *service, const char *key, Arena *arena, Error *error)
{
    if (service_expect(service, &(ServiceCall){"DELETE", key}, arena, &(HttpReply){0}, error) ==
        STATUS_OK)
        return STATUS_OK;
    return error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
}

Status service_fail_taken(const Service *service, const char *key, Error *error)
{
    return FAIL(error, ERROR_PATH_ALREADY_EXISTS, "%s/%s already exists", service->root, key);
}

Status service_describe(const Service *service, const HttpReply *reply, FileInfo *out, Error *error)
{
    const Properties *headers = &reply->headers;
    const char *range = properties_get_folded(headers, "Content-Range");
    const char *size = range && strchr(range, '/')
                           ? strchr(range, '/') + 1
                           : properties_get_folded(headers, "Content-Length");
    int64_t number = (int64_t)reply->body.length;
    if ((size || reply->status == 206) &&
        !(size && parse_integer(text_of(size), &number) && number >= 0)) {
        return FAIL(error, ERROR_IO_ERROR, "%s does not tell the size of its files", service->root);
    }
    const char *name = service->methods->folder_header;
    const char *is_folder = name ? properties_get_folded(headers, name) : NULL;
    *out = (FileInfo){
        .size = (uint64_t)number,
        .modified_millis = 1000 * http_parse_date(service->cloud->http,
                                                  properties_get_folded(headers, "Last-Modified")),
        .is_folder = is_folder && name_equal(is_folder, "true"),
        .etag = etag_hash(properties_get_folded(headers, "ETag")),
    };
    return STATUS_OK;
}

uint64_t etag_hash(const char *etag)
{
    if (!etag) return 0;
    if (text_starts_with(text_of(etag), "W/")) etag += strlen("W/");
    etag += *etag == '"';
    return hash_text((Text){etag, strcspn(etag, "\"")}) | 1;
}

const char *endpoint_resolve(const char *given, Arena *arena, Error *error)
{
    if (strpbrk(given, "@?# ")) {
        error_set(error, ERROR_INVALID_CONF_VALUE,
                  "an endpoint is a URL with no user, query or space in it");
        return NULL;
    }
    Text url = text_of(given);
    url.length -= text_ends_with(url, "/");
    return arena_printf(arena, error, "%s%.*s", strstr(given, "://") ? "" : "https://",
                        TEXT_ARGUMENT(url));
}

const char *first_in_environment(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value) return value;
    }
    return NULL;
}
