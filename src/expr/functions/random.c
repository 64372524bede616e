/* random.c: functions whose values come from chance, or from the order in which rows arrive.
 *
 * With a seed, the numbers are those that Spark draws for its first partition. The threads share
 * out that one sequence: each has a generator, and runs it past what the others took. */
#include "base/system.h"
#include "expr/coercion.h"
#include "expr/function.h"
#include "expr/functions/hash.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    uint64_t bits;     /* Of Marsaglia's xorshift. */
    uint64_t position; /* The rows that it has served or skipped. */
    bool has_spare;
    double spare; /* Normal numbers come in pairs. */
} Generator;

static uint32_t next_bits(Generator *generator, int count)
{
    generator->bits ^= generator->bits << 21;
    generator->bits ^= generator->bits >> 35;
    generator->bits ^= generator->bits << 4;
    return (uint32_t)(generator->bits & ((UINT64_C(1) << count) - 1));
}

static double next_uniform(Generator *generator)
{
    const uint64_t high = next_bits(generator, 26);
    return (double)(high << 27 | next_bits(generator, 27)) * 0x1p-53;
}

/* By the polar method. */
static double next_normal(Generator *generator)
{
    generator->has_spare = !generator->has_spare;
    if (!generator->has_spare) return generator->spare;
    double x, y, square;
    do {
        x = 2 * next_uniform(generator) - 1;
        y = 2 * next_uniform(generator) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    const double factor = sqrt(-2 * log(square) / square);
    generator->spare = y * factor;
    return x * factor;
}

static uint64_t spread_seed(int64_t seed)
{
    enum { SCALA_ARRAY_SEED = 0x3c074a61 };
    const uint64_t big_endian = __builtin_bswap64((uint64_t)seed);
    const uint64_t low = spark_murmur(&big_endian, sizeof big_endian, SCALA_ARRAY_SEED);
    return spark_murmur(&big_endian, sizeof big_endian, low) << 32 | low;
}

/* Draws one row, and unless it is only skipped, sets that row of the result. */
typedef Status (*Draw)(Call *call, Generator *generator, uint32_t row, bool is_skipped);

/* The variant is the place of the seed among the arguments. */
static ALWAYS_INLINE Status draw_each_row(Call *call, Draw draw)
{
    const uint32_t seed = (uint32_t)call->variant;
    const bool is_seeded = seed < call->argument_count;
    Generator *generator = *call->state;
    if (!generator) {
        int64_t number =
            is_seeded && !call_is_null(call, seed, 0) ? call_integer(call, seed, 0) : 0;
        if (!is_seeded) TRY(random_bytes(&number, sizeof number, call->error));
        NEED(generator = *call->state = ARENA_NEW(call->arena, Generator, 1, call->error));
        generator->bits = spread_seed(number);
    }
    const uint64_t first = is_seeded ? atomic_fetch_add(call->expr->draws, call->count) : 0;
    for (; generator->position < first; generator->position++)
        TRY(draw(call, generator, 0, true));
    for (uint32_t row = 0; row < call->count; row++, generator->position++)
        TRY(draw(call, generator, row, false));
    return STATUS_OK;
}

static Status draw_uniform(Call *call, Generator *generator, uint32_t row, bool is_skipped)
{
    const double value = next_uniform(generator);
    return is_skipped ? STATUS_OK : return_double(call, row, value);
}

static Status draw_normal(Call *call, Generator *generator, uint32_t row, bool is_skipped)
{
    const double value = next_normal(generator);
    return is_skipped ? STATUS_OK : return_double(call, row, value);
}

static Status draw_text(Call *call, Generator *generator, uint32_t row, bool is_skipped)
{
    static const char characters[] =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const int64_t length = call_is_null(call, 0, 0) ? 0 : call_integer(call, 0, 0);
    if (length < 0)
        return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE, "randstr takes no negative length");
    if (!buffer_reserve(call->text, (size_t)length)) return buffer_check(call->text, call->error);
    for (int64_t i = 0; i < length; i++) {
        const int number = abs((int32_t)next_bits(generator, 32) % (int)(sizeof characters - 1));
        if (!is_skipped) buffer_append_byte(call->text, characters[number]);
    }
    return is_skipped ? STATUS_OK : return_written(call, row);
}

static Status random_uniform(Call *call)
{
    return draw_each_row(call, draw_uniform);
}

static Status random_normal(Call *call)
{
    return draw_each_row(call, draw_normal);
}

static Status random_text(Call *call)
{
    return draw_each_row(call, draw_text);
}

static Status count_rows(Call *call)
{
    const uint64_t first = atomic_fetch_add(call->expr->draws, call->count);
    for (uint32_t row = 0; row < call->count; row++)
        ((int64_t *)call->result->values)[row] = (int64_t)(first + row);
    return STATUS_OK;
}

static const Expr *resolve_counted(Resolution *call)
{
    ExprContext *context = call->context;
    if (call->count == 1 && call->function->variant == 0 && !expr_is_constant(call->arguments[0])) {
        return REFUSE(context, ERROR_SEED_EXPRESSION_IS_UNFOLDABLE,
                      "the seed of %s must be a constant", call->name);
    }
    for (uint32_t i = 0; i < call->count; i++) {
        if (!constant_argument(call, i)) return NULL;
    }
    const Expr *plain = resolved(call, usage_result(&call->function->usage, call->arguments));
    if (!plain) return NULL;
    Expr node = *plain;
    node.draws = ARENA_NEW(context->arena, atomic_uint_fast64_t, 1, context->error);
    return node.draws ? expr_node(context, node) : NULL;
}

/* Always one of the two, where a common type may be a third. */
static const Type *wider_type(const Type *first, const Type *second)
{
    if (first->id == second->id) return second->precision > first->precision ? second : first;
    if (type_is_floating(first) != type_is_floating(second))
        return type_is_floating(first) ? first : second;
    return second->id > first->id ? second : first;
}

static const Expr *resolve_uniform(Resolution *call)
{
    ExprContext *context = call->context;
    if (!constant_argument(call, 0) || !constant_argument(call, 1)) return NULL;
    const Type *type = wider_type(call->arguments[0]->type, call->arguments[1]->type);
    const Expr *least = expr_coerce(context, call->arguments[0], type_of(TYPE_DOUBLE));
    const Expr *width = expr_call(context, "-", EXPRS(call->arguments[1], least));
    const Expr *fraction = expr_call(context, "rand", call->arguments + 2, call->count - 2);
    const Expr *offset = expr_call(context, "*", EXPRS(width, fraction));
    return expr_coerce(context, expr_call(context, "+", EXPRS(least, offset)), type);
}

static Status uuid(Call *call)
{
    enum { UUIDS_PER_REQUEST = 16 };
    uint8_t entropy[UUIDS_PER_REQUEST][16];
    char *text = arena_allocate(call->scratch, (size_t)call->count * UUID_TEXT_SIZE, call->error);
    NEED(text);
    for (uint32_t row = 0; row < call->count; row++, text += UUID_TEXT_SIZE) {
        if (row % UUIDS_PER_REQUEST == 0) TRY(random_bytes(entropy, sizeof entropy, call->error));
        uint8_t *bytes = entropy[row % UUIDS_PER_REQUEST];
        bytes[6] = (bytes[6] & 0x0f) | 0x40; /* Version 4, */
        bytes[8] = (bytes[8] & 0x3f) | 0x80; /* in the variant of RFC 4122. */
        uuid_format(bytes, text);
        TRY(return_view(call, row, (Text){text, UUID_TEXT_SIZE - 1}));
    }
    return STATUS_OK;
}

/* clang-format off */
const ScalarFunction random_functions[] = {
    {{"rand random", "seed integral?", "double", "Uniform from 0 up to 1."},
     random_uniform, VOLATILE | SAFE | TAKES_NULLS, resolve_counted},
    {{"randn", "seed integral?", "double", "From the standard normal distribution."},
     random_normal, VOLATILE | SAFE | TAKES_NULLS, resolve_counted},
    {{"randstr", "length int, seed integral?", "string", "Random letters and digits."},
     random_text, VOLATILE | TAKES_NULLS, resolve_counted, 1},
    {{"uniform", "least numeric, limit numeric, seed integral?", "the wider type",
      "Uniform from the one up to the other."}, .resolve = resolve_uniform},
    {{"uuid", "", "string", "A new random UUID."}, uuid, VOLATILE | SAFE},
    {{"monotonically_increasing_id", "", "bigint", "Another number for each row, from 0 up."},
     count_rows, VOLATILE | SAFE, resolve_counted},
    {{0}},
};
/* clang-format on */
