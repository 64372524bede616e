/* capture.c: APPLY CHANGES and AUTO CDC, as queries over the batch and the state, and one MERGE.
 *
 * In those queries the keys are k0, k1..., the other columns v0, v1..., and `sequence`, `deletes`
 * and `__arrival` describe a change. So none of the user's text is in them. Of two changes with one
 * sequence, the later to arrive counts.
 *
 * For type 1, the state has the last sequence of each key, deleted or not. For type 2, and where
 * NULL updates are ignored, it has every change, so that a key's history can be told anew in
 * whatever order its changes come. A truncate becomes a delete of each key. */
#include "command/change.h"
#include "command/stream/keyed_state.h"
#include "plan/bind_internal.h"
#include "sql/lexer.h"

#define START_COLUMN "__START_AT"
#define END_COLUMN "__END_AT"

typedef struct {
    Flow *flow;
    Planner *planner;
    const ChangeCapture *clauses;
    NamedColumns keys, values;
    NameList stored;  /* Both, in the source's order. */
    HeldRows changes; /* The keys, `sequence`, `deletes`, and the values. */
    Buffer *sql;
    const char *key_list;
} Capture;

/* The changes */

static bool is_chosen(const ColumnChoice *choice, const char *name)
{
    return (name_list_find(&choice->names, name) >= 0) == choice->is_inclusive;
}

static const Expr *bind_name_in(Binder *binder, const Bound *rows, const char *name)
{
    return bind_expression(binder, &(Scope){&rows->columns, "APPLY CHANGES"},
                           &(Node){NODE_NAME, -1, .name = {{&name, 1}, -1}});
}

static Status choose_columns(Capture *capture, const Bound *rows)
{
    Binder *binder = &capture->flow->command->binder;
    const ChangeCapture *clauses = capture->clauses;
    const NameList *const lists[] = {&clauses->keys, &clauses->columns.names,
                                     &clauses->tracked.names};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (uint32_t i = 0; i < lists[list]->count; i++) {
            NEED(bind_name_in(binder, rows, lists[list]->items[i]));
        }
    }
    const Type *table = capture->flow->table->metadata.schema;
    const bool takes_any = flow_unknown_columns(capture->flow) != UNKNOWN_COLUMNS_IGNORE;
    for (uint32_t i = 0; i < rows->columns.count; i++) {
        const NamedColumn column = rows->columns.items[i];
        if (name_list_find(&clauses->keys, column.name) >= 0) {
            TRY(check_comparable(binder, column.value, "KEYS"));
            TRY(bind_add_column(binder, &capture->keys, column));
        } else if (is_chosen(&clauses->columns, column.name) &&
                   (takes_any || type_find_field(table, column.name) >= 0)) {
            TRY(bind_add_column(binder, &capture->values, column));
        } else {
            continue;
        }
        TRY(LIST_APPEND(capture->planner->arena, capture->planner->error, &capture->stored,
                        column.name));
    }
    return STATUS_OK;
}

static Status project_columns(Planner *planner, Plan *plan, const NamedColumns *columns)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        NEED(plan_project_value(planner, plan, columns->items[i].name, columns->items[i].value));
    }
    return STATUS_OK;
}

/* False if there is no such condition, or if it gives NULL. */
static const Expr *bind_flag(Binder *binder, Bound *rows, const Node *condition)
{
    ExprContext *context = &binder->planner.exprs;
    const Expr *flag = expr_boolean(context, false);
    if (!condition) return flag;
    const Scope scope = {&rows->columns, "APPLY CHANGES"};
    flag =
        expr_form(context, EXPR_COALESCE, EXPRS(bind_condition(binder, &scope, condition), flag));
    return flag && attach_subqueries(binder, &rows->plan, flag) == STATUS_OK ? flag : NULL;
}

/* With APPLY AS TRUNCATE, one more column tells the truncates, until apply_truncates. */
static Status hold_changes(Capture *capture, Bound *rows)
{
    Planner *planner = capture->planner;
    ExprContext *context = &planner->exprs;
    Binder *binder = &capture->flow->command->binder;
    const Scope scope = {&rows->columns, "APPLY CHANGES"};
    const Expr *sequence = bind_expression(binder, &scope, capture->clauses->sequence);
    NEED(sequence);
    const Expr *deletes = bind_flag(binder, rows, capture->clauses->is_delete);
    const Expr *truncates = deletes ? bind_flag(binder, rows, capture->clauses->is_truncate) : NULL;
    NEED(truncates);
    TRY(check_comparable(binder, sequence, "SEQUENCE BY"));
    TRY(attach_subqueries(binder, &rows->plan, sequence));
    Check check = {expr_not(context, expr_is_null(context, sequence)),
                   ERROR_APPLY_CHANGES_INVALID_ROW, "a change has NULL as its sequence"};
    for (uint32_t i = 0; i < capture->keys.count; i++) {
        TRY(append_expr(planner, &check.shown, capture->keys.items[i].value));
    }
    Plan *plan = plan_project(planner, plan_check(planner, rows->plan, check));
    TRY(project_columns(planner, plan, &capture->keys));
    NEED(plan_project_value(planner, plan, "__sequence", sequence) &&
         plan_project_value(planner, plan, "__deletes", deletes));
    TRY(project_columns(planner, plan, &capture->values));
    if (capture->clauses->is_truncate)
        NEED(plan_project_value(planner, plan, "truncates", truncates));
    return hold_rows(capture->flow, plan, &capture->changes);
}

/* Queries */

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

/* The rows to merge. Each function gives the keys, `sequence`, whether the row goes, the values,
 * and one more column. For type 1, that tells whether none of the row's old values may stay. */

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

/* A row for each change that could have started a version which the batch bears on. The one more
 * column is the end of that version. */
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

/* The table */

/* Gives the columns of such rows the table's names. The last two are the flags. */
static Status name_rows(const Capture *capture, Plan *rows, Bound *out)
{
    Binder *binder = &capture->flow->command->binder;
    NEED(rows);
    const uint32_t key_count = capture->keys.count;
    const Expr *const *columns = rows->outputs.items;
    const Expr *last = columns[rows->outputs.count - 1];
    *out = (Bound){rows};
    for (uint32_t i = 0; i < key_count + capture->values.count; i++) {
        const char *name =
            i < key_count ? capture->keys.items[i].name : capture->values.items[i - key_count].name;
        TRY(bind_add_column(binder, &out->columns,
                            (NamedColumn){NULL, "s", name, columns[i < key_count ? i : i + 2]}));
    }
    const bool keeps_history = capture->clauses->keeps_history;
    if (keeps_history)
        TRY(bind_add_column(binder, &out->columns,
                            (NamedColumn){NULL, "s", START_COLUMN, columns[key_count]}));
    TRY(bind_add_column(
        binder, &out->columns,
        (NamedColumn){NULL, "s", keeps_history ? END_COLUMN : "__was_deleted", last}));
    return bind_add_column(binder, &out->columns,
                           (NamedColumn){NULL, "s", "__goes", columns[key_count + 1]});
}

static uint32_t count_stored(const Capture *capture)
{
    return capture->keys.count + capture->values.count + (capture->clauses->keeps_history ? 2 : 0);
}

/* A table that has no columns yet gets them here. */
static Status insert_first_rows(const Capture *capture, const Bound *rows)
{
    Planner *planner = capture->planner;
    const Expr *goes = rows->columns.items[rows->columns.count - 1].value;
    Plan *plan =
        plan_project(planner, keep_where(planner, rows->plan, expr_not(&planner->exprs, goes)));
    const NamedColumn *columns = rows->columns.items;
    for (uint32_t i = 0; i < count_stored(capture); i++) {
        uint32_t place = i < capture->stored.count ? 0 : i;
        while (i < capture->stored.count && columns[place].name != capture->stored.items[i]) {
            place++;
        }
        NEED(plan_project_value(planner, plan, columns[place].name, columns[place].value));
    }
    Write write;
    TRY(flow_begin_write(capture->flow, NULL, "STREAMING UPDATE", &write));
    TRY(flow_write_rows(capture->flow, &write, plan));
    TRY(write_output_metrics(&write));
    return write_commit(&write);
}

/* `pattern` has `#` for each place of the name. */
static void write_with_name(Buffer *sql, const char *separator, const char *pattern,
                            const char *name)
{
    buffer_print(sql, separator);
    for (; *pattern; pattern++) {
        if (*pattern == '#') {
            sql_quote_name(name, sql);
        } else {
            buffer_append_byte(sql, *pattern);
        }
    }
}

static void write_merge(const Capture *capture, const NamedColumns *columns)
{
    Buffer *sql = capture->sql;
    const ChangeCapture *clauses = capture->clauses;
    const Type *table = capture->flow->table->metadata.schema;
    buffer_print(sql, "MERGE INTO t USING s ON true");
    for (uint32_t i = 0; i < capture->keys.count; i++) {
        write_with_name(sql, " AND ", "t.# <=> s.#", columns->items[i].name);
    }
    if (clauses->keeps_history) buffer_print(sql, " AND t." START_COLUMN " = s." START_COLUMN);
    buffer_print(sql, " WHEN MATCHED AND s.__goes THEN DELETE");
    for (uint32_t i = capture->keys.count; i < count_stored(capture); i++) {
        const char *name = columns->items[i].name;
        const bool keeps_old = clauses->ignores_null_updates && !clauses->keeps_history &&
                               type_find_field(table, name) >= 0;
        write_with_name(sql, i == capture->keys.count ? " WHEN MATCHED THEN UPDATE SET " : ", ",
                        keeps_old ? "t.# = if(s.# IS NULL AND NOT s.__was_deleted, t.#, s.#)"
                                  : "t.# = s.#",
                        name);
    }
    for (int pass = 0; pass < 2; pass++) {
        buffer_print(sql, pass ? ") VALUES (" : " WHEN NOT MATCHED AND NOT s.__goes THEN INSERT (");
        for (uint32_t i = 0; i < count_stored(capture); i++) {
            write_with_name(sql, i ? ", " : "", pass ? "s.#" : "t.#", columns->items[i].name);
        }
    }
    buffer_print(sql, ")");
}

static Status merge_changes(const Capture *capture, const Bound *rows)
{
    Flow *flow = capture->flow;
    Planner *planner = capture->planner;
    write_merge(capture, &rows->columns);
    TRY(buffer_check(capture->sql, planner->error));
    const Statement *parsed = sql_parse_statement(&planner->exprs, buffer_text(capture->sql),
                                                  &(SqlInputs){.is_quoted = true, .position = -1});
    NEED(parsed);
    Statement merge = *parsed;
    merge.name = flow_table_name(flow);
    merge.alias = "t";
    merge.evolves_schema = flow_unknown_columns(flow) == UNKNOWN_COLUMNS_ADD;
    return merge_bound_source(flow->command, &merge, rows);
}

/* Each flow knows the sequences of its own changes only. */
static Status check_is_only_capture(Flow *flow)
{
    Command *command = flow->command;
    NameList names;
    TRY(flow_names(&flow->table->metadata, command->arena, &names, command->error));
    for (uint32_t i = 0; i < names.count; i++) {
        FlowDefinition other;
        TRY(flow_definition_find(command, &flow->table->metadata, names.items[i], NULL, &other));
        if (other.statement && other.statement->flow->capture &&
            strcmp(names.items[i], flow->name) != 0)
            return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                        "the flow %s applies changes to this table, and a second is not supported",
                        names.items[i]);
    }
    return STATUS_OK;
}

/* What the state means depends on these, and its types alone do not show that they have changed. */
static Status check_same_rules(Capture *capture)
{
    Flow *flow = capture->flow;
    Planner *planner = capture->planner;
    const ChangeCapture *clauses = capture->clauses;
    Buffer *json = buffer_create(planner->arena, planner->error);
    NEED(json);
    json_begin_object(json);
    json_put_integer(json, "type", clauses->keeps_history ? 2 : 1);
    json_put_boolean(json, "ignoresNulls", clauses->ignores_null_updates);
    json_put_boolean(json, "truncates", clauses->is_truncate != NULL);
    json_write_key(json, text_of("keys"));
    json_begin_array(json);
    for (uint32_t i = 0; i < capture->keys.count; i++) {
        json_write_string(json, text_of(capture->keys.items[i].name));
    }
    json_end_array(json);
    json_end_object(json);
    const char *rules = buffer_finish(json, planner->arena, planner->error);
    NEED(rules);
    const Json *before = json_member(flow->before, "rules");
    if (!before || text_is(before->source, rules)) return flow_state_set(flow, "rules", rules);
    error_set(planner->error, ERROR_INVALID_STREAM_STATE,
              "the flow had other KEYS, another SCD type, or differed in IGNORE NULL UPDATES or "
              "APPLY AS TRUNCATE");
    return flow_fail_for_good(flow);
}

static Plan *plan_rows_to_merge(Capture *capture)
{
    if (capture->clauses->is_truncate) TRY_OR_NULL(apply_truncates(capture));
    if (capture->clauses->keeps_history) return plan_versions(capture);
    return capture->clauses->ignores_null_updates ? plan_filled_rows(capture)
                                                  : plan_latest_rows(capture);
}

Status apply_changes(Flow *flow)
{
    Planner *planner = flow->planner;
    const Statement *statement = flow->definition.statement;
    Capture capture = {flow, planner, statement->flow->capture,
                       .sql = buffer_create(planner->arena, planner->error)};
    NEED(capture.sql);
    if (capture.clauses->is_truncate && capture.clauses->keeps_history)
        return FAIL(planner->error, ERROR_UNSUPPORTED_FEATURE,
                    "APPLY AS TRUNCATE is for SCD type 1 only");
    if (flow->definition.is_new) TRY(check_is_only_capture(flow));
    flow->method = "apply changes";
    Bound rows;
    TRY(flow_bind_rows(flow, statement->query, false, &rows));
    if (flow_is_idle(flow)) return STATUS_OK;
    TRY(choose_columns(&capture, &rows));
    TRY(check_same_rules(&capture));
    TRY(hold_changes(&capture, &rows));
    Buffer keys = {.memory = planner->arena->memory};
    for (uint32_t i = 0; i < capture.keys.count; i++) {
        buffer_printf(&keys, "%sk%u", i ? ", " : "", i);
    }
    NEED(capture.key_list = buffer_finish(&keys, planner->arena, planner->error));
    TRY(name_rows(&capture, plan_rows_to_merge(&capture), &rows));
    return flow->table->metadata.schema->field_count ? merge_changes(&capture, &rows)
                                                     : insert_first_rows(&capture, &rows);
}
