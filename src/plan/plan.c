#include "plan/plan.h"

#include "expr/prune.h"
#include "plan/generated_partitions.h"

Status append_expr(Planner *planner, ExprList *list, const Expr *expr)
{
    NEED(expr);
    return LIST_APPEND(planner->arena, planner->error, list, expr);
}

Status append_exprs(Planner *planner, ExprList *list, const ExprList *more)
{
    for (uint32_t i = 0; i < more->count; i++) {
        TRY(append_expr(planner, list, more->items[i]));
    }
    return STATUS_OK;
}

Status append_conjuncts(Planner *planner, ExprList *list, const Expr *condition)
{
    if (!condition || condition->kind != EXPR_AND) return append_expr(planner, list, condition);
    for (uint32_t i = 0; i < condition->argument_count; i++) {
        TRY(append_conjuncts(planner, list, condition->arguments[i]));
    }
    return STATUS_OK;
}

int32_t find_column(const ExprList *columns, uint32_t id)
{
    /* Ids mostly run in order, so that the wide lists need no search. */
    const uint32_t guess = columns->count ? id - columns->items[0]->column : 0;
    if (guess < columns->count && columns->items[guess]->column == id) return (int32_t)guess;
    for (uint32_t i = 0; i < columns->count; i++) {
        if (columns->items[i]->column == id) return (int32_t)i;
    }
    return -1;
}

Status append_used_columns(Planner *planner, ExprList *list, const Expr *expr,
                           const ExprList *columns)
{
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        TRY(append_used_columns(planner, list, expr->arguments[i], columns));
    }
    const bool is_new = expr->kind == EXPR_COLUMN && find_column(columns, expr->column) >= 0 &&
                        find_column(list, expr->column) < 0;
    return is_new ? append_expr(planner, list, expr) : STATUS_OK;
}

static bool is_foreign_column(const Expr *expr, void *columns)
{
    return expr->kind == EXPR_COLUMN && find_column(columns, expr->column) < 0;
}

bool uses_only(const Expr *expr, const ExprList *columns)
{
    return !expr_any(expr, is_foreign_column, (void *)columns);
}

static bool is_listed_column(const Expr *expr, void *columns)
{
    return expr->kind == EXPR_COLUMN && find_column(columns, expr->column) >= 0;
}

bool uses_any(const Expr *expr, const ExprList *columns)
{
    return columns->count && expr_any(expr, is_listed_column, (void *)columns);
}

typedef struct {
    const ExprList *columns;
    const ExprList *values;
} Substitution;

static const Expr *substitute(ExprContext *context, const Expr *expr, void *state)
{
    const Substitution *substitution = state;
    if (expr->kind != EXPR_COLUMN) return expr;
    const int32_t position = find_column(substitution->columns, expr->column);
    return position < 0 ? expr : substitution->values->items[position];
}

const Expr *substitute_columns(Planner *planner, const Expr *expr, const ExprList *columns,
                               const ExprList *values)
{
    return expr_rewrite(&planner->exprs, expr, substitute, &(Substitution){columns, values});
}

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

static Status visit_list(ExprList *list, ExprVisitor visit, void *state)
{
    for (uint32_t i = 0; i < list->count; i++) {
        TRY(visit(&list->items[i], state));
    }
    return STATUS_OK;
}

static Status visit_sort_keys(SortKeyList *keys, ExprVisitor visit, void *state)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        TRY(visit(&keys->items[i].value, state));
    }
    return STATUS_OK;
}

Status window_visit_exprs(Window *window, ExprVisitor visit, void *state)
{
    for (uint32_t i = 0; i < window->calls.count; i++) {
        WindowCall *call = &window->calls.items[i];
        TRY(visit_list(&call->arguments, visit, state));
        for (FrameEdge *edge = call->edges; edge < call->edges + 2; edge++) {
            if (!edge->key) continue;
            TRY(visit(&edge->key, state));
            TRY(visit(&edge->limit, state));
        }
    }
    TRY(visit_list(&window->partition, visit, state));
    return visit_sort_keys(&window->order, visit, state);
}

Status plan_visit_exprs(Plan *plan, ExprVisitor visit, void *state)
{
    switch (plan->kind) {
    case PLAN_SCAN:
        return visit_list(&plan->scan.filters, visit, state);
    case PLAN_FILTER:
        return visit_list(&plan->conditions, visit, state);
    case PLAN_PROJECT:
        return visit_list(&plan->values, visit, state);
    case PLAN_AGGREGATE:
        for (uint32_t i = 0; i < plan->aggregate.calls.count; i++) {
            AggregateCall *call = &plan->aggregate.calls.items[i];
            TRY(visit_list(&call->arguments, visit, state));
            if (call->filter) TRY(visit(&call->filter, state));
        }
        return visit_list(&plan->aggregate.keys, visit, state);
    case PLAN_JOIN:
        for (uint32_t i = 0; i < plan->join.keys.count; i++) {
            TRY(visit(&plan->join.keys.items[i].left, state));
            TRY(visit(&plan->join.keys.items[i].right, state));
        }
        TRY(visit_list(&plan->join.arguments, visit, state));
        return visit_list(&plan->join.conditions, visit, state);
    case PLAN_SORT:
        return visit_sort_keys(&plan->sort.keys, visit, state);
    case PLAN_WINDOW:
        return window_visit_exprs(&plan->window, visit, state);
    case PLAN_UNNEST:
        return visit(&plan->generator.list, state);
    case PLAN_REPEAT:
        return visit(&plan->times, state);
    case PLAN_CHECK:
        TRY(visit(&plan->check.condition, state));
        return visit_list(&plan->check.shown, visit, state);
    default:
        return STATUS_OK;
    }
}

static Status stop_if_used(const Expr **place, void *columns)
{
    return uses_any(*place, columns) ? STATUS_FAILED : STATUS_OK;
}

bool plan_node_uses(Plan *plan, const ExprList *columns)
{
    return plan_visit_exprs(plan, stop_if_used, (void *)columns) != STATUS_OK;
}

bool plan_uses(Plan *plan, const ExprList *columns)
{
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (plan_uses(plan->inputs.items[i], columns)) return true;
    }
    return plan_node_uses(plan, columns);
}

static Status stop_if_volatile(const Expr **place, void *state)
{
    return expr_is_volatile(*place) ? STATUS_FAILED : STATUS_OK;
}

bool plan_is_volatile(Plan *plan)
{
    if (plan->kind == PLAN_ROWS) return plan->rows->is_volatile;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (plan_is_volatile(plan->inputs.items[i])) return true;
    }
    return plan_visit_exprs(plan, stop_if_volatile, NULL) != STATUS_OK;
}

static bool is_extra_column(const Expr *expr, void *state)
{
    const Plan *scan = state;
    return expr->kind == EXPR_COLUMN &&
           expr->column - scan->first_column >= scan->scan.source->schema->field_count;
}

static const Expr *to_schema_position(ExprContext *context, const Expr *expr, void *state)
{
    const Plan *scan = state;
    if (expr->kind != EXPR_COLUMN) return expr;
    return expr_column(context, expr->column - scan->first_column, expr->name, expr->type);
}

const Expr *scan_positions(Planner *planner, const Plan *scan, const Expr *expr)
{
    return expr_rewrite(&planner->exprs, expr, to_schema_position, (void *)scan);
}

const Expr *scan_predicate(Planner *planner, const Plan *scan)
{
    ExprList parts = {0};
    for (uint32_t i = 0; i < scan->scan.filters.count; i++) {
        const Expr *filter = scan->scan.filters.items[i];
        if (expr_is_volatile(filter) || expr_any(filter, is_extra_column, (void *)scan)) continue;
        TRY_OR_NULL(append_expr(planner, &parts, scan_positions(planner, scan, filter)));
    }
    return expr_form(&planner->exprs, EXPR_AND, parts.items, parts.count);
}

Status scan_choose_files(Planner *planner, Plan *plan)
{
    Scan *scan = &plan->scan;
    if (scan->filters.count == 0) return STATUS_OK;
    const Expr *predicate = expr_form(
        &planner->exprs, EXPR_AND,
        EXPRS(generated_partition_predicate(planner, plan), scan_predicate(planner, plan)));
    NEED(predicate);
    const Zones *zones = scan->source->zones;
    uint8_t *chosen;
    TRY(prune_zones(planner->runtime, predicate, zones, planner->arena, &chosen, planner->error));
    for (uint32_t file = 0; scan->chosen && file < zones->count; file++) {
        chosen[file] &= scan->chosen[file];
    }
    scan->chosen = chosen;
    return STATUS_OK;
}
