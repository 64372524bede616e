/* write.c: rows as JSON Lines, or as one array with an object on each line. */
#include "format/json/records.h"
#include "format/text/writer.h"

typedef struct {
    TextWriter writer;
    const Type *schema;
    JsonStyle style;
    bool is_array;
    bool has_rows;
} JsonWriter;

static void write_row(TextWriter *writer, const Batch *batch, uint32_t row)
{
    JsonWriter *self = (JsonWriter *)writer;
    Buffer *out = writer->pending;
    if (self->is_array) {
        buffer_print(out, self->has_rows ? ",\n" : "[\n");
        writer->ending = "\n]\n";
    }
    self->has_rows = true;
    json_begin_object(out);
    for (uint32_t i = 0; i < batch->column_count; i++) {
        json_write_key(out, text_of(self->schema->fields[i].name));
        json_write_value(out, batch->columns[i], row, &self->style);
    }
    json_end_object(out);
    if (!self->is_array) buffer_append_byte(out, '\n');
}

Status json_create_writer(Runtime *runtime, const Type *schema, const Properties *options,
                          StoreWriter *target, Arena *arena, BatchWriter **out, Error *error)
{
    Choice array = CHOICE_NO;
    const Option known[] = {{"array", .choice = &array}, {0}};
    TRY(options_read("writing JSON", options, known, error));
    JsonWriter *self = ARENA_NEW(arena, JsonWriter, 1, error);
    NEED(self);
    TRY(text_writer_init(&self->writer, write_row, target, arena, error));
    self->schema = schema;
    self->style = (JsonStyle){runtime->time_zone, true, true};
    self->is_array = array == CHOICE_YES;
    if (self->is_array) self->writer.ending = "[]\n";
    *out = &self->writer.writer;
    return STATUS_OK;
}
