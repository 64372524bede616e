/* aggregate_early.c: groups the left side of a join before the join, where that leaves far fewer
 * rows. The groups pass their states on, and the aggregation above the join merges those. */
#include "plan/rules/rules.h"

enum { LEAST_REDUCTION = 8, LEAST_COPIES = 3 };

/* An aggregation, restated over the join below it. */
typedef struct {
    Plan *join;
    ExprList keys;
    AggregateCallList calls;
    ExprList early_keys; /* The columns of the left side that are needed above. */
} Draft;

static Status restate(Planner *planner, const Plan *project, ExprList *exprs)
{
    ExprList restated = {0};
    for (uint32_t i = 0; i < exprs->count; i++) {
        TRY(append_expr(
            planner, &restated,
            substitute_columns(planner, exprs->items[i], &project->outputs, &project->values)));
    }
    *exprs = restated;
    return STATUS_OK;
}

/* So that restating makes no expression larger. */
static bool only_renames(const Plan *plan)
{
    bool renames = plan->kind == PLAN_PROJECT;
    for (uint32_t i = 0; renames && i < plan->values.count; i++) {
        renames = plan->values.items[i]->kind == EXPR_COLUMN;
    }
    return renames;
}

static Status begin_draft(Planner *planner, const Plan *plan, Draft *out)
{
    *out = (Draft){plan->inputs.items[0], plan->aggregate.keys};
    for (uint32_t i = 0; i < plan->aggregate.calls.count; i++) {
        TRY(LIST_APPEND(planner->arena, planner->error, &out->calls,
                        plan->aggregate.calls.items[i]));
    }
    for (; only_renames(out->join); out->join = out->join->inputs.items[0]) {
        TRY(restate(planner, out->join, &out->keys));
        for (uint32_t i = 0; i < out->calls.count; i++) {
            TRY(restate(planner, out->join, &out->calls.items[i].arguments));
        }
    }
    return STATUS_OK;
}

/* As for grouping sets. */
static bool copies_every_row(const Plan *join)
{
    const Plan *right = join->inputs.items[1];
    return join->join.conditions.count == 0 && right->kind == PLAN_ROWS && !right->rows->plan &&
           right->rows->row_count >= LEAST_COPIES;
}

/* The arguments will also be computed for rows that the join drops. */
static bool can_move_calls(const Draft *draft)
{
    for (uint32_t index = 0; index < draft->calls.count; index++) {
        const AggregateCall *call = &draft->calls.items[index];
        if (call->distinct || call->filter || !call->function->is_portable) return false;
        for (uint32_t i = 0; i < call->arguments.count; i++) {
            const Expr *argument = call->arguments.items[i];
            if (!uses_only(argument, &draft->join->inputs.items[0]->outputs) ||
                expr_is_volatile(argument) ||
                (expr_may_fail(argument) && !copies_every_row(draft->join)))
                return false;
        }
    }
    return true;
}

/* Leaves none if some are unfit: grouping would turn -0.0 into 0.0, and cannot compare all types.
 */
static Status find_early_keys(Planner *planner, Draft *draft)
{
    ExprList users = {0};
    TRY(append_exprs(planner, &users, &draft->keys));
    TRY(append_exprs(planner, &users, &draft->join->join.conditions));
    bool are_fit = true;
    for (uint32_t i = 0; i < users.count; i++) {
        are_fit &= !expr_is_volatile(users.items[i]);
        TRY(append_used_columns(planner, &draft->early_keys, users.items[i],
                                &draft->join->inputs.items[0]->outputs));
    }
    for (uint32_t i = 0; i < draft->early_keys.count; i++) {
        const Type *type = draft->early_keys.items[i]->type;
        are_fit &= type_is_ordered(type) && !type_is_floating(type) && !type_is_nested(type);
    }
    if (!are_fit) draft->early_keys.count = 0;
    return STATUS_OK;
}

static Status rewrite(Planner *planner, Plan *plan, Draft *draft, double group_count)
{
    Plan *join = draft->join, *left = join->inputs.items[0];
    ExprList outputs = {0};
    AggregateCallList early_calls = {0};
    for (uint32_t i = 0; i < draft->early_keys.count; i++) {
        const Expr *key = draft->early_keys.items[i];
        TRY(append_expr(planner, &outputs, plan_new_column(planner, key->name, key->type)));
    }
    const Plan renaming = {PLAN_PROJECT, .outputs = draft->early_keys, .values = outputs};
    TRY(restate(planner, &renaming, &draft->keys));
    TRY(restate(planner, &renaming, &join->join.conditions));
    for (uint32_t i = 0; i < draft->calls.count; i++) {
        AggregateCall *late = &draft->calls.items[i], early = *late;
        TRY(aggregate_split(&planner->exprs, late->function, &early.function, &late->function));
        TRY(LIST_APPEND(planner->arena, planner->error, &early_calls, early));
        const Expr *state = plan_new_column(
            planner, plan->outputs.items[draft->keys.count + i]->name, early.function->type);
        late->arguments = (ExprList){0};
        TRY(append_expr(planner, &late->arguments, state));
        TRY(append_expr(planner, &outputs, state));
    }
    Plan *groups = plan_aggregate(planner, left, draft->early_keys, early_calls, outputs);
    NEED(join->inputs.items[0] = groups);
    groups->estimated_rows = MIN(group_count, left->estimated_rows);
    join->estimated_rows =
        MAX(join->estimated_rows * groups->estimated_rows / left->estimated_rows, 1);
    plan->inputs.items[0] = join;
    plan->aggregate.keys = draft->keys;
    plan->aggregate.calls = draft->calls;
    return plan_inherit_outputs(planner, join);
}

static Status try_moving(Planner *planner, Plan *plan)
{
    Draft draft;
    TRY(begin_draft(planner, plan, &draft));
    const Plan *join = draft.join;
    if (join->kind != PLAN_JOIN || join->join.kind != JOIN_INNER || join->join.keys.count ||
        !can_move_calls(&draft))
        return STATUS_OK;
    TRY(find_early_keys(planner, &draft));
    if (draft.early_keys.count == 0) return STATUS_OK;
    const Plan *left = join->inputs.items[0];
    double group_count;
    TRY(estimate_combinations(planner, left, &draft.early_keys, &group_count));
    const bool pays = copies_every_row(join) || group_count * LEAST_REDUCTION <=
                                                    MIN(left->estimated_rows, join->estimated_rows);
    return pays ? rewrite(planner, plan, &draft, group_count) : STATUS_OK;
}

Plan *aggregate_early(Planner *planner, Plan *plan)
{
    if (plan->kind == PLAN_AGGREGATE) TRY_OR_NULL(try_moving(planner, plan));
    TRY_OR_NULL(apply_to_inputs(planner, plan, aggregate_early));
    return plan;
}
