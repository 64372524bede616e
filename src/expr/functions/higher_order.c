/* higher_order.c: the functions that take lambdas.
 *
 * Each applies its lambda to the elements of all rows of the batch at once, and to no others. */
#include "expr/coercion.h"
#include "expr/functions/nested.h"
#include "expr/lambda.h"

#include <stdlib.h>

/* Makes the result NULL wherever one of the first `count` arguments is. */
static Status pass_nulls(Call *call, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t row = 0; row < call->count; row++) {
            if (call_is_null(call, i, row)) TRY(return_null(call, row));
        }
    }
    return STATUS_OK;
}

/* For each element of the result's spans, its row. */
static uint32_t *rows_of_elements(Call *call, uint32_t count)
{
    uint32_t *rows = ARENA_ARRAY(call->scratch, uint32_t, count, call->error);
    const Span *spans = call->result->values;
    for (uint32_t row = 0; rows && row < call->count; row++) {
        for (uint32_t i = 0; i < spans[row].length; i++)
            rows[spans[row].offset + i] = row;
    }
    return rows;
}

/* The variables are a map's keys and values, or an array's elements and their indexes. */
static Status apply_to_elements(Call *call, Applications *each, const Vector **results)
{
    TRY(pass_nulls(call, 1));
    *each = (Applications){0};
    const uint32_t *elements = call_live_elements(call, 0, &each->count);
    NEED(elements);
    NEED(each->rows = rows_of_elements(call, each->count));
    for (uint32_t i = 0; i < call_type(call, 0)->field_count; i++) {
        NEED(each->variables[i] = vector_gather(call_child(call, 0, i), elements, each->count,
                                                call->scratch, call->error));
    }
    if (!each->variables[1]) {
        Vector *indexes = vector_create(type_of(TYPE_INT), each->count, call->scratch, call->error);
        NEED(each->variables[1] = indexes);
        const Span *spans = call->result->values;
        for (uint32_t i = 0; i < each->count; i++) {
            ((uint32_t *)indexes->values)[i] = i - spans[each->rows[i]].offset;
        }
    }
    NEED(*results = lambda_apply(call, 0, each, call->scratch));
    return STATUS_OK;
}

static Status open_over_elements(Resolution *call, bool has_index, OpenLambda *lambda)
{
    const Type *list = call->arguments[0]->type;
    const bool is_map = list->id == TYPE_MAP;
    const Type *types[] = {list->fields[0].type, is_map ? list->fields[1].type : type_of(TYPE_INT)};
    return lambda_open(call, 1, types, 1 + is_map, 1 + (is_map || has_index), lambda);
}

static Status require_result(Resolution *call, OpenLambda *lambda, const Type *type)
{
    if (lambda->body->type->id != TYPE_VOID && lambda->body->type->id != type->id) {
        return FAIL(call->context->error, ERROR_DATATYPE_MISMATCH,
                    "the lambda of %s must give %s, but it gives %s", call->name,
                    type_name(type).text, type_name(lambda->body->type).text);
    }
    NEED(lambda->body = expr_coerce(call->context, lambda->body, type));
    return STATUS_OK;
}

/* The variant is the child that the lambda replaces. */
static Status transform(Call *call)
{
    Applications each;
    const Vector *results;
    TRY(apply_to_elements(call, &each, &results));
    const Type *type = call->result->type;
    for (uint32_t i = 0; i < type->field_count; i++) {
        call->result->children[i] = (int)i == call->variant ? results : each.variables[i];
    }
    return type->id == TYPE_MAP && call->variant == 0 ? check_map_keys(call) : STATUS_OK;
}

static const Expr *resolve_transform(Resolution *call)
{
    ExprContext *context = call->context;
    OpenLambda lambda;
    TRY_OR_NULL(open_over_elements(call, true, &lambda));
    const Expr *list = call->arguments[0];
    const Type *result = lambda.body->type;
    if (list->type->id == TYPE_ARRAY) {
        result = type_array(result, context->arena, context->error);
    } else if (call->function->variant == 0) {
        result = checked_map_type(context, result, child_type(list, 1));
    } else {
        result = checked_map_type(context, child_type(list, 0), result);
    }
    return resolved_with_lambdas(call, &lambda, 1, result);
}

static Status filter(Call *call)
{
    Applications each;
    const Vector *truth;
    TRY(apply_to_elements(call, &each, &truth));
    uint8_t *kept = arena_copy(call->scratch, truth->values, each.count, call->error);
    NEED(kept);
    for (uint32_t i = 0; truth->nulls && i < each.count; i++)
        kept[i] &= !truth->nulls[i];
    return return_kept(call, each.variables, kept);
}

static const Expr *resolve_filter(Resolution *call)
{
    OpenLambda lambda;
    TRY_OR_NULL(open_over_elements(call, true, &lambda));
    TRY_OR_NULL(require_result(call, &lambda, type_of(TYPE_BOOLEAN)));
    return resolved_with_lambdas(call, &lambda, 1, call->arguments[0]->type);
}

/* The variant is the answer that one element decides: true for exists, false for forall. */
static Status note_truth(Call *call, const Applications *each, const Vector *truth,
                         uint8_t *unknown)
{
    for (uint32_t i = 0; i < each->count; i++) {
        if (vector_is_null(truth, i)) {
            unknown[each->rows[i]] = 1;
        } else if (((const int8_t *)truth->values)[i] == call->variant) {
            TRY(return_integer(call, each->rows[i], call->variant));
        }
    }
    return STATUS_OK;
}

/* No element after the one that decides may raise an error. So if the lambda can fail, each round
 * takes just the next element of the rows that are still open. */
static Status quantify(Call *call)
{
    int8_t *answers = memset(call->result->values, !call->variant, call->count);
    const uint32_t stride = call->flags & SAFE ? UINT32_MAX : 1;
    uint8_t *unknown = ARENA_NEW(call->scratch, uint8_t, call->count, call->error);
    uint32_t *open = ARENA_ARRAY(call->scratch, uint32_t, call->count, call->error);
    Arena *round = arena_child(call->scratch, call->error);
    NEED(unknown && open && round);
    uint32_t open_count = 0;
    for (uint32_t row = 0; row < call->count; row++) {
        unknown[row] = call_is_null(call, 0, row);
        if (!unknown[row] && call_span(call, 0, row).length) open[open_count++] = row;
    }
    for (uint64_t start = 0; open_count; start += stride) {
        arena_reset(round);
        LIST(uint32_t) rows = {0}, elements = {0};
        for (uint32_t i = 0; i < open_count; i++) {
            const Span span = call_span(call, 0, open[i]);
            for (uint32_t at = (uint32_t)start; at < MIN(start + stride, span.length); at++) {
                TRY(LIST_APPEND(round, call->error, &rows, open[i]));
                TRY(LIST_APPEND(round, call->error, &elements, span.offset + at));
            }
        }
        Applications each = {rows.count, rows.items};
        NEED(each.variables[0] = vector_gather(call_child(call, 0, 0), elements.items, rows.count,
                                               round, call->error));
        const Vector *truth = lambda_apply(call, 0, &each, round);
        NEED(truth);
        TRY(note_truth(call, &each, truth, unknown));
        uint32_t kept = 0;
        for (uint32_t i = 0; i < open_count; i++) {
            const bool has_more = start + stride < call_span(call, 0, open[i]).length;
            if (has_more && answers[open[i]] != call->variant) open[kept++] = open[i];
        }
        open_count = kept;
    }
    for (uint32_t row = 0; row < call->count; row++) {
        if (unknown[row] && answers[row] != call->variant) TRY(return_null(call, row));
    }
    return STATUS_OK;
}

static const Expr *resolve_quantifier(Resolution *call)
{
    OpenLambda lambda;
    TRY_OR_NULL(open_over_elements(call, false, &lambda));
    TRY_OR_NULL(require_result(call, &lambda, type_of(TYPE_BOOLEAN)));
    return resolved_with_lambdas(call, &lambda, 1, type_of(TYPE_BOOLEAN));
}

/* Folding */

static int compare_lengths(const void *left, const void *right, void *call)
{
    const uint32_t first = call_span(call, 0, *(const uint32_t *)left).length;
    const uint32_t second = call_span(call, 0, *(const uint32_t *)right).length;
    return (first > second) - (first < second);
}

/* Round n merges element n of every row that has one. `rows` go from the shortest array to the
 * longest, so they end in that order. Two arenas take turns, to forget all but the latest sums. */
static Status fold_rounds(Call *call, const uint32_t *rows, uint32_t count, Builder *totals)
{
    Error *error = call->error;
    Arena *turns[] = {arena_child(call->scratch, error), arena_child(call->scratch, error)};
    uint32_t *elements = ARENA_ARRAY(call->scratch, uint32_t, count, error);
    const Vector *sums = vector_gather(call->arguments[1], rows, count, call->scratch, error);
    NEED(turns[0] && turns[1] && elements && sums);
    for (uint32_t round = 0;; round++) {
        uint32_t ended = 0;
        while (ended < count && call_span(call, 0, rows[ended]).length == round)
            ended++;
        TRY(builder_append_range(totals, sums, 0, ended, error));
        rows += ended;
        count -= ended;
        if (count == 0) return STATUS_OK;

        Arena *arena = turns[round % 2];
        arena_reset(arena);
        for (uint32_t i = 0; i < count; i++)
            elements[i] = call_span(call, 0, rows[i]).offset + round;
        Applications each = {count, rows};
        NEED(each.variables[0] = vector_slice(sums, ended, count, arena, error));
        NEED(each.variables[1] =
                 vector_gather(call_child(call, 0, 0), elements, count, arena, error));
        NEED(sums = vector_copy(lambda_apply(call, 0, &each, arena), arena, error));
    }
}

static Status fold(Call *call)
{
    uint32_t *rows = ARENA_ARRAY(call->scratch, uint32_t, call->count, call->error);
    uint32_t *picks = ARENA_ARRAY(call->scratch, uint32_t, call->count, call->error);
    Builder *totals = builder_create(call_type(call, 1), call->count, call->scratch, call->error);
    NEED(rows && picks && totals);
    uint32_t count = 0;
    for (uint32_t row = 0; row < call->count; row++) {
        picks[row] = NO_ELEMENT;
        if (!call_is_null(call, 0, row)) rows[count++] = row;
    }
    qsort_r(rows, count, sizeof *rows, compare_lengths, call);
    TRY(fold_rounds(call, rows, count, totals));
    const Vector *results = &totals->vector;
    if (call->expr->lambdas->count > 1) {
        NEED(results =
                 lambda_apply(call, 1, &(Applications){count, rows, {results}}, call->scratch));
    }
    for (uint32_t i = 0; i < count; i++)
        picks[rows[i]] = i;
    return return_vector(call, gather_or_null(call, results, picks, call->count));
}

/* Whether the types differ in nothing but the names of fields. */
static bool same_structure(const Type *left, const Type *right)
{
    if (!type_is_nested(left)) return type_equal(left, right);
    if (left->id != right->id || left->field_count != right->field_count) return false;
    for (uint32_t i = 0; i < left->field_count; i++) {
        if (!same_structure(left->fields[i].type, right->fields[i].type)) return false;
    }
    return true;
}

static const Expr *resolve_fold(Resolution *call)
{
    const Type *types[] = {call->arguments[1]->type, child_type(call->arguments[0], 0)};
    OpenLambda lambdas[CALL_MAX_LAMBDAS];
    TRY_OR_NULL(lambda_open(call, 2, types, 2, 2, &lambdas[0]));
    if (!same_structure(lambdas[0].body->type, types[0])) {
        return REFUSE(call->context, ERROR_DATATYPE_MISMATCH,
                      "the lambda of %s gives %s, but the start is %s; cast one to the other",
                      call->name, type_name(lambdas[0].body->type).text, type_name(types[0]).text);
    }
    if (!(lambdas[0].body = expr_coerce(call->context, lambdas[0].body, types[0]))) return NULL;
    const uint32_t count = call->count - 2;
    if (count > 1) TRY_OR_NULL(lambda_open(call, 3, types, 1, 1, &lambdas[1]));
    return resolved_with_lambdas(call, lambdas, count, lambdas[count - 1].body->type);
}

/* Zipping */

static Status zip_with(Call *call)
{
    TRY(pass_nulls(call, 2));
    Applications each = {0};
    TRY(align_arrays(call, 2, each.variables));
    each.count = each.variables[0]->count;
    NEED(each.rows = rows_of_elements(call, each.count));
    NEED(call->result->children[0] = lambda_apply(call, 0, &each, call->scratch));
    return STATUS_OK;
}

static const Expr *resolve_zip_with(Resolution *call)
{
    const Type *types[] = {child_type(call->arguments[0], 0), child_type(call->arguments[1], 0)};
    OpenLambda lambda;
    TRY_OR_NULL(lambda_open(call, 2, types, 2, 2, &lambda));
    return resolved_with_lambdas(
        call, &lambda, 1,
        type_array(lambda.body->type, call->context->arena, call->context->error));
}

static Status map_zip_with(Call *call)
{
    TRY(pass_nulls(call, 2));
    const Vector *keys = join_lists(call, 2, 0);
    uint32_t *firsts = find_firsts(call, keys);
    NEED(firsts);
    uint32_t *picks[3]; /* Of the keys, and of the values of each map. */
    for (size_t i = 0; i < COUNT_OF(picks); i++) {
        NEED(picks[i] = ARENA_ARRAY(call->scratch, uint32_t, keys->count, call->error));
        memset(picks[i], 0xff, keys->count * sizeof *picks[i]);
    }
    Applications each = {0};
    Span *spans = call->result->values;
    for (uint32_t row = 0; row < call->count; row++) {
        const uint32_t start = each.count;
        uint32_t at = spans[row].offset;
        for (uint32_t side = 0; side < 2 && spans[row].length; side++) {
            const Span entries = call_span(call, side, row);
            for (uint32_t i = 0; i < entries.length; i++, at++) {
                /* Behind `at`, `firsts` holds the places in the result instead. */
                if (firsts[at] == at) picks[0][each.count] = at;
                firsts[at] = firsts[at] == at ? each.count++ : firsts[firsts[at]];
                picks[1 + side][firsts[at]] = entries.offset + i;
            }
        }
        spans[row] = (Span){start, each.count - start};
    }
    for (uint32_t i = 0; i < COUNT_OF(picks); i++) {
        const Vector *source = i ? call_child(call, i - 1, 1) : keys;
        NEED(each.variables[i] = gather_or_null(call, source, picks[i], each.count));
    }
    NEED(each.rows = rows_of_elements(call, each.count));
    call->result->children[0] = each.variables[0];
    NEED(call->result->children[1] = lambda_apply(call, 0, &each, call->scratch));
    return STATUS_OK;
}

static const Expr *resolve_map_zip_with(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr **maps = call->arguments;
    const Type *key = common_element(call, child_type(maps[0], 0), child_type(maps[1], 0));
    if (!key) return NULL;
    const Type *types[] = {key, child_type(maps[0], 1), child_type(maps[1], 1)};
    for (int i = 0; i < 2; i++) {
        maps[i] = expr_coerce(context, maps[i], checked_map_type(context, key, types[1 + i]));
        if (!maps[i]) return NULL;
    }
    OpenLambda lambda;
    TRY_OR_NULL(lambda_open(call, 2, types, 3, 3, &lambda));
    return resolved_with_lambdas(call, &lambda, 1,
                                 checked_map_type(context, key, lambda.body->type));
}

/* Sorting: a merge sort, in which all merges of all rows take each step together. */

typedef struct {
    uint32_t row;
    uint32_t left, middle, right, end; /* What remains is left to middle, and right to end. */
    uint32_t target;
} Merge;

static Status compare_heads(Call *call, const Merge *merges, uint32_t count,
                            const uint32_t *elements, Arena *arena, const int32_t **orders)
{
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, 3 * (size_t)count, call->error);
    NEED(rows);
    uint32_t *heads[] = {rows + count, rows + 2 * (size_t)count};
    for (uint32_t i = 0; i < count; i++) {
        rows[i] = merges[i].row;
        heads[0][i] = elements[merges[i].right];
        heads[1][i] = elements[merges[i].left];
    }
    Applications each = {count, rows};
    for (int i = 0; i < 2; i++) {
        NEED(each.variables[i] =
                 vector_gather(call_child(call, 0, 0), heads[i], count, arena, call->error));
    }
    const Vector *result = lambda_apply(call, 0, &each, arena);
    NEED(result);
    if (result->nulls && memchr(result->nulls, 1, count)) {
        return FAIL(call->error, ERROR_COMPARATOR_RETURNS_NULL,
                    "the lambda of array_sort gave NULL, which is no order");
    }
    *orders = result->values;
    return STATUS_OK;
}

static Status run_merges(Call *call, Merge *merges, uint32_t count, const uint32_t *from,
                         uint32_t *to, Arena *arena)
{
    while (count) {
        arena_reset(arena);
        const int32_t *orders;
        TRY(compare_heads(call, merges, count, from, arena, &orders));
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++) {
            Merge merge = merges[i];
            to[merge.target++] = from[orders[i] < 0 ? merge.right++ : merge.left++];
            if (merge.left < merge.middle && merge.right < merge.end) {
                merges[kept++] = merge;
            } else {
                const uint32_t rest = merge.left < merge.middle ? merge.left : merge.right;
                memcpy(to + merge.target, from + rest, (merge.end - merge.target) * sizeof *to);
            }
        }
        count = kept;
    }
    return STATUS_OK;
}

static Status sort_with(Call *call)
{
    TRY(pass_nulls(call, 1));
    uint32_t total;
    uint32_t *elements = call_live_elements(call, 0, &total);
    NEED(elements);
    uint32_t *before = ARENA_ARRAY(call->scratch, uint32_t, total, call->error);
    Merge *merges = ARENA_ARRAY(call->scratch, Merge, total / 2, call->error);
    Arena *arena = arena_child(call->scratch, call->error);
    NEED(before && merges && arena);
    const Span *spans = call->result->values;
    for (uint64_t width = 1;; width *= 2) {
        uint32_t count = 0;
        for (uint32_t row = 0; row < call->count; row++) {
            const uint64_t end = spans[row].offset + spans[row].length;
            for (uint64_t at = spans[row].offset; at + width < end; at += 2 * width) {
                const uint32_t left = (uint32_t)at, right = (uint32_t)(at + width);
                merges[count++] =
                    (Merge){row, left, right, right, (uint32_t)MIN(right + width, end), left};
            }
        }
        if (count == 0) break;
        memcpy(before, elements, total * sizeof *before);
        TRY(run_merges(call, merges, count, before, elements, arena));
    }
    NEED(call->result->children[0] =
             vector_gather(call_child(call, 0, 0), elements, total, call->scratch, call->error));
    return STATUS_OK;
}

static const Expr *resolve_sort_with(Resolution *call)
{
    const Type *element = child_type(call->arguments[0], 0);
    OpenLambda lambda;
    TRY_OR_NULL(lambda_open(call, 1, (const Type *[]){element, element}, 2, 2, &lambda));
    if (lambda.body->type->id == TYPE_VOID) return refuse_types(call);
    TRY_OR_NULL(require_result(call, &lambda, type_of(TYPE_INT)));
    return resolved_with_lambdas(call, &lambda, 1, call->arguments[0]->type);
}

/* SAFE here speaks of the function alone. A lambda that can fail takes it away. */
/* clang-format off */
const ScalarFunction higher_order_functions[] = {
    {{"transform", "list array, function lambda", "array",
      "What `x -> ...` or `(x, index) -> ...` gives for each element."},
     transform, TAKES_NULLS | SAFE, resolve_transform},
    {{"transform_keys", "entries map, function lambda", "map",
      "With the keys that `(key, value) -> ...` gives."},
     transform, TAKES_NULLS, resolve_transform, 0},
    {{"transform_values", "entries map, function lambda", "map",
      "With the values that `(key, value) -> ...` gives."},
     transform, TAKES_NULLS | SAFE, resolve_transform, 1},
    {{"filter", "list array, condition lambda", "same",
      "The elements for which `x -> ...` or `(x, index) -> ...` is true."},
     filter, TAKES_NULLS | SAFE, resolve_filter},
    {{"map_filter", "entries map, condition lambda", "same",
      "The entries for which `(key, value) -> ...` is true."},
     filter, TAKES_NULLS | SAFE, resolve_filter},
    {{"exists", "list array, condition lambda", "boolean", "Whether it is true for any element."},
     quantify, TAKES_NULLS | SAFE, resolve_quantifier, true},
    {{"forall", "list array, condition lambda", "boolean", "Whether it is true for all elements."},
     quantify, TAKES_NULLS | SAFE, resolve_quantifier, false},
    {{"aggregate reduce", "list array, start any, merge lambda, finish lambda?", "value",
      "Folds the elements into the start with `(total, x) -> ...`."},
     fold, TAKES_NULLS | SAFE, resolve_fold},
    {{"zip_with", "left array, right array, function lambda", "array",
      "What `(x, y) -> ...` gives for each position; NULLs pad the shorter array."},
     zip_with, TAKES_NULLS | SAFE, resolve_zip_with},
    {{"map_zip_with", "left map, right map, function lambda", "map",
      "What `(key, x, y) -> ...` gives for each key of either map."},
     map_zip_with, TAKES_NULLS | SAFE, resolve_map_zip_with},
    {{"array_sort", "list array, comparator lambda", "same",
      "Sorted by `(x, y) -> ...`, which is negative if x comes first."},
     sort_with, TAKES_NULLS, resolve_sort_with},
    {{0}},
};
/* clang-format on */
