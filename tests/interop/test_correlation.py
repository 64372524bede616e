"""Correlated EXISTS and IN, over every mix of NULLs, against SQLite."""

import itertools
import sqlite3

import pytest
from warehouse import Warehouse

CELLS = ["NULL", "1", "2", "3"]
OUTER = ", ".join(f"({a}, {b})" for a, b in itertools.product([*CELLS, "4"], CELLS))
INNER = "(1, 1), (1, 1), (1, NULL), (2, 2), (2, 3), (3, NULL), (NULL, 1)"
SETUP = f"""CREATE TABLE t (a INT, b INT); INSERT INTO t VALUES {OUTER};
CREATE TABLE u (x INT, y INT); INSERT INTO u VALUES {INNER};"""

CONDITIONS = [
    "EXISTS (SELECT 1 FROM u WHERE x = a)",
    "EXISTS (SELECT a, y FROM u WHERE x < t.a AND y IS NOT NULL ORDER BY y LIMIT 1)",
    "EXISTS (SELECT count(*) FROM u WHERE x = a OR y = b GROUP BY y)",
    "EXISTS (SELECT 1 WHERE a > b)",
    "EXISTS (SELECT 1 FROM u JOIN u AS v ON u.y = v.x AND v.y = b WHERE u.x = a)",
    "EXISTS (SELECT 1 FROM u LEFT JOIN u AS v ON u.y = v.x WHERE u.x = a AND v.x IS NULL)",
    "EXISTS (SELECT 1 FROM (SELECT y + 1 AS z FROM u WHERE x = a) WHERE z = b)",
    "EXISTS (SELECT 1 FROM u WHERE x = a AND EXISTS (SELECT 1 FROM u AS v WHERE v.x = u.y))",
    "EXISTS (SELECT 1 FROM (SELECT x, count(*) AS n FROM u GROUP BY x) WHERE x = a AND n > b)",
    "b IN (SELECT y FROM u WHERE x = a)",
    "b IN (SELECT DISTINCT y + a FROM u WHERE x <= a)",
    "b IN (SELECT a FROM u)",
    "(a, b) IN (SELECT x, y FROM u WHERE x <> b OR x IS NULL)",
]


@pytest.fixture(scope="module")
def silt(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("correlation"))
    warehouse.run(SETUP)
    return warehouse


def judge(*statements):
    database = sqlite3.connect(":memory:")
    database.executescript(SETUP)
    rows = [database.execute(statement).fetchall() for statement in statements][-1]
    database.close()
    return rows


@pytest.mark.parametrize("optimizer", ["true", "false"])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_queries(silt, condition, optimizer):
    for query in [
        f"SELECT a, b, {condition} AS answer FROM t ORDER BY a, b",
        f"SELECT a, b FROM t WHERE {condition} ORDER BY a, b",
        f"SELECT a, b FROM t WHERE NOT ({condition}) ORDER BY a, b",
        f"SELECT a, b FROM t GROUP BY a, b HAVING {condition} ORDER BY a, b",
    ]:
        assert silt.rows(f"SET silt.optimizer = {optimizer}; {query}") == judge(query), query


def test_changes(tmp_path):
    statements = [
        "UPDATE t SET a = 9 WHERE b NOT IN (SELECT y FROM u WHERE x = t.a)",
        "DELETE FROM t WHERE EXISTS (SELECT 1 FROM t AS o WHERE o.a = t.a AND o.b > t.b)",
        "SELECT * FROM t ORDER BY a, b",
    ]
    assert Warehouse(tmp_path).rows(SETUP + ";".join(statements)) == judge(*statements)
