/* memory.h: the counted heap.
 *
 * Every allocation belongs to a Memory, which refuses to go past its limit. A Memory is shared by
 * all threads of a session. */
#ifndef SILT_BASE_MEMORY_H
#define SILT_BASE_MEMORY_H

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    size_t limit; /* In bytes; 0 for none. */
    atomic_size_t used;
    atomic_size_t peak;

    /* Optional. Any thread calls it before it refuses an allocation: it frees something that can be
     * done without, and tells whether it did. */
    bool (*reclaim)(void *holder);
    void *holder;
} Memory;

/* Uninitialized bytes, aligned to 16. */
MUST_CHECK void *memory_allocate(Memory *memory, size_t size, Error *error);
MUST_CHECK void *memory_allocate_zeroed(Memory *memory, size_t size, Error *error);

/* Like realloc: `bytes` may be NULL, and stays valid on failure. */
MUST_CHECK void *memory_resize(Memory *memory, void *bytes, size_t size, Error *error);

/* Says that these bytes are about to be written. The kernel maps many pages at once faster than it
 * does each at its first touch. */
void memory_expect_writes(void *bytes, size_t size);

/* Stops counting an allocation, so that it may outlive its Memory. Gives `bytes`, which may be NULL
 * and cannot be resized any more. */
void *memory_disown(void *bytes);

/* Accepts NULL. */
void memory_free(void *bytes);

#endif
