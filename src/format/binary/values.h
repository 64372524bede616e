/* values.h: from the values that a file holds to those that its reader wants. */
#ifndef SILT_FORMAT_BINARY_VALUES_H
#define SILT_FORMAT_BINARY_VALUES_H

#include "column/vector.h"

/* The calendars differ only before 1900-01-01 UTC: by days, and by local mean times. */
#define CALENDARS_AGREE_FROM_MICROS INT64_C(-2208988800000000)

/* Whether values stored as `own` may be read as `wanted`. Of nested types, only the kind counts. */
bool type_can_widen(const Type *own, const Type *wanted);

/* Both always fail. */
MUST_CHECK Status refuse_stored_type(const Type *own, const Type *wanted, Error *error);
MUST_CHECK Status value_out_of_range(const Type *type, Error *error);

/* Whether their bytes must change for that. */
bool values_need_widening(const Type *own, const Type *wanted);

/* Fills the values of `out`, which need widening. The order of values is kept. */
MUST_CHECK Status values_widen(const Vector *own, Vector *out, Error *error);

/* Gives a flat vector, whose values under NULLs are 0, a type to which its own can widen. */
MUST_CHECK Status vector_widen(Vector *flat, const Type *wanted, Arena *arena, Error *error);

/* Whether a writer's zone is known by its name alone to be UTC. So is one with no name. */
bool zone_is_utc(Text zone);

/* Spark changed calendars in 3.0, and since then marks a file that has the old one. */
bool spark_wrote_julian(Text version, bool is_marked);

/* Moves dates or timestamps from the calendar that is Julian before 1582 to the same year, month
 * and day of the Gregorian one. `zone` is the writer's, and empty for UTC. */
MUST_CHECK Status values_rebase(Vector *flat, Text zone, Error *error);

/* Reads two's complement. Gives false if the number needs more than 128 bits. */
bool integer_from_big_endian(Text text, Int128 *out);

/* Moves the `dense_count` values at the start of `values` to the rows that are not NULL. The others
 * get `filler`, as an integer of that width. */
void values_spread(void *values, size_t width, uint32_t dense_count, const uint8_t *nulls,
                   uint32_t count, uint32_t filler);

#endif
