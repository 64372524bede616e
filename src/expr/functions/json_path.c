/* json_path.c: the functions that pick parts out of JSON text. */
#include "expr/functions/json_path.h"

#include "column/value_text.h"
#include "expr/functions/nested.h"

/* Gives the text after the step, or NULL if there is no step. */
static const char *read_step(const char *text, PathStep *step)
{
    if (*text == '.') {
        *step = (PathStep){STEP_KEY, {text + 1, strcspn(text + 1, ".[")}};
        return step->key.length ? step->key.data + step->key.length : NULL;
    }
    if (*text++ != '[') return NULL;
    if (*text == '*') {
        *step = (PathStep){STEP_EVERY};
        text++;
    } else if (*text == '\'' || *text == '"') {
        const char *end = strchr(text + 1, *text);
        if (!end) return NULL;
        *step = (PathStep){STEP_KEY, {text + 1, (size_t)(end - text - 1)}, *text};
        text = end + 1;
    } else {
        const Text digits = {text, strspn(text, "0123456789")};
        int64_t index;
        if (!parse_integer(digits, &index) || index > INT32_MAX) return NULL;
        *step = (PathStep){STEP_INDEX, .index = (uint32_t)index};
        text += digits.length;
    }
    return *text == ']' ? text + 1 : NULL;
}

static Status prepare_path(const Call *call, Text text, Arena *arena, void **out)
{
    PathStep *steps = ARENA_NEW(arena, PathStep, text.length / 2 + 1, call->error);
    NEED(steps);
    const char *rest = *text.data == '$' ? text.data + 1 : NULL;
    for (PathStep *step = steps; rest && *rest; step++)
        rest = read_step(rest, step);
    *out = rest == text.data + text.length ? steps : NULL;
    return STATUS_OK;
}

Status call_path(Call *call, uint32_t row, const PathStep **out)
{
    return call_prepared(call, call_text(call, 1, row), prepare_path, out);
}

Status call_each_document(Call *call, JsonCursor syntax, DocumentVisitor visit, void *context)
{
    Arena *arena = arena_child(call->scratch, call->error);
    NEED(arena);
    for (uint32_t row = 0; row < call->count; row++) {
        arena_reset(arena);
        const Json *json = NULL;
        if (!vector_is_null(call->result, row) && !call_is_null(call, 0, row)) {
            const JsonCursor plain = json_cursor(call_text(call, 0, row));
            JsonCursor cursor = syntax;
            cursor.start = cursor.position = plain.start;
            cursor.end = plain.end;
            json = json_read_tree(&cursor, arena, call->error);
            if (!json && call->error->error_class != ERROR_MALFORMED_RECORD_IN_PARSING) {
                return STATUS_FAILED;
            }
        }
        TRY(visit(call, row, json, arena, context));
    }
    return STATUS_OK;
}

static Status each_document(Call *call, DocumentVisitor visit, void *context)
{
    const JsonCursor syntax = {.allows_single_quotes = true, .allows_control_characters = true};
    return call_each_document(call, syntax, visit, context);
}

void write_json_content(Buffer *out, const Json *json)
{
    if (json->kind == JSON_STRING) {
        buffer_append_text(out, json->text);
    } else {
        json_write_tree(out, json);
    }
}

static const Json *element_at(const Json *json, uint32_t index)
{
    const Json *item = json->kind == JSON_ARRAY ? json->first : NULL;
    for (; item && index > 0; index--)
        item = item->next;
    return item;
}

/* get_json_object, with the rules that Spark has from Hive for when `[*]` gives an array. */

typedef enum { STYLE_BARE, STYLE_QUOTED, STYLE_FLATTENED } MatchStyle;

static bool write_matches(Buffer *out, const Json *json, const PathStep *step, MatchStyle style);

static uint32_t write_each(Buffer *out, const Json *array, const PathStep *step, MatchStyle style)
{
    uint32_t matches = 0;
    for (const Json *item = array->first; item; item = item->next)
        matches += write_matches(out, item, step, style);
    return matches;
}

static bool write_every(Buffer *out, const Json *array, const PathStep *next, MatchStyle style)
{
    const bool flattens = next->kind == STEP_EVERY;
    const size_t before = out->length;
    json_begin_array(out);
    const size_t inside = out->length;
    const uint32_t matches =
        write_each(out, array, next + flattens,
                   flattens || style == STYLE_FLATTENED ? STYLE_FLATTENED : STYLE_QUOTED);
    if (flattens || style == STYLE_QUOTED || matches > 1 || out->failed) {
        json_end_array(out);
    } else if (matches == 0) {
        out->length = before;
    } else {
        /* A single match stands without the brackets. */
        memmove(out->data + inside - 1, out->data + inside, out->length-- - inside);
    }
    return matches > 0;
}

static bool write_matches(Buffer *out, const Json *json, const PathStep *step, MatchStyle style)
{
    switch (step->kind) {
    case STEP_END:
        if (json->kind == JSON_ARRAY && style == STYLE_FLATTENED) {
            return write_each(out, json, step, style) > 0;
        }
        (style == STYLE_BARE ? write_json_content : json_write_tree)(out, json);
        return true;
    case STEP_KEY:
        if (json->kind != JSON_OBJECT || step->quote == '"') return false;
        for (const Json *item = json->first; item; item = item->next) {
            if (item->kind == JSON_NULL || !text_equal(item->key, step->key)) continue;
            if (write_matches(out, item, step + 1, style)) return true;
        }
        return false;
    case STEP_INDEX:
        json = element_at(json, step->index);
        return json && write_matches(out, json, step + 1,
                                     step[1].kind == STEP_EVERY ? STYLE_QUOTED : style);
    default:
        return json->kind == JSON_ARRAY && write_every(out, json, step + 1, style);
    }
}

static Status visit_object(Call *call, uint32_t row, const Json *json, Arena *arena, void *context)
{
    const PathStep *path = NULL;
    if (json) TRY(call_path(call, row, &path));
    return path && write_matches(call->text, json, path, STYLE_BARE) ? return_written(call, row)
                                                                     : return_null(call, row);
}

static Status get_json_object(Call *call)
{
    return each_document(call, visit_object, NULL);
}

/* `text:path`, as in Databricks: a name that is not in brackets matches in any case. */

static const Json *follow_key(const Json *json, const PathStep *step)
{
    const Json *similar = NULL;
    for (const Json *item = json->kind == JSON_OBJECT ? json->first : NULL; item;
         item = item->next) {
        if (text_equal(item->key, step->key)) return item;
        if (!similar && !step->quote && text_equal_folded(item->key, step->key)) similar = item;
    }
    return similar;
}

static bool write_extracted(Buffer *out, const Json *json, const PathStep *step, bool is_bare)
{
    for (; json && (step->kind == STEP_KEY || step->kind == STEP_INDEX); step++)
        json = step->kind == STEP_KEY ? follow_key(json, step) : element_at(json, step->index);
    if (!json || json->kind == JSON_NULL) return false;
    if (step->kind == STEP_END) {
        if (is_bare && json->kind < JSON_ARRAY) {
            buffer_append_text(out, json->text);
        } else {
            json_write_tree(out, json);
        }
        return true;
    }
    if (json->kind != JSON_ARRAY) return false;
    json_begin_array(out);
    for (const Json *item = json->first; item; item = item->next) {
        if (!write_extracted(out, item, step + 1, false)) json_write_raw(out, text_of("null"));
    }
    json_end_array(out);
    return true;
}

static Status visit_extracted(Call *call, uint32_t row, const Json *json, Arena *arena,
                              void *context)
{
    const PathStep *path = NULL;
    if (json) TRY(call_path(call, row, &path));
    return path && write_extracted(call->text, json, path, true) ? return_written(call, row)
                                                                 : return_null(call, row);
}

static Status extract(Call *call)
{
    return each_document(call, visit_extracted, NULL);
}

static const Expr *resolve_extract(Resolution *call)
{
    const TypeId id = call->arguments[0]->type->id;
    if (id == TYPE_VARIANT) return expr_call(call->context, "variant_get", call->arguments, 2);
    return id == TYPE_STRING ? resolved(call, type_of(TYPE_STRING)) : refuse_types(call);
}

/* The top level */

static Status visit_length(Call *call, uint32_t row, const Json *json, Arena *arena, void *context)
{
    return json && json->kind == JSON_ARRAY ? return_integer(call, row, json->count)
                                            : return_null(call, row);
}

static Status array_length(Call *call)
{
    return each_document(call, visit_length, NULL);
}

static Status build_from_documents(Call *call, DocumentVisitor append)
{
    Builder *builder = builder_create(call->result->type, call->count, call->scratch, call->error);
    NEED(builder);
    TRY(each_document(call, append, builder));
    return return_vector(call, &builder->vector);
}

static Status append_keys(Call *call, uint32_t row, const Json *json, Arena *arena, void *context)
{
    Builder *lists = context;
    if (!json || json->kind != JSON_OBJECT) return builder_append_null(lists, call->error);
    for (const Json *item = json->first; item; item = item->next)
        TRY(builder_append_text(lists->children[0], item->key, call->error));
    return builder_close_row(lists, call->error);
}

static Status object_keys(Call *call)
{
    return build_from_documents(call, append_keys);
}

static const Expr *resolve_keys(Resolution *call)
{
    return resolved_array(call, type_of(TYPE_STRING));
}

static Status append_fields(Call *call, uint32_t row, const Json *json, Arena *arena, void *context)
{
    Builder *structs = context;
    const Json *first = json && json->kind == JSON_OBJECT ? json->first : NULL;
    for (uint32_t i = 1; i < call->argument_count; i++) {
        const Json *found = NULL;
        for (const Json *item = first; item && !call_is_null(call, i, row); item = item->next) {
            if (item->kind != JSON_NULL && text_equal(item->key, call_text(call, i, row)))
                found = item;
        }
        call->text->length = 0;
        if (found) write_json_content(call->text, found);
        TRY(buffer_check(call->text, call->error));
        Builder *field = structs->children[i - 1];
        TRY(found ? builder_append_text(field, buffer_text(call->text), call->error)
                  : builder_append_null(field, call->error));
    }
    return builder_close_row(structs, call->error);
}

static Status fields(Call *call)
{
    return build_from_documents(call, append_fields);
}

static const Expr *resolve_fields(Resolution *call)
{
    ExprContext *context = call->context;
    const uint32_t count = call->count - 1;
    Field *names = ARENA_NEW(context->arena, Field, count, context->error);
    for (uint32_t i = 0; names && i < count; i++) {
        names[i] =
            (Field){arena_printf(context->arena, context->error, "c%u", i), type_of(TYPE_STRING)};
        if (!names[i].name) return NULL;
    }
    if (!names) return NULL;
    return resolved(call, type_nested(TYPE_STRUCT, names, count, context->arena, context->error));
}

/* clang-format off */
const ScalarFunction json_path_functions[] = {
    {{"get_json_object", "json string, path string", "string",
      "What is at a path such as `$.a[0].b` or `$.a[*]`, or NULL."}, get_json_object},
    {{"json_array_length", "json string", "int", "The number of elements of an array, or NULL."},
     array_length},
    {{"json_object_keys", "json string", "array", "The keys of an object, or NULL."},
     object_keys, 0, resolve_keys},
    {{":", "json any, path string", "variant or string"},
     extract, 0, resolve_extract},
    /* The row that json_tuple generates. */
    {{"json_fields", "json string, key string...", "struct"}, fields, TAKES_NULLS, resolve_fields},
    {{0}},
};
/* clang-format on */
