#include "exec/curve.h"

#include "column/builder.h"
#include "exec/radix_sort.h"
#include "exec/sort_key.h"
#include "expr/function.h"

enum { RANK_BITS = 10, RANK_COUNT = 1 << RANK_BITS, BLOCK_ROWS = 64, SEARCH_ROWS = 8 };

/* The distinct quantiles of one key, as sort keys. A value has the rank of the first that is not
 * below it. Most are placed by the eight bytes after the prefix that all quantiles share. */
typedef struct {
    ScalarFunction function; /* First, so that a call finds the rest. */
    uint32_t count;
    Text prefix;
    String quantiles[RANK_COUNT];
    uint64_t words[RANK_COUNT]; /* Filled up with the greatest word. */
    int16_t ranks[RANK_COUNT + 1];
} Ranking;

static uint64_t word_at(Text key, size_t offset)
{
    uint64_t word = 0;
    if (key.length >= offset + 8) return __builtin_bswap64(load_uint64(key.data + offset));
    if (key.length >= 8 && key.length > offset) {
        const uint64_t last = __builtin_bswap64(load_uint64(key.data + key.length - 8));
        return last << 8 * (offset + 8 - key.length);
    }
    for (size_t i = offset; i < key.length; i++) {
        word |= (uint64_t)(uint8_t)key.data[i] << (56 - 8 * (i - offset));
    }
    return word;
}

/* `low` is the count of quantiles whose word is below the key's. */
static uint32_t count_below(const Ranking *ranking, const String *key, uint64_t word, uint32_t low)
{
    const Text text = string_text(key);
    const size_t shared = MIN(text.length, ranking->prefix.length);
    for (size_t i = 0; i < shared; i++) {
        const uint8_t own = (uint8_t)text.data[i], common = (uint8_t)ranking->prefix.data[i];
        if (own != common) return own < common ? 0 : ranking->count;
    }
    if (text.length <= shared + 8 || ranking->words[low] != word) return low;
    for (uint32_t high = ranking->count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (string_compare(&ranking->quantiles[middle], key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The searches of several rows go in step, since each would otherwise wait for its own loads. */
static void rank_block(const Ranking *ranking, const String *keys, uint32_t count, int16_t *ranks)
{
    uint64_t words[SEARCH_ROWS] = {0};
    uint32_t lows[SEARCH_ROWS] = {0};
    for (uint32_t row = 0; row < count; row++) {
        words[row] = word_at(string_text(&keys[row]), ranking->prefix.length);
    }
    for (uint32_t step = RANK_COUNT / 2; step; step /= 2) {
        for (uint32_t row = 0; row < SEARCH_ROWS; row++) {
            lows[row] += step * (ranking->words[lows[row] + step - 1] < words[row]);
        }
    }
    for (uint32_t row = 0; row < count; row++) {
        ranks[row] = ranking->ranks[count_below(ranking, &keys[row], words[row], lows[row])];
    }
}

static Status find_ranks(Call *call)
{
    const Ranking *ranking = (const Ranking *)call->expr->function;
    const Vector *values = call->arguments[0];
    const Vector *keys =
        sort_keys_encode(&(Batch){call->count, 1, &values}, NULL, call->scratch, call->error);
    NEED(keys);
    for (uint32_t row = 0; row < call->count; row += SEARCH_ROWS) {
        rank_block(ranking, (const String *)keys->values + row, MIN(call->count - row, SEARCH_ROWS),
                   (int16_t *)call->result->values + row);
    }
    return STATUS_OK;
}

static void choose_quantiles(Ranking *ranking, const Vector *keys, const uint32_t *order)
{
    const String *all = keys->values;
    for (uint32_t rank = 0, first_rank = 0; keys->count && rank < RANK_COUNT; rank++) {
        const String *key = &all[order[(uint64_t)rank * keys->count / RANK_COUNT]];
        if (rank == 0 || string_compare(key, &ranking->quantiles[ranking->count - 1]) != 0) {
            ranking->quantiles[ranking->count++] = *key;
            first_rank = rank;
        }
        /* A frequent value lies in the middle of its share, so that few values spread out. */
        ranking->ranks[ranking->count - 1] = (int16_t)((first_rank + rank) / 2);
    }
    ranking->ranks[ranking->count] = RANK_COUNT - 1;
    memset(ranking->words, 0xFF, sizeof ranking->words);
    if (ranking->count == 0) return;

    const Text least = string_text(&ranking->quantiles[0]);
    const Text greatest = string_text(&ranking->quantiles[ranking->count - 1]);
    size_t shared = 0;
    while (shared < MIN(least.length, greatest.length) &&
           least.data[shared] == greatest.data[shared]) {
        shared++;
    }
    ranking->prefix = text_slice(least, 0, shared);
    for (uint32_t i = 0; i < ranking->count; i++) {
        ranking->words[i] = word_at(string_text(&ranking->quantiles[i]), shared);
    }
}

static const Expr *call_of(ExprContext *context, const ScalarFunction *function, TypeId type,
                           const Expr *const *arguments, uint32_t count)
{
    return expr_node(context, (Expr){EXPR_CALL, type_of(type), .argument_count = count,
                                     .arguments = arguments, .function = function,
                                     .call_flags = function->flags});
}

static const Expr *rank_of(ExprContext *context, const Expr *key, const Vector *sample,
                           Arena *arena)
{
    Error *error = context->error;
    Ranking *ranking = sample ? ARENA_NEW(arena, Ranking, 1, error) : NULL;
    if (!ranking) return NULL;
    ranking->function = (ScalarFunction){{"sample_rank"}, find_ranks, TAKES_NULLS | SAFE};
    const Vector *keys = sort_keys_encode(&(Batch){sample->count, 1, &sample}, NULL, arena, error);
    const uint32_t *order = keys ? radix_sort(context->runtime, keys, arena, error) : NULL;
    if (!order) return NULL;
    choose_quantiles(ranking, keys, order);
    return call_of(context, &ranking->function, TYPE_SMALLINT, &key, 1);
}

/* Skilling's transform (Programming the Hilbert curve, 2004) turns coordinates into numbers whose
 * interleaved bits are the position, in Gray code. The inner loops have no branch and a fixed
 * length, so that they are vectorized. */
static void untwist(uint16_t (*axes)[BLOCK_ROWS], uint32_t count, int bits)
{
    uint16_t first[BLOCK_ROWS];
    memcpy(first, axes[0], sizeof first);
    for (int bit = bits - 1; bit > 0; bit--) {
        const uint16_t lower = (uint16_t)((1u << bit) - 1), flag = lower + 1;
        for (uint32_t row = 0; row < BLOCK_ROWS; row++) {
            first[row] ^= first[row] & flag ? lower : 0;
        }
        for (uint32_t i = 1; i < count; i++) {
            for (uint32_t row = 0; row < BLOCK_ROWS; row++) {
                const uint16_t inverted = axes[i][row] & flag ? lower : 0;
                const uint16_t swapped = (first[row] ^ axes[i][row]) & (lower ^ inverted);
                first[row] ^= inverted | swapped;
                axes[i][row] ^= swapped;
            }
        }
    }
    memcpy(axes[0], first, sizeof first);
}

static Status find_positions(Call *call)
{
    const uint32_t count = call->argument_count;
    const int bits = MIN(RANK_BITS, 63 / (int)count);
    for (uint32_t start = 0; start < call->count; start += BLOCK_ROWS) {
        const uint32_t rows = MIN(BLOCK_ROWS, call->count - start);
        uint16_t axes[CURVE_MOST_KEYS][BLOCK_ROWS] = {0};
        for (uint32_t i = 0; i < count; i++) {
            for (uint32_t row = 0; row < rows; row++) {
                axes[i][row] = *CALL_VALUE(uint16_t, call, i, start + row) >> (RANK_BITS - bits);
            }
        }
        untwist(axes, count, bits);
        uint64_t positions[BLOCK_ROWS] = {0};
        for (int bit = bits - 1; bit >= 0; bit--) {
            for (uint32_t i = 0; i < count; i++) {
                for (uint32_t row = 0; row < BLOCK_ROWS; row++) {
                    /* Each bit is the parity of those so far, which undoes the Gray code. */
                    const uint64_t next = ((uint64_t)axes[i][row] >> bit ^ positions[row]) & 1;
                    positions[row] = positions[row] << 1 | next;
                }
            }
        }
        for (uint32_t row = 0; row < rows; row++) {
            TRY(return_integer(call, start + row, positions[row]));
        }
    }
    return STATUS_OK;
}

const Expr *curve_position(ExprContext *context, const ExprList *keys, const BatchList *sample,
                           Arena *arena)
{
    static const ScalarFunction hilbert = {{"hilbert_position"}, find_positions, SAFE};
    const Expr *ranks[CURVE_MOST_KEYS];
    for (uint32_t i = 0; i < keys->count; i++) {
        const Expr *key = keys->items[i];
        const Vector *values = batch_list_column(sample, i, key->type, arena, context->error);
        if (!(ranks[i] = rank_of(context, key, values, arena))) return NULL;
    }
    /* A shorter key sorts faster. */
    const TypeId type = keys->count * RANK_BITS < 32 ? TYPE_INT : TYPE_BIGINT;
    return call_of(context, &hilbert, type, ranks, keys->count);
}
