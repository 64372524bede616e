#include "format/parquet/schema.h"

#include "base/decimal.h"

typedef struct {
    const SchemaElement *next;
    const SchemaElement *end;
    uint32_t node_count;
    uint32_t leaf_count;
    Arena *arena;
    Error *error;
} TreeBuilder;

/* The levels that a node inherits. */
typedef struct {
    uint8_t slot, defined, repetition, depth;
} Ancestry;

_Static_assert(2 * (TYPE_MAX_DEPTH + 1) <= UINT8_MAX, "a level fits a byte");

uint32_t physical_width(const SchemaElement *element)
{
    static const uint8_t widths[] = {1, 4, 8, 12, 4, 8, 0};
    if (element->physical == PHYSICAL_FIXED_BYTES) return (uint32_t)element->fixed_length;
    return widths[element->physical];
}

static Status malformed(TreeBuilder *builder, const char *problem)
{
    return FAIL(builder->error, ERROR_CANNOT_READ_FILE_FOOTER, "its schema %s", problem);
}

static Status set_decimal_type(TreeBuilder *builder, SchemaNode *leaf, int precision, int scale)
{
    NEED(leaf->type = type_decimal(precision, scale, builder->arena, builder->error));
    return STATUS_OK;
}

static Status set_integer_type(TreeBuilder *builder, SchemaNode *leaf)
{
    const Annotation *annotation = &leaf->element->annotation;
    const PhysicalType physical = leaf->element->physical;
    const int32_t bits = annotation->bit_width;
    if (physical == PHYSICAL_INT64 && bits == 64) {
        return annotation->is_unsigned ? set_decimal_type(builder, leaf, 20, 0) : STATUS_OK;
    }
    if (physical == PHYSICAL_INT32 && (bits == 8 || bits == 16 || bits == 32)) {
        /* An unsigned integer takes the next wider type. */
        leaf->type = type_of(TYPE_TINYINT + bits / 16 + annotation->is_unsigned);
    } else {
        leaf->unsupported = "INTEGER of a width that does not fit its physical type";
    }
    return STATUS_OK;
}

static Status set_leaf_type(TreeBuilder *builder, SchemaNode *leaf)
{
    static const TypeId plain_types[] = {TYPE_BOOLEAN, TYPE_INT,    TYPE_BIGINT, TYPE_TIMESTAMP,
                                         TYPE_FLOAT,   TYPE_DOUBLE, TYPE_BINARY, TYPE_BINARY};
    const PhysicalType physical = leaf->element->physical;
    const Annotation *annotation = &leaf->element->annotation;
    if (physical > PHYSICAL_FIXED_BYTES) return malformed(builder, "has an unknown physical type");
    if (physical == PHYSICAL_FIXED_BYTES && leaf->element->fixed_length <= 0) {
        return malformed(builder, "has a fixed length that is not positive");
    }
    leaf->type = type_of(plain_types[physical]);
    const bool is_bytes = leaf->type->id == TYPE_BINARY;

    switch (annotation->kind) {
    case ANNOTATION_STRING:
        if (is_bytes) leaf->type = type_of(TYPE_STRING);
        break;
    case ANNOTATION_INTEGER:
        return set_integer_type(builder, leaf);
    case ANNOTATION_DECIMAL:
        if ((is_bytes || type_is_integer(leaf->type)) && annotation->precision >= 1 &&
            annotation->precision <= DECIMAL_MAX_PRECISION && annotation->scale >= 0 &&
            annotation->scale <= annotation->precision) {
            return set_decimal_type(builder, leaf, annotation->precision, annotation->scale);
        }
        leaf->unsupported = "DECIMAL of over 38 digits, or of invalid parameters";
        break;
    case ANNOTATION_DATE:
        leaf->type = type_of(TYPE_DATE);
        if (physical != PHYSICAL_INT32) leaf->unsupported = "DATE that is not an INT32";
        break;
    case ANNOTATION_TIMESTAMP:
        leaf->type = type_of(annotation->is_utc ? TYPE_TIMESTAMP : TYPE_TIMESTAMP_NTZ);
        if (physical != PHYSICAL_INT64 || annotation->tick < TICK_MILLIS ||
            annotation->tick > TICK_NANOS) {
            leaf->unsupported = "TIMESTAMP of an unknown unit or physical type";
        }
        break;
    case ANNOTATION_TIME:
        leaf->unsupported = "TIME";
        break;
    case ANNOTATION_INTERVAL:
        leaf->unsupported = "INTERVAL";
        break;
    case ANNOTATION_FLOAT16:
        leaf->unsupported = "FLOAT16";
        break;
    default:
        break;
    }
    return STATUS_OK;
}

static Status take_element(TreeBuilder *builder, const SchemaElement **out)
{
    if (builder->next == builder->end) return malformed(builder, "ends early");
    *out = builder->next++;
    if ((*out)->child_count < 0 || (*out)->child_count > builder->end - builder->next) {
        return malformed(builder, "has a group with more fields than follow it");
    }
    if ((*out)->repetition > REPETITION_REPEATED) {
        return malformed(builder, "has an unknown repetition");
    }
    return STATUS_OK;
}

static Status start_node(TreeBuilder *builder, const SchemaElement *element, Ancestry ancestry,
                         SchemaNode *node)
{
    if (ancestry.depth > TYPE_MAX_DEPTH) {
        return FAIL(builder->error, ERROR_LIMIT_EXCEEDED, "its schema nests deeper than %d levels",
                    TYPE_MAX_DEPTH);
    }
    *node = (SchemaNode){
        .element = element,
        .slot_level = ancestry.slot,
        .defined_level = ancestry.defined,
        .repetition_level = ancestry.repetition,
        .number = builder->node_count++,
        .first_leaf = builder->leaf_count,
    };
    NEED(node->name = arena_text(builder->arena, element->name, builder->error));
    return STATUS_OK;
}

static Status finish_group(TreeBuilder *builder, SchemaNode *node, TypeId id,
                           const SchemaNode *children, uint32_t count)
{
    node->children = children;
    node->child_count = count;
    node->leaf_count = builder->leaf_count - node->first_leaf;
    if (id == TYPE_ARRAY) {
        node->type = type_array(children[0].type, builder->arena, builder->error);
    } else if (id == TYPE_MAP) {
        const Type *value = count == 2 ? children[1].type : type_of(TYPE_VOID);
        node->type = type_map(children[0].type, value, builder->arena, builder->error);
    } else {
        Field *fields = ARENA_ARRAY(builder->arena, Field, count, builder->error);
        NEED(fields);
        for (uint32_t i = 0; i < count; i++) {
            fields[i] = (Field){.name = children[i].name, .type = children[i].type};
        }
        node->type = type_nested(id, fields, count, builder->arena, builder->error);
    }
    return node->type ? STATUS_OK : STATUS_FAILED;
}

static Status build_field(TreeBuilder *builder, Ancestry ancestry, SchemaNode *node);
static Status build_value(TreeBuilder *builder, const SchemaElement *element, Ancestry ancestry,
                          SchemaNode *node);

static Status build_fields(TreeBuilder *builder, uint32_t count, Ancestry ancestry, TypeId id,
                           SchemaNode *node)
{
    SchemaNode *children = ARENA_ARRAY(builder->arena, SchemaNode, count, builder->error);
    NEED(children);
    for (uint32_t i = 0; i < count; i++) {
        TRY(build_field(builder, ancestry, &children[i]));
    }
    return finish_group(builder, node, id, children, count);
}

static Ancestry inside_list(Ancestry list)
{
    return (Ancestry){list.defined + 1, list.defined + 1, list.repetition + 1, list.depth + 1};
}

/* A list whose elements are the repeated field itself, and so are never NULL. */
static Status build_bare_list(TreeBuilder *builder, const SchemaElement *repeated,
                              Ancestry ancestry, SchemaNode *node)
{
    SchemaNode *child = ARENA_NEW(builder->arena, SchemaNode, 1, builder->error);
    NEED(child);
    TRY(build_value(builder, repeated, inside_list(ancestry), child));
    return finish_group(builder, node, TYPE_ARRAY, child, 1);
}

/* The backward-compatibility rules for LIST in the format's LogicalTypes.md. */
static bool is_element_itself(const SchemaElement *list, const SchemaElement *repeated)
{
    if (repeated->child_count != 1 || repeated[1].repetition == REPETITION_REPEATED) return true;
    const Text name = repeated->name;
    return text_is(name, "array") ||
           (text_ends_with(name, "_tuple") &&
            text_equal(text_slice(name, 0, name.length - strlen("_tuple")), list->name));
}

static Status build_collection(TreeBuilder *builder, Ancestry ancestry, SchemaNode *node)
{
    const SchemaElement *repeated;
    TRY(take_element(builder, &repeated));
    if (node->element->child_count != 1 || repeated->repetition != REPETITION_REPEATED) {
        return malformed(builder, "has a list or a map that is not one repeated field");
    }
    if (node->element->annotation.kind == ANNOTATION_LIST) {
        if (is_element_itself(node->element, repeated)) {
            return build_bare_list(builder, repeated, ancestry, node);
        }
        return build_fields(builder, 1, inside_list(ancestry), TYPE_ARRAY, node);
    }
    if (repeated->child_count != 1 && repeated->child_count != 2) {
        return malformed(builder, "has a map that is not made of keys and values");
    }
    return build_fields(builder, (uint32_t)repeated->child_count, inside_list(ancestry), TYPE_MAP,
                        node);
}

/* Builds what `element` holds; its own repetition is already counted in `ancestry`. */
static Status build_value(TreeBuilder *builder, const SchemaElement *element, Ancestry ancestry,
                          SchemaNode *node)
{
    TRY(start_node(builder, element, ancestry, node));
    if (!element->is_group) {
        builder->leaf_count++;
        node->leaf_count = 1;
        return set_leaf_type(builder, node);
    }
    const AnnotationKind kind = element->annotation.kind;
    if (kind == ANNOTATION_LIST || kind == ANNOTATION_MAP) {
        return build_collection(builder, ancestry, node);
    }
    ancestry.depth++;
    return build_fields(builder, (uint32_t)element->child_count, ancestry,
                        kind == ANNOTATION_VARIANT ? TYPE_VARIANT : TYPE_STRUCT, node);
}

static Status build_field(TreeBuilder *builder, Ancestry ancestry, SchemaNode *node)
{
    const SchemaElement *element;
    TRY(take_element(builder, &element));
    if (element->repetition == REPETITION_REPEATED) {
        TRY(start_node(builder, element, ancestry, node));
        return build_bare_list(builder, element, ancestry, node);
    }
    ancestry.defined += element->repetition == REPETITION_OPTIONAL;
    return build_value(builder, element, ancestry, node);
}

Status schema_tree_build(const SchemaElements *elements, Arena *arena, SchemaTree *out,
                         Error *error)
{
    TreeBuilder builder = {elements->items, elements->items + elements->count, .arena = arena,
                           .error = error};
    const SchemaElement *root;
    TRY(take_element(&builder, &root));
    TRY(start_node(&builder, root, (Ancestry){0}, &out->root));
    TRY(build_fields(&builder, (uint32_t)root->child_count, (Ancestry){.depth = 1}, TYPE_STRUCT,
                     &out->root));
    out->node_count = builder.node_count;
    return builder.next == builder.end ? STATUS_OK : malformed(&builder, "has stray fields");
}

/* The fewest bytes that hold every number of so many digits, with its sign. */
static int32_t decimal_length(int precision)
{
    int32_t length = 1;
    while (powers_of_ten[precision] >> (8 * length - 1)) {
        length++;
    }
    return length;
}

static SchemaElement element_of(const Type *type)
{
    enum { DECIMAL_INT32_PRECISION = 9 };
    static const SchemaElement elements[] = {
        [TYPE_VOID] = {.physical = PHYSICAL_INT32, .annotation = {ANNOTATION_ALWAYS_NULL}},
        [TYPE_BOOLEAN] = {.physical = PHYSICAL_BOOLEAN},
        [TYPE_TINYINT] = {.physical = PHYSICAL_INT32,
                          .annotation = {ANNOTATION_INTEGER, .bit_width = 8}},
        [TYPE_SMALLINT] = {.physical = PHYSICAL_INT32,
                           .annotation = {ANNOTATION_INTEGER, .bit_width = 16}},
        [TYPE_INT] = {.physical = PHYSICAL_INT32},
        [TYPE_BIGINT] = {.physical = PHYSICAL_INT64},
        [TYPE_FLOAT] = {.physical = PHYSICAL_FLOAT},
        [TYPE_DOUBLE] = {.physical = PHYSICAL_DOUBLE},
        [TYPE_DECIMAL] = {.physical = PHYSICAL_INT64},
        [TYPE_DATE] = {.physical = PHYSICAL_INT32, .annotation = {ANNOTATION_DATE}},
        [TYPE_TIMESTAMP] = {.physical = PHYSICAL_INT64,
                            .annotation = {ANNOTATION_TIMESTAMP, .is_utc = true,
                                           .tick = TICK_MICROS}},
        [TYPE_TIMESTAMP_NTZ] = {.physical = PHYSICAL_INT64,
                                .annotation = {ANNOTATION_TIMESTAMP, .tick = TICK_MICROS}},
        [TYPE_INTERVAL_YEAR_MONTH] = {.physical = PHYSICAL_BYTE_ARRAY,
                                      .annotation = {ANNOTATION_STRING}},
        [TYPE_INTERVAL_DAY_TIME] = {.physical = PHYSICAL_BYTE_ARRAY,
                                    .annotation = {ANNOTATION_STRING}},
        [TYPE_INTERVAL_CALENDAR] = {.physical = PHYSICAL_BYTE_ARRAY,
                                    .annotation = {ANNOTATION_STRING}},
        [TYPE_STRING] = {.physical = PHYSICAL_BYTE_ARRAY, .annotation = {ANNOTATION_STRING}},
        [TYPE_BINARY] = {.physical = PHYSICAL_BYTE_ARRAY},
        [TYPE_ARRAY] = {.is_group = true, .child_count = 1, .annotation = {ANNOTATION_LIST}},
        [TYPE_MAP] = {.is_group = true, .child_count = 1, .annotation = {ANNOTATION_MAP}},
        [TYPE_STRUCT] = {.is_group = true},
        [TYPE_VARIANT] = {.is_group = true, .annotation = {ANNOTATION_VARIANT}},
    };
    SchemaElement element = elements[type->id];
    if (type->storage == STORAGE_STRUCT) element.child_count = (int32_t)type->field_count;
    if (type->id != TYPE_DECIMAL) return element;

    element.annotation = (Annotation){ANNOTATION_DECIMAL, type->precision, type->scale};
    if (type->precision <= DECIMAL_INT32_PRECISION) element.physical = PHYSICAL_INT32;
    if (type->precision > DECIMAL_INT64_PRECISION) {
        element.physical = PHYSICAL_FIXED_BYTES;
        element.fixed_length = decimal_length(type->precision);
    }
    return element;
}

static Status append_fields(const Type *parent, Arena *arena, SchemaElements *out, Error *error)
{
    if (parent->storage == STORAGE_LIST) {
        const SchemaElement entries = {text_of(parent->id == TYPE_MAP ? "key_value" : "list"),
                                       REPETITION_REPEATED, true, (int32_t)parent->field_count};
        TRY(LIST_APPEND(arena, error, out, entries));
    }
    for (uint32_t i = 0; i < parent->field_count; i++) {
        const Field *field = &parent->fields[i];
        const bool is_key = parent->id == TYPE_MAP && i == 0;
        const char *name = parent->storage == STORAGE_STRUCT ? stored_name(field)
                           : parent->id == TYPE_ARRAY        ? "element"
                           : is_key                          ? "key"
                                                             : "value";
        if (field->type->id == TYPE_STRUCT && field->type->field_count == 0) {
            return FAIL(error, ERROR_EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE,
                        "Parquet cannot store `%s`, a struct with no fields", field->name);
        }
        const bool is_required = is_key || (field->not_null && field->type->id != TYPE_VOID);
        SchemaElement element = element_of(field->type);
        element.name = text_of(name);
        element.repetition = is_required ? REPETITION_REQUIRED : REPETITION_OPTIONAL;
        element.has_field_id = field->field_id != 0;
        element.field_id = field->field_id;
        TRY(LIST_APPEND(arena, error, out, element));
        TRY(append_fields(field->type, arena, out, error));
    }
    return STATUS_OK;
}

Status schema_elements_of(const Type *schema, Arena *arena, SchemaElements *out, Error *error)
{
    SchemaElement root = element_of(schema);
    root.name = text_of("schema");
    *out = (SchemaElements){0};
    TRY(LIST_APPEND(arena, error, out, root));
    return append_fields(schema, arena, out, error);
}
