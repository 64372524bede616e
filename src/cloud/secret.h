/* secret.h: credentials that are found at their first use, and again before they expire. */
#ifndef SILT_CLOUD_SECRET_H
#define SILT_CLOUD_SECRET_H

#include "base/runtime.h"

/* What the members mean is up to the service. Any may be NULL. */
typedef struct {
    const char *id;
    const char *key;
    const char *token;
    int64_t expires_micros; /* Since 1970; 0 for never. */
} Secret;

typedef Status FindSecret(void *context, Arena *arena, Secret *out, Error *error);

typedef struct SecretKeeper SecretKeeper;

MUST_CHECK SecretKeeper *secret_keeper_create(FindSecret *find, void *context, Arena *arena,
                                              Error *error);

/* Gives a copy in `arena`. Any thread may call it; only one of them looks for a new secret. */
MUST_CHECK Status secret_get(SecretKeeper *keeper, Arena *arena, Secret *out, Error *error);

/* A service has called the secret expired. Tells whether another attempt may go better: that is so
 * for one that can expire, but not if a renewal has just proved useless. */
bool secret_discard(SecretKeeper *keeper);

#endif
