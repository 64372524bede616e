"""Rows to and from Arrow, pandas, Polars and DuckDB."""

import datetime as dt
import random
from decimal import Decimal

import deltalake
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import silt
from delta_types import SAMPLE, TYPES, types_of


def through_duckdb(result):
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET TimeZone = 'UTC'")
    return database.from_arrow(result)


LIBRARIES = {
    "arrow": lambda result: result.to_arrow(),
    "pandas": lambda result: result.to_pandas(),
    "polars": lambda result: result.to_polars(),
    "polars-stream": pl.DataFrame,
    "duckdb": through_duckdb,
}


def test_delta_rs_reads_what_a_frame_wrote(connection, house):
    assert connection.write("t", SAMPLE) == 3
    assert types_of(connection, "t") == TYPES
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(house / "t"))
    assert pa.table(query.execute("SELECT * FROM t").read_all()).to_pylist() == SAMPLE.to_pylist()


def test_a_result_has_what_delta_rs_wrote(connection, house):
    deltalake.write_deltalake(house / "t", SAMPLE)
    found = connection.sql("TABLE t").to_arrow()
    found.validate(full=True)
    assert found.equals(SAMPLE)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_takes_a_result_and_gives_it_back(connection, library):
    connection.write("t", SAMPLE)
    connection.write("back", LIBRARIES[library](connection.sql("TABLE t")))
    assert types_of(connection, "back") == TYPES
    assert connection.sql("TABLE back").to_arrow().equals(SAMPLE)


# Before 2.0, DuckDB takes a variant for a plain struct.
@pytest.mark.parametrize("library", [name for name in LIBRARIES if name != "duckdb"])
def test_a_variant_comes_back_as_one(connection, library):
    texts = ['{"a":[1,2.5,"x"]}', "7", None]
    connection.register("texts", {"text": texts})
    connection.sql("CREATE TABLE t AS SELECT parse_json(text) AS v FROM texts")
    connection.write("t", LIBRARIES[library](connection.sql("TABLE t")))
    assert [text for (text,) in connection.sql("SELECT to_json(v) FROM t")] == texts * 2


def test_pandas_shares_the_arrays(connection):
    result = connection.sql("SELECT id FROM range(1000)")
    address = result.to_arrow()["id"].chunk(0).buffers()[1].address
    assert pa.array(result.to_pandas()["id"]).buffers()[1].address == address
    assert result.to_polars()["id"].to_arrow().buffers()[1].address == address


LONG = "a string of more than twelve bytes"
LAYOUTS = [
    (pa.uint8(), [255, 0], "smallint"),
    (pa.uint16(), [65535, 0], "int"),
    (pa.uint32(), [2**32 - 1, 0], "bigint"),
    (pa.uint64(), [2**64 - 1, 0], "decimal(20,0)"),
    (pa.float16(), [0.5, -65504.0, 2.0**-24], "float"),
    (pa.decimal32(5, 1), [Decimal("-1234.5")], "decimal(5,1)"),
    (pa.decimal64(18, 0), [Decimal(-(10**17))], "decimal(18,0)"),
    (pa.decimal256(38, 0), [Decimal(-(10**37))], "decimal(38,0)"),
    (pa.large_string(), [LONG, ""], "string"),
    (pa.string_view(), [LONG, "short"], "string"),
    (pa.binary_view(), [LONG.encode(), b""], "binary"),
    (pa.binary(3), [b"abc"], "binary"),
    (pa.date64(), [dt.date(1960, 1, 1)], "date"),
    (pa.timestamp("s"), [dt.datetime(1960, 1, 1)], "timestamp_ntz"),
    (pa.timestamp("ns", "Asia/Tokyo"), [dt.datetime(2020, 1, 1, tzinfo=dt.UTC)], "timestamp"),
    (pa.duration("ms"), [dt.timedelta(days=-2)], "interval day to second"),
    (pa.month_day_nano_interval(), [pa.MonthDayNano([1, -2, 3000])], "interval"),
    (pa.large_list(pa.string()), [[LONG, None], []], "array<string>"),
    (pa.list_view(pa.int8()), [[1, 2], []], "array<tinyint>"),
    (pa.list_(pa.bool_(), 2), [[True, None]], "array<boolean>"),
    (pa.dictionary(pa.uint8(), pa.string()), [str(each) for each in range(200)], "string"),
    (pa.run_end_encoded(pa.int16(), pa.string()), ["a", "a", LONG], "string"),
    (
        pa.list_(pa.struct({"m": pa.map_(pa.int8(), pa.bool_())})),
        [[{"m": [(1, True)]}, None]],
        None,
    ),
    (pa.null(), [None], "void"),
]


@pytest.mark.parametrize(("kind", "values", "name"), LAYOUTS, ids=[str(row[0]) for row in LAYOUTS])
def test_each_layout_is_read_from_any_offset(connection, kind, values, name):
    chance = random.Random(1)
    listed = chance.choices([*values, None], k=5000)
    whole = pa.array(listed, kind)
    connection.register("f", pa.table({"v": pa.chunked_array([whole[3:2500], whole[2500:]])}))
    found = connection.sql("TABLE f").to_arrow()
    found.validate(full=True)
    assert found["v"].to_pylist() == listed[3:]
    assert not name or types_of(connection, "f") == [name]


@pytest.mark.parametrize(
    ("array", "error_class"),
    [
        (pa.array([1], pa.timestamp("ns")), "CAST_INVALID_INPUT"),
        (pa.array([2**62], pa.timestamp("s")), "NUMERIC_VALUE_OUT_OF_RANGE"),
        (pa.array([1], pa.time64("us")), "UNSUPPORTED_DATATYPE"),
        (pa.array([1], pa.decimal256(40, 0)), "UNSUPPORTED_DATATYPE"),
        (pa.array([1000], pa.decimal128(9)).view(pa.decimal128(3)), "NUMERIC_VALUE_OUT_OF_RANGE"),
    ],
)
def test_what_would_be_changed_is_refused(connection, array, error_class):
    with pytest.raises(silt.Error, match="`odd`") as caught:
        connection.write("t", pa.table({"odd": array}))
    assert caught.value.error_class == error_class
    assert list(connection.sql("SHOW TABLES")) == []


def test_a_string_that_is_no_utf8_does_not_reach_arrow(connection):
    with pytest.raises(silt.DataError, match="INVALID_UTF8_STRING"):
        connection.sql("SELECT string(x) FROM VALUES (X'C3'), (X'A9') AS v(x)")


def test_write_modes(connection, house):
    def rows():
        return sorted(connection.sql("TABLE t"))

    connection.write("t", {"p": [1, 2], "a": ["x", "y"]}, partition_by=["p"])
    connection.write(house / "t", pl.DataFrame({"a": ["z"], "p": [2]}))
    assert rows() == [(1, "x"), (2, "y"), (2, "z")]
    connection.write("t", {"p": [2], "a": ["w"]}, mode="overwrite", replace_where="p = 2")
    assert rows() == [(1, "x"), (2, "w")]
    with pytest.raises(ValueError, match="empty"):
        connection.write("t", {"p": [2]}, mode="overwrite", replace_where="")
    with pytest.raises(silt.ProgrammingError, match="DELTA_METADATA_MISMATCH"):
        connection.write("t", {"p": [3], "b": [1.5]})
    connection.write("t", {"p": [3], "b": [1.5]}, schema_mode="merge")
    assert rows() == [(1, "x", None), (2, "w", None), (3, None, 1.5)]
    with pytest.raises(silt.ProgrammingError, match="partitioned by"):
        connection.write("t", {"p": [3]}, partition_by=["a"])
    with pytest.raises(silt.ProgrammingError, match="ALREADY_EXISTS"):
        connection.write("t", {"p": [3]}, mode="create")
    connection.write("t", {"p": [4]}, mode="overwrite")
    assert rows() == [(4, None, None)]
    connection.write("t", {"q": [True]}, mode="overwrite", schema_mode="overwrite")
    assert rows() == [(True,)]
    assert deltalake.DeltaTable(house / "t").version() == 5


def test_names_stay_text(connection, tmp_path):
    folder = tmp_path / "it's a `folder`; DROP"
    connection.write(
        folder, {"k`ey": [1], "v": [2]}, partition_by=["k`ey"], properties={"a'": "\\"}
    )
    metadata = deltalake.DeltaTable(folder).metadata()
    assert (metadata.partition_columns, metadata.configuration) == (["k`ey"], {"a'": "\\"})


def test_only_a_named_index_becomes_a_column(connection):
    frame = pd.DataFrame({"a": [1, 2, 3]}).iloc[[0, 2, 1]]
    connection.register("plain", frame)
    connection.register("named", frame.rename_axis("key"))
    assert connection.sql("TABLE plain").schema.names == ["a"]
    assert list(connection.sql("TABLE named")) == [(1, 0), (3, 2), (2, 1)]


def test_a_frame_is_the_source_of_a_merge(connection):
    connection.write("t", {"id": [1, 2], "v": ["a", "b"]})
    connection.register("news", pl.DataFrame({"id": [2, 3], "v": ["B", "C"]}))
    result = connection.sql("""MERGE INTO t USING news ON t.id = news.id
                               WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
    assert result.changed_rows == 2
    assert sorted(connection.sql("TABLE t")) == [(1, "a"), (2, "B"), (3, "C")]


def test_a_view_holds_its_frame_until_it_is_dropped(connection):
    before = pa.total_allocated_bytes()
    for drop in ("DROP VIEW f", "CREATE OR REPLACE TEMPORARY VIEW f AS SELECT 1"):
        connection.register("f", {"a": list(range(100_000))})
        assert list(connection.sql("SELECT count(*) FROM f JOIN f AS g USING (a)")) == [(100_000,)]
        assert pa.total_allocated_bytes() > before + 700_000
        connection.sql(drop)
        assert pa.total_allocated_bytes() < before + 1000


def reader(batches):
    return pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches)


def test_a_stream_is_not_read_twice(connection):
    connection.register("f", reader([pa.record_batch({"a": [1]})]), keep=False)
    assert list(connection.sql("TABLE f")) == [(1,)]
    with pytest.raises(silt.Error, match="only once"):
        connection.sql("TABLE f")


def test_a_stream_that_fails_writes_nothing(connection, house):
    def batches():
        yield pa.record_batch({"a": range(2_000_000)})
        raise KeyError("lost")

    connection.write("t", {"a": [1]})
    with pytest.raises(silt.OperationalError) as caught:
        connection.write("t", reader(batches()))
    assert isinstance(caught.value.__cause__, KeyError)
    assert list(connection.sql("TABLE t")) == [(1,)]
    assert len(list((house / "t").glob("*.parquet"))) == 1


def test_a_stream_cannot_use_its_own_connection(connection):
    def batches():
        yield from connection.sql("SELECT 1L AS a").batches()

    with pytest.raises(silt.Error, match="SESSION_BUSY"):
        connection.write("t", reader(batches()))
