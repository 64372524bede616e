/* export_schema.c: types as an ArrowSchema. */
#include "base/integers.h"
#include "format/arrow/export.h"

#include <stdio.h>

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    }
    memory_free(schema->private_data);
    schema->release = NULL;
}

static const char *place_text(Text text, char **free_space)
{
    const char *placed = memcpy(*free_space, text.data, text.length);
    *free_space += text.length + 1;
    return placed;
}

/* One allocation holds a node's strings and the structs of its children, which start released. */
static Status create_node(const struct ArrowSchema *model, Text metadata, struct ArrowSchema *out,
                          Error *error)
{
    const size_t count = (size_t)model->n_children;
    const Text format = text_of(model->format), name = text_of(model->name);
    const size_t size = count * (sizeof(struct ArrowSchema) + sizeof(struct ArrowSchema *)) +
                        metadata.length + format.length + name.length + 3;
    struct ArrowSchema *children = memory_disown(memory_allocate_zeroed(&(Memory){0}, size, error));
    NEED(children);
    *out = (struct ArrowSchema){.flags = model->flags,
                                .n_children = model->n_children,
                                .children = (struct ArrowSchema **)(children + count),
                                .release = release_schema,
                                .private_data = children};
    for (size_t i = 0; i < count; i++) {
        out->children[i] = &children[i];
    }
    char *free_space = (char *)(out->children + count);
    if (metadata.length) out->metadata = place_text(metadata, &free_space);
    out->format = place_text(format, &free_space);
    out->name = place_text(name, &free_space);
    return STATUS_OK;
}

/* Arrow's metadata is a count, and then each key and value behind its length. */
typedef struct {
    char bytes[128];
    size_t size;
} Metadata;

static void put_number(Metadata *metadata, size_t number)
{
    memcpy(metadata->bytes + metadata->size, &(int32_t){(int32_t)number}, sizeof(int32_t));
    metadata->size += sizeof(int32_t);
}

static Metadata metadata_of(const char *const *texts, size_t count)
{
    Metadata metadata = {0};
    put_number(&metadata, count / 2);
    for (size_t i = 0; i < count; i++) {
        const Text text = text_of(texts[i]);
        put_number(&metadata, text.length);
        memcpy(metadata.bytes + metadata.size, text.data, text.length);
        metadata.size += text.length;
    }
    return metadata;
}

static Status export_variant(struct ArrowSchema *model, struct ArrowSchema *out, Error *error)
{
    const char *const extension[] = {ARROW_EXTENSION_KEY, ARROW_VARIANT_NAME,
                                     "ARROW:extension:metadata", ""};
    const Metadata own = metadata_of(extension, COUNT_OF(extension));
    const Metadata mark = metadata_of((const char *[]){SPARK_VARIANT_KEY, "true"}, 2);
    TRY(create_node(model, (Text){own.bytes, own.size}, out, error));
    TRY(create_node(&(struct ArrowSchema){"z", "value"}, (Text){0}, out->children[VARIANT_VALUE],
                    error));
    return create_node(&(struct ArrowSchema){"z", "metadata"}, (Text){mark.bytes, mark.size},
                       out->children[VARIANT_METADATA], error);
}

static Status export_type(const Type *type, const char *name, int64_t flags,
                          struct ArrowSchema *out, Error *error)
{
    static const char *const formats[] = {
        [TYPE_VOID] = "n",
        [TYPE_BOOLEAN] = "b",
        [TYPE_TINYINT] = "c",
        [TYPE_SMALLINT] = "s",
        [TYPE_INT] = "i",
        [TYPE_BIGINT] = "l",
        [TYPE_FLOAT] = "f",
        [TYPE_DOUBLE] = "g",
        [TYPE_DATE] = "tdD",
        [TYPE_TIMESTAMP] = "tsu:UTC",
        [TYPE_TIMESTAMP_NTZ] = "tsu:",
        [TYPE_INTERVAL_YEAR_MONTH] = "tiM",
        [TYPE_INTERVAL_DAY_TIME] = "tDu",
        [TYPE_INTERVAL_CALENDAR] = "tin",
        [TYPE_STRING] = "u",
        [TYPE_BINARY] = "z",
        [TYPE_ARRAY] = "+l",
        [TYPE_MAP] = "+m",
        [TYPE_STRUCT] = "+s",
        [TYPE_VARIANT] = "+s",
    };
    char decimal[16];
    snprintf(decimal, sizeof decimal, "d:%d,%d", type->precision, type->scale);
    struct ArrowSchema model = {type->id == TYPE_DECIMAL ? decimal : formats[type->id], name,
                                .flags = flags, .n_children = type->field_count};
    if (type->id == TYPE_VARIANT) return export_variant(&model, out, error);
    if (type->id == TYPE_MAP) {
        model.n_children = 1;
        TRY(create_node(&model, (Text){0}, out, error));
        out = out->children[0];
        model = (struct ArrowSchema){"+s", "entries", .n_children = 2};
    }
    TRY(create_node(&model, (Text){0}, out, error));
    for (uint32_t i = 0; i < type->field_count; i++) {
        const bool is_key = type->id == TYPE_MAP && i == 0;
        TRY(export_type(type->fields[i].type, type->fields[i].name,
                        is_key ? 0 : ARROW_FLAG_NULLABLE, out->children[i], error));
    }
    return STATUS_OK;
}

static Status release_if_failed(Status status, struct ArrowSchema *schema)
{
    if (status != STATUS_OK && schema->release) schema->release(schema);
    return status;
}

Status arrow_export_schema(const Type *schema, struct ArrowSchema *out, Error *error)
{
    *out = (struct ArrowSchema){0};
    return release_if_failed(export_type(schema, "", 0, out, error), out);
}

static Text whole_metadata(const char *metadata)
{
    if (!metadata) return (Text){0};
    Text whole = {metadata, sizeof(int32_t)};
    for (uint32_t left = 2 * load_uint32(metadata); left > 0; left--) {
        whole.length += sizeof(int32_t) + load_uint32(metadata + whole.length);
    }
    return whole;
}

static Status copy_node(const struct ArrowSchema *schema, struct ArrowSchema *out, Error *error)
{
    TRY(create_node(schema, whole_metadata(schema->metadata), out, error));
    for (int64_t i = 0; i < schema->n_children; i++) {
        TRY(copy_node(schema->children[i], out->children[i], error));
    }
    return STATUS_OK;
}

Status arrow_copy_schema(const struct ArrowSchema *schema, struct ArrowSchema *out, Error *error)
{
    *out = (struct ArrowSchema){0};
    return release_if_failed(copy_node(schema, out, error), out);
}

bool arrow_schemas_agree(const struct ArrowSchema *left, const struct ArrowSchema *right)
{
    bool agree = strcmp(left->format, right->format) == 0 && left->n_children == right->n_children;
    for (int64_t i = 0; agree && i < left->n_children; i++) {
        agree = arrow_schemas_agree(left->children[i], right->children[i]);
    }
    return agree;
}
