/* sequence.c: arrays of evenly spaced integers, dates and timestamps. */
#include "column/calendar_interval.h"
#include "expr/coercion.h"
#include "expr/functions/nested.h"
#include "expr/functions/timespan.h"

/* Months and days move the calendar. Units are microseconds of elapsed time, or plain numbers. */
typedef struct {
    int64_t months, days, units;
} Step;

static Step step_of(const Call *call, uint32_t row)
{
    const bool is_time = type_is_datetime(call_type(call, 0));
    if (call->argument_count == 2) {
        const int sign = call_integer(call, 0, row) <= call_integer(call, 1, row) ? 1 : -1;
        return is_time ? (Step){.days = sign} : (Step){.units = sign};
    }
    if (call_type(call, 2)->id == TYPE_INTERVAL_CALENDAR) {
        const CalendarInterval *interval = CALL_VALUE(CalendarInterval, call, 2, row);
        return (Step){interval->months, interval->days, interval->micros};
    }
    const int64_t step = call_integer(call, 2, row);
    if (!is_time) return (Step){.units = step};
    if (call_type(call, 2)->id == TYPE_INTERVAL_YEAR_MONTH) return (Step){.months = step};
    return (Step){.days = step / MICROS_PER_DAY, .units = step % MICROS_PER_DAY};
}

/* A date counts as its midnight. */
static Int128 bound_of(const Call *call, uint32_t argument, uint32_t row)
{
    const Int128 value = call_integer(call, argument, row);
    return call_type(call, argument)->id == TYPE_DATE ? value * MICROS_PER_DAY : value;
}

/* Each element is reckoned from the start, so a short month does not shorten those after it. */
static Int128 element_at(const TimeZone *zone, Int128 start, Step step, int64_t index)
{
    if (step.months || step.days) {
        const Int128 local = zone ? time_zone_to_local(zone, (int64_t)start) : start;
        const int64_t day = (int64_t)(local / MICROS_PER_DAY) - (local % MICROS_PER_DAY < 0);
        const int64_t moved = days_add_months(day, step.months * index) + step.days * index;
        const Int128 shifted = local + (Int128)(moved - day) * MICROS_PER_DAY;
        const bool is_zoned = zone && shifted == (int64_t)shifted;
        start = is_zoned ? time_zone_to_utc_near(zone, (int64_t)shifted, (int64_t)start) : shifted;
    }
    return start + (Int128)step.units * index;
}

LIST_KERNEL(sequence)
{
    enum { SHORTEST_MONTH = 28 };
    const bool is_date = call_type(call, 0)->id == TYPE_DATE;
    const Int128 start = bound_of(call, 0, row), stop = bound_of(call, 1, row);
    const Step step = step_of(call, row);
    const Int128 stride =
        ((Int128)step.months * SHORTEST_MONTH + step.days) * MICROS_PER_DAY + step.units;
    if (start == stop && stride == 0) {
        return builder_append_range(children[0], call->arguments[0], row, 1, call->error);
    }
    if (stride == 0 || (stride > 0 ? start > stop : start < stop)) {
        return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE,
                    "a sequence from %s never gets to %s in steps of %s",
                    call_show(call, 0, row).text, call_show(call, 1, row).text,
                    call_show(call, 2, row).text);
    }
    if (is_date && !step.months && !step.days) {
        return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE,
                    "the step of a sequence of dates must be a day or more");
    }
    const Int128 most = (stop - start) / stride + 1;
    TRY(check_list_length(call, most));
    const TimeZone *zone = call_zone(call, 0);
    for (int64_t index = 0;; index++) {
        Int128 value = element_at(zone, start, step, index);
        if (stride > 0 ? value > stop : value < stop) return STATUS_OK;
        /* Parts of a step that pull against each other can keep it from ever getting there. */
        if (index > 2 * most + 2) return check_list_length(call, INT64_MAX);
        if (is_date) value = value / MICROS_PER_DAY - (value % MICROS_PER_DAY < 0);
        TRY(builder_append_integer(children[0], value, call->error));
    }
}

static const Expr *resolve_sequence(Resolution *call)
{
    const bool has_interval = call->count == 3 && type_is_any_interval(call->arguments[2]->type);
    const Type *type = expr_unify(call->context, "the arguments of sequence", call->arguments,
                                  call->count - has_interval, UNIFY_VALUES);
    if (!type) return NULL;
    const bool fits = type_is_datetime(type) ? has_interval || call->count == 2
                                             : type_is_integer(type) && !has_interval;
    return fits ? resolved_array(call, type) : refuse_types(call);
}

/* clang-format off */
const ScalarFunction sequence_functions[] = {
    {{"sequence", "start any, stop any, step any?", "array",
      "The integers, dates or timestamps from start to stop, 1 or a day apart by default."},
     sequence, 0, resolve_sequence},
    {{0}},
};
/* clang-format on */
