/* totals.c: writes a table with bound values, and reads a query's result as Arrow.
 *
 *     cc totals.c $(pkg-config --cflags --libs silt) -o totals && ./totals WAREHOUSE */
#include <inttypes.h>
#include <silt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(const SiltSession *session, SiltStatus status)
{
    if (status == SILT_OK) return;
    fprintf(stderr, "[%s] %s\n", silt_error_class(session), silt_error_message(session));
    exit(EXIT_FAILURE);
}

static SiltStatement *prepare(SiltSession *session, const char *sql)
{
    SiltStatement *statement = silt_prepare(session, sql, strlen(sql));
    if (!statement) exit(EXIT_FAILURE);
    return statement;
}

static void fill_table(SiltSession *session)
{
    const char *create = "CREATE OR REPLACE TABLE sales (city STRING, items INT)";
    check(session, silt_execute(session, create, strlen(create), NULL, NULL));

    const char *const rows[][2] = {{"Oslo", "3"}, {"Lund", "4"}, {"Oslo", "5"}};
    SiltStatement *insert = prepare(session, "INSERT INTO sales VALUES (?, ?)");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        check(session, silt_bind_text(insert, NULL, "string", rows[i][0]));
        check(session, silt_bind_text(insert, NULL, "int", rows[i][1]));
        check(session, silt_query(insert, NULL));
    }
    silt_finalize(insert);
}

/* Neither column has a NULL, and silt's arrays have no offset. */
static void print_rows(const struct ArrowArray *rows)
{
    const int32_t *offsets = rows->children[0]->buffers[1];
    const char *letters = rows->children[0]->buffers[2];
    const int64_t *totals = rows->children[1]->buffers[1];
    for (int64_t row = 0; row < rows->length; row++) {
        printf("%.*s %" PRId64 "\n", offsets[row + 1] - offsets[row], letters + offsets[row],
               totals[row]);
    }
}

static bool print_totals(SiltSession *session)
{
    SiltStatement *query =
        prepare(session, "SELECT city, sum(items) FROM sales GROUP BY city ORDER BY city");
    struct ArrowArrayStream stream;
    check(session, silt_query(query, &stream));
    silt_finalize(query);

    struct ArrowArray rows;
    int failure;
    while ((failure = stream.get_next(&stream, &rows)) == 0 && rows.release) {
        print_rows(&rows);
        rows.release(&rows);
    }
    if (failure) fprintf(stderr, "%s\n", stream.get_last_error(&stream));
    stream.release(&stream);
    return failure == 0;
}

int main(int argument_count, char **arguments)
{
    SiltSession *session = silt_open();
    if (!session) return EXIT_FAILURE;
    if (argument_count > 1) check(session, silt_set(session, "silt.warehouse", arguments[1]));
    fill_table(session);
    const bool is_printed = print_totals(session);
    silt_close(session);
    return is_printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
