/* local.c: the store over a POSIX file system.
 *
 * A file is written under a hidden temporary name, synced, and then linked or renamed into place;
 * its folder is synced last. So after a power loss a file is whole or absent, and `link`, which
 * never replaces, decides between writers that race. */
#include "base/system.h"
#include "store/path.h"
#include "store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FLUSH_STEP = 2 << 20, MOST_TRIES = 4 };

typedef struct {
    StoreFile file;
    Store *store;
    int descriptor;
} LocalFile;

typedef struct {
    StoreWriter writer;
    PutMode mode;
    const char *path;
    const char *folder;
    const char *temporary; /* NULL once nothing has this name. */
    int descriptor;
    off_t written;

    /* A large file is synced while it grows, so that the last sync finds little left to do. The
     * system reports a failed write to one sync only, so the outcome of each counts. */
    Background *background;
    Errand flush;
    off_t flushed;
} LocalWriter;

/* Words the error in `errno`. */
static Status fail_on(const char *verb, const char *path, Error *error)
{
    const int code = errno;
    ErrorClass error_class = ERROR_IO_ERROR;
    if (code == ENOENT || code == ENOTDIR) error_class = ERROR_PATH_NOT_FOUND;
    if (code == ENOSPC || code == EDQUOT || code == EFBIG) error_class = ERROR_DISK_FULL;
    return FAIL(error, error_class, "cannot %s %s: %s", verb, path, strerror(code));
}

static Status read_range(const StoreFile *file, uint64_t offset, size_t size, void *bytes,
                         Error *error)
{
    const int descriptor = ((const LocalFile *)file)->descriptor;
    ((const LocalFile *)file)->store->runtime->store_requests++;
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR) return fail_on("read", file->path, error);
        if (got == 0) {
            return FAIL(error, ERROR_FAILED_READ_FILE, "%s ends before byte %zu", file->path,
                        (size_t)offset + size);
        }
        if (got > 0) done += (size_t)got;
    }
    return STATUS_OK;
}

static void close_file(void *file)
{
    close(((LocalFile *)file)->descriptor);
}

static Status open_file(Store *store, const FileInfo *info, Arena *arena, const StoreFile **out,
                        Error *error)
{
    const char *path = info->path;
    LocalFile *file = ARENA_NEW(arena, LocalFile, 1, error);
    NEED(file);
    NEED(file->file.path = arena_text(arena, text_of(path), error));
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0) return fail_on("open", path, error);
    TRY(arena_defer(arena, close_file, file, error));
    struct stat status;
    if (fstat(file->descriptor, &status) != 0) return fail_on("open", path, error);
    if (!S_ISREG(status.st_mode)) {
        return FAIL(error, ERROR_IO_ERROR, "cannot open %s: it is not a regular file", path);
    }
    file->file.size = (uint64_t)status.st_size;
    file->file.read = read_range;
    file->store = store;
    *out = &file->file;
    return STATUS_OK;
}

static Status sync_folder(const char *folder, Error *error)
{
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return fail_on("open", folder, error);
    const Status status = fsync(descriptor) == 0 ? STATUS_OK : fail_on("sync", folder, error);
    close(descriptor);
    return status;
}

/* A folder that exists may be one that another writer has just made, and not yet synced. But each
 * writer sees to that before it puts anything inside. */
static bool is_durable(const char *folder)
{
    /* Only a folder that has had entries outgrows a block, and a large one is slow to open. */
    struct stat status;
    if (stat(folder, &status) != 0) return false;
    if (status.st_size > status.st_blksize && status.st_blksize > 0) return true;
    DIR *stream = opendir(folder);
    if (!stream) return errno == EACCES;
    const struct dirent *entry;
    do {
        entry = readdir(stream);
    } while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    closedir(stream);
    return entry;
}

static Status make_folder(const char *folder, Arena *arena, Error *error)
{
    if (strcmp(folder, "/") == 0 || is_durable(folder)) return STATUS_OK;
    const char *parent = path_parent(folder, arena, error);
    NEED(parent);
    TRY(make_folder(parent, arena, error));
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) return fail_on("create", folder, error);
    return sync_folder(parent, error);
}

static Status sync_file(void *argument, Error *error)
{
    const LocalWriter *writer = argument;
    return fsync(writer->descriptor) == 0 ? STATUS_OK : fail_on("write", writer->path, error);
}

static Status append_bytes(StoreWriter *base, const void *bytes, size_t size, Error *error)
{
    LocalWriter *writer = (LocalWriter *)base;
    for (size_t done = 0; done < size;) {
        const ssize_t put = write(writer->descriptor, (const char *)bytes + done, size - done);
        if (put < 0 && errno != EINTR) return fail_on("write", writer->path, error);
        if (put > 0) done += (size_t)put;
    }
    writer->written += (off_t)size;
    if (writer->written - writer->flushed < FLUSH_STEP || !errand_is_done(&writer->flush))
        return STATUS_OK;
    TRY(errand_wait(&writer->flush, error));
    writer->flushed = writer->written;
    errand_start(&writer->flush, writer->background, sync_file, writer);
    return STATUS_OK;
}

static void discard_temporary(void *argument)
{
    LocalWriter *writer = argument;
    errand_drop(&writer->flush);
    if (writer->descriptor >= 0) close(writer->descriptor);
    if (writer->temporary) unlink(writer->temporary);
    writer->descriptor = -1;
    writer->temporary = NULL;
}

static Status give_name(LocalWriter *writer, Error *error)
{
    if (writer->mode == PUT_IF_ABSENT) {
        if (link(writer->temporary, writer->path) == 0) return STATUS_OK;
        if (errno != EEXIST) return fail_on("write", writer->path, error);
        return FAIL(error, ERROR_PATH_ALREADY_EXISTS, "%s already exists", writer->path);
    }
    if (rename(writer->temporary, writer->path) != 0) return fail_on("write", writer->path, error);
    writer->temporary = NULL;
    return STATUS_OK;
}

static Status finish_file(StoreWriter *base, Error *error)
{
    LocalWriter *writer = (LocalWriter *)base;
    TRY(errand_wait(&writer->flush, error));
    TRY(sync_file(writer, error));
    const Status named = give_name(writer, error);
    discard_temporary(writer);
    /* After an I/O error the name may be there, and a caller that finds it will rely on it. */
    if (named != STATUS_OK && error->error_class != ERROR_IO_ERROR) return STATUS_FAILED;
    if (sync_folder(writer->folder, error) == STATUS_OK) return named;
    error->error_class = ERROR_FILE_NOT_SYNCED;
    return STATUS_FAILED;
}

static Status open_temporary(LocalWriter *writer, Arena *arena, Error *error)
{
    TRY(make_folder(writer->folder, arena, error));
    writer->descriptor = open(writer->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return writer->descriptor < 0 ? fail_on("create", writer->path, error) : STATUS_OK;
}

static Status create_file(Store *store, const char *path, PutMode mode, Arena *arena,
                          StoreWriter **out, Error *error)
{
    store->runtime->store_requests++;
    LocalWriter *writer = ARENA_NEW(arena, LocalWriter, 1, error);
    NEED(writer);
    *writer = (LocalWriter){.writer = {append_bytes, finish_file},
                            .mode = mode,
                            .background = store->runtime->background};
    NEED(writer->path = arena_text(arena, text_of(path), error));
    NEED(writer->folder = path_parent(path, arena, error));
    char unique[UUID_TEXT_SIZE];
    TRY(uuid_generate(unique, error));
    NEED(writer->temporary = arena_printf(arena, error, "%s/.%s.tmp", writer->folder, unique));
    /* Until something is in it, another's VACUUM may take the folder away. */
    for (int tries = 1; open_temporary(writer, arena, error) != STATUS_OK; tries++) {
        if (error->error_class != ERROR_PATH_NOT_FOUND || tries == MOST_TRIES) return STATUS_FAILED;
    }
    *out = &writer->writer;
    return arena_defer(arena, discard_temporary, writer, error);
}

static Status stat_file(Store *store, const char *path, FileInfo *out, Error *error)
{
    store->runtime->store_requests++;
    struct stat status;
    if (stat(path, &status) != 0) return fail_on("find", path, error);
    *out = (FileInfo){
        .path = path,
        .size = (uint64_t)status.st_size,
        .modified_millis = status.st_mtim.tv_sec * INT64_C(1000) + status.st_mtim.tv_nsec / 1000000,
        .is_folder = S_ISDIR(status.st_mode),
    };
    return STATUS_OK;
}

static Status list_folder(Store *store, const char *folder, ListOptions options, Arena *arena,
                          FileList *out, Error *error);

static Status list_entry(Store *store, const char *folder, const struct dirent *entry,
                         ListOptions options, Arena *arena, FileList *out, Error *error)
{
    FileInfo info = {.is_folder = entry->d_type == DT_DIR};
    NEED(info.path = path_join(folder, entry->d_name, arena, error));
    const bool kind_known = entry->d_type == DT_DIR || entry->d_type == DT_REG;
    if (!(options.names_only && kind_known) &&
        stat_file(store, info.path, &info, error) != STATUS_OK) {
        /* Another process may remove a file between the listing and this look at it. */
        return error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
    }
    TRY(LIST_APPEND(arena, error, out, info));
    struct stat own;
    if (!options.recursive || !info.is_folder || lstat(info.path, &own) != 0) return STATUS_OK;
    if (S_ISLNK(own.st_mode)) {
        runtime_warn(store->runtime, "%s is a link to a folder, and is not followed", info.path);
        return STATUS_OK;
    }
    options.start_after = NULL;
    return list_folder(store, info.path, options, arena, out, error);
}

static Status list_folder(Store *store, const char *folder, ListOptions options, Arena *arena,
                          FileList *out, Error *error)
{
    DIR *stream = opendir(folder);
    if (!stream) {
        return errno == ENOENT || errno == ENOTDIR ? STATUS_OK : fail_on("list", folder, error);
    }
    Status status = STATUS_OK;
    while (status == STATUS_OK) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            if (errno) status = fail_on("list", folder, error);
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        if (options.start_after && strcmp(entry->d_name, options.start_after) <= 0) continue;
        status = list_entry(store, folder, entry, options, arena, out, error);
    }
    closedir(stream);
    return status;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const FileInfo *)left)->path, ((const FileInfo *)right)->path);
}

static Status list_files(Store *store, const char *folder, ListOptions options, Arena *arena,
                         FileList *out, Error *error)
{
    store->runtime->store_requests++;
    *out = (FileList){0};
    TRY(list_folder(store, folder, options, arena, out, error));
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_paths);
    return STATUS_OK;
}

static Status remove_files(Store *store, const char *const *paths, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++) {
        store->runtime->store_requests++;
        if (remove(paths[i]) != 0 && errno != ENOENT) return fail_on("remove", paths[i], error);
    }
    return STATUS_OK;
}

static Status settle_folder(Store *store, const char *folder, Arena *arena, Error *error)
{
    return sync_folder(folder, error);
}

/* The path of a missing file stays as it is. */
static const char *follow_links(Store *store, const char *path, Arena *arena, Error *error)
{
    char target[PATH_MAX];
    if (realpath(path, target)) return arena_text(arena, text_of(target), error);
    if (errno == ENOENT || errno == ENOTDIR) return path;
    fail_on("find", path, error);
    return NULL;
}

Store *local_store_create(Runtime *runtime, Arena *arena, Error *error)
{
    const Store local = {open_file,    create_file,  stat_file,     list_files,
                         remove_files, follow_links, settle_folder, .runtime = runtime};
    return arena_copy(arena, &local, sizeof local, error);
}
