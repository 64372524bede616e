/* service.h: one bucket or container, and what tells the services apart.
 *
 * Reading a range, looking at one object and removing one are plain HTTP everywhere, so a service
 * only addresses and signs those. A key is a path below the root, with no `/` at either end. All
 * threads share a service, and each call is given an arena of its own for whatever it needs. */
#ifndef SILT_CLOUD_SERVICE_H
#define SILT_CLOUD_SERVICE_H

#include "cloud/crypto.h"
#include "cloud/http.h"
#include "store/store.h"

/* What all services of a session share. */
typedef struct {
    Runtime *runtime;
    Http *http;
    Crypto *crypto;
} Cloud;

typedef struct Service Service;

/* A request before it is addressed and signed. */
typedef struct {
    const char *method;
    const char *key; /* Empty for the bucket itself. */
    Properties query;
    Properties headers;
    Text body;
    size_t expected_size;
} ServiceCall;

/* `.query = PAIRS({"list-type", "2"}, {"prefix", prefix})` */
#define PAIRS(...) ((Properties){(Property[]){__VA_ARGS__}, COUNT_OF(((Property[]){__VA_ARGS__}))})

typedef struct {
    const char *prefix;      /* Of the keys: empty, or ending in `/`. */
    const char *start_after; /* A whole key, or NULL. A service may ignore it. */
    bool recursive;
    uint32_t most_entries; /* 0 for as many as a page holds. */
    const char *token;     /* From the page before; NULL for the first. */
} PageRequest;

typedef struct {
    FileList entries; /* Their paths are whole keys; a folder's may end in `/`. In any order. */
    const char *next_token; /* NULL after the last page. */
} Page;

/* One object on its way up. */
typedef struct {
    const char *key;
    PutMode mode;
    const char *mark;      /* Unique to it, and stored under `mark_header`. */
    const char *upload_id; /* For the service to set, in begin_parts. */
} Put;

typedef struct {
    /* Fills in the URL, and the call's headers with those that sign it. */
    Status (*prepare)(Service *service, const ServiceCall *call, Arena *arena, HttpRequest *out,
                      Error *error);

    /* Optional, as in HttpExchange. It may learn from the reply: a region, a token's end. */
    bool (*wants_repeat)(Service *service, const ServiceCall *call, const HttpReply *reply);

    /* The rest are NULL for a service that only has single files to read. */
    Status (*list_page)(Service *service, const PageRequest *request, Arena *arena, Page *out,
                        Error *error);

    /* These two fail with ERROR_PATH_ALREADY_EXISTS where PUT_IF_ABSENT loses. */
    Status (*put)(Service *service, const Put *put, Text content, Arena *arena, Error *error);
    Status (*join_parts)(Service *service, const Put *put, const NameList *receipts, Arena *arena,
                         Error *error);

    /* Parts count from 1, and go up in parallel. The first and the last method are optional. */
    Status (*begin_parts)(Service *service, Put *put, Arena *arena, Error *error);
    Status (*put_part)(Service *service, const Put *put, uint32_t number, Text content,
                       Arena *arena, const char **receipt, Error *error);
    Status (*abandon_parts)(Service *service, const Put *put, Arena *arena, Error *error);

    /* From 2 to `batch_size` files. One that is already gone is no error. */
    Status (*remove_batch)(Service *service, const char *const *keys, uint32_t count, Arena *arena,
                           Error *error);
    uint32_t batch_size;

    const char *mark_header;
    const char *folder_header; /* If a HEAD has it as "true", the object is a folder. */
    bool forbids_last_dot;     /* In any name of a key. */
} ServiceMethods;

struct Service {
    const ServiceMethods *methods;
    const Cloud *cloud;
    const char *root;     /* One spelling for all that lead here, such as `s3://bucket`. */
    const char *endpoint; /* Where the requests go, as a URL with no secret in it. */

    /* The path alone chose the host, and no setting names it. Only the user may lead here. */
    bool is_stranger;

    /* Optional: where the credentials came from, for the hint when access is denied. */
    const char *_Atomic signed_in_by;
};

/* Each reads the settings and the environment, but makes no request and looks for no credentials.
 * `authority` is what follows `scheme://`, up to the key. */
typedef Service *ServiceCreate(const Cloud *cloud, const char *scheme, const char *authority,
                               Arena *arena, Error *error);
ServiceCreate azure_service_create, gcs_service_create;
ServiceCreate s3_service_create, web_service_create;

/* Succeeds with any reply. */
MUST_CHECK Status service_call(Service *service, const ServiceCall *call, Arena *arena,
                               HttpReply *out, Error *error);

/* The same, but a reply that is no success is service_fail. */
MUST_CHECK Status service_expect(Service *service, const ServiceCall *call, Arena *arena,
                                 HttpReply *out, Error *error);

/* Words a bad reply. A missing object is ERROR_PATH_NOT_FOUND, but a missing bucket is not. */
MUST_CHECK Status service_fail(const Service *service, const ServiceCall *call,
                               const HttpReply *reply, Arena *arena, Error *error);

/* One object. One that is already gone is no error. */
MUST_CHECK Status service_remove(Service *service, const char *key, Arena *arena, Error *error);

/* ERROR_PATH_ALREADY_EXISTS */
MUST_CHECK Status service_fail_taken(const Service *service, const char *key, Error *error);

/* What the headers of a HEAD or a GET say of the whole object; not its path. */
MUST_CHECK Status service_describe(const Service *service, const HttpReply *reply, FileInfo *out,
                                   Error *error);

/* FileInfo.etag, for a tag with or without its quotes. 0 for NULL. */
uint64_t etag_hash(const char *etag);

/* An endpoint as the user gave it, with https:// if it has no scheme, and no `/` at its end. */
MUST_CHECK const char *endpoint_resolve(const char *given, Arena *arena, Error *error);

/* The first of these environment variables that is set and not empty, or NULL. */
#define ENVIRONMENT(...) first_in_environment((const char *[]){__VA_ARGS__, NULL})
const char *first_in_environment(const char *const *names);

#endif
