/* store.h: the one interface through which silt reads and writes files.
 *
 * It offers what an object store offers, and no more: no rename, no append to an existing file,
 * and folders only as a prefix of paths. Paths are absolute (path.h). A store is shared by all
 * threads. A missing file is ERROR_PATH_NOT_FOUND, and every message names the path. */
#ifndef SILT_STORE_STORE_H
#define SILT_STORE_STORE_H

#include "base/runtime.h"

typedef struct {
    const char *path;
    uint64_t size;
    int64_t modified_millis;
    bool is_folder;
} FileInfo;

typedef LIST(FileInfo) FileList;

/* An open file. Several threads may read it at once. It closes with the arena that it is in. */
typedef struct StoreFile StoreFile;

struct StoreFile {
    const char *path;
    uint64_t size;

    /* Reads exactly `size` bytes. */
    Status (*read)(const StoreFile *file, uint64_t offset, size_t size, void *bytes, Error *error);
};

typedef enum {
    PUT_REPLACE,   /* Takes the place of any file there. */
    PUT_IF_ABSENT, /* Loses to any file there, with ERROR_PATH_ALREADY_EXISTS. */
} PutMode;

/* A file that is being written, by one thread at a time. It appears, whole and durable, at
 * `finish`. If its arena is released first, nothing is left of it. */
typedef struct StoreWriter StoreWriter;

struct StoreWriter {
    Status (*append)(StoreWriter *writer, const void *bytes, size_t size, Error *error);

    /* After any failure but ERROR_PATH_ALREADY_EXISTS, the file may or may not be there. */
    Status (*finish)(StoreWriter *writer, Error *error);
};

typedef struct {
    const char *start_after; /* Only names above this one, in byte order. May be NULL. */
    bool recursive;  /* All that lies below the folder; links to folders are not followed. */
    bool names_only; /* `size` and `modified_millis` are not needed. */
} ListOptions;

struct Store {
    Status (*open)(Store *store, const char *path, Arena *arena, const StoreFile **out,
                   Error *error);

    /* Makes the folders on the way, too. */
    Status (*create)(Store *store, const char *path, PutMode mode, Arena *arena, StoreWriter **out,
                     Error *error);

    /* `out->path` is `path`. */
    Status (*stat)(Store *store, const char *path, FileInfo *out, Error *error);

    /* Files and folders, in the byte order of their paths. A missing folder is empty. */
    Status (*list)(Store *store, const char *folder, ListOptions options, Arena *arena,
                   FileList *out, Error *error);

    /* Removes a file or an empty folder. One that is already gone is no error. */
    Status (*remove)(Store *store, const char *path, Error *error);

    Runtime *runtime;
    atomic_uint_fast64_t request_count; /* Its calls so far, and the reads of its files. */
};

/* The file system of this machine. */
MUST_CHECK Store *local_store_create(Runtime *runtime, Arena *arena, Error *error);

/* How many zero bytes follow what store_read gives, so that parsers may look ahead. */
enum { STORE_READ_PADDING = 64 };

/* A whole file. */
MUST_CHECK Status store_read(Store *store, const char *path, Arena *arena, Text *out, Error *error);

/* Writes a whole file, atomically and durably. `arena` is left as it was. */
MUST_CHECK Status store_put(Store *store, const char *path, PutMode mode, Text content,
                            Arena *arena, Error *error);

MUST_CHECK Status store_exists(Store *store, const char *path, bool *out, Error *error);

#endif
