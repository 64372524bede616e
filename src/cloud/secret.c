#include "cloud/secret.h"

#include "base/calendar.h"
#include "base/system.h"

#define RENEWAL_LEAD (5 * MICROS_PER_MINUTE)

/* Requests that were signed with the old secret may still be refused for this long. */
#define SETTLING_TIME (2 * MICROS_PER_SECOND)
#define LEAST_TIME_BETWEEN_DISCARDS MICROS_PER_MINUTE

struct SecretKeeper {
    FindSecret *find;
    void *context;
    pthread_mutex_t mutex; /* Guards all below. */
    Arena arena;
    Secret secret;
    int64_t renewal_micros; /* 0 while there is none. */
    int64_t discard_micros;
};

static void release_keeper(void *keeper)
{
    arena_release(&((SecretKeeper *)keeper)->arena);
}

SecretKeeper *secret_keeper_create(FindSecret *find, void *context, Arena *arena, Error *error)
{
    SecretKeeper *keeper = ARENA_NEW(arena, SecretKeeper, 1, error);
    if (!keeper) return NULL;
    *keeper = (SecretKeeper){find, context, PTHREAD_MUTEX_INITIALIZER, {.memory = arena->memory}};
    TRY_OR_NULL(arena_defer(arena, release_keeper, keeper, error));
    return keeper;
}

static Status copy_secret(const Secret *secret, Arena *arena, Secret *out, Error *error)
{
    *out = *secret;
    const char **const members[] = {&out->id, &out->key, &out->token};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (*members[i]) NEED(*members[i] = arena_text(arena, text_of(*members[i]), error));
    }
    return STATUS_OK;
}

static Status renew(SecretKeeper *keeper, int64_t now, Arena *scratch, Error *error)
{
    Secret found = {0};
    if (keeper->find(keeper->context, scratch, &found, error) != STATUS_OK) {
        /* The old one serves for as long as it lasts. */
        if (!keeper->renewal_micros || now >= keeper->secret.expires_micros) return STATUS_FAILED;
        keeper->renewal_micros = now + (keeper->secret.expires_micros - now) / 2;
        return STATUS_OK;
    }
    keeper->renewal_micros = 0;
    arena_reset(&keeper->arena);
    TRY(copy_secret(&found, &keeper->arena, &keeper->secret, error));
    const int64_t end = found.expires_micros;
    keeper->renewal_micros = end ? end - MIN(RENEWAL_LEAD, (end - now) / 2) : INT64_MAX;
    return STATUS_OK;
}

Status secret_get(SecretKeeper *keeper, Arena *arena, Secret *out, Error *error)
{
    pthread_mutex_lock(&keeper->mutex);
    const int64_t now = clock_wall_micros();
    Status status = now < keeper->renewal_micros ? STATUS_OK : renew(keeper, now, arena, error);
    if (status == STATUS_OK) status = copy_secret(&keeper->secret, arena, out, error);
    pthread_mutex_unlock(&keeper->mutex);
    return status;
}

bool secret_discard(SecretKeeper *keeper)
{
    pthread_mutex_lock(&keeper->mutex);
    const int64_t now = clock_wall_micros();
    if (keeper->secret.expires_micros &&
        now - keeper->discard_micros > LEAST_TIME_BETWEEN_DISCARDS) {
        keeper->renewal_micros = 0;
        keeper->discard_micros = now;
    }
    const bool is_worth_it = now - keeper->discard_micros < SETTLING_TIME;
    pthread_mutex_unlock(&keeper->mutex);
    return is_worth_it;
}
