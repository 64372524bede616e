#include "format/orc/timestamps.h"

#include "base/calendar.h"
#include "format/binary/values.h"

static int64_t micros_at(int32_t year, int32_t month)
{
    return days_from_civil((CivilDate){year, month, 1}) * MICROS_PER_DAY;
}

Status writer_clock_load(Text zone, Arena *arena, WriterClock *out, Error *error)
{
    *out = (WriterClock){0};
    if (!zone_is_utc(zone)) {
        const char *name = arena_text(arena, zone, error);
        NEED(name);
        TRY(time_zone_load(name, arena, &out->zone, error));
    }
    out->epoch_seconds = time_zone_to_utc(out->zone, micros_at(2015, 1)) / MICROS_PER_SECOND;
    out->standard_offset = MIN(time_zone_offset(out->zone, micros_at(2100, 1)),
                               time_zone_offset(out->zone, micros_at(2100, 7)));
    return STATUS_OK;
}

Status writer_clock_convert(const WriterClock *clock, int64_t *values, const int64_t *nanos,
                            uint32_t count, Error *error)
{
    /* The three low bits count the zeros that were dropped, less one. */
    static const int32_t factors[] = {1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    bool overflow = false;
    for (uint32_t i = 0; i < count; i++) {
        /* Some writers give a time before 1970 negative nanoseconds. */
        const int64_t fraction = (int64_t)(int32_t)(nanos[i] >> 3) * factors[nanos[i] & 7];
        Int128 seconds = (Int128)values[i] + clock->epoch_seconds;
        /* The others divide milliseconds by 1,000, which rounds toward 0. */
        seconds -= seconds < 0 && fraction > 999999;
        Int128 micros = seconds * MICROS_PER_SECOND + floor_divide(fraction, 1000);
        if (clock->zone) {
            micros += MICROS_PER_SECOND * (micros < CALENDARS_AGREE_FROM_MICROS
                                               ? clock->standard_offset
                                               : time_zone_offset(clock->zone, (int64_t)micros));
        }
        values[i] = (int64_t)micros;
        overflow |= values[i] != micros;
    }
    return overflow ? value_out_of_range(type_of(TYPE_TIMESTAMP), error) : STATUS_OK;
}
