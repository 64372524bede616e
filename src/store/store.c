#include "store/store.h"

#include "store/path.h"

static Status read_whole(Store *store, const char *path, Arena *scratch, Arena *arena, Text *out,
                         Error *error)
{
    const StoreFile *file;
    TRY(store_open(store, path, scratch, &file, error));
    char *bytes = arena_allocate(arena, file->size + STORE_READ_PADDING, error);
    NEED(bytes);
    TRY(file->read(file, 0, file->size, bytes, error));
    memset(bytes + file->size, 0, STORE_READ_PADDING);
    *out = (Text){bytes, file->size};
    return STATUS_OK;
}

Status store_read(Store *store, const char *path, Arena *arena, Text *out, Error *error)
{
    Arena scratch = {.memory = arena->memory};
    const Status status = read_whole(store, path, &scratch, arena, out, error);
    arena_release(&scratch);
    return status;
}

static Status write_whole(Store *store, const char *path, PutMode mode, Text content, Arena *arena,
                          Error *error)
{
    StoreWriter *writer;
    TRY(store->create(store, path, mode, arena, &writer, error));
    TRY(writer->append(writer, content.data, content.length, error));
    return writer->finish(writer, error);
}

Status store_put(Store *store, const char *path, PutMode mode, Text content, Arena *arena,
                 Error *error)
{
    const ArenaMark mark = arena_mark(arena);
    const Status status = write_whole(store, path, mode, content, arena, error);
    arena_rewind(arena, mark);
    return status;
}

Status store_exists(Store *store, const char *path, bool *out, Error *error)
{
    FileInfo info;
    *out = store->stat(store, path, &info, error) == STATUS_OK;
    return *out || error->error_class == ERROR_PATH_NOT_FOUND ? STATUS_OK : STATUS_FAILED;
}

Status store_open(Store *store, const char *path, Arena *arena, const StoreFile **out, Error *error)
{
    return store->open(store, &(FileInfo){path}, arena, out, error);
}

Status store_remove(Store *store, const char *path, Error *error)
{
    return store->remove(store, &path, 1, error);
}

const char *store_true_path(Store *store, const char *path, Arena *arena, Error *error)
{
    return path ? store->true_path(store, path, arena, error) : NULL;
}

bool store_is_remote(const Store *store, const char *path)
{
    return store->is_remote && store->is_remote(store, path);
}

ThreadPool *store_pool(const Store *store, const char *path)
{
    return store_is_remote(store, path) ? store->waiting_pool : store->runtime->pool;
}

Status store_expect(Store *store, const FileInfo *file, Arena *arena, Error *error)
{
    NEED(file->path);
    return store_is_remote(store, file->path) ? store->expect(store, file, arena, error)
                                              : STATUS_OK;
}

Status store_check_inside(Store *store, const char *folder, const char *inner, Arena *arena,
                          Error *error)
{
    const char *true_folder = store_true_path(store, folder, arena, error);
    const char *true_inner = true_folder ? store_true_path(store, inner, arena, error) : NULL;
    NEED(true_inner);
    if (path_is_within(true_inner, true_folder)) return STATUS_OK;
    /* The path of a missing file stays as it is. */
    bool exists;
    TRY(store_exists(store, inner, &exists, error));
    if (!exists) return STATUS_OK;
    return FAIL(error, ERROR_INVALID_PATH,
                "%s leads out of the table's folder, to %s, where silt changes nothing", inner,
                true_inner);
}
