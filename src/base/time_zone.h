/* time_zone.h: offsets from UTC, fixed or from the system's time zone database (RFC 8536).
 *
 * A zone never changes, so threads share it. A NULL zone is UTC. */
#ifndef SILT_BASE_TIME_ZONE_H
#define SILT_BASE_TIME_ZONE_H

#include "base/runtime.h"

/* Takes a region such as Europe/Paris, one of Java's abbreviations such as PST, or an offset such
 * as +05:30 or GMT-8. Regions are looked up under $TZDIR, else /usr/share/zoneinfo. */
MUST_CHECK Status time_zone_load(const char *name, Arena *arena, const TimeZone **out,
                                 Error *error);

const char *time_zone_name(const TimeZone *zone);

/* Reads a name that is a fixed offset, as seconds east of UTC, with no allocation. */
bool time_zone_parse_offset(Text name, int32_t *seconds);

/* Seconds east of UTC at an instant. */
int32_t time_zone_offset(const TimeZone *zone, int64_t utc_micros);

/* What the database calls the zone's time at an instant, such as PDT; else the zone's name. */
const char *time_zone_abbreviation(const TimeZone *zone, int64_t utc_micros);

/* What the zone's clocks show at an instant. */
int64_t time_zone_to_local(const TimeZone *zone, int64_t utc_micros);

/* The reverse. A time that the clocks show twice is the earlier one; a time that they skip moves
 * forward by the length of the gap. */
int64_t time_zone_to_utc(const TimeZone *zone, int64_t local_micros);

/* The same, but of two instants, the one with the offset in force at `near_utc_micros`. */
int64_t time_zone_to_utc_near(const TimeZone *zone, int64_t local_micros, int64_t near_utc_micros);

#endif
