/* fetch.h: the ranges that are on their way from a store, or have arrived and may be read again.
 *
 * A fetch runs in the background from its start. It is listed for all threads to find until its
 * owner lets go of it, and lives until its last reader has too. */
#ifndef SILT_CLOUD_FETCH_H
#define SILT_CLOUD_FETCH_H

#include "cloud/disk_cache.h"
#include "cloud/service.h"

/* One content of one remote file. */
typedef struct {
    Service *service;
    const char *key;
    uint64_t content; /* Tells it from all others. 0 while nothing is known of the file. */
    uint64_t size;
    uint64_t etag;    /* If it is not 0, every reply must have it. */
    DiskCache *cache; /* NULL if it is not to be kept there. */
    CacheKey cache_key;
} Object;

typedef struct Fetch Fetch;
typedef struct Fetches Fetches;

/* Who keeps a fetch listed: what expects it, or the open file that read it. */
typedef struct {
    Fetches *fetches;
    bool is_file;
} FetchOwner;

typedef struct {
    FileInfo file;
    uint64_t offset; /* 0, whatever was asked for, if the server knows no ranges. */
    Text bytes;
} Fetched;

MUST_CHECK Fetches *fetches_create(Runtime *runtime, Arena *arena, Error *error);

/* It lets go of its fetches when `arena` is released. A file's may also give way to newer ones. */
MUST_CHECK FetchOwner *fetch_owner_create(Fetches *fetches, bool is_file, Arena *arena,
                                          Error *error);

/* Whether so many more bytes may be fetched before anyone needs them. */
bool fetches_have_room(Fetches *fetches, uint64_t size);

/* These three give a fetch that the caller must release. */

/* A file's own fetch of an unknown object is not listed: another open must see a later state. */
MUST_CHECK Fetch *fetch_start(const FetchOwner *owner, const Object *object, uint64_t offset,
                              uint64_t size, Error *error);

/* One that holds the byte at `offset`, or NULL. `*end` is where it ends. */
Fetch *fetch_find(Fetches *fetches, const Object *object, uint64_t offset, uint64_t *end);

/* The same for an object of which nothing is known, and no one else will find that fetch again. */
Fetch *fetch_take(Fetches *fetches, const Object *object);

/* The result is valid until the release. */
MUST_CHECK Status fetch_wait(Fetch *fetch, Fetched *out, Error *error);

/* Takes a Fetch, so that it suits arena_defer. */
void fetch_release(void *fetch);

#endif
