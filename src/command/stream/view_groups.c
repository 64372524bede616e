/* view_groups.c: for each group, the state has its count of rows, and for each aggregate a few sums
 * from which that follows. A removed row is added with the opposite sign.
 *
 * Integers and decimals come out exact. Taking a large double out of a sum leaves its rounding
 * error behind, so such a sum also has the magnitudes of all that ever went into it and of what is
 * still there. Once the first is far greater, the view is computed in full. */
#include "command/stream/view.h"

enum { MOST_MAGNITUDE_RATIO = 1000, MOST_AVERAGED_DIGITS = 18 };

/* The places of an aggregate's sums. A count has only the first, and only doubles the last two. */
enum { PART_COUNT, PART_SUM, PART_LIVE_MAGNITUDE, PART_ALL_MAGNITUDE };

static bool is_named(const AggregateCall *call, const char *name)
{
    return strcmp(call->function->name, name) == 0;
}

static uint32_t count_parts(const AggregateCall *call)
{
    if (is_named(call, "count")) return PART_COUNT + 1;
    return type_is_floating(call->arguments.items[0]->type) ? PART_ALL_MAGNITUDE + 1 : PART_SUM + 1;
}

bool aggregate_can_follow_changes(const AggregateCall *call)
{
    if (call->distinct) return false;
    if (is_named(call, "count")) return true;
    if (!is_named(call, "sum") && !is_named(call, "avg")) return false;
    const Type *type = call->arguments.items[0]->type;
    if (type->id != TYPE_DECIMAL) return type_is_integer(type) || type_is_floating(type);
    /* The quotient must have digits to spare, as it is rounded once more. */
    return is_named(call, "sum") || type->precision <= MOST_AVERAGED_DIGITS;
}

typedef struct {
    Planner *planner;
    AggregateCallList calls;
    ExprList outputs;
} Sums;

static Status begin_sums(Planner *planner, const ExprList *keys, Sums *out)
{
    *out = (Sums){planner};
    for (uint32_t i = 0; i < keys->count; i++) {
        TRY(append_expr(planner, &out->outputs,
                        plan_new_column(planner, "key", keys->items[i]->type)));
    }
    return STATUS_OK;
}

/* Gives its column. */
static const Expr *add_call(Sums *sums, const char *name, const Expr *const *arguments,
                            uint32_t count, const Expr *filter)
{
    Planner *planner = sums->planner;
    AggregateCall call = {.filter = filter};
    for (uint32_t i = 0; i < count; i++) {
        TRY_OR_NULL(append_expr(planner, &call.arguments, arguments[i]));
    }
    if (!(call.function =
              aggregate_resolve(&planner->exprs, name, call.arguments.items, count, false)))
        return NULL;
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &sums->calls, call));
    const Expr *column = plan_new_column(planner, name, call.function->type);
    return append_expr(planner, &sums->outputs, column) == STATUS_OK ? column : NULL;
}

static const Expr *zero_like(ExprContext *context, const Expr *value)
{
    return value ? expr_cast(context, expr_integer(context, type_of(TYPE_INT), 0), value->type,
                             CAST_EXPLICIT)
                 : NULL;
}

static const Expr *or_zero(ExprContext *context, const Expr *value)
{
    return expr_form(context, EXPR_COALESCE, EXPRS(value, zero_like(context, value)));
}

Plan *plan_sums(Planner *planner, Plan *rows, uint32_t key_count)
{
    ExprContext *context = &planner->exprs;
    ExprList keys = {0};
    Sums sums;
    if (!rows) return NULL;
    TRY_OR_NULL(append_exprs(planner, &keys, &(ExprList){rows->outputs.items, key_count}));
    TRY_OR_NULL(begin_sums(planner, &keys, &sums));
    for (uint32_t i = key_count; i < rows->outputs.count; i++) {
        if (!add_call(&sums, "sum", &rows->outputs.items[i], 1, NULL)) return NULL;
    }
    Plan *plan =
        plan_project(planner, plan_aggregate(planner, rows, keys, sums.calls, sums.outputs));
    for (uint32_t i = 0; i < sums.outputs.count; i++) {
        const Expr *value = sums.outputs.items[i], *column = rows->outputs.items[i];
        if (i >= key_count)
            value = or_zero(context, expr_cast(context, value, column->type, CAST_EXPLICIT));
        if (!plan_project_value(planner, plan, column->name, value)) return NULL;
    }
    return plan;
}

static Status add_parts(Sums *sums, const AggregateCall *call, ExprList *parts)
{
    Planner *planner = sums->planner;
    ExprContext *context = &planner->exprs;
    TRY(append_expr(
        planner, parts,
        add_call(sums, "count", call->arguments.items, call->arguments.count, call->filter)));
    if (count_parts(call) <= PART_SUM) return STATUS_OK;
    const Expr *value = call->arguments.items[0];
    /* An average of integers does not overflow. */
    if (type_is_integer(value->type) && is_named(call, "avg")) {
        const Type *wide = type_decimal(DECIMAL_MAX_PRECISION, 0, planner->arena, planner->error);
        NEED(wide && (value = expr_cast(context, value, wide, CAST_EXPLICIT)));
    }
    TRY(append_expr(planner, parts, add_call(sums, "sum", &value, 1, call->filter)));
    if (count_parts(call) <= PART_LIVE_MAGNITUDE) return STATUS_OK;
    const Expr *magnitude =
        add_call(sums, "sum", EXPRS(expr_call(context, "abs", EXPRS(value))), call->filter);
    TRY(append_expr(planner, parts, magnitude));
    return append_expr(planner, parts, magnitude);
}

/* A row of the state for each group of the aggregate's input. */
static Plan *plan_parts(Planner *planner, const Plan *groups, bool is_removed)
{
    ExprContext *context = &planner->exprs;
    const ExprList *keys = &groups->aggregate.keys;
    Sums sums;
    ExprList parts = {0};
    TRY_OR_NULL(begin_sums(planner, keys, &sums));
    TRY_OR_NULL(append_expr(planner, &parts, add_call(&sums, "count", NULL, 0, NULL)));
    for (uint32_t i = 0; i < groups->aggregate.calls.count; i++) {
        TRY_OR_NULL(add_parts(&sums, &groups->aggregate.calls.items[i], &parts));
    }
    Plan *plan = plan_project(
        planner, plan_aggregate(planner, groups->inputs.items[0], *keys, sums.calls, sums.outputs));
    for (uint32_t i = 0; i < keys->count; i++) {
        if (!plan_project_value(planner, plan, "key", sums.outputs.items[i])) return NULL;
    }
    for (uint32_t i = 0; i < parts.count; i++) {
        const Expr *value = or_zero(context, parts.items[i]);
        /* The second use of a magnitude is the one that only grows. */
        const bool only_grows = i > 0 && parts.items[i] == parts.items[i - 1];
        if (is_removed && !only_grows) value = expr_call(context, "negative", EXPRS(value));
        if (!plan_project_value(planner, plan, "part", value)) return NULL;
    }
    return plan;
}

static const Expr *is_zero(ExprContext *context, const Expr *count)
{
    return expr_compare(context, COMPARE_EQUAL, count, zero_like(context, count));
}

static Plan *check_precision(Planner *planner, Plan *rows, const Expr *const *parts)
{
    ExprContext *context = &planner->exprs;
    const Expr *allowed =
        expr_call(context, "*",
                  EXPRS(parts[PART_LIVE_MAGNITUDE],
                        expr_integer(context, type_of(TYPE_INT), MOST_MAGNITUDE_RATIO)));
    /* Nothing can be taken out of a sum that is NaN or has overflowed. */
    const Expr *is_finite =
        expr_compare(context, COMPARE_LESS, parts[PART_ALL_MAGNITUDE],
                     expr_cast(context, expr_string(context, text_of("Infinity")),
                               type_of(TYPE_DOUBLE), CAST_EXPLICIT));
    const Expr *is_precise =
        expr_form(context, EXPR_AND,
                  EXPRS(is_finite, expr_compare(context, COMPARE_LESS_OR_EQUAL,
                                                parts[PART_ALL_MAGNITUDE], allowed)));
    const Check check = {
        expr_form(context, EXPR_OR, EXPRS(is_zero(context, parts[PART_COUNT]), is_precise)),
        ERROR_ARITHMETIC_OVERFLOW, "taking rows out of a sum of doubles would leave it imprecise"};
    return plan_check(planner, rows, check);
}

/* Where an aggregate has no value left, its sums start anew. */
static Plan *settle_parts(Planner *planner, const Plan *groups, Plan *rows, bool has_removed)
{
    ExprContext *context = &planner->exprs;
    ExprList values = {0};
    if (!rows) return NULL;
    const ExprList columns = rows->outputs;
    TRY_OR_NULL(append_exprs(planner, &values,
                             &(ExprList){columns.items, groups->aggregate.keys.count + 1}));
    for (uint32_t i = 0; i < groups->aggregate.calls.count; i++) {
        const uint32_t count = count_parts(&groups->aggregate.calls.items[i]);
        const Expr *const *parts = columns.items + values.count;
        if (has_removed && count > PART_ALL_MAGNITUDE) rows = check_precision(planner, rows, parts);
        for (uint32_t part = 0; part < count; part++) {
            TRY_OR_NULL(
                append_expr(planner, &values,
                            expr_form(context, EXPR_CASE,
                                      EXPRS(is_zero(context, parts[PART_COUNT]),
                                            zero_like(context, parts[part]), parts[part]))));
        }
    }
    Plan *plan = plan_project(planner, rows);
    for (uint32_t i = 0; i < values.count; i++) {
        if (!plan_project_value(planner, plan, columns.items[i]->name, values.items[i]))
            return NULL;
    }
    return plan;
}

static const Expr *result_of(ExprContext *context, const AggregateCall *call,
                             const Expr *const *parts)
{
    const Type *type = call->function->type;
    if (is_named(call, "count")) return parts[PART_COUNT];
    const Expr *value = parts[PART_SUM];
    if (type->id != TYPE_DECIMAL) value = expr_cast(context, value, type, CAST_EXPLICIT);
    if (is_named(call, "avg")) value = expr_call(context, "/", EXPRS(value, parts[PART_COUNT]));
    return expr_form(context, EXPR_CASE,
                     EXPRS(is_zero(context, parts[PART_COUNT]), expr_null(context, type),
                           expr_cast(context, value, type, CAST_EXPLICIT)));
}

/* The view's rows for some rows of the state. */
static Plan *plan_view_rows(Flow *flow, const Snapshot *table, const HeldRows *held)
{
    Planner *planner = flow->planner;
    ExprContext *context = &planner->exprs;
    ViewPlan *view;
    Plan *rows = read_held_rows(flow, held);
    if (!rows || view_plan_bind(flow, table, NULL, &view) != STATUS_OK) return NULL;
    const Plan *groups = *view->groups;
    const uint32_t key_count = groups->aggregate.keys.count;
    const Expr *const *columns = rows->outputs.items;
    /* Without keys, there is a row even for no rows. */
    if (key_count)
        rows = keep_where(planner, rows, expr_not(context, is_zero(context, columns[key_count])));
    Plan *plan = plan_project(planner, rows);
    for (uint32_t i = 0, part = key_count + 1; i < groups->outputs.count; i++) {
        const Expr *value =
            i < key_count
                ? columns[i]
                : result_of(context, &groups->aggregate.calls.items[i - key_count], columns + part);
        if (i >= key_count) part += count_parts(&groups->aggregate.calls.items[i - key_count]);
        TRY_OR_NULL(plan_project_as(planner, plan, groups->outputs.items[i], value));
    }
    *view->groups = plan;
    return plan ? view->root : NULL;
}

Status change_groups(Flow *flow, ViewPlan *added, ViewPlan *removed, RowChanges *out)
{
    Planner *planner = flow->planner;
    const Plan *groups = *added->groups;
    const uint32_t key_count = groups->aggregate.keys.count;
    Plan *rows = plan_parts(planner, groups, false);
    if (removed) rows = plan_union(planner, rows, plan_parts(planner, *removed->groups, true));
    /* The view is written in this order too, so a later refresh finds its rows in few pages. */
    if (!flow->before) rows = sort_by_keys(planner, rows, key_count);
    HeldRows changes, old, new;
    KeyedState state;
    TRY(hold_rows(flow, rows, &changes));
    TRY(keyed_state_open(flow, changes.schema, key_count, &state));
    state.forgets_zeros = key_count > 0;
    new = changes;
    *out = (RowChanges){0};
    if (flow->before) {
        TRY(hold_rows(flow, keyed_state_find(&state, read_held_rows(flow, &changes)), &old));
        rows = plan_sums(
            planner,
            plan_union(planner, read_held_rows(flow, &old), read_held_rows(flow, &changes)),
            key_count);
        TRY(hold_rows(flow, settle_parts(planner, groups, rows, removed != NULL), &new));
        if (old.rows->row_count) NEED(out->lost = plan_view_rows(flow, added->table, &old));
    }
    NEED(out->gained = plan_view_rows(flow, added->table, &new));
    return keyed_state_save(&state, &new);
}
