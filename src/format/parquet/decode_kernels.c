#include "format/parquet/decode_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>

/* With up to 7 bits before it in its first byte, such a value still lies within four bytes. */
enum { WIDEST_IN_LANE = 25 };

/* Eight values fill `width` bytes. Each half of a register takes four of them: a shuffle brings
 * every value's bytes into its lane, and a shift and a mask do the rest. */
static uint32_t unpack_groups(const uint8_t *packed, uint32_t width, uint32_t group_count,
                              uint32_t *out)
{
    const int upper_byte = (int)width / 2;
    const __m256i bits =
        _mm256_sub_epi32(_mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                            _mm256_set1_epi32((int)width)),
                         _mm256_setr_m128i(_mm_setzero_si128(), _mm_set1_epi32(8 * upper_byte)));
    const __m256i shuffle = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    const __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    const __m256i mask = _mm256_set1_epi32((1 << width) - 1);

    __m256i greatest = _mm256_setzero_si256();
    for (uint32_t group = 0; group < group_count; group++, packed += width, out += 8) {
        __m256i values =
            _mm256_loadu2_m128i((const __m128i *)(packed + upper_byte), (const __m128i *)packed);
        values = _mm256_srlv_epi32(_mm256_shuffle_epi8(values, shuffle), shifts);
        values = _mm256_and_si256(values, mask);
        greatest = _mm256_max_epu32(greatest, values);
        _mm256_storeu_si256((__m256i *)out, values);
    }
    __m128i half =
        _mm_max_epu32(_mm256_castsi256_si128(greatest), _mm256_extracti128_si256(greatest, 1));
    half = _mm_max_epu32(half, _mm_srli_si128(half, 8));
    return (uint32_t)_mm_cvtsi128_si32(_mm_max_epu32(half, _mm_srli_si128(half, 4)));
}
#endif

static ALWAYS_INLINE uint32_t unpack_singly(const uint8_t *packed, uint32_t width, uint64_t first,
                                            uint32_t count, uint32_t *out)
{
    uint32_t greatest = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t value = (uint32_t)unpack_one(packed, width, first + i);
        greatest = MAX(greatest, value);
        out[i] = value;
    }
    return greatest;
}

static uint32_t unpack(const uint8_t *packed, uint32_t width, uint64_t first, uint32_t count,
                       uint32_t *out)
{
#ifdef __AVX2__
    if (width <= WIDEST_IN_LANE && count >= 8) {
        const uint32_t head = (uint32_t)(0 - first) % 8;
        const uint32_t tail = count - (count - head) % 8;
        const uint32_t before = unpack_singly(packed, width, first, head, out);
        const uint32_t within = unpack_groups(packed + (first + head) / 8 * width, width,
                                              (tail - head) / 8, out + head);
        const uint32_t after = unpack_singly(packed, width, first + tail, count - tail, out + tail);
        return MAX(within, MAX(before, after));
    }
#endif
    return unpack_singly(packed, width, first, count, out);
}

static void unpack_bytes(const uint8_t *packed, uint32_t width, size_t count, uint8_t *out)
{
    const uint64_t mask = (1U << width) - 1;
    for (size_t i = 0; i < count; i += 8, packed += width) {
        const uint64_t group = load_uint64(packed);
#ifdef __AVX2__
        store_uint64(out + i, _pdep_u64(group, mask * UINT64_C(0x0101010101010101)));
#else
        for (uint32_t j = 0; j < 8; j++) {
            out[i + j] = (uint8_t)(group >> (j * width) & mask);
        }
#endif
    }
}

static void fill(uint32_t value, uint32_t count, uint32_t *out)
{
    for (uint32_t i = 0; i < count; i++) {
        out[i] = value;
    }
}

static uint8_t greatest_byte(const uint8_t *bytes, size_t count)
{
    uint8_t greatest = 0;
    for (size_t i = 0; i < count; i++) {
        greatest = MAX(greatest, bytes[i]);
    }
    return greatest;
}

static uint32_t count_byte(const uint8_t *bytes, size_t count, uint8_t value)
{
    /* A block's tally fits a byte, so the loop stays in byte lanes. */
    enum { BLOCK = 224 };
    uint32_t total = 0;
    for (size_t start = 0; start < count; start += BLOCK) {
        const size_t end = MIN(start + BLOCK, count);
        uint8_t tally = 0;
        for (size_t i = start; i < end; i++) {
            tally += bytes[i] == value;
        }
        total += tally;
    }
    return total;
}

static void mark_below(const uint8_t *restrict bytes, size_t count, uint8_t limit,
                       uint8_t *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        out[i] = bytes[i] < limit;
    }
}

static ALWAYS_INLINE void pick_of_width(const uint8_t *restrict values, size_t width,
                                        const uint32_t *restrict positions, uint32_t first,
                                        uint32_t count, uint8_t *restrict out)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * width, values + (positions[i] - first) * width, width);
    }
}

static void pick(const uint8_t *values, size_t width, const uint32_t *positions, uint32_t first,
                 uint32_t count, void *out)
{
    switch (width) {
    case 1:
        pick_of_width(values, 1, positions, first, count, out);
        break;
    case 4:
        pick_of_width(values, 4, positions, first, count, out);
        break;
    case 8:
        pick_of_width(values, 8, positions, first, count, out);
        break;
    default:
        pick_of_width(values, width, positions, first, count, out);
    }
}

/* A stored value, its length and then its bytes, already has the layout of a short view. */
static ALWAYS_INLINE String view_stored(const uint8_t *stored)
{
#define LOW_BYTES(count) ((UINT64_C(1) << 8 * (count)) - 1)
    static const uint64_t masks[STRING_INLINE_LENGTH + 2][3] = {
        {LOW_BYTES(4)},
        {LOW_BYTES(5)},
        {LOW_BYTES(6)},
        {LOW_BYTES(7)},
        {UINT64_MAX},
        {UINT64_MAX, LOW_BYTES(1)},
        {UINT64_MAX, LOW_BYTES(2)},
        {UINT64_MAX, LOW_BYTES(3)},
        {UINT64_MAX, LOW_BYTES(4)},
        {UINT64_MAX, LOW_BYTES(5)},
        {UINT64_MAX, LOW_BYTES(6)},
        {UINT64_MAX, LOW_BYTES(7)},
        {UINT64_MAX, UINT64_MAX},
        {UINT64_MAX, 0, UINT64_MAX},
    };
#undef LOW_BYTES
    const uint64_t head = load_uint64(stored);
    const uint64_t *mask = masks[MIN((uint32_t)head, STRING_INLINE_LENGTH + 1U)];
    const uint64_t tail = (load_uint64(stored + 8) & mask[1]) | ((uintptr_t)(stored + 4) & mask[2]);
    return (String){.words = {head & mask[0], tail}};
}

static const uint8_t *view_strings(const uint8_t *next, const uint8_t *end, uint32_t count,
                                   String *out)
{
    for (uint32_t i = 0; i < count; i++) {
        const size_t size = (size_t)load_uint32(next) + 4;
        if (size > (size_t)(end - next)) return NULL;
        out[i] = view_stored(next);
        next += size;
    }
    return next;
}

static const uint8_t *skip_strings(const uint8_t *next, const uint8_t *end, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const size_t size = (size_t)load_uint32(next) + 4;
        if (size > (size_t)(end - next)) return NULL;
        next += size;
    }
    return next;
}

/* Each value is written to the next free place, and stays there if it was asked for. The walk
 * waits for one length after another anyway, so this costs less than a branch. */
static const uint8_t *pick_strings(const uint8_t *next, const uint8_t *end,
                                   const uint32_t *positions, uint32_t first, uint32_t count,
                                   String *out)
{
    for (size_t picked = 0; picked < count; first++) {
        const size_t size = (size_t)load_uint32(next) + 4;
        if (size > (size_t)(end - next)) return NULL;
        out[picked].pointer = (const char *)next;
        picked += positions[picked] == first;
        next += size;
    }
    for (uint32_t i = 0; i < count; i++) {
        out[i] = view_stored((const uint8_t *)out[i].pointer);
    }
    return next;
}

static void extend_int32(const uint8_t *restrict values, uint32_t count, int64_t *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        out[i] = (int32_t)load_uint32(values + 4 * i);
    }
}

static void swap_to_int64(const uint8_t *restrict values, size_t width, uint32_t count,
                          int64_t *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        out[i] = (int64_t)__builtin_bswap64(load_uint64(values + i * width)) >> (64 - 8 * width);
    }
}

static ALWAYS_INLINE void interleave_of_width(const uint8_t *restrict streams, size_t width,
                                              size_t count, uint8_t *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t stream = 0; stream < width; stream++) {
            out[i * width + stream] = streams[stream * count + i];
        }
    }
}

static void interleave(const uint8_t *streams, size_t width, size_t count, uint8_t *out)
{
    if (width == 4) {
        interleave_of_width(streams, 4, count, out);
    } else if (width == 8) {
        interleave_of_width(streams, 8, count, out);
    } else {
        interleave_of_width(streams, width, count, out);
    }
}

const DecodeKernels THESE_KERNELS(parquet_decode_kernels) = {
    .unpack = unpack,
    .unpack_bytes = unpack_bytes,
    .fill = fill,
    .greatest_byte = greatest_byte,
    .count_byte = count_byte,
    .mark_below = mark_below,
    .pick = pick,
    .view_strings = view_strings,
    .pick_strings = pick_strings,
    .skip_strings = skip_strings,
    .extend_int32 = extend_int32,
    .swap_to_int64 = swap_to_int64,
    .interleave = interleave,
};
