/* read.c: JSON as a FileFormat: its options, and the inference of its schema. */
#include "format/json/members.h"
#include "format/json/records.h"
#include "format/text/common_values.h"

typedef struct {
    Shape *record;
    Arena *arena;
    Arena *scratch; /* For names with escapes. */
    uint64_t object_count;
    JsonLead leads[MOST_LEADS];
    uint32_t place; /* Of the next member in the record, at any depth. */
} Inference;

static Status infer_value(Inference *inference, JsonCursor *cursor, Shape *shape, Error *error);

static Status infer_array(Inference *inference, JsonCursor *cursor, Shape *shape, Error *error)
{
    TRY(json_enter(cursor, JSON_ARRAY, error));
    shape->kinds |= KIND_ARRAY;
    if (!shape->element) NEED(shape->element = ARENA_NEW(inference->arena, Shape, 1, error));
    for (;;) {
        bool found;
        TRY(json_next_element(cursor, &found, error));
        if (!found) return STATUS_OK;
        TRY(infer_value(inference, cursor, shape->element, error));
    }
}

static Status learn_lead(Inference *inference, JsonLead *lead, JsonCursor *cursor, Shape *shape,
                         bool *found, Error *error)
{
    const JsonCursor before = *cursor;
    Text key;
    TRY(json_next_member(cursor, inference->scratch, &key, found, error));
    if (!*found) return STATUS_OK;
    if (memchr(key.data, '\0', key.length)) {
        return FAIL(error, ERROR_MALFORMED_RECORD_IN_PARSING,
                    "a name holds \\u0000, which that of a column cannot");
    }
    uint32_t position;
    TRY(shape_add(shape, key, inference->arena, &position, error));
    lead_learn(lead, &before, cursor, shape, (int32_t)position);
    return STATUS_OK;
}

static ALWAYS_INLINE Kinds kinds_of_plain_value(Text value)
{
    if (*value.data == '"') return KIND_TEXT;
    ShortNumber number;
    if (!read_short_number(value, &number) || number.scale == 3) return kinds_of_number(value);
    return number.scale ? KIND_POINT : KIND_INTEGER;
}

static Status infer_object(Inference *inference, JsonCursor *cursor, Shape *shape, Error *error)
{
    TRY(json_enter(cursor, JSON_OBJECT, error));
    shape->kinds |= KIND_OBJECT;
    const uint64_t object = ++inference->object_count;
    for (;;) {
        JsonLead *lead = &inference->leads[inference->place];
        bool found = true;
        const char *start = lead_follow(lead, shape, cursor->at_first_item, cursor->position);
        if (start) {
            cursor->position = start;
            cursor->at_first_item = false;
        } else {
            TRY(learn_lead(inference, lead, cursor, shape, &found, error));
            start = cursor->position;
        }
        if (!found) return STATUS_OK;
        inference->place += inference->place < MOST_LEADS - 1;
        Shape *member = shape->members.items[lead->field];
        if (member->last_object == object) return json_fail_repeated(member->name, error);
        member->last_object = object;
        const char *end = end_of_plain_value(start);
        if (end && end < cursor->end) {
            member->kinds |= kinds_of_plain_value((Text){start, (size_t)(end - start)});
            cursor->position = end;
        } else {
            TRY(infer_value(inference, cursor, member, error));
        }
    }
}

static Status infer_value(Inference *inference, JsonCursor *cursor, Shape *shape, Error *error)
{
    JsonKind kind;
    TRY(json_peek(cursor, &kind, error));
    if (kind == JSON_ARRAY || kind == JSON_OBJECT) {
        if (cursor->depth + 1 >= TYPE_MAX_DEPTH) {
            return FAIL(error, ERROR_LIMIT_EXCEEDED, "the record is nested %d deep, or more",
                        TYPE_MAX_DEPTH);
        }
        return (kind == JSON_ARRAY ? infer_array : infer_object)(inference, cursor, shape, error);
    }
    Text source;
    TRY(json_skip(cursor, &source, error));
    if (kind == JSON_STRING) shape->kinds |= KIND_TEXT;
    if (kind == JSON_BOOLEAN) shape->kinds |= KIND_BOOLEAN;
    /* A number at the end of the block may be cut; it will be seen again. */
    if (kind == JSON_NUMBER && cursor->position < cursor->end) {
        shape->kinds |= kinds_of_number(source);
    }
    return STATUS_OK;
}

static Status infer_record(void *context, JsonCursor *cursor, uint32_t index, Error *error)
{
    Inference *inference = context;
    if (index == 0) arena_reset(inference->scratch);
    inference->place = 0;
    return infer_object(inference, cursor, inference->record, error);
}

/* Only records that are known to be whole give evidence. */
static Status sift_records(const TextInput *input, Inference *inference, Blocks *blocks,
                           uint64_t limit, Arena *scratch, Tally *tally, Error *error)
{
    JsonJudge *judge = json_judge_create(input, scratch, error);
    JsonRecord *records = ARENA_ARRAY(scratch, JsonRecord, BATCH_ROWS, error);
    NEED(judge && records);
    uint32_t count;
    do {
        TRY(json_sift_records(judge, blocks, limit, BATCH_ROWS, records, &count, tally, error));
        for (uint32_t i = 0; !input->declared && i < count; i++) {
            if (records[i].is_broken) continue;
            JsonCursor cursor = json_record_cursor(records[i].text);
            cursor.end = blocks->bytes->data + blocks->bytes->length;
            if (infer_record(inference, &cursor, i, error) == STATUS_OK) continue;
            return blocks_locate(blocks, cursor.start, error);
        }
    } while (count);
    return STATUS_OK;
}

static Status visit_records(const TextInput *input, Inference *inference, Blocks *blocks,
                            uint64_t limit, Tally *tally, Error *error)
{
    const RecordVisitor visit = input->declared ? json_check_record : infer_record;
    uint32_t count;
    do {
        TRY(json_read_records(blocks, limit, BATCH_ROWS, visit, inference, &count, error));
        tally->rows += count;
    } while (count);
    return STATUS_OK;
}

static Status read_records(const Survey *survey, Blocks *blocks, uint64_t limit, Shape *shape,
                           Arena *arena, Arena *scratch, Tally *tally, Error *error)
{
    const TextInput *input = (const TextInput *)survey;
    Inference inference = {shape, arena, arena_child(scratch, error)};
    NEED(inference.scratch);
    if (!input_is_lenient(input))
        return visit_records(input, &inference, blocks, limit, tally, error);
    if (!input->declared) {
        /* Most chunks have no broken line. One that has is read again, with its evidence undone. */
        const uint64_t start = blocks_offset(blocks);
        if (visit_records(input, &inference, blocks, limit, tally, error) == STATUS_OK)
            return STATUS_OK;
        *shape = (Shape){0};
        *tally = (Tally){0};
        inference = (Inference){shape, arena, inference.scratch};
        TRY(blocks_open(blocks, blocks->file, start, blocks->is_guess, scratch, error));
    }
    return sift_records(input, &inference, blocks, limit, scratch, tally, error);
}

/* Values of several kinds under one name all become text. */
static void warn_of_mixtures(const Shape *shape, Text name, const Runtime *runtime)
{
    const Kinds kinds = shape->kinds;
    if (kinds == KIND_ARRAY) {
        warn_of_mixtures(shape->element, name, runtime);
    } else if (kinds == KIND_OBJECT) {
        for (uint32_t i = 0; i < shape->members.count; i++) {
            warn_of_mixtures(shape->members.items[i], shape->members.items[i]->name, runtime);
        }
    } else if ((kinds & ~KIND_TEXT) && kinds_type(kinds) == TYPE_STRING) {
        runtime_warn(runtime,
                     "`%.*s` is read as STRING, because no other type holds all of its values; "
                     "read_files takes schemaHints and rescuedDataColumn",
                     TEXT_ARGUMENT(name));
    }
}

static Status inspect(Runtime *runtime, const FileList *files, const Properties *options,
                      const Type *declared, Arena *arena, Layout *out, Error *error)
{
    TextInput *input = ARENA_NEW(arena, TextInput, 1, error);
    NEED(input);
    input->survey =
        (Survey){json_find_first_record, read_records, json_read_split, .indentation = " \t\r\n"};
    input->adds_corrupt_column = true;
    Choice keeps_text = CHOICE_NO;
    const Option known[] = {
        {"primitivesAsString", .choice = &keeps_text},
        {"inferSchema", .only = "true"},
        {"allowNonNumericNumbers", .only = "true"},
        {"allowComments", .only = "false"},
        {"allowSingleQuotes", .only = "false"},
        {"allowUnquotedFieldNames", .only = "false"},
        {"allowUnquotedControlChars", .only = "false"},
        {"allowNumericLeadingZeros", .only = "false"},
        {"allowBackslashEscapingAnyCharacter", .only = "false"},
        {"dropFieldIfAllNull", .only = "false"},
        {"inferTimestamp", .only = "false"},
        {"prefersDecimal", .only = "false"},
        {0},
    };
    TRY(input_begin(input, "JSON", known, options, declared, runtime, arena, error));
    if (keeps_text == CHOICE_YES) input->infers_types = CHOICE_NO;
    TRY(survey_prepare(&input->survey, runtime, files, arena, error));
    if (declared && !input_counts_malformed(input) && json_has_bare_records(&input->survey)) {
        TRY(survey_cut(&input->survey, json_find_sure_record, runtime, arena, error));
    } else {
        TRY(survey_read(&input->survey, runtime, arena, error));
    }
    if (input->infers_types != CHOICE_NO)
        warn_of_mixtures(&input->survey.shape, text_of(""), runtime);
    return input_finish(input, declared, runtime, arena, out, error);
}

const FileFormat json_format = {"json", inspect, survey_open, json_create_writer};
