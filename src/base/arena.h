/* arena.h: memory that is handed out piece by piece and given back all at once.
 *
 * Syntax trees and plans live in the statement's arena. Vectors live in a scratch arena that is
 * reset after each batch, so the same few blocks stay in the cache and no error path frees
 * anything. An arena serves one thread at a time. */
#ifndef SILT_BASE_ARENA_H
#define SILT_BASE_ARENA_H

#include "base/memory.h"
#include "base/text.h"

typedef struct ArenaBlock ArenaBlock;
typedef struct ArenaCleanup ArenaCleanup;

/* Start from {.memory = memory}, and end with arena_release. */
typedef struct {
    Memory *memory;
    ArenaBlock *blocks; /* In use, the newest first. */
    ArenaBlock *spare;
    ArenaCleanup *cleanups;
    size_t offset; /* Bytes handed out of the newest block. */
    size_t size;   /* Bytes handed out in all. */
} Arena;

/* Uninitialized bytes, aligned to 16. A size of 0 gives a pointer too. */
MUST_CHECK void *arena_allocate(Arena *arena, size_t size, Error *error);
MUST_CHECK void *arena_allocate_zeroed(Arena *arena, size_t size, Error *error);
MUST_CHECK void *arena_copy(Arena *arena, const void *bytes, size_t size, Error *error);

/* `count` zeroed values of a type. */
#define ARENA_NEW(arena, Type, count, error)                                                       \
    ((Type *)arena_allocate_zeroed(arena, sizeof(Type) * (size_t)(count), error))

/* The same, uninitialized: for the rows of a vector. */
#define ARENA_ARRAY(arena, Type, count, error)                                                     \
    ((Type *)arena_allocate(arena, sizeof(Type) * (size_t)(count), error))

/* These give terminated strings. */
MUST_CHECK char *arena_text(Arena *arena, Text text, Error *error);
MUST_CHECK PRINTF_LIKE(3) char *arena_printf(Arena *arena, Error *error, const char *format, ...);

/* Ties a resource to the arena: `cleanup` runs, newest first, when the arena gives back what was
 * allocated before this call. If the call fails, it runs at once. */
MUST_CHECK Status arena_defer(Arena *arena, void (*cleanup)(void *), void *resource, Error *error);

/* An arena that is released with `parent`, for another thread or a shorter life. */
MUST_CHECK Arena *arena_child(Arena *parent, Error *error);

/* Moves all that `from` has handed out into `arena`, and leaves it empty. Neither has resources or
 * marks. */
void arena_adopt(Arena *arena, Arena *from);

/* A moment to which arena_rewind can return. */
typedef Arena ArenaMark;

static inline ArenaMark arena_mark(const Arena *arena)
{
    return *arena;
}

/* Takes back what was allocated since `mark`, and keeps the blocks for reuse. */
void arena_rewind(Arena *arena, ArenaMark mark);

/* Takes back everything, and keeps the blocks for reuse. */
void arena_reset(Arena *arena);

/* Frees the blocks that it has kept for reuse. */
void arena_trim(Arena *arena);

/* Takes back everything and frees the blocks. The arena can be used again. */
void arena_release(Arena *arena);

/* A growing array in an arena; zeroed, it is empty. Appending may move the items. */
#define LIST(Item)                                                                                 \
    struct {                                                                                       \
        Item *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        uint32_t count;                                                                            \
        uint32_t capacity;                                                                         \
    }

/* Gives a Status. `list` is a pointer, evaluated more than once; the item comes last so that it
 * may be a compound literal. */
#define LIST_APPEND(arena, error, list, ...)                                                       \
    (list_make_room(arena, &(list)->items, sizeof(__typeof__(*(list)->items)), (list)->count,      \
                    &(list)->capacity, error) == STATUS_OK                                         \
         ? ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, STATUS_OK)              \
         : STATUS_FAILED)

MUST_CHECK Status list_make_room(Arena *arena, void *items_pointer, size_t item_size,
                                 uint32_t count, uint32_t *capacity, Error *error);

typedef LIST(const char *) NameList;

/* The position of a name, without regard to case, or -1. */
int32_t name_list_find(const NameList *names, const char *name);

#endif
