#include "exec/joined_rows.h"

#include "base/kernels.h"
#include "column/builder.h"

enum { BLOCK_ROWS = 256, ROWS_PER_TASK = 1 << 16 };

typedef struct {
    const Type *type;
    const Vector *whole;   /* A column that is nested, or not flat everywhere, is copied at once. */
    const char **values;   /* Else these two have an item for each batch. */
    const uint8_t **nulls; /* Absent if no batch has any. */
} JoinedColumn;

struct JoinedRows {
    uint32_t row_count;
    uint32_t *starts;   /* Of each batch, and then the end. */
    uint32_t *batch_at; /* The batch that holds the first row of each block. */
    JoinedColumn *columns;
};

static Status join_column(const BatchList *batches, uint32_t column, Arena *arena,
                          JoinedColumn *out, Error *error)
{
    out->type = batches->items[0].columns[column]->type;
    NEED(out->values = ARENA_ARRAY(arena, const char *, batches->count, error));
    for (uint32_t i = 0; i < batches->count; i++) {
        const Vector *vector = batches->items[i].columns[column];
        if (vector->form != VECTOR_FLAT || type_is_nested(out->type) || batches->count == 1) {
            NEED(out->whole = batch_list_column(batches, column, out->type, arena, error));
            return STATUS_OK;
        }
        out->values[i] = vector->values;
        if (!vector->nulls) continue;
        if (!out->nulls)
            NEED(out->nulls = ARENA_NEW(arena, const uint8_t *, batches->count, error));
        out->nulls[i] = vector->nulls;
    }
    return STATUS_OK;
}

JoinedRows *joined_rows_create(const BatchList *batches, Arena *arena, Error *error)
{
    const uint64_t row_count = batch_list_row_count(batches);
    if (row_count > INT32_MAX) {
        error_set(error, ERROR_LIMIT_EXCEEDED, "more than %d rows to sort or to join in memory",
                  INT32_MAX);
        return NULL;
    }
    const uint32_t width = batches->items[0].column_count;
    const JoinedRows joined = {(uint32_t)row_count,
                               ARENA_NEW(arena, uint32_t, batches->count + 1, error),
                               ARENA_ARRAY(arena, uint32_t, row_count / BLOCK_ROWS + 1, error),
                               ARENA_NEW(arena, JoinedColumn, width, error)};
    if (!joined.starts || !joined.batch_at || !joined.columns) return NULL;
    for (uint32_t batch = 0, block = 0; batch < batches->count; batch++) {
        joined.starts[batch + 1] = joined.starts[batch] + batches->items[batch].row_count;
        for (; block * BLOCK_ROWS < joined.starts[batch + 1]; block++) {
            joined.batch_at[block] = batch;
        }
    }
    for (uint32_t i = 0; i < width; i++) {
        TRY_OR_NULL(join_column(batches, i, arena, &joined.columns[i], error));
    }
    return arena_copy(arena, &joined, sizeof joined, error);
}

typedef struct {
    uint32_t batch, row;
} Place;

static Place locate(const JoinedRows *joined, uint32_t row)
{
    uint32_t batch = joined->batch_at[row / BLOCK_ROWS];
    while (joined->starts[batch + 1] <= row) {
        batch++;
    }
    return (Place){batch, row - joined->starts[batch]};
}

static Vector *create_like(const JoinedColumn *column, uint32_t count, Arena *arena, Error *error)
{
    Vector *vector = vector_create(column->type, count, arena, error);
    if (vector && column->nulls) TRY_OR_NULL(vector_add_nulls(vector, arena, error));
    return vector;
}

typedef struct {
    const JoinedRows *joined;
    const JoinedColumn *column;
    Vector *result;
} ColumnCopy;

static Status copy_rows(void *context, size_t task, Error *error)
{
    const ColumnCopy *copy = context;
    const JoinedRows *joined = copy->joined;
    const JoinedColumn *column = copy->column;
    const size_t width = type_width(column->type);
    const uint32_t end = (uint32_t)MIN((task + 1) * ROWS_PER_TASK, joined->row_count);
    for (uint32_t row = (uint32_t)task * ROWS_PER_TASK, count; row < end; row += count) {
        const Place place = locate(joined, row);
        count = MIN(joined->starts[place.batch + 1], end) - row;
        memcpy((char *)copy->result->values + row * width,
               column->values[place.batch] + place.row * width, count * width);
        if (column->nulls && column->nulls[place.batch])
            memcpy(copy->result->nulls + row, column->nulls[place.batch] + place.row, count);
    }
    return STATUS_OK;
}

const Vector *joined_rows_column(const JoinedRows *joined, uint32_t column, ThreadPool *pool,
                                 Arena *arena, Error *error)
{
    ColumnCopy copy = {joined, &joined->columns[column]};
    if (copy.column->whole) return copy.column->whole;
    if (!(copy.result = create_like(copy.column, joined->row_count, arena, error))) return NULL;
    const size_t tasks = ((size_t)joined->row_count + ROWS_PER_TASK - 1) / ROWS_PER_TASK;
    TRY_OR_NULL(parallel_for(pool, tasks, copy_rows, &copy, error));
    return copy.result;
}

Status concatenate(const BatchList *batches, ThreadPool *pool, Arena *arena, Batch *out,
                   Error *error)
{
    const uint32_t width = batches->count ? batches->items[0].column_count : 0;
    *out = (Batch){0, width, ARENA_NEW(arena, const Vector *, width, error)};
    NEED(out->columns);
    if (batches->count == 0) return STATUS_OK;
    const JoinedRows *joined = joined_rows_create(batches, arena, error);
    NEED(joined);
    out->row_count = joined->row_count;
    for (uint32_t i = 0; i < width; i++) {
        NEED(out->columns[i] = joined_rows_column(joined, i, pool, arena, error));
    }
    return STATUS_OK;
}

static ALWAYS_INLINE void pick_values(const char *const *values, size_t width, const Place *places,
                                      uint32_t count, char *out)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * width, values[places[i].batch] + places[i].row * width, width);
    }
}

static const Vector *pick_column(const JoinedColumn *column, const Place *places, uint32_t count,
                                 Arena *scratch, Error *error)
{
    Vector *picked = create_like(column, count, scratch, error);
    if (!picked) return NULL;
    const size_t width = type_width(column->type);
    if (width == 4) {
        pick_values(column->values, 4, places, count, picked->values);
    } else if (width == 8) {
        pick_values(column->values, 8, places, count, picked->values);
    } else if (width == 16) {
        pick_values(column->values, 16, places, count, picked->values);
    } else {
        pick_values(column->values, width, places, count, picked->values);
    }
    for (uint32_t i = 0; column->nulls && i < count; i++) {
        const uint8_t *nulls = column->nulls[places[i].batch];
        picked->nulls[i] = nulls ? nulls[places[i].row] : 0;
    }
    return picked;
}

Status joined_rows_pick(const JoinedRows *joined, const uint32_t *rows, uint32_t count,
                        uint32_t width, Arena *scratch, Batch *out, Error *error)
{
    *out = (Batch){count, width, ARENA_ARRAY(scratch, const Vector *, width, error)};
    Place *places = ARENA_ARRAY(scratch, Place, count, error);
    NEED(out->columns && places);
    for (uint32_t i = 0; i < count; i++) {
        places[i] = locate(joined, rows[i]);
    }
    for (uint32_t i = 0; i < width; i++) {
        const JoinedColumn *column = &joined->columns[i];
        NEED(out->columns[i] = column->whole
                                   ? vector_select(column->whole, rows, count, scratch, error)
                                   : pick_column(column, places, count, scratch, error));
    }
    return STATUS_OK;
}
