/* encoding.c: bytes as text and back: digits in other bases, Base64 and character sets. */
#include "expr/coercion.h"
#include "expr/evaluator.h"
#include "expr/function.h"
#include "expr/functions/characters.h"

#include <iconv.h>

static void append_in_base(Buffer *out, uint64_t value, unsigned base)
{
    char digits[64], *end = digits + sizeof digits, *start = end;
    do {
        *--start = digit_character((int)(value % base));
        value /= base;
    } while (value);
    buffer_append(out, start, (size_t)(end - start));
}

/* The variant is the base. */
ROW_KERNEL(digits_of_integer)
{
    append_in_base(call->text, (uint64_t)call_integer(call, 0, row), (unsigned)call->variant);
    return return_written(call, row);
}

/* Numbers have 64 bits and no sign, unless the new base is negative. */
ROW_KERNEL(change_base)
{
    Text digits = call_text(call, 0, row);
    const int64_t from = call_integer(call, 1, row), signed_base = call_integer(call, 2, row);
    const int64_t to = signed_base < 0 ? -signed_base : signed_base;
    while (digits.length && digits.data[0] == ' ')
        digits = text_slice(digits, 1, digits.length);
    if (MIN(from, to) < 2 || MAX(from, to) > DIGIT_LIMIT || digits.length == 0)
        return return_null(call, row);
    bool negative = digits.data[0] == '-';
    uint64_t value = 0;
    for (size_t at = negative; at < digits.length && digit_value(digits.data[at]) < from; at++) {
        if (__builtin_mul_overflow(value, from, &value) ||
            __builtin_add_overflow(value, digit_value(digits.data[at]), &value)) {
            return FAIL(call->error, ERROR_ARITHMETIC_OVERFLOW, "%s has more than 64 bits",
                        call_show(call, 0, row).text);
        }
    }
    const bool has_top_bit = value >> 63;
    if (signed_base > 0 && negative) value = has_top_bit ? UINT64_MAX : -value;
    if (signed_base < 0 && has_top_bit) value = -value;
    if (signed_base < 0 && (negative || has_top_bit)) buffer_append_byte(call->text, '-');
    append_in_base(call->text, value, (unsigned)to);
    return return_written(call, row);
}

ROW_KERNEL(hex_of_bytes)
{
    const Text bytes = call_text(call, 0, row);
    for (size_t i = 0; i < bytes.length; i++)
        append_hex_byte(call->text, bytes.data[i]);
    return return_written(call, row);
}

static Status refuse_conversion(Call *call, uint32_t row, const char *format)
{
    error_set(call->error, ERROR_CONVERSION_INVALID_INPUT, "%s is not valid %s",
              call_show(call, 0, row).text, format);
    error_hint(call->error, "try_to_binary gives NULL for such a value");
    return STATUS_FAILED;
}

ROW_KERNEL(unhex)
{
    const Text digits = call_text(call, 0, row);
    unsigned byte = 0;
    for (size_t i = 0; i < digits.length; i++) {
        const int digit = digit_value(digits.data[i]);
        if (digit >= 16) return refuse_conversion(call, row, "hex");
        byte = byte << 4 | (unsigned)digit;
        /* Of an odd number of digits, the first stands alone. */
        if ((digits.length - i) % 2) buffer_append_byte(call->text, (char)byte);
    }
    return return_written(call, row);
}

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* In lines of 76 characters, as MIME has them. */
ROW_KERNEL(base64)
{
    enum { BYTES_PER_LINE = 57 };
    const Text bytes = call_text(call, 0, row);
    for (size_t at = 0; at < bytes.length; at += 3) {
        if (at && at % BYTES_PER_LINE == 0) buffer_print(call->text, "\r\n");
        const size_t count = MIN(bytes.length - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(uint8_t)bytes.data[at + i] << (16 - 8 * i);
        char group[] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= count; i++)
            group[i] = base64_digits[bits >> (18 - 6 * i) & 63];
        buffer_append(call->text, group, sizeof group);
    }
    return return_written(call, row);
}

/* The variant says whether foreign characters are refused, but for white space among the digits. */
ROW_KERNEL(unbase64)
{
    const Text text = call_text(call, 0, row);
    size_t digits = 0, padding = 0;
    uint32_t bits = 0;
    for (size_t at = 0; at < text.length; at++) {
        const char byte = text.data[at];
        const char *digit = memchr(base64_digits, byte, sizeof base64_digits - 1);
        if (digit && !padding) {
            bits = bits << 6 | (uint32_t)(digit - base64_digits);
            if (++digits % 4 != 1)
                buffer_append_byte(call->text, (char)(bits >> (-2 * digits & 7)));
        } else if (byte == '=') {
            padding++;
        } else if (digit || (call->variant && (padding || !is_white_space(byte)))) {
            return refuse_conversion(call, row, "Base64");
        }
    }
    const size_t missing = -digits & 3;
    const bool pads_well = padding == missing || (!call->variant && missing && padding > missing);
    if (missing == 3 || (padding && !pads_well)) return refuse_conversion(call, row, "Base64");
    return return_written(call, row);
}

/* The name of a format, in lower case; NULL after an error, and empty for a NULL. */
static const char *format_argument(const Resolution *call)
{
    ExprContext *context = call->context;
    if (!expr_is_constant(call->arguments[1])) {
        return REFUSE(context, ERROR_DATATYPE_MISMATCH, "the format of %s must be a constant",
                      call->name);
    }
    const Expr *lower = expr_call(context, "lower", &call->arguments[1], 1);
    const Vector *name = lower ? evaluate_constant(context, lower) : NULL;
    if (!name) return NULL;
    return vector_is_null(name, 0)
               ? ""
               : arena_text(context->arena, vector_text(name, 0), context->error);
}

static const Expr *resolve_to_binary(Resolution *call)
{
    static const ScalarFunction from_hex = {{"hex_to_binary"}, unhex};
    static const ScalarFunction from_base64 = {{"base64_to_binary"}, unbase64, .variant = true};
    const Type *binary = type_of(TYPE_BINARY);
    const char *format = call->count > 1 ? format_argument(call) : "hex";
    if (!format) return NULL;
    call->count = 1;
    if (strcmp(format, "hex") == 0) return resolved_as(call, &from_hex, binary);
    if (strcmp(format, "base64") == 0) return resolved_as(call, &from_base64, binary);
    if (strcmp(format, "utf-8") == 0 || strcmp(format, "utf8") == 0)
        return expr_coerce(call->context, call->arguments[0], binary);
    if (!*format || call->flags & LENIENT) return expr_null(call->context, binary);
    return REFUSE(call->context, ERROR_DATATYPE_MISMATCH,
                  "the format of to_binary is hex, base64 or utf-8, not '%s'", format);
}

static const Expr *resolve_binary_to_char(Resolution *call)
{
    ExprContext *context = call->context;
    if (!expr_is_constant(call->arguments[1])) {
        return REFUSE(context, ERROR_NON_FOLDABLE_ARGUMENT, "the format of %s must be a constant",
                      call->name);
    }
    const char *format = format_argument(call);
    if (!format) return NULL;
    if (strcmp(format, "hex") == 0 || strcmp(format, "base64") == 0)
        return expr_call(context, format, call->arguments, 1);
    if (strcmp(format, "utf-8") == 0) return expr_call(context, "decode", call->arguments, 2);
    return REFUSE(context, ERROR_INVALID_PARAMETER_VALUE,
                  "the format of a binary is hex, base64 or utf-8, not '%s'", format);
}

typedef struct {
    const char *name;
    const char *written_as; /* Its name for iconv. */
    Text mark;              /* A byte order mark that reading skips. */
    const char *swapped_as; /* How to read what has that mark reversed. */
    bool writes_mark;
} Charset;

static const Charset charsets[] = {
    {"utf-8", "UTF-8"},
    {"us-ascii", "ASCII"},
    {"iso-8859-1", "ISO-8859-1"},
    {"utf-16be", "UTF-16BE"},
    {"utf-16le", "UTF-16LE"},
    {"utf-16", "UTF-16BE", {"\xfe\xff", 2}, "UTF-16LE", true},
    {"utf-32", "UTF-32BE", {"\0\0\xfe\xff", 4}, "UTF-32LE"},
};

typedef struct {
    const Charset *charset;
    iconv_t plain, swapped;
} Converter;

enum { ENCODE, DECODE };

static void close_iconv(void *descriptor)
{
    iconv_close(descriptor);
}

static Status open_iconv(const Call *call, const char *name, Arena *arena, iconv_t *out)
{
    *out = call->variant == ENCODE ? iconv_open(name, "UTF-8") : iconv_open("UTF-8", name);
    if ((intptr_t)*out == -1) {
        return FAIL(call->error, ERROR_UNSUPPORTED_FEATURE, "this system cannot convert %s", name);
    }
    return arena_defer(arena, close_iconv, *out, call->error);
}

static Status prepare_converter(const Call *call, Text name, Arena *arena, void **out)
{
    for (const Charset *charset = charsets; charset < charsets + COUNT_OF(charsets); charset++) {
        if (!text_equal_folded(name, text_of(charset->name))) continue;
        Converter *converter = *out = ARENA_NEW(arena, Converter, 1, call->error);
        NEED(converter);
        converter->charset = charset;
        if (charset->swapped_as)
            TRY(open_iconv(call, charset->swapped_as, arena, &converter->swapped));
        return open_iconv(call, charset->written_as, arena, &converter->plain);
    }
    error_set(call->error, ERROR_INVALID_PARAMETER_VALUE, "there is no character set '%s'",
              name.data);
    error_hint(call->error,
               "these are US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE and UTF-32");
    return STATUS_FAILED;
}

/* Takes the byte order mark off `*text`, and gives the descriptor for what follows. */
static iconv_t read_mark(const Converter *converter, Text *text)
{
    const Text mark = converter->charset->mark;
    if (mark.length == 0 || text->length < mark.length) return converter->plain;
    bool same = true, swapped = true;
    for (size_t i = 0; i < mark.length; i++) {
        same &= text->data[i] == mark.data[i];
        swapped &= text->data[i] == mark.data[mark.length - 1 - i];
    }
    if (same || swapped) *text = text_slice(*text, mark.length, text->length);
    return swapped ? converter->swapped : converter->plain;
}

ROW_KERNEL(convert_charset)
{
    enum { MOST_GROWTH = 4 };
    const Converter *converter;
    TRY(call_prepared(call, call_text(call, 1, row), prepare_converter, &converter));
    const Charset *charset = converter->charset;
    Text text = call_text(call, 0, row);
    iconv_t descriptor = call->variant == DECODE ? read_mark(converter, &text) : converter->plain;
    if (call->variant == ENCODE && charset->writes_mark && text.length)
        buffer_append_text(call->text, charset->mark);
    size_t room = MOST_GROWTH * text.length;
    char *input = (char *)text.data, *output = buffer_reserve(call->text, room);
    if (!output) return buffer_check(call->text, call->error);
    if (iconv(descriptor, &input, &text.length, &output, &room) != 0) {
        return FAIL(call->error, ERROR_MALFORMED_CHARACTER_CODING, "%s %s, from its byte %zu on",
                    call->variant == ENCODE ? "the text cannot be written in" : "the binary is not",
                    charset->name, call_text(call, 0, row).length - text.length + 1);
    }
    call->text->length = (size_t)(output - call->text->data);
    return return_written(call, row);
}

ROW_KERNEL(test_utf8)
{
    return return_integer(call, row, is_valid_utf8(call_text(call, 0, row)));
}

ROW_KERNEL(repair_utf8)
{
    append_valid_utf8(call->text, call_text(call, 0, row));
    return return_written(call, row);
}

ROW_KERNEL(validate_utf8)
{
    const Text text = call_text(call, 0, row);
    if (is_valid_utf8(text)) return return_view(call, row, text);
    error_set(call->error, ERROR_INVALID_UTF8_STRING, "a string is not valid UTF-8");
    error_hint(call->error, "make_valid_utf8 replaces the bytes that are not");
    return STATUS_FAILED;
}

/* clang-format off */
const ScalarFunction encoding_functions[] = {
    {{"bin", "x bigint", "string", "In base 2."}, digits_of_integer, SAFE, .variant = 2},
    {{"hex", "x bigint", "string", "In base 16."}, digits_of_integer, SAFE, .variant = 16},
    {{"hex", "text bytes", "string", "Two hexadecimal digits for each byte."}, hex_of_bytes, SAFE},
    {{"unhex", "digits string", "binary", "The bytes that hex spelled, or NULL."},
     unhex, LENIENT | SAFE},
    {{"conv", "digits string, from int, to int", "string",
      "From one base up to 36 to another; a negative one writes a sign."}, change_base},
    {{"base64", "bytes binary", "string", "In Base64, with lines of 76 characters."}, base64, SAFE},
    {{"unbase64", "text string", "binary", "The bytes that Base64 spelled."}, unbase64},
    {{"to_binary", "text string, format string?", "binary", "Reads hex, or else base64 or utf-8."},
     .resolve = resolve_to_binary},
    {{"try_to_binary", "text string, format string?", "binary", "to_binary, or NULL."},
     .flags = LENIENT, .resolve = resolve_to_binary},
    {{"to_char to_varchar", "bytes binary, format string", "string", "As hex, base64 or utf-8."},
     .resolve = resolve_binary_to_char},
    {{"encode", "text string, charset string", "binary",
      "In US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32."},
     convert_charset, .variant = ENCODE},
    {{"decode", "bytes binary, charset string", "string", "The reverse of encode."},
     convert_charset, .variant = DECODE},
    {{"is_valid_utf8", "text string", "boolean", "Whether its bytes are UTF-8."}, test_utf8, SAFE},
    {{"make_valid_utf8", "text string", "string", "With U+FFFD for bytes that are not UTF-8."},
     repair_utf8, SAFE},
    {{"validate_utf8", "text string", "string", "The text; fails unless it is UTF-8."},
     validate_utf8},
    {{"try_validate_utf8", "text string", "string", "The text; NULL unless it is UTF-8."},
     validate_utf8, LENIENT},
    {{0}},
};
/* clang-format on */
