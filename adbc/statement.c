/* statement.c: queries, their parameters, and bulk ingest. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

#define INGESTED_VIEW "silt_ingested_rows"
#define MODE_PREFIX "adbc.ingest.mode."

typedef enum { MODE_CREATE, MODE_APPEND, MODE_REPLACE, MODE_CREATE_APPEND, MODE_COUNT } IngestMode;

typedef struct {
    SiltSession *session;
    SiltStatement *query; /* A statement has either this, or a `table` to ingest into. */
    char *catalog, *database, *table;
    IngestMode mode;
    Stream bound; /* Released unless something is bound. */
} Statement;

static Code new_statement(Handle *connection, Handle *handle, Failure *failure)
{
    Statement *statement = handle->state = calloc(1, sizeof *statement);
    if (!statement) return adbc_fail_for_memory(failure);
    statement->session = session_of(connection);
    return CODE_OK;
}

static void unbind(Statement *statement)
{
    if (statement->bound.release) statement->bound.release(&statement->bound);
}

static Code release_statement(Handle *handle, Failure *failure)
{
    Statement *statement = handle->state;
    if (!statement) return adbc_fail(failure, CODE_INVALID_STATE, "the statement is released");
    unbind(statement);
    silt_finalize(statement->query);
    free(statement->catalog);
    free(statement->database);
    free(statement->table);
    free(statement);
    handle->state = NULL;
    return CODE_OK;
}

static Code replace_text(char **place, const char *text, Failure *failure)
{
    free(*place);
    *place = text ? strdup(text) : NULL;
    return text && !*place ? adbc_fail_for_memory(failure) : CODE_OK;
}

static Code set_query(Handle *handle, const char *sql, Failure *failure)
{
    Statement *statement = handle->state;
    silt_finalize(statement->query);
    statement->query = silt_prepare(statement->session, sql, strlen(sql));
    if (!statement->query) return adbc_fail_for_memory(failure);
    return replace_text(&statement->table, NULL, failure);
}

static Code set_mode(Statement *statement, const char *value, Failure *failure)
{
    static const char *const modes[MODE_COUNT] = {MODE_PREFIX "create", MODE_PREFIX "append",
                                                  MODE_PREFIX "replace",
                                                  MODE_PREFIX "create_append"};
    for (IngestMode mode = 0; value && mode < MODE_COUNT; mode++) {
        if (strcmp(value, modes[mode]) != 0) continue;
        statement->mode = mode;
        return CODE_OK;
    }
    return adbc_fail(failure, CODE_INVALID_ARGUMENT, "there is no such mode of ingest");
}

static Code set_option(Handle *handle, const char *key, const char *value, Failure *failure)
{
    Statement *statement = handle->state;
    if (strcmp(key, "adbc.ingest.mode") == 0) return set_mode(statement, value, failure);
    if (strcmp(key, "adbc.ingest.target_catalog") == 0)
        return replace_text(&statement->catalog, value, failure);
    if (strcmp(key, "adbc.ingest.target_db_schema") == 0)
        return replace_text(&statement->database, value, failure);
    if (strcmp(key, "adbc.ingest.temporary") == 0 && value && strcmp(value, "false") == 0)
        return CODE_OK;
    /* The statement's markers decide that. */
    if (strcmp(key, "adbc.statement.bind_by_name") == 0) return CODE_OK;
    if (strcmp(key, "adbc.ingest.target_table") != 0)
        return adbc_fail(failure, CODE_NOT_IMPLEMENTED, "the option %s is not supported", key);
    silt_finalize(statement->query);
    statement->query = NULL;
    return replace_text(&statement->table, value, failure);
}

static Code prepare(Handle *handle, Failure *failure)
{
    const Statement *statement = handle->state;
    if (statement->query || statement->table) return CODE_OK;
    return adbc_fail(failure, CODE_INVALID_STATE, "the statement has no query");
}

static Code bind_stream(Handle *handle, Stream *stream, Failure *failure)
{
    Statement *statement = handle->state;
    unbind(statement);
    statement->bound = *stream;
    stream->release = NULL;
    return CODE_OK;
}

static Code bind(Handle *handle, struct ArrowArray *array, struct ArrowSchema *schema,
                 Failure *failure)
{
    Statement *statement = handle->state;
    unbind(statement);
    return adbc_stream_of(schema, array, &statement->bound, failure);
}

/* A marker takes a value of any type, which ADBC spells as the null type. */
static Code get_parameter_schema(Handle *handle, struct ArrowSchema *out, Failure *failure)
{
    const Statement *statement = handle->state;
    if (!statement->query) return adbc_fail(failure, CODE_INVALID_STATE, "there is no query");
    Sql sql;
    CHECK(sql_begin(&sql, failure));
    fputs("SELECT * EXCEPT (none) FROM (SELECT NULL AS none", sql.file);
    for (size_t i = 0; i < silt_parameter_count(statement->query); i++) {
        fprintf(sql.file, ", NULL AS `%zu`", i);
    }
    fputc(')', sql.file);
    Stream stream;
    CHECK(sql_run(&sql, statement->session, &stream, failure));
    return adbc_take_schema(&stream, out, failure);
}

static Code run_on_table(const Statement *statement, const char *before, const char *after,
                         Failure *failure)
{
    Sql sql;
    CHECK(sql_begin(&sql, failure));
    fputs(before, sql.file);
    sql_table_name(&sql, statement->catalog, statement->database, statement->table);
    fputs(after, sql.file);
    return sql_run(&sql, statement->session, NULL, failure);
}

static Code write_table(const Statement *statement, Failure *failure)
{
    if (statement->mode == MODE_APPEND || statement->mode == MODE_CREATE_APPEND) {
        const Code code =
            run_on_table(statement, "INSERT INTO ", " BY NAME TABLE " INGESTED_VIEW, failure);
        if (code != CODE_NOT_FOUND || statement->mode == MODE_APPEND) return code;
        if (failure && failure->release) failure->release(failure);
    }
    return run_on_table(
        statement, statement->mode == MODE_REPLACE ? "CREATE OR REPLACE TABLE " : "CREATE TABLE ",
        " AS TABLE " INGESTED_VIEW, failure);
}

static Code ingest(Statement *statement, int64_t *row_count, Failure *failure)
{
    SiltSession *session = statement->session;
    if (!statement->bound.release)
        return adbc_fail(failure, CODE_INVALID_STATE, "no rows are bound to ingest");
    CHECK(adbc_check(session, silt_register(session, INGESTED_VIEW, &statement->bound, false),
                     failure));
    const Code code = write_table(statement, failure);
    *row_count = silt_changed_rows(session);
    silt_register(session, INGESTED_VIEW, NULL, false);
    return code;
}

static Code execute(Handle *handle, Stream *out, int64_t *row_count, Failure *failure)
{
    Statement *statement = handle->state;
    SiltSession *session = statement->session;
    int64_t unwanted;
    if (!row_count) row_count = &unwanted;
    CHECK(prepare(handle, failure));
    if (statement->table && out)
        return adbc_fail(failure, CODE_INVALID_STATE, "an ingest has no result");
    if (statement->table) return ingest(statement, row_count, failure);
    if (statement->bound.release)
        CHECK(adbc_check(session, silt_bind_stream(statement->query, &statement->bound), failure));
    CHECK(adbc_check(session, silt_query(statement->query, out), failure));
    *row_count = silt_changed_rows(session);
    return CODE_OK;
}

static Code cancel(Handle *handle, Failure *failure)
{
    silt_cancel(((const Statement *)handle->state)->session);
    return CODE_OK;
}

void add_statement_calls(Driver *driver)
{
    driver->statement_new = new_statement;
    driver->statement_release = release_statement;
    driver->statement_set_sql_query = set_query;
    driver->statement_set_option = set_option;
    driver->statement_prepare = prepare;
    driver->statement_bind = bind;
    driver->statement_bind_stream = bind_stream;
    driver->statement_get_parameter_schema = get_parameter_schema;
    driver->statement_execute_query = execute;
    driver->statement_cancel = cancel;
}
