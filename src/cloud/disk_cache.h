/* disk_cache.h: ranges of remote data files, kept on the local disk for all of a user's processes.
 *
 * A remote file has one sparse file here, of blocks that each follow their checksum. The checksum
 * is seeded with the identity of the content, so a block that is torn, missing or from another
 * content is simply a miss. That is why reads take no lock. No fault here is an error. */
#ifndef SILT_CLOUD_DISK_CACHE_H
#define SILT_CLOUD_DISK_CACHE_H

#include "base/runtime.h"

#define CACHE_ENABLED_SETTING "spark.databricks.io.cache.enabled"
#define CACHE_SIZE_SETTING "spark.databricks.io.cache.maxDiskUsage"
#define CACHE_FOLDER_SETTING "silt.cacheDirectory"

enum { CACHE_BLOCK_SIZE = 8 << 10 };

typedef struct DiskCache DiskCache;

typedef struct {
    uint64_t name[2]; /* From the path alone, so that a file can be forgotten by its path. */
    uint64_t seed;
    uint64_t size;
    int held_file; /* Negative, unless disk_cache_hold has opened it. */
} CacheKey;

/* `identity` differs between any two contents that the path may have. */
CacheKey cache_key(const char *root, const char *key, uint64_t identity, uint64_t size);

/* As the settings describe it. It touches the disk at its first use. */
MUST_CHECK DiskCache *disk_cache_create(Runtime *runtime, Arena *arena, Error *error);

/* Fails with the reason if the cache keeps nothing. */
MUST_CHECK Status disk_cache_check(DiskCache *cache, Error *error);

/* Whether a read of the range is likely to succeed. */
bool disk_cache_holds(DiskCache *cache, const CacheKey *key, uint64_t offset, uint64_t size);

bool disk_cache_read(DiskCache *cache, const CacheKey *key, uint64_t offset, size_t size,
                     void *bytes);

/* The bytes start a block, and end one or the file. */
void disk_cache_write(DiskCache *cache, const CacheKey *key, uint64_t offset, Text bytes);

/* Marks the file as just used, and keeps it open for reads by `key` until `arena` is released. */
MUST_CHECK Status disk_cache_hold(DiskCache *cache, CacheKey *key, Arena *arena, Error *error);

/* Removes all contents of the path, also while the cache is switched off. */
void disk_cache_forget(DiskCache *cache, const CacheKey *key);

#endif
