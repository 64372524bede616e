/* column_reader.h: the streams of one column of a stripe, and of those within it, to vectors. */
#ifndef SILT_FORMAT_ORC_COLUMN_READER_H
#define SILT_FORMAT_ORC_COLUMN_READER_H

#include "format/orc/stripe.h"

typedef struct ColumnReader ColumnReader;

/* Starts at the stripe's first row. The field is one that the file has. */
MUST_CHECK Status orc_column_open(OpenStripe *stripe, const OrcField *field, ColumnReader **out,
                                  Error *error);

/* The next `count` rows, which are valid until the next call. `absent`, if set, is 1 for the rows
 * that are NULL further up, and so are not stored here. */
MUST_CHECK Status orc_column_read(ColumnReader *reader, uint32_t count, const uint8_t *absent,
                                  Arena *scratch, const Vector **out, Error *error);

/* Moves to the first row of an entry of the row index, or stays if the index does not have it. */
MUST_CHECK Status orc_column_seek(ColumnReader *reader, uint64_t entry, bool *has_moved,
                                  Error *error);

#endif
