/* characters.h: steps through UTF-8 text.
 *
 * A character is a byte and the continuation bytes after it, so damaged text is still cut only
 * inside its bounds. */
#ifndef SILT_EXPR_FUNCTIONS_CHARACTERS_H
#define SILT_EXPR_FUNCTIONS_CHARACTERS_H

#include "base/buffer.h"
#include "base/utf8.h"

static inline bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Where the character at the offset `at` ends. */
static inline size_t next_character(Text text, size_t at)
{
    for (at++; at < text.length && is_continuation(text.data[at]);)
        at++;
    return at;
}

/* Where the character that ends at `at` starts. */
static inline size_t previous_character(Text text, size_t at)
{
    for (at--; at > 0 && is_continuation(text.data[at]);)
        at--;
    return at;
}

static inline Text character_at(Text text, size_t at)
{
    return text_slice(text, at, next_character(text, at));
}

/* The offset `count` characters after `at`, or the end. */
static inline size_t skip_characters(Text text, size_t at, int64_t count)
{
    for (; count > 0 && at < text.length; count--)
        at = next_character(text, at);
    return at;
}

static inline int64_t count_characters(Text text)
{
    if (is_ascii(text)) return (int64_t)text.length;
    int64_t count = 1;
    for (size_t at = 1; at < text.length; at++)
        count += !is_continuation(text.data[at]);
    return count;
}

static inline bool is_white_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* After 0 to 9, the letters are digits too. */
enum { DIGIT_LIMIT = 36 };

/* DIGIT_LIMIT for a byte that is none. */
static inline int digit_value(char byte)
{
    if (byte >= '0' && byte <= '9') return byte - '0';
    return (unsigned)((byte | 0x20) - 'a') < 26 ? (byte | 0x20) - 'a' + 10 : DIGIT_LIMIT;
}

static inline char digit_character(int value)
{
    return (char)(value < 10 ? '0' + value : 'A' + value - 10);
}

static inline void append_hex_byte(Buffer *out, char byte)
{
    buffer_append(out, (char[]){digit_character((uint8_t)byte >> 4), digit_character(byte & 15)},
                  2);
}

enum { REPLACEMENT_CHARACTER = 0xfffd };

/* Gives -1 for bytes that are no character. */
int32_t decode_character(Text character);
void append_code_point(Buffer *out, int32_t point);

/* With REPLACEMENT_CHARACTER for each piece that is not UTF-8. */
void append_valid_utf8(Buffer *out, Text text);

typedef enum { CASE_LOWER, CASE_UPPER, CASE_TITLE } LetterCase;

/* Appends the character at `at`, whose neighbours may bear on its case. */
void append_in_case(Buffer *out, Text text, size_t at, LetterCase wanted);

#define NOT_FOUND SIZE_MAX

/* The first offset of `wanted` from `start` on, or NOT_FOUND. */
size_t find_text(Text text, size_t start, Text wanted);

#endif
