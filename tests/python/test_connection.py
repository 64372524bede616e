"""Results, errors, threads, signals and forks."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow.compute as pc
import pytest
import silt

ENDLESS = "SELECT max(hash(id)) FROM range(1000000000000000)"
MANY = "SELECT id, string(id) AS text FROM range(3000000)"


def is_counting(result, count):
    ids = result.to_arrow()["id"].combine_chunks()
    return len(ids) == count and ids[0].as_py() == 0 and pc.all(pc.equal(pc.pairwise_diff(ids), 1))


def test_rows_keep_their_order_on_many_threads(house):
    assert is_counting(silt.connect(house, settings={"silt.threads": 7}).sql(MANY), 3_000_000)


def test_a_result_streams(connection):
    with connection.sql("SELECT id FROM range(1000000000000000)") as result:
        assert next(iter(result)) == (0,)
    assert list(connection.sql("SELECT 1")) == [(1,)]


def test_an_unread_result_outlasts_the_next_statement(connection):
    first = connection.sql(MANY)
    assert connection.write("t", connection.sql(MANY)) == 3_000_000
    assert is_counting(first, 3_000_000)


def test_too_large_a_result_fails_rather_than_ends(house):
    connection = silt.connect(house, settings={"silt.memoryLimit": "100MB"})
    first = connection.sql("SELECT id FROM range(100000000)")
    assert list(connection.sql("SELECT 1")) == [(1,)]
    with pytest.raises(silt.InterfaceError, match="RESULT_SUPERSEDED"):
        first.to_arrow()


def test_a_result_outlasts_its_connection(house):
    with silt.connect(house) as connection:
        small = connection.sql("SELECT 1")
    assert list(small) == [(1,)]
    assert is_counting(silt.connect(house).sql(MANY), 3_000_000)
    with pytest.raises(silt.InterfaceError, match="CONNECTION_CLOSED"):
        connection.sql("SELECT 1")


def test_streamed_rows_are_not_given_again_as_none(connection):
    result = connection.sql("SELECT 1")
    assert list(result) == [(1,)]
    with pytest.raises(silt.InterfaceError, match="RESULT_CONSUMED"):
        result.to_arrow()


def test_a_late_error_has_its_class(connection):
    result = connection.sql("SELECT 1 div (id - 9000000) FROM range(10000000)")
    for _ in range(2):
        with pytest.raises(silt.DataError) as caught:
            result.to_arrow()
        assert caught.value.error_class == "DIVIDE_BY_ZERO"


def test_an_error_points_into_the_script(connection):
    script = "SELECT 'é'; SELECT nothing FROM range(1)"
    with pytest.raises(silt.ProgrammingError) as caught:
        connection.sql(script)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.error_class, error.position) == ("UNRESOLVED_COLUMN", script.index("nothing"))


def test_a_lost_race_is_a_conflict(connection, house):
    connection.sql("CREATE TABLE t AS SELECT 1 AS a; BEGIN; DELETE FROM t WHERE a = 1")
    silt.connect(house).sql("UPDATE t SET a = 2")
    with pytest.raises(silt.ConflictError):
        connection.sql("COMMIT")


def test_leaving_a_result_does_not_end_the_transaction(connection):
    connection.sql("CREATE TABLE t (a INT); BEGIN; INSERT INTO t VALUES (1)")
    connection.sql("SELECT id FROM range(1000000000000000)").close()
    assert list(connection.sql("COMMIT; TABLE t")) == [(1,)]


def test_warnings_are_pythons(connection):
    with pytest.warns(silt.Warning, match="no effect"):
        connection.sql("SET spark.executor.memory = 1g")


def test_another_thread_runs_meanwhile_and_cancels(connection):
    has_begun = threading.Event()
    connection.on_progress(lambda share: has_begun.set())
    thread = threading.Thread(target=lambda: has_begun.wait() and connection.cancel())
    thread.start()
    with pytest.raises(silt.OperationalError, match="OPERATION_CANCELED"):
        connection.sql(ENDLESS)
    thread.join()


def test_ctrl_c_cancels_a_write(house):
    script = f"""
import silt
connection = silt.connect({str(house)!r})
connection.on_progress(lambda share: print("waiting", flush=True))
try:
    connection.sql("CREATE TABLE t AS {ENDLESS.replace(") F", ") AS m F")}")
except KeyboardInterrupt:
    print("tables", list(connection.sql("SHOW TABLES")))"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.read().endswith("tables []\n")


@pytest.mark.slow
def test_threads_share_a_connection(connection):
    def work(number):
        connection.write("t", {"a": [number]})
        return pc.sum(connection.sql("SELECT id FROM range(?)", [number * 100_000]).to_arrow()[0])

    connection.sql("CREATE TABLE t (a BIGINT)")
    with ThreadPoolExecutor(8) as pool:
        sums = [total.as_py() for total in pool.map(work, range(1, 33))]
    assert sums == [sum(range(number * 100_000)) for number in range(1, 33)]
    assert sorted(connection.sql("TABLE t")) == [(number,) for number in range(1, 33)]


def succeeds_in_child(work):
    if (child := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    for _ in range(3000):
        if (ended := os.waitpid(child, os.WNOHANG))[0]:
            return ended[1] == 0
        time.sleep(0.01)
    os.kill(child, signal.SIGKILL)
    return False


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_goes_on_with_the_connection(connection):
    connection.sql("CREATE TABLE t AS SELECT id FROM range(1000000)")
    unread = connection.sql(MANY)

    def work():
        assert connection.sql("INSERT INTO t TABLE t").changed_rows == 1_000_000
        with pytest.raises(silt.InterfaceError, match="CONNECTION_OF_PARENT"):
            unread.to_arrow()
        unread.close()

    assert succeeds_in_child(work)
    assert is_counting(unread, 3_000_000)
    assert list(connection.sql("SELECT count(*) FROM t")) == [(2_000_000,)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_leaves_its_parents_transaction_alone(connection):
    connection.sql("CREATE TABLE t (a INT); BEGIN; INSERT INTO t VALUES (1)")

    def work():
        with pytest.raises(silt.InterfaceError, match="CONNECTION_OF_PARENT"):
            connection.sql("COMMIT")
        connection.close()

    assert succeeds_in_child(work)
    assert list(connection.sql("COMMIT; TABLE t")) == [(1,)]


def test_a_handler_cannot_use_its_connection(connection):
    for misuse in (lambda share: connection.sql("SELECT 1"), lambda share: connection.close()):
        connection.on_progress(misuse)
        with pytest.raises(silt.InterfaceError, match="SESSION_BUSY"):
            connection.sql(ENDLESS)
    assert list(connection.sql("SELECT 1")) == [(1,)]


def test_a_write_that_is_interrupted_before_it_begins_does_not_run(connection):
    connection.sql("CREATE TABLE t (a INT)")
    rare = "SELECT id FROM range(1000000000000000) WHERE id < 6000000 OR xxhash64(id) = 7"
    with connection.sql(rare):
        connection.on_progress(lambda share: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            connection.sql("INSERT INTO t VALUES (1)")
    connection.on_progress(None)
    assert list(connection.sql("TABLE t")) == []


@pytest.mark.parametrize("opening", ["BEGIN", "SET silt.autocommit = false"])
def test_commit_ends_a_transaction_that_sql_began(connection, house, opening):
    connection.sql(f"CREATE TABLE t (a INT); {opening}; INSERT INTO t VALUES (1)")
    connection.commit()
    assert list(silt.connect(house).sql("TABLE t")) == [(1,)]
