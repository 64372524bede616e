#include "command/stream/pipeline.h"

#include "base/system.h"
#include "command/result.h"
#include "sql/redact.h"

/* How long a flow with a backlog may keep the others waiting. */
enum { TURN_NANOS = 1000000000, NANOS_PER_SECOND = 1000000000, MOST_CONFLICTS = 10 };

typedef struct {
    Command *command;
    Receiver *receiver;
    bool is_once;
    TargetList targets; /* In the order in which the last round served them. */
    Target **served;    /* In this round. */
    uint32_t served_count;
    Target *running;
} Pipeline;

/* Environment.watch. Its error is what the user sees if the target needed cannot be read yet. */
static Status watch_lookup(void *context, const CatalogEntry *entry, Error *error)
{
    Pipeline *pipeline = context;
    Target *target = pipeline_find(&pipeline->targets, entry);
    if (!target || target == pipeline->running ||
        (target->phase == TARGET_SERVED && target->is_readable))
        return STATUS_OK;
    pipeline->running->needs = target;
    return FAIL(error, ERROR_TABLE_OR_VIEW_NOT_FOUND, "it needs %s", target->name);
}

static Status open_table(Command *command, const char *folder, const Snapshot **out)
{
    bool exists = false;
    *out = NULL;
    if (folder) TRY(table_exists(command->runtime, folder, &exists, command->error));
    if (exists) NEED(*out = bind_snapshot_at(&command->binder, folder, NULL));
    return STATUS_OK;
}

/* A pipeline may be started any number of times. So each CREATE of a table that it keeps means
 * CREATE OR REFRESH, and OR REPLACE builds the table anew only for a new definition. */
static Status make_repeatable(Command *command, Statement *statement)
{
    statement->or_refresh = true;
    if (command->turn->is_repeat) statement->or_replace = false;
    if (!statement->or_replace) return STATUS_OK;
    ResolvedName resolved;
    const Snapshot *table;
    FlowDefinition definition;
    TRY(bind_stored_name(&command->binder, &statement->name, false, &resolved));
    TRY(open_table(command, resolved.entry.location, &table));
    TRY(flow_definition_find(command, table ? &table->metadata : NULL, MAIN_FLOW, statement,
                             &definition));
    statement->or_replace = table && definition.is_new;
    return STATUS_OK;
}

static Status run_statement(Command *command, void *context)
{
    const Step *step = context;
    const Statement *parsed = step_parse(command, step);
    NEED(parsed);
    Statement statement = *parsed;
    if (!step->creates || !step->repeats) return command_dispatch(command, parsed);
    TRY(make_repeatable(command, &statement));
    return command_dispatch(command, &statement);
}

static Status run_step(Pipeline *pipeline, Target *target, Step *step)
{
    Command *command = pipeline->command;
    Runtime *runtime = command->runtime;
    TRY(runtime_check_canceled(runtime, command->error));
    Turn turn = {pipeline->is_once ? INT64_MAX : clock_steady_nanos() + TURN_NANOS, step->has_run};
    runtime->database = step->database;
    runtime->time_zone = step->time_zone;
    pipeline->running = target;
    target->needs = NULL;
    command->turn = &turn;
    const Status status = command_run_apart(command, run_statement, step);
    command->turn = NULL;
    target->sums.batch_count += turn.batch_count;
    target->sums.row_count += turn.row_count;
    target->sums.has_more |= turn.has_more;
    TRY(status);
    step->has_run = true;
    step->total_rows = turn.total_rows;
    step->backlog = turn.backlog;
    return STATUS_OK;
}

static bool may_pass(ErrorClass error_class)
{
    /* If a commit of unknown fate has landed, the next batch starts after it. */
    return error_class == ERROR_STORE_UNAVAILABLE ||
           error_class == ERROR_STREAM_SOURCE_UNAVAILABLE ||
           error_class == ERROR_COMMIT_STATE_UNKNOWN || error_is_conflict(error_class);
}

/* Keeps an error that a later round may be rid of, and passes any other on. */
static Status put_off(Pipeline *pipeline, Target *target)
{
    Error *error = pipeline->command->error;
    const bool waits = target->needs || error->error_class == ERROR_UNABLE_TO_INFER_SCHEMA;
    if (!waits && (pipeline->is_once || !may_pass(error->error_class))) {
        if (error->error_class != ERROR_OPERATION_CANCELED) error_prefix(error, "%s", target->name);
        return STATUS_FAILED;
    }
    const TargetHealth health = waits ? TARGET_WAITING : TARGET_RETRYING;
    if (health <= target->health) return STATUS_OK;
    target->health = health;
    target->trouble = *error;
    redact_urls(target->trouble.message, strlen(target->trouble.message));
    return STATUS_OK;
}

static Status fail_for_cycle(Command *command, const Target *first)
{
    Buffer *path = buffer_create(command->arena, command->error);
    NEED(path);
    buffer_printf(path, "%s reads %s", first->name, first->needs->name);
    for (const Target *target = first->needs; target != first; target = target->needs) {
        buffer_printf(path, ", which reads %s", target->needs->name);
    }
    const char *text = buffer_finish(path, command->arena, command->error);
    NEED(text);
    return FAIL(command->error, ERROR_PIPELINE_GRAPH_NOT_TOPOLOGICALLY_SORTED,
                "the pipeline has a cycle: %s", text);
}

static Status serve_target(Pipeline *pipeline, Target *target);

static Status serve_step(Pipeline *pipeline, Target *target, Step *step)
{
    Error *error = pipeline->command->error;
    for (uint32_t conflicts = 0; run_step(pipeline, target, step) != STATUS_OK;) {
        Target *needed = target->needs;
        if (needed && needed->phase == TARGET_OPEN) {
            fail_for_cycle(pipeline->command, target);
            return step_fail(step, error);
        }
        if (needed && needed->phase == TARGET_DUE) {
            TRY(serve_target(pipeline, needed));
        } else if (!error_is_conflict(error->error_class) || ++conflicts == MOST_CONFLICTS) {
            return put_off(pipeline, target) == STATUS_OK ? STATUS_OK : step_fail(step, error);
        }
    }
    return STATUS_OK;
}

/* A table that takes its columns from its flows has none until one of them has found rows. */
static Status check_readable(Command *command, void *context)
{
    Target *target = context;
    const CatalogEntry *entry = &target->entry;
    CatalogEntry found = *entry;
    const Snapshot *table;
    if (entry->name)
        TRY(catalog_find(&command->session->environment.catalog, entry->database, entry->name,
                         command->arena, &found, command->error));
    TRY(open_table(command, found.location, &table));
    target->is_readable = table && table->metadata.schema->field_count > 0;
    if (target->is_readable || target->health != TARGET_CURRENT) return STATUS_OK;
    return FAIL(command->error, ERROR_UNABLE_TO_INFER_SCHEMA, "it has no columns yet");
}

static void measure_rate(Target *target)
{
    const int64_t now = clock_steady_nanos();
    target->rows_per_second = (uint64_t)((Int128)target->sums.row_count * NANOS_PER_SECOND /
                                         MAX(now - target->written_nanos, 1));
    target->written_nanos = now;
}

static Status serve_target(Pipeline *pipeline, Target *target)
{
    target->phase = TARGET_OPEN;
    for (uint32_t i = 0; i < target->steps.count; i++) {
        Step *step = &target->steps.items[i];
        if (step->repeats || !step->has_run) TRY(serve_step(pipeline, target, step));
        if (step->creates && !step->has_run) break;
    }
    target->needs = NULL;
    if (!target->repeats) {
        target->is_readable = target->health == TARGET_CURRENT;
    } else if (!target->is_readable &&
               command_run_apart(pipeline->command, check_readable, target) != STATUS_OK) {
        TRY(put_off(pipeline, target));
    }
    if (target->sums.batch_count) measure_rate(target);
    target->phase = TARGET_SERVED;
    pipeline->served[pipeline->served_count++] = target;
    return STATUS_OK;
}

static Status run_round(Pipeline *pipeline)
{
    TargetList *targets = &pipeline->targets;
    for (uint32_t i = 0; i < targets->count; i++) {
        Target *target = targets->items[i];
        target->phase = TARGET_DUE;
        target->health = TARGET_CURRENT;
        target->sums = (Turn){0};
    }
    pipeline->served_count = 0;
    for (uint32_t i = 0; i < targets->count; i++) {
        if (targets->items[i]->phase == TARGET_DUE) TRY(serve_target(pipeline, targets->items[i]));
    }
    memcpy(targets->items, pipeline->served, targets->count * sizeof(Target *));
    return STATUS_OK;
}

static const char *status_of(const Target *target)
{
    if (target->health == TARGET_RETRYING) return "retrying";
    if (target->sums.has_more) return "behind";
    return target->health == TARGET_WAITING ? "waiting" : "current";
}

static Status report_round(Command *command, void *context)
{
    const Pipeline *pipeline = context;
    Result result = result_begin(
        command, "table_name STRING, status STRING, num_batches BIGINT, num_rows BIGINT, "
                 "total_rows BIGINT, rows_per_second BIGINT, lag BIGINT, message STRING");
    for (uint32_t i = 0; i < pipeline->targets.count; i++) {
        const Target *target = pipeline->targets.items[i];
        if (!target->repeats && target->health == TARGET_CURRENT) continue;
        uint64_t total_rows = 0, backlog = 0;
        for (uint32_t j = 0; j < target->steps.count; j++) {
            total_rows += target->steps.items[j].total_rows;
            backlog += target->steps.items[j].backlog;
        }
        result_string(&result, target->name);
        result_string(&result, status_of(target));
        result_integer(&result, (int64_t)target->sums.batch_count);
        result_integer(&result, (int64_t)target->sums.row_count);
        result_integer(&result, (int64_t)total_rows);
        result_integer(&result, (int64_t)target->rows_per_second);
        result_integer(&result, (int64_t)backlog);
        result_string(&result, target->health == TARGET_CURRENT ? NULL : target->trouble.message);
    }
    NEED(result.rows);
    const Vector *rows = &result.rows->vector;
    const Batch batch = {rows->count, rows->type->field_count, rows->children};
    Receiver *receiver = pipeline->receiver;
    TRY(receiver->begin(receiver, rows->type, command->arena, command->error));
    return receiver->receive(receiver, &batch, command->error);
}

static Status run_rounds(Pipeline *pipeline)
{
    Command *command = pipeline->command;
    NEED(pipeline->served =
             ARENA_NEW(command->arena, Target *, pipeline->targets.count, command->error));
    for (uint32_t i = 0; i < pipeline->targets.count; i++) {
        pipeline->targets.items[i]->written_nanos = clock_steady_nanos();
    }
    do {
        TRY(run_round(pipeline));
        TRY(command_run_apart(command, report_round, pipeline));
    } while (!pipeline->is_once);
    return STATUS_OK;
}

static Status load_and_run(Command *command, Text script, Pipeline *pipeline)
{
    Runtime *runtime = command->runtime;
    Environment *environment = &command->session->environment;
    TRY(pipeline_load(command, script, &pipeline->targets));
    const char *database = runtime->database;
    const TimeZone *time_zone = runtime->time_zone;
    environment->watch = watch_lookup;
    environment->watch_context = pipeline;
    const Status status = run_rounds(pipeline);
    environment->watch = NULL;
    runtime->database = database;
    runtime->time_zone = time_zone;
    return status;
}

Status pipeline_run(Session *session, Text script, bool is_once, Receiver *receiver, Error *error)
{
    if (session->block)
        return FAIL(error, ERROR_UNSUPPORTED_FEATURE, "a pipeline cannot run in a transaction");
    Runtime *runtime = &session->runtime;
    runtime->statement_micros = clock_wall_micros();
    runtime->canceled = false;
    recent_forget(&session->recent);
    Arena arena = {.memory = &session->memory};
    Command command = {binder_start(runtime, &session->environment, &arena, error), session,
                       runtime, &arena, error};
    const Status status = load_and_run(&command, script, &(Pipeline){&command, receiver, is_once});
    arena_release(&arena);
    return status;
}
