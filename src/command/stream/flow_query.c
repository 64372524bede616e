/* flow_query.c: binds the query of a flow, in which each STREAM stands for what is new there. */
#include "column/value_text.h"
#include "command/stream/source_kafka.h"
#include "command/stream/stateful.h"
#include "plan/bind_internal.h"

static const struct {
    const char *name;
    StreamSource *source;
} functions[] = {
    {"read_files", stream_files},
    {"read_kafka", stream_kafka},
    {"rate", stream_rate},
};

Status cursor_claim(Cursor *cursor, const char *source)
{
    NEED(source);
    json_put_string(cursor->after, "source", source);
    Text before = {0};
    json_as_text(json_member(cursor->before, "source"), &before);
    if (!cursor->before || text_is(before, source)) return STATUS_OK;
    error_set(cursor->flow->command->error, ERROR_STREAM_SOURCE_CHANGED,
              "the flow has been reading %.*s, not %s", TEXT_ARGUMENT(before), source);
    return flow_fail_for_good(cursor->flow);
}

Status cursor_options(Cursor *cursor, NameList *unnamed, Properties *out)
{
    Command *command = cursor->flow->command;
    const Relation *input = cursor->relation->input;
    *out = (Properties){0};
    TRY(properties_merge(out, &cursor->relation->options, command->arena, command->error));
    for (uint32_t i = 0; input->kind == RELATION_FUNCTION && i < input->function->arguments.count;
         i++) {
        const Node *node = input->function->arguments.items[i];
        const Vector *value = bind_constant(&command->binder, node, input->function->text);
        NEED(value);
        if (vector_is_null(value, 0) ||
            (!node->alias && (!unnamed || out->count > cursor->relation->options.count))) {
            return BIND_FAIL(&command->binder, node->position, ERROR_INVALID_OPTIONS,
                             "here %s takes an option, such as name => 'value'",
                             input->function->text);
        }
        Buffer buffer = {.memory = command->arena->memory};
        format_value(value, 0, command->runtime->time_zone, &buffer);
        const char *text = buffer_finish(&buffer, command->arena, command->error);
        NEED(text);
        TRY(node->alias ? properties_set(out, node->alias, text, command->arena, command->error)
                        : LIST_APPEND(command->arena, command->error, unnamed, text));
    }
    return STATUS_OK;
}

static Status fail_on_other_sources(const Flow *flow)
{
    error_set(flow->command->error, ERROR_STREAM_SOURCE_CHANGED,
              "the flow had another number of streams before");
    return flow_fail_for_good(flow);
}

static Cursor *open_cursor(Flow *flow, const Relation *relation)
{
    Command *command = flow->command;
    const Json *sources = json_member(flow->before, "sources");
    const Json *before = sources ? sources->first : NULL;
    for (uint32_t i = 0; before && i < flow->cursors.count; i++) {
        before = before->next;
    }
    if (flow->before && !before) {
        fail_on_other_sources(flow);
        return NULL;
    }
    Cursor *cursor = ARENA_NEW(command->arena, Cursor, 1, command->error);
    if (!cursor) return NULL;
    *cursor = (Cursor){flow, relation, before, buffer_create(command->arena, command->error)};
    if (!cursor->after) return NULL;
    json_begin_object(cursor->after);
    TRY_OR_NULL(LIST_APPEND(command->arena, command->error, &flow->cursors, cursor));
    return cursor;
}

static StreamSource *find_source(const Relation *input, Error *error)
{
    if (input->kind == RELATION_TABLE) return stream_table;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (name_equal(functions[i].name, input->function->text)) return functions[i].source;
    }
    error_set(error, ERROR_UNSUPPORTED_STREAMING_OPERATION, "`%s` cannot be read as a stream",
              input->function->text);
    return NULL;
}

Status flow_bind_stream(Binder *binder, const Relation *relation, Bound *out)
{
    Flow *flow = command_of(binder)->flow;
    Error *error = binder->planner.error;
    if (!relation->input) {
        return bind_plan(binder, plan_scan(&binder->planner, flow->given_source),
                         flow->given_source->schema->field_count, out);
    }
    if (!flow || !flow->takes_streams) {
        error_set(error, ERROR_UNSUPPORTED_STREAMING_OPERATION, "%s cannot stand here",
                  relation->kind == RELATION_STREAM ? "STREAM" : "WATERMARK");
        error_hint(error, "It belongs in a streaming table, a flow, or the source of a MERGE.");
        return STATUS_FAILED;
    }
    if (relation->kind == RELATION_WATERMARK) return bind_watermark(flow, relation, out);
    if (flow->watermark.time)
        return FAIL(error, ERROR_UNSUPPORTED_STREAMING_OPERATION, ONE_WATERMARK);
    StreamSource *source = find_source(relation->input, error);
    Cursor *cursor = source ? open_cursor(flow, relation) : NULL;
    NEED(cursor);
    TRY(source(cursor, out));
    out->plan->is_stream = true;
    return STATUS_OK;
}

static Status add_check(Flow *flow, const Expectation *expectation, Bound *rows, ExprList *drops)
{
    Planner *planner = flow->planner;
    Binder *binder = &flow->command->binder;
    Check check = {
        bind_condition(binder, &(Scope){&rows->columns, "EXPECT"}, expectation->condition),
        ERROR_EXPECTATION_VIOLATION,
        arena_printf(planner->arena, planner->error, "a row does not meet the expectation `%s`",
                     expectation->name)};
    NEED(check.condition);
    /* As a column, it is the same when the row is counted and when it is dropped. */
    TRY(append_used_columns(planner, &check.shown, check.condition, &rows->plan->outputs));
    TRY(attach_subqueries(binder, &rows->plan, check.condition));
    rows->plan = plan_extend(planner, rows->plan);
    NEED(check.condition =
             plan_project_value(planner, rows->plan, expectation->name, check.condition));
    atomic_uint_fast64_t *tally = flow_tally(
        flow, arena_printf(planner->arena, planner->error, "numFailed.%s", expectation->name));
    NEED(tally);
    if (expectation->action != VIOLATION_FAIL) check.tally = tally;
    if (expectation->action == VIOLATION_DROP) TRY(append_expr(planner, drops, check.condition));
    NEED(rows->plan = plan_check(planner, rows->plan, check));
    return STATUS_OK;
}

Status flow_apply_expectations(Flow *flow, Bound *rows)
{
    const Statement *table = flow->table_definition.statement;
    const ExprList columns = rows->plan->outputs;
    ExprList drops = {0};
    for (uint32_t i = 0; table && i < table->flow->expectations.count; i++) {
        TRY(add_check(flow, &table->flow->expectations.items[i], rows, &drops));
    }
    NEED(rows->plan =
             plan_keep(flow->planner, plan_filter(flow->planner, rows->plan, drops), &columns));
    return STATUS_OK;
}

/* Leaves out the columns that no name stands for, and keeps the names of tables. */
static Status keep_named_columns(Flow *flow, Bound *rows)
{
    Plan *plan = plan_project(flow->planner, rows->plan);
    NamedColumns named = {0};
    for (uint32_t i = 0; i < rows->columns.count; i++) {
        NamedColumn column = rows->columns.items[i];
        if (column.is_hidden) continue;
        NEED(column.value = plan_project_value(flow->planner, plan, column.name, column.value));
        TRY(bind_add_column(&flow->command->binder, &named, column));
    }
    *rows = (Bound){plan, named};
    return plan ? STATUS_OK : STATUS_FAILED;
}

Status flow_bind_rows(Flow *flow, const Relation *relation, bool is_per_batch, Bound *out)
{
    Command *command = flow->command;
    flow->takes_streams = true;
    TRY(bind_relation(&command->binder, relation, out));
    flow->takes_streams = false;
    TRY(keep_named_columns(flow, out));
    const Json *sources = json_member(flow->before, "sources");
    if (sources && sources->count != flow->cursors.count) return fail_on_other_sources(flow);
    if (flow->cursors.count == 0 && !flow->definition.statement->flow->is_once) {
        error_set(command->error, ERROR_INVALID_FLOW, "the query reads no STREAM");
        error_hint(command->error, "Put STREAM before its source, use a materialized view, or add "
                                   "rows just once with CREATE FLOW ... AS INSERT INTO ONCE.");
        return STATUS_FAILED;
    }
    flow->has_news |= flow->cursors.count == 0;
    if (flow_is_idle(flow)) return STATUS_OK;
    TRY(plan_for_batches(flow, &out->plan, is_per_batch));
    return flow_apply_expectations(flow, out);
}
