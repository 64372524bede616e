/* statistics_read.c: bounds from the log. Statistics that a checkpoint keeps as a struct are first
 * spelled as JSON, for the one column that is asked for, so all pass through the same guards. */
#include "delta/statistics.h"

#include "column/value_text.h"
#include "delta/checkpoint.h"
#include "delta/partitions.h"
#include "delta/type_widening.h"

#include <inttypes.h>
#include <math.h>

enum { FILES_PER_TASK = 4096 };

typedef enum { MINIMUM, MAXIMUM, NULL_COUNT, STATISTIC_COUNT } Statistic;

static const char *const statistic_keys[] = {"minValues", "maxValues", "nullCount"};

typedef struct {
    Runtime *runtime;
    const Metadata *metadata;
    const FileActionList *files;
} FileZones;

/* The type of a statistic for `type`: for the field that `path` leads to, or with no steps, for
 * all. `*out` is NULL if there is none. */
static Status statistic_type(const Type *type, ColumnPath path, Statistic statistic, Arena *arena,
                             const Type **out, Error *error)
{
    if (type->id != TYPE_STRUCT) {
        *out = statistic == NULL_COUNT ? type_of(TYPE_BIGINT) : type_has_bounds(type) ? type : NULL;
        return STATUS_OK;
    }
    const ColumnPath rest = path.depth ? (ColumnPath){path.steps + 1, path.depth - 1} : path;
    FieldList fields = {0};
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (path.depth && i != path.steps[0]) continue;
        Field field = {field_stored_name(&type->fields[i])};
        TRY(statistic_type(type->fields[i].type, rest, statistic, arena, &field.type, error));
        if (field.type) TRY(LIST_APPEND(arena, error, &fields, field));
    }
    *out = NULL;
    if (fields.count)
        NEED(*out = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    return STATUS_OK;
}

const Type *parsed_stats_type(const Type *schema, ColumnPath path, Arena *arena, Error *error)
{
    Field *fields = ARENA_NEW(arena, Field, STATISTIC_COUNT + 2, error);
    if (!fields) return NULL;
    uint32_t count = 0;
    fields[count++] = (Field){"numRecords", type_of(TYPE_BIGINT)};
    for (Statistic statistic = 0; statistic < STATISTIC_COUNT; statistic++) {
        fields[count].name = statistic_keys[statistic];
        TRY_OR_NULL(statistic_type(schema, path, statistic, arena, &fields[count].type, error));
        count += fields[count].type != NULL;
    }
    fields[count++] = (Field){"tightBounds", type_of(TYPE_BOOLEAN)};
    return type_nested(TYPE_STRUCT, fields, count, arena, error);
}

static const Text *spell_statistics(const FileZones *source, ColumnPath path, Arena *arena,
                                    Error *error)
{
    const FileActionList *files = source->files;
    Text *stats = ARENA_ARRAY(arena, Text, files->count, error);
    if (!stats) return NULL;
    bool any_parsed = false;
    for (uint32_t i = 0; i < files->count; i++) {
        stats[i] = files->items[i]->stats;
        any_parsed |= files->items[i]->stats_part != NULL;
    }
    if (!any_parsed) return stats;
    const Type *type = parsed_stats_type(source->metadata->schema, path, arena, error);
    if (!type) return NULL;
    /* The checkpoint may be gone by now, or keep a column in another type. */
    if (checkpoint_read_stats(source->runtime, files, type, arena, stats, error) != STATUS_OK &&
        !error_is_in_file(error)) {
        return NULL;
    }
    for (uint32_t i = 0; i < files->count; i++) {
        if (stats[i].data || !files->items[i]->stats_part) continue;
        const char *count = arena_printf(arena, error, "{\"numRecords\":%" PRId64 "}",
                                         files->items[i]->record_count);
        if (!count) return NULL;
        stats[i] = text_of(count);
    }
    return stats;
}

const Text *statistics_as_json(Runtime *runtime, const Metadata *metadata,
                               const FileActionList *files, Arena *arena, Error *error)
{
    return spell_statistics(&(FileZones){runtime, metadata, files}, (ColumnPath){0}, arena, error);
}

/* The bounds of one column in the making. */
typedef struct {
    const FileActionList *files;
    const Text *stats;
    const Text *names; /* Of the fields on the way to the column. */
    uint32_t depth;
    bool only_exact;
    bool was_float;
    Vector *results[STATISTIC_COUNT];
    Arena **arenas; /* One per task. */
} ColumnRead;

/* What one file's JSON says; a NULL `data` where it says nothing. */
typedef struct {
    Text values[STATISTIC_COUNT];
    bool is_wide;
} Found;

/* Moves over one value, and takes what lies at the end of the column's path inside it. */
static Status find_value(JsonCursor *cursor, const ColumnRead *read, uint32_t level, Arena *arena,
                         Text *out, Error *error)
{
    JsonKind kind;
    TRY(json_peek(cursor, &kind, error));
    if (level == read->depth && kind != JSON_NULL && kind < JSON_ARRAY) {
        return json_read_text(cursor, arena, out, error);
    }
    if (level == read->depth || kind != JSON_OBJECT) return json_skip(cursor, NULL, error);
    TRY(json_enter(cursor, JSON_OBJECT, error));
    for (;;) {
        Text key;
        bool found;
        TRY(json_next_member(cursor, arena, &key, &found, error));
        if (!found) return STATUS_OK;
        TRY(text_equal(key, read->names[level])
                ? find_value(cursor, read, level + 1, arena, out, error)
                : json_skip(cursor, NULL, error));
    }
}

static Status find_values(Text json, const ColumnRead *read, Arena *arena, Found *out, Error *error)
{
    JsonCursor cursor = json_cursor(json);
    cursor.allows_non_finite = true;
    TRY(json_enter(&cursor, JSON_OBJECT, error));
    for (;;) {
        Text key, value;
        bool found;
        TRY(json_next_member(&cursor, arena, &key, &found, error));
        if (!found) return STATUS_OK;
        Statistic statistic = 0;
        while (statistic < STATISTIC_COUNT && !text_is(key, statistic_keys[statistic])) {
            statistic++;
        }
        if (statistic < STATISTIC_COUNT) {
            TRY(find_value(&cursor, read, 0, arena, &out->values[statistic], error));
        } else {
            TRY(json_skip(&cursor, &value, error));
            out->is_wide |= text_is(key, "tightBounds") && text_is(value, "false");
        }
    }
}

static void store_value(Vector *vector, uint32_t row, Text text)
{
    void *value = (char *)vector->values + row * type_width(vector->type);
    vector->nulls[row] = !text.data || !parse_value(text, vector->type, NULL, value);
}

/* Moves an integer bound outward. It becomes unknown if it leaves 64 bits. */
static void widen(Vector *bound, uint32_t row, Int128 step)
{
    const Int128 value = vector_integer(bound, row) + step;
    vector_set_integer(bound, row, value);
    bound->nulls[row] |= vector_integer(bound, row) != value;
}

/* Covers a few roundings to 53 bits, and is 0 where those cannot have changed the value. */
static Int128 rounding_error(const Vector *bound, uint32_t row)
{
    const Int128 value = vector_integer(bound, row);
    return (value < 0 ? -value : value) >> 48;
}

/* A maximum may be a bare prefix, or end in U+FFFD, which older Spark took for the greatest
 * character. No byte of UTF-8 is as great as 0xFF. */
static Status widen_string(Vector *maximum, uint32_t row, Arena *arena, Error *error)
{
    Text text = vector_text(maximum, row);
    if (text_ends_with(text, "\xEF\xBF\xBD")) text.length -= 3;
    char *bytes = arena_text(arena, text, error);
    NEED(bytes);
    bytes[text.length] = (char)0xFF;
    ((String *)maximum->values)[row] = string_view(bytes, text.length + 1);
    return STATUS_OK;
}

/* The digits that stood for a FLOAT lie near its value, but read as a DOUBLE they are another. */
static void widen_to_floats(Vector *minimum, Vector *maximum, uint32_t row)
{
    double *least = (double *)minimum->values + row, *greatest = (double *)maximum->values + row;
    *least = nextafterf((float)*least, -INFINITY);
    *greatest = nextafterf((float)*greatest, INFINITY);
}

static Status make_bounds_safe(Vector *minimum, Vector *maximum, uint32_t row, bool is_own,
                               Arena *arena, Error *error)
{
    const Type *type = minimum->type;
    /* Every writer cuts timestamps down to milliseconds. */
    if (type_is_timestamp(type)) widen(maximum, row, 1000);
    if (is_own) return STATUS_OK;

    if (type_is_floating(type)) {
        /* Many writers take their bounds from Parquet footers, which leave NaN out. */
        minimum->nulls[row] |= isnan(vector_double(minimum, row)) != 0;
        maximum->nulls[row] = true;
    } else if (type->id == TYPE_DECIMAL) {
        widen(minimum, row, -rounding_error(minimum, row));
        widen(maximum, row, rounding_error(maximum, row));
    } else if (type->id == TYPE_STRING && !maximum->nulls[row]) {
        return widen_string(maximum, row, arena, error);
    }
    return STATUS_OK;
}

static Status read_file(const ColumnRead *read, uint32_t row, Arena *arena, Error *error)
{
    const FileAction *file = read->files->items[row];
    Found found = {0};
    if (!read->stats[row].data) return STATUS_OK;
    if (find_values(read->stats[row], read, arena, &found, error) != STATUS_OK) {
        return error_is_in_file(error) ? STATUS_OK : STATUS_FAILED;
    }
    const bool is_wide = found.is_wide || file->deletion_vector;
    const bool is_own = text_ends_with(file->path, OWN_FILE_SUFFIX);

    Vector *null_count = read->results[NULL_COUNT];
    store_value(null_count, row, found.values[NULL_COUNT]);
    const Int128 nulls = vector_integer(null_count, row);
    null_count->nulls[row] |= nulls < 0 || (is_wide && nulls != 0 && nulls != file->record_count);
    /* Other writers have logged 0 for a column that the file lacks, and which so is all NULL. The
     * file's own footer still lets IS NULL skip its rows. */
    null_count->nulls[row] |= nulls == 0 && !is_own;

    Vector *minimum = read->results[MINIMUM], *maximum = read->results[MAXIMUM];
    if (!minimum || (is_wide && read->only_exact)) return STATUS_OK;
    store_value(minimum, row, found.values[MINIMUM]);
    store_value(maximum, row, found.values[MAXIMUM]);
    if (read->was_float) widen_to_floats(minimum, maximum, row);
    return make_bounds_safe(minimum, maximum, row, is_own, arena, error);
}

static Status read_files_task(void *context, size_t index, Error *error)
{
    const ColumnRead *read = context;
    const size_t end = MIN((index + 1) * FILES_PER_TASK, read->files->count);
    for (size_t row = index * FILES_PER_TASK; row < end; row++) {
        TRY(read_file(read, (uint32_t)row, read->arenas[index], error));
    }
    return STATUS_OK;
}

/* All NULL, over zeros. */
static Vector *create_unknown(const Type *type, uint32_t count, Arena *arena, Error *error)
{
    Vector *vector = vector_create(type, count, arena, error);
    if (!vector) return NULL;
    TRY_OR_NULL(vector_add_nulls(vector, arena, error));
    memset(vector->values, 0, count * type_width(type));
    memset(vector->nulls, 1, count);
    return vector;
}

/* Writers shorten strings and timestamps, and some round decimals. */
static bool type_has_exact_bounds(const Type *type)
{
    return type_is_integer(type) || type_is_floating(type) || type->id == TYPE_DATE;
}

static Status read_bounds(const FileZones *source, ColumnPath path, bool only_exact, Arena *arena,
                          Bounds *out, Error *error)
{
    const Type *type = source->metadata->schema;
    if (metadata_partition_position(source->metadata, path.steps[0]) >= 0) {
        return partition_column_read(source->runtime, &type->fields[path.steps[0]], source->files,
                                     arena, &out->value, error);
    }
    Text *names = ARENA_ARRAY(arena, Text, path.depth, error);
    NEED(names);
    bool was_float = false;
    for (uint32_t i = 0; i < path.depth; i++) {
        names[i] = text_of(field_stored_name(&type->fields[path.steps[i]]));
        was_float = field_was_float(&type->fields[path.steps[i]]);
        type = type->fields[path.steps[i]].type;
    }
    if (type->id == TYPE_STRUCT) return STATUS_OK;

    const uint32_t count = source->files->count;
    ColumnRead read = {source->files, .names = names, .depth = path.depth, .only_exact = only_exact,
                       .was_float = was_float};
    NEED(read.stats = spell_statistics(source, path, arena, error));
    NEED(read.results[NULL_COUNT] = create_unknown(type_of(TYPE_BIGINT), count, arena, error));
    if (type_has_bounds(type) && (!only_exact || (type_has_exact_bounds(type) && !was_float))) {
        NEED(read.results[MINIMUM] = create_unknown(type, count, arena, error));
        NEED(read.results[MAXIMUM] = create_unknown(type, count, arena, error));
    }
    const size_t task_count = ((size_t)count + FILES_PER_TASK - 1) / FILES_PER_TASK;
    NEED(read.arenas = ARENA_NEW(arena, Arena *, task_count, error));
    for (size_t i = 0; i < task_count; i++) {
        NEED(read.arenas[i] = arena_child(arena, error));
    }
    TRY(parallel_for(source->runtime->pool, task_count, read_files_task, &read, error));
    *out = (Bounds){NULL, read.results[MINIMUM], read.results[MAXIMUM], read.results[NULL_COUNT]};
    return STATUS_OK;
}

static Status safe_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                          Error *error)
{
    return read_bounds(zones->source, path, false, arena, out, error);
}

Status file_zones_exact_bounds(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                               Error *error)
{
    return read_bounds(zones->source, path, true, arena, out, error);
}

Status file_zones_create(Runtime *runtime, const Metadata *metadata, const FileActionList *files,
                         Arena *arena, Zones *out, Error *error)
{
    Vector *row_count = create_unknown(type_of(TYPE_BIGINT), files->count, arena, error);
    NEED(row_count);
    for (uint32_t i = 0; i < files->count; i++) {
        const int64_t count = files->items[i]->record_count;
        row_count->nulls[i] = count == ABSENT;
        ((int64_t *)row_count->values)[i] = MAX(count, 0);
    }
    const FileZones source = {runtime, metadata, files};
    *out = (Zones){files->count, row_count, safe_bounds};
    NEED(out->source = arena_copy(arena, &source, sizeof source, error));
    return STATUS_OK;
}
