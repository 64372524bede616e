/* group_table.h: a hash table from packed keys to a zeroed payload, for one thread at a time.
 *
 * A group is its key, its hash and its payload, side by side; groups lie in one array, in the order
 * of their arrival. A slot holds the upper half of the hash beside the group's number, so that a
 * probe seldom touches the wrong group and growing touches none. */
#ifndef SILT_EXEC_GROUP_TABLE_H
#define SILT_EXEC_GROUP_TABLE_H

#include "exec/keys.h"

enum { MOST_KNOWN_COLUMNS = 16 };

typedef struct {
    const KeyLayout *layout;
    size_t group_size;
    Arena *strings; /* Where the long strings of new keys are copied; NULL to borrow them. */
    Memory *memory;
    uint8_t *groups;
    uint32_t count;
    uint32_t capacity;
    uint64_t *slots;
    int slot_bits;

    /* For each combination of the entries of these dictionaries: 1 more than its group's offset, or
     * 0. */
    size_t *known;
    uint64_t identities[MOST_KNOWN_COLUMNS];
} GroupTable;

/* The table ends with `arena`, which also takes its strings. `payload_size` is a multiple of 8. */
MUST_CHECK GroupTable *group_table_create(const KeyLayout *layout, size_t payload_size,
                                          Arena *arena, Error *error);

static inline size_t group_payload_offset(const KeyLayout *layout)
{
    return (layout->words + 1) * sizeof(uint64_t);
}

static inline uint8_t *group_at(const GroupTable *table, uint32_t number)
{
    return table->groups + number * table->group_size;
}

static inline uint64_t group_hash(const GroupTable *table, const uint8_t *group)
{
    return ((const uint64_t *)group)[table->layout->words];
}

/* Makes room for so many more groups. */
MUST_CHECK Status group_table_reserve(GroupTable *table, uint32_t extra, Error *error);

/* Gives the group of each row, and adds those that are new. The addresses hold until the next call.
 */
MUST_CHECK Status group_table_find(GroupTable *table, const Batch *keys, Arena *scratch,
                                   uint8_t ***groups, Error *error);

/* The same for the keys of groups in other tables of this layout. */
MUST_CHECK Status group_table_find_groups(GroupTable *table, uint8_t *const *others, uint32_t count,
                                          Arena *scratch, uint8_t ***groups, Error *error);

#endif
