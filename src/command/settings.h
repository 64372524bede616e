/* settings.h: what SET can change. A setting goes by its name with or without Spark's prefix. */
#ifndef SILT_COMMAND_SETTINGS_H
#define SILT_COMMAND_SETTINGS_H

#include "command/session.h"

/* A setting that starts so gives new tables a `delta.` property. */
#define DEFAULT_PROPERTY_PREFIX "properties.defaults."

/* Those of idempotent writes. */
#define APPLICATION_ID_SETTING "write.txnAppId"
#define APPLICATION_VERSION_SETTING "write.txnVersion"
#define APPLICATION_RESET_SETTING "write.txnVersion.autoReset.enabled"

/* Gives every setting its default. */
MUST_CHECK Status settings_reset(Session *session, Error *error);

/* The name without its prefix, as runtime_setting takes it. */
const char *setting_short_name(const char *name);

/* The value that was set, else a fixed default, else Spark's word for none. */
Text setting_value(const Session *session, const char *name);

/* `name` is as runtime_setting takes it. */
uint64_t size_setting(const Runtime *runtime, const char *name, uint64_t otherwise);

#endif
