#include "expr/window_function.h"

#include "expr/construct.h"
#include "expr/evaluator.h"

typedef struct {
    Usage usage;
    WindowKind kind;
    int direction; /* Of a shift. */
} Row;

/* clang-format off */
static const Row rows[] = {
    {{"row_number", "", "int", "The row's place in its partition, from 1."}, WINDOW_ROW_NUMBER},
    {{"rank", "", "int", "The place of the first row that is tied with it."}, WINDOW_RANK},
    {{"dense_rank", "", "int", "A rank that leaves no gaps after ties."}, WINDOW_DENSE_RANK},
    {{"percent_rank", "", "double", "The rank, scaled to run from 0 to 1."}, WINDOW_PERCENT_RANK},
    {{"cume_dist", "", "double", "The share of rows that come before it or are tied with it."},
     WINDOW_CUME_DIST},
    {{"ntile", "tiles int?", "int", "Which of that many equal runs of rows it falls in."},
     WINDOW_NTILE},
    {{"lag", "value any, rows int?, otherwise any?", "same",
      "The value that many rows back, 1 by default."}, WINDOW_SHIFT, -1},
    {{"lead", "value any, rows int?, otherwise any?", "same",
      "The value that many rows ahead, 1 by default."}, WINDOW_SHIFT, 1},
    {{"nth_value", "value any, n int", "same", "The value in the nth row of the frame."},
     WINDOW_NTH_VALUE},
};

static const Usage grouping_usages[] = {
    {"grouping", "key any", "tinyint", "1 where a grouping set leaves that key out, else 0."},
    {"grouping_id", "key any...?", "bigint", "The bits of grouping for all keys, the first highest."},
    {"window", "time datetime, length string, slide string?, offset string?", "struct",
     "The start and end of each span of that length that holds the time."},
    {"session_window", "time datetime, gap any", "struct",
     "In GROUP BY, the start and end of a run of rows with no longer gap between them."},
};
/* clang-format on */

const Usage *window_usage_at(size_t index)
{
    return index < COUNT_OF(rows) ? &rows[index].usage : NULL;
}

const Usage *grouping_usage_at(size_t index)
{
    return index < COUNT_OF(grouping_usages) ? &grouping_usages[index] : NULL;
}

static const Row *find_row(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (name_equal(rows[i].usage.names, name)) return &rows[i];
    }
    return NULL;
}

bool window_function_exists(const char *name)
{
    return find_row(name) != NULL;
}

static Status read_number(ExprContext *context, const Row *row, const Expr *number, int64_t *out)
{
    const Vector *value = NULL;
    if (expr_is_constant(number)) NEED(value = evaluate_constant(context, number));
    if (value && !vector_is_null(value, 0)) {
        *out = (int64_t)vector_integer(value, 0);
        if (*out > 0 || row->kind == WINDOW_SHIFT) return STATUS_OK;
    }
    return FAIL(context->error, ERROR_DATATYPE_MISMATCH, "%s takes a constant number%s",
                row->usage.names, row->kind == WINDOW_SHIFT ? " of rows" : " above 0");
}

static Status resolve_aggregate(ExprContext *context, const char *name, bool ignore_nulls,
                                ExprList *arguments, WindowFunction *out)
{
    const Aggregate *aggregate =
        aggregate_resolve(context, name, arguments->items, arguments->count, ignore_nulls);
    NEED(aggregate);
    *out = (WindowFunction){WINDOW_AGGREGATE, aggregate->type, aggregate};
    *arguments = (ExprList){0};
    for (uint32_t i = 0; i < aggregate->argument_count; i++) {
        TRY(LIST_APPEND(context->arena, context->error, arguments, aggregate->arguments[i]));
    }
    return STATUS_OK;
}

Status window_function_resolve(ExprContext *context, const char *name, bool ignore_nulls,
                               ExprList *arguments, WindowFunction *out)
{
    const Row *row = find_row(name);
    if (!row) return resolve_aggregate(context, name, ignore_nulls, arguments, out);
    const uint32_t count = arguments->count;
    const Expr **cast = usage_apply(context, &row->usage, name, arguments->items, count);
    NEED(cast);
    *out = (WindowFunction){row->kind, usage_result(&row->usage, cast), NULL, 1, ignore_nulls};
    *arguments = (ExprList){0};
    const bool picks_value = row->kind == WINDOW_SHIFT || row->kind == WINDOW_NTH_VALUE;
    if (ignore_nulls && !picks_value) {
        return FAIL(context->error, ERROR_INVALID_SQL_SYNTAX, "%s does not take IGNORE NULLS",
                    name);
    }
    if (count > picks_value) TRY(read_number(context, row, cast[picks_value], &out->number));
    if (!picks_value) return STATUS_OK;

    if (row->kind == WINDOW_SHIFT) out->number *= row->direction;
    const Expr *otherwise = count == 3 ? expr_cast(context, cast[2], out->type, CAST_IMPLICIT)
                                       : expr_null(context, out->type);
    NEED(otherwise);
    TRY(LIST_APPEND(context->arena, context->error, arguments, cast[0]));
    return LIST_APPEND(context->arena, context->error, arguments, otherwise);
}
