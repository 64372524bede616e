/* conversion.h: from the plain values of a leaf to those of the type that a reader wants.
 *
 * There are two steps: to the leaf's own type, which applies its annotation and calendar, and from
 * there to a wider type. Both keep the order of values, so they serve for statistics too. */
#ifndef SILT_FORMAT_PARQUET_CONVERSION_H
#define SILT_FORMAT_PARQUET_CONVERSION_H

#include "format/binary/values.h"
#include "format/parquet/decode_kernels.h"
#include "format/parquet/schema.h"

typedef struct {
    const DecodeKernels *kernels;
    const SchemaNode *leaf;
    const Type *wanted;
    bool is_copy;     /* The plain values, or views of them, are the wanted ones. */
    bool is_julian;   /* Spark wrote them in the calendar that is Julian before 1582, */
    Text julian_zone; /* on the clocks of this zone. */
} Conversion;

/* Gives false if the leaf cannot be read as `wanted`. */
bool conversion_plan(const DecodeKernels *kernels, const Footer *footer, const SchemaNode *leaf,
                     const Type *wanted, Conversion *out);

/* `values` are padded plain values of a fixed width, or for BYTE_ARRAY, Strings. Results that are
 * strings share their bytes. */
MUST_CHECK Status conversion_run(const Conversion *conversion, const void *values, uint32_t count,
                                 void *out, Arena *scratch, Error *error);

#endif
