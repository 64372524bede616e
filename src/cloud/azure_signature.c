/* azure_signature.c: follows "Authorize with Shared Key" in the reference of Azure Storage. */
#include "base/calendar.h"
#include "base/system.h"
#include "cloud/azure_credentials.h"
#include "column/quoting.h"

/* strftime would follow the locale of the application. */
static const char *spell_now(Arena *arena, Error *error)
{
    static const char weekdays[][4] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    const int64_t now = clock_wall_micros() / MICROS_PER_SECOND, days = now / SECONDS_PER_DAY;
    const int seconds = (int)(now % SECONDS_PER_DAY);
    const CivilDate date = civil_from_days(days);
    return arena_printf(arena, error, "%s, %02d %s %d %02d:%02d:%02d GMT",
                        weekdays[weekday_of(days)], date.day, months[date.month - 1], date.year,
                        seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static Status sort_copy(const Properties *pairs, Arena *arena, Properties *out, Error *error)
{
    *out = (Properties){0};
    TRY(properties_merge(out, pairs, arena, error));
    properties_sort(out);
    return STATUS_OK;
}

static void append_standard_headers(const HttpRequest *request, Buffer *out)
{
    static const char *const names[] = {
        "Content-Encoding",
        "Content-Language",
        "Content-Length",
        "Content-MD5",
        "Content-Type",
        "Date",
        "If-Modified-Since",
        "If-Match",
        "If-None-Match",
        "If-Unmodified-Since",
        "Range",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = properties_get_folded(&request->headers, names[i]);
        if (value) buffer_print(out, value);
        if (strcmp(names[i], "Content-Length") == 0 && request->body.length)
            buffer_printf(out, "%zu", request->body.length);
        buffer_append_byte(out, '\n');
    }
}

static Status spell_request(Text account, const Properties *query, const HttpRequest *request,
                            Arena *arena, Buffer *out, Error *error)
{
    buffer_printf(out, "%s\n", request->method);
    append_standard_headers(request, out);
    Properties sorted;
    TRY(sort_copy(&request->headers, arena, &sorted, error));
    for (uint32_t i = 0; i < sorted.count; i++) {
        if (text_starts_with(text_of(sorted.items[i].key), "x-ms-"))
            buffer_printf(out, "%s:%s\n", sorted.items[i].key, sorted.items[i].value);
    }
    const Text host = url_host(request->url);
    const char *path = host.data + host.length;
    buffer_printf(out, "/%.*s%.*s", TEXT_ARGUMENT(account), (int)strcspn(path, "?"), path);
    TRY(sort_copy(query, arena, &sorted, error));
    for (uint32_t i = 0; i < sorted.count; i++) {
        buffer_append_byte(out, '\n');
        for (const char *letter = sorted.items[i].key; *letter; letter++) {
            buffer_append_byte(out, (char)(*letter | 0x20));
        }
        buffer_printf(out, ":%s", sorted.items[i].value);
    }
    return buffer_check(out, error);
}

static Status sign_with_key(Crypto *crypto, const AzureAccount *account, const char *key,
                            const Properties *query, HttpRequest *request, Arena *arena,
                            Error *error)
{
    size_t key_size;
    char *key_bytes = arena_allocate(arena, strlen(key), error);
    Buffer *message = buffer_create(arena, error);
    NEED(key_bytes && message);
    if (!parse_base64(text_of(key), key_bytes, &key_size))
        return FAIL(error, ERROR_INVALID_CONF_VALUE, "the key of the Azure account is not Base64");
    /* A zone, or the mark of a read-only replica, belongs to the host alone. */
    const Text name = {account->name, strcspn(account->name, ".-")};
    TRY(spell_request(name, query, request, arena, message, error));
    Text digest;
    TRY(crypto_hmac_sha256(crypto, (Text){key_bytes, key_size}, buffer_text(message), arena,
                           &digest, error));
    const char *signature = spell_base64(digest, arena, error);
    NEED(signature);
    return properties_set(
        &request->headers, "Authorization",
        arena_printf(arena, error, "SharedKey %.*s:%s", TEXT_ARGUMENT(name), signature), arena,
        error);
}

Status azure_sign(Crypto *crypto, const AzureAccount *account, const Secret *secret,
                  const Properties *query, HttpRequest *request, Arena *arena, Error *error)
{
    TRY(properties_set(&request->headers, "x-ms-date", spell_now(arena, error), arena, error));
    if (secret->key)
        return sign_with_key(crypto, account, secret->key, query, request, arena, error);
    if (secret->token) {
        if (strpbrk(secret->token, "\r\n"))
            return FAIL(error, ERROR_INVALID_CONF_VALUE, "the access token holds a line end");
        return properties_set(&request->headers, "Authorization",
                              arena_printf(arena, error, "Bearer %s", secret->token), arena, error);
    }
    if (!secret->id) return STATUS_OK;
    if (strpbrk(secret->id, " \t\r\n#") || !strstr(secret->id, "sig="))
        return FAIL(error, ERROR_INVALID_CONF_VALUE,
                    "a shared access signature must be a URL's query, such as sv=...&sig=...");
    NEED(request->url = arena_printf(arena, error, "%s%c%s", request->url, query->count ? '&' : '?',
                                     secret->id + (*secret->id == '?')));
    return STATUS_OK;
}
