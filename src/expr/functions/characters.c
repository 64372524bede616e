#include "expr/functions/characters.h"

#include <stdlib.h>
#include <utf8proc.h>

/* memmem is linear on any input but slower on most, so it takes over once false starts
 * cost more than the text that was passed. */
enum { MOST_FALSE_STARTS = 32 };

static bool occurs_at(Text text, size_t at, Text wanted)
{
    return text.data[at] == wanted.data[0] &&
           memcmp(text.data + at, wanted.data, wanted.length) == 0;
}

static size_t find_by_library(Text text, size_t start, Text wanted)
{
    const char *found = memmem(text.data + start, text.length - start, wanted.data, wanted.length);
    return found ? (size_t)(found - text.data) : NOT_FOUND;
}

size_t find_text(Text text, size_t start, Text wanted)
{
    if (wanted.length == 0) return start;
    if (text.length - start < wanted.length) return NOT_FOUND;
    if (wanted.length == 1) return find_by_library(text, start, wanted);
    const size_t last = wanted.length - 1, end = text.length - last;
    if (end - start < 8) {
        for (size_t at = start; at < end; at++) {
            if (occurs_at(text, at, wanted)) return at;
        }
        return NOT_FOUND;
    }
    /* Twice eight places at a time, by their first and last bytes. The final ones may overlap. */
    typedef uint64_t Pair __attribute__((vector_size(16)));
    for (size_t next = start, misses = 0; next < end; next += 16) {
        if (misses > MOST_FALSE_STARTS + (next - start) / MAX(wanted.length, 8))
            return find_by_library(text, next, wanted);
        const size_t places[] = {MIN(next, end - 8), MIN(next + 8, end - 8)};
        const char *one = text.data + places[0], *other = text.data + places[1];
        const Bytes firsts = (Bytes)(Pair){load_uint64(one), load_uint64(other)};
        const Bytes lasts = (Bytes)(Pair){load_uint64(one + last), load_uint64(other + last)};
        uint32_t candidates =
            flag_bits((firsts == (uint8_t)wanted.data[0]) & (lasts == (uint8_t)wanted.data[last]));
        for (; candidates; candidates &= candidates - 1) {
            const size_t bit = (size_t)__builtin_ctz(candidates),
                         candidate = places[bit / 8] + bit % 8;
            if (occurs_at(text, candidate, wanted)) return candidate;
            misses++;
        }
    }
    return NOT_FOUND;
}

int32_t decode_character(Text character)
{
    int32_t point;
    const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)character.data,
                                                   (utf8proc_ssize_t)character.length, &point);
    return size == (utf8proc_ssize_t)character.length ? point : -1;
}

void append_code_point(Buffer *out, int32_t point)
{
    uint8_t bytes[4];
    buffer_append(out, bytes, (size_t)utf8proc_encode_char(point, bytes));
}

static bool is_cased(Text character)
{
    const int32_t point = decode_character(character);
    return point > 0 && utf8proc_toupper(point) != utf8proc_tolower(point);
}

/* utf8proc maps one character to one. The few that become several are handled around it. */
void append_in_case(Buffer *out, Text text, size_t at, LetterCase wanted)
{
    enum { DOTTED_CAPITAL_I = 0x130, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };
    const Text character = character_at(text, at);
    const int32_t point = decode_character(character);
    const size_t end = at + character.length;
    if (point < 0) {
        buffer_append_text(out, character);
    } else if (wanted != CASE_LOWER) {
        /* A small letter folds to what its capitals spell: the sharp s to ss. */
        int32_t folded[4] = {point};
        utf8proc_ssize_t count = 1;
        if (utf8proc_category(point) == UTF8PROC_CATEGORY_LL) {
            count =
                utf8proc_decompose_char(point, folded, COUNT_OF(folded), UTF8PROC_CASEFOLD, NULL);
        }
        if (count <= 1) folded[0] = point;
        for (utf8proc_ssize_t i = 0; i < MAX(count, 1); i++) {
            append_code_point(out, wanted == CASE_UPPER ? utf8proc_toupper(folded[i])
                                   : i == 0             ? utf8proc_totitle(folded[i])
                                                        : folded[i]);
        }
    } else if (point == DOTTED_CAPITAL_I) {
        buffer_print(out, "i\xcc\x87");
    } else if (point == CAPITAL_SIGMA && at > 0 &&
               is_cased(character_at(text, previous_character(text, at))) &&
               !(end < text.length && is_cased(character_at(text, end)))) {
        append_code_point(out, FINAL_SIGMA);
    } else {
        append_code_point(out, utf8proc_tolower(point));
    }
}

/* The bytes of the character that starts the text; negative for those of a damaged one, which are
 * as many as could still have begun a character (Unicode, 3.9: maximal subparts). */
static int measure_character(Text text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4) return -1;
    const int size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    const int least = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
    const int most = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;
    if (text.length < 2 || bytes[1] < least || bytes[1] > most) return -1;
    for (int i = 2; i < size; i++) {
        if ((size_t)i == text.length || !is_continuation(text.data[i])) return -i;
    }
    return size;
}

void append_valid_utf8(Buffer *out, Text text)
{
    for (size_t at = 0; at < text.length;) {
        const int size = measure_character(text_slice(text, at, text.length));
        if (size < 0) {
            append_code_point(out, REPLACEMENT_CHARACTER);
        } else {
            buffer_append(out, text.data + at, (size_t)size);
        }
        at += (size_t)abs(size);
    }
}
