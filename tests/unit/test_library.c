/* Prepared statements and Arrow streams, through the public header, so under the sanitizers. */
#include "silt.h"
#include "support/fixture.h"

#include <errno.h>

#define ENDLESS "SELECT id FROM range(1000000000000000)"

#define NESTED                                                                                     \
    "SELECT id, if(id % 3 = 0, NULL, repeat('é', id % 20)) AS text, id % 2 = 0 AS flag, "         \
    "CAST(id AS DECIMAL(12, 2)) AS money, NULL AS nothing, make_interval(0, 1, 0, 2) AS span, "    \
    "if(id % 5 = 0, NULL, map(id, array(named_struct('a', nullif(id % 4, 0))))) AS nested, "       \
    "parse_json(if(id % 7 = 0, NULL, '{\"a\":1}')) AS variant FROM range(5000)"

static SiltSession *open_session(void **state)
{
    const Fixture *fixture = *state;
    SiltSession *session = silt_open();
    assert_int_equal(silt_set(session, "silt.warehouse", fixture->folder), SILT_OK);
    assert_int_equal(silt_set(session, "silt.threads", "3"), SILT_OK);
    return session;
}

static SiltStatement *prepare(SiltSession *session, const char *sql)
{
    return silt_prepare(session, sql, strlen(sql));
}

static struct ArrowArrayStream run(SiltSession *session, SiltStatement *statement)
{
    struct ArrowArrayStream stream;
    if (silt_query(statement, &stream) != SILT_OK) fail_msg("%s", silt_error_message(session));
    silt_finalize(statement);
    return stream;
}

static struct ArrowArrayStream query(SiltSession *session, const char *sql)
{
    return run(session, prepare(session, sql));
}

/* Of the first column, a BIGINT. Releases the stream. */
static int64_t sum(struct ArrowArrayStream stream)
{
    int64_t total = 0;
    for (struct ArrowArray rows;; rows.release(&rows)) {
        assert_int_equal(stream.get_next(&stream, &rows), 0);
        if (!rows.release) break;
        for (int64_t row = 0; row < rows.length; row++) {
            total += ((const int64_t *)rows.children[0]->buffers[1])[row];
        }
    }
    stream.release(&stream);
    return total;
}

static void rows_come_back_as_they_left(void **state)
{
    SiltSession *session = open_session(state);
    struct ArrowArrayStream rows = query(session, NESTED);
    assert_int_equal(silt_register(session, "back", &rows, true), SILT_OK);
    assert_null(rows.release);
    assert_int_equal(sum(query(session, "SELECT count(*) FROM (SELECT string(struct(*)) FROM back "
                                        "INTERSECT SELECT string(struct(*)) FROM (" NESTED "))")),
                     5000);
    silt_close(session);
}

static void a_stream_feeds_another_session(void **state)
{
    SiltSession *reader = open_session(state), *writer = open_session(state);
    struct ArrowArrayStream rows = query(reader, "SELECT id FROM range(3000000)");
    assert_int_equal(silt_register(writer, "rows", &rows, false), SILT_OK);
    assert_int_equal(sum(query(writer, "SELECT sum(id) FROM rows")), 3000000L * 2999999 / 2);
    silt_close(reader);
    silt_close(writer);
}

static void arrays_outlive_all_else(void **state)
{
    SiltSession *session = open_session(state);
    struct ArrowArrayStream stream = query(session, "SELECT 7L, 8L");
    silt_close(session);
    struct ArrowArray rows;
    assert_int_equal(stream.get_next(&stream, &rows), 0);
    stream.release(&stream);
    struct ArrowArray moved = *rows.children[1];
    rows.children[1]->release = NULL;
    rows.release(&rows);
    assert_int_equal(*(const int64_t *)moved.buffers[1], 8);
    moved.release(&moved);
}

static void a_stream_that_is_left_stops_its_statement(void **state)
{
    SiltSession *session = open_session(state);
    struct ArrowArrayStream released = query(session, ENDLESS);
    released.release(&released);
    struct ArrowArrayStream unread = query(session, ENDLESS);
    silt_close(session);
    struct ArrowArray rows;
    assert_int_equal(unread.get_next(&unread, &rows), EIO);
    assert_non_null(strstr(unread.get_last_error(&unread), "[RESULT_SUPERSEDED]"));
    unread.release(&unread);
}

static bool give_up(void *context, double progress)
{
    return false;
}

static void the_waiting_thread_can_cancel(void **state)
{
    SiltSession *session = open_session(state);
    silt_on_wait(session, give_up, NULL);
    SiltStatement *statement = prepare(session, ENDLESS);
    assert_int_equal(silt_query(statement, NULL), SILT_ERROR);
    assert_string_equal(silt_error_class(session), "OPERATION_CANCELED");
    silt_close(session);
    silt_finalize(statement);
}

static void values_serve_one_run(void **state)
{
    SiltSession *session = open_session(state);
    SiltStatement *statement = prepare(session, "SELECT day(:day) + coalesce(:more, 100)");
    assert_int_equal(silt_bind_text(statement, "more", "bigint", NULL), SILT_OK);
    assert_int_equal(silt_bind_text(statement, "day", "date", "soon"), SILT_ERROR);
    assert_string_equal(silt_error_class(session), "CAST_INVALID_INPUT");
    assert_int_equal(silt_bind_text(statement, "day", "date", "2024-02-29"), SILT_OK);
    assert_int_equal(silt_query(statement, NULL), SILT_ERROR);
    assert_string_equal(silt_error_class(session), "UNBOUND_SQL_PARAMETER");
    assert_int_equal(silt_bind_text(statement, "day", "date", "2024-02-29"), SILT_OK);
    assert_int_equal(silt_bind_text(statement, "more", "bigint", NULL), SILT_OK);
    assert_int_equal(sum(run(session, statement)), 129);
    silt_close(session);
}

static void a_stream_of_values_runs_a_statement_for_each(void **state)
{
    static const char *const statements[] = {
        "INSERT INTO t VALUES (?)", "INSERT INTO t VALUES (? + 10)", "SELECT ? * 2 FROM t"};
    const char *create = "CREATE TABLE t (id BIGINT)";
    SiltSession *session = open_session(state);
    assert_int_equal(silt_execute(session, create, strlen(create), NULL, NULL), SILT_OK);
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        SiltStatement *statement = prepare(session, statements[i]);
        struct ArrowArrayStream values = query(session, "SELECT id FROM range(1, 4)");
        assert_int_equal(silt_bind_stream(statement, &values), SILT_OK);
        total = sum(run(session, statement));
        assert_int_equal(silt_changed_rows(session), i < 2 ? 3 : -1);
    }
    assert_int_equal(total, 6 * 2 * (1 + 2 + 3));
    assert_int_equal(sum(query(session, "TABLE t")), 1 + 2 + 3 + 11 + 12 + 13);
    silt_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(rows_come_back_as_they_left),
        FIXTURE_TEST(a_stream_feeds_another_session),
        FIXTURE_TEST(arrays_outlive_all_else),
        FIXTURE_TEST(a_stream_that_is_left_stops_its_statement),
        FIXTURE_TEST(the_waiting_thread_can_cancel),
        FIXTURE_TEST(values_serve_one_run),
        FIXTURE_TEST(a_stream_of_values_runs_a_statement_for_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
