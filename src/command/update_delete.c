/* update_delete.c: UPDATE and DELETE, which are changes with one clause. */
#include "command/change.h"
#include "command/result.h"
#include "delta/table_properties.h"
#include "expr/prune.h"

/* `*out` is NULL if there is no WHERE. */
static Status bind_where(Target *target, const Statement *statement, const Expr **out)
{
    Binder *binder = &target->write.command->binder;
    *out = NULL;
    if (statement->condition) {
        *out =
            bind_condition(binder, &(Scope){&target->rows.columns, "WHERE"}, statement->condition);
        TRY(apply_condition(binder, &target->rows.plan, *out));
    }
    return write_parameter(&target->write, "predicate", spell_predicate(&target->write, *out));
}

static Status finish(Target *target, const Change *change, const char *count_name,
                     uint64_t row_count)
{
    Write *write = &target->write;
    const uint64_t elapsed = write_elapsed_millis(write);
    const uint64_t scan_time = (uint64_t)change->scan_nanos / 1000000;
    const Metric metrics[] = {
        {"numRemovedFiles", change->removal.file_count},
        {"numRemovedBytes", change->removal.bytes},
        {"numAddedFiles", write->files->file_count},
        {"numAddedBytes", write->files->bytes},
        {count_name, row_count},
        {"numCopiedRows", change->removal.copied_rows},
        {"numAddedChangeFiles", change->feed ? change->feed->file_count : 0},
        {"numDeletionVectorsAdded", change->removal.added_vectors},
        {"numDeletionVectorsRemoved", change->removal.removed_vectors},
        {"numDeletionVectorsUpdated", change->removal.updated_vectors},
        {"executionTimeMs", elapsed},
        {"scanTimeMs", scan_time},
        {"rewriteTimeMs", elapsed - scan_time},
    };
    TRY(write_metrics(write, metrics, COUNT_OF(metrics)));
    write->command->session->changed_rows = (int64_t)row_count;
    Result result = result_begin(write->command, "num_affected_rows BIGINT");
    result_integer(&result, (int64_t)row_count);
    TRY(result_finish(&result));
    return transaction_has_changes(write->transaction) ? write_commit(write) : STATUS_OK;
}

Status command_update(Command *command, const Statement *statement)
{
    Target target;
    TRY(target_open(command, statement, "UPDATE", &target));
    const Expr *condition;
    TRY(bind_where(&target, statement, &condition));
    Clause clause = {EFFECT_UPDATE};
    NEED(clause.values = bind_assignments(&target, &(Scope){&target.rows.columns, "SET"},
                                          &statement->assignments, false));
    Change change = {0};
    TRY(target_change(&target, &(ClauseList){&clause, 1}, &change));
    return finish(&target, &change, "numUpdatedRows", change.row_counts[0]);
}

/* A file in which the log shows that no row can stay is removed without being read. */
static Status remove_whole_files(Target *target, const Expr *condition, Removal *removal,
                                 uint64_t *row_count)
{
    Write *write = &target->write;
    Planner *planner = write->planner;
    ExprContext *context = &planner->exprs;
    NEED(condition = condition ? expr_simplify(context, condition) : expr_boolean(context, true));
    if (!target_columns_decide(target, condition)) return STATUS_OK;
    /* Change data, once any is written, has to cover every deleted row. */
    if (table_flag(write->metadata, "delta.enableChangeDataFeed", false) &&
        (!target_is_partition_predicate(target, condition) ||
         snapshot_row_count(write->snapshot, NULL) == ABSENT)) {
        return STATUS_OK;
    }
    const Expr *stays = expr_form(
        context, EXPR_OR, EXPRS(expr_not(context, condition), expr_is_null(context, condition)));
    NEED(stays = scan_positions(planner, target->scan, stays));
    uint8_t *must_read;
    TRY(prune_zones(planner->runtime, stays, &write->snapshot->zones, planner->arena, &must_read,
                    planner->error));
    for (uint32_t file = 0; file < write->snapshot->files.count; file++) {
        const int64_t count = file_action_row_count(write->snapshot->files.items[file]);
        if (count == ABSENT) must_read[file] = true;
        if (must_read[file]) continue;
        TRY(remove_file(write->transaction, write->snapshot, file, removal, planner->error));
        *row_count += (uint64_t)count;
    }
    target->scan->scan.chosen = must_read;
    return STATUS_OK;
}

Status command_delete(Command *command, const Statement *statement)
{
    Target target;
    TRY(target_open(command, statement, "DELETE", &target));
    const Expr *condition;
    TRY(bind_where(&target, statement, &condition));
    Change change = {0};
    uint64_t row_count = 0;
    TRY(remove_whole_files(&target, condition, &change.removal, &row_count));
    TRY(target_change(&target, &(ClauseList){&(Clause){EFFECT_DELETE}, 1}, &change));
    return finish(&target, &change, "numDeletedRows", row_count + change.row_counts[0]);
}
