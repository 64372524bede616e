/* snappy_write.h: writes Snappy's raw format, for 64-bit integers and for text.
 *
 * Integers that no dictionary holds differ in their low bytes and share their high ones. A general
 * compressor finds that out anew at each value, and mispredicts its way through the page. This one
 * looks only for an earlier value with the same high bytes, and is twice as fast. */
#ifndef SILT_FORMAT_BINARY_SNAPPY_WRITE_H
#define SILT_FORMAT_BINARY_SNAPPY_WRITE_H

#include "base/text.h"

/* Any input gives a valid stream; it is small if the input ends in little-endian 64-bit integers.
 * BLOCK_PADDING bytes follow the input, and `output` has snappy_max_compressed_length of it.
 * Gives the stream's size. */
size_t snappy_compress_words(Text input, uint8_t *output);

/* Whether, on a sample, it makes at most 5% more bytes than the library. A sample is too
 * short to fill the table, so a whole page mostly differs less. */
bool snappy_words_suit(Text input);

/* Likewise, but it takes only repeats of six bytes or more. Text comes out within 6% of the
 * library's size, and with so many fewer elements it expands up to twice as fast. */
size_t snappy_compress_text(Text input, uint8_t *output);

#endif
