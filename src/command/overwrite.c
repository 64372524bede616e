/* overwrite.c: which old rows an INSERT OVERWRITE or a REPLACE WHERE takes away. */
#include "command/change.h"
#include "command/row_rules.h"

/* True for the rows of one partition. The log keeps an empty string as NULL. */
static const Expr *partition_test(Write *write, const Batch *values)
{
    ExprContext *context = &write->planner->exprs;
    const Metadata *metadata = write->metadata;
    ExprList tests = {0};
    for (uint32_t i = 0; i < values->column_count; i++) {
        const uint32_t position = metadata->partition_columns.items[i];
        const Field *field = &metadata->schema->fields[position];
        const Vector *value = values->columns[i];
        const bool is_empty =
            field->type->storage == STORAGE_STRING && vector_text(value, 0).length == 0;
        TRY_OR_NULL(
            append_expr(write->planner, &tests,
                        expr_compare(context, COMPARE_NOT_DISTINCT,
                                     expr_column(context, position, field->name, field->type),
                                     is_empty ? expr_null(context, field->type)
                                              : expr_literal(context, value))));
    }
    return expr_form(context, EXPR_AND, tests.items, tests.count);
}

static Status removal_metrics(Write *write, const Removal *removal)
{
    const Metric metrics[] = {{"numRemovedFiles", removal->file_count},
                              {"numRemovedBytes", removal->bytes}};
    return write_metrics(write, metrics, COUNT_OF(metrics));
}

const Expr *overwritten_partitions(Write *write, const ExprList *matches)
{
    ExprContext *context = &write->planner->exprs;
    const char *mode = runtime_setting(write->command->runtime, "sources.partitionOverwriteMode");
    const Expr *predicate = expr_form(context, EXPR_AND, matches->items, matches->count);
    if (mode && strcmp(mode, "dynamic") == 0 &&
        write->metadata->partition_columns.count > matches->count) {
        ExprList partitions = {0};
        for (uint32_t i = 0; i < write->files->partitions.count; i++) {
            TRY_OR_NULL(append_expr(write->planner, &partitions,
                                    partition_test(write, &write->files->partitions.items[i])));
        }
        predicate = expr_form(context, EXPR_OR, partitions.items, partitions.count);
        TRY_OR_NULL(write_parameter(write, "isDynamicPartitionOverwrite", "true"));
    } else if (predicate && matches->count) {
        TRY_OR_NULL(write_parameter(write, "predicate", spell_predicate(write, predicate)));
    }
    return predicate;
}

Status overwrite_partitions(Write *write, const ExprList *matches)
{
    const Expr *predicate = overwritten_partitions(write, matches);
    NEED(predicate);
    Removal removal = {0};
    TRY(remove_partitions(write, predicate, &removal));
    return removal_metrics(write, &removal);
}

/* One side of the union of old and new rows: `values` at `offset`, and NULLs around them. */
static Plan *padded_side(Planner *planner, Plan *input, const ExprList *shape, uint32_t offset,
                         const ExprList *values)
{
    Plan *side = plan_project(planner, input);
    for (uint32_t i = 0; i < shape->count; i++) {
        const Expr *column = shape->items[i];
        const bool is_given = i >= offset && i - offset < values->count;
        if (!plan_project_value(planner, side, column->name,
                                is_given ? values->items[i - offset]
                                         : expr_null(&planner->exprs, column->type))) {
            return NULL;
        }
    }
    return side;
}

/* As one change, whose candidates are the old rows that meet the condition and then the new ones.
 */
static Status replace_rows(Target *target, const Expr *condition, Plan *new_rows,
                           const ExprList *new_columns)
{
    Write *write = &target->write;
    Planner *planner = write->planner;
    const ExprList old_columns = {target->old_values, new_columns->count + SCAN_EXTRA_COLUMNS};
    ExprList shape = {0};
    TRY(append_exprs(planner, &shape, &old_columns));
    TRY(append_exprs(planner, &shape, new_columns));
    TRY(apply_condition(&write->command->binder, &target->rows.plan, condition));
    Plan *both =
        plan_union(planner, padded_side(planner, target->rows.plan, &shape, 0, &old_columns),
                   padded_side(planner, new_rows, &shape, old_columns.count, new_columns));
    NEED(target->rows.plan = both);
    const Expr **columns = arena_copy(planner->arena, both->outputs.items,
                                      shape.count * sizeof(Expr *), planner->error);
    NEED(target->old_values = columns);
    const Expr *is_new = expr_is_null(&planner->exprs, columns[new_columns->count + SCAN_FILE]);
    NEED(is_new);
    Clause clauses[] = {{EFFECT_INSERT, is_new, columns + old_columns.count}, {EFFECT_DELETE}};
    Change change = {0};
    TRY(target_change(target, &(ClauseList){clauses, COUNT_OF(clauses)}, &change));
    const Metric metrics[] = {{"numDeletedRows", change.row_counts[1]},
                              {"numCopiedRows", change.removal.copied_rows},
                              {"numAddedChangeFiles", change.feed ? change.feed->file_count : 0}};
    TRY(write_output_metrics(write));
    TRY(write_metrics(write, metrics, COUNT_OF(metrics)));
    return removal_metrics(write, &change.removal);
}

Status replace_where(Write *write, const Statement *statement, Plan *plan,
                     const Expr *const *values)
{
    Planner *planner = write->planner;
    Binder *binder = &write->command->binder;
    /* The condition may name a generated column, so the rows are completed first. */
    Plan *rows = rules_apply_to_insert(write, plan, values);
    NEED(rows);
    ExprList columns = {0};
    TRY(append_exprs(planner, &columns, &rows->outputs));
    Target target;
    TRY(target_of_write(write, statement, &target));
    const Expr *condition = bind_condition(binder, &(Scope){&target.rows.columns, "REPLACE WHERE"},
                                           statement->condition);
    NEED(condition);
    if (!target_columns_decide(&target, condition)) {
        return BIND_FAIL(
            binder, statement->condition->position, ERROR_UNSUPPORTED_FEATURE,
            "the condition of REPLACE WHERE can depend on nothing but the table's columns");
    }
    Check check = {substitute_columns(planner, condition,
                                      &(ExprList){target.old_values, columns.count}, &columns),
                   ERROR_DELTA_REPLACE_WHERE_MISMATCH,
                   "a new row does not meet the condition of REPLACE WHERE"};
    NEED(check.condition);
    TRY(append_used_columns(planner, &check.shown, check.condition, &columns));
    NEED(rows = plan_check(planner, rows, check));

    if (target_is_partition_predicate(&target, condition)) {
        Removal removal = {0};
        TRY(remove_partitions(write, scan_positions(planner, target.scan, condition), &removal));
        /* The scan served only to bind the condition, so it must not count as a read of all rows.
         */
        TRY(append_expr(planner, &target.scan->scan.filters, condition));
        TRY(write_rows(write, rows, columns.items));
        TRY(write_output_metrics(write));
        TRY(removal_metrics(write, &removal));
    } else {
        TRY(replace_rows(&target, condition, rows, &columns));
        *write = target.write;
    }
    return write_parameter(write, "predicate", spell_predicate(write, condition));
}
