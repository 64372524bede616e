/* cells.c: the kinds and the values of cells, a column at a time.
 *
 * Most cells are plain numbers of up to eight characters, or ISO dates. Those are read as one word;
 * every other cell takes the general way. */
#include "base/calendar.h"
#include "format/csv/csv.h"
#include "format/text/words.h"

enum { DATE_LENGTH = 10, LONGEST_COMMA_NUMBER = 128 };

/* Short numbers */

/* A cell of 1 to 8 characters, as a word of digit values that is padded with leading zeros. */
static ALWAYS_INLINE uint64_t load_digits(Text cell)
{
    return (load_uint64(cell.data) ^ EACH_BYTE('0')) << (64 - 8 * cell.length);
}

/* Joins neighbours into pairs, the pairs into fours, and those into one number. */
static ALWAYS_INLINE uint64_t digits_value(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (uint32_t)(digits * 10000 + (digits >> 32));
}

typedef struct {
    uint64_t digits; /* Without the point. */
    uint32_t scale;  /* How many of them follow it. */
} ShortNumber;

/* Digits, with at most one point between two of them. */
static ALWAYS_INLINE bool read_short_number(Text cell, ShortNumber *out)
{
    if (cell.length - 1 >= 8) return false;
    const uint64_t digits = load_digits(cell);
    const uint64_t others = non_digit_bytes(digits);
    *out = (ShortNumber){digits, 0};
    if (others == 0) return true;

    const uint32_t shift = (uint32_t)__builtin_ctzll(others) - 7;
    out->scale = 7 - shift / 8;
    const uint64_t whole = (UINT64_C(1) << shift) - 1;
    out->digits = (digits & whole) << 8 | (digits & ~whole << 8);
    return (others & (others - 1)) == 0 && (uint8_t)(digits >> shift) == ('.' ^ '0') &&
           out->scale > 0 && out->scale + 1 < cell.length;
}

/* Like civil_is_valid, but only a 29th of February takes a branch. */
static ALWAYS_INLINE bool is_valid_date(CivilDate date)
{
    static const uint8_t lengths[256] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return (uint32_t)date.day - 1 < lengths[date.month] || civil_is_valid(date);
}

/* Like days_from_civil for a year from 0 to 9999, with no branch. */
static ALWAYS_INLINE int32_t days_of_date(CivilDate date)
{
    static const uint16_t days_since_march[] = {0,   306, 337, 0,   31,  61, 92,
                                                122, 153, 184, 214, 245, 275};
    const uint32_t year = (uint32_t)date.year + 400 - (date.month <= 2);
    const uint32_t centuries = year / 100;
    const uint32_t days = year * 365 + year / 4 - centuries + centuries / 4;
    return (int32_t)days + days_since_march[date.month] + date.day - 1 - DAYS_PER_400_YEARS -
           DAYS_FROM_YEAR_0_MARCH_TO_1970;
}

static ALWAYS_INLINE bool read_iso_date(Text cell, CivilDate *out)
{
    if (cell.length != DATE_LENGTH || cell.data[4] != '-' || cell.data[7] != '-') return false;
    const uint64_t head = load_uint64(cell.data);
    const uint64_t digits =
        ((uint32_t)head | (head >> 40 & 0xFFFF) << 32 | load_uint64(cell.data + 2) >> 48 << 48) ^
        EACH_BYTE('0');
    const uint64_t pairs = digits * 10 + (digits >> 8);
    *out = (CivilDate){(uint8_t)pairs * 100 + (uint8_t)(pairs >> 16), (uint8_t)(pairs >> 32),
                       (uint8_t)(pairs >> 48)};
    return non_digit_bytes(digits) == 0 && is_valid_date(*out);
}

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

/* Like string_view, but with no branch on the length, since bytes past the cell may be read. */
static ALWAYS_INLINE String view_of_cell(Text cell)
{
    static const uint8_t ones_then_zeros[2 * STRING_INLINE_LENGTH] = {255, 255, 255, 255, 255, 255,
                                                                      255, 255, 255, 255, 255, 255};
    const uint8_t *mask =
        ones_then_zeros + STRING_INLINE_LENGTH - MIN(cell.length, STRING_INLINE_LENGTH);
    const uint64_t prefix = load_uint32(cell.data) & load_uint32(mask);
    const uint64_t rest = load_uint64(cell.data + 4) & load_uint64(mask + 4);
    const uint64_t is_long = -(uint64_t)(cell.length > STRING_INLINE_LENGTH);
    return (String){.words = {cell.length | prefix << 32,
                              (rest & ~is_long) | ((uintptr_t)cell.data & is_long)}};
}

/* The common cells of the common types. `type` has the given id. */
static ALWAYS_INLINE bool read_common(Text cell, TypeId id, const Type *type, void *values,
                                      uint32_t position)
{
    static const int32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    if (id == TYPE_STRING) {
        ((String *)values)[position] = view_of_cell(cell);
        return cell.length > 0;
    }
    if (id == TYPE_DATE) {
        CivilDate date;
        if (!read_iso_date(cell, &date)) return false;
        ((int32_t *)values)[position] = days_of_date(date);
        return true;
    }
    ShortNumber number;
    if (id == TYPE_VOID || !read_short_number(cell, &number)) return false;
    const int64_t value = (int64_t)digits_value(number.digits);
    if (id == TYPE_DOUBLE) {
        /* Both are exact, so the quotient is the nearest double. */
        ((double *)values)[position] = (double)value / powers[number.scale];
        return true;
    }
    if (id == TYPE_DECIMAL) {
        const uint32_t missing = type->scale - number.scale;
        const size_t digit_count = cell.length - (number.scale > 0) + missing;
        if (missing >= COUNT_OF(powers) || digit_count > type->precision) return false;
        ((int64_t *)values)[position] = value * powers[missing];
        return true;
    }
    if (id == TYPE_INT) ((int32_t *)values)[position] = (int32_t)value;
    if (id == TYPE_BIGINT) ((int64_t *)values)[position] = value;
    return number.scale == 0;
}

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
    if (type->id == TYPE_STRING) return decode_as(&decoding, TYPE_STRING, error);
    if (type->id == TYPE_INT) return decode_as(&decoding, TYPE_INT, error);
    if (type->id == TYPE_BIGINT) return decode_as(&decoding, TYPE_BIGINT, error);
    if (type->id == TYPE_DOUBLE) return decode_as(&decoding, TYPE_DOUBLE, error);
    if (type->id == TYPE_DECIMAL && type->storage == STORAGE_INT64) {
        return decode_as(&decoding, TYPE_DECIMAL, error);
    }
    if (type->id == TYPE_DATE && !has_patterns(rows)) return decode_as(&decoding, TYPE_DATE, error);
    return decode_as(&decoding, TYPE_VOID, error);
}
