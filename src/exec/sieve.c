#include "exec/sieve.h"

#include "column/builder.h"
#include "exec/sort_key.h"

Status find_scan_of_key(Planner *planner, Plan *plan, bool keeps_nulls, const Expr **key,
                        Plan **out)
{
    const Expr *column = (*key)->kind == EXPR_CAST ? (*key)->arguments[0] : *key;
    while (column->kind == EXPR_FIELD) {
        column = column->arguments[0];
    }
    if (column->kind != EXPR_COLUMN || find_column(&plan->outputs, column->column) < 0)
        return STATUS_OK;
    if (plan->kind == PLAN_SCAN) *out = plan;
    if (plan->kind == PLAN_PROJECT)
        NEED(*key = substitute_columns(planner, *key, &plan->outputs, &plan->values));
    if (plan->kind == PLAN_AGGREGATE) {
        const ExprList *keys = &plan->aggregate.keys;
        if (find_column(&plan->outputs, column->column) >= (int32_t)keys->count) return STATUS_OK;
        /* A cast could tell apart the 0.0 and the -0.0 of one group. */
        if (*key != column && type_contains_floating(column->type)) return STATUS_OK;
        NEED(*key = substitute_columns(planner, *key, &(ExprList){plan->outputs.items, keys->count},
                                       keys));
    }
    uint32_t open_inputs =
        plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_AGGREGATE;
    if (plan->kind == PLAN_JOIN && !keeps_nulls)
        open_inputs = plan->join.kind == JOIN_SINGLE ? 1 : 2;
    for (uint32_t i = 0; i < open_inputs && !*out; i++) {
        TRY(find_scan_of_key(planner, plan->inputs.items[i], keeps_nulls, key, out));
    }
    return STATUS_OK;
}

Status sieve_offer(Execution *execution, Plan *input, const ExprList *keys, bool keeps_nulls,
                   Sieve sieve)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        const Expr *key = keys->items[i];
        Plan *scan = NULL;
        TRY(find_scan_of_key(execution->planner, input, keeps_nulls, &key, &scan));
        if (!scan || (i && scan != sieve.scan) || expr_may_fail(key)) return STATUS_OK;
        sieve.scan = scan;
        TRY(LIST_APPEND(execution->arena, execution->error, &sieve.keys, key));
    }
    for (uint32_t i = 0; sieve.order && i == sieve.ordered.count && i < sieve.order->count; i++) {
        const Expr *key = sieve.order->items[i].value;
        Plan *scan = NULL;
        TRY(find_scan_of_key(execution->planner, input, keeps_nulls, &key, &scan));
        if (scan == sieve.scan && key->kind == EXPR_COLUMN && !type_is_nested(key->type))
            TRY(LIST_APPEND(execution->arena, execution->error, &sieve.ordered, key));
    }
    sieve.next = execution->sieves;
    NEED(execution->sieves = arena_copy(execution->arena, &sieve, sizeof sieve, execution->error));
    return STATUS_OK;
}

/* NULL for the zones in which that is not known, or in which a NULL may come first. */
static const Vector *first_values(const Sieve *sieve, uint32_t key, const Zones *zones,
                                  Arena *arena, Error *error)
{
    const Expr *column = sieve->ordered.items[key];
    const SortKey *order = &sieve->order->items[key];
    const uint32_t step = column->column - sieve->scan->first_column;
    Bounds bounds = {0};
    TRY_OR_NULL(zones->bounds(zones, (ColumnPath){&step, 1}, arena, &bounds, error));
    if (bounds.value) return bounds.value;
    const Vector *first = order->descending ? bounds.maximum : bounds.minimum;
    if (!first || (order->nulls_first && !bounds.null_count))
        return vector_of_nulls(column->type, zones->count, arena, error);
    if (!order->nulls_first) return first;
    uint8_t *may_have_null = ARENA_ARRAY(arena, uint8_t, zones->count, error);
    for (uint32_t zone = 0; may_have_null && zone < zones->count; zone++) {
        may_have_null[zone] =
            vector_is_null(bounds.null_count, zone) || vector_integer(bounds.null_count, zone) != 0;
    }
    return may_have_null ? vector_mask(first, may_have_null, arena, error) : NULL;
}

const Vector *sieve_first_keys(const Sieve *sieve, const Zones *zones, Arena *arena, Error *error)
{
    Batch firsts = {zones->count, sieve->ordered.count,
                    ARENA_NEW(arena, const Vector *, sieve->ordered.count, error)};
    Builder *keys = builder_create(type_of(TYPE_BINARY), zones->count, arena, error);
    if (!firsts.columns || !keys) return NULL;
    for (uint32_t i = 0; i < firsts.column_count; i++) {
        if (!(firsts.columns[i] = first_values(sieve, i, zones, arena, error))) return NULL;
    }
    for (uint32_t zone = 0; zone < zones->count; zone++) {
        Batch known = {zones->count, 0, firsts.columns};
        while (known.column_count < firsts.column_count &&
               !vector_is_null(firsts.columns[known.column_count], zone)) {
            known.column_count++;
        }
        TRY_OR_NULL(batch_slice(&known, zone, 1, arena, &known, error));
        const Vector *key = sort_keys_encode(&known, sieve->order->items, arena, error);
        if (!key) return NULL;
        TRY_OR_NULL(builder_append_range(keys, key, 0, 1, error));
    }
    return &keys->vector;
}
