/* assignments.c: SET, of whole columns and of fields inside them. */
#include "command/change.h"
#include "command/row_rules.h"

/* An assignment whose name is used up to `depth`. */
typedef struct {
    const Name *name;
    uint32_t depth;
    const Expr *value;
} Setting;

typedef LIST(Setting) SettingList;

Status fail_unknown_field(Write *write, const Type *type, const char *name, int32_t position)
{
    Error *error = write->command->error;
    const bool is_column = type == write->metadata->schema;
    error_set(error, is_column ? ERROR_UNRESOLVED_COLUMN : ERROR_FIELD_NOT_FOUND,
              "the table has no %s `%s`", is_column ? "column" : "field", name);
    error_locate(error, position);
    NearestName nearest = {.wanted = name};
    for (uint32_t i = 0; i < type->field_count; i++) {
        nearest_name_offer(&nearest, type->fields[i].name);
    }
    nearest_name_hint(&nearest, error);
    return STATUS_FAILED;
}

static const Expr **assign_fields(Write *write, const Type *type, const Expr *const *old,
                                  const SettingList *settings);

static const Expr *assign_field(Write *write, const Field *field, const Expr *old,
                                const SettingList *settings)
{
    Planner *planner = write->planner;
    const Type *type = field->type;
    for (uint32_t i = 0; i < settings->count; i++) {
        const Setting *setting = &settings->items[i];
        const bool is_whole = setting->depth == setting->name->parts.count;
        if (is_whole && settings->count == 1)
            return write_convert(write, setting->value, field, FIELDS_BY_NAME);
        if (!is_whole && type->id == TYPE_STRUCT) continue;
        error_set(planner->error,
                  is_whole ? ERROR_DELTA_CONFLICT_SET_COLUMN
                           : ERROR_DELTA_UNSUPPORTED_FIELD_UPDATE_NON_STRUCT,
                  is_whole ? "`%s` is set more than once"
                           : "`%s` is no struct, so it has no field to set",
                  field->name);
        error_locate(planner->error, setting->name->position);
        return NULL;
    }
    const Expr **old_parts =
        ARENA_NEW(planner->arena, const Expr *, type->field_count, planner->error);
    if (!old_parts) return NULL;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!(old_parts[i] = expr_field(&planner->exprs, old, i))) return NULL;
    }
    const Expr **parts = assign_fields(write, type, old_parts, settings);
    for (uint32_t i = 0; parts && i < type->field_count; i++) {
        if (!parts[i]) parts[i] = old_parts[i];
    }
    /* Only the column knows the lengths of the CHAR and VARCHAR fields inside it. */
    const Expr *whole = parts ? expr_struct(&planner->exprs, type, parts) : NULL;
    return write_convert(write, whole, field, FIELDS_BY_POSITION);
}

/* A value for each field of `type` that is set, and NULL for the others. */
static const Expr **assign_fields(Write *write, const Type *type, const Expr *const *old,
                                  const SettingList *settings)
{
    Planner *planner = write->planner;
    const Expr **values =
        ARENA_NEW(planner->arena, const Expr *, type->field_count, planner->error);
    SettingList *by_field =
        ARENA_NEW(planner->arena, SettingList, type->field_count, planner->error);
    if (!values || !by_field) return NULL;
    for (uint32_t i = 0; i < settings->count; i++) {
        Setting setting = settings->items[i];
        const char *name = setting.name->parts.items[setting.depth++];
        const int32_t field = type_find_field(type, name);
        if (field < 0) {
            fail_unknown_field(write, type, name, setting.name->position);
            return NULL;
        }
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &by_field[field], setting));
    }
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (by_field[i].count &&
            !(values[i] = assign_field(write, &type->fields[i], old[i], &by_field[i])))
            return NULL;
    }
    return values;
}

NameList assigned_path(const Target *target, const Name *name)
{
    const NameList *parts = &name->parts;
    if (target->rows.columns.count == 0) return *parts;
    const char *table = target->rows.columns.items[0].table;
    const Type *schema = target->write.metadata->schema;
    const bool is_qualified =
        parts->count > 1 && name_equal(parts->items[0], table) &&
        (type_find_field(schema, parts->items[1]) >= 0 || type_find_field(schema, table) < 0);
    return (NameList){parts->items + is_qualified, parts->count - is_qualified};
}

/* A column of that name hides the keyword. */
static bool asks_for_default(const Scope *scope, const Node *value)
{
    if (!is_default_keyword(value)) return false;
    for (uint32_t i = 0; i < scope->columns->count; i++) {
        if (name_equal(scope->columns->items[i].name, "default")) return false;
    }
    return true;
}

static const Expr *bind_assigned_value(Write *write, const Scope *scope, const NameList *path,
                                       const Node *value, bool is_insert)
{
    const int32_t column = type_find_field(write->metadata->schema, path->items[0]);
    const bool is_default = column >= 0 && path->count == 1 && asks_for_default(scope, value);
    if (column >= 0 && !(is_default && is_insert))
        TRY_OR_NULL(rules_allow_value(write, (uint32_t)column, is_insert));
    if (!is_default) return bind_expression(&write->command->binder, scope, value);
    const RowRules *rules = rules_of(write);
    return rules ? rules->columns[column].fallback : NULL;
}

const Expr **bind_assignments(Target *target, const Scope *scope, const AssignmentList *assignments,
                              bool is_insert)
{
    Write *write = &target->write;
    Planner *planner = write->planner;
    const Type *schema = write->metadata->schema;
    SettingList settings = {0};
    for (uint32_t i = 0; i < assignments->count; i++) {
        const Name *name = &assignments->items[i].column;
        const NameList path = assigned_path(target, name);
        const Setting setting = {
            name, name->parts.count - path.count,
            bind_assigned_value(write, scope, &path, assignments->items[i].value, is_insert)};
        if (!setting.value) return NULL;
        if (is_insert && path.count > 1) {
            error_set(planner->error, ERROR_DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION,
                      "INSERT takes whole columns, not fields");
            error_locate(planner->error, name->position);
            return NULL;
        }
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &settings, setting));
    }
    return assign_fields(write, schema, target->old_values, &settings);
}
