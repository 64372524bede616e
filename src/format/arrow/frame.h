/* frame.h: a stream of the application's arrays that stands as a table.
 *
 * A frame that is kept holds all of its arrays, and is read any number of times. Any other holds a
 * few at a time, and is read once. */
#ifndef SILT_FORMAT_ARROW_FRAME_H
#define SILT_FORMAT_ARROW_FRAME_H

#include "format/arrow/import.h"

typedef struct Frame {
    Arena arena;
    const ArrowColumn *schema;
    struct ArrowArrayStream stream; /* Released at its end. */
    LIST(struct ArrowArray) arrays; /* None is empty. */
    uint64_t row_count;             /* Of those. */
    bool is_kept;
    bool is_begun;
} Frame;

/* Takes `stream` over, even if it fails. */
MUST_CHECK Frame *frame_create(Memory *memory, struct ArrowArrayStream *stream, bool is_kept,
                               Error *error);

/* Lets go of the arrays, and takes the next: at least that many rows, unless the stream ends. */
MUST_CHECK Status frame_advance(Frame *frame, uint64_t least_rows, Error *error);

/* Accepts NULL. */
void frame_free(Frame *frame);

#endif
