/* join_table.h: finds the rows of a join's right side that have a given key.
 *
 * A slot holds the upper half of a key's hash beside the first row with that key; the others follow
 * in a chain. Integer keys that lie close together need no hash: their ranks lead to the chains.
 * It is built by all threads at once, and after that only read. */
#ifndef SILT_EXEC_JOIN_TABLE_H
#define SILT_EXEC_JOIN_TABLE_H

#include "exec/key_ranks.h"
#include "exec/keys.h"

#define NO_ROW UINT32_MAX

typedef struct {
    KeyLayout layout;
    const bool *nulls_match; /* Per key. Where false, a NULL matches nothing. */
    uint32_t row_count;
    uint32_t *next; /* Per row: the next with its key, or NO_ROW.  */
    atomic_bool has_chains;

    const KeyRanks *ranks;   /* If not NULL, it takes the place of the hash table below. */
    _Atomic uint32_t *heads; /* For each rank the first row, and then NO_ROW. */

    uint64_t *keys;
    _Atomic uint64_t *slots;
    int slot_bits;
} JoinTable;

/* The caller has set `layout` and `nulls_match`. The table borrows the strings of `keys`. */
MUST_CHECK Status join_table_build(JoinTable *table, Runtime *runtime, const Batch *keys,
                                   Arena *arena, Error *error);

/* For each row of `keys`, the first row with that key, or NO_ROW. */
MUST_CHECK uint32_t *join_table_find(const JoinTable *table, const Batch *keys, Arena *scratch,
                                     Error *error);

/* Lists the rows of `keys` that find one. */
MUST_CHECK Status join_table_select(const JoinTable *table, const Batch *keys, uint32_t *rows,
                                    uint32_t *count, Arena *scratch, Error *error);

/* Each chain begins at one of these places. Any other has NO_ROW. */
static inline size_t join_table_place_count(const JoinTable *table)
{
    return table->ranks ? table->ranks->count : (size_t)1 << table->slot_bits;
}

static inline uint32_t join_table_head(const JoinTable *table, size_t place)
{
    return table->ranks ? table->heads[place] : (uint32_t)table->slots[place] - 1;
}

#endif
