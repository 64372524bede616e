/* alter_bloom_index.c: CREATE and DROP BLOOMFILTER INDEX. Files that exist stay as they are. */
#include "command/alter.h"
#include "delta/bloom_index.h"
#include "delta/schema_edit.h"

static Status find_indexed_column(Alter *alter, const Name *name, ErrorClass if_missing,
                                  uint32_t *out)
{
    Binder *binder = &alter->write.command->binder;
    const int32_t position = type_find_field(alter->metadata.schema, name->parts.items[0]);
    if (position < 0) {
        return BIND_FAIL(binder, name->position, if_missing, "the table has no column `%s`",
                         name->parts.items[0]);
    }
    *out = (uint32_t)position;
    if (name->parts.count == 1) return STATUS_OK;
    return BIND_FAIL(binder, name->position, ERROR_DELTA_UNSUPPORTED_NESTED_COLUMN_IN_BLOOM_FILTER,
                     "a field inside `%s` cannot have a bloom filter index", name->parts.items[0]);
}

static Status check_takes_index(Alter *alter, const Name *name, uint32_t position)
{
    Binder *binder = &alter->write.command->binder;
    const Field *column = &alter->metadata.schema->fields[position];
    if (metadata_partition_position(&alter->metadata, position) >= 0) {
        return BIND_FAIL(
            binder, name->position, ERROR_DELTA_UNSUPPORTED_PARTITION_COLUMN_IN_BLOOM_FILTER,
            "the partition column `%s` cannot have a bloom filter index", column->name);
    }
    if (type_takes_bloom_index(column->type)) return STATUS_OK;
    return BIND_FAIL(binder, name->position, ERROR_DELTA_UNSUPPORTED_COLUMN_TYPE_IN_BLOOM_FILTER,
                     "`%s` is %s, which cannot have a bloom filter index", column->name,
                     type_name(column->type).text);
}

static Status adopt_indexes(Alter *alter, const NameList *names)
{
    TRY(alter_list_parameter(alter, "columns", names));
    return transaction_set_metadata(alter->write.transaction, &alter->metadata, alter->error);
}

Status alter_create_bloom_index(Alter *alter)
{
    Field *columns = type_detach(&alter->metadata.schema, alter->arena, alter->error);
    NEED(columns);
    NameList names = {0};
    for (uint32_t i = 0; i < alter->alteration->columns.count; i++) {
        const ColumnChange *change = &alter->alteration->columns.items[i];
        uint32_t position;
        TRY(find_indexed_column(alter, &change->path,
                                ERROR_DELTA_CANNOT_CREATE_BLOOM_FILTER_NON_EXISTING_COL,
                                &position));
        TRY(check_takes_index(alter, &change->path, position));
        Field *column = &columns[position];
        if (name_list_find(&names, column->name) >= 0) {
            return BIND_FAIL(&alter->write.command->binder, change->path.position,
                             ERROR_DELTA_MULTIPLE_CONF_FOR_SINGLE_COLUMN_IN_BLOOM_FILTER,
                             "`%s` is given twice", column->name);
        }
        TRY(LIST_APPEND(alter->arena, alter->error, &names, column->name));

        /* A column's own options are found before those for all. */
        Properties options = {0};
        TRY(properties_merge(&options, &change->options, alter->arena, alter->error));
        const Properties *shared = &alter->statement->options;
        for (uint32_t j = 0; j < shared->count; j++) {
            TRY(LIST_APPEND(alter->arena, alter->error, &options, shared->items[j]));
        }
        TRY(bloom_index_set(column, &options, alter->arena, alter->error));
    }
    return adopt_indexes(alter, &names);
}

Status alter_drop_bloom_index(Alter *alter)
{
    Field *columns = type_detach(&alter->metadata.schema, alter->arena, alter->error);
    NEED(columns);
    NameList names = {0};
    const uint32_t named_count = alter->alteration->columns.count;
    const uint32_t count = named_count ? named_count : alter->metadata.schema->field_count;
    for (uint32_t i = 0; i < count; i++) {
        const Name *name = named_count ? &alter->alteration->columns.items[i].path : NULL;
        uint32_t position = i;
        if (name) {
            TRY(find_indexed_column(
                alter, name, ERROR_DELTA_BLOOM_FILTER_DROP_ON_NON_EXISTING_COLUMNS, &position));
        }
        bool existed;
        TRY(bloom_index_remove(&columns[position], alter->arena, &existed, alter->error));
        if (existed) {
            TRY(LIST_APPEND(alter->arena, alter->error, &names, columns[position].name));
        } else if (name) {
            return BIND_FAIL(&alter->write.command->binder, name->position,
                             ERROR_DELTA_CANNOT_DROP_BLOOM_FILTER_ON_NON_INDEXED_COLUMN,
                             "`%s` has no bloom filter index", columns[position].name);
        }
    }
    return adopt_indexes(alter, &names);
}
