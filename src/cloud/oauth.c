#include "cloud/oauth.h"

#include "base/calendar.h"
#include "base/system.h"
#include "column/value_text.h"
#include "format/json/json.h"
#include "store/path.h"

/* For a token that does not say when it ends. */
#define ASSUMED_LIFE (10 * MICROS_PER_MINUTE)

/* A shorter value, such as "true", is no secret, and would match a reason's own words. */
enum { LEAST_SECRET_LENGTH = 6, LONGEST_REASON = 300 };

/* Some servers spell their numbers as strings. */
static bool read_seconds(const Json *json, int64_t *micros)
{
    int64_t seconds;
    if (!json || !parse_integer(json->text, &seconds) || seconds < 0 || seconds > UINT32_MAX)
        return false;
    *micros = seconds * MICROS_PER_SECOND;
    return true;
}

Status oauth_read_token(Text json, Arena *arena, Secret *out, Error *error)
{
    const Json *reply = json_parse(json, arena, error);
    if (!reply && error->error_class == ERROR_OUT_OF_MEMORY) return STATUS_FAILED;
    Text token = {0};
    if (!json_as_text(json_member(reply, "access_token"), &token))
        json_as_text(json_member(reply, "accessToken"), &token);
    if (token.length == 0)
        return FAIL(error, ERROR_CREDENTIALS_NOT_FOUND, "the answer holds no access token");
    /* A length of life is right even if this machine's clock is not. */
    int64_t life = ASSUMED_LIFE, end;
    if (read_seconds(json_member(reply, "expires_in"), &life) ||
        !read_seconds(json_member(reply, "expires_on"), &end))
        end = clock_wall_micros() + life;
    *out = (Secret){.token = arena_text(arena, token, error), .expires_micros = MAX(end, 1)};
    return out->token ? STATUS_OK : STATUS_FAILED;
}

static void strike_out(char *reason, Text secret)
{
    if (secret.length < LEAST_SECRET_LENGTH) return;
    for (char *found; (found = memmem(reason, strlen(reason), secret.data, secret.length));) {
        memset(found, '*', secret.length);
        reason = found + secret.length;
    }
}

/* A server may quote what it was sent. */
static Status strike_out_request(char *reason, const HttpRequest *request, Arena *arena,
                                 Error *error)
{
    for (uint32_t i = 0; i < request->headers.count; i++) {
        strike_out(reason, text_of(request->headers.items[i].value));
    }
    char *form = arena_text(arena, request->body, error), *rest;
    Buffer *decoded = buffer_create(arena, error);
    NEED(form && decoded);
    for (char *pair = strtok_r(form, "&", &rest); pair; pair = strtok_r(NULL, "&", &rest)) {
        const char *equals = strchr(pair, '=');
        const Text value = text_of(equals ? equals + 1 : pair);
        decoded->length = 0;
        percent_decode(value, decoded);
        strike_out(reason, value);
        strike_out(reason, buffer_text(decoded));
    }
    return buffer_check(decoded, error);
}

static Status word_refusal(const HttpRequest *request, const HttpReply *reply, Arena *arena,
                           Error *error)
{
    const Json *body = json_parse(reply->body, arena, error);
    Text code = text_of(""), description = code;
    json_as_text(json_member(body, "error"), &code);
    json_as_text(json_member(body, "message"), &description);
    json_as_text(json_member(json_member(body, "error"), "message"), &description);
    json_as_text(json_member(body, "error_description"), &description);
    char *reason =
        arena_printf(arena, error, "%s%.*s%s%.*s", code.length ? " " : "", TEXT_ARGUMENT(code),
                     description.length ? ": " : "", TEXT_ARGUMENT(description));
    NEED(reason);
    TRY(strike_out_request(reason, request, arena, error));
    const bool is_passing = reply->status == 429 || reply->status >= 500;
    return FAIL(error, is_passing ? ERROR_STORE_UNAVAILABLE : ERROR_STORE_ACCESS_DENIED,
                "%.*s gave no token, but answered %ld%.*s", TEXT_ARGUMENT(url_host(request->url)),
                reply->status, (int)MIN(strcspn(reason, "\r\n"), (size_t)LONGEST_REASON), reason);
}

Status oauth_send(Http *http, const HttpRequest *request, Arena *arena, Secret *out, Error *error)
{
    HttpReply reply;
    TRY(http_send(http, request, arena, &reply, error));
    return http_is_success(&reply) ? oauth_read_token(reply.body, arena, out, error)
                                   : word_refusal(request, &reply, arena, error);
}

Status oauth_post(Http *http, const char *url, Properties form, Arena *arena, Secret *out,
                  Error *error)
{
    Buffer *body = buffer_create(arena, error);
    NEED(body);
    url_append_pairs(body, &form);
    TRY(buffer_check(body, error));
    Property type = {"Content-Type", "application/x-www-form-urlencoded"};
    const HttpRequest request = {"POST", url, {&type, 1}, buffer_text(body)};
    return oauth_send(http, &request, arena, out, error);
}
