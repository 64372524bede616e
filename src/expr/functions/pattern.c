/* pattern.c: LIKE, and the functions of regular expressions. */
#include "expr/functions/characters.h"
#include "expr/functions/like.h"
#include "expr/functions/nested.h"
#include "expr/functions/regex.h"

static Status prepare_like(const Call *call, Text text, Arena *arena, void **out)
{
    return like_compile(text, call_text_or(call, 2, 0, "\\"), arena, (LikePattern **)out,
                        call->error);
}

static Status like(Call *call)
{
    const bool constant = call->arguments[1]->form == VECTOR_CONSTANT;
    const LikePattern *pattern = NULL;
    uint8_t *result = memset(call->result->values, 0, call->count);
    for (uint32_t row = 0; row < call->count; row++) {
        if (vector_is_null(call->result, row)) continue;
        TRY(call_prepared(call, call_text(call, 1, row), prepare_like, &pattern));
        if (constant) {
            like_mark(pattern, CALL_VALUE(String, call, 0, row), call->count - row, result + row);
            break;
        }
        result[row] = like_matches(pattern, call_text(call, 0, row));
    }
    return STATUS_OK;
}

/* The variant says whether case is ignored. */
static const Expr *resolve_like(Resolution *call)
{
    ExprContext *context = call->context;
    Text escape = text_of("\\");
    if (call->count > 2) {
        const Vector *given = constant_argument(call, 2);
        if (!given) return NULL;
        escape = vector_text(given, 0);
        if (vector_is_null(given, 0) || count_characters(escape) != 1) {
            return REFUSE(context, ERROR_INVALID_ESC, "the escape of LIKE must be one character");
        }
    }
    /* Only an escape can make a pattern wrong. */
    const Expr *pattern = call->arguments[1];
    if (pattern->kind == EXPR_LITERAL &&
        find_text(vector_text(pattern->literal, 0), 0, escape) == NOT_FOUND) {
        call->flags |= SAFE;
    }
    for (uint32_t i = 0; call->function->variant && i < 2; i++) {
        call->arguments[i] = expr_call(context, "lower", &call->arguments[i], 1);
    }
    call->function = &pattern_functions[0];
    return resolved(call, type_of(TYPE_BOOLEAN));
}

static Status prepare_regex(const Call *call, Text text, Arena *arena, void **out)
{
    const bool many_uses = call->arguments[1]->form == VECTOR_CONSTANT;
    return regex_compile(text, many_uses, arena, (Regex **)out, call->error);
}

/* Finds the first match of the second argument in the first, less `offset` bytes at its start. */
static Status search_from(Call *call, uint32_t row, size_t offset, Search *search)
{
    const Text text = call_text(call, 0, row);
    *search = (Search){.text = text_slice(text, offset, text.length)};
    TRY(call_prepared(call, call_text(call, 1, row), prepare_regex, &search->regex));
    return regex_next(search, call->error);
}

ROW_KERNEL(regexp_like)
{
    Search search;
    TRY(search_from(call, row, 0, &search));
    return return_integer(call, row, search.found);
}

ROW_KERNEL(regexp_count)
{
    Search search;
    int64_t count = 0;
    TRY(search_from(call, row, 0, &search));
    for (; search.found; count++)
        TRY(regex_next(&search, call->error));
    return return_integer(call, row, count);
}

ROW_KERNEL(regexp_instr)
{
    Search search;
    TRY(search_from(call, row, 0, &search));
    return return_integer(
        call, row,
        search.found ? count_characters(text_slice(search.text, 0, search.start)) + 1 : 0);
}

ROW_KERNEL(regexp_substr)
{
    Search search;
    TRY(search_from(call, row, 0, &search));
    if (!search.found || search.start == search.end) return return_null(call, row);
    return return_view(call, row, regex_group(&search, 0));
}

static Status read_group(Call *call, const Search *search, int64_t group, Text *out)
{
    const uint32_t count = regex_group_count(search->regex);
    if (group < 0 || group > count) {
        return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE,
                    "the regular expression has no group %d, only 0 to %u", (int)group, count);
    }
    *out = regex_group(search, (uint32_t)group);
    return STATUS_OK;
}

ROW_KERNEL(regexp_extract)
{
    Search search;
    Text group = text_of("");
    TRY(search_from(call, row, 0, &search));
    if (search.found) TRY(read_group(call, &search, call_integer(call, 2, row), &group));
    return return_view(call, row, group);
}

static Status append_view(Builder *strings, Text text, Error *error)
{
    const String view = string_view(text.data, text.length);
    return builder_append_value(strings, &view, error);
}

LIST_KERNEL(regexp_extract_all)
{
    Search search;
    TRY(search_from(call, row, 0, &search));
    while (search.found) {
        Text group;
        TRY(read_group(call, &search, call_integer(call, 2, row), &group));
        TRY(append_view(children[0], group, call->error));
        TRY(regex_next(&search, call->error));
    }
    return STATUS_OK;
}

LIST_KERNEL(split)
{
    Search search;
    TRY(search_from(call, row, 0, &search));
    const Text text = search.text;
    const int64_t limit = call_integer(call, 2, row);
    const bool by_character = call_text(call, 1, row).length == 0;
    size_t done = 0;
    for (int64_t pieces = 1; search.found && pieces != limit;) {
        /* An empty match at the start gives no piece, nor does the empty pattern at the end. */
        if (search.end > 0 && !(by_character && search.end == text.length)) {
            TRY(append_view(children[0], text_slice(text, done, search.start), call->error));
            done = search.end;
            pieces++;
        }
        TRY(regex_next(&search, call->error));
    }
    return append_view(children[0], text_slice(text, done, text.length), call->error);
}

/* Reads what follows a $: {name}, or as many digits as make a group that exists. */
static int64_t read_reference(const Regex *regex, Text replacement, size_t *at)
{
    if (*at < replacement.length && replacement.data[*at] == '{') {
        const size_t start = *at + 1, end = find_text(replacement, start, text_of("}"));
        if (end == NOT_FOUND) return -1;
        *at = end + 1;
        return regex_find_group(regex, text_slice(replacement, start, end));
    }
    int64_t group = -1;
    for (; *at < replacement.length && (unsigned)(replacement.data[*at] - '0') < 10; ++*at) {
        const int64_t longer = MAX(group, 0) * 10 + (replacement.data[*at] - '0');
        if (group >= 0 && longer > regex_group_count(regex)) break;
        group = longer;
    }
    return group;
}

static Status append_replacement(Call *call, uint32_t row, const Search *search)
{
    const Text replacement = call_text(call, 2, row);
    for (size_t at = 0; at < replacement.length;) {
        const char byte = replacement.data[at++];
        if (byte != '$' && byte != '\\') {
            buffer_append_byte(call->text, byte);
            continue;
        }
        if (byte == '\\' && at < replacement.length) {
            buffer_append_byte(call->text, replacement.data[at++]);
            continue;
        }
        const int64_t group = read_reference(search->regex, replacement, &at);
        if (group < 0 || group > regex_group_count(search->regex)) {
            error_set(call->error, ERROR_INVALID_REGEXP_REPLACE,
                      "in the replacement %s, a $ names no group or a \\ comes last",
                      call_show(call, 2, row).text);
            error_hint(call->error, "a backslash before either makes it plain");
            return STATUS_FAILED;
        }
        buffer_append_text(call->text, regex_group(search, (uint32_t)group));
    }
    return STATUS_OK;
}

ROW_KERNEL(regexp_replace)
{
    const Text text = call_text(call, 0, row);
    const int64_t position = call_integer(call, 3, row);
    if (position < 1) {
        return FAIL(call->error, ERROR_DATATYPE_MISMATCH,
                    "the start of regexp_replace counts from 1");
    }
    const size_t offset = skip_characters(text, 0, position - 1);
    Search search;
    TRY(search_from(call, row, offset, &search));
    if (!search.found || (position > 1 && offset == text.length))
        return return_view(call, row, text);
    size_t done = 0;
    while (search.found) {
        buffer_append_text(call->text, text_slice(text, done, offset + search.start));
        TRY(append_replacement(call, row, &search));
        done = offset + search.end;
        TRY(regex_next(&search, call->error));
    }
    buffer_append_text(call->text, text_slice(text, done, text.length));
    return return_written(call, row);
}

static const Expr *resolve_strings(Resolution *call)
{
    return resolved(call,
                    type_array(type_of(TYPE_STRING), call->context->arena, call->context->error));
}

/* clang-format off */
const ScalarFunction pattern_functions[] = {
    {{"like", "text string, pattern string, escape string?", "boolean",
      "Whether it matches, with % for any text and _ for a character."}, like, 0, resolve_like},
    {{"ilike", "text string, pattern string, escape string?", "boolean",
      "LIKE without regard to case."}, like, 0, resolve_like, true},
    {{"rlike regexp regexp_like", "text string, regex string", "boolean",
      "Whether some part matches."}, regexp_like},
    {{"regexp_count", "text string, regex string", "int", "The number of matches."}, regexp_count},
    {{"regexp_instr", "text string, regex string, group int = 0", "int",
      "Where the first match starts, or 0, whatever the group."},
     regexp_instr},
    {{"regexp_substr", "text string, regex string", "string", "The first match, or NULL."},
     regexp_substr},
    {{"regexp_extract", "text string, regex string, group int = 1", "string",
      "A group of the first match."}, regexp_extract},
    {{"regexp_extract_all", "text string, regex string, group int = 1", "array<string>",
      "That group of every match."}, regexp_extract_all, 0, resolve_strings},
    {{"regexp_replace", "text string, regex string, replacement string, start int = 1", "string",
      "Replaces every match; $1 is its first group."}, regexp_replace},
    {{"split", "text string, regex string, limit int = -1", "array<string>",
      "The pieces between the matches."}, split, 0, resolve_strings},
    {{0}},
};
/* clang-format on */
