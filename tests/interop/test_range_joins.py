"""Joins on inequalities and on skewed keys, against SQLite."""

import random
import sqlite3

import pytest
from warehouse import Warehouse

CONDITIONS = [
    "a.x BETWEEN b.x AND b.y",
    "b.x >= a.x AND b.x < a.y",
    "a.x < b.y AND b.x < a.y",
    "a.x > b.x AND a.y >= b.y AND a.id + b.id <> 50",
    "a.k = b.k AND a.x >= b.x AND b.y > a.x",
    "b.y < a.x",
]
QUERIES = [
    "SELECT count(*), sum(a.id * b.id) FROM a JOIN b ON {}",
    "SELECT count(*), sum(a.id * coalesce(b.id, -1)) FROM a LEFT JOIN b ON {}",
    "SELECT count(*), sum(b.id * coalesce(a.id, -1)) FROM b LEFT JOIN a ON {}",
    "SELECT count(*), sum(coalesce(a.id, -1) * coalesce(b.id, -2)) FROM a FULL JOIN b ON {}",
    "SELECT count(*), sum(id) FROM a WHERE EXISTS (SELECT 1 FROM b WHERE {})",
    "SELECT count(*), sum(id) FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE {})",
    "SELECT count(*), sum(id) FROM b WHERE EXISTS (SELECT 1 FROM a WHERE {})",
    "SELECT count(*), sum(id) FROM b WHERE NOT EXISTS (SELECT 1 FROM a WHERE {})",
    "SELECT count(*), sum(id) FROM a WHERE id < 9 OR EXISTS (SELECT 1 FROM b WHERE {})",
]

# Each keeps the order of the numbers from -50 to 50, so the answers are those for the numbers.
SPELLINGS = {
    "int": "{0}",
    "bigint": "CASE WHEN {0} = -50 THEN -9223372036854775808 "
    "WHEN {0} = 50 THEN 9223372036854775807 ELSE {0} END",
    "double": "CASE WHEN {0} = 50 THEN double('NaN') WHEN {0} = -50 THEN double('-Infinity') "
    "WHEN {0} = 0 AND id % 2 = 0 THEN double('-0.0') ELSE {0} / 7D END",
    "decimal": "CAST({0} * 1e25BD AS DECIMAL(38, 5))",
    "string": "'a long common beginning ' || ({0} + 500)",
    "date": "date_add(DATE '1970-01-01', {0})",
}


def random_rows(generator, count):
    def cell(value):
        return "NULL" if generator.random() < 0.05 else max(-50, min(50, value))

    rows = []
    for number in range(count):
        x = generator.randint(-55, 55)
        y = x + generator.choice([-3, 0, 0, 1, 2, 5, 40])
        rows.append(f"({number}, {cell(generator.randint(0, 1))}, {cell(x)}, {cell(y)})")
    return ", ".join(rows)


@pytest.fixture(scope="module")
def problem():
    generator = random.Random(5)
    tables = {"a": random_rows(generator, 200), "b": random_rows(generator, 120)}
    queries = [query.format(condition) for query in QUERIES for condition in CONDITIONS]
    sql = " UNION ALL ".join(f"SELECT {i}, * FROM ({query})" for i, query in enumerate(queries))
    database = sqlite3.connect(":memory:")
    for name, rows in tables.items():
        database.executescript(
            f"CREATE TABLE {name} (id, k, x, y); INSERT INTO {name} VALUES {rows}"
        )
    expected = sorted(database.execute(sql))
    database.close()
    return tables, sql, expected


def check(warehouse, problem, spelling, preamble=""):
    tables, sql, expected = problem
    x, y = spelling.format("x"), spelling.format("y")
    for name, rows in tables.items():
        warehouse.run(
            f"CREATE TABLE {name} AS SELECT id, k, {x} AS x, {y} AS y "
            f"FROM VALUES {rows} AS t(id, k, x, y)"
        )
    named = f"SELECT * FROM ({sql}) AS answers(number, row_count, total)"
    assert sorted(warehouse.rows(preamble + named)) == expected


@pytest.mark.parametrize("kind", SPELLINGS)
def test_every_kind_of_join_on_every_kind_of_value(tmp_path, problem, kind):
    check(Warehouse(tmp_path), problem, SPELLINGS[kind])


def test_under_every_setting(tmp_path, problem, preamble):
    check(Warehouse(tmp_path), problem, SPELLINGS["int"], preamble)


@pytest.mark.parametrize("guarded", ["a", "b"])
def test_a_guard_still_keeps_a_bound_from_failing(tmp_path, guarded):
    other = "b" if guarded == "a" else "a"
    sql = (
        "SELECT count(a.id + b.id) FROM range(100) a FULL JOIN range(60) b "
        f"ON {guarded}.id <> 0 AND {other}.id < 100 DIV {guarded}.id"
    )
    pairs = [(a, b) if guarded == "a" else (b, a) for a in range(100) for b in range(60)]
    expected = sum(divisor != 0 and value < 100 // divisor for divisor, value in pairs)
    warehouse = Warehouse(tmp_path)
    assert warehouse.rows(sql) == [(expected,)]
    assert warehouse.error(sql.replace(f"{guarded}.id <> 0 AND", "")) == "DIVIDE_BY_ZERO"


def test_more_pairs_than_a_loop_could_try(tmp_path):
    """One interval covers everything, which defeats an index on the lower bounds alone."""
    sql = """SELECT count(*) FROM range(1000000) p
        JOIN (SELECT id * 5 AS low, if(id = 0, 1000000, id * 5 + 1) AS high FROM range(200000))
        ON p.id BETWEEN low AND high"""
    assert Warehouse(tmp_path).rows(sql) == [(1000000 + 2 * 199999,)]


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
def test_a_key_with_half_of_the_rows_on_both_sides(tmp_path, kind):
    """The heavy key makes so many pairs that most of its rows are left to all threads."""
    setup = """CREATE TABLE a AS SELECT id, if(id % 2 = 0, 0, id) AS k FROM range(3000);
        CREATE TABLE b AS SELECT id, if(id % 2 = 0, 0, -id) AS k FROM range(2000);"""
    # In each pair that passes, the right row is the left row's double.
    sql = f"SELECT count(*), sum(a.id) FROM a {kind} JOIN b ON a.k = b.k AND (b.id - 2 * a.id) = 0"
    matched = range(0, 1000, 2)
    count, total = len(matched), sum(matched)
    expected = {
        "INNER": (count, total),
        "LEFT": (3000, sum(range(3000))),
        "RIGHT": (2000, total),
        "FULL": (5000 - count, sum(range(3000))),
        "SEMI": (count, total),
        "ANTI": (3000 - count, sum(range(3000)) - total),
    }
    assert Warehouse(tmp_path).rows(setup + sql) == [expected[kind]]


def test_the_index_fits_under_a_memory_limit(tmp_path):
    sql = """SET silt.threads = 2; SET silt.memoryLimit = 24MB;
        SELECT count(*) FROM range(700000) p
        JOIN (SELECT id AS low, id + 3 AS high FROM range(600000))
        ON p.id % 500 = low % 500 AND p.id BETWEEN low AND high"""
    assert Warehouse(tmp_path).rows(sql) == [(600000,)]
