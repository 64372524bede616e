/* Each entry carries eight bytes of its key. A range of entries is dealt into buckets by the
 * highest eight bits in which they differ; where they differ in none, the next eight bytes are
 * loaded. So a long common prefix costs one pass, and the keys themselves are seldom touched. */
#include "exec/radix_sort.h"

enum { BUCKETS = 256, INSERTION_LIMIT = 24, WORTH_THREADS = 1 << 15 };

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t row;
} Entry;

typedef struct {
    Runtime *runtime;
    const String *keys;
    Entry *entries;
    Entry *spare; /* As many again. */
    uint32_t count;
    size_t offset; /* Where in the keys the entries' words were taken. */
} Range;

/* Gives false if all keys end before `offset`. */
static bool load_words(const Range *range)
{
    bool has_bytes = false;
    for (uint32_t i = 0; i < range->count; i++) {
        if (i + 8 < range->count) __builtin_prefetch(&range->keys[range->entries[i + 8].row]);
        const Text key = string_text(&range->keys[range->entries[i].row]);
        uint64_t word = 0;
        if (key.length >= range->offset + 8) {
            word = load_uint64(key.data + range->offset);
        } else {
            for (size_t at = range->offset; at < key.length; at++) {
                word |= (uint64_t)(uint8_t)key.data[at] << (8 * (at - range->offset));
            }
        }
        has_bytes |= key.length > range->offset;
        range->entries[i].word = __builtin_bswap64(word);
    }
    return has_bytes;
}

static bool is_before(const Range *range, Entry left, Entry right)
{
    if (left.word != right.word) return left.word < right.word;
    return string_compare(&range->keys[left.row], &range->keys[right.row]) < 0;
}

static void insertion_sort(const Range *range)
{
    Entry *entries = range->entries;
    for (uint32_t i = 1; i < range->count; i++) {
        const Entry entry = entries[i];
        uint32_t place = i;
        for (; place > 0 && is_before(range, entry, entries[place - 1]); place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = entry;
    }
}

typedef struct {
    Range range;
    uint32_t starts[BUCKETS + 1];
    size_t largest;
} Buckets;

static void deal(Buckets *buckets, int shift)
{
    const Range *range = &buckets->range;
    uint32_t places[BUCKETS] = {0};
    for (uint32_t i = 0; i < range->count; i++) {
        places[(uint8_t)(range->entries[i].word >> shift)]++;
    }
    uint32_t most = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        const uint32_t size = places[bucket];
        if (size > most) buckets->largest = bucket;
        most = MAX(most, size);
        places[bucket] = buckets->starts[bucket];
        buckets->starts[bucket + 1] = buckets->starts[bucket] + size;
    }
    for (uint32_t i = 0; i < range->count; i++) {
        range->spare[places[(uint8_t)(range->entries[i].word >> shift)]++] = range->entries[i];
    }
    memcpy(range->entries, range->spare, range->count * sizeof(Entry));
}

static Range bucket_range(const Buckets *buckets, size_t bucket)
{
    Range range = buckets->range;
    range.entries += buckets->starts[bucket];
    range.spare += buckets->starts[bucket];
    range.count = buckets->starts[bucket + 1] - buckets->starts[bucket];
    return range;
}

static Status sort_range(Range range, Error *error);

static Status sort_bucket(void *context, size_t bucket, Error *error)
{
    const Buckets *buckets = context;
    if (bucket == buckets->largest || buckets->starts[bucket + 1] - buckets->starts[bucket] < 2)
        return STATUS_OK;
    return sort_range(bucket_range(buckets, bucket), error);
}

/* It goes on with the largest bucket itself, so it recurses only as deep as a count can be halved.
 */
static Status sort_range(Range range, Error *error)
{
    while (range.count > INSERTION_LIMIT) {
        TRY(runtime_check_canceled(range.runtime, error));
        uint64_t differing = 0;
        for (uint32_t i = 1; i < range.count; i++) {
            differing |= range.entries[i].word ^ range.entries[0].word;
        }
        if (differing == 0) {
            range.offset += 8;
            if (!load_words(&range)) return STATUS_OK;
            continue;
        }
        Buckets buckets = {range};
        deal(&buckets, MAX(56 - __builtin_clzll(differing), 0));
        ThreadPool *pool = range.count >= WORTH_THREADS ? range.runtime->pool : NULL;
        TRY(parallel_for(pool, BUCKETS, sort_bucket, &buckets, error));
        range = bucket_range(&buckets, buckets.largest);
    }
    insertion_sort(&range);
    return STATUS_OK;
}

static bool is_sorted(const String *keys, uint32_t count)
{
    for (uint32_t row = 1; row < count; row++) {
        if (string_compare(&keys[row - 1], &keys[row]) > 0) return false;
    }
    return true;
}

const uint32_t *radix_sort(Runtime *runtime, const Vector *keys, Arena *arena, Error *error)
{
    const uint32_t count = keys->count;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, count, error);
    if (!rows) return NULL;
    if (is_sorted(keys->values, count)) {
        for (uint32_t row = 0; row < count; row++) {
            rows[row] = row;
        }
        return rows;
    }
    Entry *entries = memory_allocate(arena->memory, 2 * sizeof(Entry) * count, error);
    if (!entries) return NULL;
    for (uint32_t row = 0; row < count; row++) {
        entries[row].row = row;
    }
    const Range all = {runtime, keys->values, entries, entries + count, count};
    load_words(&all);
    const Status status = sort_range(all, error);
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = entries[i].row;
    }
    memory_free(entries);
    return status == STATUS_OK ? rows : NULL;
}

uint32_t *sort_by_bucket(const uint32_t *buckets, uint32_t count, uint32_t bucket_count,
                         uint32_t *rows, Arena *arena, Error *error)
{
    /* Counted two places on and filled one place on, each entry ends as its own bucket's start. */
    uint32_t *places = ARENA_NEW(arena, uint32_t, bucket_count + 2, error);
    if (!places) return NULL;
    for (uint32_t row = 0; row < count; row++) {
        places[buckets[row] + 2]++;
    }
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++) {
        places[bucket + 2] += places[bucket + 1];
    }
    for (uint32_t row = 0; row < count; row++) {
        rows[places[buckets[row] + 1]++] = row;
    }
    return places;
}
