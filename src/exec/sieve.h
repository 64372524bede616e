/* sieve.h: lets an operator drop rows in the scan below it, before their other columns are decoded.
 *
 * A sieve is an offer. The scan rests it while it drops too little, so the operator still has to
 * judge every row that reaches it. */
#ifndef SILT_EXEC_SIEVE_H
#define SILT_EXEC_SIEVE_H

#include "exec/pipeline.h"

struct Sieve {
    /* Lists the rows that may matter. `rows` has room for all. Called by all workers at once. */
    Status (*select)(void *owner, Worker *worker, const Batch *keys, uint32_t *rows,
                     uint32_t *count);
    void *owner;
    uint32_t most_percent; /* Of the rows may pass, for it to be worth its time. */

    /* Optional, for a top-N: the order, and the key after which a worker takes no row, or NULL. */
    const SortKeyList *order;
    const String *(*cutoff)(void *owner, const Worker *worker);

    const Plan *scan;
    ExprList ordered; /* The leading keys of the order that are columns of that scan. */
    ExprList keys;    /* Over that scan's columns. */
    const Sieve *next;
};

/* Sets `*out` to the scan whose rows all pass `*key` up to `plan` unchanged, if there is one, and
 * restates the key over it. A row that an outer join on the way pads instead has a NULL key, so
 * with `keeps_nulls` no join is passed. */
MUST_CHECK Status find_scan_of_key(Planner *planner, Plan *plan, bool keeps_nulls, const Expr **key,
                                   Plan **out);

/* Does nothing unless all of `keys`, which are over `input`, come from one scan. The caller has set
 * the members before `scan`. The offer ends when the running node does. */
MUST_CHECK Status sieve_offer(Execution *execution, Plan *input, const ExprList *keys,
                              bool keeps_nulls, Sieve sieve);

/* For each zone, a sort key that none of its rows precedes, as far as the bounds tell: a beginning
 * of a whole key, which may be empty. The paths of `zones` are into the scan's source. */
MUST_CHECK const Vector *sieve_first_keys(const Sieve *sieve, const Zones *zones, Arena *arena,
                                          Error *error);

#endif
