"""CACHE TABLE changes what is read, and never an answer."""

import pytest
from warehouse import Warehouse

HITS = "SELECT cache_hit_bytes > 0 FROM last_query_metrics()"
SUM = "SELECT sum(id) FROM t"


@pytest.fixture
def warehouse(tmp_path):
    warehouse = Warehouse(tmp_path)
    warehouse.run(
        """CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true,
            delta.columnMapping.mode = 'name', delta.enableRowTracking = true,
            delta.enableTypeWidening = true)
        AS SELECT int(id) AS id,
            if(id BETWEEN 2100 AND 2200, NULL, 'a long label ' || id % 7) label,
            named_struct('a', id, 'b', array(string(id), NULL)) AS s, map(id, id / 2) AS m
        FROM range(5000)"""
    )
    return warehouse


@pytest.mark.parametrize(
    ("statements", "hits"),
    [
        (SUM, False),
        ("CACHE TABLE t", True),
        ("CACHE LAZY TABLE t", False),
        (f"CACHE LAZY TABLE t; {SUM}", True),
        ("CACHE TABLE t; INSERT INTO t (id) VALUES (1)", True),
        (f"CACHE TABLE t; UNCACHE TABLE default.T; {SUM}", False),
        (f"CACHE TABLE t; CLEAR CACHE; {SUM}", False),
        ("CACHE TABLE v AS SELECT id FROM t", True),
        ("CACHE TABLE v SELECT id FROM t; UNCACHE TABLE v; SELECT * FROM v LIMIT 1", False),
        ("CACHE TABLE t; CACHE TABLE v AS SELECT id FROM t; UNCACHE TABLE v", True),
        ("UNCACHE TABLE t; UNCACHE TABLE IF EXISTS absent; CLEAR CACHE", False),
    ],
)
def test_hits(warehouse, statements, hits):
    assert warehouse.rows(f"{statements}; {SUM}; {HITS}") == [(hits,)]


def test_rows_come_back_as_they_were_written(warehouse, preamble):
    query = "SELECT id, label, s, s.b, m FROM t WHERE id % 3 = 0 ORDER BY id"
    expected = [
        (
            i,
            None if 2100 <= i <= 2200 else f"a long label {i % 7}",
            {"a": i, "b": [str(i), None]},
            [str(i), None],
            [(i, i / 2)],
        )
        for i in range(0, 5000, 3)
    ]
    assert warehouse.rows(f"{preamble} CACHE TABLE t; {query}") == expected


@pytest.mark.parametrize(
    ("change", "total"),
    [
        ("DELETE FROM t WHERE id >= 10", 45),
        ("UPDATE t SET id = 1", 5000),
        ("DROP TABLE t; CREATE TABLE t AS SELECT 7 AS id", 7),
        ("CREATE OR REPLACE TABLE t AS SELECT 8 AS id", 8),
        ("ALTER TABLE t DROP COLUMN id; ALTER TABLE t ADD COLUMN id INT", None),
        ("ALTER TABLE t ALTER COLUMN id TYPE BIGINT", sum(range(5000))),
        ("BEGIN; DELETE FROM t WHERE id > 2; COMMIT", 3),
    ],
)
def test_is_never_stale(warehouse, change, total):
    assert warehouse.rows(f"CACHE TABLE t; {change}; {SUM}") == [(total,)]


def test_errors(warehouse):
    assert warehouse.error("CACHE TABLE absent") == "TABLE_OR_VIEW_NOT_FOUND"
    assert warehouse.error("UNCACHE TABLE absent") == "TABLE_OR_VIEW_NOT_FOUND"
    assert warehouse.error("CACHE TABLE v AS SELECT 1;" * 2) == "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"
    assert warehouse.error("CACHE TABLE t OPTIONS ('storageLevel' 'NONE')") == "UNSUPPORTED_FEATURE"


def test_stays_within_its_share_and_gives_way(tmp_path):
    warehouse = Warehouse(tmp_path)
    warehouse.run("CREATE TABLE t AS SELECT id FROM range(2000000)")
    limit = 32 << 20
    cached = f"SET silt.threads = 1; SET silt.memoryLimit = {limit}; CACHE TABLE t;"
    hit_bytes = "SELECT cache_hit_bytes FROM last_query_metrics()"
    [(held,)] = warehouse.rows(f"{cached} {SUM}; {SUM}; {hit_bytes}")
    assert limit // 8 < held <= limit // 4
    # The string is held twice.
    large = f"SELECT length(repeat('x', {limit // 2 - held // 3} + int(id))) FROM range(1)"
    [(left,)] = warehouse.rows(f"{cached} {large}; {SUM}; {hit_bytes}")
    assert left < held
    assert warehouse.rows(f"{cached} {large}; {SUM}") == [(sum(range(2000000)),)]
