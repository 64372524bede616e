#include "format/text/options.h"

#include "column/value_text.h"

static Status fail_value(const Option *option, const char *value, const char *expected,
                         Error *error)
{
    return FAIL(error, ERROR_INVALID_OPTIONS, "the option `%s` takes %s, not '%s'", option->name,
                expected, value);
}

static bool is_among(const char *value, const char *choices)
{
    for (;;) {
        const Text choice = {choices, strcspn(choices, "|")};
        if (text_is(choice, "*") || text_equal_folded(choice, text_of(value))) return true;
        if (!choices[choice.length]) return false;
        choices += choice.length + 1;
    }
}

static Status read_option(const Option *option, const char *value, Error *error)
{
    if (option->text) {
        *option->text = value;
    } else if (option->only) {
        if (is_among(value, option->only)) return STATUS_OK;
        return FAIL(error, ERROR_INVALID_OPTIONS, "the option `%s` is not supported with '%s'",
                    option->name, value);
    } else if (option->choice) {
        if (!name_equal(value, "true") && !name_equal(value, "false")) {
            return fail_value(option, value, "true or false", error);
        }
        *option->choice = name_equal(value, "true") ? CHOICE_YES : CHOICE_NO;
    } else if (option->character) {
        /* Like Spark, take the two characters \t for a tab too. */
        const char *character = strcmp(value, "\\t") == 0 ? "\t" : value;
        if (strlen(character) > 1 || (uint8_t)*character >= 0x80 || strpbrk(character, "\r\n")) {
            return fail_value(option, value, "one ASCII character other than a line end", error);
        }
        *option->character = *character;
    } else {
        int64_t count;
        if (!parse_integer(text_of(value), &count) || count < 0 || count > INT32_MAX) {
            return fail_value(option, value, "a whole number from 0", error);
        }
        *option->count = (uint32_t)count;
    }
    return STATUS_OK;
}

static const Option *find_option(const Option *option, NearestName *nearest)
{
    for (; option && option->name; option++) {
        if (name_equal(option->name, nearest->wanted)) return option;
        nearest_name_offer(nearest, option->name);
    }
    return NULL;
}

Status options_read_both(const char *format_name, const Properties *given, const Option *known,
                         const Option *shared, Error *error)
{
    for (uint32_t i = 0; given && i < given->count; i++) {
        NearestName nearest = {.wanted = given->items[i].key};
        const Option *option = find_option(known, &nearest);
        if (!option) option = find_option(shared, &nearest);
        if (!option) {
            error_set(error, ERROR_INVALID_OPTIONS, "the option `%s` is not supported for %s",
                      nearest.wanted, format_name);
            nearest_name_hint(&nearest, error);
            return STATUS_FAILED;
        }
        TRY(read_option(option, given->items[i].value, error));
    }
    return STATUS_OK;
}

Status options_read(const char *format_name, const Properties *given, const Option *known,
                    Error *error)
{
    return options_read_both(format_name, given, known, NULL, error);
}

Status options_take(const char *format_name, Properties *given, const Option *known, Error *error)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < given->count; i++) {
        const Option *option = known;
        while (option->name && !name_equal(option->name, given->items[i].key)) {
            option++;
        }
        if (option->name) {
            TRY(options_read(format_name, &(Properties){&given->items[i], 1}, known, error));
        } else {
            given->items[kept++] = given->items[i];
        }
    }
    given->count = kept;
    return STATUS_OK;
}
