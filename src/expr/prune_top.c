#include "expr/prune_top.h"

#include "expr/prune.h"

#include <stdlib.h>

/* So many rows of a zone reach the sort, and sort at or before its last bound. */
typedef struct {
    const Vector *last;
    uint32_t zone;
    int direction; /* -1 if the order is descending. */
    int64_t row_count;
} Promise;

static int compare_promises(const void *left, const void *right)
{
    const Promise *first = left, *second = right;
    return first->direction *
           vector_compare_rows(first->last, first->zone, second->last, second->zone);
}

/* -1 if it is unknown. */
static int64_t null_count_of(const Bounds *bounds, const Zones *zones, uint32_t zone)
{
    if (bounds->value && !vector_is_null(bounds->value, zone)) return 0;
    const Vector *count = bounds->value ? zones->row_count : bounds->null_count;
    return count && !vector_is_null(count, zone) ? (int64_t)vector_integer(count, zone) : -1;
}

static int64_t sure_row_count(const TopRows *top, const Bounds *bounds, const Zones *zones,
                              const int64_t *deleted, uint32_t zone)
{
    const int64_t late_nulls = top->nulls_first ? 0 : null_count_of(bounds, zones, zone);
    if (late_nulls < 0 || vector_is_null(zones->row_count, zone)) return 0;
    const Int128 count = vector_integer(zones->row_count, zone) - late_nulls;
    return (int64_t)MAX(count - (deleted ? deleted[zone] : 0), 0);
}

Status prune_beyond_top(Runtime *runtime, const TopRows *top, const Zones *zones,
                        const int64_t *deleted, Arena *arena, uint8_t *mask, Error *error)
{
    if (zones->count < 2 || !zones->row_count) return STATUS_OK;
    ColumnPath path;
    Bounds bounds = {0};
    TRY(expr_column_path(top->key, arena, &path, error));
    TRY(zones->bounds(zones, path, arena, &bounds, error));
    if (bounds.value) bounds.minimum = bounds.maximum = bounds.value;
    if (!bounds.minimum || !bounds.maximum) return STATUS_OK;
    const Vector *first = top->descending ? bounds.maximum : bounds.minimum;
    const Vector *last = top->descending ? bounds.minimum : bounds.maximum;
    const int direction = top->descending ? -1 : 1;

    uint8_t *is_doubtful;
    TRY(prune_zones(runtime, top->is_left_out, zones, arena, &is_doubtful, error));
    Promise *promises = ARENA_ARRAY(arena, Promise, zones->count, error);
    NEED(promises);
    uint32_t count = 0;
    for (uint32_t zone = 0; zone < zones->count; zone++) {
        if (!mask[zone] || is_doubtful[zone] || vector_is_null(last, zone)) continue;
        promises[count++] =
            (Promise){last, zone, direction, sure_row_count(top, &bounds, zones, deleted, zone)};
    }
    qsort(promises, count, sizeof *promises, compare_promises);
    const Promise *cutoff = promises;
    for (int64_t lacking = top->limit; cutoff < promises + count && cutoff->row_count < lacking;
         cutoff++) {
        lacking -= cutoff->row_count;
    }
    if (cutoff == promises + count) return STATUS_OK;

    for (uint32_t zone = 0; zone < zones->count; zone++) {
        if (vector_is_null(first, zone)) continue;
        if (top->nulls_first && null_count_of(&bounds, zones, zone) != 0) continue;
        mask[zone] &= direction * vector_compare_rows(first, zone, last, cutoff->zone) <= 0;
    }
    return STATUS_OK;
}
