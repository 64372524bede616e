#include "plan/optimize.h"

#include "plan/rules/rules.h"

Status replace_input(Planner *planner, Plan *plan, uint32_t position,
                     const ExprList *former_outputs, Plan *input)
{
    /* Only these go by the order of their inputs' columns. */
    if (plan->kind == PLAN_UNION || plan->kind == PLAN_RECURSE)
        input = plan_keep(planner, input, former_outputs);
    NEED(plan->inputs.items[position] = input);
    return STATUS_OK;
}

Status apply_to_inputs(Planner *planner, Plan *plan, Rule *rule)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        const ExprList outputs = plan->inputs.items[i]->outputs;
        TRY(replace_input(planner, plan, i, &outputs, rule(planner, plan->inputs.items[i])));
    }
    return plan_inherit_outputs(planner, plan);
}

static Plan *optimize_shared_plans(Planner *planner, Plan *plan)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (!optimize_shared_plans(planner, plan->inputs.items[i])) return NULL;
    }
    if (plan->kind != PLAN_ROWS || !plan->rows->plan || plan->rows->is_optimized) return plan;
    plan->rows->is_optimized = true;
    return (plan->rows->plan = optimize(planner, plan->rows->plan)) ? plan : NULL;
}

static Plan *merge_shared_plans(Planner *planner, Plan *plan)
{
    if (plan->kind == PLAN_ROWS && plan->rows->may_merge && plan->rows->reader_count == 1) {
        plan = plan_rename(planner, plan->rows->plan, &plan->outputs);
    }
    return plan && apply_to_inputs(planner, plan, merge_shared_plans) == STATUS_OK ? plan : NULL;
}

Plan *optimize(Planner *planner, Plan *plan)
{
    static Rule *const rules[] = {fold_constants,        push_filters,    filter_shared_rows,
                                  optimize_shared_plans, prune_files,     answer_from_log,
                                  order_joins,           aggregate_early, push_limits,
                                  prune_for_top,         find_join_keys};
    if (!plan) return NULL;
    planner->exprs.sql_position = -1;
    ExprList outputs = {0};
    TRY_OR_NULL(append_exprs(planner, &outputs, &plan->outputs));
    if (!(plan = merge_shared_plans(planner, plan)) || !(plan = decorrelate(planner, plan)))
        return NULL;

    const char *setting = runtime_setting(planner->runtime, "silt.optimizer");
    if (setting && strcmp(setting, "false") == 0)
        return optimize_shared_plans(planner, plan)
                   ? plan_keep(planner, find_join_keys(planner, plan), &outputs)
                   : NULL;

    for (size_t i = 0; plan && i < COUNT_OF(rules); i++) {
        plan = rules[i](planner, plan);
    }
    plan = plan_keep(planner, plan, &outputs);
    return plan ? prune_columns(planner, plan) : NULL;
}
