#include "outside.h"

#include "base/process.h"
#include "base/shared_library.h"
#include "sandbox.h"
#include "simulation/wrap.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static Text zone_file, unsent_replies, last_status;
static pthread_mutex_t replies_mutex = PTHREAD_MUTEX_INITIALIZER;

void outside_set_zone(Text file)
{
    zone_file = file;
}

void outside_set_replies(Text replies, Text name)
{
    pthread_mutex_lock(&replies_mutex);
    unsent_replies = replies;
    last_status = name;
    pthread_mutex_unlock(&replies_mutex);
}

WRAP(FILE *, fopen, const char *path, const char *mode)
{
    if (!text_ends_with(text_of(path), "/" OUTSIDE_ZONE)) return __real_fopen(path, mode);
    return zone_file.length ? fmemopen((char *)zone_file.data, zone_file.length, "r") : NULL;
}

WRAP(int, nanosleep, const struct timespec *duration, struct timespec *left)
{
    return 0;
}

WRAP(Status, process_run, Runtime *runtime, const char *const *arguments, Arena *arena,
     Text *output, Error *error)
{
    return FAIL(error, ERROR_PATH_NOT_FOUND, "there is no program %s", arguments[0]);
}

/* As much of libcurl as cloud/http.c uses. */

typedef struct {
    curl_write_callback take_header, take_body;
    void *transfer;
    long status;
} Handle;

static long do_nothing(void)
{
    return CURLE_OK;
}

static CURL *make_handle(void)
{
    return calloc(1, sizeof(Handle));
}

static CURLcode set_option(Handle *handle, CURLoption option, ...)
{
    va_list value;
    va_start(value, option);
    if (option == CURLOPT_HEADERFUNCTION) handle->take_header = va_arg(value, curl_write_callback);
    if (option == CURLOPT_WRITEFUNCTION) handle->take_body = va_arg(value, curl_write_callback);
    if (option == CURLOPT_WRITEDATA) handle->transfer = va_arg(value, void *);
    va_end(value);
    return CURLE_OK;
}

static CURLcode get_information(Handle *handle, CURLINFO wanted, ...)
{
    va_list value;
    va_start(value, wanted);
    if (wanted == CURLINFO_RESPONSE_CODE) *va_arg(value, long *) = handle->status;
    va_end(value);
    return CURLE_OK;
}

static CURLcode perform(Handle *handle)
{
    Text reply;
    pthread_mutex_lock(&replies_mutex);
    const bool has_reply = next_part(&unsent_replies, &last_status, &reply);
    const Text status = last_status;
    pthread_mutex_unlock(&replies_mutex);
    handle->status = 0;
    if (!has_reply) return CURLE_WEIRD_SERVER_REPLY;
    for (size_t i = 0; i < MIN(status.length, 3); i++) {
        handle->status = 10 * handle->status + (uint8_t)status.data[i] % 16 % 10;
    }
    if (handle->status < 100) return CURLE_GOT_NOTHING;
    const char *gap = memmem(reply.data, reply.length, "\n\n", 2);
    const size_t head = gap ? (size_t)(gap - reply.data) + 2 : reply.length;
    handle->take_header((char *)reply.data, 1, head, handle->transfer);
    handle->take_body((char *)reply.data + head, 1, reply.length - head, handle->transfer);
    return CURLE_OK;
}

static const char *describe_result(CURLcode result)
{
    return "there is no network";
}

static struct curl_slist *append_line(struct curl_slist *lines, const char *line)
{
    static struct curl_slist any;
    if (strpbrk(line, "\r\n")) finding("a header holds a line end: %s", line);
    return &any;
}

static time_t read_date(const char *date, const time_t *unused)
{
    struct tm parts = {0};
    return strptime(date, "%a, %d %b %Y %T GMT", &parts) ? timegm(&parts) : -1;
}

typedef void Function(void);

static Function *find_curl_function(const char *name)
{
    static const struct {
        const char *name;
        Function *function;
    } functions[] = {
        {"curl_easy_init", (Function *)make_handle},
        {"curl_easy_cleanup", (Function *)free},
        {"curl_easy_setopt", (Function *)set_option},
        {"curl_easy_getinfo", (Function *)get_information},
        {"curl_easy_perform", (Function *)perform},
        {"curl_easy_strerror", (Function *)describe_result},
        {"curl_slist_append", (Function *)append_line},
        {"curl_getdate", (Function *)read_date},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, name) == 0) return functions[i].function;
    }
    return (Function *)do_nothing;
}

WRAP(Status, shared_library_load, const char *file, const char *const *names, void *functions,
     Error *error)
{
    if (strstr(file, "libcrypto")) return __real_shared_library_load(file, names, functions, error);
    if (!strstr(file, "libcurl")) return FAIL(error, ERROR_IO_ERROR, "there is no %s", file);
    for (Function **slot = functions; *names; names++) {
        *slot++ = find_curl_function(*names);
    }
    return STATUS_OK;
}
