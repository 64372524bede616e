/* text.h: a borrowed run of bytes, and comparisons of names. */
#ifndef SILT_BASE_TEXT_H
#define SILT_BASE_TEXT_H

#include "base/error.h"

#include <string.h>

/* Not terminated. `data` may be NULL only if `length` is 0. */
typedef struct {
    const char *data;
    size_t length;
} Text;

/* printf("%.*s", TEXT_ARGUMENT(text)) */
#define TEXT_ARGUMENT(text) (int)MIN((text).length, (size_t)INT32_MAX), (text).data

static inline Text text_of(const char *terminated)
{
    return (Text){terminated, strlen(terminated)};
}

static inline Text text_slice(Text text, size_t start, size_t end)
{
    return (Text){text.data + start, end - start};
}

static inline bool text_equal(Text left, Text right)
{
    return left.length == right.length &&
           (left.length == 0 || memcmp(left.data, right.data, left.length) == 0);
}

static inline bool text_is(Text text, const char *terminated)
{
    return text_equal(text, text_of(terminated));
}

/* Orders by unsigned bytes, which for UTF-8 is the order of code points. */
int text_compare(Text left, Text right);

bool text_starts_with(Text text, const char *prefix);
bool text_ends_with(Text text, const char *suffix);

/* Without the spaces and ASCII control characters at both ends. */
Text text_trim(Text text);

/* Equality without regard to letter case, in any script and in any locale. */
bool text_equal_folded(Text left, Text right);

/* The same, as SQL compares the names of columns, tables and options. */
bool name_equal(const char *left, const char *right);

/* The same for all names that are equal so. */
uint32_t name_hash(const char *name);

/* Reads `1048576`, `64k`, `256MB` or `1.5 GiB`, in any case. As in Spark, all count in 1024s. */
bool parse_byte_size(Text text, uint64_t *out);

/* Finds what a misspelled name may have meant. Start from {.wanted = name}, offer each name that
 * exists, and then let the best become a hint. */
typedef struct {
    const char *wanted;
    const char *best;
    size_t distance;
} NearestName;

void nearest_name_offer(NearestName *nearest, const char *candidate);

/* Adds no hint if nothing came close. */
void nearest_name_hint(const NearestName *nearest, Error *error);

#endif
