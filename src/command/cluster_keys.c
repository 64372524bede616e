#include "command/cluster_keys.h"

#include "format/json/json.h"
#include "sql/lexer.h"

enum { MOST_CLUSTERING_KEYS = 4 };

typedef struct {
    const PositionList *steps; /* With the first among the stored columns. */
    bool *is_asked_for;
} Probe;

static Status note_question(const Zones *zones, ColumnPath path, Arena *arena, Bounds *out,
                            Error *error)
{
    const Probe *probe = zones->source;
    const PositionList *steps = probe->steps;
    *probe->is_asked_for |= path.depth >= steps->count &&
                            memcmp(path.steps, steps->items, steps->count * sizeof(uint32_t)) == 0;
    return STATUS_OK;
}

/* Whether new files get statistics for a key: whether their writer asks for its bounds. */
static Status has_statistics(Write *write, const ClusterKey *key, bool *out)
{
    Arena *arena = write->command->arena;
    Error *error = write->command->error;
    PositionList steps = key->steps;
    NEED(steps.items = arena_copy(arena, steps.items, steps.count * sizeof(uint32_t), error));
    for (uint32_t i = 0; i < key->steps.items[0]; i++) {
        steps.items[0] -= !metadata_stores_column(write->metadata, i);
    }
    *out = false;
    const Zones zones = {1, vector_of_integer(type_of(TYPE_BIGINT), 0, arena, error), note_question,
                         &(Probe){&steps, out}};
    Buffer *unused = buffer_create(arena, error);
    NEED(zones.row_count && unused);
    return statistics_write(write->metadata, &(FieldPointers){0}, &zones, arena, unused, error);
}

/* The errors in which ZORDER BY and CLUSTER BY differ. */
typedef struct {
    ErrorClass unknown, unmeasured;
} KeyErrors;

static Status bind_key(Write *write, const Name *name, KeyErrors errors, ClusterKeys *keys)
{
    Command *command = write->command;
    Binder *binder = &command->binder;
    const Type *type = write->metadata->schema;
    const Field *field = NULL;
    for (uint32_t i = 0; i < name->parts.count; i++) {
        const char *part = name->parts.items[i];
        const int32_t position = type->id == TYPE_STRUCT ? type_find_field(type, part) : -1;
        if (position < 0) {
            return BIND_FAIL(binder, name->position, errors.unknown,
                             "the table has no column or field `%s`", part);
        }
        field = &type->fields[position];
        type = field->type;
    }
    ClusterKey key;
    TRY(cluster_key_of(write->metadata->schema, field, command->arena, &key, command->error));
    if (metadata_partition_position(write->metadata, key.steps.items[0]) >= 0) {
        return BIND_FAIL(binder, name->position, ERROR_DELTA_ZORDERING_ON_PARTITION_COLUMN,
                         "`%s` is a partition column, so it has one value in each file",
                         name_last(name));
    }
    bool is_measured;
    TRY(has_statistics(write, &key, &is_measured));
    if (!is_measured || type->id == TYPE_VOID) {
        error_set(command->error, errors.unmeasured,
                  "the table keeps no statistics for `%s`, so ordering by it would skip nothing",
                  name_last(name));
        error_hint(command->error, "Name it in the property delta.dataSkippingStatsColumns.");
        return STATUS_FAILED;
    }
    return LIST_APPEND(command->arena, command->error, keys, key);
}

Status bind_zorder_keys(Write *write, const Names *names, ClusterKeys *out)
{
    static const KeyErrors errors = {ERROR_DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST,
                                     ERROR_DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS};
    *out = (ClusterKeys){0};
    for (uint32_t i = 0; i < names->count; i++) {
        TRY(bind_key(write, &names->items[i], errors, out));
    }
    return STATUS_OK;
}

Status write_clustering(Write *write, const Names *names, ClusterKeys *out)
{
    static const KeyErrors errors = {ERROR_COLUMN_NOT_DEFINED_IN_TABLE,
                                     ERROR_DELTA_CLUSTERING_COLUMN_MISSING_STATS};
    Binder *binder = &write->command->binder;
    Error *error = write->command->error;
    if (names->count > MOST_CLUSTERING_KEYS) {
        return FAIL(error, ERROR_DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS,
                    "CLUSTER BY takes up to %d columns, not %u", MOST_CLUSTERING_KEYS,
                    names->count);
    }
    *out = (ClusterKeys){0};
    for (uint32_t i = 0; i < names->count; i++) {
        const Name *name = &names->items[i];
        TRY(bind_key(write, name, errors, out));
        const Field *field = out->items[i].field;
        if (!type_has_bounds(field->type)) {
            return BIND_FAIL(binder, name->position,
                             ERROR_DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED,
                             "`%s` is %s, for which files have no minimum and maximum", field->name,
                             type_name(field->type).text);
        }
        for (uint32_t j = 0; j < i; j++) {
            if (out->items[j].field != field) continue;
            return BIND_FAIL(binder, name->position, ERROR_COLUMN_ALREADY_EXISTS,
                             "CLUSTER BY names `%s` twice", field->name);
        }
    }
    return transaction_set_clustering(write->transaction, out, error);
}

Status spell_keys(Command *command, const ClusterKeys *keys, NameList *out)
{
    *out = (NameList){0};
    for (uint32_t i = 0; i < keys->count; i++) {
        const NameList *parts = &keys->items[i].names;
        Buffer text = {.memory = command->arena->memory};
        for (uint32_t j = 0; j < parts->count; j++) {
            if (j > 0) buffer_append_byte(&text, '.');
            sql_quote_name(parts->items[j], &text);
        }
        const char *name = buffer_finish(&text, command->arena, command->error);
        NEED(name);
        TRY(LIST_APPEND(command->arena, command->error, out, name));
    }
    return STATUS_OK;
}

const char *keys_as_json(Command *command, const ClusterKeys *keys)
{
    NameList names;
    TRY_OR_NULL(spell_keys(command, keys, &names));
    Buffer json = {.memory = command->arena->memory};
    json_begin_array(&json);
    for (uint32_t i = 0; i < names.count; i++) {
        json_write_string(&json, text_of(names.items[i]));
    }
    json_end_array(&json);
    return buffer_finish(&json, command->arena, command->error);
}

const char *join_keys(Command *command, const ClusterKeys *keys, const char *separator)
{
    NameList names;
    TRY_OR_NULL(spell_keys(command, keys, &names));
    Buffer text = {.memory = command->arena->memory};
    for (uint32_t i = 0; i < names.count; i++) {
        buffer_printf(&text, "%s%s", i ? separator : "", names.items[i]);
    }
    return buffer_finish(&text, command->arena, command->error);
}

Status table_keys(Command *command, const ResolvedName *table, ClusterKeys *out)
{
    *out = (ClusterKeys){0};
    if (table->format) return STATUS_OK;
    const Snapshot *snapshot = bind_snapshot_at(&command->binder, table->entry.location, NULL);
    NEED(snapshot);
    return clustering_keys(snapshot, command->arena, out, command->error);
}
