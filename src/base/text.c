#include "base/text.h"

#include "base/hash.h"

#include <utf8proc.h>

int text_compare(Text left, Text right)
{
    size_t shared = MIN(left.length, right.length);
    int order = shared ? memcmp(left.data, right.data, shared) : 0;
    if (order) return order;
    return (left.length > right.length) - (left.length < right.length);
}

bool text_starts_with(Text text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.length >= length && text_is((Text){text.data, length}, prefix);
}

bool text_ends_with(Text text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (length == 0) return true;
    return text.length >= length && memcmp(text.data + text.length - length, suffix, length) == 0;
}

Text text_trim(Text text)
{
    while (text.length && (uint8_t)text.data[0] <= ' ') {
        text = text_slice(text, 1, text.length);
    }
    while (text.length && (uint8_t)text.data[text.length - 1] <= ' ') {
        text.length--;
    }
    return text;
}

/* Consumes one character and gives its lower case. A stray byte stands for itself. */
static int32_t take_folded(Text *text)
{
    const uint8_t first = (uint8_t)text->data[0];
    int32_t character = first >= 'A' && first <= 'Z' ? first + ('a' - 'A') : first;
    utf8proc_ssize_t length = 1;
    if (first >= 0x80) {
        length = utf8proc_iterate((const uint8_t *)text->data, (utf8proc_ssize_t)text->length,
                                  &character);
        character = length > 0 ? utf8proc_tolower(character) : -first;
    }
    *text = text_slice(*text, (size_t)MAX(length, 1), text->length);
    return character;
}

bool text_equal_folded(Text left, Text right)
{
    while (left.length && right.length) {
        if (take_folded(&left) != take_folded(&right)) return false;
    }
    return left.length == right.length;
}

bool name_equal(const char *left, const char *right)
{
    /* Most names differ early, in ASCII, and this tells so without measuring them. */
    for (; *left == *right && (uint8_t)*left < 0x80; left++, right++) {
        if (*left == '\0') return true;
    }
    if ((uint8_t)(*left | *right) < 0x80 && (*left | 0x20) != (*right | 0x20)) return false;
    return text_equal_folded(text_of(left), text_of(right));
}

uint32_t name_hash(const char *name)
{
    uint64_t hash = 0;
    for (Text rest = text_of(name); rest.length;) {
        hash = hash_mix(hash, (uint64_t)take_folded(&rest));
    }
    return (uint32_t)(hash >> 32);
}

bool parse_byte_size(Text text, uint64_t *out)
{
    static const char *const units[][3] = {{"", "b", "b"},
                                           {"k", "kb", "kib"},
                                           {"m", "mb", "mib"},
                                           {"g", "gb", "gib"},
                                           {"t", "tb", "tib"}};
    text = text_trim(text);
    double number = 0;
    double divisor = 0; /* 0 before the point. */
    size_t length = 0;
    for (; length < text.length; length++) {
        const char byte = text.data[length];
        if (byte == '.' && length > 0 && divisor == 0) {
            divisor = 1;
        } else if (byte >= '0' && byte <= '9') {
            number = 10 * number + (byte - '0');
            divisor *= 10;
        } else {
            break;
        }
    }
    const Text unit = text_trim(text_slice(text, length, text.length));
    for (size_t i = 0; length > 0 && i < COUNT_OF(units) * 3; i++) {
        if (!text_equal_folded(unit, text_of(units[i / 3][i % 3]))) continue;
        const double size = number / MAX(divisor, 1) * (double)(UINT64_C(1) << (10 * (i / 3)));
        if (!(size < 0x1p62)) return false;
        *out = (uint64_t)size;
        return true;
    }
    return false;
}

enum { COMPARED_LETTERS = 64 };

static size_t fold_name(const char *name, int32_t letters[COMPARED_LETTERS])
{
    Text rest = text_of(name);
    size_t count = 0;
    while (rest.length && count < COMPARED_LETTERS) {
        letters[count++] = take_folded(&rest);
    }
    return count;
}

/* Insertions, deletions, replacements and swaps of neighbours count as one edit each. */
static size_t edit_distance(const char *left_name, const char *right_name)
{
    int32_t left[COMPARED_LETTERS];
    int32_t right[COMPARED_LETTERS];
    const size_t left_count = fold_name(left_name, left);
    const size_t right_count = fold_name(right_name, right);
    uint8_t edits[COMPARED_LETTERS + 1][COMPARED_LETTERS + 1];
    for (size_t i = 0; i <= left_count; i++) {
        for (size_t j = 0; j <= right_count; j++) {
            int best = (int)MAX(i, j);
            if (i && j) {
                best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
                best = MIN(best, edits[i - 1][j - 1] + (left[i - 1] != right[j - 1]));
            }
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
                best = MIN(best, edits[i - 2][j - 2] + 1);
            }
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[left_count][right_count];
}

void nearest_name_offer(NearestName *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->wanted, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

void nearest_name_hint(const NearestName *nearest, Error *error)
{
    if (nearest->best && nearest->distance <= (strlen(nearest->wanted) + 1) / 2) {
        error_hint(error, "Did you mean `%s`?", nearest->best);
    }
}
