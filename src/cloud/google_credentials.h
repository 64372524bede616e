/* google_credentials.h: where Google's users keep their keys, and the tokens that those buy. */
#ifndef SILT_CLOUD_GOOGLE_CREDENTIALS_H
#define SILT_CLOUD_GOOGLE_CREDENTIALS_H

#include "cloud/secret.h"
#include "cloud/service.h"

#define GCS_PREFIX "fs.gs."

/* `settings` lack their prefix. Its secrets have a `token`, or none if requests go unsigned, as
 * they do to an emulator unless a setting names credentials. It sets `service->signed_in_by`. */
MUST_CHECK SecretKeeper *google_keeper_create(Service *service, Properties settings,
                                              bool is_emulator, Arena *arena, Error *error);

#endif
