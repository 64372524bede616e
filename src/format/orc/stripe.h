/* stripe.h: the footer of one stripe: where the streams of each column lie, and how they are coded.
 */
#ifndef SILT_FORMAT_ORC_STRIPE_H
#define SILT_FORMAT_ORC_STRIPE_H

#include "format/orc/file.h"

/* The numbers are the specification's. */
typedef enum {
    STREAM_PRESENT,
    STREAM_DATA,
    STREAM_LENGTH,
    STREAM_DICTIONARY,
    STREAM_SECONDARY = 5,
    STREAM_ROW_INDEX,
    STREAM_KIND_COUNT
} StreamKind;

typedef struct {
    OrcRange streams[STREAM_KIND_COUNT]; /* Empty where there is none. */
    bool has_dictionary;
    bool has_v2_runs;
    uint64_t dictionary_size;
} StripeColumn;

/* For one thread. */
typedef struct {
    const OrcFile *file;
    Codecs codecs; /* Its arena holds all that is made for the stripe. */
    StripeColumn *columns;
    Text writer_zone;
} OpenStripe;

MUST_CHECK Status orc_stripe_open(const OrcFile *file, uint32_t stripe, Arena *arena,
                                  OpenStripe *out, Error *error);

/* The varints of one entry of a column's row index. Empty if there is no such entry. */
Text orc_index_positions(Text row_index, uint64_t entry);

#endif
