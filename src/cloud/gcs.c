/* gcs.c: Google Cloud Storage, by its XML API. Only bulk deletes need its JSON API. */
#include "cloud/batch.h"
#include "cloud/google_credentials.h"
#include "cloud/hadoop_settings.h"
#include "cloud/s3_protocol.h"

#define CONDITION ((Property){"x-goog-if-generation-match", "0"})

enum { BATCH_SIZE = 100 };

typedef struct {
    Service service;
    const char *bucket;
    SecretKeeper *keeper;
} Gcs;

static Status prepare(Service *service, const ServiceCall *call, Arena *arena, HttpRequest *out,
                      Error *error)
{
    const Gcs *gcs = (Gcs *)service;
    Buffer url = {.memory = arena->memory};
    /* The one POST that names no object is a batch. */
    if (!*call->key && strcmp(call->method, "POST") == 0) {
        buffer_printf(&url, "%s/batch/storage/v1", service->endpoint);
    } else {
        buffer_printf(&url, "%s/%s%s", service->endpoint, gcs->bucket, *call->key ? "/" : "");
        url_append_path(&url, call->key);
    }
    if (call->query.count) buffer_append_byte(&url, '?');
    url_append_pairs(&url, &call->query);
    NEED(out->url = buffer_finish(&url, arena, error));
    Secret secret;
    TRY(secret_get(gcs->keeper, arena, &secret, error));
    if (!secret.token) return STATUS_OK;
    return properties_set(&out->headers, "Authorization",
                          arena_printf(arena, error, "Bearer %s", secret.token), arena, error);
}

static bool wants_repeat(Service *service, const ServiceCall *call, const HttpReply *reply)
{
    return reply->status == 401 ? secret_discard(((Gcs *)service)->keeper)
                                : s3_failed_late(call, reply);
}

static Status list_page(Service *service, const PageRequest *request, Arena *arena, Page *out,
                        Error *error)
{
    /* Google's names hold no line ends, so XML carries them as they are. */
    return s3_list_page(service, request, KEYS_PLAIN, arena, out, error);
}

static Status put_object(Service *service, const Put *put, Text content, Arena *arena, Error *error)
{
    return s3_put(service, put, CONDITION, content, arena, error);
}

/* An upload in parts takes no condition, but a copy does. So a put that must not replace goes to a
 * hidden name in the same folder first. */
static Status stage(const Put *put, Arena *arena, Put *out, Error *error)
{
    *out = *put;
    if (put->mode == PUT_REPLACE) return STATUS_OK;
    const char *slash = strrchr(put->key, '/');
    out->mode = PUT_REPLACE;
    NEED(out->key = arena_printf(arena, error, "%.*s.%s.tmp",
                                 slash ? (int)(slash + 1 - put->key) : 0, put->key, put->mark));
    return STATUS_OK;
}

static Status begin_parts(Service *service, Put *put, Arena *arena, Error *error)
{
    Put staged;
    TRY(stage(put, arena, &staged, error));
    TRY(s3_begin_parts(service, &staged, arena, error));
    put->upload_id = staged.upload_id;
    return STATUS_OK;
}

static Status put_part(Service *service, const Put *put, uint32_t number, Text content,
                       Arena *arena, const char **receipt, Error *error)
{
    Put staged;
    TRY(stage(put, arena, &staged, error));
    return s3_put_part(service, &staged, number, content, arena, receipt, error);
}

static Status abandon_parts(Service *service, const Put *put, Arena *arena, Error *error)
{
    Put staged;
    TRY(stage(put, arena, &staged, error));
    return s3_abandon_parts(service, &staged, arena, error);
}

/* The copy keeps the metadata, and so the mark. */
static Status copy_if_absent(Service *service, const Put *staged, const Put *put, Arena *arena,
                             Error *error)
{
    Buffer path = {.memory = arena->memory};
    buffer_printf(&path, "/%s/", ((Gcs *)service)->bucket);
    url_append_path(&path, staged->key);
    const char *source = buffer_finish(&path, arena, error);
    NEED(source);
    ServiceCall call = {"PUT", put->key, .headers = PAIRS({"x-goog-copy-source", source})};
    return s3_publish(service, put, CONDITION, &call, arena, error);
}

static Status join_parts(Service *service, const Put *put, const NameList *receipts, Arena *arena,
                         Error *error)
{
    Put staged;
    TRY(stage(put, arena, &staged, error));
    Status status = s3_join_parts(service, &staged, receipts, arena, error);
    if (put->mode == PUT_REPLACE) return status;
    /* After a join whose reply was lost, the upload is unknown, but the object is there. */
    if (status == STATUS_OK || error->error_class == ERROR_PATH_NOT_FOUND)
        status = copy_if_absent(service, &staged, put, arena, error);
    /* If this fails, the put has still had its effect. */
    (void)!service_remove(service, staged.key, arena, &(Error){0});
    return status;
}

static Status remove_batch(Service *service, const char *const *keys, uint32_t count, Arena *arena,
                           Error *error)
{
    HttpRequest *requests = ARENA_NEW(arena, HttpRequest, count, error);
    NEED(requests);
    for (uint32_t i = 0; i < count; i++) {
        Buffer url = {.memory = arena->memory};
        buffer_printf(&url, "%s/storage/v1/b/%s/o/", service->endpoint, ((Gcs *)service)->bucket);
        url_append_component(&url, keys[i]);
        requests[i].method = "DELETE";
        NEED(requests[i].url = buffer_finish(&url, arena, error));
    }
    const char *type;
    Text body;
    TRY(batch_spell(requests, count, arena, &type, &body, error));
    const ServiceCall call = {"POST", "", .headers = PAIRS({"Content-Type", type}), .body = body};
    HttpReply reply;
    TRY(service_call(service, &call, arena, &reply, error));
    long statuses[BATCH_SIZE];
    batch_read_statuses(&reply, count, statuses);
    /* On its own, a key that failed is tried again or gets its proper error. */
    for (uint32_t i = 0; i < count; i++) {
        if (statuses[i] / 100 != 2 && statuses[i] != 404)
            TRY(service_remove(service, keys[i], arena, error));
    }
    return STATUS_OK;
}

static Status configure(Gcs *gcs, Arena *arena, Error *error)
{
    /* To ignore one of these would store other bytes, or act as another user. */
    static const char *const refused[] = {"encryption.",
                                          "auth.impersonation.",
                                          "auth.access.token.provider",
                                          "auth.service.account.keyfile",
                                          "delegation.token.binding",
                                          "proxy.address",
                                          "requester.pays.mode",
                                          "storage.http.headers.",
                                          NULL};
    Service *service = &gcs->service;
    const Runtime *runtime = service->cloud->runtime;
    Properties settings = {0};
    TRY(hadoop_gather(runtime, "google.cloud.", arena, &settings, error));
    TRY(hadoop_gather(runtime, GCS_PREFIX, arena, &settings, error));
    TRY(hadoop_refuse(&settings, GCS_PREFIX, refused, error));

    const char *endpoint = properties_get(&settings, "storage.root.url");
    const char *emulator = endpoint ? NULL : ENVIRONMENT("STORAGE_EMULATOR_HOST");
    if (emulator) {
        NEED(endpoint = arena_printf(arena, error, "%s%s", strstr(emulator, "://") ? "" : "http://",
                                     emulator));
    }
    NEED(service->endpoint =
             endpoint_resolve(endpoint ? endpoint : "storage.googleapis.com", arena, error));
    NEED(gcs->keeper = google_keeper_create(service, settings, emulator != NULL, arena, error));
    return STATUS_OK;
}

Service *gcs_service_create(const Cloud *cloud, const char *scheme, const char *bucket,
                            Arena *arena, Error *error)
{
    static const ServiceMethods methods = {
        prepare,
        wants_repeat,
        list_page,
        put_object,
        join_parts,
        begin_parts,
        put_part,
        abandon_parts,
        remove_batch,
        .batch_size = BATCH_SIZE,
        .mark_header = "x-goog-meta-silt-put",
    };
    const char *root = s3_bucket_root("gs", bucket, arena, error);
    Gcs *gcs = root ? ARENA_NEW(arena, Gcs, 1, error) : NULL;
    if (!gcs) return NULL;
    *gcs = (Gcs){{&methods, cloud, root}, root + strlen("gs://")};
    TRY_OR_NULL(configure(gcs, arena, error));
    return &gcs->service;
}
