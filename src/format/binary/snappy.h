/* snappy.h: decodes Snappy's raw format.
 *
 * Most of a scan's time goes here. A page of numbers or short strings is a stream of elements of a
 * few bytes each, on which this loop is 1.5 to 2 times as fast as Debian 12's libsnappy: pages are
 * padded, so it moves every short element as one block, with no branch on its kind. */
#ifndef SILT_FORMAT_BINARY_SNAPPY_H
#define SILT_FORMAT_BINARY_SNAPPY_H

#include "base/text.h"

/* Gives false unless `input` expands to exactly `size` bytes. BLOCK_PADDING bytes follow both. */
bool snappy_expand(Text input, uint8_t *output, size_t size);

#endif
