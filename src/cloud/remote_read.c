/* remote_read.c: a read is served by a fetch that is under way, else by the disk cache, else by a
 * new fetch that takes more than was asked for. */
#include "cloud/remote.h"

#include "base/hash.h"

#include <inttypes.h>

enum {
    /* Of an unknown file: most commits at once, and if it is expected, most checkpoints. */
    FIRST_FETCH = 256 << 10,
    FIRST_EXPECTED_FETCH = 4 << 20,

    /* Holds a footer and the page indexes before it, or a small file whole. */
    TAIL_SIZE = 64 << 10,
    SMALL_FILE_SIZE = 256 << 10,

    /* A gap this short arrives sooner than the reply to another request. */
    NEAR_GAP = 128 << 10,
    LEAST_FETCH = 256 << 10,
    LARGEST_FETCH = 4 << 20,
};

typedef struct {
    StoreFile file;
    Object object;
    const FetchOwner *owner;
    Text head; /* Its first bytes, if it was unknown. */

    /* The last fetch that a read began. Reads that go on from there fetch ever more. */
    atomic_uint_fast64_t last_end, last_size;
} RemoteFile;

static Object describe(const Place *place, const FileInfo *file)
{
    Object object = {place->service, place->key, .size = file->size, .etag = file->etag};
    if (!file->etag && !file->table) return object;
    const uint64_t parts[] = {file->size, file->etag, file->table,
                              file->etag ? 0 : (uint64_t)file->modified_millis};
    object.content = hash_text(text_of(place->service->endpoint));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        object.content = hash_mix(object.content, parts[i]) | 1;
    }
    object.cache = place->cache;
    object.cache_key = cache_key(place->service->root, place->key, object.content, file->size);
    return object;
}

/* Widens a range to whole blocks of the cache. */
static ByteRange in_blocks(const Object *object, uint64_t start, uint64_t end)
{
    start -= start % CACHE_BLOCK_SIZE;
    end = MIN(end + -end % CACHE_BLOCK_SIZE, object->size);
    return (ByteRange){start, end - start};
}

static uint64_t tail_start(const Object *object)
{
    return object->size <= SMALL_FILE_SIZE ? 0 : object->size - TAIL_SIZE;
}

static Fetch *fetch_around(RemoteFile *file, uint64_t offset, size_t size, Error *error)
{
    const Object *object = &file->object;
    const bool goes_on = offset == file->last_end;
    const uint64_t wanted = MAX(size, goes_on ? 2 * file->last_size : 0);
    const uint64_t end = offset + MIN(MAX(wanted, (uint64_t)LEAST_FETCH), (uint64_t)LARGEST_FETCH);
    const ByteRange range = in_blocks(object, MIN(offset, tail_start(object)), end);
    file->last_end = range.offset + range.size;
    file->last_size = range.size;
    return fetch_start(file->owner, object, range.offset, range.size, error);
}

/* Reads at least one byte, and gives the count in `*size`. */
static Status read_some(RemoteFile *file, uint64_t offset, size_t *size, char *bytes, Error *error)
{
    const Object *object = &file->object;
    Fetched fetched = {.bytes = file->head};
    Fetch *fetch = NULL;
    Status status = STATUS_OK;
    if (offset >= file->head.length) {
        fetch = fetch_find(file->owner->fetches, object, offset, &(uint64_t){0});
        if (!fetch && object->cache &&
            disk_cache_read(object->cache, &object->cache_key, offset, *size, bytes)) {
            object->service->cloud->runtime->cache_hit_bytes += *size;
            return STATUS_OK;
        }
        if (!fetch) NEED(fetch = fetch_around(file, offset, *size, error));
        status = fetch_wait(fetch, &fetched, error);
    }
    if (status == STATUS_OK) {
        *size = MIN(*size, fetched.offset + fetched.bytes.length - offset);
        memcpy(bytes, fetched.bytes.data + (offset - fetched.offset), *size);
    }
    if (fetch) fetch_release(fetch);
    return status;
}

static Status read_range(const StoreFile *file, uint64_t offset, size_t size, void *bytes,
                         Error *error)
{
    if (offset > file->size || size > file->size - offset) {
        return FAIL(error, ERROR_FAILED_READ_FILE, "%s ends before byte %" PRIu64, file->path,
                    offset + size);
    }
    for (size_t done = 0, step; done < size; done += step) {
        step = size - done;
        TRY(read_some((RemoteFile *)file, offset + done, &step, (char *)bytes + done, error));
    }
    return STATUS_OK;
}

/* Takes from the start of a range what is at hand, or on its way. */
static ByteRange still_needed(Fetches *fetches, const Object *object, ByteRange range)
{
    const uint64_t end = range.offset + range.size;
    uint64_t start = range.offset;
    for (Fetch *fetch; start < end && (fetch = fetch_find(fetches, object, start, &start));) {
        fetch_release(fetch);
    }
    if (start >= end ||
        (object->cache && disk_cache_holds(object->cache, &object->cache_key, start, end - start)))
        return (ByteRange){0};
    return (ByteRange){start, end - start};
}

/* In pieces, which arrive side by side. What finds no room is fetched when it is read. */
static Status fetch_ahead(const FetchOwner *owner, const Object *object, ByteRange range,
                          Error *error)
{
    if (range.size == 0) return STATUS_OK;
    range = in_blocks(object, range.offset, range.offset + range.size);
    for (uint64_t done = 0, size; done < range.size; done += size) {
        size = MIN(range.size - done, (uint64_t)LARGEST_FETCH);
        if (!fetches_have_room(owner->fetches, size)) break;
        Fetch *fetch = fetch_start(owner, object, range.offset + done, size, error);
        NEED(fetch);
        fetch_release(fetch);
    }
    return STATUS_OK;
}

static Status expect_ranges(const StoreFile *base, const ByteRange *ranges, uint32_t count,
                            Arena *arena, Error *error)
{
    const RemoteFile *file = (const RemoteFile *)base;
    const Object *object = &file->object;
    const FetchOwner *owner = fetch_owner_create(file->owner->fetches, false, arena, error);
    NEED(owner);
    ByteRange joined = {0};
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t start = MAX(ranges[i].offset, file->head.length);
        const uint64_t end = MIN(ranges[i].offset + ranges[i].size, object->size);
        const ByteRange next =
            still_needed(owner->fetches, object, (ByteRange){start, end - MIN(start, end)});
        if (next.size == 0) continue;
        if (joined.size && next.offset - joined.offset <= joined.size + NEAR_GAP) {
            joined.size = MAX(joined.size, end - joined.offset);
        } else {
            TRY(fetch_ahead(owner, object, joined, error));
            joined = next;
        }
    }
    return fetch_ahead(owner, object, joined, error);
}

/* The first bytes of an unknown file also tell its size, and pin its content. */
static Status read_head(RemoteFile *file, Arena *arena, Error *error)
{
    Object *object = &file->object;
    Fetch *fetch = fetch_take(file->owner->fetches, object);
    if (!fetch) NEED(fetch = fetch_start(file->owner, object, 0, FIRST_FETCH, error));
    TRY(arena_defer(arena, fetch_release, fetch, error));
    Fetched fetched;
    TRY(fetch_wait(fetch, &fetched, error));
    if (fetched.file.is_folder)
        return FAIL(error, ERROR_IO_ERROR, "cannot open %s: it is a folder", file->file.path);
    file->head = fetched.bytes;
    object->size = fetched.file.size;
    object->etag = fetched.file.etag;
    object->content = runtime_new_identity(object->service->cloud->runtime) << 1;
    return STATUS_OK;
}

Status remote_open(const Place *place, const FileInfo *info, Arena *arena, const StoreFile **out,
                   Error *error)
{
    RemoteFile *file = ARENA_NEW(arena, RemoteFile, 1, error);
    NEED(file);
    file->file =
        (StoreFile){arena_text(arena, text_of(place->path), error), 0, read_range, expect_ranges};
    Object *object = &file->object;
    *object = describe(place, info);
    NEED(file->file.path && (object->key = arena_text(arena, text_of(place->key), error)));
    NEED(file->owner = fetch_owner_create(place->fetches, true, arena, error));
    if (object->cache) TRY(disk_cache_hold(object->cache, &object->cache_key, arena, error));
    if (!object->content) TRY(read_head(file, arena, error));
    file->file.size = object->size;
    *out = &file->file;
    return STATUS_OK;
}

Status remote_expect(const Place *place, const FileInfo *file, Arena *arena, Error *error)
{
    const Object object = describe(place, file);
    const FetchOwner *owner = fetch_owner_create(place->fetches, false, arena, error);
    NEED(owner);
    if (object.content) {
        const ByteRange tail = {tail_start(&object), object.size - tail_start(&object)};
        return fetch_ahead(owner, &object, still_needed(place->fetches, &object, tail), error);
    }
    if (!fetches_have_room(place->fetches, FIRST_FETCH)) return STATUS_OK;
    Fetch *fetch = fetch_start(owner, &object, 0, FIRST_EXPECTED_FETCH, error);
    NEED(fetch);
    fetch_release(fetch);
    return STATUS_OK;
}
