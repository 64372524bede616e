/* run_kernels.c: sums of values from a file wrap around, as they do for its writers, so integers
 * are unsigned here. Packed values have their most significant bit first. */
#include "format/orc/run_kernels.h"

#include "base/decimal.h"

enum { LEAST_REPEAT = 3, MAX_PATCHES = 31, GROUP = 8 };

/* Version 1, of bytes and of integers: a byte below 128 counts repeats, any other literals. */

static uint32_t decode_byte_run(ByteReader *in, uint8_t *out)
{
    const uint32_t header = bytes_byte(in);
    if (header < 128) {
        memset(out, bytes_byte(in), header + LEAST_REPEAT);
        return header + LEAST_REPEAT;
    }
    const Text literals = bytes_text(in, 256 - header);
    memcpy(out, literals.data, literals.length);
    return (uint32_t)literals.length;
}

static uint32_t decode_bit_run(ByteReader *in, uint8_t *out)
{
    uint8_t bytes[127 + LEAST_REPEAT];
    const uint32_t count = decode_byte_run(in, bytes);
    for (size_t i = 0; i < count; i++) {
        /* Copies of the byte, each one bit further on, put its bits at the tops of eight bytes. */
        const uint64_t copies = bytes[i] * UINT64_C(0x8040201008040201);
        store_uint64(out + 8 * i, copies >> 7 & UINT64_C(0x0101010101010101));
    }
    return 8 * count;
}

static ALWAYS_INLINE uint64_t with_sign(uint64_t value, bool is_signed)
{
    return is_signed ? (uint64_t)unzigzag(value) : value;
}

static ALWAYS_INLINE void fill_steps(uint64_t value, uint64_t step, uint32_t count, uint64_t *out)
{
    for (uint32_t i = 0; i < count; i++, value += step) {
        out[i] = value;
    }
}

static ALWAYS_INLINE uint32_t decode_run_v1(ByteReader *in, bool is_signed, uint64_t *out)
{
    const uint32_t header = bytes_byte(in);
    if (header < 128) {
        const uint64_t step = (uint64_t)(int8_t)bytes_byte(in);
        fill_steps(with_sign(bytes_varint(in), is_signed), step, header + LEAST_REPEAT, out);
        return header + LEAST_REPEAT;
    }
    for (uint32_t i = 0; i < 256 - header; i++) {
        out[i] = with_sign(bytes_varint(in), is_signed);
    }
    return 256 - header;
}

/* Version 2 */

static const uint8_t widths[32] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                   17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

/* Every width above 56 is 64, so a value never spans more than eight bytes. */
static ALWAYS_INLINE uint64_t load_bits(const uint8_t *packed, size_t bit, uint32_t width)
{
    return __builtin_bswap64(load_uint64(packed + bit / 8)) << bit % 8 >> (64 - width);
}

#ifdef __AVX2__
#include <immintrin.h>

/* For widths up to 32: four values lie within 16 bytes, and eight take a whole number of bytes. It
 * may write up to GROUP - 1 values too many. */
static ALWAYS_INLINE void unpack_groups(const uint8_t *packed, uint32_t width, uint32_t count,
                                        bool is_signed, uint64_t *out)
{
    const __m256i lanes =
        _mm256_mul_epu32(_mm256_setr_epi64x(0, 1, 2, 3), _mm256_set1_epi64x(width));
    const __m256i low_bytes = _mm256_setr_epi64x(0, 0x0808080808080808, 0, 0x0808080808080808);
    const __m128i surplus = _mm_cvtsi32_si128(64 - (int)width);
    __m256i orders[2];
    __m256i shifts[2];
    for (uint32_t half = 0; half < 2; half++) {
        const __m256i bits = _mm256_add_epi64(lanes, _mm256_set1_epi64x(4 * half * width % 8));
        orders[half] = _mm256_add_epi8(_mm256_shuffle_epi8(_mm256_srli_epi64(bits, 3), low_bytes),
                                       _mm256_set1_epi64x(0x0001020304050607));
        shifts[half] = _mm256_and_si256(bits, _mm256_set1_epi64x(7));
    }
    for (uint32_t i = 0; i < count; i += GROUP, packed += width) {
        for (uint32_t half = 0; half < 2; half++) {
            __m256i values = _mm256_broadcastsi128_si256(
                _mm_loadu_si128((const __m128i *)(packed + half * width / 2)));
            values = _mm256_sllv_epi64(_mm256_shuffle_epi8(values, orders[half]), shifts[half]);
            values = _mm256_srl_epi64(values, surplus);
            if (is_signed) {
                const __m256i odd = _mm256_and_si256(values, _mm256_set1_epi64x(1));
                values = _mm256_xor_si256(_mm256_srli_epi64(values, 1),
                                          _mm256_sub_epi64(_mm256_setzero_si256(), odd));
            }
            _mm256_storeu_si256((__m256i *)(out + i + 4 * half), values);
        }
    }
}
#endif

static ALWAYS_INLINE void unpack(ByteReader *in, uint32_t width, uint32_t count, bool is_signed,
                                 uint64_t *out)
{
    const uint8_t *packed = bytes_take(in, (count * width + 7) / 8);
    if (!packed) return;
#ifdef __AVX2__
    if (width <= 32) {
        unpack_groups(packed, width, count, is_signed, out);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        out[i] = with_sign(load_bits(packed, i * width, width), is_signed);
    }
}

static ALWAYS_INLINE uint64_t take_big_endian(ByteReader *in, uint32_t size)
{
    const uint8_t *bytes = bytes_take(in, size);
    return bytes ? load_bits(bytes, 0, 8 * size) : 0;
}

/* Small offsets from a base, and a list of the high bits of the few that are not small. */
static void decode_patched(ByteReader *in, uint32_t width, uint32_t count, uint64_t *out)
{
    const uint32_t sizes = bytes_byte(in);
    const uint32_t gaps = bytes_byte(in);
    const uint32_t base_size = sizes / 32 + 1;
    const uint32_t patch_width = widths[sizes % 32];
    const uint32_t entry_width = patch_width + gaps / 32 + 1;
    if (entry_width > 64 || width == 64) {
        bytes_fail(in);
        return;
    }
    const uint64_t sign = UINT64_C(1) << (8 * base_size - 1);
    uint64_t base = take_big_endian(in, base_size);
    if (base & sign) base = sign - base;
    unpack(in, width, count, false, out);

    const uint8_t *stored_width = widths;
    while (*stored_width < entry_width) {
        stored_width++;
    }
    uint64_t patches[MAX_PATCHES + GROUP] = {0};
    unpack(in, *stored_width, gaps % 32, false, patches);
    uint64_t position = 0;
    for (uint32_t i = 0; i < gaps % 32 && !in->failed; i++) {
        position += patches[i] >> patch_width;
        if (position < count) {
            out[position] |= (patches[i] & ((UINT64_C(1) << patch_width) - 1)) << width;
        } else {
            bytes_fail(in);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        out[i] += base;
    }
}

/* A value, a step, and unless all steps are that one, the sizes of the others. */
static ALWAYS_INLINE void decode_deltas(ByteReader *in, uint32_t width, uint32_t count,
                                        bool is_signed, uint64_t *out)
{
    const uint64_t first = with_sign(bytes_varint(in), is_signed);
    const int64_t step = bytes_zigzag(in);
    if (width == 0 || count < 2) {
        fill_steps(first, (uint64_t)step, count, out);
        return;
    }
    uint64_t value = first + (uint64_t)step;
    out[0] = first;
    out[1] = value;
    unpack(in, width, count - 2, false, out + 2);
    const uint64_t direction = step < 0 ? UINT64_MAX : 1;
    for (uint32_t i = 2; i < count; i++) {
        value += direction * out[i];
        out[i] = value;
    }
}

static ALWAYS_INLINE uint32_t decode_run_v2(ByteReader *in, bool is_signed, uint64_t *out)
{
    enum { SHORT_REPEAT, DIRECT, PATCHED_BASE, DELTA };
    const uint32_t header = bytes_byte(in);
    if (header / 64 == SHORT_REPEAT) {
        /* Writing the most that there can be takes no branch. */
        fill_steps(with_sign(take_big_endian(in, header / 8 + 1), is_signed), 0, 7 + LEAST_REPEAT,
                   out);
        return header % 8 + LEAST_REPEAT;
    }
    const uint32_t code = header / 2 % 32;
    const uint32_t count = header % 2 * 256 + bytes_byte(in) + 1;
    if (header / 64 == DIRECT) {
        unpack(in, widths[code], count, is_signed, out);
    } else if (header / 64 == PATCHED_BASE) {
        decode_patched(in, widths[code], count, out);
    } else {
        decode_deltas(in, code ? widths[code] : 0, count, is_signed, out);
    }
    return count;
}

static ALWAYS_INLINE uint32_t decode_as(RunCoding coding, ByteReader *source, size_t least_left,
                                        void *out)
{
    ByteReader in = *source; /* A store to `out` could alias `*source`. */
    const bool is_signed = coding == RUNS_SIGNED_V1 || coding == RUNS_SIGNED_V2;
    uint32_t count = 0;
    while (count <= RUN_MAX_VALUES && bytes_left(&in) >= least_left) {
        if (coding == RUNS_OF_BYTES) {
            count += decode_byte_run(&in, (uint8_t *)out + count);
        } else if (coding == RUNS_OF_BITS) {
            count += decode_bit_run(&in, (uint8_t *)out + count);
        } else if (coding == RUNS_UNSIGNED_V1 || coding == RUNS_SIGNED_V1) {
            count += decode_run_v1(&in, is_signed, (uint64_t *)out + count);
        } else {
            count += decode_run_v2(&in, is_signed, (uint64_t *)out + count);
        }
    }
    *source = in;
    return count;
}

static uint32_t decode(RunCoding coding, ByteReader *in, size_t least_left, void *out)
{
    if (coding == RUNS_SIGNED_V2) return decode_as(RUNS_SIGNED_V2, in, least_left, out);
    if (coding == RUNS_UNSIGNED_V2) return decode_as(RUNS_UNSIGNED_V2, in, least_left, out);
    return decode_as(coding, in, least_left, out);
}

static bool narrow(const int64_t *values, uint32_t count, size_t width, void *out)
{
    uint64_t excess = 0;
    if (width == sizeof(int64_t)) {
        memcpy(out, values, count * width);
    } else if (width == sizeof(int32_t)) {
        for (size_t i = 0; i < count; i++) {
            ((int32_t *)out)[i] = (int32_t)values[i];
            excess |= ((uint64_t)values[i] - (uint64_t)INT32_MIN) >> 32;
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            ((int16_t *)out)[i] = (int16_t)values[i];
            excess |= ((uint64_t)values[i] - (uint64_t)INT16_MIN) >> 16;
        }
    }
    return excess == 0;
}

static uint32_t greatest(const uint32_t *values, uint32_t count)
{
    uint32_t result = 0;
    for (size_t i = 0; i < count; i++) {
        result = MAX(result, values[i]);
    }
    return result;
}

static uint64_t sum(const uint32_t *values, uint32_t count)
{
    uint64_t result = 0;
    for (size_t i = 0; i < count; i++) {
        result += values[i];
    }
    return result;
}

static uint32_t flip_flags(uint8_t *flags, uint32_t count)
{
    uint32_t set = 0;
    for (size_t i = 0; i < count; i++) {
        set += flags[i];
        flags[i] ^= 1;
    }
    return set;
}

static void view_strings(const uint8_t *bytes, const uint32_t *lengths, uint32_t count, String *out)
{
    /* From where a string's length says, this masks the bytes that it has. */
    static const uint32_t masks[6] = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
    for (size_t i = 0; i < count; i++) {
        const uint32_t length = lengths[i];
        const char *mask = (const char *)(masks + 3) - MIN(length, STRING_INLINE_LENGTH);
        const uint64_t prefix = load_uint32(bytes) & load_uint32(mask);
        const uint64_t rest = load_uint64(bytes + 4) & load_uint64(mask + 4);
        const uint64_t is_long = 0 - (uint64_t)(length > STRING_INLINE_LENGTH);
        out[i].words[0] = length | prefix << 32;
        out[i].words[1] = (rest & ~is_long) | ((uintptr_t)bytes & is_long);
        bytes += length;
    }
}

static ALWAYS_INLINE uint32_t short_decimals_as(bool is_wide, ByteReader *in, const int32_t *scales,
                                                uint32_t row, Vector *out)
{
    const uint32_t count = out->count;
    const uint32_t scale = out->type->scale;
    const uint64_t most =
        (uint64_t)powers_of_ten[MIN(out->type->precision, DECIMAL_INT64_PRECISION)] - 1;
    const uint8_t *next = in->next;
    const uint8_t *const end = in->end;
    void *const values = out->values;
    for (; row < count; row++) {
        uint64_t folded;
        const size_t size = varint_of_word(load_uint64(next), &folded);
        const uint32_t shift = scale - (uint32_t)scales[row];
        int64_t value;
        if (size - 1 >= (size_t)(end - next) || shift > DECIMAL_INT64_PRECISION ||
            __builtin_mul_overflow(unzigzag(folded), (int64_t)powers_of_ten[shift], &value) ||
            (uint64_t)value + most > 2 * most) {
            break;
        }
        next += size;
        if (is_wide) {
            ((Int128 *)values)[row] = value;
        } else {
            ((int64_t *)values)[row] = value;
        }
    }
    in->next = next;
    return row;
}

static uint32_t short_decimals(ByteReader *in, const int32_t *scales, uint32_t first, Vector *out)
{
    return out->type->storage == STORAGE_INT128 ? short_decimals_as(true, in, scales, first, out)
                                                : short_decimals_as(false, in, scales, first, out);
}

const RunKernels THESE_KERNELS(orc_run_kernels) = {
    .decode = decode,
    .narrow = narrow,
    .greatest = greatest,
    .sum = sum,
    .flip_flags = flip_flags,
    .view_strings = view_strings,
    .short_decimals = short_decimals,
};
