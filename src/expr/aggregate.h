/* aggregate.h: aggregate functions, as the operators that group rows see them.
 *
 * A state is `state_size` bytes, aligned to 8, that start as zeros and may be moved. The operator
 * lays the states of a group side by side, and names one by the group's address and an offset.
 * What a state points to lies in `arena`, which outlives it. DISTINCT and FILTER are the operator's
 * business. */
#ifndef SILT_EXPR_AGGREGATE_H
#define SILT_EXPR_AGGREGATE_H

#include "expr/expr.h"

typedef struct Aggregate Aggregate;

/* The states that `count` rows go to. Several rows may go to the same one. */
typedef struct {
    uint8_t *const *groups;
    size_t offset;
    uint32_t count;
    bool all_same; /* Every row goes to groups[0], and there is no other entry. */
} States;

static inline void *state_at(States states, uint32_t row)
{
    return states.groups[states.all_same ? 0 : row] + states.offset;
}

typedef struct {
    /* `arguments` may be in any form. `scratch` lasts for the call. */
    Status (*update)(const Aggregate *aggregate, const Vector *const *arguments, States states,
                     Arena *arena, Arena *scratch, Error *error);

    /* Folds the state of each of `sources`, which are groups too, into the state at its place in
     * `states`, as rows that came later. The sources stay intact unless the aggregate `grows`. */
    Status (*merge)(const Aggregate *aggregate, uint8_t *const *sources, States states,
                    Arena *arena, Error *error);

    /* A row per state, which stays usable. The row may point into it, and so lasts only until the
     * state changes. */
    Status (*finish)(const Aggregate *aggregate, States states, Arena *scratch, const Vector **out,
                     Error *error);
} AggregateMethods;

/* A function, resolved for its arguments. */
struct Aggregate {
    const char *name; /* In lower case, with synonyms resolved. */
    const Type *type;
    uint32_t argument_count; /* count(*) has none. */
    const Expr *const *arguments;
    uint32_t key_count; /* Of WITHIN GROUP. */
    size_t state_size;  /* A multiple of 8. */
    bool grows;         /* A state grows with its input, and `merge` may use its sources up. */
    bool is_portable;   /* A state points to nothing, and the order of rows does not matter. */
    const AggregateMethods *methods;
    const void *details; /* The function's own. */
    Runtime *runtime;
};

/* Each key of WITHIN GROUP (ORDER BY ...) follows an aggregate's arguments as a call of this scalar
 * function, on the key, whether it descends, whether NULLs come first, and whether the call is
 * DISTINCT. */
#define ORDER_KEY_FUNCTION "<order>"

/* Appends `a, b)` or `a) WITHIN GROUP (ORDER BY b DESC)`, for the name of a result column. */
void aggregate_format_arguments(const Expr *const *arguments, uint32_t count, const TimeZone *zone,
                                Buffer *out);

/* For a portable one: `early` takes its arguments and gives states, as BINARY; `late` takes those
 * and gives its result. Both are portable. */
MUST_CHECK Status aggregate_split(ExprContext *context, const Aggregate *whole,
                                  const Aggregate **early, const Aggregate **late);

bool aggregate_exists(const char *name);

/* `ignore_nulls` is the clause IGNORE NULLS, which only some functions take. */
MUST_CHECK const Aggregate *aggregate_resolve(ExprContext *context, const char *name,
                                              const Expr *const *arguments, uint32_t count,
                                              bool ignore_nulls);

#endif
