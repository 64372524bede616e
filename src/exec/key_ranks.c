#include "exec/key_ranks.h"

/* So the bits take at most 64 bytes for each key, or else little time to count. */
enum {
    CODES_PER_KEY = 256,
    ALWAYS_WORTH_CODES = 1 << 21,
    MOST_CODES = 1 << 28,
    ROWS_PER_TASK = 1 << 14,
    ROWS_PER_SLICE = 1 << 18,
};

static Status encode_keys(const KeyRanks *ranks, const Batch *keys, uint32_t *codes, Arena *scratch,
                          Error *error)
{
    for (uint32_t i = 0; i < keys->column_count; i++) {
        const Vector *values = vector_flatten(keys->columns[i], scratch, error);
        NEED(values);
        KERNELS(ranks->runtime, rank_kernels)->encode(ranks, i, values, codes);
    }
    return STATUS_OK;
}

uint32_t *key_ranks_find(const KeyRanks *ranks, const Batch *keys, Arena *scratch, Error *error)
{
    uint32_t *codes = ARENA_ARRAY(scratch, uint32_t, keys->row_count, error);
    if (!codes) return NULL;
    TRY_OR_NULL(encode_keys(ranks, keys, codes, scratch, error));
    KERNELS(ranks->runtime, rank_kernels)->rank(ranks, codes, keys->row_count);
    return codes;
}

Status key_ranks_select(const KeyRanks *ranks, const Batch *keys, uint32_t *rows, uint32_t *count,
                        Arena *scratch, Error *error)
{
    TRY(encode_keys(ranks, keys, rows, scratch, error));
    *count = KERNELS(ranks->runtime, rank_kernels)->select(ranks, rows, keys->row_count);
    return STATUS_OK;
}

typedef struct {
    Runtime *runtime;
    const Vector *values;
    int64_t (*extremes)[2]; /* For each slice. */
} Measuring;

static Status measure_slice(void *context, size_t index, Error *error)
{
    const Measuring *measuring = context;
    Vector slice = *measuring->values;
    const size_t start = index * ROWS_PER_SLICE;
    slice.count = (uint32_t)MIN(slice.count - start, (size_t)ROWS_PER_SLICE);
    slice.values = (char *)slice.values + start * type_width(slice.type);
    if (slice.nulls) slice.nulls += start;
    int64_t *extremes = memcpy(measuring->extremes[index], (int64_t[]){INT64_MAX, INT64_MIN},
                               sizeof *measuring->extremes);
    KERNELS(measuring->runtime, rank_kernels)->widen(&slice, extremes);
    return STATUS_OK;
}

Status key_extremes(Runtime *runtime, const Vector *values, int64_t out[2], Arena *arena,
                    Error *error)
{
    const size_t count = ((size_t)values->count + ROWS_PER_SLICE - 1) / ROWS_PER_SLICE;
    Measuring measuring = {runtime, values};
    NEED(measuring.extremes = arena_allocate(arena, count * sizeof *measuring.extremes, error));
    TRY(parallel_for(runtime->pool, count, measure_slice, &measuring, error));
    out[0] = INT64_MAX;
    out[1] = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        out[0] = MIN(out[0], measuring.extremes[i][0]);
        out[1] = MAX(out[1], measuring.extremes[i][1]);
    }
    return STATUS_OK;
}

static Status measure_box(KeyRanks *ranks, const Batch *keys, bool *fits, Arena *arena,
                          Error *error)
{
    *fits = false;
    const uint64_t most =
        MIN(ALWAYS_WORTH_CODES + (uint64_t)keys->row_count * CODES_PER_KEY, MOST_CODES);
    if (keys->column_count == 0 || keys->column_count > MOST_RANKED_COLUMNS) return STATUS_OK;
    ranks->size = 1;
    for (uint32_t i = 0; i < keys->column_count; i++) {
        const Vector *values = keys->columns[i];
        if (!key_is_integer(values->type)) return STATUS_OK;
        int64_t extremes[2];
        TRY(key_extremes(ranks->runtime, values, extremes, arena, error));
        const uint64_t distance = (uint64_t)extremes[1] - (uint64_t)extremes[0];
        if (extremes[0] > extremes[1] || distance >= most / ranks->size) return STATUS_OK;
        ranks->least[i] = extremes[0];
        ranks->spans[i] = (uint32_t)distance + 1;
        ranks->size *= ranks->spans[i];
    }
    *fits = true;
    return STATUS_OK;
}

typedef struct {
    const KeyRanks *ranks;
    const Batch *keys;
} Marking;

static void set_bits(uint64_t *word, uint64_t bits)
{
    if (bits & ~__atomic_load_n(word, __ATOMIC_RELAXED))
        __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}

/* Neighbours that share a word set it at once. */
static Status mark_rows(const Marking *marking, uint32_t start, Arena *scratch, Error *error)
{
    enum { LOOKAHEAD = 16 };
    const KeyRanks *ranks = marking->ranks;
    const uint32_t count = MIN(marking->keys->row_count - start, ROWS_PER_TASK);
    uint32_t *codes = ARENA_ARRAY(scratch, uint32_t, count, error);
    NEED(codes);
    Batch keys;
    TRY(batch_slice(marking->keys, start, count, scratch, &keys, error));
    TRY(encode_keys(ranks, &keys, codes, scratch, error));
    uint64_t bits = 0;
    for (uint32_t row = 0; row < count; row++) {
        if (row + LOOKAHEAD < count)
            __builtin_prefetch(&ranks->words[codes[row + LOOKAHEAD] / CODES_PER_WORD], 1);
        bits |= (uint64_t)(codes[row] != ranks->size) << codes[row] % CODES_PER_WORD;
        if (row + 1 < count && codes[row + 1] / CODES_PER_WORD == codes[row] / CODES_PER_WORD)
            continue;
        set_bits(&ranks->words[codes[row] / CODES_PER_WORD], bits);
        bits = 0;
    }
    return runtime_check_canceled(ranks->runtime, error);
}

static Status mark_task(void *context, size_t task, Error *error)
{
    const Marking *marking = context;
    Arena scratch = {.memory = marking->ranks->runtime->memory};
    const Status status = mark_rows(marking, (uint32_t)task * ROWS_PER_TASK, &scratch, error);
    arena_release(&scratch);
    return status;
}

Status key_ranks_create(Runtime *runtime, const Batch *keys, Arena *arena, const KeyRanks **out,
                        Error *error)
{
    KeyRanks ranks = {runtime};
    *out = NULL;
    bool fits;
    TRY(measure_box(&ranks, keys, &fits, arena, error));
    if (!fits) return STATUS_OK;
    const uint32_t word_count = ranks.size / CODES_PER_WORD + 1;
    const size_t limit = runtime->memory->limit;
    /* The bitmap cannot spill, so it may take only a small share of the limit. */
    if (limit && word_count * sizeof(uint64_t) > limit / 32) return STATUS_OK;
    NEED(ranks.words = ARENA_NEW(arena, uint64_t, word_count, error));
    TRY(parallel_for(runtime->pool, ((size_t)keys->row_count + ROWS_PER_TASK - 1) / ROWS_PER_TASK,
                     mark_task, &(Marking){&ranks, keys}, error));
    for (uint32_t i = 0; i < word_count; i++) {
        const uint32_t bits = (uint32_t)ranks.words[i];
        if (!bits) continue;
        ranks.words[i] |= (uint64_t)ranks.count << 32;
        ranks.count += (uint32_t)__builtin_popcount(bits);
    }
    NEED(*out = arena_copy(arena, &ranks, sizeof ranks, error));
    return STATUS_OK;
}
