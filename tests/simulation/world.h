/* world.h: chance, time, faults and turns, all decided by one seed.
 *
 * Each actor is a thread, but only the one whose turn it is runs, and turns change only at a call
 * to the disk. The engine is refused threads of its own. So a seed always replays the same run. */
#ifndef SILT_SIMULATION_WORLD_H
#define SILT_SIMULATION_WORLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_ACTORS = 4 };

#define DAY_MICROS INT64_C(86400000000)

typedef enum {
    FAULT_NONE,
    FAULT_REFUSED,    /* The call fails, and does nothing. */
    FAULT_REPLY_LOST, /* It is done, and then fails. */
    FAULT_SHORT,      /* It reads or writes less than was asked. */
    FAULT_DISK_FULL,
} Fault;

typedef enum { BUG_NONE, BUG_NO_FOLDER_SYNC, BUG_NO_CONFLICT_CHECK, BUG_BLIND_RETRY } Bug;

/* Each counts down to the one event that it fails; 0 is never. */
typedef struct {
    uint64_t call, allocation, power;
} Fuses;

typedef struct {
    uint64_t seed;
    uint64_t state;
    int64_t micros;
    Bug bug;

    uint32_t calls_per_fault; /* On average; 0 for no faults. */
    uint32_t calls_per_turn;
    uint32_t full_calls; /* How many more find the disk full. */
    Fuses fuses;
    Fault fuse_fault;
    bool is_powerless; /* Then every call is refused. */
} World;

extern World world;

void world_reset(uint64_t seed);

/* From 0 to below `count`. */
uint32_t draw(uint32_t count);

/* True just once, when the fuse reaches its end. */
bool burn(uint64_t *fuse);

/* Comes before each call to the disk. Others may run meanwhile. */
Fault world_step(void);

/* Lets the others run for a while. */
void world_pause(int64_t micros);

/* Runs `act` as that many actors, until all have ended. */
void world_run(uint32_t actor_count, void (*act)(void));

/* Ends the program, with what replays the failure. */
__attribute__((format(printf, 1, 2), noreturn)) void violation(const char *format, ...);

#endif
