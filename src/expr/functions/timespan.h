/* timespan.h: arithmetic on dates, timestamps and intervals. */
#ifndef SILT_EXPR_FUNCTIONS_TIMESPAN_H
#define SILT_EXPR_FUNCTIONS_TIMESPAN_H

#include "base/calendar.h"
#include "base/time_zone.h"
#include "column/calendar_interval.h"
#include "expr/function.h"

/* For an operator with such an operand. Intervals add as integers, with the call's own kernel. */
MUST_CHECK const Expr *resolve_time_arithmetic(Resolution *call, Operator operation);

/* The same where a calendar interval stands on the left. */
MUST_CHECK const Expr *resolve_calendar_arithmetic(Resolution *call, Operator operation);

static inline CalendarInterval call_calendar(const Call *call, uint32_t argument, uint32_t row)
{
    return *CALL_VALUE(CalendarInterval, call, argument, row);
}

/* The zone in which an argument is read: none but for a TIMESTAMP. */
static inline const TimeZone *call_zone(const Call *call, uint32_t argument)
{
    return call_type(call, argument)->id == TYPE_TIMESTAMP ? call->runtime->time_zone : NULL;
}

/* What the clocks show at a timestamp of either kind. */
static inline int64_t call_local_micros(const Call *call, uint32_t argument, uint32_t row)
{
    const TimeZone *zone = call_zone(call, argument);
    const int64_t micros = *CALL_VALUE(int64_t, call, argument, row);
    return zone ? time_zone_to_local(zone, micros) : micros;
}

/* For a result that is a date, a timestamp or an interval; fails if it does not fit. */
MUST_CHECK Status return_time(Call *call, uint32_t row, Int128 value);

#endif
