/* snappy.c: after its expanded size, a stream is a series of elements. Each is a literal, whose
 * bytes follow, or a copy of earlier output. The two low bits of its first byte tell which, and for
 * a copy, whether 1, 2 or 4 bytes of its distance follow. */
#include "format/binary/snappy.h"

#include "base/kernels.h"
#include "format/binary/bytes.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 };
enum { BLOCK = 16, LONGEST_SHORT_LITERAL = 60 };

_Static_assert(2 * BLOCK <= BLOCK_PADDING, "a block may begin at the last byte");

/* What the first byte of an element says. For a long literal or a COPY_4, only that it is long. */
typedef struct {
    _Alignas(8) uint8_t length;
    uint8_t stored_size;
    uint8_t least_distance; /* At which a copy does not overlap itself. */
    uint16_t distance_mask;
    uint16_t distance_high;
} Tag;

#define KIND(tag) ((tag) % 4)
#define LENGTH(tag) (KIND(tag) == COPY_1 ? (tag) / 4 % 8 + 4 : (tag) / 4 + 1)
#define TAG(tag)                                                                                   \
    {                                                                                              \
        .length = KIND(tag) == COPY_4 ? UINT8_MAX : LENGTH(tag),                                   \
        .stored_size = 1 + (KIND(tag) == LITERAL ? LENGTH(tag) : KIND(tag)),                       \
        .least_distance = KIND(tag) == LITERAL ? 0 : LENGTH(tag),                                  \
        .distance_mask = (1 << 8 * (KIND(tag) % COPY_4)) - 1,                                      \
        .distance_high = KIND(tag) == COPY_1 ? (tag) / 32 * 256 : 0,                               \
    }
#define TAGS_4(tag) TAG(tag), TAG((tag) + 1), TAG((tag) + 2), TAG((tag) + 3)
#define TAGS_16(tag) TAGS_4(tag), TAGS_4((tag) + 4), TAGS_4((tag) + 8), TAGS_4((tag) + 12)
#define TAGS_64(tag) TAGS_16(tag), TAGS_16((tag) + 16), TAGS_16((tag) + 32), TAGS_16((tag) + 48)

static const Tag tags[256] = {TAGS_64(0), TAGS_64(64), TAGS_64(128), TAGS_64(192)};

static void move_block(uint8_t *target, const uint8_t *source)
{
    uint8_t block[BLOCK];
    memcpy(block, source, BLOCK);
    memcpy(target, block, BLOCK);
}

static size_t near_distance(const uint8_t *element)
{
    const Tag *tag = &tags[*element];
    return (load_uint32(element + 1) & tag->distance_mask) + tag->distance_high;
}

/* Each step may take as many bytes as lie between the source and the target, a gap that doubles. */
static void copy_earlier(uint8_t *target, size_t distance, size_t length)
{
    const uint8_t *source = target - distance;
    const uint8_t *end = target + length;
    for (; target < end && target - source < BLOCK; target += target - source) {
        move_block(target, source);
    }
    for (; target < end; target += BLOCK, source += BLOCK) {
        move_block(target, source);
    }
}

/* Any one element. Gives the number of bytes that it made, or 0 if it is invalid. */
static size_t expand_element(ByteReader *in, uint8_t *output, size_t done, size_t size)
{
    const uint8_t *element = in->next++;
    size_t length = LENGTH(*element);
    if (KIND(*element) == LITERAL) {
        if (length > LONGEST_SHORT_LITERAL) {
            const size_t length_size = length - LONGEST_SHORT_LITERAL;
            bytes_take(in, length_size);
            length = (load_uint32(element + 1) & ((UINT64_C(1) << 8 * length_size) - 1)) + 1;
        }
        const uint8_t *literal = bytes_take(in, length);
        if (!literal || length > size - done) return 0;
        memcpy(output + done, literal, length);
        return length;
    }
    const bool is_far = KIND(*element) == COPY_4;
    const size_t distance = is_far ? load_uint32(element + 1) : near_distance(element);
    if (!bytes_take(in, is_far ? 4 : KIND(*element)) || distance == 0 || distance > done ||
        length > size - done) {
        return 0;
    }
    copy_earlier(output + done, distance, length);
    return length;
}

typedef struct {
    const uint8_t *next, *end;
    uint8_t *output;
    size_t done, size;
} Expansion;

enum { WORD = 8, LONGEST_LITERAL = 4, LONGEST_PAIR = 72 };

/* A 64-bit number is mostly a literal of its low bytes and a copy of the rest. Such a pair is read
 * with one load and written with one store. Gives the count of pairs before something else came, up
 * to `most`.
 *
 * Each pair has to wait for the size of the one before. That wait is halved if all literals are
 * known to be `alike`. */
static ALWAYS_INLINE size_t expand_numbers(Expansion *state, size_t most, bool alike)
{
    const uint8_t *next = state->next, *const end = state->end;
    uint8_t *const output = state->output;
    const size_t size = state->size, first_tag = *next;
    size_t done = state->done, count = 0;
    /* The whole load lies in the stream, or what follows a last literal might pass for a copy. */
    for (; count < most && end - next >= WORD && done < size; count++) {
        const uint64_t pair = load_uint64(next);
        const size_t literal_tag = alike ? first_tag : pair & 0xFF;
        if ((pair & 0xFF) != literal_tag || literal_tag & ~((LONGEST_LITERAL - 1) << 2)) break;
        const size_t literal_bits = literal_tag * 2 + 8;
        const uint64_t copy =
            alike ? load_uint32(next + 1 + literal_bits / 8) : pair >> 8 >> literal_bits;
        const Tag *tag = &tags[copy & 0xFF];
        const size_t distance = (copy >> 8 & tag->distance_mask) + tag->distance_high;
        const size_t length = literal_bits / 8 + tag->length;
        if (distance < WORD || distance > done) break;
        const uint64_t earlier = load_uint64(output + done - distance);
        const uint64_t word = pair >> 8 ^ ((pair >> 8 ^ earlier) & UINT64_MAX << literal_bits);
        store_uint64(output + done, word);
        if (__builtin_expect(length > WORD, 0)) {
            /* A longer copy from the word before repeats this one. */
            if (distance != WORD || length > LONGEST_PAIR || size - done < LONGEST_PAIR) break;
#pragma GCC unroll 8
            for (size_t at = WORD; at < LONGEST_PAIR; at += WORD) {
                store_uint64(output + done + at, word);
            }
        }
        done += length;
        next += 2 + literal_bits / 8 + KIND(copy);
    }
    state->next = next;
    state->done = done;
    return count;
}

/* At least `count` elements, and then up to a literal. Gives false if one is invalid. */
static bool expand_elements(Expansion *state, ptrdiff_t count)
{
    const uint8_t *next = state->next, *const end = state->end;
    uint8_t *const output = state->output;
    const size_t size = state->size;
    size_t done = state->done;
    while (next < end && done < size && (count-- > 0 || KIND(*next) != LITERAL)) {
        const Tag *tag = &tags[*next];
        const size_t distance = near_distance(next);
        if (__builtin_expect(
                tag->length > BLOCK || distance < tag->least_distance || distance > done, 0)) {
            ByteReader in = bytes_reader(next, (size_t)(end - next));
            const size_t length = expand_element(&in, output, done, size);
            if (length == 0) return false;
            next = in.next;
            done += length;
            continue;
        }
        const uint8_t *const sources[] = {output + done - distance, next + 1};
        move_block(output + done, sources[distance == 0]);
        done += tag->length;
        next += tag->stored_size;
    }
    state->next = next;
    state->done = done;
    return true;
}

bool snappy_expand(Text input, uint8_t *output, size_t size)
{
    enum { WORTH_PAIRS = 6, WORTH_ALIKE = 10, LONGEST_PAUSE = 1024 };
    ByteReader in = bytes_reader(input.data, input.length);
    if (bytes_varint(&in) != size) return false;
    Expansion state = {in.next, in.end, output, 0, size};
    /* A damaged last element may run into the padding. The final test catches that. */
    for (size_t pairs = 1, elements = 1; state.next < state.end && state.done < size;) {
        /* From the fastest way to the most general. One that ends soon is tried ever less often. */
        const size_t alike = expand_numbers(&state, SIZE_MAX, true);
        pairs = alike >= WORTH_ALIKE ? 1 : MIN(4 * pairs, LONGEST_PAUSE);
        const size_t others = expand_numbers(&state, pairs, false);
        if (others == pairs) continue;
        elements = alike + others >= WORTH_PAIRS ? 1 : MIN(2 * elements, LONGEST_PAUSE);
        if (!expand_elements(&state, (ptrdiff_t)elements)) return false;
    }
    return state.next == state.end && state.done == size;
}
