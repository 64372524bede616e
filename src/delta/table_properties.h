/* table_properties.h: the `delta.` properties of a table. */
#ifndef SILT_DELTA_TABLE_PROPERTIES_H
#define SILT_DELTA_TABLE_PROPERTIES_H

#include "delta/actions.h"

/* Checks each property that `current` does not hold already, and gives known keys Delta's spelling.
 * `current` may be NULL. */
MUST_CHECK Status table_properties_check(const Properties *wanted, const Properties *current,
                                         Arena *arena, Properties *out, Error *error);

/* Whether the key is one in which a table keeps its own books. No user sets it, and a new table
 * does not inherit it. */
bool table_property_is_internal(const char *key);

#define CONSTRAINT_PREFIX "delta.constraints."

/* The name of the CHECK constraint that a key stands for, or NULL. */
const char *constraint_name(const char *key);

/* These give `otherwise` for a property that is absent or malformed. */
bool table_flag(const Metadata *metadata, const char *key, bool otherwise);
int64_t table_integer(const Metadata *metadata, const char *key, int64_t otherwise);
int64_t table_duration_millis(const Metadata *metadata, const char *key, int64_t otherwise);

/* In commits; 0 or less for none. */
int64_t checkpoint_interval(const Metadata *metadata);

#endif
