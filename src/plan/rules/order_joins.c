/* order_joins.c: orders each cluster of inner joins, and puts the smaller side of a join in memory.
 *
 * It is greedy: of all pairs of relations that a condition connects, it joins the pair with the
 * smallest estimated result, until one relation is left. */
#include "plan/rules/rules.h"

enum { MAX_RELATIONS = 64 };

typedef uint64_t RelationSet;

typedef struct {
    const Expr *condition;
    RelationSet relations; /* Those that it names. */
    bool is_equality;
    ValueDomain domain;     /* Of an equality: the more values of its sides, and the fewer rows. */
    RelationSet wider_side; /* The one with more values, */
    double fewer_values;    /* and those of the other. */
    bool is_placed;
} Edge;

typedef struct {
    Planner *planner;
    Plan *plans[MAX_RELATIONS];
    RelationSet members[MAX_RELATIONS];
    uint32_t count;
    LIST(Edge) edges;
} Cluster;

static bool is_movable(const Plan *plan)
{
    if (plan->kind != PLAN_JOIN || plan->join.kind != JOIN_INNER) return false;
    for (uint32_t i = 0; i < plan->join.conditions.count; i++) {
        if (expr_is_volatile(plan->join.conditions.items[i])) return false;
    }
    return true;
}

/* Takes joins apart until there is no more room, and so leaves the rest as it was written. */
static Status gather(Cluster *cluster)
{
    Planner *planner = cluster->planner;
    for (uint32_t i = 0; i < cluster->count; i++) {
        while (is_movable(cluster->plans[i]) && cluster->count < MAX_RELATIONS) {
            const Plan *join = cluster->plans[i];
            for (uint32_t j = 0; j < join->join.conditions.count; j++) {
                const Edge edge = {join->join.conditions.items[j]};
                TRY(LIST_APPEND(planner->arena, planner->error, &cluster->edges, edge));
            }
            cluster->plans[i] = join->inputs.items[0];
            cluster->plans[cluster->count++] = join->inputs.items[1];
        }
    }
    for (uint32_t i = 0; i < cluster->count; i++) {
        NEED(cluster->plans[i] = order_joins(planner, cluster->plans[i]));
        cluster->members[i] = (RelationSet)1 << i;
    }
    return STATUS_OK;
}

static RelationSet relations_of(const Cluster *cluster, const Expr *expr)
{
    RelationSet set = 0;
    for (uint32_t i = 0; i < expr->argument_count; i++) {
        set |= relations_of(cluster, expr->arguments[i]);
    }
    for (uint32_t i = 0; expr->kind == EXPR_COLUMN && i < cluster->count; i++) {
        if (find_column(&cluster->plans[i]->outputs, expr->column) >= 0) set |= cluster->members[i];
    }
    return set;
}

static Status describe_edge(const Cluster *cluster, Edge *edge)
{
    const Expr *condition = edge->condition;
    edge->relations = relations_of(cluster, condition);
    if (condition->kind != EXPR_COMPARE ||
        (condition->comparison != COMPARE_EQUAL && condition->comparison != COMPARE_NOT_DISTINCT)) {
        return STATUS_OK;
    }
    ValueDomain domains[2];
    RelationSet sets[2];
    for (int side = 0; side < 2; side++) {
        const RelationSet set = sets[side] = relations_of(cluster, condition->arguments[side]);
        if (set == 0) return STATUS_OK;
        TRY(estimate_domain(cluster->planner, cluster->plans[__builtin_ctzll(set)],
                            condition->arguments[side], &domains[side]));
    }
    edge->is_equality = true;
    edge->wider_side = sets[domains[1].distinct > domains[0].distinct];
    edge->fewer_values = MIN(domains[0].distinct, domains[1].distinct);
    /* Of a key and a reference to it, the smaller table tells how many values there are. */
    edge->domain.rows = MIN(domains[0].rows, domains[1].rows);
    edge->domain.distinct = MIN(MAX(domains[0].distinct, domains[1].distinct), edge->domain.rows);
    return STATUS_OK;
}

static bool is_due(const Edge *edge, RelationSet joined)
{
    return !edge->is_placed && (edge->relations & ~joined) == 0;
}

typedef struct {
    uint32_t first, second;
    bool has_key;
    double rows;
} Pair;

/* A calendar has far more days than a table refers to, but the few that a query picks are among
 * those. */
static double count_values(const Cluster *cluster, const Edge *edge, Pair pair)
{
    const uint32_t wider =
        cluster->members[pair.first] & edge->wider_side ? pair.first : pair.second;
    return cluster->plans[wider]->estimated_rows <= edge->fewer_values
               ? MIN(edge->fewer_values, edge->domain.distinct)
               : edge->domain.distinct;
}

static Pair estimate_pair(const Cluster *cluster, uint32_t first, uint32_t second)
{
    Pair pair = {first, second};
    double distinct = 1;
    double most_distinct =
        1; /* The columns of one key are no more varied than their table is long. */
    double share = 1;
    for (uint32_t i = 0; i < cluster->edges.count; i++) {
        const Edge *edge = &cluster->edges.items[i];
        if (!is_due(edge, cluster->members[first] | cluster->members[second])) continue;
        if (edge->is_equality) {
            pair.has_key = true;
            distinct *= count_values(cluster, edge, pair);
            most_distinct = MAX(most_distinct, edge->domain.rows);
        } else {
            share *= 0.5;
        }
    }
    pair.rows = cluster->plans[first]->estimated_rows * cluster->plans[second]->estimated_rows *
                share / MIN(distinct, most_distinct);
    return pair;
}

static Pair cheapest_pair(const Cluster *cluster)
{
    Pair best = estimate_pair(cluster, 0, 1);
    for (uint32_t second = 2; second < cluster->count; second++) {
        for (uint32_t first = 0; first < second; first++) {
            const Pair pair = estimate_pair(cluster, first, second);
            if (pair.has_key != best.has_key ? pair.has_key : pair.rows < best.rows) best = pair;
        }
    }
    return best;
}

static Status join_pair(Cluster *cluster, Pair pair)
{
    const RelationSet joined = cluster->members[pair.first] | cluster->members[pair.second];
    Join join = {JOIN_INNER, .sql_position = -1};
    for (uint32_t i = 0; i < cluster->edges.count; i++) {
        Edge *edge = &cluster->edges.items[i];
        if (!is_due(edge, joined)) continue;
        edge->is_placed = true;
        TRY(append_expr(cluster->planner, &join.conditions, edge->condition));
    }
    Plan *first = cluster->plans[pair.first];
    Plan *second = cluster->plans[pair.second];
    const bool swaps = second->estimated_rows > first->estimated_rows;
    Plan *plan = plan_join(cluster->planner, swaps ? second : first, swaps ? first : second, join);
    NEED(plan);
    plan->estimated_rows = MIN(MAX(pair.rows, 1), 1e30);
    cluster->plans[pair.first] = plan;
    cluster->members[pair.first] = joined;
    cluster->count--;
    cluster->plans[pair.second] = cluster->plans[cluster->count];
    cluster->members[pair.second] = cluster->members[cluster->count];
    return STATUS_OK;
}

static Plan *order_cluster(Planner *planner, Plan *plan)
{
    Cluster *cluster = ARENA_NEW(planner->arena, Cluster, 1, planner->error);
    if (!cluster) return NULL;
    *cluster = (Cluster){planner, {plan}, .count = 1};
    TRY_OR_NULL(gather(cluster));
    for (uint32_t i = 0; i < cluster->edges.count; i++) {
        TRY_OR_NULL(describe_edge(cluster, &cluster->edges.items[i]));
    }
    while (cluster->count > 1) {
        TRY_OR_NULL(join_pair(cluster, cheapest_pair(cluster)));
    }
    return cluster->plans[0];
}

static Status choose_sides(Planner *planner, Plan *plan)
{
    static const JoinKind mirrored[] = {
        [JOIN_INNER] = JOIN_INNER, [JOIN_LEFT] = JOIN_RIGHT,      [JOIN_RIGHT] = JOIN_LEFT,
        [JOIN_FULL] = JOIN_FULL,   [JOIN_SEMI] = JOIN_RIGHT_SEMI, [JOIN_ANTI] = JOIN_RIGHT_ANTI,
    };
    Join *join = &plan->join;
    Plan *left = plan->inputs.items[0];
    Plan *right = plan->inputs.items[1];
    if (join->kind >= COUNT_OF(mirrored) || right->estimated_rows <= left->estimated_rows) {
        return STATUS_OK;
    }
    join->kind = mirrored[join->kind];
    plan->inputs.items[0] = right;
    plan->inputs.items[1] = left;
    for (uint32_t i = 0; i < join->keys.count; i++) {
        const JoinKey key = join->keys.items[i];
        join->keys.items[i] = (JoinKey){key.right, key.left, key.nulls_match};
    }
    return plan_inherit_outputs(planner, plan);
}

Plan *order_joins(Planner *planner, Plan *plan)
{
    if (is_movable(plan)) return order_cluster(planner, plan);
    TRY_OR_NULL(apply_to_inputs(planner, plan, order_joins));
    TRY_OR_NULL(estimate_rows(planner, plan));
    if (plan->kind == PLAN_JOIN) TRY_OR_NULL(choose_sides(planner, plan));
    return plan;
}
