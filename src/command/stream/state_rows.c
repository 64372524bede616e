#include "command/stream/state_rows.h"

#include "command/evolution.h"
#include "delta/schema_json.h"
#include "plan/optimize.h"

enum { SMALL_PART_ROWS = 4096 };

Status hold_rows(Flow *flow, Plan *plan, HeldRows *out)
{
    NEED(plan = optimize(flow->planner, plan));
    NEED(out->schema = plan_schema(flow->planner, plan));
    NEED(out->rows = ARENA_NEW(flow->planner->arena, SharedRows, 1, flow->planner->error));
    return execute_to_shared(flow->command->execution, plan, out->rows);
}

Plan *read_held_rows(Flow *flow, const HeldRows *held)
{
    return plan_rows(flow->planner, held->schema, held->rows);
}

static bool holds_columns(const Type *schema, const Type *before)
{
    for (uint32_t i = 0; i < before->field_count; i++) {
        const int32_t twin = type_find_field(schema, before->fields[i].name);
        if (twin < 0 || !type_equal(before->fields[i].type, schema->fields[twin].type))
            return false;
    }
    return true;
}

static Status read_parts(StateRows *rows, const Json *kept, bool may_grow)
{
    Flow *flow = rows->flow;
    Planner *planner = flow->planner;
    const Json *schema = json_member(kept, "schema"), *parts = json_member(kept, "parts");
    const Type *before = NULL;
    if (schema) TRY(schema_parse_type(schema, planner->arena, &before, planner->error));
    if (!before || !parts || !(may_grow ? holds_columns : type_equal)(rows->schema, before)) {
        error_set(planner->error, ERROR_INVALID_STREAM_STATE,
                  "the query keeps other keys or values between batches than it did before");
        return flow_fail_for_good(flow);
    }
    for (const Json *json = parts->first; json; json = json->next) {
        StatePart part = {json_member(json, "name")};
        if (!json_as_integer(json_member(json, "size"), &part.size) ||
            !json_as_integer(json_member(json, "rows"), &part.row_count) ||
            !json_as_integer(json_member(json, "least"), &part.least) ||
            !json_as_integer(json_member(json, "greatest"), &part.greatest)) {
            return flow_state_fail(flow, "file of rows");
        }
        TRY(LIST_APPEND(planner->arena, planner->error, &rows->parts, part));
    }
    return STATUS_OK;
}

static Status open_rows(Flow *flow, const Type *schema, bool may_grow, StateRows *out)
{
    Planner *planner = flow->planner;
    *out = (StateRows){
        flow, arena_printf(planner->arena, planner->error, "rows%u", ++flow->row_set_count),
        bare_type(schema, planner->arena, planner->error)};
    NEED(out->key && out->schema);
    if (!schema_can_spell(out->schema))
        return FAIL(planner->error, ERROR_UNSUPPORTED_STREAMING_OPERATION,
                    "an interval cannot be kept between refreshes");
    return flow->before ? read_parts(out, json_member(flow->before, out->key), may_grow)
                        : STATUS_OK;
}

Status state_rows_open(Flow *flow, const Type *schema, StateRows *out)
{
    Planner *planner = flow->planner;
    Field *fields = ARENA_NEW(planner->arena, Field, schema->field_count, planner->error);
    NEED(fields);
    for (uint32_t i = 0; i < schema->field_count; i++) {
        fields[i] =
            (Field){arena_printf(planner->arena, planner->error, "c%u", i), schema->fields[i].type};
        NEED(fields[i].name);
    }
    return open_rows(
        flow, type_nested(TYPE_STRUCT, fields, schema->field_count, planner->arena, planner->error),
        false, out);
}

Status state_rows_open_by_name(Flow *flow, const Type *schema, StateRows *out)
{
    return open_rows(flow, schema, true, out);
}

void state_rows_take_small(StateRows *rows, uint64_t new_row_count)
{
    uint64_t total = new_row_count;
    for (uint32_t i = rows->parts.count; new_row_count && i-- > 0;) {
        StatePart *part = &rows->parts.items[i];
        if ((uint64_t)part->row_count > MAX(2 * total, (uint64_t)SMALL_PART_ROWS)) return;
        part->is_taken = true;
        total += (uint64_t)part->row_count;
    }
}

Plan *state_rows_scan(const StateRows *rows, bool only_taken)
{
    Flow *flow = rows->flow;
    Planner *planner = flow->planner;
    Matches matches = {0};
    for (uint32_t i = 0; i < rows->parts.count; i++) {
        const StatePart *part = &rows->parts.items[i];
        if (only_taken && !part->is_taken) continue;
        const FileInfo file = {flow_file_path(flow, flow_file_name(flow, part->name)),
                               (uint64_t)part->size};
        if (!file.path) return NULL;
        TRY_OR_NULL(LIST_APPEND(planner->arena, planner->error, &matches.files, file));
    }
    const PlainFiles set = {"state", &parquet_format, .declared = rows->schema, .chosen = &matches};
    Plan *scan =
        plan_scan(planner, source_of_files(planner->runtime, &set, planner->arena, planner->error));
    return scan ? plan_keep(planner, scan,
                            &(ExprList){scan->outputs.items, rows->schema->field_count})
                : NULL;
}

void widen_time_span(const Vector *times, int64_t span[2])
{
    for (uint32_t row = 0; row < times->count; row++) {
        if (vector_is_null(times, row)) continue;
        const int64_t time = *(const int64_t *)vector_value(times, row);
        span[0] = MIN(span[0], time);
        span[1] = MAX(span[1], time);
    }
}

/* It makes no file until a row comes. */
typedef struct {
    Receiver receiver;
    const StateRows *rows;
    Arena *arena;
    const char *name, *path;
    BatchWriter *writer;
    int64_t row_count;
    int64_t span[2];
} PartWriter;

static Status write_batch(Receiver *receiver, const Batch *batch, Error *error)
{
    PartWriter *part = (PartWriter *)receiver;
    Runtime *runtime = part->rows->flow->command->runtime;
    if (!part->writer) {
        StoreWriter *target;
        TRY(runtime->store->create(runtime->store, part->path, PUT_IF_ABSENT, part->arena, &target,
                                   error));
        TRY(parquet_format.create(runtime, part->rows->schema, NULL, target, part->arena,
                                  &part->writer, error));
    }
    const Vector *last = batch->columns[batch->column_count - 1];
    if (type_is_timestamp(last->type)) widen_time_span(last, part->span);
    part->row_count += batch->row_count;
    return part->writer->write(part->writer, batch, error);
}

static void spell_part(const char *name, StatePart part, Buffer *out)
{
    json_begin_object(out);
    json_put_string(out, "name", name);
    json_put_integer(out, "size", part.size);
    json_put_integer(out, "rows", part.row_count);
    json_put_integer(out, "least", part.least);
    json_put_integer(out, "greatest", part.greatest);
    json_end_object(out);
}

static Status add_part(const StateRows *rows, Plan *added, Buffer *json)
{
    Flow *flow = rows->flow;
    Planner *planner = flow->planner;
    PartWriter part = {{.receive = write_batch},
                       rows,
                       arena_child(planner->arena, planner->error),
                       flow_file_add(flow, "parquet"),
                       .span = {INT64_MAX, INT64_MIN}};
    NEED(part.arena && (part.path = flow_file_path(flow, part.name)) &&
         (added = optimize(planner, added)));
    TRY(execute_for_receiver(flow->command->execution, added, &part.receiver));
    if (!part.writer) return STATUS_OK;
    TRY(part.writer->finish(part.writer, planner->error));
    arena_release(part.arena);
    FileInfo file;
    TRY(planner->runtime->store->stat(planner->runtime->store, part.path, &file, planner->error));
    spell_part(part.name,
               (StatePart){NULL, (int64_t)file.size, part.row_count, part.span[0], part.span[1]},
               json);
    return STATUS_OK;
}

Status state_rows_save(const StateRows *rows, Plan *added)
{
    Flow *flow = rows->flow;
    Buffer *json = buffer_create(flow->planner->arena, flow->planner->error);
    NEED(json);
    json_begin_object(json);
    json_write_key(json, text_of("schema"));
    schema_write(rows->schema, json);
    json_write_key(json, text_of("parts"));
    json_begin_array(json);
    for (uint32_t i = 0; i < rows->parts.count; i++) {
        if (rows->parts.items[i].is_taken) continue;
        const char *name = flow_file_keep(flow, rows->parts.items[i].name);
        NEED(name);
        spell_part(name, rows->parts.items[i], json);
    }
    TRY(add_part(rows, added, json));
    json_end_array(json);
    json_end_object(json);
    return flow_state_set(flow, rows->key,
                          buffer_finish(json, flow->planner->arena, flow->planner->error));
}
