/* plan.c: makes the nodes of plans. */
#include "plan/plan.h"

const Expr *plan_new_column(Planner *planner, const char *name, const Type *type)
{
    enum { MAX_COLUMNS = 1 << 22 };
    if (!name || !type) return NULL;
    if (planner->column_count == MAX_COLUMNS) {
        error_set(planner->error, ERROR_LIMIT_EXCEEDED,
                  "with its views spelled out, the statement has more than %d columns",
                  MAX_COLUMNS);
        return NULL;
    }
    return expr_column(&planner->exprs, planner->column_count++, name, type);
}

static Status add_input(Planner *planner, Plan *plan, Plan *input)
{
    NEED(input);
    plan->depth = MAX(plan->depth, input->depth + 1);
    if (plan->depth > PLAN_MAX_DEPTH) {
        return FAIL(planner->error, ERROR_LIMIT_EXCEEDED, "the query has more than %d nested steps",
                    PLAN_MAX_DEPTH);
    }
    return LIST_APPEND(planner->arena, planner->error, &plan->inputs, input);
}

static Plan *new_leaf(Planner *planner, PlanKind kind)
{
    Plan *plan = ARENA_NEW(planner->arena, Plan, 1, planner->error);
    if (!plan) return NULL;
    plan->kind = kind;
    plan->first_column = planner->column_count;
    return plan;
}

static Plan *new_node(Planner *planner, PlanKind kind, Plan *input)
{
    Plan *plan = input ? new_leaf(planner, kind) : NULL;
    if (!plan) return NULL;
    TRY_OR_NULL(add_input(planner, plan, input));
    if (kind != PLAN_JOIN) TRY_OR_NULL(plan_inherit_outputs(planner, plan));
    return plan;
}

static Status add_output(Planner *planner, Plan *plan, const char *name, const Type *type)
{
    return append_expr(planner, &plan->outputs, plan_new_column(planner, name, type));
}

static Plan *new_leaf_with_schema(Planner *planner, PlanKind kind, const Type *schema)
{
    Plan *plan = schema ? new_leaf(planner, kind) : NULL;
    for (uint32_t i = 0; plan && i < schema->field_count; i++) {
        TRY_OR_NULL(add_output(planner, plan, schema->fields[i].name, schema->fields[i].type));
    }
    return plan;
}

Plan *plan_scan(Planner *planner, const Source *source)
{
    Plan *plan = source ? new_leaf_with_schema(planner, PLAN_SCAN, source->schema) : NULL;
    if (!plan) return NULL;
    plan->scan.source = source;
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &planner->scans, plan));
    TRY_OR_NULL(add_output(planner, plan, "_file", type_of(TYPE_INT)));
    TRY_OR_NULL(add_output(planner, plan, "_position", type_of(TYPE_BIGINT)));
    TRY_OR_NULL(add_output(planner, plan, "_row_id", type_of(TYPE_BIGINT)));
    TRY_OR_NULL(add_output(planner, plan, "_row_version", type_of(TYPE_BIGINT)));
    const Type *metadata = source_metadata_type(source, planner->arena, planner->error);
    if (!metadata) return NULL;
    TRY_OR_NULL(add_output(planner, plan, "_metadata", metadata));
    return plan;
}

Plan *plan_rows(Planner *planner, const Type *schema, SharedRows *rows)
{
    Plan *plan = rows ? new_leaf_with_schema(planner, PLAN_ROWS, schema) : NULL;
    if (!plan) return NULL;
    plan->rows = rows;
    rows->reader_count++;
    if (rows->plan) plan->depth = rows->plan->depth + 1;
    return plan;
}

Plan *plan_structs(Planner *planner, const Vector *structs)
{
    SharedRows *rows = structs ? ARENA_NEW(planner->arena, SharedRows, 1, planner->error) : NULL;
    if (!rows) return NULL;
    rows->row_count = structs->count;
    const Batch batch = {structs->count, structs->type->field_count, structs->children};
    TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &rows->batches, batch));
    return plan_rows(planner, structs->type, rows);
}

Plan *plan_nothing_like(Planner *planner, const Plan *plan)
{
    Plan *nothing = new_leaf(planner, PLAN_ROWS);
    if (!nothing) return NULL;
    nothing->rows = ARENA_NEW(planner->arena, SharedRows, 1, planner->error);
    if (!nothing->rows) return NULL;
    TRY_OR_NULL(append_exprs(planner, &nothing->outputs, &plan->outputs));
    return nothing;
}

Plan *plan_range(Planner *planner, int64_t start, int64_t step, uint64_t count)
{
    Plan *plan = new_leaf(planner, PLAN_RANGE);
    if (!plan) return NULL;
    plan->range.start = start;
    plan->range.step = step;
    plan->range.count = count;
    TRY_OR_NULL(add_output(planner, plan, "id", type_of(TYPE_BIGINT)));
    return plan;
}

Plan *plan_filter(Planner *planner, Plan *input, ExprList conditions)
{
    if (conditions.count == 0) return input;
    Plan *plan = new_node(planner, PLAN_FILTER, input);
    if (plan) plan->conditions = conditions;
    return plan;
}

Plan *plan_project(Planner *planner, Plan *input)
{
    return new_node(planner, PLAN_PROJECT, input);
}

const Expr *plan_project_value(Planner *planner, Plan *project, const char *name, const Expr *value)
{
    if (!project) return NULL;
    TRY_OR_NULL(append_expr(planner, &project->values, value));
    TRY_OR_NULL(add_output(planner, project, name, value->type));
    return project->outputs.items[project->outputs.count - 1];
}

Plan *plan_extend(Planner *planner, Plan *input)
{
    Plan *plan = plan_project(planner, input);
    if (!plan) return NULL;
    TRY_OR_NULL(append_exprs(planner, &plan->values, &input->outputs));
    TRY_OR_NULL(append_exprs(planner, &plan->outputs, &input->outputs));
    return plan;
}

Plan *plan_aggregate(Planner *planner, Plan *input, ExprList keys, AggregateCallList calls,
                     ExprList outputs)
{
    Plan *plan = new_node(planner, PLAN_AGGREGATE, input);
    if (!plan) return NULL;
    plan->aggregate.keys = keys;
    plan->aggregate.calls = calls;
    plan->outputs = outputs;
    return plan;
}

Plan *plan_join(Planner *planner, Plan *left, Plan *right, Join join)
{
    Plan *plan = right ? new_node(planner, PLAN_JOIN, left) : NULL;
    if (!plan) return NULL;
    plan->join = join;
    TRY_OR_NULL(add_input(planner, plan, right));
    TRY_OR_NULL(plan_inherit_outputs(planner, plan));
    return plan;
}

Plan *plan_sort(Planner *planner, Plan *input, SortKeyList keys)
{
    if (keys.count == 0) return input;
    Plan *plan = new_node(planner, PLAN_SORT, input);
    if (!plan) return NULL;
    plan->sort.keys = keys;
    plan->sort.limit = NO_LIMIT;
    return plan;
}

Plan *plan_limit(Planner *planner, Plan *input, int64_t count, int64_t offset)
{
    if (count == NO_LIMIT && offset == 0) return input;
    Plan *plan = new_node(planner, PLAN_LIMIT, input);
    if (!plan) return NULL;
    plan->limit.count = count;
    plan->limit.offset = offset;
    return plan;
}

Plan *plan_union(Planner *planner, Plan *left, Plan *right)
{
    if (!left || !right) return NULL;
    if (left->kind == PLAN_UNION) return add_input(planner, left, right) == STATUS_OK ? left : NULL;
    Plan *plan = new_node(planner, PLAN_UNION, left);
    if (!plan) return NULL;
    TRY_OR_NULL(add_input(planner, plan, right));
    for (uint32_t i = 0; i < left->outputs.count; i++) {
        const Expr *column = left->outputs.items[i];
        TRY_OR_NULL(add_output(planner, plan, column->name, column->type));
    }
    return plan;
}

Plan *plan_repeat(Planner *planner, Plan *input, const Expr *times)
{
    Plan *plan = times ? new_node(planner, PLAN_REPEAT, input) : NULL;
    if (plan) plan->times = times;
    return plan;
}

Plan *plan_check(Planner *planner, Plan *input, Check check)
{
    Plan *plan = check.condition && check.message ? new_node(planner, PLAN_CHECK, input) : NULL;
    if (plan) plan->check = check;
    return plan;
}

static Plan *new_adding_node(Planner *planner, PlanKind kind, Plan *input, ExprList added)
{
    Plan *plan = new_node(planner, kind, input);
    if (!plan) return NULL;
    plan->added = added;
    TRY_OR_NULL(append_exprs(planner, &plan->outputs, &added));
    return plan;
}

Plan *plan_window(Planner *planner, Plan *input, Window window, ExprList columns)
{
    Plan *plan = new_adding_node(planner, PLAN_WINDOW, input, columns);
    if (plan) plan->window = window;
    return plan;
}

Plan *plan_unnest(Planner *planner, Plan *input, Generator generator, ExprList columns)
{
    Plan *plan = new_adding_node(planner, PLAN_UNNEST, input, columns);
    if (plan) plan->generator = generator;
    return plan;
}

Plan *plan_recurse(Planner *planner, Plan *anchor, Plan *step, Recursion recursion)
{
    Plan *plan = new_leaf_with_schema(planner, PLAN_RECURSE, plan_schema(planner, anchor));
    if (!plan) return NULL;
    TRY_OR_NULL(add_input(planner, plan, anchor));
    TRY_OR_NULL(add_input(planner, plan, step));
    plan->recursion = recursion;
    return plan;
}

SharedRows *plan_share(Planner *planner, Plan *plan)
{
    SharedRows *rows = plan ? ARENA_NEW(planner->arena, SharedRows, 1, planner->error) : NULL;
    if (rows) *rows = (SharedRows){.plan = plan, .is_volatile = plan_is_volatile(plan)};
    return rows;
}

Plan *plan_read_shared(Planner *planner, SharedRows *rows)
{
    return rows ? plan_rows(planner, plan_schema(planner, rows->plan), rows) : NULL;
}

Status plan_project_as(Planner *planner, Plan *project, const Expr *column, const Expr *value)
{
    NEED(project);
    TRY(append_expr(planner, &project->values, value));
    return append_expr(planner, &project->outputs, column);
}

Plan *plan_rename(Planner *planner, Plan *input, const ExprList *columns)
{
    Plan *plan = plan_project(planner, input);
    for (uint32_t i = 0; plan && i < columns->count; i++) {
        TRY_OR_NULL(plan_project_as(planner, plan, columns->items[i], input->outputs.items[i]));
    }
    return plan;
}

Plan *plan_keep(Planner *planner, Plan *input, const ExprList *columns)
{
    if (!input) return NULL;
    bool is_exact = input->outputs.count == columns->count;
    for (uint32_t i = 0; is_exact && i < columns->count; i++) {
        is_exact = input->outputs.items[i]->column == columns->items[i]->column;
    }
    if (is_exact) return input;
    Plan *plan = plan_project(planner, input);
    if (!plan) return NULL;
    TRY_OR_NULL(append_exprs(planner, &plan->values, columns));
    TRY_OR_NULL(append_exprs(planner, &plan->outputs, columns));
    return plan;
}

bool join_outputs_left(JoinKind kind)
{
    return kind != JOIN_RIGHT_SEMI && kind != JOIN_RIGHT_ANTI;
}

bool join_outputs_right(JoinKind kind)
{
    return kind != JOIN_SEMI && kind != JOIN_ANTI && kind != JOIN_MARK;
}

bool join_keeps_unmatched_left(JoinKind kind)
{
    return kind == JOIN_LEFT || kind == JOIN_FULL || kind == JOIN_ANTI || kind == JOIN_MARK ||
           kind == JOIN_SINGLE;
}

bool join_keeps_unmatched_right(JoinKind kind)
{
    return kind == JOIN_RIGHT || kind == JOIN_FULL || kind == JOIN_RIGHT_ANTI;
}

Status plan_inherit_outputs(Planner *planner, Plan *plan)
{
    if (plan->inputs.count == 0 || plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE ||
        plan->kind == PLAN_UNION || plan->kind == PLAN_RECURSE) {
        return STATUS_OK;
    }
    const bool is_join = plan->kind == PLAN_JOIN;
    plan->outputs = (ExprList){0};
    if (!is_join || join_outputs_left(plan->join.kind)) {
        TRY(append_exprs(planner, &plan->outputs, &plan->inputs.items[0]->outputs));
    }
    if (is_join && join_outputs_right(plan->join.kind)) {
        TRY(append_exprs(planner, &plan->outputs, &plan->inputs.items[1]->outputs));
    }
    if (is_join && plan->join.kind == JOIN_MARK) {
        TRY(append_expr(planner, &plan->outputs, plan->join.mark));
    }
    return append_exprs(planner, &plan->outputs, &plan->added);
}

const Type *plan_schema(Planner *planner, const Plan *plan)
{
    const uint32_t count = plan->outputs.count;
    Field *fields = ARENA_NEW(planner->arena, Field, count, planner->error);
    if (!fields) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        fields[i].name = plan->outputs.items[i]->name;
        fields[i].type = plan->outputs.items[i]->type;
    }
    return type_nested(TYPE_STRUCT, fields, count, planner->arena, planner->error);
}
