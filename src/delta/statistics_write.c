/* statistics_write.c: the statistics of a new file. A bound that cannot be spelled so that it holds
 * for every reader is left out. */
#include "base/utf8.h"
#include "delta/statistics.h"

#include "column/value_text.h"
#include "delta/partitions.h"
#include "delta/table_properties.h"
#include "format/json/json.h"

#include <math.h>

enum {
    DEFAULT_INDEXED_COLUMNS = 32,
    DEFAULT_PREFIX_LENGTH = 32,
    /* The years 1 to 9999, in days since 1970. Readers differ on how others are spelled. */
    FIRST_PLAIN_DAY = -719162,
    LAST_PLAIN_DAY = 2932896,
};

#define MICROS_PER_DAY INT64_C(86400000000)
#define GREATEST_CHARACTER "\xF4\x8F\xBF\xBF"

typedef struct {
    const Zones *zones;
    const FieldPointers *required;
    Arena *scratch;
    const char *listed_columns; /* delta.dataSkippingStatsColumns, or NULL. */
    int64_t columns_left;       /* Without that list; negative for no limit. */
    int64_t prefix_length;
    uint32_t steps[TYPE_MAX_DEPTH + 1];
    Buffer *name; /* Of the current field, with dots. */
    Buffer *minimum, *maximum, *null_count;
} Collector;

/* Whether a list such as "a, `b c`.d" names the field or a struct around it. */
static Status is_listed(const Collector *collector, bool *out, Error *error)
{
    const Text name = buffer_text(collector->name);
    const char *next = collector->listed_columns;
    char *item = arena_allocate(collector->scratch, strlen(next), error);
    NEED(item);
    for (*out = false; *next && !*out; next += *next == ',') {
        size_t length = 0;
        for (bool is_quoted = false; *next && (is_quoted || *next != ','); next++) {
            if (*next == '`') {
                is_quoted = !is_quoted;
            } else if (is_quoted || *next != ' ') {
                item[length++] = *next;
            }
        }
        *out = length <= name.length && (length == name.length || name.data[length] == '.') &&
               text_equal_folded((Text){item, length}, text_slice(name, 0, length));
    }
    return STATUS_OK;
}

/* A minimum is cut anywhere. A maximum is cut before a character that can be exceeded, and gets a
 * greater one. Gives false for bytes that JSON cannot hold. */
static bool shorten_string(Text value, int64_t prefix_length, bool is_maximum, Buffer *out)
{
    size_t end = 0;
    for (int64_t count = 0; end < value.length; count++) {
        const Text rest = text_slice(value, end, value.length);
        const size_t length = utf8_character_length(rest);
        if (length == 0) return false;
        if (count >= prefix_length && !(is_maximum && text_starts_with(rest, GREATEST_CHARACTER))) {
            break;
        }
        end += length;
    }
    buffer_append(out, value.data, end);
    if (is_maximum && end < value.length) {
        buffer_print(out, (uint8_t)value.data[end] < 0x7F ? "\x7F" : GREATEST_CHARACTER);
    }
    return true;
}

static bool has_plain_spelling(const Vector *bound)
{
    const Type *type = bound->type;
    if (type_is_floating(type)) return isfinite(vector_double(bound, 0));
    if (type->id != TYPE_DATE && !type_is_timestamp(type)) return true;
    const int64_t value = (int64_t)vector_integer(bound, 0);
    const int64_t day = type->id == TYPE_DATE ? value : floor_divide(value, MICROS_PER_DAY);
    return day >= FIRST_PLAIN_DAY && day <= LAST_PLAIN_DAY;
}

static Status put_bound(const Collector *collector, Text key, const Vector *bound, Buffer *out,
                        Error *error)
{
    if (!bound || vector_is_null(bound, 0) || !has_plain_spelling(bound)) return STATUS_OK;
    if (bound->type->id != TYPE_STRING) {
        json_write_key(out, key);
        json_write_value(out, bound, 0, &(JsonStyle){0});
        return STATUS_OK;
    }
    Buffer *text = buffer_create(collector->scratch, error);
    NEED(text);
    if (shorten_string(vector_text(bound, 0), collector->prefix_length, out == collector->maximum,
                       text)) {
        json_write_key(out, key);
        json_write_string(out, buffer_text(text));
    }
    return buffer_check(text, error);
}

static Status collect_leaf(Collector *collector, const Field *field, uint32_t depth, Error *error)
{
    bool is_wanted = collector->columns_left != 0;
    if (collector->listed_columns) TRY(is_listed(collector, &is_wanted, error));
    collector->columns_left -= is_wanted;
    for (uint32_t i = 0; i < collector->required->count; i++) {
        is_wanted |= collector->required->items[i] == field;
    }
    if (!is_wanted) return STATUS_OK;

    Bounds bounds = {0};
    const ColumnPath path = {collector->steps, depth};
    TRY(collector->zones->bounds(collector->zones, path, collector->scratch, &bounds, error));
    const Text key = text_of(field_stored_name(field));
    TRY(put_bound(collector, key, bounds.null_count, collector->null_count, error));
    if (!type_has_bounds(field->type)) return STATUS_OK;
    TRY(put_bound(collector, key, bounds.minimum, collector->minimum, error));
    return put_bound(collector, key, bounds.maximum, collector->maximum, error);
}

/* The field is at `steps[depth - 1]`. */
static Status collect_field(Collector *collector, const Field *field, uint32_t depth, Error *error)
{
    buffer_print(collector->name, field->name);
    TRY(buffer_check(collector->name, error));
    if (field->type->id != TYPE_STRUCT) return collect_leaf(collector, field, depth, error);

    Buffer *const parts[] = {collector->minimum, collector->maximum, collector->null_count};
    size_t before[COUNT_OF(parts)], opened[COUNT_OF(parts)];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        before[i] = parts[i]->length;
        json_write_key(parts[i], text_of(field_stored_name(field)));
        json_begin_object(parts[i]);
        opened[i] = parts[i]->length;
    }
    buffer_append_byte(collector->name, '.');
    const size_t name_length = collector->name->length;
    for (uint32_t i = 0; i < field->type->field_count; i++) {
        collector->steps[depth] = i;
        collector->name->length = name_length;
        TRY(collect_field(collector, &field->type->fields[i], depth + 1, error));
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i]->length == opened[i]) {
            parts[i]->length = before[i];
        } else {
            json_end_object(parts[i]);
        }
    }
    return STATUS_OK;
}

static Status put_members(Buffer *out, const char *key, const Buffer *members, Error *error)
{
    json_write_key(out, text_of(key));
    json_begin_object(out);
    buffer_append_text(out, buffer_text(members));
    json_end_object(out);
    return buffer_check(members, error);
}

Status statistics_write(const Metadata *metadata, const FieldPointers *required, const Zones *zones,
                        Arena *scratch, Buffer *out, Error *error)
{
    Collector collector = {
        .zones = zones,
        .required = required,
        .scratch = scratch,
        .listed_columns =
            properties_get(&metadata->configuration, "delta.dataSkippingStatsColumns"),
        .columns_left =
            table_integer(metadata, "delta.dataSkippingNumIndexedCols", DEFAULT_INDEXED_COLUMNS),
        .prefix_length =
            table_integer(metadata, "delta.dataSkippingStringPrefixLength", DEFAULT_PREFIX_LENGTH),
    };
    NEED(collector.name = buffer_create(scratch, error));
    NEED(collector.minimum = buffer_create(scratch, error));
    NEED(collector.maximum = buffer_create(scratch, error));
    NEED(collector.null_count = buffer_create(scratch, error));
    for (uint32_t i = 0; i < metadata->schema->field_count; i++) {
        if (!metadata_stores_column(metadata, i)) continue;
        collector.name->length = 0;
        TRY(collect_field(&collector, &metadata->schema->fields[i], 1, error));
        collector.steps[0]++;
    }

    json_begin_object(out);
    json_put_integer(out, "numRecords", (int64_t)vector_integer(zones->row_count, 0));
    TRY(put_members(out, "minValues", collector.minimum, error));
    TRY(put_members(out, "maxValues", collector.maximum, error));
    TRY(put_members(out, "nullCount", collector.null_count, error));
    json_end_object(out);
    return buffer_check(out, error);
}
