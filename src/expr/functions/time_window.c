/* time_window.c: the spans of time that `window` puts a row in. */
#include "base/calendar.h"
#include "column/calendar_interval.h"
#include "expr/functions/nested.h"

/* The latest comes first, as in Spark. */
LIST_KERNEL(time_windows)
{
    const int64_t time = call_integer(call, 0, row);
    const int64_t length = call_integer(call, 1, row);
    const int64_t slide = call_integer(call, 2, row);
    TRY(check_list_length(call, length / slide));
    const Int128 past = (((Int128)time - call_integer(call, 3, row)) % slide + slide) % slide;
    for (Int128 start = time - past; start + length > time; start -= slide) {
        if (start < INT64_MIN || start + length > INT64_MAX)
            return FAIL(call->error, ERROR_ARITHMETIC_OVERFLOW, "a window reaches past all time");
        TRY(builder_append_integer(children[0]->children[0], start, call->error));
        TRY(builder_append_integer(children[0]->children[1], start + length, call->error));
        TRY(builder_close_row(children[0], call->error));
    }
    return STATUS_OK;
}

static Status read_duration(Resolution *call, uint32_t argument, int64_t *out)
{
    Error *error = call->context->error;
    const Vector *value = constant_argument(call, argument);
    NEED(value);
    IntervalAmounts amounts;
    if (vector_is_null(value, 0) || !parse_interval_amounts(vector_text(value, 0), &amounts)) {
        return FAIL(error, ERROR_CANNOT_PARSE_INTERVAL,
                    "window takes lengths such as '10 minutes'");
    }
    const Int128 micros = (Int128)amounts.sum.days * MICROS_PER_DAY + amounts.sum.micros;
    if (amounts.sum.months || micros != (int64_t)micros) {
        return FAIL(error, ERROR_INVALID_PARAMETER_VALUE,
                    "a window has a fixed length, so it cannot be measured in months or years");
    }
    *out = (int64_t)micros;
    return STATUS_OK;
}

static const Type *window_type(ExprContext *context, const Type *time)
{
    const Field fields[] = {{"start", time}, {"end", time}};
    const Field *kept = arena_copy(context->arena, fields, sizeof fields, context->error);
    return kept ? type_nested(TYPE_STRUCT, kept, 2, context->arena, context->error) : NULL;
}

static const Expr *resolve_time_windows(Resolution *call)
{
    enum { LENGTH, SLIDE, OFFSET, DURATION_COUNT };
    ExprContext *context = call->context;
    int64_t durations[DURATION_COUNT] = {0};
    for (uint32_t i = 1; i < call->count; i++) {
        TRY_OR_NULL(read_duration(call, i, &durations[i - 1]));
    }
    if (call->count == 2) durations[SLIDE] = durations[LENGTH];
    if (durations[SLIDE] <= 0 || durations[SLIDE] > durations[LENGTH] ||
        durations[OFFSET] >= durations[SLIDE] || durations[OFFSET] <= -durations[SLIDE]) {
        return REFUSE(context, ERROR_DATATYPE_MISMATCH,
                      "a window's slide must be above 0, longer than its offset, and no longer "
                      "than the window");
    }
    const Expr *time = call->arguments[0];
    if (time->type->id == TYPE_DATE)
        time = expr_cast(context, time, type_of(TYPE_TIMESTAMP), CAST_IMPLICIT);
    call->count = 1 + DURATION_COUNT;
    call->arguments = ARENA_NEW(context->arena, const Expr *, call->count, context->error);
    if (!time || !call->arguments) return NULL;
    call->arguments[0] = time;
    for (int i = 0; i < DURATION_COUNT; i++) {
        call->arguments[1 + i] = expr_integer(context, type_of(TYPE_BIGINT), durations[i]);
    }
    return resolved_array(call, window_type(context, time->type));
}

static const Expr *resolve_window_time(Resolution *call)
{
    ExprContext *context = call->context;
    const Type *type = call->arguments[0]->type;
    if (type->id != TYPE_STRUCT || type_find_field(type, "end") != 1 ||
        !type_is_timestamp(type->fields[1].type)) {
        return refuse_types(call);
    }
    const Expr *instant = expr_integer(context, type_of(TYPE_INTERVAL_DAY_TIME), 1);
    return expr_call(context, "-", EXPRS(expr_field(context, call->arguments[0], 1), instant));
}

/* clang-format off */
const ScalarFunction time_window_functions[] = {
    {{"time_windows", "time datetime, length string, slide string?, offset string?", "array"},
     time_windows, 0, resolve_time_windows},
    {{"window_time", "window any", "timestamp", "The last microsecond of a window."},
     NULL, 0, resolve_window_time},
    {{0}},
};
/* clang-format on */
