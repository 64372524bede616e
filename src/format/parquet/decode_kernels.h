/* decode_kernels.h: the inner loops of reading.
 *
 * They load whole words, so PAGE_PADDING readable bytes must follow any input from a page. Where a
 * kernel takes `positions`, they ascend. */
#ifndef SILT_FORMAT_PARQUET_DECODE_KERNELS_H
#define SILT_FORMAT_PARQUET_DECODE_KERNELS_H

#include "base/kernels.h"
#include "column/string_view.h"
#include "format/binary/bytes.h"

enum { PAGE_PADDING = BLOCK_PADDING };

typedef struct {
    /* Values `first` and on of a bit-packed run, of up to 32 bits each. Gives the greatest. */
    uint32_t (*unpack)(const uint8_t *packed, uint32_t width, uint64_t first, uint32_t count,
                       uint32_t *out);

    /* The same from the start, for up to 8 bits. It may write 7 bytes too many. */
    void (*unpack_bytes)(const uint8_t *packed, uint32_t width, size_t count, uint8_t *out);

    void (*fill)(uint32_t value, uint32_t count, uint32_t *out);
    uint8_t (*greatest_byte)(const uint8_t *bytes, size_t count);
    uint32_t (*count_byte)(const uint8_t *bytes, size_t count, uint8_t value);

    /* out[i] = bytes[i] < limit */
    void (*mark_below)(const uint8_t *bytes, size_t count, uint8_t limit, uint8_t *out);

    /* out[i] = values[positions[i] - first], for unaligned values of any width. */
    void (*pick)(const uint8_t *values, size_t width, const uint32_t *positions, uint32_t first,
                 uint32_t count, void *out);

    /* These walk plain BYTE_ARRAY values. They give the place after the last, or NULL if a value
     * would pass `end`. */
    const uint8_t *(*view_strings)(const uint8_t *next, const uint8_t *end, uint32_t count,
                                   String *out);
    const uint8_t *(*pick_strings)(const uint8_t *next, const uint8_t *end,
                                   const uint32_t *positions, uint32_t first, uint32_t count,
                                   String *out);
    const uint8_t *(*skip_strings)(const uint8_t *next, const uint8_t *end, uint32_t count);

    void (*extend_int32)(const uint8_t *values, uint32_t count, int64_t *out);

    /* Big-endian signed integers of 1 to 8 bytes. */
    void (*swap_to_int64)(const uint8_t *values, size_t width, uint32_t count, int64_t *out);

    /* Undoes BYTE_STREAM_SPLIT. */
    void (*interleave)(const uint8_t *streams, size_t width, size_t count, uint8_t *out);
} DecodeKernels;

DECLARE_KERNELS(DecodeKernels, parquet_decode_kernels);

/* One value of a bit-packed run, of up to 56 bits. */
static inline uint64_t unpack_one(const uint8_t *packed, uint32_t width, uint64_t position)
{
    const uint64_t bit = position * width;
    return load_uint64(packed + bit / 8) >> (bit % 8) & ((UINT64_C(1) << width) - 1);
}

/* How many bits it takes to write every number up to `greatest`. */
static inline uint32_t bits_for(uint32_t greatest)
{
    return greatest ? 32 - (uint32_t)__builtin_clz(greatest) : 0;
}

#endif
