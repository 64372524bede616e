/* bind_with.c: the tables that WITH defines, recursive ones too. */
#include "column/value_text.h"
#include "plan/bind_internal.h"

enum { DEFAULT_MAX_LEVEL = 100, DEFAULT_MAX_ROWS = 1000000 };

/* A table that WITH defines, and through `outer`, those that it can see. */
struct CommonTableScope {
    CommonTableScope *outer;
    const CommonTable *table;
    Subquery *open_subquery; /* These two are the binder's where it was defined. */
    const Scope *outer_query;
    Plan *unused;       /* Bound to check it, and kept for the first use. */
    SharedRows *shared; /* If it is computed only once. */

    /* While a recursive one is being defined. Its anchor gives the schema. */
    bool is_open;
    const Type *schema;
    SharedRows *round;
};

static int64_t limit_setting(const Runtime *runtime, const char *name, int64_t otherwise)
{
    const char *text = runtime_setting(runtime, name);
    int64_t limit;
    return text && parse_integer(text_of(text), &limit) ? limit : otherwise;
}

/* Whether the plan reads the round before. That must not be where a round would need to see all of
 * the recursion's rows at once. */
static Status find_round(Binder *binder, const Plan *plan, const SharedRows *round, bool *found)
{
    *found = plan->kind == PLAN_ROWS && plan->rows == round;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        bool is_below;
        TRY(find_round(binder, plan->inputs.items[i], round, &is_below));
        const bool is_padded =
            plan->kind == PLAN_JOIN &&
            (i ? join_keeps_unmatched_left : join_keeps_unmatched_right)(plan->join.kind) &&
            plan->join.kind != JOIN_MARK && plan->join.kind != JOIN_SINGLE;
        if (is_below &&
            (is_padded || (plan->kind == PLAN_AGGREGATE && plan->aggregate.calls.count))) {
            return FAIL(
                binder->planner.error, ERROR_INVALID_RECURSIVE_REFERENCE,
                "a recursive table cannot be aggregated, or be the side that an outer join pads");
        }
        *found |= is_below;
    }
    return STATUS_OK;
}

/* The step's columns, in the anchor's types. */
static Plan *conform_step(Binder *binder, const Relation *set, Plan *anchor, Plan *step)
{
    const Type **types = set_operation_types(binder, set, anchor, step);
    for (uint32_t i = 0; types && i < anchor->outputs.count; i++) {
        const Type *wanted = anchor->outputs.items[i]->type;
        if (type_equal(types[i], wanted)) continue;
        error_set(binder->planner.error, ERROR_CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE,
                  "column %u starts as %s, but the recursion gives %s", i + 1,
                  type_name(wanted).text, type_name(step->outputs.items[i]->type).text);
        error_hint(binder->planner.error, "Cast it in the part before UNION ALL.");
        return NULL;
    }
    return types ? conform_plan(&binder->planner, step, types, NULL) : NULL;
}

/* `scope` is open, so that the query's own name finds it. */
static Plan *bind_recursion(Binder *binder, CommonTableScope *scope)
{
    Planner *planner = &binder->planner;
    const Relation *set = scope->table->query;
    for (; set->kind == RELATION_WITH; set = set->input) {
        TRY_OR_NULL(bind_common_tables(binder, set));
    }
    if (set->kind != RELATION_SET || set->set.operation != SET_UNION)
        return bind_query(binder, set);
    Plan *anchor = bind_query(binder, set->input);
    if (!anchor || !(scope->schema = plan_schema(planner, anchor))) return NULL;
    if (!(scope->round = ARENA_NEW(planner->arena, SharedRows, 1, planner->error))) return NULL;
    Plan *step = bind_query(binder, set->right);
    if (!step) return NULL;
    if (scope->round->reader_count == 0) return bind_set_of(binder, set, anchor, step);
    if (!set->set.all) {
        error_set(planner->error, ERROR_UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE,
                  "a recursion needs UNION ALL");
        error_locate(planner->error, set->position);
        return NULL;
    }
    TRY_OR_NULL(find_round(binder, step, scope->round, &(bool){false}));
    Recursion recursion = {
        scope->round, scope->table->max_level,
        limit_setting(planner->runtime, "cteRecursionRowLimit", DEFAULT_MAX_ROWS)};
    if (recursion.max_level < 0)
        recursion.max_level =
            limit_setting(planner->runtime, "cteRecursionLevelLimit", DEFAULT_MAX_LEVEL);
    return plan_recurse(planner, anchor, conform_step(binder, set, anchor, step), recursion);
}

/* Binds the table's query as it would be at the place of its definition. */
static Plan *bind_definition(Binder *binder, const CommonTableScope *scope)
{
    CommonTableScope *const current = binder->common_tables;
    Subquery *const open_subquery = binder->open_subquery;
    const Scope *const outer_query = binder->outer;
    CommonTableScope open = {scope->outer, scope->table, .is_open = true};
    binder->common_tables = scope->table->may_recur ? &open : scope->outer;
    binder->open_subquery = scope->open_subquery;
    binder->outer = scope->outer_query;
    Plan *plan = scope->table->may_recur ? bind_recursion(binder, &open)
                                         : bind_query(binder, scope->table->query);
    binder->common_tables = current;
    binder->open_subquery = open_subquery;
    binder->outer = outer_query;
    return plan;
}

/* Whether it boils its input down, or is too large to spell out again and again. */
static bool is_costly(const Plan *plan, int32_t *budget)
{
    if (--*budget < 0 || plan->kind == PLAN_AGGREGATE || plan->kind == PLAN_WINDOW ||
        plan->kind == PLAN_RECURSE)
        return true;
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (is_costly(plan->inputs.items[i], budget)) return true;
    }
    return false;
}

static bool is_literal(const Expr *expr, void *unused)
{
    return expr->kind == EXPR_LITERAL;
}

/* A few columns of a join that is filtered by constants are likely to be cheaper to keep than to
 * make again. */
static bool is_narrow_join(const Plan *plan)
{
    enum { MOST_COLUMNS = 16 };
    if (plan->outputs.count > MOST_COLUMNS) return false;
    while (plan->kind == PLAN_PROJECT) {
        plan = plan->inputs.items[0];
    }
    if (plan->kind != PLAN_FILTER || plan->inputs.items[0]->kind != PLAN_JOIN) return false;
    for (uint32_t i = 0; i < plan->conditions.count; i++) {
        if (expr_any(plan->conditions.items[i], is_literal, NULL)) return true;
    }
    return false;
}

/* Each use of a cheap table gets a plan of its own, into which its filters can sink. One that is
 * costly, or may give other rows each time, is computed once; unless it names an outer query. */
static Status define_common_table(Binder *binder, const CommonTable *table)
{
    enum { MOST_NODES_TO_REPEAT = 64 };
    Planner *planner = &binder->planner;
    CommonTableScope *scope = ARENA_NEW(planner->arena, CommonTableScope, 1, planner->error);
    NEED(scope);
    *scope = (CommonTableScope){binder->common_tables, table, binder->open_subquery, binder->outer};
    Plan *plan = bind_definition(binder, scope);
    NEED(scope->unused = plan);
    binder->common_tables = scope;
    for (const Subquery *open = binder->open_subquery; open; open = open->enclosing) {
        if (plan_uses(plan, &open->join.parameters)) return STATUS_OK;
    }
    if (!plan_is_volatile(plan) && !is_costly(plan, &(int32_t){MOST_NODES_TO_REPEAT}) &&
        !(table->seems_reused && is_narrow_join(plan)))
        return STATUS_OK;
    NEED(scope->shared = plan_share(planner, plan));
    scope->shared->may_merge = !scope->shared->is_volatile;
    return STATUS_OK;
}

Status bind_common_tables(Binder *binder, const Relation *with)
{
    for (uint32_t i = 0; i < with->common_tables.count; i++) {
        TRY(define_common_table(binder, &with->common_tables.items[i]));
    }
    return STATUS_OK;
}

Status bind_define_table(Binder *binder, const char *name, NameList columns, Plan *plan)
{
    Planner *planner = &binder->planner;
    const CommonTable *table = arena_copy(planner->arena, &(CommonTable){name, -1, columns},
                                          sizeof *table, planner->error);
    CommonTableScope *scope = ARENA_NEW(planner->arena, CommonTableScope, 1, planner->error);
    NEED(table && scope);
    *scope = (CommonTableScope){binder->common_tables, table, .shared = plan_share(planner, plan)};
    NEED(scope->shared);
    scope->shared->may_merge = !scope->shared->is_volatile;
    binder->common_tables = scope;
    return STATUS_OK;
}

CommonTableScope *find_common_table(const Binder *binder, const Name *name)
{
    CommonTableScope *scope = name->parts.count == 1 ? binder->common_tables : NULL;
    while (scope && !name_equal(scope->table->name, name_last(name))) {
        scope = scope->outer;
    }
    return scope;
}

Status bind_common_table(Binder *binder, CommonTableScope *scope, Bound *out)
{
    Planner *planner = &binder->planner;
    if (scope->is_open && !scope->round) {
        return FAIL(planner->error, ERROR_INVALID_RECURSIVE_CTE,
                    "`%s` can name itself only after its last UNION ALL", scope->table->name);
    }
    Plan *plan = scope->unused;
    scope->unused = NULL;
    if (scope->is_open) {
        plan = plan_rows(planner, scope->schema, scope->round);
    } else if (scope->shared) {
        plan = plan_read_shared(planner, scope->shared);
    } else if (!plan) {
        plan = bind_definition(binder, scope);
    }
    NEED(plan);
    TRY(bind_plan(binder, plan, plan->outputs.count, out));
    return bind_alias(binder, out, scope->table->name, &scope->table->columns,
                      scope->table->position);
}
