#include "exec/page_filter.h"

#include "expr/prune.h"

#include <stdlib.h>

static int32_t find_paged_column(const PageFilter *filter, ColumnPath path)
{
    for (uint32_t i = 0; i < filter->columns.count; i++) {
        if (column_path_equal(filter->columns.items[i].in_predicate, path)) return (int32_t)i;
    }
    return -1;
}

static Status note_paths(const Expr *expr, Arena *arena, PageFilter *filter, Error *error)
{
    ColumnPath path;
    TRY(expr_column_path(expr, arena, &path, error));
    for (uint32_t i = 0; path.depth == 0 && i < expr->argument_count; i++) {
        TRY(note_paths(expr->arguments[i], arena, filter, error));
    }
    if (path.depth == 0 || find_paged_column(filter, path) >= 0) return STATUS_OK;
    return LIST_APPEND(arena, error, &filter->columns, (PagedColumn){path});
}

Status page_filter_create(const Expr *predicate,
                          int32_t (*wanted_of)(const void *context, uint32_t column),
                          const void *context, Arena *arena, PageFilter *out, Error *error)
{
    PageFilter all = {0};
    TRY(note_paths(predicate, arena, &all, error));
    *out = (PageFilter){predicate};
    for (uint32_t i = 0; i < all.columns.count; i++) {
        const ColumnPath path = all.columns.items[i].in_predicate;
        const int32_t wanted = wanted_of(context, path.steps[0]);
        if (wanted < 0) continue;
        uint32_t *steps = arena_copy(arena, path.steps, path.depth * sizeof *steps, error);
        NEED(steps);
        steps[0] = (uint32_t)wanted;
        TRY(LIST_APPEND(arena, error, &out->columns, (PagedColumn){path, {steps, path.depth}}));
    }
    return STATUS_OK;
}

typedef struct {
    const PageFilter *filter;
    Zones *pages; /* For each of the filter's columns. */
    LIST(int64_t) ends;
} PagedSplit;

/* Of a page's NULLs, a part of it knows only whether they are none or all. */
static Status stretch_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                             Error *error)
{
    const PagedSplit *split = zones->source;
    const int32_t column = find_paged_column(split->filter, path);
    if (column < 0 || split->pages[column].count == 0) return STATUS_OK;
    const Zones *pages = &split->pages[column];
    Bounds bounds = {0};
    TRY(pages->bounds(pages, split->filter->columns.items[column].in_file, arena, &bounds, error));
    uint32_t *page_of = ARENA_ARRAY(arena, uint32_t, zones->count, error);
    NEED(page_of);
    NEED(out->null_count = vector_of_nulls(type_of(TYPE_BIGINT), zones->count, arena, error));
    const int64_t *page_rows = pages->row_count->values, *rows = zones->row_count->values;
    int64_t page_start = 0;
    for (uint32_t i = 0, page = 0; i < zones->count; i++) {
        if (split->ends.items[i] > page_start + page_rows[page]) page_start += page_rows[page++];
        page_of[i] = page;
        if (vector_is_null(bounds.null_count, page)) continue;
        const Int128 nulls = vector_integer(bounds.null_count, page);
        out->null_count->nulls[i] = nulls != 0 && nulls != page_rows[page];
        ((int64_t *)out->null_count->values)[i] = nulls ? rows[i] : 0;
    }
    NEED(out->minimum = vector_gather(bounds.minimum, page_of, zones->count, arena, error));
    NEED(out->maximum = vector_gather(bounds.maximum, page_of, zones->count, arena, error));
    return STATUS_OK;
}

static int compare_positions(const void *left, const void *right)
{
    const int64_t first = *(const int64_t *)left, second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

Status page_filter_apply(Runtime *runtime, const PageFilter *filter, const DataFile *file,
                         uint32_t split, Arena *arena, Stretches *out, Error *error)
{
    *out = (Stretches){0};
    if (!file->page_zones || vector_integer(file->zones->row_count, split) <= runtime->batch_rows)
        return STATUS_OK;
    PagedSplit paged = {filter, ARENA_NEW(arena, Zones, filter->columns.count, error)};
    NEED(paged.pages);
    for (uint32_t i = 0; i < filter->columns.count; i++) {
        Zones *pages = &paged.pages[i];
        TRY(file->page_zones(file, split, filter->columns.items[i].in_file, arena, pages, error));
        int64_t end = 0;
        for (uint32_t page = 0; page < pages->count; page++) {
            end += (int64_t)vector_integer(pages->row_count, page);
            TRY(LIST_APPEND(arena, error, &paged.ends, end));
        }
    }
    if (paged.ends.count == 0) return STATUS_OK;

    int64_t *ends = paged.ends.items;
    qsort(ends, paged.ends.count, sizeof *ends, compare_positions);
    Vector *row_count = vector_create(type_of(TYPE_BIGINT), paged.ends.count, arena, error);
    NEED(row_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < paged.ends.count; i++) {
        const int64_t start = count ? ends[count - 1] : 0;
        if (ends[i] == start) continue;
        ((int64_t *)row_count->values)[count] = ends[i] - start;
        ends[count++] = ends[i];
    }
    row_count->count = count;
    *out = (Stretches){count, ends};
    return prune_zones(runtime, filter->predicate,
                       &(Zones){count, row_count, stretch_bounds, &paged}, arena, &out->may_match,
                       error);
}

bool stretches_may_match(Stretches *stretches, int64_t start, uint32_t count)
{
    while (stretches->next < stretches->count && stretches->ends[stretches->next] <= start) {
        stretches->next++;
    }
    for (uint32_t i = stretches->next; i < stretches->count; i++) {
        if (stretches->may_match[i]) return true;
        if (stretches->ends[i] >= start + count) return false;
    }
    return true;
}
