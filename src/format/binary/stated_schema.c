#include "format/binary/stated_schema.h"

#include "format/text/options.h"

static Status merge_types(const Type *left, const Type *right, const char *name, Arena *arena,
                          const Type **out, Error *error);

static Status merge_fields(const Type *left, const Type *right, Arena *arena, const Type **out,
                           Error *error)
{
    Field *fields = ARENA_ARRAY(arena, Field, left->field_count + right->field_count, error);
    NEED(fields);
    uint32_t count = left->field_count;
    for (uint32_t i = 0; i < count; i++) {
        fields[i] = left->fields[i];
    }
    for (uint32_t i = 0; i < right->field_count; i++) {
        const Field *field = &right->fields[i];
        const int32_t twin =
            left->id == TYPE_STRUCT ? type_find_field(left, field->name) : (int32_t)i;
        if (twin < 0) {
            fields[count++] = *field;
        } else {
            TRY(merge_types(fields[twin].type, field->type, field->name, arena, &fields[twin].type,
                            error));
        }
    }
    NEED(*out = type_nested(left->id, fields, count, arena, error));
    return STATUS_OK;
}

/* As in Spark: fields are united, and decimals of one scale take the greater precision. */
static Status merge_types(const Type *left, const Type *right, const char *name, Arena *arena,
                          const Type **out, Error *error)
{
    if (left->id != right->id || left->scale != right->scale) {
        return FAIL(error, ERROR_CANNOT_MERGE_SCHEMAS, "`%s` is %s here, but %s in earlier files",
                    name, type_name(right).text, type_name(left).text);
    }
    if (type_is_nested(left)) return merge_fields(left, right, arena, out, error);
    *out = left->precision >= right->precision ? left : right;
    return STATUS_OK;
}

/* Adds a file to the layout. All of it stays in `scratch`, but for a schema that is news. */
static Status inspect_file(Runtime *runtime, DescribeFile describe, const FileInfo *info,
                           bool is_declared, Arena *arena, Arena *scratch, Layout *layout,
                           Error *error)
{
    Layout file = {0};
    TRY(describe(runtime, info, scratch, &file, error));
    layout->estimated_rows += file.estimated_rows;
    if (is_declared || (layout->schema && type_equal(layout->schema, file.schema))) {
        return STATUS_OK;
    }
    const Type *lasting = type_copy(file.schema, arena, error);
    NEED(lasting);
    if (!layout->schema) {
        layout->schema = lasting;
    } else if (merge_fields(layout->schema, lasting, arena, &layout->schema, error) != STATUS_OK) {
        error_prefix(error, "cannot merge the schema of %s", info->path);
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

enum { EXPECTED_FILES = 64 };

static Status expect_files(Store *store, const FileList *files, uint32_t first, Arena *arena,
                           Error *error)
{
    arena_reset(arena);
    for (uint32_t i = first; i < MIN(first + EXPECTED_FILES, files->count); i++) {
        TRY(store_expect(store, &files->items[i], arena, error));
    }
    return STATUS_OK;
}

Status inspect_stated_schemas(Runtime *runtime, const char *format_name, DescribeFile describe,
                              const FileList *files, const Properties *options,
                              const Type *declared, Arena *arena, Layout *out, Error *error)
{
    Choice merges = CHOICE_UNSET;
    TRY(options_read(format_name, options, (Option[]){{"mergeSchema", .choice = &merges}, {0}},
                     error));
    *out = (Layout){.schema = declared};
    if (files->count == 0 && !declared) {
        return FAIL(error, ERROR_UNABLE_TO_INFER_SCHEMA, "there is no %s file to read",
                    format_name);
    }
    Arena *expecting = arena_child(arena, error);
    NEED(expecting);
    double inspected_size = 0;
    double total_size = 0;
    for (uint32_t i = 0; i < files->count; i++) {
        total_size += (double)files->items[i].size;
        if (i > 0 && (declared || merges == CHOICE_NO)) continue;
        inspected_size += (double)files->items[i].size;
        TRY(runtime_check_canceled(runtime, error));
        if (i % EXPECTED_FILES == 0 && !declared && merges != CHOICE_NO)
            TRY(expect_files(runtime->store, files, i, expecting, error));
        Arena scratch = {.memory = runtime->memory};
        const Status status = inspect_file(runtime, describe, &files->items[i], declared != NULL,
                                           arena, &scratch, out, error);
        arena_release(&scratch);
        TRY(status);
    }
    arena_release(expecting);
    if (inspected_size > 0) {
        const double estimate = (double)out->estimated_rows * (total_size / inspected_size);
        out->estimated_rows = (uint64_t)MIN(estimate, (double)INT64_MAX);
    }
    return STATUS_OK;
}

int32_t stored_field_position(const Type *stored, const char *name, uint32_t guess)
{
    for (uint32_t i = 0; i < stored->field_count; i++) {
        const uint32_t position = (guess + i) % stored->field_count;
        if (strcmp(stored->fields[position].name, name) == 0) return (int32_t)position;
    }
    return type_find_field(stored, name);
}

const Type *type_meant_by_spark(const Type *stored, Text note, Arena *arena, Error *error)
{
    static const char *const units[] = {"year", "month", "day", "hour", "minute", "second"};
    if (stored->id == TYPE_BIGINT && text_is(note, "timestamp_ntz")) {
        return type_of(TYPE_TIMESTAMP_NTZ);
    }
    if (stored->id != TYPE_INT && stored->id != TYPE_BIGINT) return stored;
    if (!text_starts_with(note, "interval ")) return stored;
    note = text_slice(note, strlen("interval "), note.length);
    const IntervalUnit least = stored->id == TYPE_INT ? UNIT_MONTH : UNIT_SECOND;
    for (IntervalUnit first = stored->id == TYPE_INT ? UNIT_YEAR : UNIT_DAY; first <= least;
         first++) {
        for (IntervalUnit last = first; last <= least; last++) {
            if (text_starts_with(note, units[first]) && text_ends_with(note, units[last])) {
                return type_interval(first, last, arena, error);
            }
        }
    }
    return stored;
}

const char *union_member_name(uint32_t position, Arena *arena, Error *error)
{
    return arena_printf(arena, error, "member%u", position);
}
