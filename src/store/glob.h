/* glob.h: the data files that a path or a pattern stands for. */
#ifndef SILT_STORE_GLOB_H
#define SILT_STORE_GLOB_H

#include "store/store.h"

typedef struct {
    FileList files; /* In the order of their paths. */

    /* The folder before the first wildcard; what follows it in a path was not spelled out. */
    const char *base;
    const char *root; /* The same, but it stays when options choose another base. */
} Matches;

/* A pattern may hold `*`, `?`, `[a-z]` and `{a,b}`, each within one name. A folder stands for all
 * that lies below it, but for names that start with `.` or `_`, unless those are `_key=value`. If
 * nothing is at the path, that is ERROR_PATH_NOT_FOUND. */
MUST_CHECK Status glob_files(Store *store, const char *pattern, Arena *arena, Matches *out,
                             Error *error);

/* Whether one name fits such a pattern. */
bool glob_name_matches(const char *pattern, const char *name);

#endif
