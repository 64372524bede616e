"""An append to a large table takes what it needs from the last checksum file."""

import json
import signal
import subprocess
import time

import deltalake
import duckdb
import pyarrow as pa
import pytest
from warehouse import SILT, Warehouse

FILES = 250


@pytest.fixture
def silt(tmp_path):
    warehouse = Warehouse(tmp_path)
    warehouse.run(f"""
        CREATE TABLE t AS SELECT /*+ REPARTITION({FILES}) */ id FROM range({FILES});
        INSERT INTO t VALUES (-1); CHECKPOINT t""")
    return warehouse


def log_file(silt, version, suffix):
    return silt / f"t/_delta_log/{version:020}.{suffix}"


def ids(silt):
    rows = duckdb.read_parquet(deltalake.DeltaTable(silt / "t").file_uris()).fetchall()
    return sorted(value for (value,) in rows)


def test_it_reads_no_checkpoint(silt):
    checkpoint = log_file(silt, 1, "checkpoint.parquet")
    content = checkpoint.read_bytes()
    checkpoint.write_bytes(b"Reading this would give a warning.")
    silt.run("INSERT INTO t VALUES (-2)")
    checkpoint.write_bytes(content)
    assert ids(silt) == list(range(-2, FILES))


def test_checksums_and_checkpoints_stay_right(silt):
    silt.run("""
        ALTER TABLE t SET TBLPROPERTIES (
            delta.enableDeletionVectors = true, delta.enableRowTracking = true);
        INSERT INTO t VALUES (1000), (1001), (1002); DELETE FROM t WHERE id = 1001;
        SET write.txnAppId = loader; SET write.txnVersion = 5; INSERT INTO t VALUES (1003)""")
    for number in range(12):
        silt.run(f"INSERT INTO t VALUES ({2000 + number})")
    assert silt.rows("VERIFY TABLE t") == []
    sums = json.loads(log_file(silt, 17, "crc").read_text())
    assert (sums["numFiles"], sums["numDeletedRecordsOpt"]) == (FILES + 15, 1)
    assert [each["version"] for each in sums["setTransactions"]] == [5]
    assert silt.rows("SELECT count(*), count(DISTINCT _metadata.file_path) FROM t") == [
        (FILES + 16, FILES + 15)
    ]
    adds = pa.table(deltalake.DeltaTable(silt / "t").get_add_actions())
    assert len(adds) == FILES + 15


@pytest.mark.parametrize("key", ["txnId", "numFiles", "metadata", "setTransactions"])
def test_a_doubtful_checksum_is_passed_over(silt, key):
    path = log_file(silt, 1, "crc")
    sums = json.loads(path.read_text()) | {"tableSizeBytes": 1}
    del sums[key]
    path.write_text(json.dumps(sums))
    silt.run("INSERT INTO t VALUES (-2)")
    size = sum(file.stat().st_size for file in (silt / "t").glob("*.parquet"))
    assert json.loads(log_file(silt, 2, "crc").read_text())["tableSizeBytes"] == size


def test_a_damaged_checksum_does_not_shape_new_files(silt):
    path = log_file(silt, 1, "crc")
    path.write_text(path.read_text().replace(r"\"id\"", r"\"ID2\""))
    assert "ID2" in path.read_text()
    silt.run("INSERT INTO t VALUES (-2)")
    assert silt.rows("SELECT min(id), count(id) FROM t") == [(-2, FILES + 2)]


def test_it_does_not_add_to_a_log_that_cannot_be_read(silt):
    log_file(silt, 0, "json").unlink()
    log_file(silt, 1, "checkpoint.parquet").unlink()
    assert silt.error("INSERT INTO t VALUES (-2)") == "DELTA_TRUNCATED_TRANSACTION_LOG"


@pytest.mark.parametrize("beyond", [1, 2, 20])
def test_it_does_not_write_into_a_gap(silt, beyond):
    for version in range(2, 202):
        log_file(silt, version, "json").write_text('{"commitInfo":{}}\n')
    silt.run("INSERT INTO t VALUES (-2); CHECKPOINT t")
    log_file(silt, 203 + beyond, "json").write_text('{"commitInfo":{}}\n')
    assert silt.error("INSERT INTO t VALUES (-3)") == "DELTA_VERSIONS_NOT_CONTIGUOUS"


def test_its_query_sees_the_whole_table(silt):
    silt.run(f"INSERT INTO t SELECT id + {FILES + 1} FROM t")
    assert ids(silt) == list(range(-1, 2 * FILES + 1))


@pytest.mark.parametrize(("rows", "status"), [("t WHERE id = 7", 3), ("VALUES (7) AS v(id)", 0)])
def test_it_conflicts_only_over_what_it_read(silt, rows, status):
    slow = f"SELECT max(a.id) FROM (SELECT id FROM {rows}) a, range(200000) b WHERE b.id >= a.id"
    sql = f"INSERT INTO t SELECT id FROM range(200000) UNION ALL ({slow})"
    pause = "UNION ALL SELECT count(*) FROM range(1500000) WHERE md5(string(id)) = ''"
    command = [SILT, "-w", silt.folder, "--threads", "1", "-c", f"{sql} {pause}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not any((silt / "t").glob(".*.tmp")):
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        silt.run("DELETE FROM t WHERE id = 7")
        process.send_signal(signal.SIGCONT)
        assert process.wait() == status, process.stderr.read()
    assert silt.rows("VERIFY TABLE t") == []
