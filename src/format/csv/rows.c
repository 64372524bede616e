/* rows.c: groups the marks of a block into rows, and takes the quotes off cells. */
#include "format/csv/csv.h"

Status rows_init(Rows *rows, const CsvInput *input, Arena *arena, Error *error)
{
    *rows = (Rows){input};
    rows->is_verbatim = input->null_value.length == 0 && input->trims_leading != CHOICE_YES &&
                        input->trims_trailing != CHOICE_YES && input->long_separator.length == 0;
    NEED(rows->marks.cell_ends = buffer_create(arena, error));
    NEED(rows->marks.line_ends = buffer_create(arena, error));
    NEED(rows->list = buffer_create(arena, error));
    return STATUS_OK;
}

/* `line` is followed by its line end. */
static bool is_ignored(const char *line, Punctuation punctuation, Text long_separator)
{
    if (punctuation.comment && *line == punctuation.comment) return true;
    const size_t length = long_separator.length;
    for (;;) {
        if (length && strncmp(line, long_separator.data, length) == 0) {
            line += length;
        } else if (*line == ' ' || *line == '\t' || (*line == punctuation.separator && !length)) {
            line++;
        } else {
            break;
        }
    }
    return *line == '\n' || *line == '\r';
}

Status rows_find(Rows *rows, const Runtime *runtime, Text text, uint64_t limit,
                 Punctuation punctuation, Error *error)
{
    const Marks *marks = &rows->marks;
    const Text long_separator = rows->input->long_separator;
    if (long_separator.length) {
        find_marks_of_long_separator(text, punctuation, long_separator, &rows->marks);
    } else {
        KERNELS(runtime, csv_kernels)->find_marks(text, punctuation, &rows->marks);
    }
    TRY(buffer_check(marks->cell_ends, error));
    TRY(buffer_check(marks->line_ends, error));
    const uint32_t *cell_ends = (const uint32_t *)marks->cell_ends->data;
    const uint32_t *line_ends = (const uint32_t *)marks->line_ends->data;
    const size_t line_count = marks->line_ends->length / sizeof *line_ends;
    Row *items = (Row *)buffer_reserve(rows->list, line_count * sizeof *items);
    if (!items) return buffer_check(rows->list, error);

    uint32_t count = 0;
    uint32_t start = 0;
    for (uint32_t line = 0, first = 0; line < line_count && start < limit; line++) {
        if (!is_ignored(text.data + start, punctuation, long_separator)) {
            items[count++] = (Row){first, line_ends[line] - first};
        }
        first = line_ends[line];
        start = cell_ends[first] + 1;
    }
    rows->punctuation = punctuation;
    rows->text = text.data;
    rows->cell_ends = cell_ends;
    rows->items = items;
    rows->count = count;
    rows->length = start;
    rows->broken_line = (Text){0};
    return STATUS_OK;
}

uint32_t rows_extent(const Rows *rows, uint32_t row)
{
    uint32_t extent = rows->items[row].width;
    while (extent && text_trim(rows_cell(rows, row, extent - 1)).length == 0) {
        extent--;
    }
    return extent;
}

static bool has_wrong_width(const Rows *rows, const Dialect *dialect, uint32_t row)
{
    const uint32_t width = rows->items[row].width;
    return width < dialect->required_width ||
           (width > dialect->width && rows_extent(rows, row) > dialect->width);
}

static Text row_text(const Rows *rows, uint32_t row)
{
    if (rows->broken_line.data) return rows->broken_line;
    const uint32_t *ends = rows->cell_ends + rows->items[row].first;
    const uint32_t start = ends[0] + 1;
    return (Text){rows->text + start, ends[rows->items[row].width] - start};
}

Status rows_judge(const Rows *rows, const Dialect *dialect, uint32_t row, Arena *arena,
                  Verdict *verdict, Error *error)
{
    const Type *declared = rows->input->text.declared;
    verdict->record = row_text(rows, row);
    verdict->is_malformed = rows->broken_line.data || has_wrong_width(rows, dialect, row);
    /* An inferred type holds all values. */
    for (uint32_t cell = declared ? 0 : dialect->width; cell < rows->items[row].width; cell++) {
        const int32_t column = cell < dialect->width ? dialect->columns[cell] : -1;
        const Field *field = declared && column >= 0 ? &declared->fields[column] : NULL;
        Text value = rows_cell(rows, row, cell);
        if (field ? cell_fits(rows, value, field->type) : value.length == 0) continue;
        if (verdict->rescued) TRY(rows_cell_text(rows, row, cell, arena, &value, error));
        if (field) {
            verdict_reject(verdict, text_of(field->name), value, false);
        } else if (verdict->rescued) {
            const bool is_named = cell < dialect->width && *dialect->names[cell];
            const char *name =
                is_named ? dialect->names[cell] : arena_printf(arena, error, "_c%u", cell);
            NEED(name);
            verdict_rescue(verdict, text_of(name), value, false);
        }
    }
    return STATUS_OK;
}

/* Counts the malformed rows, and takes them out if the mode says so. */
static Status sift_rows(Rows *rows, const Blocks *blocks, Error *error)
{
    const bool drops = rows->input->text.mode == MODE_DROPMALFORMED;
    if (!drops && !rows->is_survey) return STATUS_OK;
    Row *items = (Row *)rows->list->data;
    uint32_t kept = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        Verdict verdict = {&rows->input->text};
        TRY(rows_judge(rows, blocks->file->details, row, NULL, &verdict, error));
        if (verdict.is_malformed) tally_malformed(&rows->tally, blocks, verdict.record.data);
        if (!verdict.is_malformed || !drops) items[kept++] = items[row];
    }
    rows->count = kept;
    return STATUS_OK;
}

static Status check_widths(const Rows *rows, const Blocks *blocks, Error *error)
{
    const Dialect *dialect = blocks->file->details;
    for (uint32_t row = 0; row < rows->count; row++) {
        if (!has_wrong_width(rows, dialect, row)) continue;
        const uint32_t width = rows->items[row].width;
        const bool is_short = width < dialect->required_width;
        error_set(error, ERROR_MALFORMED_RECORD_IN_PARSING,
                  "the row has %u cell%s, where %u %s expected; column %u is %s", width,
                  width == 1 ? "" : "s", dialect->width, dialect->width == 1 ? "is" : "are",
                  MIN(width, dialect->width) + 1, is_short ? "missing" : "one too many");
        error_hint(error, is_short ? "To read missing cells as NULL: read_files('...', mode => "
                                     "'PERMISSIVE')."
                                   : "A cell that holds the separator needs quotes. read_files "
                                     "takes sep => ';' for another separator, and skipRows => N "
                                     "for lines above the table.");
        return blocks_locate(blocks, rows_raw_cell(rows, row, 0).data, error);
    }
    return STATUS_OK;
}

static Status fail_quote(const Rows *rows, const Blocks *blocks, Error *error)
{
    error_set(error, ERROR_MALFORMED_RECORD_IN_PARSING, "%s, in column %zu",
              rows->marks.has_stray_quote ? "a quoted cell goes on after its closing quote"
                                          : "a quote is never closed",
              rows->marks.cell_ends->length / sizeof(uint32_t));
    error_hint(error, "A quote inside a quoted cell is doubled. read_files takes escape => '\\\\' "
                      "for files that write \\\" instead, and quote => '' for none at all.");
    return blocks_locate(blocks, blocks_text(blocks).data, error);
}

/* Where quotes are wrong, nothing tells how far a row goes. The first line is taken for it, unless
 * the end of that is yet to be read. */
static Status take_broken_line(Rows *rows, Text text, Error *error)
{
    size_t length = 0;
    while (length < text.length && text.data[length] != '\n' && text.data[length] != '\r') {
        length++;
    }
    if (length == text.length) return STATUS_OK;
    Row *items = (Row *)buffer_reserve(rows->list, sizeof *items);
    if (!items) return buffer_check(rows->list, error);
    *items = (Row){0};
    rows->items = items;
    rows->count = 1;
    rows->length = length + 1;
    rows->broken_line = (Text){text.data, length};
    return STATUS_OK;
}

Status rows_read(Rows *rows, Blocks *blocks, uint64_t limit, Error *error)
{
    const Dialect *dialect = blocks->file->details;
    const bool is_strict = rows->input->text.mode == MODE_FAILFAST;
    /* What the rows before left over is less than a line, unless it holds an error. */
    bool needs_more = rows->text && !rows->marks.has_stray_quote;
    for (rows->count = 0; rows->count == 0 && blocks_offset(blocks) < limit;) {
        if (needs_more && !blocks->at_end) TRY(blocks_read_more(blocks, error));
        const Text text = blocks_text(blocks);
        if (text.length == 0 && blocks->at_end) break;
        TRY(rows_find(rows, blocks->file->runtime, text, limit - blocks_offset(blocks),
                      dialect->punctuation, error));
        if (rows->length == 0 && (blocks->at_end || rows->marks.has_stray_quote)) {
            if (is_strict) return fail_quote(rows, blocks, error);
            TRY(take_broken_line(rows, text, error));
        }
        blocks->position += rows->length;
        needs_more = rows->length == 0 || !rows->marks.has_stray_quote;
        TRY((is_strict ? check_widths(rows, blocks, error) : sift_rows(rows, blocks, error)));
    }
    rows->tally.rows += rows->count;
    return STATUS_OK;
}

/* Cells */

/* What lies between the quotes of a cell, which may have spaces around them. */
static bool take_off_quotes(const Rows *rows, Text *cell)
{
    const char *start = cell->data;
    const char *end = start + cell->length;
    while (start < end && *start == ' ') {
        start++;
    }
    if (start == end || *start != rows->punctuation.quote || !rows->punctuation.quote) return false;
    while (end[-1] == ' ') {
        end--;
    }
    *cell = (Text){start + 1, (size_t)(end - start) - 2};
    return true;
}

static Text strip(const Rows *rows, Text cell, bool *is_quoted)
{
    const CsvInput *input = rows->input;
    const char follower = cell.data[cell.length];
    if (input->long_separator.length && cell.length && follower != '\n' && follower != '\r') {
        cell.length -= input->long_separator.length - 1;
    }
    *is_quoted = take_off_quotes(rows, &cell);
    if (!*is_quoted &&
        (input->trims_leading == CHOICE_YES || input->trims_trailing == CHOICE_YES)) {
        const Text core = text_trim(cell);
        const char *start = input->trims_leading == CHOICE_YES ? core.data : cell.data;
        const Text tail = input->trims_trailing == CHOICE_YES ? core : cell;
        cell = (Text){start, core.length ? (size_t)(tail.data + tail.length - start) : 0};
    }
    if (text_equal(cell, input->null_value)) cell.length = 0;
    return cell;
}

Text rows_strip_cell(const Rows *rows, Text raw)
{
    bool is_quoted;
    return strip(rows, raw, &is_quoted);
}

Status rows_cell_text(const Rows *rows, uint32_t row, uint32_t cell, Arena *arena, Text *out,
                      Error *error)
{
    bool is_quoted;
    const Text text = *out = strip(rows, rows_raw_cell(rows, row, cell), &is_quoted);
    const char quote = rows->punctuation.quote;
    const char escape = rows->punctuation.escape ? rows->punctuation.escape : quote;
    if (!is_quoted || (!memchr(text.data, quote, text.length) &&
                       (escape == quote || !memchr(text.data, escape, text.length)))) {
        return STATUS_OK;
    }
    char *bytes = arena_allocate(arena, text.length, error);
    NEED(bytes);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char byte = text.data[i];
        const char next = text.data[i + 1];
        const bool escapes = (byte == escape || byte == quote) && (next == quote || next == byte);
        i += escapes && i + 1 < text.length;
        bytes[length++] = text.data[i];
    }
    *out = (Text){bytes, length};
    return STATUS_OK;
}
