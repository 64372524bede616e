#include "exec/key_ranks.h"

static ALWAYS_INLINE int64_t integer_at(const void *values, bool is_wide, size_t row)
{
    return is_wide ? ((const int64_t *)values)[row] : ((const int32_t *)values)[row];
}

static ALWAYS_INLINE void widen_as(const Vector *values, bool is_wide, const uint8_t *nulls,
                                   int64_t extremes[2])
{
    int64_t least = extremes[0], greatest = extremes[1];
    for (size_t row = 0; row < values->count; row++) {
        if (nulls && nulls[row]) continue;
        const int64_t value = integer_at(values->values, is_wide, row);
        least = MIN(least, value);
        greatest = MAX(greatest, value);
    }
    extremes[0] = least;
    extremes[1] = greatest;
}

static void widen(const Vector *values, int64_t extremes[2])
{
    const bool is_wide = values->type->storage == STORAGE_INT64;
    if (values->nulls) {
        widen_as(values, is_wide, values->nulls, extremes);
    } else if (is_wide) {
        widen_as(values, true, NULL, extremes);
    } else {
        widen_as(values, false, NULL, extremes);
    }
}

static ALWAYS_INLINE void encode_as(const KeyRanks *ranks, uint32_t column,
                                    const void *restrict values, bool is_wide, size_t count,
                                    uint32_t *restrict codes)
{
    const uint64_t least = (uint64_t)ranks->least[column];
    const uint32_t span = ranks->spans[column], outside = ranks->size;
    for (size_t row = 0; row < count; row++) {
        const uint64_t wide = is_wide ? ((const uint64_t *)values)[row] - least : 0;
        const uint32_t offset =
            is_wide ? (uint32_t)wide : ((const uint32_t *)values)[row] - (uint32_t)least;
        const uint32_t before = column ? codes[row] : 0;
        const bool is_inside =
            ((uint32_t)(wide >> 32) == 0) & (offset < span) & (before != outside);
        codes[row] = is_inside ? before * span + offset : outside;
    }
}

static void encode(const KeyRanks *ranks, uint32_t column, const Vector *values, uint32_t *codes)
{
    if (values->type->storage == STORAGE_INT64) {
        encode_as(ranks, column, values->values, true, values->count, codes);
    } else {
        encode_as(ranks, column, values->values, false, values->count, codes);
    }
    const uint8_t *restrict nulls = values->nulls;
    const uint32_t outside = ranks->size;
    for (size_t row = 0, count = nulls ? values->count : 0; row < count; row++) {
        codes[row] = nulls[row] ? outside : codes[row];
    }
}

static void rank(const KeyRanks *ranks, uint32_t *codes, uint32_t count)
{
    const uint64_t *words = ranks->words;
    const uint32_t absent = ranks->count;
    for (size_t row = 0; row < count; row++) {
        const uint64_t word = words[codes[row] / CODES_PER_WORD];
        const uint32_t up_to_own = (uint32_t)word << (~codes[row] % CODES_PER_WORD);
        const uint32_t place = (uint32_t)(word >> 32) + (uint32_t)__builtin_popcount(up_to_own) - 1;
        codes[row] = absent ^ ((absent ^ place) & -(up_to_own >> 31));
    }
}

static uint32_t select_rows(const KeyRanks *ranks, uint32_t *codes, uint32_t count)
{
    const uint64_t *words = ranks->words;
    size_t kept = 0;
#pragma GCC unroll 4
    for (uint32_t row = 0; row < count; row++) {
        const uint32_t code = codes[row];
        codes[kept] = row;
        kept += (uint32_t)words[code / CODES_PER_WORD] >> code % CODES_PER_WORD & 1;
    }
    return (uint32_t)kept;
}

const RankKernels THESE_KERNELS(rank_kernels) = {widen, encode, rank, select_rows};
