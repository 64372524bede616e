/* variant_schema.c: the type that many variants have in common. A state is an Outline. */
#include "expr/aggregate_function.h"
#include "expr/functions/outline.h"

static Status update(const Aggregate *aggregate, const Vector *const *arguments, States states,
                     Arena *arena, Arena *scratch, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(arguments[0], row)) continue;
        TRY(outline_add_variant(state_at(states, row), variant_at(arguments[0], row), arena,
                                error));
    }
    return STATUS_OK;
}

static Status merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                    Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        const Outline *other = (const Outline *)(sources[row] + states.offset);
        TRY(outline_merge(state_at(states, row), other, arena, error));
    }
    return STATUS_OK;
}

static Status finish(const Aggregate *aggregate, States states, Arena *scratch, const Vector **out,
                     Error *error)
{
    Builder *result = builder_create(aggregate->type, states.count, scratch, error);
    Buffer *text = buffer_create(scratch, error);
    NEED(result && text);
    for (uint32_t row = 0; row < states.count; row++) {
        text->length = 0;
        outline_format(state_at(states, row), false, text);
        TRY(builder_append_text(result, buffer_text(text), error));
    }
    *out = &result->vector;
    return buffer_check(text, error);
}

static const AggregateMethods methods = {update, merge, finish};

static Status resolve(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = sizeof(Outline);
    aggregate->grows = true;
    return STATUS_OK;
}

const AggregateFunction variant_aggregates[] = {
    {{"schema_of_variant_agg", "value variant", "string", "The type that holds all the variants."},
     &methods,
     resolve},
    {{0}},
};
