/* engine.c: the engine's own functions that are wrapped: to refuse it threads and memory, and to
 * put faults into it on purpose. */
#include "base/system.h"
#include "delta/transaction_state.h"
#include "world.h"
#include "wrap.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
WRAP(bool, thread_start, pthread_t *thread, void *(*run)(void *), void *argument)
{
    return false;
}

static bool lacks_memory(Error *error)
{
    if (!burn(&world.fuses.allocation)) return false;
    error_set(error, ERROR_OUT_OF_MEMORY, "the simulation refuses an allocation");
    return true;
}

WRAP(void *, memory_allocate, Memory *memory, size_t size, Error *error)
{
    return lacks_memory(error) ? NULL : __real_memory_allocate(memory, size, error);
}

WRAP(void *, memory_allocate_zeroed, Memory *memory, size_t size, Error *error)
{
    return lacks_memory(error) ? NULL : __real_memory_allocate_zeroed(memory, size, error);
}

WRAP(void *, memory_resize, Memory *memory, void *bytes, size_t size, Error *error)
{
    return lacks_memory(error) ? NULL : __real_memory_resize(memory, bytes, size, error);
}

/* Any piece of an arena might be the one that needs a new block. */
WRAP(void *, arena_allocate, Arena *arena, size_t size, Error *error)
{
    return lacks_memory(error) ? NULL : __real_arena_allocate(arena, size, error);
}

WRAP(void *, arena_allocate_zeroed, Arena *arena, size_t size, Error *error)
{
    return lacks_memory(error) ? NULL : __real_arena_allocate_zeroed(arena, size, error);
}

WRAP(void *, arena_copy, Arena *arena, const void *bytes, size_t size, Error *error)
{
    return lacks_memory(error) ? NULL : __real_arena_copy(arena, bytes, size, error);
}

WRAP(char *, arena_text, Arena *arena, Text text, Error *error)
{
    return lacks_memory(error) ? NULL : __real_arena_text(arena, text, error);
}

WRAP(Status, conflicts_check, const Transaction *transaction, const LogEntry *winner,
     int64_t version, Arena *scratch, Error *error)
{
    if (world.bug == BUG_NO_CONFLICT_CHECK) return STATUS_OK;
    return __real_conflicts_check(transaction, winner, version, scratch, error);
}

/* A writer that cannot see its own id in a commit takes it for another's, and tries again. */
WRAP(Status, log_entry_read, Store *store, const char *path, Arena *scratch, Arena *arena,
     LogEntry *entry, Error *error)
{
    TRY(__real_log_entry_read(store, path, scratch, arena, entry, error));
    static const char key[] = "\"txnId\":\"";
    const Text info = entry->commit_info;
    char *id = world.bug == BUG_BLIND_RETRY && info.length
                   ? memmem(info.data, info.length, key, strlen(key))
                   : NULL;
    if (id) id[strlen(key)] = 'x';
    return STATUS_OK;
}
/* NOLINTEND(bugprone-reserved-identifier) */
