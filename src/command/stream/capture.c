/* capture.c: APPLY CHANGES and AUTO CDC: binds a batch of changes, and merges what follows from
 * them into the table. */
#include "command/stream/capture.h"

#include "command/change.h"
#include "plan/bind_internal.h"
#include "sql/lexer.h"

#define START_COLUMN "__START_AT"
#define END_COLUMN "__END_AT"

/* The changes */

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
    error_hint(planner->error, "Drop the table, and create it and the flow again.");
    return STATUS_FAILED;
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
    TRY(name_rows(&capture, plan_rows_to_merge(&capture), &rows));
    return flow->table->metadata.schema->field_count ? merge_changes(&capture, &rows)
                                                     : insert_first_rows(&capture, &rows);
}
