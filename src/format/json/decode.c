/* decode.c: reads the records of a split into vectors.
 *
 * A window notes where each wanted member of each record stands; only the columns and rows that
 * are then asked for become values. */
#include "column/builder.h"
#include "column/quoting.h"
#include "format/json/members.h"
#include "format/json/records.h"
#include "format/json/to_variant.h"
#include "format/text/common_values.h"

#include <stdlib.h>

/* A wanted type, with an index of its names. */
typedef struct Target Target;

struct Target {
    const Field *field;
    const Type *declared; /* All of what the user declared here, of which it may be a part. */
    Shape names;
    Target *children;
};

typedef struct {
    const char *data; /* NULL where the record lacks the name. */
    uint32_t length;
    bool is_plain; /* See end_of_plain_value. */
} Member;

typedef struct {
    SplitReader reader;
    const TextDataFile *file;
    const TextInput *input;
    JsonJudge *judge; /* NULL unless the input is lenient, like `records`. */
    Target record;
    Blocks blocks;
    uint64_t limit;
    uint32_t most_rows;
    bool seeks_misfits; /* A column is wanted that tells of them. */
    JsonLead leads[MOST_LEADS];
    uint64_t visit_count;  /* Of records. */
    uint64_t *last_visits; /* For each field, the last that had it. */

    /* The window */
    Arena *scratch;
    uint32_t row_count;
    JsonRecord *records;
    Member *members; /* Column by column. */
    size_t
        stride; /* No power of two, at which the columns would share their places in the cache. */
    bool *is_suspect;       /* Whether a row has a member that is not wanted, or has not fitted. */
    const Vector **columns; /* Those that are decoded whole, to find such members. */
} JsonReader;

/* A window's notes stay within about this many entries, however wide the records are. */
enum { MOST_MEMBERS = 1 << 17 };

static int32_t find_exactly(const Type *type, Text name)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (text_is(name, type->fields[i].name)) return (int32_t)i;
    }
    return -1;
}

static Status prepare_target(Target *target, const Field *field, const Type *declared, Arena *arena,
                             Error *error)
{
    const Type *type = field->type;
    *target = (Target){field, declared};
    NEED(target->children = ARENA_NEW(arena, Target, type->field_count, error));
    for (uint32_t i = 0; i < type->field_count; i++) {
        const Text name = text_of(type->fields[i].name);
        uint32_t position;
        TRY(shape_add(&target->names, name, arena, &position, error));
        if (position != i) {
            return FAIL(error, ERROR_INVALID_OPTIONS, "the schema names `%s` twice", name.data);
        }
        const int32_t whole = declared ? find_exactly(declared, name) : -1;
        TRY(prepare_target(&target->children[i], &type->fields[i],
                           whole < 0 ? NULL : declared->fields[whole].type, arena, error));
    }
    return STATUS_OK;
}

/* The field that a name fills, or -1. It is most likely the one after that of the name before. In
 * a declared schema, a name that no field has exactly may differ from one in case. */
static int32_t find_field(const Target *target, Text key, uint32_t likely)
{
    const Shape *names = &target->names;
    if (likely < names->members.count && text_equal(names->members.items[likely]->name, key)) {
        return (int32_t)likely;
    }
    const int32_t exact = shape_find(names, key);
    if (exact >= 0 || !target->declared) return exact;
    for (uint32_t i = 0; i < names->members.count; i++) {
        if (!text_equal_folded(names->members.items[i]->name, key)) continue;
        return find_exactly(target->declared, key) < 0 ? (int32_t)i : -1;
    }
    return -1;
}

/* Values */

typedef struct {
    const ValueSyntax *values;
    const char *column;
    Arena *arena;
    VariantWriter *variants;
    bool *has_skipped; /* Set if a member has no field. May be NULL. */
} Decoding;

static Status decode_value(const Decoding *decoding, JsonCursor *cursor, const Target *target,
                           Builder *builder, Error *error);

/* Spark spells an array or an object that is read as a STRING without white space. */
static Status compact(Text *json, Arena *arena, Error *error)
{
    char *bytes = arena_allocate(arena, json->length, error);
    NEED(bytes);
    size_t length = 0;
    bool is_in_string = false;
    for (size_t i = 0; i < json->length; i++) {
        const char byte = json->data[i];
        if (is_in_string || (uint8_t)byte > ' ') bytes[length++] = byte;
        if (byte == '\\') bytes[length++] = json->data[++i];
        is_in_string ^= byte == '"';
    }
    *json = (Text){bytes, length};
    return STATUS_OK;
}

/* Decodes `*text` in its place. */
static Status read_base64(Text *text, Arena *arena, bool *is_valid, Error *error)
{
    char *bytes = arena_allocate(arena, text->length, error);
    NEED(bytes);
    size_t length;
    *is_valid = parse_base64(*text, bytes, &length);
    if (*is_valid) *text = (Text){bytes, length};
    return STATUS_OK;
}

/* Strings are read as any type, as by CAST. Other values are read only as their own kind. */
static bool may_read_as(JsonKind kind, const Type *type)
{
    if (type_is_nested(type)) return false;
    if (kind == JSON_STRING || type->id == TYPE_STRING) return true;
    if (kind == JSON_BOOLEAN) return type->id == TYPE_BOOLEAN;
    return kind == JSON_NUMBER && (type_is_numeric(type) || type->id == TYPE_TIMESTAMP);
}

static Status append_scalar(const Decoding *decoding, JsonKind kind, Text text, Builder *builder,
                            Error *error)
{
    const Type *type = builder->vector.type;
    bool is_valid = may_read_as(kind, type);
    if (is_valid && kind >= JSON_ARRAY) TRY(compact(&text, decoding->arena, error));
    if (is_valid && type->id == TYPE_BINARY) {
        TRY(read_base64(&text, decoding->arena, &is_valid, error));
    }
    Int128 value = 0;
    if (is_valid && kind == JSON_NUMBER && type->id == TYPE_TIMESTAMP) {
        /* As in Spark, a number is the seconds since 1970. */
        is_valid = parse_decimal(text, DECIMAL_INT64_PRECISION, 6, &value);
    } else if (is_valid) {
        is_valid = value_syntax_parse(decoding->values, text, type, &value);
    }
    if (is_valid) return builder_append_value(builder, &value, error);
    describe_bad_value(text, decoding->column, type, error);
    return STATUS_FAILED;
}

static int compare_keys(const void *left, const void *right, void *keys)
{
    return vector_compare_rows(keys, *(const uint32_t *)left, keys, *(const uint32_t *)right);
}

/* The keys of the map that is being built must all differ. */
static Status check_keys(Builder *map, Arena *arena, Error *error)
{
    Vector *keys = &map->children[0]->vector;
    const uint32_t count = keys->count - map->closed_elements;
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, count, error);
    NEED(order);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = map->closed_elements + i;
    }
    qsort_r(order, count, sizeof *order, compare_keys, keys);
    for (uint32_t i = 1; i < count; i++) {
        if (compare_keys(&order[i - 1], &order[i], keys) != 0) continue;
        Buffer *key = buffer_create(arena, error);
        NEED(key);
        format_value(keys, order[i], NULL, key);
        return json_fail_repeated(buffer_text(key), error);
    }
    return STATUS_OK;
}

static Status decode_list(const Decoding *decoding, JsonCursor *cursor, const Target *target,
                          Builder *builder, Error *error)
{
    const bool is_map = target->field->type->id == TYPE_MAP;
    for (;;) {
        Text key;
        bool found;
        TRY(is_map ? json_next_member(cursor, decoding->arena, &key, &found, error)
                   : json_next_element(cursor, &found, error));
        if (!found) break;
        if (is_map) TRY(append_scalar(decoding, JSON_STRING, key, builder->children[0], error));
        TRY(decode_value(decoding, cursor, &target->children[is_map], builder->children[is_map],
                         error));
    }
    if (is_map) TRY(check_keys(builder, decoding->arena, error));
    return builder_close_row(builder, error);
}

static Status decode_struct(const Decoding *decoding, JsonCursor *cursor, const Target *target,
                            Builder *builder, Error *error)
{
    const uint32_t row = builder->vector.count;
    for (uint32_t likely = 0;;) {
        Text key;
        bool found;
        TRY(json_next_member(cursor, decoding->arena, &key, &found, error));
        if (!found) break;
        const int32_t field = find_field(target, key, likely);
        if (field < 0) {
            if (decoding->has_skipped) *decoding->has_skipped = true;
            TRY(json_skip(cursor, NULL, error));
            continue;
        }
        if (builder->children[field]->vector.count > row) return json_fail_repeated(key, error);
        TRY(decode_value(decoding, cursor, &target->children[field], builder->children[field],
                         error));
        likely = (uint32_t)field + 1;
    }
    for (uint32_t i = 0; i < target->field->type->field_count; i++) {
        Builder *child = builder->children[i];
        if (child->vector.count == row) TRY(builder_append_null(child, error));
    }
    return builder_close_row(builder, error);
}

static Status decode_variant(const Decoding *decoding, JsonCursor *cursor, Builder *builder,
                             Error *error)
{
    const Json *json = json_read_tree(cursor, decoding->arena, error);
    NEED(json);
    return json_to_variant(json, decoding->variants, decoding->arena, builder, error);
}

static Status decode_value(const Decoding *decoding, JsonCursor *cursor, const Target *target,
                           Builder *builder, Error *error)
{
    const TypeId id = target->field->type->id;
    if (id == TYPE_VARIANT) return decode_variant(decoding, cursor, builder, error);
    JsonKind kind;
    TRY(json_peek(cursor, &kind, error));
    if (kind == JSON_ARRAY ? id == TYPE_ARRAY
                           : kind == JSON_OBJECT && (id == TYPE_MAP || id == TYPE_STRUCT)) {
        TRY(json_enter(cursor, kind, error));
        return (id == TYPE_STRUCT ? decode_struct : decode_list)(decoding, cursor, target, builder,
                                                                 error);
    }
    Text text;
    TRY(json_read_text(cursor, decoding->arena, &text, error));
    if (kind == JSON_NULL) return builder_append_null(builder, error);
    return append_scalar(decoding, kind, text, builder, error);
}

/* Verdicts */

struct JsonJudge {
    const TextInput *input;
    Field declared;
    Target record;
    Arena *trials; /* For values that are decoded only to see whether they can be. */
};

JsonJudge *json_judge_create(const TextInput *input, Arena *arena, Error *error)
{
    JsonJudge *judge = ARENA_NEW(arena, JsonJudge, 1, error);
    if (!judge || !(judge->trials = arena_child(arena, error))) return NULL;
    judge->input = input;
    judge->declared.type = input->declared;
    if (!input->declared) return judge;
    TRY_OR_NULL(prepare_target(&judge->record, &judge->declared, input->declared, arena, error));
    return judge;
}

typedef enum { FITS, FITS_IN_PART, DOES_NOT_FIT } Fit;

static Status try_value(const JsonJudge *judge, const Target *target, Text value, Fit *out,
                        Error *error)
{
    Arena *arena = judge->trials;
    const ArenaMark mark = arena_mark(arena);
    VariantWriter variants;
    TRY(variant_writer_create(arena, &variants, error));
    bool has_skipped = false;
    const Decoding decoding = {&judge->input->values, "", arena, &variants, &has_skipped};
    Builder *builder = builder_create(target->field->type, 1, arena, error);
    NEED(builder);
    JsonCursor cursor = json_record_cursor(value);
    const Status status = decode_value(&decoding, &cursor, target, builder, error);
    arena_rewind(arena, mark);
    *out = status != STATUS_OK ? DOES_NOT_FIT : has_skipped ? FITS_IN_PART : FITS;
    const bool is_about_value =
        status == STATUS_OK || error->error_class == ERROR_MALFORMED_RECORD_IN_PARSING;
    return is_about_value ? STATUS_OK : STATUS_FAILED;
}

static Status judge_record(const JsonJudge *judge, JsonRecord record, Verdict *verdict,
                           Error *error)
{
    verdict->record = record.text;
    verdict->is_malformed = record.is_broken;
    /* An inferred type holds all values. */
    if (record.is_broken || !judge->input->declared) return STATUS_OK;
    arena_reset(judge->trials);
    JsonCursor cursor = json_record_cursor(record.text);
    TRY(json_enter(&cursor, JSON_OBJECT, error));
    for (uint32_t likely = 0;; likely++) {
        Text key, value;
        bool found;
        TRY(json_next_member(&cursor, judge->trials, &key, &found, error));
        if (!found) return STATUS_OK;
        TRY(json_skip(&cursor, &value, error));
        const int32_t field = find_field(&judge->record, key, likely);
        Fit fit = FITS_IN_PART;
        if (field >= 0) TRY(try_value(judge, &judge->record.children[field], value, &fit, error));
        if (fit == FITS_IN_PART) verdict_rescue(verdict, key, value, true);
        if (fit == DOES_NOT_FIT) verdict_reject(verdict, key, value, true);
    }
}

Status json_sift_records(JsonJudge *judge, Blocks *blocks, uint64_t limit, uint32_t most,
                         JsonRecord *records, uint32_t *count, Tally *tally, Error *error)
{
    const ReadMode mode = judge->input->mode;
    uint32_t found;
    do {
        TRY(json_cut_records(blocks, limit, mode, most, json_check_record, NULL, records, &found,
                             error));
        *count = 0;
        for (uint32_t i = 0; i < found; i++) {
            Verdict verdict = {judge->input};
            TRY(judge_record(judge, records[i], &verdict, error));
            if (verdict.is_malformed) tally_malformed(tally, blocks, verdict.record.data);
            if (verdict.is_malformed && mode == MODE_DROPMALFORMED) continue;
            records[(*count)++] = records[i];
        }
    } while (found && *count == 0);
    tally->rows += *count;
    return STATUS_OK;
}

static Status judge_row(const SplitReader *reader, uint32_t row, Arena *scratch, Verdict *verdict,
                        Error *error)
{
    const JsonReader *self = (const JsonReader *)reader;
    if (!self->is_suspect[row] && !self->records[row].is_broken) return STATUS_OK;
    return judge_record(self->judge, self->records[row], verdict, error);
}

/* Windows */

static Status learn_lead(JsonReader *self, JsonLead *lead, uint32_t likely, JsonCursor *cursor,
                         Error *error)
{
    const JsonCursor before = *cursor;
    Text key;
    TRY(json_next_member(cursor, self->scratch, &key, &(bool){0}, error));
    int32_t field = find_field(&self->record, key, likely);
    if (field >= 0 && self->seeks_misfits &&
        input_is_fault_column(self->input, self->record.children[field].field))
        field = -1;
    lead_learn(lead, &before, cursor, self, field);
    return STATUS_OK;
}

/* The position stays in a register, and goes back into the cursor only for the general calls. */
static Status note_members(void *context, JsonCursor *cursor, uint32_t row, Error *error)
{
    JsonReader *self = context;
    Member *members = self->members + row;
    const uint64_t visit = ++self->visit_count;
    uint32_t noted = 0;
    bool has_others = false;
    TRY(json_enter(cursor, JSON_OBJECT, error));
    const char *position = cursor->position;
    for (uint32_t place = 0; *position != '}'; place += place < MOST_LEADS - 1) {
        JsonLead *lead = &self->leads[place];
        const char *start = lead_follow(lead, self, place == 0, position);
        if (!start) {
            cursor->position = position;
            cursor->at_first_item = place == 0;
            position += strspn(position, " \t\r\n");
            if (*position == '}') break;
            TRY(learn_lead(self, lead, noted, cursor, error));
            start = cursor->position;
        }
        const int32_t field = lead->field;
        if (field >= 0 && self->last_visits[field] == visit)
            return json_fail_repeated(self->record.names.members.items[field]->name, error);
        const bool is_plain = (position = end_of_plain_value(start));
        if (!is_plain) {
            Text source;
            cursor->position = start;
            TRY(json_skip(cursor, &source, error));
            start = source.data;
            position = cursor->position;
        }
        has_others |= field < 0;
        if (field < 0) continue;
        members[(size_t)field * self->stride] =
            (Member){start, (uint32_t)(position - start), is_plain};
        self->last_visits[field] = visit;
        noted++;
    }
    cursor->position = position + 1;
    cursor->depth--;
    self->is_suspect[row] = has_others;
    const uint32_t width = self->record.names.members.count;
    for (uint32_t i = 0; noted < width && i < width; i++) {
        if (self->last_visits[i] != visit) members[i * self->stride].data = NULL;
    }
    return STATUS_OK;
}

static Status read_window(JsonReader *self, Error *error)
{
    const ReadMode mode = self->input->mode;
    if (!self->judge) {
        return json_read_records(&self->blocks, self->limit, self->most_rows, note_members, self,
                                 &self->row_count, error);
    }
    if (mode != MODE_DROPMALFORMED) {
        return json_cut_records(&self->blocks, self->limit, mode, self->most_rows, note_members,
                                self, self->records, &self->row_count, error);
    }
    TRY(json_sift_records(self->judge, &self->blocks, self->limit, self->most_rows, self->records,
                          &self->row_count, &(Tally){0}, error));
    for (uint32_t row = 0; row < self->row_count; row++) {
        /* On to the end of the block, so that its padding follows. */
        JsonCursor cursor = json_record_cursor(self->records[row].text);
        cursor.end = self->blocks.bytes->data + self->blocks.bytes->length;
        if (note_members(self, &cursor, row, error) != STATUS_OK)
            return blocks_locate(&self->blocks, cursor.start, error);
    }
    return STATUS_OK;
}

static Status advance(SplitReader *reader, Arena *scratch, uint32_t *row_count, Error *error)
{
    JsonReader *self = (JsonReader *)reader;
    self->scratch = scratch;
    memset(self->columns, 0, self->file->wanted->field_count * sizeof(Vector *));
    TRY(read_window(self, error));
    *row_count = self->row_count;
    return STATUS_OK;
}

/* Columns */

typedef struct {
    JsonReader *reader;
    const Target *target;
    Decoding decoding;
    const Member *members;
    const uint32_t *rows;
    uint32_t count;
    Builder *builder;
} ColumnRead;

static Status append_any(const ColumnRead *read, uint32_t row, Error *error)
{
    JsonReader *self = read->reader;
    const Text member = {read->members[row].data, read->members[row].length};
    if (!member.data) return builder_append_null(read->builder, error);
    const bool may_misfit = self->judge && self->input->declared;
    const Type *type = read->target->field->type;
    const bool is_nested = type_is_nested(type) || type->id == TYPE_VARIANT;
    Fit fit = FITS;
    /* A nested value that failed halfway would leave parts behind. */
    if (may_misfit && is_nested) TRY(try_value(self->judge, read->target, member, &fit, error));
    JsonCursor cursor = json_record_cursor(member);
    if (fit != DOES_NOT_FIT &&
        decode_value(&read->decoding, &cursor, read->target, read->builder, error) != STATUS_OK) {
        if (!may_misfit || is_nested || error->error_class != ERROR_MALFORMED_RECORD_IN_PARSING)
            return blocks_locate(&self->blocks, cursor.position, error);
        fit = DOES_NOT_FIT;
    }
    self->is_suspect[row] |= fit != FITS;
    return fit == DOES_NOT_FIT ? builder_append_null(read->builder, error) : STATUS_OK;
}

/* The builder has room for all rows from the start. */
static ALWAYS_INLINE Status append_as(const ColumnRead *shared, TypeId id, Error *error)
{
    const ColumnRead read = *shared; /* A copy can stay in registers. */
    Vector *vector = &read.builder->vector;
    for (uint32_t i = 0; i < read.count; i++) {
        const uint32_t row = read.rows ? read.rows[i] : i;
        const Member member = read.members[row];
        if (member.data && member.is_plain) {
            const size_t quote = *member.data == '"';
            const Text text = {member.data + quote, member.length - 2 * quote};
            if (read_common(text, id, vector->type, vector->values, i)) continue;
        }
        vector->count = i;
        TRY(append_any(shared, row, error));
    }
    vector->count = read.count;
    return STATUS_OK;
}

static Status decode_column(JsonReader *self, uint32_t column, const uint32_t *rows, uint32_t count,
                            Arena *scratch, const Vector **out, Error *error)
{
    const Target *target = &self->record.children[column];
    VariantWriter variants;
    TRY(variant_writer_create(scratch, &variants, error));
    const ColumnRead read = {self,
                             target,
                             {&self->input->values, target->field->name, scratch, &variants},
                             self->members + column * self->stride,
                             rows,
                             count,
                             builder_create(target->field->type, count, scratch, error)};
    NEED(read.builder);
    *out = &read.builder->vector;
    switch (common_type(&self->input->values, target->field->type)) {
#define CASE(id)                                                                                   \
    case id:                                                                                       \
        return append_as(&read, id, error);
        COMMON_TYPES(CASE)
#undef CASE
    default:
        return append_as(&read, TYPE_VOID, error);
    }
}

/* So that every row with a value that does not fit is a suspect. */
static Status decode_whole_window(JsonReader *self, Error *error)
{
    for (uint32_t i = 0; i < self->file->wanted->field_count; i++) {
        if (self->columns[i] || input_is_fault_column(self->input, self->record.children[i].field))
            continue;
        TRY(decode_column(self, i, NULL, self->row_count, self->scratch, &self->columns[i], error));
    }
    return STATUS_OK;
}

static Status decode(SplitReader *reader, uint32_t column, const uint32_t *rows, uint32_t count,
                     Arena *scratch, const Vector **out, Error *error)
{
    JsonReader *self = (JsonReader *)reader;
    const Field *field = self->record.children[column].field;
    if (self->seeks_misfits) TRY(decode_whole_window(self, error));
    if (input_is_fault_column(self->input, field)) {
        return input_decode_faults(self->file, field, reader, judge_row, rows, count, scratch, out,
                                   error);
    }
    if (!self->columns[column])
        return decode_column(self, column, rows, count, scratch, out, error);
    NEED(*out = rows ? vector_select(self->columns[column], rows, count, scratch, error)
                     : self->columns[column]);
    return STATUS_OK;
}

Status json_read_split(const DataFile *data_file, uint32_t split, Arena *arena, SplitReader **out,
                       Error *error)
{
    const TextDataFile *file = (const TextDataFile *)data_file;
    JsonReader *self = ARENA_NEW(arena, JsonReader, 1, error);
    Field *record = self ? ARENA_NEW(arena, Field, 1, error) : NULL;
    NEED(record);
    self->reader = (SplitReader){advance, decode};
    self->file = file;
    self->input = (const TextInput *)file->survey;
    record->type = file->wanted;
    TRY(prepare_target(&self->record, record, self->input->declared, arena, error));

    const uint32_t width = file->wanted->field_count;
    self->most_rows = MIN(file->file->runtime->batch_rows, 1 + MOST_MEMBERS / (width + 1));
    self->stride = self->most_rows + 12;
    NEED(self->members = ARENA_ARRAY(arena, Member, width * self->stride, error));
    NEED(self->last_visits = ARENA_NEW(arena, uint64_t, width, error));
    NEED(self->is_suspect = ARENA_ARRAY(arena, bool, self->most_rows, error));
    NEED(self->columns = ARENA_ARRAY(arena, const Vector *, width, error));
    for (uint32_t i = 0; self->input->declared && i < width; i++) {
        self->seeks_misfits |= input_is_fault_column(self->input, &file->wanted->fields[i]);
    }
    if (input_is_lenient(self->input)) {
        NEED(self->judge = json_judge_create(self->input, arena, error));
        NEED(self->records = ARENA_ARRAY(arena, JsonRecord, self->most_rows, error));
    }
    *out = &self->reader;
    return survey_open_split(file, split, arena, &self->blocks, &self->limit, error);
}
