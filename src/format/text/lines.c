/* lines.c: the format `text`, whose one column has a row for each line, or for each file. */
#include "column/vector.h"
#include "format/text/options.h"
#include "format/text/survey.h"

typedef struct {
    Survey survey;
    Choice is_whole;
    const char *separator; /* NULL for LF, CRLF and CR. */
} LineInput;

/* Where the first line of `text` ends, and in `*size`, how long that line end is: 0 if none. */
static size_t find_line_end(const LineInput *input, Text text, size_t *size)
{
    *size = 0;
    if (input->is_whole == CHOICE_YES) return text.length;
    if (input->separator) {
        const char *end =
            memmem(text.data, text.length, input->separator, strlen(input->separator));
        if (end) *size = strlen(input->separator);
        return end ? (size_t)(end - text.data) : text.length;
    }
    size_t end = 0;
    while (end < text.length && text.data[end] != '\n' && text.data[end] != '\r') {
        end++;
    }
    if (end < text.length) {
        *size = end + 1 < text.length && memcmp(text.data + end, "\r\n", 2) == 0 ? 2 : 1;
    }
    return end;
}

/* Moves past up to `most` lines that begin before `limit`, all in one block. At the end there are
 * none. `lines` may be NULL. */
static Status read_lines(const LineInput *input, Blocks *blocks, uint64_t limit, uint32_t most,
                         String *lines, uint32_t *count, Error *error)
{
    for (*count = 0; *count < most && blocks_offset(blocks) < limit;) {
        Text text = blocks_text(blocks);
        if (blocks->at_end && text.length == 0) break;
        text.length -= blocks->at_end; /* The line feed that is not the file's. */
        size_t size;
        const size_t length = find_line_end(input, text, &size);
        if (!blocks->at_end && length + size == text.length) {
            if (*count) break;
            TRY(blocks_read_more(blocks, error));
            continue;
        }
        const bool is_whole_file = input->is_whole == CHOICE_YES && blocks_offset(blocks) == 0;
        blocks->position += length + (size ? size : 1);
        if (length + size == 0 && !is_whole_file) break;
        if (lines) lines[*count] = string_view(text.data, length);
        ++*count;
    }
    return STATUS_OK;
}

static Status prepare(const Survey *survey, Blocks *blocks, Arena *arena, const void **details,
                      Error *error)
{
    return STATUS_OK;
}

static Status count_lines(const Survey *survey, Blocks *blocks, uint64_t limit, Shape *shape,
                          Arena *arena, Arena *scratch, Tally *tally, Error *error)
{
    uint32_t count;
    do {
        TRY(read_lines((const LineInput *)survey, blocks, limit, BATCH_ROWS, NULL, &count, error));
        tally->rows += count;
    } while (count);
    return STATUS_OK;
}

typedef struct {
    SplitReader reader;
    const LineInput *input;
    Blocks blocks;
    uint64_t limit;
    Vector *lines;
} LineReader;

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    LineReader *self = (LineReader *)reader;
    const uint32_t most = self->blocks.file->runtime->batch_rows;
    NEED(self->lines = vector_create(type_of(TYPE_STRING), most, scratch, error));
    TRY(read_lines(self->input, &self->blocks, self->limit, most, self->lines->values, row_count,
                   error));
    self->lines->count = *row_count;
    return STATUS_OK;
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    const Vector *lines = ((const LineReader *)reader)->lines;
    NEED(*out = rows ? vector_gather(lines, rows, count, scratch, error) : lines);
    return STATUS_OK;
}

static Status read_split(const DataFile *data_file, uint32_t split, Arena *arena, SplitReader **out,
                         Error *error)
{
    const TextDataFile *file = (const TextDataFile *)data_file;
    LineReader *self = ARENA_NEW(arena, LineReader, 1, error);
    NEED(self);
    *self = (LineReader){{advance, decode}, (const LineInput *)file->survey};
    *out = &self->reader;
    return survey_open_split(file, split, arena, &self->blocks, &self->limit, error);
}

static Status inspect(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error)
{
    if (declared && (declared->field_count != 1 || declared->fields->type->id != TYPE_STRING)) {
        return FAIL(error, ERROR_UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE,
                    "the format text has one column, of type STRING");
    }
    LineInput *input = ARENA_NEW(arena, LineInput, 1, error);
    Field *value = ARENA_NEW(arena, Field, 1, error);
    NEED(input && value);
    input->survey = (Survey){prepare, count_lines, read_split, .indentation = "\n"};
    const Option known[] = {
        {"wholeText", .choice = &input->is_whole},
        {"lineSep", .text = &input->separator},
        {"encoding", .text = &input->survey.encoding},
        {0},
    };
    TRY(options_read("text", options, known, error));
    if (input->separator && !*input->separator) {
        return FAIL(error, ERROR_INVALID_OPTIONS, "the option `lineSep` cannot be empty");
    }
    TRY(survey_prepare(&input->survey, runtime, files, arena, error));
    TRY(survey_read(&input->survey, runtime, arena, error));
    *value = (Field){"value", type_of(TYPE_STRING)};
    *out = (Layout){declared, input->survey.tally.rows, input};
    if (!declared) NEED(out->schema = type_nested(TYPE_STRUCT, value, 1, arena, error));
    return STATUS_OK;
}

const FileFormat text_format = {"text", inspect, survey_open};
