"""Times a table into Arrow beside delta-rs, and streams a large result through Python."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import silt

ROWS = """
    SELECT id, int(pmod(xxhash64(id, 1), 4000000)) AS customer, date_add(DATE '2024-01-01',
        int(id % 365)) AS day, 'city ' || pmod(xxhash64(id, 2), 300) AS city,
        pmod(xxhash64(id, 3), 100000) / 100 AS amount, hex(xxhash64(id, 4)) AS reference
    FROM range(?)"""

WAYS = {
    "silt": "silt.connect().sql(f'FROM delta.`{path}`').to_arrow()",
    "delta-rs, pyarrow": "deltalake.DeltaTable(path).to_pyarrow_dataset().to_table()",
    "delta-rs, DataFusion": "pyarrow.table(deltalake.QueryBuilder()"
    ".register('t', deltalake.DeltaTable(path)).execute('SELECT * FROM t').read_all())",
}

LOAD = """
import sys, time, deltalake, pyarrow, pyarrow.compute, pyarrow.dataset, silt
path, start = sys.argv[1], time.perf_counter()
table = {}
print(time.perf_counter() - start, len(table), pyarrow.compute.sum(table["customer"]))"""

STREAM = """
import re, sys, silt
rows = sum(map(len, silt.connect().sql(f"FROM delta.`{sys.argv[1]}`").batches()))
print(rows, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""


def run(script: str, table: Path) -> list[str]:
    return subprocess.check_output([sys.executable, "-c", script, table], text=True).split()


def compare(name: str, table: Path, runs: int) -> None:
    seconds: dict[str, list[float]] = {way: [] for way in WAYS}
    answers = set()
    for _ in range(runs):
        for way, expression in WAYS.items():
            elapsed, *answer = run(LOAD.format(expression), table)
            seconds[way].append(float(elapsed))
            answers.add(tuple(answer))
    if len(answers) != 1:
        sys.exit(f"the answers differ: {answers}")
    for way, times in seconds.items():
        median = statistics.median(times)
        ratio = median / statistics.median(seconds["silt"])
        print(f"{name:<16} {way:<22} {median * 1000:6.0f} ms {ratio:5.2f}")


def main() -> None:
    import deltalake

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7, help="runs of each way (7)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, silt.connect(name) as connection:
        folder = Path(name)
        connection.sql(f"CREATE TABLE ours AS {ROWS}", [10_000_000])
        deltalake.write_deltalake(folder / "theirs", connection.sql("TABLE ours").to_arrow())
        compare("silt's table", folder / "ours", options.runs)
        compare("delta-rs's table", folder / "theirs", options.runs)
        connection.sql(f"CREATE TABLE large AS {ROWS}", [100_000_000])
        rows, kilobytes = map(int, run(STREAM, folder / "large"))
        print(
            f"{rows:,} rows streamed through Python, at a peak of {kilobytes * 1024 / 1e6:.0f} MB"
        )


if __name__ == "__main__":
    main()
