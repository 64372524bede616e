/* members.h: the quick way through objects that look like the one before.
 *
 * A lead is the text from one value to the next, such as `, "name": `. Where it stands again, its
 * name needs no parsing and no lookup. The text must be a block's, with its padding. */
#ifndef SILT_FORMAT_JSON_MEMBERS_H
#define SILT_FORMAT_JSON_MEMBERS_H

#include "base/kernels.h"
#include "base/words.h"
#include "format/json/json.h"

enum { LONGEST_LEAD = 3 * sizeof(Bytes), MOST_LEADS = 256 };

/* Zeroed, it stands nowhere. */
typedef struct {
    char text[LONGEST_LEAD];
    uint64_t bits;     /* One for each of its bytes. */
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
    if (length > LONGEST_LEAD) return;
    memcpy(lead->text, before->position, length);
    lead->bits = (UINT64_C(1) << length) - 1;
    lead->length = (uint8_t)length;
    lead->owner = owner;
}

/* Where the value begins if the lead stands at `position`, and else NULL. */
static ALWAYS_INLINE const char *lead_follow(const JsonLead *lead, const void *owner, bool is_first,
                                             const char *position)
{
    if (lead->owner != owner || lead->is_first != is_first) return NULL;
    uint64_t equal = flag_bits(load_bytes(position) == load_bytes(lead->text));
    for (size_t i = sizeof(Bytes); i < lead->length; i += sizeof(Bytes)) {
        equal |= (uint64_t)flag_bits(load_bytes(position + i) == load_bytes(lead->text + i)) << i;
    }
    return lead->bits & ~equal ? NULL : position + lead->length;
}

/* The end of a value that is plain: a string with no escape, or a number with no exponent. Else
 * NULL. */
static ALWAYS_INLINE const char *end_of_plain_value(const char *start)
{
    if (*start == '"') {
        for (start++;; start += sizeof(Bytes)) {
            const Bytes bytes = load_bytes(start);
            const uint32_t special = flag_bits((bytes == '"') | (bytes == '\\') | (bytes <= 0x1F));
            if (!special) continue;
            start += __builtin_ctz(special);
            return *start == '"' ? start + 1 : NULL;
        }
    }
    start += *start == '-';

    uint32_t digits = flag_bits(load_bytes(start) - '0' <= 9);
    if (digits >> 14) digits |= flag_bits(load_bytes(start + 16) - '0' <= 9) << 16;
    const uint64_t others = ~(uint64_t)digits;
    const int whole = __builtin_ctzll(others);
    const bool has_point = start[whole] == '.';
    const int length = has_point ? __builtin_ctzll(others & (others - 1)) : whole;
    const bool is_sound = whole > 0 && (*start != '0' || whole == 1) && length != whole + 1;
    return is_sound && length < 32 && (start[length] | 0x20) != 'e' ? start + length : NULL;
}

#endif
