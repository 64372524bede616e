/* nested.c: makes arrays, maps and structs, and looks into them. */
#include "expr/functions/nested.h"

#include "expr/coercion.h"

/* Structs */

static Status make_struct(Call *call)
{
    for (uint32_t i = 0; i < call->argument_count; i++) {
        NEED(call->result->children[i] =
                 vector_flatten(call->arguments[i], call->scratch, call->error));
    }
    return STATUS_OK;
}

const Expr *expr_struct(ExprContext *context, const Type *type, const Expr *const *values)
{
    static const ScalarFunction constructor = {{"struct"}, make_struct};
    if (!type) return NULL;
    const Expr **fields =
        ARENA_ARRAY(context->arena, const Expr *, type->field_count, context->error);
    if (!fields) return NULL;
    for (uint32_t i = 0; i < type->field_count; i++) {
        fields[i] = expr_coerce(context, values[i], type->fields[i].type);
    }
    const Resolution call = {context, "struct",         &constructor, TAKES_NULLS | SAFE,
                             fields,  type->field_count};
    return resolved(&call, type);
}

const char *implied_name(const Expr *value)
{
    if (value->kind == EXPR_CALL && strcmp(value->function->usage.names, ".") == 0) {
        const Type *element = child_type(value->arguments[0], 0);
        return element->fields[vector_integer(value->arguments[1]->literal, 0)].name;
    }
    if (value->written) return NULL;
    if (value->kind == EXPR_FIELD) return value->arguments[0]->type->fields[value->field].name;
    return value->kind == EXPR_COLUMN ? value->name : NULL;
}

static const char *implied_field_name(ExprContext *context, const Expr *value, uint32_t position)
{
    const char *name = implied_name(value);
    return name ? name : arena_printf(context->arena, context->error, "col%u", position + 1);
}

static const char *given_field_name(const Resolution *call, uint32_t argument)
{
    const Vector *name = constant_argument(call, argument);
    if (!name) return NULL;
    if (name->type->id != TYPE_STRING || vector_is_null(name, 0)) {
        return REFUSE(call->context, ERROR_DATATYPE_MISMATCH,
                      "argument %u of named_struct must be a string, the name of a field",
                      argument + 1);
    }
    return arena_text(call->context->arena, vector_text(name, 0), call->context->error);
}

static Status check_pairs(const Resolution *call)
{
    if (call->count % 2 == 0) return STATUS_OK;
    error_set(call->context->error, ERROR_WRONG_NUM_ARGS, "%s takes its arguments in pairs",
              call->name);
    error_locate(call->context->error, call->context->sql_position);
    return STATUS_FAILED;
}

/* The variant says whether a name comes before each value. */
static const Expr *resolve_struct(Resolution *call)
{
    ExprContext *context = call->context;
    const bool named = call->function->variant;
    if (named) TRY_OR_NULL(check_pairs(call));
    const uint32_t count = named ? call->count / 2 : call->count;
    Field *fields = ARENA_NEW(context->arena, Field, count, context->error);
    if (!fields) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        const Expr *value = call->arguments[named ? 2 * i + 1 : i];
        fields[i].name =
            named ? given_field_name(call, 2 * i) : implied_field_name(context, value, i);
        if (!fields[i].name) return NULL;
        fields[i].type = value->type;
        call->arguments[i] = value;
    }
    return expr_struct(context,
                       type_nested(TYPE_STRUCT, fields, count, context->arena, context->error),
                       call->arguments);
}

/* Making arrays and maps */

LIST_KERNEL(make_array)
{
    for (uint32_t i = 0; i < call->argument_count; i++) {
        TRY(builder_append_range(children[0], call->arguments[i], row, 1, call->error));
    }
    return STATUS_OK;
}

static const Expr *resolve_array(Resolution *call)
{
    return resolved_array(call, expr_unify(call->context, "the elements of an array",
                                           call->arguments, call->count, UNIFY_VALUES));
}

/* The keys come first among the arguments, and then the values. */
LIST_KERNEL(pair_up)
{
    const uint32_t count = call->argument_count / 2;
    for (uint32_t i = 0; i < count; i++) {
        TRY(builder_append_range(children[0], call->arguments[i], row, 1, call->error));
        TRY(builder_append_range(children[1], call->arguments[count + i], row, 1, call->error));
    }
    return STATUS_OK;
}

static Status make_map(Call *call)
{
    TRY(pair_up(call));
    const Vector **keys = &call->result->children[0];
    if (!type_is_nested((*keys)->type)) NEED(*keys = with_positive_zeros(call, *keys));
    return check_map_keys(call);
}

static const Expr *resolve_map(Resolution *call)
{
    static const ScalarFunction from_halves = {{"map_of_keys_then_values"}, make_map, TAKES_NULLS};
    ExprContext *context = call->context;
    TRY_OR_NULL(check_pairs(call));
    const uint32_t count = call->count / 2;
    const Expr **halves = ARENA_ARRAY(context->arena, const Expr *, call->count, context->error);
    if (!halves) return NULL;
    for (uint32_t i = 0; i < call->count; i++)
        halves[i / 2 + i % 2 * count] = call->arguments[i];
    call->arguments = halves;
    const Type *key = expr_unify(context, "the keys of a map", halves, count, UNIFY_OPERANDS);
    if (!key) return NULL;
    const Type *value =
        expr_unify(context, "the values of a map", halves + count, count, UNIFY_VALUES);
    return resolved_as(call, &from_halves, type_map(key, value, context->arena, context->error));
}

static Status concat_arrays(Call *call)
{
    NEED(call->result->children[0] = join_lists(call, call->argument_count, 0));
    return STATUS_OK;
}

const Expr *resolve_array_concat(Resolution *call)
{
    static const ScalarFunction of_arrays = {{"concat"}, concat_arrays, SAFE};
    return resolved_as(call, &of_arrays,
                       expr_unify(call->context, "the arguments of concat", call->arguments,
                                  call->count, UNIFY_VALUES));
}

/* Looking into them */

ROW_KERNEL(size)
{
    return return_integer(call, row, call_span(call, 0, row).length);
}

/* The same lists with other elements. */
static Status return_elements(Call *call, const Vector *elements)
{
    const Vector *lists = vector_flatten(call->arguments[0], call->scratch, call->error);
    NEED(lists);
    call->result->values = lists->values;
    call->result->children[0] = elements;
    return STATUS_OK;
}

/* The variant is the child. */
static Status map_side(Call *call)
{
    return return_elements(call, call_child(call, 0, (uint32_t)call->variant));
}

static const Expr *resolve_map_side(Resolution *call)
{
    return resolved_array(call, child_type(call->arguments[0], (uint32_t)call->function->variant));
}

static Status map_entries(Call *call)
{
    Vector *entries = vector_create(call->result->type->fields[0].type,
                                    call_child(call, 0, 0)->count, call->scratch, call->error);
    NEED(entries);
    for (uint32_t i = 0; i < 2; i++)
        entries->children[i] = call_child(call, 0, i);
    return return_elements(call, entries);
}

static const Expr *resolve_map_entries(Resolution *call)
{
    ExprContext *context = call->context;
    Field *fields = ARENA_NEW(context->arena, Field, 2, context->error);
    if (!fields) return NULL;
    fields[0] = (Field){"key", child_type(call->arguments[0], 0)};
    fields[1] = (Field){"value", child_type(call->arguments[0], 1)};
    return resolved_array(call,
                          type_nested(TYPE_STRUCT, fields, 2, context->arena, context->error));
}

static Status field_of_elements(Call *call)
{
    return return_elements(call, call_child(call, 0, 0)->children[call_integer(call, 1, 0)]);
}

Status return_located(Call *call, Locator locate)
{
    const Vector *values = call_child(call, 0, call_type(call, 0)->field_count - 1);
    uint32_t *rows = ARENA_ARRAY(call->scratch, uint32_t, call->count, call->error);
    NEED(rows);
    for (uint32_t row = 0; row < call->count; row++) {
        rows[row] = NO_ELEMENT;
        if (!vector_is_null(call->result, row)) TRY(locate(call, row, &rows[row]));
    }
    return return_vector(call, gather_or_null(call, values, rows, call->count));
}

Status refuse_index_of_zero(Call *call)
{
    return FAIL(call->error, ERROR_INVALID_INDEX_OF_ZERO,
                "there is no index 0: the first is 1, and the last -1");
}

/* The variant of the functions that index an array. */
enum { FROM_ONE = 1, NULL_OUTSIDE = 2 };

static Status locate_index(Call *call, uint32_t row, uint32_t *found)
{
    const Span span = call_span(call, 0, row);
    const bool from_one = call->variant & FROM_ONE;
    int64_t index = call_integer(call, 1, row);
    if (from_one && index == 0) return refuse_index_of_zero(call);
    if (from_one) index += index > 0 ? -1 : (int64_t)span.length;
    if (index >= 0 && index < span.length) {
        *found = span.offset + (uint32_t)index;
    } else if (!(call->variant & NULL_OUTSIDE)) {
        error_set(call->error,
                  from_one ? ERROR_INVALID_ARRAY_INDEX_IN_ELEMENT_AT : ERROR_INVALID_ARRAY_INDEX,
                  "the index %s is outside an array of %u elements", call_show(call, 1, row).text,
                  span.length);
        error_hint(call->error, "%s gives NULL instead", from_one ? "try_element_at" : "get");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

/* Among the elements of an array or the keys of a map. */
static Status locate_key(Call *call, uint32_t row, uint32_t *found)
{
    const Span span = call_span(call, 0, row);
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        if (vector_compare_rows(call_child(call, 0, 0), at, call->arguments[1], row) != 0) continue;
        *found = at;
        break;
    }
    return STATUS_OK;
}

static Status element(Call *call)
{
    return return_located(call, call_type(call, 0)->id == TYPE_MAP ? locate_key : locate_index);
}

/* Gives the list's first child and the second argument one type. */
static Status unify_with_keys(Resolution *call)
{
    ExprContext *context = call->context;
    const Expr *list = call->arguments[0];
    /* A string converts only as the key in brackets. */
    const TypeId held = child_type(list, 0)->id, sought = call->arguments[1]->type->id;
    if ((held == TYPE_STRING) != (sought == TYPE_STRING) && held != TYPE_VOID &&
        sought != TYPE_VOID) {
        if (!name_is_operator(text_of(call->name))) NEED(refuse_types(call));
        call->arguments[1] = expr_coerce(context, call->arguments[1], child_type(list, 0));
    }
    NEED(call->arguments[1]);
    TRY(check_same_intervals(call, child_type(list, 0), call->arguments[1]->type));
    const Expr *pair[] = {expr_null(context, child_type(list, 0)), call->arguments[1]};
    const Type *key =
        expr_unify(context, "what is sought and what is searched", pair, 2, UNIFY_OPERANDS);
    NEED(key);
    const Type *type = list->type->id == TYPE_MAP
                           ? type_map(key, child_type(list, 1), context->arena, context->error)
                           : type_array(key, context->arena, context->error);
    NEED(call->arguments[0] = expr_coerce(context, list, type));
    call->arguments[1] = pair[1];
    return STATUS_OK;
}

static const Expr *resolve_element(Resolution *call)
{
    const Type *list = call->arguments[0]->type;
    if (list->id == TYPE_MAP) TRY_OR_NULL(unify_with_keys(call));
    return resolved(call, list->fields[list->field_count - 1].type);
}

ROW_KERNEL(contains)
{
    uint32_t found = NO_ELEMENT;
    TRY(locate_key(call, row, &found));
    const Span span = call_span(call, 0, row);
    const uint8_t *nulls = call_child(call, 0, 0)->nulls;
    if (found == NO_ELEMENT && nulls && memchr(nulls + span.offset, 1, span.length)) {
        return return_null(call, row);
    }
    return return_integer(call, row, found != NO_ELEMENT);
}

ROW_KERNEL(position)
{
    uint32_t found = NO_ELEMENT;
    TRY(locate_key(call, row, &found));
    return return_integer(call, row,
                          found == NO_ELEMENT ? 0 : found - call_span(call, 0, row).offset + 1);
}

LIST_KERNEL(remove_equal)
{
    const Span span = call_span(call, 0, row);
    const Vector *elements = call_child(call, 0, 0);
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        if (vector_compare_rows(elements, at, call->arguments[1], row) == 0) continue;
        TRY(builder_append_range(children[0], elements, at, 1, call->error));
    }
    return STATUS_OK;
}

/* Structs match by position here, whatever their fields are called. */
static bool has_struct(const Type *type)
{
    return type->id == TYPE_ARRAY ? has_struct(type->fields[0].type) : type_is_nested(type);
}

static const Expr *resolve_search(Resolution *call)
{
    const Type *held = child_type(call->arguments[0], 0);
    if (!has_struct(held) && !tightest_element(call, held, call->arguments[1]->type)) return NULL;
    TRY_OR_NULL(unify_with_keys(call));
    return resolved(call, usage_result(&call->function->usage, call->arguments));
}

static const Expr *resolve_contains(Resolution *call)
{
    if (call->arguments[1]->type->id == TYPE_VOID) return refuse_types(call);
    TRY_OR_NULL(unify_with_keys(call));
    return resolved(call, type_of(TYPE_BOOLEAN));
}

static Status find_field(ExprContext *context, const Type *type, const Expr *key, uint32_t *out)
{
    Error *error = context->error;
    if (key->kind != EXPR_LITERAL || key->type->id != TYPE_STRING || expr_is_null_literal(key)) {
        return FAIL(error, ERROR_INVALID_EXTRACT_FIELD_TYPE,
                    "a field is named by a string literal");
    }
    const char *name = arena_text(context->arena, vector_text(key->literal, 0), error);
    NEED(name);
    NearestName nearest = {.wanted = name};
    uint32_t matches = 0;
    for (uint32_t i = 0; i < type->field_count; i++) {
        nearest_name_offer(&nearest, type->fields[i].name);
        if (!name_equal(type->fields[i].name, name)) continue;
        *out = i;
        matches++;
    }
    if (matches == 1) return STATUS_OK;
    error_set(error, matches ? ERROR_AMBIGUOUS_REFERENCE_TO_FIELDS : ERROR_FIELD_NOT_FOUND,
              "there is %s field `%s` in %s", matches ? "more than one" : "no", name,
              type_name(type).text);
    if (!matches) nearest_name_hint(&nearest, error);
    return STATUS_FAILED;
}

const Expr *expr_extract(ExprContext *context, const Expr *input, const Expr *key)
{
    static const ScalarFunction of_each = {{"."}, field_of_elements};
    if (!input || !key) return NULL;
    const Type *type = input->type;
    if (!type_is_nested(type) || type->id == TYPE_VARIANT) {
        return REFUSE(context, ERROR_INVALID_EXTRACT_BASE_FIELD_TYPE,
                      "a value of type %s has no fields or elements", type_name(type).text);
    }
    const bool through_array = type->id == TYPE_ARRAY && child_type(input, 0)->id == TYPE_STRUCT &&
                               key->kind == EXPR_LITERAL && key->type->id == TYPE_STRING;
    if (type->id != TYPE_STRUCT && !through_array)
        return expr_call(context, "[]", EXPRS(input, key));

    if (through_array) type = child_type(input, 0);
    uint32_t field = 0;
    if (find_field(context, type, key, &field) != STATUS_OK) {
        error_locate(context->error, context->sql_position);
        return NULL;
    }
    if (!through_array) return expr_field(context, input, field);
    const Expr *arguments[] = {input, expr_integer(context, type_of(TYPE_INT), field)};
    const Resolution call = {context, ".", &of_each, SAFE, arguments, 2};
    return expr_written_as(context, resolved_array(&call, type->fields[field].type),
                           (WrittenCall){".", EXPRS(input, key)});
}

/* clang-format off */
const ScalarFunction nested_functions[] = {
    {{"struct", "value any...?", "struct", "A struct, with fields named after its columns."},
     .resolve = resolve_struct},
    {{"named_struct", "name_then_value any...?", "struct", "A struct with these fields."},
     .resolve = resolve_struct, .variant = true},
    {{"array", "element any...?", "array", "An array."},
     make_array, TAKES_NULLS | SAFE, resolve_array},
    {{"map", "key_then_value any...?", "map", "A map."}, .resolve = resolve_map},
    {{"size cardinality array_size", "list array", "int", "The number of elements."}, size, SAFE},
    {{"size cardinality", "entries map", "int", "The number of entries."}, size, SAFE},
    {{"[]", "list array, index integral", "element", "An element, counted from 0."},
     element, 0, resolve_element},
    {{"get", "list array, index int", "element", "An element, counted from 0, or NULL."},
     element, SAFE, resolve_element, NULL_OUTSIDE},
    {{"element_at", "list array, index int", "element", "An element, counted from 1 or from -1."},
     element, 0, resolve_element, FROM_ONE},
    {{"try_element_at", "list array, index int", "element", "As element_at, or NULL."},
     element, 0, resolve_element, FROM_ONE | NULL_OUTSIDE},
    {{"element_at try_element_at []", "entries map, key any", "value", "The key's value, or NULL."},
     element, SAFE, resolve_element},
    {{"array_contains", "list array, element any", "boolean", "Whether it has the element."},
     contains, SAFE, resolve_contains},
    {{"map_contains_key", "entries map, key any", "boolean", "Whether it has the key."},
     contains, SAFE, resolve_contains},
    {{"map_keys", "entries map", "array", "The keys."}, map_side, SAFE, resolve_map_side, 0},
    {{"map_values", "entries map", "array", "The values."}, map_side, SAFE, resolve_map_side, 1},
    {{"map_entries", "entries map", "array", "The entries, as structs of `key` and `value`."},
     map_entries, SAFE, resolve_map_entries},
    {{"array_position", "list array, element any", "bigint", "Its first place from 1, or 0."},
     position, SAFE, resolve_search},
    {{"array_remove", "list array, element any", "same", "Without the elements that equal it."},
     remove_equal, SAFE, resolve_search},
    {{0}},
};
/* clang-format on */
