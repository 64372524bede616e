#include "command/splits.h"

#include "command/result.h"
#include "command/settings.h"
#include "plan/optimize.h"

/* As in Spark, opening a file is taken to cost as much as reading that many bytes. */
enum { SPLIT_BYTES = 128 << 20, OPENING_BYTES = 4 << 20 };

static Status check_shareable(Command *command, const Statement *statement, bool may_be_query)
{
    const char *mode = runtime_setting(command->runtime, "sources.partitionOverwriteMode");
    const char *refused = NULL;
    if (statement->kind == STATEMENT_INSERT) {
        if (statement->condition) refused = "REPLACE WHERE";
        if (statement->assignments.count) refused = "PARTITION";
        if (statement->overwrite && mode && strcmp(mode, "dynamic") == 0)
            refused = "a dynamic partition overwrite";
    } else if (statement->kind == STATEMENT_QUERY) {
        if (!may_be_query) refused = "the commit of a query";
    } else if (statement->kind != STATEMENT_OPTIMIZE) {
        refused = "a statement other than a query, an INSERT or an OPTIMIZE";
    }
    if (refused) {
        return BIND_FAIL(&command->binder, statement->position, ERROR_UNSUPPORTED_FEATURE,
                         "%s is not supported with splits", refused);
    }
    return STATUS_OK;
}

/* Cutting */

typedef struct {
    Result result;
    const Snapshot *snapshot;
    bool keeps_bounds;
    Arena *scratch;
} Cutter;

static Status begin_cutting(Command *command, const Snapshot *snapshot, bool keeps_bounds,
                            Cutter *out)
{
    *out = (Cutter){result_begin(command, "split STRING, files INT, bytes BIGINT"), snapshot,
                    keeps_bounds, arena_child(command->arena, command->error)};
    return out->scratch ? STATUS_OK : STATUS_FAILED;
}

static Status add_split(Cutter *cutter, const uint32_t *positions, uint32_t count)
{
    Error *error = cutter->result.command->error;
    arena_reset(cutter->scratch);
    FileActionList files = {0};
    int64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        const FileAction *file = cutter->snapshot->files.items[positions[i]];
        bytes += file->size;
        TRY(LIST_APPEND(cutter->scratch, error, &files, file));
    }
    Buffer *text = buffer_create(cutter->scratch, error);
    NEED(text);
    TRY(split_write(cutter->snapshot, &files, cutter->keeps_bounds, cutter->scratch, text, error));
    result_text(&cutter->result, buffer_text(text));
    result_integer(&cutter->result, count);
    result_integer(&cutter->result, bytes);
    return STATUS_OK;
}

/* A split ends once its files weigh `enough`: each its size and `opening` more. */
static Status add_splits(Cutter *cutter, const PositionList *files, uint64_t enough,
                         uint64_t opening)
{
    uint64_t weight = 0;
    for (uint32_t first = 0, i = 0; i < files->count; i++) {
        weight += (uint64_t)cutter->snapshot->files.items[files->items[i]]->size + opening;
        if (weight < enough && i + 1 < files->count) continue;
        TRY(add_split(cutter, files->items + first, i + 1 - first));
        first = i + 1;
        weight = 0;
    }
    return STATUS_OK;
}

static Status cut_query(Command *command, const Statement *statement)
{
    Planner *planner = &command->binder.planner;
    NEED(optimize(planner, bind_query(&command->binder, statement->query)));
    const Scan *scan = planner->scans.count == 1 ? &planner->scans.items[0]->scan : NULL;
    if (!scan || !scan->source->snapshot) {
        return BIND_FAIL(&command->binder, statement->position, ERROR_UNSUPPORTED_FEATURE,
                         "to be cut into splits, a query must read one Delta table, once");
    }
    Cutter cutter;
    TRY(begin_cutting(command, scan->source->snapshot, false, &cutter));
    PositionList chosen = {0};
    for (uint32_t i = 0; i < cutter.snapshot->files.count; i++) {
        if (!scan->chosen || scan->chosen[i])
            TRY(LIST_APPEND(command->arena, command->error, &chosen, i));
    }
    const uint64_t size = size_setting(command->runtime, "files.maxPartitionBytes", SPLIT_BYTES);
    TRY(add_splits(&cutter, &chosen, size, OPENING_BYTES));
    return result_finish(&cutter.result);
}

/* One split with no file serves any number of writers. */
static Status cut_insert(Command *command, const Statement *statement)
{
    Write write;
    TRY(write_begin_on(command, statement, "WRITE", &write));
    Cutter cutter;
    TRY(begin_cutting(command, write.snapshot, false, &cutter));
    TRY(add_split(&cutter, NULL, 0));
    return result_finish(&cutter.result);
}

/* Rows that are to be ordered must stay together. */
Status sharing_show_bins(const Optimization *optimization)
{
    const Write *write = optimization->write;
    const uint64_t enough = optimization->keys.count ? UINT64_MAX : write->files->target_size;
    Cutter cutter;
    TRY(begin_cutting(write->command, write->snapshot, true, &cutter));
    for (uint32_t i = 0; i < optimization->bins.count; i++) {
        TRY(add_splits(&cutter, &optimization->bins.items[i].files, enough, 0));
    }
    return result_finish(&cutter.result);
}

static Status run_shared(Command *command, const Statement *statement, Sharing sharing)
{
    command->sharing = &sharing;
    const Status status = command_dispatch(command, statement);
    command->sharing = NULL;
    return status;
}

Status command_show_splits(Command *command, const Statement *statement)
{
    const Statement *inner = statement->inner;
    TRY(check_shareable(command, inner, true));
    if (inner->kind == STATEMENT_QUERY) return cut_query(command, inner);
    if (inner->kind == STATEMENT_INSERT) return cut_insert(command, inner);
    return run_shared(command, inner, (Sharing){SHARING_PLAN});
}

/* Running and committing */

static Status fail_other_table(Command *command)
{
    return FAIL(command->error, ERROR_INVALID_SPLIT,
                "the splits are of %s, but the statement is on another table",
                command->binder.pinned->folder);
}

/* A write is checked before it begins, since it would otherwise go to the other table. */
static Status pin_table(Command *command, const Statement *statement, const Snapshot *snapshot)
{
    command->binder.pinned = snapshot;
    if (statement->kind == STATEMENT_QUERY) return STATUS_OK;
    const Snapshot *target = bind_snapshot(&command->binder, &statement->name, NULL);
    NEED(target);
    return target == snapshot ? STATUS_OK : fail_other_table(command);
}

static uint32_t count_scans_of_split(const Command *command)
{
    const Planner *planner = &command->binder.planner;
    uint32_t count = 0;
    for (uint32_t i = 0; i < planner->scans.count; i++) {
        count += planner->scans.items[i]->scan.source->snapshot == command->binder.pinned;
    }
    return count;
}

Status sharing_show_outcome(Write *write)
{
    Command *command = write->command;
    Buffer *text = buffer_create(command->arena, command->error);
    NEED(text);
    if (strcmp(write->operation.name, "WRITE") == 0 && count_scans_of_split(command)) {
        return FAIL(command->error, ERROR_UNSUPPORTED_FEATURE,
                    "an INSERT on a split cannot read its own table");
    }
    TRY(outcome_write(write->transaction, text, command->error));
    Result result = result_begin(command, "outcome STRING");
    result_text(&result, buffer_text(text));
    return result_finish(&result);
}

Status command_run_split(Command *command, const Statement *statement)
{
    const Statement *inner = statement->inner;
    TRY(check_shareable(command, inner, true));
    const Snapshot *split;
    TRY(split_open(command->runtime, text_of(statement->split), command->arena, &split,
                   command->error));
    TRY(pin_table(command, inner, split));
    TRY(run_shared(command, inner, (Sharing){SHARING_RUN}));
    if (inner->kind != STATEMENT_QUERY || count_scans_of_split(command)) return STATUS_OK;
    return fail_other_table(command);
}

Status sharing_take_outcomes(Write *write)
{
    Command *command = write->command;
    TRY(transaction_take_outcomes(write->transaction, &command->sharing->outcomes, command->error));
    command->sharing = NULL;
    FileActionList added, removed;
    transaction_files(write->transaction, &added, &removed);
    for (uint32_t i = 0; i < added.count; i++) {
        write->files->file_count++;
        write->files->bytes += (uint64_t)added.items[i]->size;
        write->files->rows += (uint64_t)MAX(added.items[i]->record_count, 0);
    }
    return STATUS_OK;
}

static Status gather_outcomes(Command *command, const Relation *query, OutcomeList *out)
{
    Planner *planner = &command->binder.planner;
    Plan *plan = optimize(planner, bind_query(&command->binder, query));
    NEED(plan);
    const bool is_text =
        plan->outputs.count == 1 && plan->outputs.items[0]->type->id == TYPE_STRING;
    BatchList batches = {0};
    if (is_text) TRY(execute_to_batches(command->execution, plan, &batches));
    for (uint32_t i = 0; i < batches.count; i++) {
        const Batch *batch = &batches.items[i];
        for (uint32_t row = 0; row < batch->row_count; row++) {
            const Vector *texts = batch->columns[0];
            TRY(LIST_APPEND(command->arena, command->error, out,
                            vector_is_null(texts, row) ? (Text){0} : vector_text(texts, row)));
        }
    }
    if (out->count) return STATUS_OK;
    return BIND_FAIL(&command->binder, query->position, ERROR_INVALID_SPLIT,
                     "COMMIT SPLITS needs one column, with at least one outcome");
}

Status command_commit_splits(Command *command, const Statement *statement)
{
    const Statement *inner = statement->inner;
    TRY(check_shareable(command, inner, false));
    Sharing sharing = {SHARING_COMMIT};
    TRY(gather_outcomes(command, statement->query, &sharing.outcomes));
    const Snapshot *table;
    TRY(outcome_open_table(command->runtime, sharing.outcomes.items[0], command->arena, &table,
                           command->error));
    TRY(pin_table(command, inner, table));
    bool is_repeat;
    TRY(statement_find_repeat(command, inner, &is_repeat));
    return is_repeat ? STATUS_OK : run_shared(command, inner, sharing);
}
