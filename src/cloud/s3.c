/* s3.c: Amazon S3, and the stores that speak its protocol. */
#include "base/system.h"
#include "cloud/aws_credentials.h"
#include "cloud/aws_signature.h"
#include "cloud/s3_protocol.h"
#include "cloud/xml.h"

#include <stdio.h>

/* Requests that set out for the old region may still come back for this long. */
#define SETTLING_NANOS INT64_C(5000000000)

typedef struct {
    Service service;
    const char *bucket;
    AwsConfiguration configuration;
    SecretKeeper *keeper;
    pthread_mutex_t mutex; /* Guards the region, which a reply may correct. */
    char region[AWS_REGION_SIZE];
    int64_t settled_nanos;
} S3;

static const char *endpoint_in(const S3 *s3, const char *region, Arena *arena, Error *error)
{
    const char *given = s3->configuration.endpoint;
    return given ? given : aws_endpoint("s3", region, arena, error);
}

static const char *make_url(const S3 *s3, const char *region, const ServiceCall *call, Arena *arena,
                            Error *error)
{
    const char *endpoint = endpoint_in(s3, region, arena, error);
    Properties query = {0};
    if (!endpoint) return NULL;
    TRY_OR_NULL(properties_merge(&query, &call->query, arena, error));
    properties_sort(&query);
    Buffer url = {.memory = arena->memory};
    /* A certificate's wildcard does not cover a bucket with dots. */
    if (s3->configuration.uses_path_style ||
        s3->bucket[strspn(s3->bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")]) {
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
    TRY(properties_merge(&out->headers, &s3->configuration.headers, arena, error));
    /* The calls that begin an object are those that mark it. */
    if (properties_get(&call->headers, service->methods->mark_header))
        TRY(properties_merge(&out->headers, &s3->configuration.object_headers, arena, error));
    TRY(secret_get(s3->keeper, arena, &signer.secret, error));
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

/* A bucket that is asked in the wrong region names its own: in a header, which even the reply to a
 * HEAD or an unsigned request has, or else in the error. */
static Text region_in_reply(const HttpReply *reply)
{
    const char *header = properties_get_folded(&reply->headers, "x-amz-bucket-region");
    if (header) return text_of(header);
    const char *end = reply->body.data + reply->body.length;
    const char *start =
        memmem(reply->body.data, reply->body.length, "<Region>", strlen("<Region>"));
    if (!start) return (Text){0};
    start += strlen("<Region>");
    end = memchr(start, '<', (size_t)(end - start));
    return (Text){start, end ? (size_t)(end - start) : 0};
}

static bool follow_region(S3 *s3, const HttpReply *reply)
{
    const Text region = region_in_reply(reply);
    if (!aws_is_region(region)) return false;
    const int64_t now = clock_steady_nanos();
    pthread_mutex_lock(&s3->mutex);
    if (!text_is(region, s3->region)) {
        snprintf(s3->region, sizeof s3->region, "%.*s", TEXT_ARGUMENT(region));
        s3->settled_nanos = now + SETTLING_NANOS;
    }
    const bool is_news = now < s3->settled_nanos;
    pthread_mutex_unlock(&s3->mutex);
    return is_news;
}

static bool wants_repeat(Service *service, const ServiceCall *call, const HttpReply *reply)
{
    S3 *s3 = (S3 *)service;
    switch (reply->status) {
    case 301:
    case 307:
        /* Only AWS's own host changes with the region. */
        return !s3->configuration.endpoint && follow_region(s3, reply);
    case 400:
        if (body_has(reply, "<Code>ExpiredToken<")) return secret_discard(s3->keeper);
        if (body_has(reply, "<Code>RequestTimeout<") || follow_region(s3, reply)) return true;
        /* The reply to a HEAD cannot say that the token has expired. */
        return strcmp(call->method, "HEAD") == 0 && secret_discard(s3->keeper);
    case 409:
        return body_has(reply, "<Code>ConditionalRequestConflict<") ||
               body_has(reply, "<Code>OperationAborted<");
    default:
        return s3_failed_late(call, reply);
    }
}

static Status list_page(Service *service, const PageRequest *request, Arena *arena, Page *out,
                        Error *error)
{
    return s3_list_page(service, request, KEYS_ESCAPED, arena, out, error);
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
    if (strcmp(result->name, "DeleteResult") != 0)
        return service_fail(service, &call, &reply, arena, error);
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

static Status configure(S3 *s3, Arena *arena, Error *error)
{
    AwsConfiguration *configuration = &s3->configuration;
    TRY(aws_configure(s3->service.cloud->runtime, s3->bucket, arena, configuration, error));
    snprintf(s3->region, sizeof s3->region, "%s", configuration->region);
    NEED(s3->service.endpoint = endpoint_in(s3, s3->region, arena, error));
    NEED(s3->keeper = aws_keeper_create(&s3->service, configuration, arena, error));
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
    const char *root = s3_bucket_root("s3", bucket, arena, error);
    if (!root) return NULL;
    /* They have their own hosts and sessions, and list in no order. */
    if (text_ends_with(text_of(bucket), "--x-s3")) {
        error_set(error, ERROR_UNSUPPORTED_FEATURE,
                  "%s is a directory bucket (S3 Express One Zone), which is not supported", root);
        return NULL;
    }
    S3 *s3 = ARENA_NEW(arena, S3, 1, error);
    if (!s3) return NULL;
    *s3 = (S3){{&methods, cloud, root}, root + strlen("s3://"), .mutex = PTHREAD_MUTEX_INITIALIZER};
    TRY_OR_NULL(configure(s3, arena, error));
    return &s3->service;
}
