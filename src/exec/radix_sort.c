/* Each entry carries eight bytes of its key. A range of entries is dealt into buckets by the
 * highest eight bits in which they differ; where they differ only in the last bytes, later
 * ones are loaded. So a long common prefix costs one pass, and the keys themselves are seldom
 * touched. */
#include "exec/radix_sort.h"

enum {
    BUCKETS = 256,
    INSERTION_LIMIT = 24,
    WORTH_THREADS = 1 << 15,
    MOST_SLICES = 16,
    CACHED_COUNT = 1 << 15,
    WORTH_RELOADING = 4
};

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t row;
} Entry;

typedef struct {
    Runtime *runtime;
    const String *keys;
    Entry *entries;
    Entry *spare;   /* As many again. A deal moves them there, and the two change places. */
    uint32_t *rows; /* The result. */
    uint32_t count;
    size_t offset; /* Where in the keys the entries' words were taken. */
    bool goes_on;  /* Some key has bytes after its word. */
} Range;

/* The part of a range that one thread passes over. */
typedef struct {
    Entry *entries;
    uint32_t count;
    bool goes_on;
    uint64_t differing; /* The bits in which its words differ from the range's first. */
    uint32_t places[BUCKETS];
} Slice;

typedef struct {
    Range range;
    ThreadPool *pool;
    uint32_t slice_count;
    Slice slices[MOST_SLICES];
    int shift;
    uint32_t starts[BUCKETS + 1];
    size_t largest;
} Pass;

static uint64_t key_word(const String *key, size_t offset)
{
    /* A short key lies in its view, followed by zeros. */
    if (offset == 0 && key->length <= STRING_INLINE_LENGTH) return load_uint64(key->bytes);
    const Text text = string_text(key);
    if (text.length >= offset + 8) return load_uint64(text.data + offset);
    uint64_t word = 0;
    for (size_t at = offset; at < text.length; at++) {
        word |= (uint64_t)(uint8_t)text.data[at] << (8 * (at - offset));
    }
    return word;
}

/* Tells whether some key has bytes after its word. */
static bool load_entries(const String *keys, Entry *entries, uint32_t count, size_t offset)
{
    enum { LOOKAHEAD = 12 };
    bool goes_on = false;
    for (uint32_t i = 0; i < count + 2 * LOOKAHEAD; i++) {
        /* A view and then its bytes are each a miss in the cache. */
        if (i < count) __builtin_prefetch(&keys[entries[i].row]);
        if (i - LOOKAHEAD < count && keys[entries[i - LOOKAHEAD].row].length > STRING_INLINE_LENGTH)
            __builtin_prefetch(keys[entries[i - LOOKAHEAD].row].pointer + offset);
        if (i < 2 * LOOKAHEAD) continue;
        Entry *entry = &entries[i - 2 * LOOKAHEAD];
        goes_on |= keys[entry->row].length > offset + 8;
        entry->word = __builtin_bswap64(key_word(&keys[entry->row], offset));
    }
    return goes_on;
}

static Status load_words(void *context, size_t index, Error *error)
{
    const Range *range = &((Pass *)context)->range;
    Slice *slice = &((Pass *)context)->slices[index];
    Entry *entries = slice->entries;
    for (uint32_t i = 0; range->offset == 0 && i < slice->count; i++) {
        entries[i].row = (uint32_t)(entries + i - range->entries);
    }
    slice->goes_on = load_entries(range->keys, entries, slice->count, range->offset);
    return STATUS_OK;
}

static Status compare_words(void *context, size_t index, Error *error)
{
    Slice *slice = &((Pass *)context)->slices[index];
    const uint64_t first = ((Pass *)context)->range.entries[0].word;
    uint64_t differing = 0;
    for (uint32_t i = 0; i < slice->count; i++) {
        differing |= slice->entries[i].word ^ first;
    }
    slice->differing = differing;
    return STATUS_OK;
}

static Status count_digits(void *context, size_t index, Error *error)
{
    const int shift = ((Pass *)context)->shift;
    Slice *slice = &((Pass *)context)->slices[index];
    memset(slice->places, 0, sizeof slice->places);
    for (const Entry *entry = slice->entries, *end = entry + slice->count; entry < end; entry++) {
        slice->places[(uint8_t)(entry->word >> shift)]++;
    }
    return STATUS_OK;
}

static Status move_entries(void *context, size_t index, Error *error)
{
    const int shift = ((Pass *)context)->shift;
    Entry *spare = ((Pass *)context)->range.spare;
    Slice *slice = &((Pass *)context)->slices[index];
    for (const Entry *entry = slice->entries, *end = entry + slice->count; entry < end; entry++) {
        spare[slice->places[(uint8_t)(entry->word >> shift)]++] = *entry;
    }
    return STATUS_OK;
}

static Status over_slices(Pass *pass, Task task, Error *error)
{
    return parallel_for(pass->pool, pass->slice_count, task, pass, error);
}

static void begin_pass(Pass *pass, Range range)
{
    pass->range = range;
    pass->pool = range.count >= WORTH_THREADS ? range.runtime->pool : NULL;
    pass->slice_count = MIN(thread_pool_size(pass->pool), MOST_SLICES);
    for (uint64_t i = 0; i < pass->slice_count; i++) {
        const uint64_t start = range.count * i / pass->slice_count;
        pass->slices[i].entries = range.entries + start;
        pass->slices[i].count = (uint32_t)(range.count * (i + 1) / pass->slice_count - start);
    }
}

static Status load_range(Pass *pass, Error *error)
{
    TRY(over_slices(pass, load_words, error));
    pass->range.goes_on = false;
    for (uint32_t i = 0; i < pass->slice_count; i++) {
        pass->range.goes_on |= pass->slices[i].goes_on;
    }
    return STATUS_OK;
}

static Status deal(Pass *pass, Error *error)
{
    TRY(over_slices(pass, count_digits, error));
    uint32_t place = 0, most = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        pass->starts[bucket] = place;
        for (Slice *slice = pass->slices; slice < pass->slices + pass->slice_count; slice++) {
            const uint32_t size = slice->places[bucket];
            slice->places[bucket] = place;
            place += size;
        }
        if (place - pass->starts[bucket] > most) pass->largest = bucket;
        most = MAX(most, place - pass->starts[bucket]);
    }
    pass->starts[BUCKETS] = place;
    return over_slices(pass, move_entries, error);
}

static Range bucket_range(const Pass *pass, size_t bucket)
{
    const uint32_t start = pass->starts[bucket];
    Range range = pass->range;
    range.entries = pass->range.spare + start;
    range.spare = pass->range.entries + start;
    range.rows += start;
    range.count = pass->starts[bucket + 1] - start;
    return range;
}

static bool is_before(const Range *range, Entry left, Entry right)
{
    if (left.word != right.word || !range->goes_on) return left.word < right.word;
    return string_compare(&range->keys[left.row], &range->keys[right.row]) < 0;
}

/* For a range that is short, or whose keys are all equal. */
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
    for (uint32_t i = 0; i < range->count; i++) {
        range->rows[i] = entries[i].row;
    }
}

static Status sort_range(Range range, Error *error);

static Status sort_bucket(void *context, size_t bucket, Error *error)
{
    const Pass *pass = context;
    if (bucket == pass->largest || pass->starts[bucket + 1] == pass->starts[bucket])
        return STATUS_OK;
    return sort_range(bucket_range(pass, bucket), error);
}

/* It goes on with the largest bucket itself, so it recurses no deeper than a count is halved. */
static Status sort_range(Range range, Error *error)
{
    while (range.count > INSERTION_LIMIT) {
        TRY(runtime_check_canceled(range.runtime, error));
        Pass pass;
        begin_pass(&pass, range);
        TRY(over_slices(&pass, compare_words, error));
        uint64_t differing = 0;
        for (uint32_t i = 0; i < pass.slice_count; i++) {
            differing |= pass.slices[i].differing;
        }
        const size_t shared_bytes = differing ? (size_t)__builtin_clzll(differing) / 8 : 8;
        /* Taken anew from where the keys differ, a word holds enough to tell most of them apart. */
        if (range.goes_on && shared_bytes >= (range.count > CACHED_COUNT ? 8 : WORTH_RELOADING)) {
            pass.range.offset += shared_bytes;
            TRY(load_range(&pass, error));
            range = pass.range;
        } else if (differing) {
            pass.shift = MAX(56 - __builtin_clzll(differing), 0);
            TRY(deal(&pass, error));
            TRY(parallel_for(pass.pool, BUCKETS, sort_bucket, &pass, error));
            range = bucket_range(&pass, pass.largest);
        } else {
            break;
        }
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
    Pass pass;
    begin_pass(&pass, (Range){runtime, keys->values, entries, entries + count, rows, count});
    Status status = load_range(&pass, error);
    if (status == STATUS_OK) status = sort_range(pass.range, error);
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
