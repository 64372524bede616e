"""The shortcuts of joins, groups, windows and top-N sorts, against DuckDB."""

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
    *(
        f"""SELECT count(*), sum(l.id), min(l.low), max(l.near), count(l.far), avg(l.near)
        FROM t l JOIN {FILTERED} ON l.high = r.high AND r.id < 99 {grouping}"""
        for grouping in ["", "AND r.id < 0", "GROUP BY r.word ORDER BY r.word NULLS FIRST"]
    ),
    *(
        f"""SELECT word, high, count(*), sum(id), min(near) FROM t WHERE id < {end}
        GROUP BY {sets} (word, high) ORDER BY 3, 4, 1 NULLS FIRST, 2 NULLS FIRST"""
        for sets in ["ROLLUP", "CUBE"]
        for end in [5, 900]
    ),
    *(
        f"""WITH w AS (SELECT near, low, count(*) AS n FROM t GROUP BY 1, 2){more}
        SELECT count(*), sum(a.near), sum(b.near) FROM w a, {other} b
        WHERE a.near < -190 AND {condition}"""
        for more, other in [("", "w"), (", v AS (FROM w)", "(FROM v UNION ALL FROM v)")]
        for condition in ["b.near > 190", "b.near IS NULL", "b.n > 0"]
    ),
    """SELECT id, rank() OVER (PARTITION BY word, high ORDER BY near NULLS FIRST),
        sum(id) OVER (PARTITION BY word ORDER BY id) FROM t ORDER BY id""",
    *(
        f"SELECT id FROM t WHERE text LIKE '{pattern}' ORDER BY id"
        for pattern in ["%abab%", "%aaaaaaab%", "%ab%b_b%bbb%", "%b_a%", "%bbbba"]
    ),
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
            "text": column(lambda: "".join(dice.choices("aab", k=dice.randrange(60))), pa.string()),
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


@pytest.mark.parametrize("order", ["k DESC, id", "k, id DESC", "k NULLS LAST, id", "id % 7, k, id"])
def test_a_top_n_passes_over_outranked_row_groups(tmp_path, order):
    ids = range(5000)
    rows = pa.table({"id": ids, "k": [None if each == 4321 else each % 50 for each in ids]})
    pq.write_table(rows, tmp_path / "t.parquet", row_group_size=100)
    query = f"SELECT id FROM parquet.`{tmp_path}/t.parquet` ORDER BY {order} LIMIT 3"
    judge = duckdb.connect(config={"default_null_order": "nulls_first_on_asc_last_on_desc"})
    expected = judge.from_arrow(rows).order(order).limit(3).project("id").fetchall()
    silt = Warehouse(tmp_path)
    assert silt.rows(query) == expected
    if order == "k DESC, id":
        metrics = f"SET silt.threads = 1; {query}; SELECT row_groups_read FROM last_query_metrics()"
        assert silt.rows(metrics)[0][0] < 5


def test_a_dictionary_stays_if_it_pays_only_for_the_whole_chunk(tmp_path):
    silt = Warehouse(tmp_path)
    silt.run("CREATE TABLE t AS SELECT int(pmod(xxhash64(id), 20000)) AS k FROM range(131072)")
    [file] = (silt / "t").glob("*.parquet")
    assert file.stat().st_size < 131072 * 3
