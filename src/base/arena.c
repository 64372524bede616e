#include "base/arena.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

/* Under AddressSanitizer, pieces are kept apart and unused bytes are poisoned, so that it finds
 * overruns and stale pointers inside a block too. */
#ifdef SILT_SANITIZES_ADDRESSES
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(bytes, size) ((void)0)
enum { GAP = 0 };
#endif

enum { SMALLEST_BLOCK = 4096, LARGEST_SHARED_BLOCK = 1 << 20 };

struct ArenaBlock {
    ArenaBlock *next;
    size_t size;
    _Alignas(16) uint8_t bytes[];
};

struct ArenaCleanup {
    ArenaCleanup *next;
    void (*run)(void *);
    void *resource;
};

static void free_block(ArenaBlock *block)
{
    ASAN_UNPOISON_MEMORY_REGION(block->bytes, block->size);
    memory_free(block);
}

/* Each of many arenas may leave most of a block unused, which a small limit cannot afford. */
static size_t largest_shared_block(const Memory *memory)
{
    const size_t share = memory->limit ? memory->limit / 256 : SIZE_MAX;
    return MIN(MAX(share, (size_t)SMALLEST_BLOCK), (size_t)LARGEST_SHARED_BLOCK);
}

/* Spare blocks that prove too small are dropped, so a reused arena settles on a few large ones. */
static Status add_block(Arena *arena, size_t needed, Error *error)
{
    while (arena->spare && arena->spare->size < needed) {
        ArenaBlock *small = arena->spare;
        arena->spare = small->next;
        free_block(small);
    }
    ArenaBlock *block = arena->spare;
    if (block) {
        arena->spare = block->next;
    } else {
        size_t size = MIN(arena->size + SMALLEST_BLOCK, largest_shared_block(arena->memory));
        /* With room to spare, or the next few bytes would take another block as large. */
        if (needed > size) size = needed + SMALLEST_BLOCK;
        NEED(block = memory_allocate(arena->memory, sizeof *block + size, error));
        block->size = size;
        ASAN_POISON_MEMORY_REGION(block->bytes, size);
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->offset = 0;
    return STATUS_OK;
}

void *arena_allocate(Arena *arena, size_t size, Error *error)
{
    const size_t padded = (MIN(size, (size_t)PTRDIFF_MAX) + GAP + 15) & ~(size_t)15;
    if (!arena->blocks || padded > arena->blocks->size - arena->offset) {
        TRY_OR_NULL(add_block(arena, padded, error));
    }
    void *bytes = arena->blocks->bytes + arena->offset;
    arena->offset += padded;
    arena->size += padded;
    ASAN_UNPOISON_MEMORY_REGION(bytes, size);
    return bytes;
}

void *arena_allocate_zeroed(Arena *arena, size_t size, Error *error)
{
    void *bytes = arena_allocate(arena, size, error);
    return bytes ? memset(bytes, 0, size) : NULL;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size, Error *error)
{
    void *copy = arena_allocate(arena, size, error);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(Arena *arena, Text text, Error *error)
{
    char *copy = arena_allocate(arena, text.length + 1, error);
    if (!copy) return NULL;
    if (text.length) memcpy(copy, text.data, text.length);
    copy[text.length] = '\0';
    return copy;
}

char *arena_printf(Arena *arena, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(arena, size, error);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

Status arena_defer(Arena *arena, void (*cleanup)(void *), void *resource, Error *error)
{
    ArenaCleanup *entry = ARENA_NEW(arena, ArenaCleanup, 1, error);
    if (!entry) {
        cleanup(resource);
        return STATUS_FAILED;
    }
    *entry = (ArenaCleanup){arena->cleanups, cleanup, resource};
    arena->cleanups = entry;
    return STATUS_OK;
}

static void release_child(void *child)
{
    arena_release(child);
}

Arena *arena_child(Arena *parent, Error *error)
{
    /* Siblings serve different threads, so each gets cache lines to itself. */
    Arena *child = arena_allocate(parent, sizeof *child + 64, error);
    if (!child) return NULL;
    *child = (Arena){.memory = parent->memory};
    TRY_OR_NULL(arena_defer(parent, release_child, child, error));
    return child;
}

void arena_adopt(Arena *arena, Arena *from)
{
    assert(!arena->cleanups && !from->cleanups);
    if (!from->blocks) return;
    ArenaBlock *oldest = from->blocks;
    while (oldest->next) {
        oldest = oldest->next;
    }
    oldest->next = arena->blocks;
    arena->blocks = from->blocks;
    arena->offset = from->offset;
    arena->size += from->size;
    *from = (Arena){.memory = from->memory, .spare = from->spare};
}

void arena_rewind(Arena *arena, ArenaMark mark)
{
    while (arena->cleanups != mark.cleanups) {
        ArenaCleanup *entry = arena->cleanups;
        arena->cleanups = entry->next;
        entry->run(entry->resource);
    }
    while (arena->blocks != mark.blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->next;
        block->next = arena->spare;
        arena->spare = block;
        ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
    }
    if (mark.blocks) {
        ASAN_POISON_MEMORY_REGION(mark.blocks->bytes + mark.offset,
                                  mark.blocks->size - mark.offset);
    }
    arena->offset = mark.offset;
    arena->size = mark.size;
}

void arena_reset(Arena *arena)
{
    arena_rewind(arena, (ArenaMark){0});
}

void arena_release(Arena *arena)
{
    arena_reset(arena);
    arena_trim(arena);
}

void arena_trim(Arena *arena)
{
    while (arena->spare) {
        ArenaBlock *block = arena->spare;
        arena->spare = block->next;
        free_block(block);
    }
}

Status list_make_room(Arena *arena, void *items_pointer, size_t item_size, uint32_t count,
                      uint32_t *capacity, Error *error)
{
    if (count < *capacity) return STATUS_OK;
    if (count > UINT32_MAX / 2) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "a list has more than %u items", UINT32_MAX / 2);
    }
    const uint32_t larger = MAX(2 * count, 4);
    void *moved = arena_allocate(arena, larger * item_size, error);
    NEED(moved);
    if (count) {
        void *items;
        memcpy(&items, items_pointer, sizeof items);
        memcpy(moved, items, count * item_size);
    }
    memcpy(items_pointer, &moved, sizeof moved);
    *capacity = larger;
    return STATUS_OK;
}

int32_t name_list_find(const NameList *names, const char *name)
{
    for (uint32_t i = 0; i < names->count; i++) {
        if (name_equal(names->items[i], name)) return (int32_t)i;
    }
    return -1;
}
