/* rows.c: results as cells of text. */
#include "api/api.h"
#include "column/value_text.h"
#include "command/stream/pipeline.h"

struct SiltRows {
    Receiver receiver;
    SiltSession *session;
    SiltRowsHandler handler;
    void *context;
    const Type *schema;
    const char **type_names;
    Buffer *cell;
    const Batch *batch;
    bool is_stopped; /* By the handler. */
};

static Status begin(Receiver *receiver, const Type *schema, Arena *arena, Error *error)
{
    SiltRows *rows = (SiltRows *)receiver;
    rows->schema = schema;
    NEED(rows->cell = buffer_create(arena, error));
    NEED(rows->type_names = ARENA_NEW(arena, const char *, schema->field_count, error));
    for (uint32_t i = 0; i < schema->field_count; i++) {
        type_format(schema->fields[i].type, rows->cell);
        NEED(rows->type_names[i] = buffer_finish(rows->cell, arena, error));
    }
    return STATUS_OK;
}

static Status receive(Receiver *receiver, const Batch *batch, Error *error)
{
    SiltRows *rows = (SiltRows *)receiver;
    rows->session->result_rows += batch->row_count;
    rows->batch = batch;
    rows->is_stopped = rows->handler && !rows->handler(rows->context, rows);
    return rows->is_stopped ? fail_stopped(error) : buffer_check(rows->cell, error);
}

static Status finish(Receiver *receiver, Error *error)
{
    const SiltRows *rows = (SiltRows *)receiver;
    return rows->session->result_rows ? STATUS_OK : receive(receiver, &(Batch){0}, error);
}

SiltStatus silt_execute(SiltSession *session, const char *sql, size_t length,
                        SiltRowsHandler handler, void *context)
{
    SiltRows rows = {{begin, receive, finish}, session, handler, context};
    if (api_begin_statement(session) != STATUS_OK) return SILT_ERROR;
    return api_status(session,
                      api_execute(session, (Text){sql, length}, &rows.receiver, &session->error));
}

SiltStatus silt_run_pipeline(SiltSession *session, const char *script, size_t length, bool once,
                             SiltRowsHandler handler, void *context)
{
    SiltRows rows = {{begin, receive, finish}, session, handler, context};
    if (api_begin_statement(session) != STATUS_OK) return SILT_ERROR;
    const Status status = pipeline_run(&session->state, (Text){script ? script : "", length}, once,
                                       &rows.receiver, &session->error);
    session->result_rows = 0;
    return rows.is_stopped ? SILT_OK : api_status(session, status);
}

size_t silt_row_count(const SiltRows *rows)
{
    return rows->batch->row_count;
}

size_t silt_column_count(const SiltRows *rows)
{
    return rows->schema->field_count;
}

const char *silt_column_name(const SiltRows *rows, size_t column)
{
    return rows->schema->fields[column].name;
}

const char *silt_column_type(const SiltRows *rows, size_t column)
{
    return rows->type_names[column];
}

const char *silt_text(const SiltRows *rows, size_t row, size_t column, size_t *length)
{
    const Vector *vector = rows->batch->columns[column];
    if (length) *length = 0;
    if (vector_is_null(vector, (uint32_t)row)) return NULL;
    Buffer *cell = rows->cell;
    cell->length = 0;
    format_value(vector, (uint32_t)row, rows->session->state.runtime.time_zone, cell);
    buffer_append_byte(cell, '\0');
    /* The statement fails for this once the handler returns. */
    if (cell->failed) return "";
    if (length) *length = cell->length - 1;
    return cell->data;
}
