/* shared_library.h: large libraries are loaded at their first use, so that other work starts
 * sooner.
 *
 *     #define SUMS(X) X(sum_begin) X(sum_end)
 *     typedef struct { SUMS(LIBRARY_MEMBER) } Sums;
 *     shared_library_load("libsums.so.1", (const char *[]){SUMS(LIBRARY_NAME) NULL}, &sums, error)
 */
#ifndef SILT_BASE_SHARED_LIBRARY_H
#define SILT_BASE_SHARED_LIBRARY_H

#include "base/error.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define LIBRARY_MEMBER(function) __typeof__(function) *function;
#define LIBRARY_NAME(function) #function,

/* Fills `functions` with a pointer for each name. The library stays loaded for good. */
MUST_CHECK Status shared_library_load(const char *file, const char *const *names, void *functions,
                                      Error *error);

#endif
