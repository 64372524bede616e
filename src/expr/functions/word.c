/* word.c: functions that compare, check and disguise words. */
#include "expr/function.h"
#include "expr/functions/characters.h"

#include <utf8proc.h>

/* Distances over `most` are not told apart, so only cells that near the diagonal are computed.
 * `points` and `costs` have room for a number per byte of `left`, and one more. */
static int64_t edit_distance(Text left, Text right, int32_t most, int32_t *points, int32_t *costs)
{
    int64_t count = 0;
    for (size_t at = 0; at < left.length; at = next_character(left, at))
        points[count++] = decode_character(character_at(left, at));
    for (int64_t i = 0; i <= count; i++)
        costs[i] = (int32_t)i;
    int64_t done = 0;
    for (size_t at = 0; at < right.length; at = next_character(right, at)) {
        const int32_t point = decode_character(character_at(right, at));
        done++;
        const int64_t first = MAX(done - most, 1), last = MIN(done + most, count);
        if (first > count + 1) return INT64_MAX;
        int32_t diagonal = costs[first - 1];
        costs[first - 1] = (int32_t)done;
        for (int64_t i = first; i <= last; i++) {
            const int32_t above = costs[i];
            costs[i] = MIN(diagonal + (points[i - 1] != point), MIN(above, costs[i - 1]) + 1);
            diagonal = above;
        }
    }
    return count - done > most ? INT64_MAX : costs[count];
}

ROW_KERNEL(levenshtein)
{
    const Text left = call_text(call, 0, row);
    const int32_t most = (int32_t)call_integer_or(call, 2, row, INT32_MAX);
    if (most < 0) return return_integer(call, row, -1);
    TRY(runtime_check_canceled(call->runtime, call->error));
    int32_t *points = (int32_t *)buffer_reserve(call->text, 2 * (left.length + 1) * sizeof *points);
    if (!points) return buffer_check(call->text, call->error);
    const int64_t distance =
        edit_distance(left, call_text(call, 1, row), most, points, points + left.length + 1);
    return return_integer(call, row, distance > most ? -1 : distance);
}

/* 0 to 25 for a letter of ASCII, else -1. */
static int letter_number(char byte)
{
    const int value = digit_value(byte);
    return value >= 10 && value < DIGIT_LIMIT ? value - 10 : -1;
}

ROW_KERNEL(soundex)
{
    /* A vowel, 0, parts two consonants of one code. H and W do not. */
    static const char codes[] = "0123012-02245501262301-202";
    const Text text = call_text(call, 0, row);
    if (text.length == 0 || letter_number(text.data[0]) < 0) return return_view(call, row, text);
    char result[] = {(char)('A' + letter_number(text.data[0])), '0', '0', '0'};
    char previous = codes[letter_number(text.data[0])];
    for (size_t at = 1, length = 1; at < text.length && length < sizeof result; at++) {
        const int letter = letter_number(text.data[at]);
        const char code = (char)(letter < 0 ? '0' : codes[letter]);
        if (code == '-') continue;
        if (code != '0' && code != previous) result[length++] = code;
        previous = code;
    }
    buffer_append(call->text, result, sizeof result);
    return return_written(call, row);
}

ROW_KERNEL(luhn_check)
{
    const Text digits = call_text(call, 0, row);
    int64_t sum = 0;
    for (size_t at = 0; at < digits.length; at++) {
        int digit = digit_value(digits.data[at]);
        if (digit >= 10) return return_integer(call, row, false);
        if ((digits.length - at) % 2 == 0) digit *= 2;
        sum += digit % 10 + digit / 10;
    }
    return return_integer(call, row, digits.length && sum % 10 == 0);
}

enum { MASK_UPPER = 1, MASK_LOWER, MASK_DIGIT, MASK_OTHER };

/* The argument that replaces a character. */
static uint32_t mask_argument(int32_t point)
{
    const utf8proc_category_t category = utf8proc_category(point);
    if (point > UINT16_MAX) return MASK_OTHER;
    if (category == UTF8PROC_CATEGORY_LU) return MASK_UPPER;
    if (category == UTF8PROC_CATEGORY_LL) return MASK_LOWER;
    return category == UTF8PROC_CATEGORY_ND ? MASK_DIGIT : MASK_OTHER;
}

ROW_KERNEL(mask)
{
    if (call_is_null(call, 0, row)) return return_null(call, row);
    const Text text = call_text(call, 0, row);
    for (size_t at = 0; at < text.length; at = next_character(text, at)) {
        const int32_t point = decode_character(character_at(text, at));
        const uint32_t argument = mask_argument(point);
        if (call_is_null(call, argument, row)) {
            buffer_append_text(call->text, character_at(text, at));
            continue;
        }
        /* Spark masks each unit of UTF-16. */
        for (int units = point > UINT16_MAX ? 2 : 1; units > 0; units--)
            buffer_append_text(call->text, call_text(call, argument, row));
    }
    return return_written(call, row);
}

static const Expr *resolve_mask(Resolution *call)
{
    for (uint32_t i = MASK_UPPER; i <= MASK_OTHER; i++) {
        const Vector *given = constant_argument(call, i);
        if (!given) return NULL;
        if (vector_is_null(given, 0) || count_characters(vector_text(given, 0)) == 1) continue;
        return REFUSE(call->context, ERROR_DATATYPE_MISMATCH,
                      "argument %u of mask must be one character", i + 1);
    }
    return resolved(call, type_of(TYPE_STRING));
}

ROW_KERNEL(quote)
{
    const Text text = call_text(call, 0, row);
    buffer_append_byte(call->text, '\'');
    for (size_t at = 0; at < text.length; at++) {
        if (text.data[at] == '\'') buffer_append_byte(call->text, '\\');
        buffer_append_byte(call->text, text.data[at]);
    }
    buffer_append_byte(call->text, '\'');
    return return_written(call, row);
}

/* clang-format off */
const ScalarFunction word_functions[] = {
    {{"levenshtein", "left string, right string, most int?", "int",
      "The edits that turn one into the other, or -1 if they are too many."}, levenshtein, SAFE},
    {{"soundex", "text string", "string", "The Soundex code of an English name."}, soundex, SAFE},
    {{"luhn_check", "digits string", "boolean", "Whether the last is the Luhn check digit."},
     luhn_check, SAFE},
    {{"mask", "str string, upperChar string = 'X', lowerChar string = 'x', digitChar string = 'n', "
      "otherChar string = NULL", "string",
      "Replaces each kind of character; NULL keeps it. Takes arguments by name."},
     mask, TAKES_NULLS | TAKES_NAMES | CASTS_NOTHING | SAFE, resolve_mask},
    {{"quote", "text string", "string", "In single quotes, with a backslash before its own."},
     quote, SAFE},
    {{0}},
};
/* clang-format on */
