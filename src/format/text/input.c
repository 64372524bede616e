#include "format/text/input.h"

#include "column/builder.h"
#include "format/json/json.h"

#include <inttypes.h>

#define CORRUPT_COLUMN "_corrupt_record"
#define RESCUED_COLUMN "_rescued_data"

/* Options */

static Status choose_mode(TextInput *input, const char *mode, Error *error)
{
    static const char *const names[] = {"FAILFAST", "PERMISSIVE", "DROPMALFORMED"};
    if (!mode) {
        /* Whoever asks for a column of faults wants to see them there. */
        if (input->corrupt_name || input->rescued_name) input->mode = MODE_PERMISSIVE;
        return STATUS_OK;
    }
    for (input->mode = 0; input->mode < COUNT_OF(names); input->mode++) {
        if (name_equal(mode, names[input->mode])) return STATUS_OK;
    }
    return FAIL(error, ERROR_INVALID_OPTIONS,
                "the option `mode` takes FAILFAST, PERMISSIVE or DROPMALFORMED, not '%s'", mode);
}

/* A declared schema may hold the columns for faults, under the options' names or the usual ones. */
static Status take_declared(TextInput *input, const Type *declared, Arena *arena, Error *error)
{
    FieldList fields = {0};
    for (uint32_t i = 0; i < declared->field_count; i++) {
        const Field *field = &declared->fields[i];
        if (name_equal(field->name, input->corrupt_name ? input->corrupt_name : CORRUPT_COLUMN)) {
            input->corrupt_name = field->name;
        } else if (input->rescued_name && name_equal(field->name, input->rescued_name)) {
            input->rescued_name = field->name;
        } else {
            TRY(LIST_APPEND(arena, error, &fields, *field));
            continue;
        }
        if (field->type->id == TYPE_STRING) continue;
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "the column `%s` receives bad records, so it must be a STRING", field->name);
    }
    NEED(input->declared = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    input->schema = input->declared;
    return STATUS_OK;
}

Status input_begin(TextInput *input, const char *format_name, const Option *own,
                   const Properties *given, const Type *declared, Runtime *runtime, Arena *arena,
                   Error *error)
{
    const char *mode = NULL;
    const Option shared[] = {
        {"mode", .text = &mode},
        {"columnNameOfCorruptRecord", .text = &input->corrupt_name},
        {"rescuedDataColumn", .text = &input->rescued_name},
        {"inferColumnTypes", .choice = &input->infers_types},
        {"encoding", .text = &input->survey.encoding},
        {"charset", .text = &input->survey.encoding},
        {"dateFormat", .text = &input->values.date_format},
        {"timestampFormat", .text = &input->values.timestamp_format},
        {"timestampNTZFormat", .text = &input->values.local_format},
        {"timeZone", .text = &input->values.zone_name},
        {"multiLine", .only = "true|false"},
        {"mergeSchema", .only = "true|false"},
        {"samplingRatio", .only = "*"},
        {"lineSep", .only = "\n|\r\n|\r"},
        {"locale", .only = "en|en-US|en_US"},
        {"enableDateTimeParsingFallback", .only = "false"},
        {0},
    };
    TRY(options_read_both(format_name, given, own, shared, error));
    /* Files may hold a `_rescued_data` of their own, so only on request is it a special column. */
    if (!input->rescued_name && declared && mode && name_equal(mode, "PERMISSIVE") &&
        type_find_field(declared, RESCUED_COLUMN) >= 0) {
        input->rescued_name = RESCUED_COLUMN;
    }
    if (declared) TRY(take_declared(input, declared, arena, error));
    TRY(choose_mode(input, mode, error));
    return value_syntax_prepare(&input->values, runtime, arena, error);
}

/* The schema */

static Status infer_schema(TextInput *input, Arena *arena, Error *error)
{
    const Survey *survey = &input->survey;
    Shape record = survey->shape;
    record.kinds = KIND_OBJECT;
    if (record.members.count) {
        NEED(input->schema = shape_type(&record, input->infers_types != CHOICE_NO, arena, error));
        return STATUS_OK;
    }
    if (survey->tally.rows && (input->corrupt_name || input->rescued_name)) {
        NEED(input->schema = type_nested(TYPE_STRUCT, NULL, 0, arena, error));
        return STATUS_OK;
    }
    error_set(error, ERROR_UNABLE_TO_INFER_SCHEMA, "%s %s: it names no column",
              survey->file_count == 1 ? survey->files[0].info.path : "the input",
              survey->tally.malformed ? "has only malformed records" : "is empty");
    error_hint(error, "Give the columns: read_files('...', schema => 'id INT, name STRING').");
    return STATUS_FAILED;
}

static Status add_fault_column(const TextInput *input, const char *name, const Type **schema,
                               Arena *arena, Error *error)
{
    if (!name) return STATUS_OK;
    const bool is_taken = type_find_field(input->schema, name) >= 0 ||
                          (input->corrupt_name && input->rescued_name &&
                           name_equal(input->corrupt_name, input->rescued_name));
    if (is_taken || !*name) {
        return FAIL(error, ERROR_INVALID_OPTIONS,
                    "a column for bad records needs a name of its own, not `%s`", name);
    }
    if (type_find_field(*schema, name) >= 0) return STATUS_OK;
    FieldList fields = {0};
    for (uint32_t i = 0; i < (*schema)->field_count; i++) {
        TRY(LIST_APPEND(arena, error, &fields, (*schema)->fields[i]));
    }
    TRY(LIST_APPEND(arena, error, &fields, (Field){name, type_of(TYPE_STRING)}));
    NEED(*schema = type_nested(TYPE_STRUCT, fields.items, fields.count, arena, error));
    return STATUS_OK;
}

static void warn_of_malformed(const TextInput *input, const Runtime *runtime)
{
    const Tally *tally = &input->survey.tally;
    const bool drops = input->mode == MODE_DROPMALFORMED;
    if (tally->malformed == 0 || !input_counts_malformed(input)) return;
    runtime_warn(runtime, "%s %" PRIu64 " malformed record%s%s; the first is in %s, line %" PRIu64,
                 drops ? "dropped" : "read", tally->malformed, tally->malformed == 1 ? "" : "s",
                 drops ? "" : " only in part (rescuedDataColumn keeps the rest)",
                 tally->bad_file->info.path,
                 text_file_place(tally->bad_file, tally->bad_offset).line);
}

Status input_finish(TextInput *input, const Type *declared, Runtime *runtime, Arena *arena,
                    Layout *out, Error *error)
{
    const Tally *tally = &input->survey.tally;
    if (!declared) {
        if (input->adds_corrupt_column && input->mode == MODE_PERMISSIVE && tally->malformed &&
            !input->corrupt_name && !input->rescued_name) {
            input->corrupt_name = CORRUPT_COLUMN;
        }
        TRY(infer_schema(input, arena, error));
    }
    *out = (Layout){declared ? declared : input->schema, tally->rows, input};
    TRY(add_fault_column(input, input->corrupt_name, &out->schema, arena, error));
    TRY(add_fault_column(input, input->rescued_name, &out->schema, arena, error));
    warn_of_malformed(input, runtime);
    return STATUS_OK;
}

/* Faults */

void verdict_rescue(Verdict *verdict, Text name, Text value, bool is_json)
{
    if (!verdict->rescued) return;
    json_write_key(verdict->rescued, name);
    (is_json ? json_write_raw : json_write_string)(verdict->rescued, value);
}

void verdict_reject(Verdict *verdict, Text name, Text value, bool is_json)
{
    verdict->is_malformed |= !verdict->input->rescued_name;
    verdict_rescue(verdict, name, value, is_json);
}

static bool is_named(const Field *field, const char *name)
{
    return name && strcmp(field->name, name) == 0;
}

bool input_is_fault_column(const TextInput *input, const Field *field)
{
    return is_named(field, input->corrupt_name) || is_named(field, input->rescued_name);
}

static Status append_rescued(Verdict *verdict, const char *path, Builder *column, Error *error)
{
    Buffer *json = verdict->rescued;
    if (verdict->is_malformed && !verdict->input->corrupt_name) {
        verdict_rescue(verdict, text_of(CORRUPT_COLUMN), verdict->record, false);
    }
    TRY(buffer_check(json, error));
    if (json->length == strlen("{")) return builder_append_null(column, error);
    json_put_string(json, "_file_path", path);
    json_end_object(json);
    TRY(buffer_check(json, error));
    return builder_append_text(column, buffer_text(json), error);
}

Status input_decode_faults(const TextDataFile *file, const Field *field, const SplitReader *reader,
                           RowJudge judge, const uint32_t *rows, uint32_t count, Arena *scratch,
                           const Vector **out, Error *error)
{
    const TextInput *input = (const TextInput *)file->survey;
    Buffer *json = NULL;
    if (is_named(field, input->rescued_name)) NEED(json = buffer_create(scratch, error));
    Builder *column = builder_create(field->type, count, scratch, error);
    NEED(column);
    for (uint32_t i = 0; i < count; i++) {
        Verdict verdict = {input, .rescued = json};
        if (json) {
            json->length = 0;
            json_begin_object(json);
        }
        if (input_is_lenient(input)) {
            TRY(judge(reader, rows ? rows[i] : i, scratch, &verdict, error));
        }
        if (json) {
            TRY(append_rescued(&verdict, file->file->info.path, column, error));
        } else {
            TRY(verdict.is_malformed ? builder_append_text(column, verdict.record, error)
                                     : builder_append_null(column, error));
        }
    }
    *out = &column->vector;
    return STATUS_OK;
}
