/* number_template.c: to_char and to_number, by templates such as `S$9,990.00`. */
#include "base/decimal.h"
#include "expr/coercion.h"
#include "expr/function.h"
#include "expr/functions/characters.h"

typedef enum { SIGN_NONE, SIGN_ALWAYS /* S */, SIGN_MINUS /* MI */, SIGN_BRACKETS /* PR */ } Sign;

/* In order: a sign, a dollar, digits, a point, digits, a sign. */
typedef struct {
    Sign before, after;
    bool has_dollar, has_point;
    Text whole; /* Commas, and runs of 0 for digits that must be there, or of 9 for those that may.
                 */
    int whole_digits, scale;
} Template;

static bool accept(Text *rest, const char *symbol)
{
    const Text wanted = text_of(symbol);
    if (rest->length < wanted.length ||
        !text_equal_folded(text_slice(*rest, 0, wanted.length), wanted))
        return false;
    *rest = text_slice(*rest, wanted.length, rest->length);
    return true;
}

static Sign accept_sign(Text *rest)
{
    return accept(rest, "S") ? SIGN_ALWAYS : accept(rest, "MI") ? SIGN_MINUS : SIGN_NONE;
}

static Status read_template(Text text, Arena *arena, Template *out, Error *error)
{
    char *whole = arena_text(arena, text, error);
    NEED(whole);
    Text rest = text;
    Template template = {.before = accept_sign(&rest), .whole = {whole}};
    template.has_dollar = accept(&rest, "$");
    char last = ',';
    for (;; whole[template.whole.length++] = last) {
        const bool is_zero = accept(&rest, "0");
        if (is_zero || accept(&rest, "9")) {
            /* The first digit of a run decides for all of it. */
            if (last == ',') last = is_zero ? '0' : '9';
            template.whole_digits++;
        } else if (last != ',' && (accept(&rest, ",") || accept(&rest, "G"))) {
            last = ',';
        } else {
            break;
        }
    }
    template.has_point = accept(&rest, ".") || accept(&rest, "D");
    while (template.has_point && (accept(&rest, "0") || accept(&rest, "9")))
        template.scale++;
    template.after = accept(&rest, "PR") ? SIGN_BRACKETS : accept_sign(&rest);
    if (rest.length || template.whole_digits + template.scale == 0 ||
        text_ends_with(template.whole, ",") ||
        (template.before && template.before == template.after)) {
        error_set(error, ERROR_INVALID_FORMAT, "'%.*s' is not a template of numbers",
                  TEXT_ARGUMENT(text));
        error_hint(error,
                   "its symbols come in the order of 'S$9,990.00', and S, MI or PR may end it");
        return STATUS_FAILED;
    }
    *out = template;
    return STATUS_OK;
}

static Status prepare_template(const Call *call, Text text, Arena *arena, void **out)
{
    NEED(*out = ARENA_NEW(arena, Template, 1, call->error));
    return read_template(text, arena, *out, call->error);
}

/* Reading */

/* Takes digits, commas and white space off `*rest`, and adds the digits to `*value`. Gives false if
 * there are more of them than a decimal has. */
static bool take_digits(Text *rest, Int128 *value, Text *taken)
{
    size_t end = 0;
    for (; end < rest->length; end++) {
        const char byte = rest->data[end];
        if (byte == ',' || is_white_space(byte)) continue;
        if (digit_value(byte) >= 10) break;
        if (!decimal_fits(*value, DECIMAL_MAX_DIGITS - 1)) return false;
        *value = *value * 10 + digit_value(byte);
    }
    *taken = text_slice(*rest, 0, end);
    *rest = text_slice(*rest, end, rest->length);
    return true;
}

/* Takes the last group and the comma before it off `*groups`, and counts its digits. `data` is NULL
 * once the first is gone. */
static int take_last_group(Text *groups)
{
    int count = 0;
    while (groups->length) {
        const char byte = groups->data[--groups->length];
        if (byte == ',') return count;
        count += !is_white_space(byte);
    }
    groups->data = NULL;
    return count;
}

static bool groups_match(Text template, Text given)
{
    while (template.data) {
        const bool is_exact = text_ends_with(template, "0");
        const int wanted = take_last_group(&template), count = take_last_group(&given);
        if (is_exact ? count != wanted : count > wanted) return false;
    }
    return !given.data;
}

/* Gives whether it is a minus. */
static bool take_sign(Text *rest, Sign sign)
{
    if (sign == SIGN_ALWAYS && accept(rest, "+")) return false;
    return (sign == SIGN_ALWAYS || sign == SIGN_MINUS) && accept(rest, "-");
}

static bool read_number(const Template *template, Text rest, Int128 *out)
{
    const bool opens = template->after == SIGN_BRACKETS && accept(&rest, "<");
    bool negative = take_sign(&rest, template->before);
    if (template->has_dollar && !accept(&rest, "$")) return false;
    Int128 value = 0;
    Text whole = {0}, fraction = {0};
    if (template->whole_digits &&
        !(take_digits(&rest, &value, &whole) && groups_match(template->whole, whole)))
        return false;
    if (template->has_point && accept(&rest, ".") && template->scale &&
        !take_digits(&rest, &value, &fraction))
        return false;
    const int places = take_last_group(&fraction);
    if (fraction.data || places > template->scale) return false;
    if (places == 0 && take_last_group(&whole) == 0 && !whole.data) return false;
    if (opens && !accept(&rest, ">")) return false;
    negative ^= opens || take_sign(&rest, template->after);
    value *= powers_of_ten[template->scale - places];
    *out = negative ? -value : value;
    return rest.length == 0;
}

ROW_KERNEL(to_number)
{
    const Template *template;
    TRY(call_prepared(call, call_text(call, 1, row), prepare_template, &template));
    Int128 value;
    if (read_number(template, call_text(call, 0, row), &value))
        return return_integer(call, row, value);
    if (call->flags & LENIENT) return return_null(call, row);
    error_set(call->error, ERROR_INVALID_FORMAT, "%s does not match the template %s",
              call_show(call, 0, row).text, call_show(call, 1, row).text);
    error_hint(call->error, "try_to_number gives NULL for such a value");
    return STATUS_FAILED;
}

/* Writing */

/* What fills an unused place goes before the sign, so that this stays next to the digits. */
static void append_blank(Buffer *out)
{
    buffer_append_byte(out, ' ');
    for (size_t at = out->length - 1; at > 0 && strchr("+-<", out->data[at - 1]); at--) {
        out->data[at] = out->data[at - 1];
        out->data[at - 1] = ' ';
    }
}

static void append_before_blanks(Buffer *out, char symbol)
{
    size_t end = out->length;
    while (end > 0 && out->data[end - 1] == ' ')
        end--;
    buffer_append_byte(out, ' ');
    out->data[end] = symbol;
}

static void append_sign(Buffer *out, Sign sign, bool negative)
{
    if (sign == SIGN_NONE) return;
    if (negative) {
        append_before_blanks(out, sign == SIGN_BRACKETS ? '>' : '-');
    } else if (sign == SIGN_ALWAYS) {
        append_before_blanks(out, '+');
    } else {
        buffer_print(out, sign == SIGN_BRACKETS ? "  " : " ");
    }
}

static char digit_at_power(Int128 magnitude, int scale, int power)
{
    const int index = power + scale;
    return digit_character(index < 0 || index >= DECIMAL_MAX_DIGITS
                               ? 0
                               : (int)(magnitude / powers_of_ten[index] % 10));
}

/* A number with more digits than the template, on either side of the point, is written as #. */
static void append_digits(Buffer *out, const Template *template, Int128 magnitude, int scale)
{
    const int whole_digits = magnitude ? decimal_digit_count(magnitude) - scale : 0;
    const bool fits = whole_digits <= template->whole_digits &&
                      magnitude % powers_of_ten[MAX(scale - template->scale, 0)] == 0;
    int power = template->whole_digits;
    for (size_t at = 0; at < template->whole.length; at++) {
        const char symbol = template->whole.data[at];
        power -= symbol != ',';
        if (symbol == ',' ? digit_value(out->data[out->length - 1]) >= 10
                          : fits && symbol == '9' && power >= whole_digits) {
            append_blank(out);
        } else if (symbol == ',') {
            buffer_append_byte(out, ',');
        } else {
            buffer_append_byte(out, (char)(fits ? digit_at_power(magnitude, scale, power) : '#'));
        }
    }
    if (!template->has_point) return;
    if (text_ends_with(buffer_text(out), " ")) out->data[out->length - 1] = '0';
    buffer_append_byte(out, template->scale ? '.' : ' ');
    for (power = -1; power >= -template->scale; power--)
        buffer_append_byte(out, (char)(fits ? digit_at_power(magnitude, scale, power) : '#'));
}

ROW_KERNEL(number_to_char)
{
    const Template *template;
    const Text written = call_text(call, 1, row);
    TRY(call_prepared(call, written, prepare_template, &template));
    /* No append can fail after this, so the bytes at the end can be looked at. */
    Buffer *out = call->text;
    if (!buffer_reserve(out, written.length + 2)) return buffer_check(out, call->error);
    const Int128 value = call_wide(call, 0, row);
    if (template->after == SIGN_BRACKETS && value < 0) buffer_append_byte(out, '<');
    append_sign(out, template->before, value < 0);
    if (template->has_dollar) buffer_append_byte(out, '$');
    append_digits(out, template, (Int128)decimal_magnitude(value), call_type(call, 0)->scale);
    append_sign(out, template->after, value < 0);
    return return_written(call, row);
}

/* A NULL reads as the template of a DECIMAL without parameters. */
static Status check_template(const Resolution *call, Template *out)
{
    const Vector *given = constant_argument(call, 1);
    NEED(given);
    const Text text = vector_is_null(given, 0) ? text_of("9999999999") : vector_text(given, 0);
    return read_template(text, call->context->arena, out, call->context->error);
}

static const Expr *resolve_to_number(Resolution *call)
{
    ExprContext *context = call->context;
    Template template;
    TRY_OR_NULL(check_template(call, &template));
    const int precision = template.whole_digits + template.scale;
    if (precision > DECIMAL_MAX_PRECISION) {
        return REFUSE(context, ERROR_DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION,
                      "a decimal has at most %d digits", DECIMAL_MAX_PRECISION);
    }
    return resolved(call, type_decimal(precision, template.scale, context->arena, context->error));
}

static const Expr *resolve_to_char(Resolution *call)
{
    Template template;
    TRY_OR_NULL(check_template(call, &template));
    call->arguments[0] = expr_as_decimal(call->context, call->arguments[0]);
    return resolved(call, type_of(TYPE_STRING));
}

/* clang-format off */
const ScalarFunction number_template_functions[] = {
    {{"to_number", "text string, template string", "decimal",
      "Reads a number by a template of 0, 9, the comma or G, the point or D, $, S, MI and PR."},
     to_number, 0, resolve_to_number},
    {{"try_to_number", "text string, template string", "decimal", "to_number, or NULL."},
     to_number, LENIENT, resolve_to_number},
    {{"to_char to_varchar", "x numeric, template string", "string",
      "Writes a number by a template of to_number, or # if it has too many digits."},
     number_to_char, 0, resolve_to_char},
    {{0}},
};
/* clang-format on */
