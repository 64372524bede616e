/* collecting.c: aggregates that gather their inputs, for an array, a text or the most frequent. */
#include "expr/aggregate_function.h"
#include "expr/coercion.h"
#include "expr/value_set.h"

#include <stdlib.h>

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

/* For listagg, the arguments are a struct of the text and the keys, the separator, and then for
 * each key, whether it descends and whether NULLs come first. */

typedef struct {
    const Aggregate *aggregate;
    const Vector *rows;
} RowOrder;

static int compare_by_keys(const void *left, const void *right, void *context)
{
    const RowOrder *order = context;
    const uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    for (uint32_t i = 0; i < order->aggregate->key_count; i++) {
        const Vector *key = order->rows->children[1 + i];
        const int sign = vector_compare_rows(key, first, key, second);
        if (sign == 0) continue;
        const Expr *const *flags = order->aggregate->arguments + 2 + 2 * i;
        const bool has_null = vector_is_null(key, first) || vector_is_null(key, second);
        return (bool)vector_integer(flags[has_null]->literal, 0) == has_null ? sign : -sign;
    }
    return (first > second) - (first < second);
}

static Status join_texts(const Aggregate *aggregate, const Vector *rows, Buffer *text,
                         Builder *result, Error *error)
{
    uint32_t *places = ARENA_ARRAY(result->arena, uint32_t, rows->count, error);
    NEED(places);
    uint32_t count = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        if (!vector_is_null(rows->children[0], row)) places[count++] = row;
    }
    if (count == 0) return builder_append_null(result, error);
    if (aggregate->key_count) {
        qsort_r(places, count, sizeof *places, compare_by_keys, &(RowOrder){aggregate, rows});
    }
    const Vector *separator = aggregate->arguments[1]->literal;
    text->length = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (i && !vector_is_null(separator, 0)) buffer_append_text(text, vector_text(separator, 0));
        buffer_append_text(text, vector_text(rows->children[0], places[i]));
    }
    TRY(buffer_check(text, error));
    return builder_append_text(result, buffer_text(text), error);
}

static Status join_finish(const Aggregate *aggregate, States states, Arena *scratch,
                          const Vector **out, Error *error)
{
    Builder *result = builder_create(aggregate->type, states.count, scratch, error);
    Buffer *text = buffer_create(scratch, error);
    NEED(result && text);
    for (uint32_t row = 0; row < states.count; row++) {
        const Builder *values = ((const Collection *)state_at(states, row))->values;
        TRY(values ? join_texts(aggregate, &values->vector, text, result, error)
                   : builder_append_null(result, error));
    }
    *out = &result->vector;
    return STATUS_OK;
}

static const AggregateMethods join_methods = {collect_update, collect_merge, join_finish};

static Status resolve_join(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    const uint32_t key_count = aggregate->key_count;
    const uint32_t first_key = aggregate->argument_count - ORDER_PARTS * key_count;
    const Expr **fields = ARENA_ARRAY(context->arena, const Expr *, 1 + key_count, context->error);
    const Expr **own = ARENA_ARRAY(context->arena, const Expr *, 2 + 2 * key_count, context->error);
    NEED(fields && own);
    fields[0] = arguments[0];
    for (uint32_t i = 0; i < key_count; i++) {
        const Expr **parts = arguments + first_key + ORDER_PARTS * i;
        fields[1 + i] = parts[ORDER_KEY];
        own[2 + 2 * i] = parts[ORDER_DESCENDS];
        own[3 + 2 * i] = parts[ORDER_NULLS_FIRST];
    }
    NEED(own[0] = expr_call(context, "struct", fields, 1 + key_count));
    const Expr *separator = first_key > 1 ? arguments[1] : expr_null(context, aggregate->type);
    NEED(own[1] = expr_coerce(context, separator, aggregate->type));
    aggregate->arguments = own;
    aggregate->argument_count = 2 + 2 * key_count;
    aggregate->state_size = sizeof(Collection);
    aggregate->grows = true;
    return aggregate_fold_argument(context, aggregate, &own[1]);
}

/* For mode, a second argument is there only if a tie goes to the greatest value, not the least. */

typedef struct {
    ValueSet *set;
    LIST(int64_t) counts;
} Tally;

static Status tally_add(Tally *tally, const Vector *vector, uint32_t row, int64_t count,
                        Arena *arena, Error *error)
{
    if (!tally->set)
        NEED(tally->set = value_set_create(vector->type, FIRST_CAPACITY, arena, error));
    if (tally->set->values->arena != arena) grow_in(tally->set->values, arena);
    uint32_t place;
    TRY(value_set_place(tally->set, vector, row, &place, error));
    if (place == tally->counts.count) return LIST_APPEND(arena, error, &tally->counts, count);
    tally->counts.items[place] += count;
    return STATUS_OK;
}

static Status mode_update(const Aggregate *aggregate, const Vector *const *arguments, States states,
                          Arena *arena, Arena *scratch, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        if (vector_is_null(arguments[0], row)) continue;
        TRY(tally_add(state_at(states, row), arguments[0], row, 1, arena, error));
    }
    return STATUS_OK;
}

static Status mode_merge(const Aggregate *aggregate, uint8_t *const *sources, States states,
                         Arena *arena, Error *error)
{
    for (uint32_t row = 0; row < states.count; row++) {
        const Tally *other = (const Tally *)(sources[row] + states.offset);
        for (uint32_t i = 0; i < other->counts.count; i++) {
            TRY(tally_add(state_at(states, row), &other->set->values->vector, i,
                          other->counts.items[i], arena, error));
        }
    }
    return STATUS_OK;
}

static Status mode_finish(const Aggregate *aggregate, States states, Arena *scratch,
                          const Vector **out, Error *error)
{
    const int direction = aggregate->argument_count > 1 ? 1 : -1;
    Builder *result = builder_create(aggregate->type, states.count, scratch, error);
    NEED(result);
    for (uint32_t row = 0; row < states.count; row++) {
        const Tally *tally = state_at(states, row);
        if (!tally->set) {
            TRY(builder_append_null(result, error));
            continue;
        }
        const Vector *values = &tally->set->values->vector;
        uint32_t best = 0;
        for (uint32_t i = 1; i < values->count; i++) {
            const int64_t lead = tally->counts.items[i] - tally->counts.items[best];
            if (lead ? lead > 0 : direction * vector_compare_rows(values, i, values, best) > 0) {
                best = i;
            }
        }
        TRY(builder_append_range(result, values, best, 1, error));
    }
    *out = &result->vector;
    return STATUS_OK;
}

static const AggregateMethods mode_methods = {mode_update, mode_merge, mode_finish};

static Status resolve_mode(ExprContext *context, Aggregate *aggregate, const Expr **arguments)
{
    const bool descends =
        aggregate->key_count && vector_integer(arguments[ORDER_DESCENDS]->literal, 0);
    aggregate->argument_count = 1 + descends;
    aggregate->type = arguments[0]->type;
    aggregate->state_size = sizeof(Tally);
    aggregate->grows = true;
    return STATUS_OK;
}

/* clang-format off */
const AggregateFunction collecting_aggregates[] = {
    {{"collect_list array_agg", "value any", "array", "The values that are not NULL."},
     &collect_methods, resolve_collect},
    {{"collect_set", "value ordered", "array", "The distinct values that are not NULL."},
     &collect_methods, resolve_collect, true},
    {{"listagg string_agg", "text bytes, separator bytes?", "same",
      "The values that are not NULL as one text, in the order of WITHIN GROUP if it is there."},
     &join_methods, resolve_join, .order = TAKES_KEYS},
    {{"mode", "value ordered, deterministic boolean?", "same",
      "The most frequent value; of several, the least."}, &mode_methods, resolve_mode},
    {{"mode", "", "value", "With WITHIN GROUP (ORDER BY x): the first of the most frequent."},
     &mode_methods, resolve_mode, .order = NEEDS_ONE_KEY},
    {{0}},
};
/* clang-format on */
