/* snappy_write.c: a word becomes a literal of its low bytes, and a copy of the high bytes of an
 * earlier word. snappy.c describes those elements. */
#include "format/binary/snappy_write.h"

#include "format/binary/bytes.h"

#include <snappy-c.h>

enum {
    WORD = 8,
    FRAGMENT_WORDS = 1 << 13, /* So that a distance fits in two bytes. */
    NEAR_DISTANCE = 1 << 11,
    SHORTEST_COPY = 4,
    LONGEST_NEAR_COPY = 11,
    LONGEST_COPY = 64,
    KEY_BITS = 10,
    SAMPLE_SIZE = 4096,
};

static uint64_t word_at(const char *words, size_t index)
{
    return load_uint64(words + index * WORD);
}

/* Of at most a word. */
static inline uint8_t *put_literal(uint8_t *out, const char *bytes, size_t length)
{
    *out = (uint8_t)((length - 1) << 2);
    memcpy(out + 1, bytes, WORD);
    return out + length + (length != 0);
}

static inline uint8_t *put_copy(uint8_t *out, uint32_t distance, uint32_t length)
{
    const uint32_t is_near = (distance < NEAR_DISTANCE) & (length <= LONGEST_NEAR_COPY);
    const uint32_t near = 1 | (length - SHORTEST_COPY) << 2 | (distance >> 3 & 0xE0);
    const uint32_t far = 2 | (length - 1) << 2;
    store_uint32(out, distance << 8 | (far ^ ((far ^ near) & -is_near)));
    return out + 3 - is_near;
}

/* Each word is copied from the last one with the same KEY_BITS bits from `shift` up, or
 * else from its neighbour. */
static uint8_t *put_fragment(uint8_t *out, const char *words, uint32_t count, int shift)
{
    uint16_t latest[1 << KEY_BITS] = {0};
    out = put_literal(out, words, WORD);
    for (uint32_t index = 1; index < count; index++) {
        const uint64_t word = word_at(words, index);
        uint16_t *slot = &latest[(word >> shift) % COUNT_OF(latest)];
        const uint32_t back = *slot ? index - *slot : 1;
        const uint64_t difference = word ^ word_at(words, index - back);
        *slot = (uint16_t)index;
        const uint32_t low_bytes =
            (63 - (uint32_t)__builtin_clzll(difference | 1)) / 8 + (difference != 0);
        if (low_bytes > WORD - SHORTEST_COPY) {
            out = put_literal(out, words + (size_t)index * WORD, WORD);
            continue;
        }
        out = put_literal(out, words + (size_t)index * WORD, low_bytes);
        uint32_t length = WORD - low_bytes;
        while (index + 1 < count && word_at(words, index + 1) == word_at(words, index + 1 - back) &&
               length + WORD <= LONGEST_COPY) {
            length += WORD;
            index++;
        }
        *slot = (uint16_t)index;
        out = put_copy(out, back * WORD, length);
    }
    return out;
}

/* The lowest whole byte from which KEY_BITS bits cover what varies among neighbouring words. It
 * looks at the last ones, as a page begins with its levels. */
static int choose_shift(const char *words, size_t count)
{
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = count - MIN(count, (size_t)NEAR_DISTANCE / WORD); i < count; i++) {
        least = MIN(least, word_at(words, i));
        greatest = MAX(greatest, word_at(words, i));
    }
    const int bits = 64 - __builtin_clzll((greatest - least) | 1);
    return MAX((bits - KEY_BITS + 7) / 8, 1) * 8;
}

static uint8_t *put_size(uint8_t *out, size_t size)
{
    for (; size >= 0x80; size >>= 7) {
        *out++ = (uint8_t)(size | 0x80);
    }
    *out = (uint8_t)size;
    return out + 1;
}

size_t snappy_compress_words(Text input, uint8_t *output)
{
    uint8_t *out = put_size(output, input.length);
    out = put_literal(out, input.data, input.length % WORD);

    const char *words = input.data + input.length % WORD;
    for (size_t left = input.length / WORD, count; left; left -= count, words += count * WORD) {
        count = MIN(left, (size_t)FRAGMENT_WORDS);
        out = put_fragment(out, words, (uint32_t)count, choose_shift(words, count));
    }
    return (size_t)(out - output);
}

bool snappy_words_suit(Text input)
{
    if (input.length < 4 * (size_t)SAMPLE_SIZE) return false;
    const Text sample = text_slice(input, input.length - SAMPLE_SIZE, input.length);
    uint8_t output[2 * SAMPLE_SIZE];
    size_t general = sizeof output;
    return snappy_compress(sample.data, sample.length, (char *)output, &general) == SNAPPY_OK &&
           snappy_compress_words(sample, output) <= general + general / 20;
}

/* Of any length. */
static inline uint8_t *put_text(uint8_t *out, const char *bytes, size_t length)
{
    enum { BLOCK = 16, LONGEST_SHORT = 60 };
    if (__builtin_expect(length <= BLOCK, 1)) {
        *out = (uint8_t)((length - 1) << 2);
        memcpy(out + 1, bytes, BLOCK);
        return out + length + (length != 0);
    }
    const uint32_t stated = (uint32_t)length - 1;
    const uint32_t extra =
        length <= LONGEST_SHORT ? 0 : (31 - (uint32_t)__builtin_clz(stated)) / 8 + 1;
    *out = (uint8_t)((extra ? LONGEST_SHORT - 1 + extra : stated) << 2);
    store_uint32(out + 1, stated);
    return (uint8_t *)memcpy(out + 1 + extra, bytes, length) + length;
}

static size_t repeat_length(const char *next, size_t distance, const char *end)
{
    size_t length = 0;
    for (; end - next - (ptrdiff_t)length >= WORD; length += WORD) {
        const uint64_t difference =
            load_uint64(next + length) ^ load_uint64(next + length - distance);
        if (difference) return length + (size_t)__builtin_ctzll(difference) / 8;
    }
    return length;
}

enum { SHORTEST_REPEAT = 6, TEXT_KEY_BITS = 14 };

static size_t text_key(const char *bytes)
{
    return (load_uint64(bytes) << 8 * (WORD - SHORTEST_REPEAT)) * UINT64_C(0x9e3779b97f4a7c15) >>
           (64 - TEXT_KEY_BITS);
}

size_t snappy_compress_text(Text input, uint8_t *output)
{
    enum { MISSES_PER_STEP = 32 };
    uint8_t *out = put_size(output, input.length);
    uint16_t latest[1 << TEXT_KEY_BITS] = {
        0}; /* The low bits of a place, which tell its distance. */
    size_t written = 0;
    /* Where nothing repeats, the steps grow. */
    for (size_t place = 1, misses = MISSES_PER_STEP; place + WORD <= input.length;) {
        const char *next = input.data + place;
        uint16_t *slot = &latest[text_key(next)];
        const uint32_t distance = (uint16_t)(place - *slot);
        *slot = (uint16_t)place;
        if ((load_uint64(next) ^ load_uint64(next - distance)) << 8 * (WORD - SHORTEST_REPEAT) ||
            !distance) {
            place += misses++ / MISSES_PER_STEP;
            continue;
        }
        size_t length = repeat_length(next, distance, input.data + input.length);
        out = put_text(out, input.data + written, place - written);
        written = place += length;
        misses = MISSES_PER_STEP;
        for (; length > LONGEST_COPY; length -= LONGEST_COPY - SHORTEST_COPY) {
            out = put_copy(out, distance, LONGEST_COPY - SHORTEST_COPY);
        }
        out = put_copy(out, distance, (uint32_t)length);
        latest[text_key(input.data + place - 2)] = (uint16_t)(place - 2);
    }
    return (size_t)(put_text(out, input.data + written, input.length - written) - output);
}
