/* statement.c: prepared statements, and the values of their markers. */
#include "api/statement.h"

#include "api/result.h"
#include "column/value_text.h"

#include <stdlib.h>

struct SiltStatement {
    SiltSession *session;
    Job *next_run; /* NULL until a value is bound. */
    size_t length;
    char sql[];
};

static void free_job(void *resource)
{
    Job *job = resource;
    if (!job) return;
    frame_free(job->rows);
    arena_release(&job->arena);
    free(job);
}

static Job *job_of(SiltStatement *statement)
{
    if (statement->next_run) return statement->next_run;
    Error *error = &statement->session->error;
    Job *job = calloc(1, sizeof *job);
    if (!job) {
        error_set(error, ERROR_OUT_OF_MEMORY, "no memory for a statement");
        return NULL;
    }
    job->arena.memory = &job->memory;
    job->sql = (Text){arena_text(&job->arena, (Text){statement->sql, statement->length}, error),
                      statement->length};
    if (job->sql.data) return statement->next_run = job;
    free_job(job);
    return NULL;
}

/* A run must not take place with only some of its values. */
static SiltStatus after_binding(SiltStatement *statement, Status status)
{
    if (status != STATUS_OK) {
        free_job(statement->next_run);
        statement->next_run = NULL;
    }
    return api_status(statement->session, status);
}

SiltStatement *silt_prepare(SiltSession *session, const char *sql, size_t length)
{
    SiltStatement *statement = malloc(sizeof *statement + length);
    if (!statement) return NULL;
    *statement = (SiltStatement){session, .length = length};
    if (length) memcpy(statement->sql, sql, length);
    return statement;
}

void silt_finalize(SiltStatement *statement)
{
    if (statement) free_job(statement->next_run);
    free(statement);
}

size_t silt_parameter_count(const SiltStatement *statement)
{
    return count_places((Text){statement->sql, statement->length});
}

static const Type *parse_type(Runtime *runtime, const char *name, Arena *arena, Error *error)
{
    const Type *type =
        sql_parse_type_or_schema(&(ExprContext){runtime, arena, error, -1}, text_of(name));
    error->sql_position = -1;
    if (!type) error_prefix(error, "in the type of a parameter");
    return type;
}

static const Vector *parse_parameter(Runtime *runtime, const Type *type, const char *text,
                                     Arena *arena, Error *error)
{
    if (!type || !text) return vector_of_nulls(type, 1, arena, error);
    if (type->storage == STORAGE_STRING) return vector_of_text(type, text_of(text), arena, error);
    _Alignas(Int128) String value = {0};
    if (type->id != TYPE_VOID && !type_is_nested(type) &&
        parse_value(text_of(text), type, runtime->time_zone, &value))
        return vector_of_value(type, &value, arena, error);
    error_set(error, ERROR_CAST_INVALID_INPUT, "the text of a parameter is no value of type %s",
              type_name(type).text);
    return NULL;
}

static Status fail_bound_twice(Error *error)
{
    return FAIL(error, ERROR_INVALID_PARAMETER_VALUE,
                "a run takes either single values or one stream of them");
}

static Status bind_text(SiltStatement *statement, const char *name, const char *type,
                        const char *text)
{
    Runtime *runtime = &statement->session->state.runtime;
    Error *error = &statement->session->error;
    TRY(api_enter(statement->session));
    Job *job = job_of(statement);
    NEED(job);
    if (job->rows) return fail_bound_twice(error);
    Arena *arena = &job->arena;
    if (name) NEED(name = arena_text(arena, text_of(name), error));
    const Vector *value =
        parse_parameter(runtime, parse_type(runtime, type, arena, error), text, arena, error);
    NEED(value);
    return LIST_APPEND(arena, error, &job->values, (SqlParameter){name, value});
}

SiltStatus silt_bind_text(SiltStatement *statement, const char *name, const char *type,
                          const char *value)
{
    return after_binding(statement, bind_text(statement, name, type, value));
}

static Status bind_stream(SiltStatement *statement, struct ArrowArrayStream *stream)
{
    Error *error = &statement->session->error;
    Job *job = job_of(statement);
    NEED(job);
    if (job->rows || job->values.count) return fail_bound_twice(error);
    NEED(job->rows = frame_create(&job->memory, stream, true, error));
    return STATUS_OK;
}

SiltStatus silt_bind_stream(SiltStatement *statement, struct ArrowArrayStream *stream)
{
    const Status status = bind_stream(statement, stream);
    if (stream->release) stream->release(stream);
    return after_binding(statement, status);
}

static Status query(SiltStatement *statement, struct ArrowArrayStream *out)
{
    TRY(api_begin_statement(statement->session));
    Job *job = job_of(statement);
    NEED(job);
    statement->next_run = NULL;
    return result_start(statement->session, run_job, job, free_job, out);
}

SiltStatus silt_query(SiltStatement *statement, struct ArrowArrayStream *out)
{
    if (out) out->release = NULL;
    return after_binding(statement, query(statement, out));
}
