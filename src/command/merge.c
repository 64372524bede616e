/* merge.c: MERGE, as a change over a join of the table with its source. */
#include "column/builder.h"
#include "command/change.h"
#include "command/evolution.h"
#include "command/result.h"
#include "command/row_rules.h"
#include "command/stream/flow.h"
#include "format/json/json.h"
#include "plan/optimize.h"

enum { CASE_COUNT = WHEN_NOT_MATCHED_BY_SOURCE + 1 };

typedef struct {
    Target target;
    Binder *binder;
    const Statement *statement;
    Bound source;
    uint64_t source_row_count;
    NamedColumns both_columns;
    ExprList key; /* The table's columns in the condition, by which an error names a row. */
    uint32_t clause_counts[CASE_COUNT];
    const Expr *in_case[CASE_COUNT]; /* Whether a row of the join is in that case. */
    ClauseList clauses;  /* Those of the statement, in its order, and perhaps one more. */
    ExprList conditions; /* Theirs as they were written; NULL where there was none. */
} Merge;

/* The source runs first: so it runs once, and the join is planned with its true size. */
static Status run_source(Merge *merge, const Bound *given)
{
    Command *command = merge->target.write.command;
    Planner *planner = &merge->binder->planner;
    Bound written;
    if (given) {
        written = *given;
    } else {
        TRY(bind_relation(merge->binder, merge->statement->query, &written));
    }
    Plan *plan = plan_project(planner, written.plan);
    for (uint32_t i = 0; i < written.columns.count; i++) {
        NEED(plan_project_value(planner, plan, written.columns.items[i].name,
                                written.columns.items[i].value));
    }
    NEED(plan_project_value(planner, plan, "in_source", expr_boolean(&planner->exprs, true)));
    SharedRows *rows = ARENA_NEW(command->arena, SharedRows, 1, command->error);
    NEED(rows && (plan = optimize(planner, plan)));
    TRY(execute_to_shared(command->execution, plan, rows));
    merge->source_row_count = rows->row_count;

    merge->source = written;
    NEED(merge->source.plan = plan_rows(planner, plan_schema(planner, plan), rows));
    for (uint32_t i = 0; i < written.columns.count; i++) {
        merge->source.columns.items[i].value = merge->source.plan->outputs.items[i];
    }
    return STATUS_OK;
}

static const NamedColumn *find_source_column(const Merge *merge, const char *name)
{
    for (uint32_t i = 0; i < merge->source.columns.count; i++) {
        if (name_equal(merge->source.columns.items[i].name, name))
            return &merge->source.columns.items[i];
    }
    return NULL;
}

/* Makes room for what the source has at `path`, if anything. */
static Status evolve_path(Merge *merge, const Type **schema, NameList path)
{
    const NamedColumn *column = find_source_column(merge, path.items[0]);
    const Type *type = column ? column->value->type : NULL;
    for (uint32_t i = 1; type && i < path.count; i++) {
        const int32_t field = type->id == TYPE_STRUCT ? type_find_field(type, path.items[i]) : -1;
        type = field < 0 ? NULL : type->fields[field].type;
    }
    return type ? evolve_field(&merge->target.write, schema, &path, type, FIELDS_BY_NAME)
                : STATUS_OK;
}

/* As in Spark, the table gains those of the source's columns and fields that a clause assigns. */
static Status evolve_target(Merge *merge)
{
    Target *target = &merge->target;
    const Type *schema = target->write.metadata->schema;
    target->write.evolves = true;
    for (uint32_t i = 0; i < merge->statement->clauses.count; i++) {
        const MergeClause *clause = &merge->statement->clauses.items[i];
        for (uint32_t j = 0; clause->star && j < merge->source.columns.count; j++) {
            TRY(evolve_path(merge, &schema, (NameList){&merge->source.columns.items[j].name, 1}));
        }
        for (uint32_t j = 0; j < clause->assignments.count; j++) {
            TRY(evolve_path(merge, &schema,
                            assigned_path(target, &clause->assignments.items[j].column)));
        }
    }
    TRY(write_adopt_schema(&target->write, schema));
    return target_rescan(target);
}

static Status join_sides(Merge *merge)
{
    Target *target = &merge->target;
    Planner *planner = &merge->binder->planner;
    ExprContext *context = &planner->exprs;
    const NamedColumns *sides[] = {&target->rows.columns, &merge->source.columns};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        for (uint32_t i = 0; i < sides[side]->count; i++) {
            TRY(LIST_APPEND(planner->arena, planner->error, &merge->both_columns,
                            sides[side]->items[i]));
        }
    }
    const Expr *in_source = merge->source.plan->outputs.items[merge->source.columns.count];
    const Expr *file = target->old_values[target->write.metadata->schema->field_count + SCAN_FILE];
    NEED(merge->in_case[WHEN_NOT_MATCHED] = expr_is_null(context, file));
    NEED(merge->in_case[WHEN_NOT_MATCHED_BY_SOURCE] = expr_is_null(context, in_source));
    NEED(merge->in_case[WHEN_MATCHED] =
             expr_not(context, expr_form(context, EXPR_OR, merge->in_case + WHEN_NOT_MATCHED, 2)));

    const Expr *condition = bind_condition(merge->binder, &(Scope){&merge->both_columns, "ON"},
                                           merge->statement->condition);
    TRY(attach_subqueries_to_sides(merge->binder, &target->rows.plan, &merge->source.plan,
                                   condition));
    if (expr_is_volatile(condition)) {
        return BIND_FAIL(merge->binder, merge->statement->condition->position,
                         ERROR_DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED,
                         "the condition of a MERGE cannot depend on chance");
    }
    static const JoinKind kinds[2][2] = {{JOIN_INNER, JOIN_RIGHT}, {JOIN_LEFT, JOIN_FULL}};
    Join join = {kinds[merge->clause_counts[WHEN_NOT_MATCHED_BY_SOURCE] > 0]
                      [merge->clause_counts[WHEN_NOT_MATCHED] > 0]};
    TRY(append_conjuncts(planner, &join.conditions, condition));
    TRY(append_used_columns(planner, &merge->key, condition, &target->scan->outputs));
    NEED(target->rows.plan = plan_join(planner, target->rows.plan, merge->source.plan, join));
    return write_parameter(&target->write, "predicate", spell_predicate(&target->write, condition));
}

/* `value`, but with those fields of `old` that its `source` did not have. */
static const Expr *keep_unassigned(Planner *planner, const Expr *value, const Type *source,
                                   const Expr *old)
{
    if (!value || !old) return NULL;
    ExprContext *context = &planner->exprs;
    const Type *type = value->type;
    if (type->id != TYPE_STRUCT || source->id != TYPE_STRUCT) return value;
    ExprList parts = {0};
    bool keeps_any = false;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const int32_t field = type_find_field(source, type->fields[i].name);
        const Expr *given = expr_field(context, value, i);
        const Expr *part = expr_field(context, old, i);
        if (field >= 0) part = keep_unassigned(planner, given, source->fields[field].type, part);
        TRY_OR_NULL(append_expr(planner, &parts, part));
        keeps_any |= part != given;
    }
    if (!keeps_any) return value;
    const Expr *stays_null = expr_form(
        context, EXPR_AND, EXPRS(expr_is_null(context, value), expr_is_null(context, old)));
    return expr_form(
        context, EXPR_CASE,
        EXPRS(stays_null, expr_null(context, type), expr_struct(context, type, parts.items)));
}

/* `*` sets each column of the table from the source's column of that name. The source may lack
 * those that the table computes, and with schema evolution, any. */
static const Expr **bind_star_values(Merge *merge, const MergeClause *clause)
{
    Write *write = &merge->target.write;
    Error *error = write->command->error;
    const Type *schema = write->metadata->schema;
    const bool is_insert = clause->action == ACTION_INSERT;
    const RowRules *rules = rules_of(write);
    if (!rules) return NULL;
    const Expr **values =
        ARENA_NEW(write->command->arena, const Expr *, schema->field_count, error);
    for (uint32_t i = 0; values && i < schema->field_count; i++) {
        const char *name = schema->fields[i].name;
        const bool is_optional =
            write->evolves || rules->columns[i].is_generated || rules->columns[i].is_identity;
        if (is_optional && !find_source_column(merge, name)) continue;
        TRY_OR_NULL(rules_allow_value(write, i, is_insert));
        const Node column = {NODE_NAME, clause->position, .name = {{&name, 1}, clause->position}};
        const Expr *value =
            bind_expression(merge->binder, &(Scope){&merge->source.columns, "MERGE"}, &column);
        if (!value) {
            if (error->error_class == ERROR_UNRESOLVED_COLUMN)
                error_prefix(error, "* needs each of the table's columns in the source");
            return NULL;
        }
        values[i] = write_convert(write, value, &schema->fields[i], FIELDS_BY_NAME);
        if (!is_insert) {
            values[i] = keep_unassigned(write->planner, values[i], value->type,
                                        merge->target.old_values[i]);
        }
        if (!values[i]) return NULL;
    }
    return values;
}

static Status bind_clause(Merge *merge, const MergeClause *written)
{
    static const Effect effects[] = {[ACTION_UPDATE] = EFFECT_UPDATE,
                                     [ACTION_DELETE] = EFFECT_DELETE,
                                     [ACTION_INSERT] = EFFECT_INSERT};
    Planner *planner = &merge->binder->planner;
    const NamedColumns *visible[CASE_COUNT] = {&merge->both_columns, &merge->source.columns,
                                               &merge->target.rows.columns};
    const Scope scope = {visible[written->when], "MERGE"};
    Clause clause = {effects[written->action], merge->in_case[written->when]};
    const Expr *condition = NULL;
    if (written->condition) {
        condition = bind_condition(merge->binder, &scope, written->condition);
        NEED(clause.condition =
                 expr_form(&planner->exprs, EXPR_AND, EXPRS(clause.condition, condition)));
    }
    if (written->action != ACTION_DELETE) {
        NEED(clause.values = written->star
                                 ? bind_star_values(merge, written)
                                 : bind_assignments(&merge->target, &scope, &written->assignments,
                                                    written->action == ACTION_INSERT));
    }
    TRY(LIST_APPEND(planner->arena, planner->error, &merge->conditions, condition));
    return LIST_APPEND(planner->arena, planner->error, &merge->clauses, clause);
}

static Status describe_clauses(Merge *merge, MergeCase when, const char *parameter)
{
    static const char *const actions[] = {
        [ACTION_UPDATE] = "update", [ACTION_DELETE] = "delete", [ACTION_INSERT] = "insert"};
    Command *command = merge->target.write.command;
    Buffer *text = buffer_create(command->arena, command->error);
    Buffer *json = buffer_create(command->arena, command->error);
    NEED(text && json);
    json_begin_array(json);
    for (uint32_t i = 0; i < merge->statement->clauses.count; i++) {
        const MergeClause *clause = &merge->statement->clauses.items[i];
        if (clause->when != when) continue;
        json_begin_object(json);
        if (merge->conditions.items[i]) {
            text->length = 0;
            expr_format(merge->conditions.items[i], command->runtime->time_zone, text);
            json_write_key(json, text_of("predicate"));
            json_write_string(json, buffer_text(text));
        }
        json_put_string(json, "actionType", actions[clause->action]);
        json_end_object(json);
    }
    json_end_array(json);
    TRY(buffer_check(text, command->error));
    return write_parameter(&merge->target.write, parameter,
                           buffer_finish(json, command->arena, command->error));
}

/* Spark refuses two matches for one row even if no clause takes them, unless there is nothing but
 * WHEN MATCHED and neither meets a condition. So matches that no clause takes are noted too. */
static Status watch_for_repeats(Merge *merge, Change *change)
{
    const uint32_t matched = merge->clause_counts[WHEN_MATCHED];
    for (uint32_t i = 0; i < merge->statement->clauses.count; i++) {
        const MergeClause *clause = &merge->statement->clauses.items[i];
        change->allows_repeats |= matched == 1 && clause->when == WHEN_MATCHED &&
                                  clause->action == ACTION_DELETE && !clause->condition;
    }
    if (matched == 0 || matched == merge->statement->clauses.count) return STATUS_OK;
    Planner *planner = &merge->binder->planner;
    return LIST_APPEND(planner->arena, planner->error, &merge->clauses,
                       (Clause){EFFECT_NONE, merge->in_case[WHEN_MATCHED]});
}

static Status finish(Merge *merge, const Change *change, uint64_t source_millis)
{
    Write *write = &merge->target.write;
    uint64_t counts[CASE_COUNT][ACTION_INSERT + 1] = {{0}};
    for (uint32_t i = 0; i < merge->statement->clauses.count; i++) {
        const MergeClause *clause = &merge->statement->clauses.items[i];
        counts[clause->when][clause->action] += change->row_counts[i];
    }
    const uint64_t *matched = counts[WHEN_MATCHED];
    const uint64_t *by_source = counts[WHEN_NOT_MATCHED_BY_SOURCE];
    const uint64_t updated = matched[ACTION_UPDATE] + by_source[ACTION_UPDATE];
    const uint64_t deleted = matched[ACTION_DELETE] + by_source[ACTION_DELETE];
    const uint64_t inserted = counts[WHEN_NOT_MATCHED][ACTION_INSERT];
    const uint64_t elapsed = write_elapsed_millis(write);
    const uint64_t scan_time = (uint64_t)change->scan_nanos / 1000000;
    const Metric metrics[] = {
        {"numSourceRows", merge->source_row_count},
        {"numTargetRowsInserted", inserted},
        {"numTargetRowsUpdated", updated},
        {"numTargetRowsMatchedUpdated", matched[ACTION_UPDATE]},
        {"numTargetRowsNotMatchedBySourceUpdated", by_source[ACTION_UPDATE]},
        {"numTargetRowsDeleted", deleted},
        {"numTargetRowsMatchedDeleted", matched[ACTION_DELETE]},
        {"numTargetRowsNotMatchedBySourceDeleted", by_source[ACTION_DELETE]},
        {"numTargetRowsCopied", change->removal.copied_rows},
        {"numOutputRows", write->files->rows},
        {"numTargetFilesAdded", write->files->file_count},
        {"numTargetFilesRemoved", change->removal.file_count},
        {"numTargetBytesAdded", write->files->bytes},
        {"numTargetBytesRemoved", change->removal.bytes},
        {"numTargetChangeFilesAdded", change->feed ? change->feed->file_count : 0},
        {"numTargetDeletionVectorsAdded", change->removal.added_vectors},
        {"numTargetDeletionVectorsRemoved", change->removal.removed_vectors},
        {"numTargetDeletionVectorsUpdated", change->removal.updated_vectors},
        {"executionTimeMs", elapsed},
        {"materializeSourceTimeMs", source_millis},
        {"scanTimeMs", scan_time},
        {"rewriteTimeMs", elapsed - source_millis - scan_time},
    };
    TRY(write_metrics(write, metrics, COUNT_OF(metrics)));
    TRY(describe_clauses(merge, WHEN_MATCHED, "matchedPredicates"));
    TRY(describe_clauses(merge, WHEN_NOT_MATCHED, "notMatchedPredicates"));
    TRY(describe_clauses(merge, WHEN_NOT_MATCHED_BY_SOURCE, "notMatchedBySourcePredicates"));

    Result result =
        result_begin(write->command, "num_affected_rows BIGINT, num_updated_rows BIGINT, "
                                     "num_deleted_rows BIGINT, num_inserted_rows BIGINT");
    result_integer(&result, (int64_t)(updated + deleted + inserted));
    result_integer(&result, (int64_t)updated);
    result_integer(&result, (int64_t)deleted);
    result_integer(&result, (int64_t)inserted);
    TRY(result_finish(&result));
    write->command->session->changed_rows = (int64_t)(updated + deleted + inserted);
    Flow *flow = write->command->flow;
    if (flow) flow_set_row_count(flow, updated + deleted + inserted);
    /* A flow commits its new position even if no row has changed. */
    return flow || transaction_has_changes(write->transaction) ? write_commit(write) : STATUS_OK;
}

Status merge_bound_source(Command *command, const Statement *statement, const Bound *source)
{
    Merge merge = {.binder = &command->binder, .statement = statement};
    for (uint32_t i = 0; i < statement->clauses.count; i++) {
        merge.clause_counts[statement->clauses.items[i].when]++;
    }
    TRY(target_open(command, statement, "MERGE", &merge.target));
    TRY(run_source(&merge, source));
    const uint64_t source_millis = write_elapsed_millis(&merge.target.write);
    if (statement_evolves(command, statement)) TRY(evolve_target(&merge));
    TRY(join_sides(&merge));
    for (uint32_t i = 0; i < statement->clauses.count; i++) {
        if (bind_clause(&merge, &statement->clauses.items[i]) == STATUS_OK) continue;
        if (command->error->error_class == ERROR_UNRESOLVED_COLUMN)
            command->error->error_class = ERROR_DELTA_MERGE_UNRESOLVED_EXPRESSION;
        return STATUS_FAILED;
    }
    Change change = {.key = merge.key};
    TRY(watch_for_repeats(&merge, &change));
    TRY(target_change(&merge.target, &merge.clauses, &change));
    return finish(&merge, &change, source_millis);
}

Status command_merge(Command *command, const Statement *statement)
{
    return merge_bound_source(command, statement, NULL);
}
