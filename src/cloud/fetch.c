#include "cloud/fetch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { MOST_EXPECTED_BYTES = 256 << 20, MOST_KEPT_BYTES = 32 << 20 };

struct Fetch {
    Fetches *fetches;
    Fetch *older;
    const FetchOwner *owner; /* NULL unless it is listed, which counts as a reference. */
    atomic_uint references;
    Object object;
    uint64_t offset, size;
    Errand errand;
    Arena arena;
    Fetched result;
};

struct Fetches {
    Runtime *runtime;
    pthread_mutex_t mutex; /* Guards the list, and each fetch's `owner`. */
    Fetch *newest;
    uint64_t expected_bytes; /* In listed fetches that are not a file's. */
};

Fetches *fetches_create(Runtime *runtime, Arena *arena, Error *error)
{
    const Fetches fetches = {runtime, PTHREAD_MUTEX_INITIALIZER};
    return arena_copy(arena, &fetches, sizeof fetches, error);
}

void fetch_release(void *argument)
{
    Fetch *fetch = argument;
    if (--fetch->references) return;
    errand_drop(&fetch->errand);
    arena_release(&fetch->arena);
    memory_free(fetch);
}

/* The first bytes of an unknown file are mostly far fewer than were asked for. */
static uint64_t likely_size(const Fetch *fetch)
{
    return fetch->object.content ? fetch->size : fetch->size / 16;
}

static uint64_t share_of_memory(const Fetches *fetches, uint64_t divisor, uint64_t most)
{
    const size_t limit = fetches->runtime->memory->limit;
    return limit ? MIN(limit / divisor, most) : most;
}

typedef bool IsUnwanted(const Fetch *fetch, const void *context, uint64_t newer_bytes);

/* Releasing a fetch may wait for the network, so that comes after the lock. */
static void unlist_some(Fetches *fetches, IsUnwanted *is_unwanted, const void *context)
{
    Fetch *unwanted = NULL;
    uint64_t newer_bytes = 0;
    pthread_mutex_lock(&fetches->mutex);
    for (Fetch **link = &fetches->newest, *fetch; (fetch = *link);) {
        if (!is_unwanted(fetch, context, newer_bytes)) {
            if (fetch->owner->is_file) newer_bytes += likely_size(fetch);
            link = &fetch->older;
            continue;
        }
        if (!fetch->owner->is_file) fetches->expected_bytes -= likely_size(fetch);
        fetch->owner = NULL;
        *link = fetch->older;
        fetch->older = unwanted;
        unwanted = fetch;
    }
    pthread_mutex_unlock(&fetches->mutex);
    for (Fetch *next; unwanted; unwanted = next) {
        next = unwanted->older;
        fetch_release(unwanted);
    }
}

static bool is_owned_by(const Fetch *fetch, const void *owner, uint64_t newer_bytes)
{
    return fetch->owner == owner;
}

static bool is_same(const Fetch *fetch, const void *other, uint64_t newer_bytes)
{
    return fetch == other;
}

static bool is_crowded_out(const Fetch *fetch, const void *unused, uint64_t newer_bytes)
{
    return fetch->owner->is_file &&
           newer_bytes > share_of_memory(fetch->fetches, 32, MOST_KEPT_BYTES);
}

static void let_go(void *owner)
{
    unlist_some(((FetchOwner *)owner)->fetches, is_owned_by, owner);
}

FetchOwner *fetch_owner_create(Fetches *fetches, bool is_file, Arena *arena, Error *error)
{
    FetchOwner *owner = arena_copy(arena, &(FetchOwner){fetches, is_file}, sizeof *owner, error);
    return owner && arena_defer(arena, let_go, owner, error) == STATUS_OK ? owner : NULL;
}

bool fetches_have_room(Fetches *fetches, uint64_t size)
{
    pthread_mutex_lock(&fetches->mutex);
    const uint64_t expected = fetches->expected_bytes;
    pthread_mutex_unlock(&fetches->mutex);
    return expected + size <= share_of_memory(fetches, 16, MOST_EXPECTED_BYTES);
}

/* Content-Range is `bytes FIRST-LAST/SIZE`. */
static bool starts_at(const HttpReply *reply, uint64_t offset)
{
    char wanted[32];
    snprintf(wanted, sizeof wanted, "bytes %" PRIu64 "-", offset);
    const char *range = properties_get_folded(&reply->headers, "Content-Range");
    return reply->status != 206 || (range && text_starts_with(text_of(range), wanted));
}

static Status check_content(const Fetch *fetch, const HttpReply *reply, Error *error)
{
    const Object *object = &fetch->object;
    const Fetched *result = &fetch->result;
    const char *root = object->service->root;
    if (object->content && result->file.size != object->size) {
        return FAIL(error, ERROR_FAILED_READ_FILE,
                    "%s/%s has %" PRIu64 " bytes, but was listed with %" PRIu64, root, object->key,
                    result->file.size, object->size);
    }
    if (object->etag && result->file.etag && result->file.etag != object->etag) {
        return FAIL(error, ERROR_FAILED_READ_FILE, "%s/%s was replaced while it was being read",
                    root, object->key);
    }
    const uint64_t end = reply->status == 206 ? MIN(fetch->offset + fetch->size, result->file.size)
                                              : result->file.size;
    if (starts_at(reply, result->offset) && result->offset + result->bytes.length == end)
        return STATUS_OK;
    return FAIL(error, ERROR_IO_ERROR, "%s/%s came with another range than was asked for", root,
                object->key);
}

static Status download(void *context, Error *error)
{
    Fetch *fetch = context;
    const Object *object = &fetch->object;
    Service *service = object->service;
    Arena *arena = &fetch->arena;
    const char *range = arena_printf(arena, error, "bytes=%" PRIu64 "-%" PRIu64, fetch->offset,
                                     fetch->offset + fetch->size - 1);
    NEED(range);
    const ServiceCall call = {"GET", object->key, .headers = PAIRS({"Range", range}),
                              .expected_size = object->content ? fetch->size : 0};
    HttpReply reply;
    TRY(service_call(service, &call, arena, &reply, error));
    /* No range fits an empty file. */
    if (reply.status == 416 && !object->content) return STATUS_OK;
    if (reply.status != 200 && reply.status != 206)
        return service_fail(service, &call, &reply, arena, error);
    Fetched *result = &fetch->result;
    *result = (Fetched){.offset = reply.status == 206 ? fetch->offset : 0, .bytes = reply.body};
    TRY(service_describe(service, &reply, &result->file, error));
    TRY(check_content(fetch, &reply, error));
    if (object->cache)
        disk_cache_write(object->cache, &object->cache_key, result->offset, result->bytes);
    return STATUS_OK;
}

Fetch *fetch_start(const FetchOwner *owner, const Object *object, uint64_t offset, uint64_t size,
                   Error *error)
{
    Fetches *fetches = owner->fetches;
    Memory *memory = fetches->runtime->memory;
    const size_t key_size = strlen(object->key) + 1;
    Fetch *fetch = memory_allocate(memory, sizeof *fetch + key_size, error);
    if (!fetch) return NULL;
    *fetch = (Fetch){fetches, NULL, NULL, 1, *object, offset, size, .arena = {.memory = memory}};
    fetch->object.key = memcpy(fetch + 1, object->key, key_size);
    errand_start(&fetch->errand, fetches->runtime->background, download, fetch);
    if (owner->is_file && !object->content) return fetch;
    fetch->owner = owner;
    fetch->references++;

    pthread_mutex_lock(&fetches->mutex);
    fetch->older = fetches->newest;
    fetches->newest = fetch;
    if (!owner->is_file) fetches->expected_bytes += likely_size(fetch);
    pthread_mutex_unlock(&fetches->mutex);
    if (owner->is_file) unlist_some(fetches, is_crowded_out, NULL);
    return fetch;
}

static bool holds(const Fetch *fetch, const Object *object, uint64_t offset)
{
    return fetch->object.content == object->content && offset - fetch->offset < fetch->size &&
           fetch->object.service == object->service && strcmp(fetch->object.key, object->key) == 0;
}

Fetch *fetch_find(Fetches *fetches, const Object *object, uint64_t offset, uint64_t *end)
{
    pthread_mutex_lock(&fetches->mutex);
    Fetch *fetch = fetches->newest;
    while (fetch && !holds(fetch, object, offset)) {
        fetch = fetch->older;
    }
    if (fetch) {
        fetch->references++;
        *end = fetch->offset + fetch->size;
    }
    pthread_mutex_unlock(&fetches->mutex);
    return fetch;
}

Fetch *fetch_take(Fetches *fetches, const Object *object)
{
    Fetch *fetch = fetch_find(fetches, object, 0, &(uint64_t){0});
    if (fetch) unlist_some(fetches, is_same, fetch);
    return fetch;
}

Status fetch_wait(Fetch *fetch, Fetched *out, Error *error)
{
    TRY(errand_wait(&fetch->errand, error));
    *out = fetch->result;
    return STATUS_OK;
}
