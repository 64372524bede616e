#include "cloud/disk_cache.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "cloud/service.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

/* A new layout of the blocks takes a new folder. */
#define FORMAT_FOLDER "blocks-1"

/* Holds an upper bound of the bytes in the folder. Its lock makes writers take turns. */
#define USAGE_FILE "usage"
#define DEFAULT_LIMIT (UINT64_C(10) << 30)

enum {
    SLOT_SIZE = sizeof(uint64_t) + CACHE_BLOCK_SIZE,
    NAME_LENGTH = 32,
    BLOCKS_PER_CALL = 128,
    DISK_PAGE = 4096,
};

struct DiskCache {
    Memory *memory;
    const char *path; /* NULL if the user has no home. */
    uint64_t limit;
    bool is_enabled;
    pthread_mutex_t mutex; /* Guards opening the folder. */
    atomic_bool has_tried;
    int folder;
    Error failure; /* Why `folder` is negative. */
};

typedef struct {
    char text[NAME_LENGTH + 1];
} Name;

CacheKey cache_key(const char *root, const char *key, uint64_t identity, uint64_t size)
{
    const XXH128_hash_t name =
        XXH3_128bits_withSeed(key, strlen(key), XXH3_64bits(root, strlen(root)));
    return (CacheKey){{name.high64, name.low64}, identity ^ name.low64, size, -1};
}

static Name name_of(const CacheKey *key)
{
    Name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64, key->name[0], key->name[1]);
    return name;
}

static void close_folder(void *argument)
{
    const DiskCache *cache = argument;
    if (cache->folder >= 0) close(cache->folder);
}

DiskCache *disk_cache_create(Runtime *runtime, Arena *arena, Error *error)
{
    DiskCache *cache = ARENA_NEW(arena, DiskCache, 1, error);
    if (!cache) return NULL;
    const char *enabled = runtime_setting(runtime, CACHE_ENABLED_SETTING);
    *cache = (DiskCache){runtime->memory,
                         NULL,
                         DEFAULT_LIMIT,
                         !enabled || name_equal(enabled, "true"),
                         PTHREAD_MUTEX_INITIALIZER,
                         .folder = -1};
    TRY_OR_NULL(arena_defer(arena, close_folder, cache, error));
    const char *limit = runtime_setting(runtime, CACHE_SIZE_SETTING);
    if (limit) parse_byte_size(text_of(limit), &cache->limit);

    const char *base = runtime_setting(runtime, CACHE_FOLDER_SETTING), *below = "";
    if (!base) base = ENVIRONMENT("SILT_CACHE_DIRECTORY");
    if (!base && (base = ENVIRONMENT("XDG_CACHE_HOME"))) below = "/silt";
    if (!base && (base = ENVIRONMENT("HOME"))) below = "/.cache/silt";
    if (!base) return cache;
    cache->path = arena_printf(arena, error, "%s%s/" FORMAT_FOLDER, base, below);
    return cache->path ? cache : NULL;
}

static Status open_folder(DiskCache *cache, Error *error)
{
    char path[PATH_MAX];
    if (!cache->path)
        return FAIL(error, ERROR_IO_ERROR, "neither " CACHE_FOLDER_SETTING " nor $HOME is set");
    for (const char *slash = cache->path; slash;) {
        slash = strchr(slash + 1, '/');
        snprintf(path, sizeof path, "%.*s", slash ? (int)(slash - cache->path) : PATH_MAX - 1,
                 cache->path);
        mkdir(path, 0700);
    }
    const int folder = open(cache->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    if (folder < 0)
        return FAIL(error, ERROR_IO_ERROR, "cannot open %s: %s", cache->path, strerror(errno));
    struct stat status;
    if (fstat(folder, &status) != 0 || status.st_uid != geteuid() || (status.st_mode & 077)) {
        close(folder);
        return FAIL(error, ERROR_IO_ERROR, "%s is not this user's alone", cache->path);
    }
    cache->folder = folder;
    return STATUS_OK;
}

static bool is_usable(DiskCache *cache)
{
    if (!cache->is_enabled) return false;
    if (!cache->has_tried) {
        pthread_mutex_lock(&cache->mutex);
        if (!cache->has_tried) open_folder(cache, &cache->failure);
        cache->has_tried = true;
        pthread_mutex_unlock(&cache->mutex);
    }
    return cache->folder >= 0;
}

Status disk_cache_check(DiskCache *cache, Error *error)
{
    if (cache->limit < UINT64_C(4) * SLOT_SIZE)
        return FAIL(error, ERROR_INVALID_CONF_VALUE, CACHE_SIZE_SETTING " leaves no room");
    if (is_usable(cache)) return STATUS_OK;
    if (!cache->is_enabled)
        return FAIL(error, ERROR_INVALID_CONF_VALUE, CACHE_ENABLED_SETTING " is false");
    *error = cache->failure;
    return STATUS_FAILED;
}

static int open_entry(DiskCache *cache, const CacheKey *key, int flags)
{
    return is_usable(cache) ? openat(cache->folder, name_of(key).text, flags | O_CLOEXEC, 0600)
                            : -1;
}

static int begin_reading(DiskCache *cache, const CacheKey *key)
{
    return key->held_file >= 0 ? key->held_file : open_entry(cache, key, O_RDONLY);
}

static void end_reading(const CacheKey *key, int file)
{
    if (file != key->held_file) close(file);
}

static size_t block_size(const CacheKey *key, uint64_t block)
{
    return MIN(key->size - block * CACHE_BLOCK_SIZE, (uint64_t)CACHE_BLOCK_SIZE);
}

/* Never 0, which is what a hole holds. */
static uint64_t checksum(const CacheKey *key, uint64_t block, const void *bytes)
{
    return hash_mix(XXH3_64bits(bytes, block_size(key, block)) ^ key->seed, block) | 1;
}

bool disk_cache_holds(DiskCache *cache, const CacheKey *key, uint64_t offset, uint64_t size)
{
    const int file = begin_reading(cache, key);
    if (file < 0) return false;
    const uint64_t last = (offset + size - 1) / CACHE_BLOCK_SIZE;
    const off_t hole = lseek(file, (off_t)(offset / CACHE_BLOCK_SIZE * SLOT_SIZE), SEEK_HOLE);
    end_reading(key, file);
    /* The file may hold another content of the path. */
    return hole >= (off_t)(last * SLOT_SIZE + sizeof(uint64_t) + block_size(key, last)) &&
           disk_cache_read(cache, key, offset, 1, &(char){0});
}

/* Whole blocks go straight to their place, and one that the range only cuts goes through a copy. */
static bool read_blocks(int file, const CacheKey *key, uint64_t offset, size_t size, char *bytes)
{
    char edges[2][CACHE_BLOCK_SIZE];
    uint64_t checksums[BLOCKS_PER_CALL];
    struct iovec places[2 * BLOCKS_PER_CALL];
    const uint64_t first = offset / CACHE_BLOCK_SIZE, end = offset + size;
    const size_t count = (end - 1) / CACHE_BLOCK_SIZE + 1 - first;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t start = (first + i) * CACHE_BLOCK_SIZE;
        const size_t length = block_size(key, first + i);
        char *target =
            start < offset || start + length > end ? edges[i > 0] : bytes + (start - offset);
        places[2 * i] = (struct iovec){&checksums[i], sizeof *checksums};
        places[2 * i + 1] = (struct iovec){target, length};
        total += sizeof *checksums + length;
    }
    if (preadv(file, places, (int)(2 * count), (off_t)(first * SLOT_SIZE)) != (ssize_t)total)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *block = places[2 * i + 1].iov_base;
        if (checksums[i] != checksum(key, first + i, block)) return false;
        if (block != edges[i > 0]) continue;
        const uint64_t start = (first + i) * CACHE_BLOCK_SIZE, from = MAX(start, offset);
        memcpy(bytes + (from - offset), block + (from - start),
               MIN(start + CACHE_BLOCK_SIZE, end) - from);
    }
    return true;
}

bool disk_cache_read(DiskCache *cache, const CacheKey *key, uint64_t offset, size_t size,
                     void *bytes)
{
    const int file = begin_reading(cache, key);
    if (file < 0) return false;
    bool is_sound = true;
    for (size_t done = 0, step; is_sound && done < size; done += step) {
        step = MIN(size - done, (size_t)(BLOCKS_PER_CALL - 1) * CACHE_BLOCK_SIZE);
        is_sound = read_blocks(file, key, offset + done, step, (char *)bytes + done);
    }
    end_reading(key, file);
    return is_sound;
}

typedef struct {
    Name name;
    int64_t used_nanos;
    uint64_t size;
} Entry;

static int compare_entries(const void *left, const void *right)
{
    const int64_t first = ((const Entry *)left)->used_nanos,
                  second = ((const Entry *)right)->used_nanos;
    return (first > second) - (first < second);
}

static bool list_entries(const DiskCache *cache, Buffer *entries, uint64_t *usage)
{
    const int folder = openat(cache->folder, ".", O_RDONLY | O_CLOEXEC);
    DIR *stream = folder < 0 ? NULL : fdopendir(folder);
    if (!stream) {
        if (folder >= 0) close(folder);
        return false;
    }
    *usage = 0;
    for (const struct dirent *found; (found = readdir(stream));) {
        struct stat status;
        if (strlen(found->d_name) != NAME_LENGTH || fstatat(folder, found->d_name, &status, 0) != 0)
            continue;
        Entry entry = {.used_nanos =
                           status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec,
                       .size = (uint64_t)status.st_blocks * 512};
        memcpy(entry.name.text, found->d_name, sizeof entry.name.text);
        buffer_append(entries, &entry, sizeof entry);
        *usage += entry.size;
    }
    closedir(stream);
    return !entries->failed;
}

/* Counts anew, and removes the files that were used least recently until `wanted` bytes are left.
 */
static bool evict(const DiskCache *cache, uint64_t wanted, uint64_t *usage)
{
    Buffer list = {.memory = cache->memory};
    const bool is_listed = list_entries(cache, &list, usage);
    Entry *entries = (Entry *)list.data;
    const size_t count = is_listed ? list.length / sizeof(Entry) : 0;
    if (count) qsort(entries, count, sizeof(Entry), compare_entries);
    for (size_t i = 0; i < count && wanted < *usage; i++) {
        if (unlinkat(cache->folder, entries[i].name.text, 0) == 0) *usage -= entries[i].size;
    }
    buffer_release(&list);
    return is_listed && *usage <= wanted;
}

static bool make_room(const DiskCache *cache, int usage_file, uint64_t size)
{
    uint64_t usage;
    const bool is_known = pread(usage_file, &usage, sizeof usage, 0) == sizeof usage;
    /* With a margin, so that the folder is seldom counted. */
    if ((!is_known || usage > cache->limit - size) &&
        !evict(cache, (cache->limit - size) / 8 * 7, &usage))
        return false;
    usage += size;
    return pwrite(usage_file, &usage, sizeof usage, 0) == sizeof usage;
}

static void write_blocks(int file, const CacheKey *key, uint64_t block, Text bytes)
{
    for (size_t done = 0; done < bytes.length;) {
        uint64_t checksums[BLOCKS_PER_CALL];
        struct iovec places[2 * BLOCKS_PER_CALL];
        const off_t start = (off_t)(block * SLOT_SIZE);
        size_t count = 0;
        for (; count < BLOCKS_PER_CALL && done < bytes.length; count++, block++) {
            checksums[count] = checksum(key, block, bytes.data + done);
            places[2 * count] = (struct iovec){&checksums[count], sizeof *checksums};
            places[2 * count + 1] =
                (struct iovec){(char *)bytes.data + done, block_size(key, block)};
            done += block_size(key, block);
        }
        if (pwritev(file, places, (int)(2 * count), start) < 0) return;
    }
}

void disk_cache_write(DiskCache *cache, const CacheKey *key, uint64_t offset, Text bytes)
{
    const uint64_t size =
        (bytes.length / CACHE_BLOCK_SIZE + 1) * SLOT_SIZE + UINT64_C(3) * DISK_PAGE;
    if (!is_usable(cache) || size > cache->limit) return;
    const int usage_file = openat(cache->folder, USAGE_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (usage_file < 0) return;
    /* Held while the bytes are written, so that no count of the folder misses them. */
    if (flock(usage_file, LOCK_EX) == 0 && make_room(cache, usage_file, size)) {
        const int file = open_entry(cache, key, O_WRONLY | O_CREAT);
        if (file >= 0) {
            write_blocks(file, key, offset / CACHE_BLOCK_SIZE, bytes);
            close(file);
        }
    }
    close(usage_file);
}

static void close_held(void *key)
{
    close(((const CacheKey *)key)->held_file);
}

Status disk_cache_hold(DiskCache *cache, CacheKey *key, Arena *arena, Error *error)
{
    key->held_file = open_entry(cache, key, O_RDONLY);
    if (key->held_file < 0) return STATUS_OK;
    futimens(key->held_file, NULL);
    return arena_defer(arena, close_held, key, error);
}

void disk_cache_forget(DiskCache *cache, const CacheKey *key)
{
    char path[PATH_MAX];
    if (!cache->path) return;
    snprintf(path, sizeof path, "%s/%s", cache->path, name_of(key).text);
    unlink(path);
}
