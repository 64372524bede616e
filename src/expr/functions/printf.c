/* printf.c: format_string, by the rules of Java's Formatter: `%[place$][flags][width][.digits]x`.
 */
#include "column/value_text.h"
#include "expr/function.h"
#include "expr/functions/characters.h"
#include "expr/functions/digits.h"

#include <inttypes.h>
#include <math.h>

enum { ABSENT_NUMBER = -1, DEFAULT_PLACES = 6 };

typedef struct {
    Text written;
    int64_t place, width, precision;
    Text flags;
    char conversion; /* In lower case. */
    bool in_capitals;
} Specifier;

static bool has_flag(const Specifier *specifier, char flag)
{
    return memchr(specifier->flags.data, flag, specifier->flags.length) != NULL;
}

static int64_t read_number(Text format, size_t *at)
{
    int64_t number = ABSENT_NUMBER;
    for (; *at < format.length && digit_value(format.data[*at]) < 10; ++*at)
        number = MIN(MAX(number, 0) * 10 + digit_value(format.data[*at]), INT32_MAX);
    return number;
}

static bool accept(Text format, size_t *at, const char *symbols)
{
    if (*at == format.length || !format.data[*at] || !strchr(symbols, format.data[*at]))
        return false;
    ++*at;
    return true;
}

/* From the % at `start`. */
static Specifier read_specifier(Text format, size_t start)
{
    size_t at = start + 1;
    Specifier specifier = {.place = read_number(format, &at), .precision = ABSENT_NUMBER};
    if (specifier.place == ABSENT_NUMBER || !accept(format, &at, "$")) {
        specifier.place = ABSENT_NUMBER;
        at = start + 1;
    }
    specifier.flags.data = format.data + at;
    while (accept(format, &at, "-#+ 0,(<"))
        specifier.flags.length++;
    specifier.width = read_number(format, &at);
    const bool has_point = accept(format, &at, ".");
    if (has_point) specifier.precision = read_number(format, &at);
    if (at < format.length && !(has_point && specifier.precision == ABSENT_NUMBER)) {
        const char letter = format.data[at];
        specifier.in_capitals = letter && strchr("SBCXEG", letter);
        specifier.conversion = (char)(specifier.in_capitals ? letter - 'A' + 'a' : letter);
        at = next_character(format, at);
    }
    specifier.written = text_slice(format, start, at);
    return specifier;
}

/* Why it is not valid, or NULL. */
static const char *find_fault(const Specifier *specifier)
{
    static const struct {
        const char *conversions, *flags;
        bool takes_precision;
    } rules[] = {
        {"sb", "-<", true},
        {"c", "-<"},
        {"d", "-+ 0,(<"},
        {"ox", "-#0<"},
        {"f", "-#+ 0,(<", true},
        {"e", "-#+ 0(<", true},
        {"g", "-+ 0,(<", true},
        {"%", "-"},
        {"n", ""},
    };
    if (specifier->place == 0) return "counts its arguments from 1";
    for (size_t i = 0; specifier->conversion && i < COUNT_OF(rules); i++) {
        if (!strchr(rules[i].conversions, specifier->conversion)) continue;
        if (strspn(specifier->flags.data, rules[i].flags) < specifier->flags.length)
            return "has a flag that does not apply to it";
        if (specifier->precision != ABSENT_NUMBER && !rules[i].takes_precision)
            return "takes no precision";
        const int alignments = has_flag(specifier, '-') + has_flag(specifier, '0');
        if (alignments && specifier->width == ABSENT_NUMBER) return "needs a width";
        if (alignments > 1 || (has_flag(specifier, '+') && has_flag(specifier, ' ')))
            return "has flags that exclude each other";
        return NULL;
    }
    return "is none of %s, %b, %c, %d, %o, %x, %f, %e, %g, %n and %%";
}

typedef struct {
    Specifier specifier;
    uint32_t argument; /* 0 if it takes none. */
} Piece;

typedef LIST(Piece) Pieces;

static Status refuse_specifier(const Call *call, const Specifier *specifier, const char *fault)
{
    return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE, "in the format, %.*s %s",
                TEXT_ARGUMENT(specifier->written), fault);
}

/* Plain text becomes a piece with no conversion. */
static Status prepare_format(const Call *call, Text format, Arena *arena, void **out)
{
    Pieces *pieces = *out = ARENA_NEW(arena, Pieces, 1, call->error);
    NEED(pieces);
    int64_t next = 1, previous = 0;
    for (size_t at = 0; at < format.length;) {
        const size_t percent = MIN(find_text(format, at, text_of("%")), format.length);
        Piece piece = {{.written = text_slice(format, at, percent)}};
        Specifier *specifier = &piece.specifier;
        if (percent == at) {
            *specifier = read_specifier(format, at);
            const char *fault = find_fault(specifier);
            if (fault) return refuse_specifier(call, specifier, fault);
        }
        if (percent == at && !strchr("%n", specifier->conversion)) {
            if (!has_flag(specifier, '<'))
                previous = specifier->place > 0 ? specifier->place : next++;
            if (previous == 0 || previous >= call->argument_count)
                return refuse_specifier(call, specifier, "has no argument");
            piece.argument = (uint32_t)previous;
        }
        TRY(LIST_APPEND(arena, call->error, pieces, piece));
        at += specifier->written.length;
    }
    return STATUS_OK;
}

/* Java measures text in the units of UTF-16, of which a character of four bytes takes two. */
static int java_length(Text character)
{
    return character.length == 4 ? 2 : 1;
}

/* Cuts what was written from `start` on. Half a character becomes `?`. */
static void keep_units(Buffer *out, size_t start, int64_t count)
{
    const Text text = buffer_text(out);
    size_t at = start;
    for (; at < text.length && count >= java_length(character_at(text, at));
         at = next_character(text, at)) {
        count -= java_length(character_at(text, at));
    }
    out->length = at;
    if (at < text.length && count > 0) buffer_append_byte(out, '?');
}

/* Makes what was written from `start` on as wide as it should be, by filling in at `at`. */
static void fill(Buffer *out, const Specifier *specifier, size_t start, size_t at, char filler)
{
    const Text text = buffer_text(out);
    int64_t missing = specifier->width;
    for (size_t next = start; next < text.length && missing > 0; next = next_character(text, next))
        missing -= java_length(character_at(text, next));
    if (missing <= 0 || !buffer_reserve(out, (size_t)missing)) return;
    memmove(out->data + at + missing, out->data + at, out->length - at);
    memset(out->data + at, filler, (size_t)missing);
    out->length += (size_t)missing;
}

static void append_magnitude(Digits digits, const Specifier *specifier, Buffer *out)
{
    int64_t places = specifier->precision == ABSENT_NUMBER ? DEFAULT_PLACES : specifier->precision;
    if (specifier->conversion == 'd') places = 0;
    bool is_scientific = specifier->conversion == 'e';
    if (specifier->conversion == 'g') places = MAX(places, 1) - 1;
    if (is_scientific || specifier->conversion == 'g')
        digits = digits_round(digits, places - digits_leading_power(digits), ROUND_HALF_UP);
    const int exponent = digits_leading_power(digits);
    if (specifier->conversion == 'g') {
        is_scientific = exponent < -4 || exponent > places;
        if (!is_scientific) places -= exponent;
    }
    if (is_scientific) digits.exponent -= exponent;
    const DigitLayout layout = {1, places, has_flag(specifier, ',') ? 3 : 0,
                                has_flag(specifier, '#')};
    digits_append(digits_round(digits, places, ROUND_HALF_UP), layout, out);
    if (is_scientific) buffer_printf(out, "e%+03d", exponent);
}

static void append_number(Call *call, uint32_t row, const Piece *piece)
{
    const Specifier *specifier = &piece->specifier;
    Buffer *out = call->text;
    const bool is_floating = type_is_floating(call_type(call, piece->argument));
    const double value = is_floating ? call_double(call, piece->argument, row) : 0;
    if (isnan(value)) {
        buffer_print(out, "NaN");
        return;
    }
    const Digits digits =
        isinf(value) ? (Digits){.negative = value < 0} : call_digits(call, piece->argument, row);
    const bool in_parentheses = digits.negative && has_flag(specifier, '(');
    const size_t start = out->length;
    if (digits.negative) {
        buffer_append_byte(out, in_parentheses ? '(' : '-');
    } else if (has_flag(specifier, '+') || has_flag(specifier, ' ')) {
        buffer_append_byte(out, has_flag(specifier, '+') ? '+' : ' ');
    }
    const size_t after_sign = out->length;
    if (isinf(value)) {
        buffer_print(out, "Infinity");
    } else {
        append_magnitude(digits, specifier, out);
    }
    if (in_parentheses) buffer_append_byte(out, ')');
    if (has_flag(specifier, '0') && !isinf(value)) fill(out, specifier, start, after_sign, '0');
}

/* A negative number is the two's complement in the width of its type. */
static void append_bits(Call *call, uint32_t row, const Piece *piece)
{
    const Specifier *specifier = &piece->specifier;
    const size_t unused_bits = 64 - 8 * type_width(call_type(call, piece->argument));
    const uint64_t bits =
        (uint64_t)call_integer(call, piece->argument, row) & UINT64_MAX >> unused_bits;
    const bool is_hex = specifier->conversion == 'x';
    const size_t start = call->text->length;
    if (has_flag(specifier, '#')) buffer_print(call->text, is_hex ? "0x" : "0");
    const size_t after_prefix = call->text->length;
    buffer_printf(call->text, is_hex ? "%" PRIx64 : "%" PRIo64, bits);
    if (has_flag(specifier, '0')) fill(call->text, specifier, start, after_prefix, '0');
}

/* Spark hands dates, timestamps and intervals over as the integers that it keeps them in. */
static bool is_kept_as_integer(const Type *type)
{
    return type_is_integer(type) || (type->id >= TYPE_DATE && type->id <= TYPE_INTERVAL_DAY_TIME);
}

static void append_word(Call *call, uint32_t row, const Piece *piece)
{
    const Vector *value = call->arguments[piece->argument];
    const bool is_null = vector_is_null(value, row);
    Buffer *out = call->text;
    const size_t start = out->length;
    if (piece->specifier.conversion == 'b' && (is_null || value->type->id != TYPE_BOOLEAN)) {
        buffer_print(out, is_null ? "false" : "true");
    } else if (!is_null && is_kept_as_integer(value->type)) {
        format_integer(call_integer(call, piece->argument, row), out);
    } else {
        format_value(value, row, call->runtime->time_zone, out);
    }
    if (piece->specifier.precision != ABSENT_NUMBER)
        keep_units(out, start, piece->specifier.precision);
}

static Status append_argument(Call *call, uint32_t row, const Piece *piece)
{
    const char conversion = piece->specifier.conversion;
    const Type *type = call_type(call, piece->argument);
    if (strchr("sb", conversion) || call_is_null(call, piece->argument, row)) {
        append_word(call, row, piece);
        return STATUS_OK;
    }
    const bool is_fractional = type_is_floating(type) || type->id == TYPE_DECIMAL;
    if (strchr("feg", conversion) ? !is_fractional : !is_kept_as_integer(type)) {
        return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE,
                    "in the format, %.*s does not apply to %s",
                    TEXT_ARGUMENT(piece->specifier.written), type_name(type).text);
    }
    if (conversion == 'c') {
        const int64_t point = call_integer(call, piece->argument, row);
        if (point < 0 || point > 0x10ffff)
            return refuse_specifier(call, &piece->specifier, "needs a code point");
        append_code_point(call->text, (int32_t)point);
    } else if (strchr("ox", conversion)) {
        append_bits(call, row, piece);
    } else {
        append_number(call, row, piece);
    }
    return STATUS_OK;
}

static Status capitalize_from(Call *call, size_t start)
{
    const ArenaMark mark = arena_mark(call->scratch);
    Text text = text_slice(buffer_text(call->text), start, call->text->length);
    NEED(text.data = arena_text(call->scratch, text, call->error));
    call->text->length = start;
    for (size_t at = 0; at < text.length; at = next_character(text, at))
        append_in_case(call->text, text, at, CASE_UPPER);
    arena_rewind(call->scratch, mark);
    return STATUS_OK;
}

ROW_KERNEL(format_string)
{
    if (call_is_null(call, 0, row)) return return_null(call, row);
    const Pieces *pieces;
    TRY(call_prepared(call, call_text(call, 0, row), prepare_format, &pieces));
    Buffer *out = call->text;
    for (uint32_t i = 0; i < pieces->count; i++) {
        const Specifier *specifier = &pieces->items[i].specifier;
        const size_t start = out->length;
        if (!specifier->conversion) {
            buffer_append_text(out, specifier->written);
            continue;
        }
        if (pieces->items[i].argument) {
            TRY(append_argument(call, row, &pieces->items[i]));
        } else {
            buffer_append_byte(out, specifier->conversion == 'n' ? '\n' : '%');
        }
        if (specifier->in_capitals) TRY(capitalize_from(call, start));
        fill(out, specifier, start, has_flag(specifier, '-') ? out->length : start, ' ');
    }
    return return_written(call, row);
}

/* clang-format off */
const ScalarFunction printf_functions[] = {
    {{"format_string printf", "format string, value any...?", "string",
      "Fills in %s, %b, %c, %d, %o, %x, %f, %e and %g, as Java's Formatter does."},
     format_string, TAKES_NULLS},
    {{0}},
};
/* clang-format on */
