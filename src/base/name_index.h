/* name_index.h: finds a name among thousands, without regard to case.
 *
 * It stands beside a list and holds only positions. So it offers candidates, from the last to the
 * first, and the caller compares their names. A NULL index offers every position, which is faster
 * for a list of a few names. */
#ifndef SILT_BASE_NAME_INDEX_H
#define SILT_BASE_NAME_INDEX_H

#include "base/arena.h"

enum { NAME_INDEX_LEAST_NAMES = 32 };

/* Zeroed, it is empty. */
typedef struct {
    LIST(struct NameLink) links; /* One for each position. */
    int32_t *buckets;            /* The last position in each; as many as `links.capacity`. */
} NameIndex;

/* Gives `name` the next position. */
MUST_CHECK Status name_index_add(NameIndex *index, const char *name, Arena *arena, Error *error);

/* These give -1 if there is none. The list may have been cut short since, to `count` names. */
int32_t name_index_last(const NameIndex *index, uint32_t count, const char *name);
int32_t name_index_before(const NameIndex *index, int32_t position);

#endif
