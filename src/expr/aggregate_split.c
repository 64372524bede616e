/* aggregate_split.c: an aggregate in two halves. The `details` of each are the whole. */
#include "expr/aggregate.h"

static Status update_from_rows(const Aggregate *half, const Vector *const *arguments, States states,
                               Arena *arena, Arena *scratch, Error *error)
{
    const Aggregate *whole = half->details;
    return whole->methods->update(whole, arguments, states, arena, scratch, error);
}

static Status merge_states(const Aggregate *half, uint8_t *const *sources, States states,
                           Arena *arena, Error *error)
{
    const Aggregate *whole = half->details;
    return whole->methods->merge(whole, sources, states, arena, error);
}

static Status finish_as_result(const Aggregate *half, States states, Arena *scratch,
                               const Vector **out, Error *error)
{
    const Aggregate *whole = half->details;
    return whole->methods->finish(whole, states, scratch, out, error);
}

/* The bytes of a string need not be aligned, so they are copied. */
static Status update_from_states(const Aggregate *half, const Vector *const *arguments,
                                 States states, Arena *arena, Arena *scratch, Error *error)
{
    const size_t size = half->state_size;
    uint8_t *copies = arena_allocate(scratch, states.offset + states.count * size, error);
    uint8_t **sources = ARENA_ARRAY(scratch, uint8_t *, states.count, error);
    const Vector *given = vector_flatten(arguments[0], scratch, error);
    NEED(copies && sources && given);
    for (uint32_t row = 0; row < states.count; row++) {
        sources[row] = copies + row * size;
        memcpy(sources[row] + states.offset, string_text((const String *)given->values + row).data,
               size);
    }
    return merge_states(half, sources, states, arena, error);
}

static Status finish_as_states(const Aggregate *half, States states, Arena *scratch,
                               const Vector **out, Error *error)
{
    Vector *result = vector_create(half->type, states.count, scratch, error);
    NEED(*out = result);
    for (uint32_t row = 0; row < states.count; row++) {
        ((String *)result->values)[row] = string_view(state_at(states, row), half->state_size);
    }
    return STATUS_OK;
}

Status aggregate_split(ExprContext *context, const Aggregate *whole, const Aggregate **early,
                       const Aggregate **late)
{
    static const AggregateMethods early_methods = {update_from_rows, merge_states,
                                                   finish_as_states};
    static const AggregateMethods late_methods = {update_from_states, merge_states,
                                                  finish_as_result};
    Aggregate *halves = ARENA_ARRAY(context->arena, Aggregate, 2, context->error);
    NEED(halves);
    halves[0] = halves[1] = *whole;
    halves[0].details = halves[1].details = whole;
    halves[0].methods = &early_methods;
    halves[0].type = type_of(TYPE_BINARY);
    halves[1].methods = &late_methods;
    halves[1].argument_count = 1;
    *early = &halves[0];
    *late = &halves[1];
    return STATUS_OK;
}
