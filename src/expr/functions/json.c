/* json.c: JSON text from and to typed values.
 *
 * from_json follows Spark's parser and not silt's reader of files: names match with their case, a
 * string is no number, and what does not fit makes the nearest field of a struct NULL. */
#include "column/quoting.h"
#include "expr/coercion.h"
#include "expr/functions/json_path.h"
#include "expr/functions/outline.h"
#include "expr/functions/text_options.h"
#include "format/json/to_variant.h"

static JsonCursor syntax_of(const TextOptions *options)
{
    return (JsonCursor){.allows_non_finite = options->non_finite != CHOICE_NO,
                        .allows_single_quotes = options->single_quotes != CHOICE_NO,
                        .allows_bare_names = options->bare_names == CHOICE_YES,
                        .allows_control_characters = options->control_characters == CHOICE_YES};
}

typedef struct {
    Call *call;
    const TextOptions *options;
    Builder *result;
    VariantWriter variants;

    /* Of the row at hand. */
    Arena *arena;
    bool is_malformed;
} Reading;

static bool names_non_finite(Text text)
{
    return text_is(text, "NaN") || text_ends_with(text, "Infinity") || text_is(text, "+INF") ||
           text_is(text, "-INF");
}

static bool has_kind_for(const Json *json, const Type *type)
{
    const bool is_string = json->kind == JSON_STRING;
    if (type->id == TYPE_BOOLEAN) return json->kind == JSON_BOOLEAN;
    if (type_is_integer(type)) return json_is_whole_number(json);
    if (type_is_floating(type) && is_string) return names_non_finite(json->text);
    return is_string || (type_is_numeric(type) && json->kind == JSON_NUMBER);
}

/* For any type but a nested one. `*fits` starts as true. */
static Status append_scalar(Reading *reading, const Json *json, Builder *builder, bool *fits)
{
    Error *error = reading->call->error;
    const Type *type = builder->vector.type;
    Buffer *text = reading->call->text;
    text->length = 0;
    if (type->storage == STORAGE_STRING) {
        if (type->id == TYPE_STRING) {
            write_json_content(text, json);
        } else {
            *fits = json->kind == JSON_STRING && buffer_reserve(text, json->text.length) &&
                    parse_base64(json->text, text->data, &text->length);
        }
        TRY(buffer_check(text, error));
        return *fits ? builder_append_text(builder, buffer_text(text), error) : STATUS_OK;
    }
    Int128 value = 0;
    if (type->id == TYPE_TIMESTAMP && json_is_whole_number(json)) {
        *fits = parse_decimal(json->text, DECIMAL_INT64_PRECISION, 6, &value);
    } else {
        *fits = has_kind_for(json, type) &&
                value_syntax_parse(&reading->options->values, json->text, type, &value);
    }
    return *fits ? builder_append_value(builder, &value, error) : STATUS_OK;
}

/* Takes back the rows from `count` on. */
static void truncate_rows(Builder *builder, uint32_t count)
{
    Vector *vector = &builder->vector;
    uint32_t child_count = count;
    if (vector->type->storage == STORAGE_LIST) {
        for (uint32_t row = count; row < vector->count; row++)
            builder->closed_elements -= ((const Span *)vector->values)[row].length;
        child_count = builder->closed_elements;
    }
    if (vector->nulls) memset(vector->nulls + count, 0, vector->count - count);
    vector->count = count;
    for (uint32_t i = 0; i < vector->type->field_count; i++)
        truncate_rows(builder->children[i], child_count);
}

static Status append_value(Reading *reading, const Json *json, Builder *builder, bool *fits);

static Status append_list(Reading *reading, const Json *json, Builder *builder, bool *fits)
{
    Error *error = reading->call->error;
    const bool is_map = json->kind == JSON_OBJECT;
    *fits = true;
    for (const Json *item = json->first; item && *fits; item = item->next) {
        if (is_map) TRY(builder_append_text(builder->children[0], item->key, error));
        TRY(append_value(reading, item, builder->children[is_map], fits));
    }
    if (*fits) return builder_close_row(builder, error);
    truncate_rows(builder, builder->vector.count);
    return STATUS_OK;
}

/* Of members with one name, the last counts. `json` may be NULL, and `skipped` -1. */
static Status append_fields(Reading *reading, const Json *json, Builder *builder, int32_t skipped)
{
    const Type *type = builder->vector.type;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if ((int32_t)i == skipped) continue;
        const Json *member = json_member(json, type->fields[i].name);
        if (!member && type->fields[i].type->id == TYPE_VARIANT) {
            /* A variant keeps the null that json_member passes over. */
            for (const Json *item = json ? json->first : NULL; item; item = item->next) {
                if (text_is(item->key, type->fields[i].name)) member = item;
            }
        }
        bool fits = false;
        if (member) TRY(append_value(reading, member, builder->children[i], &fits));
        if (!fits) TRY(builder_append_null(builder->children[i], reading->call->error));
    }
    return STATUS_OK;
}

/* Appends nothing unless it `fits`. */
static Status append_value(Reading *reading, const Json *json, Builder *builder, bool *fits)
{
    Error *error = reading->call->error;
    const TypeId id = builder->vector.type->id;
    *fits = true;
    if (id == TYPE_VARIANT) {
        *fits =
            json_to_variant(json, &reading->variants, reading->arena, builder, error) == STATUS_OK;
        if (!*fits && !error_is_about_value(error)) return STATUS_FAILED;
    } else if (json->kind == JSON_NULL) {
        TRY(builder_append_null(builder, error));
    } else if (!type_is_nested(builder->vector.type)) {
        TRY(append_scalar(reading, json, builder, fits));
    } else if (json->kind != (id == TYPE_ARRAY ? JSON_ARRAY : JSON_OBJECT)) {
        *fits = false;
    } else if (id == TYPE_STRUCT) {
        TRY(append_fields(reading, json, builder, -1));
        TRY(builder_close_row(builder, error));
    } else {
        TRY(append_list(reading, json, builder, fits));
    }
    reading->is_malformed |= !*fits;
    return STATUS_OK;
}

static Status append_record(Reading *reading, const Json *json, Text source)
{
    Error *error = reading->call->error;
    Builder *result = reading->result;
    if (json && json->kind != JSON_OBJECT) json = NULL;
    reading->is_malformed = !json;
    const int32_t corrupt = corrupt_field(reading->options, result->vector.type);
    TRY(append_fields(reading, json, result, corrupt));
    if (corrupt >= 0) {
        TRY(reading->is_malformed ? builder_append_text(result->children[corrupt], source, error)
                                  : builder_append_null(result->children[corrupt], error));
    }
    return builder_close_row(result, error);
}

static Status append_document(Call *call, uint32_t row, const Json *json, Arena *arena,
                              void *context)
{
    Reading *reading = context;
    const Type *type = call->result->type;
    if (vector_is_null(call->result, row) || text_trim(call_text(call, 0, row)).length == 0) {
        return builder_append_null(reading->result, call->error);
    }
    reading->arena = arena;
    if (type->id == TYPE_STRUCT) {
        TRY(append_record(reading, json, call_text(call, 0, row)));
    } else {
        const Json wrapped = {JSON_ARRAY, 1, .first = json};
        if (json && json->kind == JSON_OBJECT && type->id == TYPE_ARRAY &&
            type->fields[0].type->id == TYPE_STRUCT) {
            json = &wrapped;
        }
        bool fits = false;
        reading->is_malformed = !json;
        if (json) TRY(append_value(reading, json, reading->result, &fits));
        if (!fits) TRY(builder_append_null(reading->result, call->error));
    }
    return reading->is_malformed && reading->options->fails_fast ? refuse_record(call, row)
                                                                 : STATUS_OK;
}

static Status from_json(Call *call)
{
    Reading reading = {call, text_options_of(call)};
    NEED(reading.options);
    NEED(reading.result =
             builder_create(call->result->type, call->count, call->scratch, call->error));
    TRY(variant_writer_create(call->scratch, &reading.variants, call->error));
    TRY(call_each_document(call, syntax_of(reading.options), append_document, &reading));
    return return_vector(call, &reading.result->vector);
}

static const Expr *resolve_from_json(Resolution *call)
{
    const Type *type = type_argument(call, 1);
    if (!type) return NULL;
    if (!type_is_nested(type)) {
        return REFUSE(call->context, ERROR_DATATYPE_MISMATCH,
                      "from_json gives a struct, an array, a map or a variant, not %s",
                      type_name(type).text);
    }
    if (!type_has_only_string_keys(type)) {
        return REFUSE(call->context, ERROR_DATATYPE_MISMATCH, "the keys of JSON are strings");
    }
    TRY_OR_NULL(text_options_resolve(call, 2));
    return resolved(call, type);
}

static void make_strings(Outline *outline)
{
    if (outline->id != TYPE_ARRAY && outline->id != TYPE_STRUCT) outline->id = TYPE_STRING;
    for (uint32_t i = 0; i < outline->members.count; i++)
        make_strings(&outline->members.items[i]);
}

static Status describe_document(Call *call, uint32_t row, const Json *json, Arena *arena,
                                void *context)
{
    const TextOptions *options = context;
    Outline outline = {0};
    if (json) {
        TRY(outline_add_json(&outline, json, arena, call->error));
    } else if (text_trim(call_text(call, 0, row)).length) {
        error_prefix(call->error, "cannot parse %s", call_show(call, 0, row).text);
        return STATUS_FAILED;
    }
    if (options->infers_only_strings == CHOICE_YES) make_strings(&outline);
    outline_format(&outline, true, call->text);
    return return_written(call, row);
}

static Status schema_of_json(Call *call)
{
    const TextOptions *options = text_options_of(call);
    NEED(options);
    return call_each_document(call, syntax_of(options), describe_document, (void *)options);
}

/* In Jackson's layout: a line for each member of an object, and arrays on one line. */
static void write_pretty(Buffer *out, const Json *json, int indent)
{
    if (json->kind < JSON_ARRAY) {
        buffer_append_text(out, json->source);
        return;
    }
    const bool is_object = json->kind == JSON_OBJECT;
    const int inner = is_object ? indent + 2 : indent;
    buffer_append_byte(out, is_object ? '{' : '[');
    for (const Json *item = json->first; item; item = item->next) {
        buffer_printf(out, is_object ? "\n%*s" : " %*s", is_object ? inner : 0, "");
        if (is_object) {
            format_json_string(item->key, out);
            buffer_print(out, " : ");
        }
        write_pretty(out, item, inner);
        if (item->next) buffer_append_byte(out, ',');
    }
    if (is_object && json->first) {
        buffer_printf(out, "\n%*s}", indent, "");
    } else {
        buffer_print(out, is_object ? " }" : " ]");
    }
}

static Status reformat_pretty(Call *call)
{
    TRY(buffer_check(call->text, call->error));
    const ArenaMark mark = arena_mark(call->scratch);
    Text plain = buffer_text(call->text);
    NEED(plain.data = arena_text(call->scratch, plain, call->error));
    const Json *json = json_parse(plain, call->scratch, call->error);
    NEED(json);
    call->text->length = 0;
    write_pretty(call->text, json, 0);
    arena_rewind(call->scratch, mark);
    return STATUS_OK;
}

ROW_KERNEL(to_json)
{
    const TextOptions *options = text_options_of(call);
    NEED(options);
    json_write_value(call->text, call->arguments[0], row, &options->style);
    if (options->is_pretty == CHOICE_YES) TRY(reformat_pretty(call));
    return return_written(call, row);
}

static const Expr *resolve_to_json(Resolution *call)
{
    const Type *type = call->arguments[0]->type;
    if (type->id != TYPE_VOID && !type_is_nested(type)) return refuse_types(call);
    TRY_OR_NULL(text_options_resolve(call, 1));
    return resolved(call, type_of(TYPE_STRING));
}

/* clang-format off */
const ScalarFunction json_functions[] = {
    {{"from_json", "json string, schema any, options any?", "value",
      "The value of a type such as `'id INT, tags ARRAY<STRING>'`. What does not fit is NULL."},
     from_json, 0, resolve_from_json, OF_JSON},
    {{"to_json", "value any, options any?", "string", "A variant, struct, array or map as JSON."},
     to_json, 0, resolve_to_json, OF_JSON | WRITES},
    {{"schema_of_json", "json string, options any?", "string", "The type of a constant example."},
     schema_of_json, 0, resolve_schema_of_example, OF_JSON},
    {{0}},
};
/* clang-format on */
