/* capture.h: one batch of APPLY CHANGES. Of two changes with one sequence, the later to arrive
 * counts. */
#ifndef SILT_COMMAND_STREAM_CAPTURE_H
#define SILT_COMMAND_STREAM_CAPTURE_H

#include "command/stream/keyed_state.h"

typedef struct {
    Flow *flow;
    Planner *planner;
    const ChangeCapture *clauses;
    NamedColumns keys, values;
    NameList stored;  /* Both, in the source's order. */
    HeldRows changes; /* The keys, `sequence`, `deletes`, and the values. */
    Buffer *sql;
    const char *key_list;
} Capture;

static inline bool is_chosen(const ColumnChoice *choice, const char *name)
{
    return (name_list_find(&choice->names, name) >= 0) == choice->is_inclusive;
}

/* Brings the state up to date, and gives the rows to merge: the keys, the sequence, whether the row
 * goes, the values, and one more column. For type 1, that tells whether none of the row's old
 * values may stay; for type 2, it is the end of the version (capture_rows.c). */
MUST_CHECK Plan *plan_rows_to_merge(Capture *capture);

#endif
