#include "column/calendar_interval.h"

#include "base/calendar.h"
#include "column/value_text.h"

static void format_amount(int64_t amount, const char *unit, Buffer *out)
{
    if (amount == 0) return;
    format_integer(amount, out);
    buffer_printf(out, " %s ", unit);
}

void format_calendar_interval(CalendarInterval interval, Buffer *out)
{
    const size_t start = out->length;
    format_amount(interval.months / 12, "years", out);
    format_amount(interval.months % 12, "months", out);
    format_amount(interval.days, "days", out);
    format_amount(interval.micros / MICROS_PER_HOUR, "hours", out);
    format_amount(interval.micros % MICROS_PER_HOUR / MICROS_PER_MINUTE, "minutes", out);
    int64_t seconds = interval.micros % MICROS_PER_MINUTE;
    if (seconds == 0 && out->length > start) {
        out->length--;
        return;
    }
    int scale = 6;
    for (; scale > 0 && seconds % 10 == 0; scale--)
        seconds /= 10;
    format_decimal(seconds, scale, out);
    buffer_print(out, " seconds");
}

const IntervalWord *find_interval_word(Text word)
{
    static const IntervalWord words[] = {
        {"year", UNIT_YEAR, 12},
        {"month", UNIT_MONTH, 1},
        {"week", UNIT_DAY, 7},
        {"day", UNIT_DAY, 1},
        {"hour", UNIT_HOUR, MICROS_PER_HOUR},
        {"minute", UNIT_MINUTE, MICROS_PER_MINUTE},
        {"second", UNIT_SECOND, MICROS_PER_SECOND},
        {"millisecond", UNIT_SECOND, 1000},
        {"microsecond", UNIT_SECOND, 1},
    };
    if (word.length && (word.data[word.length - 1] | 0x20) == 's') word.length--;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_equal_folded(word, text_of(words[i].name))) return &words[i];
    }
    return NULL;
}

/* Takes the next run of visible characters off `*rest`. */
static Text next_word(Text *rest)
{
    const Text text = text_trim(*rest);
    size_t end = 0;
    while (end < text.length && (uint8_t)text.data[end] > ' ')
        end++;
    *rest = text_slice(text, end, text.length);
    return text_slice(text, 0, end);
}

/* Only seconds may have a fraction, of which the first six digits count. */
static bool read_amount(Text number, const IntervalWord *word, Int128 *out)
{
    if (word->size == MICROS_PER_SECOND) {
        if (!parse_decimal(number, DECIMAL_MAX_PRECISION - 8, 9, out)) return false;
        *out /= 1000;
        return true;
    }
    int64_t whole;
    if (!parse_integer(number, &whole)) return false;
    *out = (Int128)whole * word->size;
    return true;
}

bool parse_interval_amounts(Text text, IntervalAmounts *out)
{
    *out = (IntervalAmounts){.first = UNIT_SECOND, .last = UNIT_YEAR};
    CalendarInterval *sum = &out->sum;
    Text number = next_word(&text);
    if (text_equal_folded(number, text_of("interval"))) number = next_word(&text);
    do {
        const bool is_negated = text_is(number, "-");
        if (is_negated || text_is(number, "+")) number = next_word(&text);
        const IntervalWord *word = find_interval_word(next_word(&text));
        Int128 amount;
        if (!word || !read_amount(number, word, &amount)) return false;
        if (is_negated) amount = -amount;
        int32_t *count = word->unit == UNIT_DAY ? &sum->days : &sum->months;
        if (word->unit > UNIT_DAY ? __builtin_add_overflow(sum->micros, amount, &sum->micros)
                                  : __builtin_add_overflow(*count, amount, count)) {
            return false;
        }
        out->first = MIN(out->first, word->unit);
        out->last = MAX(out->last, word->unit);
        number = next_word(&text);
    } while (number.length);
    return true;
}
