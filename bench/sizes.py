"""Shows how silt's time follows the size of a statement or of a table's log: each at two sizes."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SILT = Path(__file__).resolve().parent.parent / "build" / "silt"

# Prepares a warehouse for a size, and gives the statements to time.
Job = Callable[[Path, int], str]


def listed(form: str, count: int) -> str:
    return ", ".join(form.format(i=i) for i in range(count))


def run(warehouse: Path, sql: str) -> float:
    started = time.perf_counter()
    command: list[str | Path] = [SILT, "-w", warehouse, "--format", "csv"]
    subprocess.run(command, input=sql, text=True, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def columns(warehouse: Path, count: int) -> str:
    return f"""CREATE TABLE t AS SELECT {listed("id + {i} AS c{i}", count)} FROM range(10);
        UPDATE t SET {listed("c{i} = c{i} + 1", count)} WHERE c0 = 1;
        MERGE INTO t USING (SELECT * FROM t WHERE c0 = 0) s ON t.c0 = s.c0 + 5
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
        SELECT {listed("c{i}", count)} FROM t"""


def sums(warehouse: Path, count: int) -> str:
    run(warehouse, f"CREATE TABLE t AS SELECT {listed('id + {i} AS c{i}', count)} FROM range(10)")
    return f"SELECT {listed('sum(c{i})', count)} FROM t"


def in_list(warehouse: Path, count: int) -> str:
    run(warehouse, "CREATE TABLE t AS SELECT * FROM range(1000)")
    return f"SELECT count(*) FROM t WHERE id IN ({listed('{i}1', count)})"


def values(warehouse: Path, count: int) -> str:
    run(warehouse, "CREATE TABLE t (a INT, b STRING, c DATE, d DECIMAL(9, 2))")
    return "INSERT INTO t VALUES " + listed("({i}, 'x{i}', DATE'2024-01-31', {i}.5)", count)


def files(warehouse: Path, count: int) -> str:
    """Only the first file exists, and statistics keep the statements away from the others."""
    run(warehouse, "CREATE TABLE t AS SELECT -1L AS id")
    with (warehouse / "t" / "_delta_log" / f"{1:020}.json").open("w") as commit:
        for number in range(count):
            bounds = {"minValues": {"id": number}, "maxValues": {"id": number}}
            stats = json.dumps({"numRecords": 1, "nullCount": {"id": 0}} | bounds)
            add = {"path": f"{number}.parquet", "size": 500, "modificationTime": 0, "stats": stats}
            print(json.dumps({"add": add | {"partitionValues": {}}}), file=commit)
    return """CHECKPOINT t; INSERT INTO t VALUES (-2); DELETE FROM t WHERE id = -2;
        SELECT * FROM t WHERE id < 0; SELECT count(*) FROM t"""


JOBS: dict[str, tuple[Job, int]] = {
    "Columns: CREATE, UPDATE, MERGE and SELECT": (columns, 5_000),
    "Columns: a sum of each": (sums, 5_000),
    "Items of an IN list": (in_list, 100_000),
    "Rows of VALUES": (values, 100_000),
    "Files: CHECKPOINT, INSERT, DELETE and two queries": (files, 1_000_000),
}


def median_time(job: Job, size: int, runs: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch, "prepared")
        prepared.mkdir()
        sql = job(prepared, size)
        copies = (shutil.copytree(prepared, Path(scratch, str(number))) for number in range(runs))
        return statistics.median(run(copy, sql) for copy in copies)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    for title, (job, size) in JOBS.items():
        small, large = (median_time(job, count, runs) for count in (size // 10, size))
        print(f"| {title} | {size:,} | {large:.2f} s | {large / small:.1f} |", flush=True)
