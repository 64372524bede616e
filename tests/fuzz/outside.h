/* outside.h: what the engine gets in the place of a network, other programs and the zone database.
 */
#ifndef SILT_FUZZ_OUTSIDE_H
#define SILT_FUZZ_OUTSIDE_H

#include "base/text.h"

#define OUTSIDE_ZONE "Fuzz/Zone"

/* The content of that zone's file. */
void outside_set_zone(Text file);

/* The parts of `replies` that follow the one called `name` answer the next requests, one each: a
 * part's name is the status, and its content is headers, an empty line and a body. A request that
 * finds none left fails. */
void outside_set_replies(Text replies, Text name);

#endif
