/* csv.h: what the parts of the CSV reader and writer share. README.md describes them. */
#ifndef SILT_FORMAT_CSV_CSV_H
#define SILT_FORMAT_CSV_CSV_H

#include "format/csv/csv_kernels.h"
#include "format/text/input.h"

/* The options of one read, and what the survey of its files found. */
typedef struct {
    TextInput text;
    Punctuation punctuation; /* Without a separator, each file's own is detected. */
    Text long_separator;     /* One of several bytes; `punctuation` then has the last of them. */
    Choice header;
    Choice enforces_schema;
    Choice trims_leading;
    Choice trims_trailing;
    uint32_t skipped_lines;
    Text null_value;
    const char *empty_value; /* What `""` stands for in a STRING; NULL for NULL. */
    const char *nan_value, *positive_infinity, *negative_infinity; /* More spellings, or NULL. */
} CsvInput;

/* How one file is written. */
typedef struct {
    Punctuation punctuation;
    bool has_header;
    uint32_t title_lines;
    uint32_t width;          /* A row has no values beyond so many cells, */
    uint32_t required_width; /* and at least so many cells. */
    const char **names;      /* From the header; "" where it has none. */
    int32_t *columns;        /* For each cell of a row, its position in the schema, or -1. */
} Dialect;

/* rows.c: the rows of a block */

typedef struct {
    uint32_t first; /* The entry of the marks before its first cell. */
    uint32_t width;
} Row;

typedef struct {
    const CsvInput *input;
    Punctuation punctuation;
    Marks marks;
    Buffer *list;

    const char *text;
    const uint32_t *cell_ends;
    const Row *items;
    uint32_t count;
    size_t length;    /* Of the lines that they were found in. */
    bool is_verbatim; /* No option changes a cell that has no quotes. */
    Text broken_line; /* If there is one row, with no cells as its quotes are wrong: its line. */
    Tally tally;      /* Of all that rows_read has passed. */
    bool is_survey;   /* Then it counts malformed rows that it keeps, too. */
} Rows;

MUST_CHECK Status rows_init(Rows *rows, const CsvInput *input, Arena *arena, Error *error);

/* Finds the whole lines of `text` that begin before `limit`, less blank ones and comments. */
MUST_CHECK Status rows_find(Rows *rows, const Runtime *runtime, Text text, uint64_t limit,
                            Punctuation punctuation, Error *error);

/* Moves `blocks` past the next rows that begin before the offset `limit`, and checks them against
 * the file's dialect and the mode. At the end there are none. */
MUST_CHECK Status rows_read(Rows *rows, Blocks *blocks, uint64_t limit, Error *error);

/* As it stands in the file; empty if the row is too short. Twelve bytes are readable from it. */
static inline Text rows_raw_cell(const Rows *rows, uint32_t row, uint32_t cell)
{
    if (cell >= rows->items[row].width) return (Text){rows->text, 0};
    const uint32_t *ends = rows->cell_ends + rows->items[row].first + cell;
    const uint32_t start = ends[0] + 1;
    return (Text){rows->text + start, ends[1] - start};
}

/* Takes off the quotes, and the spaces that the options say. Escapes stay. NULL becomes empty. */
Text rows_strip_cell(const Rows *rows, Text raw);

/* True for most cells that need no stripping, and for no other. */
static inline bool rows_is_bare(const Rows *rows, Text raw)
{
    return rows->is_verbatim && raw.data[0] != rows->punctuation.quote && raw.data[0] != ' ';
}

static inline Text rows_cell(const Rows *rows, uint32_t row, uint32_t cell)
{
    const Text raw = rows_raw_cell(rows, row, cell);
    return rows_is_bare(rows, raw) ? raw : rows_strip_cell(rows, raw);
}

/* The same with the escapes resolved, in `arena` if there were any. */
MUST_CHECK Status rows_cell_text(const Rows *rows, uint32_t row, uint32_t cell, Arena *arena,
                                 Text *out, Error *error);

/* The number of cells up to the last one that holds anything. */
uint32_t rows_extent(const Rows *rows, uint32_t row);

/* Fills a verdict on one row. `arena` may be NULL if the verdict takes no rescued data. */
MUST_CHECK Status rows_judge(const Rows *rows, const Dialect *dialect, uint32_t row, Arena *arena,
                             Verdict *verdict, Error *error);

/* long_separator.c: CsvKernels.find_marks for a separator of several bytes, of which it marks the
 * last. */
void find_marks_of_long_separator(Text text, Punctuation punctuation, Text separator, Marks *marks);

/* cells.c: the kinds and values of cells */

/* Whether a stripped cell is NULL or a value of the type. */
bool cell_fits(const Rows *rows, Text cell, const Type *type);

/* 0 for NULL. */
Kinds cell_kinds(const Rows *rows, Text cell);

/* The kinds of one cell of each row from `first_row` on. It stops at the first that is text, and
 * gives that in `*first_text`, which may be NULL. */
Kinds column_kinds(const Rows *rows, uint32_t first_row, uint32_t cell, Text *first_text);

/* Reads one cell of `count` rows: those at `first_row` plus each of `selection`, or if that is
 * NULL, those from `first_row` on. */
MUST_CHECK Status column_decode(const Rows *rows, const Blocks *blocks, uint32_t cell,
                                const Field *field, uint32_t first_row, const uint32_t *selection,
                                uint32_t count, Arena *arena, const Vector **out, Error *error);

/* dialect.c: Survey.prepare; the details are a Dialect that lacks its `columns`. */
MUST_CHECK Status csv_find_dialect(const Survey *survey, Blocks *blocks, Arena *arena,
                                   const void **details, Error *error);

/* write.c: FileFormat.create */
MUST_CHECK Status csv_create_writer(Runtime *runtime, const Type *schema, const Properties *options,
                                    StoreWriter *target, Arena *arena, BatchWriter **out,
                                    Error *error);

#endif
