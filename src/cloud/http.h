/* http.h: requests over HTTP and TLS, by libcurl.
 *
 * A request blocks its thread; many threads make many at once. Connections are kept for reuse.
 * Certificates are verified against the system's, or against those in $SSL_CERT_FILE. A message
 * names the host, but never a URL's path or query, nor a header: any of them may hold a secret. */
#ifndef SILT_CLOUD_HTTP_H
#define SILT_CLOUD_HTTP_H

#include "base/buffer.h"
#include "base/runtime.h"

#define STORE_TIMEOUT_SETTING "silt.store.timeout"
#define STORE_RETRIES_SETTING "silt.store.retries"

typedef struct Http Http;

typedef struct {
    const char *method;
    const char *url;
    Properties headers;
    Text body;
    size_t expected_size;   /* Of the reply's body, if that is known. */
    bool follows_redirects; /* Only for a request that carries no credentials. */
    bool is_direct;         /* Passes no proxy, whatever the environment says. */
} HttpRequest;

typedef struct {
    long status;
    Properties headers; /* Look them up with properties_get_folded. */
    Text body;
    bool follows_doubt; /* An earlier attempt got no reply or a 5xx, and may yet take effect. */
} HttpReply;

/* Loads nothing yet. */
MUST_CHECK Http *http_create(Runtime *runtime, Arena *arena, Error *error);

typedef struct {
    /* Makes the request anew for each attempt, since signatures and tokens age. */
    Status (*prepare)(void *context, Arena *arena, HttpRequest *out, Error *error);

    /* Optional: whether a reply calls for another attempt although its status does not. */
    bool (*wants_repeat)(void *context, const HttpReply *reply);
    void *context;
} HttpExchange;

/* Repeats a request, after growing and random pauses, while the connection fails or the server is
 * throttling or at fault. Succeeds with the last reply, whatever its status. If there was none,
 * that is ERROR_STORE_UNAVAILABLE. An attempt that seemed to fail may still have had its effect. */
MUST_CHECK Status http_exchange(Http *http, const HttpExchange *exchange, Arena *arena,
                                HttpReply *out, Error *error);

/* The same, for a request that does not change. */
MUST_CHECK Status http_send(Http *http, const HttpRequest *request, Arena *arena, HttpReply *out,
                            Error *error);

static inline bool http_is_success(const HttpReply *reply)
{
    return reply->status / 100 == 2;
}

/* Seconds since 1970, or 0 if `date` is NULL or no HTTP date. Only after a request was made. */
int64_t http_parse_date(const Http *http, const char *date);

/* These escape all but RFC 3986's unreserved characters; the first leaves `/` too. */
void url_append_path(Buffer *out, const char *path);
void url_append_component(Buffer *out, const char *component);

/* `a=1&b=2`, as in a query or a form. */
void url_append_pairs(Buffer *out, const Properties *pairs);

/* With the port, if the URL has one. */
Text url_host(const char *url);

#endif
