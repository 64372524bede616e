/* arrays.c: arrays made from other arrays, and what they sum up to. */
#include "base/system.h"
#include "expr/coercion.h"
#include "expr/functions/nested.h"

#include <stdlib.h>

static Status append_elements(Call *call, Builder *target, uint32_t offset, uint32_t length)
{
    return builder_append_range(target, call_child(call, 0, 0), offset, length, call->error);
}

static Status append_copies(Call *call, Builder *target, const Vector *source, uint32_t row,
                            int64_t count)
{
    if (count <= 0) return STATUS_OK;
    const Vector *copies = vector_repeat(source, row, (uint32_t)count, call->scratch, call->error);
    NEED(copies);
    return builder_append_range(target, copies, 0, copies->count, call->error);
}

/* Other orders */

/* Puts the rows of one array's elements in their new order. */
typedef void (*Arranger)(Call *call, uint32_t row, uint32_t *elements, uint32_t count);

static Status rearrange(Call *call, Arranger arrange)
{
    uint32_t count;
    uint32_t *elements = call_live_elements(call, 0, &count);
    NEED(elements);
    for (uint32_t row = 0; row < call->count; row++) {
        const Span span = ((const Span *)call->result->values)[row];
        arrange(call, row, elements + span.offset, span.length);
    }
    NEED(call->result->children[0] =
             vector_gather(call_child(call, 0, 0), elements, count, call->scratch, call->error));
    return STATUS_OK;
}

static void swap(uint32_t *elements, uint32_t left, uint32_t right)
{
    const uint32_t moved = elements[left];
    elements[left] = elements[right];
    elements[right] = moved;
}

static void arrange_backward(Call *call, uint32_t row, uint32_t *elements, uint32_t count)
{
    for (uint32_t i = 0; i < count / 2; i++)
        swap(elements, i, count - 1 - i);
}

static Status reverse(Call *call)
{
    return rearrange(call, arrange_backward);
}

typedef struct {
    const Vector *elements;
    int direction;
    bool nulls_last;
} ElementOrder;

static int compare_elements(const void *left, const void *right, void *context)
{
    const ElementOrder *order = context;
    const uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const uint8_t *nulls = order->elements->nulls;
    if (order->nulls_last && nulls && nulls[first] != nulls[second]) {
        return nulls[first] - nulls[second];
    }
    return order->direction * vector_compare_rows(order->elements, first, order->elements, second);
}

/* The variant says whether NULLs come last. */
static void arrange_sorted(Call *call, uint32_t row, uint32_t *elements, uint32_t count)
{
    ElementOrder order = {call_child(call, 0, 0), call_integer_or(call, 1, row, true) ? 1 : -1,
                          call->variant};
    qsort_r(elements, count, sizeof *elements, compare_elements, &order);
}

static Status sort(Call *call)
{
    return rearrange(call, arrange_sorted);
}

/* The call's state counts its draws. */
static void arrange_randomly(Call *call, uint32_t row, uint32_t *elements, uint32_t count)
{
    uint64_t *draws = *call->state;
    for (uint32_t left = count; left > 1; left--) {
        const uint64_t bits = hash_mix(hash_mix(0, ++*draws), 0);
        swap(elements, left - 1, (uint32_t)((UInt128)bits * left >> 64));
    }
}

static Status shuffle(Call *call)
{
    if (!*call->state) {
        uint64_t seed;
        if (call->argument_count > 1) {
            seed = hash_mix(0, (uint64_t)call_integer(call, 1, 0));
        } else {
            TRY(random_bytes(&seed, sizeof seed, call->error));
        }
        NEED(*call->state = arena_copy(call->arena, &seed, sizeof seed, call->error));
    }
    return rearrange(call, arrange_randomly);
}

static const Expr *resolve_ordered(Resolution *call)
{
    const Type *type = call->arguments[0]->type;
    return type_is_ordered(type) ? resolved(call, type) : refuse_types(call);
}

/* Parts and additions */

static Status refuse_slice(Call *call, const char *problem)
{
    return FAIL(call->error, ERROR_INVALID_PARAMETER_VALUE, "the %s", problem);
}

LIST_KERNEL(slice)
{
    const Span span = call_span(call, 0, row);
    int64_t start = call_integer(call, 1, row);
    const int64_t length = call_integer(call, 2, row);
    if (start == 0) return refuse_slice(call, "start of a slice counts from 1 or -1, not from 0");
    if (length < 0) return refuse_slice(call, "length of a slice cannot be negative");
    start += start > 0 ? -1 : (int64_t)span.length;
    if (start < 0 || start >= span.length) return STATUS_OK;
    return append_elements(call, children[0], span.offset + (uint32_t)start,
                           (uint32_t)MIN(length, span.length - start));
}

static Status append_nulls(Call *call, Builder *target, int64_t count)
{
    if (count <= 0) return STATUS_OK;
    const Vector *null = vector_of_nulls(target->vector.type, 1, call->scratch, call->error);
    NEED(null);
    return append_copies(call, target, null, 0, count);
}

/* The element is the last argument. Without one for the index, the variant is that. */
LIST_KERNEL(insert)
{
    const uint32_t last = call->argument_count - 1;
    if (call_is_null(call, 0, row) || (last == 2 && call_is_null(call, 1, row))) {
        return return_null(call, row);
    }
    const Span span = call_span(call, 0, row);
    const int64_t index = last == 2 ? call_integer(call, 1, row) : call->variant;
    if (index == 0) return refuse_index_of_zero(call);
    TRY(check_list_length(call, MAX(index, -index)));
    const int64_t place = index > 0 ? index - 1 : span.length + 1 + index;
    const uint32_t before = (uint32_t)MIN(MAX(place, 0), span.length);
    TRY(append_elements(call, children[0], span.offset, before));
    TRY(append_nulls(call, children[0], place - span.length));
    TRY(builder_append_range(children[0], call->arguments[last], row, 1, call->error));
    TRY(append_nulls(call, children[0], -place));
    return append_elements(call, children[0], span.offset + before, span.length - before);
}

static const Expr *resolve_insert(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr **list = &call->arguments[0], **element = &call->arguments[call->count - 1];
    const Type *type = tightest_element(call, child_type(*list, 0), (*element)->type);
    *list = expr_coerce(context, *list, type_array(type, context->arena, context->error));
    *element = expr_coerce(context, *element, type);
    return resolved_array(call, type);
}

LIST_KERNEL(repeat)
{
    if (call_is_null(call, 1, row)) return return_null(call, row);
    TRY(check_list_length(call, call_integer(call, 1, row)));
    return append_copies(call, children[0], call->arguments[0], row, call_integer(call, 1, row));
}

static const Expr *resolve_repeat(Resolution *call)
{
    return resolved_array(call, call->arguments[0]->type);
}

LIST_KERNEL(compact)
{
    const Span span = call_span(call, 0, row);
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        if (vector_is_null(call_child(call, 0, 0), at)) continue;
        TRY(append_elements(call, children[0], at, 1));
    }
    return STATUS_OK;
}

LIST_KERNEL(flatten)
{
    const Span span = call_span(call, 0, row);
    const Vector *arrays = call_child(call, 0, 0);
    if (arrays->nulls && memchr(arrays->nulls + span.offset, 1, span.length)) {
        return return_null(call, row);
    }
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        const Span inner = ((const Span *)arrays->values)[at];
        TRY(builder_append_range(children[0], arrays->children[0], inner.offset, inner.length,
                                 call->error));
    }
    return STATUS_OK;
}

static const Expr *resolve_flatten(Resolution *call)
{
    const Type *inner = child_type(call->arguments[0], 0);
    return inner->id == TYPE_ARRAY ? resolved(call, inner) : refuse_types(call);
}

static Status zip(Call *call)
{
    Vector *structs =
        vector_create(call->result->type->fields[0].type, 0, call->scratch, call->error);
    NEED(call->result->children[0] = structs);
    TRY(align_arrays(call, call->argument_count, structs->children));
    if (call->argument_count) structs->count = structs->children[0]->count;
    return STATUS_OK;
}

static const Expr *resolve_zip(Resolution *call)
{
    ExprContext *context = call->context;
    Field *fields = ARENA_NEW(context->arena, Field, call->count, context->error);
    if (!fields) return NULL;
    for (uint32_t i = 0; i < call->count; i++) {
        const char *name = implied_name(call->arguments[i]);
        if (!name && !(name = arena_printf(context->arena, context->error, "%u", i))) return NULL;
        fields[i] = (Field){name, child_type(call->arguments[i], 0)};
    }
    return resolved_array(
        call, type_nested(TYPE_STRUCT, fields, call->count, context->arena, context->error));
}

/* Arrays as sets */

enum { EITHER, BOTH, ONLY_FIRST };

static Status combine(Call *call)
{
    const Vector *elements = with_positive_zeros(call, join_lists(call, call->argument_count, 0));
    const uint32_t *firsts = find_firsts(call, elements);
    NEED(firsts);
    uint8_t *kept = ARENA_NEW(call->scratch, uint8_t, elements->count, call->error);
    NEED(kept);
    for (uint32_t row = 0; row < call->count; row++) {
        const Span span = ((const Span *)call->result->values)[row];
        const uint32_t second = span.offset + call_span(call, 0, row).length;
        for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
            if (at < second || call->variant == EITHER) {
                kept[at] = firsts[at] == at && call->variant != BOTH;
            } else if (firsts[at] < second) {
                kept[firsts[at]] = call->variant == BOTH;
            }
        }
    }
    return return_kept(call, &elements, kept);
}

static Status unify_arrays(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr **arrays = call->arguments;
    const Type *element =
        tightest_element(call, child_type(arrays[0], 0), child_type(arrays[1], 0));
    const Type *type = type_array(element, context->arena, context->error);
    NEED(type);
    if (!type_is_ordered(type)) NEED(refuse_types(call));
    for (int i = 0; i < 2; i++)
        NEED(arrays[i] = expr_coerce(context, arrays[i], type));
    return STATUS_OK;
}

static const Expr *resolve_sets(Resolution *call)
{
    TRY_OR_NULL(unify_arrays(call));
    return resolved(call, usage_result(&call->function->usage, call->arguments));
}

static bool has_null(const Vector *elements, Span span)
{
    return elements->nulls && memchr(elements->nulls + span.offset, 1, span.length);
}

static Status overlap(Call *call)
{
    Call intersection = *call;
    intersection.variant = BOTH;
    TRY(call_run(&intersection, call_type(call, 0), combine));
    for (uint32_t row = 0; row < call->count; row++) {
        const Span shared = ((const Span *)intersection.result->values)[row];
        const bool found = shared.length > has_null(intersection.result->children[0], shared);
        const Span left = call_span(call, 0, row), right = call_span(call, 1, row);
        const bool unknown =
            !found && left.length && right.length &&
            (has_null(call_child(call, 0, 0), left) || has_null(call_child(call, 1, 0), right));
        TRY(unknown ? return_null(call, row) : return_integer(call, row, found));
    }
    return STATUS_OK;
}

/* Summaries */

/* The variant is 1 if the greater wins, and -1 if the lesser does. */
static Status locate_extreme(Call *call, uint32_t row, uint32_t *found)
{
    const Span span = call_span(call, 0, row);
    const Vector *elements = call_child(call, 0, 0);
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        if (vector_is_null(elements, at)) continue;
        if (*found == NO_ELEMENT ||
            call->variant * vector_compare_rows(elements, at, elements, *found) > 0) {
            *found = at;
        }
    }
    return STATUS_OK;
}

static Status extreme(Call *call)
{
    return return_located(call, locate_extreme);
}

static const Expr *resolve_extreme(Resolution *call)
{
    const Type *element = child_type(call->arguments[0], 0);
    return type_is_ordered(element) ? resolved(call, element) : refuse_types(call);
}

ROW_KERNEL(join)
{
    const Span span = call_span(call, 0, row);
    const Vector *elements = call_child(call, 0, 0);
    bool is_first = true;
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        const bool is_null = vector_is_null(elements, at);
        if (is_null && call->argument_count < 3) continue;
        if (!is_first) buffer_append_text(call->text, call_text(call, 1, row));
        buffer_append_text(call->text,
                           is_null ? call_text(call, 2, row) : vector_text(elements, at));
        is_first = false;
    }
    return return_written(call, row);
}

static const Expr *resolve_join(Resolution *call)
{
    ExprContext *context = call->context;
    const Type *string = type_of(TYPE_STRING);
    if (type_is_nested(child_type(call->arguments[0], 0))) return refuse_types(call);
    call->arguments[0] = expr_coerce(context, call->arguments[0],
                                     type_array(string, context->arena, context->error));
    return resolved(call, string);
}

/* clang-format off */
const ScalarFunction array_functions[] = {
    {{"reverse", "list array", "same", "The elements backward."}, reverse, SAFE},
    {{"sort_array", "list array, ascending boolean?", "same", "Sorted, with NULL as the least."},
     sort, SAFE, resolve_ordered},
    {{"array_sort", "list array", "same", "Sorted, with NULLs last."},
     sort, SAFE, resolve_ordered, true},
    {{"shuffle", "list array, seed integral?", "same", "The elements in a random order."},
     shuffle, SAFE | VOLATILE},
    {{"slice", "list array, start int, length int", "same", "A part, counted from 1 or from -1."},
     slice},
    {{"array_append", "list array, element any", "array", "With one more element at the end."},
     insert, TAKES_NULLS | SAFE, resolve_insert, -1},
    {{"array_prepend", "list array, element any", "array", "With one more element at the start."},
     insert, TAKES_NULLS | SAFE, resolve_insert, 1},
    {{"array_insert", "list array, index int, element any", "array",
      "With one more element at that place, from 1 or from -1. NULLs fill a gap."},
     insert, TAKES_NULLS, resolve_insert},
    {{"array_repeat", "element any, count int", "array", "So many copies."},
     repeat, TAKES_NULLS, resolve_repeat},
    {{"array_compact", "list array", "same", "Without its NULLs."}, compact, SAFE},
    {{"flatten", "lists array", "array", "The arrays of an array, joined."},
     flatten, SAFE, resolve_flatten},
    {{"arrays_zip", "list array...?", "array", "A struct for each position in the arrays."},
     zip, SAFE, resolve_zip},
    {{"array_distinct", "list array", "same", "The first of each value."},
     combine, SAFE, resolve_ordered, EITHER},
    {{"array_union", "left array, right array", "same", "The distinct elements of either."},
     combine, SAFE, resolve_sets, EITHER},
    {{"array_intersect", "left array, right array", "same", "The distinct elements of both."},
     combine, SAFE, resolve_sets, BOTH},
    {{"array_except", "left array, right array", "same",
      "The distinct elements of just the first."}, combine, SAFE, resolve_sets, ONLY_FIRST},
    {{"arrays_overlap", "left array, right array", "boolean", "Whether they share an element."},
     overlap, SAFE, resolve_sets},
    {{"array_min", "list array", "element", "The least element that is not NULL."},
     extreme, SAFE, resolve_extreme, -1},
    {{"array_max", "list array", "element", "The greatest element that is not NULL."},
     extreme, SAFE, resolve_extreme, 1},
    {{"array_join", "list array, separator string, for_null string?", "string",
      "The elements as one text. NULLs are left out, unless something stands for them."},
     join, SAFE, resolve_join},
    {{0}},
};
/* clang-format on */
