#include "exec/file_closer.h"

typedef struct {
    Errand errand;
    NewDataFile file;
    Arena *arena;
    ParquetSummary summary;
} Closing;

struct FileCloser {
    pthread_mutex_t mutex;
    uint32_t most;
    uint64_t added, reaped;
    Closing ring[MOST_CLOSING_FILES];
};

/* After a failure. The transaction removes only the files that have joined it. */
static void drop_all(void *argument)
{
    FileCloser *closer = argument;
    for (uint64_t i = closer->reaped; i < closer->added; i++) {
        Closing *closing = &closer->ring[i % MOST_CLOSING_FILES];
        errand_drop(&closing->errand);
        if (closing->errand.status == STATUS_OK) data_file_discard(&closing->file);
    }
}

FileCloser *file_closer_create(const TableFiles *files, Arena *arena, Error *error)
{
    FileCloser *closer = ARENA_NEW(arena, FileCloser, 1, error);
    if (!closer) return NULL;
    closer->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    closer->most = MIN(files->thread_bytes / files->open_file_bytes / 2 + 1, MOST_CLOSING_FILES);
    TRY_OR_NULL(arena_defer(arena, drop_all, closer, error));
    return closer;
}

static Status finish(void *context, Error *error)
{
    Closing *closing = context;
    return parquet_writer_finish(closing->file.writer, &closing->summary, error);
}

/* Takes the files that are done, and waits for more until at most `most` are left. */
static Status reap(FileCloser *closer, uint32_t most, Error *error)
{
    for (; closer->reaped < closer->added; closer->reaped++) {
        Closing *oldest = &closer->ring[closer->reaped % MOST_CLOSING_FILES];
        if (closer->added - closer->reaped <= most && !errand_is_done(&oldest->errand)) break;
        TRY(errand_wait(&oldest->errand, error));
        TRY(data_file_record(&oldest->file, &oldest->summary, error));
        arena_release(oldest->arena);
    }
    return STATUS_OK;
}

Status file_closer_add(FileCloser *closer, const NewDataFile *file, Arena *file_arena, Error *error)
{
    pthread_mutex_lock(&closer->mutex);
    const Status status = reap(closer, closer->most - 1, error);
    if (status == STATUS_OK) {
        Closing *closing = &closer->ring[closer->added++ % MOST_CLOSING_FILES];
        closing->file = *file;
        closing->arena = file_arena;
        errand_start(&closing->errand, file->files->runtime->background, finish, closing);
    }
    pthread_mutex_unlock(&closer->mutex);
    return status;
}

Status file_closer_wait(FileCloser *closer, Error *error)
{
    pthread_mutex_lock(&closer->mutex);
    const Status status = reap(closer, 0, error);
    pthread_mutex_unlock(&closer->mutex);
    return status;
}
