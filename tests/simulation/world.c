#include "world.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

World world;

typedef struct {
    pthread_t thread;
    sem_t turn;
    bool has_ended;
} Actor;

static struct {
    Actor actors[MOST_ACTORS];
    uint32_t count, running_count;
    Actor *current;
    void (*act)(void);
} stage;

void world_reset(uint64_t seed)
{
    world = (World){seed, seed, .micros = 20000 * DAY_MICROS, .bug = world.bug};
}

/* SplitMix64. */
uint32_t draw(uint32_t count)
{
    if (count == 0) abort();
    uint64_t mixed = world.state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((mixed ^ mixed >> 31) % count);
}

bool burn(uint64_t *fuse)
{
    return *fuse && --*fuse == 0;
}

static void await_turn(Actor *actor)
{
    while (sem_wait(&actor->turn) != 0) {
    }
}

static void pass_turn(void)
{
    do {
        stage.current = &stage.actors[draw(stage.count)];
    } while (stage.current->has_ended);
    sem_post(&stage.current->turn);
}

void world_pause(int64_t micros)
{
    world.micros += micros;
    if (stage.running_count < 2) return;
    Actor *self = stage.current;
    pass_turn();
    await_turn(self);
}

Fault world_step(void)
{
    world.micros += 1 + draw(400);
    if (world.calls_per_turn && draw(world.calls_per_turn) == 0) world_pause(0);
    world.is_powerless |= burn(&world.fuses.power);
    if (world.is_powerless) return FAULT_REFUSED;
    if (burn(&world.fuses.call)) return world.fuse_fault;
    if (world.full_calls) {
        world.full_calls--;
        return FAULT_DISK_FULL;
    }
    if (!world.calls_per_fault || draw(world.calls_per_fault)) return FAULT_NONE;
    const Fault fault = (Fault)draw(FAULT_DISK_FULL + 1);
    if (fault == FAULT_DISK_FULL) world.full_calls = draw(100);
    for (uint32_t turns = fault == FAULT_NONE ? draw(20) : 0; turns > 0; turns--) {
        world_pause(1000000);
    }
    return world.is_powerless ? FAULT_REFUSED : fault;
}

static void *run_actor(void *argument)
{
    Actor *self = argument;
    await_turn(self);
    stage.act();
    self->has_ended = true;
    if (--stage.running_count) pass_turn();
    return NULL;
}

void world_run(uint32_t actor_count, void (*act)(void))
{
    stage.count = stage.running_count = actor_count;
    stage.act = act;
    for (Actor *actor = stage.actors; actor < stage.actors + actor_count; actor++) {
        actor->has_ended = false;
        sem_init(&actor->turn, 0, 0);
        if (pthread_create(&actor->thread, NULL, run_actor, actor) != 0) abort();
    }
    pass_turn();
    for (Actor *actor = stage.actors; actor < stage.actors + actor_count; actor++) {
        pthread_join(actor->thread, NULL);
    }
}

void violation(const char *format, ...)
{
    printf("%s, with seed %" PRIu64 ": ", world.bug ? "Caught" : "VIOLATION", world.seed);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    _Exit(world.bug ? EXIT_SUCCESS : EXIT_FAILURE);
}
