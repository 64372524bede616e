/* csv.c: one line of CSV from and to a struct.
 *
 * Unlike silt's reader of files, these detect nothing and have Spark's defaults, in which a
 * backslash escapes a quote. */
#include "column/builder.h"
#include "expr/coercion.h"
#include "expr/functions/characters.h"
#include "expr/functions/text_options.h"

typedef struct {
    const TextOptions *options;
    Text line;
    size_t next; /* Past the line's length after the last cell. */
} Cells;

static Text trim_as_asked(const TextOptions *options, Text text)
{
    const Text trimmed = text_trim(text);
    const bool leading = options->trims_leading == CHOICE_YES;
    const bool trailing = options->trims_trailing == CHOICE_YES;
    if (trimmed.length == 0) return leading || trailing ? trimmed : text;
    const size_t start = (size_t)(trimmed.data - text.data);
    return text_slice(text, leading ? start : 0, trailing ? start + trimmed.length : text.length);
}

/* Copies what is between the quotes at `start`, and gives the offset after them. */
static size_t unquote(const Cells *cells, size_t start, Buffer *out)
{
    const Text line = cells->line;
    const char quote = cells->options->quote, escape = cells->options->escape;
    for (size_t at = start + 1; at < line.length; at++) {
        const bool escapes = line.data[at] == escape && at + 1 < line.length &&
                             (line.data[at + 1] == quote || line.data[at + 1] == escape);
        if (!escapes && line.data[at] == quote) return at + 1;
        at += escapes;
        buffer_append_byte(out, line.data[at]);
    }
    return line.length;
}

/* The cell may lie in `room`. One that goes on after its closing quote is taken as it stands. */
static Text next_cell(Cells *cells, Buffer *room)
{
    const TextOptions *options = cells->options;
    const Text line = cells->line, separator = text_of(options->separator);
    size_t start = cells->next;
    while (options->trims_leading == CHOICE_YES && start < line.length && line.data[start] == ' ')
        start++;
    room->length = 0;
    const bool is_quoted =
        start < line.length && options->quote && line.data[start] == options->quote;
    const size_t after_quotes = is_quoted ? unquote(cells, start, room) : start;
    const size_t found = find_text(line, after_quotes, separator), end = MIN(found, line.length);
    cells->next = end + separator.length;
    if (is_quoted && text_trim(text_slice(line, after_quotes, end)).length == 0) {
        return room->length ? buffer_text(room) : text_of(options->empty_value);
    }
    const Text cell = trim_as_asked(options, text_slice(line, start, end));
    return cell.length ? cell : text_of(options->null_value);
}

/* Stricter than a cast, which takes ` 1` for a number and `yes` for a boolean. */
static bool read_cell(const TextOptions *options, Text cell, const Type *type, Int128 *out)
{
    if (type->id == TYPE_BOOLEAN && !text_equal_folded(cell, text_of("true")) &&
        !text_equal_folded(cell, text_of("false"))) {
        return false;
    }
    if (type_is_exact(type) && text_trim(cell).length != cell.length) return false;
    return value_syntax_parse(&options->values, cell, type, out);
}

static Status append_line(Call *call, uint32_t row, const TextOptions *options, Builder *structs)
{
    const Type *type = call->result->type;
    const int32_t corrupt = corrupt_field(options, type);
    Cells cells = {options, call_text(call, 0, row)};
    bool is_malformed = false;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if ((int32_t)i == corrupt) continue;
        Builder *field = structs->children[i];
        const bool is_missing = cells.next > cells.line.length;
        const Text cell = is_missing ? (Text){0} : next_cell(&cells, call->text);
        TRY(buffer_check(call->text, call->error));
        Int128 value = 0;
        if (is_missing || text_is(cell, options->null_value)) {
            is_malformed |= is_missing;
            TRY(builder_append_null(field, call->error));
        } else if (field->vector.type->storage == STORAGE_STRING) {
            TRY(builder_append_text(field, cell, call->error));
        } else if (read_cell(options, cell, field->vector.type, &value)) {
            TRY(builder_append_value(field, &value, call->error));
        } else {
            is_malformed = true;
            TRY(builder_append_null(field, call->error));
        }
    }
    is_malformed |= cells.next <= cells.line.length;
    if (is_malformed && options->fails_fast) return refuse_record(call, row);
    if (corrupt >= 0) {
        TRY(is_malformed ? builder_append_text(structs->children[corrupt], cells.line, call->error)
                         : builder_append_null(structs->children[corrupt], call->error));
    }
    return builder_close_row(structs, call->error);
}

static Status from_csv(Call *call)
{
    const TextOptions *options = text_options_of(call);
    NEED(options);
    Builder *structs = builder_create(call->result->type, call->count, call->scratch, call->error);
    NEED(structs);
    for (uint32_t row = 0; row < call->count; row++) {
        TRY(vector_is_null(call->result, row) ? builder_append_null(structs, call->error)
                                              : append_line(call, row, options, structs));
    }
    return return_vector(call, &structs->vector);
}

static const Expr *resolve_from_csv(Resolution *call)
{
    const Type *type = type_argument(call, 1);
    if (!type) return NULL;
    if (type->id != TYPE_STRUCT) {
        return REFUSE(call->context, ERROR_INVALID_SCHEMA, "from_csv gives a struct, not %s",
                      type_name(type).text);
    }
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!type_is_nested(type->fields[i].type)) continue;
        return REFUSE(call->context, ERROR_UNSUPPORTED_DATATYPE, "CSV cannot hold %s",
                      type_name(type->fields[i].type).text);
    }
    TRY_OR_NULL(text_options_resolve(call, 2));
    return resolved(call, type);
}

static void describe_cell(const TextOptions *options, Text cell, Buffer *out)
{
    static const struct {
        TypeId id;
        const char *name;
    } candidates[] = {
        {TYPE_INT, "INT"},   {TYPE_BIGINT, "BIGINT"},       {TYPE_DOUBLE, "DOUBLE"},
        {TYPE_DATE, "DATE"}, {TYPE_TIMESTAMP, "TIMESTAMP"}, {TYPE_BOOLEAN, "BOOLEAN"}};
    for (size_t i = 0; i < COUNT_OF(candidates) && !text_is(cell, options->null_value); i++) {
        const TypeId id = candidates[i].id;
        /* A cast to DATE would pass over a time of day. */
        if (id == TYPE_DATE && !options->values.date_format && memchr(cell.data, ':', cell.length))
            continue;
        if (!read_cell(options, cell, type_of(id), &(Int128){0})) continue;
        buffer_print(out, candidates[i].name);
        return;
    }
    buffer_print(out, "STRING");
}

ROW_KERNEL(schema_of_csv)
{
    Cells cells = {text_options_of(call), call_text(call, 0, row)};
    NEED(cells.options);
    Buffer *room = buffer_create(call->scratch, call->error);
    NEED(room);
    buffer_print(call->text, "STRUCT<");
    for (uint32_t i = 0; cells.next <= cells.line.length; i++) {
        buffer_printf(call->text, "%s_c%u: ", i ? ", " : "", i);
        describe_cell(cells.options, next_cell(&cells, room), call->text);
    }
    buffer_append_byte(call->text, '>');
    TRY(buffer_check(room, call->error));
    return return_written(call, row);
}

static void write_cell(const TextOptions *options, Text cell, Buffer *out)
{
    cell = trim_as_asked(options, cell);
    if (cell.length == 0) {
        buffer_print(out, options->empty_value);
        return;
    }
    const bool needs_quotes = options->quotes_all == CHOICE_YES ||
                              find_text(cell, 0, text_of(options->separator)) != NOT_FOUND ||
                              memchr(cell.data, options->quote, cell.length) ||
                              memchr(cell.data, '\n', cell.length) ||
                              memchr(cell.data, '\r', cell.length);
    if (!needs_quotes || !options->quote) {
        buffer_append_text(out, cell);
        return;
    }
    buffer_append_byte(out, options->quote);
    for (size_t i = 0; i < cell.length; i++) {
        const bool is_special = cell.data[i] == options->quote || cell.data[i] == options->escape;
        if (is_special && options->escape) buffer_append_byte(out, options->escape);
        buffer_append_byte(out, cell.data[i]);
    }
    buffer_append_byte(out, options->quote);
}

static void spell_value(const TextOptions *options, const Vector *vector, uint32_t row, Buffer *out)
{
    if (vector->type->id != TYPE_BINARY) {
        json_spell_scalar(out, vector, row, &options->style);
        return;
    }
    const Text bytes = vector_text(vector, row);
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < bytes.length; i++)
        buffer_printf(out, "%s%02X", i ? " " : "", (uint8_t)bytes.data[i]);
    buffer_append_byte(out, ']');
}

static Status to_csv(Call *call)
{
    const TextOptions *options = text_options_of(call);
    NEED(options);
    const Vector *structs = vector_flatten(call->arguments[0], call->scratch, call->error);
    Buffer *cell = buffer_create(call->scratch, call->error);
    NEED(structs && cell);
    for (uint32_t row = 0; row < call->count; row++) {
        for (uint32_t i = 0; i < structs->type->field_count; i++) {
            if (i) buffer_print(call->text, options->separator);
            if (vector_is_null(structs->children[i], row)) {
                const bool is_quoted = options->quotes_all == CHOICE_YES && options->quote;
                buffer_printf(call->text, "%.*s%s%.*s", is_quoted, &options->quote,
                              options->null_value, is_quoted, &options->quote);
                continue;
            }
            cell->length = 0;
            spell_value(options, structs->children[i], row, cell);
            write_cell(options, buffer_text(cell), call->text);
        }
        TRY(return_written(call, row));
    }
    return buffer_check(cell, call->error);
}

static const Expr *resolve_to_csv(Resolution *call)
{
    const Type *type = call->arguments[0]->type;
    if (type->id != TYPE_STRUCT || type_contains(type, TYPE_VARIANT)) return refuse_types(call);
    TRY_OR_NULL(text_options_resolve(call, 1));
    return resolved(call, type_of(TYPE_STRING));
}

/* clang-format off */
const ScalarFunction csv_functions[] = {
    {{"from_csv", "line string, schema any, options any?", "struct",
      "The cells of a line as a struct such as `'id INT, name STRING'`."},
     from_csv, 0, resolve_from_csv, OF_CSV},
    {{"to_csv", "value any, options any?", "string", "A struct as a line of CSV."},
     to_csv, SAFE, resolve_to_csv, OF_CSV | WRITES},
    {{"schema_of_csv", "line string, options any?", "string", "The type of a constant example."},
     schema_of_csv, 0, resolve_schema_of_example, OF_CSV},
    {{0}},
};
/* clang-format on */
