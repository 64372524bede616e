#include "expr/functions/regex.h"

#include "base/buffer.h"
#include "expr/functions/characters.h"

#include <stdio.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct Regex {
    pcre2_code *code;
    pcre2_match_data *match;
    uint32_t group_count;
};

/* Rewrites what Java spells differently: characters by number, the names of classes after \p, some
 * flags, and sets that nest or intersect. */
typedef struct {
    Text pattern;
    size_t at;
    Buffer *out;
    bool has_unicode_classes;
} Translation;

enum { MAX_SET_DEPTH = 50 };

static Text rest_of(const Translation *translation)
{
    return text_slice(translation->pattern, translation->at, translation->pattern.length);
}

static void copy_bytes(Translation *translation, size_t count)
{
    count = MIN(count, rest_of(translation).length);
    buffer_append(translation->out, rest_of(translation).data, count);
    translation->at += count;
}

static bool translate_property(Translation *translation, bool in_set)
{
    static const char *const classes[][2] = {
        {"Lower}", "lower"}, {"Upper}", "upper"}, {"ASCII}", "ascii"},   {"Alpha}", "alpha"},
        {"Digit}", "digit"}, {"Alnum}", "alnum"}, {"Punct}", "punct"},   {"Graph}", "graph"},
        {"Print}", "print"}, {"Blank}", "blank"}, {"XDigit}", "xdigit"}, {"Cntrl}", "cntrl"},
        {"Space}", "space"},
    };
    const Text rest = rest_of(translation), name = text_slice(rest, 3, rest.length);
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!text_starts_with(name, classes[i][0])) continue;
        buffer_printf(translation->out, in_set ? "[:%s%s:]" : "[[:%s%s:]]",
                      rest.data[1] == 'P' ? "^" : "", classes[i][1]);
        translation->at += 3 + strlen(classes[i][0]);
        return true;
    }
    static const char *const categories[][2] = {
        {"javaLowerCase}", "Ll"}, {"javaUpperCase}", "Lu"}, {"javaLetter}", "L"},
        {"javaDigit}", "Nd"},     {"IsLetter}", "L"},       {"IsDigit}", "Nd"},
        {"IsPunctuation}", "P"},  {"IsControl}", "Cc"},
    };
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        if (!text_starts_with(name, categories[i][0])) continue;
        buffer_printf(translation->out, "\\%c{%s}", rest.data[1], categories[i][1]);
        translation->at += 3 + strlen(categories[i][0]);
        return true;
    }
    const size_t end = find_text(name, 0, text_of("}"));
    if (end == NOT_FOUND) return false;
    const size_t prefix = text_starts_with(name, "Is") ? 2 : 0;
    copy_bytes(translation, 3);
    translation->at += prefix;
    copy_bytes(translation, end + 1 - prefix);
    return true;
}

/* The unit of UTF-16 that a \uXXXX at the start of `text` spells, or -1. */
static int32_t read_unit(Text text)
{
    if (text.length < 6 || !text_starts_with(text, "\\u")) return -1;
    int32_t unit = 0;
    for (size_t at = 2; at < 6; at++) {
        if (digit_value(text.data[at]) >= 16) return -1;
        unit = unit * 16 + digit_value(text.data[at]);
    }
    return unit;
}

/* \uXXXX, a pair of those that are surrogates, or \0 and an octal number up to 377. */
static bool translate_numbered(Translation *translation)
{
    const Text rest = rest_of(translation);
    int32_t point = read_unit(rest);
    size_t length = 6;
    if (text_starts_with(rest, "\\0")) {
        point = 0;
        for (length = 2;
             length < MIN(rest.length, 5) && digit_value(rest.data[length]) < 8 && point < 040;
             length++)
            point = point * 8 + digit_value(rest.data[length]);
    } else if (point < 0) {
        return false;
    } else if ((point & 0xfc00) == 0xd800) {
        const int32_t low = read_unit(text_slice(rest, length, rest.length));
        if ((low & 0xfc00) != 0xdc00) return false;
        point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
        length *= 2;
    }
    buffer_printf(translation->out, "\\x{%x}", point);
    translation->at += length;
    return true;
}

/* One byte, or one escape. */
static void translate_atom(Translation *translation, bool in_set)
{
    const Text rest = rest_of(translation);
    if (text_starts_with(rest, "\\Q")) {
        const size_t end = find_text(rest, 2, text_of("\\E"));
        copy_bytes(translation, end == NOT_FOUND ? rest.length : end + 2);
    } else if (!in_set && rest.length > 1 && rest.data[0] == '\\' && rest.data[1] &&
               strchr("DSW", rest.data[1])) {
        /* With PCRE2_MATCH_INVALID_UTF, the JIT of 10.42 lets these miss all that is not ASCII. */
        buffer_printf(translation->out, "[^\\%c]", rest.data[1] - 'A' + 'a');
        translation->at += 2;
    } else if (!in_set && (text_starts_with(rest, "\\b") || text_starts_with(rest, "\\B"))) {
        /* Java 17 finds words in any script, although its \w is ASCII. */
        static const char word[] = "[\\p{L}\\p{Nd}_]";
        const char *ahead = rest.data[1] == 'b' ? "!=" : "=!";
        buffer_printf(translation->out, "(?(?<=%s)(?%c%s)|(?%c%s))", word, ahead[0], word, ahead[1],
                      word);
        translation->at += 2;
    } else if (translate_numbered(translation)) {
        return;
    } else if (!(text_starts_with(rest, "\\p{") || text_starts_with(rest, "\\P{")) ||
               !translate_property(translation, in_set)) {
        copy_bytes(translation, rest.data[0] == '\\' ? 2 : 1);
    }
}

static bool take(Translation *translation, const char *wanted)
{
    if (!text_starts_with(rest_of(translation), wanted)) return false;
    translation->at += strlen(wanted);
    return true;
}

static bool ends_plain_run(Text rest)
{
    return rest.length == 0 || rest.data[0] == '[' || rest.data[0] == ']' ||
           text_starts_with(rest, "&&");
}

/* Copies members up to a bracket or &&; a ] that comes first is one of them. */
static void translate_members(Translation *translation, bool at_start)
{
    if (at_start && take(translation, "]")) buffer_print(translation->out, "\\]");
    /* After a [, PCRE2 would read these as a negation or as a POSIX class. */
    const Text rest = rest_of(translation);
    if (rest.length && rest.data[0] && strchr("^:.=", rest.data[0]))
        buffer_append_byte(translation->out, '\\');
    while (!ends_plain_run(rest_of(translation))) {
        const Text member = rest_of(translation);
        const bool is_class = member.length > 1 && member.data[0] == '\\' && member.data[1] &&
                              strchr("dDsSwWhHvVpP", member.data[1]);
        translate_atom(translation, true);
        /* No range starts at a class, so in [\w-.] the hyphen stands for itself. */
        if (is_class && take(translation, "-")) buffer_print(translation->out, "\\-");
    }
}

/* After its [. A plain set stays one. Any other becomes a lookahead for each side of its &&, with
 * the parts of a union as alternatives. */
static void translate_set(Translation *translation, int depth)
{
    Buffer *out = translation->out;
    const bool negated = take(translation, "^");
    const Translation start = *translation;
    const size_t length = out->length;
    buffer_print(out, negated ? "[^" : "[");
    translate_members(translation, true);
    if (take(translation, "]")) {
        buffer_append_byte(out, ']');
        return;
    }
    if (depth > MAX_SET_DEPTH) return;

    *translation = start;
    out->length = length;
    buffer_print(out, negated ? "(?:(?!(?=(?!)" : "(?:(?=(?=(?!)");
    while (rest_of(translation).length) {
        const bool at_start = translation->at == start.at;
        if (!at_start && take(translation, "]")) {
            buffer_print(out, "))(?s:.))");
            return;
        }
        if (take(translation, "&&")) {
            buffer_print(out, ")(?=(?!)");
        } else if (take(translation, "[")) {
            buffer_append_byte(out, '|');
            translate_set(translation, depth + 1);
        } else {
            buffer_print(out, "|[");
            translate_members(translation, at_start);
            buffer_append_byte(out, ']');
        }
    }
}

/* After its (?. PCRE2 has no d, acts as if u were always set, and means something else by U. */
static void translate_flags(Translation *translation)
{
    buffer_print(translation->out, "(?");
    for (bool turns_on = true; rest_of(translation).length;) {
        const char flag = rest_of(translation).data[0];
        if (!flag || !strchr("idmsuxU-", flag)) return;
        turns_on &= flag != '-';
        translation->has_unicode_classes |= turns_on && flag == 'U';
        if (!strchr("duU", flag)) buffer_append_byte(translation->out, flag);
        translation->at++;
    }
}

static void release(void *resource)
{
    Regex *regex = resource;
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
}

static Status fail_with_code(ErrorClass error_class, const char *problem, Text pattern, int code,
                             Error *error)
{
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(code, reason, sizeof reason);
    return FAIL(error, error_class, "%s '%.*s': %s", problem, (int)MIN(pattern.length, 200),
                pattern.data, (const char *)reason);
}

Status regex_compile(Text pattern, bool many_uses, Arena *arena, Regex **out, Error *error)
{
    Translation translation = {pattern, 0, buffer_create(arena, error)};
    NEED(translation.out);
    /* As in Java, a line may also end in a carriage return. */
    buffer_print(translation.out, "(*ANYCRLF)");
    while (translation.at < pattern.length) {
        if (take(&translation, "[")) {
            translate_set(&translation, 0);
        } else if (take(&translation, "(?")) {
            translate_flags(&translation);
        } else {
            translate_atom(&translation, false);
        }
    }
    TRY(buffer_check(translation.out, error));

    Regex *regex = ARENA_NEW(arena, Regex, 1, error);
    NEED(regex);
    TRY(arena_defer(arena, release, regex, error));
    int code;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)translation.out->data, translation.out->length,
                                PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                                    (translation.has_unicode_classes ? PCRE2_UCP : 0),
                                &code, &offset, NULL);
    if (!regex->code) {
        return fail_with_code(ERROR_INVALID_PARAMETER_VALUE, "invalid regular expression", pattern,
                              code, error);
    }
    /* Where this fails, the interpreter serves. */
    if (many_uses) pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    if (!regex->match)
        return FAIL(error, ERROR_OUT_OF_MEMORY, "no memory for a regular expression");
    *out = regex;
    return STATUS_OK;
}

uint32_t regex_group_count(const Regex *regex)
{
    return regex->group_count;
}

int32_t regex_find_group(const Regex *regex, Text name)
{
    char terminated[130];
    snprintf(terminated, sizeof terminated, "%.*s", TEXT_ARGUMENT(name));
    return MAX(pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)terminated), -1);
}

Status regex_next(Search *search, Error *error)
{
    const Regex *regex = search->regex;
    const Text text = search->text;
    search->found = false;
    if (search->next > text.length) return STATUS_OK;
    const PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
    int code = pcre2_match(regex->code, subject, text.length, search->next, 0, regex->match, NULL);
    if (code == PCRE2_ERROR_JIT_STACKLIMIT) {
        code = pcre2_match(regex->code, subject, text.length, search->next, PCRE2_NO_JIT,
                           regex->match, NULL);
    }
    if (code == PCRE2_ERROR_NOMATCH) return STATUS_OK;
    if (code < 0) {
        return fail_with_code(ERROR_LIMIT_EXCEEDED, "a regular expression gave up on", text, code,
                              error);
    }
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(regex->match);
    search->found = true;
    search->start = offsets[0];
    search->end = offsets[1];
    search->next = search->end > search->start ? search->end : next_character(text, search->end);
    return STATUS_OK;
}

Text regex_group(const Search *search, uint32_t group)
{
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(search->regex->match) + 2 * group;
    return offsets[0] == PCRE2_UNSET ? text_of("")
                                     : text_slice(search->text, offsets[0], offsets[1]);
}
