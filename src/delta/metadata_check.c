#include "delta/metadata_check.h"

#include "delta/column_mapping.h"

/* Well below TYPE_MAX_PARTS, since a checkpoint has three statistics for each. */
enum { MAX_TABLE_FIELDS = 1 << 15 };

typedef struct {
    bool allows_any_name;
    bool allows_void;
} Rules;

static Status check_name(const Type *type, uint32_t position, Rules rules, Error *error)
{
    const char *name = type->fields[position].name;
    if (!*name || (!rules.allows_any_name && strpbrk(name, " ,;{}()\n\t="))) {
        error_set(error, ERROR_DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES,
                  "the column name '%s' is empty, or holds white space or one of ,;{}()=", name);
        error_hint(error,
                   "Give the column another name, or set the table property " MAPPING_MODE_KEY
                   " to 'name'.");
        return STATUS_FAILED;
    }
    if (type_find_field(type, name) != (int32_t)position) {
        return FAIL(error, ERROR_DELTA_DUPLICATE_COLUMNS_FOUND,
                    "the column name %s occurs twice; letter case makes no difference", name);
    }
    return STATUS_OK;
}

/* `name` is that of the nearest struct field around the type. */
static Status check_type(const Type *type, const char *name, uint32_t depth, Rules rules,
                         Error *error)
{
    if (depth > TYPE_MAX_DEPTH) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "the column %s is over %d levels deep", name,
                    TYPE_MAX_DEPTH);
    }
    if (type->storage == STORAGE_LIST && type_contains(type, TYPE_VOID)) {
        error_set(error, ERROR_DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE,
                  "the column %s is %s, and a table cannot hold void in an array or a map", name,
                  type_name(type).text);
        error_hint(error, "CAST the value to the type that it should have.");
        return STATUS_FAILED;
    }
    if ((type->id == TYPE_VOID && !rules.allows_void) || type_is_any_interval(type) ||
        (type->id == TYPE_STRUCT && type->field_count == 0)) {
        error_set(error, ERROR_DELTA_UNSUPPORTED_DATA_TYPES,
                  "the column %s is %s, which a table cannot hold", name, type_name(type).text);
        error_hint(error, "CAST the value to the type that it should have.");
        return STATUS_FAILED;
    }
    for (uint32_t i = 0; i < type->field_count; i++) {
        const bool is_named = type->id == TYPE_STRUCT;
        if (is_named) TRY(check_name(type, i, rules, error));
        TRY(check_type(type->fields[i].type, is_named ? type->fields[i].name : name, depth + 1,
                       rules, error));
    }
    return STATUS_OK;
}

/* An edit leaves Type.part_count behind. */
static size_t count_fields(const Type *type)
{
    size_t count = type->field_count;
    for (uint32_t i = 0; i < type->field_count; i++) {
        count += count_fields(type->fields[i].type);
    }
    return count;
}

Status metadata_check(const Metadata *metadata, const Metadata *current, Error *error)
{
    const Type *schema = metadata->schema;
    /* A table may begin without columns, and get them from its first rows. */
    if (schema->field_count == 0) {
        if (!current || current->schema->field_count == 0 ||
            properties_get(&metadata->configuration, KIND_PROPERTY))
            return STATUS_OK;
        return FAIL(error, ERROR_DELTA_EMPTY_DATA, "a table needs at least one column");
    }
    if (count_fields(schema) > MAX(current ? count_fields(current->schema) : 0, MAX_TABLE_FIELDS)) {
        return FAIL(error, ERROR_LIMIT_EXCEEDED,
                    "a table has more than %d columns, nested fields included", MAX_TABLE_FIELDS);
    }
    const Rules rules = {column_mapping_mode(metadata) != MAPPING_NONE,
                         current && type_contains(current->schema, TYPE_VOID)};
    TRY(check_type(schema, "", 0, rules, error));
    for (uint32_t i = 0; i < metadata->partition_columns.count; i++) {
        const uint32_t column = metadata->partition_columns.items[i];
        const Field *field = &schema->fields[column];
        if (type_is_nested(field->type)) {
            return FAIL(error, ERROR_DELTA_INVALID_PARTITION_COLUMN_TYPE,
                        "%s is %s, so it cannot be a partition column", field->name,
                        type_name(field->type).text);
        }
        if (metadata_partition_position(metadata, column) != (int32_t)i) {
            return FAIL(error, ERROR_DELTA_DUPLICATE_COLUMNS_FOUND,
                        "the partition column %s is named twice", field->name);
        }
    }
    if (metadata->partition_columns.count == schema->field_count) {
        return FAIL(error, ERROR_DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION,
                    "a table needs a column that is no partition column");
    }
    return STATUS_OK;
}

Status metadata_check_rows(const Metadata *metadata, Error *error)
{
    bool stores_any = false;
    for (uint32_t i = 0; i < metadata->schema->field_count; i++) {
        const Field *field = &metadata->schema->fields[i];
        stores_any |= metadata_stores_column(metadata, i);
        if (field->type->id == TYPE_VOID || !type_contains(field->type, TYPE_VOID)) continue;
        error_set(error, ERROR_DELTA_UNSUPPORTED_DATA_TYPES,
                  "silt cannot write rows to a table that has void inside the column %s",
                  field->name);
        return STATUS_FAILED;
    }
    if (stores_any) return STATUS_OK;
    return FAIL(error, ERROR_DELTA_UNSUPPORTED_DATA_TYPES,
                "a table takes no rows while all of its data columns are void");
}
