/* properties.h: a short, ordered map of strings: options, settings, table properties. */
#ifndef SILT_BASE_PROPERTIES_H
#define SILT_BASE_PROPERTIES_H

#include "base/arena.h"

typedef struct {
    const char *key;
    const char *value;
} Property;

/* Zeroed, it is empty. It borrows its strings. */
typedef LIST(Property) Properties;

/* The value under exactly this key, or NULL. */
const char *properties_get(const Properties *properties, const char *key);

/* The same without regard to case, as options are looked up. */
const char *properties_get_folded(const Properties *properties, const char *key);

/* Replaces the value under exactly this key, or appends the pair. A NULL `value` is taken for an
 * allocation that failed, so that arena_printf can stand in the call. */
MUST_CHECK Status properties_set(Properties *properties, const char *key, const char *value,
                                 Arena *arena, Error *error);

/* By the bytes of their keys. */
void properties_sort(Properties *properties);

void properties_remove(Properties *properties, const char *key);

/* Sets every pair of `source` in `target`, with the strings copied into `arena`. */
MUST_CHECK Status properties_merge(Properties *target, const Properties *source, Arena *arena,
                                   Error *error);

#endif
