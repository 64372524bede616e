/* string.c: text and bytes. Positions count characters from 1, or in a BINARY, bytes. */
#include "expr/coercion.h"
#include "expr/function.h"
#include "expr/functions/characters.h"
#include "expr/functions/nested.h"

static bool takes_bytes(const Call *call)
{
    return call_type(call, 0)->id == TYPE_BINARY;
}

static int64_t length_of(const Call *call, Text text)
{
    return takes_bytes(call) ? (int64_t)text.length : count_characters(text);
}

/* The units from `start` up to `end`, counted from 0; whatever lies outside the text is left out.
 */
static Text part_of(const Call *call, Text text, int64_t start, int64_t end)
{
    const int64_t size = (int64_t)text.length;
    start = MIN(MAX(start, 0), size);
    end = MIN(MAX(end, start), size);
    if (takes_bytes(call) || is_ascii(text_slice(text, 0, (size_t)MIN(end + 1, size)))) {
        return text_slice(text, (size_t)start, (size_t)end);
    }
    const size_t first = skip_characters(text, 0, start);
    return text_slice(text, first, skip_characters(text, first, end - start));
}

static Text substring_of(const Call *call, Text text, int64_t position, int64_t length)
{
    const int64_t start = position > 0 ? position - 1
                          : position   ? length_of(call, text) + position
                                       : 0;
    return part_of(call, text, start, start + length);
}

ROW_KERNEL(length)
{
    return return_integer(call, row, length_of(call, call_text(call, 0, row)));
}

/* The variant is what a byte counts for. */
ROW_KERNEL(size_in_bytes)
{
    return return_integer(call, row, (int64_t)call_text(call, 0, row).length * call->variant);
}

ROW_KERNEL(substring)
{
    return return_view(call, row,
                       substring_of(call, call_text(call, 0, row), call_integer(call, 1, row),
                                    call_integer(call, 2, row)));
}

enum { AT_START = 1, AT_END = 2, ANYWHERE = 0 };

ROW_KERNEL(end_of_text)
{
    const int64_t count = MAX(call_integer(call, 1, row), 0);
    const int64_t position = call->variant == AT_START ? 1 : -count;
    return return_view(call, row, substring_of(call, call_text(call, 0, row), position, count));
}

ROW_KERNEL(overlay)
{
    const Text text = call_text(call, 0, row), inserted = call_text(call, 1, row);
    const int64_t position = call_integer(call, 2, row);
    int64_t replaced = call_integer(call, 3, row);
    if (replaced < 0) replaced = length_of(call, inserted);
    buffer_append_text(call->text, part_of(call, text, 0, position - 1));
    buffer_append_text(call->text, inserted);
    buffer_append_text(call->text, substring_of(call, text, position + replaced, INT32_MAX));
    return return_written(call, row);
}

static const Expr *resolve_overlay(Resolution *call)
{
    const Type *type = call->arguments[0]->type;
    return type->id == call->arguments[1]->type->id ? resolved(call, type) : refuse_types(call);
}

ROW_KERNEL(change_case)
{
    const Text text = call_text(call, 0, row);
    char *out = buffer_reserve(call->text, text.length + 8);
    if (out && call->variant != CASE_TITLE && is_ascii(text)) {
        /* Eight at a time: each sum carries into a byte's top bit from one end of the alphabet on.
         */
        const uint64_t first = call->variant == CASE_UPPER ? 'a' : 'A';
        store_uint64(out + text.length, 0);
        memcpy(out, text.data, text.length);
        for (size_t at = 0; at < text.length; at += 8) {
            const uint64_t bytes = load_uint64(out + at);
            const uint64_t letters =
                (bytes + EACH_BYTE(0x80 - first)) ^ (bytes + EACH_BYTE(0x80 - first - 26));
            store_uint64(out + at, bytes ^ (letters & EACH_BYTE(0x80)) >> 2);
        }
        call->text->length = text.length;
        return return_written(call, row);
    }
    for (size_t at = 0; at < text.length; at = next_character(text, at)) {
        const bool inside_word = call->variant == CASE_TITLE && at > 0 && text.data[at - 1] != ' ';
        append_in_case(call->text, text, at, inside_word ? CASE_LOWER : (LetterCase)call->variant);
    }
    return return_written(call, row);
}

static Text trimmed(Text text, Text unwanted, int ends)
{
    while ((ends & AT_START) && text.length) {
        const Text first = character_at(text, 0);
        if (find_text(unwanted, 0, first) == NOT_FOUND) break;
        text = text_slice(text, first.length, text.length);
    }
    while ((ends & AT_END) && text.length) {
        const Text last = character_at(text, previous_character(text, text.length));
        if (find_text(unwanted, 0, last) == NOT_FOUND) break;
        text.length -= last.length;
    }
    return text;
}

ROW_KERNEL(trim)
{
    const uint32_t last = call->argument_count - 1;
    const Text unwanted = last ? call_text(call, 0, row) : text_of(" ");
    return return_view(call, row, trimmed(call_text(call, last, row), unwanted, call->variant));
}

ROW_KERNEL(trim_both)
{
    return return_view(
        call, row,
        trimmed(call_text(call, 0, row), call_text_or(call, 1, row, " "), AT_START | AT_END));
}

static Status append_repeated(Call *call, Text text, int64_t count)
{
    if (text.length == 0 || count <= 0) return STATUS_OK;
    if ((uint64_t)count > STRING_MAX_LENGTH / text.length) {
        return FAIL(call->error, ERROR_LIMIT_EXCEEDED, "a value would be longer than %d bytes",
                    STRING_MAX_LENGTH);
    }
    if (!buffer_reserve(call->text, text.length * (size_t)count)) {
        return buffer_check(call->text, call->error);
    }
    for (; count > 0; count--)
        buffer_append_text(call->text, text);
    return STATUS_OK;
}

ROW_KERNEL(repeat)
{
    const uint32_t last = call->argument_count - 1;
    TRY(append_repeated(call, last ? call_text(call, 0, row) : text_of(" "),
                        call_integer(call, last, row)));
    return return_written(call, row);
}

ROW_KERNEL(pad)
{
    const Text text = call_text(call, 0, row);
    Text filler = {takes_bytes(call) ? "" : " ", 1};
    if (call->argument_count > 2) filler = call_text(call, 2, row);
    const int64_t wanted = call_integer(call, 1, row), missing = wanted - length_of(call, text);
    const int64_t filler_length = length_of(call, filler);
    if (missing <= 0 || filler_length == 0)
        return return_view(call, row, part_of(call, text, 0, wanted));
    if (call->variant == AT_END) buffer_append_text(call->text, text);
    TRY(append_repeated(call, filler, missing / filler_length));
    buffer_append_text(call->text, part_of(call, filler, 0, missing % filler_length));
    if (call->variant == AT_START) buffer_append_text(call->text, text);
    return return_written(call, row);
}

static const Expr *resolve_pad(Resolution *call)
{
    if (call->count > 2 && call->arguments[2]->type->id == TYPE_STRING) {
        call->arguments[0] = expr_coerce(call->context, call->arguments[0], type_of(TYPE_STRING));
    }
    return call->arguments[0] ? resolved(call, call->arguments[0]->type) : NULL;
}

ROW_KERNEL(reverse)
{
    const Text text = call_text(call, 0, row);
    for (size_t at = text.length; at > 0;) {
        at = previous_character(text, at);
        buffer_append_text(call->text, character_at(text, at));
    }
    return return_written(call, row);
}

ROW_KERNEL(concat)
{
    for (uint32_t i = 0; i < call->argument_count; i++) {
        buffer_append_text(call->text, call_text(call, i, row));
    }
    return return_written(call, row);
}

static const Expr *resolve_concat(Resolution *call)
{
    bool all_binary = call->count > 0;
    for (uint32_t i = 0; i < call->count; i++) {
        if (call->arguments[i]->type->id == TYPE_ARRAY) return resolve_array_concat(call);
        if (type_is_nested(call->arguments[i]->type)) return refuse_types(call);
        all_binary &= call->arguments[i]->type->id == TYPE_BINARY;
    }
    const Type *type = type_of(all_binary ? TYPE_BINARY : TYPE_STRING);
    for (uint32_t i = 0; i < call->count; i++) {
        call->arguments[i] = expr_coerce(call->context, call->arguments[i], type);
    }
    return resolved(call, type);
}

ROW_KERNEL(concat_with_separator)
{
    if (call_is_null(call, 0, row)) return return_null(call, row);
    bool first = true;
    for (uint32_t i = 1; i < call->argument_count; i++) {
        if (call_is_null(call, i, row)) continue;
        const bool is_array = call_type(call, i)->id == TYPE_ARRAY;
        const Vector *pieces = is_array ? call_child(call, i, 0) : call->arguments[i];
        const Span span = is_array ? call_span(call, i, row) : (Span){row, 1};
        for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
            if (vector_is_null(pieces, at)) continue;
            if (!first) buffer_append_text(call->text, call_text(call, 0, row));
            buffer_append_text(call->text, vector_text(pieces, at));
            first = false;
        }
    }
    return return_written(call, row);
}

static const Expr *resolve_concat_with_separator(Resolution *call)
{
    ExprContext *context = call->context;
    const Type *string = type_of(TYPE_STRING);
    const Type *strings = type_array(string, context->arena, context->error);
    if (!strings) return NULL;
    for (uint32_t i = 1; i < call->count; i++) {
        const Type *given = call->arguments[i]->type;
        const Type *type = given->id == TYPE_ARRAY ? strings : string;
        if (!cast_is_implicit(given, type)) return refuse_types(call);
        call->arguments[i] = expr_coerce(context, call->arguments[i], type);
        if (!call->arguments[i]) return NULL;
    }
    return resolved(call, string);
}

ROW_KERNEL(element_of_arguments)
{
    if (call_is_null(call, 0, row)) return return_null(call, row);
    const int64_t index = call_integer(call, 0, row);
    if (index < 1 || index >= call->argument_count) {
        return FAIL(call->error, ERROR_INVALID_ARRAY_INDEX, "elt has no value %s among its %u",
                    call_show(call, 0, row).text, call->argument_count - 1);
    }
    if (call_is_null(call, (uint32_t)index, row)) return return_null(call, row);
    return return_view(call, row, call_text(call, (uint32_t)index, row));
}

static const Expr *resolve_element_of_arguments(Resolution *call)
{
    const Type *type = type_of(TYPE_BINARY);
    for (uint32_t i = 1; i < call->count; i++) {
        if (call->arguments[i]->type->id != TYPE_BINARY) type = type_of(TYPE_STRING);
    }
    return resolved(call, type);
}

ROW_KERNEL(contains)
{
    const Text text = call_text(call, 0, row), part = call_text(call, 1, row);
    if (part.length > text.length) return return_integer(call, row, false);
    if (call->variant == ANYWHERE)
        return return_integer(call, row, find_text(text, 0, part) != NOT_FOUND);
    const size_t start = call->variant == AT_START ? 0 : text.length - part.length;
    return return_integer(call, row,
                          text_equal(text_slice(text, start, start + part.length), part));
}

/* The variant is the argument that is searched. */
ROW_KERNEL(locate)
{
    if (call->argument_count > 2 && call_is_null(call, 2, row)) return return_integer(call, row, 0);
    if (call_is_null(call, 0, row) || call_is_null(call, 1, row)) return return_null(call, row);
    const uint32_t searched = (uint32_t)call->variant;
    const Text text = call_text(call, searched, row), wanted = call_text(call, 1 - searched, row);
    const int64_t start = call_integer_or(call, 2, row, 1);
    if (start < 1 || wanted.length == 0) return return_integer(call, row, start >= 1);
    const size_t at = find_text(text, skip_characters(text, 0, start - 1), wanted);
    return return_integer(call, row,
                          at == NOT_FOUND ? 0 : count_characters(text_slice(text, 0, at)) + 1);
}

ROW_KERNEL(replace)
{
    const Text text = call_text(call, 0, row), wanted = call_text(call, 1, row);
    size_t done = 0;
    for (size_t at; wanted.length && (at = find_text(text, done, wanted)) != NOT_FOUND;) {
        buffer_append_text(call->text, text_slice(text, done, at));
        buffer_append_text(call->text, call_text(call, 2, row));
        done = at + wanted.length;
    }
    if (done == 0) return return_view(call, row, text);
    buffer_append_text(call->text, text_slice(text, done, text.length));
    return return_written(call, row);
}

ROW_KERNEL(translate)
{
    const Text text = call_text(call, 0, row);
    const Text from = call_text(call, 1, row), to = call_text(call, 2, row);
    for (size_t at = 0; at < text.length; at = next_character(text, at)) {
        Text character = character_at(text, at);
        const size_t found = find_text(from, 0, character);
        if (found != NOT_FOUND) {
            const int64_t index = count_characters(text_slice(from, 0, found));
            character = part_of(call, to, index, index + 1);
        }
        buffer_append_text(call->text, character);
    }
    return return_written(call, row);
}

/* Takes the text before the next delimiter off `*rest`, whose `data` is NULL after the last. */
static Text next_piece(Text *rest, Text delimiter)
{
    const Text text = *rest;
    const size_t at = delimiter.length ? find_text(text, 0, delimiter) : NOT_FOUND;
    *rest = at == NOT_FOUND ? (Text){0} : text_slice(text, at + delimiter.length, text.length);
    return at == NOT_FOUND ? text : text_slice(text, 0, at);
}

ROW_KERNEL(split_part)
{
    const Text text = call_text(call, 0, row), delimiter = call_text(call, 1, row);
    int64_t index = call_integer(call, 2, row);
    if (index == 0) return refuse_index_of_zero(call);
    if (index < 0) {
        index++;
        for (Text rest = text; rest.data; next_piece(&rest, delimiter))
            index++;
    }
    for (Text rest = text; rest.data && index > 0;) {
        const Text piece = next_piece(&rest, delimiter);
        if (--index == 0) return return_view(call, row, piece);
    }
    return return_view(call, row, text_of(""));
}

ROW_KERNEL(find_in_set)
{
    int64_t index = 1;
    for (Text rest = call_text(call, 1, row); rest.data; index++) {
        const Text piece = next_piece(&rest, text_of(","));
        if (text_equal(piece, call_text(call, 0, row))) return return_integer(call, row, index);
    }
    return return_integer(call, row, 0);
}

/* Here delimiters may overlap. */
ROW_KERNEL(substring_index)
{
    const Text text = call_text(call, 0, row), delimiter = call_text(call, 1, row);
    int64_t count = call_integer(call, 2, row);
    if (count == 0 || delimiter.length == 0) return return_view(call, row, text_of(""));
    const bool forward = count > 0;
    for (size_t step = 0; step + delimiter.length <= text.length; step++) {
        const size_t at = forward ? step : text.length - delimiter.length - step;
        if (!text_equal(text_slice(text, at, at + delimiter.length), delimiter)) continue;
        if ((count += forward ? -1 : 1) != 0) continue;
        return return_view(call, row,
                           forward ? text_slice(text, 0, at)
                                   : text_slice(text, at + delimiter.length, text.length));
    }
    return return_view(call, row, text);
}

ROW_KERNEL(first_code_point)
{
    const Text text = call_text(call, 0, row);
    const int32_t point = text.length ? decode_character(character_at(text, 0)) : 0;
    return return_integer(call, row, point < 0 ? REPLACEMENT_CHARACTER : point);
}

ROW_KERNEL(character_of_code)
{
    const int64_t code = call_integer(call, 0, row);
    if (code >= 0) append_code_point(call->text, (int32_t)(code % 256));
    return return_written(call, row);
}

/* clang-format off */
const ScalarFunction string_functions[] = {
    {{"length char_length character_length len", "text bytes", "int",
      "The number of characters, or of a binary's bytes."}, length, SAFE},
    {{"octet_length", "text bytes", "int", "The number of bytes."},
     size_in_bytes, SAFE, .variant = 1},
    {{"bit_length", "text bytes", "int", "The number of bits."}, size_in_bytes, SAFE, .variant = 8},
    {{"lower lcase", "text string", "string", "In small letters."},
     change_case, SAFE, .variant = CASE_LOWER},
    {{"upper ucase", "text string", "string", "In capitals."},
     change_case, SAFE, .variant = CASE_UPPER},
    {{"initcap", "text string", "string", "With a capital at the start of each word."},
     change_case, SAFE, .variant = CASE_TITLE},

    {{"substring substr", "text bytes, start int, length int = 2147483647", "same",
      "A part; a negative start counts from the end."}, substring, SAFE},
    {{"left", "text bytes, length int", "same", "The first characters."},
     end_of_text, SAFE, .variant = AT_START},
    {{"right", "text string, length int", "string", "The last characters."},
     end_of_text, SAFE, .variant = AT_END},
    {{"split_part", "text string, delimiter string, index int", "string",
      "One piece; a negative index counts from the end."}, split_part},
    {{"substring_index", "text string, delimiter string, count int", "string",
      "What precedes that delimiter, or from the end, follows it."}, substring_index, SAFE},

    {{"trim", "text string", "string", "Without spaces at the ends."},
     trim, SAFE, .variant = AT_START | AT_END},
    {{"trim", "characters string, text string", "string", "Without these at the ends."},
     trim, SAFE, .variant = AT_START | AT_END},
    {{"ltrim", "text string", "string", "Without spaces at the start."},
     trim, SAFE, .variant = AT_START},
    {{"ltrim", "characters string, text string", "string", "Without these at the start."},
     trim, SAFE, .variant = AT_START},
    {{"rtrim", "text string", "string", "Without spaces at the end."},
     trim, SAFE, .variant = AT_END},
    {{"rtrim", "characters string, text string", "string", "Without these at the end."},
     trim, SAFE, .variant = AT_END},
    {{"btrim", "text string, characters string?", "string", "Without these at the ends."},
     trim_both, SAFE},
    {{"lpad", "text bytes, length int, filler bytes?", "same", "Filled at the start, or cut."},
     pad, 0, resolve_pad, AT_START},
    {{"rpad", "text bytes, length int, filler bytes?", "same", "Filled at the end, or cut."},
     pad, 0, resolve_pad, AT_END},

    {{"concat ||", "value any...?", "string, binary or array", "One after the other."},
     concat, SAFE, resolve_concat},
    {{"concat_ws", "separator string, value any...?", "string",
      "Joins strings and arrays of them, NULLs aside."},
     concat_with_separator, TAKES_NULLS | SAFE, resolve_concat_with_separator},
    {{"repeat", "text string, count int", "string", "So many copies."}, repeat},
    {{"space", "count int", "string", "So many spaces."}, repeat},
    {{"reverse", "text string", "string", "The characters backward."}, reverse, SAFE},
    {{"replace", "text string, search string, replacement string = ''", "string",
      "Replaces every occurrence."}, replace, SAFE},
    {{"translate", "text string, from string, to string", "string",
      "Replaces characters by those at the same places."}, translate, SAFE},
    {{"overlay", "text bytes, replacement bytes, start int, length int = -1", "same",
      "Replaces a part."}, overlay, SAFE, resolve_overlay},
    {{"elt", "index int, value bytes...", "string or binary", "The value at that place, from 1."},
     element_of_arguments, TAKES_NULLS, resolve_element_of_arguments},

    {{"contains", "text bytes, part bytes", "boolean", "Whether the part occurs."},
     contains, SAFE, .variant = ANYWHERE},
    {{"startswith", "text bytes, part bytes", "boolean", "Whether it starts so."},
     contains, SAFE, .variant = AT_START},
    {{"endswith", "text bytes, part bytes", "boolean", "Whether it ends so."},
     contains, SAFE, .variant = AT_END},
    {{"instr", "text string, part string", "int", "Where the part first occurs, or 0."},
     locate, SAFE, .variant = 0},
    {{"locate position charindex", "part string, text string, start int = 1", "int",
      "Where the part first occurs, or 0."}, locate, SAFE | TAKES_NULLS, .variant = 1},
    {{"find_in_set", "item string, list string", "int", "Its place in a list with commas, or 0."},
     find_in_set, SAFE},
    {{"ascii", "text string", "int", "The code point of the first character."},
     first_code_point, SAFE},
    {{"chr char", "code bigint", "string", "The character of that code, modulo 256."},
     character_of_code, SAFE},
    {{0}},
};
/* clang-format on */
