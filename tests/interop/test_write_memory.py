"""Writes and changes that are larger than the memory limit.

DuckDB says what the rows must be, and delta-rs or pyarrow reads what was written. Counts of rows
and files are compared with those of a run without the limit."""

import json
import resource
import shutil
import subprocess
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake
from warehouse import SILT, Warehouse

LIMIT = ("--memory-limit", "56MB", "--threads", "2")
ROWS = 240_000
FEED = "'delta.enableChangeDataFeed' = true"
VECTORS = "'delta.enableDeletionVectors' = true"
TRACKING = "'delta.enableRowTracking' = true"
TEXT = "concat('a text that is too long to lie in the view of a string, number ', id)"


def rows_of(first, end, part="id % 3"):
    """A query that means the same to silt and to DuckDB."""
    return (
        f"SELECT id, {part} AS part, CASE WHEN id % 11 > 0 THEN {TEXT} END AS text, id * 2 AS n "
        f"FROM range({first}, {end}) AS r(id)"
    )


def run_limited(warehouse, sql):
    """Gives the bytes that the last statement spilled."""

    def limit_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    sql += "; SELECT spilled_bytes FROM last_query_metrics()"
    process = subprocess.run(
        [SILT, "-w", warehouse.folder, *LIMIT, "--format", "csv", "-c", sql],
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
        preexec_fn=limit_open_files,
    )
    assert process.returncode == 0, process.stderr
    return int(process.stdout.split()[-1])


def read_by_delta_rs(folder):
    return pa.table(QueryBuilder().register("t", DeltaTable(folder)).execute("SELECT * FROM t"))


def assert_rows(duck, found, expected):
    duck.register("found", found)
    rows = duck.sql(expected)
    values = ", ".join(map("{}::{}".format, rows.columns, rows.types))
    digest = f"count(*), sum(hash({values}))"
    assert duck.table("found").aggregate(digest).fetchall() == rows.aggregate(digest).fetchall()


def last_actions(folder, kind):
    lines = max((folder / "_delta_log").glob("[0-9]*.json")).read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def written_row_ids(folder):
    """Of the files that the last commit added."""
    settings = DeltaTable(folder).metadata().configuration
    stored = settings["delta.rowTracking.materializedRowIdColumnName"]
    tables = []
    for add in last_actions(folder, "add"):
        rows = pq.ParquetFile(folder / add["path"]).read()
        ids = pa.array(range(add["baseRowId"], add["baseRowId"] + rows.num_rows))
        if stored in rows.column_names:
            ids = pc.coalesce(rows[stored], ids)
        tables.append(pa.table({"id": rows["id"], "row_id": ids}))
    return pa.concat_tables(tables)


def counts_of_last_commit(folder):
    metrics = last_actions(folder, "commitInfo")[0]["operationMetrics"]
    return {name: count for name, count in metrics.items() if "Rows" in name or "Vector" in name}


def change_both_ways(tmp_path, limited, statement):
    """Under the limit, the statement must spill, and report what it does without one."""
    free = Warehouse(tmp_path / "free")
    shutil.copytree(limited.folder, free.folder)
    free.run(statement)
    assert run_limited(limited, statement) > 0
    assert counts_of_last_commit(limited / "t") == counts_of_last_commit(free / "t")
    for kind in ("add", "remove"):
        assert len(last_actions(limited / "t", kind)) == len(last_actions(free / "t", kind))


def create(warehouse, properties="", layout=""):
    """Row groups are small enough to be read under the limit."""
    properties = properties and f"TBLPROPERTIES ({properties})"
    run_limited(warehouse, f"CREATE TABLE t {layout} {properties} AS {rows_of(0, ROWS)}")
    duck = duckdb.connect()
    duck.sql(f"CREATE TABLE t AS {rows_of(0, ROWS)}; CREATE TABLE before AS FROM t")
    return duck


SOURCE = (
    f"(SELECT id, (id + id % 2) % 3 AS part, upper({TEXT}) AS text, -id AS n "
    f"FROM range({ROWS // 8}, {ROWS * 9 // 8}) AS r(id))"
)
MERGE = (
    f"MERGE INTO t USING {SOURCE} AS s ON t.id = s.id "
    "WHEN MATCHED AND s.id % 7 = 0 THEN DELETE "
    "WHEN MATCHED AND s.id % 7 > 1 THEN UPDATE SET part = s.part, text = s.text, n = s.n "
    "WHEN NOT MATCHED THEN INSERT (id, part, text, n) VALUES (s.id, s.part, s.text, s.n)"
)
UPDATE = "UPDATE t SET text = upper(text), n = -1 WHERE id % 10 > 0"
DELETE = "DELETE FROM t WHERE id % 1000 > 0 OR id < 200000"
CHANGES = """
    SELECT *, CASE WHEN id IN (SELECT id FROM t) THEN 'update_preimage' ELSE 'delete' END
        AS _change_type FROM (FROM before EXCEPT FROM t)
    UNION ALL
    SELECT *, CASE WHEN id IN (SELECT id FROM before) THEN 'update_postimage' ELSE 'insert' END
    FROM (FROM t EXCEPT FROM before)"""


@pytest.mark.parametrize(
    ("statement", "properties", "layout"),
    [
        pytest.param(UPDATE, TRACKING, "", id="update"),
        pytest.param(DELETE, FEED, "", id="delete-feed"),
        pytest.param(MERGE, f"{FEED}, {TRACKING}", "PARTITIONED BY (part)", id="merge-feed"),
        pytest.param(MERGE, f"{VECTORS}, {FEED}", "PARTITIONED BY (part)", id="merge-vectors"),
    ],
)
def test_changes_to_one_file_exceed_the_memory(tmp_path, statement, properties, layout):
    warehouse = Warehouse(tmp_path)
    duck = create(warehouse, properties, layout)
    if TRACKING in properties:
        duck.register("old_ids", written_row_ids(warehouse / "t"))
    change_both_ways(tmp_path, warehouse, statement)
    duck.sql(statement)
    assert_rows(duck, read_by_delta_rs(warehouse / "t"), "FROM t")
    if FEED in properties:
        assert_rows(duck, warehouse.table("SELECT * FROM table_changes('t', 1)"), CHANGES)
    if TRACKING in properties:
        kept = written_row_ids(warehouse / "t").filter(pc.field("id") < ROWS)
        assert_rows(duck, kept, "FROM old_ids SEMI JOIN t USING (id)")


@pytest.mark.parametrize("vectors_stay", [True, False])
def test_rows_of_an_old_vector_stay_deleted(tmp_path, vectors_stay):
    warehouse = Warehouse(tmp_path)
    duck = create(warehouse, VECTORS)
    delete = "DELETE FROM t WHERE id % 13 = 0 OR id BETWEEN 50000 AND 70000"
    warehouse.run(delete)
    warehouse.run(f"ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = {vectors_stay})")
    warehouse.run(f"ALTER TABLE t SET TBLPROPERTIES ({FEED})")
    change_both_ways(tmp_path, warehouse, UPDATE)
    duck.sql(f"{delete}; {UPDATE}")
    assert_rows(duck, read_by_delta_rs(warehouse / "t"), "FROM t")


@pytest.mark.parametrize("properties", [FEED, f"{FEED}, {VECTORS}"])
def test_a_file_that_loses_every_row_leaves_nothing(tmp_path, properties):
    warehouse = Warehouse(tmp_path)
    create(warehouse, properties)
    assert run_limited(warehouse, "DELETE FROM t WHERE n = id + id") > 0
    assert DeltaTable(warehouse / "t").file_uris() == []


@pytest.mark.parametrize("condition", ["id % 10 > 0", "id = 7"])
def test_a_row_group_of_another_writer_exceeds_the_memory(tmp_path, condition):
    warehouse = Warehouse(tmp_path)
    duck = duckdb.connect()
    duck.sql(f"CREATE TABLE t AS {rows_of(0, 2 * ROWS)}")
    pages = WriterProperties(dictionary_page_size_limit=1 << 16, data_page_size_limit=1 << 16)
    write_deltalake(warehouse / "t", duck.sql("FROM t").to_arrow_table(), writer_properties=pages)
    (path,) = DeltaTable(warehouse / "t").file_uris()
    assert pq.read_metadata(path).num_row_groups == 1
    update = f"UPDATE t SET text = upper(text) WHERE {condition}"
    run_limited(warehouse, update)
    duck.sql(update)
    assert_rows(duck, read_by_delta_rs(warehouse / "t"), "FROM t")


def test_a_row_is_matched_more_often_than_fits_in_memory(tmp_path):
    warehouse = Warehouse(tmp_path)
    duck = create(warehouse, FEED)
    merge = "MERGE INTO t USING (SELECT id % 3 AS id FROM range(200000)) AS s ON t.id = s.id"
    process = warehouse.attempt(f"{merge} WHEN MATCHED THEN UPDATE SET n = 0", *LIMIT)
    assert "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE" in process.stderr
    assert "id = 0" in process.stderr
    change_both_ways(tmp_path, warehouse, f"{merge} WHEN MATCHED THEN DELETE")
    duck.sql("DELETE FROM t WHERE id < 3")
    assert_rows(duck, warehouse.table("SELECT * FROM table_changes('t', 1)"), CHANGES)
    assert_rows(duck, read_by_delta_rs(warehouse / "t"), "FROM t")


def test_a_row_matched_twice_in_the_last_chunk_leaves_the_table_as_it_was(tmp_path):
    warehouse = Warehouse(tmp_path)
    create(warehouse, FEED)
    files = sorted((warehouse / "t").rglob("*.parquet"))
    source = f"({rows_of(0, ROWS)} UNION ALL {rows_of(ROWS - 1, ROWS)})"
    process = warehouse.attempt(
        f"MERGE INTO t USING {source} AS s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *", *LIMIT
    )
    assert f"several source rows match the table's row with id = {ROWS - 1}" in process.stderr
    assert DeltaTable(warehouse / "t").version() == 0
    assert sorted((warehouse / "t").rglob("*.parquet*")) == files


@pytest.mark.parametrize(
    ("part", "spills"),
    [
        pytest.param("id % 300", True, id="scattered"),
        pytest.param("CASE WHEN id % 4 = 0 THEN id % 200 END", True, id="mostly-null"),
        pytest.param("id - id % 12000", True, id="clustered"),
        pytest.param("id % 4", False, id="few"),
    ],
)
def test_each_partition_gets_one_file(tmp_path, part, spills):
    warehouse = Warehouse(tmp_path)
    rows = rows_of(0, 2 * ROWS, part)
    spilled = run_limited(warehouse, f"CREATE TABLE t PARTITIONED BY (part) AS {rows}")
    assert (spilled > 0) == spills
    files = Counter(add["partitionValues"]["part"] for add in last_actions(warehouse / "t", "add"))
    assert set(files.values()) == {1}
    assert_rows(duckdb.connect(), read_by_delta_rs(warehouse / "t"), rows)
