#include "sql/redact.h"

#include "sql/lexer.h"

#include <ctype.h>

/* Strings and comments may hold SQL in turn. */
enum { MOST_NESTING = 2 };

static bool is_among(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool is_name_byte(char byte)
{
    return isalnum((uint8_t)byte) || is_among(byte, "_.-");
}

static size_t skip_name(Text text, size_t offset)
{
    while (offset < text.length && is_name_byte(text.data[offset])) {
        offset++;
    }
    return offset;
}

static size_t skip_until(Text text, size_t offset, const char *stops)
{
    while (offset < text.length && !is_among(text.data[offset], stops)) {
        offset++;
    }
    return offset;
}

static void hide(char *text, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++) {
        if (!isspace((uint8_t)text[i])) text[i] = '*';
    }
}

/* In any case, and whatever punctuation lies between the letters of `word`. */
static bool mentions(Text name, const char *word)
{
    for (size_t start = 0; start < name.length; start++) {
        const char *wanted = word;
        for (size_t i = start; i < name.length && *wanted; i++) {
            if (i > start && !isalnum((uint8_t)name.data[i])) continue;
            if ((name.data[i] | 0x20) != *wanted) break;
            wanted++;
        }
        if (!*wanted) return true;
    }
    return false;
}

static bool is_of_service(Text name)
{
    return mentions(name, "fsazure") || mentions(name, "fss3") || mentions(name, "fsgs") ||
           mentions(name, "kafkas");
}

bool is_secret_name(Text name)
{
    static const char *const words[] = {"secret",     "password",         "token",
                                        "accesskey",  "accountkey",       "apikey",
                                        "privatekey", "connectionstring", "jaas"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (mentions(name, words[i])) return true;
    }
    return mentions(name, "azuresas") || (is_of_service(name) && mentions(name, "key"));
}

/* `start` is past the `://`. Gives the end of the URL. */
static size_t redact_url(char *text, size_t length, size_t start)
{
    const Text before = {text, start};
    const bool is_web = text_ends_with(before, "https://") || text_ends_with(before, "http://");
    const size_t end = skip_until((Text){text, length}, start, " \t\r\n'\"`\\");
    Text url = {text, end};
    while (url.length > start && is_among(text[url.length - 1], ":;,.)")) {
        url.length--;
    }

    /* In `container@account` nothing is secret. An AWS key after `id:` may hold a slash. */
    const size_t colon = skip_until(url, start, ":/?@");
    const bool has_password = colon < url.length && text[colon] == ':';
    const size_t limit = skip_until(url, start, has_password && !is_web ? "?" : "/?");
    const char *at = memrchr(text + start, '@', limit - start);
    if (at && (is_web || has_password)) hide(text, start, (size_t)(at - text));

    /* In a store's path, `?` may be part of a pattern. */
    const size_t query = skip_until(url, start, "?") + 1;
    const size_t equals = skip_name(url, query);
    if (is_web || (equals < url.length && text[equals] == '=')) hide(text, query, url.length);

    /* A list of mounts has several URLs with no space between them. */
    return skip_until(url, start, ",=");
}

void redact_urls(char *text, size_t length)
{
    size_t offset = 0;
    for (const char *found; length && (found = memmem(text + offset, length - offset, "://", 3));) {
        offset = redact_url(text, length, (size_t)(found - text) + 3);
    }
}

const char *redact_value(const char *name, const char *value, Arena *arena, Error *error)
{
    if (is_secret_name(text_of(name))) return REDACTED_VALUE;
    char *shown = arena_text(arena, text_of(value), error);
    if (shown) redact_urls(shown, strlen(shown));
    return shown;
}

static bool is_token(Token token, const char *spelling)
{
    return text_equal_folded(token.text, text_of(spelling));
}

static bool is_quoted(Token token)
{
    return token.kind == TOKEN_STRING || token.kind == TOKEN_QUOTED_NAME;
}

/* Hides up to the end of the statement, or of an item in a list. Gives that offset. */
static size_t hide_value(char *sql, size_t length, size_t start, bool is_in_list)
{
    size_t end = start;
    for (int depth = 0;;) {
        const Token token = lexer_next((Text){sql, length}, &end);
        depth += is_token(token, "(") - is_token(token, ")");
        if (token.kind == TOKEN_END || is_token(token, ";") ||
            (is_in_list && (depth < 0 || (depth == 0 && is_token(token, ","))))) {
            end -= token.text.length;
            hide(sql, start, end);
            return end;
        }
    }
}

/* Where a statement has come to. */
typedef struct {
    Token previous;
    size_t token_count;
    int depth;
    bool has_options;
} Progress;

/* `offset` is past a secret name. In `WHERE token = 'a'` that is only a column's, and stays. */
static size_t redact_after(char *sql, size_t length, size_t offset, Token name, const Progress *at)
{
    size_t after = offset;
    const Token next = lexer_next((Text){sql, length}, &after);
    const bool has_equals = is_token(next, "=") || is_token(next, "==");
    const bool has_arrow = is_token(next, "=>");
    const bool follows_set = is_token(at->previous, "SET");
    const bool opens_statement =
        at->token_count <= 1 && (follows_set || (has_equals && !is_token(at->previous, "SELECT")));
    const bool is_option = has_arrow || (at->has_options && at->depth > 0 &&
                                         (has_equals || next.kind == TOKEN_STRING));
    if (!opens_statement && !is_option && !is_of_service(name.text)) return offset;
    return hide_value(sql, length, has_equals || has_arrow ? after : offset, at->depth > 0);
}

static void redact_values(char *sql, size_t length, int nesting);

static void redact_comments(char *space, size_t length, int nesting)
{
    const Text text = {space, length};
    for (size_t start = 0, end; start < length; start = end) {
        while (start < length && !is_name_byte(space[start] == '-' ? ' ' : space[start])) {
            start++;
        }
        end = skip_until(text, start, "\n");
        redact_values(space + start, end - start, nesting);
    }
}

static void redact_values(char *sql, size_t length, int nesting)
{
    const Text text = {sql, length};
    Progress at = {0};
    for (size_t offset = 0; nesting <= MOST_NESTING && offset < length;) {
        const size_t space = offset;
        Token token = lexer_next(text, &offset);
        const size_t start = offset - token.text.length;
        redact_comments(sql + space, start - space, nesting + 1);
        bool is_name = token.kind == TOKEN_WORD;
        if (is_name) {
            offset = skip_name(text, offset);
            token.text = text_slice(text, start, offset);
        } else if (is_quoted(token) || token.kind == TOKEN_UNCLOSED) {
            const size_t end = offset - is_quoted(token);
            is_name = skip_name(text, start + 1) == end;
            redact_values(sql + start + 1, end - start - 1, nesting + 1);
        }
        if (is_name && is_secret_name(token.text))
            offset = redact_after(sql, length, offset, token, &at);
        at.previous = token;
        at.token_count++;
        at.depth += is_token(token, "(") - is_token(token, ")");
        at.has_options |= is_token(token, "OPTIONS") || is_token(token, "TBLPROPERTIES");
        if (is_token(token, ";")) at = (Progress){0};
    }
}

void redact_sql(char *sql, size_t length)
{
    redact_values(sql, length, 0);
    redact_urls(sql, length);
}
