/* call.h: what a kernel sees of one function applied to one batch.
 *
 * The result comes allocated, and NULL wherever an argument is, unless the function TAKES_NULLS.
 * Most kernels are written for one row, and ROW_KERNEL inlines that into a loop over the others. */
#ifndef SILT_EXPR_CALL_H
#define SILT_EXPR_CALL_H

#include "base/kernels.h"
#include "expr/expr.h"
#include "expr/expr_kernels.h"

enum {
    TAKES_NULLS = 1, /* The kernel sees the rows with NULL arguments too. */
    SAFE = 2,        /* No value makes it fail. */
    LENIENT = 4,     /* A row that would fail is NULL instead. */
    VOLATILE = 8,
    TAKES_NAMES = 16,   /* A call may say `parameter => value`. Some parameter has a default. */
    CASTS_NOTHING = 32, /* Of an argument of another type, only a bare NULL is taken. */
};

typedef struct {
    const Expr *expr;
    unsigned flags;
    int variant; /* Of the function. */
    uint32_t count;
    uint32_t argument_count;
    const Vector *const *arguments; /* Flat or constant. */
    Vector *result;

    Runtime *runtime;
    Arena *scratch;
    Buffer *text; /* Empty, for the string of the row at hand. */
    void **state; /* Starts as NULL and lasts from batch to batch, */
    Arena *arena; /* as this does. */
    Error *error;
} Call;

typedef Status (*Kernel)(Call *call);

/* Allocates the result, and runs `kernel` unless a constant NULL has decided every row. */
MUST_CHECK Status call_run(Call *call, const Type *type, Kernel kernel);

static inline const Type *call_type(const Call *call, uint32_t argument)
{
    return call->arguments[argument]->type;
}

static inline bool call_is_null(const Call *call, uint32_t argument, uint32_t row)
{
    return vector_is_null(call->arguments[argument], row);
}

/* A pointer to an argument's value. */
#define CALL_VALUE(Value, call, argument, row)                                                     \
    ((const Value *)call_values((call)->arguments[argument]) +                                     \
     ((call)->arguments[argument]->form == VECTOR_FLAT ? (row) : 0))

static inline const void *call_values(const Vector *argument)
{
    return (argument->form == VECTOR_FLAT ? argument : argument->base)->values;
}

/* For integer storage of up to 64 bits. */
static inline int64_t call_integer(const Call *call, uint32_t argument, uint32_t row)
{
    switch (call_type(call, argument)->storage) {
    case STORAGE_INT64:
        return *CALL_VALUE(int64_t, call, argument, row);
    case STORAGE_INT32:
        return *CALL_VALUE(int32_t, call, argument, row);
    case STORAGE_INT16:
        return *CALL_VALUE(int16_t, call, argument, row);
    default:
        return *CALL_VALUE(int8_t, call, argument, row);
    }
}

/* For any integer storage. */
static inline Int128 call_wide(const Call *call, uint32_t argument, uint32_t row)
{
    if (call_type(call, argument)->storage != STORAGE_INT128) {
        return call_integer(call, argument, row);
    }
    return *CALL_VALUE(Int128, call, argument, row);
}

static inline double call_double(const Call *call, uint32_t argument, uint32_t row)
{
    return call_type(call, argument)->storage == STORAGE_FLOAT
               ? *CALL_VALUE(float, call, argument, row)
               : *CALL_VALUE(double, call, argument, row);
}

static inline Text call_text(const Call *call, uint32_t argument, uint32_t row)
{
    return string_text(CALL_VALUE(String, call, argument, row));
}

static inline Span call_span(const Call *call, uint32_t argument, uint32_t row)
{
    return *CALL_VALUE(Span, call, argument, row);
}

/* The elements, keys or values into which those spans point. */
static inline const Vector *call_child(const Call *call, uint32_t argument, uint32_t child)
{
    const Vector *list = call->arguments[argument];
    return (list->form == VECTOR_FLAT ? list : list->base)->children[child];
}

/* For parameters that may be left out. */
static inline int64_t call_integer_or(const Call *call, uint32_t argument, uint32_t row,
                                      int64_t otherwise)
{
    return argument < call->argument_count ? call_integer(call, argument, row) : otherwise;
}

static inline Text call_text_or(const Call *call, uint32_t argument, uint32_t row,
                                const char *otherwise)
{
    return argument < call->argument_count ? call_text(call, argument, row) : text_of(otherwise);
}

/* The first two arguments, for the loops of expr_kernels.h. */
Operands call_operands(const Call *call);

/* An argument for a message: printf("%s", call_show(call, 0, row).text). */
typedef struct {
    char text[128];
} ShownValue;

ShownValue call_show(const Call *call, uint32_t argument, uint32_t row);

/* Each of these sets one row of the result, and is meant for a kernel's `return`. */

MUST_CHECK Status return_null(Call *call, uint32_t row);

/* Whether return_integer would keep all of `value`. */
static inline bool storage_holds(const Type *type, Int128 value)
{
    return value >> (8 * type_width(type) - 1) == value >> 127;
}

static inline Status return_integer(Call *call, uint32_t row, Int128 value)
{
    void *values = call->result->values;
    switch (call->result->type->storage) {
    case STORAGE_INT64:
        ((int64_t *)values)[row] = (int64_t)value;
        break;
    case STORAGE_INT32:
        ((int32_t *)values)[row] = (int32_t)value;
        break;
    case STORAGE_INT16:
        ((int16_t *)values)[row] = (int16_t)value;
        break;
    case STORAGE_INT8:
        ((int8_t *)values)[row] = (int8_t)value;
        break;
    default:
        ((Int128 *)values)[row] = value;
    }
    return STATUS_OK;
}

static inline Status return_double(Call *call, uint32_t row, double value)
{
    if (call->result->type->storage == STORAGE_FLOAT) {
        ((float *)call->result->values)[row] = (float)value;
    } else {
        ((double *)call->result->values)[row] = value;
    }
    return STATUS_OK;
}

/* Borrows `text`, which is part of an argument or lasts as long. */
static inline Status return_view(Call *call, uint32_t row, Text text)
{
    ((String *)call->result->values)[row] = string_view(text.data, text.length);
    return STATUS_OK;
}

/* Takes what was written to `call->text`. */
MUST_CHECK Status return_written(Call *call, uint32_t row);

/* Makes `vector` the whole result, but NULL where that is NULL already. Passes a NULL on. */
MUST_CHECK Status return_vector(Call *call, const Vector *vector);

/* After a row has failed: makes it NULL if the call is LENIENT, and else fails. */
MUST_CHECK Status call_recover(Call *call, uint32_t row);

static ALWAYS_INLINE Status call_each_row(Call *call, Status (*compute)(Call *, uint32_t))
{
    const uint8_t *nulls = call->result->nulls;
    if (nulls) memset(call->result->values, 0, call->count * type_width(call->result->type));
    for (uint32_t row = 0, count = call->count; row < count; row++) {
        if (nulls && nulls[row]) continue;
        if (compute(call, row) != STATUS_OK) TRY(call_recover(call, row));
    }
    return STATUS_OK;
}

/* ROW_KERNEL(name) { ... } defines a Kernel from a body that sees `call` and `row`. */
#define ROW_KERNEL(name)                                                                           \
    static inline Status name##_of_row(Call *call, uint32_t row);                                  \
    static Status name(Call *call)                                                                 \
    {                                                                                              \
        return call_each_row(call, name##_of_row);                                                 \
    }                                                                                              \
    static inline Status name##_of_row(Call *call, uint32_t row)

/* What `prepare` makes of a text argument, such as a compiled pattern. It is kept for as long as
 * the text stays the same, in an arena of its own. `prepare` gets a terminated copy. */
typedef Status (*Prepare)(const Call *call, Text text, Arena *arena, void **out);
MUST_CHECK Status call_prepared(Call *call, Text text, Prepare prepare, void *out_pointer);

/* The rows of a list's child that lie in the rows of the result that are not NULL, in order. Sets
 * the result's spans to match. */
MUST_CHECK uint32_t *call_live_elements(Call *call, uint32_t argument, uint32_t *count);

#endif
