/* bits.c: aggregates over the bits of integers, and of hashes. */
#include "expr/aggregate_function.h"
#include "expr/construct.h"

#include <math.h>

typedef struct {
    int64_t bits;
    bool has_value;
} Bits;

/* The variant is the operator's character. */
static void add_bits(Bits *state, int64_t bits, int operation)
{
    if (state->has_value) {
        bits = operation == '&'   ? state->bits & bits
               : operation == '|' ? state->bits | bits
                                  : state->bits ^ bits;
    }
    *state = (Bits){bits, true};
}

static Status bits_update(const Aggregate *aggregate, const Vector *const *arguments, States states,
                          Arena *arena, Arena *scratch, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(arguments[0], row)) continue;
        add_bits(state_at(states, row), (int64_t)vector_integer(arguments[0], row),
                 aggregate_variant(aggregate));
    }
    return STATUS_OK;
}

static Status bits_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                         Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        const Bits *other = (const Bits *)(sources[row] + states.offset);
        if (!other->has_value) continue;
        add_bits(state_at(states, row), other->bits, aggregate_variant(aggregate));
    }
    return STATUS_OK;
}

static Status bits_finish(const Aggregate *aggregate, States states, Arena *scratch,
                          const Vector **out, Error *error)
{
    Vector *result = aggregate_create_result(aggregate, states, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        const Bits *state = state_at(states, row);
        result->nulls[row] = !state->has_value;
        vector_set_integer(result, row, state->bits);
    }
    return STATUS_OK;
}

static const AggregateMethods bits_methods = {bits_update, bits_merge, bits_finish};

static Status resolve_bits(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = sizeof(Bits);
    return STATUS_OK;
}

/* HyperLogLog (Flajolet et al., 2007), over the hashes and registers that Spark has. The arguments
 * are the hash, and how many of its bits choose a register. A state points to a byte for each. */

enum { LEAST_INDEX_BITS = 4, MOST_INDEX_BITS = 24 };

static int index_bits(const Aggregate *aggregate)
{
    return (int)vector_integer(aggregate->arguments[1]->literal, 0);
}

static uint8_t *registers_of(uint8_t **state, int bits, Arena *arena, Error *error)
{
    if (!*state) *state = ARENA_NEW(arena, uint8_t, (size_t)1 << bits, error);
    return *state;
}

static Status sketch_update(const Aggregate *aggregate, const Vector *const *arguments,
                            States states, Arena *arena, Arena *scratch, Error *error)
{
    const int bits = index_bits(aggregate);
    const Vector *hashes = vector_flatten(arguments[0], scratch, error);
    NEED(hashes);
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(hashes, row)) continue;
        uint8_t *registers = registers_of(state_at(states, row), bits, arena, error);
        NEED(registers);
        const uint64_t hash = ((const uint64_t *)hashes->values)[row];
        const uint8_t rank = (uint8_t)(__builtin_clzll(hash << bits | 1U << (bits - 1)) + 1);
        uint8_t *slot = &registers[hash >> (64 - bits)];
        *slot = MAX(*slot, rank);
    }
    return STATUS_OK;
}

static Status sketch_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                           Arena *arena, Error *error)
{
    const int bits = index_bits(aggregate);
    for (uint32_t row = 0; row < states.count; row++) {
        const uint8_t *other = *(uint8_t *const *)(sources[row] + states.offset);
        if (!other) continue;
        uint8_t *registers = registers_of(state_at(states, row), bits, arena, error);
        NEED(registers);
        for (size_t i = 0; i < (size_t)1 << bits; i++)
            registers[i] = MAX(registers[i], other[i]);
    }
    return STATUS_OK;
}

/* The mean of 2^-register if each register sees `load` distinct values, in Poisson's model. */
static double expected_weight(double load)
{
    double weight = 0, at_most_before = 0;
    for (int rank = 0; rank < 64; rank++) {
        const double at_most = exp(-ldexp(load, -rank));
        weight += ldexp(at_most - at_most_before, -rank);
        at_most_before = at_most;
    }
    return weight;
}

/* Between 2.5 and 5 values to a register, the plain estimate is too high. Spark subtracts a bias
 * from a measured table; this solves the model instead, which agrees to a fraction of a percent. */
static double unbiased_load(double plain_load)
{
    double low = 0, high = plain_load;
    for (int i = 0; i < 30; i++) {
        const double load = (low + high) / 2;
        *(1 / (2 * M_LN2 * expected_weight(load)) < plain_load ? &low : &high) = load;
    }
    return high;
}

static double estimate(const uint8_t *registers, int bits)
{
    static const double small_alphas[] = {0.673, 0.697, 0.709};
    const double count = ldexp(1, bits);
    double weight = 0, zeros = 0;
    for (size_t i = 0; i < (size_t)1 << bits; i++) {
        weight += 1 / (double)(UINT64_C(1) << registers[i]);
        zeros += registers[i] == 0;
    }
    const double alpha =
        bits <= 6 ? small_alphas[bits - LEAST_INDEX_BITS] : 0.7213 / (1 + 1.079 / count);
    const double plain = alpha * count * count / weight;
    if (zeros > 0 && plain <= 2.5 * count) return count * log(count / zeros);
    return plain < 5 * count && bits < 19 ? count * unbiased_load(plain / count) : plain;
}

static Status sketch_finish(const Aggregate *aggregate, States states, Arena *scratch,
                            const Vector **out, Error *error)
{
    Vector *result = aggregate_create_result(aggregate, states, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        const uint8_t *registers = *(uint8_t *const *)state_at(states, row);
        if (!registers) continue;
        vector_set_integer(result, row, llround(estimate(registers, index_bits(aggregate))));
    }
    return STATUS_OK;
}

static const AggregateMethods sketch_methods = {sketch_update, sketch_merge, sketch_finish};

static Status resolve_sketch(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    double deviation = 0.05;
    if (aggregate->argument_count > 1) {
        TRY(aggregate_fold_argument(context, aggregate, &arguments[1]));
        const Vector *given = arguments[1]->literal;
        deviation = vector_is_null(given, 0) ? 0 : vector_double(given, 0);
    }
    const double bits = ceil(2 * log2(1.106 / deviation));
    if (!(bits >= LEAST_INDEX_BITS && bits <= MOST_INDEX_BITS)) {
        return FAIL(context->error, ERROR_DATATYPE_MISMATCH,
                    "the relative deviation of %s is from 0.0003 to 0.39", aggregate->name);
    }
    const Expr **pair = ARENA_ARRAY(context->arena, const Expr *, 2, context->error);
    NEED(aggregate->arguments = pair);
    aggregate->argument_count = 2;
    aggregate->state_size = sizeof(uint8_t *);
    NEED(pair[0] = expr_form(context, EXPR_CASE,
                             EXPRS(expr_is_null(context, arguments[0]),
                                   expr_null(context, type_of(TYPE_BIGINT)),
                                   expr_call(context, "xxhash64", arguments, 1))));
    NEED(pair[1] = expr_integer(context, type_of(TYPE_INT), (int)bits));
    return STATUS_OK;
}

/* clang-format off */
const AggregateFunction bit_aggregates[] = {
    {{"bit_and", "x integral", "same", "The bits that all have."}, &bits_methods, resolve_bits, '&'},
    {{"bit_or", "x integral", "same", "The bits that any has."}, &bits_methods, resolve_bits, '|'},
    {{"bit_xor", "x integral", "same", "The bits that an odd number have."},
     &bits_methods, resolve_bits, '^'},
    {{"approx_count_distinct", "value any, relative_deviation double?", "bigint",
      "An estimate of count(DISTINCT value), by default within about 5%."},
     &sketch_methods, resolve_sketch},
    {{0}},
};
/* clang-format on */
