/* bind_relation.c: queries and what stands in FROM, by kind; aliases, VALUES and samples. */
#include "column/builder.h"
#include "expr/evaluator.h"
#include "plan/bind_internal.h"
#include "sql/parse.h"

Binder binder_start(Runtime *runtime, const Environment *environment, Arena *arena, Error *error)
{
    return (Binder){.planner = {{runtime, arena, error, -1, .parse_type = sql_parse_type_or_schema},
                                runtime,
                                arena,
                                error},
                    .environment = environment,
                    .database = runtime->database};
}

Status bind_plan(Binder *binder, Plan *plan, uint32_t count, Bound *out)
{
    NEED(plan);
    *out = (Bound){plan};
    return bind_add_columns(binder, &out->columns, &(ExprList){plan->outputs.items, count});
}

Status bind_alias(Binder *binder, Bound *bound, const char *table, const NameList *columns,
                  int32_t position)
{
    NamedColumns visible = {0};
    for (uint32_t i = 0; i < bound->columns.count; i++) {
        const NamedColumn *column = &bound->columns.items[i];
        if (column->is_hidden) continue;
        const bool is_renamed = columns && visible.count < columns->count;
        const char *name = is_renamed ? columns->items[visible.count] : column->name;
        TRY(bind_add_column(binder, &visible, (NamedColumn){NULL, table, name, column->value}));
    }
    if (columns && columns->count && columns->count != visible.count) {
        return BIND_FAIL(binder, position, ERROR_ASSIGNMENT_ARITY_MISMATCH,
                         "`%s` has %u columns, but %u names are given for them", table,
                         visible.count, columns->count);
    }
    bound->columns = visible;
    return STATUS_OK;
}

Plan *bound_output(Binder *binder, const Bound *bound)
{
    const ExprList *outputs = &bound->plan->outputs;
    bool is_exact = outputs->count == bound->columns.count;
    for (uint32_t i = 0; is_exact && i < outputs->count; i++) {
        const NamedColumn *column = &bound->columns.items[i];
        is_exact = !column->is_hidden && column->value->column == outputs->items[i]->column &&
                   strcmp(column->name, outputs->items[i]->name) == 0;
    }
    if (is_exact) return bound->plan;
    Plan *project = plan_project(&binder->planner, bound->plan);
    for (uint32_t i = 0; i < bound->columns.count; i++) {
        const NamedColumn *column = &bound->columns.items[i];
        if (column->is_hidden) continue;
        if (!plan_project_value(&binder->planner, project, column->name, column->value))
            return NULL;
    }
    return project;
}

Plan *bind_query(Binder *binder, const Relation *query)
{
    Bound bound;
    TRY_OR_NULL(bind_relation(binder, query, &bound));
    return bound_output(binder, &bound);
}

/* One column of VALUES, in the type that all of its cells widen to. */
static const Vector *bind_values_column(Binder *binder, const NodeList *rows, uint32_t column)
{
    Planner *planner = &binder->planner;
    const Vector **cells = ARENA_NEW(planner->arena, const Vector *, rows->count, planner->error);
    if (!cells) return NULL;
    const Type *type = type_of(TYPE_VOID);
    for (uint32_t row = 0; row < rows->count; row++) {
        const Node *cell = rows->items[row]->arguments.items[column];
        if (!(cells[row] = bind_constant(binder, cell, "VALUES"))) return NULL;
        const Type *common;
        TRY_OR_NULL(type_common(type, cells[row]->type, planner->arena, &common, planner->error));
        if (!common) {
            error_set(planner->error, ERROR_INVALID_INLINE_TABLE,
                      "column %u of VALUES holds both %s and %s", column + 1, type_name(type).text,
                      type_name(cells[row]->type).text);
            error_locate(planner->error, cell->position);
            return NULL;
        }
        type = common;
    }
    Builder *builder = builder_create(type, rows->count, planner->arena, planner->error);
    for (uint32_t row = 0; builder && row < rows->count; row++) {
        ExprContext *context = &planner->exprs;
        context->sql_position = rows->items[row]->arguments.items[column]->position;
        const Vector *value = cells[row];
        if (!type_equal(value->type, type)) {
            const Expr *cast =
                expr_cast(context, expr_literal(context, value), type, CAST_IMPLICIT);
            if (!cast || !(value = evaluate_constant(context, cast))) return NULL;
        }
        TRY_OR_NULL(builder_append_range(builder, value, 0, 1, planner->error));
    }
    return builder ? &builder->vector : NULL;
}

static Status bind_values(Binder *binder, const Relation *relation, Bound *out)
{
    Planner *planner = &binder->planner;
    const NodeList *rows = &relation->rows;
    const uint32_t width = rows->items[0]->arguments.count;
    for (uint32_t row = 1; row < rows->count; row++) {
        if (rows->items[row]->arguments.count == width) continue;
        return BIND_FAIL(binder, rows->items[row]->position, ERROR_INVALID_INLINE_TABLE,
                         "this row has %u values, but the first has %u",
                         rows->items[row]->arguments.count, width);
    }
    Field *fields = ARENA_NEW(planner->arena, Field, width, planner->error);
    const Vector **columns = ARENA_ARRAY(planner->arena, const Vector *, width, planner->error);
    NEED(fields && columns);
    for (uint32_t i = 0; i < width; i++) {
        NEED(columns[i] = bind_values_column(binder, rows, i));
        fields[i].type = columns[i]->type;
        NEED(fields[i].name = arena_printf(planner->arena, planner->error, "col%u", i + 1));
    }
    const Type *schema = type_nested(TYPE_STRUCT, fields, width, planner->arena, planner->error);
    Vector *structs = vector_create(schema, rows->count, planner->arena, planner->error);
    NEED(structs);
    memcpy(structs->children, columns, width * sizeof *columns);
    return bind_plan(binder, plan_structs(planner, structs), width, out);
}

static Status bind_aliased(Binder *binder, const Relation *relation, Bound *out)
{
    const NameList *names = &relation->alias.columns;
    TRY(bind_relation(binder, relation->input, out));
    if (relation->input->kind == RELATION_VALUES && names->count > out->columns.count) {
        return BIND_FAIL(binder, relation->position, ERROR_INVALID_INLINE_TABLE,
                         "VALUES has %u columns, but %u names are given for them",
                         out->columns.count, names->count);
    }
    return bind_alias(binder, out, relation->alias.name, names, relation->position);
}

static Status bind_with(Binder *binder, const Relation *relation, Bound *out)
{
    CommonTableScope *outer = binder->common_tables;
    TRY(bind_common_tables(binder, relation));
    TRY(bind_relation(binder, relation->input, out));
    binder->common_tables = outer;
    return STATUS_OK;
}

static Status bind_named_table(Binder *binder, const Relation *relation, Bound *out)
{
    const Name *name = &relation->table.name;
    const TimeTravel *as_of = &relation->table.as_of;
    CommonTableScope *common = find_common_table(binder, name);
    if (!common) return bind_table(binder, name, as_of, out);
    if (!as_of->version && !as_of->timestamp) return bind_common_table(binder, common, out);
    return FAIL(binder->planner.error, ERROR_UNSUPPORTED_FEATURE,
                "`%s` is defined by WITH, so it has no earlier versions", name_last(name));
}

static Status bind_sample(Binder *binder, const Relation *relation, Bound *out)
{
    ExprContext *context = &binder->planner.exprs;
    TRY(bind_relation(binder, relation->input, out));
    const Vector *given = bind_constant(binder, relation->sample.fraction, "TABLESAMPLE");
    NEED(given);
    const Expr *fraction =
        expr_cast(context, expr_literal(context, given), type_of(TYPE_DOUBLE), CAST_IMPLICIT);
    const Vector *value = fraction ? evaluate_constant(context, fraction) : NULL;
    NEED(value);
    if (vector_is_null(value, 0) || !(vector_double(value, 0) >= 0 && vector_double(value, 0) <= 1))
        return FAIL(context->error, ERROR_INVALID_PARAMETER_VALUE,
                    "a sample takes from none to all of the rows");
    const Expr *seed = NULL;
    if (relation->sample.seed)
        NEED(seed =
                 bind_expression(binder, &(Scope){.clause = "TABLESAMPLE"}, relation->sample.seed));
    const Expr *draw = expr_call(context, "rand", &seed, seed != NULL);
    return apply_condition(binder, &out->plan, expr_compare(context, COMPARE_LESS, draw, fraction));
}

static Status bind_by_kind(Binder *binder, const Relation *relation, Bound *out)
{
    switch (relation->kind) {
    case RELATION_TABLE:
        return bind_named_table(binder, relation, out);
    case RELATION_FUNCTION:
        if (is_generator(relation->function))
            return bind_generator_table(binder, relation->function, out);
        return bind_table_function(binder, relation->function, out);
    case RELATION_VALUES:
        return bind_values(binder, relation, out);
    case RELATION_STATEMENT: {
        binder->runs_commands = true;
        Plan *plan = binder->environment->plan_command(binder, relation->statement);
        return bind_plan(binder, plan, plan ? plan->outputs.count : 0, out);
    }
    case RELATION_ALIAS:
        return bind_aliased(binder, relation, out);
    case RELATION_JOIN:
        return bind_join(binder, relation, out);
    case RELATION_SET:
        return bind_set_operation(binder, relation, out);
    case RELATION_SELECT:
        return bind_select(binder, relation, NULL, out);
    case RELATION_ORDER:
        return bind_order(binder, relation, out);
    case RELATION_SAMPLE:
        return bind_sample(binder, relation, out);
    case RELATION_PIVOT:
        return bind_pivot(binder, relation, out);
    case RELATION_STREAM:
    case RELATION_WATERMARK:
        return binder->environment->bind_stream(binder, relation, out);
    case RELATION_UNPIVOT:
        return bind_unpivot(binder, relation, out);
    default:
        return bind_with(binder, relation, out);
    }
}

Status bind_relation(Binder *binder, const Relation *relation, Bound *out)
{
    TRY(binder_descend(binder, relation->position));
    const Status status = bind_by_kind(binder, relation, out);
    binder->depth--;
    if (status != STATUS_OK) error_locate(binder->planner.error, relation->position);
    return status;
}
