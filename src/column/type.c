#include "column/type.h"

#include <assert.h>
#include <stdio.h>

static const Type binary = {TYPE_BINARY, STORAGE_STRING};
static const Field variant_fields[] = {
    [VARIANT_VALUE] = {"value", &binary, .not_null = true},
    [VARIANT_METADATA] = {"metadata", &binary, .not_null = true},
};

static const struct {
    const char *name;
    Type type;
} kinds[] = {
    [TYPE_VOID] = {"void", {TYPE_VOID, STORAGE_INT8}},
    [TYPE_BOOLEAN] = {"boolean", {TYPE_BOOLEAN, STORAGE_INT8}},
    [TYPE_TINYINT] = {"tinyint", {TYPE_TINYINT, STORAGE_INT8}},
    [TYPE_SMALLINT] = {"smallint", {TYPE_SMALLINT, STORAGE_INT16}},
    [TYPE_INT] = {"int", {TYPE_INT, STORAGE_INT32}},
    [TYPE_BIGINT] = {"bigint", {TYPE_BIGINT, STORAGE_INT64}},
    [TYPE_FLOAT] = {"float", {TYPE_FLOAT, STORAGE_FLOAT}},
    [TYPE_DOUBLE] = {"double", {TYPE_DOUBLE, STORAGE_DOUBLE}},
    [TYPE_DECIMAL] = {"decimal", {TYPE_DECIMAL, STORAGE_INT64, .precision = 10}},
    [TYPE_DATE] = {"date", {TYPE_DATE, STORAGE_INT32}},
    [TYPE_TIMESTAMP] = {"timestamp", {TYPE_TIMESTAMP, STORAGE_INT64}},
    [TYPE_TIMESTAMP_NTZ] = {"timestamp_ntz", {TYPE_TIMESTAMP_NTZ, STORAGE_INT64}},
    [TYPE_INTERVAL_YEAR_MONTH] = {"interval",
                                  {TYPE_INTERVAL_YEAR_MONTH, STORAGE_INT32, .first_unit = UNIT_YEAR,
                                   .last_unit = UNIT_MONTH}},
    [TYPE_INTERVAL_DAY_TIME] = {"interval",
                                {TYPE_INTERVAL_DAY_TIME, STORAGE_INT64, .first_unit = UNIT_DAY,
                                 .last_unit = UNIT_SECOND}},
    [TYPE_INTERVAL_CALENDAR] = {"interval", {TYPE_INTERVAL_CALENDAR, STORAGE_INT128}},
    [TYPE_STRING] = {"string", {TYPE_STRING, STORAGE_STRING}},
    [TYPE_BINARY] = {"binary", {TYPE_BINARY, STORAGE_STRING}},
    [TYPE_ARRAY] = {"array", {TYPE_ARRAY, STORAGE_LIST}},
    [TYPE_MAP] = {"map", {TYPE_MAP, STORAGE_LIST}},
    [TYPE_STRUCT] = {"struct", {TYPE_STRUCT, STORAGE_STRUCT}},
    [TYPE_VARIANT] = {"variant",
                      {TYPE_VARIANT, STORAGE_STRUCT, .field_count = VARIANT_FIELD_COUNT,
                       .fields = variant_fields}},
};

const Type *type_of(TypeId id)
{
    assert(kinds[id].type.storage != STORAGE_LIST);
    return &kinds[id].type;
}

static Type *copy_of_kind(TypeId id, Arena *arena, Error *error)
{
    return arena_copy(arena, &kinds[id].type, sizeof(Type), error);
}

const Type *type_decimal(int precision, int scale, Arena *arena, Error *error)
{
    assert(scale >= 0 && scale <= precision && precision <= DECIMAL_MAX_PRECISION);
    Type *type = copy_of_kind(TYPE_DECIMAL, arena, error);
    if (!type) return NULL;
    type->storage = precision <= DECIMAL_INT64_PRECISION ? STORAGE_INT64 : STORAGE_INT128;
    type->precision = (uint8_t)precision;
    type->scale = (uint8_t)scale;
    return type;
}

const Type *type_interval(IntervalUnit first, IntervalUnit last, Arena *arena, Error *error)
{
    const TypeId id = last <= UNIT_MONTH ? TYPE_INTERVAL_YEAR_MONTH : TYPE_INTERVAL_DAY_TIME;
    Type *type = copy_of_kind(id, arena, error);
    if (!type) return NULL;
    type->first_unit = first;
    type->last_unit = last;
    return type;
}

static const NameIndex *index_names(const Field *fields, uint32_t count, Arena *arena, Error *error)
{
    NameIndex *index = ARENA_NEW(arena, NameIndex, 1, error);
    for (uint32_t i = 0; index && i < count; i++) {
        TRY_OR_NULL(name_index_add(index, fields[i].name, arena, error));
    }
    return index;
}

const Type *type_nested(TypeId id, const Field *fields, uint32_t field_count, Arena *arena,
                        Error *error)
{
    /* Code that rebuilds a type field by field must not change how a variant is stored. */
    if (id == TYPE_VARIANT) return type_of(id);
    Type *type = copy_of_kind(id, arena, error);
    if (!type) return NULL;
    type->fields = fields;
    type->field_count = field_count;
    for (uint32_t i = 0; i < field_count; i++) {
        if (!fields[i].type) return NULL;
        type->part_count += 1 + fields[i].type->part_count;
        if (type->part_count <= TYPE_MAX_PARTS) continue;
        error_set(error, ERROR_LIMIT_EXCEEDED,
                  "a type has more than %d fields, nested ones included", TYPE_MAX_PARTS);
        return NULL;
    }
    if (field_count < NAME_INDEX_LEAST_NAMES) return type;
    type->names = index_names(fields, field_count, arena, error);
    return type->names ? type : NULL;
}

static Status copy_field(const Field *field, Arena *arena, Field *out, Error *error)
{
    *out = *field;
    out->metadata = (Properties){0};
    NEED(out->name = arena_text(arena, text_of(field->name), error));
    NEED(out->type = type_copy(field->type, arena, error));
    if (field->physical_name)
        NEED(out->physical_name = arena_text(arena, text_of(field->physical_name), error));
    return properties_merge(&out->metadata, &field->metadata, arena, error);
}

const Type *type_copy(const Type *type, Arena *arena, Error *error)
{
    if (!type_is_nested(type)) return arena_copy(arena, type, sizeof *type, error);
    Field *fields = ARENA_ARRAY(arena, Field, type->field_count, error);
    if (!fields) return NULL;
    for (uint32_t i = 0; i < type->field_count; i++) {
        TRY_OR_NULL(copy_field(&type->fields[i], arena, &fields[i], error));
    }
    return type_nested(type->id, fields, type->field_count, arena, error);
}

const Type *type_array(const Type *element, Arena *arena, Error *error)
{
    Field *field = element ? ARENA_NEW(arena, Field, 1, error) : NULL;
    if (!field) return NULL;
    *field = (Field){.name = "element", .type = element};
    return type_nested(TYPE_ARRAY, field, 1, arena, error);
}

const Type *type_map(const Type *key, const Type *value, Arena *arena, Error *error)
{
    Field *fields = key && value ? ARENA_NEW(arena, Field, 2, error) : NULL;
    if (!fields) return NULL;
    fields[0] = (Field){.name = "key", .type = key, .not_null = true};
    fields[1] = (Field){.name = "value", .type = value};
    return type_nested(TYPE_MAP, fields, 2, arena, error);
}

bool type_equal(const Type *left, const Type *right)
{
    if (left == right) return true;
    if (left->id != right->id || left->precision != right->precision ||
        left->scale != right->scale || left->first_unit != right->first_unit ||
        left->last_unit != right->last_unit || left->field_count != right->field_count) {
        return false;
    }
    for (uint32_t i = 0; i < left->field_count; i++) {
        if (left->id == TYPE_STRUCT && strcmp(left->fields[i].name, right->fields[i].name) != 0) {
            return false;
        }
        if (!type_equal(left->fields[i].type, right->fields[i].type)) return false;
    }
    return true;
}

bool type_contains(const Type *type, TypeId id)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (type_contains(type->fields[i].type, id)) return true;
    }
    return type->id == id;
}

int32_t type_find_field(const Type *type, const char *name)
{
    int32_t first = -1;
    for (int32_t i = name_index_last(type->names, type->field_count, name); i >= 0;
         i = name_index_before(type->names, i)) {
        if (name_equal(type->fields[i].name, name)) first = i;
    }
    return first;
}

Status type_check_names_differ(const Type *schema, Error *error)
{
    for (uint32_t i = 0; i < schema->field_count; i++) {
        const char *name = schema->fields[i].name;
        if (type_find_field(schema, name) != (int32_t)i)
            return FAIL(error, ERROR_COLUMN_ALREADY_EXISTS, "two columns are named `%s`", name);
    }
    return STATUS_OK;
}

void type_format(const Type *type, Buffer *out)
{
    static const char *const units[] = {"year", "month", "day", "hour", "minute", "second"};
    buffer_print(out, kinds[type->id].name);
    if (type->id == TYPE_DECIMAL) {
        buffer_printf(out, "(%d,%d)", type->precision, type->scale);
    } else if (type_is_interval(type)) {
        buffer_printf(out, " %s", units[type->first_unit]);
        if (type->last_unit != type->first_unit) {
            buffer_printf(out, " to %s", units[type->last_unit]);
        }
    } else if (type_is_nested(type) && type->id != TYPE_VARIANT) {
        buffer_append_byte(out, '<');
        for (uint32_t i = 0; i < type->field_count; i++) {
            if (i) buffer_append_byte(out, ',');
            if (type->id == TYPE_STRUCT) buffer_printf(out, "%s:", type->fields[i].name);
            type_format(type->fields[i].type, out);
        }
        buffer_append_byte(out, '>');
    }
}

TypeName type_name(const Type *type)
{
    Memory memory = {0};
    Buffer buffer = {.memory = &memory};
    type_format(type, &buffer);
    TypeName name;
    snprintf(name.text, sizeof name.text, "%.*s", TEXT_ARGUMENT(buffer_text(&buffer)));
    buffer_release(&buffer);
    return name;
}
