/* calendar_interval.h: the type INTERVAL, whose months, days and microseconds stay apart. */
#ifndef SILT_COLUMN_CALENDAR_INTERVAL_H
#define SILT_COLUMN_CALENDAR_INTERVAL_H

#include "column/type.h"

/* A value as a vector stores it. */
typedef struct {
    int64_t micros;
    int32_t days;
    int32_t months;
} CalendarInterval;

/* `1 years 2 months 10 days 6.5 seconds` */
void format_calendar_interval(CalendarInterval interval, Buffer *out);

/* A unit as an amount names it. */
typedef struct {
    const char *name;
    IntervalUnit unit;
    int64_t size; /* In months, in days, or in microseconds. */
} IntervalWord;

/* For `week` or `HOURS`; NULL if it names no unit. */
const IntervalWord *find_interval_word(Text word);

typedef struct {
    CalendarInterval sum;
    IntervalUnit first, last; /* The largest and the smallest unit that was named. */
} IntervalAmounts;

/* Reads `[interval] 2 days -3 hours 1.5 seconds`; false for other text, or past the range. */
bool parse_interval_amounts(Text text, IntervalAmounts *out);

#endif
