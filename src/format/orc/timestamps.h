/* timestamps.h: ORC counts seconds from the start of 2015 on its writer's clocks, then nanoseconds.
 *
 * The result is what those clocks showed, taken as UTC: what Spark reads on a machine in UTC. */
#ifndef SILT_FORMAT_ORC_TIMESTAMPS_H
#define SILT_FORMAT_ORC_TIMESTAMPS_H

#include "base/time_zone.h"

typedef struct {
    const TimeZone *zone;
    int64_t epoch_seconds;
    int32_t standard_offset; /* Today's, which Java takes for all time before 1900. */
} WriterClock;

MUST_CHECK Status writer_clock_load(Text zone, Arena *arena, WriterClock *out, Error *error);

/* Turns `values` from seconds into microseconds since 1970. `nanos` are as they are stored. */
MUST_CHECK Status writer_clock_convert(const WriterClock *clock, int64_t *values,
                                       const int64_t *nanos, uint32_t count, Error *error);

#endif
