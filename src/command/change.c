#include "command/change.h"

#include "command/row_rules.h"
#include "delta/table_properties.h"
#include "expr/prune.h"
#include "format/json/json.h"
#include "plan/char_type.h"
#include "plan/optimize.h"

#include <assert.h>

Status target_open(Command *command, const Statement *statement, const char *operation, Target *out)
{
    Binder *binder = &command->binder;
    const Name *name = &statement->name;
    for (uint32_t i = 0; statement->with && i < statement->with->common_tables.count; i++) {
        if (name->parts.count == 1 &&
            name_equal(statement->with->common_tables.items[i].name, name_last(name))) {
            return BIND_FAIL(binder, name->position, ERROR_EXPECT_TABLE_NOT_VIEW,
                             "`%s` is defined by WITH, but %s needs a Delta table", name_last(name),
                             operation);
        }
    }
    Write write;
    TRY(write_begin_on(command, statement, operation, &write));
    return target_of_write(&write, statement, out);
}

static Status use_scan(Target *target, Plan *scan)
{
    Command *command = target->write.command;
    target->scan = target->rows.plan = scan;
    NEED(target->write.files =
             table_files_create(command->runtime, target->write.transaction, FILES_OF_CHANGED_ROWS,
                                command->arena, command->error));
    NEED(target->old_values = arena_copy(command->arena, scan->outputs.items,
                                         scan->outputs.count * sizeof(Expr *), command->error));
    return STATUS_OK;
}

Status target_rescan(Target *target)
{
    Binder *binder = &target->write.command->binder;
    Planner *planner = &binder->planner;
    const Source *old = target->scan->scan.source;
    if (!target->write.evolved) return STATUS_OK;
    const Source *source =
        source_of_snapshot(target->write.evolved, old->name, planner->arena, planner->error);
    Plan *scan = source ? plan_scan(planner, source) : NULL;
    NEED(scan);
    /* Conflicts are judged under the old schema. The old scan stays, as a read of all rows. */
    planner->scans.count--;
    for (uint32_t i = 0; i < target->rows.columns.count; i++) {
        const Expr **value = &target->rows.columns.items[i].value;
        const int32_t length = padded_length(binder, *value);
        *value = scan->outputs.items[i];
        if (length >= 0) TRY(note_padded_column(binder, *value, length));
    }
    return use_scan(target, scan);
}

Status target_of_write(const Write *write, const Statement *statement, Target *out)
{
    Binder *binder = &write->command->binder;
    out->write = *write;
    TRY(bind_table(binder, &statement->name, NULL, &out->rows));
    TRY(use_scan(out, out->rows.plan));
    TRY(target_rescan(out));
    return statement->alias
               ? bind_alias(binder, &out->rows, statement->alias, NULL, statement->position)
               : STATUS_OK;
}

static bool is_not_partition_column(const Expr *expr, void *state)
{
    const Plan *scan = state;
    return expr->kind == EXPR_COLUMN &&
           !source_is_partition_column(scan->scan.source, expr->column - scan->first_column);
}

bool target_columns_decide(const Target *target, const Expr *condition)
{
    const ExprList columns = {target->old_values, target->scan->scan.source->schema->field_count};
    return !expr_is_volatile(condition) && uses_only(condition, &columns);
}

bool target_is_partition_predicate(const Target *target, const Expr *condition)
{
    return !expr_is_volatile(condition) && !expr_may_fail(condition) &&
           !expr_any(condition, is_not_partition_column, target->scan);
}

Status target_choose_partitions(Target *target, const Node *where, const Expr **condition,
                                const uint8_t **chosen)
{
    Write *write = &target->write;
    Command *command = write->command;
    *condition = NULL;
    *chosen = NULL;
    if (!where) return STATUS_OK;
    NEED(*condition =
             bind_condition(&command->binder, &(Scope){&target->rows.columns, "WHERE"}, where));
    if (!target_is_partition_predicate(target, *condition)) {
        return BIND_FAIL(&command->binder, where->position,
                         ERROR_DELTA_NON_PARTITION_COLUMN_REFERENCE,
                         "this condition may depend on nothing but partition columns");
    }
    const Expr *predicate = scan_positions(write->planner, target->scan, *condition);
    NEED(predicate);
    uint8_t *matches;
    TRY(prune_zones(command->runtime, predicate, &write->snapshot->zones, command->arena, &matches,
                    command->error));
    *chosen = matches;
    return STATUS_OK;
}

Status remove_partitions(Write *write, const Expr *predicate, Removal *removal)
{
    Command *command = write->command;
    NEED(predicate);
    uint8_t *matches;
    TRY(prune_zones(command->runtime, predicate, &write->snapshot->zones, command->arena, &matches,
                    command->error));
    for (uint32_t file = 0; file < write->snapshot->files.count; file++) {
        if (matches[file])
            TRY(remove_file(write->transaction, write->snapshot, file, removal, command->error));
    }
    return transaction_record_read(write->transaction, predicate, command->error);
}

const char *spell_predicate(Write *write, const Expr *condition)
{
    Command *command = write->command;
    Buffer *text = buffer_create(command->arena, command->error);
    if (!text) return NULL;
    if (condition) expr_format(condition, command->runtime->time_zone, text);
    TRY_OR_NULL(buffer_check(text, command->error));
    Buffer json = {.memory = command->arena->memory};
    json_begin_array(&json);
    if (condition) json_write_string(&json, buffer_text(text));
    json_end_array(&json);
    return buffer_finish(&json, command->arena, command->error);
}

/* The plan that execute_change takes, as it is put together. */
typedef struct {
    Target *target;
    Planner *planner;
    const ClauseList *clauses;
    Plan *plan;
    const Expr *clause_number;
    const Expr **is_taken; /* Per clause: whether it takes the row. */
    bool *updated_columns;
    bool stores_rows;
    bool may_move; /* Some update sets a partition column. */
    const Change *setup;
} ChangePlan;

static Status choose_clause(ChangePlan *change)
{
    Planner *planner = change->planner;
    ExprContext *context = &planner->exprs;
    Binder *binder = &change->target->write.command->binder;
    const Type *number = type_of(TYPE_INT);
    ExprList cases = {0};
    for (uint32_t i = 0; i < change->clauses->count; i++) {
        const Expr *condition = change->clauses->items[i].condition;
        TRY(append_expr(planner, &cases, condition ? condition : expr_boolean(context, true)));
        TRY(append_expr(planner, &cases, expr_integer(context, number, i)));
    }
    TRY(append_expr(planner, &cases, expr_null(context, number)));
    const Expr *choice = expr_form(context, EXPR_CASE, cases.items, cases.count);
    TRY(attach_subqueries(binder, &change->plan, choice));
    NEED(change->plan = plan_extend(planner, change->plan));
    NEED(change->clause_number = plan_project_value(planner, change->plan, "clause", choice));
    for (uint32_t i = 0; i < change->clauses->count; i++) {
        NEED(change->is_taken[i] = expr_compare(context, COMPARE_EQUAL, change->clause_number,
                                                expr_integer(context, number, i)));
    }
    return apply_condition(binder, &change->plan,
                           expr_not(context, expr_is_null(context, change->clause_number)));
}

/* What a clause stores in a column; `*out` is NULL where the column's value will not be used. */
static Status value_in_clause(const ChangePlan *change, const Clause *clause, uint32_t column,
                              const Expr **out)
{
    const Expr *old = change->target->old_values[column];
    assert(old);
    *out = clause->values ? clause->values[column] : NULL;
    if (*out) return STATUS_OK;
    const bool needs_whole_rows =
        change->may_move || change->setup->uses_vectors || change->setup->feed;
    if (clause->effect == EFFECT_UPDATE && (change->updated_columns[column] || needs_whole_rows ||
                                            change->target->write.rules->columns[column].is_read))
        *out = old;
    return STATUS_OK;
}

enum { ANY_COLUMN = -1 };

/* The condition under which a row gets a new value in a column. */
static const Expr *is_set(const ChangePlan *change, int32_t column)
{
    ExprList setters = {0};
    for (uint32_t i = 0; i < change->clauses->count; i++) {
        const Expr **values = change->clauses->items[i].values;
        if (values && (column == ANY_COLUMN || values[column]))
            TRY_OR_NULL(append_expr(change->planner, &setters, change->is_taken[i]));
    }
    return expr_form(&change->planner->exprs, EXPR_OR, setters.items, setters.count);
}

static const Expr *new_value(const ChangePlan *change, uint32_t column)
{
    Planner *planner = change->planner;
    ExprContext *context = &planner->exprs;
    ExprList cases = {0};
    uint32_t user_count = 0;
    for (uint32_t i = 0; i < change->clauses->count; i++) {
        const Expr *value;
        TRY_OR_NULL(value_in_clause(change, &change->clauses->items[i], column, &value));
        if (!value) continue;
        user_count++;
        /* Neighbouring clauses often agree, as with UPDATE SET * and INSERT *. */
        if (cases.count && expr_equal(cases.items[cases.count - 1], value)) {
            const Expr **test = &cases.items[cases.count - 2];
            if (!(*test = expr_form(context, EXPR_OR, EXPRS(*test, change->is_taken[i]))))
                return NULL;
        } else {
            TRY_OR_NULL(append_expr(planner, &cases, change->is_taken[i]));
            TRY_OR_NULL(append_expr(planner, &cases, value));
        }
    }
    const Expr *unused =
        expr_null(context, change->target->write.metadata->schema->fields[column].type);
    if (cases.count == 0) return unused;
    if (cases.count == 2 &&
        (user_count == change->clauses->count || cases.items[1]->kind == EXPR_COLUMN))
        return cases.items[1];
    TRY_OR_NULL(append_expr(planner, &cases, unused));
    return expr_form(context, EXPR_CASE, cases.items, cases.count);
}

static const Expr *moves_row(const ChangePlan *change, const ExprList *values)
{
    Planner *planner = change->planner;
    ExprContext *context = &planner->exprs;
    const PositionList *keys = &change->target->write.metadata->partition_columns;
    ExprList updates = {0};
    ExprList differences = {0};
    for (uint32_t i = 0; i < change->clauses->count; i++) {
        if (change->clauses->items[i].effect == EFFECT_UPDATE)
            TRY_OR_NULL(append_expr(planner, &updates, change->is_taken[i]));
    }
    if (change->setup->uses_vectors)
        return expr_form(context, EXPR_OR, updates.items, updates.count);
    for (uint32_t i = 0; change->may_move && i < keys->count; i++) {
        assert(keys->items[i] < values->count);
        const Expr *same =
            expr_compare(context, COMPARE_NOT_DISTINCT, values->items[keys->items[i]],
                         change->target->old_values[keys->items[i]]);
        TRY_OR_NULL(append_expr(planner, &differences, expr_not(context, same)));
    }
    return expr_form(context, EXPR_AND,
                     EXPRS(expr_form(context, EXPR_OR, updates.items, updates.count),
                           expr_form(context, EXPR_OR, differences.items, differences.count)));
}

/* Lays the plan's outputs out as execute_change takes them. */
static Status list_outputs(ChangePlan *change, const ExprList *new_row)
{
    Planner *planner = change->planner;
    const Expr **old = change->target->old_values;
    const uint32_t width = new_row->count;
    ExprList values = {0};
    TRY(append_expr(planner, &values, change->clause_number));
    TRY(append_expr(planner, &values, old[width + SCAN_FILE]));
    TRY(append_expr(planner, &values, old[width + SCAN_POSITION]));
    TRY(append_expr(planner, &values, moves_row(change, new_row)));
    TRY(append_exprs(planner, &values, new_row));
    if (change->setup->files->row_width > width) {
        /* An updated row keeps its id, and takes the version of this commit. */
        TRY(append_expr(planner, &values, old[width + SCAN_ROW_ID]));
        TRY(append_expr(planner, &values, expr_null(&planner->exprs, type_of(TYPE_BIGINT))));
        change->updated_columns[width + TRACKED_VERSION] = true;
    }
    if (change->setup->feed) TRY(append_exprs(planner, &values, &(ExprList){old, width}));
    TRY(append_exprs(planner, &values, &change->setup->key));
    change->plan = plan_project(planner, change->plan);
    for (uint32_t i = 0; i < values.count; i++) {
        NEED(plan_project_value(planner, change->plan, "", values.items[i]));
    }
    return STATUS_OK;
}

static Status compute_new_rows(ChangePlan *change)
{
    Planner *planner = change->planner;
    Target *target = change->target;
    const Type *schema = target->write.metadata->schema;
    ExprList values = {0};
    ExprList conditions = {0};
    for (uint32_t i = 0; i < schema->field_count; i++) {
        TRY(append_expr(planner, &values, new_value(change, i)));
        TRY(append_expr(planner, &conditions, is_set(change, (int32_t)i)));
        TRY(attach_subqueries(&target->write.command->binder, &change->plan, values.items[i]));
    }
    if (change->stores_rows) {
        const NewRow row = {values.items, conditions.items, is_set(change, ANY_COLUMN)};
        NEED(row.is_stored && (change->plan = rules_apply(&target->write, change->plan, row)));
    }
    return list_outputs(change, &values);
}

/* Decides how the table takes the change. One that only inserts needs no change data, as the feed
 * finds its rows in the files that it adds. */
static Status set_up(Write *write, const ClauseList *clauses, Change *out)
{
    Command *command = write->command;
    bool only_inserts = true;
    for (uint32_t i = 0; i < clauses->count; i++) {
        only_inserts &= clauses->items[i].effect == EFFECT_INSERT;
    }
    out->files = write->files;
    /* Without the feature in the protocol, readers would pass over a vector. */
    out->uses_vectors =
        table_flag(write->metadata, "delta.enableDeletionVectors", false) &&
        name_list_find(&write->snapshot->protocol.reader_features, "deletionVectors") >= 0;
    if (only_inserts || !table_flag(write->metadata, "delta.enableChangeDataFeed", false))
        return STATUS_OK;
    NEED(out->feed = table_files_create(command->runtime, write->transaction, FILES_OF_CHANGE_DATA,
                                        command->arena, command->error));
    return STATUS_OK;
}

Status target_change(Target *target, const ClauseList *clauses, Change *out)
{
    Write *write = &target->write;
    Planner *planner = write->planner;
    const uint32_t width = write->metadata->schema->field_count;
    ChangePlan change = {
        target,
        planner,
        clauses,
        target->rows.plan,
        .is_taken = ARENA_NEW(planner->arena, const Expr *, clauses->count, planner->error),
        .updated_columns = ARENA_NEW(planner->arena, bool, write->files->row_width, planner->error),
        .setup = out};
    TRY(set_up(write, clauses, out));
    Effect *effects = ARENA_NEW(planner->arena, Effect, clauses->count, planner->error);
    out->row_counts = ARENA_NEW(planner->arena, uint64_t, clauses->count, planner->error);
    NEED(change.is_taken && change.updated_columns && effects && out->row_counts);
    for (uint32_t i = 0; i < clauses->count; i++) {
        effects[i] = clauses->items[i].effect;
        if (!clauses->items[i].values) continue;
        change.stores_rows = true;
        TRY(rules_fill_in(write, clauses->items[i].values, effects[i] == EFFECT_INSERT));
        for (uint32_t column = 0; effects[i] == EFFECT_UPDATE && column < width; column++) {
            if (!clauses->items[i].values[column]) continue;
            const bool is_partition = metadata_partition_position(write->metadata, column) >= 0;
            change.may_move |= is_partition;
            change.updated_columns[column] = !is_partition && !out->uses_vectors;
        }
    }
    planner->exprs.sql_position = -1;
    TRY(choose_clause(&change));
    TRY(compute_new_rows(&change));
    NEED(change.plan = optimize(planner, change.plan));

    out->table = target->scan->scan.source;
    out->clause_count = clauses->count;
    out->effects = effects;
    out->updated_columns = change.updated_columns;
    if (execute_change(write->command->execution, change.plan, out) == STATUS_OK) return STATUS_OK;
    const bool is_insert = strcmp(write->operation.name, "WRITE") == 0;
    if (!is_insert && planner->error->error_class == ERROR_CAST_OVERFLOW_IN_TABLE_INSERT)
        planner->error->error_class = ERROR_DELTA_CAST_OVERFLOW_IN_TABLE_WRITE;
    return STATUS_FAILED;
}
