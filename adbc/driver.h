/* driver.h: what the files of the ADBC driver share. It uses the public header only. */
#ifndef SILT_ADBC_DRIVER_H
#define SILT_ADBC_DRIVER_H

#include "abi.h"

#include <stdio.h>

#define CATALOG "spark_catalog"

#define CHECK(call)                                                                                \
    do {                                                                                           \
        const Code checked = (call);                                                               \
        if (checked != CODE_OK) return checked;                                                    \
    } while (0)

typedef struct {
    SiltSession *session;
    bool is_manual; /* Autocommit is off. */
} Connection;

static inline SiltSession *session_of(const Handle *connection)
{
    return ((const Connection *)connection->state)->session;
}

/* Each file fills in its own calls. */
void add_statement_calls(Driver *driver);
void add_catalog_calls(Driver *driver);
void add_info_calls(Driver *driver);

/* support.c */

/* Gives `code`. `failure` may be NULL. */
__attribute__((format(printf, 3, 4))) Code adbc_fail(Failure *failure, Code code,
                                                     const char *format, ...);
Code adbc_fail_for_memory(Failure *failure);

/* The session's last error, unless `status` is SILT_OK. */
Code adbc_check(SiltSession *session, SiltStatus status, Failure *failure);

/* A statement that is being spelled into `file`. It must stay where it is until it has run. */
typedef struct {
    FILE *file;
    char *text;
    size_t length;
} Sql;

Code sql_begin(Sql *sql, Failure *failure);

/* These quote. A NULL string is NULL, and a NULL part of a name is left out. */
void sql_string(Sql *sql, const char *text);
void sql_table_name(Sql *sql, const char *catalog, const char *database, const char *table);

/* Frees it too. `out` may be NULL. */
Code sql_run(Sql *sql, SiltSession *session, Stream *out, Failure *failure);

Code adbc_run(SiltSession *session, const char *sql, Stream *out, Failure *failure);

/* Releases the stream. */
Code adbc_take_schema(Stream *stream, struct ArrowSchema *out, Failure *failure);

/* A stream of one array. It takes both over, even if it fails, and gives the schema just once. */
Code adbc_stream_of(struct ArrowSchema *schema, struct ArrowArray *array, Stream *out,
                    Failure *failure);

#endif
