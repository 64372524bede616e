/* lists.c: what kernels that give arrays and maps share; see nested.h. */
#include "expr/coercion.h"
#include "expr/functions/nested.h"

#include <stdlib.h>

Status call_each_list(Call *call, ListFiller fill)
{
    Builder *list = builder_create(call->result->type, call->count, call->scratch, call->error);
    NEED(list);
    for (uint32_t i = 0; i < call->result->type->field_count; i++) {
        list->children[i]->borrows_strings = true;
    }
    for (uint32_t row = 0; row < call->count; row++) {
        if (!vector_is_null(call->result, row)) TRY(fill(call, row, list->children));
        TRY(builder_close_row(list, call->error));
    }
    return return_vector(call, &list->vector);
}

Status check_list_length(Call *call, Int128 length)
{
    if (length <= LIST_MAX_LENGTH) return STATUS_OK;
    return FAIL(call->error, ERROR_COLLECTION_SIZE_LIMIT_EXCEEDED,
                "an array cannot have more than %d elements", LIST_MAX_LENGTH);
}

const Vector *gather_or_null(Call *call, const Vector *source, uint32_t *rows, uint32_t count)
{
    if (source->count == 0) return vector_of_nulls(source->type, count, call->scratch, call->error);
    uint8_t *nulls = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (rows[i] != NO_ELEMENT) continue;
        if (!nulls && !(nulls = ARENA_NEW(call->scratch, uint8_t, count, call->error))) return NULL;
        nulls[i] = 1;
        rows[i] = 0;
    }
    return vector_mask(vector_gather(source, rows, count, call->scratch, call->error), nulls,
                       call->scratch, call->error);
}

const Vector *join_lists(Call *call, uint32_t count, uint32_t child)
{
    Builder *joined = builder_create(call_type(call, 0)->fields[child].type, call->count,
                                     call->scratch, call->error);
    if (!joined) return NULL;
    joined->borrows_strings = true;
    Span *spans = call->result->values;
    for (uint32_t row = 0; row < call->count; row++) {
        const uint32_t start = joined->vector.count;
        for (uint32_t i = 0; i < count && !vector_is_null(call->result, row); i++) {
            const Span span = call_span(call, i, row);
            TRY_OR_NULL(builder_append_range(joined, call_child(call, i, child), span.offset,
                                             span.length, call->error));
        }
        spans[row] = (Span){start, joined->vector.count - start};
    }
    return &joined->vector;
}

Status align_arrays(Call *call, uint32_t count, const Vector **out)
{
    Span *spans = call->result->values;
    uint64_t total = 0;
    for (uint32_t row = 0; row < call->count; row++) {
        spans[row] = (Span){(uint32_t)total, 0};
        for (uint32_t i = 0; i < count && !vector_is_null(call->result, row); i++) {
            spans[row].length = MAX(spans[row].length, call_span(call, i, row).length);
        }
        total += spans[row].length;
    }
    TRY(check_list_length(call, total));
    uint32_t *picks = ARENA_ARRAY(call->scratch, uint32_t, total, call->error);
    NEED(picks);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t row = 0; row < call->count; row++) {
            const Span own = call_span(call, i, row);
            for (uint32_t at = 0; at < spans[row].length; at++) {
                picks[spans[row].offset + at] = at < own.length ? own.offset + at : NO_ELEMENT;
            }
        }
        NEED(out[i] = gather_or_null(call, call_child(call, i, 0), picks, (uint32_t)total));
    }
    return STATUS_OK;
}

static int compare_then_place(const void *left, const void *right, void *elements)
{
    const uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const int order = vector_compare_rows(elements, first, elements, second);
    return order ? order : (first > second) - (first < second);
}

uint32_t *find_firsts(Call *call, const Vector *elements)
{
    if (!elements) return NULL;
    uint32_t *firsts = ARENA_ARRAY(call->scratch, uint32_t, elements->count, call->error);
    uint32_t *sorted = ARENA_ARRAY(call->scratch, uint32_t, elements->count, call->error);
    if (!firsts || !sorted) return NULL;
    const Span *spans = call->result->values;
    for (uint32_t row = 0; row < call->count; row++) {
        const Span span = spans[row];
        for (uint32_t i = 0; i < span.length; i++)
            sorted[i] = span.offset + i;
        qsort_r(sorted, span.length, sizeof *sorted, compare_then_place, (void *)elements);
        for (uint32_t i = 0; i < span.length; i++) {
            const bool repeats =
                i && vector_compare_rows(elements, sorted[i - 1], elements, sorted[i]) == 0;
            firsts[sorted[i]] = repeats ? firsts[sorted[i - 1]] : sorted[i];
        }
    }
    return firsts;
}

Status return_kept(Call *call, const Vector *const *children, const uint8_t *kept)
{
    uint32_t *picks = ARENA_ARRAY(call->scratch, uint32_t, children[0]->count, call->error);
    NEED(picks);
    Span *spans = call->result->values;
    uint32_t count = 0;
    for (uint32_t row = 0; row < call->count; row++) {
        const uint32_t start = count;
        for (uint32_t at = spans[row].offset; at < spans[row].offset + spans[row].length; at++) {
            picks[count] = at;
            count += kept[at];
        }
        spans[row] = (Span){start, count - start};
    }
    for (uint32_t i = 0; i < call->result->type->field_count; i++) {
        NEED(call->result->children[i] =
                 vector_gather(children[i], picks, count, call->scratch, call->error));
    }
    return STATUS_OK;
}

const Vector *with_positive_zeros(Call *call, const Vector *values)
{
    if (!values) return NULL;
    const Type *type = values->type;
    if (type->id != TYPE_FLOAT && type->id != TYPE_DOUBLE && !type->field_count) return values;
    Vector *result = vector_create(type, values->count, call->scratch, call->error);
    if (!result) return NULL;
    result->nulls = values->nulls;
    if (type->field_count) result->values = values->values;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!(result->children[i] = with_positive_zeros(call, values->children[i]))) return NULL;
    }
    /* -0.0 + 0.0 is 0.0, and any other number stays as it is. */
    for (uint32_t row = 0; type->id == TYPE_FLOAT && row < values->count; row++)
        ((float *)result->values)[row] = ((const float *)values->values)[row] + 0.0F;
    for (uint32_t row = 0; type->id == TYPE_DOUBLE && row < values->count; row++)
        ((double *)result->values)[row] = ((const double *)values->values)[row] + 0.0;
    return result;
}

Status check_map_keys(Call *call)
{
    const Vector *keys = call->result->children[0];
    const uint32_t *firsts = find_firsts(call, keys);
    NEED(firsts);
    for (uint32_t i = 0; i < keys->count; i++) {
        if (vector_is_null(keys, i)) {
            return FAIL(call->error, ERROR_NULL_MAP_KEY, "the key of a map cannot be NULL");
        }
        if (firsts[i] == i) continue;
        const Call of_keys = {.arguments = &keys, .runtime = call->runtime};
        return FAIL(call->error, ERROR_DUPLICATED_MAP_KEY, "a map has the key %s twice",
                    call_show(&of_keys, 0, i).text);
    }
    return STATUS_OK;
}

const Type *checked_map_type(ExprContext *context, const Type *key, const Type *value)
{
    if (!key || type_is_ordered(key)) return type_map(key, value, context->arena, context->error);
    return REFUSE(context, ERROR_DATATYPE_MISMATCH, "the keys of a map cannot be of type %s",
                  type_name(key).text);
}

/* Whether one has a string where the other has something else. */
static bool mixes_strings(const Type *left, const Type *right)
{
    if (left->id == TYPE_VOID || right->id == TYPE_VOID) return false;
    for (uint32_t i = 0; i < MIN(left->field_count, right->field_count); i++) {
        if (mixes_strings(left->fields[i].type, right->fields[i].type)) return true;
    }
    return (left->id == TYPE_STRING) != (right->id == TYPE_STRING);
}

/* Whether a decimal in `type` is of another type in `common`. */
static bool changes_decimal(const Type *type, const Type *common)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (changes_decimal(type->fields[i].type, common->fields[i].type)) return true;
    }
    return type->id == TYPE_DECIMAL && !type_equal(type, common);
}

Status check_same_intervals(const Resolution *call, const Type *left, const Type *right)
{
    if (left->id != right->id) return STATUS_OK;
    if (type_is_interval(left) && !type_equal(left, right)) NEED(refuse_types(call));
    for (uint32_t i = 0; i < MIN(left->field_count, right->field_count); i++)
        TRY(check_same_intervals(call, left->fields[i].type, right->fields[i].type));
    return STATUS_OK;
}

const Type *tightest_element(const Resolution *call, const Type *left, const Type *right)
{
    TRY_OR_NULL(check_same_intervals(call, left, right));
    const Type *common = common_element(call, left, right);
    if (!common || (!changes_decimal(left, common) && !changes_decimal(right, common)))
        return common;
    return (const void *)refuse_types(call);
}

const Type *common_element(const Resolution *call, const Type *left, const Type *right)
{
    const Type *common = NULL;
    if (!mixes_strings(left, right)) {
        TRY_OR_NULL(type_common(left, right, call->context->arena, &common, call->context->error));
    }
    return common ? common : (const void *)refuse_types(call);
}
