#include "exec/group_table.h"

#include "base/kernels.h"

enum { CACHED_SLOT_BITS = 14, LOOKAHEAD = 16, MOST_KNOWN_COMBINATIONS = 1 << 15 };

static void free_table(void *argument)
{
    GroupTable *table = argument;
    memory_free(table->groups);
    memory_free(table->slots);
    memory_free(table->known);
}

GroupTable *group_table_create(const KeyLayout *layout, size_t payload_size, Arena *arena,
                               Error *error)
{
    GroupTable *table = ARENA_NEW(arena, GroupTable, 1, error);
    if (!table) return NULL;
    *table =
        (GroupTable){layout, group_payload_offset(layout) + payload_size, arena, arena->memory};
    TRY_OR_NULL(arena_defer(arena, free_table, table, error));
    return table;
}

static Status grow_slots(GroupTable *table, int bits, Error *error)
{
    const size_t mask = ((size_t)1 << bits) - 1;
    uint64_t *slots = memory_allocate_zeroed(table->memory, (mask + 1) * sizeof *slots, error);
    NEED(slots);
    for (size_t i = 0; table->slots && i < (size_t)1 << table->slot_bits; i++) {
        const uint64_t slot = table->slots[i];
        if (!slot) continue;
        size_t place = slot >> (64 - bits);
        while (slots[place]) {
            place = (place + 1) & mask;
        }
        slots[place] = slot;
    }
    memory_free(table->slots);
    table->slots = slots;
    table->slot_bits = bits;
    return STATUS_OK;
}

Status group_table_reserve(GroupTable *table, uint32_t extra, Error *error)
{
    const uint64_t needed = (uint64_t)table->count + extra;
    if (needed > INT32_MAX)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "more than %d groups", INT32_MAX);
    if (needed > table->capacity) {
        const uint64_t capacity = needed + needed / 2;
        uint8_t *groups =
            memory_resize(table->memory, table->groups, capacity * table->group_size, error);
        NEED(groups);
        table->groups = groups;
        table->capacity = (uint32_t)capacity;
    }
    const int bits = __builtin_ctzll(power_of_two_above(2 * needed + 2));
    return bits > table->slot_bits ? grow_slots(table, MIN(bits, 32), error) : STATUS_OK;
}

static Status add_group(GroupTable *table, const uint64_t *key, uint64_t hash, Error *error)
{
    const KeyLayout *layout = table->layout;
    uint64_t *group = (uint64_t *)group_at(table, table->count);
    for (uint32_t i = 0; i < layout->words; i++) {
        group[i] = key[i];
    }
    group[layout->words] = hash;
    const size_t offset = group_payload_offset(layout);
    memset((uint8_t *)group + offset, 0, table->group_size - offset);
    for (uint32_t i = 0; table->strings && i < layout->string_count; i++) {
        String *string = (String *)group + i;
        if (string->length <= STRING_INLINE_LENGTH) continue;
        NEED(string->pointer = arena_copy(table->strings, string->pointer, string->length, error));
    }
    table->count++;
    return STATUS_OK;
}

/* `layout` is the table's, passed apart so that callers can make it a constant. */
static ALWAYS_INLINE Status probe(GroupTable *table, const KeyLayout *layout, const uint64_t *keys,
                                  const uint64_t *hashes, uint32_t count, uint8_t **groups,
                                  Error *error)
{
    uint64_t *slots = table->slots;
    const int shift = 64 - table->slot_bits;
    const size_t mask = ((size_t)1 << table->slot_bits) - 1;
    const bool is_large = table->slot_bits > CACHED_SLOT_BITS;
    for (uint32_t row = 0; row < count; row++, keys += layout->words) {
        if (is_large && row + 2 * LOOKAHEAD < count) {
            __builtin_prefetch(&slots[hashes[row + 2 * LOOKAHEAD] >> shift]);
            const uint32_t ahead = (uint32_t)slots[hashes[row + LOOKAHEAD] >> shift];
            __builtin_prefetch(group_at(table, ahead - (ahead > 0)));
        }
        const uint64_t hash = hashes[row];
        for (size_t place = hash >> shift;; place = (place + 1) & mask) {
            const uint64_t slot = slots[place];
            if (!slot) {
                groups[row] = group_at(table, table->count);
                TRY(add_group(table, keys, hash, error));
                slots[place] = (hash & ~(uint64_t)UINT32_MAX) | table->count;
                break;
            }
            if ((slot ^ hash) >> 32) continue;
            groups[row] = group_at(table, (uint32_t)slot - 1);
            if (keys_equal(layout, keys, (const uint64_t *)groups[row])) break;
        }
    }
    return STATUS_OK;
}

typedef struct {
    uint64_t *keys;
    uint64_t *hashes;
    uint32_t count;
} PackedKeys;

static Status allocate_keys(const GroupTable *table, uint32_t count, Arena *scratch,
                            PackedKeys *out, Error *error)
{
    *out = (PackedKeys){ARENA_ARRAY(scratch, uint64_t, (size_t)count * table->layout->words, error),
                        ARENA_ARRAY(scratch, uint64_t, count, error), count};
    return out->keys && out->hashes ? STATUS_OK : STATUS_FAILED;
}

static Status find_packed(GroupTable *table, PackedKeys packed, Arena *scratch, uint8_t ***groups,
                          Error *error)
{
    NEED(*groups = ARENA_ARRAY(scratch, uint8_t *, packed.count, error));
    /* So that no group moves during the batch. */
    TRY(group_table_reserve(table, packed.count, error));
    static const KeyLayout one_word = {.words = 1};
    static const KeyLayout two_words = {.words = 2};
    switch (table->layout->words) {
    case 1:
        return probe(table, &one_word, packed.keys, packed.hashes, packed.count, *groups, error);
    case 2:
        return probe(table, &two_words, packed.keys, packed.hashes, packed.count, *groups, error);
    default:
        return probe(table, table->layout, packed.keys, packed.hashes, packed.count, *groups,
                     error);
    }
}

static Status find_each_row(GroupTable *table, const Batch *keys, Arena *scratch, uint8_t ***groups,
                            Error *error)
{
    PackedKeys packed;
    TRY(allocate_keys(table, keys->row_count, scratch, &packed, error));
    TRY(keys_pack(table->layout, keys, packed.keys, packed.hashes, scratch, error));
    return find_packed(table, packed, scratch, groups, error);
}

/* The first column with the same indices, as those from one side of a join have. */
static uint32_t leader_of(const Batch *keys, uint32_t column)
{
    for (uint32_t i = 0; i < column; i++) {
        if (keys->columns[i]->form == VECTOR_DICTIONARY &&
            keys->columns[column]->form == VECTOR_DICTIONARY &&
            keys->columns[i]->indices == keys->columns[column]->indices)
            return i;
    }
    return column;
}

/* How many combinations of dictionary entries the keys can take, or 0 if too many. `*lasts` tells
 * whether the dictionaries will serve further batches. */
static uint32_t count_combinations(const Batch *keys, bool *lasts)
{
    uint64_t combinations = 1;
    *lasts = true;
    for (uint32_t i = 0; i < keys->column_count; i++) {
        if (keys->columns[i]->form == VECTOR_FLAT || i == MOST_KNOWN_COLUMNS) return 0;
        const Vector *base = keys->columns[i]->base;
        *lasts &= base->identity && keys->columns[i]->form == VECTOR_DICTIONARY;
        if (leader_of(keys, i) == i && (combinations *= base->count) > MOST_KNOWN_COMBINATIONS)
            return 0;
    }
    const uint64_t most = *lasts ? (uint64_t)keys->row_count * 16 : keys->row_count / 2;
    return combinations <= most ? (uint32_t)combinations : 0;
}

/* Forgets what is known, unless that is of the same dictionaries. */
static Status prepare_known(GroupTable *table, const Batch *keys, uint32_t combinations, bool lasts,
                            Error *error)
{
    uint64_t identities[MOST_KNOWN_COLUMNS] = {0};
    for (uint32_t i = 0; lasts && i < keys->column_count; i++) {
        identities[i] = keys->columns[i]->base->identity * MOST_KNOWN_COLUMNS + leader_of(keys, i);
    }
    if (identities[0] && memcmp(identities, table->identities, sizeof identities) == 0)
        return STATUS_OK;
    memory_free(table->known);
    memset(table->identities, 0, sizeof identities);
    NEED(table->known =
             memory_allocate_zeroed(table->memory, combinations * sizeof *table->known, error));
    memcpy(table->identities, identities, sizeof identities);
    return STATUS_OK;
}

/* Looks up just one row of each combination that is not known yet. */
static Status learn_combinations(GroupTable *table, const Batch *keys, const uint32_t *codes,
                                 Arena *scratch, Error *error)
{
    uint32_t *samples = ARENA_ARRAY(scratch, uint32_t, keys->row_count, error), count = 0;
    NEED(samples);
    for (uint32_t row = 0; row < keys->row_count; row++) {
        if (table->known[codes[row]]) continue;
        table->known[codes[row]] = 1;
        samples[count++] = row;
    }
    Batch sampled;
    TRY(batch_select(keys, samples, count, scratch, &sampled, error));
    uint8_t **found;
    TRY(find_each_row(table, &sampled, scratch, &found, error));
    for (uint32_t i = 0; i < count; i++) {
        table->known[codes[samples[i]]] = (size_t)(found[i] - table->groups) + 1;
    }
    return STATUS_OK;
}

/* Tells whether all were known. */
static bool find_known(const GroupTable *table, const uint32_t *restrict codes, uint32_t count,
                       uint8_t **restrict groups)
{
    const size_t *restrict known = table->known;
    uint8_t *const start = table->groups;
    size_t missing = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++) {
        const size_t offset = known[codes[row]] - 1;
        missing |= offset;
        groups[row] = start + (ptrdiff_t)offset;
    }
    return !(missing & 1);
}

static Status find_by_entries(GroupTable *table, const Batch *keys, Arena *scratch,
                              uint8_t ***groups, Error *error)
{
    const uint32_t count = keys->row_count;
    const uint32_t *codes = NULL;
    for (uint32_t i = 0; i < keys->column_count; i++) {
        const Vector *column = keys->columns[i];
        if (column->form != VECTOR_DICTIONARY || leader_of(keys, i) != i) continue;
        if (!codes) {
            codes = column->indices;
            continue;
        }
        uint32_t *restrict joined = ARENA_ARRAY(scratch, uint32_t, count, error);
        NEED(joined);
        const uint32_t *restrict indices = column->indices, entries = column->base->count;
#pragma GCC unroll 4
        for (size_t row = 0; row < count; row++) {
            joined[row] = codes[row] * entries + indices[row];
        }
        codes = joined;
    }
    if (!codes) NEED(codes = ARENA_NEW(scratch, uint32_t, count, error));
    NEED(*groups = ARENA_ARRAY(scratch, uint8_t *, count, error));
    if (table->count && find_known(table, codes, count, *groups)) return STATUS_OK;
    TRY(learn_combinations(table, keys, codes, scratch, error));
    find_known(table, codes, count, *groups);
    return STATUS_OK;
}

Status group_table_find(GroupTable *table, const Batch *keys, Arena *scratch, uint8_t ***groups,
                        Error *error)
{
    bool lasts;
    const uint32_t combinations = count_combinations(keys, &lasts);
    if (!combinations) return find_each_row(table, keys, scratch, groups, error);
    TRY(prepare_known(table, keys, combinations, lasts, error));
    return find_by_entries(table, keys, scratch, groups, error);
}

Status group_table_find_groups(GroupTable *table, uint8_t *const *others, uint32_t count,
                               Arena *scratch, uint8_t ***groups, Error *error)
{
    PackedKeys packed;
    TRY(allocate_keys(table, count, scratch, &packed, error));
    const uint32_t words = table->layout->words;
    for (uint32_t row = 0; row < count; row++) {
        if (row + LOOKAHEAD < count) __builtin_prefetch(others[row + LOOKAHEAD]);
        for (uint32_t i = 0; i < words; i++) {
            packed.keys[(size_t)row * words + i] = ((const uint64_t *)others[row])[i];
        }
        packed.hashes[row] = group_hash(table, others[row]);
    }
    return find_packed(table, packed, scratch, groups, error);
}
