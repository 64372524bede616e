/* make_interval.c: intervals made from their parts, and the arithmetic of calendar intervals. */
#include "expr/coercion.h"
#include "expr/functions/java_numbers.h"
#include "expr/functions/timespan.h"

#include <math.h>

ROW_KERNEL(make_year_month)
{
    return return_time(call, row, call_integer(call, 0, row) * 12 + call_integer(call, 1, row));
}

/* Of the last three arguments: hours, minutes, and seconds with six digits after the point. */
static Int128 clock_micros(const Call *call, uint32_t row)
{
    const uint32_t hours = call->argument_count - 3;
    const Int128 minutes = call_integer(call, hours, row) * 60 + call_integer(call, hours + 1, row);
    return minutes * MICROS_PER_MINUTE + call_integer(call, hours + 2, row);
}

ROW_KERNEL(make_day_time)
{
    return return_time(
        call, row, (Int128)call_integer(call, 0, row) * MICROS_PER_DAY + clock_micros(call, row));
}

static Status return_calendar(Call *call, uint32_t row, Int128 months, Int128 days, Int128 micros)
{
    const CalendarInterval interval = {(int64_t)micros, (int32_t)days, (int32_t)months};
    if (interval.months != months || interval.days != days || interval.micros != micros) {
        return FAIL(call->error, ERROR_ARITHMETIC_OVERFLOW,
                    "the result is out of the range of an interval");
    }
    ((CalendarInterval *)call->result->values)[row] = interval;
    return STATUS_OK;
}

ROW_KERNEL(make_calendar)
{
    return return_calendar(call, row, call_integer(call, 0, row) * 12 + call_integer(call, 1, row),
                           call_integer(call, 2, row) * 7 + call_integer(call, 3, row),
                           clock_micros(call, row));
}

/* The variant is the TypeId of the result. */
static const Expr *resolve_make_interval(Resolution *call)
{
    ExprContext *context = call->context;
    if (call->function->variant != TYPE_INTERVAL_YEAR_MONTH) {
        const Expr **seconds = &call->arguments[call->count - 1];
        *seconds =
            expr_coerce(context, *seconds, type_decimal(18, 6, context->arena, context->error));
    }
    return resolved(call, type_of((TypeId)call->function->variant));
}

/* The variant is the sign of the last argument; with no other, that is all. */
ROW_KERNEL(add_calendars)
{
    const uint32_t last = call->argument_count - 1;
    const CalendarInterval left = last ? call_calendar(call, 0, row) : (CalendarInterval){0};
    const CalendarInterval right = call_calendar(call, last, row);
    const Int128 sign = call->variant;
    return return_calendar(call, row, left.months + sign * right.months,
                           left.days + sign * right.days, left.micros + sign * right.micros);
}

/* The part of a month is lost, and that of a day becomes microseconds. */
ROW_KERNEL(scale_calendar)
{
    const CalendarInterval interval = call_calendar(call, 0, row);
    const double factor = call_double(call, 1, row);
    const bool divides = call->variant == OPERATOR_DIVIDE;
    if (divides && factor == 0) {
        return FAIL(call->error, ERROR_INTERVAL_DIVIDED_BY_ZERO, "%s is divided by zero",
                    call_show(call, 0, row).text);
    }
    const double months = divides ? interval.months / factor : interval.months * factor;
    const double days = divides ? interval.days / factor : interval.days * factor;
    const double time = (double)interval.micros;
    const double micros = (divides ? time / factor : time * factor) +
                          (double)MICROS_PER_DAY * (days - (double)java_long(days));
    return return_calendar(call, row, java_long(months), java_long(days),
                           java_long(floor(micros + 0.5)));
}

const Expr *resolve_calendar_arithmetic(Resolution *call, Operator operation)
{
    static const ScalarFunction operators[] = {
        [OPERATOR_ADD] = {{"+"}, add_calendars, .variant = 1},
        [OPERATOR_SUBTRACT] = {{"-"}, add_calendars, .variant = -1},
        [OPERATOR_MULTIPLY] = {{"*"}, scale_calendar, .variant = OPERATOR_MULTIPLY},
        [OPERATOR_DIVIDE] = {{"/"}, scale_calendar, .variant = OPERATOR_DIVIDE},
    };
    const Type *interval = type_of(TYPE_INTERVAL_CALENDAR);
    const Type *right = operation >= OPERATOR_MULTIPLY ? type_of(TYPE_DOUBLE) : interval;
    const Type *given = call->arguments[1]->type;
    if (operation == OPERATOR_REMAINDER || !cast_is_implicit(given, right) ||
        (right == interval && given->id == TYPE_STRING)) {
        return refuse_types(call);
    }
    call->arguments[1] = expr_coerce(call->context, call->arguments[1], right);
    return resolved_as(call, &operators[operation], interval);
}

#define CLOCK_PARTS "hours int = 0, minutes int = 0, seconds numeric = 0.000000"
#define ALL_PARTS "years int = 0, months int = 0, weeks int = 0, days int = 0, " CLOCK_PARTS

/* clang-format off */
const ScalarFunction interval_functions[] = {
    {{"make_ym_interval", "years int = 0, months int = 0", "interval year to month",
      "A span of months."}, make_year_month, 0, resolve_make_interval, TYPE_INTERVAL_YEAR_MONTH},
    {{"make_dt_interval", "days int = 0, " CLOCK_PARTS, "interval day to second",
      "A span of time."}, make_day_time, 0, resolve_make_interval, TYPE_INTERVAL_DAY_TIME},
    {{"make_interval", ALL_PARTS, "calendar_interval", "Months, days and time, kept apart."},
     make_calendar, 0, resolve_make_interval, TYPE_INTERVAL_CALENDAR},
    {{"try_make_interval", ALL_PARTS, "calendar_interval", "make_interval, or NULL on overflow."},
     make_calendar, LENIENT, resolve_make_interval, TYPE_INTERVAL_CALENDAR},
    {{"negative", "x calendar_interval", "same", "The opposite."}, add_calendars, .variant = -1},
    {{0}},
};
/* clang-format on */
