/* collecting.c: aggregates that gather their inputs into an array. */
#include "expr/aggregate_function.h"
#include "expr/value_set.h"

/* Both are absent before the first value. The variant says whether there is a set. */
typedef struct {
    Builder *values;
    ValueSet *set;
} Collection;

enum { FIRST_CAPACITY = 4 };

/* A state may have moved here from another thread, whose arena it must no longer grow in. */
static void grow_in(Builder *builder, Arena *arena)
{
    builder->arena = arena;
    for (uint32_t i = 0; i < builder->vector.type->field_count; i++) {
        grow_in(builder->children[i], arena);
    }
}

static Status collect(const Aggregate *aggregate, Collection *collection, const Vector *vector,
                      uint32_t row, Arena *arena, Error *error)
{
    if (collection->values) {
        if (collection->values->arena != arena) grow_in(collection->values, arena);
    } else if (aggregate_variant(aggregate)) {
        NEED(collection->set = value_set_create(vector->type, FIRST_CAPACITY, arena, error));
        collection->values = collection->set->values;
    } else {
        NEED(collection->values = builder_create(vector->type, FIRST_CAPACITY, arena, error));
    }
    if (collection->set) return value_set_add(collection->set, vector, row, error);
    return builder_append_range(collection->values, vector, row, 1, error);
}

static Status collect_update(const Aggregate *aggregate, const Vector *const *arguments,
                             States states, Arena *arena, Arena *scratch, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(arguments[0], row)) continue;
        TRY(collect(aggregate, state_at(states, row), arguments[0], row, arena, error));
    }
    return STATUS_OK;
}

static Status collect_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                            Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        const Collection *other = (const Collection *)(sources[row] + states.offset);
        Collection *collection = state_at(states, row);
        if (!collection->values) {
            *collection = *other;
            continue;
        }
        for (uint32_t i = 0; other->values && i < other->values->vector.count; i++) {
            TRY(collect(aggregate, collection, &other->values->vector, i, arena, error));
        }
    }
    return STATUS_OK;
}

static Status collect_finish(const Aggregate *aggregate, States states, Arena *scratch,
                             const Vector **out, Error *error)
{
    Builder *result = builder_create(aggregate->type, states.count, scratch, error);
    NEED(result);
    result->children[0]->borrows_strings = true;
    for (uint32_t row = 0; row < states.count; row++) {
        const Builder *values = ((const Collection *)state_at(states, row))->values;
        if (values) {
            TRY(builder_append_range(result->children[0], &values->vector, 0, values->vector.count,
                                     error));
        }
        TRY(builder_close_row(result, error));
    }
    *out = &result->vector;
    return STATUS_OK;
}

static const AggregateMethods collect_methods = {collect_update, collect_merge, collect_finish};

static Status resolve_collect(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = sizeof(Collection);
    aggregate->grows = true;
    NEED(aggregate->type = type_array(arguments[0]->type, context->arena, context->error));
    return STATUS_OK;
}

/* clang-format off */
const AggregateFunction collecting_aggregates[] = {
    {{"collect_list array_agg", "value any", "array", "The values that are not NULL."},
     &collect_methods, resolve_collect},
    {{"collect_set", "value ordered", "array", "The distinct values that are not NULL."},
     &collect_methods, resolve_collect, true},
    {{0}},
};
/* clang-format on */
