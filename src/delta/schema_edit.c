#include "delta/schema_edit.h"

#include "format/json/json.h"

Status properties_detach(Properties *properties, Arena *arena, Error *error)
{
    Properties copy = {0};
    for (uint32_t i = 0; i < properties->count; i++) {
        TRY(LIST_APPEND(arena, error, &copy, properties->items[i]));
    }
    *properties = copy;
    return STATUS_OK;
}

Field *type_detach(const Type **type, Arena *arena, Error *error)
{
    const Type *shared = *type;
    Field *fields = ARENA_NEW(arena, Field, shared->field_count, error);
    if (!fields) return NULL;
    for (uint32_t i = 0; i < shared->field_count; i++) {
        fields[i] = shared->fields[i];
        TRY_OR_NULL(properties_detach(&fields[i].metadata, arena, error));
    }
    Type *own = arena_copy(arena, shared, sizeof *shared, error);
    if (!own) return NULL;
    own->fields = fields;
    own->names = NULL; /* The caller may change them. */
    *type = own;
    return fields;
}

Status schema_edit_fields(const Type **type, FieldEdit *edit, void *context, Arena *arena,
                          Error *error)
{
    if (!type_is_nested(*type)) return STATUS_OK;
    Field *fields = type_detach(type, arena, error);
    NEED(fields);
    for (uint32_t i = 0; i < (*type)->field_count; i++) {
        if ((*type)->id == TYPE_STRUCT) TRY(edit(&fields[i], context, arena, error));
        TRY(schema_edit_fields(&fields[i].type, edit, context, arena, error));
    }
    return STATUS_OK;
}

Status field_note(const Field *field, const char *key, Arena *arena, const char **out, Error *error)
{
    *out = NULL;
    const char *spelled = properties_get(&field->metadata, key);
    if (!spelled) return STATUS_OK;
    const Json *json = json_parse(text_of(spelled), arena, error);
    NEED(json);
    if (json->kind == JSON_STRING) NEED(*out = arena_text(arena, json->text, error));
    return STATUS_OK;
}

Status field_set_note(Field *field, const char *key, const char *value, Arena *arena, Error *error)
{
    Buffer json = {.memory = arena->memory};
    json_write_string(&json, text_of(value));
    return properties_set(&field->metadata, key, buffer_finish(&json, arena, error), arena, error);
}
