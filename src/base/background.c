#include "base/background.h"

#include "base/system.h"

enum { MOST_THREADS = 64 };

struct Background {
    pthread_mutex_t mutex; /* Guards all below, and the state of every errand. */
    pthread_cond_t queued;
    pthread_cond_t finished;
    Errand *first;
    Errand **end;
    uint32_t queued_count;
    uint32_t idle_count;
    uint32_t thread_count;
    bool closing;
    pthread_t threads[MOST_THREADS];
};

static void dequeue(Background *background, const Errand *errand)
{
    Errand **link = &background->first;
    while (*link != errand) {
        link = &(*link)->next;
    }
    *link = errand->next;
    if (!errand->next) background->end = link;
    background->queued_count--;
}

/* Called with the mutex held. */
static void run(Background *background, Errand *errand)
{
    dequeue(background, errand);
    errand->state = ERRAND_RUNNING;
    pthread_mutex_unlock(&background->mutex);
    errand->status = errand->work(errand->context, &errand->error);
    pthread_mutex_lock(&background->mutex);
    errand->state = ERRAND_DONE;
    pthread_cond_broadcast(&background->finished);
}

static void *serve(void *argument)
{
    Background *background = argument;
    pthread_mutex_lock(&background->mutex);
    while (!background->closing) {
        if (background->first) {
            background->idle_count--;
            run(background, background->first);
            background->idle_count++;
        } else {
            pthread_cond_wait(&background->queued, &background->mutex);
        }
    }
    pthread_mutex_unlock(&background->mutex);
    return NULL;
}

static void close_background(void *argument)
{
    Background *background = argument;
    pthread_mutex_lock(&background->mutex);
    background->closing = true;
    pthread_cond_broadcast(&background->queued);
    pthread_mutex_unlock(&background->mutex);
    for (uint32_t i = 0; i < background->thread_count; i++) {
        pthread_join(background->threads[i], NULL);
    }
}

Background *background_create(Arena *arena, Error *error)
{
    Background *background = ARENA_NEW(arena, Background, 1, error);
    if (!background) return NULL;
    *background = (Background){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                               PTHREAD_COND_INITIALIZER, .end = &background->first};
    TRY_OR_NULL(arena_defer(arena, close_background, background, error));
    return background;
}

void errand_start(Errand *errand, Background *background, ErrandWork work, void *context)
{
    pthread_mutex_lock(&background->mutex);
    errand->background = background;
    errand->work = work;
    errand->context = context;
    errand->next = NULL;
    errand->state = ERRAND_QUEUED;
    *background->end = errand;
    background->end = &errand->next;
    if (++background->queued_count > background->idle_count &&
        background->thread_count < MOST_THREADS &&
        thread_start(&background->threads[background->thread_count], serve, background)) {
        background->thread_count++;
        background->idle_count++;
    }
    pthread_cond_signal(&background->queued);
    pthread_mutex_unlock(&background->mutex);
}

static void settle(Errand *errand, bool is_wanted)
{
    if (errand_is_done(errand)) return;
    Background *background = errand->background;
    pthread_mutex_lock(&background->mutex);
    if (errand->state == ERRAND_QUEUED && is_wanted) {
        run(background, errand);
    } else if (errand->state == ERRAND_QUEUED) {
        dequeue(background, errand);
        errand->status = FAIL(&errand->error, ERROR_OPERATION_CANCELED, "the work was dropped");
        errand->state = ERRAND_DONE;
    }
    while (errand->state == ERRAND_RUNNING) {
        pthread_cond_wait(&background->finished, &background->mutex);
    }
    pthread_mutex_unlock(&background->mutex);
}

Status errand_wait(Errand *errand, Error *error)
{
    settle(errand, true);
    if (errand->status != STATUS_OK) *error = errand->error;
    return errand->status;
}

void errand_drop(void *errand)
{
    settle(errand, false);
}
