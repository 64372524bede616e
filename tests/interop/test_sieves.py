"""Joins by rank, sieves in scans and deferred groups, against DuckDB."""

import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warehouse import Warehouse

FILTERED = "(SELECT * FROM t WHERE id % 7 = 0) r"
QUERIES = [
    *(
        f"SELECT count(*), sum(l.id), sum(r.id) FROM t l {kind} JOIN {FILTERED} ON {condition}"
        for kind in ["INNER", "RIGHT", "FULL"]
        for condition in [
            "l.near = r.near",
            "l.low = r.low",
            "l.high = r.high",
            "l.far = r.far",
            "l.near = r.near AND l.high = r.high",
            "l.near IS NOT DISTINCT FROM r.near",
            "l.far = r.near",
        ]
    ),
    f"""SELECT count(*), sum(n) FROM (SELECT near, count(*) AS n FROM t GROUP BY near) l
        JOIN {FILTERED} ON l.near = r.near AND r.id < 50""",
    f"""SELECT count(*), sum(n) FROM (SELECT near, count(*) AS n FROM t GROUP BY near) l
        JOIN {FILTERED} ON l.n = r.id AND r.id < 50""",
    f"""SELECT count(*), sum(a.id) FROM t a LEFT JOIN t b ON a.id = b.near
        JOIN {FILTERED} ON b.low IS NOT DISTINCT FROM r.low AND r.id < 99""",
    *(
        f"SELECT id FROM t ORDER BY {key} {order} NULLS {nulls}, id LIMIT 70"
        for key in ["near", "far", "amount", "word"]
        for order in ["ASC", "DESC"]
        for nulls in ["FIRST", "LAST"]
    ),
    """SELECT word, near, count(*), sum(id), count(DISTINCT low), sum(id) FILTER (WHERE low < 0)
        FROM t GROUP BY word, near ORDER BY min(id)""",
]


@pytest.fixture(scope="module")
def rows():
    dice = random.Random(8)

    def column(make, kind):
        return pa.array([make() if dice.random() > 0.05 else None for _ in range(900)], kind)

    return pa.table(
        {
            "id": range(900),
            "near": column(lambda: dice.randrange(-200, 200), pa.int32()),
            "low": column(lambda: -(2**31) + dice.randrange(300), pa.int32()),
            "high": column(lambda: 2**63 - 1 - dice.randrange(9), pa.int64()),
            "far": column(
                lambda: dice.randrange(-9, 9) + dice.randrange(-2, 2) * 2**32, pa.int64()
            ),
            "amount": column(lambda: dice.choice([dice.random(), 0.0, float("nan")]), pa.float64()),
            "word": column(lambda: f"a word that is long {dice.randrange(40)}", pa.string()),
        }
    )


def test_answers_are_duckdb_s(tmp_path, preamble, rows):
    silt = Warehouse(tmp_path)
    pq.write_table(rows, tmp_path / "t.parquet")
    silt.run(f"CREATE TABLE t AS SELECT * FROM parquet.`{tmp_path}/t.parquet`")
    judge = duckdb.connect()
    judge.from_arrow(rows).create("t")
    for query in QUERIES:
        assert silt.rows(preamble + query) == judge.sql(query).fetchall(), query


@pytest.mark.parametrize("limit", ["1GB", "16MB"])
def test_deferred_rows_keep_their_order(tmp_path, limit):
    process = Warehouse(tmp_path).attempt(
        """SET silt.batchRows = 16;
        SELECT count_if(a = key AND z = key + 40000) AS n FROM (
            SELECT id % 20000 AS key, first(id) AS a, last(id) AS z
            FROM range(60000) GROUP BY 1)""",
        *("--threads", "1", "--memory-limit", limit, "--format", "csv"),
    )
    assert process.stdout.split()[-1:] == ["20000"], process.stderr
