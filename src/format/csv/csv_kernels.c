#include "format/csv/csv_kernels.h"

#include "base/words.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* A bit for each of 64 bytes that equals `wanted`. */
static ALWAYS_INLINE uint64_t match(const char *bytes, char wanted)
{
#ifdef __AVX2__
    const __m256i pattern = _mm256_set1_epi8(wanted);
    const __m256i low = _mm256_loadu_si256((const __m256i *)bytes);
    const __m256i high = _mm256_loadu_si256((const __m256i *)(bytes + 32));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, pattern)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, pattern)) << 32;
#else
    const uint64_t low_bits = EACH_BYTE(0x7F);
    uint64_t bits = 0;
    for (int i = 0; i < 64; i += 8) {
        const uint64_t word = load_uint64(bytes + i) ^ EACH_BYTE(wanted);
        const uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
        /* The product gathers the top bit of each byte in its own top byte. */
        bits |= (zeros * UINT64_C(0x0002040810204081)) >> 56 << i;
    }
    return bits;
#endif
}

typedef struct {
    Text text;
    Punctuation punctuation;
    bool is_quoted;
    bool is_comment;
    bool is_stray;
    size_t reopens_at; /* Just after a closing quote, another makes a doubled one. */
} Quoting;

static ALWAYS_INLINE bool is_delimiter(const Quoting *state, char byte)
{
    return byte == state->punctuation.separator || byte == '\n' || byte == '\r';
}

static ALWAYS_INLINE bool begins_cell(const Quoting *state, size_t position)
{
    for (; position > 0; position--) {
        const char before = state->text.data[position - 1];
        if (is_delimiter(state, before)) return true;
        if (before != ' ') return false;
    }
    return true;
}

/* At the end of the text it cannot be known, and that line is not given out anyway. */
static ALWAYS_INLINE bool may_follow_quote(const Quoting *state, size_t position)
{
    if (state->text.data[position] == state->punctuation.quote) return true;
    for (; position < state->text.length; position++) {
        if (is_delimiter(state, state->text.data[position])) return true;
        if (state->text.data[position] != ' ') return false;
    }
    return true;
}

static bool is_escaped(const Quoting *state, size_t position)
{
    size_t start = position;
    while (state->text.data[start - 1] == state->punctuation.escape) {
        start--;
    }
    return (position - start) % 2;
}

/* The bits of the 64 bytes from `base` that are inside quotes. A quote in the middle of a cell is
 * an ordinary character, so parity cannot tell: each of the `events` has to be looked at. */
static ALWAYS_INLINE uint64_t find_quoted(Quoting *state, size_t base, uint64_t events)
{
    uint64_t quoted = state->is_quoted ? UINT64_MAX : 0;
    for (; events; events &= events - 1) {
        const int bit = __builtin_ctzll(events);
        const size_t position = base + (size_t)bit;
        const char *byte = state->text.data + position;
        if (*byte != state->punctuation.quote) {
            if (!state->is_quoted) state->is_comment = byte[1] == state->punctuation.comment;
            continue;
        }
        if (state->is_quoted) {
            if (state->punctuation.escape && is_escaped(state, position)) continue;
            state->is_stray = !may_follow_quote(state, position + 1);
            if (state->is_stray) break;
            state->reopens_at = position + 1;
        } else if (state->is_comment ||
                   (position != state->reopens_at && !begins_cell(state, position))) {
            continue;
        }
        state->is_quoted = !state->is_quoted;
        quoted ^= UINT64_MAX << bit;
    }
    return quoted;
}

/* Writes twelve entries, and then four at a time, to spare the branch predictor. Some are spare. */
static ALWAYS_INLINE void write_positions(uint32_t *out, uint64_t bits, uint32_t base)
{
    const uint64_t last_bit = UINT64_C(1) << 63;
    int steps = 0;
    do {
        for (int i = 0; i < 4; i++) {
            *out++ = base + (uint32_t)__builtin_ctzll(bits | last_bit);
            bits &= bits - 1;
        }
    } while (++steps < 3 || bits);
}

static void find_marks(Text text, Punctuation punctuation, Marks *marks)
{
    enum { STRETCH = 4096, ROOM = (STRETCH + 16) * sizeof(uint32_t) };
    Quoting state = {text, punctuation};
    state.is_comment = punctuation.comment && text.data[0] == punctuation.comment;
    const uint64_t quote_filter = punctuation.quote ? UINT64_MAX : 0;
    const uint64_t comment_filter = punctuation.comment ? UINT64_MAX : 0;

    marks->cell_ends->length = marks->line_ends->length = 0;
    buffer_append(marks->cell_ends, &(uint32_t){UINT32_MAX}, sizeof(uint32_t));
    for (size_t base = 0; base < text.length && !state.is_stray;) {
        if (!buffer_reserve(marks->cell_ends, ROOM) || !buffer_reserve(marks->line_ends, ROOM))
            break;
        uint32_t *cell_ends = (uint32_t *)marks->cell_ends->data;
        uint32_t *line_ends = (uint32_t *)marks->line_ends->data;
        size_t cell_count = marks->cell_ends->length / sizeof(uint32_t);
        size_t line_count = marks->line_ends->length / sizeof(uint32_t);

        const size_t end = MIN(base + STRETCH, text.length);
        for (; base < end && !state.is_stray; base += 64) {
            const char *bytes = text.data + base;
            uint64_t live = end - base < 64 ? (UINT64_C(1) << (end - base)) - 1 : UINT64_MAX;
            const uint64_t quotes = match(bytes, punctuation.quote) & quote_filter & live;
            uint64_t breaks = (match(bytes, '\n') | match(bytes, '\r')) & live;
            live &= ~find_quoted(&state, base, quotes | (breaks & comment_filter));
            breaks &= live;

            const uint64_t ends = (match(bytes, punctuation.separator) & live) | breaks;
            write_positions(cell_ends + cell_count, ends, (uint32_t)base);
            for (; breaks; breaks &= breaks - 1) {
                const uint64_t before = ends & (breaks - 1) & ~breaks;
                line_ends[line_count++] = (uint32_t)cell_count + __builtin_popcountll(before);
            }
            cell_count += __builtin_popcountll(ends);
        }
        marks->cell_ends->length = cell_count * sizeof(uint32_t);
        marks->line_ends->length = line_count * sizeof(uint32_t);
    }
    marks->has_stray_quote = state.is_stray;
}

const CsvKernels THESE_KERNELS(csv_kernels) = {find_marks};
