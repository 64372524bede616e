"""Queries that do not fit in a small memory limit, against DuckDB."""

import os
import signal
import subprocess
import time
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from warehouse import SILT, Warehouse

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("spilling")]

LIMIT = "SET silt.memoryLimit = 24MB; SET silt.threads = 2;"
ROWS = """SELECT i AS id, CASE WHEN i % 50 > 0 THEN i * 7919 % 200003 END AS k,
    CASE WHEN i % 2 = 0 THEN 0 ELSE i END AS skewed, 'some longer text ' || i * 31 % 250007 AS s,
    [i, NULL, i % 3] AS items FROM range(300000) t(i)"""

SORT = "SELECT id, s, items FROM t ORDER BY k NULLS FIRST, s DESC, id"
QUERIES = {
    "groups": "SELECT s, count(*), sum(k), max(s), min(id) FILTER (WHERE k > 9) FROM t GROUP BY s",
    "nested keys": "SELECT items, max(s) FROM t GROUP BY items",
    "distinct": "SELECT k % 3, count(DISTINCT s), count(DISTINCT id) FROM t GROUP BY 1",
    "window": "SELECT id, s, sum(id) OVER (PARTITION BY k ORDER BY id) FROM t",
    "inner": "SELECT a.id, b.s, b.items FROM t a JOIN t b ON a.k = b.id",
    "full": "SELECT a.id, a.s, b.s FROM t a FULL JOIN t b ON a.k = b.k AND a.id < b.id",
    "anti": "SELECT id FROM t a ANTI JOIN t b ON b.s = a.s AND b.id > a.id",
    "one large key": "SELECT a.s, b.s, b.items FROM t a JOIN t b ON a.id = b.skewed",
    "shared": """WITH c AS (SELECT id, max(s) AS s FROM t GROUP BY id)
        SELECT * FROM c WHERE id % 2 = 0 UNION ALL SELECT * FROM c WHERE id % 3 = 0""",
}
RACED = {"groups", "window", "full"}


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spilling")
    peer = duckdb.connect()
    peer.execute(f"CREATE TABLE t AS {ROWS}")
    pq.write_table(peer.table("t").to_arrow_table(), folder / "t.parquet", row_group_size=20000)
    silt = Warehouse(folder)
    silt.run(f"CREATE VIEW t AS SELECT * FROM parquet.`{folder}/t.parquet`")
    return silt, peer


def run_spilling(silt, query):
    """Gives the path of the result."""
    folder = silt.folder.parent / "rows"
    write = f"INSERT OVERWRITE DIRECTORY '{folder}' USING json {query}"
    assert silt.rows(f"{LIMIT} {write}; SELECT spilled_bytes > 0 FROM last_query_metrics()") == [
        (True,)
    ]
    return next(folder.glob("*.json"))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.threads] * (name in RACED)) for name in QUERIES]
)
def test_a_query_that_spills_gives_the_same_rows(engines, name):
    silt, peer = engines
    query = QUERIES[name]
    expected = peer.sql(query)
    names = [f"c{i}" for i in range(len(expected.columns))]
    path = run_spilling(silt, f"SELECT * FROM ({query}) AS q({', '.join(names)})")
    columns = dict(zip(names, map(str, expected.types), strict=True))
    ours = peer.read_json(str(path), columns=columns)
    digest = "count(*), sum(hash(q::VARCHAR))"
    assert ours.set_alias("q").aggregate(digest).fetchall() == (
        peer.sql(f"SELECT {digest} FROM ({query}) AS q({', '.join(names)})").fetchall()
    )


def test_a_sort_that_spills_is_in_order(engines):
    silt, peer = engines
    ours = peer.read_json(str(run_spilling(silt, SORT)))
    assert ours.to_arrow_table().equals(peer.sql(SORT).to_arrow_table())


def test_a_folder_that_takes_no_spill_is_named(engines, tmp_path):
    silt, _ = engines
    process = silt.attempt(f"{LIMIT} SET silt.spillDirectory = '{tmp_path}/absent'; {SORT}")
    assert "[IO_ERROR]" in process.stderr and f"{tmp_path}/absent" in process.stderr


def test_a_kill_leaves_no_spill_file(tmp_path):
    sql = f"{LIMIT} SELECT id FROM range(100000000000) ORDER BY -id"
    process = subprocess.Popen([SILT, "-c", sql], env={**os.environ, "TMPDIR": str(tmp_path)})

    def has_spilled():
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(
            str(tmp_path) in os.path.realpath(link) and link.stat().st_size for link in links
        )

    try:
        while process.poll() is None and not has_spilled():
            time.sleep(0.01)
    finally:
        process.kill()
    assert process.wait() == -signal.SIGKILL
    assert list(tmp_path.iterdir()) == []
