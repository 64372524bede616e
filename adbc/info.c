/* info.c: what the driver says of itself.
 *
 * ADBC wants each value in a dense union, which SQL lacks. So a query gives a struct of the union's
 * members and its two buffers, and a stream around that presents it as the union. */
#include "driver.h"

#include <errno.h>
#include <stdlib.h>

enum { MEMBER_COUNT = 6, MEMBER_IDS = MEMBER_COUNT, OFFSETS };

static const char query[] =
    "SELECT code AS info_name, struct(text AS string_value, flag AS bool_value, "
    "number::BIGINT AS int64_value, NULL::INT AS int32_bitmask, "
    "NULL::ARRAY<STRING> AS string_list, NULL::MAP<INT, ARRAY<INT>> AS int32_to_int32_list_map, "
    "CASE WHEN text IS NOT NULL THEN 0Y WHEN flag IS NOT NULL THEN 1Y ELSE 2Y END AS id, "
    "row_number() OVER (ORDER BY code) - 1 AS place) AS info_value FROM VALUES "
    "(0, 'silt', NULL, NULL), (1, '" SILT_VERSION "', NULL, NULL), (3, NULL, true, NULL), "
    "(4, NULL, false, NULL), (100, 'silt', NULL, NULL), (101, '" SILT_VERSION "', NULL, NULL), "
    "(103, NULL, NULL, 1001000) AS facts(code, text, flag, number) WHERE";

static int get_schema(Stream *stream, struct ArrowSchema *out)
{
    Stream *rows = stream->private_data;
    const int result = rows->get_schema(rows, out);
    if (result != 0) return result;
    struct ArrowSchema *name = out->children[0], *value = out->children[1];
    name->format = "I";
    name->flags = 0;
    value->format = "+ud:0,1,2,3,4,5";
    for (; value->n_children > MEMBER_COUNT; value->n_children--) {
        struct ArrowSchema *buffer = value->children[value->n_children - 1];
        buffer->release(buffer);
    }
    return 0;
}

typedef struct {
    struct ArrowArray structs;
    const void *buffers[2];
} Union;

static void release_union(struct ArrowArray *array)
{
    Union *holder = array->private_data;
    holder->structs.release(&holder->structs);
    free(holder);
    array->release = NULL;
}

static int get_next(Stream *stream, struct ArrowArray *out)
{
    Stream *rows = stream->private_data;
    const int result = rows->get_next(rows, out);
    if (result != 0 || !out->release) return result;
    Union *holder = malloc(sizeof *holder);
    if (!holder) {
        out->release(out);
        return ENOMEM;
    }
    struct ArrowArray *value = out->children[1];
    *holder = (Union){
        *value, {value->children[MEMBER_IDS]->buffers[1], value->children[OFFSETS]->buffers[1]}};
    value->n_buffers = 2;
    value->buffers = holder->buffers;
    value->n_children = MEMBER_COUNT;
    value->release = release_union;
    value->private_data = holder;
    return 0;
}

static const char *get_last_error(Stream *stream)
{
    Stream *rows = stream->private_data;
    return rows->get_last_error(rows);
}

static void release_stream(Stream *stream)
{
    Stream *rows = stream->private_data;
    rows->release(rows);
    free(rows);
    stream->release = NULL;
}

static Code get_info(Handle *connection, const uint32_t *codes, size_t count, Stream *out,
                     Failure *failure)
{
    Sql sql;
    CHECK(sql_begin(&sql, failure));
    fprintf(sql.file, "%s %s", query, codes ? "false" : "true");
    for (size_t i = 0; codes && i < count; i++) {
        fprintf(sql.file, " OR code = %u", codes[i]);
    }
    fputs(" ORDER BY code", sql.file);
    CHECK(sql_run(&sql, session_of(connection), out, failure));
    Stream *rows = malloc(sizeof *rows);
    if (!rows) {
        out->release(out);
        return adbc_fail_for_memory(failure);
    }
    *rows = *out;
    *out = (Stream){get_schema, get_next, get_last_error, release_stream, rows};
    return CODE_OK;
}

void add_info_calls(Driver *driver)
{
    driver->connection_get_info = get_info;
}
