"""PEP 249."""

import datetime as dt
from decimal import Decimal

import deltalake
import pandas as pd
import pytest
from delta_types import SAMPLE, TYPES
from silt import dbapi


@pytest.fixture
def cursor(house):
    with dbapi.connect(house).cursor() as opened:
        yield opened.execute("CREATE TABLE t (a INT, b STRING)")
    opened.connection.rollback()


def committed(house):
    return sorted(dbapi.connect(house).sql("TABLE t"))


def test_fetching(cursor):
    assert cursor.description is None
    with pytest.raises(dbapi.ProgrammingError):
        cursor.fetchone()
    cursor.execute("SELECT id, 'x' AS text FROM range(5)")
    assert [column[:2] for column in cursor.description] == [
        ("id", dbapi.NUMBER),
        ("text", dbapi.STRING),
    ]
    assert cursor.fetchone() == (0, "x")
    assert cursor.fetchmany(2) == [(1, "x"), (2, "x")]
    assert cursor.fetchall() == [(3, "x"), (4, "x")]
    assert (cursor.fetchone(), cursor.fetchall()) == (None, [])
    cursor.close()
    with pytest.raises(dbapi.InterfaceError):
        cursor.execute("SELECT 1")


def test_type_codes_are_sqls(cursor):
    cursor.connection.register("sample", SAMPLE)
    assert [column[1] for column in cursor.execute("TABLE sample").description] == TYPES


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -5, 2**40, 2**70, 0.1, Decimal("1.50"), "it's; --", b"\0\xff", [1, None]),
        *(dt.date(2024, 2, 29), dt.datetime(2024, 1, 1, 2, 3, 4, 5), dt.timedelta(hours=-3)),
        *(dt.datetime(2024, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=2))), {"a": 1}),
    ],
)
def test_a_parameter_comes_back(cursor, value):
    assert cursor.execute("SELECT ?", [value]).fetchall() == [(value,)]
    assert cursor.execute("SELECT :v", {"v": value}).fetchall() == [(value,)]


@pytest.mark.parametrize(("sql", "values"), [("?, ?", [1]), ("?", [1, 2]), ("1", [1]), (":a", [1])])
def test_values_must_match_the_markers(cursor, sql, values):
    with pytest.raises(dbapi.ProgrammingError):
        cursor.execute(f"SELECT {sql}", values)


def test_a_marker_is_told_from_a_cast(cursor):
    assert cursor.execute("SELECT 'x'?::INT, ?::INT", ["7"]).fetchall() == [(None, 7)]


def test_changes_wait_for_the_commit(cursor, house):
    assert cursor.execute("INSERT INTO t VALUES (1, 'a')").rowcount == 1
    cursor.connection.rollback()
    cursor.execute("INSERT INTO t VALUES (2, 'b'), (3, 'c')")
    assert cursor.execute("DELETE FROM t WHERE a = 3").rowcount == 1
    assert committed(house) == []
    cursor.connection.commit()
    cursor.connection.commit()
    assert committed(house) == [(2, "b")]


@pytest.mark.filterwarnings("ignore:the transaction was rolled back")
def test_half_of_a_transaction_cannot_be_committed(cursor, house):
    cursor.execute("INSERT INTO t VALUES (1, 'a')")
    with pytest.raises(dbapi.DataError):
        cursor.execute("INSERT INTO t VALUES (1 div 0, 'b')")
    with pytest.raises(dbapi.InternalError):
        cursor.execute("INSERT INTO t VALUES (3, 'c')")
    with pytest.raises(dbapi.InternalError):
        cursor.connection.commit()
    cursor.connection.rollback()
    cursor.execute("INSERT INTO t VALUES (4, 'd')").connection.commit()
    assert committed(house) == [(4, "d")]


def test_many_inserts_make_one_file(connection, house):
    cursor = connection.cursor().execute("CREATE TABLE t (a INT, b STRING)")
    rows = [(number, None if number % 7 else str(number)) for number in range(20_000)]
    assert cursor.executemany("INSERT INTO t VALUES (?, ?)", rows).rowcount == 20_000
    cursor.executemany("INSERT INTO t (b, a) VALUES (:y, :x);", [{"x": -1, "y": "z"}] * 2)
    cursor.executemany("INSERT INTO t VALUES (?, ?)", [])
    assert committed(house) == [(-1, "z"), (-1, "z"), *rows]
    assert len(deltalake.DeltaTable(house / "t").file_uris()) == 2


@pytest.mark.filterwarnings("ignore:the transaction was rolled back")
def test_many_changes_are_one_commit_or_none(connection, house):
    cursor = connection.cursor().execute("CREATE TABLE t AS SELECT id, 0L AS v FROM range(3)")
    update = "UPDATE t SET v = v + 6 div ? WHERE id >= ?"
    assert cursor.executemany(update, [(1, 1), (2, 2)]).rowcount == 3
    with pytest.raises(dbapi.DataError):
        cursor.executemany(update, [(1, 0), (0, 0)])
    assert committed(house) == [(0, 0), (1, 6), (2, 9)]
    assert deltalake.DeltaTable(house / "t").version() == 1


@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_pandas_reads_through_it(cursor):
    frame = pd.read_sql("SELECT id FROM range(?)", cursor.connection, params=[3])
    assert frame["id"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "values",
    [
        [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 12)],
        [dt.datetime(2020, 1, 1, tzinfo=dt.UTC), dt.datetime(2020, 1, 1)],
        [1.5, True],
        [pd.Timestamp(1)],
    ],
)
def test_values_are_not_changed_to_fit(cursor, values):
    with pytest.raises(dbapi.DataError):
        cursor.executemany("INSERT INTO t VALUES (1, ?)", [[value] for value in values])


@pytest.mark.filterwarnings("ignore:the transaction was rolled back")
def test_no_table_is_made_in_the_middle_of_a_transaction(cursor, house):
    cursor.execute("INSERT INTO t VALUES (1, 'a')")
    with pytest.raises(dbapi.InternalError):
        cursor.connection.write("other", {"a": [1]})
    assert not (house / "other").exists()
