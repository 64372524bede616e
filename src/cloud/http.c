#include "cloud/http.h"

#include "base/shared_library.h"
#include "base/system.h"
#include "column/value_text.h"
#include "store/path.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <time.h>

#define CURL_FUNCTIONS(X)                                                                          \
    X(curl_global_init)                                                                            \
    X(curl_easy_init)                                                                              \
    X(curl_easy_reset)                                                                             \
    X(curl_easy_cleanup)                                                                           \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_getinfo)                                                                           \
    X(curl_easy_perform)                                                                           \
    X(curl_easy_strerror) X(curl_slist_append) X(curl_slist_free_all) X(curl_getdate)

/* The header's macros of these names would hide the members. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

enum {
    MOST_IDLE_HANDLES = 128,
    MOST_HEADER_BYTES = 1 << 20,
    DEFAULT_TIMEOUT_SECONDS = 30,
    DEFAULT_RETRIES = 10,
    RETRIES_TO_CONNECT = 4, /* So that a mistyped host fails soon. */
    FIRST_PAUSE_MILLIS = 50,
    LONGEST_PAUSE_MILLIS = 15000,

    /* A cancel lets a quick request end, so that commits are settled and litter is removed. */
    GRACE_MILLIS = 1000,
};

typedef struct {
    CURL_FUNCTIONS(LIBRARY_MEMBER)
} Curl;

struct Http {
    Runtime *runtime;
    pthread_mutex_t mutex; /* Guards all below. */
    bool is_loaded;
    Curl curl;
    CURL *idle[MOST_IDLE_HANDLES]; /* Each keeps its connections. */
    uint32_t idle_count;
};

typedef struct {
    Http *http;
    CURL *handle;
    struct curl_slist *lines;
    int64_t start_nanos, timeout_seconds;
    int64_t moved_bytes, moved_nanos; /* How far it has come, and since when. */
    bool has_stalled;
    uint32_t send_count; /* libcurl sends again by itself if a kept connection is cut. */
    Buffer *headers, *body;
    CURLcode result;
} Transfer;

static void close_handles(void *argument)
{
    Http *http = argument;
    for (uint32_t i = 0; i < http->idle_count; i++) {
        http->curl.curl_easy_cleanup(http->idle[i]);
    }
}

Http *http_create(Runtime *runtime, Arena *arena, Error *error)
{
    Http *http = ARENA_NEW(arena, Http, 1, error);
    if (!http) return NULL;
    *http = (Http){runtime, PTHREAD_MUTEX_INITIALIZER};
    TRY_OR_NULL(arena_defer(arena, close_handles, http, error));
    return http;
}

static Status load(Http *http, Error *error)
{
    static const char *const names[] = {CURL_FUNCTIONS(LIBRARY_NAME) NULL};
    TRY(shared_library_load("libcurl.so.4", names, &http->curl, error));
    http->is_loaded = http->curl.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    return http->is_loaded ? STATUS_OK : FAIL(error, ERROR_IO_ERROR, "cannot start libcurl");
}

static Status take_handle(Http *http, CURL **out, Error *error)
{
    pthread_mutex_lock(&http->mutex);
    const Status status = http->is_loaded ? STATUS_OK : load(http, error);
    *out = http->idle_count ? http->idle[--http->idle_count] : NULL;
    pthread_mutex_unlock(&http->mutex);
    TRY(status);
    if (!*out) *out = http->curl.curl_easy_init();
    return *out ? STATUS_OK : FAIL(error, ERROR_OUT_OF_MEMORY, "cannot begin a request");
}

static void return_handle(Http *http, CURL *handle)
{
    http->curl.curl_easy_reset(handle);
    pthread_mutex_lock(&http->mutex);
    const bool has_room = http->idle_count < MOST_IDLE_HANDLES;
    if (has_room) http->idle[http->idle_count++] = handle;
    pthread_mutex_unlock(&http->mutex);
    if (!has_room) http->curl.curl_easy_cleanup(handle);
}

static size_t take_header(char *line, size_t one, size_t size, void *argument)
{
    Buffer *headers = ((Transfer *)argument)->headers;
    /* Only those of the last reply count, after a redirect or a proxy's greeting. */
    if (text_starts_with((Text){line, size}, "HTTP/")) headers->length = 0;
    buffer_append(headers, line, size);
    return headers->failed || headers->length > MOST_HEADER_BYTES ? 0 : size;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *argument)
{
    Buffer *body = ((Transfer *)argument)->body;
    buffer_append(body, bytes, size);
    return body->failed ? 0 : size;
}

static int count_send(void *transfer, char *peer, char *own, int peer_port, int own_port)
{
    ((Transfer *)transfer)->send_count++;
    return CURL_PREREQFUNC_OK;
}

/* libcurl's own limit on speed averages over five seconds, which it adds to any timeout. */
static int should_stop(void *argument, curl_off_t to_get, curl_off_t got, curl_off_t to_put,
                       curl_off_t put)
{
    Transfer *transfer = argument;
    const int64_t now = clock_steady_nanos();
    if (got + put != transfer->moved_bytes || !transfer->moved_nanos) {
        transfer->moved_bytes = got + put;
        transfer->moved_nanos = now;
    }
    transfer->has_stalled = transfer->timeout_seconds > 0 &&
                            (now - transfer->moved_nanos) / 1000000000 >= transfer->timeout_seconds;
    return transfer->has_stalled || (transfer->http->runtime->canceled &&
                                     (now - transfer->start_nanos) / 1000000 > GRACE_MILLIS);
}

static long number_setting(const Runtime *runtime, const char *name, int64_t number)
{
    const char *value = runtime_setting(runtime, name);
    if (value) parse_integer(text_of(value), &number);
    return (long)number;
}

static Status add_header(Transfer *transfer, Property header, Arena *arena, Error *error)
{
    if (strpbrk(header.value, "\r\n")) {
        return FAIL(error, ERROR_INVALID_CONF_VALUE, "the value for the header %s holds a line end",
                    header.key);
    }
    const char *line = arena_printf(arena, error, "%s: %s", header.key, header.value);
    NEED(line);
    struct curl_slist *lines = transfer->http->curl.curl_slist_append(transfer->lines, line);
    if (!lines) return FAIL(error, ERROR_OUT_OF_MEMORY, "cannot allocate a header");
    transfer->lines = lines;
    return STATUS_OK;
}

static Status add_headers(Transfer *transfer, const Properties *headers, Arena *arena, Error *error)
{
    /* An empty value keeps libcurl from adding a header of its own. */
    TRY(add_header(transfer, (Property){"Expect", ""}, arena, error));
    if (!properties_get_folded(headers, "Content-Type"))
        TRY(add_header(transfer, (Property){"Content-Type", ""}, arena, error));
    for (uint32_t i = 0; i < headers->count; i++) {
        TRY(add_header(transfer, headers->items[i], arena, error));
    }
    return STATUS_OK;
}

#define SET(option, value) curl->curl_easy_setopt(transfer->handle, option, value)

static void choose_certificates(const Transfer *transfer)
{
    const Curl *curl = &transfer->http->curl;
    const char *bundle = getenv("SSL_CERT_FILE");
    char *folder = NULL;
    curl->curl_easy_getinfo(transfer->handle, CURLINFO_CAPATH, &folder);
    /* From the system's folder one certificate is read; its bundle costs each handle 30 ms. */
    if (bundle || folder) SET(CURLOPT_CAINFO, bundle);
}

static void set_options(Transfer *transfer, const HttpRequest *request)
{
    const Curl *curl = &transfer->http->curl;
    const long timeout =
        number_setting(transfer->http->runtime, STORE_TIMEOUT_SETTING, DEFAULT_TIMEOUT_SECONDS);
    SET(CURLOPT_URL, request->url);
    SET(CURLOPT_PATH_AS_IS, 1L);
    SET(CURLOPT_PROTOCOLS_STR, "https,http");
    SET(CURLOPT_REDIR_PROTOCOLS_STR,
        text_starts_with(text_of(request->url), "http:") ? "https,http" : "https");
    SET(CURLOPT_FOLLOWLOCATION, (long)request->follows_redirects);
    SET(CURLOPT_MAXREDIRS, 10L);
    if (request->is_direct) SET(CURLOPT_NOPROXY, "*");
    choose_certificates(transfer);

    SET(CURLOPT_CUSTOMREQUEST, request->method);
    SET(CURLOPT_NOBODY, (long)(strcmp(request->method, "HEAD") == 0));
    if (request->method[0] == 'P') {
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        SET(CURLOPT_POSTFIELDS, request->body.length ? request->body.data : "");
    }
    SET(CURLOPT_HTTPHEADER, transfer->lines);
    SET(CURLOPT_USERAGENT, "silt/" SILT_VERSION);

    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_BUFFERSIZE, 256L << 10);
    SET(CURLOPT_CONNECTTIMEOUT, timeout);
    transfer->timeout_seconds = timeout;
    SET(CURLOPT_HEADERFUNCTION, take_header);
    SET(CURLOPT_HEADERDATA, transfer);
    SET(CURLOPT_WRITEFUNCTION, take_body);
    SET(CURLOPT_WRITEDATA, transfer);
    SET(CURLOPT_PREREQFUNCTION, count_send);
    SET(CURLOPT_PREREQDATA, transfer);
    SET(CURLOPT_XFERINFOFUNCTION, should_stop);
    SET(CURLOPT_XFERINFODATA, transfer);
    SET(CURLOPT_NOPROGRESS, 0L);
}

static Status parse_headers(Buffer *headers, Arena *arena, Properties *out, Error *error)
{
    buffer_append_byte(headers, '\0');
    TRY(buffer_check(headers, error));
    char *rest;
    for (char *line = strtok_r(headers->data, "\r\n", &rest); line;
         line = strtok_r(NULL, "\r\n", &rest)) {
        char *colon = strchr(line, ':');
        if (!colon) continue;
        *colon = '\0';
        TRY(LIST_APPEND(arena, error, out, (Property){line, colon + 1 + strspn(colon + 1, " \t")}));
    }
    return STATUS_OK;
}

/* One attempt. It succeeds even if `transfer->result` says that the connection failed. */
static Status attempt(Transfer *transfer, const HttpRequest *request, Arena *arena, HttpReply *out,
                      Error *error)
{
    Http *http = transfer->http;
    *out = (HttpReply){0};
    NEED(transfer->headers = buffer_create(arena, error));
    NEED(transfer->body = buffer_create(arena, error));
    buffer_reserve(transfer->body, request->expected_size);
    TRY(take_handle(http, &transfer->handle, error));
    const Status status = add_headers(transfer, &request->headers, arena, error);
    if (status == STATUS_OK) {
        set_options(transfer, request);
        http->runtime->store_requests++;
        transfer->result = http->curl.curl_easy_perform(transfer->handle);
        if (transfer->has_stalled) transfer->result = CURLE_OPERATION_TIMEDOUT;
        http->curl.curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &out->status);
    }
    return_handle(http, transfer->handle);
    http->curl.curl_slist_free_all(transfer->lines);
    TRY(status);
    TRY(buffer_check(transfer->body, error));
    out->body = buffer_text(transfer->body);
    return parse_headers(transfer->headers, arena, &out->headers, error);
}

static long retries_after(CURLcode result, long most)
{
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
        return MIN(most, RETRIES_TO_CONNECT);
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return most;
    default:
        return 0;
    }
}

static bool is_passing(long status)
{
    return status == 408 || status == 429 ||
           (status >= 500 && status != 501 && status != 505 && status != 507);
}

static Status pause_before(Runtime *runtime, long retry, const HttpReply *reply, Error *error)
{
    enum { STEP_MILLIS = 50 };
    uint32_t random;
    TRY(random_bytes(&random, sizeof random, error));
    const int64_t longest = MIN(FIRST_PAUSE_MILLIS << MIN(retry, 16), LONGEST_PAUSE_MILLIS);
    int64_t millis = longest / 2 + random % (longest / 2), seconds;
    const char *asked = properties_get_folded(&reply->headers, "Retry-After");
    if (asked && parse_integer(text_of(asked), &seconds) && seconds > 0)
        millis += MIN(seconds, LONGEST_PAUSE_MILLIS / 1000) * 1000;
    for (; millis > 0; millis -= STEP_MILLIS) {
        TRY(runtime_check_canceled(runtime, error));
        nanosleep(&(struct timespec){.tv_nsec = MIN(millis, STEP_MILLIS) * 1000000}, NULL);
    }
    return STATUS_OK;
}

Status http_exchange(Http *http, const HttpExchange *exchange, Arena *arena, HttpReply *out,
                     Error *error)
{
    const long most = number_setting(http->runtime, STORE_RETRIES_SETTING, DEFAULT_RETRIES);
    const ArenaMark mark = arena_mark(arena);
    bool is_in_doubt = false;
    for (long retry = 0;; retry++) {
        HttpRequest request;
        TRY(exchange->prepare(exchange->context, arena, &request, error));
        Transfer transfer = {http, .start_nanos = clock_steady_nanos()};
        TRY(attempt(&transfer, &request, arena, out, error));
        out->follows_doubt = is_in_doubt || transfer.send_count > 1;
        is_in_doubt = out->follows_doubt || out->status >= 500 ||
                      (transfer.send_count && transfer.result != CURLE_OK);
        if (transfer.result == CURLE_OK) {
            const bool repeats =
                is_passing(out->status) ||
                (exchange->wants_repeat && exchange->wants_repeat(exchange->context, out));
            if (!repeats || retry >= most) return STATUS_OK;
        } else if (retry >= retries_after(transfer.result, most)) {
            TRY(runtime_check_canceled(http->runtime, error));
            return FAIL(error, ERROR_STORE_UNAVAILABLE,
                        "no answer from %.*s after %ld attempt%s: %s",
                        TEXT_ARGUMENT(url_host(request.url)), retry + 1, retry ? "s" : "",
                        http->curl.curl_easy_strerror(transfer.result));
        }
        TRY(pause_before(http->runtime, retry, out, error));
        arena_rewind(arena, mark);
    }
}

static Status same_request(void *request, Arena *arena, HttpRequest *out, Error *error)
{
    *out = *(const HttpRequest *)request;
    return STATUS_OK;
}

Status http_send(Http *http, const HttpRequest *request, Arena *arena, HttpReply *out, Error *error)
{
    return http_exchange(http, &(HttpExchange){same_request, NULL, (void *)request}, arena, out,
                         error);
}

int64_t http_parse_date(const Http *http, const char *date)
{
    const int64_t seconds = date ? http->curl.curl_getdate(date, NULL) : 0;
    return MAX(seconds, 0);
}

static bool is_reserved(uint8_t byte)
{
    const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    return !is_letter && !strchr("0123456789-._~", byte);
}

static bool is_reserved_in_path(uint8_t byte)
{
    return byte != '/' && is_reserved(byte);
}

void url_append_path(Buffer *out, const char *path)
{
    percent_encode(text_of(path), is_reserved_in_path, out);
}

void url_append_component(Buffer *out, const char *component)
{
    percent_encode(text_of(component), is_reserved, out);
}

void url_append_pairs(Buffer *out, const Properties *pairs)
{
    for (uint32_t i = 0; i < pairs->count; i++) {
        if (i) buffer_append_byte(out, '&');
        url_append_component(out, pairs->items[i].key);
        buffer_append_byte(out, '=');
        url_append_component(out, pairs->items[i].value);
    }
}

Text url_host(const char *url)
{
    const char *slashes = strstr(url, "://");
    const char *start = slashes ? slashes + strlen("://") : url;
    const char *end = start + strcspn(start, "/?#");
    const char *at = memrchr(start, '@', (size_t)(end - start));
    if (at) start = at + 1;
    return (Text){start, (size_t)(end - start)};
}
