"""What OPTIMIZE, clustering and auto compaction leave in the files and the log."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from warehouse import Warehouse

EVERYTHING = """delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name',
    delta.enableRowTracking = true, delta.enableChangeDataFeed = true"""
POINTS = """SELECT pmod(xxhash64(id), 1000) AS x,
    'customer-of-old-' || lpad(CAST(pow(pmod(xxhash64(id, 1), 1000), 3) AS BIGINT), 9, '0') AS y,
    xxhash64(id, 2) AS payload FROM range({}, {})"""
COUNTS = "SELECT count(*), sum(num_records), sum(deleted_records) FROM table_files('t')"


@pytest.fixture
def silt(tmp_path):
    return Warehouse(tmp_path)


def last_actions(silt, kind):
    lines = max((silt / "t" / "_delta_log").glob("[0-9]*.json")).read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def tracked_rows(silt):
    """Each row with its id and commit version, as the protocol derives them."""
    rows = {}
    for commit in (silt / "t" / "_delta_log").glob("[0-9]*.json"):
        for action in map(json.loads, commit.read_text().splitlines()):
            if add := action.get("add"):
                columns = pq.read_table(silt / "t" / add["path"]).to_pydict()
                ids, versions = (
                    next((columns[name] for name in columns if name.startswith(prefix)), None)
                    or [None] * json.loads(add["stats"])["numRecords"]
                    for prefix in ("_row-id", "_row-commit-version")
                )
                rows[add["path"]] = [
                    (
                        add["baseRowId"] + position if row_id is None else row_id,
                        add["defaultRowCommitVersion"] if version is None else version,
                    )
                    for position, (row_id, version) in enumerate(zip(ids, versions, strict=True))
                ]
    places = silt.rows("SELECT id, n, _metadata.file_name, _metadata.row_index FROM t ORDER BY id")
    return [(key, n, *rows[path][position]) for key, n, path, position in places]


def optimize(silt, rest=""):
    return silt.rows(f"OPTIMIZE t {rest}")[0][1]


def inserts(count, rows):
    return ";".join(
        f"INSERT INTO t SELECT id, xxhash64(id) FROM range({n * rows}, {(n + 1) * rows})"
        for n in range(count)
    )


@pytest.mark.parametrize(
    ("clause", "rest"), [("", ""), ("", "ZORDER BY (id, n)"), ("CLUSTER BY (n, id)", "")]
)
def test_rows_keep_their_ids_and_deleted_ones_stay_away(silt, clause, rest):
    silt.run(
        f"""CREATE TABLE t (id BIGINT, n BIGINT) {clause} TBLPROPERTIES ({EVERYTHING});
        INSERT INTO t SELECT id, id % 7 FROM range(1000, 71000); {inserts(3, 100)};
        DELETE FROM t WHERE id < 300 AND id % 3 = 0 OR id = 299;
        UPDATE t SET n = 0 WHERE id = 1"""
    )
    before = tracked_rows(silt)
    metrics = optimize(silt, rest)
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (5, 1)
    assert metrics["deletionVectorStats"]["numDeletionVectorRowsRemoved"] == 102
    assert tracked_rows(silt) == before
    assert silt.rows(COUNTS) == [(1, 70199, 0)]
    files = last_actions(silt, "add") + last_actions(silt, "remove")
    assert not any(file["dataChange"] for file in files)
    assert sum("deletionVector" in file for file in files) == 3
    assert last_actions(silt, "cdc") == silt.rows("SELECT * FROM table_changes('t', 7)") == []
    assert silt.rows("VERIFY TABLE t") == []


def test_files_come_near_the_target_size_and_then_stay(silt):
    silt.run(
        "CREATE TABLE t (id BIGINT, n BIGINT) TBLPROPERTIES (delta.targetFileSize = '64kb');"
        + inserts(40, 600)
    )
    assert optimize(silt)["numFilesRemoved"] == 40
    sizes = sorted(add["size"] for add in last_actions(silt, "add"))
    assert sizes[1] >= 48 << 10 and sizes[-1] <= 70 << 10
    assert optimize(silt)["numFilesRemoved"] == 0
    ids = pq.read_table(DeltaTable(silt / "t").file_uris())["id"].to_pylist()
    assert sorted(ids) == list(range(24000))


def test_large_row_groups_are_copied(silt):
    silt.run(
        f"""CREATE TABLE t (id BIGINT, n BIGINT); SET parquet.compression.codec = zstd;
        {inserts(1, 100000)}; {inserts(2, 10)}"""
    )
    optimize(silt)
    footer = pq.read_metadata(silt / "t" / last_actions(silt, "add")[0]["path"])
    groups = map(footer.row_group, range(footer.num_row_groups))
    assert {group.num_rows: group.column(1).compression for group in groups} == {
        100000: "ZSTD",
        20: "SNAPPY",
    }


def test_a_file_of_only_deleted_rows_leaves_none(silt):
    silt.run(
        f"""CREATE TABLE t (id BIGINT, n BIGINT) TBLPROPERTIES ({EVERYTHING}); {inserts(1, 10)};
        DELETE FROM t WHERE id < 5; DELETE FROM t WHERE id % 100 < 10;
        OPTIMIZE t ZORDER BY (id, n)"""
    )
    assert silt.rows("SELECT count(*) FROM table_files('t')") == [(0,)]


def test_zorder_spreads_skewed_strings_with_a_common_prefix(silt):
    silt.run(
        f"CREATE TABLE t TBLPROPERTIES (delta.targetFileSize = '16kb') AS {POINTS.format(0, 90000)}"
    )
    total = optimize(silt, "ZORDER BY (x, y)")["numFilesAdded"]
    assert total >= 50
    for condition in "x = 123", "y = 'customer-of-old-000001728'":
        assert silt.files_read(f"SELECT sum(payload % 7) FROM t WHERE {condition}") * 4 <= total
    assert silt.rows("SELECT * FROM t@v0 EXCEPT ALL SELECT * FROM t") == []
    assert silt.rows(COUNTS) == [(total, 90000, 0)]


@pytest.mark.parametrize("memory", ["1gb", "16mb"])
def test_one_key_gives_files_that_do_not_overlap(silt, memory):
    silt.run(
        f"""CREATE TABLE t TBLPROPERTIES (delta.targetFileSize = '400kb')
        AS SELECT xxhash64(id) AS n FROM range(400000);
        SET silt.threads = 3; SET silt.memoryLimit = {memory}; OPTIMIZE t ZORDER BY (n)"""
    )
    stats = [json.loads(add["stats"]) for add in last_actions(silt, "add")]
    bounds = sorted((one["minValues"]["n"], one["maxValues"]["n"]) for one in stats)
    edges = [edge for pair in bounds for edge in pair]
    assert len(bounds) > 4 and edges == sorted(edges)
    assert sum(one["numRecords"] for one in stats) == 400000


def test_clustering_leaves_clustered_files_alone(silt):
    silt.run(
        f"""CREATE TABLE t CLUSTER BY (x, y) TBLPROPERTIES (delta.targetFileSize = '32kb')
        AS {POINTS.format(0, 10000)}"""
    )
    first = optimize(silt)["numFilesAdded"]
    adds = last_actions(silt, "add")
    marks = {(add["clusteringProvider"], add["tags"]["ZCUBE_ZORDER_BY"]) for add in adds}
    assert marks == {("liquid", '["x","y"]')}
    assert len({add["tags"]["ZCUBE_ID"] for add in adds}) == 1 < first
    assert optimize(silt)["numFilesRemoved"] == 0
    silt.run(f"INSERT INTO t {POINTS.format(10000, 10100)}; CHECKPOINT t")
    assert optimize(silt)["numFilesRemoved"] == 1
    silt.run("ALTER TABLE t CLUSTER BY (payload)")
    assert optimize(silt)["numFilesRemoved"] == 0
    assert optimize(silt, "FULL")["numFilesRemoved"] == first + 1
    assert optimize(silt, "FULL")["numFilesRemoved"] == 0
    assert silt.rows("SELECT count(DISTINCT payload) FROM t") == [(10100,)]


@pytest.mark.parametrize(
    ("table", "session", "files"),
    [("true", None, 1), ("false", "true", 1), ("true", "false", 3), ("false", None, 3)],
)
def test_auto_compaction(silt, table, session, files):
    silt.run(
        f"""CREATE TABLE t (id BIGINT, n BIGINT)
        TBLPROPERTIES (delta.autoOptimize.autoCompact = {table}); SET autoCompact.minNumFiles = 3;
        {f"SET spark.databricks.delta.autoCompact.enabled = {session};" if session else ""}
        {inserts(2, 5)}; BEGIN; {inserts(1, 5)}; COMMIT"""
    )
    assert silt.rows(COUNTS) == [(files, 15, 0)]
    (info,) = last_actions(silt, "commitInfo")
    assert info["operationParameters"].get("auto") == ("true" if files == 1 else None)


def test_auto_compaction_spares_a_file_until_the_others_match_it(silt):
    def append(rows):
        silt.run(
            "SET autoCompact.enabled = true; SET autoCompact.minNumFiles = 3; "
            f"INSERT INTO t SELECT id, xxhash64(id) FROM range({rows})"
        )
        return silt.rows(COUNTS)[0][0]

    silt.run("CREATE TABLE t (id BIGINT, n BIGINT)")
    assert [append(rows) for rows in (40_000, 10, 10, 30_000, 20_000)] == [1, 2, 2, 2, 1]


def test_failed_auto_compaction_leaves_the_write_committed(silt):
    silt.run(f"CREATE TABLE t (id BIGINT, n BIGINT); {inserts(1, 5)}")
    (silt / "t" / last_actions(silt, "add")[0]["path"]).write_bytes(b"not Parquet")
    process = silt.attempt(
        f"SET autoCompact.enabled = true; SET autoCompact.minNumFiles = 2; {inserts(1, 5)}"
    )
    assert process.returncode == 0 and "auto compaction failed" in process.stderr
    assert silt.rows(COUNTS) == [(2, 10, 0)]
    assert len(list((silt / "t").glob("*.parquet"))) == 2


def test_appends_go_on_beside_it(silt):
    silt.run("CREATE TABLE t (id BIGINT, n BIGINT)")
    with ThreadPoolExecutor() as pool:
        appending = pool.submit(silt.run, inserts(30, 10))
        while not appending.done():
            silt.run("OPTIMIZE t; OPTIMIZE t ZORDER BY (id, n)")
        appending.result()
    assert silt.rows("SELECT id FROM t ORDER BY id") == [(n,) for n in range(300)]
