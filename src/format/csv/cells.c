/* cells.c: the kinds and the values of cells, a column at a time.
 */

#include "format/csv/csv.h"
#include "format/text/common_values.h"

enum { LONGEST_COMMA_NUMBER = 128 };

/* Kinds */

static bool has_decimal_commas(const Rows *rows)
{
    return rows->punctuation.separator == ';';
}

/* CAST takes much that is not surely a timestamp, such as 2024 and 12:30. */
static bool looks_like_timestamp(Text cell)
{
    CivilDate date;
    if (cell.length < DATE_LENGTH + strlen(" 9:00")) return false;
    if (!read_iso_date(text_slice(cell, 0, DATE_LENGTH), &date)) return false;
    if (cell.data[DATE_LENGTH + 2] != ':' && cell.data[DATE_LENGTH + 3] != ':') return false;
    const size_t end = cell.length - (text_ends_with(cell, "UTC") ? 3 : text_ends_with(cell, "Z"));
    for (size_t i = DATE_LENGTH + 1; i < end; i++) {
        if ((uint8_t)cell.data[i] > ':') return false;
    }
    return true;
}

static Kinds temporal_kinds(const ValueSyntax *syntax, Text cell)
{
    int64_t value;
    CivilDate date;
    if (syntax->date_pattern ? value_syntax_parse(syntax, cell, type_of(TYPE_DATE), &value)
                             : read_iso_date(cell, &date)) {
        return KIND_DATE;
    }
    const bool is_candidate = syntax->timestamp_pattern || looks_like_timestamp(cell);
    return is_candidate && value_syntax_parse(syntax, cell, type_of(TYPE_TIMESTAMP), &value)
               ? KIND_TIMESTAMP
               : 0;
}

/* The options' spellings of NaN and the infinities become the usual ones. */
static Text respell(const CsvInput *input, Text cell)
{
    if (input->nan_value && text_is(cell, input->nan_value)) return text_of("NaN");
    if (input->positive_infinity && text_is(cell, input->positive_infinity)) {
        return text_of("Infinity");
    }
    const bool is_negative = input->negative_infinity && text_is(cell, input->negative_infinity);
    return is_negative ? text_of("-Infinity") : cell;
}

Kinds cell_kinds(const Rows *rows, Text cell)
{
    cell = text_trim(cell);
    if (cell.length == 0) return 0;
    Kinds kinds = temporal_kinds(&rows->input->text.values, cell);
    if (kinds) return kinds;
    kinds = kinds_of_number(respell(rows->input, cell));
    if (kinds & KINDS_WITH_COMMA) {
        return has_decimal_commas(rows) && cell.length <= LONGEST_COMMA_NUMBER ? kinds : KIND_TEXT;
    }
    if (kinds != KIND_TEXT) return kinds;
    const bool is_boolean =
        text_equal_folded(cell, text_of("true")) || text_equal_folded(cell, text_of("false"));
    return is_boolean ? KIND_BOOLEAN : KIND_TEXT;
}

/* The kinds of a cell that can be told at a glance, or else 0. */
static ALWAYS_INLINE Kinds common_kinds(Text cell)
{
    CivilDate date;
    if (cell.length > 8) return read_iso_date(cell, &date) ? KIND_DATE : 0;
    ShortNumber number;
    if (!read_short_number(cell, &number) || number.scale == 3) return 0;
    const size_t whole_digits = cell.length - number.scale - (number.scale > 0);
    const bool has_leading_zero = (cell.data[0] == '0') & (whole_digits > 1);
    return has_leading_zero ? 0 : number.scale ? KIND_POINT : KIND_INTEGER;
}

static bool has_patterns(const Rows *rows)
{
    return rows->input->text.values.date_pattern || rows->input->text.values.timestamp_pattern;
}

Kinds column_kinds(const Rows *shared_rows, uint32_t first_row, uint32_t cell, Text *first_text)
{
    const Rows rows = *shared_rows; /* A copy can stay in registers. */
    const bool allows_shortcut = !has_patterns(shared_rows);
    Kinds seen = 0;
    for (uint32_t row = first_row; row < rows.count; row++) {
        Text text = rows_raw_cell(&rows, row, cell);
        if (!rows_is_bare(&rows, text)) text = rows_strip_cell(shared_rows, text);
        const Kinds kinds = allows_shortcut ? common_kinds(text) : 0;
        seen |= kinds;
        if (kinds || text.length == 0) continue;
        seen |= cell_kinds(shared_rows, text);
        if (!(seen & KIND_TEXT)) continue;
        if (first_text) *first_text = text;
        break;
    }
    return seen;
}

/* Values */

typedef struct {
    const Rows *rows;
    const Blocks *blocks;
    uint32_t cell;
    const Field *field;
    uint32_t first_row;
    const uint32_t *selection;
    Vector *vector;
    Arena *arena;
} Decoding;

static bool parse_cell(const Rows *rows, Text text, const Type *type, void *out)
{
    if (type_is_floating(type)) text = respell(rows->input, text);
    char with_point[LONGEST_COMMA_NUMBER];
    const char *comma = has_decimal_commas(rows) && type_is_numeric(type)
                            ? memchr(text.data, ',', text.length)
                            : NULL;
    if (comma && text.length <= sizeof with_point) {
        memcpy(with_point, text.data, text.length);
        with_point[comma - text.data] = '.';
        text.data = with_point;
    }
    return value_syntax_parse(&rows->input->text.values, text, type, out);
}

bool cell_fits(const Rows *rows, Text cell, const Type *type)
{
    Int128 value;
    cell = text_trim(cell);
    return type->storage == STORAGE_STRING || !cell.length || parse_cell(rows, cell, type, &value);
}

static bool is_empty_in_quotes(const Rows *rows, Text raw)
{
    raw = text_trim(raw);
    const char quote = rows->punctuation.quote;
    return raw.length >= 2 && raw.data[0] == quote && raw.data[1] == quote;
}

static Status read_any(const Decoding *decoding, uint32_t row, uint32_t position, Error *error)
{
    const Rows *rows = decoding->rows;
    const Type *type = decoding->field->type;
    void *value = (char *)decoding->vector->values + position * type_width(type);
    Text text;
    TRY(rows_cell_text(rows, row, decoding->cell, decoding->arena, &text, error));
    if (type->storage != STORAGE_STRING) text = text_trim(text);
    if (text.length && parse_cell(rows, text, type, value)) return STATUS_OK;
    if (!text.length && rows->input->empty_value && type->id == TYPE_STRING &&
        is_empty_in_quotes(rows, rows_raw_cell(rows, row, decoding->cell))) {
        *(String *)value = string_view(rows->input->empty_value, strlen(rows->input->empty_value));
        return STATUS_OK;
    }
    if (text.length && !input_is_lenient(&rows->input->text)) {
        describe_bad_value(text, decoding->field->name, type, error);
        return blocks_locate(decoding->blocks, rows_raw_cell(rows, row, decoding->cell).data,
                             error);
    }
    TRY(vector_add_nulls(decoding->vector, decoding->arena, error));
    decoding->vector->nulls[position] = 1;
    memset(value, 0, type_width(type));
    return STATUS_OK;
}

/* With TYPE_VOID, no cell is common. */
static ALWAYS_INLINE Status decode_as(const Decoding *shared, TypeId id, Error *error)
{
    /* Copies can stay in registers while values are stored. */
    const Decoding decoding = *shared;
    const Rows rows = *decoding.rows;
    const Vector vector = *decoding.vector;
    for (uint32_t i = 0; i < vector.count; i++) {
        const uint32_t row = decoding.first_row + (decoding.selection ? decoding.selection[i] : i);
        Text cell = rows_raw_cell(&rows, row, decoding.cell);
        if (!rows_is_bare(&rows, cell)) {
            /* Only the general way resolves escapes, which no common number or date has. */
            cell = id == TYPE_STRING ? (Text){cell.data, 0} : rows_strip_cell(decoding.rows, cell);
        }
        if (!read_common(cell, id, vector.type, vector.values, i)) {
            TRY(read_any(shared, row, i, error));
        }
    }
    return STATUS_OK;
}

Status column_decode(const Rows *rows, const Blocks *blocks, uint32_t cell, const Field *field,
                     uint32_t first_row, const uint32_t *selection, uint32_t count, Arena *arena,
                     const Vector **out, Error *error)
{
    const Type *type = field->type;
    Vector *vector = vector_create(type, count, arena, error);
    NEED(*out = vector);
    const Decoding decoding = {rows, blocks, cell, field, first_row, selection, vector, arena};
    switch (common_type(&rows->input->text.values, type)) {
#define CASE(id)                                                                                   \
    case id:                                                                                       \
        return decode_as(&decoding, id, error);
        COMMON_TYPES(CASE)
#undef CASE
    default:
        return decode_as(&decoding, TYPE_VOID, error);
    }
}
