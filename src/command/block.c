#include "command/block.h"

#include "command/optimize.h"
#include "delta/draft.h"
#include "exec/table_writer.h"
#include "format/json/json.h"
#include "plan/optimize.h"

#include <ctype.h>

struct Block {
    LIST(Draft *) tables; /* Each that a statement has read or written. */
    Draft *written;
    NameList operations; /* Of the statements that wrote it. */
};

static void end_block(Session *session)
{
    session->block = NULL;
    session->awaits_rollback = false;
    arena_release(&session->block_arena);
}

void block_abandon(Session *session, const char *reason)
{
    if (!session->block) return;
    const bool has_written = session->block->written;
    end_block(session);
    if (session->begins_blocks && !has_written) return;
    session->awaits_rollback = session->begins_blocks;
    runtime_warn(&session->runtime, "the transaction was rolled back, as %s", reason);
}

static bool can_take_part(const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_QUERY:
    case STATEMENT_EXPLAIN:
    case STATEMENT_SET:
    case STATEMENT_RESET:
    case STATEMENT_DECLARE:
    case STATEMENT_SET_VARIABLE:
    case STATEMENT_DROP_VARIABLE:
    case STATEMENT_USE:
    case STATEMENT_USE_CATALOG:
    case STATEMENT_LIST:
    case STATEMENT_REFRESH:
    case STATEMENT_CACHE:
    case STATEMENT_UNCACHE:
    case STATEMENT_CLEAR_CACHE:
    case STATEMENT_SHOW_CATALOGS:
    case STATEMENT_SHOW_PARTITIONS:
    case STATEMENT_COMMIT:
    case STATEMENT_ROLLBACK:
    case STATEMENT_SHOW_DATABASES:
    case STATEMENT_SHOW_TABLES:
    case STATEMENT_SHOW_VIEWS:
    case STATEMENT_SHOW_STREAMS:
    case STATEMENT_SHOW_FUNCTIONS:
    case STATEMENT_SHOW_SYSTEM_FUNCTIONS:
    case STATEMENT_SHOW_USER_FUNCTIONS:
    case STATEMENT_SHOW_PROPERTIES:
    case STATEMENT_SHOW_COLUMNS:
    case STATEMENT_SHOW_CREATE_TABLE:
    case STATEMENT_DESCRIBE_DATABASE:
    case STATEMENT_DESCRIBE_TABLE:
    case STATEMENT_DESCRIBE_FUNCTION:
    case STATEMENT_DESCRIBE_QUERY:
    case STATEMENT_DESCRIBE_DETAIL:
    case STATEMENT_DESCRIBE_LAYOUT:
    case STATEMENT_DESCRIBE_HISTORY:
        return true;
    case STATEMENT_CREATE_VIEW:
    case STATEMENT_CREATE_FUNCTION:
    case STATEMENT_DROP_FUNCTION:
        return statement->temporary;
    default:
        return statement_changes_rows(statement);
    }
}

Status block_enter(Command *command, const Statement *statement, Text sql)
{
    const Session *session = command->session;
    const bool changes_rows = statement_changes_rows(statement);
    if (session->awaits_rollback &&
        (changes_rows || statement->kind == STATEMENT_COMMIT || !can_take_part(statement))) {
        error_set(command->error, ERROR_ABORTED_TRANSACTION_STATE,
                  "an error has undone the transaction's changes");
        error_hint(command->error, "Roll back, and then make them again.");
        return STATUS_FAILED;
    }
    if (session->begins_blocks && changes_rows && !session->block)
        TRY(command_begin(command, statement));
    const Block *block = session->block;
    if (!block) return STATUS_OK;
    if (!can_take_part(statement)) {
        const Text rest = text_slice(sql, (size_t)statement->position, sql.length);
        Text word = {rest.data, 0};
        while (word.length < rest.length && isalpha((uint8_t)rest.data[word.length])) {
            word.length++;
        }
        error_set(command->error, ERROR_TRANSACTION_NOT_SUPPORTED,
                  "this %.*s statement cannot be part of a transaction", TEXT_ARGUMENT(word));
        error_hint(command->error, "Queries can, and INSERT, UPDATE, DELETE, MERGE and TRUNCATE "
                                   "on one table.");
        return STATUS_FAILED;
    }
    for (uint32_t i = 0; i < block->tables.count; i++) {
        const Snapshot *snapshot = draft_snapshot(block->tables.items[i]);
        TRY(snapshot_retain(snapshot, command->arena, command->error));
        TRY(LIST_APPEND(command->arena, command->error, &command->binder.latest_snapshots,
                        snapshot));
    }
    return STATUS_OK;
}

static Status draft_of(Command *command, const Snapshot *snapshot, Draft **out)
{
    Block *block = command->session->block;
    for (uint32_t i = 0; i < block->tables.count; i++) {
        *out = block->tables.items[i];
        if (strcmp(draft_snapshot(*out)->folder, snapshot->folder) == 0) return STATUS_OK;
    }
    Arena *arena = &command->session->block_arena;
    TRY(draft_begin(snapshot, arena, out, command->error));
    return LIST_APPEND(arena, command->error, &block->tables, *out);
}

Status block_leave(Command *command)
{
    Binder *binder = &command->binder;
    Planner *planner = &binder->planner;
    for (uint32_t i = 0; command->session->block && i < binder->latest_snapshots.count; i++) {
        const Snapshot *snapshot = binder->latest_snapshots.items[i];
        Draft *draft;
        TRY(draft_of(command, snapshot, &draft));
        for (uint32_t j = 0; j < planner->scans.count; j++) {
            const Plan *scan = planner->scans.items[j];
            if (scan->scan.source->snapshot != snapshot) continue;
            const Expr *predicate = scan_predicate(planner, scan);
            NEED(predicate);
            TRY(draft_record_read(draft, snapshot, predicate, command->error));
        }
    }
    return STATUS_OK;
}

Status block_take(Command *command, const Snapshot *snapshot, Transaction *transaction,
                  const Operation *operation)
{
    Block *block = command->session->block;
    Draft *draft;
    TRY(draft_of(command, snapshot, &draft));
    if (block->written && block->written != draft) {
        return FAIL(command->error, ERROR_TRANSACTION_NOT_SUPPORTED,
                    "a transaction cannot write a second table: it has written %s, and this is %s",
                    draft_snapshot(block->written)->folder, snapshot->folder);
    }
    block->written = draft;
    Arena *arena = &command->session->block_arena;
    const char *name = arena_text(arena, text_of(operation->name), command->error);
    NEED(name);
    TRY(LIST_APPEND(arena, command->error, &block->operations, name));
    return draft_absorb(draft, transaction, command->error);
}

Status command_begin(Command *command, const Statement *statement)
{
    Session *session = command->session;
    NEED(session->block = ARENA_NEW(&session->block_arena, Block, 1, command->error));
    return STATUS_OK;
}

static Status complete_change_data(Command *command, Draft *draft)
{
    ChangedFileList changes;
    Transaction *transaction = draft_lacking_change_data(draft, &changes);
    if (!transaction) return STATUS_OK;
    Planner *planner = &command->binder.planner;
    TableFiles *files = table_files_create(command->runtime, transaction, FILES_OF_CHANGE_DATA,
                                           command->arena, command->error);
    NEED(files);
    Plan *scan = plan_scan(planner, source_of_changes(draft_snapshot(draft), &changes, "changes",
                                                      command->arena, command->error));
    Plan *rows = plan_project(planner, scan);
    NEED(rows);
    for (uint32_t i = 0; i < files->row_width; i++) {
        const Expr *column = scan->outputs.items[i];
        NEED(plan_project_value(planner, rows, column->name, column));
    }
    NEED(rows = optimize(planner, rows));
    return execute_to_table(command->execution, rows, files);
}

static Status commit_block(Command *command, const Block *block)
{
    TRY(complete_change_data(command, block->written));
    Buffer json = {.memory = command->arena->memory};
    json_begin_array(&json);
    for (uint32_t i = 0; i < block->operations.count; i++) {
        json_write_string(&json, text_of(block->operations.items[i]));
    }
    json_end_array(&json);
    Property operations = {"operations", buffer_finish(&json, command->arena, command->error)};
    NEED(operations.value);
    TRY(draft_commit(block->written, &(Operation){"TRANSACTION", {&operations, 1}},
                     command->error));
    const Snapshot *table = draft_snapshot(block->written);
    auto_compact(command, table->folder, &table->metadata);
    return STATUS_OK;
}

Status command_commit(Command *command, const Statement *statement)
{
    const Block *block = command->session->block;
    if (!block && command->session->begins_blocks) return STATUS_OK;
    if (!block) {
        return FAIL(command->error, ERROR_INVALID_TRANSACTION_STATE,
                    "there is no transaction to commit; an error rolls one back");
    }
    const Status status = block->written ? commit_block(command, block) : STATUS_OK;
    end_block(command->session);
    if (status != STATUS_OK && error_is_conflict(command->error->error_class)) {
        error_hint(command->error, "The transaction changed nothing. Run it again from BEGIN.");
    }
    return status;
}

/* Harmless outside a block, so that a caller can send it after any error. */
Status command_rollback(Command *command, const Statement *statement)
{
    end_block(command->session);
    return STATUS_OK;
}
