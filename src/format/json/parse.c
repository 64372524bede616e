/* parse.c: the cursor, and the tree that is built with it. */
#include "base/kernels.h"
#include "base/words.h"
#include "format/json/json.h"

#include <utf8proc.h>

static Status fail_at(JsonCursor *cursor, const char *position, const char *expected, Error *error)
{
    cursor->position = position;
    cursor->expected = expected;
    return FAIL(error, ERROR_MALFORMED_RECORD_IN_PARSING, "%s at offset %td: expected %s",
                position == cursor->end ? "the JSON text ends early" : "invalid JSON",
                position - cursor->start, expected);
}

Status json_fail(JsonCursor *cursor, const char *expected, Error *error)
{
    return fail_at(cursor, cursor->position, expected, error);
}

/* The byte at `position`, or at the end 0, which is valid nowhere. */
static ALWAYS_INLINE char byte_at(const JsonCursor *cursor, const char *position)
{
    return position < cursor->end ? *position : '\0';
}

/* Moves over white space, and gives the byte after it. */
static ALWAYS_INLINE char next_token(JsonCursor *cursor)
{
    for (;; cursor->position++) {
        const char byte = byte_at(cursor, cursor->position);
        if (byte > ' ') return byte;
        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') return byte;
    }
}

bool json_at_end(JsonCursor *cursor)
{
    next_token(cursor);
    return cursor->position == cursor->end;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static ALWAYS_INLINE bool is_quote(const JsonCursor *cursor, char byte)
{
    return byte == '"' || (byte == '\'' && cursor->allows_single_quotes);
}

static ALWAYS_INLINE Status peek(JsonCursor *cursor, JsonKind *kind, Error *error)
{
    const char first = next_token(cursor);
    if (is_quote(cursor, first)) {
        *kind = JSON_STRING;
    } else if (is_digit(first) || first == '-' ||
               (cursor->allows_non_finite && (first == 'N' || first == 'I'))) {
        *kind = JSON_NUMBER;
    } else if (first == '{' || first == '[') {
        *kind = first == '{' ? JSON_OBJECT : JSON_ARRAY;
    } else if (first == 't' || first == 'f' || first == 'n') {
        *kind = first == 'n' ? JSON_NULL : JSON_BOOLEAN;
    } else {
        return fail_at(cursor, cursor->position, "a value", error);
    }
    return STATUS_OK;
}

Status json_peek(JsonCursor *cursor, JsonKind *kind, Error *error)
{
    return peek(cursor, kind, error);
}

/* Strings */

/* The first quote, backslash or control character, or `end`. It tests eight bytes at a time: a
 * subtraction borrows from each byte that is too small, and the lowest such flag is exact. */
static ALWAYS_INLINE const char *find_special(const char *position, const char *end)
{
    const uint64_t ones = EACH_BYTE(1);
    for (; end - position >= 8; position += 8) {
        const uint64_t word = load_uint64(position);
        const uint64_t borrows =
            ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        const uint64_t flags = borrows & ~word & ones * 0x80;
        if (flags) return position + __builtin_ctzll(flags) / 8;
    }
    while (position < end && *position != '"' && *position != '\\' && (uint8_t)*position >= ' ') {
        position++;
    }
    return position;
}

/* The value of four hexadecimal digits, or -1. */
static int32_t read_code_unit(const char *digits, const char *end)
{
    if (end - digits < 4) return -1;
    int32_t value = 0;
    for (int i = 0; i < 4; i++) {
        const char letter = (char)(digits[i] | 0x20);
        if (!is_digit(digits[i]) && (letter < 'a' || letter > 'f')) return -1;
        value = 16 * value + (is_digit(digits[i]) ? digits[i] - '0' : letter - 'a' + 10);
    }
    return value;
}

/* What a backslash and one letter stand for. */
static const char short_escapes[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

/* From `position` to the quote that closes the string at the cursor. */
static Status scan_rest(JsonCursor *cursor, const char **position, bool *has_escapes, Error *error)
{
    const char quote = *cursor->position;
    for (const char *at = *position; at < cursor->end; at++) {
        if (quote == '"') at = find_special(at, cursor->end);
        const char byte = byte_at(cursor, at);
        *position = at;
        if (byte == quote) return STATUS_OK;
        if (at == cursor->end || ((uint8_t)byte < ' ' && !cursor->allows_control_characters)) break;
        *position = at + 1;
        if (byte != '\\') continue;
        const char letter = byte_at(cursor, ++at);
        if (!short_escapes[(uint8_t)letter] && !is_quote(cursor, letter) &&
            (letter != 'u' || read_code_unit(at + 1, cursor->end) < 0)) {
            return fail_at(cursor, at, "an escape such as \\n or \\u00e9", error);
        }
        *has_escapes = true;
        *position = at + 1;
    }
    return fail_at(cursor, *position, "the closing quote of a string", error);
}

/* Moves past the string at the cursor, and gives what lies between its quotes. */
static ALWAYS_INLINE Status scan_string(JsonCursor *cursor, Text *inside, bool *has_escapes,
                                        Error *error)
{
    const char *start = cursor->position + 1;
    const char quote = *cursor->position;
    const char *position = quote == '"' ? find_special(start, cursor->end) : start;
    *has_escapes = false;
    if (byte_at(cursor, position) != quote) TRY(scan_rest(cursor, &position, has_escapes, error));
    *inside = (Text){start, (size_t)(position - start)};
    cursor->position = position + 1;
    return STATUS_OK;
}

/* Reads \uXXXX, and the next one too if the two are a surrogate pair. */
static int32_t take_character(const char **position, const char *end)
{
    const int32_t high = read_code_unit(*position + 2, end);
    *position += 6;
    if (high < 0xD800 || high > 0xDFFF) return high;
    const bool has_escape = end - *position >= 6 && memcmp(*position, "\\u", 2) == 0;
    const int32_t low = has_escape ? read_code_unit(*position + 2, end) : -1;
    if (high > 0xDBFF || low < 0xDC00 || low > 0xDFFF) return 0xFFFD;
    *position += 6;
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

/* `*text` has passed scan_string. No escape is shorter than what it stands for. */
static Status unescape(Text *text, Arena *arena, Error *error)
{
    char *bytes = arena_allocate(arena, text->length, error);
    NEED(bytes);
    size_t length = 0;
    const char *end = text->data + text->length;
    for (const char *position = text->data; position < end;) {
        if (*position != '\\') {
            bytes[length++] = *position++;
        } else if (position[1] != 'u') {
            bytes[length++] =
                position[1] == '\'' ? position[1] : short_escapes[(uint8_t)position[1]];
            position += 2;
        } else {
            const int32_t character = take_character(&position, end);
            length += (size_t)utf8proc_encode_char(character, (uint8_t *)bytes + length);
        }
    }
    *text = (Text){bytes, length};
    return STATUS_OK;
}

/* Without an arena, escapes are only checked. */
static ALWAYS_INLINE Status read_string(JsonCursor *cursor, Arena *arena, Text *out, Error *error)
{
    bool has_escapes;
    TRY(scan_string(cursor, out, &has_escapes, error));
    return has_escapes && arena ? unescape(out, arena, error) : STATUS_OK;
}

/* Numbers and words */

static bool take_word(JsonCursor *cursor, const char *word)
{
    const size_t length = strlen(word);
    if ((size_t)(cursor->end - cursor->position) < length) return false;
    if (memcmp(cursor->position, word, length) != 0) return false;
    cursor->position += length;
    return true;
}

static ALWAYS_INLINE Status skip_digits(JsonCursor *cursor, const char **position, Error *error)
{
    const char *start = *position;
    for (uint64_t others = 0; !others && cursor->end - *position >= 8;) {
        others = non_digit_bytes(load_uint64(*position) ^ EACH_BYTE('0'));
        *position += others ? __builtin_ctzll(others) / 8 : 8;
    }
    while (is_digit(byte_at(cursor, *position))) {
        ++*position;
    }
    return *position > start ? STATUS_OK : fail_at(cursor, start, "a digit", error);
}

static ALWAYS_INLINE Status skip_number(JsonCursor *cursor, Error *error)
{
    const char *position = cursor->position + (*cursor->position == '-');
    if (byte_at(cursor, position) == '0') {
        position++;
    } else if (cursor->allows_non_finite && !is_digit(byte_at(cursor, position)) &&
               (take_word(cursor, "NaN") || take_word(cursor, "Infinity") ||
                take_word(cursor, "-Infinity"))) {
        return STATUS_OK;
    } else {
        TRY(skip_digits(cursor, &position, error));
    }
    if (byte_at(cursor, position) == '.') {
        position++;
        TRY(skip_digits(cursor, &position, error));
    }
    if ((byte_at(cursor, position) | 0x20) == 'e') {
        const char sign = byte_at(cursor, position + 1);
        position += 1 + (sign == '+' || sign == '-');
        TRY(skip_digits(cursor, &position, error));
    }
    cursor->position = position;
    return STATUS_OK;
}

/* Arrays and objects */

Status json_enter(JsonCursor *cursor, JsonKind kind, Error *error)
{
    if (next_token(cursor) != (kind == JSON_OBJECT ? '{' : '[')) {
        return fail_at(cursor, cursor->position, kind == JSON_OBJECT ? "an object" : "an array",
                       error);
    }
    if (cursor->depth == JSON_MAX_DEPTH) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "JSON is nested more than %d deep at offset %td",
                    JSON_MAX_DEPTH, cursor->position - cursor->start);
    }
    cursor->depth++;
    cursor->position++;
    cursor->at_first_item = true;
    return STATUS_OK;
}

static ALWAYS_INLINE Status next_item(JsonCursor *cursor, char closer, bool *found, Error *error)
{
    const char byte = next_token(cursor);
    *found = byte != closer;
    if (!*found) {
        cursor->depth--;
        cursor->position++;
    } else if (!cursor->at_first_item) {
        if (byte != ',') {
            return fail_at(cursor, cursor->position, closer == '}' ? "`,` or `}`" : "`,` or `]`",
                           error);
        }
        cursor->position++;
    }
    cursor->at_first_item = false;
    return STATUS_OK;
}

Status json_next_element(JsonCursor *cursor, bool *found, Error *error)
{
    return next_item(cursor, ']', found, error);
}

static bool take_bare_name(JsonCursor *cursor, Text *name)
{
    for (*name = (Text){cursor->position, 0};; cursor->position++, name->length++) {
        const char byte = byte_at(cursor, cursor->position), letter = (char)(byte | 0x20);
        const bool is_letter = (letter >= 'a' && letter <= 'z') || (uint8_t)byte > 127;
        if (!is_letter && !is_digit(byte) && byte != '_' && byte != '$') return name->length > 0;
    }
}

Status json_next_member(JsonCursor *cursor, Arena *arena, Text *key, bool *found, Error *error)
{
    TRY(next_item(cursor, '}', found, error));
    if (!*found) return STATUS_OK;
    if (is_quote(cursor, next_token(cursor))) {
        TRY(read_string(cursor, arena, key, error));
    } else if (!cursor->allows_bare_names || !take_bare_name(cursor, key)) {
        return fail_at(cursor, cursor->position, "a name in double quotes", error);
    }
    if (next_token(cursor) != ':') return fail_at(cursor, cursor->position, "`:`", error);
    cursor->position++;
    return STATUS_OK;
}

/* Whole values */

static Status read_items(JsonCursor *cursor, Arena *arena, Json *parent, Error *error);

/* Without an arena it builds nothing, and sets only the kind and the texts of `*out`. */
static ALWAYS_INLINE Status read_value(JsonCursor *cursor, Arena *arena, Json *out, Error *error)
{
    TRY(peek(cursor, &out->kind, error));
    const char *start = cursor->position;
    if (out->kind == JSON_STRING) {
        TRY(read_string(cursor, arena, &out->text, error));
    } else if (out->kind == JSON_NUMBER) {
        TRY(skip_number(cursor, error));
    } else if (out->kind == JSON_ARRAY || out->kind == JSON_OBJECT) {
        TRY(read_items(cursor, arena, out, error));
    } else if (!take_word(cursor, "null") && !take_word(cursor, "true") &&
               !take_word(cursor, "false")) {
        return fail_at(cursor, start, "a value", error);
    }
    out->source = (Text){start, (size_t)(cursor->position - start)};
    if (out->kind != JSON_STRING) out->text = out->source;
    return STATUS_OK;
}

static Status read_items(JsonCursor *cursor, Arena *arena, Json *parent, Error *error)
{
    TRY(json_enter(cursor, parent->kind, error));
    const Json **link = &parent->first;
    for (;;) {
        Text key = {0};
        bool found;
        TRY(parent->kind == JSON_OBJECT ? json_next_member(cursor, arena, &key, &found, error)
                                        : json_next_element(cursor, &found, error));
        if (!found) return STATUS_OK;

        Json skipped;
        Json *item = &skipped;
        if (arena) {
            NEED(item = ARENA_ARRAY(arena, Json, 1, error));
            *item = (Json){.key = key};
            *link = item;
            link = &item->next;
            parent->count++;
        }
        TRY(read_value(cursor, arena, item, error));
    }
}

Status json_skip(JsonCursor *cursor, Text *source, Error *error)
{
    Json skipped;
    TRY(read_value(cursor, NULL, &skipped, error));
    if (source) *source = skipped.source;
    return STATUS_OK;
}

Status json_read_text(JsonCursor *cursor, Arena *arena, Text *out, Error *error)
{
    if (is_quote(cursor, next_token(cursor))) return read_string(cursor, arena, out, error);
    return json_skip(cursor, out, error);
}

const Json *json_read_tree(JsonCursor *cursor, Arena *arena, Error *error)
{
    Json *json = ARENA_NEW(arena, Json, 1, error);
    return json && read_value(cursor, arena, json, error) == STATUS_OK ? json : NULL;
}

const Json *json_parse(Text text, Arena *arena, Error *error)
{
    JsonCursor cursor = json_cursor(text);
    const Json *json = json_read_tree(&cursor, arena, error);
    if (!json || json_at_end(&cursor)) return json;
    fail_at(&cursor, cursor.position, "nothing after the value", error);
    return NULL;
}

/* Lookups */

const Json *json_member(const Json *json, const char *key)
{
    if (!json || json->kind != JSON_OBJECT) return NULL;
    const Text wanted = text_of(key);
    const Json *last = NULL;
    for (const Json *member = json->first; member; member = member->next) {
        if (text_equal(member->key, wanted)) last = member;
    }
    return last && last->kind != JSON_NULL ? last : NULL;
}

bool json_as_text(const Json *json, Text *out)
{
    if (!json || json->kind != JSON_STRING) return false;
    *out = json->text;
    return true;
}

bool json_as_integer(const Json *json, int64_t *out)
{
    if (!json || json->kind != JSON_NUMBER) return false;
    const bool is_negative = json->text.data[0] == '-';
    int64_t value = 0;
    for (size_t i = is_negative; i < json->text.length; i++) {
        const int digit = json->text.data[i] - '0';
        if (!is_digit(json->text.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, is_negative ? -digit : digit, &value)) {
            return false;
        }
    }
    *out = value;
    return true;
}

bool json_is_whole_number(const Json *json)
{
    bool is_whole = json->kind == JSON_NUMBER;
    for (size_t i = 0; is_whole && i < json->text.length; i++) {
        is_whole = is_digit(json->text.data[i]) || json->text.data[i] == '-';
    }
    return is_whole;
}

bool json_as_boolean(const Json *json, bool *out)
{
    if (!json || json->kind != JSON_BOOLEAN) return false;
    *out = json->text.data[0] == 't';
    return true;
}
