/* background.h: threads for work that mostly waits, on a disk or on a network.
 *
 * There are more of them than cores, and each starts only when all others are busy. An errand that
 * no thread has taken is run by whoever waits for it, so errands may wait for each other. */
#ifndef SILT_BASE_BACKGROUND_H
#define SILT_BASE_BACKGROUND_H

#include "base/arena.h"

typedef struct Background Background;
typedef Status (*ErrandWork)(void *context, Error *error);

/* It starts zeroed, and stays where it is from its start until it is waited for or dropped. */
typedef struct Errand {
    Background *background; /* NULL before its start. */
    ErrandWork work;
    void *context;
    struct Errand *next;
    _Atomic enum { ERRAND_DONE, ERRAND_QUEUED, ERRAND_RUNNING } state;
    Status status;
    Error error;
} Errand;

/* The threads end when `arena` is released. No errand may be left by then. */
MUST_CHECK Background *background_create(Arena *arena, Error *error);

/* Errands begin in the order of their starts. */
void errand_start(Errand *errand, Background *background, ErrandWork work, void *context);

static inline bool errand_is_done(const Errand *errand)
{
    return errand->state == ERRAND_DONE;
}

/* Gives the outcome of its last run, if it had one. Several threads may wait at once. */
MUST_CHECK Status errand_wait(Errand *errand, Error *error);

/* Takes an Errand back if it has not begun, and otherwise waits for it. It suits arena_defer. */
void errand_drop(void *errand);

#endif
