#include "command/command.h"
#include "command/stream/source_kafka.h"

#include "base/system.h"
#include "command/block.h"
#include "command/write.h"
#include "plan/optimize.h"
#include "sql/parse.h"

static Status command_query(Command *command, const Statement *statement)
{
    NEED(command->result = bind_query(&command->binder, statement->query));
    return STATUS_OK;
}

static CommandFunction *const commands[STATEMENT_KIND_COUNT] = {
    [STATEMENT_QUERY] = command_query,
    [STATEMENT_EXPLAIN] = command_explain,
    [STATEMENT_SHOW_SPLITS] = command_show_splits,
    [STATEMENT_RUN_SPLIT] = command_run_split,
    [STATEMENT_COMMIT_SPLITS] = command_commit_splits,
    [STATEMENT_SET] = command_set,
    [STATEMENT_RESET] = command_reset,
    [STATEMENT_DECLARE] = command_declare,
    [STATEMENT_SET_VARIABLE] = command_set_variable,
    [STATEMENT_DROP_VARIABLE] = command_drop_variable,
    [STATEMENT_CREATE_FUNCTION] = command_create_function,
    [STATEMENT_DROP_FUNCTION] = command_drop_function,
    [STATEMENT_BEGIN] = command_begin,
    [STATEMENT_COMMIT] = command_commit,
    [STATEMENT_ROLLBACK] = command_rollback,
    [STATEMENT_CHECKPOINT] = command_checkpoint,
    [STATEMENT_CREATE_TABLE] = command_create_table,
    [STATEMENT_CREATE_TABLE_LIKE] = command_create_table_like,
    [STATEMENT_ALTER_TABLE] = command_alter_table,
    [STATEMENT_INSERT] = command_insert,
    [STATEMENT_WRITE_DIRECTORY] = command_write_directory,
    [STATEMENT_UPDATE] = command_update,
    [STATEMENT_DELETE] = command_delete,
    [STATEMENT_MERGE] = command_merge,
    [STATEMENT_TRUNCATE] = command_truncate,
    [STATEMENT_CREATE_STREAMING_TABLE] = command_refresh_kept_table,
    [STATEMENT_CREATE_MATERIALIZED_VIEW] = command_refresh_kept_table,
    [STATEMENT_REFRESH_KEPT_TABLE] = command_refresh_kept_table,
    [STATEMENT_COPY_INTO] = command_copy_into,
    [STATEMENT_CREATE_FLOW] = command_create_flow,
    [STATEMENT_RESTORE] = command_restore,
    [STATEMENT_REORG] = command_reorg,
    [STATEMENT_OPTIMIZE] = command_optimize,
    [STATEMENT_CREATE_DATABASE] = command_create_database,
    [STATEMENT_CREATE_VIEW] = command_create_view,
    [STATEMENT_ALTER_VIEW] = command_alter_view,
    [STATEMENT_ALTER_DATABASE] = command_alter_database,
    [STATEMENT_DROP_DATABASE] = command_drop_database,
    [STATEMENT_DROP_TABLE] = command_drop_table,
    [STATEMENT_DROP_VIEW] = command_drop_view,
    [STATEMENT_GENERATE] = command_generate,
    [STATEMENT_FSCK] = command_fsck,
    [STATEMENT_CONVERT] = command_convert,
    [STATEMENT_VERIFY] = command_verify,
    [STATEMENT_ANALYZE] = command_analyze,
    [STATEMENT_VACUUM] = command_vacuum,
    [STATEMENT_USE] = command_use,
    [STATEMENT_USE_CATALOG] = command_use_catalog,
    [STATEMENT_LIST] = command_list,
    [STATEMENT_REFRESH] = command_refresh,
    [STATEMENT_CACHE] = command_cache,
    [STATEMENT_UNCACHE] = command_uncache,
    [STATEMENT_CLEAR_CACHE] = command_clear_cache,
    [STATEMENT_SHOW_CATALOGS] = command_show_catalogs,
    [STATEMENT_SHOW_PARTITIONS] = command_show_partitions,
    [STATEMENT_SHOW_DATABASES] = command_show_databases,
    [STATEMENT_SHOW_TABLES] = command_show_tables,
    [STATEMENT_SHOW_VIEWS] = command_show_views,
    [STATEMENT_SHOW_STREAMS] = command_show_streams,
    [STATEMENT_SHOW_FUNCTIONS] = command_show_functions,
    [STATEMENT_SHOW_SYSTEM_FUNCTIONS] = command_show_functions,
    [STATEMENT_SHOW_USER_FUNCTIONS] = command_show_functions,
    [STATEMENT_DESCRIBE_FUNCTION] = command_describe_function,
    [STATEMENT_SHOW_PROPERTIES] = command_show_properties,
    [STATEMENT_SHOW_COLUMNS] = command_show_columns,
    [STATEMENT_SHOW_CREATE_TABLE] = command_show_create_table,
    [STATEMENT_DESCRIBE_DATABASE] = command_describe_database,
    [STATEMENT_DESCRIBE_TABLE] = command_describe_table,
    [STATEMENT_DESCRIBE_QUERY] = command_describe_query,
    [STATEMENT_DESCRIBE_DETAIL] = command_describe_detail,
    [STATEMENT_DESCRIBE_LAYOUT] = command_describe_layout,
    [STATEMENT_DESCRIBE_HISTORY] = command_describe_history,
};

const TableFunction command_table_functions[] = {
    {{"last_query_metrics", "", "table", "What the statement before read and used."},
     0,
     0,
     plan_last_query_metrics},
    {{"read_kafka", "option any...", "table", "The records of Kafka topics. Options are named."},
     1,
     UINT32_MAX,
     plan_read_kafka},
    {{"table_files", "table string", "table", "A row for each live file of a table."},
     1,
     1,
     plan_table_files},
    {{0}},
};

Plan *command_plan_in_from(Binder *binder, const Statement *statement)
{
    Command *command = command_of(binder);
    const bool has_dry_run =
        statement->kind == STATEMENT_VACUUM || statement->kind == STATEMENT_FSCK;
    if (statement->value || statement->kind == STATEMENT_SET_VARIABLE ||
        statement->kind == STATEMENT_USE_CATALOG || (has_dry_run && !statement->dry_run)) {
        error_set(command->error, ERROR_UNSUPPORTED_FEATURE,
                  "only a statement that changes nothing can stand in FROM");
        return NULL;
    }
    TRY_OR_NULL(commands[statement->kind](command, statement));
    Plan *plan = command->result;
    command->result = NULL;
    return plan;
}

Status command_dispatch(Command *command, const Statement *statement)
{
    if (statement->with) TRY(bind_common_tables(&command->binder, statement->with));
    return commands[statement->kind](command, statement);
}

static Status run_statement(Command *command, Text sql, Receiver *receiver)
{
    Planner *planner = &command->binder.planner;
    NEED(command->execution = execution_create(planner));
    const SqlInputs inputs = command_inputs(command);
    const Statement *statement =
        unfold_execute_immediate(command, sql_parse_statement(&planner->exprs, sql, &inputs));
    NEED(statement);
    planner->exprs.sql_position = -1;
    const bool only_reads =
        statement->kind == STATEMENT_QUERY || statement->kind == STATEMENT_EXPLAIN;
    recent_begin(&command->session->recent, only_reads && !command->session->block);
    TRY(block_enter(command, statement, sql));
    bool is_repeat;
    TRY(statement_find_repeat(command, statement, &is_repeat));
    if (is_repeat) return STATUS_OK;
    TRY(command_dispatch(command, statement));
    if (!command->result) return STATUS_OK;

    /* A write has committed by now, so a late cancel must not make it look undone. */
    if (statement->kind != STATEMENT_QUERY) command->runtime->canceled = false;
    const Type *schema = plan_schema(planner, command->result);
    Plan *plan = schema ? optimize(planner, command->result) : NULL;
    NEED(plan);
    if (!receiver) return execute_for_receiver(command->execution, plan, NULL);
    TRY(receiver->begin(receiver, schema, command->arena, command->error));
    TRY(execute_for_receiver(command->execution, plan, receiver));
    return receiver->finish(receiver, command->error);
}

Status command_run_apart(Command *outer, Status (*work)(Command *, void *), void *context)
{
    Session *session = outer->session;
    Runtime *runtime = outer->runtime;
    runtime->statement_micros = clock_wall_micros();
    Arena arena = {.memory = &session->memory};
    Command command = {binder_start(runtime, &session->environment, &arena, outer->error),
                       session,
                       runtime,
                       &arena,
                       outer->error,
                       .turn = outer->turn};
    command.binder.planner.exprs.sql_position = -1;
    command.execution = execution_create(&command.binder.planner);
    const Status status = command.execution ? work(&command, context) : STATUS_FAILED;
    arena_release(&arena);
    return status;
}

static QueryMetrics gather_metrics(const Command *command)
{
    const Runtime *runtime = command->runtime;
    QueryMetrics metrics = {.bytes_read = (int64_t)runtime->bytes_read,
                            .spilled_bytes = (int64_t)runtime->spilled_bytes,
                            .store_requests = (int64_t)runtime->store_requests,
                            .peak_memory_bytes = (int64_t)runtime->memory->peak};
    metrics.cache_hit_bytes = (int64_t)runtime->cache_hit_bytes;
    const Planner *planner = &command->binder.planner;
    for (uint32_t i = 0; i < planner->scans.count; i++) {
        const Scan *scan = &planner->scans.items[i]->scan;
        metrics.files_total += scan->source->zones->count;
        metrics.files_read += scan->files_read;
        metrics.row_groups_read += (int64_t)scan->row_groups_read;
    }
    return metrics;
}

/* A caller takes a failure of the machine for a reason to try again, which here could do the work
 * twice. */
static void own_up_to_commit(Error *error)
{
    static const ErrorClass passing[] = {ERROR_OUT_OF_MEMORY,   ERROR_MEMORY_LIMIT_EXCEEDED,
                                         ERROR_IO_ERROR,        ERROR_DISK_FULL,
                                         ERROR_FILE_NOT_SYNCED, ERROR_STORE_UNAVAILABLE};
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        if (error->error_class != passing[i]) continue;
        error->error_class = ERROR_FAILED_AFTER_COMMIT;
        error_prefix(error, "the statement made a commit, and then failed");
        error_hint(error, "Look at DESCRIBE HISTORY before you run it again.");
    }
}

Status command_execute(Session *session, Text sql, Receiver *receiver, Error *error)
{
    Runtime *runtime = &session->runtime;
    runtime->statement_micros = clock_wall_micros();
    runtime->canceled = false;
    runtime->has_committed = false;
    runtime->bytes_read = 0;
    runtime->spilled_bytes = 0;
    runtime->progress_done = 0;
    runtime->cache_hit_bytes = 0;
    runtime->progress_total = 0;
    runtime->store_requests = 0;
    session->memory.peak = session->memory.used;
    session->changed_rows = -1;

    Arena arena = {.memory = &session->memory};
    Command command = {binder_start(runtime, &session->environment, &arena, error), session,
                       runtime, &arena, error};
    Status status = run_statement(&command, sql, receiver);
    if (status != STATUS_OK && receiver && receiver->is_satisfied &&
        error->error_class == ERROR_OPERATION_CANCELED)
        status = STATUS_OK;
    if (status == STATUS_OK) status = block_leave(&command);
    if (status != STATUS_OK && runtime->has_committed) own_up_to_commit(error);
    session->last_metrics = gather_metrics(&command);
    arena_release(&arena);
    session->recent.is_in_use = false;
    /* The files of an old snapshot may be gone. */
    if (status != STATUS_OK) recent_forget(&session->recent);
    if (status != STATUS_OK) block_abandon(session, "a statement failed");
    return status;
}
