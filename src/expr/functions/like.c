/* like.c: a pattern is cut at each % into segments. The first must match at the start and the last
 * at the end; those between may take their earliest match, so nothing is ever tried twice. A
 * prefix, a suffix or a substring thus costs one comparison or one search. */
#include "expr/functions/like.h"

#include "expr/functions/characters.h"

typedef struct {
    Text bytes;
    const bool *is_wildcard; /* For each of them; NULL if none is. */
    int64_t character_count;
} Segment;

struct LikePattern {
    LIST(Segment) segments;
};

Status like_compile(Text text, Text escape, Arena *arena, LikePattern **out, Error *error)
{
    LikePattern *pattern = ARENA_NEW(arena, LikePattern, 1, error);
    char *bytes = arena_allocate(arena, text.length, error);
    bool *wildcards = ARENA_NEW(arena, bool, text.length, error);
    NEED(pattern && bytes && wildcards);
    size_t size = 0, start = 0;
    Segment segment = {{bytes}};
    for (size_t at = 0; at < text.length; at = next_character(text, at)) {
        Text character = character_at(text, at);
        if (text_equal(character, escape)) {
            at += escape.length;
            character = at < text.length ? character_at(text, at) : text_of("");
            if (!text_is(character, "%") && !text_is(character, "_") &&
                !text_equal(character, escape)) {
                return FAIL(error, ERROR_INVALID_FORMAT,
                            "in the pattern '%.*s', %.*s must come before %%, _ or itself",
                            TEXT_ARGUMENT(text), TEXT_ARGUMENT(escape));
            }
        } else if (text_is(character, "%")) {
            TRY(LIST_APPEND(arena, error, &pattern->segments, segment));
            start = size;
            segment = (Segment){{bytes + start}};
            continue;
        } else if (text_is(character, "_")) {
            wildcards[size] = true;
            segment.is_wildcard = wildcards + start;
        }
        memcpy(bytes + size, character.data, character.length);
        size += character.length;
        segment.bytes.length += character.length;
        segment.character_count++;
    }
    *out = pattern;
    return LIST_APPEND(arena, error, &pattern->segments, segment);
}

/* Where a match from `at` ends, or NOT_FOUND. */
static inline size_t match_at(const Segment *segment, Text text, size_t at)
{
    const Text bytes = segment->bytes;
    if (text.length - at < bytes.length) return NOT_FOUND;
    if (!segment->is_wildcard) {
        const size_t end = at + bytes.length;
        return text_equal(text_slice(text, at, end), bytes) ? end : NOT_FOUND;
    }
    for (size_t i = 0; i < bytes.length; i++) {
        if (at == text.length) return NOT_FOUND;
        if (segment->is_wildcard[i]) {
            at = next_character(text, at);
        } else if (text.data[at++] != bytes.data[i]) {
            return NOT_FOUND;
        }
    }
    return at;
}

/* The same for the first match from `at` on. */
static size_t match_from(const Segment *segment, Text text, size_t at)
{
    if (!segment->is_wildcard) {
        at = find_text(text, at, segment->bytes);
        return at == NOT_FOUND ? at : at + segment->bytes.length;
    }
    for (; at < text.length; at = next_character(text, at)) {
        const size_t end = match_at(segment, text, at);
        if (end != NOT_FOUND) return end;
    }
    return NOT_FOUND;
}

bool like_matches(const LikePattern *pattern, Text text)
{
    const Segment *segment = pattern->segments.items;
    const Segment *last = segment + pattern->segments.count - 1;
    size_t at = match_at(segment, text, 0);
    if (segment == last) return at == text.length;
    while (at != NOT_FOUND && ++segment < last)
        at = match_from(segment, text, at);
    if (at == NOT_FOUND) return false;

    size_t start = text.length;
    for (int64_t i = 0; i < last->character_count; i++) {
        if (start <= at) return false;
        start = previous_character(text, start);
    }
    return match_at(last, text, start) == text.length;
}

/* The length of the run of texts that lie in a Parquet page, with just their sizes between them. */
static uint32_t count_neighbours(const String *texts, uint32_t count)
{
    uint32_t length = texts[0].length > STRING_INLINE_LENGTH;
    while (length && length < count && texts[length].length > STRING_INLINE_LENGTH &&
           (uintptr_t)texts[length].pointer - (uintptr_t)texts[length - 1].pointer ==
               texts[length - 1].length + sizeof(uint32_t)) {
        length++;
    }
    return length;
}

/* Only a text in which `part` begins can match, so a whole run is searched for that at once. */
static void mark_run(const LikePattern *pattern, Text part, const String *texts, uint32_t count,
                     uint8_t *out)
{
    const Text run = {texts->pointer, (size_t)(texts[count - 1].pointer - texts->pointer) +
                                          texts[count - 1].length};
    memset(out, 0, count);
    for (uint32_t row = 0; row < count; row++) {
        const size_t found = find_text(run, (size_t)(texts[row].pointer - run.data), part);
        if (found == NOT_FOUND) return;
        while (row + 1 < count && texts[row + 1].pointer <= run.data + found) {
            row++;
        }
        out[row] = like_matches(pattern, string_text(&texts[row]));
    }
}

void like_mark(const LikePattern *pattern, const String *texts, uint32_t count, uint8_t *out)
{
    /* A fixed start or end is quicker to test than to search for. */
    Text part = {0};
    const Segment *first = pattern->segments.items, *last = first + pattern->segments.count - 1;
    for (const Segment *segment = first;
         !first->bytes.length && !last->bytes.length && segment < last; segment++) {
        if (!segment->is_wildcard && segment->bytes.length > part.length) part = segment->bytes;
    }
    for (uint32_t row = 0, length; row < count; row += MAX(length, 1)) {
        length = part.length > 1 ? count_neighbours(texts + row, count - row) : 0;
        if (length > 1) {
            mark_run(pattern, part, texts + row, length, out + row);
        } else {
            out[row] = like_matches(pattern, string_text(&texts[row]));
        }
    }
}
