#include "command/char_notes.h"

#include "delta/schema_edit.h"
#include "sql/lexer.h"
#include "sql/parse.h"

/* Moves past the next string type of a spelled type. Gives an empty text if there is none. */
static Text take_string_type(const char **next)
{
    while (**next) {
        if (**next == '`') {
            *next += 1 + strcspn(*next + 1, "`");
            *next += **next != '\0';
            continue;
        }
        const Text word = {*next, strcspn(*next, "`:<,>")};
        *next += MAX(word.length, 1);
        const bool is_string = text_is(word, "string") || text_starts_with(word, "char(") ||
                               text_starts_with(word, "varchar(");
        if (is_string && **next != ':') return word;
    }
    return (Text){*next, 0};
}

static Status scatter(Field *field, const char **next, Arena *arena, Error *error)
{
    if (field->type->id == TYPE_STRING) {
        const Text spelled = take_string_type(next);
        if (!text_ends_with(spelled, ")")) return STATUS_OK;
        const char *note = arena_text(arena, spelled, error);
        NEED(note);
        return field_set_note(field, CHAR_TYPE_KEY, note, arena, error);
    }
    if (!type_contains(field->type, TYPE_STRING)) return STATUS_OK;
    Field *fields = type_detach(&field->type, arena, error);
    NEED(fields);
    for (uint32_t i = 0; i < field->type->field_count; i++) {
        TRY(scatter(&fields[i], next, arena, error));
    }
    return STATUS_OK;
}

Status char_notes_scatter(Field *column, Arena *arena, Error *error)
{
    const char *note;
    TRY(field_note(column, CHAR_TYPE_KEY, arena, &note, error));
    if (!note) return STATUS_OK;
    properties_remove(&column->metadata, CHAR_TYPE_KEY);
    return scatter(column, &note, arena, error);
}

Status char_notes_spell_leaf(const Field *field, Arena *arena, Buffer *out, Error *error)
{
    const char *note;
    TRY(field_note(field, CHAR_TYPE_KEY, arena, &note, error));
    if (note) {
        buffer_print(out, note);
    } else {
        type_format(field->type, out);
    }
    return STATUS_OK;
}

static bool has_note(const Field *field)
{
    for (uint32_t i = 0; i < field->type->field_count; i++) {
        if (has_note(&field->type->fields[i])) return true;
    }
    return properties_get(&field->metadata, CHAR_TYPE_KEY) != NULL;
}

static Status gather(Field *field, Arena *arena, Buffer *out, Error *error)
{
    const TypeId id = field->type->id;
    if (id != TYPE_STRUCT && id != TYPE_ARRAY && id != TYPE_MAP) {
        TRY(char_notes_spell_leaf(field, arena, out, error));
        properties_remove(&field->metadata, CHAR_TYPE_KEY);
        return STATUS_OK;
    }
    Field *fields = type_detach(&field->type, arena, error);
    NEED(fields);
    buffer_print(out, id == TYPE_STRUCT ? "struct<" : id == TYPE_ARRAY ? "array<" : "map<");
    for (uint32_t i = 0; i < field->type->field_count; i++) {
        if (i > 0) buffer_append_byte(out, ',');
        if (id == TYPE_STRUCT) {
            sql_quote_name(fields[i].name, out);
            buffer_append_byte(out, ':');
        }
        TRY(gather(&fields[i], arena, out, error));
    }
    buffer_append_byte(out, '>');
    return STATUS_OK;
}

Status char_notes_gather(Field *column, Arena *arena, Error *error)
{
    if (!has_note(column)) return STATUS_OK;
    Buffer *spelled = buffer_create(arena, error);
    NEED(spelled);
    TRY(gather(column, arena, spelled, error));
    const char *note = buffer_finish(spelled, arena, error);
    NEED(note);
    return field_set_note(column, CHAR_TYPE_KEY, note, arena, error);
}
