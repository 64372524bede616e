/* support.c: errors, SQL text and small streams. */
#include "driver.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void release_failure(Failure *failure)
{
    free(failure->message);
    failure->message = NULL;
    failure->release = NULL;
}

Code adbc_fail(Failure *failure, Code code, const char *format, ...)
{
    if (!failure) return code;
    if (failure->release) failure->release(failure);
    *failure = (Failure){.release = release_failure};
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&failure->message, format, arguments) < 0) failure->message = NULL;
    va_end(arguments);
    return code;
}

Code adbc_fail_for_memory(Failure *failure)
{
    return adbc_fail(failure, CODE_INTERNAL, "[OUT_OF_MEMORY] the driver is out of memory");
}

static Code code_of(const char *error_class)
{
    static const struct {
        const char *part;
        Code code;
    } codes[] = {
        {"CANCELED", CODE_CANCELED},
        {"NOT_FOUND", CODE_NOT_FOUND},
        {"ALREADY_EXISTS", CODE_ALREADY_EXISTS},
        {"UNSUPPORTED", CODE_NOT_IMPLEMENTED},
        {"NOT_SUPPORTED", CODE_NOT_IMPLEMENTED},
        {"VIOLAT", CODE_INTEGRITY},
        {"TRANSACTION_STATE", CODE_INVALID_STATE},
        {"ACCESS_DENIED", CODE_UNAUTHORIZED},
        {"OVERFLOW", CODE_INVALID_DATA},
        {"OUT_OF_RANGE", CODE_INVALID_DATA},
        {"INVALID_INPUT", CODE_INVALID_DATA},
        {"BY_ZERO", CODE_INVALID_DATA},
        {"MALFORMED", CODE_INVALID_DATA},
        {"MEMORY", CODE_INTERNAL},
        {"IO_ERROR", CODE_IO},
        {"DISK_FULL", CODE_IO},
        {"FAILED_READ", CODE_IO},
        {"UNAVAILABLE", CODE_IO},
        {"STATE_UNKNOWN", CODE_IO},
        {"NOT_SYNCED", CODE_IO},
        {"AFTER_COMMIT", CODE_IO},
    };
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        if (strstr(error_class, codes[i].part)) return codes[i].code;
    }
    return CODE_INVALID_ARGUMENT;
}

Code adbc_check(SiltSession *session, SiltStatus status, Failure *failure)
{
    if (status == SILT_OK) return CODE_OK;
    const char *error_class = silt_error_class(session), *hint = silt_error_hint(session);
    const Code code = status == SILT_CONFLICT ? CODE_IO : code_of(error_class);
    adbc_fail(failure, code, "[%s] %s%s%s", error_class, silt_error_message(session),
              *hint ? "\n" : "", hint);
    /* SQL's state for a transaction that can be tried again. */
    static const char serialization_failure[] = "40001";
    if (failure && status == SILT_CONFLICT)
        memcpy(failure->sql_state, serialization_failure, sizeof failure->sql_state);
    return code;
}

Code sql_begin(Sql *sql, Failure *failure)
{
    *sql = (Sql){0};
    sql->file = open_memstream(&sql->text, &sql->length);
    return sql->file ? CODE_OK : adbc_fail_for_memory(failure);
}

void sql_string(Sql *sql, const char *text)
{
    fputs(text ? "'" : "NULL", sql->file);
    for (; text && *text; text++) {
        fprintf(sql->file, "%s%c", *text == '\'' || *text == '\\' ? "\\" : "", *text);
    }
    fputs(text ? "'" : "", sql->file);
}

void sql_table_name(Sql *sql, const char *catalog, const char *database, const char *table)
{
    const char *const parts[] = {catalog, catalog && !database ? "default" : database, table};
    for (size_t i = 0; i < 3; i++) {
        if (!parts[i]) continue;
        fputc('`', sql->file);
        for (const char *next = parts[i]; *next; next++) {
            fprintf(sql->file, "%s%c", *next == '`' ? "`" : "", *next);
        }
        fputs(i < 2 ? "`." : "`", sql->file);
    }
}

Code adbc_run(SiltSession *session, const char *sql, Stream *out, Failure *failure)
{
    SiltStatement *statement = silt_prepare(session, sql, strlen(sql));
    if (!statement) return adbc_fail_for_memory(failure);
    const SiltStatus status = silt_query(statement, out);
    silt_finalize(statement);
    return adbc_check(session, status, failure);
}

Code sql_run(Sql *sql, SiltSession *session, Stream *out, Failure *failure)
{
    const bool has_failed = ferror(sql->file);
    const Code code = fclose(sql->file) != 0 || has_failed
                          ? adbc_fail_for_memory(failure)
                          : adbc_run(session, sql->text, out, failure);
    free(sql->text);
    return code;
}

Code adbc_take_schema(Stream *stream, struct ArrowSchema *out, Failure *failure)
{
    const int result = stream->get_schema(stream, out);
    stream->release(stream);
    return result == 0 ? CODE_OK : adbc_fail_for_memory(failure);
}

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
} Single;

static int give_schema(Stream *stream, struct ArrowSchema *out)
{
    Single *single = stream->private_data;
    *out = single->schema;
    single->schema.release = NULL;
    return out->release ? 0 : EINVAL;
}

static int give_array(Stream *stream, struct ArrowArray *out)
{
    Single *single = stream->private_data;
    *out = single->array;
    single->array.release = NULL;
    return 0;
}

static const char *give_error(Stream *stream)
{
    return "this stream gives its schema only once";
}

static void release_parts(Single *single)
{
    if (single->schema.release) single->schema.release(&single->schema);
    if (single->array.release) single->array.release(&single->array);
}

static void release_single(Stream *stream)
{
    release_parts(stream->private_data);
    free(stream->private_data);
    stream->release = NULL;
}

Code adbc_stream_of(struct ArrowSchema *schema, struct ArrowArray *array, Stream *out,
                    Failure *failure)
{
    Single parts = {*schema, *array};
    schema->release = NULL;
    array->release = NULL;
    Single *single = malloc(sizeof *single);
    if (!single) {
        release_parts(&parts);
        return adbc_fail_for_memory(failure);
    }
    *single = parts;
    *out = (Stream){give_schema, give_array, give_error, release_single, single};
    return CODE_OK;
}
