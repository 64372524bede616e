#include "plan/explain.h"

#include <inttypes.h>

typedef struct {
    bool has_run;
    const TimeZone *zone;
    Buffer *out;
} Explainer;

static void print_exprs(const Explainer *explainer, const char *label, const ExprList *exprs)
{
    for (uint32_t i = 0; i < exprs->count; i++) {
        buffer_print(explainer->out, i ? ", " : label);
        expr_format(exprs->items[i], explainer->zone, explainer->out);
    }
}

static void print_scan(const Explainer *explainer, const Plan *plan)
{
    const Scan *scan = &plan->scan;
    const Source *source = scan->source;
    buffer_printf(explainer->out, " %s", source->name);
    if (source->snapshot)
        buffer_printf(explainer->out, " version %" PRId64, source->snapshot->version);
    print_exprs(explainer, "; columns: ", &plan->outputs);
    print_exprs(explainer, "; filters: ", &scan->filters);
    const uint32_t total = source->zones->count;
    uint32_t pruned = 0;
    uint64_t pruned_bytes = 0;
    for (uint32_t file = 0; scan->chosen && file < total; file++) {
        if (scan->chosen[file]) continue;
        pruned++;
        pruned_bytes += source_file_size(source, file);
    }
    if (!explainer->has_run) {
        buffer_printf(explainer->out, "; files: %u of %u", total - pruned, total);
        return;
    }
    buffer_printf(explainer->out, "; files: %u of %u read, %u pruned", scan->files_read, total,
                  pruned);
    buffer_printf(explainer->out, "; row groups: %" PRIu64 " read, %" PRIu64 " pruned",
                  scan->row_groups_read, scan->row_groups_pruned);
    buffer_printf(explainer->out, "; bytes: %" PRIu64 " read, %" PRIu64 " in pruned files",
                  plan->bytes_read, pruned_bytes);
    if (plan->cache_hit_bytes)
        buffer_printf(explainer->out, ", %" PRIu64 " from the cache", plan->cache_hit_bytes);
}

static void print_join(const Explainer *explainer, const Join *join)
{
    static const char *const kinds[] = {
        [JOIN_INNER] = "inner",
        [JOIN_LEFT] = "left",
        [JOIN_RIGHT] = "right",
        [JOIN_FULL] = "full",
        [JOIN_SEMI] = "semi",
        [JOIN_ANTI] = "anti",
        [JOIN_RIGHT_SEMI] = "right semi",
        [JOIN_RIGHT_ANTI] = "right anti",
        [JOIN_MARK] = "mark",
        [JOIN_SINGLE] = "single",
    };
    buffer_printf(explainer->out, " %s", kinds[join->kind]);
    for (uint32_t i = 0; i < join->keys.count; i++) {
        const JoinKey *key = &join->keys.items[i];
        buffer_print(explainer->out, i ? ", " : "; keys: ");
        expr_format(key->left, explainer->zone, explainer->out);
        buffer_print(explainer->out, key->nulls_match ? " <=> " : " = ");
        expr_format(key->right, explainer->zone, explainer->out);
    }
    print_exprs(explainer, "; conditions: ", &join->conditions);
}

static void print_order(const Explainer *explainer, const SortKeyList *keys)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        const SortKey *key = &keys->items[i];
        buffer_print(explainer->out, i ? ", " : " by ");
        expr_format(key->value, explainer->zone, explainer->out);
        if (key->descending) buffer_print(explainer->out, " DESC");
        if (key->nulls_first == key->descending) {
            buffer_print(explainer->out, key->nulls_first ? " NULLS FIRST" : " NULLS LAST");
        }
    }
}

static void print_details(const Explainer *explainer, const Plan *plan)
{
    Buffer *out = explainer->out;
    switch (plan->kind) {
    case PLAN_SCAN:
        print_scan(explainer, plan);
        break;
    case PLAN_RANGE:
        buffer_printf(out, " of %" PRIu64, plan->range.count);
        break;
    case PLAN_FILTER:
        print_exprs(explainer, " ", &plan->conditions);
        break;
    case PLAN_PROJECT:
        print_exprs(explainer, " ", &plan->values);
        break;
    case PLAN_AGGREGATE:
        print_exprs(explainer, " ",
                    &(ExprList){plan->outputs.items + plan->aggregate.keys.count,
                                plan->aggregate.calls.count});
        print_exprs(explainer, " by ", &plan->aggregate.keys);
        break;
    case PLAN_JOIN:
        print_join(explainer, &plan->join);
        break;
    case PLAN_SORT:
        if (plan->sort.limit != NO_LIMIT) buffer_printf(out, " top %" PRId64, plan->sort.limit);
        print_order(explainer, &plan->sort.keys);
        break;
    case PLAN_WINDOW:
        print_exprs(explainer, " ", &plan->added);
        break;
    case PLAN_UNNEST:
        buffer_append_byte(out, ' ');
        expr_format(plan->generator.list, explainer->zone, out);
        break;
    case PLAN_LIMIT:
        if (plan->limit.count != NO_LIMIT) buffer_printf(out, " %" PRId64, plan->limit.count);
        if (plan->limit.offset) buffer_printf(out, " offset %" PRId64, plan->limit.offset);
        break;
    case PLAN_CHECK:
        buffer_append_byte(out, ' ');
        expr_format(plan->check.condition, explainer->zone, out);
        break;
    default:
        break;
    }
}

static double own_millis(const Plan *plan, const Plan *shared)
{
    int64_t nanos = plan->actual_nanos - (shared ? shared->actual_nanos : 0);
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        nanos -= plan->inputs.items[i]->actual_nanos;
    }
    return (double)MAX(nanos, 0) / 1e6;
}

static void print_node(const Explainer *explainer, const Plan *plan, int depth)
{
    static const char *const names[] = {
        [PLAN_SCAN] = "Scan",     [PLAN_ROWS] = "Rows",       [PLAN_RANGE] = "Range",
        [PLAN_FILTER] = "Filter", [PLAN_PROJECT] = "Project", [PLAN_AGGREGATE] = "Aggregate",
        [PLAN_JOIN] = "Join",     [PLAN_SORT] = "Sort",       [PLAN_LIMIT] = "Limit",
        [PLAN_UNION] = "Union",   [PLAN_REPEAT] = "Repeat",   [PLAN_CHECK] = "Check",
        [PLAN_WINDOW] = "Window", [PLAN_UNNEST] = "Unnest",   [PLAN_RECURSE] = "Recurse",
    };
    const bool is_first_reader = plan->kind == PLAN_ROWS && !plan->rows->is_explained;
    const Plan *shared = is_first_reader ? plan->rows->plan : NULL;
    Buffer *out = explainer->out;
    buffer_printf(out, "%*s%s", 2 * depth, "", names[plan->kind]);
    print_details(explainer, plan);
    if (explainer->has_run) {
        buffer_printf(out, "  [%" PRIu64 " rows, %.1f ms]", (uint64_t)plan->actual_rows,
                      own_millis(plan, shared));
    } else if (plan->estimated_rows > 0) {
        buffer_printf(out, "  [about %.0f rows]", plan->estimated_rows);
    }
    buffer_append_byte(out, '\n');
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        print_node(explainer, plan->inputs.items[i], depth + 1);
    }
    if (!shared) return;
    plan->rows->is_explained = true;
    print_node(explainer, shared, depth + 1);
}

void plan_explain(const Plan *plan, bool has_run, const TimeZone *zone, Buffer *out)
{
    print_node(&(Explainer){has_run, zone, out}, plan, 0);
}
