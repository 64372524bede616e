"""Materialized views after random changes of their table, against DuckDB's answer to their query.

STREAM_ROUNDS sets the number of seeds.
"""

import math
import os
import random
from decimal import Decimal
from functools import partial

import duckdb
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from warehouse import Warehouse

ROUNDS = int(os.environ.get("STREAM_ROUNDS", "2"))
COLUMNS = "id INT, k STRING, p INT, n BIGINT, d DECIMAL(10, 2), x DOUBLE"
INCREMENTAL = [
    "SELECT k, n % 2 AS odd FROM t WHERE p IS NULL OR p < 2",
    "SELECT p, d, x FROM t",
    "SELECT k, p, count(*) AS c, count(n) AS m, sum(n) AS s, avg(n) AS a FROM t GROUP BY k, p",
    "SELECT p, sum(d) AS s, avg(d) AS a, sum(n) FILTER (WHERE k = 'a') AS f FROM t GROUP BY p",
    "SELECT count(*) AS c FROM t WHERE n > 0 GROUP BY k HAVING count(*) > 1",
    "SELECT count(*) AS c, sum(n) AS s, avg(d) AS a FROM t WHERE k = 'b'",
    "WITH c AS (SELECT k, p FROM t) SELECT DISTINCT k, p FROM c ORDER BY k",
    "SELECT e, sum(n) AS s FROM (SELECT n, explode(split(k || '-a', '-')) AS e FROM t) GROUP BY e",
]
# Their method is left open: a sum of doubles, for one, cannot lose a value that is not finite.
EITHER = [
    "SELECT k, sum(x) AS s, avg(x) AS a FROM t GROUP BY k",
    "SELECT k, p, count(*) AS c FROM t GROUP BY ROLLUP (k, p) HAVING count(*) > 0",
]
FULL = [
    "SELECT k, min(n) AS least, max(d) AS most, count(DISTINCT p) AS c FROM t GROUP BY k",
    "SELECT a.id, b.id AS other FROM t a JOIN t b ON a.k = b.k AND a.n = b.n + 1",
    "SELECT id FROM t WHERE n > (SELECT avg(n) FROM t)",
]
QUERIES = INCREMENTAL + EITHER + FULL


class Changes:
    """Each method gives SQL. After those of REDEFINING, a refresh may be in full."""

    PLAIN = ("insert", "insert", "update", "delete", "merge", "optimize", "overwrite", "restore")
    REDEFINING = ("recreate", "repartition", "alter", "vacuum")

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.next_id = 0
        self.properties = self.random.choice(["none", "name"]), self.random.random() < 0.5
        self.restorable = 0

    def rows(self):
        pick = self.random.choice
        rows = []
        for _ in range(self.random.randint(1, 10)):
            self.next_id += 1
            special = pick(["'NaN'", "'Infinity'", "'-Infinity'", "1e18"])
            x = special if self.random.random() < 0.06 else pick(["NULL", "0.25", "-3.5", "8"])
            k, p = pick(["'a'", "'b'", "'c'", "NULL"]), pick([0, 1, 2, "NULL"])
            n, d = pick([-1, 0, 1, 2, 7, "NULL"]), pick(["0.01", "-12.5", "99999999.99", "NULL"])
            rows.append(
                f"({self.next_id}, string({k}), int({p}), bigint({n}), {d}::DECIMAL(10, 2), "
                f"double({x}))"
            )
        return f"SELECT * FROM VALUES {', '.join(rows)} AS v(id, k, p, n, d, x)"

    def condition(self):
        return self.random.choice(["id % 3 = 0", "k = 'a'", "k IS NULL", "p = 1", "n > 0", "true"])

    def create(self, verb):
        mapping, has_vectors = self.properties
        layout = self.random.choice(["", "PARTITIONED BY (p)", "PARTITIONED BY (k)"])
        self.restorable = 0
        return (
            f"{verb} TABLE t ({COLUMNS}) {layout} TBLPROPERTIES (delta.columnMapping.mode = "
            f"'{mapping}', delta.enableDeletionVectors = {has_vectors}); {self.insert()}"
        )

    def insert(self):
        return f"INSERT INTO t BY NAME {self.rows()}"

    def update(self):
        change = self.random.choice(["k = 'b'", "p = NULL, n = n + 1", "d = -d, x = 0.5", "n = n"])
        return f"UPDATE t SET {change} WHERE {self.condition()}"

    def delete(self):
        return f"DELETE FROM t WHERE {self.condition()}"

    def merge(self):
        return (
            f"MERGE INTO t USING ({self.rows()}) s ON t.id = s.id - 6 WHEN MATCHED AND s.p = 0 "
            "THEN DELETE WHEN MATCHED THEN UPDATE SET k = s.k, n = s.n WHEN NOT MATCHED THEN "
            "INSERT (id, k, p, n, d, x) VALUES (s.id, s.k, s.p, s.n, s.d, s.x)"
        )

    def optimize(self):
        return self.random.choice(["OPTIMIZE t", "REORG TABLE t APPLY (PURGE)"])

    def overwrite(self):
        return f"INSERT OVERWRITE t BY NAME {self.rows()}"

    def restore(self):
        if not self.restorable:
            return self.insert()
        return f"RESTORE TABLE t TO VERSION AS OF {self.restorable}"

    def recreate(self):
        return "DROP TABLE t; " + self.create("CREATE")

    def repartition(self):
        return self.create("CREATE OR REPLACE")

    def alter(self):
        self.restorable = 0
        self.next_id += 1
        if self.properties[0] == "name" and self.random.random() < 0.5:
            return "ALTER TABLE t DROP COLUMN n; ALTER TABLE t ADD COLUMN n BIGINT"
        return f"ALTER TABLE t ADD COLUMN extra{self.next_id} INT"

    def vacuum(self):
        self.restorable = 0
        return (
            "SET spark.databricks.delta.retentionDurationCheck.enabled = false; "
            "VACUUM t RETAIN 0 HOURS"
        )


def cells(table):
    """Row after row, in order. Decimals become doubles, as DuckDB's averages of them are."""

    def rank(value):
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return (value is None) + 1, 0
        return 0, value

    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    ordered = sorted(rows, key=lambda row: [rank(value) for value in row])
    return [float(v) if isinstance(v, Decimal) else v for row in ordered for v in row]


def near(table):
    close = partial(pytest.approx, rel=1e-12, abs=1e-6, nan_ok=True)
    return [close(value) if isinstance(value, float) else value for value in cells(table)]


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_view_equals_its_query(tmp_path, seed):
    house, changes, judge = Warehouse(tmp_path), Changes(seed), duckdb.connect()
    judge.sql("CREATE MACRO explode(list) AS unnest(list)")
    views = [f"v{i}" for i in range(len(QUERIES))]
    house.run(
        changes.create("CREATE")
        + "".join(f"; CREATE MATERIALIZED VIEW v{i} AS {query}" for i, query in enumerate(QUERIES))
    )
    for _ in range(6):
        kinds = changes.random.choices(Changes.PLAIN * 2 + Changes.REDEFINING, k=3)
        kinds = kinds[: changes.random.randint(1, 3)]
        script = [getattr(changes, kind)() for kind in kinds]
        for name in [*views, "t"]:
            script += [f"REFRESH MATERIALIZED VIEW {name}"] * (name != "t")
            script += [f"INSERT OVERWRITE DIRECTORY '{tmp_path / name}' USING parquet TABLE {name}"]
        process = house.attempt("; ".join(script), "--format", "csv")
        assert process.returncode == 0, (script, process.stderr)
        reports = (line.split(",") for line in process.stdout.splitlines())
        methods = {report[0]: report[2] for report in reports if report[0] in views}
        judge.register("t", pq.read_table(tmp_path / "t"))
        for name, query in zip(views, QUERIES, strict=True):
            found, wanted = pq.read_table(tmp_path / name), judge.sql(query).to_arrow_table()
            assert cells(found) == near(wanted), (query, script[: len(kinds)])
            if query in FULL:
                assert methods[name] != "incremental"
            elif query in INCREMENTAL and set(kinds) <= set(Changes.PLAIN):
                assert methods[name] != "full", (query, process.stdout)
        if changes.random.random() < 0.5:
            changes.restorable = house.rows("SELECT max(version) FROM (DESCRIBE HISTORY t)")[0][0]
    for name in views[:3]:
        found = DeltaTable(house / name).to_pyarrow_table()
        assert cells(found) == near(pq.read_table(tmp_path / name))
