/* encode_kernels.h: the inner loops of writing.
 *
 * The writer first brings values into one of four working storages: INT64 for booleans and all
 * narrower integers, DOUBLE for floats too, INT128 and STRING. So each loop is written for few. */
#ifndef SILT_FORMAT_PARQUET_ENCODE_KERNELS_H
#define SILT_FORMAT_PARQUET_ENCODE_KERNELS_H

#include "base/kernels.h"
#include "column/vector.h"

/* How many bytes beyond its result a kernel may overwrite. */
enum { ENCODE_SLACK = 16 };

/* Open addressing over entries of 8 bytes, or Strings. The caller leaves room for every value of a
 * call to be new. */
typedef struct {
    uint32_t *slots; /* An entry's position plus 1, or 0. */
    uint32_t slot_bits;
    void *entries;
    uint32_t count;
} EntryTable;

typedef struct {
    /* From a narrower storage to INT64 or DOUBLE. */
    void (*widen)(const void *values, Storage storage, uint32_t count, void *out);

    /* From those to 4 bytes; `out` need not be aligned. */
    void (*narrow)(const void *values, Storage storage, uint32_t count, uint8_t *out);

    /* These take at least one value. That for doubles passes over NaN, and counts it. */
    void (*integer_range)(const int64_t *values, uint32_t count, int64_t range[2]);
    uint32_t (*double_range)(const double *values, uint32_t count, double range[2]);
    void (*string_range)(const String *values, uint32_t count, String range[2]);

    /* Gives the position of each value among the entries, and adds those that are new. */
    void (*index_words)(EntryTable *table, const uint64_t *values, uint32_t count, uint32_t *out);
    void (*index_strings)(EntryTable *table, const String *values, uint32_t count, uint32_t *out);

    /* The size of strings in the plain encoding, and that encoding. */
    uint64_t (*plain_size)(const String *values, uint32_t count);
    void (*store_strings)(const String *values, uint32_t count, uint8_t *out);

    /* Bit-packs groups of eight values, of up to 24 bits. */
    void (*pack)(const uint32_t *values, uint32_t group_count, uint32_t width, uint8_t *out);

    /* The first multiple of 8 at which `length` equal values begin, or `count`. */
    uint32_t (*find_run)(const uint32_t *values, uint32_t count, uint32_t length);
} EncodeKernels;

DECLARE_KERNELS(EncodeKernels, parquet_encode_kernels);

#endif
