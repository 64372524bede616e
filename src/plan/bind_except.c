/* bind_except.c: `* EXCEPT (column, column.field)`, and the SET and DROP of a pipe. */
#include "plan/bind_internal.h"

/* The struct without the field that the parts of `name` from `part` on lead to. */
static const Expr *without_field(Planner *planner, const Expr *value, const Name *name,
                                 uint32_t part)
{
    if (!value) return NULL;
    const Type *type = value->type;
    const int32_t dropped =
        type->id == TYPE_STRUCT ? type_find_field(type, name->parts.items[part]) : -1;
    if (dropped < 0) {
        error_set(planner->error,
                  type->id == TYPE_STRUCT ? ERROR_FIELD_NOT_FOUND
                                          : ERROR_EXCEPT_NESTED_COLUMN_INVALID_TYPE,
                  "%s has no field `%s`", type_name(type).text, name->parts.items[part]);
        error_locate(planner->error, name->position);
        return NULL;
    }
    FieldList fields = {0};
    ExprList values = {0};
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (i == (uint32_t)dropped && part + 1 == name->parts.count) continue;
        const Expr *field = expr_field(&planner->exprs, value, i);
        if (i == (uint32_t)dropped) field = without_field(planner, field, name, part + 1);
        TRY_OR_NULL(append_expr(planner, &values, field));
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &fields,
                                (Field){type->fields[i].name, field->type}));
    }
    type = type_nested(TYPE_STRUCT, fields.items, fields.count, planner->arena, planner->error);
    return type ? expr_struct(&planner->exprs, type, values.items) : NULL;
}

Status exclude_columns(Binder *binder, const Scope *scope, const Node *star, NamedColumns *columns,
                       uint32_t first)
{
    if (star->excluded.count == 0) return STATUS_OK;
    NamedColumns all = {0};
    for (uint32_t i = first; i < columns->count; i++) {
        TRY(bind_add_column(binder, &all, columns->items[i]));
    }
    for (uint32_t index = 0; index < star->excluded.count; index++) {
        const Name *name = &star->excluded.items[index];
        /* Binding it reports a name that is unknown or ambiguous. */
        NEED(bind_column(binder, &(Scope){&all}, name));
        uint32_t parts_used, place = 0;
        const Expr *value = match_column(&all, name, &parts_used);
        while (place < all.count &&
               (all.items[place].value != value ||
                !name_equal(all.items[place].name, name->parts.items[parts_used - 1]))) {
            place++;
        }
        if (place == all.count) {
            return BIND_FAIL(binder, name->position, ERROR_UNRESOLVED_COLUMN,
                             "* does not stand for `%s`", name_last(name));
        }
        NamedColumn *column = &columns->items[first + place];
        if (!column->value || (column->value != value && parts_used == name->parts.count)) {
            return BIND_FAIL(binder, name->position, ERROR_EXCEPT_OVERLAPPING_COLUMNS,
                             "`%s` is left out twice", column->name);
        }
        if (parts_used < name->parts.count) {
            if (star->replacement) {
                return BIND_FAIL(binder, name->position, ERROR_UNSUPPORTED_FEATURE,
                                 "|> SET cannot assign to a field");
            }
            NEED(column->value = without_field(&binder->planner, column->value, name, parts_used));
        } else {
            *column = (NamedColumn){.name = column->name};
            if (star->replacement)
                NEED(column->value = bind_expression(binder, scope, star->replacement));
        }
    }
    uint32_t kept = first;
    for (uint32_t i = first; i < columns->count; i++) {
        if (columns->items[i].value) columns->items[kept++] = columns->items[i];
    }
    columns->count = kept;
    columns->names = NULL;
    return STATUS_OK;
}
