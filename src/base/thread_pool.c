#include "base/thread_pool.h"

#include "base/system.h"

typedef struct Loop {
    struct Loop *older;
    Task task;
    void *context;
    size_t count;
    size_t next;
    size_t running;
    size_t failed_index; /* SIZE_MAX while none has. */
    Error *error;
} Loop;

struct ThreadPool {
    pthread_mutex_t mutex; /* Guards all below, and every Loop. */
    pthread_cond_t changed;
    Loop *newest;
    bool closing;
    uint32_t size;
    uint32_t started;
    pthread_t *threads;
};

/* Runs one task of a loop no older than `oldest`, if there is one. Called with the mutex held.
 * A thread that waits for its own loop takes nothing older, which could keep it for long. */
static bool run_one_task(ThreadPool *pool, const Loop *oldest)
{
    Loop *loop = pool->newest;
    while (loop && loop->next == loop->count) {
        loop = loop == oldest ? NULL : loop->older;
    }
    if (!loop) return false;

    const size_t index = loop->next++;
    loop->running++;
    pthread_mutex_unlock(&pool->mutex);
    Error error;
    const Status status = loop->task(loop->context, index, &error);
    pthread_mutex_lock(&pool->mutex);

    if (status != STATUS_OK && index < loop->failed_index) {
        loop->failed_index = index;
        loop->next = loop->count;
        *loop->error = error;
    }
    if (--loop->running == 0 && loop->next == loop->count) pthread_cond_broadcast(&pool->changed);
    return true;
}

static void *serve(void *argument)
{
    ThreadPool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->closing) {
        if (!run_one_task(pool, NULL)) pthread_cond_wait(&pool->changed, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* If the system refuses a thread, the others do its share. */
static void start_threads(ThreadPool *pool, size_t wanted)
{
    while (pool->started < wanted && thread_start(&pool->threads[pool->started], serve, pool)) {
        pool->started++;
    }
}

static void close_pool(void *argument)
{
    ThreadPool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->mutex);
    for (uint32_t i = 0; i < pool->started; i++) {
        pthread_join(pool->threads[i], NULL);
    }
}

ThreadPool *thread_pool_create(uint32_t thread_count, Arena *arena, Error *error)
{
    ThreadPool *pool = ARENA_NEW(arena, ThreadPool, 1, error);
    pthread_t *threads = ARENA_NEW(arena, pthread_t, thread_count, error);
    if (!pool || !threads) return NULL;
    *pool = (ThreadPool){.mutex = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .size = thread_count,
                         .threads = threads};
    TRY_OR_NULL(arena_defer(arena, close_pool, pool, error));
    return pool;
}

uint32_t thread_pool_size(const ThreadPool *pool)
{
    return pool ? pool->size : 1;
}

Status parallel_for(ThreadPool *pool, size_t count, Task task, void *context, Error *error)
{
    if (count <= 1 || thread_pool_size(pool) == 1) {
        for (size_t index = 0; index < count; index++) {
            TRY(task(context, index, error));
        }
        return STATUS_OK;
    }
    pthread_mutex_lock(&pool->mutex);
    Loop loop = {.older = pool->newest,
                 .task = task,
                 .context = context,
                 .count = count,
                 .failed_index = SIZE_MAX,
                 .error = error};
    pool->newest = &loop;
    start_threads(pool, MIN(count, pool->size) - 1);
    pthread_cond_broadcast(&pool->changed);
    while (loop.next < count || loop.running > 0) {
        if (!run_one_task(pool, &loop)) pthread_cond_wait(&pool->changed, &pool->mutex);
    }
    Loop **link = &pool->newest;
    while (*link != &loop) {
        link = &(*link)->older;
    }
    *link = loop.older;
    pthread_mutex_unlock(&pool->mutex);
    return loop.failed_index == SIZE_MAX ? STATUS_OK : STATUS_FAILED;
}
