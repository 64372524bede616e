"""A write that cannot finish gives a clear error and status 1, and leaves no trace."""

import re
import resource
import signal
import subprocess
import time

import pyarrow.parquet as pq
import pytest
from warehouse import SILT, Warehouse

ROWS = 40_000
PATIENCE = 60  # Seconds; only a failing test waits so long.


def rows(count):
    """Values that compress badly, in two partitions."""
    return f"SELECT id, string(id * 48271 % 2147483647) AS text, id % 2 AS p FROM range({count})"


def writes(count):
    """The statements that write `count` new rows."""
    source = f"({rows(count)})"
    return {
        "create": f"CREATE TABLE other AS {source}",
        "replace": f"CREATE OR REPLACE TABLE t AS {source}",
        "insert": f"INSERT INTO t {source}",
        "overwrite": f"INSERT OVERWRITE t {source}",
    }


REWRITES = {
    "update": "UPDATE t SET text = text || '!' WHERE id % 3 = 0",
    "delete": "DELETE FROM t WHERE id % 3 = 0 AND text <> ''",
    "merge": f"MERGE INTO t USING ({rows(ROWS + 9)}) s ON t.id = s.id AND t.text = s.text "
    "WHEN MATCHED THEN UPDATE SET text = s.text || '!' WHEN NOT MATCHED THEN INSERT *",
}


def each(statements):
    return pytest.mark.parametrize("sql", statements.values(), ids=statements.keys())


@pytest.fixture
def silt(tmp_path):
    warehouse = Warehouse(tmp_path)
    warehouse.run(f"CREATE TABLE t PARTITIONED BY (p) AS {rows(ROWS)}")
    return warehouse


def files(silt):
    return {path for path in silt.folder.rglob("*") if not path.is_dir()}


def contents(silt):
    return {path: path.read_bytes() for path in files(silt)}


def assert_fails_cleanly(silt, sql, error_class, *options, file_limit=None, meanwhile=None):
    """Returns the error's text."""

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))

    before = contents(silt)
    with subprocess.Popen(
        [SILT, "-w", silt.folder, *options, "-c", sql],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit_files if file_limit else None,
    ) as process:
        try:
            if meanwhile:
                meanwhile(process)
            _, message = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == 1, message
    assert re.match(rf"Error \[{error_class}[A-Z_.]*\] \w", message), message
    assert "Sanitizer" not in message
    assert files(silt) == set(before)
    assert contents(silt) == before
    return message


@each(writes(ROWS) | REWRITES)
def test_a_full_disk(silt, sql):
    assert_fails_cleanly(silt, sql, "DISK_FULL", file_limit=20_000)
    silt.run(sql)


def test_a_disk_that_fills_at_the_commit(silt):
    # Each data file fits, but not the commit that lists them all.
    sql = "INSERT INTO t SELECT id, 'x', id FROM range(60)"
    assert "_delta_log" in assert_fails_cleanly(silt, sql, "DISK_FULL", file_limit=8_000)


def flip_a_bit(path):
    chunk = pq.read_metadata(path).row_group(0).column(1)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    data = bytearray(path.read_bytes())
    data[start + chunk.total_compressed_size - 9] ^= 4
    path.write_bytes(data)


DAMAGES = {
    "flipped": flip_a_bit,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "missing": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGES)
@each({"select": "SELECT max(text) FROM t", "copy": "INSERT INTO t SELECT * FROM t"} | REWRITES)
def test_a_damaged_data_file(silt, sql, damage):
    [path] = (silt / "t" / "p=1").iterdir()
    DAMAGES[damage](path)
    message = assert_fails_cleanly(silt, sql, "(FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER)")
    assert path.name in message
    assert damage != "missing" or "VACUUM" in message


@pytest.mark.parametrize("limit", ["1MB", "16MB"])
@each(
    {
        "sort": f"INSERT INTO t {rows(5_000_000)} ORDER BY text",
        "group": f"CREATE TABLE other AS SELECT DISTINCT * FROM ({rows(5_000_000)})",
        "merge": REWRITES["merge"].replace(str(ROWS + 9), "5000000"),
    }
)
def test_too_little_memory(silt, sql, limit):
    assert_fails_cleanly(silt, sql, "MEMORY_LIMIT_EXCEEDED", "--memory-limit", limit)


@pytest.mark.threads
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
@each(writes(10**12))
def test_a_signal_during_a_write(silt, sql, number):
    before = files(silt)

    def interrupt_at_the_first_file(process):
        deadline = time.monotonic() + PATIENCE
        while files(silt) == before:
            assert process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.005)
        process.send_signal(number)

    assert_fails_cleanly(silt, sql, "OPERATION_CANCELED", meanwhile=interrupt_at_the_first_file)


def test_files_that_were_being_finished_are_removed(silt):
    source = "SELECT id, if(id = 300000, raise_error('no'), 'x'), 0 FROM range(300001)"
    sql = f"SET spark.sql.files.maxRecordsPerFile = 5000; INSERT INTO t {source}"
    assert_fails_cleanly(silt, sql, "USER_RAISED_EXCEPTION")
