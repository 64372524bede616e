/* bind_pivot.c: PIVOT, which is an aggregation with a FILTER for each value, and UNPIVOT, which
 * explodes an array of its columns. */
#include "column/value_text.h"
#include "expr/evaluator.h"
#include "plan/bind_internal.h"

#include <assert.h>

/* The visible columns that `used` lacks. */
static Status other_columns(Binder *binder, const NamedColumns *columns, const ExprList *used,
                            NamedColumns *out)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        const NamedColumn *column = &columns->items[i];
        if (!column->is_hidden && !uses_any(column->value, used))
            TRY(bind_add_column(binder, out, *column));
    }
    return STATUS_OK;
}

typedef struct {
    Binder *binder;
    const Expr *column;
    Grouping written;        /* The calls, with no FILTER for a value yet. */
    NamedColumns aggregates; /* Over those. */
    bool nulls_absent_values;
    Grouping grouping;
    NamedColumns results;
} Pivot;

static Status bind_aggregates(Pivot *pivot, const Bound *input, const NodeList *nodes,
                              ExprList *used)
{
    Binder *binder = pivot->binder;
    Planner *planner = &binder->planner;
    const ExprList *inputs = &input->plan->outputs;
    const Scope scope = {&input->columns, "PIVOT", .grouping = &pivot->written};
    /* Where all results are numbers, Spark gives NULL for a value that a group lacks, even as a
     * count. */
    pivot->nulls_absent_values = true;
    for (uint32_t i = 0; i < nodes->count; i++) {
        const Expr *value = bind_expression(binder, &scope, nodes->items[i]);
        TRY(bind_add_column(
            binder, &pivot->aggregates,
            (NamedColumn){.name = derived_name(binder, nodes->items[i], value), .value = value}));
        if (!uses_only(value, &pivot->written.call_columns)) {
            return BIND_FAIL(binder, nodes->items[i]->position, ERROR_MISSING_AGGREGATION,
                             "in PIVOT, a column can stand only inside an aggregate");
        }
        pivot->nulls_absent_values &=
            type_is_numeric(value->type) || value->type->id == TYPE_BOOLEAN;
    }
    for (uint32_t i = 0; i < pivot->written.calls.count; i++) {
        const AggregateCall *call = &pivot->written.calls.items[i];
        for (uint32_t j = 0; j < call->arguments.count; j++) {
            TRY(append_used_columns(planner, used, call->arguments.items[j], inputs));
        }
        if (call->filter) TRY(append_used_columns(planner, used, call->filter, inputs));
    }
    return append_used_columns(planner, used, pivot->column, inputs);
}

/* Whether a row has that value, and what the value's columns are called. */
static Status bind_value(Pivot *pivot, const Node *node, const Expr **test, const char **name)
{
    Planner *planner = &pivot->binder->planner;
    ExprContext *context = &planner->exprs;
    const Vector *value = bind_constant(pivot->binder, node, "PIVOT");
    if (!value && planner->error->error_class == ERROR_UNRESOLVED_COLUMN)
        return BIND_FAIL(pivot->binder, node->position, ERROR_NON_LITERAL_PIVOT_VALUES,
                         "the values of PIVOT must be constants");
    NEED(value);
    const Expr *cast =
        expr_cast(context, expr_literal(context, value), pivot->column->type, CAST_EXPLICIT);
    if (!cast) {
        return BIND_FAIL(pivot->binder, node->position, ERROR_PIVOT_VALUE_DATA_TYPE_MISMATCH,
                         "this value is %s, but the column is %s", type_name(value->type).text,
                         type_name(pivot->column->type).text);
    }
    NEED(*test = expr_compare(context, COMPARE_NOT_DISTINCT, pivot->column, cast));
    Buffer text = {.memory = planner->arena->memory};
    if (node->alias || vector_is_null(value, 0)) {
        buffer_print(&text, node->alias ? node->alias : "null");
    } else {
        format_value(value, 0, planner->runtime->time_zone, &text);
    }
    NEED(*name = buffer_finish(&text, planner->arena, planner->error));
    return STATUS_OK;
}

static const Expr *add_filtered_call(Pivot *pivot, AggregateCall call, const Expr *test,
                                     const char *name)
{
    Planner *planner = &pivot->binder->planner;
    const ExprList arguments = call.arguments;
    call.arguments = (ExprList){0};
    TRY_OR_NULL(append_exprs(planner, &call.arguments, &arguments));
    call.filter =
        call.filter ? expr_form(&planner->exprs, EXPR_AND, EXPRS(test, call.filter)) : test;
    return call.function && call.filter
               ? grouping_add_call(pivot->binder, &pivot->grouping, call, name)
               : NULL;
}

static Status add_value(Pivot *pivot, const Node *node)
{
    Planner *planner = &pivot->binder->planner;
    ExprContext *context = &planner->exprs;
    const Expr *test;
    const char *name;
    TRY(bind_value(pivot, node, &test, &name));
    ExprList columns = {0};
    for (uint32_t i = 0; i < pivot->written.calls.count; i++) {
        TRY(append_expr(planner, &columns,
                        add_filtered_call(pivot, pivot->written.calls.items[i], test, name)));
    }
    const AggregateCall count = {aggregate_resolve(context, "count", NULL, 0, false)};
    const Expr *is_present =
        expr_compare(context, COMPARE_GREATER, add_filtered_call(pivot, count, test, name),
                     expr_integer(context, type_of(TYPE_BIGINT), 0));
    NEED(is_present);
    for (uint32_t i = 0; i < pivot->aggregates.count; i++) {
        const NamedColumn *aggregate = &pivot->aggregates.items[i];
        NamedColumn result = {.name = name,
                              .value = substitute_columns(planner, aggregate->value,
                                                          &pivot->written.call_columns, &columns)};
        if (pivot->nulls_absent_values)
            result.value = expr_form(
                context, EXPR_CASE,
                EXPRS(is_present, result.value, expr_null(context, aggregate->value->type)));
        if (pivot->aggregates.count > 1)
            result.name =
                arena_printf(planner->arena, planner->error, "%s_%s", name, aggregate->name);
        TRY(bind_add_column(pivot->binder, &pivot->results, result));
    }
    return STATUS_OK;
}

Status bind_pivot(Binder *binder, const Relation *relation, Bound *out)
{
    Planner *planner = &binder->planner;
    Bound input;
    TRY(bind_relation(binder, relation->input, &input));
    Pivot pivot = {
        binder, bind_expression(binder, &(Scope){&input.columns, "PIVOT"}, relation->pivot.column)};
    NEED(pivot.column);
    ExprList used = {0};
    TRY(bind_aggregates(&pivot, &input, &relation->pivot.aggregates, &used));
    TRY(other_columns(binder, &input.columns, &used, &pivot.results));
    for (uint32_t i = 0; i < pivot.results.count; i++) {
        uint32_t place;
        TRY(grouping_add_key(binder, &pivot.grouping, pivot.results.items[i].value, &place));
        pivot.results.items[i].value = pivot.grouping.key_columns.items[place];
    }
    for (uint32_t i = 0; i < relation->pivot.values.count; i++) {
        TRY(add_value(&pivot, relation->pivot.values.items[i]));
    }
    *out = (Bound){plan_project(planner, grouping_plan(binder, &pivot.grouping, input.plan)),
                   pivot.results};
    for (uint32_t i = 0; i < out->columns.count; i++) {
        NamedColumn *column = &out->columns.items[i];
        NEED(column->value = plan_project_value(planner, out->plan, column->name, column->value));
    }
    return STATUS_OK;
}

/* A group's label, and then its columns. */
static Status bind_group(Binder *binder, const Bound *input, const Node *group, ExprList *out)
{
    Planner *planner = &binder->planner;
    const char *label = group->alias;
    for (uint32_t i = 0; !group->alias && i < group->arguments.count; i++) {
        NEED(label = arena_printf(planner->arena, planner->error, "%s%s%s", i ? label : "",
                                  i ? "_" : "", name_last(&group->arguments.items[i]->name)));
    }
    TRY(append_expr(planner, out, expr_string(&planner->exprs, text_of(label ? label : ""))));
    return bind_arguments(binder, &(Scope){&input->columns, "UNPIVOT"}, group, out);
}

/* The type of an unpivoted row. `cells` has `width` values for each group. */
static const Type *unpivoted_type(Binder *binder, const Relation *relation, const ExprList *cells,
                                  uint32_t width)
{
    Planner *planner = &binder->planner;
    assert(width > 0);
    Field *fields = ARENA_NEW(planner->arena, Field, width, planner->error);
    for (uint32_t i = 0; fields && i < cells->count; i++) {
        const Type *own = cells->items[i]->type;
        if (i < width)
            fields[i] = (Field){
                i ? relation->unpivot.value_names.items[i - 1] : relation->unpivot.label_name, own};
        const Type *so_far = fields[i % width].type, *common;
        TRY_OR_NULL(type_common(so_far, own, planner->arena, &common, planner->error));
        const bool converts_text = common && common->id != TYPE_STRING &&
                                   (own->id == TYPE_STRING || so_far->id == TYPE_STRING);
        if (!(fields[i % width].type = common) || converts_text) {
            error_set(planner->error, ERROR_UNPIVOT_VALUE_DATA_TYPE_MISMATCH,
                      "UNPIVOT cannot put %s and %s in one column", type_name(so_far).text,
                      type_name(own).text);
            return NULL;
        }
    }
    return fields ? type_nested(TYPE_STRUCT, fields, width, planner->arena, planner->error) : NULL;
}

static Status unpivot_cells(Binder *binder, const Type *type, ExprList *cells, Generated *out)
{
    Planner *planner = &binder->planner;
    ExprContext *context = &planner->exprs;
    const uint32_t width = type->field_count;
    ExprList rows = {0};
    for (uint32_t i = 0; i < cells->count; i++) {
        const Field *field = &type->fields[i % width];
        cells->items[i] = expr_cast(context, cells->items[i], field->type, CAST_IMPLICIT);
        if (i < width)
            TRY(append_expr(planner, &out->columns,
                            plan_new_column(planner, field->name, field->type)));
        if (i % width == width - 1)
            TRY(append_expr(planner, &rows,
                            expr_struct(context, type, &cells->items[i + 1 - width])));
    }
    out->generator.spreads_fields = true;
    NEED(out->generator.list = expr_call(context, "array", rows.items, rows.count));
    return STATUS_OK;
}

Status bind_unpivot(Binder *binder, const Relation *relation, Bound *out)
{
    Planner *planner = &binder->planner;
    Bound input;
    TRY(bind_relation(binder, relation->input, &input));
    const uint32_t width = 1 + relation->unpivot.value_names.count;
    ExprList cells = {0}, used = {0};
    for (uint32_t i = 0; i < relation->unpivot.groups.count; i++) {
        const Node *group = relation->unpivot.groups.items[i];
        if (group->arguments.count != width - 1) {
            return BIND_FAIL(binder, group->position, ERROR_UNPIVOT_VALUE_SIZE_MISMATCH,
                             "this group has %u columns, but UNPIVOT names %u",
                             group->arguments.count, width - 1);
        }
        TRY(bind_group(binder, &input, group, &cells));
    }
    for (uint32_t i = 0; i < cells.count; i++) {
        TRY(append_used_columns(planner, &used, cells.items[i], &input.plan->outputs));
    }
    const Type *type = unpivoted_type(binder, relation, &cells, width);
    NEED(type);
    Generated generated = {0};
    TRY(unpivot_cells(binder, type, &cells, &generated));
    *out = (Bound){input.plan};
    TRY(other_columns(binder, &input.columns, &used, &out->columns));
    TRY(bind_add_columns(binder, &out->columns, &generated.columns));
    TRY(generator_plan(binder, &generated, &out->plan));
    if (relation->unpivot.includes_nulls) return STATUS_OK;

    ExprList tests = {0};
    for (uint32_t i = 1; i < generated.columns.count; i++) {
        TRY(append_expr(
            planner, &tests,
            expr_not(&planner->exprs, expr_is_null(&planner->exprs, generated.columns.items[i]))));
    }
    return apply_condition(binder, &out->plan,
                           expr_form(&planner->exprs, EXPR_OR, tests.items, tests.count));
}
