#include "expr/functions/text_options.h"

#include "expr/evaluator.h"

Status options_of_map(const Vector *map, Arena *arena, Properties *out, Error *error)
{
    uint32_t row = 0;
    map = vector_resolve(map, &row);
    const Span span = vector_is_null(map, row) ? (Span){0} : ((const Span *)map->values)[row];
    const Vector *keys = map->children[0], *values = map->children[1];
    for (uint32_t i = span.offset; i < span.offset + span.length; i++) {
        if (keys->type->id != TYPE_STRING || values->type->id != TYPE_STRING ||
            vector_is_null(values, i)) {
            return FAIL(error, ERROR_INVALID_OPTIONS, "options and their values are strings");
        }
        const char *key = arena_text(arena, vector_text(keys, i), error);
        NEED(key);
        TRY(properties_set(out, key, arena_text(arena, vector_text(values, i), error), arena,
                           error));
    }
    return STATUS_OK;
}

static Status compile_for_writing(const char *format, Arena *arena, DatetimePattern **out,
                                  Error *error)
{
    return format ? datetime_pattern_compile(text_of(format), false, arena, out, error) : STATUS_OK;
}

static Status prepare_style(TextOptions *options, const Runtime *runtime, Arena *arena,
                            Error *error)
{
    const ValueSyntax *given = &options->values;
    JsonStyle *style = &options->style;
    style->time_zone = runtime->time_zone;
    style->shortens_decimals = true;
    if (given->zone_name) TRY(time_zone_load(given->zone_name, arena, &style->time_zone, error));
    TRY(compile_for_writing(given->date_format, arena, &style->date_pattern, error));
    TRY(compile_for_writing(given->local_format, arena, &style->local_pattern, error));
    return compile_for_writing(given->timestamp_format, arena, &style->timestamp_pattern, error);
}

/* `map` may be NULL. */
static Status read_options(const char *name, int variant, const Vector *map, const Runtime *runtime,
                           Arena *arena, TextOptions *out, Error *error)
{
    const Choice trims = variant & WRITES ? CHOICE_YES : CHOICE_NO;
    *out = (TextOptions){
        .corrupt_name = "_corrupt_record",
        .separator = ",",
        .null_value = "",
        .empty_value = variant & WRITES ? "\"\"" : "",
        .quote = '"',
        .escape = '\\',
        .trims_leading = trims,
        .trims_trailing = trims,
    };
    const char *mode = "PERMISSIVE";
    Choice ignores_nulls = CHOICE_YES;
    const Option shared[] = {
        {"mode", .text = &mode},
        {"columnNameOfCorruptRecord", .text = &out->corrupt_name},
        {"dateFormat", .text = &out->values.date_format},
        {"timestampFormat", .text = &out->values.timestamp_format},
        {"timestampNTZFormat", .text = &out->values.local_format},
        {"timeZone", .text = &out->values.zone_name},
        {"multiLine", .only = "*"},
        {0},
    };
    const Option of_json[] = {
        {"ignoreNullFields", .choice = &ignores_nulls},
        {"pretty", .choice = &out->is_pretty},
        {"primitivesAsString", .choice = &out->infers_only_strings},
        {"allowUnquotedFieldNames", .choice = &out->bare_names},
        {"allowSingleQuotes", .choice = &out->single_quotes},
        {"allowNonNumericNumbers", .choice = &out->non_finite},
        {"allowUnquotedControlChars", .choice = &out->control_characters},
        {0},
    };
    const Option of_csv[] = {
        {"sep", .text = &out->separator},
        {"delimiter", .text = &out->separator},
        {"quote", .character = &out->quote},
        {"escape", .character = &out->escape},
        {"nullValue", .text = &out->null_value},
        {"emptyValue", .text = &out->empty_value},
        {"header", .only = "false"},
        {"quoteAll", .choice = &out->quotes_all},
        {"ignoreLeadingWhiteSpace", .choice = &out->trims_leading},
        {"ignoreTrailingWhiteSpace", .choice = &out->trims_trailing},
        {0},
    };
    Properties given = {0};
    if (map) TRY(options_of_map(map, arena, &given, error));
    TRY(options_read_both(name, &given, variant & OF_CSV ? of_csv : of_json, shared, error));
    if (strcmp(out->separator, "\\t") == 0) out->separator = "\t";
    if (!*out->separator) return FAIL(error, ERROR_INVALID_OPTIONS, "the separator is empty");
    out->fails_fast = name_equal(mode, "FAILFAST");
    if (!out->fails_fast && !name_equal(mode, "PERMISSIVE")) {
        return FAIL(error, ERROR_PARSE_MODE_UNSUPPORTED,
                    "the mode of %s is PERMISSIVE or FAILFAST, not %s", name, mode);
    }
    out->style.keeps_null_fields = ignores_nulls == CHOICE_NO;
    return variant & WRITES ? prepare_style(out, runtime, arena, error)
                            : value_syntax_prepare(&out->values, runtime, arena, error);
}

Status text_options_resolve(Resolution *call, uint32_t required)
{
    ExprContext *context = call->context;
    const Vector *map = NULL;
    if (call->count > required) {
        const Expr **options = &call->arguments[required];
        if ((*options)->type->id != TYPE_MAP || !expr_is_constant(*options)) {
            return FAIL(context->error, ERROR_INVALID_OPTIONS,
                        "the options of %s are a constant map('name', 'value')", call->name);
        }
        NEED(map = evaluate_constant(context, *options));
        NEED(*options = expr_literal(context, map));
    }
    return read_options(call->name, call->function->variant, map, context->runtime, context->arena,
                        &(TextOptions){0}, context->error);
}

const TextOptions *text_options_of(Call *call)
{
    if (*call->state) return *call->state;
    const uint32_t last = call->argument_count - 1;
    const bool has_options = last > 0 && call_type(call, last)->id == TYPE_MAP;
    TextOptions *options = ARENA_NEW(call->arena, TextOptions, 1, call->error);
    if (!options) return NULL;
    TRY_OR_NULL(read_options(call->expr->function->usage.names, call->variant,
                             has_options ? call->arguments[last] : NULL, call->runtime, call->arena,
                             options, call->error));
    return *call->state = options;
}

const Type *type_argument(const Resolution *call, uint32_t argument)
{
    ExprContext *context = call->context;
    const Expr *given = call->arguments[argument];
    const Vector *text = NULL;
    if (given->type->id == TYPE_STRING && expr_is_constant(given) && context->parse_type) {
        if (!(text = evaluate_constant(context, given))) return NULL;
    }
    if (!text || vector_is_null(text, 0)) {
        return REFUSE(context, ERROR_INVALID_SCHEMA,
                      "argument %u of %s must be a constant string that spells a type",
                      argument + 1, call->name);
    }
    ExprContext of_text = *context;
    const Type *type = context->parse_type(&of_text, vector_text(text, 0));
    if (!type) context->error->sql_position = given->sql_position;
    return type;
}

const Expr *resolve_schema_of_example(Resolution *call)
{
    const Vector *example = constant_argument(call, 0);
    if (!example) return NULL;
    if (vector_is_null(example, 0)) {
        return REFUSE(call->context, ERROR_DATATYPE_MISMATCH, "%s does not take NULL", call->name);
    }
    TRY_OR_NULL(text_options_resolve(call, 1));
    return resolved(call, type_of(TYPE_STRING));
}

Status refuse_record(Call *call, uint32_t row)
{
    error_set(call->error, ERROR_MALFORMED_RECORD_IN_PARSING, "%s is no %s",
              call_show(call, 0, row).text, type_name(call->result->type).text);
    error_hint(call->error, "The mode PERMISSIVE gives NULL for what does not fit.");
    return STATUS_FAILED;
}

int32_t corrupt_field(const TextOptions *options, const Type *type)
{
    for (uint32_t i = 0; type->id == TYPE_STRUCT && i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        if (field->type->id == TYPE_STRING && strcmp(field->name, options->corrupt_name) == 0) {
            return (int32_t)i;
        }
    }
    return -1;
}
