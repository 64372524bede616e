/* run_kernels.h: the inner loops of reading ORC. BLOCK_PADDING bytes follow every input. */
#ifndef SILT_FORMAT_ORC_RUN_KERNELS_H
#define SILT_FORMAT_ORC_RUN_KERNELS_H

#include "base/kernels.h"
#include "column/vector.h"
#include "format/binary/bytes.h"

typedef enum {
    RUNS_NONE,
    RUNS_OF_BYTES,
    RUNS_OF_BITS, /* Each is decoded to a byte. */
    RUNS_UNSIGNED_V1,
    RUNS_SIGNED_V1,
    RUNS_UNSIGNED_V2,
    RUNS_SIGNED_V2,
} RunCoding;

enum {
    RUN_MAX_VALUES = 512,
    RUN_MAX_SIZE = 8 * RUN_MAX_VALUES + 512, /* In bytes, with its header and its patches. */
    DECODED_RUNS_SIZE = 8 * (2 * RUN_MAX_VALUES + 16),
};

typedef struct {
    /* Decodes whole runs into DECODED_RUNS_SIZE bytes, as long as they surely fit and `least_left`
     * bytes are left, and gives the number of values. Bad input sets `in->failed`. */
    uint32_t (*decode)(RunCoding coding, ByteReader *in, size_t least_left, void *out);

    /* To signed integers of 2, 4 or 8 bytes. Gives false unless they all fit. */
    bool (*narrow)(const int64_t *values, uint32_t count, size_t width, void *out);

    uint32_t (*greatest)(const uint32_t *values, uint32_t count);
    uint64_t (*sum)(const uint32_t *values, uint32_t count);

    /* Flips each flag, and gives how many were set. */
    uint32_t (*flip_flags)(uint8_t *flags, uint32_t count);

    /* The strings lie end to end. */
    void (*view_strings)(const uint8_t *bytes, const uint32_t *lengths, uint32_t count,
                         String *out);

    /* Reads the rows of `out` from `first` on, each a varint at its own scale. Gives the row before
     * which it stopped: at the end, or at one that is long, must be rounded, or is invalid. */
    uint32_t (*short_decimals)(ByteReader *in, const int32_t *scales, uint32_t first, Vector *out);
} RunKernels;

DECLARE_KERNELS(RunKernels, orc_run_kernels);

#endif
