"""silt reads the Parquet files that pyarrow writes, and pyarrow reads those of silt."""

import datetime
import os
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import sample

ROWS = 3000


def run_query(folder, sql):
    command = [os.environ.get("SILT", "build/silt"), "-w", folder / "warehouse"]
    command += ["-o", folder / "result.parquet", "-c", sql]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)


def query(folder, sql):
    done = run_query(folder, sql)
    assert done.returncode == 0, done.stderr
    return pq.ParquetFile(folder / "result.parquet", page_checksum_verification=True).read()


def stored(folder, table, **options):
    pq.write_table(table, folder / "input.parquet", **options)
    return f"parquet.`{folder}/input.parquet`"


@pytest.fixture(scope="module")
def table():
    return sample(ROWS)


DELTAS = {
    "id": "DELTA_BINARY_PACKED",
    "big": "DELTA_BINARY_PACKED",
    "word": "DELTA_BYTE_ARRAY",
    "huge": "DELTA_BYTE_ARRAY",
    "blob": "DELTA_LENGTH_BYTE_ARRAY",
    "flag": "RLE",
}
STREAMS = dict.fromkeys(["id", "big", "single", "wide", "huge"], "BYTE_STREAM_SPLIT")
LAYOUTS = {
    **{codec: {"compression": codec} for codec in ["none", "gzip", "zstd", "lz4", "brotli"]},
    "plain": {"use_dictionary": False},
    "deltas": {"use_dictionary": False, "column_encoding": DELTAS},
    "streams": {"use_dictionary": False, "column_encoding": STREAMS},
    "small dictionaries": {"dictionary_pagesize_limit": 500},
    "indexes": {
        "write_page_index": True,
        "write_page_checksum": True,
        "row_group_size": 1100,
    },
    "old types": {
        "use_deprecated_int96_timestamps": True,
        "use_compliant_nested_type": False,
    },
    "integer decimals": {"store_decimal_as_integer": True},
}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_survive_any_layout(tmp_path, table, layout, version):
    small_pages = {
        "data_page_size": 700,
        "write_batch_size": 90,
        "data_page_version": version,
    }
    source = stored(tmp_path, table, **small_pages, **LAYOUTS[layout])
    rows = table.to_pylist()
    assert query(tmp_path, f"SELECT * FROM {source} ORDER BY id").to_pylist() == rows
    chosen = query(tmp_path, f"SELECT * FROM {source} WHERE id % 700 < 2 OR id > 2900 ORDER BY id")
    assert chosen.to_pylist() == [row for row in rows if row["id"] % 700 < 2 or row["id"] > 2900]


def test_foreign_types_become_the_nearest_of_spark(tmp_path):
    foreign = pa.table(
        {
            "u8": pa.array([255], pa.uint8()),
            "u32": pa.array([2**32 - 1], pa.uint32()),
            "u64": pa.array([2**64 - 1], pa.uint64()),
            "millis": pa.array([-1], pa.timestamp("ms")),
            "nanos": pa.array([-1], pa.timestamp("ns", "UTC")),
            "fixed": pa.array([b"abc"], pa.binary(3)),
        }
    )
    expected = [
        pa.array([255], pa.int16()),
        pa.array([2**32 - 1], pa.int64()),
        pa.array([Decimal(2**64 - 1)], pa.decimal128(20, 0)),
        pa.array([-1000], pa.timestamp("us")),
        pa.array([-1], pa.timestamp("us", "UTC")),
        pa.array([b"abc"]),
    ]
    found = query(tmp_path, f"SELECT * FROM {stored(tmp_path, foreign)}")
    assert found.equals(pa.table(expected, names=foreign.column_names))


def test_an_unsupported_type_fails_only_when_it_is_read(tmp_path):
    source = stored(tmp_path, pa.table({"id": [7], "noon": [datetime.time(12)]}))
    assert query(tmp_path, f"SELECT id FROM {source}").to_pylist() == [{"id": 7}]
    done = run_query(tmp_path, f"SELECT * FROM {source}")
    assert done.returncode == 1
    assert "`noon`" in done.stderr
    assert "TIME" in done.stderr


def test_a_maximum_that_leaves_out_nan_skips_nothing(tmp_path):
    source = stored(tmp_path, pa.table({"id": [1, 2], "x": [1.0, float("nan")]}))
    assert query(tmp_path, f"SELECT id FROM {source} WHERE x > 5").to_pylist() == [{"id": 2}]


def test_written_statistics_are_those_of_pyarrow(tmp_path, table):
    query(
        tmp_path,
        f"SELECT * FROM {stored(tmp_path, table, store_decimal_as_integer=True)}",
    )
    theirs = pq.read_metadata(tmp_path / "input.parquet").row_group(0)
    ours = pq.read_metadata(tmp_path / "result.parquet").row_group(0)
    for i in range(theirs.num_columns):
        expected, found = theirs.column(i).statistics, ours.column(i).statistics
        assert (found.min, found.max) == (expected.min, expected.max)
        assert found.null_count == expected.null_count
        assert ours.column(i).has_column_index
        assert ours.column(i).has_offset_index


def test_results_that_parquet_has_no_type_for(tmp_path):
    found = query(tmp_path, "SELECT NULL AS a, INTERVAL '3' DAY AS a, array() AS b, map() AS c")
    assert found.column_names == ["a", "a", "b", "c"]
    assert found.schema.field(0).type == pa.null()
    assert [column[0].as_py() for column in found.columns] == [
        None,
        "INTERVAL '3' DAY",
        [],
        [],
    ]


def test_no_result_gives_a_file_with_no_rows(tmp_path):
    assert query(tmp_path, "CREATE TEMPORARY VIEW v AS SELECT 1").num_rows == 0
