"""Random queries and random changes, with DuckDB running the same SQL on the same rows."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from expressions import Dice
from warehouse import Warehouse

SIZES = {"large": 200_000, "medium": 3_000, "small": 40}
KEYS = 3_000
QUERY_COUNT = 70
CHANGE_COUNT = 8
COLUMNS = ["id", "k", "n", "f", "d", "day", "s", "p"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]


def random_rows(seed, count):
    """Unique rising ids, and NULLs in every other column. Sums of `f` are exact in any order."""
    generator = np.random.default_rng(seed)

    def draw(limit):
        return generator.integers(0, limit, count)

    def with_nulls(values):
        return pa.array(values, mask=draw(20) == 0)

    # Only the large table has a very common key, so that joins stay about as large as it.
    keys = np.where(draw(4) == 0, 7, draw(KEYS)) if count > KEYS else draw(count)
    words = np.array([f"{'a prefix past twelve bytes ' * (i % 2)}é{i}" for i in range(KEYS)])
    columns = [
        np.arange(count),
        with_nulls(keys),
        with_nulls((draw(41) - 20).astype("int32")),
        with_nulls((draw(8000) - 4000) / 4),
        with_nulls(draw(4000) / 4).cast(pa.decimal128(9, 2)),
        with_nulls((19_700 + draw(100)).astype("int32")).cast(pa.date32()),
        pa.array(words).take(with_nulls(draw(min(count, KEYS)))),
        with_nulls(np.where(draw(8) == 0, draw(3), 0).astype("int32")),
    ]
    return pa.table(columns, names=COLUMNS)


class Writer(Dice):
    """Writes SQL that means the same to Spark and to DuckDB, with joins that stay small."""

    def table(self):
        return self.pick(*SIZES)

    def test(self, t):
        compare = self.pick(*COMPARISONS)
        start = self.number(0, 10 ** self.number(1, 5))
        return self.pick(
            f"{t}.id BETWEEN {start} AND {start + 10 ** self.number(1, 5)}",
            f"{t}.k {compare} {self.pick(7, self.number(0, KEYS))}",
            f"{t}.n {compare} {self.number(-21, 21)}",
            f"{t}.n * 20 {compare} {t}.f",
            f"{t}.n IN ({self.number(-9, 9)}, {self.number(-9, 9)}, {self.pick(0, 'NULL')})",
            f"{t}.d {compare} {self.number(0, 999)}.25",
            f"{t}.day {compare} DATE '2024-01-{self.number(10, 31)}'",
            f"{t}.s {compare} 'é{self.number(0, 99)}'",
            f"{t}.s LIKE '{self.pick('a pre%', '%1_', '%é2%')}'",
            f"{t}.p {compare} {self.number(0, 2)}",
            f"{t}.{self.pick(*COLUMNS[1:])} IS {self.pick('', 'NOT ')}NULL",
            f"coalesce({t}.k, {t}.id) % {self.number(2, 9)} = 1",
        )

    def condition(self, *tables, depth=2):
        if depth == 0 or self.number(0, 2) == 0:
            return self.test(self.pick(*tables))
        left, right = (self.condition(*tables, depth=depth - 1) for _ in range(2))
        return f"{self.pick('', '', 'NOT ')}({left} {self.pick('AND', 'OR')} {right})"

    def rows(self, table, columns="*"):
        return f"(SELECT {columns} FROM {table} x WHERE {self.condition('x')})"

    def input(self, table):
        return self.pick(table, table, self.rows(table))

    def filter_query(self):
        columns = ["id", "s", "n + k", "d * n", "CASE WHEN n > 0 THEN f ELSE -f END", "day"]
        return self.rows(self.table(), ", ".join(self.some(columns)))

    def join_query(self):
        left, right = self.random.sample([self.table(), self.pick("medium", "small")], 2)
        keys = ["a.k = b.k", "a.s = b.s", "a.id = b.k", "a.k = b.k AND a.p = b.p", "a.k = b.n + 20"]
        if "large" in (left, right):
            keys.pop()
        else:
            keys.append("a.k IS NOT DISTINCT FROM b.k")
        if left == right == "small":
            keys += ["a.n < b.n", "(a.k = b.k OR a.n = b.n)"]
        on = self.pick(*keys) + self.pick("", " AND a.f < b.f", f" AND {self.condition('a', 'b')}")
        kind = self.pick("INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
        source = f"{self.input(left)} a {kind} JOIN {self.input(right)} b ON {on}"
        visible = ["a"] if kind in ("SEMI", "ANTI") else ["a", "b"]
        if self.number(0, 1):
            third = self.pick("INNER", "LEFT", "RIGHT", "FULL")
            source += f" {third} JOIN {self.input('medium')} c ON {self.pick(*visible)}.k = c.id"
            visible.append("c")
        columns = ", ".join(f"{t}.id, {t}.{self.pick(*COLUMNS[1:])}" for t in visible)
        return f"SELECT {columns} FROM {source} WHERE {self.pick('true', self.condition(*visible))}"

    def group_query(self):
        keys = self.some(["k", "n", "s", "day", "p", "d", "id % 50000"], 2) * self.pick(0, 1, 1, 1)
        calls = ["count(*)", "count(s)", "sum(n)", "sum(d)", "sum(f)", "min(s)", "max(day)"]
        calls += ["avg(f)", "count(DISTINCT k)", "sum(DISTINCT n)", "count(DISTINCT s)"]
        chosen = [
            call + self.pick("", "", f" FILTER (WHERE {self.test('a')})")
            for call in self.some(calls, 4)
        ]
        grouping = f"GROUP BY {', '.join(keys)}" if keys else ""
        having = self.pick("", "HAVING count(*) > 1", "HAVING min(n) < 0")
        source = self.input(self.table())
        return f"SELECT {', '.join(keys + chosen)} FROM {source} a {grouping} {having}"

    def set_query(self):
        columns = ", ".join(self.some(COLUMNS[1:], 2))
        operator = self.pick("UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")
        return f"{self.rows(self.table(), columns)} {operator} {self.rows(self.table(), columns)}"

    def subquery_query(self):
        column, inner, negation = self.pick("k", "s", "d"), self.table(), self.pick("", "NOT")
        known = f"(SELECT * FROM {inner} WHERE {column} IS NOT NULL)"
        test = self.pick(
            f"{column} {negation} IN {self.rows(inner, column)}",
            f"{column} {negation} IN {self.rows(known, column)}",
            f"{negation} EXISTS {self.rows(inner)}",
            f"{column} < {self.rows(inner, f'max({column})')}",
        )
        return self.pick(
            f"SELECT id FROM {self.table()} a WHERE {test}",
            f"SELECT id FROM {self.table()} a WHERE {test} OR {self.test('a')}",
            f"SELECT id, {test} FROM {self.table()} a",
        )

    def order_query(self):
        keys = [
            f"{column} {self.pick('ASC', 'DESC')} NULLS {self.pick('FIRST', 'LAST')}"
            for column in self.some(COLUMNS[1:])
        ]
        limit = self.pick("", f"LIMIT {10 ** self.number(0, 4)} OFFSET {self.pick(0, 5, 2500)}")
        source = self.input(self.table())
        return f"SELECT id, s FROM {source} a ORDER BY {', '.join(keys)}, id {limit}"

    def query(self, index):
        kinds = [self.filter_query, self.group_query, self.set_query, self.subquery_query]
        kinds += [self.order_query, self.join_query, self.join_query]
        return kinds[index % len(kinds)]()

    def assignments(self, source):
        choices = [f"n = {source}.n + 1", f"s = {source}.s || '+'", f"f = -{source}.f", "d = NULL"]
        return ", ".join(self.some([*choices, f"p = {source}.n % 2"], 2))

    def merge(self, new_rows):
        # The ids of the source are unique, and about half of them are in the table.
        step = self.pick(1, 7, 130)
        ids = f"{SIZES['large']} + (id - {SIZES['medium'] // 2}) * {step}"
        actions = {
            "MATCHED": (["t", "u"], ["DELETE", f"UPDATE SET {self.assignments('u')}"]),
            "NOT MATCHED": (["u"], [f"INSERT (id, k, s, p) VALUES ({new_rows}, u.k, u.s, u.p)"]),
            "NOT MATCHED BY SOURCE": (["t"], [f"UPDATE SET {self.assignments('t')}", "DELETE"]),
        }
        chosen = self.some(list(actions))
        clauses = []
        for case, (tables, choices) in actions.items():
            for action in self.some(choices, len(choices)) if case in chosen else []:
                rare = " AND t.id % 5 = 0" if case.endswith("SOURCE") else ""
                clauses.append(f"WHEN {case} AND {self.condition(*tables)}{rare} THEN {action}")
        source = f"(SELECT {ids} AS id, {', '.join(COLUMNS[1:])} FROM medium)"
        on = "t.id = u.id" + self.pick("", "", f" AND {self.test('t')}")
        return f"MERGE INTO t USING {source} u ON {on} {' '.join(clauses)}"

    def change(self, index):
        offset = (index + 1) * 1_000_000
        start = self.number(0, SIZES["large"])
        # A narrow range leaves most row groups as they are.
        narrow = f"t.id BETWEEN {start} AND {start + 5000}"
        where = f"{self.condition('t')} AND {self.pick(narrow, 't.id % 3 = 0')}"
        copied = self.rows("medium", f"id + {offset}, {', '.join(COLUMNS[1:])}")
        changes = [
            f"UPDATE t SET {self.assignments('t')} WHERE {where}",
            self.merge(f"u.id + {offset}"),
            f"DELETE FROM t WHERE {where}",
            self.pick(f"INSERT INTO t {copied}", self.merge(f"u.id + {offset}")),
        ]
        return changes[index % len(changes)]


def in_order(sql, table):
    table = table.rename_columns([str(index) for index in range(table.num_columns)])
    if "ORDER BY" in sql:
        return table
    return table.sort_by([(name, "ascending") for name in table.column_names])


def assert_same(sql, actual, expected):
    actual = in_order(sql, actual).cast(expected.schema)
    if not actual.equals(expected):
        assert actual.num_rows == expected.num_rows, sql
        for ours, theirs in zip(actual.to_pylist(), expected.to_pylist(), strict=True):
            assert ours == theirs, sql


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for seed, (name, count) in enumerate(SIZES.items()):
        pq.write_table(random_rows(seed, count), folder / f"{name}.parquet")
    return folder


@pytest.fixture(scope="module")
def duck(inputs):
    with duckdb.connect() as connection:
        for name in SIZES:
            connection.read_parquet(str(inputs / f"{name}.parquet")).create(name)
        yield connection


def load(silt, inputs, name, source, layout=""):
    silt.run(f"CREATE TABLE {name} {layout} AS SELECT * FROM parquet.`{inputs}/{source}.parquet`")


@pytest.fixture(scope="module")
def loaded(inputs, tmp_path_factory):
    silt = Warehouse(tmp_path_factory.mktemp("queries"))
    for name in SIZES:
        load(silt, inputs, name, name, "" if name == "small" else "PARTITIONED BY (p)")
    return silt


@pytest.fixture(scope="module")
def answers(duck):
    queries = [Writer(seed).query(seed) for seed in range(QUERY_COUNT)]
    return {sql: in_order(sql, duck.sql(sql).to_arrow_table()) for sql in queries}


@pytest.mark.slow
def test_random_queries(loaded, answers, setting, preamble):
    assert sum(answer.num_rows > 0 for answer in answers.values()) > QUERY_COUNT * 2 / 3
    for index, (sql, expected) in enumerate(answers.items()):
        # Under ThreadSanitizer, tiny batches of the large table take seconds for each query.
        if setting == "tiny_batches" and "large" in sql and index >= QUERY_COUNT / 5:
            continue
        assert_same(sql, loaded.table(preamble + sql), expected)


def fingerprint(duck, table):
    return duck.execute(f"SELECT count(*), sum(hash({', '.join(COLUMNS)})) FROM {table}").fetchall()


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (p)"], ids=["plain", "partitioned"])
def test_random_changes(inputs, duck, setting, preamble, layout, tmp_path):
    silt = Warehouse(tmp_path)
    load(silt, inputs, "t", "large", layout)
    load(silt, inputs, "medium", "medium")
    files = (silt / "t").rglob("*.parquet")
    assert max(pq.read_metadata(file).num_row_groups for file in files) > 1
    duck.execute("CREATE OR REPLACE TABLE t AS SELECT * FROM large")

    writer = Writer(setting + layout)
    versions = {0: ("the load", fingerprint(duck, "t"))}
    for index in range(CHANGE_COUNT):
        sql = writer.change(index)
        duck.execute(sql)
        expected = fingerprint(duck, "t")
        [(version,)] = silt.rows(f"{preamble} {sql}; SELECT max(version) FROM (DESCRIBE HISTORY t)")
        # Without a new version, nothing may have changed.
        assert versions.setdefault(version, (sql, expected))[1] == expected, sql
    assert len(versions) > CHANGE_COUNT / 2

    for version, (sql, expected) in versions.items():
        duck.register("actual", silt.table(f"SELECT * FROM t VERSION AS OF {version}"))
        assert fingerprint(duck, "actual") == expected, sql
