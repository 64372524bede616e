/* decoder.h: Avro's binary encoding, from rows straight into columns.
 *
 * A plan pairs a schema with the type that is wanted of it. What is not wanted is walked over, and
 * what the schema lacks is NULL. Plans never change, so threads share them. */
#ifndef SILT_FORMAT_AVRO_DECODER_H
#define SILT_FORMAT_AVRO_DECODER_H

#include "column/builder.h"
#include "format/avro/schema.h"
#include "format/binary/bytes.h"

typedef struct AvroStep AvroStep;

typedef struct {
    const AvroStep *root;
    const Type *wanted;
    const Type *stored; /* The shape of `wanted`, with the schema's own types at the leaves. */
    bool is_julian;     /* Spark wrote the values in the calendar that is Julian before 1582, */
    Text julian_zone;   /* on the clocks of this zone. */
} AvroPlan;

MUST_CHECK Status avro_plan(const AvroType *schema, const Type *wanted, Arena *arena, AvroPlan *out,
                            Error *error);

/* Appends `count` values to a builder of `plan->stored`. Strings are views into the input. After a
 * failure the builder holds part of a value. */
MUST_CHECK Status avro_decode(const AvroPlan *plan, ByteReader *in, uint32_t count, Builder *out,
                              Error *error);

/* Makes the builder's vector one of `plan->wanted`. Nothing may be appended afterwards. */
MUST_CHECK Status avro_finish(const AvroPlan *plan, Builder *builder, Error *error);

/* Arrays, maps and a file's metadata come in blocks. Gives the number of items in the next, or 0
 * after the last. */
uint64_t avro_block_count(ByteReader *in);

static inline Text avro_bytes(ByteReader *in)
{
    return bytes_text(in, (uint64_t)bytes_zigzag(in));
}

#endif
