/* dialect.c: finds the separator, the title lines and the header of a file from its first lines.
 *
 * Whatever is decided here, the survey then holds every row of the file to it. */
#include "format/csv/csv.h"

enum {
    SAMPLE_ROWS = 100,
    SAMPLE_BYTES = 32 << 10,
    LARGEST_SAMPLE = 8 << 20, /* For files whose lines are long. */
    MOST_TITLE_ROWS = 20,
};

/* The header */

static bool is_year(Text cell, int64_t *year)
{
    return parse_integer(cell, year) && *year >= 1900 && *year <= 2100;
}

static Kinds family_of(Kinds kinds)
{
    return kinds & KINDS_NUMERIC ? KINDS_NUMERIC : kinds & KINDS_TEMPORAL ? KINDS_TEMPORAL : kinds;
}

typedef struct {
    uint32_t names;  /* Cells that are unlike all the values below them. */
    uint32_t values; /* Cells that are no text, and could be such a value. */
} Votes;

static Votes weigh_row(const Rows *rows, uint32_t row)
{
    Votes votes = {0};
    int64_t previous_year = 0;
    for (uint32_t cell = 0; cell < MIN(rows->items[row].width, SHAPE_MAX_MEMBERS); cell++) {
        const Text text = rows_cell(rows, row, cell);
        const Kinds kinds = cell_kinds(rows, text);
        const Kinds below = column_kinds(rows, row + 1, cell, NULL);
        const bool is_typed_below = kinds_type(below) != TYPE_STRING;

        /* A run of years heads the columns of a cross table. */
        int64_t year = 0;
        int64_t ignored;
        const bool heads = is_year(text, &year) && row + 1 < rows->count &&
                           !is_year(rows_cell(rows, row + 1, cell), &ignored);
        const bool continues_run =
            heads && (year == previous_year + 1 || year == previous_year - 1);
        previous_year = heads ? year : 0;

        /* 007 is text, but no name. */
        int64_t integer;
        const bool is_name = kinds == KIND_TEXT && !parse_integer(text, &integer);
        if (continues_run) {
            votes.names += 2;
        } else if (is_name ||
                   (kinds & ~KIND_TEXT && is_typed_below && family_of(kinds) != family_of(below))) {
            votes.names += is_typed_below;
        } else {
            votes.values += kinds != 0;
        }
    }
    return votes;
}

static bool names_declared_column(const Rows *rows, uint32_t row)
{
    const Type *declared = rows->input->text.declared;
    for (uint32_t cell = 0; cell < MIN(rows->items[row].width, declared->field_count); cell++) {
        const Text name = text_trim(rows_cell(rows, row, cell));
        for (uint32_t i = 0; i < declared->field_count; i++) {
            if (text_equal_folded(name, text_of(declared->fields[i].name))) return true;
        }
    }
    return false;
}

/* A row of nothing but text is a header, unless the user has named the columns otherwise. */
static bool is_header(const Rows *rows, uint32_t row)
{
    const CsvInput *input = rows->input;
    if (input->header != CHOICE_UNSET) return input->header == CHOICE_YES;
    const Votes votes = weigh_row(rows, row);
    if (votes.names > votes.values) return true;
    return votes.values == 0 && (!input->text.declared || names_declared_column(rows, row));
}

/* The title */

/* How many of the rows after `first` could belong to a table that begins with it. */
static uint32_t count_fitting(const Rows *rows, uint32_t first)
{
    const uint32_t extent = rows_extent(rows, first);
    uint32_t count = 0;
    for (uint32_t row = first + 1; row < rows->count; row++) {
        count +=
            rows->items[row].width >= extent && rows_extent(rows, row) <= rows->items[first].width;
    }
    return count;
}

static bool follows_blank_line(const Rows *rows, uint32_t row)
{
    const Row before = rows->items[row - 1];
    const uint32_t end = rows->cell_ends[before.first + before.width];
    const uint32_t gap = rows->cell_ends[rows->items[row].first] - end;
    return gap > (rows->text[end] == '\r' && rows->text[end + 1] == '\n');
}

/* Lines above the table hold fewer cells than its header, and begin with text. Since they are
 * dropped, that header must be plain to see: it stands over typed values, or after a blank line. */
static uint32_t find_table(const Rows *rows)
{
    if (rows->input->header == CHOICE_NO) return 0;
    uint32_t header = 0;
    uint32_t widest_above = 0;
    for (uint32_t row = 1; row < MIN(rows->count, MOST_TITLE_ROWS); row++) {
        if (cell_kinds(rows, rows_cell(rows, row - 1, 0)) & ~KIND_TEXT) break;
        widest_above = MAX(widest_above, rows_extent(rows, row - 1));
        const uint32_t extent = rows_extent(rows, row);
        if (extent <= rows_extent(rows, 0) || extent < widest_above) continue;
        if (2 * count_fitting(rows, row) < rows->count - row - 1) continue;

        const Votes votes = weigh_row(rows, row);
        const bool is_over_values = votes.names > votes.values;
        const bool is_set_apart = votes.values == 0 && follows_blank_line(rows, row);
        if (extent > widest_above ? is_over_values || is_set_apart
                                  : is_over_values && is_set_apart) {
            header = row;
        }
    }
    return header;
}

/* The separator */

/* Compared in order; more is better. */
typedef struct {
    int64_t points[5];
} Score;

static Score score_rows(const Rows *rows)
{
    if (rows->count == 0) return (Score){0};
    const uint32_t first = find_table(rows);
    const uint32_t width = rows->items[first].width;
    if (width <= 1) return (Score){0};

    const int64_t fitting = 1 + count_fitting(rows, first);
    const int64_t total = rows->count - first + rows->marks.has_stray_quote;
    int64_t typed_columns = 0;
    for (uint32_t cell = 0; cell < width; cell++) {
        const Kinds kinds = column_kinds(rows, MIN(first + 1, rows->count - 1), cell, NULL);
        typed_columns += kinds_type(kinds) != TYPE_STRING;
    }
    return (Score){
        {1, 1000 * fitting / total, -(int64_t)first, 1000 * typed_columns / width, width}};
}

static bool is_better(Score score, Score best)
{
    for (size_t i = 0; i < COUNT_OF(score.points); i++) {
        if (score.points[i] != best.points[i]) return score.points[i] > best.points[i];
    }
    return false;
}

static Status sample_rows(Rows *rows, const Blocks *blocks, Text sample, char separator,
                          Error *error)
{
    Punctuation punctuation = rows->input->punctuation;
    punctuation.separator = separator;
    TRY(rows_find(rows, blocks->file->runtime, sample, UINT64_MAX, punctuation, error));
    rows->count = MIN(rows->count, SAMPLE_ROWS);
    return STATUS_OK;
}

static Status choose_separator(Rows *rows, const Blocks *blocks, Text sample, char *out,
                               Error *error)
{
    Score best = {0};
    *out = ',';
    for (const char *candidate = ",;\t|"; *candidate; candidate++) {
        if (!memchr(sample.data, *candidate, sample.length)) continue;
        TRY(sample_rows(rows, blocks, sample, *candidate, error));
        const Score score = score_rows(rows);
        if (!is_better(score, best)) continue;
        best = score;
        *out = *candidate;
    }
    return STATUS_OK;
}

/* The start of the file */

static Status skip_line(Blocks *blocks, Error *error)
{
    for (;;) {
        const Text text = blocks_text(blocks);
        size_t end = 0;
        while (end < text.length && text.data[end] != '\n' && text.data[end] != '\r') {
            end++;
        }
        if (end + 1 < text.length || blocks->at_end) {
            const size_t line_end = memcmp(text.data + end, "\r\n", 2) == 0 ? 2 : 1;
            blocks->position += MIN(end + line_end, text.length);
            return STATUS_OK;
        }
        TRY(blocks_read_more(blocks, error));
    }
}

/* The same bytes whatever the size of a block, so that the outcome does not depend on it. */
static Status read_sample(Blocks *blocks, Text *out, Error *error)
{
    for (size_t size = SAMPLE_BYTES;; size *= 2) {
        while (!blocks->at_end && blocks_text(blocks).length <= size) {
            TRY(blocks_read_more(blocks, error));
        }
        *out = blocks_text(blocks);
        if (out->length <= size) return STATUS_OK;
        out->length = size;
        size_t line_ends = 0;
        for (size_t i = 0; i < size; i++) {
            line_ends += out->data[i] == '\n' || out->data[i] == '\r';
        }
        if (line_ends >= SAMPLE_ROWS || size >= LARGEST_SAMPLE) return STATUS_OK;
    }
}

static Status read_names(const Rows *rows, uint32_t row, Dialect *dialect, Arena *arena,
                         Error *error)
{
    NEED(dialect->names = ARENA_ARRAY(arena, const char *, dialect->width, error));
    for (uint32_t cell = 0; cell < dialect->width; cell++) {
        Text name = {0};
        if (dialect->has_header) TRY(rows_cell_text(rows, row, cell, arena, &name, error));
        NEED(dialect->names[cell] = arena_text(arena, text_trim(name), error));
    }
    return STATUS_OK;
}

static Status describe_table(const Rows *rows, Blocks *blocks, Dialect *dialect, Arena *arena,
                             Error *error)
{
    const uint32_t first = find_table(rows);
    const Row row = rows->items[first];
    if (row.width > SHAPE_MAX_MEMBERS) {
        error_set(error, ERROR_LIMIT_EXCEEDED, "the row has more than %d cells", SHAPE_MAX_MEMBERS);
        return blocks_locate(blocks, rows_raw_cell(rows, first, 0).data, error);
    }
    dialect->title_lines = first;
    dialect->has_header = is_header(rows, first);
    dialect->width = row.width;
    dialect->required_width = rows_extent(rows, first);
    blocks->position += rows->cell_ends[row.first + (dialect->has_header ? row.width : 0)] + 1;
    return read_names(rows, first, dialect, arena, error);
}

static Status find_dialect(const CsvInput *input, Blocks *blocks, Dialect *dialect, Arena *arena,
                           Arena *scratch, Error *error)
{
    for (uint32_t i = 0; i < input->skipped_lines; i++) {
        if (blocks->at_end && blocks_text(blocks).length == 0) break;
        TRY(skip_line(blocks, error));
    }
    dialect->punctuation = input->punctuation;
    char *separator = &dialect->punctuation.separator;
    Text sample;
    TRY(read_sample(blocks, &sample, error));

    /* Excel's way to name the separator. */
    if (sample.length > 5 && text_starts_with(sample, "sep=") &&
        !strchr("\r\n\"", sample.data[4]) && (sample.data[5] == '\n' || sample.data[5] == '\r')) {
        if (!*separator) *separator = sample.data[4];
        TRY(skip_line(blocks, error));
        TRY(read_sample(blocks, &sample, error));
    }
    Rows rows;
    TRY(rows_init(&rows, input, scratch, error));
    if (!*separator) TRY(choose_separator(&rows, blocks, sample, separator, error));
    TRY(sample_rows(&rows, blocks, sample, *separator, error));
    return rows.count ? describe_table(&rows, blocks, dialect, arena, error) : STATUS_OK;
}

Status csv_find_dialect(const Survey *survey, Blocks *blocks, Arena *arena, const void **details,
                        Error *error)
{
    Dialect *dialect = ARENA_NEW(arena, Dialect, 1, error);
    NEED(*details = dialect);
    Arena scratch = {.memory = arena->memory};
    const Status status =
        find_dialect((const CsvInput *)survey, blocks, dialect, arena, &scratch, error);
    arena_release(&scratch);
    return status;
}
