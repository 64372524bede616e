/* view_rows.c: a view's rows have no key, so a lost row is found by all of its values. Each
 * distinct row gets a balance: how often it must be inserted or, if that is negative, deleted. */
#include "command/change.h"
#include "command/stream/view.h"
#include "plan/optimize.h"

static Plan *with_weight(Planner *planner, Plan *rows, int weight)
{
    Plan *plan = plan_extend(planner, rows);
    return plan_project_value(planner, plan, "balance",
                              expr_integer(&planner->exprs, type_of(TYPE_BIGINT), weight))
               ? plan
               : NULL;
}

static const Expr *compare_to_zero(ExprContext *context, Comparison comparison, const Expr *value)
{
    return expr_compare(context, comparison, value, expr_integer(context, value->type, 0));
}

static Status hold_balances(Flow *flow, RowChanges changes, HeldRows *out)
{
    Planner *planner = flow->planner;
    ExprContext *context = &planner->exprs;
    const uint32_t width = changes.gained->outputs.count;
    Plan *plan = plan_sums(planner,
                           plan_union(planner, with_weight(planner, changes.gained, 1),
                                      with_weight(planner, changes.lost, -1)),
                           width);
    NEED(plan);
    return hold_rows(flow,
                     keep_where(planner, plan,
                                expr_not(context, compare_to_zero(context, COMPARE_EQUAL,
                                                                  plan->outputs.items[width]))),
                     out);
}

/* Each row to delete once, with its place in the table, and each row to insert as often as it must
 * be. */
static Plan *plan_candidates(Planner *planner, Plan *table, Plan *balances)
{
    ExprContext *context = &planner->exprs;
    const uint32_t width = balances->outputs.count - 1;
    const Expr *balance = balances->outputs.items[width];
    const Expr *is_lost = compare_to_zero(context, COMPARE_LESS, balance);
    Plan *join = join_on_keys(planner, table, balances, width, JOIN_RIGHT);
    if (!join) return NULL;
    TRY_OR_NULL(append_expr(planner, &join->join.conditions, is_lost));
    Plan *numbered =
        number_rows(planner, join, &(ExprList){balances->outputs.items, width}, (SortKeyList){0});
    if (!numbered) return NULL;
    const Expr *count = expr_call(context, "abs", EXPRS(balance));
    Plan *rows =
        keep_where(planner, numbered,
                   expr_compare(context, COMPARE_LESS_OR_EQUAL, numbered->added.items[0], count));
    const Expr *times =
        expr_call(context, "greatest", EXPRS(balance, expr_integer(context, balance->type, 1)));
    return times ? plan_repeat(planner, rows, times) : NULL;
}

/* The sum of the balances is what the table must gain in all. */
static Status check_all_found(Flow *flow, const HeldRows *balances, const Change *change)
{
    Planner *planner = flow->planner;
    Plan *rows = read_held_rows(flow, balances);
    NEED(rows);
    rows = plan_sums(
        planner,
        plan_keep(planner, rows, &(ExprList){&rows->outputs.items[rows->outputs.count - 1], 1}), 0);
    BatchList total;
    NEED(rows = optimize(planner, rows));
    TRY(execute_to_batches(flow->command->execution, rows, &total));
    if (vector_integer(total.items[0].columns[0], 0) ==
        (Int128)change->row_counts[1] - change->row_counts[0])
        return STATUS_OK;
    return FAIL(planner->error, ERROR_INVALID_STREAM_STATE,
                "the view lacks a row that it should have");
}

Status write_row_changes(Flow *flow, Write *write, RowChanges changes)
{
    Planner *planner = flow->planner;
    ExprContext *context = &planner->exprs;
    if (!changes.lost) return flow_write_rows(flow, write, changes.gained);
    HeldRows held;
    TRY(hold_balances(flow, changes, &held));
    if (held.rows->row_count == 0) return STATUS_OK;

    Target target;
    TRY(target_of_write(write, &(Statement){.name = flow_table_name(flow)}, &target));
    Plan *balances = read_held_rows(flow, &held);
    NEED(balances);
    const Type *schema = write->metadata->schema;
    const Expr *file = target.old_values[schema->field_count + SCAN_FILE];
    const Expr **values =
        ARENA_NEW(planner->arena, const Expr *, schema->field_count, planner->error);
    NEED(values);
    for (uint32_t i = 0; i < schema->field_count; i++) {
        NEED(values[i] = write_convert(write, balances->outputs.items[i], &schema->fields[i],
                                       FIELDS_BY_POSITION));
    }
    Clause clauses[] = {
        {EFFECT_DELETE, expr_not(context, expr_is_null(context, file))},
        {EFFECT_INSERT,
         compare_to_zero(context, COMPARE_GREATER, balances->outputs.items[schema->field_count]),
         values},
    };
    NEED(clauses[0].condition && clauses[1].condition &&
         (target.rows.plan = plan_candidates(planner, target.rows.plan, balances)));
    Change change = {0};
    TRY(target_change(&target, &(ClauseList){clauses, COUNT_OF(clauses)}, &change));
    TRY(check_all_found(flow, &held, &change));
    *write = target.write;
    flow_set_row_count(flow, change.row_counts[0] + change.row_counts[1]);
    return write_metrics(write, &(Metric){"numDeletedRows", change.row_counts[0]}, 1);
}
