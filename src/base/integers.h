/* integers.h: 128-bit integers, and unaligned access to little-endian ones. */
#ifndef SILT_BASE_INTEGERS_H
#define SILT_BASE_INTEGERS_H

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read in the host's order");

/* Aligned to 8, so that they pack beside other values in hash tables. */
__extension__ typedef __int128 Int128 __attribute__((aligned(8)));
__extension__ typedef unsigned __int128 UInt128 __attribute__((aligned(8)));

static inline uint16_t load_uint16(const void *bytes)
{
    uint16_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint32_t load_uint32(const void *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint64_t load_uint64(const void *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline void store_uint32(void *bytes, uint32_t value)
{
    memcpy(bytes, &value, sizeof value);
}

static inline void store_uint64(void *bytes, uint64_t value)
{
    memcpy(bytes, &value, sizeof value);
}

/* Division that rounds toward minus infinity, as calendars need. `divisor` is positive. */
static inline int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

static inline int64_t floor_modulo(int64_t dividend, int64_t divisor)
{
    const int64_t remainder = dividend % divisor;
    return remainder < 0 ? remainder + divisor : remainder;
}

/* The least power of two that is at least `value`. */
static inline uint64_t power_of_two_above(uint64_t value)
{
    return value <= 1 ? 1 : UINT64_C(1) << (64 - __builtin_clzll(value - 1));
}

#endif
