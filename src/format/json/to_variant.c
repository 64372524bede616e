#include "format/json/to_variant.h"

#include "column/value_text.h"

static Status gather_keys(const Json *json, Arena *arena, VariantKeyList *keys, Error *error)
{
    for (const Json *item = json->first; item; item = item->next) {
        if (json->kind == JSON_OBJECT) TRY(LIST_APPEND(arena, error, keys, item->key));
        TRY(gather_keys(item, arena, keys, error));
    }
    return STATUS_OK;
}

/* An integer if it is one, else a decimal if it has no exponent and fits, else a double. */
static void write_number(Text text, VariantWriter *writer)
{
    const char *point = memchr(text.data, '.', text.length);
    const size_t scale = point ? text.length - (size_t)(point + 1 - text.data) : 0;
    const bool is_plain =
        !memchr(text.data, 'e', text.length) && !memchr(text.data, 'E', text.length);
    int64_t integer;
    Int128 unscaled;
    if (is_plain && !point && parse_integer(text, &integer)) {
        variant_write_integer(writer, integer);
    } else if (is_plain && scale <= DECIMAL_MAX_PRECISION &&
               parse_decimal(text, DECIMAL_MAX_PRECISION, (int)scale, &unscaled)) {
        variant_write_decimal(writer, unscaled, (int)scale);
    } else {
        double value = 0;
        parse_double(text, &value);
        variant_write_primitive(writer, ITEM_DOUBLE, (Text){(const char *)&value, sizeof value});
    }
}

static void write_scalar(const Json *json, VariantWriter *writer)
{
    if (json->kind == JSON_NUMBER) {
        write_number(json->text, writer);
    } else if (json->kind == JSON_STRING) {
        variant_write_primitive(writer, ITEM_STRING, json->text);
    } else if (json->kind == JSON_BOOLEAN) {
        variant_write_primitive(writer, text_is(json->text, "true") ? ITEM_TRUE : ITEM_FALSE,
                                (Text){0});
    } else {
        variant_write_primitive(writer, ITEM_NULL, (Text){0});
    }
}

static Status write_value(const Json *json, const VariantKeyList *keys, VariantWriter *writer,
                          Error *error)
{
    if (json->kind < JSON_ARRAY) {
        write_scalar(json, writer);
        return STATUS_OK;
    }
    const bool is_object = json->kind == JSON_OBJECT;
    const VariantFrame frame = variant_open(writer);
    for (const Json *item = json->first; item; item = item->next) {
        variant_begin_member(writer, item->key, is_object ? variant_key_id(keys, item->key) : 0);
        TRY(write_value(item, keys, writer, error));
    }
    return variant_close(writer, frame, is_object ? ITEM_OBJECT : ITEM_ARRAY, error);
}

Status json_to_variant(const Json *json, VariantWriter *writer, Arena *scratch, Builder *builder,
                       Error *error)
{
    VariantKeyList keys = {0};
    TRY(gather_keys(json, scratch, &keys, error));
    variant_write_key_list(writer, &keys);
    writer->value->length = writer->members->length = 0;
    if (write_value(json, &keys, writer, error) == STATUS_OK) {
        return variant_finish(writer, buffer_text(writer->metadata), builder, error);
    }
    if (error->error_class == ERROR_VARIANT_DUPLICATE_KEY) {
        error->error_class = ERROR_MALFORMED_RECORD_IN_PARSING;
    }
    return STATUS_FAILED;
}
