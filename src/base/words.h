/* words.h: tests of eight or sixteen bytes of text at once. */
#ifndef SILT_BASE_WORDS_H
#define SILT_BASE_WORDS_H

#include "base/integers.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* `digits` is text ^ EACH_BYTE('0'). Gives the top bit of each byte that is above 9. */
static inline uint64_t non_digit_bytes(uint64_t digits)
{
    return (((digits & EACH_BYTE(0x7F)) + EACH_BYTE(0x76)) | digits) & EACH_BYTE(0x80);
}

/* A comparison of these gives a Flags, with all bits set in each byte for which it holds. */
typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef int8_t Flags __attribute__((vector_size(16)));

static inline Bytes load_bytes(const void *place)
{
    Bytes bytes;
    memcpy(&bytes, place, sizeof bytes);
    return bytes;
}

/* A bit for each byte, the first one lowest. */
static inline uint32_t flag_bits(Flags flags)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)flags);
#else
    const uint64_t gather = UINT64_C(0x0002040810204081), tops = EACH_BYTE(0x80);
    return (uint32_t)((load_uint64(&flags) & tops) * gather >> 56 |
                      (load_uint64((const char *)&flags + 8) & tops) * gather >> 56 << 8);
#endif
}

#endif
