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


def put_text(s3, name, text):
    signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{USER}:{PASSWORD}"]
    content = ["-X", "PUT", "-d", text, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    url = (s3 / name).replace("s3:/", s3.endpoint)
    subprocess.run(["curl", "-fsS", *signing, *content, url], env=s3.environment, check=True)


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
        put_text(s3, name, "")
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


def test_the_log_is_cleaned_by_the_times_in_a_listing(store, behind_proxy):
    def commits():
        return [int(name[:20]) for name in names_in(store, "t/_delta_log") if ".json" in name]

    store.run(
        "CREATE TABLE t (a INT) TBLPROPERTIES (delta.checkpointInterval = 2);"
        + "INSERT INTO t VALUES (1);" * 3
    )
    assert commits() == [0, 1, 2, 3]
    proxied, proxy = behind_proxy(store)
    year = rb"(<LastModified>|<Last-Modified>\w+, \d+ \w+ )\d{4}"
    proxy.edit_body = lambda body: re.sub(year, rb"\g<1>2020", body)
    proxied.run("INSERT INTO t VALUES (1)")
    assert commits() == [4]
    assert store.delta_rows("t") == store.rows("FROM t") == [(1,)] * 4


def test_odd_characters_in_paths_and_partition_values(store):
    values = ["a b", "a%20b", "a+b", "a#b?c=d", "é日", "a&<b>", "..", "a/b"]
    name = "a b+c%20d#e?f é&<"
    table, neighbour = (f"delta.`{store / name}{end}`" for end in ("", "2"))
    rows = ", ".join(f"({i}, '{value}')" for i, value in enumerate(values))
    store.run(
        f"CREATE TABLE {neighbour} AS SELECT 1 AS a;"
        f"CREATE TABLE {table} PARTITIONED BY (p) AS SELECT * FROM VALUES {rows} AS v(i, p);"
        f"UPDATE {table} SET i = i + 1"
    )
    assert store.rows(VACUUM.format(table))[0][1] == len(values)
    assert store.rows(f"FROM {table} ORDER BY i") == list(enumerate(values, 1))
    assert store.rows(f"FROM {neighbour}") == [(1,)]


def test_a_signature_pasted_into_a_location_is_not_shown(s3):
    s3.run(
        f"CREATE TABLE t (a INT) LOCATION '{s3 / 'x'}?sig=hunter';"
        f"CREATE DATABASE d LOCATION '{s3 / 'y'}?sig=hunter'"
    )
    for sql in [
        "DESCRIBE EXTENDED t",
        "DESCRIBE DATABASE d",
        "SHOW CREATE TABLE t",
        "SHOW TABLE EXTENDED LIKE 't'",
        "FROM information_schema.tables",
    ]:
        shown = str(s3.rows(sql))
        assert s3.url in shown and "hunter" not in shown, sql


@pytest.mark.parametrize("spelling", ["./a/", "a//"])
def test_vacuum_knows_a_file_by_a_roundabout_path(s3, spelling):
    s3.run("CREATE TABLE t (n INT)")
    assert s3.attempt("SELECT 1 AS n", "-o", s3 / "t/a/x.parquet").returncode == 0
    ((size,),) = s3.rows(f"SELECT size FROM (LIST '{s3 / 't/a'}')")
    add = {"path": f"{spelling}x.parquet", "size": size, "partitionValues": {}}
    add |= {"modificationTime": 0, "dataChange": True}
    put_text(s3, f"t/_delta_log/{1:020}.json", json.dumps({"add": add}))
    assert s3.rows(VACUUM.format("t"))[0][1] == 0
    assert s3.rows("FROM t") == [(1,)]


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
