#include "exec/window_call.h"

#include "column/builder.h"

/* Where a row's key lies from another row's limit, in the window's order. */
static int compare_to_limit(const SortKey *order, const Vector *const *edge, uint32_t row,
                            uint32_t limit_row)
{
    const int nulls = vector_is_null(edge[0], row) - vector_is_null(edge[1], limit_row);
    if (nulls) return order->nulls_first ? -nulls : nulls;
    const int sign = vector_compare_rows(edge[0], row, edge[1], limit_row);
    return order->descending ? -sign : sign;
}

/* Sets the starts of the frames, or with `side` 1, their ends. */
static void place_edges(const WindowCall *call, const WindowRows *rows, int side,
                        const Vector *const *values, Extent *frames)
{
    const FrameEdge *edge = &call->edges[side];
    int64_t place = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        const Extent partition = rows->partitions[row];
        if (edge->kind == EDGE_UNBOUNDED_PRECEDING || edge->kind == EDGE_UNBOUNDED_FOLLOWING) {
            place = edge->kind == EDGE_UNBOUNDED_PRECEDING ? partition.start : partition.end;
        } else if (!call->is_range) {
            place = MIN(MAX(row + edge->rows + side, partition.start), partition.end);
        } else if (!edge->key) {
            place = side ? rows->peers[row].end : rows->peers[row].start;
        } else {
            place = MAX(place, partition.start);
            while (place < partition.end &&
                   compare_to_limit(rows->first_key, values, (uint32_t)place, row) < side) {
                place++;
            }
        }
        if (side == 0) frames[row].start = (uint32_t)place;
        frames[row].end = MAX((uint32_t)place, frames[row].start);
    }
}

static const Extent *find_frames(Worker *worker, const WindowCall *call, const WindowRows *rows,
                                 const Vector *const *values)
{
    Extent *frames = ARENA_ARRAY(worker->scratch, Extent, rows->count, worker->error);
    values += call->arguments.count;
    for (int side = 0; frames && side < 2; side++) {
        place_edges(call, rows, side, values, frames);
        if (call->edges[side].key) values += 2;
    }
    return frames;
}

/* The first tiles are one row longer than the rest. */
static int32_t tile_of(uint32_t place, uint32_t size, int64_t tile_count)
{
    const int64_t length = size / tile_count;
    const int64_t longer = size % tile_count;
    if (place < longer * (length + 1)) return (int32_t)(place / (length + 1) + 1);
    return (int32_t)((place - longer) / length + 1);
}

static const Vector *rank_rows(Worker *worker, const WindowFunction *function,
                               const WindowRows *rows)
{
    Vector *result = vector_create(function->type, rows->count, worker->scratch, worker->error);
    if (!result) return NULL;
    int32_t *integers = result->values;
    double *shares = result->values;
    for (uint32_t row = 0; row < rows->count; row++) {
        const uint32_t start = rows->partitions[row].start;
        const uint32_t size = rows->partitions[row].end - start;
        const Extent peers = rows->peers ? rows->peers[row] : (Extent){0};
        switch (function->kind) {
        case WINDOW_ROW_NUMBER:
            integers[row] = (int32_t)(row - start + 1);
            break;
        case WINDOW_RANK:
            integers[row] = (int32_t)(peers.start - start + 1);
            break;
        case WINDOW_DENSE_RANK:
            integers[row] = row == start ? 1 : integers[row - 1] + (row == peers.start);
            break;
        case WINDOW_PERCENT_RANK:
            shares[row] = size > 1 ? (double)(peers.start - start) / (size - 1) : 0;
            break;
        case WINDOW_CUME_DIST:
            shares[row] = (double)(peers.end - start) / size;
            break;
        default:
            integers[row] = tile_of(row - start, size, function->number);
        }
    }
    return result;
}

/* lag, lead and nth_value count among the candidates: all rows, or those with a value. */
static const Vector *pick_values(Worker *worker, const WindowFunction *function,
                                 const WindowRows *rows, const Extent *frames,
                                 const Vector *const *values)
{
    Arena *scratch = worker->scratch;
    const uint32_t count = rows->count;
    uint32_t *candidates = ARENA_ARRAY(scratch, uint32_t, count, worker->error);
    uint32_t *before = ARENA_ARRAY(scratch, uint32_t, count + 1, worker->error);
    uint32_t *picked = ARENA_ARRAY(scratch, uint32_t, count, worker->error);
    Builder *both = builder_create(function->type, 2 * count, scratch, worker->error);
    if (!candidates || !before || !picked || !both) return NULL;
    const bool skips_nulls = function->ignore_nulls && function->number != 0;
    before[0] = 0;
    for (uint32_t row = 0; row < count; row++) {
        candidates[before[row]] = row;
        before[row + 1] = before[row] + !(skips_nulls && vector_is_null(values[0], row));
    }
    for (uint32_t row = 0; row < count; row++) {
        const Extent frame = frames[row];
        int64_t place = before[frame.start] + function->number - 1;
        if (function->kind == WINDOW_SHIFT)
            place = function->number > 0 ? function->number - 1 + before[row + 1]
                                         : function->number + before[row];
        const bool exists = place >= before[frame.start] && place < before[frame.end];
        picked[row] = exists ? candidates[place] : count + row;
    }
    both->borrows_strings = true;
    TRY_OR_NULL(builder_append_range(both, values[0], 0, count, worker->error));
    TRY_OR_NULL(builder_append_range(both, values[1], 0, count, worker->error));
    return vector_select(&both->vector, picked, count, scratch, worker->error);
}

bool window_call_needs_peers(const WindowCall *call)
{
    const WindowKind kind = call->function.kind;
    if (kind != WINDOW_AGGREGATE && kind != WINDOW_NTH_VALUE)
        return kind != WINDOW_SHIFT && kind != WINDOW_ROW_NUMBER;
    return call->is_range && (call->edges[0].kind != EDGE_UNBOUNDED_PRECEDING ||
                              call->edges[1].kind != EDGE_UNBOUNDED_FOLLOWING);
}

const Vector *window_call_compute(Runtime *runtime, Worker *worker, const WindowCall *call,
                                  const WindowRows *rows, const Vector *const *values)
{
    const WindowFunction *function = &call->function;
    if (function->kind == WINDOW_SHIFT)
        return pick_values(worker, function, rows, rows->partitions, values);
    if (function->kind != WINDOW_AGGREGATE && function->kind != WINDOW_NTH_VALUE)
        return rank_rows(worker, function, rows);
    const Extent *frames = find_frames(worker, call, rows, values);
    if (!frames) return NULL;
    if (function->kind == WINDOW_NTH_VALUE)
        return pick_values(worker, function, rows, frames, values);
    const Batch arguments = {rows->count, call->arguments.count, (const Vector **)values};
    return aggregate_frames(runtime, worker, function->aggregate, &arguments, frames);
}
