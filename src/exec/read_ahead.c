#include "exec/read_ahead.h"

#include <pthread.h>

/* It starts with less, as a LIMIT may be content with the first split. */
enum { FIRST_BYTES_AHEAD = 8 << 20, MOST_BYTES_AHEAD = 96 << 20, MOST_SPLITS_AHEAD = 64 };

typedef struct {
    const DataFile *file;
    uint32_t number;
    Arena *arena;
    uint64_t size;
} Split;

struct ReadAhead {
    Arena *arena;
    LIST(Split) splits;
    pthread_mutex_t mutex; /* Guards what follows. */
    uint32_t next;
    uint64_t held_bytes, done_bytes;
};

ReadAhead *read_ahead_create(Arena *arena, Error *error)
{
    const ReadAhead ahead = {arena, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return arena_copy(arena, &ahead, sizeof ahead, error);
}

Status read_ahead_add(ReadAhead *ahead, const DataFile *file, uint32_t split, Error *error)
{
    Arena *arena = arena_child(ahead->arena, error);
    NEED(arena);
    return LIST_APPEND(ahead->arena, error, &ahead->splits, (Split){file, split, arena});
}

static Status expect_splits(ReadAhead *ahead, uint32_t position, Error *error)
{
    uint64_t most = MIN(FIRST_BYTES_AHEAD + 4 * ahead->done_bytes, (uint64_t)MOST_BYTES_AHEAD);
    /* Half of what the store will hold. A split that finds no room there is read page by page. */
    const size_t limit = ahead->arena->memory->limit;
    if (limit) most = MIN(most, limit / 32);
    const uint32_t end = MIN(position + MOST_SPLITS_AHEAD, ahead->splits.count);
    while (ahead->next <= position || (ahead->next < end && ahead->held_bytes < most)) {
        Split *split = &ahead->splits.items[ahead->next++];
        if (!split->file->expect_split) continue;
        TRY(split->file->expect_split(split->file, split->number, split->arena, &split->size,
                                      error));
        ahead->held_bytes += split->size;
    }
    return STATUS_OK;
}

Status read_ahead_begin(ReadAhead *ahead, uint32_t position, Error *error)
{
    pthread_mutex_lock(&ahead->mutex);
    const Status status = expect_splits(ahead, position, error);
    pthread_mutex_unlock(&ahead->mutex);
    return status;
}

void read_ahead_end(ReadAhead *ahead, uint32_t position)
{
    Split *split = &ahead->splits.items[position];
    arena_release(split->arena);
    pthread_mutex_lock(&ahead->mutex);
    ahead->held_bytes -= split->size;
    ahead->done_bytes += split->size;
    pthread_mutex_unlock(&ahead->mutex);
}
