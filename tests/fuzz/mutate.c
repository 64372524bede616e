/* mutate.c: changes text by whole words and arguments, since a changed byte mostly ends in a syntax
 * error. It takes each replacement from an earlier input, where it stood in a like place. */
#include "fuzz.h"

#include "base/hash.h"

#include <ctype.h>

enum { LONGEST_PIECE = 120, PIECES_PER_KIND = 2048 };

typedef enum { NUMBER, FUNCTION, KEYWORD, OTHER_WORD, ARGUMENT, KIND_COUNT } Kind;

typedef struct {
    size_t start, end;
    Kind kind;
} Place;

static struct {
    char pieces[PIECES_PER_KIND][LONGEST_PIECE + 1];
    size_t count;
} seen[KIND_COUNT];

static const char *const extremes[] = {"0",
                                       "-1",
                                       "65536",
                                       "2147483647",
                                       "-2147483648",
                                       "4294967296",
                                       "1e308",
                                       "1e-320",
                                       "9223372036854775807",
                                       "-9223372036854775808",
                                       "0.000001",
                                       "999999999.9",
                                       "99999999999999999999999999999999999999"};

static bool is_in_word(char byte)
{
    return isalnum((uint8_t)byte) || byte == '_';
}

static Place word_at(Text text, size_t offset)
{
    Place place = {offset, offset};
    while (place.start > 0 && is_in_word(text.data[place.start - 1])) {
        place.start--;
    }
    while (place.end < text.length && is_in_word(text.data[place.end])) {
        place.end++;
    }
    const uint8_t first = (uint8_t)text.data[place.start];
    place.kind = isdigit(first) ? NUMBER : isupper(first) ? KEYWORD : OTHER_WORD;
    if (place.end < text.length && text.data[place.end] == '(') place.kind = FUNCTION;
    return place;
}

/* What lies between two commas or brackets, with any brackets inside it. */
static Place argument_at(Text text, size_t offset)
{
    Place place = {offset, .kind = ARGUMENT};
    while (place.start > 0 && !strchr(",([{", text.data[place.start - 1])) {
        place.start--;
    }
    int depth = 0;
    for (place.end = place.start; place.end < text.length; place.end++) {
        const char byte = text.data[place.end];
        if (depth == 0 && strchr(",)]};", byte)) break;
        depth += (strchr("([{", byte) != NULL) - (strchr(")]}", byte) != NULL);
    }
    return place;
}

static size_t draw(uint64_t *state, size_t count)
{
    return (hash_mix(0, ++*state) >> 32) % count;
}

static const char *trade(Text piece, Kind kind, uint64_t *state)
{
    const size_t slot =
        seen[kind].count < PIECES_PER_KIND ? seen[kind].count++ : draw(state, PIECES_PER_KIND);
    *(char *)mempcpy(seen[kind].pieces[slot], piece.data, piece.length) = '\0';
    if (kind == NUMBER && draw(state, 2)) return extremes[draw(state, COUNT_OF(extremes))];
    return seen[kind].pieces[draw(state, seen[kind].count)];
}

size_t mutate_text(char *bytes, size_t size, size_t room, unsigned seed)
{
    uint64_t state = (uint64_t)seed << 16;
    if (size == 0 || draw(&state, 8) == 0) return 0;
    const Text text = {bytes, size};
    const Place place = (draw(&state, 3) ? word_at : argument_at)(text, draw(&state, size));
    const Text old = text_slice(text, place.start, place.end);
    if (old.length == 0 || old.length > LONGEST_PIECE) return 0;
    const Text new = text_of(trade(old, place.kind, &state));
    if (size - old.length + new.length > room) return 0;
    memmove(bytes + place.start + new.length, bytes + place.end, size - place.end);
    memcpy(bytes + place.start, new.data, new.length);
    return size - old.length + new.length;
}
