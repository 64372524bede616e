"""Eight writers of one table, with nothing but conditional puts between them."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pytest
from deltalake.exceptions import CommitFailedError

ROUNDS = 5
COUNTER = -1  # The `writer` of the row that the updaters fight over.


def append_by_silt(store, writer):
    store.run("".join(f"INSERT INTO t VALUES ({writer}, {step});" for step in range(ROUNDS)))


def append_by_delta_rs(store, writer):
    done = 0
    while done < ROUNDS:
        # It takes an update for a conflict even with an append.
        with suppress(CommitFailedError):
            store.delta_write("t", pa.table({"writer": [writer], "step": [done]}), mode="append")
            done += 1


def count_by_silt(store, writer):
    done = 0
    while done < ROUNDS:
        process = store.attempt(f"UPDATE t SET step = step + 1 WHERE writer = {COUNTER}")
        assert process.returncode == 0 or re.search(r"\[DELTA_CONCURRENT_", process.stderr)
        done += process.returncode == 0


@pytest.mark.parametrize("kind", ["s3", "azure"])
def test_eight_writers_lose_and_double_nothing(kind, request):
    store = request.getfixturevalue(kind)
    store.run(f"CREATE TABLE t AS SELECT {COUNTER}L AS writer, 0L AS step")
    works = [append_by_silt] * 4 + [append_by_delta_rs] * 2 + [count_by_silt] * 2
    with ThreadPoolExecutor(len(works)) as pool:
        list(pool.map(lambda work, writer: work(store, writer), works, range(len(works))))

    appended = [(writer, step) for writer in range(6) for step in range(ROUNDS)]
    expected = [(COUNTER, 2 * ROUNDS), *appended]
    assert store.rows("SELECT * FROM t ORDER BY ALL") == expected
    assert store.delta_rows("t") == expected
    assert store.delta_table("t").version() == len(works) * ROUNDS


def test_one_of_eight_creates_a_name(store):
    processes = [store.start(f"CREATE TABLE t AS SELECT {writer} AS writer") for writer in range(8)]
    errors = [process.communicate(timeout=120)[1] for process in processes]
    winners = [(writer,) for writer, process in enumerate(processes) if process.returncode == 0]
    assert len(winners) == 1, errors
    assert store.rows("SELECT * FROM t") == winners
