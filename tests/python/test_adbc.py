"""The driver, through adbc_driver_manager."""

import adbc_driver_manager as manager
import deltalake
import polars as pl
import pyarrow as pa
import pytest
import silt
import silt.adbc
from delta_types import SAMPLE


@pytest.fixture
def adbc(house):
    with silt.adbc.connect(house, autocommit=True) as opened:
        yield opened


@pytest.fixture
def cursor(adbc):
    with adbc.cursor() as opened:
        yield opened


def test_queries_and_parameters(cursor):
    cursor.execute("SELECT id * ? AS n, ? AS text FROM range(3)", (2, "it's"))
    assert cursor.fetchall() == [(0, "it's"), (2, "it's"), (4, "it's")]
    cursor.execute("SELECT ? + 1", pa.record_batch({"a": [1, None, 3]}))
    assert cursor.fetchall() == [(2,), (None,), (4,)]
    assert cursor.execute("SELECT :b - :a", {"a": 1, "b": 5}).fetchall() == [(4,)]
    assert cursor.adbc_prepare("SELECT ?, ?").types == [pa.null()] * 2
    assert cursor.adbc_prepare("SELECT '?'").types == []


def test_many_rows_are_one_commit(cursor, house):
    cursor.execute("CREATE TABLE t (a INT, b STRING)")
    cursor.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (2, None), (3, "c")])
    assert cursor.rowcount == 3
    assert deltalake.DeltaTable(house / "t").version() == 1


def test_each_mode_of_ingest(adbc, cursor):
    with pytest.raises(manager.ProgrammingError, match="NOT_FOUND"):
        cursor.adbc_ingest("t", SAMPLE, mode="append")
    for mode, count in [("create_append", 3), ("create_append", 6), ("append", 9), ("replace", 3)]:
        assert cursor.adbc_ingest("t", SAMPLE, mode=mode) == 3
        assert cursor.execute("SELECT count(*) FROM t").fetchone() == (count,)
    with pytest.raises(manager.ProgrammingError, match="ALREADY_EXISTS"):
        cursor.adbc_ingest("t", SAMPLE)
    with pytest.raises(manager.NotSupportedError):
        cursor.adbc_ingest("u", SAMPLE, temporary=True)
    assert cursor.execute("TABLE t").fetch_arrow_table().equals(SAMPLE)
    assert adbc.adbc_get_table_schema("t") == SAMPLE.schema


def test_transactions(house):
    with silt.adbc.connect(house) as adbc, adbc.cursor() as cursor:
        cursor.execute("CREATE TABLE t (a BIGINT)")
        cursor.execute("INSERT INTO t VALUES (1)")
        adbc.rollback()
        cursor.execute("INSERT INTO t VALUES (2)")
        cursor.adbc_ingest("t", pa.table({"a": [3]}), mode="append")
        assert list(silt.connect(house).sql("TABLE t")) == []
        adbc.commit()
        cursor.execute("DELETE FROM t")
    assert sorted(silt.connect(house).sql("TABLE t")) == [(2,), (3,)]


def test_errors_have_their_kind(cursor):
    with pytest.raises(manager.DataError, match=r"\[DIVIDE_BY_ZERO\]"):
        cursor.execute("SELECT 1 div 0")
    cursor.execute("CREATE TABLE t (a INT NOT NULL)")
    with pytest.raises(manager.IntegrityError):
        cursor.execute("INSERT INTO t VALUES (NULL)")


def test_it_describes_itself(adbc):
    info = adbc.adbc_get_info()
    assert (info["vendor_name"], info["driver_version"]) == ("silt", silt.__version__)
    assert info["driver_adbc_version"] == 1_001_000
    assert adbc.adbc_get_table_types() == ["TABLE", "VIEW"]


def test_the_catalog(adbc, cursor):
    cursor.execute("CREATE DATABASE shop")
    adbc.adbc_current_db_schema = "shop"
    assert (adbc.adbc_current_catalog, adbc.adbc_current_db_schema) == ("spark_catalog", "shop")
    cursor.execute("CREATE TABLE t (z INT NOT NULL COMMENT 'first', a DECIMAL(9, 2))")
    cursor.execute("CREATE VIEW v AS SELECT 1 AS one")

    def databases(**filters):
        [catalog] = adbc.adbc_get_objects(**filters).read_all().to_pylist()
        found = catalog["catalog_db_schemas"]
        return found and {each["db_schema_name"]: each["db_schema_tables"] for each in found}

    assert databases(depth="catalogs") is None
    assert databases(depth="db_schemas") == {"default": None, "shop": None}
    assert databases(db_schema_filter="x'%") == []
    assert databases()["default"] == []
    table, view = databases()["shop"]
    assert (table["table_type"], view["table_type"], view["table_name"]) == ("TABLE", "VIEW", "v")
    keys = ("column_name", "ordinal_position", "remarks", "xdbc_type_name", "xdbc_nullable")
    assert [tuple(map(column.get, keys)) for column in table["table_columns"]] == [
        ("z", 1, "first", "int", 0),
        ("a", 2, None, "decimal(9,2)", 1),
    ]
    [table] = databases(depth="tables", table_name_filter="t%")["shop"]
    assert table["table_columns"] is None


def test_polars_connects(house):
    frame = pl.DataFrame({"id": [1, 2], "name": ["a", None]})
    with silt.adbc.connect(house) as adbc:
        assert frame.write_database("t", adbc, engine="adbc") == 2
        assert pl.read_database("TABLE t", adbc).equals(frame)
