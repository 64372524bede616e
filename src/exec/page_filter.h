/* page_filter.h: finds the rows of a split that its page indexes do not rule out.
 *
 * The pages of different columns end at different rows, so a split is cut wherever one of them
 * does, and those stretches are pruned like any other zones. */
#ifndef SILT_EXEC_PAGE_FILTER_H
#define SILT_EXEC_PAGE_FILTER_H

#include "expr/expr.h"
#include "format/format.h"

typedef struct {
    ColumnPath in_predicate;
    ColumnPath in_file; /* Into the wanted columns. */
} PagedColumn;

typedef struct {
    const Expr *predicate;
    LIST(PagedColumn) columns;
} PageFilter;

/* `wanted_of` gives the wanted column for a column of the predicate, or -1 if files lack it. */
MUST_CHECK Status page_filter_create(const Expr *predicate,
                                     int32_t (*wanted_of)(const void *context, uint32_t column),
                                     const void *context, Arena *arena, PageFilter *out,
                                     Error *error);

/* Consecutive stretches of a split's rows. With none, nothing is known. */
typedef struct {
    uint32_t count;
    const int64_t *ends;
    uint8_t *may_match;
    uint32_t next; /* The first that is not behind the reader. */
} Stretches;

MUST_CHECK Status page_filter_apply(Runtime *runtime, const PageFilter *filter,
                                    const DataFile *file, uint32_t split, Arena *arena,
                                    Stretches *out, Error *error);

/* Whether any of `count` rows from `start` on may match. Calls come in the order of the rows. */
bool stretches_may_match(Stretches *stretches, int64_t start, uint32_t count);

#endif
