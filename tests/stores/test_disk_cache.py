"""What the disk cache keeps, and that it never changes an answer."""

import stat

import pytest

ROWS = 20000
SUM = "SELECT sum(hash(a)) FROM {}"
METRICS = "SELECT store_requests, cache_hit_bytes FROM last_query_metrics()"


def create(store, name, salt=0):
    """Each column takes 160 kB."""
    columns = ", ".join(f"xxhash64(id, {salt + i}) AS {name}" for i, name in enumerate("abcdefgh"))
    store.run(f"CREATE TABLE {name} AS SELECT {columns} FROM range({ROWS})")


def entries(store):
    return [path for path in (store.home / "cache").glob("*/*") if path.name != "usage"]


@pytest.fixture
def fetched(s3, behind_proxy):
    """Runs SQL in a new process, and gives the bytes that it fetched of data files."""
    proxied, proxy = behind_proxy(s3)

    def run(sql):
        proxy.log.clear()
        run.rows = proxied.rows(sql)
        return sum(request.received for request in proxy.log if request.path.endswith(".parquet"))

    return run


def test_a_second_process_fetches_nothing(s3, fetched):
    create(s3, "t")
    assert fetched(f"{SUM.format('t')}; {METRICS}") > ROWS * 8
    cold_requests, cold_hits = fetched.rows[0]
    assert fetched(f"{SUM.format('t')}; {METRICS}") == 0
    requests, hits = fetched.rows[0]
    assert 0 < requests < cold_requests
    assert cold_hits < ROWS * 8 <= hits
    for path in (s3.home / "cache").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_cache_select_fetches_the_named_columns(s3, fetched):
    create(s3, "t")
    assert fetched("CACHE SELECT a FROM t WHERE a % 2 = 0 AND b % 1000 = 0") < ROWS * 8 * 4
    assert fetched(SUM.format("t")) == 0
    assert fetched("SELECT sum(hash(e)) FROM t") > 0
    fetched("CACHE SELECT * FROM t")
    assert fetched("SELECT sum(hash(*)) FROM t") == 0


def test_a_cache_that_keeps_nothing_says_why(s3, fetched):
    create(s3, "t")
    off = "SET spark.databricks.io.cache.enabled = false;"
    assert "enabled is false" in s3.attempt(f"{off} CACHE SELECT * FROM t").stderr
    assert fetched(off + SUM.format("t")) > 0
    assert not entries(s3)
    fetched(SUM.format("t"))
    assert fetched(off + SUM.format("t")) > 0
    entries(s3)[0].parent.chmod(0o755)
    assert "is not this user's alone" in s3.attempt("CACHE SELECT * FROM t").stderr
    assert fetched(SUM.format("t")) > 0


def test_the_least_recently_used_file_goes_first(s3, fetched):
    limit = "SET spark.databricks.io.cache.maxDiskUsage = 3500k;"
    read = limit + "SELECT sum(hash(*)) FROM {}"
    for name in "tuv":
        create(s3, name)
    for name in "tutv":
        fetched(read.format(name))
        assert sum(path.stat().st_blocks * 512 for path in entries(s3)) <= 3500 << 10
    assert [fetched(read.format(name)) > 0 for name in "tvu"] == [False, False, True]


def test_a_damaged_block_is_fetched_again(s3, fetched):
    create(s3, "t")
    fetched(SUM.format("t"))
    expected = fetched.rows
    with entries(s3)[0].open("r+b") as entry:
        entry.seek(50000)
        entry.write(b"damage")
    assert fetched(SUM.format("t")) > 0
    assert fetched.rows == expected
    assert fetched(SUM.format("t")) == 0


def test_processes_share_a_cache_that_is_too_small(s3):
    for name in "tu":
        create(s3, name)
    sql = "SELECT sum(hash(*)) FROM t; SELECT sum(hash(*)) FROM u;" * 4
    expected = s3.attempt(f"SET spark.databricks.io.cache.enabled = false; {sql}").stdout
    limit = "SET spark.databricks.io.cache.maxDiskUsage = 2m;"
    processes = [s3.start(limit + sql) for _ in range(3)]
    assert [process.communicate(timeout=60) for process in processes] == [(expected, "")] * 3
    assert sum(path.stat().st_blocks * 512 for path in entries(s3)) <= 2 << 20


def test_a_new_content_at_an_old_path_is_never_stale(store):
    # With another cache, as on another machine, so that no delete reaches this one.
    elsewhere = f"SET silt.cacheDirectory = '{store.home}/other';"
    file = store / "t/a.parquet"
    for value in 1, 2:
        assert store.attempt(f"SELECT {value} AS a", "-o", file).returncode == 0
        assert store.rows(f"FROM parquet.`{file}`") == [(value,)]
        store.run(f"CONVERT TO DELTA parquet.`{store / 't'}` NO STATISTICS")
        assert store.rows("FROM t") == [(value,)]
        assert entries(store)
        store.run(f"{elsewhere} DROP TABLE t PURGE")


def test_an_erased_value_is_in_no_file(store):
    marker = b"Erika Mustermann"

    def holders():
        sql = "SET spark.databricks.io.cache.enabled = false; SELECT content FROM binaryFile.`{}`"
        folders = [name for (name,) in store.rows(f"SELECT name FROM (LIST '{store / 't'}')")]
        remote = [
            content
            for name in folders
            if name != "_delta_log/"
            for (content,) in store.rows(sql.format(store / f"t/{name}"))
        ]
        local = [path.read_bytes() for path in entries(store)]
        return [sum(marker in content for content in place) for place in (remote, local)]

    store.run(
        "SET spark.sql.parquet.compression.codec = none;"
        "CREATE TABLE t (id INT, name STRING, age INT) TBLPROPERTIES "
        "(delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true);"
        f"INSERT INTO t VALUES (1, 'Ann', 1), (2, '{marker.decode()}', 2), (3, 'Zoe', 3);"
        "UPDATE t SET age = 9 WHERE id > 1; DELETE FROM t WHERE id = 2;"
        "SELECT * FROM table_changes('t', 0); REORG TABLE t APPLY (PURGE)"
    )
    assert min(holders()) >= 3
    store.run("SET retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS")
    assert store.rows("SELECT name FROM t ORDER BY id") == [("Ann",), ("Zoe",)]
    assert holders() == [0, 0]
