#include "column/quoting.h"

void format_json_string(Text text, Buffer *out)
{
    static const char letters[] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                   ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    buffer_append_byte(out, '"');
    size_t written = 0;
    for (size_t i = 0; i < text.length; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        buffer_append_text(out, text_slice(text, written, i));
        written = i + 1;
        if (letters[byte]) {
            buffer_append(out, (char[]){'\\', letters[byte]}, 2);
        } else {
            buffer_printf(out, "\\u%04X", byte);
        }
    }
    if (written < text.length) buffer_append_text(out, text_slice(text, written, text.length));
    buffer_append_byte(out, '"');
}

void format_base64(Text bytes, Buffer *out)
{
    static const char digits[] = BASE64_DIGITS;
    for (size_t start = 0; start < bytes.length; start += 3) {
        const size_t count = MIN(bytes.length - start, 3);
        uint32_t bits = 0;
        memcpy(&bits, bytes.data + start, count);
        bits = __builtin_bswap32(bits);
        for (size_t i = 0; i < 4; i++) {
            buffer_append_byte(out, i <= count ? digits[(bits >> (26 - 6 * i)) & 63] : '=');
        }
    }
}

bool parse_base64(Text text, char *bytes, size_t *length)
{
    static const char digits[] = BASE64_DIGITS;
    size_t count = text.length;
    while (count && text.length - count < 2 && text.data[count - 1] == '=') {
        count--;
    }
    *length = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit) return false;
        bits = bits << 6 | (uint32_t)(digit - digits);
        if (i % 4) bytes[(*length)++] = (char)(bits >> (6 - 2 * (i % 4)));
    }
    return count % 4 != 1;
}
