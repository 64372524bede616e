#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Precedes each allocation, so that freeing needs nothing but the pointer. */
typedef struct {
    _Alignas(16) Memory *memory;
    size_t size;
} Header;

static Status reserve(Memory *memory, size_t size, Error *error)
{
    if (size > PTRDIFF_MAX / 2) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "cannot allocate %zu bytes", size);
    }
    size_t used = atomic_fetch_add_explicit(&memory->used, size, memory_order_relaxed) + size;
    if (memory->limit && used > memory->limit) {
        atomic_fetch_sub_explicit(&memory->used, size, memory_order_relaxed);
        if (memory->reclaim && memory->reclaim(memory->holder)) return reserve(memory, size, error);
        error_set(error, ERROR_MEMORY_LIMIT_EXCEEDED,
                  "the statement needs more memory than the limit of %zu bytes", memory->limit);
        error_hint(error, "Raise the memory limit, or use fewer threads.");
        return STATUS_FAILED;
    }
    size_t peak = atomic_load_explicit(&memory->peak, memory_order_relaxed);
    while (used > peak && !atomic_compare_exchange_weak(&memory->peak, &peak, used)) {
    }
    return STATUS_OK;
}

/* Settles a reservation of `size` bytes, given what the system's allocator returned. */
static void *settle(Memory *memory, Header *header, size_t size, Error *error)
{
    if (!header) {
        atomic_fetch_sub_explicit(&memory->used, size, memory_order_relaxed);
        error_set(error, ERROR_OUT_OF_MEMORY, "cannot allocate %zu bytes", size);
        return NULL;
    }
    *header = (Header){memory, size};
    return header + 1;
}

void *memory_allocate(Memory *memory, size_t size, Error *error)
{
    TRY_OR_NULL(reserve(memory, size, error));
    return settle(memory, malloc(sizeof(Header) + size), size, error);
}

void *memory_allocate_zeroed(Memory *memory, size_t size, Error *error)
{
    TRY_OR_NULL(reserve(memory, size, error));
    return settle(memory, calloc(1, sizeof(Header) + size), size, error);
}

void *memory_resize(Memory *memory, void *bytes, size_t size, Error *error)
{
    if (!bytes) return memory_allocate(memory, size, error);
    Header *header = (Header *)bytes - 1;
    size_t old_size = header->size;
    TRY_OR_NULL(reserve(memory, size, error));
    void *resized = settle(memory, realloc(header, sizeof(Header) + size), size, error);
    if (resized) atomic_fetch_sub_explicit(&memory->used, old_size, memory_order_relaxed);
    return resized;
}

void memory_expect_writes(void *bytes, size_t size)
{
#ifdef MADV_POPULATE_WRITE
    const size_t into_page = (uintptr_t)bytes % (size_t)getpagesize();
    madvise((char *)bytes - into_page, size + into_page, MADV_POPULATE_WRITE);
#endif
}

void *memory_disown(void *bytes)
{
    Header *header = bytes ? (Header *)bytes - 1 : NULL;
    if (!header || !header->memory) return bytes;
    atomic_fetch_sub_explicit(&header->memory->used, header->size, memory_order_relaxed);
    header->memory = NULL;
    return bytes;
}

void memory_free(void *bytes)
{
    if (bytes) free((Header *)memory_disown(bytes) - 1);
}
