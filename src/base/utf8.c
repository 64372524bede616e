#include "base/utf8.h"

#include <utf8proc.h>

size_t utf8_character_length(Text text)
{
    utf8proc_int32_t code_point;
    const utf8proc_ssize_t length =
        utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.length, &code_point);
    return length > 0 ? (size_t)length : 0;
}

bool is_valid_utf8(Text text)
{
    if (is_ascii(text)) return true;
    for (size_t at = 0; at < text.length;) {
        const size_t length = utf8_character_length(text_slice(text, at, text.length));
        if (length == 0) return false;
        at += length;
    }
    return true;
}
