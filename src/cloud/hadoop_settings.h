/* hadoop_settings.h: the settings of Spark's connectors, as Hadoop reads them. */
#ifndef SILT_CLOUD_HADOOP_SETTINGS_H
#define SILT_CLOUD_HADOOP_SETTINGS_H

#include "base/runtime.h"

/* Adds the settings that begin with `prefix` to `out`, without it and in lower case. They replace
 * those of an earlier call, and an empty value removes one. */
MUST_CHECK Status hadoop_gather(const Runtime *runtime, const char *prefix, Arena *arena,
                                Properties *out, Error *error);

/* Leaves `*out` as it is if `name` is not set. `prefix` is for messages, here and below. */
MUST_CHECK Status hadoop_read_switch(const Properties *settings, const char *prefix,
                                     const char *name, bool *out, Error *error);

/* Fails if a setting that begins with one of `names`, which end with NULL, is not switched off. */
MUST_CHECK Status hadoop_refuse(const Properties *settings, const char *prefix,
                                const char *const *names, Error *error);

#endif
