/* utf8.h: whether bytes are text. */
#ifndef SILT_BASE_UTF8_H
#define SILT_BASE_UTF8_H

#include "base/text.h"
#include "base/words.h"

static inline bool is_ascii(Text text)
{
    uint64_t bits = 0;
    if (text.length < 8) {
        for (size_t at = 0; at < text.length; at++)
            bits |= (uint8_t)text.data[at];
    } else {
        bits = load_uint64(text.data + text.length - 8);
        for (size_t at = 0; at + 8 < text.length; at += 8)
            bits |= load_uint64(text.data + at);
    }
    return (bits & EACH_BYTE(0x80)) == 0;
}

/* The bytes of the character that `text` begins with, or 0 if it begins with none. */
size_t utf8_character_length(Text text);

bool is_valid_utf8(Text text);

#endif
