/* read.c: CSV as a FileFormat: its options, the columns of a set of files, and their splits. */
#include "format/csv/csv.h"

#include <ctype.h>
#include <utf8proc.h>

static Status take_separator(CsvInput *input, const char *separator, Error *error)
{
    /* Like Spark, take the two characters \t for a tab too. */
    const Text text = text_of(strcmp(separator, "\\t") == 0 ? "\t" : separator);
    const char quote = input->punctuation.quote;
    if (text.length == 0 || strpbrk(text.data, "\r\n") || (quote && strchr(text.data, quote))) {
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "the option `sep` cannot be empty, or hold a line end or the quote");
    }
    input->punctuation.separator = text.data[text.length - 1];
    if (text.length > 1) input->long_separator = text;
    return STATUS_OK;
}

static Status read_options(CsvInput *input, const Properties *given, const Type *declared,
                           Runtime *runtime, Arena *arena, Error *error)
{
    Punctuation *punctuation = &input->punctuation;
    punctuation->quote = '"';
    const char *separator = NULL;
    const char *null_value = "";
    const Option known[] = {
        {"sep", .text = &separator},
        {"delimiter", .text = &separator},
        {"quote", .character = &punctuation->quote},
        {"escape", .character = &punctuation->escape},
        {"comment", .character = &punctuation->comment},
        {"header", .choice = &input->header},
        {"enforceSchema", .choice = &input->enforces_schema},
        {"inferSchema", .choice = &input->text.infers_types},
        {"ignoreLeadingWhiteSpace", .choice = &input->trims_leading},
        {"ignoreTrailingWhiteSpace", .choice = &input->trims_trailing},
        {"skipRows", .count = &input->skipped_lines},
        {"nullValue", .text = &null_value},
        {"emptyValue", .text = &input->empty_value},
        {"nanValue", .text = &input->nan_value},
        {"positiveInf", .text = &input->positive_infinity},
        {"negativeInf", .text = &input->negative_infinity},
        {"preferDate", .only = "true"},
        {"unescapedQuoteHandling", .only = "RAISE_ERROR"},
        {"maxColumns", .only = "*"},
        {"maxCharsPerColumn", .only = "*"},
        {0},
    };
    TRY(input_begin(&input->text, "CSV", known, given, declared, runtime, arena, error));
    if (separator) TRY(take_separator(input, separator, error));
    input->null_value = text_of(null_value);
    if (punctuation->escape == punctuation->quote) punctuation->escape = '\0';
    const char quote = punctuation->quote;
    const char *taken = punctuation->separator ? (char[]){punctuation->separator, 0} : ",;\t|";
    if (quote == ' ' || (quote && strchr(taken, quote))) {
        return FAIL(error, ERROR_INVALID_OPTIONS, "the quote cannot be a space or a separator");
    }
    return STATUS_OK;
}

/* Columns */

/* Names that are the same but for their case have the same key. */
static Status name_key(const char *name, Arena *arena, Text *out, Error *error)
{
    uint8_t *key = arena_allocate(arena, 4 * strlen(name), error);
    NEED(key);
    size_t length = 0;
    for (const uint8_t *rest = (const uint8_t *)name; *rest;) {
        int32_t character;
        const utf8proc_ssize_t size = utf8proc_iterate(rest, -1, &character);
        if (size > 0) length += utf8proc_encode_char(utf8proc_tolower(character), key + length);
        rest += MAX(size, 1);
    }
    *out = (Text){(const char *)key, length};
    return STATUS_OK;
}

/* Gives the position of a name among `keys`, to which it is added if it is new. */
static Status number_name(Shape *keys, const char *name, Arena *arena, uint32_t *out, Error *error)
{
    Text key;
    TRY(name_key(name, arena, &key, error));
    return shape_add(keys, key, arena, out, error);
}

/* As in Spark, a cell with no name is _cN, and a name that is repeated gets its position. */
static Status complete_names(const Dialect *dialect, Arena *arena, const char **out, Error *error)
{
    Shape keys = {0};
    uint32_t *numbers = ARENA_ARRAY(arena, uint32_t, dialect->width, error);
    uint32_t *uses = numbers ? ARENA_NEW(arena, uint32_t, dialect->width, error) : NULL;
    NEED(uses);
    for (uint32_t cell = 0; cell < dialect->width; cell++) {
        TRY(number_name(&keys, dialect->names[cell], arena, &numbers[cell], error));
        uses[numbers[cell]]++;
    }
    for (uint32_t cell = 0; cell < dialect->width; cell++) {
        out[cell] = dialect->names[cell];
        if (*out[cell] && uses[numbers[cell]] == 1) continue;
        const char *stem = *out[cell] ? out[cell] : "_c";
        for (uint32_t known = keys.members.count; known == keys.members.count; stem = out[cell]) {
            uint32_t number;
            NEED(out[cell] = arena_printf(arena, error, "%s%u", stem, cell));
            TRY(number_name(&keys, out[cell], arena, &number, error));
        }
    }
    return STATUS_OK;
}

static bool is_like(const Dialect *dialect, const Dialect *model)
{
    if (!model || model->width != dialect->width) return false;
    for (uint32_t cell = 0; dialect->has_header && cell < dialect->width; cell++) {
        if (strcmp(dialect->names[cell], model->names[cell]) != 0) return false;
    }
    return true;
}

/* The files' columns are matched by name. One with no header continues the file before it. */
static Status unite_columns(CsvInput *input, Arena *arena, Error *error)
{
    Survey *survey = &input->text.survey;
    Shape keys = {0};
    const Dialect *model = NULL;
    for (uint32_t i = 0; i < survey->file_count; i++) {
        Dialect *dialect = (Dialect *)survey->files[i].details;
        if (is_like(dialect, model)) dialect->columns = model->columns;
        if (dialect->columns || dialect->width == 0) continue;

        const char **names = ARENA_ARRAY(arena, const char *, dialect->width, error);
        NEED(names);
        NEED(dialect->columns = ARENA_ARRAY(arena, int32_t, dialect->width, error));
        TRY(complete_names(dialect, arena, names, error));
        for (uint32_t cell = 0; cell < dialect->width; cell++) {
            uint32_t column;
            TRY(number_name(&keys, names[cell], arena, &column, error));
            if (column == survey->shape.members.count) {
                TRY(shape_add(&survey->shape, text_of(names[cell]), arena, &column, error));
            }
            dialect->columns[cell] = (int32_t)column;
        }
        model = dialect;
    }
    return STATUS_OK;
}

/* By name if the header has all the declared ones, or no others, or if the others can be rescued;
 * else by position, as in Spark. */
static Status match_declared(const CsvInput *input, const TextFile *file, Arena *arena,
                             Error *error)
{
    const Type *declared = input->text.declared;
    const bool goes_by_name = input->enforces_schema != CHOICE_YES;
    Dialect *dialect = (Dialect *)file->details;
    const uint32_t count = declared->field_count;
    NEED(dialect->columns = ARENA_ARRAY(arena, int32_t, MAX(dialect->width, count), error));
    bool *is_named = ARENA_NEW(arena, bool, count, error);
    NEED(is_named);
    uint32_t named = 0;
    const char *misplaced = NULL;
    for (uint32_t cell = 0; cell < dialect->width; cell++) {
        int32_t column = dialect->has_header && goes_by_name
                             ? type_find_field(declared, dialect->names[cell])
                             : -1;
        if (column >= 0 && is_named[column]) column = -1;
        dialect->columns[cell] = column;
        if (column < 0) continue;
        is_named[column] = true;
        named++;
        if ((uint32_t)column != cell) misplaced = dialect->names[cell];
    }
    if (named == count || (named && named == dialect->width)) return STATUS_OK;
    const bool needs_names = dialect->has_header && input->enforces_schema == CHOICE_NO;
    if (input->text.rescued_name && (named || needs_names)) return STATUS_OK;
    if (needs_names) {
        return FAIL(error, ERROR_MALFORMED_RECORD_IN_PARSING,
                    "%s: the header does not have the names of the schema", file->info.path);
    }
    if (misplaced) {
        error_set(error, ERROR_MALFORMED_RECORD_IN_PARSING,
                  "%s: the header lacks a column of the schema, and has `%s` in another place",
                  file->info.path, misplaced);
        error_hint(error, "Use the header's names, or list the columns in the file's order.");
        return STATUS_FAILED;
    }
    dialect->width = dialect->required_width = count;
    for (uint32_t cell = 0; cell < count; cell++) {
        dialect->columns[cell] = (int32_t)cell;
    }
    return STATUS_OK;
}

static Status match_files(CsvInput *input, Arena *arena, Error *error)
{
    const Type *declared = input->text.declared;
    if (!declared) return unite_columns(input, arena, error);
    for (uint32_t i = 0; i < declared->field_count; i++) {
        const Field *field = &declared->fields[i];
        if (!type_is_nested(field->type)) continue;
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "CSV cannot hold the column `%s` of type %s",
                    field->name, type_name(field->type).text);
    }
    for (uint32_t i = 0; i < input->text.survey.file_count; i++) {
        TRY(match_declared(input, &input->text.survey.files[i], arena, error));
    }
    return STATUS_OK;
}

/* Inspecting */

/* The members of `shape` are the cells of a row. */
static Status gather_kinds(const Rows *rows, Shape *shape, Arena *arena, Error *error)
{
    for (uint32_t cell = 0; cell < shape->members.count; cell++) {
        Shape *column = shape->members.items[cell];
        if (column->first_text) continue;
        Text text = {0};
        column->kinds |= column_kinds(rows, 0, cell, &text);
        if (!text.data) continue;
        NEED(column->first_text = arena_text(arena, shorten_value(text), error));
        /* Text above several typed values, such as a row of units, deserves the warning too. */
        const Kinds below = column_kinds(rows, 1, cell, NULL);
        if (rows->count > 2 && kinds_type(below) != TYPE_STRING) column->kinds |= below;
    }
    return STATUS_OK;
}

static Status read_records(const Survey *survey, Blocks *blocks, uint64_t limit, Shape *shape,
                           Arena *arena, Arena *scratch, Tally *tally, Error *error)
{
    const CsvInput *input = (const CsvInput *)survey;
    const Dialect *dialect = blocks->file->details;
    for (uint32_t cell = 0; !input->text.declared && cell < dialect->width; cell++) {
        const Text name = survey->shape.members.items[dialect->columns[cell]]->name;
        uint32_t position;
        TRY(shape_add(shape, name, arena, &position, error));
    }
    Rows rows;
    TRY(rows_init(&rows, input, scratch, error));
    rows.is_survey = true;
    do {
        TRY(rows_read(&rows, blocks, limit, error));
        TRY(gather_kinds(&rows, shape, arena, error));
        *tally = rows.tally;
    } while (rows.count);
    return STATUS_OK;
}

static bool is_named_anywhere(const Survey *survey, int32_t column)
{
    for (uint32_t i = 0; i < survey->file_count; i++) {
        const Dialect *dialect = survey->files[i].details;
        for (uint32_t cell = 0; cell < dialect->width; cell++) {
            if (dialect->columns[cell] == column && *dialect->names[cell]) return true;
        }
    }
    return false;
}

/* Decides what only all the columns together can tell. */
static void settle_columns(CsvInput *input)
{
    Shape *record = &input->text.survey.shape;
    Shape **columns = record->members.items;
    /* A separator at the end of each line makes no column. */
    while (record->members.count > 1 && columns[record->members.count - 1]->kinds == 0 &&
           !is_named_anywhere(&input->text.survey, (int32_t)record->members.count - 1)) {
        record->members.count--;
    }
    Kinds marks = 0;
    for (uint32_t i = 0; i < record->members.count; i++) {
        if (kinds_type(columns[i]->kinds) == TYPE_DOUBLE) marks |= columns[i]->kinds;
    }
    const bool has_patterns =
        input->text.values.date_pattern || input->text.values.timestamp_pattern;
    for (uint32_t i = 0; i < record->members.count; i++) {
        const Kinds kinds = columns[i]->kinds & ~KIND_INTEGER;
        /* Beside 2,5 the number 1.250 may be a thousand times what it seems, and the reverse. */
        const bool may_be_thousands = (kinds == KIND_POINT_GROUP && marks & KIND_COMMA) ||
                                      (kinds == KIND_COMMA_GROUP && marks & KIND_POINT);
        const bool needs_two_patterns = has_patterns && kinds == KINDS_TEMPORAL;
        /* Words alone, such as the name Nan, make no column of numbers. */
        if (may_be_thousands || needs_two_patterns || columns[i]->kinds == KIND_NOT_FINITE) {
            columns[i]->kinds = KIND_TEXT;
        }
    }
}

/* Such as 31/01/2024 and 1,234.50, which people write in ways that contradict each other. */
static bool is_date_or_amount(const char *text)
{
    size_t lengths[4] = {0};
    char marks[4] = {0};
    size_t count = 0;
    for (text += *text == '-'; count < COUNT_OF(lengths) && isdigit((uint8_t)*text); text++) {
        lengths[count] = strspn(text, "0123456789");
        text += lengths[count];
        marks[count++] = *text;
        if (!*text || !strchr("/.,-", *text)) break;
    }
    if (*text && *text != ' ') return false;
    const bool has_year = lengths[0] == 4 || lengths[2] == 4;
    const bool is_date = count == 3 && marks[0] == marks[1] && has_year && lengths[1] <= 2;
    return is_date || (count >= 2 && count <= 3 && lengths[0] <= 3 && lengths[1] == 3 &&
                       strchr(".,", marks[0]));
}

/* Such as $12.50, 1 234,5 and 31 Jan 2024. */
static bool is_dressed_value(const char *text)
{
    static const char *const signs[] = {"$", "€", "£", "¥", "%", " ", "\u00A0", "\u202F"};
    size_t digits = 0;
    bool has_dress = false;
    while (*text) {
        size_t length = 0;
        for (size_t i = 0; i < COUNT_OF(signs); i++) {
            if (text_starts_with(text_of(text), signs[i])) length = strlen(signs[i]);
        }
        for (size_t i = 0; i < COUNT_OF(month_names); i++) {
            if (strncmp(text, month_names[i], 3) != 0) continue;
            length = text_starts_with(text_of(text), month_names[i]) ? strlen(month_names[i]) : 3;
        }
        if (!length && !strchr("0123456789.,-", *text)) return false;
        has_dress |= length > 0 && *text != ' ';
        digits += isdigit((uint8_t)*text) != 0;
        text += MAX(length, 1);
    }
    return digits && has_dress;
}

/* A user who takes such a column for numbers or dates would get it sorted and compared as text. */
static void warn_of_text(const Shape *record, const Runtime *runtime)
{
    for (uint32_t i = 0; i < record->members.count; i++) {
        const Shape *column = record->members.items[i];
        const char *text = column->first_text;
        int64_t code; /* Such as 007, which is plainly meant as text. */
        if (!text || parse_integer(text_of(text), &code)) continue;
        if (column->kinds == KIND_TEXT && !is_date_or_amount(text) && !is_dressed_value(text))
            continue;
        runtime_warn(runtime,
                     "the column `%s` is read as STRING, because it holds '%s'; read_files takes "
                     "schema, nullValue and dateFormat",
                     column->name.data, text);
    }
}

static void warn_of_titles(const Survey *survey, const Runtime *runtime)
{
    for (uint32_t i = 0; i < survey->file_count; i++) {
        const uint32_t lines = ((const Dialect *)survey->files[i].details)->title_lines;
        if (lines == 0) continue;
        runtime_warn(runtime, "%s: skipped %u title line%s above the header",
                     survey->files[i].info.path, lines, lines == 1 ? "" : "s");
    }
}

/* Reading */

typedef struct {
    SplitReader reader;
    const TextDataFile *file;
    int32_t *cells; /* For each wanted column, its place in a row, or -1. */
    Blocks blocks;
    uint64_t limit;
    Rows rows;
    uint32_t window_start;
    uint32_t window_end;
} CsvReader;

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    CsvReader *self = (CsvReader *)reader;
    if (self->window_end == self->rows.count) {
        TRY(rows_read(&self->rows, &self->blocks, self->limit, error));
        self->window_end = 0;
    }
    /* The windows of a block are of one size, so that the last is no sliver. */
    const uint32_t left = self->rows.count - self->window_end;
    const uint32_t most = self->blocks.file->runtime->batch_rows;
    const uint32_t windows = (left + most - 1) / most;
    *row_count = windows ? (left + windows - 1) / windows : 0;
    self->window_start = self->window_end;
    self->window_end += *row_count;
    return STATUS_OK;
}

static Status judge(const SplitReader *reader, uint32_t row, Arena *scratch, Verdict *verdict,
                    Error *error)
{
    const CsvReader *self = (const CsvReader *)reader;
    return rows_judge(&self->rows, self->file->file->details, self->window_start + row, scratch,
                      verdict, error);
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    const CsvReader *self = (const CsvReader *)reader;
    const Field *field = &self->file->wanted->fields[column];
    if (input_is_fault_column(&self->rows.input->text, field)) {
        return input_decode_faults(self->file, field, reader, judge, rows, count, scratch, out,
                                   error);
    }
    if (self->cells[column] < 0) {
        NEED(*out = vector_of_nulls(field->type, count, scratch, error));
        return STATUS_OK;
    }
    return column_decode(&self->rows, &self->blocks, (uint32_t)self->cells[column], field,
                         self->window_start, rows, count, scratch, out, error);
}

static Status find_cells(const TextDataFile *file, int32_t *cells, Arena *arena, Error *error)
{
    const Type *schema = ((const TextInput *)file->survey)->schema;
    const Dialect *dialect = file->file->details;
    Shape wanted = {0};
    for (uint32_t i = 0; i < file->wanted->field_count; i++) {
        uint32_t position;
        TRY(shape_add(&wanted, text_of(file->wanted->fields[i].name), arena, &position, error));
        if (position != i) {
            return FAIL(error, ERROR_INVALID_OPTIONS, "the schema names `%s` twice",
                        file->wanted->fields[i].name);
        }
        cells[i] = -1;
    }
    for (uint32_t cell = 0; cell < dialect->width; cell++) {
        const int32_t column = dialect->columns[cell];
        if (column < 0 || (uint32_t)column >= schema->field_count) continue;
        const int32_t position = shape_find(&wanted, text_of(schema->fields[column].name));
        if (position >= 0) cells[position] = (int32_t)cell;
    }
    return STATUS_OK;
}

static Status read_split(const DataFile *data_file, uint32_t split, Arena *arena, SplitReader **out,
                         Error *error)
{
    const TextDataFile *file = (const TextDataFile *)data_file;
    CsvReader *self = ARENA_NEW(arena, CsvReader, 1, error);
    NEED(self);
    self->reader = (SplitReader){advance, decode};
    self->file = file;
    NEED(self->cells = ARENA_ARRAY(arena, int32_t, file->wanted->field_count, error));
    TRY(find_cells(file, self->cells, arena, error));
    TRY(rows_init(&self->rows, (const CsvInput *)file->survey, arena, error));
    *out = &self->reader;
    return survey_open_split(file, split, arena, &self->blocks, &self->limit, error);
}

/* The format */

static Status inspect(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error)
{
    CsvInput *input = ARENA_NEW(arena, CsvInput, 1, error);
    NEED(input);
    Survey *survey = &input->text.survey;
    *survey = (Survey){csv_find_dialect, read_records, read_split, .indentation = ""};
    TRY(read_options(input, options, declared, runtime, arena, error));
    TRY(survey_prepare(survey, runtime, files, arena, error));
    TRY(match_files(input, arena, error));
    TRY(survey_read(survey, runtime, arena, error));
    if (!declared) {
        settle_columns(input);
        if (input->text.infers_types != CHOICE_NO) warn_of_text(&survey->shape, runtime);
    }
    warn_of_titles(survey, runtime);
    return input_finish(&input->text, declared, runtime, arena, out, error);
}

const FileFormat csv_format = {"csv", inspect, survey_open, csv_create_writer};
