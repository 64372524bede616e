#include "exec/join_table.h"

#include "base/kernels.h"

enum { ROWS_PER_TASK = 1 << 14, CACHED_SLOT_BITS = 14, LOOKAHEAD = 16 };

typedef struct {
    JoinTable *table;
    const Batch *keys;
    Arena **arenas; /* Per task, for nested keys. */
    Runtime *runtime;
} Build;

static bool can_match(const JoinTable *table, const uint64_t *key)
{
    const uint8_t *nulls = (const uint8_t *)key + table->layout.nulls_offset;
    for (uint32_t i = 0; i < table->layout.column_count; i++) {
        if (nulls[i] && !table->nulls_match[i]) return false;
    }
    return true;
}

static const uint64_t *key_of(const JoinTable *table, uint32_t row)
{
    return table->keys + (size_t)row * table->layout.words;
}

/* Puts a chain from `row` to `last` before the rows with its key, and tells whether there were any.
 * Where there are ranks, those stand for the hashes.
 */
static bool insert(JoinTable *table, uint32_t row, uint32_t last, uint64_t hash)
{
    if (table->ranks) {
        table->next[last] =
            atomic_exchange_explicit(&table->heads[hash], row, memory_order_relaxed);
        return table->next[last] != NO_ROW;
    }
    const uint64_t mine = (hash & ~(uint64_t)UINT32_MAX) | (row + 1);
    const size_t mask = ((size_t)1 << table->slot_bits) - 1;
    for (size_t place = hash >> (64 - table->slot_bits);; place = (place + 1) & mask) {
        uint64_t slot = atomic_load_explicit(&table->slots[place], memory_order_acquire);
        while (!slot || (!((slot ^ hash) >> 32) && keys_equal(&table->layout, key_of(table, row),
                                                              key_of(table, (uint32_t)slot - 1)))) {
            table->next[last] = (uint32_t)slot - 1;
            if (!atomic_compare_exchange_weak(&table->slots[place], &slot, mine)) continue;

            return slot != 0;
        }
    }
}

/* The rows of the key that last proved to repeat are chained here first, so that threads do not
 * fight over the slot of a heavy key. */
typedef struct {
    uint32_t sample; /* A row with that key, or NO_ROW. */
    uint64_t hash;
    uint32_t first, last; /* NO_ROW while there are none. */
} Repeats;

static void flush_repeats(JoinTable *table, const Repeats *repeats)
{
    if (repeats->sample != NO_ROW &&
        !atomic_load_explicit(&table->has_chains, memory_order_relaxed))
        table->has_chains = true;
    if (repeats->first != NO_ROW) insert(table, repeats->first, repeats->last, repeats->hash);
}

static void add_row(JoinTable *table, Repeats *repeats, uint32_t row, uint64_t hash)
{
    if (hash == repeats->hash && repeats->sample != NO_ROW &&
        (table->ranks ||
         keys_equal(&table->layout, key_of(table, row), key_of(table, repeats->sample)))) {
        if (repeats->first == NO_ROW) repeats->last = row;
        table->next[row] = repeats->first;
        repeats->first = row;
    } else if (insert(table, row, row, hash)) {
        flush_repeats(table, repeats);
        *repeats = (Repeats){row, hash, NO_ROW, NO_ROW};
    }
}

static Status insert_by_rank(JoinTable *table, const Batch *keys, uint32_t start, Arena *scratch,
                             Error *error)
{
    const uint32_t *ranks = key_ranks_find(table->ranks, keys, scratch, error);
    NEED(ranks);
    const bool are_distinct = table->ranks->count == table->row_count;
    Repeats repeats = {NO_ROW, 0, NO_ROW, NO_ROW};
    for (uint32_t i = keys->row_count; i-- > 0;) {
        if (i >= LOOKAHEAD) __builtin_prefetch(&table->heads[ranks[i - LOOKAHEAD]], 1);
        if (are_distinct) {
            atomic_store_explicit(&table->heads[ranks[i]], start + i, memory_order_relaxed);
            table->next[start + i] = NO_ROW;
        } else if (ranks[i] < table->ranks->count) {
            add_row(table, &repeats, start + i, ranks[i]);
        }
    }
    flush_repeats(table, &repeats);
    return runtime_check_canceled(table->ranks->runtime, error);
}

static Status insert_rows(const Build *build, size_t task, Arena *scratch, Error *error)
{
    JoinTable *table = build->table;
    const uint32_t start = (uint32_t)task * ROWS_PER_TASK;
    const uint32_t count = MIN(table->row_count - start, ROWS_PER_TASK);
    Batch keys;
    TRY(batch_slice(build->keys, start, count, scratch, &keys, error));
    if (table->ranks) return insert_by_rank(table, &keys, start, scratch, error);
    uint64_t *hashes = ARENA_ARRAY(scratch, uint64_t, count, error);
    NEED(hashes);
    TRY(keys_pack(&table->layout, &keys, table->keys + (size_t)start * table->layout.words, hashes,
                  build->arenas[task], error));
    Repeats repeats = {NO_ROW, 0, NO_ROW, NO_ROW};
    /* Backward, so that a chain runs forward. */
    for (uint32_t i = count; i-- > 0;) {
        if (i >= LOOKAHEAD)
            __builtin_prefetch(&table->slots[hashes[i - LOOKAHEAD] >> (64 - table->slot_bits)], 1);
        if (can_match(table, key_of(table, start + i)))
            add_row(table, &repeats, start + i, hashes[i]);
    }
    flush_repeats(table, &repeats);
    return runtime_check_canceled(build->runtime, error);
}

static Status run_task(void *context, size_t task, Error *error)
{
    const Build *build = context;
    Arena scratch = {.memory = build->runtime->memory};
    const Status status = insert_rows(build, task, &scratch, error);
    arena_release(&scratch);
    return status;
}

static Status make_places(JoinTable *table, Runtime *runtime, const Batch *keys, Arena *arena,
                          Error *error)
{
    bool matches_a_null = false;
    for (uint32_t i = 0; i < keys->column_count; i++) {
        const uint8_t *nulls = keys->columns[i]->nulls;
        matches_a_null |= table->nulls_match[i] && nulls && memchr(nulls, 1, keys->row_count);
    }
    if (!matches_a_null) TRY(key_ranks_create(runtime, keys, arena, &table->ranks, error));
    if (table->ranks) {
        const size_t size = ((size_t)table->ranks->count + 1) * sizeof *table->heads;
        void *heads = arena_allocate(arena, size, error);
        NEED(heads);
        table->heads = memset(heads, 0xff, size);
        return STATUS_OK;
    }
    const size_t count = keys->row_count;
    /* A small table is kept sparse, since most probes of it may miss. */
    const size_t slot_count =
        power_of_two_above(count < (1 << CACHED_SLOT_BITS) ? 4 * count + 2 : 2 * count);
    table->slot_bits = __builtin_ctzll(slot_count);
    NEED(table->slots = arena_allocate_zeroed(arena, slot_count * sizeof(uint64_t), error));
    NEED(table->keys = ARENA_ARRAY(arena, uint64_t, count * table->layout.words, error));
    return STATUS_OK;
}

Status join_table_build(JoinTable *table, Runtime *runtime, const Batch *keys, Arena *arena,
                        Error *error)
{
    const size_t count = table->row_count = keys->row_count;
    TRY(make_places(table, runtime, keys, arena, error));
    NEED(table->next = ARENA_ARRAY(arena, uint32_t, count, error));

    const size_t task_count = (count + ROWS_PER_TASK - 1) / ROWS_PER_TASK;
    Build build = {table, keys, ARENA_NEW(arena, Arena *, task_count, error), runtime};
    NEED(build.arenas);
    for (size_t i = 0; i < task_count; i++) {
        NEED(build.arenas[i] = arena_child(arena, error));
    }
    return parallel_for(runtime->pool, task_count, run_task, &build, error);
}

/* `layout` is the table's, passed apart so that callers can make it a constant. */
static ALWAYS_INLINE void probe(const JoinTable *table, const KeyLayout *layout,
                                const uint64_t *keys, const uint64_t *hashes, uint32_t count,
                                uint32_t *found)
{
    const uint64_t *slots = (const uint64_t *)table->slots;
    const int shift = 64 - table->slot_bits;
    const size_t mask = ((size_t)1 << table->slot_bits) - 1;
    const bool is_large = table->slot_bits > CACHED_SLOT_BITS;
    for (uint32_t row = 0; row < count; row++, keys += layout->words) {
        if (is_large && row + 2 * LOOKAHEAD < count) {
            __builtin_prefetch(&slots[hashes[row + 2 * LOOKAHEAD] >> shift]);
            const uint64_t ahead = slots[hashes[row + LOOKAHEAD] >> shift];
            const bool is_likely = ahead && !((ahead ^ hashes[row + LOOKAHEAD]) >> 32);
            __builtin_prefetch(table->keys +
                               (size_t)(is_likely ? (uint32_t)ahead - 1 : 0) * layout->words);
        }
        const uint64_t hash = hashes[row];
        for (size_t place = hash >> shift;; place = (place + 1) & mask) {
            const uint64_t slot = slots[place];
            found[row] = (uint32_t)slot - 1;
            if (!slot) break;
            if ((slot ^ hash) >> 32) continue;
            if (keys_equal(layout, keys, table->keys + (size_t)found[row] * layout->words)) break;
        }
    }
}

uint32_t *join_table_find(const JoinTable *table, const Batch *keys, Arena *scratch, Error *error)
{
    const uint32_t count = keys->row_count;
    if (table->ranks) {
        uint32_t *rows = key_ranks_find(table->ranks, keys, scratch, error);
        const uint32_t *heads = (const uint32_t *)table->heads;
        for (uint32_t row = 0; rows && row < count; row++) {
            rows[row] = heads[rows[row]];
        }
        return rows;
    }
    uint64_t *packed = ARENA_ARRAY(scratch, uint64_t, (size_t)count * table->layout.words, error);
    uint64_t *hashes = ARENA_ARRAY(scratch, uint64_t, count, error);
    uint32_t *found = ARENA_ARRAY(scratch, uint32_t, count, error);
    if (!packed || !hashes || !found) return NULL;
    TRY_OR_NULL(keys_pack(&table->layout, keys, packed, hashes, scratch, error));
    static const KeyLayout one_word = {.words = 1};
    static const KeyLayout two_words = {.words = 2};
    if (table->layout.words == 1) {
        probe(table, &one_word, packed, hashes, count, found);
    } else if (table->layout.words == 2) {
        probe(table, &two_words, packed, hashes, count, found);
    } else {
        probe(table, &table->layout, packed, hashes, count, found);
    }
    return found;
}

Status join_table_select(const JoinTable *table, const Batch *keys, uint32_t *rows, uint32_t *count,
                         Arena *scratch, Error *error)
{
    if (table->ranks) return key_ranks_select(table->ranks, keys, rows, count, scratch, error);
    const uint32_t *found = join_table_find(table, keys, scratch, error);
    NEED(found);
    uint32_t kept = 0;
    for (uint32_t row = 0; row < keys->row_count; row++) {
        rows[kept] = row;
        kept += found[row] != NO_ROW;
    }
    *count = kept;
    return STATUS_OK;
}
