"""Statements that touch many files of a store."""

import json
import re
import subprocess

import pytest
from proxy import round_trips
from servers import PASSWORD, USER

VACUUM = "SET retentionDurationCheck.enabled = false; VACUUM {} RETAIN 0 HOURS"
COUNT = 40
PARTITIONED = f"CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id AS p FROM range({COUNT});"


def files_in(store, folder):
    """Those that Spark would not hide."""
    sql = f"SELECT path FROM read_files('{store / folder}', format => 'binaryFile')"
    return sorted(path.removeprefix(store / folder) for (path,) in store.rows(sql))


def put(store, name):
    assert store.attempt("SELECT 1 AS a", "-o", store / name).returncode == 0


def names_a_partition(proxy):
    return any("p=" in request.path or "p%3D" in request.query for request in proxy.log)


def names_in(store, folder):
    return [name for (name,) in store.rows(f"SELECT name FROM (LIST '{store / folder}')")]


@pytest.mark.parametrize("kind", ["FULL", "LITE"])
def test_vacuum_lists_once_and_deletes_in_a_batch(store, behind_proxy, kind):
    store.run(f"{PARTITIONED} DELETE FROM t WHERE p > 0")
    proxied, proxy = behind_proxy(store)
    assert proxied.rows(VACUUM.format(f"t {kind}"))[0][1] == COUNT - 1
    assert not names_a_partition(proxy)
    assert names_in(store, "t") == ["_delta_log/", "p=0/"]
    assert store.rows("SELECT * FROM t") == [(0, 0)]


def test_vacuum_spares_hidden_names_and_other_tables(store):
    store.run(
        f"CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE delta.`{store / 't/a/in'}` AS SELECT 2 b"
    )
    for name in "_keep/x.csv", "a/.x.csv", "a/x.csv", "a.b/x.csv", "a/in/x.csv":
        put(store, f"t/{name}")
    found = store.rows(VACUUM.format("t") + " DRY RUN")
    assert sorted(path.split("/t/")[1] for path, _ in found) == ["a.b/x.csv", "a/x.csv"]
    store.run(VACUUM.format("t"))
    assert names_in(store, "t/a") == [".x.csv", "in/"]
    assert store.rows(f"SELECT * FROM delta.`{store / 't/a/in'}`") == [(2,)]


def test_vacuum_knows_a_file_by_another_spelling(s3):
    mount = f"SET silt.mounts = dbfs:/mnt/x={s3.url};"
    s3.run("CREATE TABLE t AS SELECT 1 AS a")
    for source in "dbfs:/mnt/x/t", (s3 / "t").replace("s3:", "s3a:"):
        s3.run(f"{mount} CREATE OR REPLACE TABLE u SHALLOW CLONE delta.`{source}`")
        s3.run(f"{mount} CREATE OR REPLACE TABLE t SHALLOW CLONE u")
        assert s3.rows(f"{mount} SELECT path FROM table_files('t')")[0][0].startswith(source)
        assert s3.rows(mount + VACUUM.format("t"))[0][1] == 0
        assert s3.rows(f"{mount} SELECT * FROM t") == [(1,)]
        s3.run(f"{mount} RESTORE t VERSION AS OF 0")
    s3.run(f"{mount} CREATE TABLE v SHALLOW CLONE delta.`dbfs:/mnt/x/t`")
    assert s3.error("VACUUM v") == "INVALID_PATH"


def test_the_markers_of_folders_go_too(s3):
    s3.run("CREATE TABLE t AS SELECT 1 AS a")
    for name in "t/", "t/_delta_log/", "t/a/", "t/a/b/", "t/c/":
        signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{USER}:{PASSWORD}"]
        empty = ["-X", "PUT", "-d", "", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        url = (s3 / name).replace("s3:/", s3.endpoint)
        subprocess.run(["curl", "-fsS", *signing, *empty, url], env=s3.environment, check=True)
    put(s3, "t/a/b/x.csv")
    s3.run(VACUUM.format("t"))
    assert [name for name in names_in(s3, "t") if name.endswith("/")] == ["_delta_log/"]
    s3.run("DROP TABLE t")
    assert s3.error(f"LIST '{s3 / 't'}'") == "PATH_NOT_FOUND"


def test_drop_and_overwrite_delete_in_batches(store, behind_proxy):
    store.run(PARTITIONED + PARTITIONED.replace(" t ", " plain USING parquet ") + "DELETE FROM t")
    proxied, proxy = behind_proxy(store)
    proxied.run("DROP TABLE t")
    assert not names_a_partition(proxy)
    assert store.error(f"LIST '{store / 't'}'") == "PATH_NOT_FOUND"
    store.run("INSERT OVERWRITE plain VALUES (7, 7)")
    assert [name.split("/")[1] for name in files_in(store, "plain")] == ["p=7"]


def test_small_requests_go_side_by_side(s3, behind_proxy):
    properties = "delta.enableChangeDataFeed = true, delta.enableInCommitTimestamps = true"
    s3.run(
        f"CREATE TABLE t (a INT) TBLPROPERTIES ({properties});"
        + "".join(f"INSERT INTO t VALUES ({i});" for i in range(COUNT))
        + PARTITIONED.replace(" t ", " plain USING parquet ")
        + "".join(f"CREATE VIEW v{i} AS SELECT 1;" for i in range(COUNT))
    )
    proxied, proxy = behind_proxy(s3, delay=0.02)
    for sql in [
        "DESCRIBE HISTORY t",
        "SELECT sum(a) FROM table_changes('t', 0)",
        "VERIFY TABLE t",
        "FSCK REPAIR TABLE t",
        "CREATE TABLE u SHALLOW CLONE t",
        "CONVERT TO DELTA plain",
        "SHOW TABLES",
        "DELETE FROM t; RESTORE t VERSION AS OF 40",
    ]:
        proxy.log.clear()
        proxied.run(sql)
        assert round_trips(proxy.log) < max(COUNT, len(proxy.log) / 3), sql


@pytest.mark.parametrize("depth", ["SHALLOW", "DEEP"])
def test_clones_cross_stores(store, depth):
    local = store.home / "a b"
    store.run(
        "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true) "
        "AS SELECT id, 'a%b c' AS p FROM range(3); DELETE FROM t WHERE id = 1;"
        f"CREATE TABLE delta.`{local}` {depth} CLONE t;"
        f"CREATE TABLE u {depth} CLONE delta.`{local}`"
    )
    assert store.rows("SELECT * FROM u ORDER BY id") == [(0, "a%b c"), (2, "a%b c")]
    assert store.rows("VERIFY TABLE u") == []


def test_paths_are_shown_as_urls(store):
    store.run("CREATE TABLE t AS SELECT 1 AS a; GENERATE symlink_format_manifest FOR TABLE t")
    name = store.rows("SELECT path FROM table_files('t')")[0][0]
    url = store / f"t/{name}"
    sql = "SELECT input_file_name(), _metadata.file_path, _metadata.file_name FROM t"
    assert store.rows(sql) == [(url, url, name)]
    assert store.rows(f"FROM text.`{store / 't/_symlink_format_manifest/manifest'}`") == [(url,)]
    assert (url, name) in store.rows(f"SELECT path, name FROM (LIST '{store / 't'}')")


def test_a_query_may_use_a_stale_snapshot(store):
    store.run("CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v AS SELECT count(*) AS n FROM t")
    process = store.attempt(
        "SET spark.databricks.delta.stalenessLimit = 1h; FROM v; FROM v;"
        "SELECT store_requests AS n FROM last_query_metrics(); INSERT INTO t VALUES (2); FROM v",
        "--format=jsonl",
    )
    assert [json.loads(line)["n"] for line in re.findall('{"n".*', process.stdout)] == [1, 1, 0, 2]
