/* system.h: the clocks, the entropy and the threads of the machine. */
#ifndef SILT_BASE_SYSTEM_H
#define SILT_BASE_SYSTEM_H

#include "base/error.h"

#include <pthread.h>

enum { UUID_TEXT_SIZE = 37 };

/* Since 1970, in UTC. */
int64_t clock_wall_micros(void);

/* Since some moment; never goes back. */
int64_t clock_steady_nanos(void);

/* At most 256 bytes. */
MUST_CHECK Status random_bytes(void *bytes, size_t size, Error *error);

/* Spells 16 bytes as a terminated UUID. */
void uuid_format(const uint8_t bytes[16], char text[UUID_TEXT_SIZE]);

/* A new version 4 UUID. */
MUST_CHECK Status uuid_generate(char text[UUID_TEXT_SIZE], Error *error);

/* The thread takes no signals: they are for the application's own. False if the system refuses. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
