"""How a write of millions of rows is cut into row groups and files."""

import deltalake
import duckdb
import pyarrow.parquet as pq
import pytest
from warehouse import Warehouse


@pytest.mark.threads
@pytest.mark.parametrize(("prices", "grows"), [(100_000, True), (100, False), (10**9, False)])
def test_row_groups_grow_where_a_dictionary_needs_it(tmp_path, prices, grows):
    count = 1_500_000
    silt = Warehouse(tmp_path)
    price = f"id * 7919 % 1000003 * (id % 997) % {prices}"
    silt.run(f"CREATE TABLE t AS SELECT id, {price} AS price FROM range({count})", "--threads", "2")
    (path,) = (silt / "t").glob("*.parquet")
    file = pq.ParquetFile(path)
    longest = max(file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))
    assert (longest > 400_000) == grows
    rows = duckdb.read_parquet(str(path))
    assert rows.filter(f"price = {price}").aggregate("count(DISTINCT id)").fetchall() == [(count,)]


@pytest.mark.threads
def test_many_threads_share_out_the_files_of_a_write(tmp_path):
    silt = Warehouse(tmp_path)
    rows = "SELECT id, id % 2 AS half, id div 7 AS week FROM range(4000000)"
    silt.run(f"CREATE TABLE t PARTITIONED BY (half) AS {rows}", "--threads", "40")
    files = duckdb.read_parquet(
        deltalake.DeltaTable(silt / "t").file_uris(), hive_partitioning=True
    )
    right = files.filter("half = id % 2 AND week = id // 7")
    assert right.aggregate("count(*), count(DISTINCT id)").fetchall() == [(4000000, 4000000)]


@pytest.mark.parametrize("value", ["pmod(xxhash64(id), 30000000000)", "id div 4", "id * 1000"])
def test_integers_take_no_more_room_than_with_pyarrow(tmp_path, value):
    silt = Warehouse(tmp_path)
    silt.run(f"CREATE TABLE t AS SELECT {value} AS value FROM range(131072)")
    (path,) = (silt / "t").glob("*.parquet")
    rows = pq.read_table(path)
    pq.write_table(rows, tmp_path / "theirs.parquet", compression="snappy", use_dictionary=False)
    assert path.stat().st_size <= 1.05 * (tmp_path / "theirs.parquet").stat().st_size
