/* format_number.c: numbers by the patterns of Java's DecimalFormat, such as `$#,##0.00;(#)`. */
#include "column/value_text.h"
#include "expr/function.h"
#include "expr/functions/digits.h"

#include <math.h>
#include <stdio.h>

/* A double has no digit past this many places. */
enum { MOST_PLACES_OF_DOUBLE = 340 };

typedef struct {
    Text prefix, suffix;
} Affixes;

typedef struct {
    Affixes positive, negative;
    DigitLayout layout;
    int64_t most_whole, most_places;
    int exponent_digits; /* 0 for plain notation. */
    int shift;           /* 2 for a percentage. */
} NumberPattern;

static const NumberPattern grouped = {.negative.prefix = {"-", 1},
                                      .layout = {.least_whole = 1, .group = 3}};

/* Reads the text before or after the digits. `data` is NULL after an error. */
static Text read_affix(const char **at, bool is_prefix, int *shift, Arena *arena, Error *error)
{
    Buffer text = {.memory = arena->memory};
    for (bool quoted = false; **at; ++*at) {
        const char byte = **at;
        if (byte == '\'' && (*at)[1] != '\'') {
            quoted = !quoted;
            continue;
        }
        if (!quoted && (byte == ';' || (is_prefix && strchr("#0,.", byte)))) break;
        if (!quoted && byte == '%') *shift = 2;
        if (!quoted && strncmp(*at, "‰", strlen("‰")) == 0) *shift = 3;
        if (!quoted && strncmp(*at, "¤", strlen("¤")) == 0) {
            buffer_append_byte(&text, '$');
            *at += strlen("¤") - 1;
            continue;
        }
        buffer_append_byte(&text, byte);
        *at += byte == '\'';
    }
    const size_t length = text.length;
    return (Text){buffer_finish(&text, arena, error), length};
}

/* `#,##0.0#E0`; false if the symbols come in another order. */
static bool read_digit_symbols(const char **at, NumberPattern *pattern)
{
    DigitLayout *layout = &pattern->layout;
    bool has_comma = false;
    for (; **at && strchr("#0,", **at); ++*at) {
        if (**at == '#' && layout->least_whole) return false;
        has_comma |= **at == ',';
        layout->group = **at == ',' ? 0 : layout->group + has_comma;
        layout->least_whole += **at == '0';
        pattern->most_whole += **at != ',';
    }
    if (**at == '.') {
        layout->least_places = (int64_t)strspn(++*at, "0");
        pattern->most_places =
            layout->least_places + (int64_t)strspn(*at + layout->least_places, "#");
        *at += pattern->most_places;
        layout->keeps_point = pattern->most_places == 0;
        /* With no 0 at all, the # next to the point counts as one. */
        if (layout->least_whole + layout->least_places == 0) {
            layout->least_whole = pattern->most_whole > 0;
            layout->least_places = pattern->most_whole == 0 && pattern->most_places > 0;
        }
    }
    if ((**at && strchr("#0,.", **at)) || (has_comma && layout->group == 0)) return false;
    if (**at != 'E') return true;
    pattern->exponent_digits = (int)strspn(++*at, "0");
    *at += pattern->exponent_digits;
    return pattern->exponent_digits > 0;
}

static Status read_subpattern(const char **at, NumberPattern *pattern, Arena *arena, Error *error)
{
    const char *start = *at;
    Affixes *affixes = &pattern->positive;
    NEED((affixes->prefix = read_affix(at, true, &pattern->shift, arena, error)).data);
    if (!read_digit_symbols(at, pattern)) {
        error_set(error, ERROR_INVALID_FORMAT, "'%s' is not a pattern of numbers", start);
        error_hint(error, "its symbols come in the order of '#,##0.0#E0'");
        return STATUS_FAILED;
    }
    NEED((affixes->suffix = read_affix(at, false, &pattern->shift, arena, error)).data);
    return STATUS_OK;
}

static Status prepare_pattern(const Call *call, Text text, Arena *arena, void **out)
{
    NumberPattern *pattern = *out = ARENA_NEW(arena, NumberPattern, 1, call->error);
    NEED(pattern);
    const char *at = text.length ? text.data : "#,##0";
    TRY(read_subpattern(&at, pattern, arena, call->error));
    if (*at == ';' && *++at) {
        NumberPattern negative = {0};
        TRY(read_subpattern(&at, &negative, arena, call->error));
        pattern->negative = negative.positive;
        if (!text_equal(pattern->negative.prefix, pattern->positive.prefix) ||
            !text_equal(pattern->negative.suffix, pattern->positive.suffix)) {
            return STATUS_OK;
        }
    }
    const char *prefix = arena_printf(arena, call->error, "-%s", pattern->positive.prefix.data);
    NEED(prefix);
    pattern->negative = (Affixes){text_of(prefix), pattern->positive.suffix};
    return STATUS_OK;
}

/* A half goes to the even digit. But the digits of a double may only seem to end in a half, and
 * then its exact value decides, as it does in printf. */
static Digits round_to_nearest(Digits digits, int64_t places, bool is_floating)
{
    if (!is_floating || digits.exponent + 1 != -places || digits.magnitude % 10 != 5)
        return digits_round(digits, places, ROUND_HALF_EVEN);
    char exact[64];
    const int count = decimal_digit_count(digits.magnitude);
    snprintf(exact, sizeof exact, "%.50e", decimal_to_double(digits.magnitude, digits.exponent));
    const char *last = count == 1 ? exact : exact + count;
    const char *rest = exact + count + 1;
    if (*last == '5' && rest[strspn(rest, "0")] == 'e')
        return digits_round(digits, places, ROUND_HALF_EVEN);
    return digits_round(digits, places, *last == '5' ? ROUND_CEILING : ROUND_FLOOR);
}

/* With more places before the point than it must fill, the exponent is a multiple of those. */
static void append_scientific(Digits digits, const NumberPattern *pattern, bool is_floating,
                              Buffer *out)
{
    DigitLayout layout = pattern->layout;
    const int64_t significant = pattern->most_whole + pattern->most_places;
    digits = round_to_nearest(digits, significant - 1 - digits_leading_power(digits), is_floating);
    const int64_t leading = digits_leading_power(digits);
    int64_t exponent = leading + 1 - layout.least_whole;
    if (pattern->most_whole > MAX(layout.least_whole, 1)) {
        exponent = leading - floor_modulo(leading, pattern->most_whole);
        layout.least_places =
            MAX(layout.least_places + layout.least_whole - (leading - exponent + 1), 0);
        layout.least_whole = 1;
    }
    if (digits.magnitude == 0) exponent = 0;
    digits.exponent -= (int)exponent;
    layout.group = 0;
    digits_append(digits, layout, out);
    buffer_print(out, exponent < 0 ? "E-" : "E");
    format_padded((uint64_t)decimal_magnitude(exponent), pattern->exponent_digits, out);
}

static Status return_formatted(Call *call, uint32_t row, NumberPattern pattern)
{
    const bool is_floating = type_is_floating(call_type(call, 0));
    const double value = is_floating ? call_double(call, 0, row) : 0;
    if (isnan(value)) return return_view(call, row, text_of("NaN"));
    Digits digits = isinf(value) ? (Digits){.negative = value < 0} : call_digits(call, 0, row);
    digits.exponent += pattern.shift;
    if (is_floating)
        pattern.layout.least_places = MIN(pattern.layout.least_places, MOST_PLACES_OF_DOUBLE);
    const Affixes affixes = digits.negative ? pattern.negative : pattern.positive;
    buffer_append_text(call->text, affixes.prefix);
    if (isinf(value)) {
        buffer_print(call->text, "∞");
    } else if (pattern.exponent_digits) {
        append_scientific(digits, &pattern, is_floating, call->text);
    } else {
        digits_append(round_to_nearest(digits, pattern.most_places, is_floating), pattern.layout,
                      call->text);
    }
    buffer_append_text(call->text, affixes.suffix);
    return return_written(call, row);
}

ROW_KERNEL(format_to_places)
{
    NumberPattern pattern = grouped;
    pattern.most_places = pattern.layout.least_places = call_integer(call, 1, row);
    return pattern.most_places < 0 ? return_null(call, row) : return_formatted(call, row, pattern);
}

ROW_KERNEL(format_by_pattern)
{
    const NumberPattern *pattern;
    TRY(call_prepared(call, call_text(call, 1, row), prepare_pattern, &pattern));
    return return_formatted(call, row, *pattern);
}

/* clang-format off */
const ScalarFunction format_number_functions[] = {
    {{"format_number", "x numeric, places int", "string", "With commas between the thousands."},
     format_to_places, CASTS_NOTHING},
    {{"format_number", "x numeric, pattern string", "string",
      "By a pattern of Java's DecimalFormat, such as '#,##0.00'."},
     format_by_pattern, CASTS_NOTHING},
    {{0}},
};
/* clang-format on */
