/* lzo.h: decodes LZO1X. The system's library for it is under the GPL. */
#ifndef SILT_FORMAT_BINARY_LZO_H
#define SILT_FORMAT_BINARY_LZO_H

#include "base/text.h"

/* `*size` is the room at `output`. It becomes the number of bytes there, unless this gives false
 * because the input is invalid or the room too small. */
bool lzo_expand(Text input, uint8_t *output, size_t *size);

#endif
