#include "support/expression.h"

#include "column/value_text.h"
#include "plan/bind.h"
#include "sql/parse.h"

ExprContext fixture_context(Fixture *fixture)
{
    return (ExprContext){&fixture->runtime, &fixture->arena, &fixture->error, -1};
}

const Expr *fixture_expression(Fixture *fixture, const Type *schema, const char *sql)
{
    const Environment environment = {0};
    Binder binder = binder_start(&fixture->runtime, &environment, &fixture->arena, &fixture->error);
    binder.sight = SEES_BUILT_INS;
    ExprContext *context = &binder.planner.exprs;
    NamedColumns columns = {0};
    for (uint32_t i = 0; schema && i < schema->field_count; i++) {
        const Field *field = &schema->fields[i];
        const NamedColumn column = {.name = field->name,
                                    .value = expr_column(context, i, field->name, field->type)};
        TRY_OR_NULL(LIST_APPEND(&fixture->arena, &fixture->error, &columns, column));
    }
    /* Only what a statement holds has positions. */
    const char *text = arena_printf(&fixture->arena, &fixture->error, "SELECT %s", sql);
    const Statement *statement = text ? sql_parse_statement(context, text_of(text), NULL) : NULL;
    if (!statement) return NULL;
    return bind_expression(&binder, &(Scope){&columns, "a test"},
                           statement->query->select.items.items[0]);
}

static const char *finish(Fixture *fixture, Buffer *buffer)
{
    const char *text = buffer_finish(buffer, &fixture->arena, &fixture->error);
    assert_non_null(text);
    return text;
}

const char *fixture_spell(Fixture *fixture, const Vector *vector, uint32_t row)
{
    Buffer buffer = {.memory = &fixture->memory};
    format_value(vector, row, fixture->runtime.time_zone, &buffer);
    return finish(fixture, &buffer);
}

const char *fixture_answer(Fixture *fixture, const char *sql)
{
    ExprContext context = fixture_context(fixture);
    const Vector *value = evaluate_constant(&context, fixture_expression(fixture, NULL, sql));
    if (!value) return error_class_name(fixture->error.error_class);
    Buffer buffer = {.memory = &fixture->memory};
    buffer_printf(&buffer, "%s %s", type_name(value->type).text, fixture_spell(fixture, value, 0));
    return finish(fixture, &buffer);
}

const char *fixture_name(Fixture *fixture, const Expr *expr)
{
    Buffer buffer = {.memory = &fixture->memory};
    expr_format(expr, fixture->runtime.time_zone, &buffer);
    return finish(fixture, &buffer);
}
