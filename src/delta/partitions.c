#include "delta/partitions.h"

#include "base/utf8.h"
#include "column/value_text.h"
#include "store/path.h"

/* Empty for NULL. */
static Text find_value(const TextMap *values, Text name)
{
    for (uint32_t i = 0; i < values->count; i++) {
        if (text_equal(values->items[i].key, name)) return values->items[i].value;
    }
    for (uint32_t i = 0; i < values->count; i++) {
        if (text_equal_folded(values->items[i].key, name)) return values->items[i].value;
    }
    return (Text){0};
}

Status partition_column_read(const Runtime *runtime, const Field *column,
                             const FileActionList *files, Arena *arena, const Vector **out,
                             Error *error)
{
    Vector *vector = vector_create(column->type, files->count, arena, error);
    NEED(vector);
    TRY(vector_add_nulls(vector, arena, error));
    const size_t width = type_width(column->type);
    memset(vector->values, 0, files->count * width);
    const Text name = text_of(field_stored_name(column));
    for (uint32_t i = 0; i < files->count; i++) {
        const Text text = find_value(&files->items[i]->partition_values, name);
        void *value = (char *)vector->values + i * width;
        vector->nulls[i] = text.length == 0;
        if (text.length && !parse_value(text, column->type, runtime->time_zone, value)) {
            return FAIL(error, ERROR_DELTA_PARTITION_COLUMN_CAST_FAILED,
                        "the log gives %.*s the partition value %s = '%.*s', which is no %s",
                        TEXT_ARGUMENT(files->items[i]->path), column->name, TEXT_ARGUMENT(text),
                        type_name(column->type).text);
        }
    }
    *out = vector;
    return STATUS_OK;
}

static Status spell_value(const Field *column, const Vector *value, Arena *arena, Text *out,
                          Error *error)
{
    Buffer text = {.memory = arena->memory};
    if (vector_is_null(value, 0)) {
        /* Stays empty. */
    } else if (column->type->storage == STORAGE_STRING) {
        buffer_append_text(&text, vector_text(value, 0));
    } else if (column->type->id == TYPE_TIMESTAMP) {
        format_timestamp_iso((int64_t)vector_integer(value, 0), NULL, 6, true, &text);
    } else {
        format_value(value, 0, NULL, &text);
    }
    out->length = text.length;
    NEED(out->data = buffer_finish(&text, arena, error));
    if (!is_valid_utf8(*out)) {
        return FAIL(error, ERROR_DELTA_PARTITION_COLUMN_CAST_FAILED,
                    "a value of the partition column %s is no UTF-8, so the log cannot hold it",
                    column->name);
    }
    if (out->length > 0) return STATUS_OK;
    out->data = NULL;
    if (!column->not_null) return STATUS_OK;
    return FAIL(error, ERROR_DELTA_NOT_NULL_CONSTRAINT_VIOLATED,
                "the partition column %s is NOT NULL, and an empty partition value is NULL",
                column->name);
}

Status partition_values_spell(const Metadata *metadata, const Vector *const *values, Arena *arena,
                              TextMap *out, Error *error)
{
    *out = (TextMap){0};
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        const Field *column = &metadata->schema->fields[metadata->partition_columns.items[i]];
        TextPair pair = {.key = text_of(field_stored_name(column))};
        TRY(spell_value(column, values[i], arena, &pair.value, error));
        TRY(LIST_APPEND(arena, error, out, pair));
    }
    return STATUS_OK;
}

static bool is_escaped_in_folder(uint8_t byte)
{
    return byte < ' ' || strchr("\"#%'*/:=?\\\x7F{[]^", byte);
}

void partition_folders_write(const TextMap *values, bool is_remote, Buffer *out)
{
    for (uint32_t i = 0; i < values->count; i++) {
        const TextPair *pair = &values->items[i];
        percent_encode(pair->key, is_escaped_in_folder, out);
        buffer_append_byte(out, '=');
        Text value = pair->value.data ? pair->value : text_of("__HIVE_DEFAULT_PARTITION__");
        const bool hides_dot = is_remote && text_ends_with(value, ".");
        value.length -= hides_dot;
        percent_encode(value, is_escaped_in_folder, out);
        buffer_print(out, hides_dot ? "%2E/" : "/");
    }
}
