/* keyed_state.h: state rows as a map. A row is its keys, its values, and the batch that set them.
 */
#ifndef SILT_COMMAND_STREAM_KEYED_STATE_H
#define SILT_COMMAND_STREAM_KEYED_STATE_H

#include "command/stream/state_rows.h"

typedef struct {
    StateRows rows;
    uint32_t key_count;
    uint32_t width; /* Keys and values. */

    /* The first value is a count, and a key whose count is 0 may be forgotten. */
    bool forgets_zeros;
} KeyedState;

/* `schema` has the keys, and then the values. */
MUST_CHECK Status keyed_state_open(Flow *flow, const Type *schema, uint32_t key_count,
                                   KeyedState *out);

/* The keys and values for those of the keys that `wanted` begins with. */
MUST_CHECK Plan *keyed_state_find(const KeyedState *state, Plan *wanted);

/* `changed` has each key at most once. */
MUST_CHECK Status keyed_state_save(KeyedState *state, const HeldRows *changed);

/* A join on the first `key_count` columns of both sides, in which NULL equals NULL. */
MUST_CHECK Plan *join_on_keys(Planner *planner, Plan *left, Plan *right, uint32_t key_count,
                              JoinKind kind);

/* State rows are written in this order, so that a lookup can skip most of their pages. */
MUST_CHECK Plan *sort_by_keys(Planner *planner, Plan *rows, uint32_t key_count);

/* Adds the number of each row among those with its keys, as the last column. Tied rows keep the
 * order in which they came. */
MUST_CHECK Plan *number_rows(Planner *planner, Plan *rows, const ExprList *keys, SortKeyList order);

/* Those with the number 1. */
MUST_CHECK Plan *keep_first_rows(Planner *planner, Plan *rows, const ExprList *keys,
                                 SortKeyList order);

/* Passes a NULL plan or condition on. */
MUST_CHECK Plan *keep_where(Planner *planner, Plan *rows, const Expr *condition);

#endif
