/* members.h: the quick way through objects that look like the one before.
 *
 * A lead is the text from one value to the next, such as `, "name": `. Where it stands again, its
 * name needs no parsing and no lookup. The text must be a block's, with its padding. */
#ifndef SILT_FORMAT_JSON_MEMBERS_H
#define SILT_FORMAT_JSON_MEMBERS_H

#include "base/kernels.h"
#include "format/json/json.h"
#include "format/text/words.h"

enum { LEAD_WORDS = 5, MOST_LEADS = 256 };

/* Zeroed, it stands nowhere. */
typedef struct {
    uint64_t words[LEAD_WORDS]; /* The last one that is used has only the bits of `mask`. */
    uint64_t mask;
    const void *owner; /* Whose member it is; NULL if the lead is too long. */
    int32_t field;     /* What its name means there. */
    uint8_t length;
    bool is_first;
} JsonLead;

/* Notes what json_next_member has passed since `before`, and moves on to the value. */
static inline void lead_learn(JsonLead *lead, const JsonCursor *before, JsonCursor *cursor,
                              const void *owner, int32_t field)
{
    json_at_end(cursor);
    const size_t length = (size_t)(cursor->position - before->position);
    *lead = (JsonLead){.field = field, .is_first = before->at_first_item};
    if (length > sizeof lead->words) return;
    memcpy(lead->words, before->position, length);
    lead->mask = UINT64_MAX >> (-length % 8 * 8);
    lead->length = (uint8_t)length;
    lead->owner = owner;
}

/* Does the work of json_next_member if the lead stands at the cursor. */
static ALWAYS_INLINE bool lead_follow(const JsonLead *lead, const void *owner, JsonCursor *cursor)
{
    if (lead->owner != owner || lead->is_first != cursor->at_first_item) return false;
    const char *position = cursor->position;
    const size_t last = (lead->length - 1U) / 8;
    uint64_t difference = (load_uint64(position + 8 * last) & lead->mask) ^ lead->words[last];
    for (size_t i = 0; i < last; i++) {
        difference |= load_uint64(position + 8 * i) ^ lead->words[i];
    }
    if (difference) return false;
    cursor->position = position + lead->length;
    cursor->at_first_item = false;
    return true;
}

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

static ALWAYS_INLINE const char *pass_digits(const char *position)
{
    for (;; position += 8) {
        const uint64_t others = non_digit_bytes(load_uint64(position) ^ EACH_BYTE('0'));
        if (others) return position + __builtin_ctzll(others) / 8;
    }
}

/* The end of the value at the cursor if it is plain: a string with no escape, or a number with no
 * exponent. Else NULL. */
static ALWAYS_INLINE const char *end_of_plain_value(const JsonCursor *cursor)
{
    const char *start = cursor->position;
    if (*start == '"') {
        const char *quote = find_special(start + 1, cursor->end);
        return *quote == '"' ? quote + 1 : NULL;
    }
    start += *start == '-';
    const char *end = pass_digits(start);
    if (end == start || (*start == '0' && end > start + 1)) return NULL;
    if (*end == '.') {
        start = end + 1;
        end = pass_digits(start);
    }
    return end == start || (*end | 0x20) == 'e' ? NULL : end;
}

#endif
