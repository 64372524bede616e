/* state_rows.h: rows that a flow keeps from batch to batch, in Parquet files beside its state.
 *
 * A batch takes some of the files out, and puts at most one in. If it takes those that
 * state_rows_take_small offers, the files grow older by doubling, so there are few, and a row is
 * rewritten only a few times however long it stays. */
#ifndef SILT_COMMAND_STREAM_STATE_ROWS_H
#define SILT_COMMAND_STREAM_STATE_ROWS_H

#include "command/stream/flow.h"

/* The rows of a plan that has run. */
typedef struct {
    const Type *schema;
    SharedRows *rows;
} HeldRows;

/* Passes a NULL plan on. */
MUST_CHECK Status hold_rows(Flow *flow, Plan *plan, HeldRows *out);

/* A reader of them, with new columns. */
MUST_CHECK Plan *read_held_rows(Flow *flow, const HeldRows *held);

typedef struct {
    const Json *name;
    int64_t size;
    int64_t row_count;
    int64_t least, greatest; /* Of the last column, if that is a timestamp. */
    bool is_taken;           /* Then it is no part of the new state. */
} StatePart;

typedef struct {
    Flow *flow;
    const char *key;
    const Type *schema;
    LIST(StatePart) parts; /* The oldest first. */
} StateRows;

/* The flow's next set of rows, with the types of `schema`. It is an error if the set that the last
 * batch opened in this place had others. */
MUST_CHECK Status state_rows_open(Flow *flow, const Type *schema, StateRows *out);

/* The same for columns with distinct names, to which more may be added from batch to batch. */
MUST_CHECK Status state_rows_open_by_name(Flow *flow, const Type *schema, StateRows *out);

/* Takes the newest parts, as far as they are small beside so many new rows. */
void state_rows_take_small(StateRows *rows, uint64_t new_row_count);

/* All parts, or those that are taken. The outputs are exactly the schema's. */
MUST_CHECK Plan *state_rows_scan(const StateRows *rows, bool only_taken);

/* Makes the parts that are not taken, and the rows of `added`, part of the new state. */
MUST_CHECK Status state_rows_save(const StateRows *rows, Plan *added);

/* Widens `span` to the values of a timestamp column that are not NULL. */
void widen_time_span(const Vector *times, int64_t span[2]);

#endif
