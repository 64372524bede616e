#include "format/parquet/encode_kernels.h"

#include <math.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define WIDEN(From, To)                                                                            \
    for (size_t i = 0; i < count; i++) {                                                           \
        ((To *)out)[i] = (To)((const From *)values)[i];                                            \
    }

static void widen(const void *restrict values, Storage storage, uint32_t count, void *restrict out)
{
    switch (storage) {
    case STORAGE_INT8:
        WIDEN(int8_t, int64_t);
        break;
    case STORAGE_INT16:
        WIDEN(int16_t, int64_t);
        break;
    case STORAGE_INT32:
        WIDEN(int32_t, int64_t);
        break;
    default:
        WIDEN(float, double);
    }
}

static void narrow(const void *restrict values, Storage storage, uint32_t count,
                   uint8_t *restrict out)
{
    if (storage == STORAGE_DOUBLE) {
        for (size_t i = 0; i < count; i++) {
            const float value = (float)((const double *)values)[i];
            memcpy(out + 4 * i, &value, sizeof value);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            store_uint32(out + 4 * i, (uint32_t)((const int64_t *)values)[i]);
        }
    }
}

static void integer_range(const int64_t *values, uint32_t count, int64_t range[2])
{
    /* Several independent chains hide the latency of comparing 64-bit lanes. */
    enum { LANES = 16 };
    int64_t least[LANES];
    int64_t greatest[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        least[lane] = greatest[lane] = values[MIN(count - count % LANES + lane, count - 1)];
    }
    for (size_t i = 0; i + LANES <= count; i += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            least[lane] = MIN(least[lane], values[i + lane]);
            greatest[lane] = MAX(greatest[lane], values[i + lane]);
        }
    }
    range[0] = range[1] = values[0];
    for (size_t lane = 0; lane < LANES; lane++) {
        range[0] = MIN(range[0], least[lane]);
        range[1] = MAX(range[1], greatest[lane]);
    }
}

static uint32_t double_range(const double *values, uint32_t count, double range[2])
{
    double least = INFINITY;
    double greatest = -INFINITY;
    uint32_t nan_count = 0;
    size_t i = 0;
#ifdef __AVX2__
    __m256d low = _mm256_set1_pd(least);
    __m256d high = _mm256_set1_pd(greatest);
    for (; i + 4 <= count; i += 4) {
        /* Given a NaN, these instructions keep their second operand. */
        const __m256d four = _mm256_loadu_pd(values + i);
        low = _mm256_min_pd(four, low);
        high = _mm256_max_pd(four, high);
        const int nans = _mm256_movemask_pd(_mm256_cmp_pd(four, four, _CMP_UNORD_Q));
        nan_count += (uint32_t)__builtin_popcount((unsigned)nans);
    }
    for (int lane = 0; lane < 4; lane++) {
        least = MIN(low[lane], least);
        greatest = MAX(high[lane], greatest);
    }
#endif
    for (; i < count; i++) {
        least = MIN(values[i], least);
        greatest = MAX(values[i], greatest);
        nan_count += isnan(values[i]) != 0;
    }
    range[0] = least;
    range[1] = greatest;
    return nan_count;
}

/* The first twelve bytes, as a number. */
static UInt128 prefix_of(const String *string)
{
    const char *bytes = string->length > STRING_INLINE_LENGTH ? string->pointer : string->bytes;
    return (UInt128)__builtin_bswap32((uint32_t)(string->head >> 32)) << 64 |
           __builtin_bswap64(load_uint64(bytes + 4));
}

static void string_range(const String *values, uint32_t count, String range[2])
{
    const String *least = values;
    const String *greatest = values;
    UInt128 low = prefix_of(least);
    UInt128 high = low;
    for (const String *value = values + 1; value < values + count; value++) {
        const UInt128 prefix = prefix_of(value);
        if (__builtin_expect(prefix > low && prefix < high, 1)) continue;
        if (prefix >= high && string_compare(value, greatest) > 0) {
            greatest = value;
            high = prefix;
        } else if (prefix <= low && string_compare(value, least) < 0) {
            least = value;
            low = prefix;
        }
    }
    range[0] = *least;
    range[1] = *greatest;
}

/* Fibonacci hashing gives a range of integers, such as dates, almost no collisions. */
static uint64_t word_hash(uint64_t word)
{
    return (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static ALWAYS_INLINE void index_values(EntryTable *table, const void *values, size_t width,
                                       uint32_t count, uint32_t *out)
{
    const bool is_string = width == sizeof(String);
    uint32_t *slots = table->slots;
    char *entries = table->entries;
    const uint32_t shift = 64 - table->slot_bits;
    const size_t mask = ((size_t)1 << table->slot_bits) - 1;
    uint32_t entry_count = table->count;
    for (size_t i = 0; i < count; i++) {
        const void *value = (const char *)values + i * width;
        size_t slot = (is_string ? string_hash(value) : word_hash(load_uint64(value))) >> shift;
        uint32_t found;
        for (; (found = slots[slot]); slot = (slot + 1) & mask) {
            const void *entry = entries + (found - 1) * width;
            if (is_string ? string_equal(entry, value) : load_uint64(entry) == load_uint64(value))
                break;
        }
        if (!found) {
            memcpy(entries + entry_count * width, value, width);
            found = slots[slot] = ++entry_count;
        }
        out[i] = found - 1;
    }
    table->count = entry_count;
}

static void index_words(EntryTable *table, const uint64_t *values, uint32_t count, uint32_t *out)
{
    index_values(table, values, sizeof *values, count, out);
}

static void index_strings(EntryTable *table, const String *values, uint32_t count, uint32_t *out)
{
    index_values(table, values, sizeof *values, count, out);
}

static uint64_t plain_size(const String *values, uint32_t count)
{
    uint64_t size = 4 * (uint64_t)count;
    for (size_t i = 0; i < count; i++) {
        size += (uint32_t)values[i].head;
    }
    return size;
}

static void store_strings(const String *values, uint32_t count, uint8_t *out)
{
    for (size_t i = 0; i < count; i++) {
        /* A short view is already a length and then its bytes. */
        const String value = values[i];
        memcpy(out, &value, sizeof value);
        if (value.length > STRING_INLINE_LENGTH) memcpy(out + 4, value.pointer, value.length);
        out += 4 + (size_t)value.length;
    }
}

static uint64_t pack_four(const uint32_t *values, uint32_t width)
{
    return values[0] | (uint64_t)values[1] << width | (uint64_t)values[2] << 2 * width |
           (uint64_t)values[3] << 3 * width;
}

/* Eight values do not fit in 128 bits, but two and what is left of a byte fit in 64. */
static void pack_wide(const uint32_t *values, size_t count, uint32_t width, uint8_t *out)
{
    uint64_t bits = 0;
    uint32_t held = 0;
    for (size_t i = 0; i < count; i += 2) {
        bits |= (values[i] | (uint64_t)values[i + 1] << width) << held;
        held += 2 * width;
        store_uint64(out, bits);
        out += held / 8;
        bits >>= held / 8 * 8;
        held %= 8;
    }
}

static void pack(const uint32_t *values, uint32_t group_count, uint32_t width, uint8_t *out)
{
    if (width > 16) {
        pack_wide(values, (size_t)group_count * 8, width, out);
        return;
    }
    for (uint32_t group = 0; group < group_count; group++, values += 8, out += width) {
        const UInt128 packed = pack_four(values, width) | (UInt128)pack_four(values + 4, width)
                                                              << 4 * width;
        store_uint64(out, (uint64_t)packed);
        store_uint64(out + 8, (uint64_t)(packed >> 64));
    }
}

static uint32_t find_run(const uint32_t *values, uint32_t count, uint32_t length)
{
    uint32_t start = 0;
    uint64_t twice = 0;
    for (uint32_t i = 0; i + 8 <= count; i += 8) {
        const uint64_t first = values[i] * UINT64_C(0x100000001);
        const uint64_t differences =
            (load_uint64(values + i) ^ first) | (load_uint64(values + i + 2) ^ first) |
            (load_uint64(values + i + 4) ^ first) | (load_uint64(values + i + 6) ^ first);
        start = first == twice ? start : i;
        start = differences ? i + 8 : start;
        twice = first;
        if (i + 8 - start >= length) return start;
    }
    return count;
}

const EncodeKernels THESE_KERNELS(parquet_encode_kernels) = {
    .widen = widen,
    .narrow = narrow,
    .integer_range = integer_range,
    .double_range = double_range,
    .string_range = string_range,
    .index_words = index_words,
    .index_strings = index_strings,
    .plain_size = plain_size,
    .store_strings = store_strings,
    .pack = pack,
    .find_run = find_run,
};
