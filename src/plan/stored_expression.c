#include "plan/stored_expression.h"

#include "delta/schema_edit.h"
#include "plan/bind_internal.h"
#include "plan/char_type.h"
#include "sql/parse.h"

Status field_text(Planner *planner, const Field *field, const char *key, const char **out)
{
    return field_note(field, key, planner->arena, out, planner->error);
}

Status name_table_columns(Binder *binder, const Type *schema, const ExprList *values,
                          NamedColumns *out)
{
    *out = (NamedColumns){0};
    for (uint32_t i = 0; i < schema->field_count; i++) {
        const NamedColumn column = {.name = schema->fields[i].name, .value = values->items[i]};
        TRY(bind_add_column(binder, out, column));
        const CharType type = char_type_of(&schema->fields[i]);
        if (type.is_padded) TRY(note_padded_column(binder, column.value, type.length));
    }
    return STATUS_OK;
}

const Expr *bind_stored_expression(Binder *binder, const NamedColumns *columns, const char *sql)
{
    ExprContext *context = &binder->planner.exprs;
    const Binder outside = *binder;
    binder->sight = SEES_BUILT_INS;
    binder->arguments = NULL;
    binder->outer = NULL;
    const Node *node = sql_parse_expression(context, text_of(sql));
    const Expr *expr =
        node ? bind_expression(binder, &(Scope){columns, "a table's definition"}, node) : NULL;
    binder->sight = outside.sight;
    binder->arguments = outside.arguments;
    binder->outer = outside.outer;
    context->sql_position = -1;
    if (expr && binder->subqueries.count == outside.subqueries.count) return expr;
    if (expr) error_set(context->error, ERROR_UNSUPPORTED_FEATURE, "it cannot hold a subquery");
    context->error->sql_position = -1;
    return NULL;
}
