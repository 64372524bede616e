#include "delta/clustering.h"

#include "base/system.h"
#include "delta/json_values.h"
#include "delta/schema_edit.h"
#include "delta/transaction_state.h"

#define CLUSTERING_DOMAIN "delta.clustering"
#define CUBE_ID_TAG "ZCUBE_ID"
#define CUBE_KEYS_TAG "ZCUBE_ZORDER_BY"

bool protocol_is_clustered(const Protocol *protocol)
{
    return name_list_find(&protocol->writer_features, "clustering") >= 0;
}

static const Domain *find_domain(const DomainList *domains)
{
    for (uint32_t i = 0; i < domains->count; i++) {
        const Domain *domain = &domains->items[i];
        if (!domain->is_removed && strcmp(domain->name, CLUSTERING_DOMAIN) == 0) return domain;
    }
    return NULL;
}

static const Field *find_stored_field(const Type *type, const Json *name)
{
    Text text;
    if (type->id != TYPE_STRUCT || !json_as_text(name, &text)) return NULL;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        if (text_equal_folded(text, text_of(field_stored_name(field)))) return field;
    }
    return NULL;
}

/* The protocol spells a column as a name, and Spark as the names on the way to it. */
static const Field *find_column(const Type *schema, const Json *column)
{
    if (column->kind != JSON_ARRAY) return find_stored_field(schema, column);
    const Field *field = NULL;
    for (const Json *name = column->first; name; name = name->next) {
        field = find_stored_field(field ? field->type : schema, name);
        if (!field) break;
    }
    return field;
}

/* The fields of `schema` that the domains name. One that it lacks is NULL. */
static Status clustering_fields(const DomainList *domains, const Type *schema, Arena *arena,
                                FieldPointers *out, Error *error)
{
    *out = (FieldPointers){0};
    const Domain *domain = find_domain(domains);
    if (!domain) return STATUS_OK;
    const Json *json = json_parse(text_of(domain->configuration), arena, error);
    NEED(json);
    const Json *columns = json_member(json, "clusteringColumns");
    if (!columns || columns->kind != JSON_ARRAY) {
        return FAIL(error, ERROR_INVALID_DELTA_LOG,
                    "the domain " CLUSTERING_DOMAIN " has no list of clusteringColumns");
    }
    for (const Json *column = columns->first; column; column = column->next) {
        TRY(LIST_APPEND(arena, error, out, find_column(schema, column)));
    }
    return STATUS_OK;
}

Status transaction_clustering_fields(const Transaction *transaction, Arena *arena,
                                     FieldPointers *out, Error *error)
{
    const DomainList *domains = &transaction->domains;
    if (transaction->snapshot && !find_domain(domains)) domains = &transaction->snapshot->domains;
    return clustering_fields(domains, transaction->metadata.schema, arena, out, error);
}

/* The position of the field of `type` that is `field` or holds it, or -1. */
static int32_t find_step(const Type *type, const Field *field)
{
    for (uint32_t i = 0; type->id == TYPE_STRUCT && i < type->field_count; i++) {
        if (&type->fields[i] == field || find_step(type->fields[i].type, field) >= 0)
            return (int32_t)i;
    }
    return -1;
}

Status cluster_key_of(const Type *schema, const Field *field, Arena *arena, ClusterKey *out,
                      Error *error)
{
    *out = (ClusterKey){field};
    for (int32_t step; (step = find_step(schema, field)) >= 0; schema = schema->fields[step].type) {
        TRY(LIST_APPEND(arena, error, &out->steps, (uint32_t)step));
        TRY(LIST_APPEND(arena, error, &out->names, schema->fields[step].name));
    }
    return STATUS_OK;
}

Status clustering_keys(const Snapshot *snapshot, Arena *arena, ClusterKeys *out, Error *error)
{
    *out = (ClusterKeys){0};
    if (!protocol_is_clustered(&snapshot->protocol)) return STATUS_OK;
    const Type *schema = snapshot->metadata.schema;
    FieldPointers fields;
    TRY(clustering_fields(&snapshot->domains, schema, arena, &fields, error));
    for (uint32_t i = 0; i < fields.count; i++) {
        if (!fields.items[i]) continue;
        ClusterKey key;
        TRY(cluster_key_of(schema, fields.items[i], arena, &key, error));
        TRY(LIST_APPEND(arena, error, out, key));
    }
    return STATUS_OK;
}

Status transaction_set_clustering(Transaction *transaction, const ClusterKeys *keys, Error *error)
{
    Arena *arena = transaction->arena;
    Metadata metadata = transaction->metadata;
    TRY(properties_detach(&metadata.configuration, arena, error));
    if (keys->count) {
        TRY(properties_set(&metadata.configuration, "delta.feature.clustering", "supported", arena,
                           error));
    }
    /* Setting the metadata even if it stays the same stops a concurrent write that would not know
     * which statistics its files need. */
    TRY(transaction_adopt_metadata(transaction, metadata, error));
    if (!protocol_is_clustered(&transaction->protocol)) return STATUS_OK;
    Buffer json = {.memory = arena->memory};
    json_begin_object(&json);
    json_write_key(&json, text_of("clusteringColumns"));
    json_begin_array(&json);
    for (uint32_t i = 0; i < keys->count; i++) {
        const PositionList *steps = &keys->items[i].steps;
        const Type *type = transaction->metadata.schema;
        json_begin_array(&json);
        for (uint32_t j = 0; j < steps->count; j++) {
            const Field *field = &type->fields[steps->items[j]];
            json_write_string(&json, text_of(field_stored_name(field)));
            type = field->type;
        }
        json_end_array(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    const Domain domain = {CLUSTERING_DOMAIN, buffer_finish(&json, arena, error)};
    NEED(domain.configuration);
    return transaction_set_domain(transaction, domain, error);
}

Cube file_cube(const FileAction *file)
{
    Cube cube = {text_of(""), text_of("")};
    for (uint32_t i = 0; i < file->tags.count; i++) {
        const TextPair *tag = &file->tags.items[i];
        if (tag->value.data && text_equal(tag->key, text_of(CUBE_ID_TAG))) cube.id = tag->value;
        if (tag->value.data && text_equal(tag->key, text_of(CUBE_KEYS_TAG))) cube.keys = tag->value;
    }
    return cube;
}

Status transaction_begin_cube(Transaction *transaction, const char *keys, Error *error)
{
    Arena *arena = transaction->arena;
    char *id = keys ? arena_allocate(arena, UUID_TEXT_SIZE, error) : NULL;
    NEED(id);
    TRY(uuid_generate(id, error));
    TextMap *tags = &transaction->cube_tags;
    TRY(LIST_APPEND(arena, error, tags, ((TextPair){text_of(CUBE_ID_TAG), text_of(id)})));
    return LIST_APPEND(arena, error, tags, ((TextPair){text_of(CUBE_KEYS_TAG), text_of(keys)}));
}

Status transaction_take_clustering(Transaction *transaction, const Snapshot *source, Error *error)
{
    static const Domain none = {CLUSTERING_DOMAIN, "{\"clusteringColumns\":[]}"};
    if (!protocol_is_clustered(&transaction->protocol)) return STATUS_OK;
    const Domain *domain = source ? find_domain(&source->domains) : NULL;
    return transaction_set_domain(transaction, domain ? *domain : none, error);
}

Status transaction_check_clustering(const Transaction *transaction, Error *error)
{
    if (!transaction->sets_metadata || !protocol_is_clustered(&transaction->protocol))
        return STATUS_OK;
    if (transaction->metadata.partition_columns.count) {
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "a table with the feature clustering cannot be partitioned");
    }
    if (find_domain(&transaction->domains)) return STATUS_OK;
    const Snapshot *snapshot = transaction->snapshot;
    if (!snapshot || !protocol_is_clustered(&snapshot->protocol)) {
        return FAIL(error, ERROR_DELTA_UNSUPPORTED_FEATURES_IN_CONFIG,
                    "only CLUSTER BY gives a table the feature clustering");
    }
    FieldPointers before, after;
    TRY(clustering_fields(&snapshot->domains, snapshot->metadata.schema, transaction->arena,
                          &before, error));
    TRY(clustering_fields(&snapshot->domains, transaction->metadata.schema, transaction->arena,
                          &after, error));
    for (uint32_t i = 0; i < before.count && i < after.count; i++) {
        const Field *old = before.items[i], *kept = after.items[i];
        if (!old || (kept && type_equal(old->type, kept->type))) continue;
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE,
                    "%s is a clustering column, so it cannot be dropped or retyped", old->name);
    }
    return STATUS_OK;
}
