/* avro.c: values from Avro's binary encoding. */
#include "expr/functions/text_options.h"
#include "format/avro/decoder.h"

static Status prepare_plan(const Call *call, Text json, Arena *arena, void **out)
{
    const AvroType *schema;
    TRY(avro_schema_parse(json, arena, &schema, call->error));
    NEED(*out = ARENA_ARRAY(arena, AvroPlan, 1, call->error));
    return avro_plan(schema, schema->type, arena, *out, call->error);
}

static Status decode_row(Call *call, const AvroPlan *plan, uint32_t row, Builder *out)
{
    const Text encoded = call_text(call, 0, row);
    ByteReader in = bytes_reader(encoded.data, encoded.length);
    if (avro_decode(plan, &in, 1, out, call->error) == STATUS_OK) return STATUS_OK;
    if (call->error->error_class == ERROR_FAILED_READ_FILE) {
        call->error->error_class = ERROR_MALFORMED_AVRO_MESSAGE;
        error_prefix(call->error, "cannot read a value as Avro");
        error_hint(call->error, "To get NULLs for such values, add map('mode', 'PERMISSIVE').");
    }
    return STATUS_FAILED;
}

/* As in Spark, a record that cannot be read is one whose fields are NULL. */
static Status append_unreadable(Builder *out, Error *error)
{
    const Type *type = out->vector.type;
    if (type->id != TYPE_STRUCT) return builder_append_null(out, error);
    for (uint32_t i = 0; i < type->field_count; i++) {
        TRY(builder_append_null(out->children[i], error));
    }
    return builder_close_row(out, error);
}

/* The function's variant says whether the mode is PERMISSIVE. Then each value is first tried on a
 * builder that a failure may spoil. */
static Status from_avro(Call *call)
{
    const AvroPlan *plan;
    TRY(call_prepared(call, call_text(call, 1, 0), prepare_plan, &plan));
    Builder *values = builder_create(plan->stored, call->count, call->scratch, call->error);
    Builder *trials = builder_create(plan->stored, 0, call->scratch, call->error);
    NEED(values && trials);
    for (uint32_t row = 0; row < call->count; row++) {
        if (call_is_null(call, 0, row)) {
            TRY(builder_append_null(values, call->error));
        } else if (!call->variant || decode_row(call, plan, row, trials) == STATUS_OK) {
            TRY(decode_row(call, plan, row, values));
        } else if (call->error->error_class == ERROR_MALFORMED_AVRO_MESSAGE) {
            TRY(append_unreadable(values, call->error));
        } else {
            return STATUS_FAILED;
        }
    }
    TRY(avro_finish(plan, values, call->error));
    return return_vector(call, &values->vector);
}

static Status read_mode(const Resolution *call, bool *is_permissive)
{
    Properties given = {0};
    const char *mode = "FAILFAST";
    Error *error = call->context->error;
    if (call->count > 2) {
        const Vector *map = constant_argument(call, 2);
        NEED(map);
        TRY(options_of_map(map, call->context->arena, &given, error));
    }
    TRY(options_read("from_avro", &given, (Option[]){{"mode", .text = &mode}, {0}}, error));
    *is_permissive = name_equal(mode, "PERMISSIVE");
    if (*is_permissive || name_equal(mode, "FAILFAST")) return STATUS_OK;
    return FAIL(error, ERROR_PARSE_MODE_UNSUPPORTED,
                "the mode of from_avro is FAILFAST or PERMISSIVE, not %s", mode);
}

static const Expr *resolve_from_avro(Resolution *call)
{
    static const ScalarFunction permissive = {{"from_avro"}, from_avro, .variant = true};
    ExprContext *context = call->context;
    const Vector *json = constant_argument(call, 1);
    if (!json) return NULL;
    if (vector_is_null(json, 0)) return refuse_types(call);
    const AvroType *schema;
    TRY_OR_NULL(avro_schema_parse(vector_text(json, 0), context->arena, &schema, context->error));
    bool is_permissive;
    TRY_OR_NULL(read_mode(call, &is_permissive));
    call->count = 2;
    return is_permissive ? resolved_as(call, &permissive, schema->type)
                         : resolved(call, schema->type);
}

const ScalarFunction avro_functions[] = {
    {{"from_avro", "data binary, jsonSchema string, options map?", "the schema's",
      "The value that Avro's binary encoding holds."},
     from_avro,
     0,
     resolve_from_avro},
    {{0}},
};
