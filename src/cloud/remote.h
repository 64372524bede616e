/* remote.h: the calls of store.h, on one service. router.c leads each path here. */
#ifndef SILT_CLOUD_REMOTE_H
#define SILT_CLOUD_REMOTE_H

#include "cloud/fetch.h"

typedef struct {
    Service *service;
    const char *key;
    const char *path; /* As the caller spelled it. */
    Fetches *fetches;
    DiskCache *cache;
} Place;

/* remote_read.c */
MUST_CHECK Status remote_open(const Place *place, const FileInfo *file, Arena *arena,
                              const StoreFile **out, Error *error);
MUST_CHECK Status remote_expect(const Place *place, const FileInfo *file, Arena *arena,
                                Error *error);

/* remote_write.c */
MUST_CHECK Status remote_create(const Place *place, PutMode mode, Arena *arena, StoreWriter **out,
                                Error *error);

/* remote_list.c */
MUST_CHECK Status remote_stat(const Place *place, Arena *scratch, FileInfo *out, Error *error);
MUST_CHECK Status remote_list(const Place *place, ListOptions options, Arena *arena, FileList *out,
                              Error *error);

/* remote_write.c. All are of one service. */
MUST_CHECK Status remote_remove(const Place *places, size_t count, ThreadPool *pool, Error *error);

/* Fails for a service that only has single files to read. */
MUST_CHECK Status remote_check_is_store(const Place *place, Error *error);

#endif
