#include "cloud/aws_signature.h"

#include <ctype.h>
#include <time.h>

enum { LARGEST_HASHED_BODY = 1 << 20, DATE_LENGTH = 8 };

static const char *hash_of(Crypto *crypto, Text message, Arena *arena, Error *error)
{
    Text digest;
    TRY_OR_NULL(crypto_sha256(crypto, message, arena, &digest, error));
    return spell_hex(digest, arena, error);
}

static Status add_headers(const AwsSigner *signer, const char *time, const char *body_hash,
                          HttpRequest *request, Arena *arena, Error *error)
{
    Properties *headers = &request->headers;
    for (uint32_t i = 0; i < headers->count; i++) {
        char *name = arena_text(arena, text_of(headers->items[i].key), error);
        NEED(headers->items[i].key = name);
        for (; *name; name++) {
            *name = (char)tolower(*name);
        }
    }
    TRY(properties_set(headers, "host", arena_text(arena, url_host(request->url), error), arena,
                       error));
    TRY(properties_set(headers, "x-amz-content-sha256", body_hash, arena, error));
    TRY(properties_set(headers, "x-amz-date", time, arena, error));
    if (signer->secret.token)
        TRY(properties_set(headers, "x-amz-security-token", signer->secret.token, arena, error));
    properties_sort(headers);
    return STATUS_OK;
}

static const char *join_names(const Properties *headers, Arena *arena, Error *error)
{
    Buffer names = {.memory = arena->memory};
    for (uint32_t i = 0; i < headers->count; i++) {
        buffer_printf(&names, "%s%s", i ? ";" : "", headers->items[i].key);
    }
    return buffer_finish(&names, arena, error);
}

static const char *canonical_request(const HttpRequest *request, const char *names,
                                     const char *body_hash, Arena *arena, Error *error)
{
    const Text host = url_host(request->url);
    const char *path = host.data + host.length;
    const int length = (int)strcspn(path, "?");
    Buffer text = {.memory = arena->memory};
    buffer_printf(&text, "%s\n%s%.*s\n%s\n", request->method, length ? "" : "/", length, path,
                  path + length + (path[length] == '?'));
    for (uint32_t i = 0; i < request->headers.count; i++) {
        buffer_printf(&text, "%s:%s\n", request->headers.items[i].key,
                      request->headers.items[i].value);
    }
    buffer_printf(&text, "\n%s\n%s", names, body_hash);
    return buffer_finish(&text, arena, error);
}

/* Each step's result is the key for the next. */
static const char *sign_in_steps(Crypto *crypto, const AwsSigner *signer, const char *time,
                                 const char *message, Arena *arena, Error *error)
{
    const char *first = arena_printf(arena, error, "AWS4%s", signer->secret.key);
    if (!first) return NULL;
    const Text steps[] = {{time, DATE_LENGTH},
                          text_of(signer->region),
                          text_of(signer->service),
                          text_of("aws4_request"),
                          text_of(message)};
    Text key = text_of(first);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        TRY_OR_NULL(crypto_hmac_sha256(crypto, key, steps[i], arena, &key, error));
    }
    return spell_hex(key, arena, error);
}

Status aws_sign(Crypto *crypto, const AwsSigner *signer, HttpRequest *request, Arena *arena,
                Error *error)
{
    enum { TIME_SIZE = 32 };
    char *time = arena_allocate(arena, TIME_SIZE, error);
    NEED(time);
    strftime(time, TIME_SIZE, "%Y%m%dT%H%M%SZ",
             gmtime_r(&(time_t){signer->micros / 1000000}, &(struct tm){0}));
    const char *body_hash = request->body.length > LARGEST_HASHED_BODY
                                ? "UNSIGNED-PAYLOAD"
                                : hash_of(crypto, request->body, arena, error);
    NEED(body_hash);
    TRY(add_headers(signer, time, body_hash, request, arena, error));

    const char *names = join_names(&request->headers, arena, error);
    NEED(names);
    const char *canonical = canonical_request(request, names, body_hash, arena, error);
    NEED(canonical);
    const char *request_hash = hash_of(crypto, text_of(canonical), arena, error);
    const char *scope = arena_printf(arena, error, "%.*s/%s/%s/aws4_request", DATE_LENGTH, time,
                                     signer->region, signer->service);
    NEED(request_hash && scope);
    const char *message =
        arena_printf(arena, error, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope, request_hash);
    NEED(message);
    const char *signature = sign_in_steps(crypto, signer, time, message, arena, error);
    NEED(signature);
    const char *value = arena_printf(
        arena, error, "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
        signer->secret.id, scope, names, signature);
    return properties_set(&request->headers, "Authorization", value, arena, error);
}
