#include "memory_store.h"

#include "sandbox.h"
#include "simulation/wrap.h"
#include "store/path.h"

#include <pthread.h>
#include <stdlib.h>

/* Long ago, so that VACUUM and log cleanup have work. */
#define MODIFIED_MILLIS INT64_C(1000000000000)

typedef struct {
    const char *path;
    Text content;
} File;

typedef LIST(File) Files;

static struct {
    pthread_mutex_t mutex;
    Memory memory;
    Arena arena, kept_arena;
    Files files, kept;
    const char *fence, *stand_in;
} disk = {PTHREAD_MUTEX_INITIALIZER, .arena = {&disk.memory}};

static File *find_file(const char *path)
{
    for (uint32_t i = 0; i < disk.files.count; i++) {
        if (strcmp(disk.files.items[i].path, path) == 0) return &disk.files.items[i];
    }
    return NULL;
}

static bool look_up(const char *path, Text *out)
{
    pthread_mutex_lock(&disk.mutex);
    const File *file = find_file(path);
    if (!file && disk.stand_in && text_ends_with(text_of(path), ".parquet") &&
        !strstr(path, "/_delta_log/")) {
        file = find_file(disk.stand_in);
    }
    if (file) *out = file->content;
    pthread_mutex_unlock(&disk.mutex);
    return file;
}

static bool put_file(const char *path, PutMode mode, Text content)
{
    Error error;
    pthread_mutex_lock(&disk.mutex);
    File *old = find_file(path);
    const File file = {arena_text(&disk.arena, text_of(path), &error),
                       {arena_text(&disk.arena, content, &error), content.length}};
    REQUIRE(file.path && file.content.data);
    if (!old) REQUIRE(LIST_APPEND(&disk.arena, &error, &disk.files, file) == STATUS_OK);
    if (old && mode == PUT_REPLACE) *old = file;
    pthread_mutex_unlock(&disk.mutex);
    return !old || mode == PUT_REPLACE;
}

void memory_store_put(const char *path, Text content)
{
    put_file(path, PUT_REPLACE, content);
}

void memory_store_keep(void)
{
    disk.kept = disk.files;
    disk.kept_arena = disk.arena;
    disk.arena = (Arena){&disk.memory};
    memory_store_reset();
}

void memory_store_reset(void)
{
    arena_release(&disk.arena);
    disk.files = (Files){0};
    disk.fence = disk.stand_in = NULL;
    for (uint32_t i = 0; i < disk.kept.count; i++) {
        Error error;
        REQUIRE(LIST_APPEND(&disk.arena, &error, &disk.files, disk.kept.items[i]) == STATUS_OK);
    }
}

void memory_store_fence(const char *folder, const char *stand_in)
{
    disk.fence = folder;
    disk.stand_in = stand_in;
}

static const char *true_path(Store *store, const char *path, Arena *arena, Error *error)
{
    return path_resolve(path, arena, error);
}

static void check_fence(const char *path)
{
    if (!disk.fence) return;
    Arena arena = {&disk.memory};
    const char *resolved = path_resolve(path, &arena, &(Error){0});
    if (!resolved || !path_is_within(resolved, disk.fence))
        finding("%s is changed, which lies outside %s", path, disk.fence);
    arena_release(&arena);
}

static Status fail_missing(const char *path, Error *error)
{
    return FAIL(error, ERROR_PATH_NOT_FOUND, "cannot find %s", path);
}

typedef struct {
    StoreFile file;
    const char *bytes;
} OpenFile;

static Status read_range(const StoreFile *file, uint64_t offset, size_t size, void *bytes,
                         Error *error)
{
    if (offset > file->size || size > file->size - offset)
        return FAIL(error, ERROR_FAILED_READ_FILE, "%s ends too soon", file->path);
    if (size) memcpy(bytes, ((const OpenFile *)file)->bytes + offset, size);
    return STATUS_OK;
}

static Status open_file(Store *store, const FileInfo *info, Arena *arena, const StoreFile **out,
                        Error *error)
{
    Text content;
    if (!look_up(info->path, &content)) return fail_missing(info->path, error);
    const OpenFile file = {
        {arena_text(arena, text_of(info->path), error), content.length, read_range}, content.data};
    NEED(file.file.path && (*out = arena_copy(arena, &file, sizeof file, error)));
    return STATUS_OK;
}

typedef struct {
    StoreWriter writer;
    const char *path;
    PutMode mode;
    Buffer *content;
} NewFile;

static Status append_bytes(StoreWriter *writer, const void *bytes, size_t size, Error *error)
{
    Buffer *content = ((NewFile *)writer)->content;
    buffer_append(content, bytes, size);
    return buffer_check(content, error);
}

static Status finish_file(StoreWriter *writer, Error *error)
{
    enum { CAPACITY = 256 << 20 };
    const NewFile *file = (NewFile *)writer;
    if (disk.memory.used > CAPACITY) return FAIL(error, ERROR_DISK_FULL, "the disk is full");
    if (put_file(file->path, file->mode, buffer_text(file->content))) return STATUS_OK;
    return FAIL(error, ERROR_PATH_ALREADY_EXISTS, "%s already exists", file->path);
}

static Status create_file(Store *store, const char *path, PutMode mode, Arena *arena,
                          StoreWriter **out, Error *error)
{
    check_fence(path);
    const NewFile file = {{append_bytes, finish_file},
                          arena_text(arena, text_of(path), error),
                          mode,
                          buffer_create(arena, error)};
    NEED(file.path && file.content && (*out = arena_copy(arena, &file, sizeof file, error)));
    return STATUS_OK;
}

static bool is_below(const char *path, const char *folder)
{
    return path_is_within(path, folder) && strlen(path) > strlen(folder);
}

static Status stat_file(Store *store, const char *path, FileInfo *out, Error *error)
{
    Text content = {0};
    const bool is_file = look_up(path, &content);
    *out = (FileInfo){path, content.length, MODIFIED_MILLIS};
    pthread_mutex_lock(&disk.mutex);
    for (uint32_t i = 0; !is_file && i < disk.files.count; i++) {
        out->is_folder |= is_below(disk.files.items[i].path, path);
    }
    pthread_mutex_unlock(&disk.mutex);
    return is_file || out->is_folder ? STATUS_OK : fail_missing(path, error);
}

/* Adds the file, or the folders on the way to it. */
static Status list_file(const File *file, const char *folder, ListOptions options, Arena *arena,
                        FileList *out, Error *error)
{
    const char *name = file->path + strlen(folder) + (strcmp(folder, "/") != 0);
    if (options.start_after &&
        text_compare((Text){name, strcspn(name, "/")}, text_of(options.start_after)) <= 0) {
        return STATUS_OK;
    }
    for (;; name++) {
        name += strcspn(name, "/");
        const FileInfo entry = {
            arena_text(arena, (Text){file->path, (size_t)(name - file->path)}, error),
            *name ? 0 : file->content.length, MODIFIED_MILLIS, *name != '\0'};
        NEED(entry.path);
        TRY(LIST_APPEND(arena, error, out, entry));
        if (!*name || !options.recursive) return STATUS_OK;
    }
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const FileInfo *)left)->path, ((const FileInfo *)right)->path);
}

static Status list_files(Store *store, const char *folder, ListOptions options, Arena *arena,
                         FileList *out, Error *error)
{
    FileList found = {0};
    Status status = STATUS_OK;
    pthread_mutex_lock(&disk.mutex);
    for (uint32_t i = 0; status == STATUS_OK && i < disk.files.count; i++) {
        if (is_below(disk.files.items[i].path, folder))
            status = list_file(&disk.files.items[i], folder, options, arena, &found, error);
    }
    pthread_mutex_unlock(&disk.mutex);
    if (found.count) qsort(found.items, found.count, sizeof *found.items, compare_paths);
    *out = (FileList){found.items, 0, found.capacity};
    for (uint32_t i = 0; i < found.count; i++) {
        if (out->count == 0 || compare_paths(&out->items[out->count - 1], &found.items[i]) != 0)
            out->items[out->count++] = found.items[i];
    }
    return status;
}

static Status remove_files(Store *store, const char *const *paths, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++) {
        check_fence(paths[i]);
        pthread_mutex_lock(&disk.mutex);
        File *file = find_file(paths[i]);
        if (file) *file = disk.files.items[--disk.files.count];
        pthread_mutex_unlock(&disk.mutex);
    }
    return STATUS_OK;
}

static Status settle_folder(Store *store, const char *folder, Arena *arena, Error *error)
{
    return STATUS_OK;
}

WRAP(Store *, local_store_create, Runtime *runtime, Arena *arena, Error *error)
{
    const Store store = {open_file,    create_file, stat_file,     list_files,
                         remove_files, true_path,   settle_folder, .runtime = runtime};
    return arena_copy(arena, &store, sizeof store, error);
}
