/* like.h: the patterns of LIKE, in which % is any text and _ any one character. */
#ifndef SILT_EXPR_FUNCTIONS_LIKE_H
#define SILT_EXPR_FUNCTIONS_LIKE_H

#include "base/arena.h"
#include "column/string_view.h"

typedef struct LikePattern LikePattern;

/* `escape` is one character, which makes the next %, _ or escape literal. */
MUST_CHECK Status like_compile(Text text, Text escape, Arena *arena, LikePattern **out,
                               Error *error);

bool like_matches(const LikePattern *pattern, Text text);

/* The same for many texts. */
void like_mark(const LikePattern *pattern, const String *texts, uint32_t count, uint8_t *out);

#endif
