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

    /* Either of these vouches for `size`, and lets a remote store keep the file's bytes. */
    uint64_t etag;  /* From the store: it changes with the content. */
    uint64_t table; /* From the id of a table whose log names the file, with this size and time. */
} FileInfo;

typedef LIST(FileInfo) FileList;

typedef struct {
    uint64_t offset, size;
} ByteRange;

/* An open file. Several threads may read it at once. It closes with the arena that it is in. */
typedef struct StoreFile StoreFile;

struct StoreFile {
    const char *path;
    uint64_t size;

    /* Reads exactly `size` bytes. */
    Status (*read)(const StoreFile *file, uint64_t offset, size_t size, void *bytes, Error *error);

    /* NULL for a local file. It begins to fetch these ascending ranges, and holds them until
     * `arena` is released. */
    Status (*expect)(const StoreFile *file, const ByteRange *ranges, uint32_t count, Arena *arena,
                     Error *error);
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

    /* After any failure but ERROR_PATH_ALREADY_EXISTS, the file may or may not be there. If it is,
     * then it is durable, except after ERROR_FILE_NOT_SYNCED. */
    Status (*finish)(StoreWriter *writer, Error *error);
};

typedef struct {
    const char *start_after; /* Only names above this one, in byte order. May be NULL. */
    bool recursive;          /* All that lies below the folder; a link to a folder only warns. */
    bool names_only;         /* `size` and `modified_millis` are not needed. */
} ListOptions;

struct Store {
    /* Only the path of `file` is needed. */
    Status (*open)(Store *store, const FileInfo *file, Arena *arena, const StoreFile **out,
                   Error *error);

    /* Makes the folders on the way, too. */
    Status (*create)(Store *store, const char *path, PutMode mode, Arena *arena, StoreWriter **out,
                     Error *error);

    /* `out->path` is `path`. */
    Status (*stat)(Store *store, const char *path, FileInfo *out, Error *error);

    /* Files and folders, in the byte order of their paths. A missing folder is empty. */
    Status (*list)(Store *store, const char *folder, ListOptions options, Arena *arena,
                   FileList *out, Error *error);

    /* Removes files or empty folders, several in no certain order. One that is gone is no error. */
    Status (*remove)(Store *store, const char *const *paths, size_t count, Error *error);

    /* The one spelling of a path, among all that symbolic links, mounts and schemes allow. */
    const char *(*true_path)(Store *store, const char *path, Arena *arena, Error *error);

    /* Makes durable all that was removed from a folder, by anyone. */
    Status (*settle)(Store *store, const char *folder, Arena *arena, Error *error);

    /* These three are NULL in a store that is all local. See store_is_remote and store_expect. */
    bool (*is_remote)(const Store *store, const char *path);
    Status (*expect)(Store *store, const FileInfo *file, Arena *arena, Error *error);

    /* A file in `folder` names `path`. This fails with ERROR_STORE_ACCESS_DENIED if that would take
     * requests, and credentials with them, to a host that the user has not chosen. */
    Status (*check_lead)(Store *store, const char *folder, const char *path, Arena *arena,
                         Error *error);

    Runtime *runtime;
    ThreadPool *waiting_pool;
};

/* A remote file that is being written holds up to this much in memory, and as much in flight. */
enum { STORE_PART_SIZE = 8 << 20 };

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

MUST_CHECK Status store_open(Store *store, const char *path, Arena *arena, const StoreFile **out,
                             Error *error);
Status store_remove(Store *store, const char *path, Error *error);

/* Store.true_path. It passes a NULL `path` on, as an earlier failure. */
MUST_CHECK const char *store_true_path(Store *store, const char *path, Arena *arena, Error *error);

/* Fails if a link or a mount leads `inner` out of a table's folder. Call it before you replace
 * `inner`, or delete what a listing of it gave. */
MUST_CHECK Status store_check_inside(Store *store, const char *folder, const char *inner,
                                     Arena *arena, Error *error);

/* Whether each call on the path waits for a network. */
bool store_is_remote(const Store *store, const char *path);

/* For a loop whose tasks each make a few small calls there: many threads if it is remote. */
ThreadPool *store_pool(const Store *store, const char *path);

/* Says that the file will be opened before `arena` is released, so that a remote store can begin:
 * with its end if its size is vouched for, and else with its start. In that second case the next
 * `open`, and every `stat` before it, sees the file as it is now, or its absence. */
MUST_CHECK Status store_expect(Store *store, const FileInfo *file, Arena *arena, Error *error);

#endif
