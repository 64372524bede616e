/* keeping.c: aggregates whose result is one of their inputs. */
#include "column/builder.h"
#include "expr/aggregate_function.h"

static size_t kept_size(const Type *type)
{
    if (type->storage == STORAGE_STRING) return sizeof(Kept);
    return offsetof(Kept, fixed) + MAX(type_width(type), sizeof(void *));
}

/* The kept value as row 0 of a vector, for which `view` gives the room. */
static const Vector *kept_vector(const Kept *kept, const Type *type, Vector *view)
{
    if (type_is_nested(type)) return kept->nested;
    *view = (Vector){type, VECTOR_FLAT, 1, .values = (void *)&kept->fixed};
    return view;
}

static Status keep_string(Kept *kept, const String *string, Arena *arena, Error *error)
{
    kept->string = *string;
    if (string->length <= STRING_INLINE_LENGTH) return STATUS_OK;
    if (string->length > kept->capacity) {
        const uint32_t capacity = MAX(string->length, 2 * kept->capacity);
        NEED(kept->room = arena_allocate(arena, capacity, error));
        kept->capacity = capacity;
    }
    kept->string.pointer = memcpy(kept->room, string->pointer, string->length);
    return STATUS_OK;
}

static Status keep(Kept *kept, const Vector *vector, uint32_t row, Arena *arena, Error *error)
{
    const Type *type = vector->type;
    kept->status = vector_is_null(vector, row) ? KEPT_NULL : KEPT_VALUE;
    if (kept->status == KEPT_NULL) return STATUS_OK;
    if (type->storage == STORAGE_STRING)
        return keep_string(kept, vector_value(vector, row), arena, error);
    if (type_is_nested(type)) {
        NEED(kept->nested = vector_copy(vector_slice(vector, row, 1, arena, error), arena, error));
    } else {
        memcpy(&kept->fixed, vector_value(vector, row), type_width(type));
    }
    return STATUS_OK;
}

/* A string gets bytes of its own, since a state writes its next value over them. */
static Status keep_copy(Kept *kept, const Kept *other, const Type *type, Arena *arena, Error *error)
{
    if (type->storage != STORAGE_STRING) {
        memcpy(kept, other, kept_size(type));
        return STATUS_OK;
    }
    kept->status = other->status;
    return other->status == KEPT_VALUE ? keep_string(kept, &other->string, arena, error)
                                       : STATUS_OK;
}

/* `direction` is 1 if the greater wins, and -1 if the lesser does. A tie goes to the new value, as
 * in Spark's max_by. */
static bool beats(const Vector *vector, uint32_t row, const Kept *kept, int direction)
{
    if (vector_is_null(vector, row)) return false;
    if (kept->status != KEPT_VALUE) return true;
    if (vector->type->storage == STORAGE_STRING) {
        return direction * string_compare(vector_value(vector, row), &kept->string) >= 0;
    }
    Vector view;
    return direction *
               vector_compare_rows(vector, row, kept_vector(kept, vector->type, &view), 0) >=
           0;
}

static Status kept_finish(const Aggregate *aggregate, States states, Arena *scratch,
                          const Vector **out, Error *error)
{
    Builder *result = builder_create(aggregate->type, states.count, scratch, error);
    NEED(result);
    result->borrows_strings = true;
    for (uint32_t row = 0; row < states.count; row++) {
        const Kept *kept = state_at(states, row);
        if (kept->status != KEPT_VALUE) {
            TRY(builder_append_null(result, error));
        } else if (type_is_nested(aggregate->type)) {
            TRY(builder_append_range(result, kept->nested, 0, 1, error));
        } else {
            TRY(builder_append_value(result, &kept->fixed, error));
        }
    }
    *out = &result->vector;
    return STATUS_OK;
}

/* For min and max, a state is the value. For min_by and max_by, it is the result and then the value
 * that is compared. The variant is the direction. */

static size_t compared_offset(const Aggregate *aggregate)
{
    return aggregate->argument_count == 1 ? 0 : kept_size(aggregate->type);
}

static Status extreme_update(const Aggregate *aggregate, const Vector *const *arguments,
                             States states, Arena *arena, Arena *scratch, Error *error)
{
    const int direction = aggregate_variant(aggregate);
    const Vector *compared = arguments[aggregate->argument_count - 1];
    const size_t offset = compared_offset(aggregate);
    const Storage storage = compared->type->storage;
    if (offset == 0 && storage <= STORAGE_DOUBLE) {
        Feed feed;
        TRY(feed_of(compared, scratch, &feed, error));
        KERNELS(aggregate->runtime, expr_kernels)
            ->of[storage]
            ->keep_extreme(feed, states, direction > 0);
        return STATUS_OK;
    }
    for (uint32_t row = 0; row < states.count; row++) {
        uint8_t *state = state_at(states, row);
        if (!beats(compared, row, (const Kept *)(state + offset), direction)) continue;
        TRY(keep((Kept *)(state + offset), compared, row, arena, error));
        if (offset) TRY(keep((Kept *)state, arguments[0], row, arena, error));
    }
    return STATUS_OK;
}

static Status extreme_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                            Arena *arena, Error *error)
{
    const Type *type = aggregate->arguments[aggregate->argument_count - 1]->type;
    const size_t offset = compared_offset(aggregate);
    for (uint32_t row = 0; row < states.count; row++) {
        const uint8_t *source = sources[row] + states.offset;
        const Kept *other = (const Kept *)(source + offset);
        uint8_t *state = state_at(states, row);
        Vector view;
        if (other->status == KEPT_VALUE &&
            beats(kept_vector(other, type, &view), 0, (const Kept *)(state + offset),
                  aggregate_variant(aggregate))) {
            TRY(keep_copy((Kept *)(state + offset), other, type, arena, error));
            if (offset) {
                TRY(keep_copy((Kept *)state, (const Kept *)source, aggregate->type, arena, error));
            }
        }
    }
    return STATUS_OK;
}

static const AggregateMethods extreme_methods = {extreme_update, extreme_merge, kept_finish};

static Status resolve_extreme(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size =
        compared_offset(aggregate) + kept_size(arguments[aggregate->argument_count - 1]->type);
    aggregate->is_portable =
        aggregate->argument_count == 1 && arguments[0]->type->storage < STORAGE_STRING;
    return STATUS_OK;
}

/* For first and last, a second argument is there only if it is TRUE: NULLs are then passed over. */
enum { FIRST, LAST };

static Status arrival_update(const Aggregate *aggregate, const Vector *const *arguments,
                             States states, Arena *arena, Arena *scratch, Error *error)
{
    const bool last = aggregate_variant(aggregate) == LAST;
    for (uint32_t i = 0; i < states.count; i++) {
        /* With one state, the batch is read from the end that wins, and one row settles it. */
        const uint32_t row = last && states.all_same ? states.count - 1 - i : i;
        if (aggregate->argument_count > 1 && vector_is_null(arguments[0], row)) continue;
        Kept *kept = state_at(states, row);
        if (last || kept->status == KEPT_NOTHING) TRY(keep(kept, arguments[0], row, arena, error));
        if (states.all_same) break;
    }
    return STATUS_OK;
}

static Status arrival_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                            Arena *arena, Error *error)
{
    const bool last = aggregate_variant(aggregate) == LAST;
    for (uint32_t row = 0; row < states.count; row++) {
        const Kept *other = (const Kept *)(sources[row] + states.offset);
        Kept *kept = state_at(states, row);
        if (other->status != KEPT_NOTHING && (last || kept->status == KEPT_NOTHING)) {
            TRY(keep_copy(kept, other, aggregate->type, arena, error));
        }
    }
    return STATUS_OK;
}

static const AggregateMethods arrival_methods = {arrival_update, arrival_merge, kept_finish};

static Status resolve_arrival(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    aggregate->state_size = kept_size(aggregate->type);
    if (aggregate->argument_count == 1) return STATUS_OK;
    TRY(aggregate_fold_argument(context, aggregate, &arguments[1]));
    const Vector *ignore = arguments[1]->literal;
    if (vector_is_null(ignore, 0) || !vector_integer(ignore, 0)) aggregate->argument_count = 1;
    return STATUS_OK;
}

/* clang-format off */
const AggregateFunction keeping_aggregates[] = {
    {{"min", "value ordered", "same", "The least."}, &extreme_methods, resolve_extreme, -1},
    {{"max", "value ordered", "same", "The greatest."}, &extreme_methods, resolve_extreme, 1},
    {{"min_by", "value any, key ordered", "same", "The value in the row with the least key."},
     &extreme_methods, resolve_extreme, -1},
    {{"max_by", "value any, key ordered", "same", "The value in the row with the greatest key."},
     &extreme_methods, resolve_extreme, 1},
    {{"bool_and every", "condition boolean", "boolean", "Whether all are true."},
     &extreme_methods, resolve_extreme, -1},
    {{"bool_or any some", "condition boolean", "boolean", "Whether any is true."},
     &extreme_methods, resolve_extreme, 1},
    {{"first first_value any_value", "value any, ignore_nulls boolean?", "same",
      "The value that arrives first."}, &arrival_methods, resolve_arrival, FIRST, true},
    {{"last last_value", "value any, ignore_nulls boolean?", "same", "The value that arrives last."},
     &arrival_methods, resolve_arrival, LAST, true},
    {{0}},
};
/* clang-format on */
