#include "column/datetime_tokens.h"

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};

const char *const era_names[2][2] = {{"BC", "Before Christ"}, {"AD", "Anno Domini"}};

enum { MAX_OPTIONAL_DEPTH = 32 };

static Status check_token(Token token, Text pattern, bool for_parsing, Error *error)
{
    static const struct {
        const char *letters;
        uint32_t most;
    } limits[] = {{"aF", 1},  {"dHhKkmsV", 2}, {"D", 3}, {"GMLQqEzO", 4},
                  {"XxZ", 5}, {"y", 6},        {"S", 9}};
    uint32_t most = 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (strchr(limits[i].letters, token.letter)) most = limits[i].most;
    }
    if (strchr("YWwuec", token.letter)) {
        error_set(error, ERROR_INCONSISTENT_BEHAVIOR_CROSS_VERSION,
                  "the week-based letter %c in the pattern '%.*s' is not supported", token.letter,
                  TEXT_ARGUMENT(pattern));
        error_hint(error, "y is the year; extract gives WEEK, YEAROFWEEK and DOW");
        return STATUS_FAILED;
    }
    const bool has_form =
        token.letter == 'V' ? token.count == 2 : token.letter != 'O' || token.count % 3 == 1;
    if (token.count <= most && has_form && !(for_parsing && strchr("EFqQ", token.letter)))
        return STATUS_OK;
    /* Spark tells apart what its older formatter would have taken. */
    const bool once_valid = strchr("GyMLdDEFaHhKkmsSzZ", token.letter) != NULL;
    return FAIL(error,
                once_valid ? ERROR_INCONSISTENT_BEHAVIOR_CROSS_VERSION
                           : ERROR_INVALID_DATETIME_PATTERN,
                "the pattern '%.*s' cannot %s %u of %c", TEXT_ARGUMENT(pattern),
                for_parsing ? "read" : "write", token.count, token.letter);
}

Status datetime_pattern_compile(Text text, bool for_parsing, Arena *arena, DatetimePattern **out,
                                Error *error)
{
    DatetimePattern *pattern = ARENA_NEW(arena, DatetimePattern, 1, error);
    NEED(pattern);
    bool quoted = false;
    int depth = 0;
    for (size_t at = 0; at < text.length && depth >= 0 && depth <= MAX_OPTIONAL_DEPTH;) {
        Token token = {text.data[at++]};
        if (token.letter == '\'') {
            if (at == text.length || text.data[at] != '\'') {
                quoted = !quoted;
                continue;
            }
            at++;
        } else if (!quoted && (token.letter == '[' || token.letter == ']')) {
            token.count = 1;
            depth += token.letter == '[' ? 1 : -1;
        } else if (!quoted && (token.letter == '#' || token.letter == '{' || token.letter == '}')) {
            return FAIL(error, ERROR_INCONSISTENT_BEHAVIOR_CROSS_VERSION,
                        "in the pattern '%.*s', %c needs quotes", TEXT_ARGUMENT(text),
                        token.letter);
        } else if (!quoted && is_letter(token.letter)) {
            for (token.count = 1; at < text.length && text.data[at] == token.letter; at++) {
                token.count++;
            }
            TRY(check_token(token, text, for_parsing, error));
            pattern->has_era |= token.letter == 'G';
        }
        TRY(LIST_APPEND(arena, error, &pattern->tokens, token));
    }
    if (quoted || depth < 0 || depth > MAX_OPTIONAL_DEPTH) {
        return FAIL(error, ERROR_INVALID_DATETIME_PATTERN,
                    "the quotes or brackets of the pattern '%.*s' do not pair",
                    TEXT_ARGUMENT(text));
    }
    *out = pattern;
    return STATUS_OK;
}
