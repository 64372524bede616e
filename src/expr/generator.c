#include "expr/generator.h"

#include "expr/construct.h"
#include "expr/evaluator.h"

typedef const Expr *MakeList(ExprContext *context, const Expr **arguments, uint32_t count);

static const Expr *any_list(ExprContext *context, const Expr **arguments, uint32_t count)
{
    if (arguments[0]->type->storage == STORAGE_LIST) return arguments[0];
    return REFUSE(context, ERROR_DATATYPE_MISMATCH, "only an array or a map explodes, not %s",
                  type_name(arguments[0]->type).text);
}

static const Expr *list_of_structs(ExprContext *context, const Expr **arguments, uint32_t count)
{
    const Type *type = arguments[0]->type;
    if (type->id == TYPE_ARRAY && type->fields[0].type->id == TYPE_STRUCT) return arguments[0];
    return REFUSE(context, ERROR_DATATYPE_MISMATCH, "inline takes an array of structs, not %s",
                  type_name(type).text);
}

static const Expr *variant_entries(ExprContext *context, const Expr **arguments, uint32_t count)
{
    return expr_call(context, "variant_entries", arguments, count);
}

static const Expr *json_fields(ExprContext *context, const Expr **arguments, uint32_t count)
{
    return expr_call(context, "array", EXPRS(expr_call(context, "json_fields", arguments, count)));
}

/* Values are dealt out row by row; each column has the one type of those that are not NULL. */
static const Type *stacked_type(ExprContext *context, const Expr *const *values, uint32_t count,
                                uint32_t width)
{
    Field *fields = ARENA_NEW(context->arena, Field, width, context->error);
    for (uint32_t i = 0; fields && i < count; i++) {
        Field *field = &fields[i % width];
        const Type *type = values[i]->type;
        if (i < width) field->name = arena_printf(context->arena, context->error, "col%u", i);
        if (!field->name) return NULL;
        if (i < width || field->type->id == TYPE_VOID) field->type = type;
        if (type->id == TYPE_VOID || type_equal(type, field->type)) continue;
        return REFUSE(context, ERROR_DATATYPE_MISMATCH, "column %u of stack holds both %s and %s",
                      i % width + 1, type_name(field->type).text, type_name(type).text);
    }
    return fields ? type_nested(TYPE_STRUCT, fields, width, context->arena, context->error) : NULL;
}

static const Expr *stacked_rows(ExprContext *context, const Expr **arguments, uint32_t count)
{
    enum { MAX_ROWS = 100000 };
    const Expr *number = expr_fold(context, arguments[0]);
    if (!number) return NULL;
    const bool is_known = number->kind == EXPR_LITERAL && !expr_is_null_literal(number);
    const Int128 height = is_known ? vector_integer(number->literal, 0) : 0;
    if (height < 1 || height > MAX_ROWS) {
        return REFUSE(context, ERROR_DATATYPE_MISMATCH,
                      "stack takes a constant number of rows, from 1 to %d", MAX_ROWS);
    }
    const Expr **values = arguments + 1;
    const uint32_t value_count = count - 1;
    const uint32_t width = (uint32_t)((value_count + height - 1) / height);
    const Type *type = stacked_type(context, values, value_count, width);
    const Expr **rows = ARENA_NEW(context->arena, const Expr *, height, context->error);
    const Expr **cells = ARENA_NEW(context->arena, const Expr *, width, context->error);
    if (!type || !rows || !cells) return NULL;
    for (uint32_t row = 0, next = 0; row < height; row++) {
        for (uint32_t i = 0; i < width; i++, next++) {
            const Type *wanted = type->fields[i].type;
            cells[i] = next < value_count ? expr_cast(context, values[next], wanted, CAST_IMPLICIT)
                                          : expr_null(context, wanted);
        }
        rows[row] = expr_struct(context, type, cells);
    }
    return expr_call(context, "array", rows, (uint32_t)height);
}

typedef struct {
    Usage usage;
    MakeList *make_list;
    Generator shape;
} Row;

/* clang-format off */
static const Row rows[] = {
    {{"explode", "collection any", "rows", "A row for each element of an array or entry of a map."},
     any_list},
    {{"explode_outer", "collection any", "rows", "As explode, with NULLs if there is none."},
     any_list, {.is_outer = true}},
    {{"posexplode", "collection any", "rows", "As explode, with each position from 0."},
     any_list, {.has_position = true}},
    {{"posexplode_outer", "collection any", "rows", "As posexplode, with NULLs if there is none."},
     any_list, {.has_position = true, .is_outer = true}},
    {{"inline", "input any", "rows", "A row for each struct of an array, with its fields."},
     list_of_structs, {.spreads_fields = true}},
    {{"inline_outer", "input any", "rows", "As inline, with NULLs if there is none."},
     list_of_structs, {.spreads_fields = true, .is_outer = true}},
    {{"stack", "rows int, value any...", "rows", "The values, dealt out into that many rows."},
     stacked_rows, {.spreads_fields = true}},
    {{"json_tuple", "json string, key string...", "rows", "One row with the text of each member."},
     json_fields, {.spreads_fields = true}},
    {{"variant_explode", "input variant", "rows",
      "The position, key and value of each member of an object or array."},
     variant_entries, {.spreads_fields = true}},
    {{"variant_explode_outer", "input variant", "rows",
      "As variant_explode, with NULLs if there is none."},
     variant_entries, {.spreads_fields = true, .is_outer = true}},
};
/* clang-format on */

const Usage *generator_usage_at(size_t index)
{
    return index < COUNT_OF(rows) ? &rows[index].usage : NULL;
}

static const Row *find_row(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (name_equal(rows[i].usage.names, name)) return &rows[i];
    }
    return NULL;
}

bool generator_exists(const char *name)
{
    return find_row(name) != NULL;
}

Status generator_resolve(ExprContext *context, const char *name, ExprList arguments,
                         const char *const *names, Generator *out)
{
    const Row *row = find_row(name);
    const Expr *const *ordered = arguments.items;
    TRY(usage_complete(context, &row->usage, names, &ordered, &arguments.count));
    const Expr **cast = usage_apply(context, &row->usage, name, ordered, arguments.count);
    NEED(cast);
    *out = row->shape;
    NEED(out->list = row->make_list(context, cast, arguments.count));
    return STATUS_OK;
}

Status generator_fields(ExprContext *context, const Generator *generator, FieldList *out)
{
    if (generator->has_position)
        TRY(LIST_APPEND(context->arena, context->error, out, (Field){"pos", type_of(TYPE_INT)}));
    const Type *type = generator->list->type;
    if (generator->spreads_fields) type = type->fields[0].type;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const char *name = type->id == TYPE_ARRAY ? "col" : type->fields[i].name;
        TRY(LIST_APPEND(context->arena, context->error, out, (Field){name, type->fields[i].type}));
    }
    return STATUS_OK;
}
