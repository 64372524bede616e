/* s3.c: Amazon S3, and the stores that speak its protocol. */
#include "base/system.h"
#include "cloud/aws_credentials.h"
#include "cloud/aws_signature.h"
#include "cloud/s3_protocol.h"
#include "cloud/xml.h"

#include <stdio.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

typedef struct {
    Service service;
    const char *bucket;
    AwsConfiguration configuration;
    pthread_mutex_t mutex; /* Guards the region, which a reply may correct. */
    char region[64];
} S3;

static bool is_made_of(const char *name, const char *characters)
{
    return *name && name[strspn(name, characters)] == '\0';
}

static const char *aws_endpoint(const char *region, Arena *arena, Error *error)
{
    const char *country = text_starts_with(text_of(region), "cn-") ? ".cn" : "";
    return arena_printf(arena, error, "https://s3.%s.amazonaws.com%s", region, country);
}

static const char *make_url(const S3 *s3, const char *region, const ServiceCall *call, Arena *arena,
                            Error *error)
{
    const char *endpoint =
        s3->configuration.endpoint ? s3->service.endpoint : aws_endpoint(region, arena, error);
    Properties query = {0};
    if (!endpoint) return NULL;
    TRY_OR_NULL(properties_merge(&query, &call->query, arena, error));
    properties_sort(&query);
    Buffer url = {.memory = arena->memory};
    /* A certificate's wildcard does not cover a bucket with dots. */
    if (s3->configuration.uses_path_style || !is_made_of(s3->bucket, NAME_CHARACTERS)) {
        buffer_printf(&url, "%s/%s%s", endpoint, s3->bucket, *call->key ? "/" : "");
    } else {
        const char *host = url_host(endpoint).data;
        buffer_printf(&url, "%.*s%s.%s/", (int)(host - endpoint), endpoint, s3->bucket, host);
    }
    url_append_path(&url, call->key);
    if (query.count) buffer_append_byte(&url, '?');
    url_append_pairs(&url, &query);
    return buffer_finish(&url, arena, error);
}

static Status prepare(Service *service, const ServiceCall *call, Arena *arena, HttpRequest *out,
                      Error *error)
{
    S3 *s3 = (S3 *)service;
    AwsSigner signer = {.service = "s3"};
    TRY(secret_get(s3->configuration.keeper, arena, &signer.secret, error));
    pthread_mutex_lock(&s3->mutex);
    signer.region = arena_text(arena, text_of(s3->region), error);
    pthread_mutex_unlock(&s3->mutex);
    NEED(signer.region && (out->url = make_url(s3, signer.region, call, arena, error)));
    signer.micros = clock_wall_micros();
    return signer.secret.id ? aws_sign(service->cloud->crypto, &signer, out, arena, error)
                            : STATUS_OK;
}

static bool body_has(const HttpReply *reply, const char *text)
{
    return memmem(reply->body.data, reply->body.length, text, strlen(text)) != NULL;
}

/* A bucket that is asked in the wrong region names its own. */
static bool follow_region(S3 *s3, const HttpReply *reply)
{
    const char *region = properties_get_folded(&reply->headers, "x-amz-bucket-region");
    if (!region || !is_made_of(region, NAME_CHARACTERS) ||
        strcmp(region, s3->configuration.region) == 0)
        return false;
    pthread_mutex_lock(&s3->mutex);
    snprintf(s3->region, sizeof s3->region, "%s", region);
    pthread_mutex_unlock(&s3->mutex);
    return true;
}

static bool wants_repeat(Service *service, const ServiceCall *call, const HttpReply *reply)
{
    S3 *s3 = (S3 *)service;
    if (reply->status == 409) return body_has(reply, "ConditionalRequestConflict");
    if (reply->status != 301 && reply->status != 307 && reply->status != 400)
        return s3_failed_late(call, reply);
    if (body_has(reply, "ExpiredToken")) return secret_discard(s3->configuration.keeper);
    return body_has(reply, "<Code>RequestTimeout<") || follow_region(s3, reply);
}

static Status list_page(Service *service, const PageRequest *request, Arena *arena, Page *out,
                        Error *error)
{
    PageRequest allowed = *request;
    /* A directory bucket has no order to start in. */
    if (text_ends_with(text_of(((S3 *)service)->bucket), "--x-s3")) allowed.start_after = NULL;
    return s3_list_page(service, &allowed, arena, out, error);
}

static Status put_object(Service *service, const Put *put, Text content, Arena *arena, Error *error)
{
    return s3_put(service, put, S3_CONDITION, content, arena, error);
}

static Status remove_batch(Service *service, const char *const *keys, uint32_t count, Arena *arena,
                           Error *error)
{
    Buffer *body = buffer_create(arena, error);
    NEED(body);
    buffer_print(body, "<Delete><Quiet>true</Quiet>");
    for (uint32_t i = 0; i < count; i++) {
        buffer_print(body, "<Object>");
        xml_append_element(body, "Key", keys[i]);
        buffer_print(body, "</Object>");
    }
    buffer_print(body, "</Delete>");
    TRY(buffer_check(body, error));
    Text digest;
    TRY(crypto_md5(service->cloud->crypto, buffer_text(body), arena, &digest, error));
    const char *checksum = spell_base64(digest, arena, error);
    NEED(checksum);
    const ServiceCall call = {"POST", "", PAIRS({"delete", ""}), PAIRS({"Content-MD5", checksum}),
                              buffer_text(body)};
    HttpReply reply;
    TRY(service_expect(service, &call, arena, &reply, error));
    const Xml *result = xml_parse(reply.body, arena, error);
    NEED(result);
    /* On its own, a key that failed is tried again or gets its proper error. */
    for (const Xml *failure = result->first; failure; failure = failure->next) {
        if (strcmp(failure->name, "Error") != 0) continue;
        const char *key = xml_text(failure, "Key");
        for (uint32_t i = 0; i < count; i++) {
            if (!key || strcmp(key, keys[i]) == 0)
                TRY(service_remove(service, keys[i], arena, error));
        }
    }
    return STATUS_OK;
}

static Status set_endpoint(S3 *s3, Arena *arena, Error *error)
{
    const char *region = s3->configuration.region, *given = s3->configuration.endpoint;
    if (!is_made_of(region, NAME_CHARACTERS) || strlen(region) >= sizeof s3->region)
        return FAIL(error, ERROR_INVALID_CONF_VALUE, "'%s' is not the name of a region", region);
    snprintf(s3->region, sizeof s3->region, "%s", region);
    NEED(s3->service.endpoint =
             given ? endpoint_resolve(given, arena, error) : aws_endpoint(region, arena, error));
    return STATUS_OK;
}

Service *s3_service_create(const Cloud *cloud, const char *scheme, const char *bucket, Arena *arena,
                           Error *error)
{
    static const ServiceMethods methods = {
        prepare,
        wants_repeat,
        list_page,
        put_object,
        s3_join_parts,
        s3_begin_parts,
        s3_put_part,
        s3_abandon_parts,
        remove_batch,
        .batch_size = 1000,
        .mark_header = "x-amz-meta-silt-put",
    };
    if (!is_made_of(bucket, NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ._")) {
        /* Hadoop once took keys there, so the name is not repeated. */
        error_set(error, ERROR_INVALID_PATH, "what follows %s:// is not the name of a bucket",
                  scheme);
        return NULL;
    }
    S3 *s3 = ARENA_NEW(arena, S3, 1, error);
    const char *root = arena_printf(arena, error, "s3://%s", bucket);
    if (!s3 || !root) return NULL;
    *s3 = (S3){{&methods, cloud, root}, root + strlen("s3://"), .mutex = PTHREAD_MUTEX_INITIALIZER};
    TRY_OR_NULL(aws_configure(&s3->service, s3->bucket, arena, &s3->configuration, error));
    TRY_OR_NULL(set_endpoint(s3, arena, error));
    return &s3->service;
}
