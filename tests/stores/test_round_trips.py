"""What a statement waits for, counted in the proxy's log."""

import pytest
from proxy import round_trips

DELAY = 0.03
FILES = 48


def fewest_round_trips(store, behind_proxy, sql, wanted):
    """A busy machine can pull overlapping requests apart, so it has a few attempts."""
    counts = []
    for delay in DELAY, 3 * DELAY, 10 * DELAY:
        proxied, proxy = behind_proxy(store, delay=delay)
        proxied.run(sql)
        counts.append(round_trips(proxy.log))
        if counts[-1] <= wanted:
            break
    return min(counts)


def test_opening_a_checkpointed_table(store, behind_proxy):
    store.run(
        "CREATE TABLE t (n INT) TBLPROPERTIES (delta.checkpointInterval = 5);"
        + "INSERT INTO t VALUES (1);" * 8
    )
    by_path = f"SELECT count(*) FROM delta.`{store / 't'}`"
    assert fewest_round_trips(store, behind_proxy, by_path, 3) == 3
    assert fewest_round_trips(store, behind_proxy, "SELECT count(*) FROM t", 4) == 4


def test_a_small_insert(s3, behind_proxy):
    s3.run("CREATE TABLE t (n INT)")
    assert fewest_round_trips(s3, behind_proxy, "INSERT INTO t VALUES (1)", 10) <= 10


@pytest.mark.parametrize("vectors", ["false", "true"])
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE t SET n = n + 1 WHERE id < 100",
        "DELETE FROM t WHERE id IN (SELECT min(id) FROM t GROUP BY part)",
        "MERGE INTO t USING range(100) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = n + 1",
    ],
    ids=lambda change: change.split()[0],
)
def test_small_files_are_changed_side_by_side(s3, behind_proxy, change, vectors):
    s3.run(f"""
        CREATE TABLE t PARTITIONED BY (part) TBLPROPERTIES (delta.enableDeletionVectors = {vectors})
            AS SELECT id, 0 AS n, id % {FILES} AS part FROM range(1000);
        DELETE FROM t WHERE id > 900""")
    sql = f"SET silt.threads = 1; SET spark.databricks.io.cache.enabled = false; {change}"
    assert fewest_round_trips(s3, behind_proxy, sql, FILES // 2) <= FILES // 2


@pytest.mark.threads
def test_a_second_process_fetches_no_data(store, behind_proxy):
    store.run("""
        CREATE TABLE t PARTITIONED BY (part) AS
            SELECT id, xxhash64(id) AS noise, least(id, 9) AS part FROM range(300000)""")
    proxied, proxy = behind_proxy(store)
    query = "SELECT sum(id), bit_xor(noise) FROM t"
    first = proxied.rows(query)
    assert sum(each.received for each in proxy.log if "/part=" in each.path) > 8 * 300000
    proxy.log.clear()
    assert proxied.rows(query) == first
    assert first[0][0] == sum(range(300000))
    assert not [each for each in proxy.log if "/part=" in each.path]


def test_a_scan_under_a_memory_limit_fetches_whole_row_groups(s3, behind_proxy):
    noise = ", ".join(f"xxhash64(id, '{name}') AS {name}" for name in "abcd")
    s3.run(f"CREATE TABLE t AS SELECT id, {noise} FROM range(3000000)")
    proxied, proxy = behind_proxy(s3)
    query = "SELECT bit_xor(id), bit_xor(a), bit_xor(b), bit_xor(c), bit_xor(d) FROM t"
    proxied.run(query, "--memory-limit", "256MB", "--threads", "2")
    assert sum(each.received for each in proxy.log) > len(proxy.log) * 1_300_000
