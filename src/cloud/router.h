/* router.h: the store of a session, which leads each path to the machine or to a service. */
#ifndef SILT_CLOUD_ROUTER_H
#define SILT_CLOUD_ROUTER_H

#include "store/store.h"

/* `prefix=target,prefix=target`; by default, $SILT_MOUNTS. */
#define MOUNTS_SETTING "silt.mounts"

MUST_CHECK Store *router_create(Runtime *runtime, Arena *arena, Error *error);

/* Whether a setting is one that services read: it has an effect, though no table lists it. */
bool is_service_setting(const char *name);

/* Whether `list`, which may be NULL, is a sound value for MOUNTS_SETTING. */
MUST_CHECK Status router_check_mounts(const char *list, Arena *arena, Error *error);

/* Takes up a setting that has changed, if it bears on the store. Call it between statements. */
MUST_CHECK Status router_note_setting(Store *router, const char *name, Error *error);

/* Fails with the reason if the disk cache keeps nothing. */
MUST_CHECK Status router_check_cache(Store *router, Error *error);

#endif
