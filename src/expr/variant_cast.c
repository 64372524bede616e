#include "expr/variant_cast.h"

#include "column/variant.h"
#include "expr/cast.h"
#include "expr/coercion.h"
#include "format/text/values.h"

bool type_fits_variant(const Type *type, bool with_objects)
{
    if (type->id == TYPE_VARIANT || type->id == TYPE_VOID) return true;
    if (!type_is_nested(type)) return variant_can_hold(type);
    if (type->id != TYPE_ARRAY && !(with_objects && type_has_only_string_keys(type))) return false;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!type_fits_variant(type->fields[i].type, with_objects)) return false;
    }
    return true;
}

/* To a variant. A value is walked twice, first without a writer, to gather the keys. */

typedef struct {
    VariantWriter *writer;
    VariantKeyList keys;
    Arena *arena;
    Error *error;
} Encoding;

/* `key` is NULL in an array. */
static Status begin_member(Encoding *encoding, const Text *key)
{
    if (!encoding->writer) {
        return key ? LIST_APPEND(encoding->arena, encoding->error, &encoding->keys, *key)
                   : STATUS_OK;
    }
    variant_begin_member(encoding->writer, key ? *key : (Text){0},
                         key ? variant_key_id(&encoding->keys, *key) : 0);
    return STATUS_OK;
}

static VariantFrame open_container(const Encoding *encoding)
{
    return encoding->writer ? variant_open(encoding->writer) : (VariantFrame){0};
}

static Status close_container(const Encoding *encoding, VariantFrame frame, ItemKind kind)
{
    return encoding->writer ? variant_close(encoding->writer, frame, kind, encoding->error)
                            : STATUS_OK;
}

/* The keys of a variant inside another get new numbers. */
static Status encode_item(Encoding *encoding, const VariantItem *item, const VariantKeys *keys)
{
    if (item->kind < ITEM_OBJECT) {
        if (encoding->writer) buffer_append_text(encoding->writer->value, item->whole);
        return STATUS_OK;
    }
    const bool is_object = item->kind == ITEM_OBJECT;
    const VariantFrame frame = open_container(encoding);
    VariantItem member;
    for (uint32_t i = 0; i < item->count && variant_member(item, i, &member); i++) {
        const Text key = is_object ? variant_key(keys, variant_member_id(item, i)) : (Text){0};
        TRY(begin_member(encoding, is_object ? &key : NULL));
        TRY(encode_item(encoding, &member, keys));
    }
    return close_container(encoding, frame, item->kind);
}

static Status encode(Encoding *encoding, const Vector *flat, uint32_t row)
{
    const Type *type = flat->type;
    if (vector_is_null(flat, row)) {
        if (encoding->writer) variant_write_primitive(encoding->writer, ITEM_NULL, (Text){0});
        return STATUS_OK;
    }
    if (!type_is_nested(type)) {
        if (encoding->writer) variant_write_scalar(encoding->writer, flat, row);
        return STATUS_OK;
    }
    if (type->id == TYPE_VARIANT) {
        VariantKeys keys;
        VariantItem root;
        TRY(variant_open_root(variant_at(flat, row), &keys, &root, encoding->error));
        return encode_item(encoding, &root, &keys);
    }
    const VariantFrame frame = open_container(encoding);
    if (type->id == TYPE_STRUCT) {
        for (uint32_t i = 0; i < type->field_count; i++) {
            const Text name = text_of(type->fields[i].name);
            TRY(begin_member(encoding, &name));
            TRY(encode(encoding, flat->children[i], row));
        }
    } else {
        const bool is_map = type->id == TYPE_MAP;
        const Span span = ((const Span *)flat->values)[row];
        for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
            const Text key = is_map ? vector_text(flat->children[0], at) : (Text){0};
            TRY(begin_member(encoding, is_map ? &key : NULL));
            TRY(encode(encoding, flat->children[is_map], at));
        }
    }
    return close_container(encoding, frame, type->id == TYPE_ARRAY ? ITEM_ARRAY : ITEM_OBJECT);
}

Status cast_to_variant(Call *call)
{
    Error *error = call->error;
    VariantWriter writer;
    TRY(variant_writer_create(call->scratch, &writer, error));
    const Vector *input = vector_flatten(call->arguments[0], call->scratch, error);
    Builder *variants = builder_create(call->result->type, call->count, call->scratch, error);
    NEED(input && variants);
    Encoding encoding = {.arena = call->scratch, .error = error};
    for (uint32_t row = 0; row < call->count; row++) {
        if (vector_is_null(input, row)) {
            TRY(builder_append_null(variants, error));
            continue;
        }
        encoding.writer = NULL;
        encoding.keys.count = 0;
        TRY(encode(&encoding, input, row));
        variant_write_key_list(&writer, &encoding.keys);
        encoding.writer = &writer;
        TRY(encode(&encoding, input, row));
        TRY(variant_finish(&writer, buffer_text(writer.metadata), variants, error));
    }
    return return_vector(call, &variants->vector);
}

/* From a variant */

typedef struct {
    Call *call;
    Text metadata;
    VariantKeys keys;
} Decoding;

static Status refuse_item(const Decoding *decoding, const VariantItem *item, Builder *builder)
{
    Call *call = decoding->call;
    if (call->flags & LENIENT) return builder_append_null(builder, call->error);
    call->text->length = 0;
    variant_format_json((Variant){item->whole, decoding->metadata}, call->runtime->time_zone,
                        call->text);
    error_set(call->error, ERROR_INVALID_VARIANT_CAST, "the variant %.*s cannot be cast to %s",
              TEXT_ARGUMENT(shorten_value(buffer_text(call->text))),
              type_name(builder->vector.type).text);
    error_hint(call->error, "try_variant_get and try_cast give NULL for such a value");
    return STATUS_FAILED;
}

/* A scalar converts as a value of its own type does under TRY_CAST. */
static Status decode_scalar(const Decoding *decoding, const VariantItem *item, Builder *builder)
{
    const Type *type = builder->vector.type;
    VariantScalar scalar;
    const Vector *input = item->kind < ITEM_UUID ? variant_scalar(item, &scalar) : NULL;
    if (!input || !cast_is_allowed(input->type, type, CAST_TRY)) {
        return refuse_item(decoding, item, builder);
    }
    Int128 value = 0;
    Vector result = {type, VECTOR_FLAT, 1, .values = &value};
    Call inner = *decoding->call;
    inner.flags = LENIENT;
    inner.count = inner.argument_count = 1;
    inner.arguments = &input;
    inner.result = &result;
    inner.text->length = 0;
    TRY(cast_kernel(&inner));
    if (vector_is_null(&result, 0)) return refuse_item(decoding, item, builder);
    return builder_append_range(builder, &result, 0, 1, inner.error);
}

static Status decode(const Decoding *decoding, const VariantItem *item, Builder *builder);

static Status decode_members(const Decoding *decoding, const VariantItem *item, Builder *builder)
{
    Error *error = decoding->call->error;
    const Type *type = builder->vector.type;
    VariantItem member;
    for (uint32_t i = 0; type->id == TYPE_STRUCT && i < type->field_count; i++) {
        TRY(variant_find(item, &decoding->keys, text_of(type->fields[i].name), &member)
                ? decode(decoding, &member, builder->children[i])
                : builder_append_null(builder->children[i], error));
    }
    for (uint32_t i = 0; type->id != TYPE_STRUCT && i < item->count; i++) {
        if (!variant_member(item, i, &member)) break;
        if (type->id == TYPE_MAP) {
            const Text key = variant_key(&decoding->keys, variant_member_id(item, i));
            TRY(builder_append_text(builder->children[0], key, error));
        }
        TRY(decode(decoding, &member, builder->children[type->field_count - 1]));
    }
    return builder_close_row(builder, error);
}

static Status decode(const Decoding *decoding, const VariantItem *item, Builder *builder)
{
    Call *call = decoding->call;
    const Type *type = builder->vector.type;
    const Variant variant = {item->whole, decoding->metadata};
    if (type->id == TYPE_VARIANT) return variant_append_view(builder, variant, call->error);
    if (item->kind == ITEM_NULL) return builder_append_null(builder, call->error);
    if (type->id == TYPE_STRING) {
        call->text->length = 0;
        variant_format_plain(variant, call->runtime->time_zone, call->text);
        TRY(buffer_check(call->text, call->error));
        return builder_append_text(builder, buffer_text(call->text), call->error);
    }
    if (!type_is_nested(type)) return decode_scalar(decoding, item, builder);
    return item->kind == (type->id == TYPE_ARRAY ? ITEM_ARRAY : ITEM_OBJECT)
               ? decode_members(decoding, item, builder)
               : refuse_item(decoding, item, builder);
}

Status cast_from_variant(Call *call)
{
    Builder *builder = builder_create(call->result->type, call->count, call->scratch, call->error);
    NEED(builder);
    for (uint32_t row = 0; row < call->count; row++) {
        if (call_is_null(call, 0, row)) {
            TRY(builder_append_null(builder, call->error));
            continue;
        }
        const Variant variant = variant_at(call->arguments[0], row);
        Decoding decoding = {call, variant.metadata};
        VariantItem root;
        TRY(variant_open_root(variant, &decoding.keys, &root, call->error));
        TRY(decode(&decoding, &root, builder));
    }
    return return_vector(call, &builder->vector);
}
