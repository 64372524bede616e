/* import_schema.c: an ArrowSchema as types and layouts. */
#include "base/calendar.h"
#include "base/integers.h"
#include "format/arrow/export.h"
#include "format/arrow/import.h"

#include <stdlib.h>

typedef struct {
    const char *format; /* With a colon at its end, parameters follow. */
    TypeId type;
    ArrowLayout layout;
    uint32_t width;
    int64_t multiplier, divisor; /* 0 stands for 1. */
} ArrowFormat;

static const ArrowFormat formats[] = {
    {"n", TYPE_VOID, ARROW_NULLS},
    {"b", TYPE_BOOLEAN, ARROW_BITS},
    {"c", TYPE_TINYINT, ARROW_PLAIN, 1},
    {"s", TYPE_SMALLINT, ARROW_PLAIN, 2},
    {"i", TYPE_INT, ARROW_PLAIN, 4},
    {"l", TYPE_BIGINT, ARROW_PLAIN, 8},
    {"C", TYPE_SMALLINT, ARROW_UNSIGNED, 1},
    {"S", TYPE_INT, ARROW_UNSIGNED, 2},
    {"I", TYPE_BIGINT, ARROW_UNSIGNED, 4},
    {"L", TYPE_DECIMAL, ARROW_UNSIGNED, 8},
    {"e", TYPE_FLOAT, ARROW_HALF_FLOATS, 2},
    {"f", TYPE_FLOAT, ARROW_PLAIN, 4},
    {"g", TYPE_DOUBLE, ARROW_PLAIN, 8},
    {"d:", TYPE_DECIMAL, ARROW_SIGNED, 16},
    {"z", TYPE_BINARY, ARROW_STRINGS, 4},
    {"Z", TYPE_BINARY, ARROW_STRINGS, 8},
    {"vz", TYPE_BINARY, ARROW_STRING_VIEWS},
    {"w:", TYPE_BINARY, ARROW_FIXED_STRINGS},
    {"u", TYPE_STRING, ARROW_STRINGS, 4},
    {"U", TYPE_STRING, ARROW_STRINGS, 8},
    {"vu", TYPE_STRING, ARROW_STRING_VIEWS},
    {"tdD", TYPE_DATE, ARROW_PLAIN, 4},
    {"tdm", TYPE_DATE, ARROW_SIGNED, 8, .divisor = MICROS_PER_DAY / 1000},
    {"tss:", TYPE_TIMESTAMP, ARROW_SIGNED, 8, MICROS_PER_SECOND},
    {"tsm:", TYPE_TIMESTAMP, ARROW_SIGNED, 8, 1000},
    {"tsu:", TYPE_TIMESTAMP, ARROW_PLAIN, 8},
    {"tsn:", TYPE_TIMESTAMP, ARROW_SIGNED, 8, .divisor = 1000},
    {"tDs", TYPE_INTERVAL_DAY_TIME, ARROW_SIGNED, 8, MICROS_PER_SECOND},
    {"tDm", TYPE_INTERVAL_DAY_TIME, ARROW_SIGNED, 8, 1000},
    {"tDu", TYPE_INTERVAL_DAY_TIME, ARROW_PLAIN, 8},
    {"tDn", TYPE_INTERVAL_DAY_TIME, ARROW_SIGNED, 8, .divisor = 1000},
    {"tiM", TYPE_INTERVAL_YEAR_MONTH, ARROW_PLAIN, 4},
    {"tin", TYPE_INTERVAL_CALENDAR, ARROW_CALENDAR_INTERVALS, 16},
    {"+l", TYPE_ARRAY, ARROW_LISTS, 4},
    {"+L", TYPE_ARRAY, ARROW_LISTS, 8},
    {"+vl", TYPE_ARRAY, ARROW_LIST_VIEWS, 4},
    {"+vL", TYPE_ARRAY, ARROW_LIST_VIEWS, 8},
    {"+w:", TYPE_ARRAY, ARROW_FIXED_LISTS},
    {"+m", TYPE_MAP, ARROW_LISTS, 4},
    {"+s", TYPE_STRUCT, ARROW_STRUCTS},
    {"+r", TYPE_VOID, ARROW_RUNS},
};

typedef struct {
    Arena *arena;
    Error *error;
    const char *column; /* The outermost one around what is being read, for messages. */
    int depth;
} Importer;

static Status refuse(const Importer *importer, const char *what, const struct ArrowSchema *schema)
{
    error_set(importer->error, ERROR_UNSUPPORTED_DATATYPE,
              "`%s` has %s (Arrow's format '%s'), which is not supported", importer->column, what,
              schema->format);
    error_hint(importer->error, "Convert that column, or leave it out.");
    return STATUS_FAILED;
}

static const ArrowFormat *find_format(const char *format)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *known = formats[i].format;
        if (strchr(known, ':') ? text_starts_with(text_of(format), known) : !strcmp(format, known))
            return &formats[i];
    }
    return NULL;
}

static Text next_metadata_text(const char **cursor)
{
    const Text text = {*cursor + sizeof(int32_t), load_uint32(*cursor)};
    *cursor = text.data + text.length;
    return text;
}

static bool has_metadata(const struct ArrowSchema *schema, const char *key, const char *value)
{
    if (!schema->metadata) return false;
    const char *cursor = schema->metadata + sizeof(int32_t);
    for (uint32_t left = load_uint32(schema->metadata); left > 0; left--) {
        const bool is_key = text_is(next_metadata_text(&cursor), key);
        if (text_is(next_metadata_text(&cursor), value) && is_key) return true;
    }
    return false;
}

static bool is_variant(const struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (has_metadata(schema->children[i], SPARK_VARIANT_KEY, "true")) return true;
    }
    return has_metadata(schema, ARROW_EXTENSION_KEY, ARROW_VARIANT_NAME);
}

static Status make_variant(const Importer *importer, const struct ArrowSchema *schema,
                           ArrowColumn *column)
{
    ArrowColumn *parts = column->children;
    column->type = type_of(TYPE_VARIANT);
    if (column->child_count != VARIANT_FIELD_COUNT)
        return refuse(importer, "a shredded variant", schema);
    if (strcmp(parts[VARIANT_VALUE].name, "metadata") == 0) {
        const ArrowColumn metadata = parts[VARIANT_VALUE];
        parts[VARIANT_VALUE] = parts[VARIANT_METADATA];
        parts[VARIANT_METADATA] = metadata;
    }
    const bool is_plain = strcmp(parts[VARIANT_VALUE].name, "value") == 0 &&
                          parts[0].type->id == TYPE_BINARY && parts[1].type->id == TYPE_BINARY;
    return is_plain ? STATUS_OK : refuse(importer, "a shredded variant", schema);
}

static Status make_struct(const Importer *importer, ArrowColumn *column)
{
    Field *fields = ARENA_NEW(importer->arena, Field, column->child_count, importer->error);
    NEED(fields);
    for (uint32_t i = 0; i < column->child_count; i++) {
        fields[i] = (Field){column->children[i].name, column->children[i].type};
    }
    NEED(column->type = type_nested(TYPE_STRUCT, fields, column->child_count, importer->arena,
                                    importer->error));
    return STATUS_OK;
}

/* `d:precision,scale[,bits]`; or an unsigned BIGINT, which has no parameters. */
static Status make_decimal(const Importer *importer, const struct ArrowSchema *schema,
                           const char *parameters, ArrowColumn *column)
{
    long numbers[] = {20, 0, 8L * column->width};
    for (size_t i = 0; i < COUNT_OF(numbers) && *parameters; i++) {
        char *end;
        numbers[i] = strtol(parameters, &end, 10);
        parameters = end + (*end == ',');
    }
    const long precision = numbers[0], scale = numbers[1];
    if (precision < 1 || precision > DECIMAL_MAX_PRECISION || scale < 0 || scale > precision)
        return refuse(importer, "a decimal of more than 38 digits, or a scale beyond them", schema);
    column->width = (uint32_t)numbers[2] / 8;
    NEED(column->type = type_decimal((int)precision, (int)scale, importer->arena, importer->error));
    return STATUS_OK;
}

static Status make_list(const Importer *importer, TypeId id, ArrowColumn *column)
{
    const Type *inner = column->children[0].type;
    NEED(column->type = id == TYPE_ARRAY ? type_array(inner, importer->arena, importer->error)
                                         : type_map(inner->fields[0].type, inner->fields[1].type,
                                                    importer->arena, importer->error));
    return STATUS_OK;
}

static Status import_column(Importer importer, const struct ArrowSchema *schema, ArrowColumn *out);

static Status import_children(Importer importer, struct ArrowSchema *const *schemas, int64_t count,
                              ArrowColumn *column)
{
    if (++importer.depth > TYPE_MAX_DEPTH) {
        return FAIL(importer.error, ERROR_LIMIT_EXCEEDED, "`%s` nests more than %d levels deep",
                    importer.column, TYPE_MAX_DEPTH);
    }
    column->child_count = (uint32_t)count;
    NEED(column->children = ARENA_NEW(importer.arena, ArrowColumn, count, importer.error));
    for (uint32_t i = 0; i < column->child_count; i++) {
        if (importer.depth == 1) importer.column = schemas[i]->name ? schemas[i]->name : "";
        TRY(import_column(importer, schemas[i], &column->children[i]));
        column->children[i].position = i;
    }
    return STATUS_OK;
}

static Status import_dictionary(Importer importer, const struct ArrowSchema *schema,
                                ArrowColumn *column)
{
    struct ArrowSchema indices = {schema->format};
    TRY(import_children(importer, (struct ArrowSchema *[]){&indices, schema->dictionary}, 2,
                        column));
    column->layout = ARROW_DICTIONARY;
    column->type = column->children[1].type;
    return STATUS_OK;
}

static Status import_column(Importer importer, const struct ArrowSchema *schema, ArrowColumn *out)
{
    NEED(out->name =
             arena_text(importer.arena, text_of(schema->name ? schema->name : ""), importer.error));
    if (schema->dictionary) return import_dictionary(importer, schema, out);
    const ArrowFormat *format = find_format(schema->format);
    if (!format) {
        const bool is_time = text_starts_with(text_of(schema->format), "tt");
        return refuse(&importer, is_time ? "a time of day" : "a type that Delta lacks", schema);
    }
    *out =
        (ArrowColumn){out->name, .layout = format->layout, .width = format->width,
                      .multiplier = MAX(format->multiplier, 1), .divisor = MAX(format->divisor, 1)};
    TRY(import_children(importer, schema->children, schema->n_children, out));

    const char *parameters = schema->format + strlen(format->format);
    if (format->layout == ARROW_FIXED_STRINGS || format->layout == ARROW_FIXED_LISTS)
        out->width = (uint32_t)strtol(parameters, NULL, 10);
    switch (format->type) {
    case TYPE_DECIMAL:
        return make_decimal(&importer, schema, parameters, out);
    case TYPE_ARRAY:
    case TYPE_MAP:
        return make_list(&importer, format->type, out);
    case TYPE_STRUCT:
        return importer.depth && is_variant(schema) ? make_variant(&importer, schema, out)
                                                    : make_struct(&importer, out);
    case TYPE_TIMESTAMP:
        out->type = type_of(*parameters ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_NTZ);
        return STATUS_OK;
    default:
        out->type = format->layout == ARROW_RUNS ? out->children[1].type : type_of(format->type);
        return STATUS_OK;
    }
}

const ArrowColumn *arrow_import_schema(const struct ArrowSchema *schema, Arena *arena, Error *error)
{
    if (strcmp(schema->format, "+s") != 0) {
        error_set(error, ERROR_UNSUPPORTED_DATATYPE,
                  "this Arrow stream is a single column, but rows are needed");
        return NULL;
    }
    ArrowColumn *column = ARENA_NEW(arena, ArrowColumn, 1, error);
    if (column) TRY_OR_NULL(import_column((Importer){arena, error, ""}, schema, column));
    return column;
}
