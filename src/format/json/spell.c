/* spell.c: writes JSON text. */
#include "base/calendar.h"
#include "base/decimal.h"
#include "column/quoting.h"
#include "column/value_text.h"
#include "format/json/json.h"

#include <math.h>

static void separate(Buffer *out)
{
    if (out->length == 0) return;
    const char last = out->data[out->length - 1];
    if (last != '\n' && last != '[' && last != '{' && last != ':') buffer_append_byte(out, ',');
}

void json_write_raw(Buffer *out, Text json)
{
    separate(out);
    buffer_append_text(out, json);
}

void json_begin_object(Buffer *out)
{
    json_write_raw(out, text_of("{"));
}

void json_end_object(Buffer *out)
{
    buffer_append_byte(out, '}');
}

void json_begin_array(Buffer *out)
{
    json_write_raw(out, text_of("["));
}

void json_end_array(Buffer *out)
{
    buffer_append_byte(out, ']');
}

void json_write_string(Buffer *out, Text text)
{
    separate(out);
    format_json_string(text, out);
}

void json_write_key(Buffer *out, Text key)
{
    json_write_string(out, key);
    buffer_append_byte(out, ':');
}

void json_write_integer(Buffer *out, int64_t value)
{
    separate(out);
    format_integer(value, out);
}

void json_write_boolean(Buffer *out, bool value)
{
    json_write_raw(out, text_of(value ? "true" : "false"));
}

void json_put_string(Buffer *out, const char *key, const char *value)
{
    if (!value) return;
    json_write_key(out, text_of(key));
    json_write_string(out, text_of(value));
}

void json_put_integer(Buffer *out, const char *key, int64_t value)
{
    json_write_key(out, text_of(key));
    json_write_integer(out, value);
}

void json_put_boolean(Buffer *out, const char *key, bool value)
{
    json_write_key(out, text_of(key));
    json_write_boolean(out, value);
}

static void write_double(Buffer *out, double value)
{
    const char *quote = isfinite(value) ? "" : "\"";
    json_write_raw(out, text_of(quote));
    format_double(value, out);
    buffer_print(out, quote);
}

void json_write_tree(Buffer *out, const Json *json)
{
    double value;
    if (json->kind == JSON_STRING) {
        json_write_string(out, json->text);
    } else if (json->kind == JSON_NUMBER && !json_is_whole_number(json) &&
               parse_double(json->text, &value)) {
        write_double(out, value);
    } else if (json->kind < JSON_ARRAY) {
        json_write_raw(out, text_is(json->text, "-0") ? text_of("0") : json->text);
    } else {
        const bool is_object = json->kind == JSON_OBJECT;
        json_write_raw(out, text_of(is_object ? "{" : "["));
        for (const Json *item = json->first; item; item = item->next) {
            if (is_object) json_write_key(out, item->key);
            json_write_tree(out, item);
        }
        buffer_append_byte(out, is_object ? '}' : ']');
    }
}

/* Rows of vectors */

static const DatetimePattern *pattern_for(const Type *type, const JsonStyle *style)
{
    if (type->id == TYPE_DATE) return style->date_pattern;
    if (type->id == TYPE_TIMESTAMP) return style->timestamp_pattern;
    return type->id == TYPE_TIMESTAMP_NTZ ? style->local_pattern : NULL;
}

void json_spell_scalar(Buffer *out, const Vector *vector, uint32_t row, const JsonStyle *style)
{
    const Type *type = vector->type;
    const DatetimePattern *pattern = pattern_for(type, style);
    const bool has_zone = type->id == TYPE_TIMESTAMP;
    const TimeZone *zone = has_zone ? style->time_zone : NULL;
    int64_t micros = pattern || type_is_timestamp(type) ? (int64_t)vector_integer(vector, row) : 0;
    if (pattern && (type->id != TYPE_DATE || micros_from_days(micros, 0, &micros))) {
        datetime_pattern_format(pattern, micros, zone, out);
    } else if (type_is_timestamp(type)) {
        const int digits = style->keeps_microseconds && micros % 1000 ? 6 : 3;
        format_timestamp_iso(micros, zone, digits, has_zone, out);
    } else {
        format_value(vector, row, style->time_zone, out);
    }
}

/* For the types whose text needs quotes. Only a pattern can put in what needs escapes. */
static void write_quoted(Buffer *out, const Vector *vector, uint32_t row, const JsonStyle *style)
{
    if (pattern_for(vector->type, style)) {
        Buffer text = {.memory = out->memory};
        json_spell_scalar(&text, vector, row, style);
        json_write_string(out, buffer_text(&text));
        out->failed |= text.failed;
        buffer_release(&text);
        return;
    }
    json_write_raw(out, text_of("\""));
    if (vector->type->id == TYPE_BINARY) {
        format_base64(vector_text(vector, row), out);
    } else {
        json_spell_scalar(out, vector, row, style);
    }
    buffer_append_byte(out, '"');
}

static void write_map_key(Buffer *out, const Vector *keys, uint32_t row, const JsonStyle *style)
{
    Buffer key = {.memory = out->memory};
    format_value(keys, row, style->time_zone, &key);
    json_write_key(out, buffer_text(&key));
    out->failed |= key.failed;
    buffer_release(&key);
}

static void write_list(Buffer *out, const Vector *flat, uint32_t row, const JsonStyle *style)
{
    const bool is_map = flat->type->id == TYPE_MAP;
    const Span span = ((const Span *)flat->values)[row];
    json_write_raw(out, text_of(is_map ? "{" : "["));
    for (uint32_t i = span.offset; i < span.offset + span.length; i++) {
        if (is_map) write_map_key(out, flat->children[0], i, style);
        json_write_value(out, flat->children[is_map], i, style);
    }
    buffer_append_byte(out, is_map ? '}' : ']');
}

static void write_struct(Buffer *out, const Vector *flat, uint32_t row, const JsonStyle *style)
{
    json_begin_object(out);
    for (uint32_t i = 0; i < flat->type->field_count; i++) {
        if (!style->keeps_null_fields && vector_is_null(flat->children[i], row)) continue;
        json_write_key(out, text_of(flat->type->fields[i].name));
        json_write_value(out, flat->children[i], row, style);
    }
    json_end_object(out);
}

static void write_decimal(Buffer *out, Int128 unscaled, int scale)
{
    const int fraction = decimal_digit_count(unscaled) - 1, exponent = fraction - scale;
    separate(out);
    format_decimal(unscaled, exponent < -6 ? fraction : scale, out);
    if (exponent < -6) buffer_printf(out, "E%d", exponent);
}

void json_write_value(Buffer *out, const Vector *vector, uint32_t row, const JsonStyle *style)
{
    vector = vector_resolve(vector, &row);
    const Type *type = vector->type;
    if (vector_is_null(vector, row)) {
        json_write_raw(out, text_of("null"));
    } else if (type->id == TYPE_STRING) {
        json_write_string(out, vector_text(vector, row));
    } else if (type->id == TYPE_DECIMAL && style->shortens_decimals) {
        write_decimal(out, vector_integer(vector, row), type->scale);
    } else if (type->storage == STORAGE_LIST) {
        write_list(out, vector, row, style);
    } else if (type->id == TYPE_STRUCT) {
        write_struct(out, vector, row, style);
    } else if (type_is_floating(type) ? isfinite(vector_double(vector, row))
                                      : type_is_numeric(type) || type->id == TYPE_BOOLEAN ||
                                            type->id == TYPE_VARIANT) {
        separate(out);
        format_value(vector, row, style->time_zone, out);
    } else {
        write_quoted(out, vector, row, style);
    }
}
