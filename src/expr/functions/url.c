/* url.c: the parts of URLs, by the grammar of java.net.URI (RFC 2396), and the encoding of forms.
 */
#include "expr/function.h"
#include "expr/functions/characters.h"
#include "expr/functions/regex.h"

#include <arpa/inet.h>
#include <utf8proc.h>

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

ROW_KERNEL(url_encode)
{
    const Text text = call_text(call, 0, row);
    for (size_t at = 0; at < text.length; at++) {
        const char byte = text.data[at];
        if (digit_value(byte) < DIGIT_LIMIT || is_one_of(byte, ".-*_ ")) {
            buffer_append_byte(call->text, (char)(byte == ' ' ? '+' : byte));
        } else {
            buffer_append_byte(call->text, '%');
            append_hex_byte(call->text, byte);
        }
    }
    return return_written(call, row);
}

/* The byte that the two digits after the % at `at` spell, or -1. */
static int escaped_byte(Text text, size_t at)
{
    if (text.length - at < 3) return -1;
    const int high = digit_value(text.data[at + 1]), low = digit_value(text.data[at + 2]);
    return high < 16 && low < 16 ? high * 16 + low : -1;
}

ROW_KERNEL(url_decode)
{
    const Text text = call_text(call, 0, row);
    for (size_t at = 0; at < text.length; at++) {
        int byte = text.data[at] == '+' ? ' ' : (uint8_t)text.data[at];
        if (byte == '%') {
            byte = escaped_byte(text, at);
            at += 2;
        }
        if (byte < 0) {
            return FAIL(call->error, ERROR_CANNOT_DECODE_URL,
                        "in %s, a %% lacks its two hexadecimal digits",
                        call_show(call, 0, row).text);
        }
        buffer_append_byte(call->text, (char)byte);
    }
    TRY(return_written(call, row));
    const Text decoded = vector_text(call->result, row);
    if (is_valid_utf8(decoded)) return STATUS_OK;
    append_valid_utf8(call->text, decoded);
    return return_written(call, row);
}

/* A part that the URL lacks has no `data`. */
typedef struct {
    Text scheme, authority, user, host, path, query, fragment;
} Url;

/* Takes the text before the first of `stops` off `*rest`. */
static Text take_until(Text *rest, const char *stops)
{
    size_t end = 0;
    while (end < rest->length && !is_one_of(rest->data[end], stops))
        end++;
    const Text taken = text_slice(*rest, 0, end);
    *rest = text_slice(*rest, end, rest->length);
    return taken;
}

static bool take(Text *rest, const char *prefix)
{
    if (!text_starts_with(*rest, prefix)) return false;
    *rest = text_slice(*rest, strlen(prefix), rest->length);
    return true;
}

/* Whether it has only characters that any part may have, and those of `others`. */
static bool is_valid_part(Text text, const char *others)
{
    for (size_t at = 0; at < text.length; at = next_character(text, at)) {
        const char byte = text.data[at];
        if (byte & 0x80) {
            const utf8proc_category_t category =
                utf8proc_category(decode_character(character_at(text, at)));
            if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC) return false;
        } else if (byte == '%') {
            if (escaped_byte(text, at) < 0) return false;
        } else if (digit_value(byte) == DIGIT_LIMIT && !is_one_of(byte, "_-!.~'()*;:&=+$,") &&
                   !is_one_of(byte, others)) {
            return false;
        }
    }
    return true;
}

static bool is_alphanumeric(Text text, const char *others)
{
    for (size_t at = 0; at < text.length; at++) {
        if (digit_value(text.data[at]) == DIGIT_LIMIT && !is_one_of(text.data[at], others))
            return false;
    }
    return text.length > 0;
}

static bool starts_with_letter(Text text)
{
    return digit_value(text.data[0]) >= 10 && digit_value(text.data[0]) < DIGIT_LIMIT;
}

static bool is_number_up_to(Text digits, int64_t most)
{
    int64_t value = 0;
    for (size_t at = 0; at < digits.length; at++) {
        const int digit = digit_value(digits.data[at]);
        if (digit >= 10 || (value = value * 10 + digit) > most) return false;
    }
    return true;
}

/* Four numbers, one label, or several of which the last starts with a letter. */
static bool is_host_name(Text rest)
{
    size_t labels = 0, numbers = 0;
    const bool ends_with_dot = text_ends_with(rest, ".");
    Text label;
    do {
        label = take_until(&rest, ".");
        if (!is_alphanumeric(label, "-") || label.data[0] == '-' || text_ends_with(label, "-"))
            return false;
        labels++;
        numbers += is_number_up_to(label, 255);
    } while (take(&rest, ".") && rest.length);
    return labels == 1 || starts_with_letter(label) ||
           (labels == 4 && numbers == 4 && !ends_with_dot);
}

static bool is_ipv6_address(Text text)
{
    const Text address = take_until(&text, "%");
    char terminated[INET6_ADDRSTRLEN] = "";
    if (address.length >= sizeof terminated) return false;
    memcpy(terminated, address.data, address.length);
    struct in6_addr parsed;
    return inet_pton(AF_INET6, terminated, &parsed) == 1 &&
           (!take(&text, "%") || is_alphanumeric(text, "_."));
}

/* `[user@]host[:port]` */
static bool read_server(Url *url)
{
    Text rest = url->authority, user = {0};
    if (memchr(rest.data, '@', rest.length)) {
        user = take_until(&rest, "@");
        take(&rest, "@");
    }
    Text host = rest;
    const bool valid_host = take(&rest, "[")
                                ? is_ipv6_address(take_until(&rest, "]")) && take(&rest, "]")
                                : is_host_name(take_until(&rest, ":"));
    host.length -= rest.length;
    if (!valid_host || !is_valid_part(user, "") || (rest.length && !take(&rest, ":")) ||
        !is_number_up_to(rest, INT32_MAX)) {
        return false;
    }
    url->user = user;
    url->host = host;
    return true;
}

static bool read_url(Text text, Url *url)
{
    static const char any_reserved[] = "/?@[]";
    *url = (Url){0};
    Text rest = text;
    const Text scheme = take_until(&rest, ":/?#");
    if (take(&rest, ":")) {
        if (!is_alphanumeric(scheme, "+-.") || !starts_with_letter(scheme)) return false;
        url->scheme = scheme;
    } else {
        rest = text;
    }
    if (url->scheme.data && !text_starts_with(rest, "/")) {
        /* As in mailto:someone, the rest has no parts. */
        const Text opaque = take_until(&rest, "#");
        if (opaque.length == 0 || !is_valid_part(opaque, any_reserved)) return false;
    } else {
        if (take(&rest, "//")) {
            if (rest.length == 0) return false;
            const Text authority = take_until(&rest, "/?#");
            if (authority.length) url->authority = authority;
            if (authority.length && !read_server(url) && !is_valid_part(authority, "@"))
                return false;
        }
        url->path = take_until(&rest, "?#");
        if (take(&rest, "?")) url->query = take_until(&rest, "#");
    }
    if (take(&rest, "#")) url->fragment = rest;
    return is_valid_part(url->path, "/@") && is_valid_part(url->query, any_reserved) &&
           is_valid_part(url->fragment, any_reserved);
}

static Text url_part(const Url *url, Text name)
{
    Text file = url->path;
    if (url->query.data) file.length += 1 + url->query.length;
    const struct {
        const char *name;
        Text text;
    } parts[] = {{"HOST", url->host},           {"PATH", url->path},       {"QUERY", url->query},
                 {"REF", url->fragment},        {"PROTOCOL", url->scheme}, {"FILE", file},
                 {"AUTHORITY", url->authority}, {"USERINFO", url->user}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (text_is(name, parts[i].name)) return parts[i].text;
    }
    return (Text){0};
}

/* Spark takes the key for a regular expression. */
static Status prepare_key(const Call *call, Text key, Arena *arena, void **out)
{
    const char *pattern = arena_printf(arena, call->error, "(&|^)%s=([^&]*)", key.data);
    NEED(pattern);
    const bool many_uses = call->arguments[2]->form == VECTOR_CONSTANT;
    return regex_compile(text_of(pattern), many_uses, arena, (Regex **)out, call->error);
}

ROW_KERNEL(parse_url)
{
    const Text name = call_text(call, 1, row);
    const bool has_key = call->argument_count > 2;
    if (has_key && !text_is(name, "QUERY")) return return_null(call, row);
    Url url;
    if (!read_url(call_text(call, 0, row), &url)) {
        error_set(call->error, ERROR_INVALID_URL, "%s is not a valid URL",
                  call_show(call, 0, row).text);
        error_hint(call->error, "try_parse_url gives NULL for such a value");
        return STATUS_FAILED;
    }
    const Text part = url_part(&url, name);
    if (!part.data) return return_null(call, row);
    if (!has_key) return return_view(call, row, part);
    Search search = {.text = part};
    TRY(call_prepared(call, call_text(call, 2, row), prepare_key, &search.regex));
    TRY(regex_next(&search, call->error));
    return search.found ? return_view(call, row, regex_group(&search, 2)) : return_null(call, row);
}

/* clang-format off */
const ScalarFunction url_functions[] = {
    {{"url_encode", "text string", "string", "As the value of a form's field."}, url_encode, SAFE},
    {{"url_decode", "text string", "string", "The reverse of url_encode."}, url_decode},
    {{"try_url_decode", "text string", "string", "url_decode, or NULL."}, url_decode, LENIENT},
    {{"parse_url", "url string, part string, key string?", "string",
      "Its PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, REF or QUERY, or one key of that."},
     parse_url},
    {{"try_parse_url", "url string, part string, key string?", "string",
      "parse_url, or NULL for text that is no URL."}, parse_url, LENIENT},
    {{0}},
};
/* clang-format on */
