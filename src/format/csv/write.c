/* write.c: CSV as RFC 4180 has it, but with line feeds. NULL is an empty cell, and '' is "". */
#include "base/time_zone.h"
#include "format/csv/csv.h"
#include "format/json/json.h"
#include "format/text/writer.h"

typedef struct {
    TextWriter writer;
    char separator;
    JsonStyle style;
    Buffer *cell;
} CsvWriter;

static bool needs_quotes(Text text, char separator)
{
    bool found = text.length == 0 || text_trim(text).length != text.length;
    for (size_t i = 0; i < text.length; i++) {
        const char byte = text.data[i];
        found |= byte == separator || byte == '"' || byte == '\n' || byte == '\r';
    }
    return found;
}

static void write_text(const CsvWriter *self, Text text)
{
    Buffer *out = self->writer.pending;
    if (!needs_quotes(text, self->separator)) {
        buffer_append_text(out, text);
        return;
    }
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '"') buffer_append_byte(out, '"');
        buffer_append_byte(out, text.data[i]);
    }
    buffer_append_byte(out, '"');
}

/* As CAST spells it, except where that would not say which value it was. */
static Text spell(const CsvWriter *self, const Vector *vector, uint32_t row)
{
    const TypeId id = vector->type->id;
    const TimeZone *zone = self->style.time_zone;
    if (id == TYPE_STRING) return vector_text(vector, row);
    Buffer *cell = self->cell;
    cell->length = 0;
    if (type_is_nested(vector->type) || id == TYPE_BINARY ||
        (id == TYPE_TIMESTAMP && time_zone_offset(zone, (int64_t)vector_integer(vector, row)))) {
        json_write_value(cell, vector, row, &self->style);
        const bool is_string = !type_is_nested(vector->type) && !cell->failed;
        if (is_string) return text_slice(buffer_text(cell), 1, cell->length - 1);
    } else {
        format_value(vector, row, zone, cell);
    }
    return buffer_text(cell);
}

static void write_row(TextWriter *writer, const Batch *batch, uint32_t row)
{
    const CsvWriter *self = (const CsvWriter *)writer;
    Buffer *out = writer->pending;
    const size_t start = out->length;
    for (uint32_t i = 0; i < batch->column_count; i++) {
        if (i) buffer_append_byte(out, self->separator);
        if (!vector_is_null(batch->columns[i], row)) {
            write_text(self, spell(self, batch->columns[i], row));
        }
    }
    /* Readers skip a line of nothing but separators, so a row of NULLs ends in an empty string. */
    if (out->length - start + 1 == batch->column_count) buffer_print(out, "\"\"");
    buffer_append_byte(out, '\n');
    out->failed |= self->cell->failed;
}

Status csv_create_writer(Runtime *runtime, const Type *schema, const Properties *options,
                         StoreWriter *target, Arena *arena, BatchWriter **out, Error *error)
{
    CsvWriter *self = ARENA_NEW(arena, CsvWriter, 1, error);
    NEED(self);
    self->separator = ',';
    Choice header = CHOICE_YES;
    const Option known[] = {
        {"sep", .character = &self->separator},
        {"delimiter", .character = &self->separator},
        {"header", .choice = &header},
        {0},
    };
    TRY(options_read("writing CSV", options, known, error));
    if (self->separator == '\0' || self->separator == '"') {
        return FAIL(error, ERROR_INVALID_OPTIONS, "the separator cannot be empty or a quote");
    }
    self->style = (JsonStyle){runtime->time_zone, true, true};
    NEED(self->cell = buffer_create(arena, error));
    TRY(text_writer_init(&self->writer, write_row, target, arena, error));
    for (uint32_t i = 0; header == CHOICE_YES && i < schema->field_count; i++) {
        write_text(self, text_of(schema->fields[i].name));
        buffer_append_byte(self->writer.pending,
                           i + 1 < schema->field_count ? self->separator : '\n');
    }
    *out = &self->writer.writer;
    return STATUS_OK;
}
