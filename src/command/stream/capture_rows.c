/* capture_rows.c: what a batch of changes means for the table, as queries over it and the state.
 *
 * In those the keys are k0, k1..., the other columns v0, v1..., and `sequence`, `deletes` and
 * `__arrival` describe a change. So none of the user's text is in them.
 *
 * For type 1, the state has the last sequence of each key, deleted or not. For type 2, and where
 * NULL updates are ignored, it has every change, so that a key's history can be told anew in
 * whatever order its changes come. A truncate becomes a delete of each key. */
#include "command/stream/capture.h"
#include "plan/bind_internal.h"

/* Lets the queries name `plan`, whose columns are the first of those of the changes, or else after
 * all of those, one that keeps its name. */
static Status define_table(const Capture *capture, const char *name, Plan *plan)
{
    Planner *planner = capture->planner;
    NEED(plan);
    NameList columns = {0};
    const uint32_t key_count = capture->keys.count;
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        const char *column = i == key_count       ? "sequence"
                             : i == key_count + 1 ? "deletes"
                                                  : plan->outputs.items[i]->name;
        if (i < key_count) NEED(column = arena_printf(planner->arena, planner->error, "k%u", i));
        if (i - key_count - 2 < capture->values.count && i >= key_count + 2)
            NEED(column = arena_printf(planner->arena, planner->error, "v%u", i - key_count - 2));
        TRY(LIST_APPEND(planner->arena, planner->error, &columns, column));
    }
    return bind_define_table(&capture->flow->command->binder, name, columns, plan);
}

/* Takes what has been written to `sql`. */
static Plan *bind_sql(Capture *capture)
{
    Planner *planner = capture->planner;
    const char *sql = arena_text(planner->arena, buffer_text(capture->sql), planner->error);
    if (!sql || buffer_check(capture->sql, planner->error) != STATUS_OK) return NULL;
    capture->sql->length = 0;
    const Relation *query = sql_parse_query(&planner->exprs, text_of(sql), -1);
    return query ? bind_query(&capture->flow->command->binder, query) : NULL;
}

/* The batch's changes, numbered in the order of their arrival, after those of earlier batches. */
static Plan *plan_arrivals(const Capture *capture)
{
    Planner *planner = capture->planner;
    ExprContext *context = &planner->exprs;
    Plan *changes = read_held_rows(capture->flow, &capture->changes);
    Plan *numbered =
        changes ? number_rows(planner, changes, &(ExprList){0}, (SortKeyList){0}) : NULL;
    if (!numbered) return NULL;
    const Expr *first =
        expr_integer(context, type_of(TYPE_BIGINT), (Int128)capture->flow->batch << 31);
    const Expr *arrival = expr_call(context, "+", EXPRS(first, numbered->added.items[0]));
    Plan *plan = plan_project(planner, numbered);
    for (uint32_t i = 0; i < changes->outputs.count; i++) {
        const Expr *column = changes->outputs.items[i];
        if (!plan_project_value(planner, plan, column->name, column)) return NULL;
    }
    return plan_project_value(planner, plan, "__arrival", arrival) ? plan : NULL;
}

/* `ordered`: the changes of `source`, with `life`, which counts the deletes so far, and with each
 * NULL filled from an earlier change of that life if NULL updates are ignored. */
static void write_ordered(const Capture *capture, const char *source)
{
    Buffer *sql = capture->sql;
    buffer_printf(sql, "ordered AS (SELECT %s, sequence, deletes, __arrival, life",
                  capture->key_list);
    for (uint32_t i = 0; i < capture->values.count; i++) {
        if (capture->clauses->ignores_null_updates) {
            buffer_printf(sql,
                          ", last(if(deletes, NULL, v%u), true) OVER (PARTITION BY %s, life ORDER "
                          "BY sequence, __arrival) AS v%u",
                          i, capture->key_list, i);
        } else {
            buffer_printf(sql, ", v%u", i);
        }
    }
    buffer_printf(sql,
                  " FROM (SELECT *, count_if(deletes) OVER (PARTITION BY %s ORDER BY sequence, "
                  "__arrival) AS life FROM %s))",
                  capture->key_list, source);
}

static void write_values(const Capture *capture)
{
    for (uint32_t i = 0; i < capture->values.count; i++) {
        buffer_printf(capture->sql, ", v%u", i);
    }
}

static void write_same_keys(const Capture *capture, const char *left, const char *right)
{
    for (uint32_t i = 0; i < capture->keys.count; i++) {
        buffer_printf(capture->sql, "%s%s.k%u <=> %s.k%u", i ? " AND " : "", left, i, right, i);
    }
}

/* Truncates */

/* Defines `last_truncate`, which has the greatest sequence of any so far, or no row. */
static Status track_truncates(Capture *capture, bool *has_new)
{
    Flow *flow = capture->flow;
    Planner *planner = capture->planner;
    HeldRows fresh, last;
    StateRows state;
    TRY(define_table(capture, "flagged", read_held_rows(flow, &capture->changes)));
    buffer_print(capture->sql, "SELECT sequence FROM flagged WHERE truncates");
    TRY(hold_rows(flow, bind_sql(capture), &fresh));
    *has_new = fresh.rows->row_count > 0;
    TRY(state_rows_open(flow, fresh.schema, &state));
    Plan *all = plan_union(planner, state_rows_scan(&state, false), read_held_rows(flow, &fresh));
    NEED(all);
    SortKeyList order = {0};
    TRY(LIST_APPEND(planner->arena, planner->error, &order,
                    (SortKey){all->outputs.items[0], .descending = true}));
    TRY(hold_rows(flow, plan_limit(planner, plan_sort(planner, all, order), 1, 0), &last));
    for (uint32_t i = 0; i < state.parts.count; i++) {
        state.parts.items[i].is_taken = *has_new;
    }
    TRY(state_rows_save(&state, read_held_rows(flow, *has_new ? &last : &fresh)));
    NameList columns = {0};
    TRY(LIST_APPEND(planner->arena, planner->error, &columns, "sequence"));
    NEED(all = read_held_rows(flow, &last));
    return bind_define_table(&flow->command->binder, "last_truncate", columns, all);
}

static Plan *plan_stored_keys(const Capture *capture)
{
    Planner *planner = capture->planner;
    const Snapshot *table = capture->flow->table;
    Plan *scan =
        plan_scan(planner, source_of_snapshot(table, "target", planner->arena, planner->error));
    Plan *plan = plan_project(planner, scan);
    for (uint32_t i = 0; plan && i < capture->keys.count; i++) {
        const NamedColumn *key = &capture->keys.items[i];
        const int32_t place = type_find_field(table->metadata.schema, key->name);
        if (place < 0) {
            error_set(planner->error, ERROR_DELTA_METADATA_MISMATCH, "the table has no column `%s`",
                      key->name);
            return NULL;
        }
        const Expr *value =
            expr_cast(&planner->exprs, scan->outputs.items[place], key->value->type, CAST_EXPLICIT);
        if (!plan_project_value(planner, plan, key->name, value)) return NULL;
    }
    return plan;
}

/* Each key of the batch gets a delete at the last truncate, which voids its changes up to there. If
 * the batch has a truncate, so does each key of the table. */
static Status apply_truncates(Capture *capture)
{
    Planner *planner = capture->planner;
    Buffer *sql = capture->sql;
    const char *keys = capture->key_list;
    bool has_new;
    TRY(track_truncates(capture, &has_new));
    TRY(define_table(capture, "raw", read_held_rows(capture->flow, &capture->changes)));
    const bool reads_table = has_new && capture->flow->table->metadata.schema->field_count;
    if (reads_table) TRY(define_table(capture, "stored", plan_stored_keys(capture)));
    buffer_printf(sql, "SELECT %s, sequence, deletes", keys);
    write_values(capture);
    buffer_printf(sql, " FROM raw WHERE NOT truncates UNION ALL SELECT %s, sequence, true", keys);
    for (uint32_t i = 0; i < capture->values.count; i++) {
        buffer_print(sql, ", NULL");
    }
    buffer_printf(sql, " FROM (SELECT DISTINCT %s FROM raw WHERE NOT truncates%s), last_truncate",
                  keys, reads_table ? " UNION SELECT * FROM stored" : "");
    const Type *named = capture->changes.schema;
    TRY(hold_rows(capture->flow, bind_sql(capture), &capture->changes));
    NEED(capture->changes.schema = type_nested(TYPE_STRUCT, named->fields, named->field_count - 1,
                                               planner->arena, planner->error));
    return STATUS_OK;
}

/* The rows to merge */

/* Defines `changes` as this batch's, and those of earlier batches that have their keys. */
static Status recall_changes(Capture *capture)
{
    Flow *flow = capture->flow;
    Planner *planner = capture->planner;
    const uint32_t key_count = capture->keys.count;
    HeldRows batch;
    StateRows state;
    TRY(hold_rows(flow, plan_arrivals(capture), &batch));
    TRY(state_rows_open_by_name(flow, batch.schema, &state));
    Plan *earlier = join_on_keys(planner, state_rows_scan(&state, false),
                                 read_held_rows(flow, &batch), key_count, JOIN_SEMI);
    TRY(define_table(capture, "changes",
                     plan_union(planner, earlier, read_held_rows(flow, &batch))));
    TRY(define_table(capture, "batch", read_held_rows(flow, &batch)));
    state_rows_take_small(&state, batch.rows->row_count);
    Plan *rows = plan_union(planner, state_rows_scan(&state, true), read_held_rows(flow, &batch));
    return state_rows_save(&state, sort_by_keys(planner, rows, key_count));
}

static Plan *bind_latest(Capture *capture, const char *source, const char *is_whole)
{
    buffer_printf(capture->sql, " SELECT %s, sequence, deletes", capture->key_list);
    write_values(capture);
    buffer_printf(capture->sql,
                  ", %s FROM %s QUALIFY row_number() OVER (PARTITION BY %s ORDER BY "
                  "sequence DESC, __arrival DESC) = 1",
                  is_whole, source, capture->key_list);
    return bind_sql(capture);
}

static Plan *plan_filled_rows(Capture *capture)
{
    TRY_OR_NULL(recall_changes(capture));
    buffer_print(capture->sql, "WITH ");
    write_ordered(capture, "changes");
    return bind_latest(capture, "ordered", "life > 0");
}

static Plan *plan_latest_rows(Capture *capture)
{
    Flow *flow = capture->flow;
    Planner *planner = capture->planner;
    const uint32_t key_count = capture->keys.count;
    const Type *schema = type_nested(TYPE_STRUCT, capture->changes.schema->fields, key_count + 1,
                                     planner->arena, planner->error);
    KeyedState state;
    TRY_OR_NULL(keyed_state_open(flow, schema, key_count, &state));
    TRY_OR_NULL(define_table(capture, "known",
                             keyed_state_find(&state, read_held_rows(flow, &capture->changes))));
    TRY_OR_NULL(define_table(capture, "changes", plan_arrivals(capture)));

    buffer_print(capture->sql, "WITH newer AS (SELECT * FROM changes ANTI JOIN known ON ");
    write_same_keys(capture, "changes", "known");
    buffer_print(capture->sql, " AND changes.sequence < known.sequence)");
    HeldRows latest, sequences;
    TRY_OR_NULL(hold_rows(flow, bind_latest(capture, "newer", "true"), &latest));
    Plan *rows = read_held_rows(flow, &latest);
    if (!rows) return NULL;
    TRY_OR_NULL(hold_rows(flow,
                          plan_keep(planner, rows, &(ExprList){rows->outputs.items, key_count + 1}),
                          &sequences));
    return keyed_state_save(&state, &sequences) == STATUS_OK ? read_held_rows(flow, &latest) : NULL;
}

/* Whether a change starts a version: it follows a delete, or it changes a tracked column. */
static void write_starts_version(const Capture *capture)
{
    Buffer *sql = capture->sql;
    buffer_print(sql, "coalesce(lag(deletes) OVER in_order, true)");
    for (uint32_t i = 0; i < capture->values.count; i++) {
        const NamedColumn *column = &capture->values.items[i];
        if (!is_chosen(&capture->clauses->tracked, column->name)) continue;
        const char *spelled = type_is_ordered(column->value->type) ? "" : "to_json";
        buffer_printf(sql, " OR NOT %s(v%u) <=> %s(lag(v%u) OVER in_order)", spelled, i, spelled,
                      i);
    }
}

/* A row for each change that could have started a version which the batch bears on. */
static Plan *plan_versions(Capture *capture)
{
    Buffer *sql = capture->sql;
    const char *keys = capture->key_list;
    TRY_OR_NULL(recall_changes(capture));
    buffer_printf(sql,
                  "WITH single AS (SELECT * FROM changes QUALIFY row_number() OVER (PARTITION BY "
                  "%s, sequence ORDER BY __arrival DESC) = 1), ",
                  keys);
    write_ordered(capture, "single");
    buffer_print(sql, ", marked AS (SELECT *, deletes OR ");
    write_starts_version(capture);
    buffer_printf(
        sql, " AS starts FROM ordered WINDOW in_order AS (PARTITION BY %s ORDER BY sequence)), ",
        keys);
    buffer_printf(
        sql,
        "spans AS (SELECT *, count_if(starts) OVER (PARTITION BY %s ORDER BY sequence) AS version, "
        "min(if(starts, sequence, NULL)) OVER (PARTITION BY %s ORDER BY sequence DESC ROWS BETWEEN "
        "UNBOUNDED PRECEDING AND 1 PRECEDING) AS ending FROM marked), ",
        keys, keys);
    buffer_printf(sql, "versions AS (SELECT %s, sequence, deletes OR NOT starts AS goes, ending",
                  keys);
    for (uint32_t i = 0; i < capture->values.count; i++) {
        buffer_printf(sql,
                      ", first(v%u) OVER (PARTITION BY %s, version ORDER BY sequence DESC) AS v%u",
                      i, keys, i);
    }
    buffer_printf(sql, " FROM spans) SELECT %s, sequence, goes", keys);
    write_values(capture);
    buffer_printf(sql,
                  ", ending FROM versions SEMI JOIN (SELECT %s, min(sequence) AS earliest FROM "
                  "batch GROUP BY %s) news ON ",
                  keys, keys);
    write_same_keys(capture, "versions", "news");
    buffer_print(sql, " AND (ending IS NULL OR ending >= earliest)");
    return bind_sql(capture);
}

Plan *plan_rows_to_merge(Capture *capture)
{
    Planner *planner = capture->planner;
    Buffer keys = {.memory = planner->arena->memory};
    for (uint32_t i = 0; i < capture->keys.count; i++) {
        buffer_printf(&keys, "%sk%u", i ? ", " : "", i);
    }
    if (!(capture->key_list = buffer_finish(&keys, planner->arena, planner->error))) return NULL;
    if (capture->clauses->is_truncate) TRY_OR_NULL(apply_truncates(capture));
    if (capture->clauses->keeps_history) return plan_versions(capture);
    return capture->clauses->ignores_null_updates ? plan_filled_rows(capture)
                                                  : plan_latest_rows(capture);
}
