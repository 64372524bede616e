/* hash.h: the hash behind `hash`, which also spreads the seeds of random numbers. */
#ifndef SILT_EXPR_FUNCTIONS_HASH_H
#define SILT_EXPR_FUNCTIONS_HASH_H

#include "base/integers.h"

static inline uint32_t rotate_left(uint32_t bits, int distance)
{
    return bits << distance | bits >> (32 - distance);
}

static inline uint32_t murmur_round(uint32_t hash, uint32_t word)
{
    word = rotate_left(word * 0xcc9e2d51, 15) * 0x1b873593;
    return rotate_left(hash ^ word, 13) * 5 + 0xe6546b64;
}

/* MurmurHash3 of 32 bits, but that Spark gives each of the last bytes a round, with its sign. */
static inline uint64_t spark_murmur(const void *bytes, size_t size, uint64_t seed)
{
    const int8_t *signed_bytes = bytes;
    uint32_t hash = (uint32_t)seed;
    size_t at = 0;
    for (; at + 4 <= size; at += 4)
        hash = murmur_round(hash, load_uint32(signed_bytes + at));
    for (; at < size; at++)
        hash = murmur_round(hash, (uint32_t)(int32_t)signed_bytes[at]);
    hash ^= (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

#endif
