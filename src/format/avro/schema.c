#include "format/avro/schema.h"

#include "format/binary/stated_schema.h"
#include "format/json/json.h"

/* Named types that use each other twice can spell an immense type in a few lines. */
enum { MAX_PARTS = TYPE_MAX_PARTS };

#define BAD_SCHEMA(parser, ...)                                                                    \
    FAIL((parser)->error, ERROR_FAILED_READ_FILE, "the Avro schema is invalid: " __VA_ARGS__)

typedef struct {
    Text space;
    Text name;
} FullName;

typedef struct {
    FullName name;
    const AvroType *type; /* Its `type` is NULL until its definition ends. */
} NamedType;

typedef struct {
    Arena *arena;
    Error *error;
    LIST(NamedType) named;
} SchemaParser;

static const struct {
    const char *name;
    TypeId type;
} kinds[] = {
    {"null", TYPE_VOID},     {"boolean", TYPE_BOOLEAN}, {"int", TYPE_INT},
    {"long", TYPE_BIGINT},   {"float", TYPE_FLOAT},     {"double", TYPE_DOUBLE},
    {"bytes", TYPE_BINARY},  {"string", TYPE_STRING},   {"fixed", TYPE_BINARY},
    {"enum", TYPE_STRING},   {"array", TYPE_ARRAY},     {"map", TYPE_MAP},
    {"record", TYPE_STRUCT},
};

static Status parse_type(SchemaParser *parser, const Json *json, Text space, const AvroType **out);

static bool find_kind(Text name, AvroKind *out)
{
    if (text_is(name, "error")) name = text_of("record");
    for (*out = AVRO_NULL; *out < COUNT_OF(kinds); (*out)++) {
        if (text_is(name, kinds[*out].name)) return true;
    }
    return false;
}

static FullName full_name(Text name, Text space)
{
    const char *dot = memrchr(name.data, '.', name.length);
    if (!dot) return (FullName){space, name};
    const size_t length = (size_t)(dot - name.data);
    return (FullName){text_slice(name, 0, length), text_slice(name, length + 1, name.length)};
}

static const AvroType *find_named(const SchemaParser *parser, FullName name)
{
    for (uint32_t i = 0; i < parser->named.count; i++) {
        const NamedType *named = &parser->named.items[i];
        if (text_equal(named->name.name, name.name) && text_equal(named->name.space, name.space)) {
            return named->type;
        }
    }
    return NULL;
}

static Status parse_reference(SchemaParser *parser, Text name, Text space, const AvroType **out)
{
    *out = find_named(parser, full_name(name, space));
    if (!*out) *out = find_named(parser, full_name(name, text_of("")));
    if (!*out) return BAD_SCHEMA(parser, "it has no type named `%.*s`", TEXT_ARGUMENT(name));
    if ((*out)->type) return STATUS_OK;
    return FAIL(parser->error, ERROR_UNSUPPORTED_FEATURE,
                "recursive Avro schemas are not supported, and `%.*s` contains itself",
                TEXT_ARGUMENT(name));
}

/* `*space` becomes that of the new name. */
static Status define_name(SchemaParser *parser, const Json *json, Text *space, const AvroType *avro)
{
    Text name;
    if (!json_as_text(json_member(json, "name"), &name)) {
        return BAD_SCHEMA(parser, "a type of the kind `%s` has no name", kinds[avro->kind].name);
    }
    json_as_text(json_member(json, "namespace"), space);
    const NamedType named = {full_name(name, *space), avro};
    if (find_named(parser, named.name)) {
        return BAD_SCHEMA(parser, "it defines `%.*s` twice", TEXT_ARGUMENT(name));
    }
    *space = named.name.space;
    return LIST_APPEND(parser->arena, parser->error, &parser->named, named);
}

static Status add_child(SchemaParser *parser, const Json *json, Text space, AvroType *parent)
{
    const AvroType *child;
    TRY(parse_type(parser, json, space, &child));
    parent->children[parent->count++] = child;
    parent->depth = MAX(parent->depth, child->depth + 1);
    parent->part_count += child->part_count;
    if (parent->depth <= 2 * TYPE_MAX_DEPTH && parent->part_count <= MAX_PARTS) return STATUS_OK;
    return FAIL(parser->error, ERROR_LIMIT_EXCEEDED,
                "the Avro schema has more than %d parts, or more than %d levels", MAX_PARTS,
                2 * TYPE_MAX_DEPTH);
}

static Status reserve_children(SchemaParser *parser, uint32_t count, AvroType *avro)
{
    NEED(avro->children = ARENA_NEW(parser->arena, const AvroType *, count, parser->error));
    return STATUS_OK;
}

static Status list_member(SchemaParser *parser, const Json *json, const char *key, const Json **out)
{
    *out = json_member(json, key);
    if (*out && (*out)->kind == JSON_ARRAY) return STATUS_OK;
    return BAD_SCHEMA(parser, "a type lacks its list of %s", key);
}

static Status parse_record(SchemaParser *parser, const Json *json, Text space, AvroType *avro)
{
    const Json *list;
    TRY(list_member(parser, json, "fields", &list));
    TRY(reserve_children(parser, list->count, avro));
    Field *fields = ARENA_NEW(parser->arena, Field, list->count, parser->error);
    NEED(fields);
    avro->takes_no_bytes = true;
    for (const Json *item = list->first; item; item = item->next) {
        Text name;
        if (!json_as_text(json_member(item, "name"), &name)) {
            return BAD_SCHEMA(parser, "a field has no name");
        }
        const uint32_t position = avro->count;
        TRY(add_child(parser, json_member(item, "type"), space, avro));
        NEED(fields[position].name = arena_text(parser->arena, name, parser->error));
        fields[position].type = avro->children[position]->type;
        avro->takes_no_bytes &= avro->children[position]->takes_no_bytes;
    }
    NEED(avro->type = type_nested(TYPE_STRUCT, fields, avro->count, parser->arena, parser->error));
    return STATUS_OK;
}

static Status parse_collection(SchemaParser *parser, const Json *json, Text space, AvroType *avro)
{
    TRY(reserve_children(parser, 2, avro));
    if (avro->kind == AVRO_ARRAY) {
        TRY(add_child(parser, json_member(json, "items"), space, avro));
        NEED(avro->type = type_array(avro->children[0]->type, parser->arena, parser->error));
        return STATUS_OK;
    }
    TRY(add_child(parser, &(Json){JSON_STRING, .text = text_of("string")}, space, avro));
    TRY(add_child(parser, json_member(json, "values"), space, avro));
    NEED(avro->type = type_map(avro->children[0]->type, avro->children[1]->type, parser->arena,
                               parser->error));
    return STATUS_OK;
}

static Status parse_enum(SchemaParser *parser, const Json *json, AvroType *avro)
{
    const Json *list;
    TRY(list_member(parser, json, "symbols", &list));
    String *symbols = ARENA_ARRAY(parser->arena, String, list->count, parser->error);
    NEED(avro->symbols = symbols);
    for (const Json *item = list->first; item; item = item->next) {
        if (item->kind != JSON_STRING) return BAD_SCHEMA(parser, "a symbol is not a string");
        TRY(string_copy(item->text, parser->arena, &symbols[avro->count++], parser->error));
    }
    avro->type = type_of(TYPE_STRING);
    return STATUS_OK;
}

static Status parse_union(SchemaParser *parser, const Json *json, Text space, AvroType *avro)
{
    TRY(reserve_children(parser, json->count, avro));
    Field *members = ARENA_NEW(parser->arena, Field, json->count, parser->error);
    NEED(members);
    uint32_t count = 0;
    unsigned present = 0;
    for (const Json *item = json->first; item; item = item->next) {
        TRY(add_child(parser, item, space, avro));
        const AvroType *branch = avro->children[avro->count - 1];
        if (branch->kind == AVRO_UNION) return BAD_SCHEMA(parser, "a union holds a union");
        if (branch->kind == AVRO_NULL) continue;
        present |= 1U << branch->kind;
        NEED(members[count].name = union_member_name(count, parser->arena, parser->error));
        members[count++].type = branch->type;
    }
    if (count <= 1) {
        avro->type = count ? members[0].type : type_of(TYPE_VOID);
    } else if (count == 2 && present == (1U << AVRO_INT | 1U << AVRO_LONG)) {
        avro->type = type_of(TYPE_BIGINT);
    } else if (count == 2 && present == (1U << AVRO_FLOAT | 1U << AVRO_DOUBLE)) {
        avro->type = type_of(TYPE_DOUBLE);
    } else {
        avro->has_members = true;
        NEED(avro->type = type_nested(TYPE_STRUCT, members, count, parser->arena, parser->error));
    }
    return STATUS_OK;
}

/* The specification has readers ignore a logical type that is invalid. */
static Status apply_decimal(SchemaParser *parser, const Json *json, AvroType *avro)
{
    static const double digits_per_bit = 0.30102999566398120;
    int64_t precision = 0;
    int64_t scale = 0;
    json_as_integer(json_member(json, "precision"), &precision);
    json_as_integer(json_member(json, "scale"), &scale);
    if (precision < 1 || scale < 0 || scale > precision ||
        (avro->kind == AVRO_FIXED &&
         (double)precision > digits_per_bit * (8.0 * avro->count - 1))) {
        return STATUS_OK;
    }
    if (precision > DECIMAL_MAX_PRECISION) {
        return FAIL(parser->error, ERROR_UNSUPPORTED_FEATURE,
                    "Avro decimals of more than %d digits are not supported",
                    DECIMAL_MAX_PRECISION);
    }
    NEED(avro->type = type_decimal((int)precision, (int)scale, parser->arena, parser->error));
    return STATUS_OK;
}

static Status parse_scalar(SchemaParser *parser, const Json *json, AvroType *avro)
{
    static const struct {
        const char *name;
        AvroKind kind;
        TypeId type;
        bool counts_millis;
    } moments[] = {
        {"date", AVRO_INT, TYPE_DATE},
        {"timestamp-millis", AVRO_LONG, TYPE_TIMESTAMP, true},
        {"timestamp-micros", AVRO_LONG, TYPE_TIMESTAMP},
        {"local-timestamp-millis", AVRO_LONG, TYPE_TIMESTAMP_NTZ, true},
        {"local-timestamp-micros", AVRO_LONG, TYPE_TIMESTAMP_NTZ},
    };
    Text note = {0};
    Text logical = {0};
    json_as_text(json_member(json, SPARK_TYPE_NOTE), &note);
    json_as_text(json_member(json, "logicalType"), &logical);
    NEED(avro->type = type_meant_by_spark(type_of(kinds[avro->kind].type), note, parser->arena,
                                          parser->error));
    avro->takes_no_bytes = avro->kind == AVRO_NULL || (avro->kind == AVRO_FIXED && !avro->count);
    if (avro->type->id == TYPE_BINARY && text_is(logical, "decimal")) {
        return apply_decimal(parser, json, avro);
    }
    for (size_t i = 0; i < COUNT_OF(moments); i++) {
        if (moments[i].kind != avro->kind || !text_is(logical, moments[i].name)) continue;
        avro->type = type_of(moments[i].type);
        avro->counts_millis = moments[i].counts_millis;
    }
    return STATUS_OK;
}

static Status parse_fixed(SchemaParser *parser, const Json *json, AvroType *avro)
{
    int64_t size = -1;
    json_as_integer(json_member(json, "size"), &size);
    if (size < 0 || size > STRING_MAX_LENGTH) return BAD_SCHEMA(parser, "a fixed lacks its size");
    avro->count = (uint32_t)size;
    return parse_scalar(parser, json, avro);
}

static Status parse_type(SchemaParser *parser, const Json *json, Text space, const AvroType **out)
{
    AvroKind kind = AVRO_UNION;
    if (!json) return BAD_SCHEMA(parser, "a type is missing");
    if (json->kind != JSON_ARRAY) {
        Text name;
        if (!json_as_text(json, &name) && !json_as_text(json_member(json, "type"), &name)) {
            return BAD_SCHEMA(parser, "a type does not say what kind it is");
        }
        if (!find_kind(name, &kind) || (json->kind == JSON_STRING && kind > AVRO_STRING)) {
            return parse_reference(parser, name, space, out);
        }
    }
    AvroType *avro = ARENA_NEW(parser->arena, AvroType, 1, parser->error);
    NEED(*out = avro);
    *avro = (AvroType){kind, .part_count = 1};
    if (kind == AVRO_FIXED || kind == AVRO_ENUM || kind == AVRO_RECORD) {
        TRY(define_name(parser, json, &space, avro));
    }
    switch (kind) {
    case AVRO_FIXED:
        return parse_fixed(parser, json, avro);
    case AVRO_ENUM:
        return parse_enum(parser, json, avro);
    case AVRO_ARRAY:
    case AVRO_MAP:
        return parse_collection(parser, json, space, avro);
    case AVRO_RECORD:
        return parse_record(parser, json, space, avro);
    case AVRO_UNION:
        return parse_union(parser, json, space, avro);
    default:
        return parse_scalar(parser, json, avro);
    }
}

static bool is_within_depth(const Type *type, uint32_t depth)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (depth == 0 || !is_within_depth(type->fields[i].type, depth - 1)) return false;
    }
    return true;
}

Status avro_schema_parse(Text json, Arena *arena, const AvroType **out, Error *error)
{
    const Json *tree = json_parse(json, arena, error);
    if (!tree) {
        error_prefix(error, "the Avro schema is invalid");
        return STATUS_FAILED;
    }
    TRY(parse_type(&(SchemaParser){arena, error}, tree, text_of(""), out));
    if (is_within_depth((*out)->type, TYPE_MAX_DEPTH)) return STATUS_OK;
    return FAIL(error, ERROR_LIMIT_EXCEEDED, "the Avro schema is nested more than %d deep",
                TYPE_MAX_DEPTH);
}
