/* variants.c: makes variants, and looks into them. */
#include "expr/coercion.h"
#include "expr/functions/json_path.h"
#include "expr/functions/nested.h"
#include "expr/functions/outline.h"
#include "expr/functions/text_options.h"
#include "expr/variant_cast.h"
#include "format/json/to_variant.h"

static Status append_parsed(Call *call, uint32_t row, VariantWriter *writer, Arena *trees,
                            Builder *variants)
{
    const Json *json = json_parse(call_text(call, 0, row), trees, call->error);
    if (json && json_to_variant(json, writer, trees, variants, call->error) == STATUS_OK) {
        return STATUS_OK;
    }
    if ((call->flags & LENIENT) && error_is_about_value(call->error)) {
        return builder_append_null(variants, call->error);
    }
    error_prefix(call->error, "cannot parse %s", call_show(call, 0, row).text);
    return STATUS_FAILED;
}

static Status parse_json(Call *call)
{
    VariantWriter writer;
    TRY(variant_writer_create(call->scratch, &writer, call->error));
    Arena *trees = arena_child(call->scratch, call->error);
    Builder *variants = builder_create(call->result->type, call->count, call->scratch, call->error);
    NEED(trees && variants);
    for (uint32_t row = 0; row < call->count; row++) {
        arena_reset(trees);
        TRY(call_is_null(call, 0, row) ? builder_append_null(variants, call->error)
                                       : append_parsed(call, row, &writer, trees, variants));
    }
    return return_vector(call, &variants->vector);
}

static const Expr *resolve_object(Resolution *call)
{
    const Type *type = call->arguments[0]->type;
    const bool fits =
        type_is_nested(type) && type->id != TYPE_VARIANT && type_fits_variant(type, true);
    return fits ? resolved(call, type_of(TYPE_VARIANT)) : refuse_types(call);
}

/* Appends a row for the variant in the first argument. */
typedef Status (*VariantVisitor)(Call *call, uint32_t row, const VariantKeys *keys,
                                 VariantItem *root, Builder *result);

static Status build_from_variants(Call *call, VariantVisitor append)
{
    Builder *result = builder_create(call->result->type, call->count, call->scratch, call->error);
    NEED(result);
    for (uint32_t row = 0; row < call->count; row++) {
        if (vector_is_null(call->result, row)) {
            TRY(builder_append_null(result, call->error));
            continue;
        }
        VariantKeys keys;
        VariantItem root;
        TRY(variant_open_root(variant_at(call->arguments[0], row), &keys, &root, call->error));
        TRY(append(call, row, &keys, &root, result));
    }
    return return_vector(call, &result->vector);
}

/* A part of a variant is a variant with the same metadata, so nothing is copied. */
static Status append_part(Call *call, uint32_t row, const VariantItem *part, Builder *variants)
{
    const Text metadata = variant_at(call->arguments[0], row).metadata;
    return variant_append_view(variants, (Variant){part->whole, metadata}, call->error);
}

static Status append_at_path(Call *call, uint32_t row, const VariantKeys *keys, VariantItem *item,
                             Builder *result)
{
    const PathStep *step;
    TRY(call_path(call, row, &step));
    bool found = true;
    for (; step && (step->kind == STEP_KEY || step->kind == STEP_INDEX); step++) {
        const VariantItem parent = *item;
        found = found &&
                (step->kind == STEP_KEY ? variant_find(&parent, keys, step->key, item)
                                        : parent.kind == ITEM_ARRAY && step->index < parent.count &&
                                              variant_member(&parent, step->index, item));
    }
    if (!step || step->kind != STEP_END) {
        return FAIL(call->error, ERROR_INVALID_VARIANT_GET_PATH,
                    "%s is no path into a variant, such as '$.a[0]'", call_show(call, 1, row).text);
    }
    return found ? append_part(call, row, item, result) : builder_append_null(result, call->error);
}

static Status follow_path(Call *call)
{
    return build_from_variants(call, append_at_path);
}

/* The function's variant is the mode of the cast. */
static const Expr *resolve_get(Resolution *call)
{
    static const ScalarFunction of_path = {{"variant_at_path"}, follow_path};
    const Type *type = call->count > 2 ? type_argument(call, 2) : type_of(TYPE_VARIANT);
    const CastMode mode = (CastMode)call->function->variant;
    call->count = 2;
    if (!type) return NULL;
    return expr_cast(call->context, resolved_as(call, &of_path, type_of(TYPE_VARIANT)), type, mode);
}

static Status append_entries(Call *call, uint32_t row, const VariantKeys *keys, VariantItem *root,
                             Builder *result)
{
    Builder *entries = result->children[0], *const *fields = entries->children;
    VariantItem member;
    for (uint32_t i = 0; i < root->count && variant_member(root, i, &member); i++) {
        TRY(builder_append_integer(fields[0], i, call->error));
        TRY(root->kind == ITEM_OBJECT
                ? builder_append_text(fields[1], variant_key(keys, variant_member_id(root, i)),
                                      call->error)
                : builder_append_null(fields[1], call->error));
        TRY(append_part(call, row, &member, fields[2]));
        TRY(builder_close_row(entries, call->error));
    }
    return builder_close_row(result, call->error);
}

static Status entries(Call *call)
{
    return build_from_variants(call, append_entries);
}

static const Expr *resolve_entries(Resolution *call)
{
    ExprContext *context = call->context;
    const Field fields[] = {{"pos", type_of(TYPE_INT)},
                            {"key", type_of(TYPE_STRING)},
                            {"value", type_of(TYPE_VARIANT)}};
    const Field *lasting = arena_copy(context->arena, fields, sizeof fields, context->error);
    if (!lasting) return NULL;
    return resolved_array(
        call, type_nested(TYPE_STRUCT, lasting, COUNT_OF(fields), context->arena, context->error));
}

ROW_KERNEL(is_variant_null)
{
    VariantItem root;
    return return_integer(
        call, row,
        !call_is_null(call, 0, row) &&
            variant_item_parse(variant_at(call->arguments[0], row).value, &root) &&
            root.kind == ITEM_NULL);
}

ROW_KERNEL(schema_of_variant)
{
    const ArenaMark mark = arena_mark(call->scratch);
    Outline outline = {0};
    TRY(outline_add_variant(&outline, variant_at(call->arguments[0], row), call->scratch,
                            call->error));
    outline_format(&outline, false, call->text);
    arena_rewind(call->scratch, mark);
    return return_written(call, row);
}

/* clang-format off */
const ScalarFunction variant_functions[] = {
    {{"parse_json", "json string", "variant", "The value that the JSON spells."}, parse_json},
    {{"try_parse_json", "json string", "variant", "The same, or NULL if it is no JSON."},
     parse_json, SAFE | LENIENT},
    {{"to_variant_object", "value any", "variant", "A struct, a map or an array as a variant."},
     cast_to_variant, 0, resolve_object},
    {{"variant_get", "value variant, path string, type any?", "value",
      "What is at a path such as `$.a[0]`, cast to the type that the string spells."},
     .resolve = resolve_get, .variant = CAST_EXPLICIT},
    {{"try_variant_get", "value variant, path string, type any?", "value",
      "The same, or NULL if it does not convert."}, .resolve = resolve_get, .variant = CAST_TRY},
    {{"is_variant_null", "value variant", "boolean", "Whether it is JSON's null, and not SQL's."},
     is_variant_null, TAKES_NULLS | SAFE},
    {{"schema_of_variant", "value variant", "string", "The type of what it holds."},
     schema_of_variant, SAFE},
    /* The rows that variant_explode generates. */
    {{"variant_entries", "value variant", "array"}, entries, SAFE, resolve_entries},
    {{0}},
};
/* clang-format on */
