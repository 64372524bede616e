#include "store/bulk.h"

#include <stdlib.h>

enum { MOST_FILES_AHEAD = 32, MEMORY_PER_FILE_AHEAD = 64 << 20 };

ThreadPool *store_waiting_pool(const Store *store, const char *path)
{
    return store_is_remote(store, path) ? store->waiting_pool : NULL;
}

uint32_t store_look_ahead(const Store *store, const char *folder, uint64_t index, uint64_t count,
                          Arena *ahead)
{
    const uint64_t limit = store->runtime->memory->limit;
    const uint64_t stride =
        MIN(limit ? limit / MEMORY_PER_FILE_AHEAD : UINT64_MAX, (uint64_t)MOST_FILES_AHEAD);
    if (stride == 0 || index % stride || !store_is_remote(store, folder)) return 0;
    arena_reset(ahead);
    return (uint32_t)MIN(stride, count - index);
}

Status store_remove_in_order(Store *store, const NameList *paths, size_t batch_size, Error *error)
{
    for (size_t start = 0; start < paths->count; start += batch_size) {
        TRY(runtime_check_canceled(store->runtime, error));
        TRY(store->remove(store, paths->items + start, MIN(paths->count - start, batch_size),
                          error));
    }
    return STATUS_OK;
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    for (; *path; path++) {
        depth += *path == '/';
    }
    return depth;
}

static int compare_deepest_first(const void *left, const void *right)
{
    const size_t first = depth_of(*(const char *const *)left);
    const size_t second = depth_of(*(const char *const *)right);
    return (first < second) - (first > second);
}

typedef struct {
    Store *store;
    const char *const *folders;
} Level;

static Status remove_folder(void *context, size_t index, Error *ignored)
{
    const Level *level = context;
    Store *store = level->store;
    const char *folder = level->folders[index];
    if (store_is_remote(store, folder)) {
        /* S3's and Google's markers end in a slash. Azure's do not, but nor does a file's name. */
        Arena scratch = {.memory = store->runtime->memory};
        const char *marker = arena_printf(&scratch, ignored, "%s/", folder);
        if (marker) store_remove(store, marker, ignored);
        arena_release(&scratch);
        FileInfo left;
        if (store->stat(store, folder, &left, ignored) != STATUS_OK || !left.is_folder)
            return STATUS_OK;
    }
    store_remove(store, folder, ignored);
    return STATUS_OK;
}

void store_remove_folders(Store *store, NameList *folders)
{
    const char **items = folders->items;
    if (folders->count) qsort(items, folders->count, sizeof *items, compare_deepest_first);
    for (uint32_t start = 0, end; start < folders->count; start = end) {
        for (end = start + 1; end < folders->count; end++) {
            if (compare_deepest_first(&items[start], &items[end]) != 0) break;
        }
        ThreadPool *pool = store_waiting_pool(store, items[start]);
        Error ignored;
        if (parallel_for(pool, end - start, remove_folder, &(Level){store, items + start},
                         &ignored) != STATUS_OK)
            return;
    }
}

Status store_remove_listed(Store *store, const FileList *listed, Arena *arena, Error *error)
{
    NameList files = {0}, folders = {0};
    for (uint32_t i = 0; i < listed->count; i++) {
        NameList *list = listed->items[i].is_folder ? &folders : &files;
        TRY(LIST_APPEND(arena, error, list, listed->items[i].path));
    }
    TRY(store->remove(store, files.items, files.count, error));
    store_remove_folders(store, &folders);
    return STATUS_OK;
}
